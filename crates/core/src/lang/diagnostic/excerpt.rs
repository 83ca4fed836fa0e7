//! Draws the source lines of a diagnostic with miette.
//!
//! miette panics on a label past column 65,535 and prints a line of any length, so it is given
//! only the labelled lines, clipped.

use miette::{GraphicalReportHandler, GraphicalTheme, LabeledSpan, MietteError};
use miette::{MietteSpanContents, SourceCode, SourceSpan, SpanContents};

use super::{Label, Sources};

const LONGEST_WHOLE_LINE: usize = 160;
const MARGIN: usize = 40;

/// One line of one file, with its labels.
#[derive(Debug, derive_more::Display)]
#[display("")]
struct Excerpt {
    file: String,
    line: usize,
    column: usize,
    text: String,
    labels: Vec<LabeledSpan>,
}

/// Draws each labelled line once, in the order of the labels.
pub fn draw(labels: &[Label], sources: &Sources, colour: bool) -> String {
    let mut excerpts: Vec<Excerpt> = Vec::new();
    for label in labels {
        let place = sources.position(label.span);
        let (line, marked) = (place.line_text, &place.within_line);
        let shown = if line.len() <= LONGEST_WHOLE_LINE {
            0..line.len()
        } else {
            let end = marked.end.min(marked.start + MARGIN) + MARGIN;
            line.floor_char_boundary(marked.start.saturating_sub(MARGIN))
                ..line.floor_char_boundary(end)
        };
        let blank = |c: char| " ".repeat(c.len_utf8());
        let printable = |c: char| if c.is_control() { blank(c) } else { c.to_string() };
        let text: String = line[shown.clone()].chars().map(printable).collect();
        let words = Some(label.text.clone()).filter(|text| !text.is_empty());
        let marked = marked.start - shown.start..marked.end.min(shown.end) - shown.start;
        let mark = LabeledSpan::new_with_span(words, marked);
        let same =
            |e: &&mut Excerpt| e.file == place.file && e.line == place.line && e.text == text;
        match excerpts.iter_mut().find(same) {
            Some(excerpt) => excerpt.labels.push(mark),
            None => {
                let (file, line, column) = (place.file.to_owned(), place.line, place.column);
                excerpts.push(Excerpt { file, line, column, text, labels: vec![mark] });
            }
        }
    }

    let theme = if colour { GraphicalTheme::unicode() } else { GraphicalTheme::unicode_nocolor() };
    let handler = GraphicalReportHandler::new_themed(theme).with_context_lines(0);
    let mut drawing = String::new();
    for excerpt in &excerpts {
        let mut report = String::new();
        if handler.render_report(&mut report, excerpt).is_ok() {
            // The caller prints the headline, so only the frame is kept.
            for line in report.lines().skip_while(|line| !line.contains('╭')) {
                drawing.extend([line.trim_end(), "\n"]);
            }
        }
    }
    drawing
}

impl std::error::Error for Excerpt {}

impl miette::Diagnostic for Excerpt {
    fn source_code(&self) -> Option<&dyn SourceCode> {
        Some(self)
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        Some(Box::new(self.labels.iter().cloned()))
    }
}

impl SourceCode for Excerpt {
    fn read_span<'a>(
        &'a self,
        _: &SourceSpan,
        _: usize,
        _: usize,
    ) -> Result<Box<dyn SpanContents<'a> + 'a>, MietteError> {
        let (name, whole) = (self.file.clone(), (0..self.text.len()).into());
        let (line, column) = (self.line - 1, self.column - 1);
        let bytes = self.text.as_bytes();
        Ok(Box::new(MietteSpanContents::new_named(name, bytes, whole, line, column, 1)))
    }
}
