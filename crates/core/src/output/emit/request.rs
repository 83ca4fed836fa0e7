//! A request for one output, with its options, from the file or the command line.

use std::sync::Arc;

use indexmap::IndexMap;

use super::{EMITTERS, Emitter, Output};
use crate::analyze::Subject;
use crate::check::CheckedPlan;
use crate::diagnostic::{Diagnostic, Sink, Span, words};
use crate::job::Ranks;
use crate::measure::Reach;
use crate::model::{Emit, Iteration, Model, PlacedStep, Traces, Workload};
use crate::plan::catalog::Catalog;
use crate::topology::Topology;

/// Every emitter takes this option, which renames its files.
const FILE_OPTION: &str = "file";
pub const WORKLOAD_OPTION: &str = "workload";
pub const BAD_OPTION: &str = "emit::option";

#[derive(Clone)]
pub struct Request {
    pub emitter: &'static Emitter,
    options: IndexMap<String, (String, Option<Span>)>,
    /// In place of a declared one.
    pub workload: Option<GivenWorkload>,
}

#[derive(Clone)]
pub enum GivenWorkload {
    Steps(Workload),
    Iteration(Arc<Iteration>),
    Traces(Arc<Traces>),
}

pub fn check_spelling(emits: &[Emit], sink: &Sink) {
    emits.iter().for_each(|emit| drop(sink.accept(Request::of(emit))));
}

fn find(name: &str) -> Result<&'static Emitter, Diagnostic> {
    EMITTERS.iter().find(|emitter| emitter.name == name).ok_or_else(|| {
        let names = || EMITTERS.iter().map(|emitter| emitter.name);
        let help = match words::nearest(name, names()) {
            Some(near) => format!("did you mean `{near}`?"),
            None => format!("choose from: {}", names().collect::<Vec<_>>().join(", ")),
        };
        Diagnostic::error("emit::unknown", format!("there is no output {}", words::quote(name)))
            .help(help)
    })
}

/// The name of an output's `index`-th file, where `file=` gives that of the main one.
fn renamed(main: &str, index: usize, usual: &str) -> String {
    if index == 0 { main.to_owned() } else { format!("{main}.{usual}") }
}

impl Request {
    pub fn plain(emitter: &'static Emitter) -> Self {
        Self { emitter, options: IndexMap::new(), workload: None }
    }

    /// The output `name`, with the options of the file's `emit` node for it, if there is one.
    pub fn named(name: &str, model: &Model) -> Result<Self, Diagnostic> {
        match model.emits.iter().find(|emit| emit.enabled && emit.name.value == name) {
            Some(emit) => Self::of(emit),
            None => find(name).map(Self::plain),
        }
    }

    pub fn of(emit: &Emit) -> Result<Self, Diagnostic> {
        let mut request = Self::plain(find(&emit.name.value).map_err(|e| e.at(emit.name.span))?);
        for (name, value) in &emit.options {
            request.set(name, &value.value).map_err(|error| error.at(value.span))?;
            request.options[name].1 = Some(value.span);
        }
        Ok(request)
    }

    pub fn takes(&self, option: &str) -> bool {
        option == FILE_OPTION || self.emitter.options.contains(&option)
    }

    pub fn set(&mut self, name: &str, value: &str) -> Result<(), Diagnostic> {
        if !self.takes(name) {
            let message = format!("{} has no option {}", self.emitter.name, words::quote(name));
            let help = words::suggest(name, self.emitter.options.iter().chain([&FILE_OPTION]));
            return Err(Diagnostic::error(BAD_OPTION, message).help(help));
        }
        self.options.insert(name.to_owned(), (value.to_owned(), None));
        Ok(())
    }

    /// Those of every file that it may write.
    pub fn file_names(&self) -> impl Iterator<Item = String> {
        let main = self.options.get(FILE_OPTION).map(|(name, _)| name);
        let usual = self.emitter.files.iter().enumerate();
        usual.map(move |(index, &usual)| {
            main.map_or(usual.into(), |main| renamed(main, index, usual))
        })
    }

