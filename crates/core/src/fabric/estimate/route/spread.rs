//! Spreads traffic over all the shortest paths, each in proportion to the product of its arcs'
//! weights.
//!
//! A breadth-first search sums those products, and a pass back down its levels hands out the bytes.
//! Sources go in batches, one to a lane, so that a processor works on many at once.

use std::ops::Range;

use foldhash::HashMap;

use super::core::{Core, Spread};
use super::demand::{Demand, Send};
use super::lanes::{LANES, Lanes, Mask, add_and_weigh, are_few, lanes, positive, update};
use super::recorded::{MOST_NODES_OR_ARCS, Recorded};
use super::{Runs, TooLarge};
use crate::estimate::workers::Workers;
use crate::limits;

/// A torus has more paths than a float can count. Clamping only changes which are preferred.
const PATH_WEIGHTS: Range<f32> = 1e-12..1e12;
/// Sources times arcs, up to which paths are kept. Each hop takes 6 bytes.
const RECORDED_HOPS: usize = 1 << 23;
/// On a longer path, the product of the least weights would round to nothing.
const RECORDED_LENGTH: u32 = 30;

/// The arcs of a torus that stand for each other, where every node sends alike.
pub struct Orbits {
    /// By place in the core's links: its axis.
    pub axis_of: Vec<usize>,
    pub nodes: usize,
}

/// Some traffic, ready to be spread with any weights.
pub struct Spreader<'a> {
    pub core: &'a Core,
    pub demand: Demand,
    /// Where each batch starts among the sends, and where the last ends.
    batches: Vec<usize>,
    runs: Runs,
    /// With these, the demand is that of one node.
    orbits: Option<&'a Orbits>,
    recorded: Option<Recorded>,
}

impl<'a> Spreader<'a> {
    pub fn new(
        core: &'a Core,
        mut demand: Demand,
        orbits: Option<&'a Orbits>,
    ) -> Result<Self, TooLarge> {
        let orbits = orbits.filter(|orbits| demand.is_uniform(orbits.nodes));
        if orbits.is_some() {
            demand.sends.truncate(1);
        }
        demand.sends.sort_by_key(|send| send.source);
        let arcs = core.capacities.len();
        // Each pair's target is reached, and most are then passed.
        if (demand.pairs() / LANES * (arcs / core.forwards.len())) as u64 > limits::ROUTING_STEPS {
            return Err(TooLarge);
        }
        let is_first =
            |&nth: &usize| nth == 0 || demand.sends[nth - 1].source != demand.sends[nth].source;
        let firsts = (0..demand.sends.len()).filter(is_first);
        let batches: Vec<usize> = firsts.step_by(LANES).chain([demand.sends.len()]).collect();
        let jobs = batches.len() - 1;
        let mut spreader =
            Self { core, demand, batches, runs: Runs { jobs, runs: 1 }, orbits, recorded: None };
        let is_small = jobs * LANES * arcs <= RECORDED_HOPS
            && arcs.max(core.forwards.len()) <= MOST_NODES_OR_ARCS;
        if is_small && orbits.is_none() && core.forwards.iter().all(|&forwards| forwards) {
            let recorded = Recorded::new(core, &spreader.demand);
            spreader.recorded =
                Some(recorded).filter(|recorded| recorded.farthest <= RECORDED_LENGTH);
        }
        spreader.runs = Runs::plan(jobs, arcs, (arcs * LANES) as u64, |batch| {
            spreader.spread_batches(&core.even_weights, batch..batch + 1, false).steps
        })?;
        Ok(spreader)
    }

    /// The latency is the same with any weights, so it is found only if it is `timed`.
    pub fn spread(&self, weights: &[f32], is_timed: bool, workers: &dyn Workers) -> Spread {
        if let Some(recorded) = &self.recorded {
            return recorded.spread(self.core, weights);
        }
        let run = |batches| self.spread_batches(weights, batches, is_timed);
        let mut parts = self.runs.run(workers, run).into_iter();
        let mut all = parts.next().expect("there is at least one run");
        for part in parts {
            all.bytes.iter_mut().zip(part.bytes).for_each(|(all, part)| *all += part);
            all.latency.longest = all.latency.longest.max(part.latency.longest);
            all.latency.of_all_bytes += part.latency.of_all_bytes;
            all.steps += part.steps;
        }
        if let Some(Orbits { axis_of, nodes }) = self.orbits {
            let mut of_axes = HashMap::<usize, (f64, f64)>::default();
            for (axis, bytes) in axis_of.iter().zip(&all.bytes) {
                let (sum, arcs) = of_axes.entry(*axis).or_default();
                *sum += bytes;
                *arcs += 1.0;
            }
            for (axis, bytes) in axis_of.iter().zip(&mut all.bytes) {
                *bytes = of_axes[axis].0 / of_axes[axis].1 * *nodes as f64;
            }
        }
        all
    }

