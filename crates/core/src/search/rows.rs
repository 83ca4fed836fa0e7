//! A sweep's rows as JSON.

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::Value;

use super::column::{in_plain_unit, to_json};
use super::sweep::{Remark, Row, Sweep};
use crate::syntax::{self, Dimension};

#[derive(Serialize)]
pub struct Document<'a> {
    schema: u32,
    minimize: Vec<&'a str>,
    /// Of the parameters and columns that have one.
    units: IndexMap<&'a str, &'static str>,
    rows: Vec<JsonRow<'a>>,
}

#[derive(Serialize)]
struct JsonRow<'a> {
    parameters: IndexMap<&'a str, Value>,
    ok: bool,
    #[serde(flatten)]
    refusal: Option<&'a Remark>,
    values: IndexMap<&'a str, Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pareto: Option<bool>,
    /// The columns that rest on an upper bound.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    bounds: Vec<&'a str>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    remarks: &'a [Remark],
}

pub fn json<'a>(sweep: &'a Sweep, rows: &'a [Row]) -> Document<'a> {
    let columns = || sweep.columns.iter().map(|column| column.text.as_str()).enumerate();
    let values = |row: &Row| {
        let value = |at| row.value(at).map_or(Value::Null, |figure| to_json(&figure.value));
        columns().map(|(at, text)| (text, value(at))).collect()
    };
    // A parameter with a unit keeps the spelling that `--set` takes.
    let setting = |(text, value): &(String, syntax::Value)| match value {
        syntax::Value::Quantity(_, unit) if *unit != Dimension::Plain => text.as_str().into(),
        _ => to_json(value),
    };
    let row = |row: &'a Row| JsonRow {
        parameters: sweep.settings(row.point).map(|(name, value)| (name, setting(value))).collect(),
        ok: row.outcome.is_ok(),
        refusal: row.outcome.as_ref().err(),
        values: if row.outcome.is_ok() { values(row) } else { IndexMap::new() },
        pareto: (sweep.minimized > 0).then(|| row.is_on_front()),
        bounds: bounds(sweep, row).collect(),
        remarks: row.outcome.as_ref().map_or(&[], |built| &built.remarks),
    };
    Document {
        schema: 1,
        minimize: columns().take(sweep.minimized).map(|(_, text)| text).collect(),
        units: columns().filter_map(|(at, text)| Some((text, unit(rows, at)?))).collect(),
        rows: rows.iter().map(row).collect(),
    }
}

fn unit(rows: &[Row], column: usize) -> Option<&'static str> {
    let (_, unit) = in_plain_unit(&rows.iter().find_map(|row| row.value(column))?.value)?;
    unit
}

pub fn bounds<'a>(sweep: &'a Sweep, row: &'a Row) -> impl Iterator<Item = &'a str> {
    let columns = sweep.columns.iter().enumerate();
    let bounded = columns.filter(|&(at, _)| row.value(at).is_some_and(|figure| !figure.is_exact));
    bounded.map(|(_, column)| column.text.as_str())
}
