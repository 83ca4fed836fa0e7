//! Every cable of the real dumps: it is in the draft, and the check notices when it is harmed.

use std::collections::BTreeMap;
use std::fs;

use serde_json::Value;

use crate::support::Sandbox;
use crate::support::each_cable::{self, Ends, Harm, ends};
use crate::support::paths::shared;

fn text_of(name: &str) -> String {
    fs::read_to_string(shared(&format!("data/cabling/{name}"))).unwrap()
}

#[test]
fn these_are_all_the_dumps() {
    let entries = fs::read_dir(shared("data/cabling")).unwrap();
    let mut names: Vec<_> =
        entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.retain(|name| name.ends_with(".dump") || name.starts_with("lldp") && !name.contains('.'));
    names.sort();
    assert_eq!(names, ["gb200-8-racks.dump", "lldp-mlag", "lldp-other", "ports-form.dump"]);
}

#[test]
fn each_cable_of_the_gb200_racks_fails_when_it_is_cut() {
    each_cable::harm_each(&Sandbox::new(), &text_of("gb200-8-racks.dump"), Harm::Cut);
}

#[test]
fn each_cable_of_the_gb200_racks_fails_when_it_is_slow() {
    each_cable::harm_each(&Sandbox::new(), &text_of("gb200-8-racks.dump"), Harm::Slow);
}

/// An adapter without a name may be that of any host which its leaf lacks.
#[test]
fn the_gb200_draft_has_the_cables_of_the_dump_and_those_that_it_accepts_as_missing() {
    let sandbox = Sandbox::new();
    let dump = text_of("gb200-8-racks.dump");
    let draft = each_cable::draft(sandbox.write("dump/ib", &dump));
    let seen = each_cable::listed(&dump).into_iter().map(|cable| cable.ends);
    let (unnamed, named): (Vec<_>, Vec<_>) = seen.partition(|[first, _]| first.is_empty());
    let mut unseen = each_cable::less(each_cable::drafted(&sandbox), named);
    for [_, leaf] in unnamed {
        let is_to_a_host = |cable: &Ends| cable[0] == leaf && cable[1].contains("dgx");
        unseen.remove(unseen.iter().position(is_to_a_host).unwrap());
    }

    let missing = "accept \"cabling::missing";
    sandbox.write("cluster.kdl", draft.replace(missing, &format!("/- {missing}")));
    let verdict = each_cable::verdict(&sandbox);
    assert_eq!(verdict["cables"]["wrong"], unseen.len());
    for cable in unseen.iter().filter(|cable| !cable[1].contains("dgx")) {
        assert!(each_cable::names(&verdict, "fail", cable), "{cable:?}");
    }
}

/// It is an excerpt, and so shows no cable to be missing.
#[test]
fn each_cable_of_the_ports_form_is_drafted_and_is_never_as_planned_when_harmed() {
    let sandbox = Sandbox::new();
    let dump = text_of("ports-form.dump");
    each_cable::harm_each(&sandbox, &dump, Harm::Slow);
    let cables = each_cable::listed(&dump);
    let seen = cables.iter().map(|cable| cable.ends.clone());
    assert!(each_cable::less(each_cable::drafted(&sandbox), seen).is_empty());
    for cable in &cables {
        let verdict = each_cable::verdict(sandbox.write("dump/ib", cable.harmed(&dump, Harm::Cut)));
        let is_unknown = verdict["cables"]["unknown"] == 1
            && cable
                .ends
                .iter()
                .any(|end| verdict["findings"][0]["details"].to_string().contains(end));
        assert!(
            is_unknown || each_cable::names(&verdict, "fail", &cable.ends),
            "{:?}: {verdict:#}",
            cable.ends
        );
    }
}

/// A file of each device, by its name, with a neighbour on each port.
struct Neighbours(BTreeMap<String, Value>);

/// A device and a port at each end.
type Sockets = [[String; 2]; 2];

impl Neighbours {
    fn of_mlag() -> Self {
        let mut files = BTreeMap::new();
        for entry in fs::read_dir(shared("data/cabling/lldp-mlag")).unwrap() {
            let path = entry.unwrap().path();
            let device = path.file_stem().unwrap().to_str().unwrap().to_owned();
            files.insert(device, serde_json::from_slice(&fs::read(path).unwrap()).unwrap());
        }
        Self(files)
    }

