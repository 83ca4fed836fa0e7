//! Which outputs a build writes: those that are named, else the file's `emit` nodes, else the
//! default ones that apply.

use std::collections::HashSet;

use indexmap::IndexSet;

use super::request::{BAD_OPTION, GivenWorkload, WORKLOAD_OPTION};
use super::simulators::CANNOT_RUN;
use super::{DEFAULTS, EMITTERS, File, Request, Simulation};
use crate::analyze::Subject;
use crate::diagnostic::{Diagnostic, Severity};
use crate::model::{Model, WORKLOAD_MISFIT};

#[derive(Clone, Copy, PartialEq, Eq)]
enum ChosenBy {
    Caller,
    Declaration,
    Default,
}

pub struct Selection {
    requests: Vec<Request>,
    chosen_by: ChosenBy,
}

/// The files of a selection, none of them written yet.
pub struct Prepared<'a> {
    /// Each output's main file comes ahead of its others.
    pub files: Vec<File<'a>>,
    /// With an error among them, nothing may be written.
    pub diagnostics: Vec<Diagnostic>,
    pub simulations: Vec<Simulation>,
}

/// A file that another state of the declaration may have left behind.
pub struct Leftover {
    pub file: String,
    pub request: Request,
    /// Whether the declaration says that it is not to be written: its output is skipped, or has an
    /// `emit` node that does not lead to this file. Otherwise a build with `--emit` may own it.
    pub is_retired: bool,
}

impl Selection {
    /// `options` go to each output that takes them.
    pub fn new<S: AsRef<str>>(
        model: &Model,
        names: &[S],
        options: &[(S, S)],
    ) -> Result<Self, Diagnostic> {
        let mut selection = Self::declared(model);
        if !names.is_empty() {
            let names: IndexSet<&str> = names.iter().map(S::as_ref).collect();
            let requests = names.into_iter().map(|name| Request::named(name, model));
            selection =
                Self { requests: requests.collect::<Result<_, _>>()?, chosen_by: ChosenBy::Caller };
        } else if selection.requests.is_empty() {
            let requests = DEFAULTS.iter().map(Request::plain);
            selection = Self { requests: requests.collect(), chosen_by: ChosenBy::Default };
        }
        for (name, value) in options {
            let (name, requests) = (name.as_ref(), &mut selection.requests);
            let has_taker = requests.iter().any(|request| request.takes(name));
            let mut takers =
                requests.iter_mut().filter(|request| request.takes(name) || !has_taker);
            takers.try_for_each(|request| request.set(name, value.as_ref()))?;
        }
        Ok(selection)
    }

    /// The file's `emit` nodes alone, whose spelling the compiler has checked.
    pub fn declared(model: &Model) -> Self {
        let requests = model.emits.iter().filter(|emit| emit.enabled).flat_map(Request::of);
        Self { requests: requests.collect(), chosen_by: ChosenBy::Declaration }
    }

    /// Gives the simulator outputs a workload, in place of a declared one.
    pub fn simulate(&mut self, workload: &GivenWorkload) -> Result<(), Diagnostic> {
        if !self.requests.iter().any(|request| request.takes(WORKLOAD_OPTION)) {
            return Err(Diagnostic::error(BAD_OPTION, "none of these outputs takes a workload")
                .help("add `--emit simai`, `astra-analytical` or `astra-ns3`"));
        }
        for request in self.requests.iter_mut().filter(|request| request.takes(WORKLOAD_OPTION)) {
            request.workload = Some(workload.clone());
        }
        Ok(())
    }

    /// Whether neither the file nor the caller has named any.
    pub fn is_default(&self) -> bool {
        self.chosen_by == ChosenBy::Default
    }

    pub fn is_single(&self) -> bool {
        self.requests.len() == 1
    }

    /// An output that nobody named is skipped if it does not apply.
    pub fn prepare<'a>(&self, subject: Subject<'a>) -> Prepared<'a> {
        let (mut files, mut diagnostics) = (Vec::<File>::new(), Vec::new());
        let mut simulations = Vec::new();
        let is_optional = self.chosen_by == ChosenBy::Default;
        for request in &self.requests {
            match request.prepare(subject) {
                Ok(output) => {
                    files.extend(output.files);
                    diagnostics.extend(output.notes);
                    simulations.extend(output.simulation);
                }
                Err(error)
                    if is_optional && ![BAD_OPTION, WORKLOAD_MISFIT].contains(&error.code) =>
                {
                    let note =
                        Diagnostic::note("emit::skipped", format!("skipped: {}", error.message));
                    diagnostics.push(match &error.help {
                        Some(way_out) if error.code == CANNOT_RUN => note.help(way_out),
                        _ => note,
                    });
                }
                Err(error) if diagnostics.contains(&error) => {}
                Err(error) => diagnostics.push(error),
            }
        }
        let mut names = HashSet::new();
        if let Some(file) = files.iter().find(|file| !names.insert(&file.name)) {
            let error =
                Diagnostic::error(BAD_OPTION, format!("two outputs would write {}", file.name));
            diagnostics.push(error.help("give one of them `file=` with another name"));
        }
        let is_asked = self.requests.iter().any(|request| request.workload.is_some());
        let has_failed =
            diagnostics.iter().any(|diagnostic| diagnostic.severity == Severity::Error);
        if is_asked && !has_failed && simulations.is_empty() {
            let error = Diagnostic::error(CANNOT_RUN, "no simulator can run this workload here");
            diagnostics.push(error.help("the notes give the reasons"));
        } else if files.is_empty() && is_optional {
            let error = Diagnostic::error("emit::nothing", "the declaration has nothing to build");
            let help = "declare a `cluster` or a `system`; `topoc init` writes an example";
            diagnostics = vec![error.help(help)];
        }
        Prepared { files, diagnostics, simulations }
    }

    /// The files of all outputs that are not among `written`. A caller who names outputs asks about
    /// no others, and gets none.
    pub fn leftovers(&self, model: &Model, written: &[File]) -> Vec<Leftover> {
        if self.chosen_by == ChosenBy::Caller {
            return Vec::new();
        }
        let emits = model.emits.iter().flat_map(Request::of);
        let declared = self.requests.iter().cloned().chain(emits).map(|request| (request, true));
        let all = declared.chain(EMITTERS.iter().map(|emitter| (Request::plain(emitter), false)));
        let mut seen: HashSet<String> = written.iter().map(|file| file.name.clone()).collect();
        let mut leftovers = Vec::new();
        for (request, is_retired) in all {
            for file in request.file_names().filter(|file| seen.insert(file.clone())) {
                leftovers.push(Leftover { file, request: request.clone(), is_retired });
            }
        }
        leftovers
    }
}
