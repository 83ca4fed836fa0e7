//! Two snapshots. Each host becomes a list of facts, and hosts that changed alike share a row.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use indexmap::IndexMap;

use super::{Change, Drift, Kind};
use crate::diagnostic::words;
use crate::observe::{Ailment, Device, Driver, Hardware, Host, Snapshot};
use crate::units::{Hostlist, natural_order};

#[derive(Default)]
struct Facts {
    /// By device and name. One that was not seen is absent.
    values: BTreeMap<(String, String), String>,
    /// What those that are added next are about. Empty for the host itself.
    device: String,
}

/// The fact that a device is there. Its value is the model.
const PRESENCE: &str = "";

pub fn between_snapshots(old: &Snapshot, new: &Snapshot) -> Drift {
    let before: HashSet<_> = old.hosts.iter().map(|host| &host.name).collect();
    let after: HashMap<_, _> = new.hosts.iter().map(|host| (&host.name, host)).collect();
    // The hosts with each change, whose subject is as yet only the fact.
    let mut rows = IndexMap::<Change, Vec<&str>>::new();
    let of_whole_host = |kind| Change { kind, subject: String::new(), old: None, new: None };
    let mut by_kinds = HashMap::new();
    let mut one_sided = BTreeSet::new();
    for was in &old.hosts {
        let Some(&is) = after.get(&was.name) else {
            rows.entry(of_whole_host(Kind::HostGone)).or_default().push(&was.name);
            continue;
        };
        let hardware = by_kinds.entry((was.hardware, is.hardware)).or_insert_with(|| {
            let sides = [(old, was), (new, is)]
                .map(|(snapshot, host)| host.hardware.map(|nth| &snapshot.hardware[nth]));
            let sees_devices = sides.iter().all(|side| side.is_some_and(|side| side.sees_pci));
            let facts = sides.map(|side| side.map(hardware_facts).unwrap_or_default());
            compare(Kind::Hardware, facts, sees_devices, &mut one_sided)
        });
        let position =
            compare(Kind::Position, [was, is].map(position_facts), false, &mut one_sided);
        let ranks = compare(Kind::Placement, [was, is].map(placement_facts), false, &mut one_sided);
        for change in hardware.iter().cloned().chain(position).chain(ranks) {
            rows.entry(change).or_default().push(&was.name);
        }
    }
    for is in new.hosts.iter().filter(|host| !before.contains(&host.name)) {
        rows.entry(of_whole_host(Kind::HostNew)).or_default().push(&is.name);
    }
    let mut changes = Vec::new();
    for (change, mut hosts) in rows {
        hosts.sort_by_key(|name| natural_order(name));
        let colon = if change.subject.is_empty() { "" } else { ": " };
        let subject = format!("{}{colon}{}", Hostlist::compress(hosts), change.subject);
        changes.push(Change { subject, ..change });
    }
    let mut notes = Vec::new();
    if !one_sided.is_empty() {
        let facts = words::list(&one_sided);
        notes.push(format!("not compared where only one snapshot saw it: {facts}"));
    }
    Drift::new(changes, notes)
}

/// `one_sided` gains the names of the facts that only one side has.
fn compare(
    kind: Kind,
    facts: [Facts; 2],
    sees_devices: bool,
    one_sided: &mut BTreeSet<String>,
) -> Vec<Change> {
    let [old, new] = facts.map(|facts| facts.values);
    let is_on_both = |device: &String| {
        let key = (device.clone(), PRESENCE.to_owned());
        old.contains_key(&key) && new.contains_key(&key)
    };
    let mut changes = Vec::new();
    for key @ (device, name) in BTreeSet::from_iter(old.keys().chain(new.keys())) {
        let (was, is) = (old.get(key), new.get(key));
        if was == is {
            continue;
        }
        if was.is_some() && is.is_some() || name == PRESENCE && sees_devices {
            let subject = format!("{device} {name}").trim().to_owned();
            changes.push(Change { kind, subject, old: was.cloned(), new: is.cloned() });
        } else if name == PRESENCE {
            one_sided.insert(device.split(' ').next().unwrap_or(device).to_owned() + "s");
        } else if device.is_empty() || is_on_both(device) {
            one_sided.insert(name.clone());
        }
    }
    changes
}

impl Facts {
    fn add(&mut self, name: impl Into<String>, value: Option<impl ToString>) {
        if let Some(value) = value {
            self.values.insert((self.device.clone(), name.into()), value.to_string());
        }
    }

