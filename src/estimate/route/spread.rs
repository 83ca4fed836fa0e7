//! Spreads traffic over all the shortest paths, each in proportion to the product of its arcs'
//! weights.
//!
//! A breadth-first search sums those products, and a pass back down its levels hands out the bytes.
//! Sources go in batches, one to a lane, so that a processor works on many at once.

use std::ops::Range;

use super::{Adjacency, Runs, TooLarge};
use crate::estimate::traffic::Member;
use crate::estimate::workers::Workers;

const LANES: usize = 32;
type Lanes = [f32; LANES];
/// One bit for each lane.
type Mask = u32;

/// A torus has more paths than a float can count. Clamping only changes which are preferred.
const PATH_WEIGHTS: Range<f32> = 1e-12..1e12;
/// What is left of a demand that was taken back is rounding, below this part of it.
const ROUNDING: f64 = 1e-9;
/// With at most so many lanes in use, taking them one by one is faster.
const FEW_LANES: u32 = 4;

/// Traffic between the nodes of a core.
pub struct Demand {
    sends: Vec<Send>,
    receivers: Vec<Member>,
    /// By node: the bytes that leave it, and those that enter it.
    pub totals: Vec<[f64; 2]>,
}

struct Send {
    source: u32,
    receivers: Range<u32>,
    bytes: f64,
}

impl Demand {
    pub fn new(nodes: usize) -> Self {
        Self { sends: Vec::new(), receivers: Vec::new(), totals: vec![[0.0; 2]; nodes] }
    }

    pub fn is_empty(&self) -> bool {
        self.sends.is_empty()
    }

    /// A lower bound on the pairs of nodes with traffic, once the sends are sorted.
    pub fn pairs(&self) -> usize {
        let widest =
            |sends: &[Send]| sends.iter().map(|send| send.receivers.len()).max().unwrap_or(0);
        self.sends.chunk_by(|a, b| a.source == b.source).map(widest).sum()
    }

    /// Each source with some receivers, and the bytes for each unit of their weights.
    pub fn sends(&self) -> impl Iterator<Item = (u32, &[Member], f64)> {
        let receivers = |send: &Send| {
            &self.receivers[send.receivers.start as usize..send.receivers.end as usize]
        };
        self.sends.iter().map(move |send| (send.source, receivers(send), send.bytes))
    }

    pub fn count(&mut self, node: u32, bytes: [f64; 2]) {
        (0..2).for_each(|side| self.totals[node as usize][side] += bytes[side]);
    }

    pub fn add(&mut self, senders: &[Member], receivers: &[Member], bytes: f64) {
        let start = self.receivers.len() as u32;
        self.receivers.extend(receivers);
        self.sends.extend(senders.iter().map(|sender| Send {
            source: sender.node,
            receivers: start..start + receivers.len() as u32,
            bytes: bytes * sender.weight,
        }));
    }
}

/// The part of a layer in which traffic has a choice.
pub struct Core {
    pub links: Adjacency,
    /// By node.
    pub forwards: Vec<bool>,
    /// By place in `links`.
    pub capacities: Vec<f64>,
    /// The same: weights that favour no path of the unfolded layer but by its rates.
    pub even_weights: Vec<f32>,
}

/// Some traffic, ready to be spread with any weights.
pub struct Spreader<'a> {
    pub core: &'a Core,
    pub demand: Demand,
    /// Where each batch starts among the sends, and where the last ends.
    batches: Vec<usize>,
    runs: Runs,
}

pub struct Spread {
    /// By place in the core's links.
    pub bytes: Vec<f64>,
    /// The links of the longest path.
    pub hops: usize,
    pub steps: u64,
}

impl<'a> Spreader<'a> {
    pub fn new(core: &'a Core, mut demand: Demand) -> Result<Self, TooLarge> {
        demand.sends.sort_by_key(|send| send.source);
        let is_first =
            |&nth: &usize| nth == 0 || demand.sends[nth - 1].source != demand.sends[nth].source;
        let firsts = (0..demand.sends.len()).filter(is_first);
        let batches: Vec<usize> = firsts.step_by(LANES).chain([demand.sends.len()]).collect();
        let (jobs, arcs) = (batches.len() - 1, core.capacities.len());
        let mut spreader = Self { core, demand, batches, runs: Runs { jobs, runs: 1 } };
        spreader.runs = Runs::plan(jobs, arcs, (arcs * LANES) as u64, |sample| {
            spreader.spread_batches(&vec![1.0; arcs], sample.iter().copied()).steps
        })?;
        Ok(spreader)
    }

