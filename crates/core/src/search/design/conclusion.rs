//! Turns the designs that were tried into the parts of an answer.

use indexmap::IndexSet;

use super::answer::{Failed, Found, Outline};
use super::stock::MOST_TIERS;
use super::trials::{Findings, Trials, Tried};
use crate::Report;
use crate::diagnostic::Diagnostic;
use crate::estimate::{self, Collective, Pattern, Work, Workers};
use crate::search::column::Readings;

const USUAL_BYTES: u64 = 1 << 30;

/// With what is doubtful in it.
pub fn describe(trials: &Trials, tried: &Tried, workers: &dyn Workers) -> (Found, Report) {
    let (request, design) = (trials.drafter.request, tried.design());
    let declaration =
        trials.drafter.plain(&tried.candidate, &trials.part_sets[tried.candidate.part_set]);
    let readings = Readings::of(design, trials.objectives);
    let values = trials.objectives.iter().zip(readings.values);
    let values = values.filter_map(|(column, read)| Some((column.text.clone(), read.ok()?.value)));
    let mut remarks = design.warnings.diagnostics.clone();
    remarks.extend(readings.notes);
    let mut timed = tried.time.clone();
    if timed.is_none() && request.is_timed {
        timed = Some(time(tried, request.workload(trials.objectives), workers));
    }
    let seconds = match timed {
        Some(Ok((seconds, notes))) => {
            remarks.extend(notes.diagnostics);
            Some(seconds)
        }
        Some(Err(errors)) => {
            remarks.extend(errors.diagnostics.into_iter().map(Diagnostic::into_warning));
            None
        }
        None => None,
    };
    let mut seen = IndexSet::new();
    remarks.retain(|remark| seen.insert((remark.code, remark.message.clone())));
    let outline = Outline::of(tried, trials.part_sets);
    (Found { outline, seconds, values: values.collect(), declaration }, design.report(remarks))
}

pub fn time(
    tried: &Tried,
    workload: Option<&str>,
    workers: &dyn Workers,
) -> Result<(f64, Report), Report> {
    let work = match workload {
        Some(name) => Work::Workload(Some(name.to_owned())),
        None => Work::Each(vec![Pattern::of_all(Collective::AllReduce)], vec![USUAL_BYTES]),
    };
    let (times, notes) = tried.design().estimate(&estimate::Request::new(work), workers)?;
    let steps = || times.estimates.iter().map(|step| step.seconds).sum();
    Ok((times.total.as_ref().map_or_else(steps, |total| total.seconds), notes))
}

/// Those that would have beaten the best.
pub fn failed(findings: &Findings, trials: &Trials) -> Vec<Failed> {
    let best = findings.best.first();
    let is_lower = |tried: &&Tried| match best {
        Some(best) if tried.score.len() == best.score.len() => tried.score < best.score,
        Some(best) if trials.is_bounded => tried.candidate.bound < best.score[0],
        Some(best) => tried.candidate < best.candidate,
        None => true,
    };
    let failed = findings.failed.iter().filter(is_lower).map(|tried| Failed {
        outline: Outline::of(tried, trials.part_sets),
        reasons: tried.failures.iter().map(|failure| failure.remark.clone()).collect(),
    });
    failed.collect()
}

pub fn gap(findings: &Findings) -> Option<f64> {
    let (best, bound) = (findings.best.first()?.score[0].figure(), findings.bound?.figure());
    (!findings.is_proven && best > 0.0).then(|| (best - bound).max(0.0) / best)
}

pub fn none_found(findings: &Findings, trials: &Trials) -> Report {
    let first = findings.failed.first().and_then(|tried| trials.build(&tried.candidate).err());
    let message = match findings.tried {
        0 => format!(
            "no fabric of up to {MOST_TIERS} tiers has the ports and the cables for these hosts"
        ),
        _ if findings.is_proven => "every fabric fails".to_owned(),
        tried => format!("each of the {tried} fabrics that were tried fails"),
    };
    let help = if findings.tried == 0 {
        "allow larger switches or more `--oversubscription`, or declare the cables that join them"
    } else if findings.is_proven {
        "ease a requirement, or allow other parts or `--oversubscription`"
    } else if first.is_some() {
        "the error above is the cheapest one's: mend that first"
    } else {
        "ease a requirement, or raise `--tries`"
    };
    let error = Diagnostic::error("design::none", message).help(help);
    let Some(mut report) = first else { return Report::of(error) };
    report.diagnostics.push(error);
    report
}
