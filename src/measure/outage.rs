//! The worst switch of each tier to lose.
//!
//! Without a switch, its piece of the fabric may fall into parts, and the part that most endpoints
//! touch is then the main one. An endpoint of that piece is cut off if it touches neither the main
//! part nor another piece that is at least as large.
//!
//! Every switch is tried. One depth-first search over the forwarding devices finds, for each switch,
//! the subtrees that hang on it alone; everything else in its piece stays together. So a switch
//! costs a look at its own endpoints and at those of such subtrees, and most switches have none.

use std::cmp::Reverse;
use std::ops::Range;

use foldhash::HashMap;
use petgraph::graph::NodeIndex;

use super::pieces::{Headcount, Pieces};
use crate::limits;
use crate::topology::{DeviceId, Graph, Scope, Topology, View};
use crate::units::Rate;

/// The loss that cuts off the most endpoints, and among those takes the most bandwidth.
pub struct Loss {
    pub switch: DeviceId,
    pub endpoints: u32,
    pub accelerators: u32,
    /// By any switch of the tier. Hosts without accelerators can make that another one.
    pub most_accelerators: u32,
    /// Of the switch's links from below, and of all the tier's.
    pub rate: Rate,
    pub tier_rate: Rate,
    /// False where the search ran out of steps, so that another switch may be worse.
    pub is_exact: bool,
}

/// By tier, for those that have switches. `None` for a fabric too large to hold as a graph.
pub fn worst_losses(topology: &Topology, view: View) -> Option<Vec<Option<Loss>>> {
    if topology.switches() == 0 {
        return Some(topology.tiers().iter().map(|_| None).collect());
    }
    let graph = &topology.graph(view, Scope::Fabric)?;
    let rates = rates_from_below(topology, view);
    let mut trial = Trial {
        topology,
        graph,
        pieces: Pieces::new(topology, view),
        forest: Forest::new(graph),
        steps_left: limits::SEARCH_STEPS + limits::TIERS as u64 * graph.size(),
    };
    let worst = |switches: Range<u32>| {
        let rate_of = |switch: u32| rates[switch as usize];
        let (mut worst, mut most_accelerators) = (None, 0);
        for switch in switches.clone() {
            let cut_off = trial.cut_off(NodeIndex::from(switch));
            most_accelerators = most_accelerators.max(cut_off.accelerators);
            worst = worst.max(Some((cut_off, rate_of(switch), Reverse(switch))));
        }
        let (cut_off, rate, Reverse(switch)) = worst?;
        Some(Loss {
            switch: topology.switch_id(switch),
            endpoints: cut_off.endpoints,
            accelerators: cut_off.accelerators,
            most_accelerators,
            rate,
            tier_rate: switches.map(rate_of).sum(),
            is_exact: trial.steps_left > 0,
        })
    };
    Some(topology.switches_by_tier().map(worst).collect())
}

/// For each switch, the rate of the links that its own tier counts.
fn rates_from_below(topology: &Topology, view: View) -> Vec<Rate> {
    let mut rates = vec![Rate(0); topology.switches() as usize];
    let tiers = topology.tiers();
    let mut stream = topology.stream(view).folded();
    while let Some(step) = stream.next_device() {
        for link in step.links {
            if let Some(switch) = topology.switch_number(link.to)
                && topology.tier_of(link).is_some_and(|tier| tiers[tier].switches > 0)
            {
                rates[switch as usize] += link.total_rate().times(step.copies);
            }
        }
    }
    rates
}

/// The depth-first forest of the forwarding devices.
struct Forest {
    /// In the order of discovery, so that a subtree is a range.
    order: Vec<NodeIndex>,
    /// By vertex: its position in `order`.
    position: Vec<u32>,
    /// For a device, the subtrees that only it joins to the rest, in ascending order.
    hanging: HashMap<NodeIndex, Vec<Range<u32>>>,
}

impl Forest {
    const UNSEEN: u32 = u32::MAX;

    fn new(graph: &Graph) -> Self {
        let position = vec![Self::UNSEEN; graph.len()];
        let mut forest = Self { order: Vec::new(), position, hanging: HashMap::default() };
        // Starting at the top tier keeps the hanging subtrees small.
        for root in graph.switches().rev() {
            if forest.position[root.index()] == Self::UNSEEN {
                forest.grow(graph, root);
            }
        }
        forest
    }

