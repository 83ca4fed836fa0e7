//! Compares each of many declarations with itself at another revision.
//!
//! Both sides of each file are compiled. Where they have read the same texts, nothing more is done.
//! A file that is on one side only waits to the end, since its cluster may have moved to another.

use std::collections::BTreeSet;

use indexmap::{IndexMap, IndexSet};

use crate::analyze::diff::review::{Reviewed, Status};
use crate::analyze::diff::{Diff, Moves};
use crate::diagnostic::{Severity, words};
use crate::estimate::Workers;
use crate::model::Role;
use crate::resolve::presets;
use crate::{Design, Report};

/// One side of one file.
pub type Compiled = Result<Design, Report>;

/// Takes both sides of each file in turn.
pub struct Reviewer<'a> {
    moves: Moves,
    workers: &'a dyn Workers,
    name_of: &'a dyn Fn(&str) -> String,
    reviewed: Vec<Reviewed>,
    /// By file: what the new side has to say, where it has changed.
    reports: Vec<(String, Report)>,
    new: Vec<(String, Design)>,
    gone: Vec<(String, Compiled)>,
    /// The libraries of the designs that compile today.
    libraries: BTreeSet<String>,
}

/// The user's files that a compilation has read, the root first, each with its text.
fn files_read(report: &Report) -> IndexMap<&str, &str> {
    report.sources.files().filter(|(name, _)| presets::find(name).is_none()).collect()
}

/// The user's files that a design has reached by `use`.
pub fn libraries_read(design: &Design) -> impl Iterator<Item = &str> {
    let root = design.warnings.sources.files().next().map(|(name, _)| name);
    files_read(&design.warnings).into_keys().filter(move |&name| Some(name) != root)
}

fn report_of(compiled: &Compiled) -> &Report {
    compiled.as_ref().map_or_else(|errors| errors, Design::warnings)
}

impl<'a> Reviewer<'a> {
    /// `name_of` turns the path by which a file was read into the name that the review shows.
    pub fn new(
        moves: Moves,
        workers: &'a dyn Workers,
        name_of: &'a dyn Fn(&str) -> String,
    ) -> Self {
        Self {
            moves,
            workers,
            name_of,
            reviewed: Vec::new(),
            reports: Vec::new(),
            new: Vec::new(),
            gone: Vec::new(),
            libraries: BTreeSet::new(),
        }
    }

    /// The paths of those that the designs so far use.
    pub fn libraries(&self) -> impl Iterator<Item = &str> {
        self.libraries.iter().map(String::as_str)
    }

    /// A side that lacks the file is `None`.
    pub fn add(&mut self, path: &str, old: Option<Compiled>, new: Option<Compiled>) {
        let file = (self.name_of)(path);
        if let Some(Ok(design)) = &new {
            self.libraries.extend(libraries_read(design).map(str::to_owned));
        }
        match (old, new) {
            (Some(old), Some(new)) => self.compare(file, None, &old, &new),
            (Some(old), None) => self.gone.push((file, old)),
            (None, Some(Ok(design))) => self.new.push((file, design)),
            (None, Some(Err(errors))) => {
                let remark = self.first_error(&errors);
                self.record(Reviewed { remark, ..entry(file, Status::Broken) }, Some(&errors));
            }
            (None, None) => {}
        }
    }

    /// What needs attention comes first. The reports are the errors and warnings of what changes.
    pub fn finish(mut self) -> (Vec<Reviewed>, Vec<Report>) {
        for (file, design) in std::mem::take(&mut self.new) {
            match self.take_forerunner(&design) {
                Some((old_file, old)) => self.compare(file, Some(old_file), &old, &Ok(design)),
                None => {
                    let new = Reviewed { remark: size(&design), ..entry(file, Status::New) };
                    self.record(new, Some(design.warnings()));
                }
            }
        }
        for (file, old) in std::mem::take(&mut self.gone) {
            let remark = old.ok().and_then(|design| size(&design));
            self.record(Reviewed { remark, ..entry(file, Status::Gone) }, None);
        }
        let libraries: BTreeSet<_> = self.libraries().map(self.name_of).collect();
        for reviewed in &mut self.reviewed {
            let is_new = reviewed.status == Status::Broken && reviewed.through.is_empty();
            if (is_new || reviewed.status == Status::StillBroken)
                && libraries.contains(&reviewed.file)
            {
                reviewed.status = Status::Part;
                reviewed.remark = None;
                self.reports.retain(|(file, _)| *file != reviewed.file);
            }
        }
        self.reviewed.sort_by(|a, b| (a.status, &a.file).cmp(&(b.status, &b.file)));
        (self.reviewed, self.reports.into_iter().map(|(_, report)| report).collect())
    }

