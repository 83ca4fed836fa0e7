//! The commands that look at real hosts.

mod bind;
mod cabling;
mod job;
mod observe;
mod records;
mod table;
#[cfg_attr(not(feature = "probes"), path = "no_probes.rs")]
mod this_host;
mod verify;

use std::path::{Path, PathBuf};

pub use records::read_snapshot;

use self::records::read_dump;
use super::{Console, Failure, Format, Outcome};
use crate::diagnostic::{Diagnostic, words};
use crate::observe::Snapshot;
use crate::verify::{Selection, TextOptions, Verdict};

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
        Command::Verify(arguments) => verify::run(*arguments, console),
        Command::Bind(arguments) => bind::run(arguments, console),
    }
}

/// `topoc import hwloc`: a declaration of what the hosts in `files` share, or of this host.
pub fn draft_system(files: &[PathBuf], console: &Console) -> Outcome<String> {
    let hosts = match files {
        [] => vec![(String::new(), this_host::scan().map_err(Failure::CannotRun)?)],
        _ => records::named(records::read_dumps(files, console)?),
    };
    crate::import::host::hwloc::draft(&hosts).map_err(Failure::CannotRun)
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

pub fn in_file(file: &Path, error: &Diagnostic) -> Failure {
    let named = Diagnostic::error(error.code, format!("{}: {}", file.display(), error.message));
    Failure::CannotRun(named.help(error.help.clone().unwrap_or_default()))
}

fn print_yaml(value: &impl serde::Serialize, console: &Console) -> Outcome {
    console.print(&crate::emit::yaml(value))
}

/// With `in_full`, the text leaves nothing out for brevity.
fn print_verdict(
    verdict: &dyn Verdict,
    design: &crate::Design,
    in_full: bool,
    console: &Console,
) -> Outcome {
    let sources = &design.warnings().sources;
    let colour = anstream::AutoStream::choice(&std::io::stdout()) != anstream::ColorChoice::Never;
    let printed = match console.format {
        Format::Yaml => print_yaml(&verdict.data(sources), console),
        Format::Prometheus => console.print(&verdict.metrics()),
        Format::Json => console.result(&verdict.data(sources), |_| String::new()),
        Format::Github => console.report(&design.report(verdict.findings().diagnostics())),
        _ => console.print(&verdict.text(sources, TextOptions { colour, in_full })),
    };
    // A gate must fail even if nobody reads its output.
    if verdict.findings().is_ok() { printed } else { Err(Failure::Rejected) }
}

/// For `--reason`. Having one is a failure.
fn print_reason(reason: Option<String>, console: &Console) -> Outcome {
    let line = |_: &_| reason.as_ref().map_or(String::new(), |reason| format!("{reason}\n"));
    let printed = console.result(&serde_json::json!({"schema": 1, "reason": reason}), line);
    if reason.is_none() { printed } else { Err(Failure::Rejected) }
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
