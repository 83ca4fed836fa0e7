//! A sweep's rows as a table and as CSV.

use indexmap::IndexSet;
use serde_json::Value;

use super::table;
use crate::diagnostic::words;
use crate::search::column::{in_words, to_json};
use crate::search::rows::bounds;
use crate::search::sweep::{Remark, Row, Sweep};

fn names<'a>(sweep: &'a Sweep) -> impl Iterator<Item = &'a str> {
    let parameters = sweep.axes.iter().map(|axis| axis.name.as_str());
    parameters.chain(sweep.columns.iter().map(|column| column.text.as_str()))
}

fn settings<'a>(sweep: &'a Sweep, row: &Row) -> impl Iterator<Item = String> + use<'a> {
    sweep.settings(row.point).map(|(_, (text, _))| text.clone())
}

pub fn csv<'a>(sweep: &'a Sweep, rows: &'a [Row]) -> impl Iterator<Item = Vec<String>> {
    let header = names(sweep).chain(["ok", "pareto", "bounds", "code", "message"]);
    let row = move |row: &'a Row| {
        let cell = |at| match row.value(at).map(|figure| to_json(&figure.value)) {
            Some(Value::String(text)) => text,
            other => other.map(|value| value.to_string()).unwrap_or_default(),
        };
        let remark = row.outcome.as_ref().map_or_else(Some, |built| built.remarks.first());
        let rest = [
            row.outcome.is_ok().to_string(),
            if sweep.minimized > 0 { row.is_on_front().to_string() } else { String::new() },
            Vec::from_iter(bounds(sweep, row)).join("; "),
            remark.map(|remark| remark.code.to_owned()).unwrap_or_default(),
            remark.map(|remark| remark.message.clone()).unwrap_or_default(),
        ];
        settings(sweep, row).chain((0..sweep.columns.len()).map(cell)).chain(rest).collect()
    };
    [header.map(str::to_owned).collect()].into_iter().chain(rows.iter().map(row))
}

/// A remark that every built row has is left to the notes.
pub fn text(sweep: &Sweep, rows: &[Row], remarks: &[(&Remark, u64)]) -> String {
    let has_front = sweep.minimized > 1;
    let refused = rows.iter().filter(|row| row.outcome.is_err()).count();
    let of_all = remarks.iter().filter(|&&(_, designs)| designs as usize == rows.len() - refused);
    let of_all = Vec::from_iter(of_all.map(|(remark, _)| remark.code));
    let row = |row: &Row| {
        let cell = |at| match row.value(at) {
            Some(figure) if figure.is_exact => in_words(&figure.value),
            Some(figure) => format!("{} (from a bound)", in_words(&figure.value)),
            None => "-".to_owned(),
        };
        let verdict = match &row.outcome {
            Err(Remark { code, message }) => format!("refused, {code}: {message}"),
            Ok(built) => {
                let codes: IndexSet<_> = built.remarks.iter().map(|remark| remark.code).collect();
                let codes = codes.into_iter().filter(|code| !of_all.contains(code));
                let front = (has_front && built.is_on_front).then_some("front");
                Vec::from_iter(front.into_iter().chain(codes)).join(", ")
            }
        };
        settings(sweep, row).chain((0..sweep.columns.len()).map(cell)).chain([verdict]).collect()
    };
    let mut total = format!("{}, {refused} refused", words::count(rows.len() as u64, "design"));
    if has_front {
        let on_front = rows.iter().filter(|row| row.is_on_front()).count();
        total += &format!(", {on_front} on the Pareto front");
    }
    let header = Vec::from_iter(names(sweep).chain([""]));
    format!("{}\n{total}\n", table::render(&header, rows.iter().map(row)))
}
