//! What needs the host that topoc runs on, and so the `probes` feature.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;

use super::job::{Gathering, Probes, Transport};
use super::{Console, Failure, Outcome};
use crate::Report;
use crate::cli::Format;
use crate::diagnostic::{Diagnostic, words};
use crate::observe::Snapshot;
use crate::probe::{self, Meeting, Options, launcher};
use crate::units::IdSet;
use crate::verify::binding::Binding;
use crate::verify::{Code, MISSING_RANK_HELP, metrics_of_a_hang};

pub use crate::probe::{surroundings, this_host as scan};

/// So many ranks say that rank 0 is absent, in case it is not the only one.
const RANKS_THAT_REPORT_ABSENCE: u32 = 3;

/// Observes the job, and calls `judge` on rank 0 alone.
pub fn observe_job(
    gathering: &Gathering,
    probes: Probes,
    console: &Console,
    judge: impl FnOnce(&Snapshot) -> Outcome,
) -> Outcome {
    let read_dump = |file| super::read_dump(file, console);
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
    let mut meeting = Meeting::default();
    console.progress.begin("observing the job");
    let outcome = match probe::observe(&options, &mut meeting) {
        Ok(probe::Outcome::Collected(snapshot)) => judge(&snapshot),
        Ok(probe::Outcome::Delivered) => Ok(()),
        Ok(probe::Outcome::Uncollected { rank }) if rank <= RANKS_THAT_REPORT_ABSENCE => {
            let message = format!("rank {rank} waited in vain: rank 0 never reported, or had left");
            let error = Diagnostic::error(Code::MissingRanks.name(), message);
            Err(console.reject(&Report::of(error.help(MISSING_RANK_HELP))))
        }
        Ok(probe::Outcome::Uncollected { .. }) => Err(Failure::Rejected),
        Err(error) if probes.drains && meeting.has_hung() => {
            super::print_reason(Some(format!("topoc: [{}] {}", error.code, error.message)), console)
        }
        Err(error) if console.format == Format::Prometheus && meeting.has_hung() => {
            console.print(&metrics_of_a_hang()).and(Err(console.reject(&Report::of(error))))
        }
        Err(error) => Err(Failure::CannotRun(error)),
    };
    if meeting.is_fragile() {
        meeting.abort(console.finish(outcome));
    }
    outcome
}

/// Replaces this process, and so returns only with an error.
pub fn start_rank(
    binding: &Binding,
    is_part: bool,
    program: &OsString,
    arguments: &[OsString],
) -> Diagnostic {
    let error =
        |message: String, help: &str| Diagnostic::error("placement::bind", message).help(help);
    let local_rank = match launcher::detect(&probe::variable) {
        Ok(launch) => launch.map_or(Some(0), |launch| launch.local_rank),
        Err(error) => return error,
    };
    let Some(rank) = local_rank.and_then(|rank| binding.ranks.get(rank as usize)) else {
        let (own, most) = (
            crate::emit::document::optional(local_rank),
            words::count(binding.ranks.len() as u64, "rank"),
        );
        let message = format!("this is local rank {own}, but the placement has {most} on a host");
        return error(message, "start it with the flags that `topoc bind` prints");
    };
    let granted = probe::variable("SLURM_GPUS_ON_NODE").and_then(|count| count.parse::<u32>().ok());
    let needed = binding.ranks.iter().flat_map(|own| &own.accelerators).max().map(|last| last + 1);
    if let Some((granted, _)) =
        granted.zip(needed).filter(|(granted, needed)| granted < needed && !is_part)
    {
        let message = format!("the job holds only {} of this host", words::count(granted, "GPU"));
        return error(message, "ask for all of them, or pass `--ranks` for a part of a host");
    }
    if confine(&rank.cpus).is_none() {
        let message =
            format!("local rank {} may not use {}", rank.local_rank, rank.cpus.named("CPU"));
        return error(message, "give the job whole hosts, or pass `--ranks` for a part of one");
    }
    let mut command = std::process::Command::new(program);
    if rank.environment.contains_key("ROCR_VISIBLE_DEVICES") {
        // These would count within the devices that it leaves.
        command.env_remove("HIP_VISIBLE_DEVICES").env_remove("CUDA_VISIBLE_DEVICES");
    }
    let failure = command.args(arguments).envs(&binding.environment).envs(&rank.environment).exec();
    error(format!("cannot run {}: {failure}", program.display()), "check its path")
}

/// `None` unless the process now runs on exactly `cpus`: a cgroup narrows a mask without a word.
#[cfg(target_os = "linux")]
fn confine(cpus: &IdSet) -> Option<()> {
    use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};
    let mut mask = CpuSet::new();
    for cpu in cpus.iter() {
        mask.set(Some(cpu as usize).filter(|&cpu| cpu < CpuSet::MAX_CPU)?);
    }
    sched_setaffinity(None, &mask).ok()?;
    (sched_getaffinity(None).ok()? == mask).then_some(())
}

#[cfg(not(target_os = "linux"))]
fn confine(_: &IdSet) -> Option<()> {
    None
}
