//! The commands that look at real hosts.

mod bind;
mod cabling;
mod job;
mod observe;
mod table;
mod verify;

use std::path::Path;

use super::input::{Input, read_text};
use super::{Console, Failure, Outcome};
use crate::diagnostic::{Diagnostic, words};
use crate::observe::hwloc::{self, Topology, XML_BYTES};
use crate::observe::{SNAPSHOT_BYTES, Snapshot};
use crate::verify::Selection;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print the cores, GPUs and NIC of each rank of a job
    Observe(observe::Arguments),
    /// Check hosts and a running job against a declaration
    Verify(Box<verify::Arguments>),
    /// Print the launcher flags that realize a placement, or start a rank in its place
    Bind(bind::Arguments),
}

pub fn run(command: Command, console: &Console) -> Outcome {
    match command {
        Command::Observe(arguments) => observe::run(&arguments, console),
        Command::Verify(arguments) => verify::run(&arguments, console),
        Command::Bind(arguments) => bind::run(&arguments, console),
    }
}

/// `topoc import hwloc`: a declaration of the host in `file`, or of this one.
pub fn draft_system(file: Option<&Path>) -> Outcome<String> {
    let this_host = || crate::observe::this_host().map_err(Failure::CannotRun);
    Ok(crate::import::hwloc::draft(&file.map_or_else(this_host, read_dump)?))
}

#[derive(clap::Args)]
struct Choice {
    /// Take every host to be this system
    #[arg(long, value_name = "NAME")]
    system: Option<String>,
    /// Use this placement, where there are several
    #[arg(long, value_name = "NAME")]
    placement: Option<String>,
}

impl Choice {
    fn selection(&self, no_placement: bool) -> Selection {
        Selection { system: self.system.clone(), placement: self.placement.clone(), no_placement }
    }
}

/// The start of a `topoc bind` command that reads the same declaration.
fn wrapper(input: &Input) -> Vec<String> {
    let program = std::env::args_os().next().unwrap_or("topoc".into());
    let head = [program.display().to_string(), "bind".to_owned(), input.file.display().to_string()];
    let values = input.settings.values.iter().map(|(name, value)| format!("--set={name}={value}"));
    let folders = input.settings.include.iter().map(|folder| format!("-I{}", folder.display()));
    head.into_iter().chain(values).chain(folders).collect()
}

fn read_dump(file: &Path) -> Outcome<Topology> {
    hwloc::parse(&read_text(file, XML_BYTES)?).map_err(|error| in_file(file, &error))
}

fn read_snapshot(file: &Path) -> Outcome<Snapshot> {
    Snapshot::parse(&read_text(file, SNAPSHOT_BYTES)?).map_err(|error| in_file(file, &error))
}

fn in_file(file: &Path, error: &Diagnostic) -> Failure {
    let named = Diagnostic::error(error.code, format!("{}: {}", file.display(), error.message));
    Failure::CannotRun(named.help(error.help.clone().unwrap_or_default()))
}

fn print_yaml(value: &impl serde::Serialize, console: &Console) -> Outcome {
    console.print(&crate::emit::yaml(value))
}

/// An error about the declaration has status 1, and one about the arguments status 2.
fn refuse(error: Diagnostic, design: &crate::Design, console: &Console) -> Failure {
    match error.labels.is_empty() {
        true => Failure::CannotRun(error),
        false => console.reject(&design.report(vec![error])),
    }
}

/// Missing ranks are the likelier cause where there are any, and are reported as such.
fn require_hardware(snapshot: &Snapshot) -> Outcome {
    if !snapshot.hardware.is_empty() || !snapshot.missing_ranks().is_empty() {
        return Ok(());
    }
    let message = format!("no host's hardware was read: {}", words::list(&snapshot.notes));
    let help = "install hwloc 2 on the hosts (Debian's libhwloc15, Red Hat's hwloc-libs), \
                or add its folder to LD_LIBRARY_PATH";
    Err(Failure::CannotRun(Diagnostic::error("observe::probe", message).help(help)))
}
