//! The way through: text to model, model to plan, plan to checked plan.

use std::io;
use std::path::{Path, PathBuf};

use crate::check::{Candidate, Purpose};
use crate::diagnostic::{Diagnostic, Sink, Sources};
use crate::model::Model;
use crate::plan::Plan;
use crate::plan::catalog::Catalog;
use crate::resolve::{self, Environment, Files, Unit, presets};
use crate::syntax::ParsedTexts;
use crate::{Design, Report, check, emit, limits, physical, syntax};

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
        let root = Unit { name: path.to_owned(), text: text.to_owned(), is_preset: false };
        let Self { settings, search_path, files } = self;
        let (files, parsed) = (files.as_ref(), &ParsedTexts::default());
        compile(&root, &Environment { settings, search_path, files, parsed }, Purpose::Anything)
    }
}

impl Default for Compiler {
    fn default() -> Self {
        Self::new()
    }
}

/// A declaration that is parsed once, and can then be compiled with any parameters, from any
/// number of threads at once. A file that it uses is read for each compilation, and parsed again
/// only if its text has changed.
pub struct Declaration {
    root: Unit,
    search_path: Vec<PathBuf>,
    files: Box<dyn Files + Send + Sync>,
    parsed: ParsedTexts,
}

impl Declaration {
    /// Parses `text`, and reports only errors of syntax. `path` names it in diagnostics, and
    /// anchors a relative `use`.
    pub fn parse(path: &str, text: &str) -> Result<Self, Report> {
        let declaration =
            Self::of(Unit { name: path.to_owned(), text: text.to_owned(), is_preset: false });
        let (mut sources, sink) = (Sources::default(), Sink::default());
        // Compiling refuses a larger text, with the reason.
        if text.len() <= limits::SOURCE_BYTES {
            let file = sources.add(path, text);
            declaration.parsed.parse(file, sources.text(file), &sink);
        }
        if sink.has_errors() { Err(Report::new(sink, sources)) } else { Ok(declaration) }
    }

    /// The preset with this name, such as `std/clusters/superpod-h100`.
    pub fn preset(name: &str) -> Option<Self> {
        let (name, text) = presets::find(name)?;
        Some(Self::of(Unit { name, text: text.to_owned(), is_preset: true }))
    }

    pub(crate) fn of(root: Unit) -> Self {
        Self {
            root,
            search_path: Vec::new(),
            files: Box::new(NoFiles),
            parsed: ParsedTexts::default(),
        }
    }

    /// Lets `use` read from `files`, and look for library names in `search_path`.
    pub fn files(
        self,
        files: impl Files + Send + Sync + 'static,
        search_path: Vec<PathBuf>,
    ) -> Self {
        Self { files: Box::new(files), search_path, ..self }
    }

    /// Compiles it with these parameters of the root file, each as `--set` would spell it.
    pub fn compile(&self, parameters: &[(&str, &str)]) -> Result<Design, Report> {
        self.compile_with(self.files.as_ref(), Purpose::Anything, parameters)
    }

    /// As [`Self::compile`], but its faults may cut ranks off, and its workloads may be slower than
    /// it requires: an estimate is how one finds out why.
    pub fn compile_to_estimate(&self, parameters: &[(&str, &str)]) -> Result<Design, Report> {
        self.compile_with(self.files.as_ref(), Purpose::Estimating, parameters)
    }

    /// With other files than its own.
    #[doc(hidden)]
    pub fn compile_with(
        &self,
        files: &dyn Files,
        purpose: Purpose,
        parameters: &[(&str, &str)],
    ) -> Result<Design, Report> {
        let settings: Vec<_> =
            parameters.iter().map(|&(name, value)| (name.into(), value.into())).collect();
        compile(&self.root, &Environment { files, ..self.environment(&settings) }, purpose)
    }

    pub(crate) fn root(&self) -> &Unit {
        &self.root
    }

    /// Compiles another root, with the same files to use.
    pub(crate) fn compile_other(&self, root: &Unit, purpose: Purpose) -> Result<Design, Report> {
        compile(root, &self.environment(&[]), purpose)
    }

    /// What `root` declares, as far as it can be read. Nothing is planned or checked.
    pub(crate) fn resolve(&self, root: &Unit, settings: &[(String, String)]) -> (Model, Report) {
        let (mut sources, sink) = (Sources::default(), Sink::default());
        let model = resolve::resolve(root, &self.environment(settings), &mut sources, &sink);
        (model, Report::new(sink, sources))
    }

    fn environment<'a>(&'a self, settings: &'a [(String, String)]) -> Environment<'a> {
        let Self { search_path, files, parsed, .. } = self;
        Environment { settings, search_path, files: files.as_ref(), parsed }
    }
}

/// A declaration in the layout of `topoc fmt`, or its errors of syntax. `path` names it in those.
pub fn format(path: &str, text: &str) -> Result<String, Report> {
    let (mut sources, sink) = (Sources::default(), Sink::default());
    let file = sources.add(path, text);
    if text.len() > limits::SOURCE_BYTES {
        sink.report(Diagnostic::too_large(path, limits::SOURCE_BYTES));
    } else {
        ParsedTexts::default().parse(file, sources.text(file), &sink);
    }
    match sink.has_errors() {
        true => Err(Report::new(sink, sources)),
        false => Ok(syntax::format::format(sources.text(file))),
    }
}

pub(crate) struct NoFiles;

impl Files for NoFiles {
    fn read(&self, _: &Path) -> io::Result<String> {
        Err(io::ErrorKind::NotFound.into())
    }
}

fn compile(root: &Unit, environment: &Environment, purpose: Purpose) -> Result<Design, Report> {
    let (mut sources, sink) = (Sources::default(), Sink::default());
    let model = resolve::resolve(root, environment, &mut sources, &sink);
    let catalog = Catalog::new(&model.systems, &sink);
    let mut plan =
        model.cluster.as_ref().and_then(|cluster| Plan::new(cluster, &model.namings, &sink));
    let is_partial = sink.has_errors();
    let reach = check::wiring(&model, plan.as_ref(), purpose, &sink);
    let installation = physical::install(&model, plan.as_mut(), &sink);
    let candidate = Candidate { plan, reach, installation, is_partial };
    let plan = check::requirements(&model, candidate, purpose, &sink);
    emit::check_spelling(&model.emits, &sink);

    let failed = sink.has_errors();
    let report = Report::new(sink, sources);
    if failed { Err(report) } else { Ok(Design { model, catalog, plan, warnings: report }) }
}
