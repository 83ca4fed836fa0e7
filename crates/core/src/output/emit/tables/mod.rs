//! The catalog as tables: for people and scripts, and for xpk.

pub mod systems;
pub mod xpk;

use super::Job;
use crate::diagnostic::Diagnostic;
use crate::plan::catalog::Catalog;

fn catalog<'a>(job: &Job<'a>) -> Result<&'a Catalog, Diagnostic> {
    let error = || {
        Diagnostic::error(
            "emit::nothing",
            format!("{} needs a system, and none is declared", job.name()),
        )
    };
    Some(job.catalog)
        .filter(|catalog| !catalog.rows.is_empty())
        .ok_or_else(|| error().help("add a `system` node"))
}
