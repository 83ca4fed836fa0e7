//! A topology's links held in memory, for searches that go from a device to its neighbours.

use indexmap::IndexSet;
use petgraph::graph::{NodeIndex, UnGraph};
use petgraph::visit::EdgeRef;

use super::{Arrangement, DeviceId, Step, Topology, View};
use crate::limits;
use crate::units::Rate;

/// What a graph holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    /// The links that start at an endpoint, scale-up links included.
    Endpoints,
    /// The fabric, with one host standing for those after it that link to the same switches.
    Fabric,
}

/// A device, and how many it stands for.
#[derive(Clone, Copy)]
pub struct Vertex {
    pub device: DeviceId,
    pub copies: u32,
}

/// The switches come first, in the order of their ids, and then the endpoints. Each accelerator of
/// a shared NIC has an edge, with its part of the rate.
pub struct Graph {
    /// An edge holds an index into `rates`, which takes a quarter of the room.
    adjacency: UnGraph<Vertex, u32>,
    rates: IndexSet<Rate, foldhash::fast::RandomState>,
    switches: u32,
    endpoints_forward: bool,
}

impl Topology {
    /// `None` where it would have more than `limits::GRAPH_SIZE` vertices or edges.
    pub(crate) fn graph(&self, view: View, scope: Scope) -> Option<Graph> {
        let stream = || match scope {
            Scope::Endpoints => self.stream(view).for_each_sharer(),
            Scope::Fabric => self.stream(view).for_each_sharer().folded(),
        };
        let is_in_scope = |step: &Step| step.endpoint.is_some() || scope == Scope::Fabric;
        let first_switch = match scope {
            Scope::Endpoints => DeviceId(self.members.endpoints),
            Scope::Fabric => self.members.first_switch(),
        };
        let switches = self.active_devices() - first_switch.0;
        // Counting first takes no memory, and then no list grows to twice its size.
        let (mut vertices, mut edges, mut counted) = (switches as usize, 0, stream());
        while let Some(step) = counted.next_device().filter(is_in_scope) {
            vertices += usize::from(step.endpoint.is_some());
            edges += step.links.len();
            if vertices.max(edges) as u64 > limits::GRAPH_SIZE {
                return None;
            }
        }

        let mut adjacency = UnGraph::with_capacity(vertices, edges);
        for nth in 0..switches {
            adjacency.add_node(Vertex { device: first_switch.plus(nth), copies: 1 });
        }
        // Hosts that may link to each other are never folded, so those vertices follow from the ids.
        let endpoints_forward = self.structure().endpoints_forward;
        let is_irregular = matches!(self.structure().arrangement, Arrangement::Irregular);
        let is_whole = endpoints_forward || is_irregular || scope == Scope::Endpoints;
        for rank in 0..if is_whole { self.members.endpoints } else { 0 } {
            adjacency.add_node(Vertex { device: DeviceId(rank), copies: 1 });
        }
        let vertex_of = |device: DeviceId| {
            NodeIndex::from(device.0.checked_sub(first_switch.0).unwrap_or(switches + device.0))
        };

        let mut rates = IndexSet::default();
        let mut stream = stream();
        while let Some(step) = stream.next_device().filter(is_in_scope) {
            let from = match step.endpoint {
                Some(_) if !is_whole => {
                    adjacency.add_node(Vertex { device: step.device, copies: step.copies })
                }
                _ => vertex_of(step.device),
            };
            for link in step.links {
                let rate = rates.insert_full(link.own_rate()).0 as u32;
                adjacency.add_edge(from, vertex_of(link.to), rate);
            }
        }
        Some(Graph { adjacency, rates, switches, endpoints_forward })
    }
}

impl Graph {
    pub fn len(&self) -> usize {
        self.adjacency.node_count()
    }

    /// The steps that one search over it takes.
    pub fn size(&self) -> u64 {
        (self.len() + 2 * self.adjacency.edge_count()) as u64
    }

    pub fn vertex(&self, at: NodeIndex) -> Vertex {
        self.adjacency[at]
    }

    /// In the scope of the fabric, each is at its number within the fabric.
    pub fn switches(&self) -> impl DoubleEndedIterator<Item = NodeIndex> + Clone + use<> {
        (0..self.switches).map(NodeIndex::from)
    }

    pub fn endpoints(&self) -> impl ExactSizeIterator<Item = NodeIndex> + Clone + use<> {
        (self.switches..self.len() as u32).map(NodeIndex::from)
    }

    pub fn is_endpoint(&self, at: NodeIndex) -> bool {
        at.index() >= self.switches as usize
    }

    /// Whether a path may pass through it.
    pub fn forwards(&self, at: NodeIndex) -> bool {
        self.endpoints_forward || !self.is_endpoint(at)
    }

    pub fn neighbours(&self, at: NodeIndex) -> petgraph::graph::Neighbors<'_, u32> {
        self.adjacency.neighbors(at)
    }

    /// Each neighbour, once for each link to it, with that link's rate.
    pub fn links(&self, at: NodeIndex) -> impl Iterator<Item = (NodeIndex, Rate)> {
        self.adjacency.edges(at).map(|edge| (edge.target(), self.rates[*edge.weight() as usize]))
    }

    /// The two ends of every link.
    pub fn pairs(&self) -> impl Iterator<Item = [NodeIndex; 2]> {
        self.adjacency.edge_references().map(|edge| [edge.source(), edge.target()])
    }
}
