//! `topoc estimate`, for one design or several side by side.

use crate::diagnostic::Diagnostic;
pub use crate::emit::estimates::Comparison;
use crate::estimate::{Library, Order, Request, Routing, Workers};
use crate::{Design, Report};

/// Puts one request to each design in turn, so that only one is held at a time.
pub struct Comparer {
    request: Request,
    /// Whether a note must say which design it is about.
    has_several: bool,
    comparison: Comparison,
}

impl Comparer {
    /// For so many designs.
    pub fn new(request: Request, designs: usize) -> Result<Self, Diagnostic> {
        let options = &request.options;
        if options.send_latency.is_some() && options.library != Some(Library::Simai) {
            return Err(Diagnostic::usage(
                "only SimAI has a send latency",
                "add `--library simai`",
            ));
        }
        let request = request.with_usual_trials();
        Ok(Self { request, has_several: designs > 1, comparison: Comparison::default() })
    }

    /// Gives the notes on this design.
    pub fn add(
        &mut self,
        name: &str,
        design: &Design,
        workers: &dyn Workers,
    ) -> Result<Report, Report> {
        let name_design = |mut report: Report| {
            if self.has_several {
                let diagnostics = report.diagnostics.into_iter();
                report.diagnostics = diagnostics.map(|found| found.about(name)).collect();
            }
            report
        };
        let (estimates, notes) = design.estimate(&self.request, workers).map_err(name_design)?;
        self.comparison.designs.push((name.to_owned(), estimates));
        Ok(name_design(notes))
    }

    /// With a warning if the times do not compare.
    pub fn finish(self) -> Result<(Comparison, Report), Diagnostic> {
        let Request { trials, failures, counted_failures, .. } = &self.request;
        let answers = || self.comparison.designs.iter().map(|(_, answer)| &answer.estimates);
        let has_chance = !failures.is_empty()
            || !counted_failures.is_empty()
            || answers()
                .flatten()
                .any(|row| row.routing == Routing::Ecmp || row.order == Order::Shuffled);
        if trials.is_some() && !has_chance {
            let help = "add `--fail links=0.01`, `--routing ecmp` or `--order shuffled`";
            return Err(Diagnostic::usage("nothing differs between the trials", help));
        }
        let libraries: Vec<_> = answers().map(|rows| rows.first().map(|row| row.library)).collect();
        let mut warnings = Vec::new();
        if libraries.windows(2).any(|pair| pair[0] != pair[1]) {
            let message =
                "the designs are timed under different libraries, so their times do not compare";
            let help = "add `--library ideal`, or give each accelerator figures";
            warnings.push(Diagnostic::warning("estimate::ideal", message).help(help));
        }
        Ok((self.comparison, Report::from_iter(warnings)))
    }
}
