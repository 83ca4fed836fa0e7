//! The estimates of some designs, as one table.

use std::io::{self, Write};

use indexmap::IndexSet;
use serde::Serialize;
use serde_json::{Value, json};

use super::document::Block;
use super::text;
use crate::estimate::{Estimate, Estimates, LEFT_OUT, Total, Trials};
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
    setting("fabric", |own| own.fabric.clone()),
    setting("ranks", |own| own.ranks.to_string()),
    setting("library", |own| own.library.word().to_owned()),
    setting("routing", |own| own.routing.word().to_owned()),
    Column {
        of_total: |own| format!("all of {}", own.workload),
        ..column("collective", |own| own.collective.word().to_owned())
    },
    column("size", |own| exact_size(own.bytes)),
    column("group", |own| match own.stride {
        1 => own.group.to_string(),
        stride => format!("{}, {stride} apart", own.group),
    }),
    column("repeat", |own| if own.repeat > 1 { own.repeat.to_string() } else { String::new() }),
    Column { of_total: |own| duration(own.seconds), ..column("time", |own| duration(own.seconds)) },
    Column { of_total: |own| worst(&own.trials), ..column("99% within", |own| worst(&own.trials)) },
    column("busbw GB/s", |own| significant(own.busbw_gbytes_per_second)),
    Column {
        of_total: |own| percent(own.floor_seconds / own.seconds),
        ..column("floor", |own| percent(own.floor_seconds / own.seconds))
    },
    Column {
        of_total: |own| cut_off(own.cut_off, &own.trials),
        ..column("cut off", |own| cut_off(own.cut_off, &own.trials))
    },
    column("algorithm", |own| own.algorithm.word().to_owned()),
    setting("paths", |own| match own.detoured {
        Some(0.0) => "minimal".to_owned(),
        Some(part) => format!("{} not minimal", percent(part)),
        None => String::new(),
    }),
    column("bottleneck", |own| own.bottleneck.description.clone()),
];

pub fn percent(share: f64) -> String {
    match 100.0 * share {
        percent if percent.is_nan() => "-".to_owned(),
        percent if percent > 0.0 && percent < 0.5 => "<1%".to_owned(),
        percent => format!("{percent:.0}%"),
    }
}

fn worst(trials: &Option<Trials>) -> String {
    trials.as_ref().map_or(String::new(), |own| duration(own.p99_seconds))
}

fn cut_off(ranks: u32, trials: &Option<Trials>) -> String {
    match trials {
        Some(own) if own.with_cut_off > 0 => {
            format!("up to {}, in {} of {}", own.most_cut_off, own.with_cut_off, own.count)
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
];

impl Comparison {
    pub fn left_out() -> String {
        format!("Left out: {}.", LEFT_OUT.join("; "))
    }

    fn estimates(&self) -> impl Iterator<Item = OfDesign<'_, &Estimate>> {
        self.designs
            .iter()
            .flat_map(|(design, own)| own.estimates.iter().map(|row| OfDesign { design, row }))
    }

    pub fn json(&self) -> Value {
        let totals = self
            .designs
            .iter()
            .filter_map(|(design, own)| Some(OfDesign { design, row: own.total.as_ref()? }));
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
                row["workload"] = json!(total.as_ref().map(|own| &own.workload));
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
            self.estimates().map(|own| (column.of_step)(own.row)).collect::<IndexSet<_>>()
        };
        let (mut shown, mut settings) = (Vec::new(), Vec::new());
        for column in COLUMNS {
            match values(column).iter().collect::<Vec<_>>()[..] {
                [only] if only.is_empty() => {}
                [only] if column.is_setting => settings.push((column.header, only.clone())),
                _ => shown.push(column),
            }
        }
        let trials = self.estimates().find_map(|own| own.row.trials.as_ref());
        settings.extend(
            trials.map(|own| ("trials", format!("{}; each row is its median one", own.count))),
        );
        let names_designs = self.designs.len() > 1;
        let mut rows = Vec::new();
        for (design, own) in &self.designs {
            let row = |cell: &dyn Fn(&Column) -> String| {
                let cells = shown.iter().map(|column| cell(column));
                names_designs.then(|| design.clone()).into_iter().chain(cells).collect()
            };
            rows.extend(own.estimates.iter().map(|step| row(&|column| (column.of_step)(step))));
            rows.extend(own.total.iter().map(|total| row(&|column| (column.of_total)(total))));
        }
        let header = names_designs
            .then_some("design")
            .into_iter()
            .chain(shown.iter().map(|column| column.header));
        vec![
            Block::Table { header: header.collect(), rows },
            Block::Facts(settings),
            Block::Line(Self::left_out()),
        ]
    }
}
