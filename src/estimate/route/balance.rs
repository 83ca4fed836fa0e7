//! Finds weights for the arcs of a core that make its busiest arc as idle as they can.
//!
//! Each pass spreads the traffic, and then lowers the weight of every arc that is busier than a
//! target. Every pass is a real routing, so the result never beats the best one.

use super::spread::{Spread, Spreader};
use crate::estimate::workers::Workers;
use crate::limits;

/// A peak within this factor of a lower bound is final. The second holds after so many steps.
const CLOSE_ENOUGH: [f64; 2] = [1.0002, 1.01];
const QUICK_STEPS: u64 = 1 << 21;
/// The target starts this far below the best peak, and the distance halves as progress stalls.
const FIRST_REACH: f64 = 0.16;
const LAST_REACH: f64 = 0.002;
const PATIENCE: u32 = 4;
const MOST_PASSES: u32 = 300;
/// Passes that are made whatever they cost.
const FEWEST_PASSES: u32 = 3;
/// Several arcs of a path change at once, so each takes only a part of the step.
const DAMPING: f64 = 0.7;
pub const LEAST_WEIGHT: f32 = 1e-9;

pub struct Balanced {
    pub spread: Spread,
    pub peak: f64,
    /// Where the steps ran out: a peak that no routing is below.
    pub unproven_above: Option<f64>,
}

/// A peak of `enough` is as good as any lower one.
pub fn balance(spreader: &Spreader, enough: f64, workers: &dyn Workers) -> Balanced {
    let capacities = &spreader.core.capacities;
    let most = &spreader.core.even_weights;
    let bound = enough.max(bound_at_the_ends(spreader));
    let mut weights = most.clone();
    let mut best: Option<Balanced> = None;
    let (mut reach, mut stalls, mut steps, mut last_peak) = (FIRST_REACH, 0, 0, 0.0);
    for pass in 1.. {
        let spread = spreader.spread(&weights, workers);
        steps += spread.steps;
        let busy = || spread.bytes.iter().zip(capacities).map(|(bytes, capacity)| bytes / capacity);
        let peak = busy().fold(0.0, f64::max);
        let before = best.as_ref().map_or(f64::INFINITY, |best| best.peak);
        stalls = if peak < before * (1.0 - reach / 20.0) { 0 } else { stalls + 1 };
        if stalls == PATIENCE {
            (reach, stalls) = (reach / 2.0, 0);
        }
        let target = bound.max(peak.min(before) * (1.0 - reach));
        for ((weight, most), busy) in weights.iter_mut().zip(most).zip(busy()) {
            if busy > target || *weight < *most {
                let factor = (target / busy).clamp(0.25, 2.0).powf(DAMPING) as f32;
                *weight = (*weight * factor).clamp(LEAST_WEIGHT, *most);
            }
        }
        if peak < before {
            best = Some(Balanced { spread, peak, unproven_above: None });
        }
        // A peak that lower weights do not move has nowhere else to go.
        let is_stuck = (peak - last_peak).abs() < 1e-6 * peak;
        let is_close = peak <= bound * CLOSE_ENOUGH[usize::from(steps > QUICK_STEPS)];
        if is_close || is_stuck || reach < LAST_REACH || pass == MOST_PASSES {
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
    let core = spreader.core;
    let at = |(node, [leaving, entering]): (u32, &[f64; 2])| {
        let capacity: f64 = core.capacities[core.links.from(node)].iter().sum();
        if capacity > 0.0 { leaving.max(*entering) / capacity } else { 0.0 }
    };
    (0..).zip(&spreader.demand.totals).map(at).fold(0.0, f64::max)
}
