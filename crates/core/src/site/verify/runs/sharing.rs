//! What is left of each run's speed where the runs of a round fill their uplinks.

use foldhash::HashMap;

use super::case::Case;
use crate::estimate::nesting::NestId;
use crate::estimate::survey::Survey;

/// Limits within this factor are reached together, which bounds the passes.
const TOGETHER: f64 = 1.01;
const LEAST_SHARE: f64 = 1e-6;
const ROUNDING: f64 = 1e-6;

struct Flow {
    position: usize,
    /// Buffers per second, with the fabric to itself.
    alone: f64,
    /// How fast it speeds up, against the others.
    weight: f64,
    loads: Vec<(NestId, f64)>,
}

/// A fabric may give unlike runs equal rates, or rates in proportion to their NICs. A run gets the lower.
pub fn share_uplinks(cases: &mut [Case], round: &[usize], survey: &Survey) {
    for in_proportion in [true, false] {
        let mut flows = Vec::new();
        for &position in round {
            let mut loads = cases[position].uplinks.clone();
            let limits = loads.iter().map(|&(id, load)| survey.nesting[id].capacity / load);
            let alone = limits.fold(f64::MAX, f64::min);
            loads.retain(|&(id, _)| survey.nesting[id].tier.is_some());
            if !loads.is_empty() && alone > 0.0 {
                flows.push(Flow {
                    position,
                    alone,
                    weight: if in_proportion { alone } else { 1.0 },
                    loads,
                });
            }
        }
        fill(cases, flows, survey);
    }
}

/// All flows speed up together, and each stops when it has its speed alone or one of its uplinks is full.
fn fill(cases: &mut [Case], mut rising: Vec<Flow>, survey: &Survey) {
    let mut taken = HashMap::<NestId, f64>::default();
    while !rising.is_empty() {
        let mut levels = HashMap::<NestId, f64>::default();
        for flow in &rising {
            for &(id, load) in &flow.loads {
                *levels.entry(id).or_default() += load * flow.weight;
            }
        }
        for (id, level) in &mut levels {
            *level =
                (survey.nesting[*id].capacity - taken.get(id).unwrap_or(&0.0)).max(0.0) / *level;
        }
        let last_level = |flow: &Flow| {
            flow.loads.iter().map(|(id, _)| levels[id]).fold(flow.alone / flow.weight, f64::min)
        };
        let lowest = rising.iter().map(last_level).fold(f64::MAX, f64::min);
        for flow in rising.extract_if(.., |flow| last_level(flow) <= lowest * TOGETHER) {
            let rate = last_level(&flow) * flow.weight;
            let share = &mut cases[flow.position].share;
            if rate < flow.alone * (1.0 - ROUNDING) {
                *share = share.min(rate / flow.alone).max(LEAST_SHARE);
            }
            for (id, load) in flow.loads {
                *taken.entry(id).or_default() += load * rate;
            }
        }
    }
}
