//! `topoc bind`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::{Choice, Console, Failure, Outcome, this_host};
use crate::cli::input::Input;
use crate::cli::table;
use crate::diagnostic::{Diagnostic, words};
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
    /// The other arguments are percent-encoded, so that a shell does not split them
    #[arg(long, hide = true)]
    encoded: bool,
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
    Torchrun,
}

/// All that a shell may split, expand or leave quoted after `$(topoc bind ...)`.
const UNSAFE: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'=')
    .remove(b':')
    .remove(b',')
    .remove(b'.')
    .remove(b'+')
    .remove(b'/');

/// The start of a `topoc bind` command that reads the same files.
pub fn wrapper(input: &Input, dump: Option<&Path>, console: &Console) -> Vec<String> {
    let mut words = vec![input.file.display().to_string()];
    words.extend(input.settings.values.iter().map(|(name, value)| format!("--set={name}={value}")));
    words.extend(input.settings.include.iter().map(|folder| format!("-I{}", folder.display())));
    words.extend(dump.map(|file| format!("--assume-hwloc-xml={}", file.display())));
    let mut encoded: Vec<String> =
        words.iter().map(|word| utf8_percent_encode(word, UNSAFE).to_string()).collect();
    if encoded != words {
        encoded.push("--encoded".to_owned());
    }
    [vec![console.program.display().to_string(), "bind".to_owned()], encoded].concat()
}

impl Arguments {
    fn decode(&mut self) {
        let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let Input { file, settings } = &mut self.input;
        for path in
            [file].into_iter().chain(&mut settings.include).chain(&mut self.assume_hwloc_xml)
        {
            *path = decoded(&path.to_string_lossy()).into();
        }
        for (_, value) in &mut settings.values {
            *value = decoded(value);
        }
    }
}

pub fn run(mut arguments: Arguments, console: &Console) -> Outcome {
    if arguments.encoded {
        arguments.decode();
    }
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
    let wrapper = wrapper(&arguments.input, arguments.assume_hwloc_xml.as_deref(), console);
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
        None => {
            return console
                .result(&binding, |binding| describe(binding, arguments.ranks.is_some()));
        }
        Some(Launcher::Srun) => &binding.srun,
        Some(Launcher::Mpirun) => &binding.mpirun,
        Some(Launcher::Mpiexec) => &binding.mpiexec,
        Some(Launcher::Pals) => &binding.pals,
        Some(Launcher::Torchrun) => &binding.torchrun,
    };
    let mut warnings = Vec::new();
    if let Some(word) = flags.iter().find(|word| shell_words(std::slice::from_ref(word)) != **word)
    {
        let message = format!(
            "{} needs its quotes, which `$(topoc bind ...)` does not remove",
            words::quote(word)
        );
        let help =
            "run the command through `eval`, or use a path and names without blanks and signs";
        warnings.push(Diagnostic::warning("placement::bind", message).help(help));
    }
    if let (Some(Launcher::Torchrun), Some(share)) = (arguments.launcher, placement.accelerators)
        && !placement.by_local_rank
    {
        let message = "each rank will see only its own accelerators, counted from 0";
        let help = "most PyTorch programs pick one by LOCAL_RANK; for those, state `by=local-rank`";
        warnings.push(Diagnostic::warning("placement::bind", message).at(share.span).help(help));
    }
    console.report(&design.report(warnings))?;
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
