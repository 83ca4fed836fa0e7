//! The commands that look at real hosts.

mod bind;
mod cabling;
mod job;
mod observe;
mod runs;
#[cfg_attr(not(feature = "probes"), path = "no_probes.rs")]
mod this_host;
mod verify;

pub use this_host::scan;
use topoc_core::api::layout;
use topoc_core::api::verify::{self as check, Selection, TextOptions};

use super::{Console, Failure, Format, Outcome};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print the cores, GPUs and NIC of each rank of a job
    Observe(observe::Arguments),
    /// Check hosts, a running job, cables or measured speeds against a declaration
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

/// With `in_full`, the text leaves nothing out for brevity.
fn print_verdict(verdict: &dyn check::Outcome, in_full: bool, console: &Console) -> Outcome {
    let colour = anstream::AutoStream::choice(&std::io::stdout()) != anstream::ColorChoice::Never;
    let printed = match console.format {
        Format::Yaml => console.print(&layout::yaml(&verdict.data())),
        Format::Prometheus => console.print(&verdict.metrics()),
        Format::Json => console.result(&verdict.data(), |_| String::new()),
        Format::Github => console.report(&verdict.findings()),
        _ => console.print(&verdict.text(TextOptions { colour, in_full })),
    };
    // A gate must fail even if nobody reads its output.
    if verdict.is_ok() { printed } else { Err(Failure::Rejected) }
}

/// For `--reason`. Having one is a failure.
fn print_reason(reason: Option<String>, console: &Console) -> Outcome {
    let line = |_: &_| reason.as_ref().map_or(String::new(), |reason| format!("{reason}\n"));
    let printed = console.result(&serde_json::json!({"schema": 1, "reason": reason}), line);
    if reason.is_none() { printed } else { Err(Failure::Rejected) }
}
