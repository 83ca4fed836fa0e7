//! The estimates of some designs, as one table.

use std::io::{self, Write};

use indexmap::IndexSet;
use serde::Serialize;
use serde_json::{Value, json};

use super::document::Block;
use super::text;
use crate::estimate::{Estimate, Estimates, LEFT_OUT, Order, Total, Trials};
use crate::units::{duration, exact_size, significant};

#[derive(Default)]
pub struct Comparison {
    /// Each with the name that it was given by.
    pub designs: Vec<(String, Estimates)>,
}

#[derive(Serialize)]
struct OfDesign<'a, T> {
    design: &'a str,
    #[serde(flatten)]
    row: T,
}

/// A column of the table for people. One that `is_setting` moves to a line below the table if it
/// is the same in every row, and any column that is empty throughout is left out.
struct Column {
    header: &'static str,
    is_setting: bool,
    of_step: fn(&Estimate) -> String,
    of_total: fn(&Total) -> String,
}

const fn column(header: &'static str, of_step: fn(&Estimate) -> String) -> Column {
    Column { header, is_setting: false, of_step, of_total: |_| String::new() }
}

const fn setting(header: &'static str, of_step: fn(&Estimate) -> String) -> Column {
    Column { is_setting: true, ..column(header, of_step) }
}

const COLUMNS: &[Column] = &[
    setting("fabric", |step| step.fabric.clone()),
    setting("ranks", |step| step.ranks.to_string()),
    setting("order", |step| match step.order {
        Order::Listed => String::new(),
        order => order.word().to_owned(),
    }),
    setting("library", |step| step.library.word().to_owned()),
    setting("routing", |step| step.routing.word().to_owned()),
    column("name", |step| step.name.clone().unwrap_or_default()),
    Column {
        of_total: |total| format!("all of {}", total.workload),
        ..column("collective", |step| step.collective.word().to_owned())
    },
    column("size", |step| size(step.bytes)),
    column("group", |step| match step.stride {
        1 => step.group.to_string(),
        stride => format!("{}, {stride} apart", step.group),
    }),
    column("repeat", |step| if step.repeat > 1 { step.repeat.to_string() } else { String::new() }),
    Column {
        of_total: |total| duration(total.seconds),
        ..column("time", |step| duration(step.seconds))
    },
    Column {
        of_total: |total| worst(&total.trials),
        ..column("99% within", |step| worst(&step.trials))
    },
    column("busbw GB/s", |step| significant(step.busbw_gbytes_per_second)),
    Column {
        of_total: |total| percent(total.floor_seconds / total.seconds),
        ..column("floor", |step| percent(step.floor_seconds / step.seconds))
    },
    Column {
        of_total: |total| cut_off(total.cut_off, &total.trials),
        ..column("cut off", |step| cut_off(step.cut_off, &step.trials))
    },
    column("algorithm", |step| step.algorithm.word().to_owned()),
    setting("paths", |step| match step.detoured {
        Some(0.0) => "minimal".to_owned(),
        Some(part) => format!("{} not minimal", percent(part)),
        None => String::new(),
    }),
    column("bottleneck", |step| step.bottleneck.description.clone()),
];

pub fn percent(share: f64) -> String {
    match 100.0 * share {
        percent if percent.is_nan() => "-".to_owned(),
        percent if percent > 0.0 && percent < 0.5 => "<1%".to_owned(),
        percent => format!("{percent:.0}%"),
    }
}

/// Exact, but for the odd sizes of gradients.
fn size(bytes: u64) -> String {
    const LONGEST_EXACT: usize = 9;
    let exact = exact_size(bytes);
    if exact.len() <= LONGEST_EXACT {
        return exact;
    }
    let (unit, shift) = if bytes < 1 << 30 { ("MiB", 20) } else { ("GiB", 30) };
    format!("~{}{unit}", significant(bytes as f64 / f64::from(1 << shift)))
}

fn worst(trials: &Option<Trials>) -> String {
    trials.as_ref().map_or(String::new(), |trials| duration(trials.p99_seconds))
}

fn cut_off(ranks: u32, trials: &Option<Trials>) -> String {
    match trials {
        Some(trials) if trials.with_cut_off > 0 => {
            format!("up to {}, in {} of {}", trials.most_cut_off, trials.with_cut_off, trials.count)
        }
        None if ranks == 0 => String::new(),
        _ => ranks.to_string(),
    }
}

