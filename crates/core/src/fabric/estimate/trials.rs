//! Random failures, and what many draws of them come to.

use std::borrow::Cow;

use super::request::{CountedFailure, Request};
use super::results::Trials;
use crate::diagnostic::{Diagnostic, words};
use crate::job::BAD_REQUEST;
use crate::limits;
use crate::model::{Fault, Part, Target};
use crate::topology::{self, FaultMask, Topology};
use crate::units::{Number, Probability, parse_decimal};

pub fn check_count(request: &Request, links: u64) -> Result<u32, Diagnostic> {
    let trials = request.trials.unwrap_or(1);
    let most = (limits::TRIAL_LINKS / links.max(1)).clamp(1, limits::TRIALS.into());
    let failures = request.failures.len() + request.counted_failures.len();
    if (1..=most).contains(&trials.into()) && failures <= limits::RANDOM_FAULTS {
        return Ok(trials);
    }
    let message = format!("cannot run {} on {links} links", words::count(trials, "trial"));
    let help = format!("give from 1 to {most}, with at most {} failures", limits::RANDOM_FAULTS);
    Err(Diagnostic::error("limit::count", message).number("limit", most).help(help))
}

/// The declared faults, and one draw of the failures. The first failure draws the cables that
/// `fault` would with that seed.
pub fn faults<'a>(
    topology: &'a Topology,
    request: &Request,
    seed: u32,
) -> Result<Cow<'a, FaultMask>, Diagnostic> {
    /// Keeps the draws of two failures apart from each other's in any trial.
    const SEEDS_APART: u32 = 1 << 24;
    let mut faults = Vec::new();
    let mut add = |of_switches: bool, share: Probability, tier: &Option<String>| {
        let target = Target::Random {
            part: if of_switches { Part::Switches } else { Part::Cables },
            share,
            seed: seed.wrapping_add(faults.len() as u32 * SEEDS_APART),
            tier: tier.clone().map(|tier| topology.span.holding(tier)),
        };
        faults.push(Fault { span: topology.span, fabric: None, target, speed: None });
    };
    for failure in &request.failures {
        add(failure.of_switches, stated_share(failure.share)?, &failure.tier);
    }
    for failure in &request.counted_failures {
        add(failure.of_switches, counted_share(topology, failure)?, &failure.tier);
    }
    if faults.is_empty() {
        return Ok(Cow::Borrowed(&topology.faults));
    }
    // These faults stand in no file, so an error points at none.
    topology::draw_faults(topology, &faults).map(Cow::Owned).map_err(|error| {
        let message = format!("cannot draw the failures: {}", error.message);
        Diagnostic::error(error.code, message).help(error.help.clone().unwrap_or_default())
    })
}

fn stated_share(share: f64) -> Result<Probability, Diagnostic> {
    if share == 1.0 {
        let help = "to fail one part, write `link-count=1` or `switch-count=1`";
        return Err(Diagnostic::error(BAD_REQUEST, "a share of 1 fails every part").help(help));
    }
    let exact =
        if (0.0..1.0).contains(&share) { parse_decimal(&format!("{share:.12}")) } else { None };
    exact.map(Probability).ok_or_else(|| {
        Diagnostic::error(BAD_REQUEST, format!("{share} is no share"))
            .help("give a number from 0 to below 1")
    })
}

fn counted_share(topology: &Topology, failure: &CountedFailure) -> Result<Probability, Diagnostic> {
    let tier = topology.tiers().iter().find(|tier| Some(&tier.name) == failure.tier.as_ref());
    let (parts, noun) = if failure.of_switches {
        (tier.map_or(topology.switches().into(), |tier| tier.switches), "switches")
    } else {
        (tier.map_or(topology.links(), |tier| tier.links()), "links")
    };
    if u64::from(failure.count) > parts {
        let message = format!("{} of {parts} {noun} cannot fail", failure.count);
        let help = "lower the count, or choose another tier";
        return Err(Diagnostic::error(BAD_REQUEST, message).help(help));
    }
    Ok(Probability(Number::new(failure.count.into(), parts.max(1).into())))
}

/// From each trial's seconds and ranks cut off: the number of the median trial, and the summary.
pub fn summarize(outcomes: impl Iterator<Item = (f64, u32)>) -> (usize, Trials) {
    let mut outcomes: Vec<_> = outcomes.enumerate().collect();
    outcomes.sort_by(|(_, a), (_, b)| a.0.total_cmp(&b.0));
    let percentile = |percent: usize| outcomes[(outcomes.len() * percent).div_ceil(100) - 1];
    let cut_off = || outcomes.iter().map(|(_, (_, ranks))| *ranks);
    let trials = Trials {
        count: outcomes.len() as u32,
        median_seconds: percentile(50).1.0,
        p99_seconds: percentile(99).1.0,
        worst_seconds: percentile(100).1.0,
        with_cut_off: cut_off().filter(|&ranks| ranks > 0).count() as u32,
        most_cut_off: cut_off().max().unwrap_or(0),
    };
    (percentile(50).0, trials)
}
