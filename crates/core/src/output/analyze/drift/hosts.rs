//! Two snapshots. Each host becomes a list of facts, and hosts that changed alike share a row.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use indexmap::IndexMap;

use super::{Change, Drift, Kind};
use crate::diagnostic::words;
use crate::observe::{Ailment, Device, Driver, Hardware, Host, Snapshot};
use crate::units::{Hostlist, natural_order};

/// By the device that each is about, or the empty text, and its name. One that was not seen is absent.
type Facts = BTreeMap<(String, String), String>;

/// What differs in one host. A device that only one side has is `None` on the other.
type Difference = (Kind, String, Option<String>, Option<String>);

/// The fact that a device is there. Its value is the model.
const PRESENCE: &str = "";

pub fn between_snapshots(old: &Snapshot, new: &Snapshot) -> Drift {
    let by_name = |snapshot: &'_ Snapshot| {
        snapshot.hosts.iter().map(|host| host.name.clone()).zip(0..).collect::<HashMap<_, usize>>()
    };
    let (before, after) = (by_name(old), by_name(new));
    let mut rows = IndexMap::<Difference, Vec<&str>>::new();
    let (mut by_kinds, mut one_sided) = (HashMap::new(), BTreeSet::new());
    for was in &old.hosts {
        let Some(is) = after.get(&was.name).map(|&nth| &new.hosts[nth]) else {
            rows.entry((Kind::HostGone, String::new(), None, None)).or_default().push(&was.name);
            continue;
        };
        let hardware = by_kinds.entry((was.hardware, is.hardware)).or_insert_with(|| {
            let [was, is] = [(old, was), (new, is)]
                .map(|(snapshot, host)| host.hardware.map(|nth| &snapshot.hardware[nth]));
            let sees_devices =
                [was, is].iter().all(|side| side.is_some_and(|hardware| hardware.sees_pci));
            compare(
                Kind::Hardware,
                [was, is].map(|side| side.map(hardware_facts).unwrap_or_default()),
                sees_devices,
                &mut one_sided,
            )
        });
        let position =
            compare(Kind::Position, [was, is].map(position_facts), false, &mut one_sided);
        let placement =
            compare(Kind::Placement, [was, is].map(placement_facts), false, &mut one_sided);
        hardware
            .iter()
            .cloned()
            .chain(position)
            .chain(placement)
            .for_each(|row| rows.entry(row).or_default().push(&was.name));
    }
    for is in new.hosts.iter().filter(|host| !before.contains_key(&host.name)) {
        rows.entry((Kind::HostNew, String::new(), None, None)).or_default().push(&is.name);
    }
    let change = |((kind, fact, old, new), mut hosts): (Difference, Vec<&str>)| {
        hosts.sort_by_key(|name| natural_order(name));
        let subject = format!(
            "{}{}{fact}",
            Hostlist::compress(hosts),
            if fact.is_empty() { "" } else { ": " }
        );
        Change { kind, subject, old, new }
    };
    let unseen = (!one_sided.is_empty()).then(|| {
        format!("not compared where only one snapshot saw it: {}", words::list(&one_sided))
    });
    Drift::new(rows.into_iter().map(change).collect(), Vec::from_iter(unseen))
}

/// `one_sided` gains the names of the facts that only one side has.
fn compare(
    kind: Kind,
    [old, new]: [Facts; 2],
    sees_devices: bool,
    one_sided: &mut BTreeSet<String>,
) -> Vec<Difference> {
    let mut differences = Vec::new();
    for key @ (device, name) in BTreeSet::from_iter(old.keys().chain(new.keys())) {
        let (was, is) = (old.get(key), new.get(key));
        let is_on_both = || {
            device.is_empty()
                || [&old, &new]
                    .iter()
                    .all(|facts| facts.contains_key(&(device.clone(), PRESENCE.to_owned())))
        };
        if was.is_some() && is.is_some() || name == PRESENCE && sees_devices {
            let subject = format!("{device} {name}").trim().to_owned();
            differences.extend((was != is).then(|| (kind, subject, was.cloned(), is.cloned())));
        } else if name == PRESENCE {
            one_sided.insert(device.split(' ').next().unwrap_or(device).to_owned() + "s");
        } else if is_on_both() {
            one_sided.insert(name.clone());
        }
    }
    differences
}

struct Recorder<'a>(&'a mut Facts, String);

impl Recorder<'_> {
    fn add(&mut self, name: impl Into<String>, value: Option<impl ToString>) {
        self.0.extend(value.map(|value| ((self.1.clone(), name.into()), value.to_string())));
    }

    /// As the snapshot spells it.
    fn add_state(&mut self, name: impl Into<String>, value: Option<&impl serde::Serialize>) {
        let json = value.and_then(|value| serde_json::to_string(value).ok());
        self.add(name, json.map(|json| json.replace(['"', '{', '}'], "").replacen(':', ": ", 1)));
    }
}

