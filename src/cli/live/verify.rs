//! `topoc verify`.

use std::path::{Path, PathBuf};

use topoc_core::api::files::DEFAULT_FILE;
use topoc_core::api::observe::{Hostlist, Snapshot};
use topoc_core::api::records;
use topoc_core::api::verify::{self, Expected, HostRequest, RunsRequest};

use super::cabling::Cabling;
use super::job::{Gathering, Probes};
use super::runs::Runs;
use super::{Choice, Console, Failure, Outcome, this_host};
use crate::cli::Format;
use crate::cli::input::{Input, is_kdl};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    input: Input,
    /// Check a saved snapshot, not this job; several, or a folder of them, are judged as one run
    #[arg(long, value_name = "FILE", group = "source", conflicts_with = "assume_hwloc_xml")]
    snapshot: Vec<PathBuf>,
    /// Check the hardware of hosts, from their hwloc dumps
    #[arg(long, value_name = "FILE", group = "source", conflicts_with = "assume_hwloc_xml")]
    #[arg(num_args = 1..)]
    hwloc_xml: Vec<PathBuf>,
    #[command(flatten)]
    choice: Choice,
    /// Fail unless each of these hosts is seen: a hostlist, or `all` for every declared one
    #[arg(long, value_name = "HOSTLIST", conflicts_with = "dumps", value_parser = expected_hosts)]
    hosts: Option<Expected>,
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
    runs: Runs,
    #[command(flatten)]
    gathering: Gathering,
}

fn expected_hosts(text: &str) -> Result<Expected, String> {
    if text == "all" {
        return Ok(Expected::All);
    }
    Hostlist::parse(text).map(Expected::Named).map_err(|error| error.message.clone())
}

impl Arguments {
    /// The declaration may follow the dumps, and is then told from them by its name.
    fn take_declaration_from_dumps(&mut self) {
        let is_declaration = |last: &PathBuf| {
            let is_odd =
                self.hwloc_xml.len() == 2 && self.hwloc_xml[0].extension() != last.extension();
            is_odd || is_kdl(last) || last.starts_with("std")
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
    if !arguments.runs.logs.is_empty() {
        let request =
            RunsRequest { fabric: arguments.cabling.fabric.as_deref(), strict: arguments.strict };
        return arguments.runs.run(&arguments.input, &request, arguments.all, console);
    }
    let formats: &[Format] =
        if arguments.reason { &[Format::Yaml] } else { &[Format::Yaml, Format::Prometheus] };
    console.allow_formats(formats)?;
    let judge = |snapshot: &Snapshot| judge(snapshot, arguments, console);
    if !arguments.snapshot.is_empty() {
        return judge(&records::read_snapshots(&arguments.snapshot, console)?);
    }
    if !arguments.hwloc_xml.is_empty() {
        return judge(&records::read_hosts(&arguments.hwloc_xml, console)?);
    }
    let probes =
        Probes { threads: !arguments.no_placement, accelerators: true, drains: arguments.reason };
    // Only rank 0 reads the declaration, and only once the others need not wait for it.
    this_host::observe_job(&arguments.gathering, probes, console, judge)
}

fn judge(snapshot: &Snapshot, arguments: &Arguments, console: &Console) -> Outcome {
    // Compiling tells which files are inputs, and the snapshot is worth saving even if it fails.
    let design = match arguments.input.compile(console) {
        Err(Failure::Errors(errors)) => console.report(&errors).and(Err(Failure::Rejected)),
        compiled => compiled,
    };
    arguments.gathering.save(snapshot, console)?;
    let design = design?;
    console.progress.begin("verifying");
    let request = HostRequest {
        selection: arguments.choice.selection(arguments.no_placement),
        expected: arguments.hosts.clone(),
        strict: arguments.strict,
        wrapper: super::bind::wrapper(&arguments.input, None, console),
    };
    let verdict = verify::hosts(&design, snapshot, &request)?;
    if arguments.reason {
        return super::print_reason(verdict.reason(), console);
    }
    super::print_verdict(&verdict, arguments.all, console)
}
