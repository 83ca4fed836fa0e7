//! Makes a layer smaller by its symmetry.
//!
//! Two switches are alike if they have the same capacity and latency towards each rank and towards each class
//! of alike switches. Some best routing treats them the same, so they can be merged without loss.
//! A whole Clos fabric becomes a tree that way, planes and all.

use foldhash::{HashMap, HashSet};

use super::mix;
use crate::estimate::network::{CableGroup, Interner, Layer, total_rate};

/// Classes that still split after so many rounds are given up.
const ROUNDS: usize = 32;
/// Each rank with several switches costs a search, so beyond so many, like ones share it.
const SEPARATE_RANKS: usize = 1024;
pub const NONE: u32 = u32::MAX;

#[derive(Clone, Copy)]
pub struct Edge {
    pub ends: [u32; 2],
    /// Bytes per second.
    pub capacity: f64,
    /// Seconds.
    pub latency: f64,
}

/// Ranks keep their numbers. Any two nodes have at most one edge.
pub struct Folded {
    pub ranks: u32,
    /// By node.
    pub forwards: Vec<bool>,
    /// By node: how many switches it stands for.
    pub sizes: Vec<u32>,
    pub edges: Vec<Edge>,
    /// By cable group: the arc that its first arc is part of, or `NONE` if no shortest path takes it.
    pub arc_of: Vec<u32>,
    /// By rank: the edge to its hub, or `NONE`. Empty without hubs.
    pub stem_of: Vec<u32>,
}

impl Folded {
    pub fn new(layer: &Layer) -> Self {
        let (mut node_of, mut forwards) = merge_switches(layer);
        let mut folded = Self::join(layer, &node_of, forwards.clone());
        let hubs = folded.hubs(layer);
        if hubs.is_empty() {
            return folded;
        }
        let first_hub = forwards.len() as u32;
        for &(rank, hub) in &hubs {
            node_of[rank as usize] = first_hub + hub;
            forwards.resize(forwards.len().max((first_hub + hub) as usize + 1), false);
        }
        folded = Self::join(layer, &node_of, forwards);
        folded.stem_of = vec![NONE; layer.ranks() as usize];
        // Two ranks of one hub still meet at a switch, so the stems have the latency of the way there.
        let mut stem_latencies = vec![f64::INFINITY; folded.forwards.len() - first_hub as usize];
        for edge in folded.edges.iter().filter(|edge| edge.ends[1] >= first_hub) {
            let least = &mut stem_latencies[(edge.ends[1] - first_hub) as usize];
            *least = least.min(edge.latency);
        }
        for edge in folded.edges.iter_mut().filter(|edge| edge.ends[1] >= first_hub) {
            edge.latency -= stem_latencies[(edge.ends[1] - first_hub) as usize];
        }
        for (rank, hub) in hubs {
            let capacity = total_rate(layer.cable_groups_from(rank));
            let latency = stem_latencies[hub as usize];
            folded.stem_of[rank as usize] = folded.edges.len() as u32;
            folded.edges.push(Edge { ends: [rank, first_hub + hub], capacity, latency });
        }
        folded
    }

    fn join(layer: &Layer, node_of: &[u32], forwards: Vec<bool>) -> Self {
        let (mut edges, mut arc_of) =
            (Vec::<Edge>::new(), Vec::with_capacity(layer.cable_groups.len()));
        let mut known = HashMap::<[u32; 2], u32>::default();
        let mut first_of_rank = 0;
        for cable_group in &layer.cable_groups {
            let [a, b] = cable_group.ends.map(|end| node_of[end as usize]);
            if a == b {
                arc_of.push(NONE);
                continue;
            }
            let ends = [a.min(b), a.max(b)];
            let new = edges.len() as u32;
            // A rank's cable groups stand together, so its edges need no table.
            let edge = if a < layer.ranks() && a < b {
                if edges.get(first_of_rank).is_none_or(|edge| edge.ends[0] != a) {
                    first_of_rank = edges.len();
                }
                let position = edges[first_of_rank..].iter().position(|edge| edge.ends == ends);
                position.map_or(new, |nth| (first_of_rank + nth) as u32)
            } else {
                *known.entry(ends).or_insert(new)
            };
            if edge == new {
                edges.push(Edge { ends, capacity: 0.0, latency: layer.latency(cable_group) });
            }
            let merged = &mut edges[edge as usize];
            merged.capacity += cable_group.rate;
            merged.latency = merged.latency.min(layer.latency(cable_group));
            arc_of.push(2 * edge + u32::from(a > b));
        }
        let mut sizes = vec![0; forwards.len()];
        node_of[layer.ranks() as usize..].iter().for_each(|&node| sizes[node as usize] += 1);
        Self { ranks: layer.ranks(), forwards, sizes, edges, arc_of, stem_of: Vec::new() }
    }

