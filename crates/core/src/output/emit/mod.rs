//! From a checked plan to files. An emitter knows no syntax, and a fabric no output format.
//!
//! An emitter first prepares: it refuses, or says what it will merge or drop. Only then is
//! anything written, so a refusal never leaves a file behind.

mod acceptance;
mod cabling;
mod chunks;
mod digits;
pub mod document;
pub mod estimates;
mod infragraph;
mod nccl;
mod ordering;
pub mod overview;
pub mod parts;
mod report;
mod request;
mod schedulers;
mod selection;
pub mod simulators;
mod summary;
pub mod svg;
mod tables;
mod text;
pub mod tree;

use std::fmt::Display;
use std::io::{self, Write};

pub use cabling::cables::CableRows;
pub use request::{GivenWorkload, Job, Request, check_spelling};
pub use selection::{Leftover, Prepared, Selection};
pub use text::{csv, markdown_table, write_json, yaml};

use crate::diagnostic::Diagnostic;

pub const EMITTERS: &[Emitter] = &[
    simulators::simai::EMITTER,
    simulators::astra::ANALYTICAL,
    simulators::astra::NS3,
    infragraph::EMITTER,
    tables::xpk::JSON,
    tables::xpk::PYTHON,
    tables::systems::YAML,
    tables::systems::MARKDOWN,
    tables::systems::CSV,
    summary::EMITTER,
    report::EMITTER,
    report::sheets::EMITTER,
    schedulers::slurm::topology::EMITTER,
    schedulers::slurm::nodes::EMITTER,
    schedulers::slurm::gres::EMITTER,
    schedulers::kueue::EMITTER,
    nccl::EMITTER,
    acceptance::EMITTER,
    cabling::cables::EMITTER,
    cabling::dot::EMITTER,
    ordering::bom::EMITTER,
    ordering::netbox::EMITTER,
];

/// Those that a plain `topoc build` tries.
const DEFAULTS: &[Emitter] = &[
    simulators::simai::EMITTER,
    simulators::astra::ANALYTICAL,
    simulators::astra::NS3,
    tables::systems::MARKDOWN,
    summary::EMITTER,
];

pub struct Emitter {
    pub name: &'static str,
    pub options: &'static [&'static str],
    /// Every file that it may write, the main one first. Those in a numbered series are left out.
    files: &'static [&'static str],
    prepare: for<'a> fn(&Job<'a>) -> Result<Output<'a>, Diagnostic>,
}

pub struct Output<'a> {
    /// The first is the main file, which `-o -` streams.
    pub files: Vec<File<'a>>,
    pub notes: Vec<Diagnostic>,
    pub simulation: Option<Simulation>,
}

/// What a user must know to run a simulator on an output.
#[derive(serde::Serialize)]
pub struct Simulation {
    pub output: &'static str,
    pub ranks: u32,
    /// What the ranks are.
    #[serde(skip)]
    pub noun: &'static str,
    /// The file name of the script, with a workload.
    pub script: Option<String>,
    /// The usual name of the simulator's binary.
    pub program: &'static str,
}

type Writer<'a> = Box<dyn Fn(&mut dyn Write) -> io::Result<()> + 'a>;
/// Takes the text of an earlier build, and then the new one.
type Comparison = fn(&str, &str) -> Option<Diagnostic>;

/// One file of an output. Its contents are generated as they are written.
pub struct File<'a> {
    pub(crate) name: String,
    write: Writer<'a>,
    is_executable: bool,
    comparison: Option<Comparison>,
}

impl<'a> File<'a> {
    /// Without a directory.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether it is a script, to be saved with the right to run it.
    pub fn is_executable(&self) -> bool {
        self.is_executable
    }

    /// Writes the whole file.
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        (self.write)(out)
    }

    /// The whole file, in memory.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.write(&mut bytes).expect("memory takes any write");
        bytes
    }

    /// A warning if whoever took an earlier build of the file will refuse this one. `earlier` gives
    /// that build's text, and is called only for a file of which that can be so.
    pub fn conflict_with(&self, earlier: impl FnOnce() -> Option<String>) -> Option<Diagnostic> {
        self.comparison?(&earlier()?, &String::from_utf8_lossy(&self.to_bytes()))
    }

    #[doc(hidden)]
    pub fn new(name: &str, write: impl Fn(&mut dyn Write) -> io::Result<()> + 'a) -> Self {
        let name = name.to_owned();
        Self { name, write: Box::new(write), is_executable: false, comparison: None }
    }

    #[doc(hidden)]
    pub fn text(name: &str, text: String) -> Self {
        Self::bytes(name, text.into_bytes())
    }

    pub(crate) fn bytes(name: &str, bytes: Vec<u8>) -> Self {
        Self::new(name, move |out| out.write_all(&bytes))
    }

    pub(crate) fn script(name: &str, text: String) -> Self {
        Self { is_executable: true, ..Self::text(name, text) }
    }

    pub(crate) fn json(name: &str, value: impl serde::Serialize + 'a) -> Self {
        Self::new(name, move |out| write_json(out, &value))
    }
}

impl<'a> Output<'a> {
    fn new(files: Vec<File<'a>>, notes: Vec<Diagnostic>) -> Self {
        Self { files, notes, simulation: None }
    }
}

impl<'a> From<File<'a>> for Output<'a> {
    fn from(file: File<'a>) -> Self {
        Self::new(vec![file], Vec::new())
    }
}

impl Job<'_> {
    /// The error for a design that the output's format cannot express.
    fn cannot_hold(&self, reason: &str, help: &str) -> Diagnostic {
        let message = format!("{} cannot hold this design: {reason}", self.name());
        Diagnostic::error("emit::unsupported", message).help(help)
    }

    /// Like the next two, it starts with the name of the output.
    fn note(&self, code: &'static str, text: impl Display) -> Diagnostic {
        Diagnostic::note(code, format!("{}: {text}", self.name()))
    }

    fn warning(&self, code: &'static str, text: impl Display) -> Diagnostic {
        self.note(code, text).into_warning()
    }

    fn approximation(&self, text: impl Display) -> Diagnostic {
        self.note("emit::approximated", text)
    }
}
