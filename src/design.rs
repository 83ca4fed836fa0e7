//! A declaration that has passed every check, and all that it gives.

use std::io::Write;

use crate::analyze::Subject;
use crate::check::CheckedPlan;
use crate::diagnostic::{Diagnostic, Sink, words};
use crate::emit::{File, Selection};
use crate::estimate::{
    Algorithm, Alone, Curve, Estimates, Flow, Options, Pattern, Request, Session, Workers,
};
use crate::model::{Model, Parameter};
use crate::observe::Snapshot;
use crate::plan::catalog::Catalog;
use crate::{Report, Summary, Topology, verify};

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
    files: Vec<File<'a>>,
    notes: Report,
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

/// The flags of `topoc verify` that bear on a verdict.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct VerdictRequest {
    /// Takes every host to be this system.
    pub system: Option<String>,
    /// The placement, where a system has several.
    pub placement: Option<String>,
    /// Checks only the hardware.
    pub no_placement: bool,
    /// Makes what could not be seen a failure.
    pub strict: bool,
}

/// What a snapshot shows of a design.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Verdict {
    /// Whether nothing fails.
    pub ok: bool,
    /// The failures, the warnings, and what could not be seen.
    pub findings: Report,
    /// How the hosts were observed, and what of them was not checked.
    pub notes: Vec<String>,
    /// Declared hosts that are not in the snapshot, and so were not checked.
    pub hosts_left_out: u64,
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

    /// Every file of the named outputs, as `topoc build --emit` would write them. With no names,
    /// those of a plain `topoc build`. Each option goes to the outputs that take it.
    pub fn build(&self, outputs: &[&str], options: &[(&str, &str)]) -> Result<Build<'_>, Report> {
        let selection = Selection::new(&self.model, outputs, options);
        let prepared = selection.map_err(|error| self.report(vec![error]))?.prepare(self.subject());
        let notes = self.report(prepared.diagnostics);
        if notes.has_errors() { Err(notes) } else { Ok(Build { files: prepared.files, notes }) }
    }

    /// Writes the main file of the named output, and returns what that file merges or leaves out.
    pub fn emit(
        &self,
        output: &str,
        options: &[(&str, &str)],
        out: &mut dyn Write,
    ) -> Result<Report, Report> {
        let build = self.build(&[output], options)?;
        let failed = |error| self.report(vec![Diagnostic::error("io::write", format!("{error}"))]);
        build.files[0].write(out).map_err(failed)?;
        Ok(build.notes)
    }

    /// Checks a snapshot, as `topoc observe --save` writes it. An error means that there is no
    /// verdict, as when the snapshot cannot be read.
    pub fn verdict(&self, snapshot: &str, request: &VerdictRequest) -> Result<Verdict, Report> {
        let VerdictRequest { system, placement, no_placement, strict } = request.clone();
        let selection = verify::Selection { system, placement, no_placement };
        let request = verify::Request { selection, strict, ..verify::Request::default() };
        let judge = |snapshot| verify::verify(self.subject(), &snapshot, &request);
        let verdict =
            Snapshot::parse(snapshot).and_then(judge).map_err(|error| self.report(vec![error]))?;
        Ok(Verdict {
            ok: verdict.findings.is_ok(),
            findings: self.report(verdict.findings.diagnostics()),
            notes: verdict.notes.iter().map(|note| words::printable(note)).collect(),
            hosts_left_out: verdict.hosts_left_out,
        })
    }

    /// The findings of a plain [`Self::verdict`]. A failure or an unreadable snapshot makes them
    /// an error.
    pub fn verify(&self, snapshot: &str) -> Result<Report, Report> {
        let Verdict { ok, findings, .. } = self.verdict(snapshot, &VerdictRequest::default())?;
        if ok { Ok(findings) } else { Err(findings) }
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
    pub fn curves(
        &self,
        patterns: &[Pattern],
        options: &Options,
        workers: &dyn Workers,
    ) -> Result<(Vec<Curve>, Report), Report> {
        self.in_session(workers, |session, notes| session.curves(patterns, options, notes))
    }

    /// The flows that an algorithm puts on the fabric, each with its path under `ecmp`.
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
        let no_cluster = || {
            Diagnostic::error("emit::nothing", "the declaration has no cluster")
                .help("add a `cluster` node")
        };
        let notes = Sink::default();
        let session = self.plan.as_ref().map(|plan| Session { model: &self.model, plan, workers });
        match session.ok_or_else(no_cluster).and_then(|session| ask(session, &notes)) {
            Ok(answer) => Ok((answer, self.report(notes.finish().0))),
            Err(error) => Err(self.report(vec![error])),
        }
    }

    /// A report of `diagnostics` that point into this design's files.
    pub(crate) fn report(&self, diagnostics: Vec<Diagnostic>) -> Report {
        Report { diagnostics, omitted: 0, sources: self.warnings.sources.clone() }
    }

    pub(crate) fn subject(&self) -> Subject<'_> {
        Subject { model: &self.model, catalog: &self.catalog, plan: self.plan.as_ref() }
    }
}
