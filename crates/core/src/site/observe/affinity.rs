//! A snapshot in the terms of hpcat: its YAML keys, and the hints that it gives.

use std::collections::BTreeSet;

use serde::Serialize;

use super::{Device, Hardware, Host, Rank, Snapshot};
use crate::model::Level;
use crate::units::IdSet;

pub const HINTS: [(char, &str); 5] = [
    ('a', "ranks share cores"),
    ('b', "a rank spans NUMA domains"),
    ('c', "a rank's cores and GPUs are in different NUMA domains"),
    ('d', "a rank's cores and NIC are in different NUMA domains"),
    ('e', "a rank's GPUs and NIC are in different NUMA domains"),
];

/// Which parts to fill in.
#[derive(Clone, Copy)]
pub struct Parts {
    pub threads: bool,
    pub nics: bool,
    pub accelerators: bool,
    pub fabric: bool,
    pub hints: bool,
}

#[derive(Serialize)]
pub struct Affinity {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mpiversion: Option<String>,
    pub nodes: Vec<Node>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total_fabric_groups: Option<usize>,
    pub total_nodes: usize,
    pub total_mpi_ranks: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total_omp_threads: Option<usize>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub hints: String,
    #[serde(skip_serializing_if = "IdSet::is_empty")]
    pub missing_ranks: IdSet,
}

#[derive(Serialize)]
pub struct Node {
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fabric_group_id: Option<u32>,
    pub mpi: Vec<Task>,
}

#[derive(Serialize)]
pub struct Task {
    pub rank: u32,
    #[serde(flatten)]
    pub cpus: Cpus,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub network: Vec<Nic>,
    /// At most one entry, which lists them in the rank's order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub accelerators: Vec<Accelerators>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub omp: Vec<Thread>,
    #[serde(skip)]
    pub hints: Vec<char>,
}

#[derive(Serialize)]
pub struct Cpus {
    pub logical_proc: IdSet,
    /// Each core goes by the number of its first hardware thread.
    #[serde(skip_serializing_if = "IdSet::is_empty")]
    pub physical_core: IdSet,
    #[serde(skip_serializing_if = "IdSet::is_empty")]
    pub numa: IdSet,
}

#[derive(Serialize)]
pub struct Thread {
    pub thread: usize,
    #[serde(flatten)]
    pub cpus: Cpus,
}

#[derive(Serialize)]
pub struct Nic {
    pub interface: String,
    #[serde(skip_serializing_if = "IdSet::is_empty")]
    pub numa: IdSet,
    /// Nothing told which NIC the rank will use.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub nearest: bool,
}

#[derive(Serialize)]
pub struct Accelerators {
    /// Host-wide numbers, whatever the rank calls them.
    pub visible: String,
    pub pci: String,
    #[serde(skip_serializing_if = "IdSet::is_empty")]
    pub numa: IdSet,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub inferred: bool,
}

impl Affinity {
    pub fn new(snapshot: &Snapshot, parts: Parts) -> Self {
        let unread = Hardware::default();
        let node = |host| Node::new(host, snapshot.hardware_of(host).unwrap_or(&unread), parts);
        let nodes: Vec<Node> = snapshot.hosts.iter().map(node).collect();
        let tasks = || nodes.iter().flat_map(|node| &node.mpi);
        let groups: BTreeSet<_> = nodes.iter().filter_map(|node| node.fabric_group_id).collect();
        let given = HINTS.iter().filter(|hint| tasks().any(|task| task.hints.contains(&hint.0)));
        let hints: Vec<_> = given.map(|(letter, text)| format!("{letter}) {text}")).collect();
        Self {
            mpiversion: snapshot.mpi.clone(),
            total_fabric_groups: Some(groups.len()).filter(|&count| count > 0),
            total_nodes: nodes.len(),
            total_mpi_ranks: tasks().count(),
            total_omp_threads: Some(tasks().map(|task| task.omp.len()).sum()).filter(|&n| n > 0),
            hints: hints.join("; "),
            missing_ranks: snapshot.missing_ranks(),
            nodes,
        }
    }
}

impl Node {
    fn new(host: &Host, hardware: &Hardware, parts: Parts) -> Self {
        let mut mpi: Vec<_> = host.ranks.iter().map(|r| Task::new(r, hardware, parts)).collect();
        let held = |task: &Task| match hardware.cores.is_empty() {
            true => task.cpus.logical_proc.clone(),
            false => task.cpus.physical_core.clone(),
        };
        let cores: Vec<IdSet> = mpi.iter().map(held).collect();
        if parts.hints {
            for (position, task) in mpi.iter_mut().enumerate() {
                let mut others = cores.iter().enumerate().filter(|(other, _)| *other != position);
                let shares = others.any(|(_, theirs)| theirs.intersects(&cores[position]));
                task.hints = task.hints(shares, hardware.nics.iter().any(|nic| nic.high_speed));
            }
        }
        let fabric_group_id = if parts.fabric { host.fabric_group } else { None };
        Self { name: host.name.clone(), fabric_group_id, mpi }
    }
}

