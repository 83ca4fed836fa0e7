//! `bom`: a CSV file with a row for each thing that one orders.

use crate::diagnostic::{Diagnostic, words};
use crate::emit::{Emitter, File, Job, Output, cabling, csv};
use crate::physical::{Line, Measure};
use crate::units::decimal;

pub const EMITTER: Emitter = Emitter { name: "bom", options: &[], files: &[FILE], prepare };

const FILE: &str = "bom.csv";
const HEADER: [&str; 9] =
    ["kind", "part", "fabric", "at", "length_m", "quantity", "unit_cost", "cost", "watts"];

fn prepare<'a>(job: &Job<'a>) -> Result<Output<'a>, Diagnostic> {
    let (installation, mut notes) = cabling::installation(job)?;
    notes.extend(cabling::notes(job, &Vec::from_iter(&job.plan()?.topologies)));
    let cost = installation.bill.total(Measure::Cost, None);
    if cost.amount.is_some() && !cost.lacking.is_empty() {
        let message = format!("bom has no price for {}", words::list(&cost.lacking));
        notes.push(Diagnostic::note("emit::dropped", message).help("give each its `cost=`"));
    }
    let rows =
        || std::iter::once(HEADER.map(String::from)).chain(installation.bill.lines.iter().map(row));
    Ok(Output::new(vec![File::new(FILE, move |out| csv(out, rows()))], notes))
}

fn row(line: &Line) -> [String; 9] {
    fn cell(value: Option<impl ToString>) -> String {
        value.map(|value| value.to_string()).unwrap_or_default()
    }
    [
        line.kind.word().to_owned(),
        line.part.clone(),
        cell(line.fabric.as_ref()),
        cell(line.at.map(|mount| mount.word())),
        cell(line.length.map(|length| decimal(length.metres(), 6))),
        line.quantity.to_string(),
        cell(line.unit_cost),
        cell(line.total(Measure::Cost)),
        cell(line.total(Measure::Power)),
    ]
}