    fn grow(&mut self, graph: &Graph, root: NodeIndex) {
        struct Visit<I> {
            at: NodeIndex,
            neighbours: I,
            /// The earliest position that a link from its subtree leads to.
            earliest: u32,
        }
        let enter = |forest: &mut Self, at: NodeIndex| {
            let earliest = forest.order.len() as u32;
            forest.position[at.index()] = earliest;
            forest.order.push(at);
            Visit { at, neighbours: graph.neighbours(at), earliest }
        };
        let mut path = vec![enter(self, root)];
        while let Some(visit) = path.last_mut() {
            if let Some(next) = visit.neighbours.find(|&next| graph.forwards(next)) {
                match self.position[next.index()] {
                    Self::UNSEEN => path.push(enter(self, next)),
                    position => visit.earliest = visit.earliest.min(position),
                }
                continue;
            }
            let (subtree, earliest) =
                (self.position[visit.at.index()]..self.order.len() as u32, visit.earliest);
            path.pop();
            if let Some(parent) = path.last_mut() {
                parent.earliest = parent.earliest.min(earliest);
                if earliest >= self.position[parent.at.index()] {
                    self.hanging.entry(parent.at).or_default().push(subtree);
                }
            }
        }
    }
}

struct Trial<'a> {
    topology: &'a Topology,
    graph: &'a Graph,
    pieces: Pieces,
    forest: Forest,
    steps_left: u64,
}

impl Trial<'_> {
    /// The forwarding devices by which an endpoint is in the fabric.
    fn anchors(&self, endpoint: NodeIndex) -> impl Iterator<Item = NodeIndex> {
        let forwards = self.graph.forwards(endpoint);
        let switches = self.graph.neighbours(endpoint).take_while(move |_| !forwards);
        switches.chain(forwards.then_some(endpoint))
    }

    /// The endpoints that some of `forwarders` are anchors of.
    fn endpoints_on(&self, forwarders: impl Iterator<Item = NodeIndex>) -> Vec<NodeIndex> {
        let graph = self.graph;
        let around = forwarders.flat_map(|at| {
            let leaves = graph.neighbours(at).filter(|&next| !graph.forwards(next));
            leaves.chain(graph.is_endpoint(at).then_some(at))
        });
        let mut endpoints: Vec<_> = around.collect();
        endpoints.sort_unstable();
        endpoints.dedup();
        endpoints
    }

    fn headcount(&self, endpoint: NodeIndex) -> Headcount {
        let vertex = self.graph.vertex(endpoint);
        Headcount::of(self.topology, vertex.device, vertex.copies)
    }

    fn cut_off(&mut self, lost: NodeIndex) -> Headcount {
        let hanging = self.forest.hanging.get(&lost).filter(|_| self.steps_left > 0);
        let hanging = hanging.map_or(&[][..], Vec::as_slice);
        let in_subtrees =
            hanging.iter().flat_map(Range::clone).map(|n| self.forest.order[n as usize]);
        let affected = self.endpoints_on(in_subtrees.clone().chain([lost]));

        // A part is a hanging subtree by its number, or else the rest, which comes last.
        let piece_of = |at| self.pieces.of(self.graph.vertex(at).device);
        let (piece, rest) = (piece_of(lost), hanging.len());
        let parts_of = |endpoint| {
            let anchors = self.anchors(endpoint).filter(|&at| at != lost && piece_of(at) == piece);
            anchors.map(|at| {
                let position = self.forest.position[at.index()];
                let next = hanging.partition_point(|subtree| subtree.end <= position);
                if hanging.get(next).is_some_and(|s| s.contains(&position)) { next } else { rest }
            })
        };
        let mut sizes = vec![Headcount::default(); rest + 1];
        sizes[rest] = self.pieces.size(piece);
        let mut parts = Vec::new();
        for &endpoint in &affected {
            parts.clear();
            parts.extend(parts_of(endpoint).take(if rest == 0 { 1 } else { usize::MAX }));
            parts.sort_unstable();
            parts.dedup();
            sizes[rest] = sizes[rest] - self.headcount(endpoint);
            parts.iter().for_each(|&part| sizes[part] += self.headcount(endpoint));
        }
        let main = (0..=rest).max_by_key(|&part| sizes[part]).unwrap_or(rest);

        // Unaffected endpoints touch the rest alone.
        let whole_piece = (main != rest).then(|| {
            let is_outside = |at: &NodeIndex| piece_of(*at) != piece;
            let (before, after) =
                self.forest.order.split_at(self.forest.position[lost.index()] as usize);
            let before = before.iter().rev().take_while(|at| !is_outside(at));
            self.endpoints_on(before.chain(after.iter().take_while(|at| !is_outside(at))).copied())
        });
        let suspects = whole_piece.as_ref().unwrap_or(&affected);
        let is_refuge =
            |other| other != piece && self.pieces.size(other).endpoints >= sizes[main].endpoints;
        let mut cut_off = Headcount::default();
        for &endpoint in suspects {
            let has_refuge = self.anchors(endpoint).any(|at| is_refuge(piece_of(at)));
            if !has_refuge && !parts_of(endpoint).any(|part| part == main) {
                cut_off += self.headcount(endpoint);
            }
        }
        let steps = hanging.iter().map(Range::len).sum::<usize>() + suspects.len();
        self.steps_left = self.steps_left.saturating_sub(STEPS_PER_DEVICE * steps as u64);
        cut_off
    }
}

/// A device is sorted, and its links are followed twice.
const STEPS_PER_DEVICE: u64 = 4;
