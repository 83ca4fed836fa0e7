//! The flags of a job's gathering, which `observe` and `verify` share.

use std::path::PathBuf;
use std::time::Duration;

use super::{Console, Failure, Outcome};
use crate::cli::kinds::Kind;
use crate::cli::output;
use topoc_core::api::observe::Snapshot;

/// What each rank looks at, besides its cores.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "probes"), expect(dead_code))]
pub struct Probes {
    pub threads: bool,
    pub accelerators: bool,
    /// Whether a driver that hangs is a reason to drain the host, and not an error.
    pub drains: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Transport {
    /// MPI where a library fits the launcher, else the directory
    Auto,
    /// MPI, or an error
    Mpi,
    /// Files in a shared directory
    Directory,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Gathering")]
pub struct Gathering {
    /// Keep what was seen, for `--snapshot`
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// How the ranks' records reach rank 0
    #[arg(long, value_enum, env = "TOPOC_GATHER", default_value_t = Transport::Auto)]
    pub gather: Transport,
    /// A folder that all hosts share [default: the home folder]
    #[arg(long, value_name = "DIR", env = "TOPOC_GATHER_DIR")]
    pub gather_dir: Option<PathBuf>,
    /// Wait so long for the last rank
    #[arg(long, value_name = "SECONDS", env = "TOPOC_TIMEOUT")]
    #[arg(default_value = "60", value_parser = seconds)]
    pub timeout: Duration,
    /// Open this MPI library, not the launcher's usual one
    #[arg(long, value_name = "FILE", env = "TOPOC_MPI_LIBRARY")]
    pub mpi_library: Option<String>,
    /// Open this OpenMP runtime, not the first that is found
    #[arg(long, value_name = "FILE", env = "TOPOC_OPENMP_LIBRARY")]
    pub openmp_library: Option<String>,
    /// Take every host's hardware from this hwloc dump, not from libhwloc
    #[arg(long, value_name = "FILE")]
    pub assume_hwloc_xml: Option<PathBuf>,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let number = text.strip_suffix('s').unwrap_or(text).parse::<f64>().ok();
    let number = number.filter(|seconds| (0.001..=86_400.0).contains(seconds));
    number.map(Duration::from_secs_f64).ok_or("give a number of seconds above 0, up to 86400")
}

impl Gathering {
    pub fn save(&self, snapshot: &Snapshot, console: &Console) -> Outcome {
        let Some(path) = &self.save else { return Ok(()) };
        let json = serde_json::to_string(snapshot);
        let json = json.map_err(|error| Failure::cannot_write(path.display(), &error.into()))?;
        output::write_file(path, json + "\n", Kind::Snapshot, console)
    }
}
