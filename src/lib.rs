//! A compiler for AI and HPC cluster topologies.
//!
//! [`Compiler`] turns a declaration into a checked [`Design`], which writes any of the outputs of
//! `topoc build`. The library takes text and writers, and opens no file of its own.
//!
//! ```
//! let declaration = r#"
//!     param nodes 4
//!     accelerator h100 simai=H100
//!     system hgx {
//!         accelerators h100 count=8
//!         scale-up switched speed="2880Gbps" latency="25ns"
//!         nics count=8 speed="400Gbps"
//!     }
//!     cluster pod {
//!         hosts hgx count=nodes
//!         fabric backend clos latency="500ns" { rails 8; tier leaf down=64; tier spine count=1; }
//!     }
//! "#;
//! let design = topoc::Compiler::new().set("nodes", "1").compile("pod.kdl", declaration)?;
//! let mut file = Vec::new();
//! let notes = design.emit("simai", &[], &mut file)?;
//! assert!(file.starts_with(b"18 8 1 9 24 H100\n"));
//! assert_eq!(notes.codes().count(), 0);
//! # Ok::<(), topoc::Report>(())
//! ```

mod analyze;
mod check;
mod cli;
mod design;
mod diagnostic;
mod emit;
#[cfg(fuzzing)]
#[doc(hidden)]
pub mod fuzzing;
mod import;
mod limits;
mod model;
mod observe;
mod plan;
mod resolve;
mod syntax;
mod units;
mod verify;

use std::io::{self, Write};
use std::path::{Path, PathBuf};

#[doc(hidden)]
pub use cli::main as command_line;
pub use design::{Design, Report};
pub use resolve::Files;

/// Compiles declarations, with the settings that `--set` and `-I` give on the command line.
pub struct Compiler {
    settings: Vec<(String, String)>,
    search_path: Vec<PathBuf>,
    files: Box<dyn Files>,
}

impl Compiler {
    /// A compiler whose `use` finds only the `std/` presets.
    pub fn new() -> Self {
        Self { settings: Vec::new(), search_path: Vec::new(), files: Box::new(NoFiles) }
    }

    /// Sets a parameter of the root file.
    pub fn set(mut self, name: &str, value: &str) -> Self {
        self.settings.push((name.to_owned(), value.to_owned()));
        self
    }

    /// Lets `use` read from `files`, and look for library names in `search_path`.
    pub fn files(self, files: impl Files + 'static, search_path: Vec<PathBuf>) -> Self {
        Self { files: Box::new(files), search_path, ..self }
    }

    /// Compiles `text`. `path` names it in diagnostics, and anchors a relative `use`.
    pub fn compile(&self, path: &str, text: &str) -> Result<Design, Report> {
        self.compile_unit(&resolve::Unit {
            name: path.to_owned(),
            text: text.to_owned(),
            is_preset: false,
        })
    }

    fn compile_unit(&self, root: &resolve::Unit) -> Result<Design, Report> {
        let Self { settings, search_path, files } = self;
        design::compile(
            root,
            &resolve::Environment { settings, search_path, files: files.as_ref() },
        )
    }
}

impl Default for Compiler {
    fn default() -> Self {
        Self::new()
    }
}

struct NoFiles;

impl Files for NoFiles {
    fn read(&self, _: &Path) -> io::Result<String> {
        Err(io::ErrorKind::NotFound.into())
    }
}

impl Design {
    /// What the checks found doubtful.
    pub fn warnings(&self) -> &Report {
        &self.warnings
    }

    /// Writes the main file of the named output, and returns what that file merges or leaves out.
    pub fn emit(
        &self,
        output: &str,
        options: &[(&str, &str)],
        out: &mut dyn Write,
    ) -> Result<Report, Report> {
        let fail = |error| self.report(vec![error]);
        let mut request = emit::Request::named(output, &self.model).map_err(fail)?;
        options.iter().try_for_each(|(name, value)| request.set(name, value)).map_err(fail)?;
        let prepared = request.prepare(self.subject()).map_err(fail)?;
        let failed =
            |error: io::Error| fail(diagnostic::Diagnostic::error("io::write", error.to_string()));
        (prepared.files[0].write)(out).map_err(failed)?;
        Ok(self.report(prepared.notes))
    }

    /// Checks a snapshot, as `topoc observe --save` writes it. Warnings and what could not be seen
    /// come back either way; a failure or an unreadable snapshot makes it an error.
    pub fn verify(&self, snapshot: &str) -> Result<Report, Report> {
        let verdict = observe::Snapshot::parse(snapshot)
            .and_then(|snapshot| {
                verify::verify(self.subject(), &snapshot, &verify::Request::default())
            })
            .map_err(|error| self.report(vec![error]))?;
        let report = self.report(verdict.diagnostics());
        if verdict.is_ok() { Ok(report) } else { Err(report) }
    }
}
