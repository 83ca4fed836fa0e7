//! Nodes as text, for what topoc drafts.

use std::fmt::Display;

pub use super::tree::quoted;
use crate::units::fold_names;

const LINE_WIDTH: usize = 100;
const INDENT: &str = "    ";

/// A node without its children.
pub struct Line(Vec<String>);

impl Line {
    pub fn new(head: impl Into<String>) -> Self {
        Self(vec![head.into()])
    }

    /// The value is spelled already.
    pub fn with(mut self, key: &str, value: Option<impl Display>) -> Self {
        self.0.extend(value.map(|value| format!("{key}={value}")));
        self
    }

    pub fn and(mut self, argument: impl Into<String>) -> Self {
        self.0.push(argument.into());
        self
    }

    /// With its line break. A long one is continued between its parts, or after a comma in a list.
    pub fn indented(&self, depth: usize) -> String {
        let (mut text, mut line) = (String::new(), INDENT.repeat(depth));
        let continued = INDENT.repeat(depth + 1);
        for (nth, part) in self.0.iter().enumerate() {
            let fits_a_line = nth > 1 && continued.len() + part.len() + 2 <= LINE_WIDTH;
            let pieces =
                if fits_a_line { vec![part.as_str()] } else { part.split_inclusive(',').collect() };
            for (position, piece) in pieces.into_iter().enumerate() {
                let gap = if nth > 0 && position == 0 { " " } else { "" };
                if line.len() + gap.len() + piece.len() + 2 > LINE_WIDTH
                    && line.len() > continued.len()
                {
                    text +=
                        &format!("{}{gap}\\\n", std::mem::replace(&mut line, continued.clone()));
                } else {
                    line += gap;
                }
                line += piece;
            }
        }
        text + &line + "\n"
    }
}

/// A hostlist in quotes.
pub fn quoted_list<S: AsRef<str>>(names: &[S]) -> String {
    quoted(&fold_names(names).join(","))
}

/// Lines of a comment. The text must be printable ASCII, since KDL knows many line breaks.
pub fn comment(text: &str, depth: usize) -> String {
    let start = format!("{}//", INDENT.repeat(depth));
    let (mut full_lines, mut line) = (String::new(), start.clone());
    for word in text.split(|c: char| !c.is_ascii_graphic()).filter(|word| !word.is_empty()) {
        if line.len() + 1 + word.len() > LINE_WIDTH {
            full_lines += &(std::mem::replace(&mut line, start.clone()) + "\n");
        }
        line += &format!(" {word}");
    }
    full_lines + &line + "\n"
}
