//! `topoc bind`.

use std::ffi::OsString;

use super::{Choice, Console, Failure, Outcome, this_host};
use crate::cli::input::Input;
use crate::cli::table;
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
    let host = (!arguments.command.is_empty()).then(this_host::scan).and_then(Result::ok);
    let (wrapper, hardware) =
        (super::wrapper(&arguments.input), host.as_ref().map(|h| &h.hardware));
    let binding = Binding::new(placement, system, &wrapper, hardware).map_err(refuse)?;
    if let [program, rest @ ..] = &arguments.command[..] {
        console.progress.end();
        return Err(Failure::CannotRun(this_host::start_rank(&binding, program, rest)));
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
