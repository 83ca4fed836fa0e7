//! The catalog as tables: for people and scripts, and for xpk.

pub mod systems;
pub mod xpk;

use super::Job;
use crate::diagnostic::Diagnostic;
use crate::plan::catalog::Catalog;

fn catalog<'a>(job: &Job<'a>) -> Result<&'a Catalog, Diagnostic> {
    if job.catalog.rows.is_empty() {
        let message = format!("{} needs a system, and none is declared", job.name());
        return Err(Diagnostic::error("emit::nothing", message).help("add a `system` node"));
    }
    Ok(job.catalog)
}
