//! What is ordered, and where it goes.

pub mod bom;
pub mod netbox;

use super::Job;
use crate::diagnostic::Diagnostic;
use crate::physical::Installation;

/// With the notes that an output which rests on it gives.
pub fn installation<'a>(job: &Job<'a>) -> Result<(&'a Installation, Vec<Diagnostic>), Diagnostic> {
    let plan = job.plan()?;
    let installation = plan.installation.get(job.model, plan)?;
    // Those about the user's own parts came with the compilation.
    let warnings = installation.warnings.iter().filter(|_| !job.model.physical.is_own);
    Ok((installation, warnings.cloned().collect()))
}
