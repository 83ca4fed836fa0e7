//! `topoc verify`.

use std::path::{Path, PathBuf};

use super::cabling::Cabling;
use super::job::{Gathering, Probes};
use super::{Choice, Console, Outcome, this_host};
use crate::cli::Format;
use crate::cli::input::{DEFAULT_FILE, Input};
use crate::observe::Snapshot;
use crate::verify::{self, Request};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    input: Input,
    /// Check a saved snapshot, not this job
    #[arg(long, value_name = "FILE", group = "source", conflicts_with = "assume_hwloc_xml")]
    snapshot: Option<PathBuf>,
    /// Check the hardware of hosts, from their hwloc dumps
    #[arg(long, value_name = "FILE", group = "source", conflicts_with = "assume_hwloc_xml")]
    #[arg(num_args = 1..)]
    hwloc_xml: Vec<PathBuf>,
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
    /// Print only why it fails, in one line for draining a node
    #[arg(long, conflicts_with_all = ["all", "dumps"])]
    reason: bool,
    #[command(flatten)]
    cabling: Cabling,
    #[command(flatten)]
    gathering: Gathering,
}

impl Arguments {
    /// The declaration may follow the dumps, and is then told from them by its name.
    fn take_declaration_from_dumps(&mut self) {
        let is_declaration = |last: &PathBuf| {
            let is_odd =
                self.hwloc_xml.len() == 2 && self.hwloc_xml[0].extension() != last.extension();
            is_odd || last.extension().is_some_and(|own| own == "kdl") || last.starts_with("std")
        };
        if let [_, .., last] = &self.hwloc_xml[..]
            && self.input.file == Path::new(DEFAULT_FILE)
            && is_declaration(last)
        {
            self.input.file = last.clone();
            self.hwloc_xml.pop();
        }
    }
}

pub fn run(mut arguments: Arguments, console: &Console) -> Outcome {
    arguments.take_declaration_from_dumps();
    let arguments = &arguments;
    if !arguments.cabling.dumps.is_empty() {
        return arguments.cabling.run(&arguments.input, arguments.strict, arguments.all, console);
    }
    console.allow_formats(&[Format::Yaml])?;
    let judge = |snapshot: &Snapshot| judge(snapshot, arguments, console);
    let snapshot = match (&arguments.snapshot, &arguments.hwloc_xml[..]) {
        (Some(file), _) => super::read_snapshot(file, console)?,
        (_, files @ [_, ..]) => Snapshot::of_dumps(super::read_dumps(files, console)?),
        // Only rank 0 reads the declaration, and only once the others need not wait for it.
        _ => {
            let probes = Probes {
                threads: !arguments.no_placement,
                accelerators: true,
                drains: arguments.reason,
            };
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
        wrapper: super::wrapper(&arguments.input, console),
    };
    let verdict = verify::verify(design.subject(), snapshot, &request);
    let verdict = verdict.map_err(|error| super::refuse(error, &design, console))?;
    if arguments.reason {
        return super::print_reason(verdict.findings.reason(), console);
    }
    super::print_verdict(&verdict, &design, arguments.all, console)
}
