//! What needs the host that topoc runs on, and so the `probes` feature.

use topoc_core::api::observe::Snapshot;
use topoc_core::api::{records, verify};
use topoc_probe::{self as probe, OpenTransports, Options};
pub use topoc_probe::{start_rank, surroundings, this_host as scan};

use super::job::{Gathering, Probes, Transport};
use super::{Console, Failure, Outcome};
use crate::Report;
use crate::cli::Format;

/// So many ranks say that rank 0 is absent, in case it is not the only one.
const RANKS_THAT_REPORT_ABSENCE: u32 = 3;

/// Observes the job, and calls `judge` on rank 0 alone.
pub fn observe_job(
    gathering: &Gathering,
    probes: Probes,
    console: &Console,
    judge: impl FnOnce(&Snapshot) -> Outcome,
) -> Outcome {
    let read_dump = |file| records::read_dump(file, console);
    let options = Options {
        threads: probes.threads,
        accelerators: probes.accelerators,
        transport: match gathering.gather {
            Transport::Auto => probe::Transport::Auto,
            Transport::Mpi => probe::Transport::Mpi,
            Transport::Directory => probe::Transport::Directory,
        },
        mpi_library: gathering.mpi_library.clone(),
        openmp_library: gathering.openmp_library.clone(),
        directory: gathering.gather_dir.clone().or_else(std::env::home_dir).unwrap_or(".".into()),
        timeout: gathering.timeout,
        topology: gathering.assume_hwloc_xml.as_deref().map(read_dump).transpose()?,
    };
    let mut transports = OpenTransports::default();
    console.progress.begin("observing the job");
    let outcome = match probe::observe(&options, &mut transports) {
        Ok(probe::Outcome::Collected(snapshot)) => judge(&snapshot),
        Ok(probe::Outcome::Delivered) => Ok(()),
        Ok(probe::Outcome::Uncollected { rank }) if rank <= RANKS_THAT_REPORT_ABSENCE => {
            let message = format!("rank {rank} waited in vain: rank 0 never reported, or had left");
            Err(verify::missing_ranks(message).into())
        }
        Ok(probe::Outcome::Uncollected { .. }) => Err(Failure::Rejected),
        Err(error) if probes.drains && transports.has_hung => {
            super::print_reason(Some(format!("topoc: [{}] {}", error.code, error.message)), console)
        }
        Err(error) if console.format == Format::Prometheus && transports.has_hung => {
            console.print(&verify::metrics_of_a_hang()).and(Err(Report::of(error).into()))
        }
        Err(error) => Err(Failure::CannotRun(error)),
    };
    if transports.is_fragile() {
        transports.abort(console.finish(outcome));
    }
    outcome
}