    /// As the snapshot spells it.
    fn add_state(&mut self, name: impl Into<String>, value: Option<&impl serde::Serialize>) {
        let json = value.and_then(|value| serde_json::to_string(value).ok());
        self.add(name, json.map(|json| json.replace(['"', '{', '}'], "").replacen(':', ": ", 1)));
    }
}

fn hardware_facts(hardware: &Hardware) -> Facts {
    let mut facts = Facts::default();
    let is_whole = hardware.hidden_cpus == 0 && !hardware.cores.is_empty();
    facts.add("CPU", hardware.cpu_model.as_ref());
    facts.add("cores", is_whole.then_some(hardware.cores.len()));
    facts.add("threads of a core", is_whole.then(|| hardware.threads_per_core()));
    let memory = words::list(hardware.numa.iter().map(|numa| numa.memory_mib));
    facts.add("NUMA domains", (!hardware.hidden_numa).then_some(hardware.numa.len()));
    facts.add("MiB in each NUMA domain", (!hardware.hidden_numa).then_some(memory));
    facts.add("GPU driver", Some(hardware.driver_fault.as_deref().unwrap_or("no fault")));
    for gpu in &hardware.accelerators {
        add_device("GPU", gpu, &mut facts);
        facts.add("MiB", gpu.memory_mib);
        facts.add("partitions", Some(gpu.partitions));
        facts.add_state("MIG", gpu.mig.as_ref());
        facts.add_state("fabric state", gpu.fabric.as_ref());
        let causes = Vec::from_iter(gpu.ailments.iter().map(Ailment::cause)).join("; ");
        let health = if causes.is_empty() { "no fault" } else { &causes };
        facts.add("health", (gpu.driver == Some(Driver::Ready)).then_some(health));
        if hardware.links.surveyed.contains(&gpu.pci) {
            let links = hardware.links.edges.iter().filter(|link| link.from == gpu.pci);
            let count: Option<u64> = links.map(|link| link.count.map(u64::from)).sum();
            facts.add("scale-up links", count);
        }
    }
    for nic in &hardware.nics {
        add_device("NIC", nic, &mut facts);
        facts.add("name", nic.names.first());
        // An idle GPU slows its link down, and a NIC does not.
        facts.add("PCIe MB/s", nic.pcie_speed);
        for (number, port) in (1..).zip(&nic.ports) {
            facts.add_state(format!("port {number}"), port.state.as_ref());
            facts.add(format!("port {number} Mb/s"), port.rate);
            facts.add_state(format!("port {number} link layer"), port.link_layer.as_ref());
        }
    }
    facts
}

fn add_device(noun: &str, device: &Device, facts: &mut Facts) {
    facts.device = format!("{noun} {}", device.pci);
    facts.add(PRESENCE, Some(format!("{:04x}:{:04x}", device.vendor_id, device.device_id)));
    facts.add("NUMA domain", (device.numa.len() == 1).then_some(&device.numa));
    facts.add("PCIe lanes", device.pcie_width);
    facts.add_state("driver", device.driver.as_ref());
    let acs: Option<Vec<_>> = device.path.iter().map(|bridge| bridge.acs).collect();
    facts.add_state("ACS above it", acs.as_ref().filter(|acs| !acs.is_empty()));
}

fn position_facts(host: &Host) -> Facts {
    let mut facts = Facts::default();
    let joined =
        |parts: &[String], separator| Some(parts.join(separator)).filter(|text| !text.is_empty());
    facts.add("Slurm's switches", joined(&host.switches, "."));
    facts.add("Slingshot group", host.fabric_group);
    facts.add("NVLink domain", joined(&host.scale_up_domains, ", "));
    facts
}

/// A rank goes by its position in the host.
fn placement_facts(host: &Host) -> Facts {
    let mut facts = Facts::default();
    facts.add("ranks", Some(host.ranks.len()).filter(|&ranks| ranks > 0));
    for (nth, rank) in host.ranks.iter().enumerate() {
        facts.device = format!("rank {nth}");
        facts.add(PRESENCE, Some(""));
        facts.add("CPUs", Some(&rank.cpus));
        if let Some(visible) = &rank.accelerators {
            let addresses = Vec::from_iter(visible.devices.iter().map(|unit| unit.pci.to_string()));
            facts.add("GPUs", Some(addresses.join(",")));
        }
        facts.add("NICs", Some(rank.nics.join(",")).filter(|nics| !nics.is_empty()));
    }
    facts
}
