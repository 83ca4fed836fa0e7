//! Formats that several outputs share. Users' text stays text in each.

use std::borrow::Cow;
use std::io::{self, Write};

use serde::Serialize;

pub fn write_json(out: &mut dyn Write, value: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, value)?;
    writeln!(out)
}

/// YAML that a YAML 1.1 reader, such as PyYAML, reads back unchanged.
pub fn yaml(value: &impl Serialize) -> String {
    serde_saphyr::to_string(value).expect("plain data has a YAML form")
}

/// Writes rows of CSV. A spreadsheet would run a cell that starts like a formula, so such a cell
/// gets a leading apostrophe.
pub fn csv<R: IntoIterator<Item: AsRef<str>>>(
    out: &mut dyn Write,
    rows: impl IntoIterator<Item = R>,
) -> io::Result<()> {
    let mut writer = csv::Writer::from_writer(out);
    for row in rows {
        for cell in row {
            let cell = cell.as_ref();
            let is_formula = cell.trim_start().starts_with(['=', '+', '-', '@'])
                || cell.starts_with(['\t', '\r']);
            let cell =
                if is_formula { Cow::Owned(format!("'{cell}")) } else { Cow::Borrowed(cell) };
            writer.write_field(cell.as_bytes()).map_err(into_io)?;
        }
        writer.write_record(None::<&[u8]>).map_err(into_io)?;
    }
    writer.flush()
}

/// One cell, as `csv` writes it.
pub fn csv_cell(cell: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_./".contains(c);
    if cell.chars().all(is_plain) && !cell.starts_with('-') {
        return cell.to_owned();
    }
    let mut row = Vec::new();
    csv(&mut row, [[cell]]).expect("memory takes any write");
    row.pop();
    String::from_utf8(row).expect("quoting keeps text valid")
}

/// Keeps the kind of an I/O error, by which a closed pipe is known.
fn into_io(error: csv::Error) -> io::Error {
    match error.kind() {
        csv::ErrorKind::Io(cause) => io::Error::new(cause.kind(), error),
        _ => io::Error::other(error),
    }
}

pub fn markdown_text(text: &str) -> String {
    let escape = |c: char| match c {
        '<' => "&lt;".to_owned(),
        '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '&' | '~' | '$' | '@' | '#' => format!("\\{c}"),
        _ if c.is_control() => " ".to_owned(),
        _ => c.to_string(),
    };
    text.chars().map(escape).collect()
}

pub fn markdown_table(header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut text = format!("| {} |\n|{}\n", header.join(" | "), "---|".repeat(header.len()));
    for row in rows {
        let cells: Vec<_> = row.iter().map(|cell| markdown_text(cell)).collect();
        text += &format!("| {} |\n", cells.join(" | "));
    }
    text
}
