//! Diagnostics as data. Each stage defines its own, and `render` alone prints them.

mod excerpt;
mod render;
mod source;
pub mod words;

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;

use serde::Serialize;

pub use render::Rendering;
pub use source::{FileId, Sources, Span, Spanned};

use crate::limits;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
    /// Says what an output merged or left out.
    Note,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Label {
    pub span: Span,
    pub text: String,
}

/// Boxed, because most functions that can fail return one.
#[derive(Clone, Debug, PartialEq, Eq, derive_more::Deref)]
#[deref(forward)]
pub struct Diagnostic(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Details {
    pub severity: Severity,
    /// Stable, and explained in `docs/diagnostics.md`.
    pub code: &'static str,
    pub message: String,
    /// The first is the place to mend.
    pub labels: Vec<Label>,
    /// The numbers that clash, for programs that read the JSON form.
    pub numbers: Vec<(&'static str, u64)>,
    pub help: Option<String>,
}

impl Diagnostic {
    pub fn new(severity: Severity, code: &'static str, message: impl Into<String>) -> Self {
        let (labels, numbers) = (Vec::new(), Vec::new());
        let message = message.into();
        Self(Box::new(Details { severity, code, message, labels, numbers, help: None }))
    }

    pub fn error(code: &'static str, message: impl Into<String>) -> Self {
        Self::new(Severity::Error, code, message)
    }

    pub fn warning(code: &'static str, message: impl Into<String>) -> Self {
        Self::new(Severity::Warning, code, message)
    }

    pub fn note(code: &'static str, message: impl Into<String>) -> Self {
        Self::new(Severity::Note, code, message)
    }

    /// Adds a label, unless the place has one already.
    pub fn label(mut self, span: Span, text: impl Into<String>) -> Self {
        if self.labels.iter().all(|label| label.span != span) {
            self.0.labels.push(Label { span, text: text.into() });
        }
        self
    }

    pub fn labels(self, labels: impl IntoIterator<Item = (Span, String)>) -> Self {
        labels.into_iter().fold(self, |diagnostic, (span, text)| diagnostic.label(span, text))
    }

    /// Points at a place without words.
    pub fn at(self, span: Span) -> Self {
        self.label(span, "")
    }

    pub fn number(mut self, name: &'static str, value: impl Into<u64>) -> Self {
        self.0.numbers.push((name, value.into()));
        self
    }

    /// The two numbers of a shortage.
    pub fn shortage(self, needed: impl Into<u64>, available: impl Into<u64>) -> Self {
        self.number("needed", needed).number("available", available)
    }

    /// Says which of several files it is about.
    pub fn about(mut self, name: &str) -> Self {
        self.0.message = format!("{}: {}", words::clip(name, 80), self.message);
        self
    }

    pub fn into_warning(mut self) -> Self {
        self.0.severity = Severity::Warning;
        self
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(help.into());
        self
    }

    /// Whether the input is sound as far as is known, and only too large.
    pub fn is_about_a_limit(&self) -> bool {
        self.code.starts_with("limit::")
    }

    /// The error for a second `what` where only one may stand.
    pub fn repeated(code: &'static str, what: &str, first: Span, second: Span) -> Self {
        Self::error(code, format!("{what} is given twice"))
            .label(second, "again here")
            .label(first, "first here")
            .help("keep one, or choose between them with `when=`")
    }

    /// The error for a request that is wrong.
    pub fn usage(message: impl Into<String>, help: impl Into<String>) -> Self {
        Self::error("usage::arguments", message).help(help)
    }

    /// The error for a file of over `limit` bytes.
    pub fn too_large(file: impl std::fmt::Display, limit: usize) -> Self {
        Self::error("limit::source", format!("{file} is larger than {} MiB", limit >> 20))
            .help("check that this is the right file")
    }
}

impl Span {
    /// An error whose place to mend is here.
    pub fn error(self, code: &'static str, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(code, message).at(self)
    }
}

/// Collects diagnostics, so that a stage goes on after an error and one run reports them all.
#[derive(Debug, Default)]
pub struct Sink {
    kept: RefCell<Vec<Diagnostic>>,
    omitted: Cell<usize>,
    failed: Cell<bool>,
    /// Whether it holds an error that stands alone.
    is_closed: Cell<bool>,
    spoiled: RefCell<BTreeSet<(FileId, usize)>>,
}

impl Sink {
    pub fn report(&self, diagnostic: Diagnostic) {
        if self.is_closed.get() {
            return;
        }
        let mut first_error = false;
        if diagnostic.severity == Severity::Error {
            first_error = !self.failed.replace(true);
            if let Some(label) = diagnostic.labels.first() {
                self.spoil(label.span);
            }
        }
        let mut kept = self.kept.borrow_mut();
        if kept.len() >= limits::DIAGNOSTICS && !first_error {
            self.omitted.set(self.omitted.get() + 1);
        } else if !kept.contains(&diagnostic) {
            kept.push(diagnostic);
        }
    }

    pub fn report_all(&self, diagnostics: impl IntoIterator<Item = Diagnostic>) {
        for diagnostic in diagnostics {
            self.report(diagnostic);
        }
    }

    /// Reports an error in place of all others, earlier and later.
    pub fn report_alone(&self, error: Diagnostic) {
        if !self.is_closed.replace(true) {
            self.failed.set(true);
            self.omitted.set(0);
            self.kept.replace(vec![error]);
        }
    }

    /// Reports an error at `span`, and skips the search for a suggestion once nobody would see it.
    pub fn report_lazily(&self, span: Span, error: impl FnOnce() -> Diagnostic) {
        if self.has_errors() && self.kept.borrow().len() >= limits::DIAGNOSTICS {
            self.spoil(span);
            self.omitted.update(|omitted| omitted + 1);
        } else {
            self.report(error().at(span));
        }
    }

    /// Reports the error of `result`, if it has one.
    pub fn accept<T>(&self, result: Result<T, Diagnostic>) -> Option<T> {
        result.map_err(|error| self.report(error)).ok()
    }

    /// Marks a place as unusable because of an error that was reported elsewhere.
    pub fn spoil(&self, span: Span) {
        self.spoiled.borrow_mut().insert((span.file, span.start));
    }

    /// Whether no error lies within `span`. What is not sound is skipped in silence later.
    pub fn is_sound(&self, span: Span) -> bool {
        let inside = (span.file, span.start)..(span.file, span.end.max(span.start));
        self.spoiled.borrow().range(inside).next().is_none()
    }

    pub fn is_empty(&self) -> bool {
        self.kept.borrow().is_empty()
    }

    pub fn has_errors(&self) -> bool {
        self.failed.get()
    }

    /// The diagnostics, errors first and in source order, and how many more there were.
    pub fn finish(self) -> (Vec<Diagnostic>, usize) {
        let mut kept = self.kept.into_inner();
        kept.sort_by_key(|d| (d.severity, d.labels.first().map(|label| label.span)));
        (kept, self.omitted.get())
    }
}
