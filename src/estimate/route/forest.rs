//! The parts of a layer that are trees. There traffic has no choice of path, so a link's load is a
//! sum over what lies below it. What is left is traffic between the trees' roots.

use super::fold::{Folded, NONE};
use super::spread::Demand;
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

/// Adds up traffic over a forest.
pub struct Climb<'a> {
    forest: &'a Forest,
    /// By arc of the folded graph.
    pub bytes: Vec<f64>,
    pub between_roots: Demand,
    /// The most that a path spends in the trees, in seconds.
    pub longest_latency: f64,
    /// By node: the weight of the senders and of the receivers below it.
    below: Vec<[f64; 2]>,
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
            below: vec![[0.0; 2]; forest.parent.len()],
            touched: Vec::new(),
            roots: Default::default(),
        }
    }

    /// Negative bytes take back a part of an earlier exchange.
    pub fn add(&mut self, Exchange { senders, receivers, bytes, .. }: Exchange) {
        if let ([from], [to]) = (senders, receivers) {
            return self.add_flow([from.node, to.node], bytes * from.weight * to.weight);
        }
        let Forest { parent, arc_up, height, .. } = self.forest;
        let (mut total, mut deepest) = ([0.0; 2], [0.0f64; 2]);
        for (side, members) in [senders, receivers].into_iter().enumerate() {
            for &Member { mut node, weight } in members {
                total[side] += weight;
                deepest[side] = deepest[side].max(height[node as usize]);
                while node != NONE {
                    let below = &mut self.below[node as usize];
                    if *below == [0.0; 2] {
                        self.touched.push(node);
                    }
                    below[side] += weight;
                    node = parent[node as usize];
                }
            }
        }
        let mut turning_height = 0.0f64;
        self.roots.iter_mut().for_each(Vec::clear);
        for node in self.touched.drain(..) {
            let below = std::mem::take(&mut self.below[node as usize]);
            if below == total {
                turning_height = turning_height.max(height[node as usize]);
                continue;
            }
            let leaving = bytes * below[0] * (total[1] - below[1]);
            let entering = bytes * below[1] * (total[0] - below[0]);
            if parent[node as usize] == NONE {
                self.between_roots.count(node, [leaving, entering]);
                for side in (0..2).filter(|&side| below[side] > 0.0) {
                    self.roots[side].push(Member { node, weight: below[side] });
                }
            } else {
                let arc = arc_up[node as usize] as usize;
                self.bytes[arc] += leaving;
                self.bytes[arc ^ 1] += entering;
            }
        }
        self.between_roots.add(&self.roots[0], &self.roots[1], bytes);
        let latency = deepest[0] + deepest[1] - 2.0 * turning_height;
        self.longest_latency = self.longest_latency.max(latency);
    }

    /// Lifts whichever end is deeper, until the two meet or both are roots.
    fn add_flow(&mut self, mut ends: [u32; 2], bytes: f64) {
        let Forest { parent, arc_up, height, depth, .. } = self.forest;
        let heights = |ends: [u32; 2]| height[ends[0] as usize] + height[ends[1] as usize];
        let start = heights(ends);
        while ends[0] != ends[1] {
            let side = usize::from(depth[ends[1] as usize] > depth[ends[0] as usize]);
            let node = ends[side] as usize;
            if depth[node] == 0 {
                let [from, to] = ends.map(|node| [Member { node, weight: 1.0 }]);
                self.between_roots.count(ends[0], [bytes, 0.0]);
                self.between_roots.count(ends[1], [0.0, bytes]);
                self.between_roots.add(&from, &to, bytes);
                break;
            }
            self.bytes[arc_up[node] as usize ^ side] += bytes;
            ends[side] = parent[node];
        }
        self.longest_latency = self.longest_latency.max(start - heights(ends));
    }
}
