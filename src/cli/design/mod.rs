//! `topoc design`.

mod text;

use std::path::{Path, PathBuf};

use self::text::text;
use super::cores::Cores;
use super::input::{DEFAULT_FILE, Settings, read_unit};
use super::{Console, Failure, Outcome};
use crate::diagnostic::{Diagnostic, words};
use crate::model::Model;
use crate::resolve::{Unit, constant, presets};
use crate::search::design::answer::Answer;
use crate::search::design::{Refusal, Request};
use crate::syntax::writing::Line;
use crate::syntax::{Value, quoted};
use crate::units::Number;
use crate::{Declaration, Report, limits};

const DRAFT: &str = "<design>";
const SWITCHES: &str = "std/switches";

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
    let file = arguments.file.as_deref().or(usual.exists().then_some(usual));
    let root = file.map_or_else(|| Ok(presets_with(system)), |file| read_unit(file, console))?;
    let declaration = settings.declaration(root, console);
    let (model, report) = declaration.resolve(declaration.root(), &settings.values);
    if report.has_errors() {
        return Err(console.reject(&report));
    }
    let root = declaration.root();
    let (name, preamble) = match file {
        Some(file) => {
            (file.with_file_name(DRAFT).display().to_string(), use_line(root, &model, settings))
        }
        None => (DRAFT.to_owned(), root.text.clone()),
    };
    let model = without_cluster(model, &declaration, (&name, &preamble), console)?;
    let request = Request {
        declaration: &declaration,
        model: &model,
        name,
        preamble,
        system,
        hosts: arguments.hosts,
        nics: arguments.nics.as_deref(),
        switches: &arguments.switch,
        oversubscription: arguments.oversubscription,
        is_rail_only: arguments.rail_only,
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
        (true, Some(best)) => console.print(&best.declaration)?,
        (true, None) => {
            for reason in answer.failed.iter().flat_map(|own| &own.reasons) {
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

/// A file that uses the switches, and the library that has the system.
fn presets_with(system: &str) -> Unit {
    let unit = |names: &[String]| Unit {
        name: "<presets>".to_owned(),
        text: names.iter().map(|name| format!("use {}\n", quoted(name))).collect(),
        is_preset: false,
    };
    let systems = |name: &String| {
        let declaration = Declaration::of(unit(std::slice::from_ref(name)));
        declaration.resolve(declaration.root(), &[]).0.systems
    };
    let names = presets::all().into_iter().map(|(name, _)| name);
    let libraries = Vec::from_iter(names.filter(|name| {
        !["std/clusters/", "std/xpk", SWITCHES].iter().any(|other| name.starts_with(other))
    }));
    // Without the system, all of them are there to suggest another.
    let found = libraries.iter().find(|name| systems(name).iter().any(|own| own.name == system));
    unit(&[found.map_or(&libraries[..], std::slice::from_ref), &[SWITCHES.to_owned()]].concat())
}

/// What a file beside `root` would say to use it, with its settings.
fn use_line(root: &Unit, model: &Model, settings: &Settings) -> String {
    let beside =
        || format!("./{}", Path::new(&root.name).file_name().unwrap_or_default().display());
    let line =
        Line::new("use").and(quoted(&if root.is_preset { root.name.clone() } else { beside() }));
    let is_set = |name: &String| settings.values.iter().any(|(own, _)| own == name);
    let set = model.parameters.iter().filter(|own| is_set(&own.name));
    let spelled = |value: &Value| match value {
        Value::Quantity(amount, unit) if unit.is_number() && amount.is_integer() => {
            amount.to_string()
        }
        other => quoted(&other.to_string()),
    };
    set.fold(line, |line, own| line.with(&own.name, Some(spelled(&own.value)))).indented(0)
}

/// A design takes the place of the file's own cluster, and of the floor and requirements within that.
fn without_cluster(
    mut model: Model,
    declaration: &Declaration,
    (name, preamble): (&str, &str),
    console: &Console,
) -> Outcome<Model> {
    let Some(cluster) = &model.cluster else { return Ok(model) };
    let text = format!("{preamble}cluster design {{}}");
    let (outside, _) =
        declaration.resolve(&Unit { name: name.to_owned(), text, is_preset: false }, &[]);
    let lost = [
        (outside.requirements.len() < model.requirements.len(), "requirements"),
        (outside.physical.floor.is_none() && model.physical.floor.is_some(), "floor"),
    ];
    let lost = Vec::from_iter(lost.into_iter().filter(|own| own.0).map(|own| own.1));
    if !lost.is_empty() {
        let message = format!(
            "a design does without the {} within cluster `{}`",
            words::list(lost),
            cluster.name
        );
        let help = "move what should hold for every design to the top level of the file";
        console.report(&Report::of(Diagnostic::warning("design::left-out", message).help(help)))?;
    }
    (model.requirements, model.physical) = (outside.requirements, outside.physical);
    Ok(model)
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
