//! `report`: one HTML page that needs no script and no network, and the first drawing on its own.

mod direct;
mod grid;
mod groups;
mod host;
mod layers;
mod page;
mod pods;
mod racks;
pub mod sheets;
mod speed;

use html_escape::encode_text;
use indexmap::IndexMap;

use self::page::html;
use super::document::Block;
use super::{Emitter, File, Job, Output, overview, parts, svg};
use crate::analyze::summary::Summary;
use crate::diagnostic::Diagnostic;
use crate::topology::{Arrangement, Topology};

pub const EMITTER: Emitter = Emitter {
    name: "report",
    files: &["report.html", "fabric.svg"],
    options: &[speed::OPTION],
    prepare,
};

fn prepare<'a>(job: &Job<'a>) -> Result<Output<'a>, Diagnostic> {
    let plan = job.plan()?;
    let summary = Summary::new(job.model, plan);
    let drawings: Vec<String> = plan.fabrics().map(|topology| drawing(topology).to_svg()).collect();
    let mut body = format!("<h1>{}</h1>\n", encode_text(&overview::headline(&summary)));
    let settings = summary.parameters.iter().map(|(name, value)| format!("{name}={value}"));
    body += &html(&[Block::Line(settings.collect::<Vec<_>>().join(", "))]);
    for (fabric, drawing) in summary.fabrics.iter().zip(&drawings) {
        let blocks = overview::fabric(fabric);
        body.extend([&html(&blocks[..1]), drawing, &html(&blocks[1..])].map(String::as_str));
    }
    body += &speed::section(job)?;
    let systems: IndexMap<_, _> =
        plan.hosts.iter().map(|group| (&group.system().name, group.system())).collect();
    for (name, system) in systems {
        body += &html(&[Block::Heading(format!("system {name}"))]);
        body += &host::draw(system).to_svg();
    }
    if let Some(installation) = plan.declared_installation(job.model) {
        body += &racks::section(installation, plan);
    }
    body += &html(&parts::blocks(&summary.parts));

    let page = page::start(&summary.cluster, "") + &body + page::END;
    let mut files = vec![File::text("report.html", page)];
    files.extend(drawings.into_iter().next().map(|drawing| File::text("fabric.svg", drawing)));
    Ok(Output::new(files, Vec::new()))
}

fn drawing(topology: &Topology) -> svg::Drawing {
    match &topology.structure().arrangement {
        _ if !topology.pods().is_empty() => pods::draw(topology, drawing),
        Arrangement::Groups => groups::draw(topology),
        Arrangement::Direct(lengths) => direct::draw(topology, lengths),
        Arrangement::Grid(grid) => grid::draw(topology, &grid.axes),
        Arrangement::Tiers | Arrangement::Irregular | Arrangement::Grids => layers::draw(topology),
    }
}
