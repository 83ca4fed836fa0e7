//! Taking part in a job's gathering, as `observe` and `verify` both do.

use std::path::PathBuf;
use std::time::Duration;

use super::{Console, Failure, Outcome};
use crate::Report;
use crate::cli::output;
use crate::diagnostic::Diagnostic;
use crate::observe::{self, Meeting, Options, Snapshot, Transport};

/// So many ranks say that rank 0 is absent, in case it is not the only one.
const SPOKESMEN: u32 = 3;

#[derive(clap::Args)]
#[command(next_help_heading = "Gathering")]
pub struct Gathering {
    /// Keep what was seen, for `--snapshot`
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// How the ranks' records reach rank 0
    #[arg(long, value_enum, env = "TOPOC_GATHER", default_value_t = Transport::Auto)]
    gather: Transport,
    /// A folder that all hosts share [default: the home folder]
    #[arg(long, value_name = "DIR", env = "TOPOC_GATHER_DIR")]
    gather_dir: Option<PathBuf>,
    /// Wait so long for the last rank
    #[arg(long, value_name = "SECONDS", env = "TOPOC_TIMEOUT")]
    #[arg(default_value = "60", value_parser = seconds)]
    timeout: Duration,
    /// Open this MPI library, not the launcher's usual one
    #[arg(long, value_name = "FILE", env = "TOPOC_MPI_LIBRARY")]
    mpi_library: Option<String>,
    /// Open this OpenMP runtime, not the first that is found
    #[arg(long, value_name = "FILE", env = "TOPOC_OPENMP_LIBRARY")]
    openmp_library: Option<String>,
    /// Take every host's hardware from this hwloc dump, not from libhwloc
    #[arg(long, value_name = "FILE")]
    assume_hwloc_xml: Option<PathBuf>,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let number = text.strip_suffix('s').unwrap_or(text).parse::<f64>().ok();
    let number = number.filter(|seconds| (0.001..=86_400.0).contains(seconds));
    number.map(Duration::from_secs_f64).ok_or("give a number of seconds above 0, up to 86400")
}

impl Gathering {
    /// Observes the job, and calls `judge` on rank 0 alone.
    pub fn run(
        &self,
        (threads, accelerators): (bool, bool),
        console: &Console,
        judge: impl FnOnce(&Snapshot) -> Outcome,
    ) -> Outcome {
        let options = Options {
            threads,
            accelerators,
            transport: self.gather,
            mpi_library: self.mpi_library.clone(),
            openmp_library: self.openmp_library.clone(),
            directory: self.gather_dir.clone().or_else(std::env::home_dir).unwrap_or(".".into()),
            timeout: self.timeout,
            topology: self.assume_hwloc_xml.as_deref().map(super::read_dump).transpose()?,
        };
        let mut meeting = Meeting::default();
        let outcome = match observe::observe(&options, &mut meeting) {
            Ok(observe::Outcome::Collected(snapshot)) => {
                self.save(&snapshot).and_then(|()| judge(&snapshot))
            }
            Ok(observe::Outcome::Delivered) => Ok(()),
            Ok(observe::Outcome::Uncollected { rank }) if rank <= SPOKESMEN => {
                let message =
                    format!("rank {rank} waited in vain: rank 0 never reported, or had left");
                let error = Diagnostic::error("verify::missing-ranks", message);
                Err(console.reject(&Report::of(error.help(crate::verify::MISSING_RANK_HELP))))
            }
            Ok(observe::Outcome::Uncollected { .. }) => Err(Failure::Rejected),
            Err(error) => Err(Failure::CannotRun(error)),
        };
        if meeting.has_stuck_thread() {
            meeting.abort(console.finish(outcome));
        }
        outcome
    }

    pub fn save(&self, snapshot: &Snapshot) -> Outcome {
        let Some(path) = &self.save else { return Ok(()) };
        let json = serde_json::to_string(snapshot);
        let json = json.map_err(|error| Failure::cannot_write(path.display(), &error.into()))?;
        output::write_file(path, json + "\n")
    }
}