    fn sockets(device: &str, entry: &Value) -> Sockets {
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        let far = [&entry["chassis"][0]["name"][0]["value"], &entry["port"][0]["id"][0]["value"]];
        let mut sockets = [[device.to_owned(), text(&entry["name"])], far.map(text)];
        sockets.sort();
        sockets
    }

    fn cables(&self) -> Vec<Sockets> {
        let mut cables = Vec::new();
        for (device, file) in &self.0 {
            let entries = file["lldp"][0]["interface"].as_array().unwrap();
            cables.extend(entries.iter().map(|entry| Self::sockets(device, entry)));
        }
        cables.sort();
        cables.dedup();
        cables
    }

    fn write(&self, sandbox: &Sandbox, harmed: Option<(&Sockets, Harm)>) {
        for (device, mut file) in self.0.clone() {
            let entries = file["lldp"][0]["interface"].as_array_mut().unwrap();
            entries.retain(|entry| harmed != Some((&Self::sockets(&device, entry), Harm::Cut)));
            for entry in entries {
                if harmed == Some((&Self::sockets(&device, entry), Harm::Slow)) {
                    entry["port"][0]["auto-negotiation"][0]["current"][0]["value"] =
                        "100BaseTXFD - 2 pair category 5 UTP, full duplex mode".into();
                }
            }
            sandbox.write(&format!("dump/{device}.json"), file.to_string());
        }
    }
}

/// A driver may misreport its rate to LLDP, so a slow cable is a warning, and unknown.
#[test]
fn each_cable_of_the_mlag_site_is_drafted_fails_when_cut_and_is_unknown_when_slow() {
    let (sandbox, neighbours) = (Sandbox::new(), Neighbours::of_mlag());
    neighbours.write(&sandbox, None);
    each_cable::draft(&sandbox);
    let cables = neighbours.cables();
    let devices = |[near, far]: &Sockets| ends(&near[0], &far[0]);
    assert!(each_cable::less(each_cable::drafted(&sandbox), cables.iter().map(devices)).is_empty());
    for cable in &cables {
        neighbours.write(&sandbox, Some((cable, Harm::Cut)));
        let verdict = each_cable::verdict(&sandbox);
        assert!(each_cable::names(&verdict, "fail", &devices(cable)), "{cable:?}: {verdict:#}");
        neighbours.write(&sandbox, Some((cable, Harm::Slow)));
        let verdict = each_cable::verdict(&sandbox);
        assert!(each_cable::names(&verdict, "warning", &devices(cable)), "{cable:?}: {verdict:#}");
        assert_eq!(verdict["cables"]["unknown"], 1);
    }
}

#[test]
fn each_cable_of_lldpctl_and_arista_is_drafted_and_fails_when_cut() {
    let host = text_of("lldp-other/edge01.txt");
    let switch: Value = serde_json::from_str(&text_of("lldp-other/leaf01.json")).unwrap();
    let sandbox = Sandbox::new();
    let write = |host: &str, switch: &Value| {
        sandbox.write("dump/edge01.txt", host).write("dump/leaf01.json", switch.to_string())
    };
    each_cable::draft(write(&host, &switch));
    let mut cables = Vec::new();
    let mut fails = |sandbox: &Sandbox, cable: Ends| {
        let verdict = each_cable::verdict(sandbox);
        assert!(each_cable::names(&verdict, "fail", &cable), "{cable:?}: {verdict:#}");
        cables.push(cable);
    };
    let paragraphs: Vec<&str> = host.split("Interface:").collect();
    for (nth, neighbour) in [(1, "exit01"), (2, "exit02")] {
        let rest = [paragraphs[0], paragraphs[3 - nth]].join("Interface:");
        fails(write(&rest, &switch), ends("edge01", neighbour));
    }
    for (port, entry) in switch["lldpNeighbors"].as_object().unwrap() {
        let Some(neighbour) = entry["lldpNeighborInfo"][0]["systemName"].as_str() else { continue };
        let mut cut = switch.clone();
        cut["lldpNeighbors"][port]["lldpNeighborInfo"] = Value::Array(Vec::new());
        fails(write(&host, &cut), ends("leaf01", neighbour));
    }
    assert!(each_cable::less(each_cable::drafted(&sandbox), cables).is_empty());
}
