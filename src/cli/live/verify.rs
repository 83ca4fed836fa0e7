//! `topoc verify`.

use std::path::PathBuf;

use super::cabling::Cabling;
use super::job::{Gathering, Probes};
use super::{Choice, Console, Outcome, this_host};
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
        (Some(file), _) => super::read_snapshot(file, console)?,
        (_, Some(file)) => {
            let name = file.file_stem().unwrap_or_default().to_string_lossy();
            Snapshot::of_dump(super::read_dump(file, console)?, &name)
        }
        // Only rank 0 reads the declaration, and only once the others need not wait for it.
        _ => {
            let probes = Probes { threads: !arguments.no_placement, accelerators: true };
            return this_host::observe_job(&arguments.gathering, probes, console, judge);
        }
    };
    judge(&snapshot)
}

fn judge(snapshot: &Snapshot, arguments: &Arguments, console: &Console) -> Outcome {
    // Compiling tells which files are inputs, and the snapshot is worth saving even if it fails.
    let design = arguments.input.compile(console);
    arguments.gathering.save(snapshot, console)?;
    let design = design?;
    console.progress.begin("verifying");
    super::require_hardware(snapshot)?;
    let request = Request {
        selection: arguments.choice.selection(arguments.no_placement),
        strict: arguments.strict,
        wrapper: super::wrapper(&arguments.input),
    };
    let verdict = verify::verify(design.subject(), snapshot, &request);
    let verdict = verdict.map_err(|error| super::refuse(error, &design, console))?;
    super::print_verdict(&verdict, &design, arguments.all, console)
}
