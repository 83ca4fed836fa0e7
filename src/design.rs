//! The way through: text to model, model to plan, plan to checked plan.

use std::fmt;
use std::sync::Arc;

use crate::analyze::Subject;
use crate::check::{self, CheckedPlan};
use crate::diagnostic::{Diagnostic, Rendering, Severity, Sink, Sources};
use crate::emit;
use crate::model::Model;
use crate::plan::Plan;
use crate::plan::catalog::Catalog;
use crate::resolve::{self, Environment, Unit};

/// A declaration that has passed every check.
pub struct Design {
    pub(crate) model: Model,
    pub(crate) catalog: Catalog,
    /// `None` for a file that declares no cluster.
    pub(crate) plan: Option<CheckedPlan>,
    pub(crate) warnings: Report,
}

/// Errors, warnings and notes. `Display` gives them as the command line does.
#[derive(Clone)]
pub struct Report {
    pub(crate) diagnostics: Vec<Diagnostic>,
    pub(crate) omitted: usize,
    pub(crate) sources: Arc<Sources>,
}

pub(crate) fn compile(root: &Unit, environment: &Environment) -> Result<Design, Report> {
    let (mut sources, sink) = (Sources::default(), Sink::default());
    let model = resolve::resolve(root, environment, &mut sources, &sink);
    let catalog = Catalog::new(&model.systems, &sink);
    let plan = model.cluster.as_ref().and_then(|cluster| Plan::new(cluster, &sink));
    let plan = check::check(&model, plan, &sink);
    emit::check_spelling(&model.emits, &sink);

    let failed = sink.has_errors();
    let (diagnostics, omitted) = sink.finish();
    let report = Report { diagnostics, omitted, sources: Arc::new(sources) };
    if failed { Err(report) } else { Ok(Design { model, catalog, plan, warnings: report }) }
}

impl Design {
    /// A report of `diagnostics` that point into this design's files.
    pub(crate) fn report(&self, diagnostics: Vec<Diagnostic>) -> Report {
        Report { diagnostics, omitted: 0, sources: self.warnings.sources.clone() }
    }

    pub(crate) fn subject(&self) -> Subject<'_> {
        Subject { model: &self.model, catalog: &self.catalog, plan: self.plan.as_ref() }
    }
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

    /// A report of a diagnostic that points at no source.
    pub(crate) fn of(diagnostic: Diagnostic) -> Self {
        Self { diagnostics: vec![diagnostic], omitted: 0, sources: Arc::default() }
    }

    pub(crate) fn rendering(&self) -> Rendering<'_> {
        Rendering { diagnostics: &self.diagnostics, omitted: self.omitted, sources: &self.sources }
    }

    pub(crate) fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(|diagnostic| diagnostic.severity == Severity::Error)
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.rendering().text(false))
    }
}

impl fmt::Debug for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Report {}