    fn spread_batches(&self, weights: &[f32], batches: Range<usize>, is_timed: bool) -> Spread {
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
            result: Spread { bytes: vec![0.0; weights.len()], ..Spread::default() },
        };
        for batch in batches {
            let sends = &self.demand.sends[self.batches[batch]..self.batches[batch + 1]];
            let missing = search.start(sends, &self.demand);
            search.sum_paths(missing);
            if is_timed {
                search.time_paths(&self.demand.heights);
            }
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
    /// For [`Demand::targets`].
    owed: Vec<[f64; 2]>,
    result: Spread,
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
    fn start(&mut self, sends: &[Send], demand: &Demand) -> [u32; LANES] {
        self.nodes.drain(..).for_each(|node| self.marks[node as usize] = Mark::default());
        self.values.clear();
        self.levels.clear();
        let mut missing = [0; LANES];
        for (lane, sends) in sends.chunk_by(|a, b| a.source == b.source).enumerate() {
            let source = sends[0].source;
            self.result.steps += sends.iter().map(|send| send.receivers.len() as u64).sum::<u64>();
            for (target, bytes) in demand.targets(sends, &mut self.owed) {
                let slot = self.slot(target);
                self.values[slot].bytes[lane] = bytes;
                self.marks[target as usize].wanted |= 1 << lane;
                missing[lane] += 1;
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
        let paths = &self.values[slot].paths;
        update(&mut onward, mask, |lane, _| {
            paths[lane].clamp(PATH_WEIGHTS.start, PATH_WEIGHTS.end)
        });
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
                let (onward, are_few) = (self.onward(node, mask), are_few(mask));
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
                update(&mut values.paths, *mask, |lane, _| values.next[lane]);
                values.next = [0.0; LANES];
                lanes(*mask & mark.wanted).for_each(|lane| missing[lane] -= 1);
            }
            self.level_starts.push(self.levels.len());
        }
    }

    /// Goes up the levels again, and notes the latency to each node that is sent to.
    fn time_paths(&mut self, heights: &[f32]) {
        let Core { links, forwards, latencies, common_latency, .. } = self.core;
        let mut source_heights = [0.0; LANES];
        let mut delays = Vec::new();
        if common_latency.is_none() {
            delays = vec![[f32::INFINITY; LANES]; self.values.len()];
        }
        let mut seen = vec![0 as Mask; delays.len()];
        for (level, ends) in self.level_starts.windows(2).enumerate() {
            let here = &self.levels[ends[0]..ends[1]];
            for &(node, mask) in here {
                let mark = self.marks[node as usize];
                let slot = mark.slot as usize - 1;
                if let Some(seen) = seen.get_mut(slot) {
                    *seen |= mask;
                }
                if level == 0 {
                    let lane = mask.trailing_zeros() as usize;
                    source_heights[lane] = heights[node as usize];
                    delays.get_mut(slot).into_iter().for_each(|delays| delays[lane] = 0.0);
                }
                for lane in lanes(mask & mark.wanted) {
                    let delay = common_latency
                        .map_or_else(|| delays[slot][lane], |each| level as f32 * each);
                    let latency = &mut self.result.latency;
                    let whole = source_heights[lane] + delay + heights[node as usize];
                    latency.longest = latency.longest.max(whole.into());
                    latency.of_all_bytes +=
                        f64::from(delay) * f64::from(self.values[slot].bytes[lane]);
                }
            }
            if common_latency.is_some() || ends[1] == self.levels.len() {
                continue;
            }
            for &(node, mask) in
                here.iter().filter(|(node, _)| level == 0 || forwards[*node as usize])
            {
                let so_far = delays[self.marks[node as usize].slot as usize - 1];
                for arc in links.from(node) {
                    let slot = self.marks[links.heads[arc] as usize].slot as usize;
                    let Some(head) = slot.checked_sub(1) else { continue };
                    for lane in lanes(mask & !seen[head]) {
                        delays[head][lane] = delays[head][lane].min(so_far[lane] + latencies[arc]);
                    }
                }
            }
        }
    }

    /// Goes back down the levels, and gives each arc the bytes of the paths through it.
    fn hand_out(&mut self) {
        let deepest = self.level_starts.len() - 2;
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
                update(bytes, mask, |lane, bytes| (bytes + passing[lane]) / paths[lane]);
            }
            for &(node, _) in &self.levels[above] {
                let mark = &mut self.marks[node as usize];
                mark.fresh = 0;
                self.values[mark.slot as usize - 1].next = [0.0; LANES];
            }
            for &(node, mask) in &self.levels[here.clone()] {
                let mark = &mut self.marks[node as usize];
                let Values { bytes, next, .. } = &mut self.values[mark.slot as usize - 1];
                update(next, mask, |lane, _| bytes[lane]);
                mark.fresh |= positive(next, mask);
            }
            above = here;
        }
    }

    /// Loads the arcs from a node to the next level, and returns the bytes that pass it.
    fn load_arcs(&mut self, node: u32, mask: Mask) -> Lanes {
        let (onward, links) = (self.onward(node, mask), &self.core.links);
        let are_few = are_few(mask);
        // For each unit of `onward`.
        let mut passing = [0.0; LANES];
        for arc in links.from(node) {
            let mark = self.marks[links.heads[arc] as usize];
            if mark.fresh & mask == 0 {
                continue;
            }
            let (next, weight) = (&self.values[mark.slot as usize - 1].next, self.weights[arc]);
            let mut bytes = 0.0;
            if are_few {
                for lane in lanes(mark.fresh & mask) {
                    passing[lane] += weight * next[lane];
                    bytes += onward[lane] * next[lane];
                }
            } else {
                bytes = add_and_weigh(&mut passing, next, weight, &onward);
            }
            self.result.bytes[arc] += f64::from(bytes * weight);
        }
        std::array::from_fn(|lane| passing[lane] * onward[lane])
    }
}
