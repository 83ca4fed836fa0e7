//! The hosts that the logs name, and which declared accelerator each rank ran on.
//!
//! Slurm renumbers a job's GPUs, so only the address tells. A host may have other addresses than its
//! preset, and then their order carries over.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;

use crate::job::Directory;
use crate::observe::nccl_tests::{Rank, Run};
use crate::topology::{Endpoint, Topology};
use crate::units::Pci;

pub type HostId = u32;

pub struct Host {
    /// Its first accelerator, if it is an active host of the fabric.
    pub first: Option<Endpoint>,
    addresses: BTreeSet<Pci>,
}

pub struct Hosts<'a> {
    topology: Option<&'a Topology>,
    /// By the declared name, or else by that in the logs.
    all: IndexMap<String, Host, foldhash::fast::RandomState>,
    by_logged_name: HashMap<&'a str, HostId>,
    by_first_rank: HashMap<u32, HostId>,
    /// The addresses that any host of a system has shown.
    of_systems: HashMap<&'a str, BTreeSet<Pci>>,
}

/// Why the ranks of a run have no place in the declaration.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unplaced {
    UnknownHost,
    UnknownAccelerator,
}

impl<'a> Hosts<'a> {
    pub fn new(runs: &'a [Run], topology: Option<&'a Topology>) -> Self {
        let directory = topology.map(Directory::new);
        let mut hosts = Self {
            topology,
            all: IndexMap::default(),
            by_logged_name: HashMap::default(),
            by_first_rank: HashMap::default(),
            of_systems: HashMap::default(),
        };
        for rank in runs.iter().flat_map(|run| &run.ranks) {
            let id = match hosts.by_logged_name.get(&rank.host[..]) {
                Some(&id) => id,
                None => hosts.add(&rank.host, directory.as_ref()),
            };
            hosts.all[id as usize].addresses.extend(rank.address);
        }
        for host in hosts.all.values() {
            if let (Some(topology), Some(first)) = (topology, &host.first) {
                let system = &topology.run(first).system().name;
                hosts.of_systems.entry(system).or_default().extend(&host.addresses);
            }
        }
        hosts
    }

    fn add(&mut self, logged: &'a str, directory: Option<&Directory>) -> HostId {
        let mut host = Host { first: None, addresses: BTreeSet::new() };
        let mut name = logged.to_owned();
        if let (Some(topology), Some(directory)) = (self.topology, directory)
            && let Some(first) =
                directory.get(logged).filter(|first| topology.is_endpoint(first.id))
        {
            name = topology.run(&first).host_name(first.host);
            host.first = Some(first);
        }
        let first = host.first;
        let entry = self.all.entry(name);
        let id = entry.index() as HostId;
        entry.or_insert(host);
        self.by_logged_name.insert(logged, id);
        self.by_first_rank.extend(first.map(|first| (first.id.0, id)));
        id
    }

    pub fn count(&self) -> usize {
        self.all.len()
    }

    pub fn id(&self, rank: &Rank) -> HostId {
        self.by_logged_name[&rank.host[..]]
    }

    /// `None` for a host that no log names.
    pub fn of_endpoint(&self, endpoint: Endpoint) -> Option<HostId> {
        self.by_first_rank.get(&endpoint.first_of_host().id.0).copied()
    }

    pub fn name(&self, id: HostId) -> &str {
        self.all.get_index(id as usize).map_or("", |(name, _)| name)
    }

    pub fn first(&self, id: HostId) -> Option<Endpoint> {
        self.all[id as usize].first
    }

    /// The endpoint of each rank.
    pub fn place(&self, run: &Run) -> Result<Vec<u32>, Unplaced> {
        let mut by_host = HashMap::<HostId, u32>::default();
        for rank in &run.ranks {
            *by_host.entry(self.id(rank)).or_default() += 1;
        }
        let by_address = |rank: &Rank, _| self.number_by_address(rank).or(rank.planned);
        // Virtual machines show one address for all GPUs. A run on all of them takes them in order.
        let by_order = |rank: &Rank, earlier| {
            let first = self.first(self.id(rank))?;
            let count = self.topology?.run(&first).system().accelerator_count();
            (by_host[&self.id(rank)] == count).then_some(earlier)
        };
        self.place_by(run, by_address).or_else(|_| self.place_by(run, by_order))
    }

    /// `number` takes a rank, and how many ranks of its host come before it.
    fn place_by(
        &self,
        run: &Run,
        number: impl Fn(&Rank, u32) -> Option<u32>,
    ) -> Result<Vec<u32>, Unplaced> {
        let (mut earlier, mut taken) = (HashMap::<HostId, u32>::default(), HashSet::default());
        let mut endpoints = Vec::new();
        for rank in &run.ranks {
            let id = self.id(rank);
            let (topology, first) =
                self.topology.zip(self.first(id)).ok_or(Unplaced::UnknownHost)?;
            let count = topology.run(&first).system().accelerator_count();
            let earlier = earlier.entry(id).or_default();
            match number(rank, *earlier) {
                Some(local) if local < count && taken.insert(first.id.0 + local) => {
                    endpoints.push(first.id.0 + local);
                }
                _ => return Err(Unplaced::UnknownAccelerator),
            }
            *earlier += 1;
        }
        Ok(endpoints)
    }

    fn number_by_address(&self, rank: &Rank) -> Option<u32> {
        let (host, address) = (&self.all[self.id(rank) as usize], rank.address?);
        let system = self.topology?.run(&host.first?).system();
        let of_system = &self.of_systems[&system.name[..]];
        for seen in [&host.addresses, of_system] {
            if seen.len() == system.accelerator_count() as usize {
                return Some(system.accelerators_by_address()[seen.range(..address).count()]);
            }
        }
        let declared = &system.accelerators.as_ref()?.locality.pci.as_ref()?.value;
        let number = |address| declared.iter().position(|pattern| pattern.matches(address));
        let is_as_declared = of_system.iter().all(|&seen| number(seen).is_some());
        if is_as_declared { Some(number(address)? as u32) } else { None }
    }
}
