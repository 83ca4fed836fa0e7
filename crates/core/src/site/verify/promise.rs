//! The promise of `verify`: each fact that a system, an accelerator or a placement can state is
//! compared, or the schema says why it cannot be.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::finding::{Code, Finding, Status};
use super::{Request, verify};
use crate::Compiler;
use crate::observe::Snapshot;
use crate::resolve::VERIFIED_NODES;
use crate::resolve::schema::{Spec, Verified};

const SNAPSHOT: &str = include_str!("../../../../../tests/fixtures/snapshot-v2.json");

const DECLARATION: &str = r#"
    accelerator a kind=gpu model=H100 pci-id="10de:2330" memory="80GB"
    system s {
        cpu packages=2 numa=2 l3=2 cores=4 threads=2 os-ids="0,4,1,5,2,6,3,7"
        memory "64GiB" cpuless-numa=0
        /*distances*/
        accelerators a count=2 vendor=nvidia partitions=1 /*accelerators*/
        nics count=2 ports=1 speed="400Gbps" link-layer=infiniband pci-id="15b3:1021" /*nics*/
        /*scale-up*/
    }
    placement p {
        ranks-per-host 2
        cores-per-rank 2 within=numa exclusive=#false
        accelerators-per-rank 1 near=numa by=variable exclusive=#false
        nic near=numa
        threads-per-rank 2 bound=#false
    }"#;

