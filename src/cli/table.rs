//! Plain tables for the terminal.

use comfy_table::{CellAlignment, Table, presets};

use crate::diagnostic::words;

/// Rows under a header, without rules. Columns of numbers are aligned to the right.
pub fn render(header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let printable =
        |row: Vec<String>| row.iter().map(|cell| words::clip(cell, 200)).collect::<Vec<_>>();
    let rows: Vec<Vec<String>> = rows.into_iter().map(printable).collect();
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(header).add_rows(&rows);
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((2, 0));
        if rows.iter().all(|row| row[index] == "-" || row[index].parse::<f64>().is_ok()) {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    table.trim_fmt() + "\n"
}

/// A cell for something that may not apply.
pub fn optional(value: Option<impl ToString>) -> String {
    value.map_or("-".to_owned(), |value| value.to_string())
}
