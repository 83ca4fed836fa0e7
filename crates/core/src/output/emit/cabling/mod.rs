//! The cable plan, for installers and for switches. It holds every fabric, unless one is chosen.

pub mod cables;
pub mod dot;
mod names;

use super::Job;
use crate::diagnostic::Diagnostic;
use crate::physical::Installation;
use crate::topology::Topology;

pub(super) fn fabrics<'a>(job: &Job<'a>) -> Result<Vec<&'a Topology>, Diagnostic> {
    let topologies: Vec<_> = match job.option("fabric") {
        Some(_) => vec![job.topology()?],
        None => job.plan()?.fabrics().collect(),
    };
    if topologies.is_empty() {
        let reason = "it has no fabric, and so no cables";
        let error = job.cannot_hold(reason, "add a `fabric` to the cluster");
        return Err(error.at(job.topology()?.span));
    }
    Ok(topologies)
}

/// Says that scale-up links are left out, where some run between hosts and so are cables too.
pub(super) fn notes(job: &Job, fabrics: &[&Topology]) -> Vec<Diagnostic> {
    let runs = fabrics.iter().flat_map(|topology| &topology.members.runs);
    let mut spanning = runs.flat_map(|run| &run.system().scale_up).filter(|s| s.hosts.value > 1);
    let note = spanning.next().map(|scale_up| {
        let message = format!("{} leaves out the scale-up links between hosts", job.name());
        Diagnostic::note("emit::dropped", message).at(scale_up.span)
    });
    Vec::from_iter(note)
}

/// The racks and cables, with the notes that an output which rests on them gives.
pub(super) fn installation<'a>(
    job: &Job<'a>,
) -> Result<(&'a Installation, Vec<Diagnostic>), Diagnostic> {
    let plan = job.plan()?;
    let installation = plan.installation.get(job.model, plan)?;
    // Those about the user's own parts came with the compilation.
    let warnings =
        if job.model.physical.is_users { Vec::new() } else { installation.warnings.clone() };
    Ok((installation, warnings))
}
