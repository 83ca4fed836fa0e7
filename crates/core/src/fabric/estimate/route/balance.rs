//! Finds weights for the arcs of a core that make its busiest arc as idle as they can.
//!
//! Each pass spreads the traffic, and then lowers the weight of every arc that is busier than a
//! target. Every pass is a real routing, so the result never beats the best one.

use std::ops::Range;

use super::core::Spread;
use super::spread::Spreader;
use crate::estimate::workers::Workers;
use crate::limits;

/// A peak within this factor of a lower bound is final. The second holds after so many steps.
const CLOSE_ENOUGH: [f64; 2] = [1.0002, 1.005];
const QUICK_STEPS: u64 = 1 << 21;
/// The target starts this far below the best peak, and the distance halves as progress stalls.
const FIRST_REACH: f64 = 0.16;
const LAST_REACH: [f64; 2] = [0.001, 0.03];
/// The passes without progress that make a stall. Each pair is as above.
const PATIENCE: [u32; 2] = [6, 2];
const MOST_PASSES: u32 = 400;
/// Passes that are made whatever they cost.
const FEWEST_PASSES: u32 = 3;
/// Balancing seldom takes half off a peak.
const HOPELESS: f64 = 2.0;
/// The steps grow by the first factor while the peak falls, and shrink by the second when it rises.
const GROWTH: [f64; 2] = [1.4, 0.4];
const GAINS: Range<f64> = 0.5..30.0;
pub const LEAST_WEIGHT: f32 = 1e-9;

pub struct Balanced {
    pub spread: Spread,
    pub peak: f64,
    /// Where the steps ran out: a peak that no routing is below.
    pub unproven_above: Option<f64>,
}

/// When to stop.
#[derive(Clone, Copy)]
pub struct Goal {
    /// A peak that is as good as any lower one.
    pub enough: f64,
    /// A peak that another algorithm has. One that is far above it wins only where latency
    /// decides, and is not worth balancing.
    pub rival: f64,
}

impl Goal {
    pub fn reaching(enough: f64) -> Self {
        Self { enough, rival: f64::INFINITY }
    }
}

pub fn balance(spreader: &Spreader, goal: Goal, workers: &dyn Workers) -> Balanced {
    let capacities = &spreader.core.capacities;
    let most = &spreader.core.even_weights;
    let mut bound = goal.enough.max(bound_at_the_ends(spreader));
    let mut weights = most.clone();
    let mut gain = GAINS.start * GROWTH[0];
    let mut best: Option<Balanced> = None;
    let (mut reach, mut stalls, mut steps, mut last_peak) = (FIRST_REACH, 0, 0, f64::INFINITY);
    for pass in 1.. {
        let mut spread = spreader.spread(&weights, pass == 1, workers);
        match &best {
            Some(best) => spread.latency = best.spread.latency,
            // All the paths of a pair are equally long, so the bytes on all arcs stay the same.
            None => {
                bound = bound.max(spread.bytes.iter().sum::<f64>() / capacities.iter().sum::<f64>())
            }
        }
        steps += spread.steps;
        let is_slow = usize::from(steps > QUICK_STEPS);
        let peak = spreader.core.peak(&spread.bytes);
        let before = best.as_ref().map_or(f64::INFINITY, |best| best.peak);
        stalls = if peak < before * (1.0 - reach / 20.0) { 0 } else { stalls + 1 };
        if stalls >= PATIENCE[is_slow] {
            (reach, stalls) = (reach / 2.0, 0);
        }
        let target = bound.max(peak.min(before) * (1.0 - reach));
        gain = (gain * GROWTH[usize::from(peak > last_peak)]).clamp(GAINS.start, GAINS.end);
        let busy = spreader.core.busy(spread.bytes.iter().copied());
        for ((weight, most), busy) in weights.iter_mut().zip(most).zip(busy) {
            if busy > target || *weight < *most {
                let factor = (target / busy).clamp(0.25, 2.0).powf(gain).clamp(0.02, 4.0) as f32;
                *weight = (*weight * factor).clamp(LEAST_WEIGHT, *most);
            }
        }
        if peak < before {
            best = Some(Balanced { spread, peak, unproven_above: None });
        }
        // A peak that lower weights do not move has nowhere else to go.
        let mut is_stuck = (peak - last_peak).abs() < 1e-6 * peak;
        // Or the target is so low that its rivals are lowered with it, which is worth a try if that is quick.
        if is_stuck && is_slow == 0 {
            (reach, gain, is_stuck) = (reach / 4.0, GAINS.start, false);
        }
        let is_close = peak <= bound * CLOSE_ENOUGH[is_slow];
        let is_hopeless = peak > goal.rival * HOPELESS;
        if is_close || is_stuck || is_hopeless || reach < LAST_REACH[is_slow] || pass == MOST_PASSES
        {
            break;
        }
        if pass >= FEWEST_PASSES && steps > limits::BALANCING_STEPS {
            best.iter_mut().for_each(|best| best.unproven_above = Some(bound));
            break;
        }
        last_peak = peak;
    }
    best.expect("the first pass is the best so far")
}

/// What starts or ends at a node must pass its links.
fn bound_at_the_ends(spreader: &Spreader) -> f64 {
    let at = |(node, [leaving, entering]): (u32, &[f64; 2])| {
        let capacity = spreader.core.capacity_at(node);
        if capacity > 0.0 { leaving.max(*entering) / capacity } else { 0.0 }
    };
    (0..).zip(&spreader.demand.totals).map(at).fold(0.0, f64::max)
}
