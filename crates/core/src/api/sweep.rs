//! `topoc sweep`.

use serde::{Serialize, Serializer};

use super::Error;
use crate::diagnostic::{Diagnostic, words};
use crate::estimate::Workers;
use crate::search::sweep::{Remark, Row, Sweep, common_remarks};
use crate::search::{plot, rows};
use crate::{Declaration, Report, SweepRequest, reports};

/// One row for each design. It serializes as `topoc sweep --format json` prints it.
pub struct Swept<'a> {
    sweep: Sweep<'a>,
    rows: Vec<Row>,
}

/// A row that is refused is no error.
pub fn run<'a>(
    declaration: &'a Declaration,
    request: &'a SweepRequest,
    workers: &dyn Workers,
) -> Result<Swept<'a>, Error> {
    // Other values may mend what the defaults get wrong, but not a file that cannot be read.
    let (model, report) = declaration.resolve(declaration.root(), &request.set);
    if model.cluster.is_none() && model.parameters.is_empty() && report.has_errors() {
        return Err(report.into());
    }
    let sweep = Sweep::new(declaration, &model, request)?;
    Ok(Swept { rows: sweep.run(workers)?, sweep })
}

impl Declaration {
    /// What `topoc sweep --format json` prints. A row that is refused is no error.
    pub fn sweep(&self, request: &SweepRequest, workers: &dyn Workers) -> Result<String, Report> {
        Ok(serde_json::to_string(&run(self, request, workers)?).expect("its keys are text"))
    }
}

impl Swept<'_> {
    /// Where every design is refused, the errors of the first.
    pub fn refusal(&self) -> Option<Report> {
        if self.rows.iter().any(|row| row.outcome.is_ok()) {
            return None;
        }
        self.sweep.compile(0).err()
    }

    /// An SVG drawing of the first two minimized figures.
    pub fn plot(&self) -> Result<String, Diagnostic> {
        plot::draw(&self.sweep, &self.rows)
    }

    /// The table for people.
    pub fn text(&self) -> String {
        reports::sweep::text(&self.sweep, &self.rows, &common_remarks(&self.rows))
    }

    /// The header, and then the rows.
    pub fn cells(&self) -> impl Iterator<Item = Vec<String>> {
        reports::sweep::csv(&self.sweep, &self.rows)
    }

    /// One for each kind of remark on the designs.
    pub fn notes(&self) -> Report {
        let help = "`--format json` gives each row's own, and `topoc check --set` one in full";
        let note = |(Remark { code, message }, designs): (&Remark, u64)| {
            let message = format!("in {}, such as: {message}", words::count(designs, "design"));
            Diagnostic::note(code, message).help(help)
        };
        common_remarks(&self.rows).into_iter().map(note).collect()
    }
}

impl Serialize for Swept<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        rows::json(&self.sweep, &self.rows).serialize(serializer)
    }
}