    pub fn spread(&self, weights: &[f32], workers: &dyn Workers) -> Spread {
        let parts = self.runs.run(workers, |batches| self.spread_batches(weights, batches));
        let add = |mut all: Spread, part: Spread| {
            all.bytes.iter_mut().zip(part.bytes).for_each(|(all, part)| *all += part);
            Spread { hops: all.hops.max(part.hops), steps: all.steps + part.steps, ..all }
        };
        parts.into_iter().reduce(add).expect("there is at least one run")
    }

    fn spread_batches(&self, weights: &[f32], batches: impl Iterator<Item = usize>) -> Spread {
        let nodes = self.core.forwards.len();
        let mut search = Search {
            core: self.core,
            weights,
            marks: vec![Mark::default(); nodes],
            nodes: Vec::new(),
            values: Vec::new(),
            levels: Vec::new(),
            level_starts: Vec::new(),
            owed: vec![[0.0; 2]; nodes],
            result: Spread { bytes: vec![0.0; weights.len()], hops: 0, steps: 0 },
        };
        for batch in batches {
            let sends = &self.demand.sends[self.batches[batch]..self.batches[batch + 1]];
            let missing = search.start(sends, &self.demand.receivers);
            search.sum_paths(missing);
            search.hand_out();
        }
        search.result
    }
}

#[derive(Clone, Copy, Default)]
struct Mark {
    /// The lanes that have reached the node on an earlier level.
    seen: Mask,
    /// Those that reach it on the next.
    fresh: Mask,
    /// Those that send to it.
    wanted: Mask,
    /// One more than its place in `values`; 0 if it has none yet.
    slot: u32,
}

#[derive(Clone, Default)]
struct Values {
    /// The summed weight of the paths to the node.
    paths: Lanes,
    /// The bytes that end at it. Later, those that end at or pass it, for each unit of `paths`.
    bytes: Lanes,
    /// The lanes of the next level, with 0 in all others.
    next: Lanes,
}

struct Search<'a> {
    core: &'a Core,
    weights: &'a [f32],
    marks: Vec<Mark>,
    /// Those that have values.
    nodes: Vec<u32>,
    values: Vec<Values>,
    /// The nodes of each level, with the lanes that reach them there.
    levels: Vec<(u32, Mask)>,
    level_starts: Vec<usize>,
    /// By node: what one source sends it, and the same without what was taken back.
    owed: Vec<[f64; 2]>,
    result: Spread,
}

fn lanes(mut mask: Mask) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize % LANES);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

