//! Diagnostics together with the texts that they point into.

use std::sync::Arc;

use crate::diagnostic::{Diagnostic, Rendering, Severity, Sink, Sources};

/// Errors, warnings and notes. `Display` gives them as the command line does.
#[derive(Clone, derive_more::Debug, derive_more::Display)]
#[debug("{self}")]
#[display("{}", self.rendering().text(false))]
pub struct Report {
    pub(crate) diagnostics: Vec<Diagnostic>,
    pub(crate) omitted: usize,
    pub(crate) sources: Arc<Sources>,
}

impl Report {
    /// The stable code of each diagnostic, such as `capacity::ports`.
    pub fn codes(&self) -> impl Iterator<Item = &str> {
        self.diagnostics.iter().map(|diagnostic| diagnostic.code)
    }

    /// The diagnostics as a JSON array, in the form that `--format json` prints.
    pub fn to_json(&self) -> String {
        serde_json::Value::from(self.rendering().json()).to_string()
    }

    pub(crate) fn new(sink: Sink, sources: Sources) -> Self {
        let (diagnostics, omitted) = sink.finish();
        Self { diagnostics, omitted, sources: Arc::new(sources) }
    }

    /// A report of a diagnostic that points at no source.
    #[doc(hidden)]
    pub fn of(diagnostic: Diagnostic) -> Self {
        Self::from_iter([diagnostic])
    }

    #[doc(hidden)]
    pub fn rendering(&self) -> Rendering<'_> {
        Rendering { diagnostics: &self.diagnostics, omitted: self.omitted, sources: &self.sources }
    }

    /// Whether any of the diagnostics is an error.
    pub fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(|diagnostic| diagnostic.severity == Severity::Error)
    }
}

/// Of diagnostics that point at no source.
impl FromIterator<Diagnostic> for Report {
    fn from_iter<T: IntoIterator<Item = Diagnostic>>(diagnostics: T) -> Self {
        Self { diagnostics: Vec::from_iter(diagnostics), omitted: 0, sources: Arc::default() }
    }
}

impl std::error::Error for Report {}