impl Cpus {
    fn new(mask: &IdSet, hardware: &Hardware) -> Self {
        let cores = hardware.cores_of(mask);
        let first_threads = cores.iter().filter_map(|c| hardware.cores[c as usize].cpus.first());
        let numa = hardware.regions_of(&cores, Level::Numa);
        Self { logical_proc: mask.clone(), physical_core: first_threads.collect(), numa }
    }
}

impl Task {
    fn new(rank: &Rank, hardware: &Hardware, parts: Parts) -> Self {
        let cpus = Cpus::new(&rank.cpus, hardware);
        let visible = if parts.accelerators { rank.accelerators.as_ref() } else { None };
        let units = visible.map_or(&[][..], |visible| &visible.devices);
        let number = |pci| hardware.accelerators.iter().position(|gpu| gpu.pci == pci);
        let numbers: Vec<Option<usize>> = units.iter().map(|unit| number(unit.pci)).collect();
        let gpus: Vec<&Device> =
            numbers.iter().flatten().map(|&n| &hardware.accelerators[n]).collect();
        let labels = units.iter().zip(&numbers).map(|(unit, number)| {
            let part = unit.part.map_or(String::new(), |part| format!(".{part}"));
            number.map_or("?".to_owned(), |number| format!("{number}{part}"))
        });
        let buses =
            units.iter().map(|unit| format!("[{:x}:{:02x}]", unit.pci.domain, unit.pci.bus));
        let accelerators =
            visible.filter(|visible| !visible.devices.is_empty()).map(|visible| Accelerators {
                visible: labels.collect::<Vec<_>>().join(","),
                pci: buses.collect::<Vec<_>>().join(","),
                numa: gpus.iter().filter_map(|gpu| gpu.numa.only()).collect(),
                inferred: visible.inferred,
            });
        let network = if parts.nics { network(rank, &cpus.numa, &gpus, hardware) } else { vec![] };
        let threads = if parts.threads { &rank.threads[..] } else { &[] };
        let masks =
            threads.iter().flat_map(|(mask, count)| std::iter::repeat_n(mask, (*count).into()));
        let thread = |(thread, mask)| Thread { thread, cpus: Cpus::new(mask, hardware) };
        let omp = masks.enumerate().map(thread).collect();
        let accelerators = Vec::from_iter(accelerators);
        Self { rank: rank.rank, cpus, network, accelerators, omp, hints: Vec::new() }
    }

    /// A domain that is not known gives no hint, nor does a management NIC that nothing selected.
    fn hints(&self, shares_cores: bool, has_fast_nics: bool) -> Vec<char> {
        let used = self.network.iter().filter(|nic| has_fast_nics || !nic.nearest);
        let nics = IdSet::union(used.map(|nic| &nic.numa));
        let gpus = IdSet::union(self.accelerators.iter().map(|gpus| &gpus.numa));
        let differ = |a: &IdSet, b: &IdSet| !a.is_empty() && !b.is_empty() && a != b;
        let numa = &self.cpus.numa;
        let applies = [
            shares_cores,
            numa.len() > 1,
            differ(numa, &gpus),
            differ(numa, &nics),
            differ(&gpus, &nics),
        ];
        HINTS.iter().zip(applies).filter(|(_, applies)| *applies).map(|(hint, _)| hint.0).collect()
    }
}

/// The selected NICs. Failing that the nearest: by NUMA distance, then behind a GPU's own switch.
fn network(rank: &Rank, domains: &IdSet, gpus: &[&Device], hardware: &Hardware) -> Vec<Nic> {
    let entry = |interface: String, nic: Option<&Device>, nearest| {
        let numa = nic.and_then(|nic| nic.numa.only()).into_iter().collect();
        Nic { interface, numa, nearest }
    };
    if !rank.nics.is_empty() {
        let selected = |name: &String| entry(name.clone(), hardware.nic(name), false);
        return rank.nics.iter().map(selected).collect();
    }
    let distance = |from: u32, to: u32| match &hardware.numa_distances {
        Some(matrix) => matrix[from as usize][to as usize],
        None => u32::from(from != to),
    };
    let remoteness = |nic: &&Device| {
        let to = nic.numa.only();
        let nearest = to.and_then(|to| domains.iter().map(|from| distance(from, to)).min());
        let is_paired = gpus.iter().any(|gpu| gpu.shares_switch_with(nic));
        let is_beside = gpus.iter().any(|gpu| gpu.numa == nic.numa);
        (nearest.unwrap_or(u32::MAX), !is_paired, !is_beside)
    };
    let nearest = hardware.fabric_nics().min_by_key(|nic| (nic.is_dead(), remoteness(nic)));
    nearest.map(|nic| entry(nic.name(), Some(nic), true)).into_iter().collect()
}