    pub fn job<'a>(&self, subject: Subject<'a>) -> Job<'a> {
        Job {
            model: subject.model,
            catalog: subject.catalog,
            checked: subject.plan,
            request: self.clone(),
        }
    }

    pub fn prepare<'a>(&self, subject: Subject<'a>) -> Result<Output<'a>, Diagnostic> {
        let job = self.job(subject);
        let mut output = (self.emitter.prepare)(&job)?;
        debug_assert!(output.files.iter().all(|file| {
            self.emitter.files.contains(&file.name()) || file.name().contains(char::is_numeric)
        }));
        if let Some(name) = job.option(FILE_OPTION) {
            if ["", ".", ".."].contains(&name)
                || name.contains(['/', '\\'])
                || name.contains(char::is_control)
            {
                return Err(job.bad_option(
                    FILE_OPTION,
                    "give a plain file name; `-o` chooses the directory",
                ));
            }
            for (index, file) in output.files.iter_mut().enumerate() {
                file.name = renamed(name, index, &file.name);
            }
        }
        Ok(output)
    }
}

/// What an emitter is given.
pub struct Job<'a> {
    pub model: &'a Model,
    pub catalog: &'a Catalog,
    checked: Option<&'a CheckedPlan>,
    request: Request,
}

impl<'a> Job<'a> {
    pub fn name(&self) -> &'static str {
        self.request.emitter.name
    }

    pub fn option(&self, name: &str) -> Option<&str> {
        self.request.options.get(name).map(|(value, _)| value.as_str())
    }

    /// What becomes of the name of a file, where `file=` renames the main one.
    pub fn file_name(&self, usual: &str) -> String {
        let index = usize::from(usual != self.request.emitter.files[0]);
        self.option(FILE_OPTION).map_or(usual.to_owned(), |main| renamed(main, index, usual))
    }

    /// That of `--workload-file`.
    pub fn iteration(&self) -> Option<&Iteration> {
        match &self.request.workload {
            Some(GivenWorkload::Iteration(iteration)) => Some(iteration),
            _ => None,
        }
    }

    /// Those of `--workload-file`.
    pub fn traces(&self) -> Option<&Arc<Traces>> {
        match &self.request.workload {
            Some(GivenWorkload::Traces(traces)) => Some(traces),
            _ => None,
        }
    }

    /// The ranks of the workload on a fabric, or all where there is none.
    pub fn ranks(&self, topology: &Topology) -> Result<Ranks, Diagnostic> {
        let is_replaced = self.iteration().is_some() || self.traces().is_some();
        let workload = if is_replaced { None } else { self.workload()? };
        let Some(workload) = workload else { return Ok(Ranks::first(topology.members.endpoints)) };
        let job =
            crate::job::Job::new(self.plan()?, &workload.allocation, Some(&topology.name), 0)?;
        Ok(job.ranks(job.lead).clone())
    }

    /// The steps of the iteration or the workload on those ranks, if there is either.
    pub fn steps(&self, ranks: &Ranks) -> Result<Option<Vec<PlacedStep>>, Diagnostic> {
        match self.iteration() {
            Some(iteration) => iteration.place(ranks.count()).map(Some),
            None => self.workload()?.map(|workload| workload.place(ranks.count())).transpose(),
        }
    }

    /// The one that is given or named, else the only one. The root file's hide imported ones.
    pub fn workload(&self) -> Result<Option<&Workload>, Diagnostic> {
        if let Some(GivenWorkload::Steps(given)) = &self.request.workload {
            return Ok(Some(given));
        }
        let all = &self.model.workloads;
        if let Some(name) = self.option(WORKLOAD_OPTION) {
            let help = || match all.is_empty() {
                true => {
                    "declare it with `workload`, or pass `--collective` and `--size`".to_owned()
                }
                false => words::suggest(name, all.iter().map(|workload| &workload.name)),
            };
            let found = all.iter().find(|workload| workload.name == name);
            return found.map(Some).ok_or_else(|| self.bad_option(WORKLOAD_OPTION, &help()));
        }
        match &self.model.foremost_workloads().collect::<Vec<_>>()[..] {
            [] => Ok(None),
            [only] => Ok(Some(only)),
            several => {
                let names = words::list(several.iter().map(|workload| &workload.name));
                let error = Diagnostic::error(BAD_OPTION, "there are several workloads");
                Err(error.help(format!("choose with `--workload`: {names}")))
            }
        }
    }

    /// An option that is `true` or `false`, where it is given.
    pub fn flag(&self, name: &str) -> Result<Option<bool>, Diagnostic> {
        self.option(name)
            .map(|_| self.choice(name, &[("true", true), ("false", false)]))
            .transpose()
    }

    /// An option that is a whole number in `range`, where it is given.
    pub fn number(
        &self,
        name: &str,
        range: std::ops::RangeInclusive<u32>,
    ) -> Result<Option<u32>, Diagnostic> {
        let help = format!("give a whole number from {} to {}", range.start(), range.end());
        let read = |text: &str| text.trim().parse().ok().filter(|number| range.contains(number));
        self.option(name)
            .map(|text| read(text).ok_or_else(|| self.bad_option(name, &help)))
            .transpose()
    }

    /// What the option's word stands for. The first choice is the default.
    pub fn choice<T: Copy>(&self, name: &str, choices: &[(&str, T)]) -> Result<T, Diagnostic> {
        let typed = self.option(name).unwrap_or(choices[0].0);
        let found = choices.iter().find(|choice| choice.0 == typed).map(|choice| choice.1);
        found.ok_or_else(|| {
            self.bad_option(name, &words::suggest(typed, choices.iter().map(|c| c.0)))
        })
    }

    pub fn bad_option(&self, name: &str, help: &str) -> Diagnostic {
        let (value, span) = self.request.options.get(name).cloned().unwrap_or_default();
        let message = format!("{} cannot use {name}={}", self.name(), words::quote(&value));
        Diagnostic::error(BAD_OPTION, message)
            .labels(span.map(|span| (span, String::new())))
            .help(help)
    }

    pub fn plan(&self) -> Result<&'a CheckedPlan, Diagnostic> {
        self.checked.ok_or_else(|| {
            Diagnostic::error(
                "emit::nothing",
                format!("{} needs a cluster, and none is declared", self.name()),
            )
            .help("add a `cluster` node, or `use` a file that has one")
        })
    }

    /// The fabric that `fabric=` names, else the first. A simulator prefers one that joins its pods.
    pub fn topology(&self) -> Result<&'a Topology, Diagnostic> {
        Ok(&self.plan()?.topologies[self.fabric_index()?])
    }

    /// That of the same fabric.
    pub fn reach(&self) -> Result<Reach, Diagnostic> {
        Ok(self.plan()?.reach[self.fabric_index()?])
    }

    fn fabric_index(&self) -> Result<usize, Diagnostic> {
        let plan = self.plan()?;
        let index_of = |name: &str| plan.topologies.iter().position(|fabric| fabric.name == name);
        if let Some(name) = self.option("fabric") {
            let names = plan.fabrics().map(|fabric| &fabric.name);
            return index_of(name)
                .ok_or_else(|| self.bad_option("fabric", &words::suggest(name, names)));
        }
        if !self.request.takes(WORKLOAD_OPTION) {
            return Ok(0);
        }
        // A simulator needs paths between the ranks that talk.
        let joined = plan.topologies.iter().position(|fabric| !fabric.is_split()).unwrap_or(0);
        if let Some(grids) = plan.grids_within(&plan.topologies[joined])
            && self.stays_within_pods(grids)?
        {
            return Ok(index_of(&grids.name).unwrap_or(joined));
        }
        Ok(joined)
    }

    /// False without a workload.
    fn stays_within_pods(&self, topology: &Topology) -> Result<bool, Diagnostic> {
        if let Some(traces) = self.traces() {
            traces.check_ranks(topology.members.endpoints)?;
            return Ok(traces.partners().all(|ranks| topology.members.are_in_one_pod(ranks)));
        }
        let ranks = self.ranks(topology)?;
        let has_paths = |step: &PlacedStep| ranks.have_paths(topology, step.groups);
        Ok(self.steps(&ranks)?.is_some_and(|steps| steps.iter().all(has_paths)))
    }
}