    /// Where many ranks have several switches: each such rank, with a number that those with the
    /// same links share. Their hub stands between them and the switches.
    fn hubs(&self, layer: &Layer) -> Vec<(u32, u32)> {
        let of_ranks = self.edges.iter().take_while(|edge| edge.ends[0] < self.ranks).count();
        let several = || {
            let by_rank = self.edges[..of_ranks].chunk_by(|a, b| a.ends[0] == b.ends[0]);
            by_rank.filter(|edges| edges.len() > 1)
        };
        if layer.ranks_forward || several().count() <= SEPARATE_RANKS {
            return Vec::new();
        }
        let mut hubs = Interner::<Vec<(u32, u64)>>::default();
        let hub = |edges: &[Edge]| {
            let links = edges.iter().map(|edge| (edge.ends[1], edge.capacity.to_bits()));
            (edges[0].ends[0], hubs.insert_full(links.collect()).0 as u32)
        };
        several().map(hub).collect()
    }
}

/// For each node of the layer the one that it becomes, and for each of those whether it forwards.
fn merge_switches(layer: &Layer) -> (Vec<u32>, Vec<bool>) {
    let ranks = layer.ranks() as usize;
    let colours =
        stable_colours(layer).unwrap_or_else(|| (ranks as u64..layer.nodes() as u64).collect());
    let mut classes = Interner::<u64>::default();
    let of_switches = colours.iter().map(|&colour| (ranks + classes.insert_full(colour).0) as u32);
    let node_of = (0..ranks as u32).chain(of_switches).collect();
    let mut forwards = vec![layer.ranks_forward; ranks];
    forwards.resize(ranks + classes.len(), true);
    (node_of, forwards)
}

/// A colour for each switch, by colour refinement: each round tells apart those whose neighbours
/// differ.
fn stable_colours(layer: &Layer) -> Option<Vec<u64>> {
    let ranks = layer.ranks();
    let weighted = |colour: u64, cable_group: &CableGroup| {
        mix(colour ^ layer.latency(cable_group).to_bits())
            .wrapping_mul((8.0 * cable_group.rate) as u64)
    };
    let first_of_switches =
        layer.cable_groups.partition_point(|cable_group| cable_group.ends[0] < ranks);
    let (of_ranks, of_switches) = layer.cable_groups.split_at(first_of_switches);
    let mut colours = vec![0u64; layer.nodes() - ranks as usize];
    for cable_group in of_ranks.iter().filter(|cable_group| cable_group.ends[1] >= ranks) {
        let colour = &mut colours[(cable_group.ends[1] - ranks) as usize];
        *colour = colour.wrapping_add(weighted(u64::from(cable_group.ends[0]) + 1, cable_group));
    }
    let mut classes = 0;
    for _ in 0..ROUNDS {
        let now = colours.iter().collect::<HashSet<_>>().len();
        if now == classes || now == colours.len() {
            return Some(colours);
        }
        classes = now;
        let mut next: Vec<u64> = colours.iter().map(|&colour| mix(!colour)).collect();
        for cable_group in of_switches {
            let [a, b] = cable_group.ends.map(|end| (end - ranks) as usize);
            next[a] = next[a].wrapping_add(weighted(colours[b], cable_group));
            next[b] = next[b].wrapping_add(weighted(colours[a], cable_group));
        }
        colours = next;
    }
    None
}
