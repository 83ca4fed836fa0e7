//! Compiles many designs, and ranks them: `sweep` those that a file's parameters give, and `design`
//! the Clos fabrics that its parts allow.

pub mod axis;
pub mod column;
pub mod design;
mod front;
pub mod plot;
pub mod rows;
pub mod sweep;

use self::sweep::{Sweep, SweepRequest};
use crate::diagnostic::Diagnostic;
use crate::estimate::Workers;
use crate::model::Model;
use crate::{Declaration, Report};

impl Declaration {
    /// What `topoc sweep --format json` prints. A row that is refused is no error.
    pub fn sweep(&self, request: &SweepRequest, workers: &dyn Workers) -> Result<String, Report> {
        let sweep = Sweep::new(self, &self.readable(&request.set)?, request).map_err(Report::of)?;
        let rows = sweep.run(workers).map_err(Report::of)?;
        Ok(serde_json::to_string(&rows::json(&sweep, &rows)).expect("its keys are text"))
    }

    /// Other values may mend what the defaults get wrong, but not a file that cannot be read.
    pub(crate) fn readable(&self, settings: &[(String, String)]) -> Result<Model, Report> {
        let (model, report) = self.resolve(self.root(), settings);
        let is_unread =
            model.cluster.is_none() && model.parameters.is_empty() && report.has_errors();
        if is_unread { Err(report) } else { Ok(model) }
    }
}

fn usage(message: impl Into<String>, help: impl Into<String>) -> Diagnostic {
    Diagnostic::error("usage::arguments", message).help(help)
}