    /// The only file that is gone and had a cluster of this name.
    fn take_forerunner(&mut self, design: &Design) -> Option<(String, Compiled)> {
        let name = &design.plan.as_ref()?.name;
        let mut namesakes = Vec::new();
        for (nth, (_, old)) in self.gone.iter().enumerate() {
            let plan = old.as_ref().ok().and_then(|old| old.plan.as_ref());
            if plan.is_some_and(|plan| plan.name == *name) {
                namesakes.push(nth);
            }
        }
        let [nth] = namesakes[..] else { return None };
        Some(self.gone.remove(nth))
    }

    fn compare(&mut self, file: String, old_file: Option<String>, old: &Compiled, new: &Compiled) {
        let through = self.differing_files(report_of(old), report_of(new));
        let mut reviewed =
            Reviewed { renamed_from: old_file, through, ..entry(file, Status::Same) };
        match (old, new) {
            (Ok(old), Ok(new)) => {
                let settings = |design: &Design| {
                    Vec::from_iter(design.parameters().iter().map(|set| set.value.to_string()))
                };
                if !reviewed.through.is_empty() || settings(old) != settings(new) {
                    let diff = Diff::new(old.subject(), new.subject(), self.moves, self.workers);
                    if diff.changed {
                        reviewed.status = Status::Changed;
                        reviewed.diff = Some(diff);
                    }
                }
            }
            (Err(errors), Ok(_)) => {
                reviewed.status = Status::Mended;
                reviewed.remark = self.first_error(errors);
            }
            (_, Err(errors)) => {
                reviewed.status = if old.is_ok() { Status::Broken } else { Status::StillBroken };
                reviewed.remark = self.first_error(errors);
            }
        }
        self.record(reviewed, Some(report_of(new)));
    }

    fn record(&mut self, reviewed: Reviewed, report: Option<&Report>) {
        if let Some(report) = report
            && reviewed.is_change()
        {
            self.reports.push((reviewed.file.clone(), report.clone()));
        }
        self.reviewed.push(reviewed);
    }

    fn differing_files(&self, old: &Report, new: &Report) -> Vec<String> {
        let (old, new) = (files_read(old), files_read(new));
        // Git may give the work tree other line ends than it stores.
        let differs = |path: &&&str| match (old.get(*path), new.get(*path)) {
            (Some(old), Some(new)) => old.lines().ne(new.lines()),
            _ => true,
        };
        let paths = new.keys().chain(old.keys()).filter(differs);
        let names: IndexSet<_> = paths.map(|path| (self.name_of)(path)).collect();
        names.into_iter().collect()
    }

    fn first_error(&self, errors: &Report) -> Option<String> {
        let error = errors.diagnostics.iter().find(|found| found.severity == Severity::Error)?;
        let Some(label) = error.labels.first() else { return Some(error.message.clone()) };
        let place = errors.sources.position(label.span);
        Some(format!("{}:{}: {}", (self.name_of)(place.file), place.line, error.message))
    }
}

fn entry(file: String, status: Status) -> Reviewed {
    Reviewed { file, renamed_from: None, status, through: Vec::new(), remark: None, diff: None }
}

/// `None` for a library.
fn size(design: &Design) -> Option<String> {
    let plan = design.plan.as_ref()?;
    let switches: u64 = plan.fabrics().map(|fabric| u64::from(fabric.switches())).sum();
    let cables: u64 = plan.fabrics().map(|fabric| fabric.links()).sum();
    let counts = words::list([
        words::count(plan.count_hosts(Role::Active), "host"),
        words::count(switches, "switch"),
        words::count(cables, "cable"),
    ]);
    Some(format!("cluster {}: {counts}", plan.name))
}
