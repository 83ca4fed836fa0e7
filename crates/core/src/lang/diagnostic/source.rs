//! Source texts and places in them.

use std::collections::HashMap;
use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FileId(usize);

/// A range of bytes in one source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    pub file: FileId,
    pub start: usize,
    pub end: usize,
}

impl Span {
    pub fn new(file: FileId, bytes: Range<usize>) -> Self {
        Self { file, start: bytes.start, end: bytes.end }
    }

    pub fn holding<T>(self, value: T) -> Spanned<T> {
        Spanned { value, span: self }
    }
}

/// A value, and where it was written.
#[derive(Clone, Copy, Debug)]
pub struct Spanned<T> {
    pub value: T,
    pub span: Span,
}

impl<T> Spanned<T> {
    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> Spanned<U> {
        self.span.holding(convert(self.value))
    }
}

#[derive(Debug)]
struct Source {
    name: String,
    text: String,
    line_starts: Vec<usize>,
}

/// The start of a span, as a reader counts: lines and columns run from 1.
pub struct Position<'a> {
    pub file: &'a str,
    pub line: usize,
    pub column: usize,
    pub line_text: &'a str,
    /// The part of `line_text` that the span covers.
    pub within_line: Range<usize>,
}

/// Every text read in one run, command-line settings included.
#[derive(Debug, Default)]
pub struct Sources {
    files: Vec<Source>,
    settings: HashMap<Span, Vec<Span>>,
}

impl Sources {
    pub const COMMAND_LINE: &str = "<command line>";

    pub fn add(&mut self, name: &str, text: &str) -> FileId {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text).to_owned();
        let breaks = (0..text.len()).filter(|&at| matches!(text.as_bytes()[at], b'\n' | b'\r'));
        let after = breaks.filter(|&at| !text[at..].starts_with("\r\n")).map(|at| at + 1);
        let line_starts = std::iter::once(0).chain(after).collect();
        self.files.push(Source { name: name.to_owned(), text, line_starts });
        FileId(self.files.len() - 1)
    }

    /// Makes a command-line argument something that a diagnostic can point at.
    pub fn add_argument(&mut self, text: &str) -> Span {
        let file = self.add(Self::COMMAND_LINE, text);
        Span::new(file, 0..self.text(file).len())
    }

    /// The name and the text of each, in the order in which they were read.
    pub fn files(&self) -> impl Iterator<Item = (&str, &str)> {
        let files = self.files.iter().filter(|source| source.name != Self::COMMAND_LINE);
        files.map(|source| (source.name.as_str(), source.text.as_str()))
    }

    pub fn text(&self, file: FileId) -> &str {
        &self.files[file.0].text
    }

    pub fn position(&self, span: Span) -> Position<'_> {
        let Source { name, text, line_starts } = &self.files[span.file.0];
        let line = line_starts.partition_point(|&start| start <= span.start);
        let first = line_starts[line - 1];
        let last = line_starts.get(line).copied().unwrap_or(text.len());
        let line_text = text[first..last].trim_end_matches(['\r', '\n']);
        let start = line_text.floor_char_boundary(span.start - first);
        let end = line_text.ceil_char_boundary(span.end.max(span.start) - first);
        let column = line_text[..start].chars().count() + 1;
        Position { file: name, line, column, line_text, within_line: start..end }
    }

    /// Records that the value at `span` depends on parameters that were set from outside.
    pub fn record_settings(&mut self, span: Span, settings: Vec<Span>) {
        self.settings.insert(span, settings);
    }

    /// The `--set` arguments and `use` properties behind the value at `span`.
    pub fn settings_behind(&self, span: Span) -> &[Span] {
        self.settings.get(&span).map_or(&[], Vec::as_slice)
    }
}
