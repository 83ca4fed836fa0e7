//! A declaration that has passed every check, and all that it gives.

use super::Error;
use crate::analyze::Subject;
use crate::check::CheckedPlan;
use crate::diagnostic::{Diagnostic, Sink};
use crate::emit::{File, Simulation};
use crate::estimate::{
    Algorithm, Alone, Curve, Estimates, Flow, Options, Pattern, Request, Session, Workers,
};
use crate::model::{Model, Parameter};
use crate::plan::catalog::Catalog;
use crate::{Report, Summary, Topology};

/// A declaration that has passed every check.
pub struct Design {
    pub(crate) model: Model,
    pub(crate) catalog: Catalog,
    /// `None` for a file that declares no cluster.
    pub(crate) plan: Option<CheckedPlan>,
    pub(crate) warnings: Report,
}

/// The files of some outputs. Nothing is generated until one is written.
pub struct Build<'a> {
    pub(crate) files: Vec<File<'a>>,
    pub(crate) notes: Report,
    pub(crate) simulations: Vec<Simulation>,
}

impl<'a> Build<'a> {
    /// Each output's main file comes ahead of its others.
    pub fn files(&self) -> &[File<'a>] {
        &self.files
    }

    /// What the files merge, assume or leave out, and which default outputs were skipped.
    pub fn notes(&self) -> &Report {
        &self.notes
    }
}

impl Design {
    /// What the checks found doubtful.
    pub fn warnings(&self) -> &Report {
        &self.warnings
    }

    /// Those of the root file, in their order there.
    pub fn parameters(&self) -> &[Parameter] {
        &self.model.parameters
    }

    /// The figures of `topoc show`, which each call works out anew. `None` without a cluster.
    pub fn summary(&self) -> Option<Summary> {
        Some(Summary::new(&self.model, self.plan.as_ref()?))
    }

    /// One for each fabric, in the order of declaration.
    pub fn topologies(&self) -> impl Iterator<Item = &Topology> {
        self.plan.iter().flat_map(|plan| plan.fabrics())
    }

    /// That of the fabric with this name.
    pub fn topology(&self, fabric: &str) -> Option<&Topology> {
        self.topologies().find(|topology| topology.name() == fabric)
    }

    /// What `topoc estimate` prints, with its notes on what was assumed.
    pub fn estimate(
        &self,
        request: &Request,
        workers: &dyn Workers,
    ) -> Result<(Estimates, Report), Report> {
        self.in_session(workers, |session, notes| session.estimate(request, notes))
    }

    /// Routes each pattern once, so that its time at any size is at hand.
    #[doc(hidden)]
    pub fn curves(
        &self,
        patterns: &[Pattern],
        options: &Options,
        workers: &dyn Workers,
    ) -> Result<(Vec<Curve>, Report), Report> {
        self.in_session(workers, |session, notes| session.curves(patterns, options, notes))
    }

    /// The flows that an algorithm puts on the fabric, each with its path under `ecmp`.
    #[doc(hidden)]
    pub fn flows(
        &self,
        pattern: Pattern,
        algorithm: Algorithm,
        options: &Options,
    ) -> Result<Vec<Flow>, Report> {
        Ok(self.in_session(&Alone, |session, _| session.flows(pattern, algorithm, options))?.0)
    }

    fn in_session<T>(
        &self,
        workers: &dyn Workers,
        ask: impl FnOnce(Session, &Sink) -> Result<T, Diagnostic>,
    ) -> Result<(T, Report), Report> {
        let notes = Sink::default();
        match ask(Session { model: &self.model, plan: self.cluster()?, workers }, &notes) {
            Ok(answer) => Ok((answer, self.report(notes.finish().0))),
            Err(error) => Err(self.report(vec![error])),
        }
    }

    /// The plan, for a call that needs one.
    pub(crate) fn cluster(&self) -> Result<&CheckedPlan, Report> {
        self.plan.as_ref().ok_or_else(|| {
            let error = Diagnostic::error("emit::nothing", "the declaration has no cluster");
            Report::of(error.help("add a `cluster` node; `topoc systems` lists its systems"))
        })
    }

    /// An error that points into the declaration rejects it, and any other is about the request.
    pub(crate) fn refuse(&self, error: Diagnostic) -> Error {
        if error.labels.is_empty() { error.into() } else { self.report(vec![error]).into() }
    }

    /// A report of `diagnostics` that point into this design's files.
    pub(crate) fn report(&self, diagnostics: Vec<Diagnostic>) -> Report {
        Report { diagnostics, omitted: 0, sources: self.warnings.sources.clone() }
    }

    pub(crate) fn subject(&self) -> Subject<'_> {
        Subject { model: &self.model, catalog: &self.catalog, plan: self.plan.as_ref() }
    }
}
