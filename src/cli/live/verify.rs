//! `topoc verify`.

use std::path::PathBuf;

use super::cabling::Cabling;
use super::job::Gathering;
use super::{Choice, Console, Failure, Outcome};
use crate::cli::Format;
use crate::cli::input::Input;
use crate::observe::Snapshot;
use crate::verify::{self, Request};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    input: Input,
    /// Check a saved snapshot, not this job
    #[arg(long, value_name = "FILE", group = "source", conflicts_with = "assume_hwloc_xml")]
    snapshot: Option<PathBuf>,
    /// Check one host's hardware, from its hwloc dump
    #[arg(long, value_name = "FILE", group = "source", conflicts_with = "assume_hwloc_xml")]
    hwloc_xml: Option<PathBuf>,
    #[command(flatten)]
    choice: Choice,
    /// Check only the hardware, as a health check does
    #[arg(long, conflicts_with = "placement")]
    no_placement: bool,
    /// Fail where something could not be seen
    #[arg(long)]
    strict: bool,
    /// List every finding, host and rank, however long that gets
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    cabling: Cabling,
    #[command(flatten)]
    gathering: Gathering,
}

pub fn run(arguments: &Arguments, console: &Console) -> Outcome {
    console.allow_formats(&[Format::Yaml])?;
    if !arguments.cabling.dumps.is_empty() {
        return arguments.cabling.run(&arguments.input, arguments.strict, arguments.all, console);
    }
    let judge = |snapshot: &Snapshot| judge(snapshot, arguments, console);
    let snapshot = match (&arguments.snapshot, &arguments.hwloc_xml) {
        (Some(file), _) => super::read_snapshot(file)?,
        (_, Some(file)) => {
            let name = file.file_stem().unwrap_or_default().to_string_lossy();
            Snapshot::of_dump(super::read_dump(file)?, &name)
        }
        // Only rank 0 reads the declaration, and only once the others need not wait for it.
        _ => return arguments.gathering.run((!arguments.no_placement, true), console, judge),
    };
    arguments.gathering.save(&snapshot)?;
    judge(&snapshot)
}

fn judge(snapshot: &Snapshot, arguments: &Arguments, console: &Console) -> Outcome {
    let design = arguments.input.compile(console)?;
    super::require_hardware(snapshot)?;
    let request = Request {
        selection: arguments.choice.selection(arguments.no_placement),
        strict: arguments.strict,
        wrapper: super::wrapper(&arguments.input),
    };
    let verdict = verify::verify(design.subject(), snapshot, &request);
    let verdict = verdict.map_err(|error| super::refuse(error, &design, console))?;
    let sources = &design.warnings().sources;
    let colour = anstream::AutoStream::choice(&std::io::stdout()) != anstream::ColorChoice::Never;
    let printed = match console.format {
        Format::Yaml => super::print_yaml(&verdict.data(sources), console),
        Format::Json => console.result(&verdict.data(sources), |_| String::new()),
        Format::Github => console.report(&design.report(verdict.diagnostics())),
        _ => console.print(&verdict.text(sources, colour, arguments.all)),
    };
    // A gate must fail even if nobody reads its output.
    if verdict.is_ok() { printed } else { Err(Failure::Rejected) }
}
