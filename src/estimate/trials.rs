//! Random failures, and what many draws of them come to.

use std::borrow::Cow;

use super::request::{Failure, Request};
use super::results::Trials;
use super::setting::BAD_REQUEST;
use crate::diagnostic::{Diagnostic, words};
use crate::limits;
use crate::model::{Fault, Part, Target};
use crate::topology::{self, FaultMask, Topology};
use crate::units::{Probability, parse_decimal};

pub fn check_count(request: &Request, links: u64) -> Result<u32, Diagnostic> {
    let trials = request.trials.unwrap_or(1);
    let most = (limits::TRIAL_LINKS / links.max(1)).clamp(1, limits::TRIALS.into());
    if (1..=most).contains(&trials.into()) && request.failures.len() <= limits::RANDOM_FAULTS {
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
    failures: &[Failure],
    seed: u32,
) -> Result<Cow<'a, FaultMask>, Diagnostic> {
    /// Keeps the draws of two failures apart from each other's in any trial.
    const SEEDS_APART: u32 = 1 << 24;
    if failures.is_empty() {
        return Ok(Cow::Borrowed(&topology.faults));
    }
    let fault = |(nth, failure): (u32, &Failure)| {
        let share = parse_decimal(&format!("{:.12}", failure.share))
            .filter(|_| (0.0..=1.0).contains(&failure.share));
        let share = share.map(Probability).ok_or_else(|| {
            Diagnostic::error(BAD_REQUEST, format!("{} is no share", failure.share))
                .help("give a number from 0 to 1")
        })?;
        let part = if failure.of_switches { Part::Switches } else { Part::Cables };
        let tier = failure.tier.clone().map(|tier| topology.span.holding(tier));
        let target =
            Target::Random { part, share, seed: seed.wrapping_add(nth * SEEDS_APART), tier };
        Ok(Fault { span: topology.span, fabric: None, target, speed: None })
    };
    let faults = (0..).zip(failures).map(fault).collect::<Result<Vec<_>, Diagnostic>>()?;
    // These faults stand in no file, so an error points at none.
    topology::draw_faults(topology, &faults).map(Cow::Owned).map_err(|error| {
        let message = format!("cannot draw the failures: {}", error.message);
        Diagnostic::error(error.code, message).help(error.help.clone().unwrap_or_default())
    })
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
