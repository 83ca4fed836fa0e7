//! `topoc design`.

mod text;

use std::path::{Path, PathBuf};

use self::text::text;
use super::cores::Cores;
use super::input::{DEFAULT_FILE, Settings, read_unit};
use super::output::is_stdout;
use super::{Console, Failure, Outcome};
use crate::diagnostic::Diagnostic;
use crate::resolve::constant;
use crate::search::design::answer::Answer;
use crate::search::design::parts::{Parts, presets_with};
use crate::search::design::{Refusal, Request};
use crate::syntax::Value;
use crate::units::Number;
use crate::{Report, limits};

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
    /// The most that a leaf may have. Higher tiers have none
    #[arg(long, value_name = "RATIO", default_value = "1:1", value_parser = ratio)]
    oversubscription: Number,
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
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..=100))]
    best: u32,
    /// The most designs to compile [default: up to 1000, by their size]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    tries: Option<u32>,
    /// Print only the best, as a declaration to save beside FILE
    #[arg(long, conflicts_with = "best")]
    kdl: bool,
    #[command(flatten)]
    settings: Settings,
}

fn ratio(text: &str) -> Result<Number, &'static str> {
    let is_plain =
        |ratio: Number| (1..=1_000_000).contains(ratio.numer()) && *ratio.denom() <= 1_000_000;
    match constant(text) {
        Ok(Value::Quantity(ratio, unit)) if unit.is_number() && is_plain(ratio) => Ok(ratio),
        _ => Err("write a ratio such as 3:1"),
    }
}

pub fn run(arguments: &Arguments, console: &Console) -> Outcome {
    console.allow_formats(&[])?;
    let Arguments { settings, system, .. } = arguments;
    let usual = Path::new(DEFAULT_FILE);
    // For `> cluster.kdl`, the shell has just made an empty one.
    let has_usual = usual.metadata().is_ok_and(|file| file.len() > 0);
    let file = arguments.file.as_deref().or(has_usual.then_some(usual));
    let is_output = file.is_some_and(is_stdout);
    if let Some(file) = file
        && is_output
        && file.metadata().is_ok_and(|file| file.len() == 0)
    {
        let message =
            format!("{} is empty, since the output is redirected into it", file.display());
        return Err(Failure::usage(message, "restore it, and write the design into another file"));
    }
    let root = file.map_or_else(|| Ok(presets_with(system)), |file| read_unit(file, console))?;
    let declaration = settings.declaration(root, console);
    let parts = Parts::read(&declaration, file, &settings.values)
        .map_err(|errors| console.reject(&errors))?;
    parts.left_out.iter().try_for_each(|warning| console.report(&Report::of(warning.clone())))?;
    if is_output && parts.model.cluster.is_some() {
        let message = "the output is appended to the file of parts, which has a cluster already";
        return Err(Failure::usage(message, "write the design into another file"));
    }
    // A design that is appended to its parts must not use them too.
    let needless = if is_output { parts.preamble.clone() } else { String::new() };
    let request = Request {
        declaration: &declaration,
        model: &parts.model,
        name: parts.name,
        preamble: parts.preamble,
        system,
        hosts: arguments.hosts,
        nics: arguments.nics.as_deref(),
        switches: &arguments.switch,
        oversubscription: arguments.oversubscription,
        is_rail_only: arguments.rail_only,
        may_split_nics: arguments.split_nics,
        minimize: &arguments.minimize,
        best: if arguments.kdl { 1 } else { arguments.best as usize },
        tries: arguments.tries.map(|tries| tries as usize),
        is_timed: !arguments.kdl,
    };
    let (answer, reports) =
        request.search(&Cores(&console.progress)).map_err(|refusal| match refusal {
            Refusal::Usage(error) => Failure::CannotRun(error),
            Refusal::Rejected(report) => console.reject(&report),
        })?;
    match (arguments.kdl, answer.designs.first()) {
        (false, _) => console.result(&answer, text)?,
        (true, Some(best)) => {
            console.print(best.declaration.strip_prefix(&needless).unwrap_or(&best.declaration))?;
            if let Some(tie) = text::tie(&answer) {
                let note =
                    Diagnostic::note("design::tie", tie).help("without `--kdl`, it shows both");
                console.report(&Report::of(note))?;
            }
        }
        (true, None) => {
            for reason in answer.failed.iter().flat_map(|failed| &failed.reasons) {
                console.report(&Report::of(Diagnostic::note(reason.code, &reason.message)))?;
            }
        }
    }
    reports.iter().try_for_each(|report| console.report(report))?;
    console.report(&Report::of(match unproven(&answer) {
        Some(note) => note,
        None => return Ok(()),
    }))
}

fn unproven(answer: &Answer) -> Option<Diagnostic> {
    let lower = match answer.gap {
        Some(gap) => format!("be up to {:.1}% lower", (gap * 1000.0).ceil() / 10.0),
        None => "be better".to_owned(),
    };
    let message = format!(
        "this is the best of {} designs that were tried, and another may {lower}",
        answer.tried
    );
    let note = Diagnostic::note("design::unproven", message)
        .help("raise `--tries`, or narrow the search with `--switch`");
    (!answer.proven && !answer.designs.is_empty()).then_some(note)
}
