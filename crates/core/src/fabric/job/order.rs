//! Orders of hosts: at random, with near ones together, and fitted to the groups of a step.

use std::cmp::Reverse;

use foldhash::HashMap;

use crate::measure::distance;
use crate::plan::Plan;
use crate::topology::{Endpoint, Topology};

/// Keeps the hosts of a domain together, and those of a pod that a fabric does not leave.
pub fn shuffle(plan: &Plan, topology: &Topology, hosts: &mut [Endpoint], seed: u32) {
    let keeps_pods = plan.topologies.iter().any(Topology::is_split);
    let mut random = oorandom::Rand64::new(seed.into());
    let (mut lots_of_pods, mut lots_of_domains) = (HashMap::default(), HashMap::default());
    hosts.sort_by_cached_key(|host| {
        let run = topology.run(host);
        let pod = if keeps_pods { run.line.pod.as_ref().map(|pod| pod.number) } else { None };
        let domain = run.domain_of(host.host);
        [
            *lots_of_pods.entry(pod).or_insert_with(|| random.rand_u64()),
            *lots_of_domains.entry(domain).or_insert_with(|| random.rand_u64()),
        ]
    });
}

/// Some hosts, sorted by where they are in a fabric.
pub struct Places(Vec<Place>);

struct Place {
    host: Endpoint,
    /// Its group at each level, the widest first. The last is its scale-up domain.
    path: Vec<u32>,
}

/// Hosts in whole groups, and those that are left over.
#[derive(Default)]
struct Packing {
    packed: Vec<Endpoint>,
    left: Vec<Endpoint>,
}

impl Places {
    /// A scale-up domain stays whole, where its first host is.
    pub fn new(topology: &Topology, hosts: &[Endpoint]) -> Self {
        let hierarchy = topology.fabric.hierarchy().unwrap_or_else(|| distance::by_links(topology));
        let groups_of = |host: &Endpoint| {
            Vec::from_iter(hierarchy.levels.iter().map(|level| (level.of_host)(host)))
        };
        let mut hosts = hosts.to_vec();
        hosts.sort_by_cached_key(|host| (groups_of(host), host.id));
        let mut paths_of_domains = HashMap::default();
        let mut places = Vec::new();
        for host in hosts {
            // A standby host is in no domain, and its id is past their numbers.
            let is_active = topology.is_endpoint(host.id);
            let domain = if is_active { topology.members.domain_of(host.id) } else { host.id.0 };
            let path = paths_of_domains.entry(domain).or_insert_with(|| {
                let mut path = groups_of(&host);
                path.push(domain);
                path
            });
            places.push(Place { host, path: path.clone() });
        }
        places.sort_by(|a, b| a.path.cmp(&b.path));
        Self(places)
    }

    pub fn near_together(&self) -> Vec<Endpoint> {
        self.0.iter().map(|place| place.host).collect()
    }

    /// Such that each run of `size` hosts lies in as small a group as it can. With 3 hosts on one
    /// leaf and 3 on another, runs of 2 are `aa bb ab`.
    pub fn in_runs_of(&self, size: usize) -> Vec<Endpoint> {
        let Packing { mut packed, left } = pack(&self.0, 0, size);
        packed.extend(left);
        packed
    }

    /// The same for groups of `size` hosts that are `stride` apart in the order.
    pub fn in_strided_groups(&self, size: usize, stride: usize) -> Vec<Endpoint> {
        let mut hosts = self.in_runs_of(size);
        for span in hosts.chunks_exact_mut(size * stride) {
            let runs = span.to_vec();
            for (position, host) in span.iter_mut().enumerate() {
                *host = runs[position % stride * size + position / stride];
            }
        }
        hosts
    }
}

/// `places` have the same groups above `depth`.
fn pack(places: &[Place], depth: usize, size: usize) -> Packing {
    let mut packing = Packing::default();
    if depth == places[0].path.len() {
        packing.left = places.iter().map(|place| place.host).collect();
    } else {
        let mut leftovers = Vec::new();
        for group in places.chunk_by(|a, b| a.path[depth] == b.path[depth]) {
            let inner = pack(group, depth + 1, size);
            packing.packed.extend(inner.packed);
            leftovers.push(inner.left);
        }
        packing.left = fill_runs(leftovers, size);
    }
    let in_whole_runs = packing.left.len() / size * size;
    packing.packed.extend(packing.left.drain(..in_whole_runs));
    packing
}

/// Joins lists of under `size` hosts: the longest that fits the run, so that few are cut in two.
fn fill_runs(mut lists: Vec<Vec<Endpoint>>, size: usize) -> Vec<Endpoint> {
    lists.retain(|list| !list.is_empty());
    lists.sort_by_key(|list| Reverse(list.len()));
    let mut lists = std::collections::VecDeque::from(lists);
    let mut joined = Vec::new();
    while !lists.is_empty() {
        let room = size - joined.len() % size;
        let fitting = lists.partition_point(|list| list.len() > room).min(lists.len() - 1);
        joined.extend(lists.remove(fitting).unwrap_or_default());
    }
    joined
}
