//! `topoc show`.

use super::input::Input;
use super::{Console, Outcome, table};
use crate::Design;
use crate::analyze::summary::Summary;
use crate::check::CheckedPlan;
use crate::diagnostic::Diagnostic;
use crate::emit::document::Block;
use crate::emit::{overview, parts};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    input: Input,
}

pub fn run(arguments: &Arguments, console: &Console) -> Outcome {
    console.allow_formats(&[])?;
    let design = arguments.input.compile(console)?;
    let plan = cluster(&design, console)?;
    console.progress.begin("measuring the fabrics");
    console.result(&Summary::new(&design.model, plan), text)
}

/// The design's plan, for a command that needs one.
pub fn cluster<'a>(design: &'a Design, console: &Console) -> Outcome<&'a CheckedPlan> {
    design.plan.as_ref().ok_or_else(|| {
        let error = Diagnostic::error("emit::nothing", "the declaration has no cluster");
        console.reject(
            &design.report(vec![
                error.help("add a `cluster` node; `topoc systems` lists its systems"),
            ]),
        )
    })
}

fn text(summary: &Summary) -> String {
    let mut blocks = vec![Block::Line(overview::headline(summary))];
    blocks.extend(summary.fabrics.iter().flat_map(overview::fabric));
    blocks.extend(parts::blocks(&summary.parts));
    table::lay_out(&blocks)
}
