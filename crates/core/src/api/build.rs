//! `topoc build`. Writing the files is the front end's work.

use std::path::Path;

use super::files::Reader;
use super::{Error, draft};
use crate::diagnostic::{Diagnostic, Severity, words};
use crate::emit::{self, EMITTERS, Prepared, Selection};
pub use crate::emit::{GivenWorkload, Simulation};
use crate::estimate::Pattern;
pub use crate::import::chakra::Reader as TraceReader;
use crate::model::{NamedStep, Workload, WorkloadItem, WorkloadStep};
use crate::units::Size;
use crate::verify::binding::shell_words;
use crate::{Build, Design, File, Report};

impl Design {
    /// Every file of the named outputs, as `topoc build --emit` would write them. With no names,
    /// those of a plain `topoc build`. Each option goes to the outputs that take it.
    pub fn build(&self, outputs: &[&str], options: &[(&str, &str)]) -> Result<Build<'_>, Report> {
        let chosen = Outputs::choose(self, outputs, options);
        chosen.map_err(|error| self.report(vec![error]))?.prepare()
    }
}

/// The name of each output.
pub fn output_names() -> Vec<&'static str> {
    EMITTERS.iter().map(|emitter| emitter.name).collect()
}

/// A workload of one step.
pub fn one_collective(pattern: Pattern, bytes: u64) -> GivenWorkload {
    let Pattern { collective, group, stride } = pattern;
    let step = WorkloadStep { span: None, collective, size: Size(bytes), group, stride, repeat: 1 };
    let name = collective.word().to_owned();
    let items = vec![WorkloadItem::Step(NamedStep { name: None, step })];
    GivenWorkload::Steps(Workload { name, is_of_root: true, allocation: Default::default(), items })
}

/// The workload in a file of AICB, and what is doubtful in it.
pub fn read_aicb(file: &Path, reader: &dyn Reader) -> Result<(GivenWorkload, Report), Error> {
    let (iteration, report) = draft::read_aicb(file, reader)?;
    Ok((GivenWorkload::Iteration(iteration.into()), report))
}

/// Some outputs of a design, with their options.
pub struct Outputs<'a> {
    design: &'a Design,
    selection: Selection,
    names_workload: bool,
}

/// A file that another state of the declaration may have left behind.
pub struct Leftover<'a> {
    design: &'a Design,
    source: emit::Leftover,
}

impl<'a> Outputs<'a> {
    /// With no names, those of a plain `topoc build`. Each option goes to the outputs that take it.
    pub fn choose<S: AsRef<str>>(
        design: &'a Design,
        names: &[S],
        options: &[(S, S)],
    ) -> Result<Self, Diagnostic> {
        let selection = Selection::new(&design.model, names, options)?;
        let names_workload = options.iter().any(|(name, _)| name.as_ref() == "workload");
        Ok(Self { design, selection, names_workload })
    }

    /// Those of the file's `emit` nodes alone.
    pub fn declared(design: &'a Design) -> Self {
        Self { design, selection: Selection::declared(&design.model), names_workload: false }
    }

    /// Gives the simulator outputs a workload, in place of a declared one.
    pub fn simulate(&mut self, workload: &GivenWorkload) -> Result<(), Diagnostic> {
        if self.names_workload {
            return Err(Diagnostic::usage(
                "`--collective` and `--workload-file` take the place of a declared workload",
                "leave out one of the two",
            ));
        }
        self.selection.simulate(workload)
    }

    /// Whether there is exactly one.
    pub fn is_single(&self) -> bool {
        self.selection.is_single()
    }

    /// Each output refuses, or says what it will merge or drop.
    pub fn prepare(&self) -> Result<Build<'a>, Report> {
        let Prepared { files, diagnostics, simulations } =
            self.selection.prepare(self.design.subject());
        let notes = self.design.report(diagnostics);
        if notes.has_errors() { Err(notes) } else { Ok(Build { files, notes, simulations }) }
    }

    /// The notes of a build for a person, and a line on what to do next. Whoever has asked for no output
    /// and no simulation is spared what every simulator's format loses, and told how to see it.
    pub fn briefly(&self, build: &Build) -> (Report, &'static str) {
        let mut notes = self.design.report(build.notes.diagnostics.clone());
        let simulations = &build.simulations;
        let is_a_case = simulations.iter().any(|simulation| simulation.script.is_some());
        if !self.selection.is_default() || simulations.is_empty() || is_a_case {
            return (notes, "");
        }
        let of_formats = ["emit::merged", "emit::approximated", "emit::reader-limit"];
        notes.diagnostics.retain(|note| match note.severity {
            Severity::Note => !of_formats.contains(&note.code),
            _ => note.code != "emit::rate-map",
        });
        let next = "next: `--collective all-reduce --size 1GiB` adds a script that runs each simulator, and `topoc estimate` \
                    takes the same flags.\nTo run one by hand, build it with `--emit NAME`, which says what its file simplifies and needs.\n";
        (notes, next)
    }

    /// The files of all outputs that `build` does not have. None, if the outputs were named.
    pub fn leftovers(&self, build: &Build) -> Vec<Leftover<'a>> {
        let sources = self.selection.leftovers(&self.design.model, &build.files);
        sources.into_iter().map(|source| Leftover { design: self.design, source }).collect()
    }
}

impl<'a> Leftover<'a> {
    /// The name of the file.
    pub fn name(&self) -> &str {
        &self.source.file
    }

    /// The name of its output.
    pub fn output(&self) -> &'static str {
        self.source.request.emitter.name
    }

    /// What that output would write now. `None` if the design no longer gives it.
    pub fn rebuild(&self) -> Option<Vec<File<'a>>> {
        if self.source.is_retired {
            return None;
        }
        Some(self.source.request.prepare(self.design.subject()).ok()?.files)
    }
}

/// What a user must know to run the simulators on a build.
pub fn simulations<'a>(build: &'a Build) -> &'a [Simulation] {
    &build.simulations
}

/// One line, for files that were written into `directory`.
pub fn how_to_run(simulation: &Simulation, directory: &Path) -> String {
    let Simulation { output, ranks, noun, script, program } = simulation;
    let command = script.as_ref().map(|script| {
        let path = shell_words(&[directory.join(script).display().to_string()]);
        format!("; run {path} PATH/TO/{program}")
    });
    format!("{output}: {}{}\n", words::count(*ranks, noun), command.unwrap_or_default())
}
