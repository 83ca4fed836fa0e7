//! Binds this process as a rank, and runs the user's program in its place.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;

use topoc_core::api::bind::Binding;
use topoc_core::api::observe::IdSet;
use topoc_core::api::{Diagnostic, words};

use crate::{launcher, variable};

/// Replaces this process, and so returns only with an error.
pub fn start_rank(
    binding: &Binding,
    is_part: bool,
    program: &OsString,
    arguments: &[OsString],
) -> Diagnostic {
    let error =
        |message: String, help: &str| Diagnostic::error("placement::bind", message).help(help);
    let local_rank = match launcher::detect(&variable) {
        Ok(launch) => launch.map_or(Some(0), |launch| launch.local_rank),
        Err(error) => return error,
    };
    let Some(rank) = local_rank.and_then(|rank| binding.ranks.get(rank as usize)) else {
        let this_rank = local_rank.map_or("-".to_owned(), |rank| rank.to_string());
        let most = words::count(binding.ranks.len() as u64, "rank");
        let message =
            format!("this is local rank {this_rank}, but the placement has {most} on a host");
        return error(message, "start it with the flags that `topoc bind` prints");
    };
    let granted = variable("SLURM_GPUS_ON_NODE").and_then(|count| count.parse::<u32>().ok());
    let last_needed = binding.ranks.iter().flat_map(|rank| &rank.accelerators).max();
    if let Some(granted) = granted.filter(|granted| Some(granted) <= last_needed && !is_part) {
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
