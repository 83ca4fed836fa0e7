//! `topoc design`.

use std::path::{Path, PathBuf};

use topoc_core::api::files::{self, DEFAULT_FILE};
use topoc_core::api::search::{self, MOST_BEST, MOST_TRIES, Request, USUAL_BEST, Wanted};
use topoc_core::api::{limits, values};

use super::cores::Cores;
use super::input::Settings;
use super::output::is_stdout;
use super::{Console, Failure, Outcome};

#[derive(clap::Args)]
pub struct Arguments {
    /// The parts, prices and requirements [default: cluster.kdl if there is one, else the presets]
    file: Option<PathBuf>,
    /// The kind of host
    #[arg(long, value_name = "NAME")]
    system: String,
    /// How many of them
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=i64::from(limits::COUNT)))]
    hosts: u32,
    /// The switch models to choose from [default: all]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    switch: Vec<String>,
    /// The most that a leaf may have. Higher tiers have none [default: 1:1]
    #[arg(long, value_name = "RATIO", value_parser = values::ratio)]
    oversubscription: Option<values::Number>,
    /// Allow rails that only the scale-up network joins
    #[arg(long)]
    rail_only: bool,
    /// Also try each NIC as two or four slower ports, in as many planes
    #[arg(long)]
    split_nics: bool,
    /// The group of NICs to cable, where the system has several
    #[arg(long, value_name = "GROUP")]
    nics: Option<String>,
    /// A figure to rank by; a further one breaks ties [default: the fabric's cost, or else its switches]
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true)]
    minimize: Vec<String>,
    /// How many designs to print
    #[arg(long, value_name = "N", default_value_t = USUAL_BEST, value_parser = clap::value_parser!(u32).range(1..=i64::from(MOST_BEST)))]
    best: u32,
    /// The most designs to compile [default: up to 1000, by their size]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=i64::from(MOST_TRIES)))]
    tries: Option<u32>,
    /// Print only the best, as a declaration to save beside FILE
    #[arg(long, conflicts_with = "best")]
    kdl: bool,
    #[command(flatten)]
    settings: Settings,
}

pub fn run(arguments: &Arguments, console: &Console) -> Outcome {
    console.allow_formats(&[])?;
    let Arguments { settings, system, .. } = arguments;
    let usual = Path::new(DEFAULT_FILE);
    // For `> cluster.kdl`, the shell has just made an empty one.
    let has_usual = usual.metadata().is_ok_and(|file| file.len() > 0);
    let file = arguments.file.as_deref().or(has_usual.then_some(usual));
    let is_output = file.is_some_and(is_stdout);
    let is_empty = |file: &Path| file.metadata().is_ok_and(|file| file.len() == 0);
    if let Some(file) = file.filter(|file| is_output && is_empty(file)) {
        let message =
            format!("{} is empty, since the output is redirected into it", file.display());
        return Err(Failure::usage(message, "restore it, and write the design into another file"));
    }
    if is_output && !arguments.kdl {
        let message = "the output is appended to the file of parts, and is no declaration";
        return Err(Failure::usage(message, "add `--kdl`, or write into another file"));
    }
    let parts = match file {
        Some(file) => files::declaration(file, console)?,
        None => search::presets_for(system),
    };
    let request = Request {
        system: system.clone(),
        hosts: arguments.hosts,
        switches: arguments.switch.clone(),
        oversubscription: arguments.oversubscription,
        rail_only: arguments.rail_only,
        split_nics: arguments.split_nics,
        nics: arguments.nics.clone(),
        minimize: arguments.minimize.clone(),
        best: Some(arguments.best),
        tries: arguments.tries,
        set: settings.values.clone(),
        wanted: match (arguments.kdl, is_output) {
            (false, _) => Wanted::Comparison,
            (true, false) => Wanted::Declaration,
            (true, true) => Wanted::Appendix,
        },
    };
    let parts = settings.with_libraries(parts, console);
    let warn = |warning: &_| _ = console.report(warning);
    let (answer, reports) = search::run(&parts, file, &request, &Cores(&console.progress), &warn)?;
    if !arguments.kdl {
        console.result(&answer, search::text)?;
    } else if let Some(best) = answer.designs.first() {
        console.print(&best.declaration)?;
    }
    reports.iter().try_for_each(|report| console.report(report))
}
