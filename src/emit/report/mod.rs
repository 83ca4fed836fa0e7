//! `report`: one HTML page that needs no script and no network, and the first drawing on its own.

mod direct;
mod grid;
mod groups;
mod host;
mod layers;
mod pods;
mod racks;
mod speed;

use html_escape::encode_text;
use indexmap::IndexMap;

use super::document::Block;
use super::{Emitter, File, Job, Output, overview, parts, svg};
use crate::analyze::summary::Summary;
use crate::diagnostic::Diagnostic;
use crate::topology::{Arrangement, Topology};

pub const EMITTER: Emitter = Emitter {
    name: "report",
    files: &["report.html", "fabric.svg"],
    options: &[speed::OPTION],
    by_default: false,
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
        body.extend([
            html(&[Block::Heading(format!("system {name}"))]),
            host::draw(system).to_svg(),
        ]);
    }
    body += &plan
        .declared_installation(job.model)
        .map(|own| racks::section(own, plan))
        .unwrap_or_default();
    body += &html(&parts::blocks(&summary.parts));

    let page = format!(
        "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'; img-src data:\">\n\
         <meta name=\"viewport\" content=\"width=device-width\">\n<link rel=\"icon\" href=\"data:,\">\n\
         <title>{}</title>\n<style>\n{}</style>\n</head>\n<body>\n{body}</body>\n</html>\n",
        encode_text(&summary.cluster),
        include_str!("style.css"),
    );
    let alone = drawings.into_iter().next().map(|drawing| File::text("fabric.svg", drawing));
    Ok(Output::new(
        std::iter::once(File::text("report.html", page)).chain(alone).collect(),
        Vec::new(),
    ))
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

fn html(blocks: &[Block]) -> String {
    let tagged = |tag: &str, text: &str| format!("<{tag}>{}</{tag}>", encode_text(text));
    let block = |block: &Block| match block {
        Block::Heading(text) => tagged("h2", text),
        Block::Line(text) => tagged("p", text),
        Block::Table { header, rows } => {
            let header: String = header.iter().map(|cell| tagged("th", cell)).collect();
            let row = |row: &Vec<String>| {
                format!(
                    "<tr>{}</tr>\n",
                    row.iter().map(|cell| tagged("td", cell)).collect::<String>()
                )
            };
            format!(
                "<table>\n<tr>{header}</tr>\n{}</table>",
                rows.iter().map(row).collect::<String>()
            )
        }
        Block::Facts(facts) => {
            format!(
                "<dl>{}</dl>",
                facts
                    .iter()
                    .map(|(name, value)| tagged("dt", name) + &tagged("dd", value))
                    .collect::<String>()
            )
        }
    };
    blocks.iter().map(|each| block(each) + "\n").collect()
}