impl Search<'_> {
    #[inline]
    fn slot(&mut self, node: u32) -> usize {
        let mark = &mut self.marks[node as usize];
        if mark.slot == 0 {
            self.nodes.push(node);
            self.values.push(Values::default());
            mark.slot = self.nodes.len() as u32;
        }
        mark.slot as usize - 1
    }

    /// Gives each source a lane, and returns how many nodes each has to find.
    fn start(&mut self, sends: &[Send], receivers: &[Member]) -> [u32; LANES] {
        self.nodes.drain(..).for_each(|node| self.marks[node as usize] = Mark::default());
        self.values.clear();
        self.levels.clear();
        let (mut missing, mut targets) = ([0; LANES], Vec::new());
        for (lane, sends) in sends.chunk_by(|a, b| a.source == b.source).enumerate() {
            let source = sends[0].source;
            for send in sends {
                self.result.steps += send.receivers.len() as u64;
                for to in &receivers[send.receivers.start as usize..send.receivers.end as usize] {
                    let (owed, bytes) = (&mut self.owed[to.node as usize], send.bytes * to.weight);
                    if owed[1] == 0.0 {
                        targets.push(to.node);
                    }
                    *owed = [owed[0] + bytes, owed[1] + bytes.abs()];
                }
            }
            for target in targets.drain(..) {
                let [bytes, gross] = std::mem::take(&mut self.owed[target as usize]);
                if target != source && bytes > gross * ROUNDING {
                    let slot = self.slot(target);
                    self.values[slot].bytes[lane] = bytes as f32;
                    self.marks[target as usize].wanted |= 1 << lane;
                    missing[lane] += 1;
                }
            }
            let slot = self.slot(source);
            self.values[slot].paths[lane] = 1.0;
            self.marks[source as usize].seen |= 1 << lane;
            self.levels.push((source, 1 << lane));
        }
        self.level_starts = vec![0, self.levels.len()];
        missing
    }

    /// The weight of the paths that go on from a node, in the lanes of `mask`.
    fn onward(&mut self, node: u32, mask: Mask) -> Lanes {
        let slot = self.slot(node);
        let mut onward = [0.0; LANES];
        for lane in lanes(mask) {
            onward[lane] =
                self.values[slot].paths[lane].clamp(PATH_WEIGHTS.start, PATH_WEIGHTS.end);
        }
        onward
    }

    /// Searches level by level, until each lane has found all that it sends to.
    fn sum_paths(&mut self, mut missing: [u32; LANES]) {
        let Core { links, forwards, .. } = self.core;
        for level in 0.. {
            let here = self.level_starts[level]..self.level_starts[level + 1];
            let active =
                (0..LANES).fold(0, |mask, lane| mask | Mask::from(missing[lane] > 0) << lane);
            if active == 0 || here.is_empty() {
                return debug_assert_eq!(active, 0, "a schedule sends only where there is a path");
            }
            for place in here.clone() {
                let (node, mask) = self.levels[place];
                let mask = mask & active;
                if mask == 0 || level > 0 && !forwards[node as usize] {
                    continue;
                }
                let (onward, are_few) = (self.onward(node, mask), mask.count_ones() <= FEW_LANES);
                self.result.steps += links.from(node).len() as u64;
                for arc in links.from(node) {
                    let head = links.heads[arc];
                    let mark = &mut self.marks[head as usize];
                    let new = mask & !mark.seen;
                    if new == 0 {
                        continue;
                    }
                    if mark.fresh == 0 {
                        self.levels.push((head, 0));
                    }
                    mark.fresh |= new;
                    let (slot, weight) = (self.slot(head), self.weights[arc]);
                    let next = &mut self.values[slot].next;
                    if are_few {
                        lanes(new).for_each(|lane| next[lane] += onward[lane] * weight);
                    } else {
                        (0..LANES).for_each(|lane| next[lane] += onward[lane] * weight);
                    }
                }
            }
            for (node, mask) in &mut self.levels[here.end..] {
                let mark = &mut self.marks[*node as usize];
                *mask = std::mem::take(&mut mark.fresh);
                mark.seen |= *mask;
                let values = &mut self.values[mark.slot as usize - 1];
                lanes(*mask).for_each(|lane| values.paths[lane] = values.next[lane]);
                values.next = [0.0; LANES];
                lanes(*mask & mark.wanted).for_each(|lane| missing[lane] -= 1);
            }
            self.level_starts.push(self.levels.len());
        }
    }

    /// Goes back down the levels, and gives each arc the bytes of the paths through it.
    fn hand_out(&mut self) {
        let deepest = self.level_starts.len() - 2;
        self.result.hops = self.result.hops.max(deepest);
        let mut above = 0..0;
        for level in (0..=deepest).rev() {
            let here = self.level_starts[level]..self.level_starts[level + 1];
            for place in here.clone() {
                let (node, mask) = self.levels[place];
                let passes_on =
                    level < deepest && (level == 0 || self.core.forwards[node as usize]);
                let passing = if passes_on { self.load_arcs(node, mask) } else { [0.0; LANES] };
                let slot = self.slot(node);
                let Values { paths, bytes, .. } = &mut self.values[slot];
                lanes(mask)
                    .for_each(|lane| bytes[lane] = (bytes[lane] + passing[lane]) / paths[lane]);
            }
            for &(node, _) in &self.levels[above] {
                let mark = &mut self.marks[node as usize];
                mark.fresh = 0;
                self.values[mark.slot as usize - 1].next = [0.0; LANES];
            }
            for &(node, mask) in &self.levels[here.clone()] {
                let mark = &mut self.marks[node as usize];
                let Values { bytes, next, .. } = &mut self.values[mark.slot as usize - 1];
                for lane in lanes(mask).filter(|&lane| bytes[lane] > 0.0) {
                    next[lane] = bytes[lane];
                    mark.fresh |= 1 << lane;
                }
            }
            above = here;
        }
    }

    /// Loads the arcs from a node to the next level, and returns the bytes that pass it.
    fn load_arcs(&mut self, node: u32, mask: Mask) -> Lanes {
        let (onward, links) = (self.onward(node, mask), &self.core.links);
        let (mut passing, are_few) = ([0.0; LANES], mask.count_ones() <= FEW_LANES);
        for arc in links.from(node) {
            let mark = self.marks[links.heads[arc] as usize];
            if mark.fresh & mask == 0 {
                continue;
            }
            let (next, weight) = (&self.values[mark.slot as usize - 1].next, self.weights[arc]);
            // Several sums, since the compiler may not reorder one.
            let mut sums = [0.0f32; 8];
            if are_few {
                for lane in lanes(mark.fresh & mask) {
                    let bytes = onward[lane] * weight * next[lane];
                    passing[lane] += bytes;
                    sums[0] += bytes;
                }
            } else {
                let bytes: Lanes = std::array::from_fn(|lane| onward[lane] * weight * next[lane]);
                (0..LANES).for_each(|lane| passing[lane] += bytes[lane]);
                for part in bytes.as_chunks::<8>().0 {
                    (0..8).for_each(|nth| sums[nth] += part[nth]);
                }
            }
            self.result.bytes[arc] += f64::from(sums.iter().sum::<f32>());
        }
        passing
    }
}
