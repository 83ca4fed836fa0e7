//! `topoc bind`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;

use topoc_core::api::bind::{self, Request, shell_words};
use topoc_core::api::limits::PER_HOST;
use topoc_core::api::records;

use super::{Choice, Console, Outcome, this_host};
use crate::cli::input::Input;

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

/// The start of a `topoc bind` command that reads the same files.
pub fn wrapper(input: &Input, dump: Option<&Path>, console: &Console) -> Vec<String> {
    let Input { file, settings } = input;
    bind::command(console.program.as_ref(), file, &settings.values, &settings.include, dump)
}

impl Arguments {
    fn decode(&mut self) {
        let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let Input { file, settings } = &mut self.input;
        let others = settings.include.iter_mut().chain(&mut self.assume_hwloc_xml);
        for path in others.chain([file]) {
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
    let dump = arguments.assume_hwloc_xml.as_deref();
    let scan = dump.map(|file| records::read_dump(file, console)).transpose()?;
    let request = Request {
        selection: arguments.choice.selection(false),
        ranks: arguments.ranks,
        assumed: scan.map(|scan| scan.hardware),
        wrapper: &wrapper(&arguments.input, dump, console),
        look: if arguments.command.is_empty() { None } else { Some(this_host::surroundings) },
    };
    let bound = bind::run(&design, &request)?;
    console.report(&bound.warnings())?;
    if let [program, rest @ ..] = &arguments.command[..] {
        console.progress.end();
        let is_part = arguments.ranks.is_some();
        return Err(this_host::start_rank(&bound.binding, is_part, program, rest).into());
    }
    let (flags, warnings) = bound.flags(match arguments.launcher {
        None => return console.result(&bound.binding, |_| bound.text()),
        Some(Launcher::Srun) => bind::Launcher::Srun,
        Some(Launcher::Mpirun) => bind::Launcher::Mpirun,
        Some(Launcher::Mpiexec) => bind::Launcher::Mpiexec,
        Some(Launcher::Pals) => bind::Launcher::Pals,
        Some(Launcher::Torchrun) => bind::Launcher::Torchrun,
    });
    console.report(&warnings)?;
    console.result(&flags, |flags| shell_words(flags) + "\n")
}
