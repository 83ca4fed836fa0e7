//! `topoc design`.

use std::path::Path;

use super::Error;
use super::values::Number;
use crate::diagnostic::Diagnostic;
use crate::estimate::Workers;
pub use crate::reports::search::text;
use crate::search::design;
pub use crate::search::design::answer::Answer;
use crate::search::design::parts::{Parts, presets_with};
use crate::{Declaration, Report, limits, reports};

/// What to search for. Each field is the flag of that name.
#[derive(Default)]
#[allow(missing_docs)]
pub struct Request {
    pub system: String,
    pub hosts: u32,
    /// Empty for all.
    pub switches: Vec<String>,
    /// By default 1:1.
    pub oversubscription: Option<Number>,
    pub rail_only: bool,
    pub split_nics: bool,
    pub nics: Option<String>,
    pub minimize: Vec<String>,
    pub best: Option<u32>,
    pub tries: Option<u32>,
    pub set: Vec<(String, String)>,
    pub wanted: Wanted,
}

/// What will be done with the answer.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Wanted {
    /// The best few are compared, with their times.
    #[default]
    Comparison,
    /// The best is saved beside the file of parts.
    Declaration,
    /// The best is appended to that file, and so must not use it too.
    Appendix,
}

/// How many designs an answer has, unless the request says.
pub const USUAL_BEST: u32 = 3;
/// The most that a request may ask for.
pub const MOST_BEST: u32 = 100;
/// The most designs that a request may have compiled.
pub const MOST_TRIES: u32 = 1_000_000;

/// The parts for a search without a file: the presets.
pub fn presets_for(system: &str) -> Declaration {
    Declaration::of(presets_with(system))
}

/// `file` is where `parts` were read. `warn` hears before the search what of them is left out. If no
/// design is found, the reports have the error.
pub fn run(
    parts: &Declaration,
    file: Option<&Path>,
    request: &Request,
    workers: &dyn Workers,
    warn: &dyn Fn(&Report),
) -> Result<(Answer, Vec<Report>), Error> {
    let best = request.best.unwrap_or(USUAL_BEST);
    for (name, count, most) in [
        ("hosts", request.hosts, limits::COUNT),
        ("best", best, MOST_BEST),
        ("tries", request.tries.unwrap_or(1), MOST_TRIES),
    ] {
        if !(1..=most).contains(&count) {
            let help = format!("give a number from 1 to {most}");
            return Err(Diagnostic::usage(format!("{name} cannot be {count}"), help).into());
        }
    }
    let stock = Parts::read(parts, file, &request.set)?;
    warn(&Report::from_iter(stock.left_out.clone()));
    if request.wanted == Wanted::Appendix && stock.model.cluster.is_some() {
        let message = "the output is appended to the file of parts, which has a cluster already";
        return Err(Diagnostic::usage(message, "write the design into another file").into());
    }
    let is_compared = request.wanted == Wanted::Comparison;
    let search = design::Request {
        declaration: parts,
        parts: &stock,
        system: &request.system,
        hosts: request.hosts,
        nics: request.nics.as_deref(),
        switches: &request.switches,
        oversubscription: request.oversubscription.unwrap_or(Number::ONE),
        is_rail_only: request.rail_only,
        may_split_nics: request.split_nics,
        minimize: &request.minimize,
        best: if is_compared { best as usize } else { 1 },
        tries: request.tries.map(|tries| tries as usize),
        is_timed: is_compared,
    };
    let (mut answer, of_search) = search.search(workers)?;
    if request.wanted == Wanted::Appendix {
        for found in &mut answer.designs {
            found.declaration = found.declaration.replacen(&stock.preamble, "", 1);
        }
    }
    let mut reports = Vec::new();
    if !is_compared {
        reports.push(what_the_table_would_say(&answer));
    }
    reports.extend(of_search);
    reports.extend(unproven(&answer).map(Report::of));
    Ok((answer, reports))
}

fn what_the_table_would_say(answer: &Answer) -> Report {
    if answer.designs.is_empty() {
        let reasons = answer.failed.iter().flat_map(|failed| &failed.reasons);
        return reasons.map(|reason| Diagnostic::note(reason.code, &reason.message)).collect();
    }
    let note = |tie| Diagnostic::note("design::tie", tie).help("without `--kdl`, it shows both");
    Report::from_iter(reports::search::tie(answer).map(note))
}

fn unproven(answer: &Answer) -> Option<Diagnostic> {
    let lower = match answer.gap {
        Some(gap) => format!("be up to {:.1}% lower", (gap * 1000.0).ceil() / 10.0),
        None => "be better".to_owned(),
    };
    let message = format!(
        "this is the best of {} designs that were tried, and another may {lower}",
        answer.tried
    );
    let note = Diagnostic::note("design::unproven", message)
        .help("raise `--tries`, or narrow the search with `--switch`");
    (!answer.proven && !answer.designs.is_empty()).then_some(note)
}
