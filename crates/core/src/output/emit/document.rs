//! A report for people, which the terminal, Markdown and HTML each lay out in their own way.

use super::text::{markdown_table, markdown_text};

pub enum Block {
    /// It stands above several headings.
    Title(String),
    Heading(String),
    Line(String),
    Table {
        header: Vec<&'static str>,
        rows: Vec<Vec<String>>,
    },
    /// Names with their values.
    Facts(Vec<(&'static str, String)>),
}

/// A cell for something that may not apply.
pub fn optional(value: Option<impl ToString>) -> String {
    value.map_or("-".to_owned(), |value| value.to_string())
}

pub fn markdown(blocks: &[Block]) -> String {
    let block = |block: &Block| match block {
        Block::Title(text) => format!("## {}\n", markdown_text(text)),
        Block::Heading(text) => format!("### {}\n", markdown_text(text)),
        Block::Line(text) => format!("{}\n", markdown_text(text)),
        Block::Table { header, rows } => markdown_table(header, rows.iter().cloned()),
        Block::Facts(facts) => facts
            .iter()
            .map(|(name, value)| format!("- {name}: {}\n", markdown_text(value)))
            .collect(),
    };
    blocks.iter().map(block).collect::<Vec<_>>().join("\n")
}
