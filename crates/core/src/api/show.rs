//! `topoc show` and `topoc tree`.

use super::Error;
use crate::diagnostic::{Diagnostic, words};
use crate::emit::document::Block;
use crate::emit::tree::TreeView;
use crate::emit::{overview, parts};
use crate::reports::{self, table};
use crate::{Design, File, Report, Summary, Topology};

/// The figures of a design, which must have a cluster.
pub fn summary(design: &Design) -> Result<Summary, Report> {
    Ok(Summary::new(&design.model, design.cluster()?))
}

/// Those figures for people.
pub fn text(summary: &Summary) -> String {
    let mut blocks = vec![Block::Line(overview::headline(summary))];
    blocks.extend(summary.fabrics.iter().flat_map(overview::fabric));
    blocks.extend(parts::blocks(&summary.parts));
    table::lay_out(&blocks)
}

/// The tree view of the named fabric, or of the first, for people.
pub fn tree_text(design: &Design, fabric: Option<&str>) -> Result<String, Error> {
    let view = TreeView::new(design.cluster()?, topology(design, fabric)?);
    Ok(table::lay_out(&reports::tree::blocks(&view.map_err(|error| design.report(vec![error]))?)))
}

/// The same as JSON, which may be too large to hold.
pub fn tree_json<'a>(design: &'a Design, fabric: Option<&str>) -> Result<File<'a>, Error> {
    let file = TreeView::json(design.cluster()?, topology(design, fabric)?);
    Ok(file.map_err(|error| design.report(vec![error]))?)
}

fn topology<'a>(design: &'a Design, fabric: Option<&str>) -> Result<&'a Topology, Error> {
    let topologies = &design.cluster()?.topologies;
    let name = fabric.unwrap_or(&topologies[0].name);
    topologies.iter().find(|topology| topology.name == name).ok_or_else(|| {
        let help = words::suggest(name, design.topologies().map(Topology::name));
        Diagnostic::usage(format!("there is no fabric `{name}`"), help).into()
    })
}
