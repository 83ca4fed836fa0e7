//! The parts of a layer that are trees. There traffic has no choice of path, so a link's load is a
//! sum over what lies below it. What is left is traffic between the trees' roots.

use super::demand::Demand;
use super::fold::{Folded, NONE};
use crate::estimate::traffic::{Exchange, Member};

/// Each level costs every flow a step, so a long chain is left to the search.
const DEPTH: usize = 8;

pub struct Forest {
    /// By node; `NONE` at a root.
    parent: Vec<u32>,
    /// By node: the arc to its parent.
    arc_up: Vec<u32>,
    /// By node: the latency up to its root.
    height: Vec<f64>,
    /// By node: the links up to its root.
    depth: Vec<u32>,
    /// By edge.
    pub holds: Vec<bool>,
}

impl Forest {
    pub fn new(graph: &Folded) -> Self {
        let nodes = graph.forwards.len();
        // At a node with one arc left, the exclusive or of its arcs is that arc.
        let (mut degree, mut arcs) = (vec![0u32; nodes], vec![0u32; nodes]);
        for (number, edge) in (0..).zip(&graph.edges) {
            for side in 0..2 {
                degree[edge.ends[side] as usize] += 1;
                arcs[edge.ends[side] as usize] ^= 2 * number + side as u32;
            }
        }
        let (mut parent, mut holds) = (vec![NONE; nodes], vec![false; graph.edges.len()]);
        let mut leaves: Vec<usize> = (0..nodes).filter(|&node| degree[node] == 1).collect();
        let mut peeled = Vec::new();
        for _ in 0..DEPTH {
            for node in std::mem::take(&mut leaves) {
                let arc = arcs[node] as usize;
                let above = graph.edges[arc / 2].ends[1 - arc % 2] as usize;
                let is_rank_at_hub = node < graph.ranks as usize && above >= graph.ranks as usize;
                if degree[node] == 1 && (graph.forwards[above] || is_rank_at_hub) {
                    (parent[node], holds[arc / 2], degree[node]) = (above as u32, true, 0);
                    degree[above] -= 1;
                    arcs[above] ^= arc as u32 ^ 1;
                    leaves.extend((degree[above] == 1).then_some(above));
                    peeled.push(node);
                }
            }
        }
        let (mut height, mut depth) = (vec![0.0; nodes], vec![0; nodes]);
        for &node in peeled.iter().rev() {
            depth[node] = depth[parent[node] as usize] + 1;
            height[node] =
                height[parent[node] as usize] + graph.edges[arcs[node] as usize / 2].latency;
        }
        Self { parent, arc_up: arcs, height, depth, holds }
    }
}

/// The members of an exchange at or below one node. Each pair is for the senders and the receivers.
#[derive(Clone, Copy, Default)]
struct Below {
    weights: [f64; 2],
    /// The most latency from one of them to the root.
    heights: [f32; 2],
    /// The children that have some. Paths turn at a node with several.
    branches: u32,
}

/// Adds up traffic over a forest.
pub struct Climb<'a> {
    forest: &'a Forest,
    /// By arc of the folded graph.
    pub bytes: Vec<f64>,
    pub between_roots: Demand,
    /// In seconds, of the paths that stay in one tree.
    pub longest_latency: f64,
    /// By node. Single flows need none.
    below: Vec<Below>,
    touched: Vec<u32>,
    roots: [Vec<Member>; 2],
}

impl<'a> Climb<'a> {
    pub fn new(forest: &'a Forest) -> Self {
        Self {
            forest,
            bytes: vec![0.0; 2 * forest.holds.len()],
            between_roots: Demand::new(forest.parent.len()),
            longest_latency: 0.0,
            below: Vec::new(),
            touched: Vec::new(),
            roots: Default::default(),
        }
    }

    /// Negative bytes take back a part of an earlier exchange.
    #[inline]
    pub fn add(&mut self, exchange: Exchange) {
        if let ([from], [to]) = (exchange.senders, exchange.receivers) {
            self.add_flow([from.node, to.node], exchange.bytes * from.weight * to.weight);
        } else {
            self.add_sets(exchange);
        }
    }

    fn add_sets(&mut self, Exchange { senders, receivers, bytes }: Exchange) {
        let Forest { parent, arc_up, height, .. } = self.forest;
        self.below.resize(parent.len(), Below::default());
        let mut total = [0.0; 2];
        for (side, members) in [senders, receivers].into_iter().enumerate() {
            for &Member { mut node, weight } in members {
                total[side] += weight;
                let start = height[node as usize] as f32;
                // A member is a branch of its own node.
                let mut is_new_branch = self.below[node as usize].weights == [0.0; 2];
                while node != NONE {
                    let below = &mut self.below[node as usize];
                    below.branches += u32::from(is_new_branch);
                    is_new_branch = below.weights == [0.0; 2];
                    if is_new_branch {
                        self.touched.push(node);
                    }
                    below.weights[side] += weight;
                    below.heights[side] = below.heights[side].max(start);
                    node = parent[node as usize];
                }
            }
        }
        self.roots.iter_mut().for_each(Vec::clear);
        for node in self.touched.drain(..) {
            let Below { weights, heights, branches } =
                std::mem::take(&mut self.below[node as usize]);
            if branches > 1 && bytes > 0.0 && weights.iter().all(|&weight| weight > 0.0) {
                let latency =
                    f64::from(heights[0]) + f64::from(heights[1]) - 2.0 * height[node as usize];
                self.longest_latency = self.longest_latency.max(latency);
            }
            if weights == total {
                continue;
            }
            let leaving = bytes * weights[0] * (total[1] - weights[1]);
            let entering = bytes * weights[1] * (total[0] - weights[0]);
            if parent[node as usize] == NONE {
                self.between_roots.count(node, [leaving, entering], heights[0].max(heights[1]));
                for side in (0..2).filter(|&side| weights[side] > 0.0) {
                    self.roots[side].push(Member { node, weight: weights[side] });
                }
            } else {
                let arc = arc_up[node as usize] as usize;
                self.bytes[arc] += leaving;
                self.bytes[arc ^ 1] += entering;
            }
        }
        self.between_roots.add(&self.roots[0], &self.roots[1], bytes);
    }

    /// Lifts whichever end is deeper, until the two meet or both are roots.
    fn add_flow(&mut self, mut ends: [u32; 2], bytes: f64) {
        let Forest { parent, arc_up, height, depth, .. } = self.forest;
        let starts = ends.map(|node| height[node as usize]);
        while ends[0] != ends[1] {
            let side = usize::from(depth[ends[1] as usize] > depth[ends[0] as usize]);
            let node = ends[side] as usize;
            if depth[node] == 0 {
                let [from, to] = ends.map(|node| [Member { node, weight: 1.0 }]);
                self.between_roots.count(ends[0], [bytes, 0.0], starts[0] as f32);
                self.between_roots.count(ends[1], [0.0, bytes], starts[1] as f32);
                return self.between_roots.add(&from, &to, bytes);
            }
            self.bytes[arc_up[node] as usize ^ side] += bytes;
            ends[side] = parent[node];
        }
        let latency = starts[0] + starts[1] - 2.0 * height[ends[0] as usize];
        self.longest_latency = self.longest_latency.max(latency);
    }
}
