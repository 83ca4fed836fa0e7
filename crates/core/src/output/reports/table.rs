//! Plain tables for the terminal.

use comfy_table::{CellAlignment, Table, presets};

use crate::diagnostic::words;
use crate::emit::document::Block;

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

pub fn lay_out(blocks: &[Block]) -> String {
    let mut out = String::new();
    let mut follows_heading = true;
    for block in blocks {
        let gap = if follows_heading { "" } else { "\n" };
        out += &match block {
            Block::Title(text) => format!("{gap}== {}\n", words::printable(text)),
            Block::Heading(text) => format!("{gap}{text}\n"),
            Block::Line(text) => format!("{}\n", words::printable(text)),
            Block::Table { header, rows } => {
                format!("{gap}{}", render(header, rows.iter().cloned()))
            }
            Block::Facts(facts) => {
                facts.iter().map(|(name, value)| format!("  {name:<10} {value}\n")).collect()
            }
        };
        follows_heading = matches!(block, Block::Title(_) | Block::Heading(_));
    }
    out
}
