//! `topoc estimate`.

use std::path::PathBuf;

use clap::builder::PossibleValuesParser;
use clap::value_parser;

use super::cores::Cores;
use super::input::{DEFAULT_FILE, Settings};
use super::workload::one_of;
use super::{Console, Failure, Format, Outcome, table, workload};
use crate::diagnostic::Diagnostic;
use crate::emit::estimates::Comparison;
use crate::emit::{document, write_json};
use crate::estimate::{
    self, Algorithm, Collective, Estimates, Library, Options, Pattern, Request, Routing, Work,
};
use crate::resolve::{FromValue, constant};
use crate::units::{Probability, Size, Time, to_f64};

/// Enough for a median, and quick on a large fabric.
const USUAL_TRIALS: u32 = 20;
const AUTO: &str = "auto";

#[derive(clap::Args)]
pub struct Arguments {
    /// Paths, or presets such as std/clusters/superpod-h100
    #[arg(default_value = DEFAULT_FILE)]
    files: Vec<PathBuf>,
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    work: WorkFlags,
    #[command(flatten)]
    model: ModelFlags,
    #[command(flatten)]
    chance: ChanceFlags,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Work")]
struct WorkFlags {
    /// Time this declared workload [default: the only one]
    #[arg(long, value_name = "NAME", conflicts_with = "collective")]
    workload: Option<String>,
    /// Time these collectives, in place of a declared workload
    #[arg(long, value_name = "A,B", value_delimiter = ',', requires = "size", value_parser = workload::collectives())]
    collective: Vec<Collective>,
    /// A rank's whole buffer, as nccl-tests prints it, such as 1MiB,1GiB
    #[arg(long, value_name = "S,T", value_delimiter = ',', requires = "collective", value_parser = workload::size)]
    size: Vec<Size>,
    /// The ranks in each group [default: all that the stride leaves]
    #[arg(long, value_name = "N", requires = "collective", value_parser = value_parser!(u32).range(1..))]
    group: Option<u32>,
    /// How far apart the ranks of a group are [default: 1]
    #[arg(long, value_name = "K", requires = "collective", value_parser = value_parser!(u32).range(1..))]
    stride: Option<u32>,
    /// Run on the first N ranks only
    #[arg(long, value_name = "N")]
    ranks: Option<u32>,
    /// Run on this fabric [default: the first that holds a step's groups]
    #[arg(long, value_name = "NAME")]
    fabric: Option<String>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Model")]
struct ModelFlags {
    /// Whose schedules and overheads to assume [default: nccl where the accelerator has figures]
    #[arg(long, value_parser = one_of(Library::ALL, Library::word))]
    library: Option<Library>,
    /// How to run the collectives; auto takes the fastest
    #[arg(long, default_value = AUTO, value_parser = PossibleValuesParser::new([AUTO].into_iter().chain(Algorithm::ALL.iter().map(|own| own.word()))))]
    algorithm: String,
    /// How the fabric chooses paths [default: its routing=, or adaptive; ecmp for simai]
    #[arg(long, value_parser = one_of(Routing::ALL, Routing::word))]
    routing: Option<Routing>,
    /// SimAI's AS_SEND_LAT, such as 3us [default: 6us]
    #[arg(long, value_name = "TIME", value_parser = time)]
    send_latency: Option<f64>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Chance")]
struct ChanceFlags {
    /// Let some parts fail: links=0.01, switches=0.05, link-count=3, or switch-count=1,tier=spine
    #[arg(long, value_name = "PART=AMOUNT", value_parser = failure)]
    fail: Vec<Fail>,
    /// Draw the failures and hashes so many times [default with --fail: 20]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    trials: Option<u32>,
    /// Of the first trial; the next has one more
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u32,
}

fn time(text: &str) -> Result<f64, &'static str> {
    let time = constant(text).ok().and_then(|value| Time::from_value(&value).ok());
    time.map(Time::seconds).ok_or("give a time with its unit, such as 3us")
}

#[derive(Clone)]
enum Fail {
    Share(estimate::Failure),
    Count(estimate::CountedFailure),
}

fn failure(text: &str) -> Result<Fail, &'static str> {
    let form = "write links=SHARE, switches=SHARE, link-count=N or switch-count=N, and to keep it \
                to one tier add ,tier=NAME";
    let pairs: Option<Vec<_>> = text.split(',').map(|pair| pair.trim().split_once('=')).collect();
    let ((part, amount), tier) = match pairs.ok_or(form)?[..] {
        [part] => (part, None),
        [part, ("tier", tier)] | [("tier", tier), part] => (part, Some(tier.to_owned())),
        _ => return Err(form),
    };
    let of_switches = part.starts_with("switch");
    match part {
        "link-count" | "switch-count" => {
            let count = amount.parse().map_err(|_| "a count is a whole number")?;
            Ok(Fail::Count(estimate::CountedFailure { of_switches, count, tier }))
        }
        "links" | "switches" => {
            let share =
                constant(amount).ok().and_then(|value| Probability::from_value(&value).ok());
            let share = share.map(|share| to_f64(share.0)).filter(|&share| share < 1.0).ok_or(
                "a share is a number from 0 to below 1, such as 0.01 for 1%; to fail so many parts, \
                 write link-count=N or switch-count=N",
            )?;
            Ok(Fail::Share(estimate::Failure { of_switches, share, tier }))
        }
        _ => Err(form),
    }
}

impl Arguments {
    fn request(&self) -> Outcome<Request> {
        let Self { work, model, chance, .. } = self;
        if model.send_latency.is_some() && model.library != Some(Library::Simai) {
            return Err(Failure::usage("only SimAI has a send latency", "add `--library simai`"));
        }
        let mut failures = Vec::new();
        let mut counted_failures = Vec::new();
        for fail in chance.fail.iter().cloned() {
            match fail {
                Fail::Share(failure) => failures.push(failure),
                Fail::Count(failure) => counted_failures.push(failure),
            }
        }
        let pattern = |&collective| Pattern {
            collective,
            group: work.group,
            stride: work.stride.unwrap_or(1),
        };
        let sizes = work.size.iter().map(|size| size.0).collect();
        Ok(Request {
            work: match &work.collective[..] {
                [] => Work::Workload(work.workload.clone()),
                collectives => Work::Each(collectives.iter().map(pattern).collect(), sizes),
            },
            options: Options {
                library: model.library,
                algorithm: Algorithm::ALL.iter().copied().find(|own| own.word() == model.algorithm),
                routing: model.routing,
                seed: chance.seed,
                ranks: work.ranks,
                fabric: work.fabric.clone(),
                send_latency: model.send_latency,
            },
            failures,
            counted_failures,
            trials: chance.trials.or(chance.fail.first().map(|_| USUAL_TRIALS)),
        })
    }
}

pub fn run(arguments: &Arguments, console: &Console) -> Outcome {
    console.allow_formats(&[Format::Markdown, Format::Csv])?;
    let request = arguments.request()?;
    let mut comparison = Comparison::default();
    for file in &arguments.files {
        let design = arguments.settings.compile_to_estimate(file, console)?;
        let name = file.display().to_string();
        console.progress.begin(format!("estimating {name}"));
        let of_design = |report: crate::Report| match arguments.files.len() {
            1 => report,
            _ => {
                design.report(report.diagnostics.into_iter().map(|own| own.about(&name)).collect())
            }
        };
        let answer = design.estimate(&request, &Cores(&console.progress));
        let (estimates, notes) = answer.map_err(|errors| console.reject(&of_design(errors)))?;
        console.report(&of_design(notes))?;
        comparison.designs.push((name, estimates));
    }
    let mut rows = comparison.designs.iter().flat_map(|(_, answer)| &answer.estimates);
    let ChanceFlags { trials, fail, .. } = &arguments.chance;
    if trials.is_some() && fail.is_empty() && !rows.any(|row| row.routing == Routing::Ecmp) {
        let help = "add `--fail links=0.01` or `--routing ecmp`";
        return Err(Failure::usage("nothing differs between the trials", help));
    }
    let libraries = |(_, own): &(String, Estimates)| own.estimates.first().map(|row| row.library);
    if comparison.designs.windows(2).any(|pair| libraries(&pair[0]) != libraries(&pair[1])) {
        let message =
            "the designs are timed under different libraries, so their times do not compare";
        let warning = Diagnostic::warning("estimate::ideal", message);
        console.report(&crate::Report::of(
            warning.help("add `--library ideal`, or give each accelerator figures"),
        ))?;
    }
    match console.format {
        Format::Json => console.stream(|out| write_json(out, &comparison.json())),
        Format::Csv => {
            console.report(&crate::Report::of(Diagnostic::note(
                "estimate::assumed",
                Comparison::left_out(),
            )))?;
            console.stream(|out| comparison.write_csv(out))
        }
        Format::Markdown => console.print(&document::markdown(&comparison.blocks())),
        _ => console.print(&table::lay_out(&comparison.blocks())),
    }
}
