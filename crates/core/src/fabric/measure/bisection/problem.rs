//! A fabric as a graph to be cut.
//!
//! A vertex is a merged set of switches, or the hosts that have the same links. It has `parts` that
//! can be put on either side: one for switches, and two for each host, since a host may be shared.
//! A split gives each vertex's parts on the first side, and is even if that has half of all the
//! hosts' parts. An edge costs its weight for each pair of parts that it separates.

use foldhash::HashMap;
use indexmap::IndexMap;
use petgraph::graph::{NodeIndex, UnGraph};
use petgraph::visit::EdgeRef;

use super::twins::Labels;
use super::units::{host_of, splits_chips};
use crate::limits;
use crate::topology::{Endpoint, Topology, View};
use crate::units::Rate;

/// Four times a capacity, so that it stays whole where hosts are shared.
pub type Cost = u128;

pub struct Problem {
    graph: UnGraph<u32, Cost>,
    /// They are the first vertices.
    pub switches: usize,
    /// For each further vertex, an endpoint of its first host.
    pub examples: Vec<Endpoint>,
    /// The hosts' parts that belong on each side.
    pub half: u64,
    /// Where hosts link to each other, each is a vertex of its own.
    pub has_direct_links: bool,
}

/// What the parts of a vertex cost on each side, given its neighbours' sides.
#[derive(Clone, Copy, Default, derive_more::AddAssign)]
pub struct Pull {
    pub on_first: Cost,
    pub on_second: Cost,
}

impl Pull {
    /// What one part adds by moving to the first side.
    pub fn penalty(self) -> i128 {
        self.on_first as i128 - self.on_second as i128
    }
}

/// Sums the rates of equal vertices.
fn merge(links: &mut Vec<(u32, Rate)>) {
    links.sort_unstable();
    links.dedup_by(|next, kept| (next.0 == kept.0).then(|| kept.1 += next.1).is_some());
}

impl Problem {
    /// `None` where it would be larger than `limits::CUT_GRAPH_SIZE`.
    pub fn new(topology: &Topology, view: View, labels: &Labels) -> Option<Self> {
        let members = &topology.members;
        let hosts = if splits_chips(topology) { members.endpoints } else { members.hosts };
        let has_direct_links = topology.structure().endpoints_forward;
        let host_vertices = if has_direct_links { hosts } else { 0 };
        let fits = |size: usize| size as u64 <= limits::CUT_GRAPH_SIZE;
        fits((labels.count + host_vertices) as usize).then_some(())?;
        let mut graph = UnGraph::default();
        (0..labels.count).for_each(|_| _ = graph.add_node(1));
        (0..host_vertices).for_each(|_| _ = graph.add_node(2));
        let vertex_of = |device| match topology.switch_number(device) {
            Some(switch) => labels.of_switch[switch as usize],
            None => labels.count + host_of(topology, &members.endpoint(device)),
        };

        let mut examples = Vec::new();
        let mut with_links = IndexMap::<Vec<(u32, Rate)>, NodeIndex>::new();
        let mut between_switches = HashMap::<[u32; 2], Rate>::default();
        let mut links = Vec::new();
        let mut stream = topology.stream(view).folded();
        while let Some(step) = stream.next_device() {
            for link in step.links {
                match (links.last_mut(), vertex_of(link.to)) {
                    (Some((last, rate)), to) if *last == to => *rate += link.total_rate(),
                    (_, to) => links.push((to, link.total_rate())),
                }
            }
            let Some(endpoint) = step.endpoint else {
                let from = vertex_of(step.device);
                for (to, rate) in links.drain(..).filter(|&(to, _)| to != from) {
                    *between_switches.entry([from.min(to), from.max(to)]).or_default() += rate;
                }
                fits(graph.edge_count() + between_switches.len()).then_some(())?;
                continue;
            };
            let is_last = endpoint.local + 1 == topology.run(&endpoint).system().endpoints();
            if !is_last && !splits_chips(topology) {
                continue;
            }
            merge(&mut links);
            if let Some(&alike) = with_links.get(&links) {
                graph[alike] += 2 * step.copies;
                links.clear();
                continue;
            }
            let host = match has_direct_links {
                true => NodeIndex::from(vertex_of(step.device)),
                false => {
                    *with_links.entry(links.clone()).or_insert(graph.add_node(2 * step.copies))
                }
            };
            examples.push(endpoint);
            for (to, rate) in links.drain(..).filter(|&(to, _)| NodeIndex::from(to) != host) {
                let weight = if to < labels.count { 2 * rate.0 } else { rate.0 };
                graph.add_edge(host, to.into(), weight);
            }
            fits(graph.edge_count().max(graph.node_count())).then_some(())?;
        }
        let mut between_switches = Vec::from_iter(between_switches);
        between_switches.sort_unstable();
        for ([a, b], rate) in between_switches {
            graph.add_edge(a.into(), b.into(), 4 * rate.0);
        }
        let switches = labels.count as usize;
        Some(Self { graph, switches, examples, half: hosts.into(), has_direct_links })
    }

    pub fn capacity(cost: Cost) -> Rate {
        Rate(cost.div_ceil(4))
    }

    pub fn len(&self) -> usize {
        self.graph.node_count()
    }

    /// The steps that one pass over it takes.
    pub fn size(&self) -> u64 {
        (self.len() + 2 * self.graph.edge_count()) as u64
    }

    pub fn hosts(&self) -> std::ops::Range<usize> {
        self.switches..self.len()
    }

    pub fn parts(&self, vertex: usize) -> u32 {
        self.graph[NodeIndex::new(vertex)]
    }

    /// Each neighbour, with the weight of the edge to it.
    pub fn edges(&self, vertex: usize) -> impl Iterator<Item = (usize, Cost)> {
        let edges = self.graph.edges(NodeIndex::new(vertex));
        edges.map(|edge| (edge.target().index(), *edge.weight()))
    }

    /// What a neighbour with `on_first` of its parts on the first side adds to a pull.
    pub fn pull_of(&self, neighbour: usize, on_first: u32, weight: Cost) -> Pull {
        let on_second = self.parts(neighbour) - on_first;
        Pull { on_first: weight * Cost::from(on_second), on_second: weight * Cost::from(on_first) }
    }

    /// The cost of a vertex's edges, where it has `on_first` of its parts on the first side.
    pub fn cost_at(&self, vertex: usize, on_first: u32, pull: Pull) -> Cost {
        pull.on_first * Cost::from(on_first)
            + pull.on_second * Cost::from(self.parts(vertex) - on_first)
    }
}
