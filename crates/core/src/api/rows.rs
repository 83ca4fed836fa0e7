//! The rows of `cables.csv` and `bom.csv`, as values.

pub use crate::emit::CableRows;
use crate::{Design, OrderedPart, Report};

/// Those of one fabric or of all, with the notes of that output.
pub fn cables<'a>(
    design: &'a Design,
    fabric: Option<&str>,
) -> Result<(CableRows<'a>, Report), Report> {
    let options = Vec::from_iter(fabric.map(|name| ("fabric", name)));
    let notes = design.build(&["cables"], &options)?.notes;
    let plan = design.cluster()?;
    let installation = plan.declared_installation(&design.model);
    let fabrics = plan.fabrics().filter(|topology| fabric.is_none_or(|name| name == topology.name));
    Ok((CableRows { plan, fabrics: fabrics.collect(), installation }, notes))
}

/// The bill, with the notes of that output.
pub fn bill(design: &Design) -> Result<(Vec<OrderedPart>, Report), Report> {
    let notes = design.build(&["bom"], &[])?.notes;
    let plan = design.cluster()?;
    let installation = plan.installation.get(&design.model, plan);
    let lines = &installation.map_err(|error| design.report(vec![error]))?.bill.lines;
    Ok((lines.iter().map(OrderedPart::new).collect(), notes))
}
