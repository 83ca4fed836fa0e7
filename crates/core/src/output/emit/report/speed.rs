//! The report's estimates: bus bandwidth against size, and how busy each tier is.

use indexmap::IndexSet;

use super::page::html;
use crate::diagnostic::words::clip;
use crate::diagnostic::{Diagnostic, Sink};
use crate::emit::Job;
use crate::emit::document::Block;
use crate::emit::estimates::{Comparison, percent};
use crate::emit::svg::{Drawing, INK, MUTED, Svg, WIDTH, colour, round_step};
use crate::estimate::{
    Alone, Collective, Curve, Estimate, Estimates, Options, Pattern, Request, Session, Work,
};
use crate::units::{exact_size, significant};

pub const OPTION: &str = "estimate";
/// Beyond so many ranks, estimates would take far longer than the rest of the report.
const RANKS_BY_DEFAULT: u32 = 16_384;
/// A reduce-scatter takes as long as an all-gather.
const COLLECTIVES: [Collective; 3] =
    [Collective::AllReduce, Collective::AllGather, Collective::AllToAll];
/// Powers of two.
const SIZES: std::ops::RangeInclusive<u32> = 10..=34;
const TABLE_SIZE: u64 = 1 << 30;
const MOST_COLUMNS: usize = 8;
const LEFT: f64 = 130.0;

pub fn section(job: &Job) -> Result<String, Diagnostic> {
    let plan = job.plan()?;
    let ranks = plan.topologies[0].members.endpoints;
    let heading = || Block::Heading("estimated speed".to_owned());
    let without =
        |reason: &str| Ok(html(&[heading(), Block::Line(format!("Not estimated: {reason}."))]));
    match job.flag(OPTION)? {
        Some(false) => return Ok(String::new()),
        None if ranks > RANKS_BY_DEFAULT => {
            let reason = format!("beyond {RANKS_BY_DEFAULT} ranks it takes --option {OPTION}=true");
            return without(&reason);
        }
        _ => {}
    }
    let (session, notes) = (Session { model: job.model, plan, workers: &Alone }, Sink::default());
    let curves =
        match session.curves(&COLLECTIVES.map(Pattern::of_all), &Options::default(), &notes) {
            Ok(curves) => curves,
            Err(error) => return without(&error.message),
        };
    let estimates = curves.iter().map(|curve| curve.at(TABLE_SIZE)).collect();
    let mut page = html(&[heading()])
        + &bandwidths(&curves).to_svg()
        + &loads_and_table(Estimates { estimates, total: None });
    for workload in job.model.foremost_workloads() {
        page += &html(&[Block::Heading(format!("workload {}", workload.name))]);
        let request = Request::new(Work::Workload(Some(workload.name.clone())));
        page += &match session.estimate(&request, &notes) {
            Ok(estimates) => loads_and_table(estimates),
            Err(error) => html(&[Block::Line(format!("Not estimated: {}.", error.message))]),
        };
    }
    let notes =
        notes.finish().0.into_iter().map(|note| Block::Line(format!("Note: {}.", note.message)));
    Ok(page + &html(&notes.collect::<Vec<_>>()))
}

fn loads_and_table(estimates: Estimates) -> String {
    let drawing = loads(&estimates.estimates).to_svg();
    let table = html(&Comparison { designs: vec![(String::new(), estimates)] }.blocks());
    format!("{drawing}<div class=\"times\">\n{table}</div>\n")
}

fn bandwidths(curves: &[Curve]) -> Drawing {
    let (top, bottom, right) = (40.0, 300.0, WIDTH - 40.0);
    let series: Vec<Vec<Estimate>> =
        curves.iter().map(|curve| SIZES.map(|power| curve.at(1 << power)).collect()).collect();
    let rates = series.iter().flatten().map(|estimate| estimate.busbw_gbytes_per_second);
    let most = rates.fold(1e-9, f64::max);
    let tick = round_step(most / 5.0);
    let ticks = (most / tick).ceil();
    let x = |power: u32| {
        LEFT + (right - LEFT) * f64::from(power - SIZES.start())
            / f64::from(SIZES.end() - SIZES.start())
    };
    let y = |rate: f64| bottom - (bottom - top) * rate / (ticks * tick);
    let mut svg = Svg::default();
    svg.text((12.0, 14.0), "start", INK, "bus bandwidth, GB/s");
    for rate in (0..=ticks as u32).map(|nth| f64::from(nth) * tick) {
        svg.line((LEFT, y(rate)), (right, y(rate)), 0.0, MUTED, 0.3);
        svg.text((LEFT - 10.0, y(rate)), "end", MUTED, &significant(rate));
    }
    SIZES.step_by(2).for_each(|power| {
        svg.text((x(power), bottom + 18.0), "middle", MUTED, &exact_size(1 << power))
    });
    for (paint, points) in (0..).map(colour).zip(&series) {
        let at =
            |estimate: &Estimate| (x(estimate.bytes.ilog2()), y(estimate.busbw_gbytes_per_second));
        points.windows(2).for_each(|pair| svg.band(at(&pair[0]), at(&pair[1]), 2.5, paint));
        for estimate in points {
            let rate = significant(estimate.busbw_gbytes_per_second);
            let size = exact_size(estimate.bytes);
            let title = format!("{size}: {rate} GB/s by {}", estimate.algorithm.word());
            svg.node(at(estimate), (4.0, 4.0), (paint, paint), &title);
        }
    }
    let key = |(paint, collective): (_, Collective)| ((paint, paint), collective.word().to_owned());
    svg.legend((LEFT + 40.0, 14.0), (0..).map(colour).zip(COLLECTIVES).map(key));
    svg.finish(bottom + 40.0, "Estimated bus bandwidth against the size of a rank's buffer")
}

/// One row for each tier, the highest on top, and one column for each collective.
fn loads(estimates: &[Estimate]) -> Drawing {
    let estimates = &estimates[..estimates.len().min(MOST_COLUMNS)];
    let tiers: IndexSet<&String> =
        estimates.iter().flat_map(|estimate| estimate.tier_loads.keys()).collect();
    let (width, height) = (((WIDTH - LEFT - 40.0) / estimates.len() as f64).min(220.0), 28.0);
    let x = |column: usize| LEFT + width * (column as f64 + 0.5);
    let mut svg = Svg::default();
    let title = "How long each tier's busiest link works, as a part of the transfer";
    svg.text((12.0, 14.0), "start", INK, title);
    for (column, estimate) in estimates.iter().enumerate() {
        let heading = format!("{} of {}", estimate.collective.word(), estimate.group);
        svg.text((x(column), 40.0), "middle", INK, &heading);
    }
    for (row, &tier) in tiers.iter().rev().enumerate() {
        let y = 66.0 + height * row as f64;
        svg.text((12.0, y), "start", INK, &clip(tier, 14));
        for (column, estimate) in estimates.iter().enumerate() {
            let Some(&load) = estimate.tier_loads.get(tier) else { continue };
            let fill = format!("hsl({:.0} 90% {:.0}%)", 50.0 - 40.0 * load, 95.0 - 33.0 * load);
            svg.node((x(column), y), (width - 4.0, height - 4.0), (&fill, "white"), tier);
            svg.text((x(column), y), "middle", INK, &percent(load));
        }
    }
    svg.finish(60.0 + height * tiers.len() as f64, "The load of each tier")
}
