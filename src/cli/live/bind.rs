//! `topoc bind`.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;

use super::{Choice, Console, Failure, Outcome};
use crate::cli::input::Input;
use crate::cli::table;
use crate::diagnostic::{Diagnostic, words};
use crate::observe::{self, launcher};
use crate::units::IdSet;
use crate::verify::binding::{Binding, BoundRank, joined, shell_words};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    choice: Choice,
    /// Print only this launcher's flags, on one line
    #[arg(long, value_enum, conflicts_with = "command")]
    launcher: Option<Launcher>,
    /// Under any launcher: bind this rank, set its environment, and run the command
    #[arg(last = true)]
    command: Vec<OsString>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Launcher {
    Srun,
    /// Open MPI's
    Mpirun,
    /// MPICH's
    Mpiexec,
}

pub fn run(arguments: &Arguments, console: &Console) -> Outcome {
    console.allow_formats(&[])?;
    let design = arguments.input.compile(console)?;
    let refuse = |error| super::refuse(error, &design, console);
    let (placement, system) =
        arguments.choice.selection(false).to_bind(&design.model).map_err(refuse)?;
    // A rank that binds itself can see how the kernel numbers its CPUs.
    let host = (!arguments.command.is_empty()).then(observe::this_host).and_then(Result::ok);
    let (wrapper, hardware) =
        (super::wrapper(&arguments.input), host.as_ref().map(|h| &h.hardware));
    let binding = Binding::new(placement, system, &wrapper, hardware).map_err(refuse)?;
    if let [program, rest @ ..] = &arguments.command[..] {
        return Err(Failure::CannotRun(start_rank(&binding, program, rest)));
    }
    let flags = match arguments.launcher {
        None => return console.result(&binding, describe),
        Some(Launcher::Srun) => &binding.srun,
        Some(Launcher::Mpirun) => &binding.mpirun,
        Some(Launcher::Mpiexec) => &binding.mpiexec,
    };
    console.result(flags, |flags| shell_words(flags) + "\n")
}

fn describe(binding: &Binding) -> String {
    let row = |rank: &BoundRank| {
        let settings = rank.environment.iter().map(|(name, value)| format!("{name}={value}"));
        let cells = [
            rank.local_rank.to_string(),
            rank.cores.to_string(),
            rank.cpus.to_string(),
            joined(rank.accelerators.iter().copied(), ","),
            rank.nic.clone().unwrap_or_default(),
            settings.collect::<Vec<_>>().join(" "),
        ];
        cells.map(|cell| if cell.is_empty() { "-".to_owned() } else { cell }).to_vec()
    };
    let header = ["local rank", "cores", "CPUs", "accelerators", "NIC", "environment"];
    let commands =
        ["srun", "mpirun", "mpiexec"].map(|name| binding.command(Some(name)) + " PROGRAM\n");
    format!(
        "{} on {}; the ranks start at CPUs {}\n\n{}\n{}",
        binding.placement,
        binding.system,
        joined(binding.ranks.iter().filter_map(|rank| rank.cpus.first()), ","),
        table::render(&header, binding.ranks.iter().map(row)),
        commands.concat()
    )
}

/// Replaces this process, and so returns only with an error.
fn start_rank(binding: &Binding, program: &OsString, arguments: &[OsString]) -> Diagnostic {
    let error =
        |message: String, help: &str| Diagnostic::error("placement::bind", message).help(help);
    let local_rank = match launcher::detect(&observe::variable) {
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
    if confine(&rank.cpus).is_none() {
        let message =
            format!("local rank {} may not use {}", rank.local_rank, rank.cpus.named("CPU"));
        return error(message, "give the job whole hosts, and compare them with `topoc verify`");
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