/// Paths into the JSON of a row. A total has `total` for its collective.
const CSV_FIELDS: &[&str] = &[
    "design",
    "workload",
    "fabric",
    "collective",
    "bytes",
    "ranks",
    "group",
    "stride",
    "repeat",
    "library",
    "algorithm",
    "routing",
    "seconds",
    "floor_seconds",
    "latency_seconds",
    "busbw_gbytes_per_second",
    "cut_off",
    "detoured",
    "bottleneck/tier",
    "bottleneck/description",
    "trials/count",
    "trials/p99_seconds",
    "trials/worst_seconds",
    "trials/with_cut_off",
    "trials/most_cut_off",
    "name",
    "order",
];

impl Comparison {
    pub fn left_out() -> String {
        format!("Left out: {}.", LEFT_OUT.join("; "))
    }

    fn estimates(&self) -> impl Iterator<Item = OfDesign<'_, &Estimate>> {
        self.designs.iter().flat_map(|(design, results)| {
            results.estimates.iter().map(|row| OfDesign { design, row })
        })
    }

    pub fn json(&self) -> Value {
        let totals = self.designs.iter().filter_map(|(design, results)| {
            Some(OfDesign { design, row: results.total.as_ref()? })
        });
        json!({
            "schema": 1,
            "estimates": self.estimates().collect::<Vec<_>>(),
            "workloads": totals.collect::<Vec<_>>(),
            "left_out": LEFT_OUT,
        })
    }

    pub fn write_csv(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut rows =
            vec![CSV_FIELDS.iter().map(|field| field.replace('/', "_")).collect::<Vec<_>>()];
        for (design, Estimates { estimates, total }) in &self.designs {
            let of_steps = estimates.iter().map(|row| json!(OfDesign { design, row }));
            let of_total = total.iter().map(|row| json!(OfDesign { design, row }));
            for mut row in of_steps.chain(of_total) {
                row["workload"] = json!(total.as_ref().map(|total| &total.workload));
                if row["collective"].is_null() {
                    row["collective"] = json!("total");
                }
                let cell = |field: &&str| match row.pointer(&format!("/{field}")) {
                    None | Some(Value::Null) => String::new(),
                    Some(Value::String(text)) => text.clone(),
                    Some(number) => number.to_string(),
                };
                rows.push(CSV_FIELDS.iter().map(cell).collect());
            }
        }
        text::csv(out, rows)
    }

    pub fn blocks(&self) -> Vec<Block> {
        let values = |column: &Column| {
            self.estimates().map(|estimate| (column.of_step)(estimate.row)).collect::<IndexSet<_>>()
        };
        let (mut shown, mut settings) = (Vec::new(), Vec::new());
        for column in COLUMNS {
            match values(column).iter().collect::<Vec<_>>()[..] {
                [only] if only.is_empty() => {}
                [only] if column.is_setting => settings.push((column.header, only.clone())),
                _ => shown.push(column),
            }
        }
        let trials = self.estimates().find_map(|estimate| estimate.row.trials.as_ref());
        settings.extend(
            trials
                .map(|trials| ("trials", format!("{}; each row is its median one", trials.count))),
        );
        let names_designs = self.designs.len() > 1;
        let mut rows = Vec::new();
        for (design, results) in &self.designs {
            let row = |cell: &dyn Fn(&Column) -> String| {
                let cells = shown.iter().map(|column| cell(column));
                names_designs.then(|| design.clone()).into_iter().chain(cells).collect()
            };
            rows.extend(results.estimates.iter().map(|step| row(&|column| (column.of_step)(step))));
            rows.extend(results.total.iter().map(|total| row(&|column| (column.of_total)(total))));
        }
        let header = names_designs
            .then_some("design")
            .into_iter()
            .chain(shown.iter().map(|column| column.header));
        let mut blocks = vec![Block::Table { header: header.collect(), rows }];
        blocks.push(Block::Facts(settings));
        blocks.extend(self.subtotals());
        blocks.push(Block::Line(Self::left_out()));
        blocks
    }

    /// Nothing where no step has a name.
    fn subtotals(&self) -> Vec<Block> {
        let names_designs = self.designs.len() > 1;
        let mut rows = Vec::new();
        for (design, results) in &self.designs {
            let Some(total) = &results.total else { continue };
            for subtotal in &total.subtotals {
                let mut row = if names_designs { vec![design.clone()] } else { Vec::new() };
                row.extend([
                    subtotal.name.clone(),
                    duration(subtotal.seconds),
                    percent(subtotal.seconds / total.seconds),
                    subtotal.bottleneck.description.clone(),
                ]);
                rows.push(row);
            }
        }
        if rows.is_empty() {
            return Vec::new();
        }
        let header = ["design", "name", "time", "share", "bottleneck"];
        vec![
            Block::Line("Time spent communicating, with the repeats:".to_owned()),
            Block::Table { header: header[usize::from(!names_designs)..].to_vec(), rows },
        ]
    }
}
