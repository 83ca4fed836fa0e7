//! `topoc estimate`.

use std::path::PathBuf;

use clap::builder::PossibleValuesParser;
use clap::value_parser;

use topoc_core::api::estimate::{Comparer, Comparison};
use topoc_core::api::files::DEFAULT_FILE;
use topoc_core::api::{Diagnostic, layout, values};

use super::cores::Cores;
use super::input::Settings;
use super::workload::one_of;
use super::{Console, Format, Outcome, workload};
use crate::estimate::{
    self, Algorithm, Collective, Library, Options, Order, Pattern, Request, Routing, Work,
};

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
    job: JobFlags,
    #[command(flatten)]
    model: ModelFlags,
    #[command(flatten)]
    chance: ChanceFlags,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Work")]
pub struct WorkFlags {
    /// Time this declared workload [default: the only one]
    #[arg(long, value_name = "NAME", conflicts_with = "collective")]
    workload: Option<String>,
    /// Time these collectives, in place of a declared workload
    #[arg(long, value_name = "A,B", value_delimiter = ',', requires = "size", value_parser = workload::collectives())]
    collective: Vec<Collective>,
    /// A rank's whole buffer, as nccl-tests prints it, such as 1MiB,1GiB
    #[arg(long, value_name = "S,T", value_delimiter = ',', requires = "collective", value_parser = values::bytes)]
    size: Vec<u64>,
    /// The ranks in each group [default: all that the stride leaves]
    #[arg(long, value_name = "N", requires = "collective", value_parser = value_parser!(u32).range(1..))]
    group: Option<u32>,
    /// How far apart the ranks of a group are [default: 1]
    #[arg(long, value_name = "K", requires = "collective", value_parser = value_parser!(u32).range(1..))]
    stride: Option<u32>,
    /// Run on this fabric [default: the first that holds a step's groups]
    #[arg(long, value_name = "NAME")]
    fabric: Option<String>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Job")]
struct JobFlags {
    /// Run on these hosts, in this order [default: the workload's, or all]
    #[arg(long, value_name = "HOSTLIST")]
    hosts: Option<String>,
    /// Take only the first N ranks of each scale-up domain
    #[arg(long, value_name = "N")]
    per_domain: Option<u32>,
    /// Take only the first N of those
    #[arg(long, value_name = "N")]
    ranks: Option<u32>,
    /// Keep the hosts as listed, shuffle the domains, or put near hosts together [default: listed]
    #[arg(long, value_parser = one_of(Order::ALL, Order::word))]
    order: Option<Order>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Model")]
pub struct ModelFlags {
    /// Whose schedules and overheads to assume [default: nccl where the accelerator has figures]
    #[arg(long, value_parser = one_of(Library::ALL, Library::word))]
    library: Option<Library>,
    /// How to run the collectives; auto takes the fastest
    #[arg(long, default_value = AUTO, value_parser = PossibleValuesParser::new([AUTO].into_iter().chain(Algorithm::ALL.iter().map(|algorithm| algorithm.word()))))]
    algorithm: String,
    /// How the fabric chooses paths [default: its routing=, or adaptive; ecmp for simai]
    #[arg(long, value_parser = one_of(Routing::ALL, Routing::word))]
    routing: Option<Routing>,
    /// SimAI's AS_SEND_LAT, such as 3us [default: 6us]
    #[arg(long, value_name = "TIME", value_parser = values::seconds)]
    send_latency: Option<f64>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Chance")]
struct ChanceFlags {
    /// Let some parts fail: links=0.01, switches=0.05, link-count=3, or switch-count=1,tier=spine
    #[arg(long, value_name = "PART=AMOUNT", value_parser = failure)]
    fail: Vec<Fail>,
    /// Draw the failures, hashes and shuffles so many times [default with --fail: 20]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    trials: Option<u32>,
    /// Of the first trial; the next has one more
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u32,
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
            let share = values::share(amount).filter(|&share| share < 1.0).ok_or(
                "a share is a number from 0 to below 1, such as 0.01 for 1%; to fail so many parts, \
                 write link-count=N or switch-count=N",
            )?;
            Ok(Fail::Share(estimate::Failure { of_switches, share, tier }))
        }
        _ => Err(form),
    }
}

impl WorkFlags {
    /// `None` where no flag chooses any.
    pub fn work(&self) -> Option<Work> {
        if self.collective.is_empty() {
            return Some(Work::Workload(Some(self.workload.clone()?)));
        }
        let (group, stride) = (self.group, self.stride.unwrap_or(1));
        let pattern = |&collective| Pattern { collective, group, stride };
        Some(Work::Each(self.collective.iter().map(pattern).collect(), self.size.clone()))
    }

    pub fn options(&self, model: &ModelFlags) -> Options {
        let mut options = Options::default();
        options.fabric.clone_from(&self.fabric);
        options.library = model.library;
        options.algorithm =
            Algorithm::ALL.iter().copied().find(|algorithm| algorithm.word() == model.algorithm);
        options.routing = model.routing;
        options.send_latency = model.send_latency;
        options
    }
}

impl Arguments {
    fn request(&self) -> Request {
        let Self { work, job, model, chance, .. } = self;
        let mut request = Request::new(work.work().unwrap_or(Work::Workload(None)));
        for fail in chance.fail.iter().cloned() {
            match fail {
                Fail::Share(failure) => request.failures.push(failure),
                Fail::Count(failure) => request.counted_failures.push(failure),
            }
        }
        request.trials = chance.trials;
        request.options = work.options(model);
        let options = &mut request.options;
        options.seed = chance.seed;
        options.hosts.clone_from(&job.hosts);
        options.per_domain = job.per_domain;
        options.ranks = job.ranks;
        options.order = job.order;
        request
    }
}

pub fn run(arguments: &Arguments, console: &Console) -> Outcome {
    console.allow_formats(&[Format::Markdown, Format::Csv])?;
    let mut comparer = Comparer::new(arguments.request(), arguments.files.len())?;
    for file in &arguments.files {
        let design = arguments.settings.compile_to_estimate(file, console)?;
        let name = file.display().to_string();
        console.progress.begin(format!("estimating {name}"));
        console.report(&comparer.add(&name, &design, &Cores(&console.progress))?)?;
    }
    let (comparison, warnings) = comparer.finish()?;
    console.report(&warnings)?;
    match console.format {
        Format::Json => console.stream(|out| layout::write_json(out, &comparison.json())),
        Format::Csv => {
            console.tell(Diagnostic::note("estimate::assumed", Comparison::left_out()))?;
            console.stream(|out| comparison.write_csv(out))
        }
        Format::Markdown => console.print(&layout::markdown(&comparison.blocks())),
        _ => console.print(&layout::text(&comparison.blocks())),
    }
}
