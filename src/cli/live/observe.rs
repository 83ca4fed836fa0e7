//! `topoc observe`, which takes hpcat's flags.

use std::path::PathBuf;

use topoc_core::api::observe::{self, Affinity, Look, Palette, Parts, Rank, Snapshot};
use topoc_core::api::{Diagnostic, layout, limits, records, verify};

use super::job::{Gathering, Probes};
use super::{Console, Outcome};
use crate::cli::Format;

#[derive(clap::Args)]
#[command(version)]
pub struct Arguments {
    /// Show OpenMP threads [default: if OMP_NUM_THREADS is above 1]
    #[arg(long, conflicts_with = "disable_omp")]
    enable_omp: bool,
    /// Do not show OpenMP threads
    #[arg(long)]
    disable_omp: bool,
    /// Do not show NICs
    #[arg(long)]
    disable_nic: bool,
    /// Do not look at accelerators
    #[arg(long)]
    disable_accel: bool,
    /// Do not show fabric groups
    #[arg(long)]
    disable_fabric: bool,
    /// Do not give hints
    #[arg(long)]
    disable_hints: bool,
    /// Leave out the lines above and below the table
    #[arg(long)]
    no_banner: bool,
    /// Colour the table for a dark terminal
    #[arg(short = 'c', long, conflicts_with = "enable_color_light")]
    enable_color_dark: bool,
    /// Colour the table for a light terminal
    #[arg(long)]
    enable_color_light: bool,
    /// Also say how the job was observed
    #[arg(short, long)]
    verbose: bool,
    /// The same as `--format yaml`
    #[arg(short, long)]
    yaml: bool,
    /// Fit the table to so many columns [default: the terminal's, else COLUMNS, else 120]
    #[arg(long, value_name = "N")]
    width: Option<u16>,
    /// Show a saved snapshot, not this job
    #[arg(long, value_name = "FILE", conflicts_with = "assume_hwloc_xml")]
    snapshot: Option<PathBuf>,
    /// Print help
    #[arg(short = '?', long, action = clap::ArgAction::HelpShort)]
    usage: Option<bool>,
    #[command(flatten)]
    gathering: Gathering,
}

pub fn run(arguments: &Arguments, console: &Console) -> Outcome {
    console.allow_formats(&[Format::Yaml])?;
    let gathering = &arguments.gathering;
    let save_and_show = |snapshot: &Snapshot| {
        gathering.save(snapshot, console)?;
        show(snapshot, arguments, console)
    };
    if let Some(file) = &arguments.snapshot {
        return save_and_show(&records::read_snapshot(file, console)?);
    }
    // Threads are probed even where they are not shown, so that a snapshot can be verified.
    let (threads, accelerators) = (!arguments.disable_omp, !arguments.disable_accel);
    let probes = Probes { threads, accelerators, drains: false };
    super::this_host::observe_job(gathering, probes, console, save_and_show)
}

fn show(snapshot: &Snapshot, arguments: &Arguments, console: &Console) -> Outcome {
    let variable = |name| std::env::var(name).ok();
    let outermost = |list: String| list.split(',').next()?.trim().parse::<u32>().ok();
    let is_threaded = variable("OMP_NUM_THREADS").and_then(outermost).is_some_and(|n| n > 1);
    let parts = Parts {
        threads: !arguments.disable_omp && (arguments.enable_omp || is_threaded),
        nics: !arguments.disable_nic,
        accelerators: !arguments.disable_accel,
        fabric: !arguments.disable_fabric,
        hints: !arguments.disable_hints,
    };
    let threads: u64 = snapshot.ranks().map(Rank::thread_count).sum();
    if parts.threads && threads > u64::from(limits::LISTED) {
        let message = format!("the job has more than {} threads to list", limits::LISTED);
        let error = Diagnostic::error("limit::count", message);
        return Err(error.help("leave them out with `--disable-omp`").into());
    }
    let affinity = Affinity::new(snapshot, parts);
    let palette = match (arguments.enable_color_dark, arguments.enable_color_light) {
        (true, _) => Palette::DARK,
        (_, true) => Palette::LIGHT,
        _ => Palette::PLAIN,
    };
    let terminal = || terminal_size::terminal_size_of(std::io::stdout()).map(|(width, _)| width.0);
    let widths = [arguments.width, terminal(), variable("COLUMNS").and_then(|n| n.parse().ok())];
    let width = widths.into_iter().flatten().find(|&width| width > 0).unwrap_or(120);
    let look = Look { width, palette, banner: !arguments.no_banner, verbose: arguments.verbose };
    let printed = match arguments.yaml || console.format == Format::Yaml {
        true => console.print(&layout::yaml(&affinity)),
        false => console.result(&affinity, |affinity| observe::render(affinity, snapshot, &look)),
    };
    verify::require_hardware(snapshot)?;
    let notes = snapshot.notes.iter().take(8).map(|note| Diagnostic::note("observe::note", note));
    console.report(&notes.collect())?;
    if affinity.missing_ranks.is_empty() {
        return printed;
    }
    let message = format!("{} never reported", affinity.missing_ranks.named("rank"));
    Err(verify::missing_ranks(message).into())
}