fn hardware_facts(hardware: &Hardware) -> Facts {
    let mut facts = Facts::new();
    let mut host = Recorder(&mut facts, String::new());
    let is_whole = hardware.hidden_cpus == 0 && !hardware.cores.is_empty();
    host.add("CPU", hardware.cpu_model.as_ref());
    host.add("cores", is_whole.then_some(hardware.cores.len()));
    host.add("threads of a core", is_whole.then(|| hardware.threads_per_core()));
    let memory = words::list(hardware.numa.iter().map(|numa| numa.memory_mib));
    host.add("NUMA domains", (!hardware.hidden_numa).then_some(hardware.numa.len()));
    host.add("MiB in each NUMA domain", (!hardware.hidden_numa).then_some(memory));
    host.add("GPU driver", Some(hardware.driver_fault.as_deref().unwrap_or("no fault")));
    for gpu in &hardware.accelerators {
        let mut recorder = Recorder(&mut facts, format!("GPU {}", gpu.pci));
        device_facts(gpu, &mut recorder);
        recorder.add("MiB", gpu.memory_mib);
        recorder.add("partitions", Some(gpu.partitions));
        recorder.add_state("MIG", gpu.mig.as_ref());
        recorder.add_state("fabric state", gpu.fabric.as_ref());
        let causes = Vec::from_iter(gpu.ailments.iter().map(Ailment::cause)).join("; ");
        let health = if causes.is_empty() { "no fault" } else { &causes };
        recorder.add("health", (gpu.driver == Some(Driver::Ready)).then_some(health));
        let links = || hardware.links.edges.iter().filter(|link| link.from == gpu.pci);
        let is_surveyed = hardware.links.surveyed.contains(&gpu.pci);
        recorder.add(
            "scale-up links",
            if is_surveyed {
                links().map(|link| link.count.map(u64::from)).sum::<Option<u64>>()
            } else {
                None
            },
        );
    }
    for nic in &hardware.nics {
        let mut recorder = Recorder(&mut facts, format!("NIC {}", nic.pci));
        device_facts(nic, &mut recorder);
        recorder.add("name", nic.names.first());
        // An idle GPU slows its link down, and a NIC does not.
        recorder.add("PCIe MB/s", nic.pcie_speed);
        for (number, port) in (1..).zip(&nic.ports) {
            recorder.add_state(format!("port {number}"), port.state.as_ref());
            recorder.add(format!("port {number} Mb/s"), port.rate);
            recorder.add_state(format!("port {number} link layer"), port.link_layer.as_ref());
        }
    }
    facts
}

fn device_facts(device: &Device, recorder: &mut Recorder) {
    recorder.add(PRESENCE, Some(format!("{:04x}:{:04x}", device.vendor_id, device.device_id)));
    recorder.add("NUMA domain", (device.numa.len() == 1).then_some(&device.numa));
    recorder.add("PCIe lanes", device.pcie_width);
    recorder.add_state("driver", device.driver.as_ref());
    let acs: Option<Vec<_>> = device.path.iter().map(|bridge| bridge.acs).collect();
    recorder.add_state("ACS above it", acs.as_ref().filter(|acs| !acs.is_empty()));
}

fn position_facts(host: &Host) -> Facts {
    let mut facts = Facts::new();
    let mut recorder = Recorder(&mut facts, String::new());
    let joined =
        |parts: &[String], separator| Some(parts.join(separator)).filter(|text| !text.is_empty());
    recorder.add("Slurm's switches", joined(&host.switches, "."));
    recorder.add("Slingshot group", host.fabric_group);
    recorder.add("NVLink domain", joined(&host.scale_up_domains, ", "));
    facts
}

/// A rank goes by its position in the host.
fn placement_facts(host: &Host) -> Facts {
    let mut facts = Facts::new();
    Recorder(&mut facts, String::new())
        .add("ranks", Some(host.ranks.len()).filter(|&ranks| ranks > 0));
    for (nth, rank) in host.ranks.iter().enumerate() {
        let mut recorder = Recorder(&mut facts, format!("rank {nth}"));
        recorder.add(PRESENCE, Some(""));
        recorder.add("CPUs", Some(&rank.cpus));
        recorder.add(
            "GPUs",
            rank.accelerators.as_ref().map(|visible| {
                visible
                    .devices
                    .iter()
                    .map(|unit| unit.pci.to_string())
                    .collect::<Vec<_>>()
                    .join(",")
            }),
        );
        recorder.add("NICs", Some(rank.nics.join(",")).filter(|nics| !nics.is_empty()));
    }
    facts
}
