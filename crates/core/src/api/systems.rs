//! `topoc systems`.

pub use crate::analyze::records::Record;
use crate::diagnostic::{Diagnostic, words};
pub use crate::plan::catalog::SystemKind;
use crate::reports::table;
use crate::{Design, Report};

/// The catalog of those who have no declaration.
pub const DEFAULT_CATALOG: &str = "std/xpk-1.16";

/// Which rows to list. `None` takes all.
pub struct Filter<'a> {
    /// Their kind.
    pub kind: Option<SystemKind>,
    /// A part of their name.
    pub text: Option<&'a str>,
    /// Their number of chips.
    pub chips: Option<u64>,
}

/// The rows that pass.
pub fn list(design: &Design, filter: &Filter) -> Vec<Record> {
    let mut records = Record::all(&design.catalog);
    records.retain(|record| {
        filter.kind.is_none_or(|kind| record.kind == kind)
            && filter.text.is_none_or(|text| record.name.contains(text))
            && filter.chips.is_none_or(|chips| record.chips == chips)
    });
    records
}

/// One row. `file` names the design in the error.
pub fn find(design: &Design, file: &str, name: &str) -> Result<Record, Report> {
    let rows = &design.catalog.rows;
    Record::all(&design.catalog).into_iter().find(|record| record.name == name).ok_or_else(|| {
        let message = format!("{file} has no system {}", words::quote(name));
        let help = words::suggest(name, rows.keys());
        Report::of(Diagnostic::error("catalog::unknown", message).help(help))
    })
}

/// Many rows, for people.
pub fn table(records: &[Record]) -> String {
    table::render(&Record::COLUMNS, records.iter().map(Record::cells))
}

/// One row in full, for people.
pub fn text(record: &Record) -> String {
    let stated = record.fields().into_iter().filter(|(_, value)| !value.is_empty());
    stated.map(|(field, value)| format!("{field:<25} {value}\n")).collect()
}
