//! Fits the presets' `nccl` figures, and measures the error of `topoc estimate`.
//!
//! `cargo bench --bench accuracy` rewrites those figures, the tables of `docs/accuracy.md` and its
//! plot. With `-- --check` it writes nothing, and fails if one of them is out of date. Either fails
//! if an error is above its goal.

mod data;
mod fit;
mod measured;
#[path = "../../tests/support/paths.rs"]
mod paths;
mod plot;
mod simai;

use std::collections::BTreeSet;
use std::ops::Range;

use topoc::estimate::Overhead;

use self::data::Errors;
use self::fit::{Fit, LARGE};
use self::measured::{ACCELERATORS, Series};

const SMALL: u64 = (64 << 10) + 1;
const BANDS: [Range<u64>; 4] = [LARGE..u64::MAX, 0..LARGE, SMALL..LARGE, 0..SMALL];
const SIMAI_GOAL: f64 = 0.1;

struct Point<'a> {
    series: &'a Series,
    bytes: u64,
    /// Estimated over measured time.
    ratio: f64,
}

fn main() {
    let series = measured::all();
    let sources: BTreeSet<&str> = series.iter().map(|own| own.source.as_str()).collect();
    let fit = Fit::new(&series.iter().collect::<Vec<_>>());
    let fitted: Vec<Point> = series.iter().flat_map(|own| points(&fit, own)).collect();
    let left_out = |source: &&str| {
        let (unseen, seen): (Vec<_>, Vec<_>) = series.iter().partition(|own| own.source == *source);
        let fit = Fit::new(&seen);
        unseen.into_iter().flat_map(|own| points(&fit, own)).collect::<Vec<_>>()
    };
    let unseen: Vec<Point> = sources.iter().flat_map(left_out).collect();

    let mut table = "| | Rows | From 256 MiB | Below 256 MiB | Of those, above 64 KiB | Up to 64 KiB |\n|---|---|---|---|---|---|\n".to_owned();
    table += &row("**Each source left out in turn**", unseen.iter());
    let like_the_tuner = unseen.iter().filter(|point| point.series.suits_the_tuner);
    table += &row("**The same without all-to-all and EFA**", like_the_tuner);
    for source in &sources {
        table += &row(source, unseen.iter().filter(|point| point.series.source == *source));
    }
    table += &row("**Fitted to all, as in the presets**", fitted.iter());
    let runs = simai::runs();
    let in_simai = Errors::of(runs.iter().map(|run| run.ratio));
    let misses = simai_table(&runs, &in_simai);
    println!("{table}\n{misses}");
    if std::env::args().any(|argument| argument == "--series") {
        series.iter().for_each(|own| {
            print!(
                "{}",
                row(&own.name, unseen.iter().filter(|point| point.series.name == own.name))
            )
        });
    }

    update("docs/accuracy.md", |text| {
        between(&between(text, "measured", &table), "simulated", &misses)
    });
    update("docs/accuracy.svg", |_| {
        plot::svg(unseen.iter().map(|own| (own.series.accelerator, own.bytes, own.ratio)))
    });
    for preset in ["presets/nvidia.kdl", "presets/amd.kdl"] {
        update(preset, |text| with_figures(text, &fit, &series));
    }
    assert!(errors(unseen.iter(), &BANDS[0]).percentile(50) <= 0.1);
    assert!(errors(unseen.iter(), &BANDS[1]).percentile(50) <= 0.3);
    assert!(in_simai.percentile(50) <= SIMAI_GOAL);
}

fn points<'a>(fit: &Fit, series: &'a Series) -> impl Iterator<Item = Point<'a>> + use<'a> {
    fit.ratios(series).map(move |(bytes, ratio)| Point { series, bytes, ratio })
}

fn errors<'a>(points: impl Iterator<Item = &'a Point<'a>>, band: &Range<u64>) -> Errors {
    Errors::of(points.filter(|point| band.contains(&point.bytes)).map(|point| point.ratio))
}

fn row<'a>(name: &str, points: impl Iterator<Item = &'a Point<'a>> + Clone) -> String {
    let cells = BANDS.map(|band| errors(points.clone(), &band).cell());
    format!("| {name} | {} | {} |\n", points.count(), cells.join(" | "))
}

fn simai_table(runs: &[simai::Run], errors: &Errors) -> String {
    let mut text = format!(
        "Over {} runs, the median error and the 90th percentile are {}.\n\n",
        errors.count(),
        errors.cell()
    );
    text += "| Missed by over 10% | Estimate | With other hashes | SimAI's own runs | Cause |\n|---|---|---|---|---|\n";
    for run in runs.iter().filter(|run| (run.ratio - 1.0).abs() > SIMAI_GOAL) {
        let range = |[low, high]: [f64; 2]| match high - low < 0.005 {
            true => "same".to_owned(),
            false => format!("{low:.2} to {high:.2}"),
        };
        let is_within = |ours: [f64; 2], theirs: [f64; 2]| {
            ours[0] <= theirs[1] * (1.0 + SIMAI_GOAL) && ours[1] >= theirs[0] * (1.0 - SIMAI_GOAL)
        };
        let cause = match run.ratio {
            ratio if is_within([ratio; 2], run.spread) => "spread",
            _ if is_within(run.ratios_by_hash, run.spread) => "hash",
            _ if run.is_limited_by_nvlink => "NVLink",
            ratio if ratio < 1.0 => "congestion",
            _ => "overlap",
        };
        text += &format!(
            "| {} | {:.2} | {} | {} | {cause} |\n",
            run.name,
            run.ratio,
            range(run.ratios_by_hash),
            range(run.spread)
        );
    }
    text
}

/// Replaces what stands between two comments that hold `marker`.
fn between(text: &str, marker: &str, new: &str) -> String {
    let marker = format!("<!-- {marker} -->\n");
    let [before, _, after] = text.split(&marker).collect::<Vec<_>>()[..] else {
        panic!("{marker}")
    };
    [before, new, after].join(&marker)
}

/// Replaces each `nccl accelerator` node.
fn with_figures(preset: &str, fit: &Fit, series: &[Series]) -> String {
    let (mut text, mut lines) = (String::new(), preset.lines());
    while let Some(mut line) = lines.next() {
        let Some(name) =
            line.strip_prefix("nccl accelerator ").and_then(|rest| rest.split(' ').next())
        else {
            text += &format!("{line}\n");
            continue;
        };
        while line.ends_with('\\') {
            line = lines.next().unwrap();
        }
        let own = || series.iter().filter(|own| ACCELERATORS[own.accelerator] == name);
        let overheads =
            fit.overheads(own().next_back().unwrap(), own().all(|own| own.is_on_slingshot));
        let property = |&figure: &Overhead| match figure.spell(overheads[figure]) {
            value if value.ends_with('s') => format!("{}=\"{value}\"", figure.word()),
            value => format!("{}={value}", figure.word()),
        };
        let properties: Vec<String> = Overhead::ALL.iter().map(property).collect();
        let rows = [&properties[..5], &properties[5..9], &properties[9..]].map(|row| row.join(" "));
        text += &format!("nccl accelerator {name} {}\n", rows.join(" \\\n    "));
    }
    text
}

fn update(path: &str, change: impl FnOnce(&str) -> String) {
    let old = std::fs::read_to_string(paths::repository(path)).unwrap();
    let new = change(&old);
    if std::env::args().any(|argument| argument == "--check") {
        assert!(old == new, "{path} is out of date: run `cargo bench --bench accuracy`");
    } else if old != new {
        std::fs::write(paths::repository(path), new).unwrap();
    }
}
