//! The shortest paths of each source, searched once and kept for every pass.
//!
//! On a grid, neighbouring sources reach a node at different distances, so a search of many at once
//! gains little, and this is several times as fast.

use std::ops::Range;

use super::core::{Core, Latency, Spread};
use super::demand::Demand;

const UNSEEN: u32 = u32::MAX;

/// A hop numbers its nodes and its arc in 16 bits.
pub const MOST_NODES_OR_ARCS: usize = 1 << 16;

#[derive(Clone, Copy)]
struct Hop {
    tail: u16,
    head: u16,
    /// In the core's links.
    place: u16,
}

struct Source {
    node: u32,
    /// Those that lead to a target, the nearest first.
    hops: Range<usize>,
    targets: Range<usize>,
}

#[derive(Default)]
pub struct Recorded {
    sources: Vec<Source>,
    hops: Vec<Hop>,
    /// Each with its bytes.
    targets: Vec<(u32, f32)>,
    latency: Latency,
    /// Whether only one way of each pair is kept, since the other takes the same links backwards.
    is_mirrored: bool,
    /// The hops of the longest path.
    pub farthest: u32,
}

/// What one source's search knows of a node.
#[derive(Clone, Copy)]
struct Visit {
    distance: u32,
    delay: f32,
    is_on_a_path: bool,
}

const BLANK: Visit = Visit { distance: UNSEEN, delay: f32::INFINITY, is_on_a_path: false };

impl Recorded {
    /// The sends are sorted, and every node forwards.
    pub fn new(core: &Core, demand: &Demand) -> Self {
        let is_mirrored = demand.is_uniform(core.forwards.len());
        let mut recorded = Self { is_mirrored, ..Self::default() };
        let pairs = demand.pairs();
        recorded.targets.reserve(pairs);
        recorded.hops.reserve(pairs * core.capacities.len() / core.forwards.len() / 2);
        let mut visits = vec![BLANK; core.forwards.len()];
        let mut owed = vec![[0.0; 2]; visits.len()];
        let (mut reached, mut hops) = (Vec::new(), Vec::new());
        for sends in demand.sends.chunk_by(|a, b| a.source == b.source) {
            let node = sends[0].source;
            let first_target = recorded.targets.len();
            for (target, bytes) in demand.targets(sends, &mut owed) {
                if !is_mirrored || target > node {
                    visits[target as usize].is_on_a_path = true;
                    recorded.targets.push((target, bytes));
                }
            }
            let targets = first_target..recorded.targets.len();
            search(core, node, targets.len(), &mut visits, &mut reached, &mut hops);
            for &(target, bytes) in &recorded.targets[targets.clone()] {
                let Visit { delay, distance, .. } = visits[target as usize];
                recorded.farthest = recorded.farthest.max(distance);
                let whole = demand.heights[node as usize] + delay + demand.heights[target as usize];
                recorded.latency.longest = recorded.latency.longest.max(whole.into());
                recorded.latency.of_all_bytes += f64::from(bytes) * f64::from(delay);
            }
            let first_hop = recorded.hops.len();
            if reached.len() == targets.len() + 1 {
                recorded.hops.append(&mut hops);
            } else {
                for hop in hops.drain(..).rev() {
                    if visits[hop.head as usize].is_on_a_path {
                        visits[hop.tail as usize].is_on_a_path = true;
                        recorded.hops.push(hop);
                    }
                }
                recorded.hops[first_hop..].reverse();
            }
            recorded.sources.push(Source { node, hops: first_hop..recorded.hops.len(), targets });
            let named = recorded.targets[first_target..].iter().map(|&(target, _)| target);
            for touched in named.chain(reached.drain(..)) {
                visits[touched as usize] = BLANK;
            }
        }
        if is_mirrored {
            recorded.latency.of_all_bytes *= 2.0;
        }
        recorded
    }

