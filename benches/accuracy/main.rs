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
use self::fit::{FREE_FIGURES, Fit, LARGE};
use self::measured::{ACCELERATORS, Series};

const SMALL: u64 = (64 << 10) + 1;
const BANDS: [Range<u64>; 4] = [LARGE..u64::MAX, 0..LARGE, SMALL..LARGE, 0..SMALL];
const SIMAI_GOAL: f64 = 0.1;

struct Point<'a> {
    series: &'a Series,
    bytes: u64,
    /// Estimated over measured time.
    ratio: f64,
    /// The same for NCCL's tuner.
    tuners_ratio: Option<f64>,
}

fn main() {
    let series = measured::all();
    let sources: BTreeSet<&str> = series.iter().map(|series| series.source.as_str()).collect();
    let fit = Fit::new(&series.iter().collect::<Vec<_>>());
    let fitted: Vec<Point> = series.iter().flat_map(|series| points(&fit, series)).collect();
    let left_out = |source: &&str| {
        let (unseen, seen): (Vec<_>, Vec<_>) =
            series.iter().partition(|series| series.source == *source);
        let fit = Fit::new(&seen);
        unseen.into_iter().flat_map(|series| points(&fit, series)).collect::<Vec<_>>()
    };
    let unseen: Vec<Point> = sources.iter().flat_map(left_out).collect();

    let mut table = "| | Rows | From 256 MiB | Below 256 MiB | Of those, above 64 KiB | Up to 64 KiB |\n|---|---|---|---|---|---|\n".to_owned();
    let shared = || unseen.iter().filter(|point| point.tuners_ratio.is_some());
    let of_the_tuner: Vec<Point> =
        shared().filter_map(|point| Some(Point { ratio: point.tuners_ratio?, ..*point })).collect();
    table += &row("**NCCL's tuner**", of_the_tuner.iter());
    table += &row("**topoc on the same rows**", shared());
    table += &row("**topoc on all rows**", unseen.iter());
    for source in &sources {
        table += &row(source, unseen.iter().filter(|point| point.series.source == *source));
    }
    table += &row("**Fitted to all, as in the presets**", fitted.iter());
    let runs = simai::runs();
    let in_simai = Errors::of(runs.iter().map(|run| run.ratio));
    let misses = simai_table(&runs, &in_simai);
    table += &format!("\nThe fit has {FREE_FIGURES} free figures.\n");
    println!("{table}\n{misses}");
    if std::env::args().any(|argument| argument == "--series") {
        series.iter().for_each(|series| {
            print!(
                "{}",
                row(&series.name, unseen.iter().filter(|point| point.series.name == series.name))
            )
        });
    }

    update("docs/accuracy.md", |text| {
        between(&between(text, "measured", &table), "simulated", &misses)
    });
    update("docs/accuracy.svg", |_| {
        plot::svg(unseen.iter().map(|point| (point.series.accelerator, point.bytes, point.ratio)))
    });
    for preset in ["crates/core/presets/nvidia.kdl", "crates/core/presets/amd.kdl"] {
        update(preset, |text| with_figures(text, &fit, &series));
    }
    update("crates/core/src/fabric/estimate/measured.rs", |text| {
        with_networks(text, &fit, &series[0])
    });
    assert!(errors(unseen.iter(), &BANDS[0]).percentile(50) <= 0.1);
    for (band, percent) in [(&BANDS[0], 50), (&BANDS[0], 90), (&BANDS[1], 50)] {
        let tuners = errors(of_the_tuner.iter(), band).percentile(percent);
        assert!(errors(shared(), band).percentile(percent) < tuners);
    }
    assert!(in_simai.percentile(50) <= SIMAI_GOAL);
}

fn points<'a>(fit: &Fit, series: &'a Series) -> impl Iterator<Item = Point<'a>> + use<'a> {
    fit.ratios(series).zip(&series.points).map(move |((bytes, ratio), (_, seconds))| {
        let tuners_ratio = series.of_the_tuner.get(&bytes).map(|predicted| predicted / seconds);
        Point { series, bytes, ratio, tuners_ratio }
    })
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
        let runs = || series.iter().filter(|series| ACCELERATORS[series.accelerator] == name);
        let network =
            if runs().all(|series| series.is_on_slingshot) { "slingshot" } else { "verbs" };
        let overheads = fit.overheads(runs().next_back().unwrap(), false);
        let property = |&figure: &Overhead| match figure.spell(overheads[figure]) {
            value if value.ends_with('s') => format!("{}=\"{value}\"", figure.word()),
            value => format!("{}={value}", figure.word()),
        };
        let figures = Overhead::ALL.iter().filter(|figure| !figure.is_of_the_network());
        let properties: Vec<String> = figures.map(property).collect();
        let rows = [&properties[..3], &properties[3..7], &properties[7..]].map(|row| row.join(" "));
        text += &format!("nccl accelerator {name} network={network} {}\n", rows.join(" \\\n    "));
    }
    text
}

/// Replaces the constants at the end of the file.
fn with_networks(file: &str, fit: &Fit, series: &Series) -> String {
    let mut text = file[..file.find("pub const").unwrap()].to_owned();
    for (name, is_slingshot) in [("VERBS", false), ("SLINGSHOT", true)] {
        let overheads = fit.overheads(series, is_slingshot);
        let figures = Overhead::ALL.iter().filter(|figure| figure.is_of_the_network());
        let values = Vec::from_iter(figures.map(|&figure| format!("{:.2e}", overheads[figure])));
        text += &format!("pub const {name}: [f64; 4] = [{}];\n", values.join(", "));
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
