//! A sweep as a scatter plot, with its Pareto front.

use super::column::{in_plain_unit, in_words};
use super::sweep::{Row, Sweep};
use crate::diagnostic::{Diagnostic, words};
use crate::emit::svg::{INK, MUTED, Point, Svg, WIDTH, colour, round_step};
use crate::units::to_f64;

const HEIGHT: f64 = 600.0;
const CORNER: Point = (110.0, 60.0);
const SIZE: Point = (WIDTH - 150.0, HEIGHT - 120.0);
const LINE_HEIGHT: f64 = 14.0;
/// Of one character.
const LETTER_WIDTH: f64 = 6.5;

/// What one axis of the plot shows.
#[derive(Clone, Copy)]
enum Source {
    Column(usize),
    Parameter(usize),
}

/// Round numbers around some values.
struct Scale {
    low: f64,
    step: f64,
    steps: u32,
}

impl Scale {
    fn around(values: impl Iterator<Item = f64> + Clone) -> Self {
        let low = values.clone().fold(f64::INFINITY, f64::min);
        let high = values.fold(f64::NEG_INFINITY, f64::max);
        let rough = if high > low { high - low } else { high.abs().max(1e-9) } / 6.0;
        let step = round_step(rough);
        let first = (low / step - 0.1).floor().max(if low < 0.0 { f64::MIN } else { 0.0 });
        let steps = ((high / step + 0.1).ceil() - first).max(1.0) as u32;
        Self { low: first * step, step, steps }
    }

    /// From 0 to 1.
    fn share(&self, value: f64) -> f64 {
        (value - self.low) / (self.step * f64::from(self.steps))
    }

    fn ticks(&self) -> impl Iterator<Item = (f64, String)> {
        let places = (-self.step.log10().floor()).max(0.0) as usize;
        let values = (0..=self.steps).map(|nth| self.low + self.step * f64::from(nth));
        values.map(move |value| (self.share(value), format!("{value:.places$}")))
    }
}

/// The first two things that are minimized, or else the first column over the first parameter.
pub fn draw(sweep: &Sweep, rows: &[Row]) -> Result<String, Diagnostic> {
    let sources = match sweep.minimized {
        0 | 1 => [Source::Parameter(0), Source::Column(0)],
        _ => [Source::Column(0), Source::Column(1)],
    };
    let value = |row: &Row, source| match source {
        Source::Column(at) => row.value(at).map(|figure| figure.value.clone()),
        Source::Parameter(at) => {
            sweep.settings(row.point).nth(at).map(|(_, (_, value))| value.clone())
        }
    };
    let amount = |row: &Row, source| Some(to_f64(in_plain_unit(&value(row, source)?)?.0));
    let placed = |row| Some((row, amount(row, sources[0])?, amount(row, sources[1])?));
    let points = Vec::from_iter(rows.iter().filter_map(placed));
    let Some(&(first, ..)) = points.first() else {
        let help = "minimize two figures, or vary a number first";
        return Err(Diagnostic::usage("the sweep has no two numbers to plot", help));
    };
    let titles = sources.map(|source| {
        let name = match source {
            Source::Column(at) => &sweep.columns[at].text,
            Source::Parameter(at) => &sweep.axes[at].name,
        };
        match value(first, source).as_ref().and_then(in_plain_unit) {
            Some((_, Some(unit))) => format!("{name} ({unit})"),
            _ => name.clone(),
        }
    });
    let across = Scale::around(points.iter().map(|&(_, x, _)| x));
    let up = Scale::around(points.iter().map(|&(_, _, y)| y));
    let mut svg = Svg::default();
    draw_axes(&mut svg, [&across, &up], &titles);

    let points = points.iter().map(|&(row, x, y)| (row, at(across.share(x), up.share(y))));
    let (front, others): (Vec<_>, Vec<_>) = points.partition(|(row, _)| row.is_on_front());
    let mut taken = std::collections::HashSet::new();
    let mut marks = Vec::from_iter(front.iter().chain(&others));
    marks.retain(|(_, (x, y))| taken.insert([x / 2.0, y / 2.0].map(|n| n as i32)));
    for &(row, centre) in marks.into_iter().rev() {
        let figures = sources.map(|source| value(row, source).as_ref().map(in_words));
        let title = format!("{}: {}", name(sweep, row), words::list(figures.into_iter().flatten()));
        let (size, paint) = if row.is_on_front() { (9.0, colour(1)) } else { (5.0, MUTED) };
        svg.node(centre, (size, size), (paint, paint), &title);
    }
    // With more figures than are drawn, the front is no line in this plane.
    if sweep.minimized == 2 {
        for pair in front.windows(2) {
            let (a, b) = (pair[0].1, pair[1].1);
            svg.band(a, (b.0, a.1), 1.5, colour(1));
            svg.band((b.0, a.1), b, 1.5, colour(1));
        }
    }
    label_front(&mut svg, front.iter().map(|&(row, centre)| (name(sweep, row), centre)));
    let best = if sweep.minimized > 1 { "on the Pareto front" } else { "the best" };
    let legend = [(colour(1), front.len(), best), (MUTED, others.len(), "others")];
    let legend = legend.into_iter().filter(|(_, count, _)| *count > 0);
    let keys = legend.map(|(paint, count, what)| ((paint, paint), format!("{what}: {count}")));
    svg.legend((WIDTH - 380.0, 30.0), keys);
    Ok(svg.finish(HEIGHT, &format!("{} against {}", titles[1], titles[0])).to_svg())
}

fn at(across: f64, up: f64) -> Point {
    (CORNER.0 + across * SIZE.0, CORNER.1 + (1.0 - up) * SIZE.1)
}

fn name(sweep: &Sweep, row: &Row) -> String {
    let settings = sweep.settings(row.point).map(|(name, (text, _))| format!("{name}={text}"));
    Vec::from_iter(settings).join(" ")
}

fn draw_axes(svg: &mut Svg, [across, up]: [&Scale; 2], titles: &[String; 2]) {
    svg.panel(CORNER, SIZE);
    for (share, text) in across.ticks() {
        let foot = at(share, 0.0);
        svg.line(foot, at(share, 1.0), 0.0, MUTED, 0.25);
        svg.text((foot.0, foot.1 + LINE_HEIGHT), "middle", MUTED, &text);
    }
    for (share, text) in up.ticks() {
        let foot = at(0.0, share);
        svg.line(foot, at(1.0, share), 0.0, MUTED, 0.25);
        svg.text((foot.0 - 8.0, foot.1), "end", MUTED, &text);
    }
    svg.text((CORNER.0 + SIZE.0 / 2.0, HEIGHT - 20.0), "middle", INK, &titles[0]);
    svg.text((20.0, 30.0), "start", INK, &titles[1]);
}

/// A label that would cover another is left to its tooltip.
fn label_front(svg: &mut Svg, points: impl Iterator<Item = (String, Point)>) {
    let mut labels: Vec<(Point, f64)> = Vec::new();
    for (text, (x, y)) in points {
        let width = LETTER_WIDTH * text.chars().count() as f64;
        let start = ((x + 9.0).min(WIDTH - width - 4.0), y - 12.0);
        let covers = |&((left, top), other): &(Point, f64)| {
            (top - start.1).abs() < LINE_HEIGHT && left < start.0 + width && start.0 < left + other
        };
        if !labels.iter().any(covers) {
            svg.label(start, &text);
            labels.push((start, width));
        }
    }
}
