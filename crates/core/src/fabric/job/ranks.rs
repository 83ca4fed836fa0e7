//! The ranks of a job on one fabric.

use std::sync::Arc;

use foldhash::HashMap;

use super::hosts::{self, BAD_HOSTS, Directory};
use super::order;
use crate::diagnostic::{Diagnostic, words};
use crate::model::{Allocation, Groups, Order, WORKLOAD_MISFIT};
use crate::plan::Plan;
use crate::topology::{DeviceId, Endpoint, Topology};

#[derive(Clone)]
pub struct Ranks {
    count: u32,
    /// The endpoint of each rank. `None` where that is its own number.
    listed: Option<Arc<[u32]>>,
}

impl Ranks {
    pub fn first(count: u32) -> Self {
        Self { count, listed: None }
    }

    pub fn listed(endpoints: Vec<u32>) -> Self {
        let count = endpoints.len() as u32;
        if endpoints.iter().copied().eq(0..count) {
            return Self::first(count);
        }
        Self { count, listed: Some(endpoints.into()) }
    }

    /// The order comes last, so that it never changes which ranks a job has.
    pub(super) fn new(
        plan: &Plan,
        topology: &Topology,
        allocation: &Allocation,
        seed: u32,
    ) -> Result<Self, Diagnostic> {
        if allocation.is_plain() {
            return Ok(Self::first(wanted_of(topology.members.endpoints, allocation)?));
        }
        let listed = match &allocation.hosts {
            Some(names) => active_hosts(topology, names)?,
            None => hosts::all_active(topology),
        };
        let offered = ranks_on_each(topology, &listed, allocation.per_domain)?;
        let mut left = wanted_of(offered.iter().sum(), allocation)?;
        let mut taken = HashMap::default();
        let (mut whole, mut cut_short) = (Vec::new(), None);
        for (host, offered) in listed.into_iter().zip(offered) {
            let count = offered.min(left);
            left -= count;
            taken.insert(host.id, count);
            if count == offered && count > 0 {
                whole.push(host);
            } else if count > 0 {
                cut_short = Some(host);
            }
        }
        match allocation.order() {
            Order::Listed => {}
            Order::Shuffled => order::shuffle(plan, topology, &mut whole, seed),
            Order::Fabric => whole = order::Places::new(topology, &whole).near_together(),
        }
        // A launcher fills its hosts in order, so one that `ranks` cuts short stays last.
        let mut endpoints = Vec::new();
        for host in whole.into_iter().chain(cut_short) {
            endpoints.extend(host.id.0..host.id.0 + taken[&host.id]);
        }
        Ok(Self::listed(endpoints))
    }

    /// The same accelerators on another fabric, if it has them all.
    pub(super) fn translated(&self, from: &Topology, to: &Topology) -> Option<Self> {
        let directory = Directory::new(to);
        let translate = |id| {
            let endpoint = from.members.endpoint(DeviceId(id));
            let host = directory.get(&from.run(&endpoint).host_name(endpoint.host))?;
            Some(host.id.0 + endpoint.local)
        };
        Some(Self::listed(self.endpoints().map(translate).collect::<Option<_>>()?))
    }

    pub fn count(&self) -> u32 {
        self.count
    }

    pub fn endpoint(&self, rank: u32) -> u32 {
        self.listed.as_ref().map_or(rank, |listed| listed[rank as usize])
    }

    pub fn endpoints(&self) -> impl Iterator<Item = u32> {
        (0..self.count).map(|rank| self.endpoint(rank))
    }

    /// Whether it is every endpoint, in the order of the ids.
    pub fn is_all_of(&self, topology: &Topology) -> bool {
        self.listed.is_none() && self.count == topology.members.endpoints
    }

    /// The endpoints of each group, in the order of its ranks.
    pub fn groups(&self, groups: Groups) -> impl Iterator<Item = impl Iterator<Item = u32>> {
        let numbers = 0..self.count / groups.size;
        numbers.map(move |number| groups.members(number).map(|rank| self.endpoint(rank)))
    }

    /// Whether no group spans pods that nothing joins.
    pub fn have_paths(&self, topology: &Topology, groups: Groups) -> bool {
        if self.listed.is_none() || !topology.is_split() {
            return topology.holds(groups, self.count);
        }
        self.groups(groups).all(|members| topology.members.are_in_one_pod(&Vec::from_iter(members)))
    }
}

fn active_hosts(topology: &Topology, names: &[String]) -> Result<Vec<Endpoint>, Diagnostic> {
    let found = Directory::new(topology).find_all(names)?;
    let Some(position) = found.iter().position(|host| !topology.is_endpoint(host.id)) else {
        return Ok(found);
    };
    let message = format!("{} is a standby host, with no ranks", words::quote(&names[position]));
    Err(Diagnostic::error(BAD_HOSTS, message).help("leave it out, or declare it among the active"))
}

/// How many ranks `per_domain` leaves on each host.
fn ranks_on_each(
    topology: &Topology,
    hosts: &[Endpoint],
    per_domain: Option<u32>,
) -> Result<Vec<u32>, Diagnostic> {
    let mut in_domains = HashMap::<u32, u32>::default();
    let mut counts = Vec::new();
    for host in hosts {
        let run = topology.run(host);
        let in_domain = in_domains.entry(run.domain_of(host.host)).or_default();
        let count = run.system().endpoints().min(per_domain.unwrap_or(u32::MAX) - *in_domain);
        *in_domain += count;
        counts.push(count);
    }
    let most = in_domains.into_values().max().unwrap_or(0);
    match per_domain {
        Some(wanted) if wanted > most || wanted == 0 => {
            let message = format!("cannot take {wanted} ranks of each scale-up domain");
            let help = format!("the job's domains have at most {most}: give 1 up to that");
            Err(Diagnostic::error(WORKLOAD_MISFIT, message).help(help))
        }
        _ => Ok(counts),
    }
}

fn wanted_of(all: u32, allocation: &Allocation) -> Result<u32, Diagnostic> {
    match allocation.ranks {
        Some(ranks) if !(2..=all).contains(&ranks) => {
            let message = format!("cannot run on {} of {all}", words::count(ranks, "rank"));
            let name = if allocation.span.is_some() { "ranks=" } else { "--ranks" };
            let help = format!("give `{name}` from 2 to {all}");
            Err(Diagnostic::error(WORKLOAD_MISFIT, message).help(help))
        }
        ranks => Ok(ranks.unwrap_or(all)),
    }
}