/// A field of the schema, with a text that is true of the snapshot and one that is not.
struct Trial {
    field: String,
    /// What both take the place of in the declaration.
    place: String,
    texts: [String; 2],
    /// To the snapshot, by JSON pointer.
    changes: Vec<(&'static str, Value)>,
}

fn trial(field: &str, place: &str, right: &str, wrong: &str) -> Trial {
    let (field, place, texts) =
        (field.to_owned(), place.to_owned(), [right, wrong].map(str::to_owned));
    Trial { field, place, texts, changes: Vec::new() }
}

impl Trial {
    fn given(mut self, pointer: &'static str, value: Value) -> Self {
        self.changes.push((pointer, value));
        self
    }
}

fn hardware_trials() -> Vec<Trial> {
    let stated = [
        ("accelerator.kind", "kind=gpu", "kind=tpu"),
        ("accelerator.model", "model=H100", "model=H200"),
        ("accelerator.pci-id", "10de:2330", "10de:2331"),
        ("accelerator.memory", "80GB", "94GiB"),
        ("cpu.packages", "packages=2", "packages=1"),
        ("cpu.numa", " numa=2", " numa=1"),
        ("cpu.l3", "l3=2", "l3=4"),
        ("cpu.cores", "cores=4 threads=2 os-ids=\"0,4,1,5,2,6,3,7\"", "cores=8 threads=2"),
        ("cpu.threads", "threads=2 os-ids=\"0,4,1,5,2,6,3,7\"", "threads=1"),
        ("cpu.os-ids", "0,4,1,5,2,6,3,7", "0-7"),
        ("memory.size", "64GiB", "96GiB"),
        ("memory.cpuless-numa", "cpuless-numa=0", "cpuless-numa=1"),
        ("accelerators.count", "a count=2", "a count=3"),
        ("accelerators.vendor", "nvidia", "amd"),
        ("accelerators.partitions", "partitions=1", "partitions=7"),
        ("nics.count", "nics count=2", "nics count=3"),
        ("nics.ports", "ports=1", "ports=2"),
        ("nics.speed", "400Gbps", "500Gbps"),
        ("nics.link-layer", "infiniband", "ethernet"),
        ("nics.pci-id", "15b3:1021", "15b3:101b"),
    ];
    let mut trials =
        Vec::from(stated.map(|(field, right, wrong)| trial(field, right, right, wrong)));
    let distances = r#"numa-distances "10,21" "21,10""#;
    let wrong = distances.replace("21", "32");
    trials.push(trial("numa-distances.row", "/*distances*/", distances, &wrong));
    for (node, names, pci) in
        [("accelerators", "nvml[0-1]", "10,90"), ("nics", "mlx5_[0-1]", "11,91")]
    {
        for (property, right, wrong) in [
            ("names", names, "x[0-1]"),
            ("pci", pci, "20,a0"),
            ("numa", "0,1", "1,1"),
            ("pcie-switch", "0,1", "0,0"),
            ("pcie-bridges", "0f,8f", "8f,0f"),
            ("pcie-width", "16", "32"),
            ("pcie-uplink-width", "16", "32"),
            ("pcie-speed", "64GB/s", "128GB/s"),
            ("pcie-uplink-speed", "64GB/s", "128GB/s"),
            ("pcie-acs", "#false", "#true"),
        ] {
            let [right, wrong] = [right, wrong].map(|value| format!("{property}=\"{value}\""));
            trials.push(trial(
                &format!("{node}.{property}"),
                &format!("/*{node}*/"),
                &right,
                &wrong,
            ));
        }
    }
    trials
}

fn scale_up_trials() -> Vec<Trial> {
    let graph = r#"scale-up graph speed="25GB/s" hosts=1 { link 0 1 count=12; }"#;
    let mesh = r#"scale-up mesh speed="25GB/s" hosts=1 links=12"#;
    let switched = r#"scale-up switched speed="25GB/s" hosts=1 switches=2 links=6"#;
    let torus = r#"scale-up torus speed="25GB/s" hosts=1 shape="2x1" links=12"#;
    let changed = |field: &str, right: &str, from: &str, to: &str| {
        trial(field, "/*scale-up*/", right, &right.replacen(from, to, 1))
    };
    let to_switch = |trial: Trial| {
        let switch = json!({"switch": "0000:a0:00.0"});
        trial
            .given("/hardware/0/links/edges/0/to", switch.clone())
            .given("/hardware/0/links/edges/1/to", switch)
    };
    let one_way = |trial: Trial| trial.given("/hardware/0/links/edges/1/count", json!(11));
    let mut trials = vec![
        changed("switched.switches", switched, "switches=2", "switches=3"),
        changed("switched.links", switched, "links=6", "links=7"),
        changed("mesh.links", mesh, "links=12", "links=13"),
        changed("link.count", graph, "count=12", "count=13"),
        changed("link.speed", graph, "count=12", "count=12 speed=\"50GB/s\""),
        one_way(changed("switched.kind", mesh, mesh, switched)),
        changed("torus.links", torus, "links=12", "links=13"),
        changed("torus.speed", torus, "25GB/s", "50GB/s"),
        changed("torus.hosts", torus, "hosts=1 shape=\"2x1", "hosts=2 shape=\"2x2"),
        changed(
            "between-hosts.hosts",
            mesh,
            "hosts=1 links=12",
            "links=12 { between-hosts ring hosts=2; }",
        ),
        to_switch(changed("torus.kind", switched, switched, torus)),
        to_switch(changed("torus.shape", switched, switched, torus)),
        to_switch(changed("mesh.kind", switched, switched, mesh)),
        to_switch(changed("graph.kind", switched, switched, graph)),
        to_switch(changed("link.from", switched, switched, graph)),
        to_switch(changed("link.to", switched, switched, graph)),
    ];
    for (kind, right) in [("graph", graph), ("mesh", mesh), ("switched", switched)] {
        trials.push(changed(&format!("{kind}.speed"), right, "25GB/s", "50GB/s"));
        trials.push(changed(&format!("{kind}.hosts"), right, "hosts=1", "hosts=2"));
    }
    trials
}

fn placement_trials() -> Vec<Trial> {
    let changed = |field, right, wrong| trial(field, right, right, wrong);
    let without = |field, wrong| trial(field, wrong, "", wrong);
    let gpus = |buses: &[&str]| {
        buses.iter().map(|bus| json!({"pci": format!("0000:{bus}:00.0")})).collect()
    };
    let [first_gpus, second_gpus] =
        ["/hosts/0/ranks/0/accelerators/devices", "/hosts/0/ranks/1/accelerators/devices"];
    vec![
        trial("cpu.reserved", "threads=2 ", "threads=2 ", "threads=2 reserved=\"0\" "),
        changed("ranks-per-host.count", "ranks-per-host 2", "ranks-per-host 1"),
        changed("cores-per-rank.count", "cores-per-rank 2", "cores-per-rank 1"),
        without("cores-per-rank.within", "within=numa")
            .given("/hosts/0/ranks/0/cpus", json!("0,2")),
        changed("cores-per-rank.exclusive", "numa exclusive=#false", "numa exclusive=#true")
            .given("/hosts/0/ranks/1/cpus", json!("0-1")),
        changed(
            "accelerators-per-rank.count",
            "accelerators-per-rank 1",
            "accelerators-per-rank 2",
        ),
        trial("accelerators-per-rank.near", "1 near=numa", "1", "1 near=numa")
            .given(first_gpus, gpus(&["90"])),
        changed(
            "accelerators-per-rank.exclusive",
            "variable exclusive=#false",
            "variable exclusive=#true",
        )
        .given(second_gpus, gpus(&["10"])),
        trial("accelerators-per-rank.by", "by=variable", "by=local-rank", "by=variable")
            .given(first_gpus, gpus(&["10", "90"]))
            .given(second_gpus, gpus(&["10", "90"])),
        without("nic.near", "nic near=numa").given("/hosts/0/ranks/0/nics", json!(["mlx5_1"])),
        changed("threads-per-rank.count", "threads-per-rank 2", "threads-per-rank 3"),
        changed("threads-per-rank.bound", "bound=#false", "bound=#true")
            .given("/hosts/0/ranks/0/threads", json!([["0-1", 2]])),
    ]
}

fn trials() -> impl Iterator<Item = Trial> {
    [hardware_trials(), scale_up_trials(), placement_trials()].into_iter().flatten()
}

/// Lists the fields that name a check, and fails for one that says nothing.
fn walk(spec: &Spec, checked: &mut BTreeMap<String, Code>) {
    if let Some(reason) = spec.unobservable {
        return assert!(!reason.is_empty());
    }
    let by_kind = if spec.name == "scale-up" { spec.selector() } else { None };
    let node = by_kind.map_or(spec.name, |(_, kinds)| kinds[0]);
    for field in spec.arguments.iter().copied().chain(spec.all_properties()) {
        let name = format!("{node}.{}", field.name);
        match field
            .verified
            .unwrap_or_else(|| panic!("{name} must say what `verify` does about it"))
        {
            Verified::By(check) => drop(checked.insert(name, check)),
            Verified::Never(reason) => assert!(!reason.is_empty()),
            Verified::IsLabel => {}
        }
    }
    spec.children.iter().for_each(|child| walk(child, checked));
}

fn findings(trial: &Trial, text: &str, snapshot: &Value) -> Vec<Finding> {
    assert!(DECLARATION.contains(&trial.place), "{}", trial.field);
    // Without the number of cores, `check` cannot tell that a wrong placement does not fit.
    let is_of_ranks = trial.field.contains("-per-") || trial.field == "cpu.reserved";
    let declaration = DECLARATION.replacen(&trial.place, text, 1);
    let declaration = if is_of_ranks { declaration.replace("cores=4", "") } else { declaration };
    let design = Compiler::new().compile("s.kdl", &declaration).unwrap_or_else(|e| panic!("{e}"));
    let snapshot = Snapshot::parse(&snapshot.to_string()).unwrap();
    verify(design.subject(), &snapshot, &Request::default()).unwrap().findings.list
}

#[test]
fn every_stated_fact_is_compared_or_marked_as_unobservable() {
    let mut untried = BTreeMap::new();
    VERIFIED_NODES.iter().for_each(|spec| walk(spec, &mut untried));
    for trial in trials() {
        let check = untried.remove(&trial.field).unwrap_or_else(|| panic!("{}", trial.field));
        let mut snapshot: Value = serde_json::from_str(SNAPSHOT).unwrap();
        for (pointer, value) in &trial.changes {
            *snapshot.pointer_mut(pointer).unwrap() = value.clone();
        }
        let [right, wrong] = trial.texts.each_ref().map(|text| findings(&trial, text, &snapshot));
        let is_of_check = |finding: &Finding| finding.code == check;
        assert!(!right.iter().any(is_of_check), "{}: {right:?}", trial.field);
        assert!(wrong.iter().any(is_of_check), "{}: {wrong:?}", trial.field);
    }
    assert!(untried.is_empty(), "no trial shows that these are compared: {untried:?}");
}

#[test]
fn where_a_fact_is_not_seen_its_check_does_not_pass_and_says_what_would_show_it() {
    let mut checks = BTreeMap::new();
    VERIFIED_NODES.iter().for_each(|spec| walk(spec, &mut checks));
    let mut blind: Value = serde_json::from_str(SNAPSHOT).unwrap();
    let hardware = &mut blind["hardware"][0];
    hardware["links"] = json!({"surveyed": [], "edges": []});
    for kind in ["accelerators", "nics"] {
        for device in hardware[kind].as_array_mut().unwrap() {
            let kept = ["pci", "vendor_id", "device_id", "partitions", "high_speed"];
            device.as_object_mut().unwrap().retain(|key, _| kept.contains(&key.as_str()));
            (device["names"], device["numa"]) = (json!([]), json!("0-1"));
        }
    }
    let is_on_the_bus = |field: &str| {
        [".count", ".pci", ".pci-id", ".vendor", ".kind"].iter().any(|end| field.ends_with(end))
    };
    let of_devices = hardware_trials().into_iter().filter(|trial| {
        ["accelerators.", "nics."].iter().any(|node| trial.field.starts_with(node))
            && !is_on_the_bus(&trial.field)
    });
    for trial in of_devices.chain(scale_up_trials()) {
        let found = findings(&trial, &trial.texts[1], &blind);
        let unknown = || found.iter().filter(|finding| finding.status == Status::Unknown);
        assert!(
            unknown().any(|finding| finding.code == checks[&trial.field]),
            "{}: {found:?}",
            trial.field
        );
        assert!(unknown().all(|finding| finding.help.is_some()), "{found:?}");
    }
}
