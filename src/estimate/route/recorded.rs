//! The shortest paths of each source, searched once and kept for every pass.
//!
//! On a grid, neighbouring sources reach a node at different distances, so a search of many at once
//! gains little, and this is several times as fast.

use std::ops::Range;

use super::core::{Core, Latency, ROUNDING, Spread};
use super::demand::Demand;

const UNSEEN: u32 = u32::MAX;

#[derive(Clone, Copy)]
struct Hop {
    tail: u32,
    head: u32,
    /// In the core's links.
    place: u32,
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
    targets: Vec<(u32, f64)>,
    latency: Latency,
    /// The hops of the longest path.
    pub farthest: u32,
}

/// What one source's search knows of a node.
#[derive(Clone, Copy)]
struct Visit {
    distance: u32,
    delay: f32,
    /// What the source sends it, and the same without what was taken back.
    bytes: f64,
    gross: f64,
    is_on_a_path: bool,
}

const BLANK: Visit =
    Visit { distance: UNSEEN, delay: f32::INFINITY, bytes: 0.0, gross: 0.0, is_on_a_path: false };

impl Recorded {
    /// The sends are sorted, and every node forwards.
    pub fn new(core: &Core, demand: &Demand) -> Self {
        let mut recorded = Self::default();
        let mut visits = vec![BLANK; core.forwards.len()];
        let (mut named, mut reached, mut hops) = (Vec::new(), Vec::new(), Vec::new());
        for sends in demand.sends.chunk_by(|a, b| a.source == b.source) {
            let node = sends[0].source;
            for send in sends {
                for to in demand.receivers_of(send) {
                    let visit = &mut visits[to.node as usize];
                    named.extend((visit.gross == 0.0).then_some(to.node));
                    visit.bytes += send.bytes * to.weight;
                    visit.gross += (send.bytes * to.weight).abs();
                }
            }
            let first_target = recorded.targets.len();
            for &target in &named {
                let visit = &mut visits[target as usize];
                if target != node && visit.bytes > visit.gross * ROUNDING {
                    visit.is_on_a_path = true;
                    recorded.targets.push((target, visit.bytes));
                }
            }
            let targets = first_target..recorded.targets.len();
            search(core, node, targets.len(), &mut visits, &mut reached, &mut hops);
            for &(target, bytes) in &recorded.targets[targets.clone()] {
                let Visit { delay, distance, .. } = visits[target as usize];
                recorded.farthest = recorded.farthest.max(distance);
                let whole = demand.heights[node as usize] + delay + demand.heights[target as usize];
                recorded.latency.longest = recorded.latency.longest.max(whole.into());
                recorded.latency.of_all_bytes += bytes * f64::from(delay);
            }
            let first_hop = recorded.hops.len();
            for hop in hops.drain(..).rev() {
                if visits[hop.head as usize].is_on_a_path {
                    visits[hop.tail as usize].is_on_a_path = true;
                    recorded.hops.push(hop);
                }
            }
            recorded.hops[first_hop..].reverse();
            recorded.sources.push(Source { node, hops: first_hop..recorded.hops.len(), targets });
            for touched in named.drain(..).chain(reached.drain(..)) {
                visits[touched as usize] = BLANK;
            }
        }
        recorded
    }

    pub fn spread(&self, core: &Core, weights: &[f32]) -> Spread {
        let mut bytes = vec![0.0; weights.len()];
        // By node: the summed weight of the paths to it, and the bytes for each unit of that.
        let mut paths = vec![0.0f64; core.forwards.len()];
        let mut onward = paths.clone();
        for Source { node, hops, targets } in &self.sources {
            let hops = &self.hops[hops.clone()];
            paths[*node as usize] = 1.0;
            for hop in hops {
                paths[hop.head as usize] +=
                    paths[hop.tail as usize] * f64::from(weights[hop.place as usize]);
            }
            for &(target, wanted) in &self.targets[targets.clone()] {
                onward[target as usize] = wanted / paths[target as usize];
            }
            for hop in hops.iter().rev() {
                let passing = onward[hop.head as usize] * f64::from(weights[hop.place as usize]);
                onward[hop.tail as usize] += passing;
                bytes[hop.place as usize] += passing * paths[hop.tail as usize];
            }
            if hops.len() > paths.len() / 8 {
                paths.fill(0.0);
                onward.fill(0.0);
                continue;
            }
            for touched in hops.iter().map(|hop| hop.head).chain([*node]) {
                (paths[touched as usize], onward[touched as usize]) = (0.0, 0.0);
            }
        }
        Spread { bytes, latency: self.latency, steps: self.hops.len() as u64 }
    }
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
        for place in core.links.from(tail) {
            let head = core.links.heads[place];
            let visit = &mut visits[head as usize];
            if visit.distance == UNSEEN {
                visit.distance = distance + 1;
                reached.push(head);
                farthest = distance + 1;
                missing -= usize::from(visit.is_on_a_path);
            }
            if visit.distance == distance + 1 {
                visit.delay = visit.delay.min(delay + core.latencies[place]);
                hops.push(Hop { tail, head, place: place as u32 });
            }
        }
    }
}
