//! How fast each run should have been: as like runs were, given the uplinks that it had to share.

use foldhash::HashMap;
use indexmap::IndexMap;

use super::case::{Case, Doubt, RunStatus};
use super::sharing;
use crate::estimate::WIDEST_KNOWN_SEND;
use crate::estimate::survey::Survey;
use crate::model::Collective;
use crate::observe::nccl_tests::Test;
use crate::topology::Arrangement;

/// Sound runs of one site are up to 12% apart, and a fault that is worth a repair costs 30%.
pub const SLOW: f64 = 0.8;
/// No noise gives this, so the slower runs are of another sort or all faulty.
pub const FAR_FASTER: f64 = 1.35;
/// Nine in ten published runs are within 37% of their estimates.
pub const SOMEWHAT_BELOW_THE_ESTIMATE: f64 = 0.7;
pub const FAR_BELOW_THE_ESTIMATE: f64 = 0.5;
/// Smaller runs are further from their estimates.
const LEAST_ESTIMATED_BYTES: u64 = 256 << 20;
/// A fault may slow most runs, so the sound ones are looked for near the top.
const SOUND_QUANTILE: f64 = 0.9;

/// Runs that are alike.
pub struct Kind {
    pub cases: Vec<usize>,
    /// What its sound runs reach of their estimates, if they are large enough to tell.
    pub of_estimate: Option<f64>,
}

#[derive(PartialEq, Eq, Hash)]
struct Likeness<'a> {
    test: Option<Test>,
    bytes: u64,
    /// Sorted.
    ranks_on_hosts: Vec<usize>,
    is_split: bool,
    models: &'a [String],
    has_estimate: bool,
    /// Where the fabric is no tree, and its load is modelled less well: the highest tier that it shares.
    shared_tier: Option<usize>,
}

pub fn judge(cases: &mut [Case], moments: &[Vec<usize>], survey: Option<&Survey>) -> Vec<Kind> {
    let mut shared_tiers = vec![None; cases.len()];
    for round in moments.iter().filter(|round| round.len() > 1) {
        let Some(survey) = survey else { break };
        sharing::share_uplinks(cases, round, survey);
        let is_a_tree = matches!(survey.topology().structure().arrangement, Arrangement::Tiers);
        for &position in round {
            let case = &mut cases[position];
            let highest = case.uplinks.iter().filter_map(|&(id, _)| survey.nesting[id].tier).max();
            if highest.is_some() && survey.collides() && case.measured().is_some() {
                case.doubt = Some(Doubt::Collisions);
            } else if !is_a_tree {
                shared_tiers[position] = highest;
            }
        }
    }
    let mut kinds = IndexMap::<Likeness, Vec<usize>, foldhash::fast::RandomState>::default();
    for (position, case) in cases.iter().enumerate().filter(|(_, case)| case.measured().is_some()) {
        let run = case.run;
        let mut counts = HashMap::<&str, usize>::default();
        for rank in &run.ranks {
            *counts.entry(&rank.host).or_default() += 1;
        }
        let mut ranks_on_hosts = Vec::from_iter(counts.into_values());
        ranks_on_hosts.sort_unstable();
        let likeness = Likeness {
            test: run.test,
            bytes: run.bytes,
            ranks_on_hosts,
            is_split: run.is_split(),
            models: &run.models,
            has_estimate: case.alone.is_some(),
            shared_tier: shared_tiers[position],
        };
        kinds.entry(likeness).or_default().push(position);
    }
    let kinds = Vec::from_iter(kinds.into_values());
    kinds.into_iter().enumerate().map(|(number, alike)| compare(cases, number, alike)).collect()
}

/// What a run is measured in: its estimate, or else 1 GB/s.
fn unit(case: &Case) -> f64 {
    case.alone.map_or(1.0, |alone| alone.busbw * case.share)
}

fn compare(cases: &mut [Case], number: usize, alike: Vec<usize>) -> Kind {
    let ratio = |case: &Case| case.run.busbw.unwrap_or(0.0) / unit(case);
    // A run that shares uplinks gains what a fault takes from the others, and so is no standard.
    let is_unshared = |position: &usize| cases[*position].share == 1.0;
    let has_unshared = alike.iter().any(is_unshared);
    let standards = alike.iter().filter(|position| !has_unshared || is_unshared(position));
    let ratios = standards.map(|&position| ratio(&cases[position])).collect();
    let first = &cases[alike[0]];
    let is_a_wide_send = first.run.test == Some(Test::Of(Collective::Send))
        && first.run.rank_count > WIDEST_KNOWN_SEND;
    let is_estimated =
        first.alone.is_some() && first.run.bytes >= LEAST_ESTIMATED_BYTES && !is_a_wide_send;
    let sound = sound_level(ratios, is_estimated);
    let are_all_slow = is_estimated && sound < FAR_BELOW_THE_ESTIMATE;
    for &position in &alike {
        let case = &mut cases[position];
        case.kind = number;
        if !is_estimated && (alike.len() == 1 || sound == 0.0) {
            case.doubt = Some(Doubt::NothingToCompare);
            continue;
        }
        let speed = if sound > 0.0 { ratio(case) / sound } else { 1.0 };
        let by_estimate = alike.len() == 1 || are_all_slow;
        case.expected = Some(unit(case) * if by_estimate { 1.0 } else { sound });
        case.speed = Some(speed);
        case.status = if speed < SLOW || are_all_slow { RunStatus::Slow } else { RunStatus::Ok };
    }
    Kind { cases: alike, of_estimate: is_estimated.then_some(sound) }
}

/// The median of those that are not slow against the best tenth. Where even those are far below a run
/// that the estimate makes credible, that run is the standard.
fn sound_level(mut ratios: Vec<f64>, are_of_estimates: bool) -> f64 {
    ratios.sort_by(f64::total_cmp);
    let mut top = ratios[(SOUND_QUANTILE * (ratios.len() - 1) as f64).ceil() as usize];
    let best = ratios[ratios.len() - 1];
    if are_of_estimates && best > FAR_FASTER * top && SLOW * best <= 1.0 {
        top = best;
    }
    let sound = &ratios[ratios.partition_point(|&ratio| ratio < SLOW * top)..];
    sound[sound.len() / 2]
}
