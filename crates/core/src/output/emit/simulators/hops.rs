//! How many hops the way through a NIC needs, so that no flow within a scale-up domain takes it.
//!
//! The packet simulators route by hop count, blind to rates. On a torus of 4x4 chips that share a leaf,
//! the farthest chip is 4 hops away by the torus and 2 by the leaf. With two switches added between
//! each chip and the leaf, that way has 6.

use foldhash::{HashMap, HashSet};
use indexmap::IndexSet;
use petgraph::algo::dijkstra;
use petgraph::graph::{NodeIndex, UnGraph};

use crate::topology::{DeviceId, Topology, View};

/// No simulator reads a file with more endpoints, so the domains of the others are not looked at.
const MOST_ENDPOINTS: u32 = 1 << 16;

/// What a simulator does where a scale-up switch and a leaf are equally near.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ties {
    Hashed,
    PreferNvSwitch,
}

#[derive(Default)]
struct Domain {
    /// Its endpoints and switches, in the order in which they were met.
    devices: IndexSet<DeviceId, foldhash::fast::RandomState>,
    /// Between positions in `devices`.
    links: Vec<(u32, u32)>,
    /// The first member on each switch of the fabric.
    leaves: HashMap<DeviceId, DeviceId>,
    /// The fewest hops that the fabric may need between two members.
    fabric_hops: Option<u32>,
    has_direct_links: bool,
}

/// The switches to put between each endpoint and the fabric. `routes_switched` tells whether the links
/// to scale-up switches start at the endpoints' routers, and `has_routers` whether the others do.
pub fn to_add(topology: &Topology, ties: Ties, has_routers: bool, routes_switched: bool) -> u32 {
    if !super::scale_ups(topology).any(|scale_up| ties == Ties::Hashed || scale_up.switches() == 0)
    {
        return 0;
    }
    let (mut added, mut measured) = (0, HashSet::default());
    for_each_domain(topology, |domain| {
        let Some(fabric_hops) = domain.fabric_hops else { return };
        if !measured.insert((fabric_hops, domain.links.clone())) {
            return;
        }
        let is_routed = domain.has_direct_links || routes_switched;
        let inside = domain.diameter(topology) + 2 * u32::from(is_routed);
        let outside = fabric_hops + 2 * u32::from(has_routers);
        if inside >= outside {
            added = added.max((inside - outside) / 2 + 1);
        }
    });
    added
}

/// A domain's endpoints follow each other, so only one is held at a time.
fn for_each_domain(topology: &Topology, mut visit: impl FnMut(&Domain)) {
    let members = &topology.members;
    let (mut number, mut domain) = (0, Domain::default());
    let mut stream = topology.stream(View::Running).for_each_sharer();
    while let Some(step) = stream.next_device()
        && step.device.0 < members.endpoints.min(MOST_ENDPOINTS)
    {
        let next = members.domain_of(step.device);
        if next != number {
            visit(&domain);
            domain.clear();
            number = next;
        }
        for link in step.links {
            let is_direct = link.to.0 < members.endpoints;
            if topology.is_scale_up(link) {
                let [from, to] = [link.from, link.to].map(|id| domain.devices.insert_full(id).0);
                domain.links.push((from as u32, to as u32));
                domain.has_direct_links |= is_direct;
                continue;
            }
            let hops = if is_direct {
                1
            } else if *domain.leaves.entry(link.to).or_insert(link.from) != link.from {
                2
            } else {
                3
            };
            domain.fabric_hops = Some(domain.fabric_hops.map_or(hops, |known| known.min(hops)));
        }
    }
    visit(&domain);
}

impl Domain {
    fn clear(&mut self) {
        self.devices.clear();
        self.links.clear();
        self.leaves.clear();
        self.fabric_hops = None;
        self.has_direct_links = false;
    }

    /// The most hops between two members that scale-up links join.
    fn diameter(&self, topology: &Topology) -> u32 {
        let graph = UnGraph::<(), ()>::from_edges(&self.links);
        let is_member =
            |node: &NodeIndex| self.devices[node.index()].0 < topology.members.endpoints;
        let (mut longest, mut is_split) = (0, false);
        // Members with the same neighbours are equally far from the rest.
        let mut tried = HashSet::default();
        for start in graph.node_indices().filter(is_member) {
            if !tried.insert(Vec::from_iter(graph.neighbors(start))) {
                continue;
            }
            let hops = dijkstra(&graph, start, None, |_| 1u32);
            is_split |= hops.len() < graph.node_count();
            for (_, hops) in hops.into_iter().filter(|(node, _)| is_member(node)) {
                longest = longest.max(hops);
            }
        }
        // The links up to a second level of switches are not among these.
        if is_split && topology.members.has_upper_switches() { longest.max(4) } else { longest }
    }
}
