//! `topoc bind`.

use std::ffi::OsString;
use std::path::PathBuf;

use super::{Choice, Console, Failure, Outcome, this_host};
use crate::cli::input::Input;
use crate::cli::table;
use crate::limits::PER_HOST;
use crate::verify::binding::{Binding, BoundRank, Site, joined, shell_words};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    choice: Choice,
    /// Print only this launcher's flags, on one line
    #[arg(long, value_enum, conflicts_with = "command")]
    launcher: Option<Launcher>,
    /// For a job that holds only a part of each host: how many ranks run on it
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=i64::from(PER_HOST)))]
    ranks: Option<u32>,
    /// Take the host's hardware from this hwloc dump, not from libhwloc
    #[arg(long, value_name = "FILE")]
    assume_hwloc_xml: Option<PathBuf>,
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
    /// The mpiexec of HPE's PALS
    Pals,
}

pub fn run(arguments: &Arguments, console: &Console) -> Outcome {
    console.allow_formats(&[])?;
    let design = arguments.input.compile(console)?;
    let refuse = |error| super::refuse(error, &design, console);
    let (placement, system) =
        arguments.choice.selection(false).to_bind(&design.model).map_err(refuse)?;
    let dump = arguments.assume_hwloc_xml.as_deref().map(|file| super::read_dump(file, console));
    let assumed = dump.transpose()?.map(|dump| dump.hardware);
    let look = || this_host::surroundings(assumed.clone(), placement.accelerators.is_some());
    let found = (!arguments.command.is_empty()).then(look);
    let site = |ranks_on_part| Site {
        hardware: found.as_ref().and_then(|found| found.hardware.as_ref()).or(assumed.as_ref()),
        ranks_on_part,
        surroundings: found.as_ref(),
    };
    let mut wrapper = super::wrapper(&arguments.input, console);
    let flag = |file: &PathBuf| format!("--assume-hwloc-xml={}", file.display());
    wrapper.extend(arguments.assume_hwloc_xml.as_ref().map(flag));
    let bind = |ranks| Binding::new(placement, system, &wrapper, &site(ranks));
    // The last host of a job may get fewer ranks, and so a smaller part.
    let mut fewer = (1..arguments.ranks.filter(|_| found.is_some()).unwrap_or(0)).rev();
    let binding =
        bind(arguments.ranks).or_else(|error| fewer.find_map(|n| bind(Some(n)).ok()).ok_or(error));
    let binding = binding.map_err(refuse)?;
    console.report(&design.report(binding.warnings.clone()))?;
    if let [program, rest @ ..] = &arguments.command[..] {
        console.progress.end();
        return Err(Failure::CannotRun(this_host::start_rank(
            &binding,
            arguments.ranks.is_some(),
            program,
            rest,
        )));
    }
    let flags = match arguments.launcher {
        None => return console.result(&binding, |own| describe(own, arguments.ranks.is_some())),
        Some(Launcher::Srun) => &binding.srun,
        Some(Launcher::Mpirun) => &binding.mpirun,
        Some(Launcher::Mpiexec) => &binding.mpiexec,
        Some(Launcher::Pals) => &binding.pals,
    };
    console.result(flags, |flags| shell_words(flags) + "\n")
}

fn describe(binding: &Binding, is_part: bool) -> String {
    let row = |rank: &BoundRank| {
        let settings = rank.environment.iter().map(|(name, value)| format!("{name}={value}"));
        let cells = [
            rank.local_rank.to_string(),
            rank.cores.to_string(),
            rank.cpus.to_string(),
            joined(rank.accelerators.iter().copied(), ","),
            rank.nics.join(","),
            settings.collect::<Vec<_>>().join(" "),
        ];
        cells.map(|cell| if cell.is_empty() { "-".to_owned() } else { cell }).to_vec()
    };
    let header = ["local rank", "cores", "CPUs", "accelerators", "NIC", "environment"];
    let commands =
        ["srun", "mpirun", "mpiexec"].map(|name| binding.command(Some(name)) + " PROGRAM\n");
    if is_part {
        let head = format!("{} on a part of {}", binding.placement, binding.system);
        return format!(
            "{head}; each rank chooses among what the job gets\n\n{}",
            commands.concat()
        );
    }
    format!(
        "{} on {}; the ranks start at CPUs {}\n\n{}\n{}",
        binding.placement,
        binding.system,
        joined(binding.ranks.iter().filter_map(|rank| rank.cpus.first()), ","),
        table::render(&header, binding.ranks.iter().map(row)),
        commands.concat()
    )
}