    pub fn spread(&self, core: &Core, weights: &[f32]) -> Spread {
        // Lengths of a power of two let a mask stand for each bounds check, which is measurably faster.
        let node_mask = core.forwards.len().next_power_of_two() - 1;
        let arc_mask = weights.len().next_power_of_two() - 1;
        let mut nodes = vec![NodeSums::default(); node_mask + 1];
        let mut arcs = vec![ArcSums::default(); arc_mask + 1];
        let (nodes, arcs) = (&mut nodes[..=node_mask], &mut arcs[..=arc_mask]);
        for (arc, &weight) in arcs.iter_mut().zip(weights) {
            arc.weight = weight.into();
        }
        let node = |number: u16| usize::from(number) & node_mask;
        let arc = |number: u16| usize::from(number) & arc_mask;
        for source in &self.sources {
            let hops = &self.hops[source.hops.clone()];
            nodes[source.node as usize].paths = 1.0;
            for hop in hops {
                nodes[node(hop.head)].paths +=
                    nodes[node(hop.tail)].paths * arcs[arc(hop.place)].weight;
            }
            for &(target, wanted) in &self.targets[source.targets.clone()] {
                let target = &mut nodes[target as usize];
                target.onward = f64::from(wanted) / target.paths;
            }
            for hop in hops.iter().rev() {
                let arc = &mut arcs[arc(hop.place)];
                let passing = nodes[node(hop.head)].onward * arc.weight;
                let tail = &mut nodes[node(hop.tail)];
                tail.onward += passing;
                arc.bytes += passing * tail.paths;
            }
            if hops.len() > nodes.len() / 8 {
                nodes.fill(NodeSums::default());
            } else {
                nodes[source.node as usize] = NodeSums::default();
                for hop in hops {
                    nodes[node(hop.head)] = NodeSums::default();
                }
            }
        }
        let mut bytes = Vec::from_iter(arcs[..weights.len()].iter().map(|arc| arc.bytes));
        if self.is_mirrored {
            add_the_way_back(core, &mut bytes);
        }
        Spread { bytes, latency: self.latency, steps: self.hops.len() as u64 }
    }
}

/// Gives both arcs of an edge the bytes of the two.
fn add_the_way_back(core: &Core, bytes: &mut [f64]) {
    let edges = || core.links.arcs.iter().map(|&arc| arc as usize / 2);
    let mut of_edges = vec![0.0; edges().max().map_or(0, |last| last + 1)];
    for (edge, bytes) in edges().zip(&*bytes) {
        of_edges[edge] += bytes;
    }
    for (edge, bytes) in edges().zip(bytes) {
        *bytes = of_edges[edge];
    }
}

#[derive(Clone, Copy, Default)]
struct NodeSums {
    /// The summed weight of one source's paths to the node.
    paths: f64,
    /// The bytes that end at it or pass it, for each unit of `paths`.
    onward: f64,
}

#[derive(Clone, Copy, Default)]
struct ArcSums {
    weight: f64,
    bytes: f64,
}

/// Goes outwards until the `missing` nodes that are marked as on a path are found, with all their paths.
fn search(
    core: &Core,
    source: u32,
    mut missing: usize,
    visits: &mut [Visit],
    reached: &mut Vec<u32>,
    hops: &mut Vec<Hop>,
) {
    visits[source as usize].distance = 0;
    visits[source as usize].delay = 0.0;
    reached.push(source);
    let (mut next, mut farthest) = (0, 0);
    while let Some(&tail) = reached.get(next) {
        next += 1;
        let Visit { distance, delay, .. } = visits[tail as usize];
        if missing == 0 && distance >= farthest {
            return;
        }
        let places = core.links.from(tail);
        for (place, &head) in places.clone().zip(&core.links.heads[places]) {
            let visit = &mut visits[head as usize];
            if visit.distance <= distance {
                continue;
            }
            if visit.distance == UNSEEN {
                visit.distance = distance + 1;
                reached.push(head);
                farthest = distance + 1;
                missing -= usize::from(visit.is_on_a_path);
            }
            visit.delay = visit.delay.min(delay + core.latencies[place]);
            hops.push(Hop { tail: tail as u16, head: head as u16, place: place as u16 });
        }
    }
}
