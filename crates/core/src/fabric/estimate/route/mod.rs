//! From traffic to the load of each link.

mod adaptive;
mod balance;
mod core;
mod demand;
mod detours;
mod dragonfly;
mod ecmp;
mod fold;
mod forest;
mod lanes;
mod recorded;
mod spread;

pub use adaptive::Adaptive;
pub use balance::Goal;
pub use ecmp::{Ecmp, HashedFlow};

use super::workers::{self, Workers};
use crate::limits;

/// What some traffic does to a layer.
#[derive(Default)]
pub struct Loads {
    /// By arc: how long its busiest cable works for each byte of a rank's buffer, in seconds.
    pub busy: Vec<f32>,
    /// The largest of those, without the rounding.
    pub peak: f64,
    /// In seconds. The mean is by bytes, over the single flows.
    pub mean_latency: f64,
    pub longest_latency: f64,
    /// Under `ecmp`: the most seconds that one byte takes on all the cables of a path.
    pub store_and_forward: f64,
    /// The part of the traffic that goes by way of a third switch.
    pub detoured: f64,
    /// Where balancing ran out of steps: a peak that no routing is below.
    pub unproven_above: Option<f64>,
}

/// Routing would pass a limit.
#[derive(Clone, Copy)]
pub struct TooLarge;

/// Does `jobs` in a number of runs that depends only on the size of the problem, and adds up
/// their results in order. So sums round alike on any number of threads.
struct Runs {
    jobs: usize,
    runs: usize,
}

/// Bounds the memory of the runs' results, in numbers.
const HELD_RESULTS: usize = 1 << 24;
const MOST_RUNS: usize = 64;
/// Steps that are not worth another thread.
const STEPS_OF_A_RUN: u64 = 1 << 18;
const SAMPLES: usize = 4;

impl Runs {
    /// `steps_of` does one job as a sample, and counts its steps.
    fn plan(
        jobs: usize,
        result_size: usize,
        most_steps_of_one: u64,
        steps_of: impl Fn(usize) -> u64,
    ) -> Result<Self, TooLarge> {
        let mut steps = most_steps_of_one.saturating_mul(jobs as u64);
        if steps > limits::ROUTING_STEPS {
            steps = 0;
            for sample in 0..SAMPLES {
                steps +=
                    steps_of(sample * jobs / SAMPLES).saturating_mul(jobs as u64) / SAMPLES as u64;
                if steps > limits::ROUTING_STEPS {
                    return Err(TooLarge);
                }
            }
        }
        let worthwhile = (steps / STEPS_OF_A_RUN.max(4 * result_size as u64)) as usize;
        let most = (HELD_RESULTS / result_size.max(1)).clamp(2, MOST_RUNS);
        Ok(Self { jobs, runs: worthwhile.min(most).min(jobs).max(1) })
    }

    fn run<T: Send + Sync>(
        &self,
        workers: &dyn Workers,
        run: impl Fn(std::ops::Range<usize>) -> T + Sync,
    ) -> Vec<T> {
        let start = |nth: usize| nth * self.jobs / self.runs;
        workers::map(workers, self.runs, |nth| run(start(nth)..start(nth + 1)))
    }
}

/// The arcs that leave each node, held one node after another.
struct Adjacency {
    starts: Vec<u32>,
    /// Where each leads.
    heads: Vec<u32>,
    /// Twice the number of its edge, and one more if it runs backwards.
    arcs: Vec<u32>,
}

impl Adjacency {
    fn new(nodes: usize, edges: impl Iterator<Item = (u32, [u32; 2])> + Clone) -> Self {
        let mut starts = vec![0; nodes + 1];
        edges.clone().flat_map(|(_, ends)| ends).for_each(|end| starts[end as usize + 1] += 1);
        (0..nodes).for_each(|node| starts[node + 1] += starts[node]);
        let mut next = starts.clone();
        let mut heads = vec![0; starts[nodes] as usize];
        let mut arcs = heads.clone();
        for (edge, ends) in edges {
            for side in 0..2 {
                let place = &mut next[ends[side] as usize];
                heads[*place as usize] = ends[1 - side];
                arcs[*place as usize] = 2 * edge + side as u32;
                *place += 1;
            }
        }
        Self { starts, heads, arcs }
    }

    /// The places of a node's arcs.
    fn from(&self, node: u32) -> std::ops::Range<usize> {
        self.starts[node as usize] as usize..self.starts[node as usize + 1] as usize
    }
}

/// SplitMix64's finalizer. Seeded results depend on it, so it may never change.
fn mix(value: u64) -> u64 {
    let value = value.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let value = (value ^ (value >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let value = (value ^ (value >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    value ^ (value >> 31)
}
