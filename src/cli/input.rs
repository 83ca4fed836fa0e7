//! Reads files, and compiles the declaration that a command names.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use topoc_core::api::files::{self, DEFAULT_FILE, Reader};
use topoc_core::api::limits;

use super::{Console, Outcome};
use crate::{Compiler, Declaration, Design, Files, Report};

/// A declaration, with its settings.
#[derive(clap::Args)]
pub struct Input {
    /// A path, or a preset such as std/clusters/alibaba-hpn
    #[arg(default_value = DEFAULT_FILE)]
    pub file: PathBuf,
    #[command(flatten)]
    pub settings: Settings,
}

#[derive(clap::Args, Clone, Default)]
pub struct Settings {
    /// Set a parameter of the declaration
    #[arg(long = "set", value_name = "NAME=VALUE", value_parser = name_and_value)]
    pub values: Vec<(String, String)>,
    /// Look for libraries here, ahead of the directories in TOPOC_PATH
    #[arg(short = 'I', value_name = "DIR")]
    pub include: Vec<PathBuf>,
}

pub fn name_and_value(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write it as NAME=VALUE")?;
    Ok((name.trim().to_owned(), value.to_owned()))
}

impl Input {
    pub fn compile(&self, console: &Console) -> Outcome<Design> {
        self.settings.compile(&self.file, console)
    }
}

impl Settings {
    /// Compiles a file or preset, and prints its diagnostics.
    pub fn compile(&self, file: &Path, console: &Console) -> Outcome<Design> {
        self.compile_by(Declaration::compile, file, console)
    }

    pub fn compile_to_estimate(&self, file: &Path, console: &Console) -> Outcome<Design> {
        self.compile_by(Declaration::compile_to_estimate, file, console)
    }

    /// Lets it use libraries. One that changes between two compilations is not read again.
    pub fn with_libraries(&self, declaration: Declaration, console: &Console) -> Declaration {
        let files = ReadOnce { inputs: console.inputs.clone(), ..ReadOnce::default() };
        declaration.files(files, self.search_path())
    }

    pub fn search_path(&self) -> Vec<PathBuf> {
        let from_environment = std::env::var_os("TOPOC_PATH").unwrap_or_default();
        let listed = std::env::split_paths(&from_environment).filter(|dir| dir != Path::new(""));
        self.include.iter().cloned().chain(listed).collect()
    }

    pub fn compiler(&self, files: impl Files + 'static) -> Compiler {
        let mut compiler = Compiler::new().files(files, self.search_path());
        for (name, value) in &self.values {
            compiler = compiler.set(name, value);
        }
        compiler
    }

    fn compile_by(&self, compile: Compile, file: &Path, console: &Console) -> Outcome<Design> {
        let declaration = self.with_libraries(files::declaration(file, console)?, console);
        console.progress.begin(format!("compiling {}", file.display()));
        let parameters: Vec<_> =
            self.values.iter().map(|(name, value)| (name.as_str(), value.as_str())).collect();
        let design = compile(&declaration, &parameters)?;
        console.report(design.warnings())?;
        Ok(design)
    }
}

type Compile = fn(&Declaration, &[(&str, &str)]) -> Result<Design, Report>;

pub fn is_hidden(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".")
}

pub fn is_kdl(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "kdl")
}

/// In order, and without hidden ones.
fn files_below(folder: &Path, depth: usize) -> io::Result<Vec<PathBuf>> {
    let walk = walkdir::WalkDir::new(folder).min_depth(1).max_depth(depth).sort_by_file_name();
    let mut files = Vec::new();
    for entry in walk.into_iter().filter_entry(|entry| !is_hidden(entry.file_name())) {
        files.push(entry?.into_path());
    }
    files.retain(|file| file.is_file());
    Ok(files)
}

/// Reads files from the disk, and remembers which.
#[derive(Clone, Default)]
pub struct Inputs(Arc<Mutex<Vec<PathBuf>>>);

impl Inputs {
    pub(super) fn open(&self, path: &Path) -> io::Result<fs::File> {
        let file = fs::File::open(path)?;
        lock(&self.0).push(path.to_owned());
        Ok(file)
    }

    /// The input that is the regular file at `path`, under whatever name.
    pub(super) fn same_as(&self, path: &Path) -> Option<PathBuf> {
        // Opening a FIFO to compare it would wait for a writer.
        let is_same = |input: &&PathBuf| {
            input.is_file() && same_file::is_same_file(input, path).unwrap_or(false)
        };
        lock(&self.0).iter().find(is_same).cloned()
    }
}

impl Reader for Inputs {
    fn read_up_to(&self, path: &Path, limit: usize) -> io::Result<String> {
        io::read_to_string(self.open(path)?.take(limit as u64 + 1))
    }

    fn list(&self, path: &Path) -> Option<io::Result<Vec<PathBuf>>> {
        path.is_dir().then(|| files_below(path, 1))
    }

    fn list_deep(&self, path: &Path) -> Option<io::Result<Vec<PathBuf>>> {
        path.is_dir().then(|| files_below(path, usize::MAX))
    }
}

impl Reader for Console {
    fn read_up_to(&self, path: &Path, limit: usize) -> io::Result<String> {
        self.inputs.read_up_to(path, limit)
    }

    fn list(&self, path: &Path) -> Option<io::Result<Vec<PathBuf>>> {
        self.inputs.list(path)
    }

    fn list_deep(&self, path: &Path) -> Option<io::Result<Vec<PathBuf>>> {
        self.inputs.list_deep(path)
    }

    fn begin(&self, what: &str) {
        self.progress.begin(what);
    }
}

impl Files for Inputs {
    fn read(&self, path: &Path) -> io::Result<String> {
        self.read_up_to(path, limits::SOURCE_BYTES)
    }

    fn identify(&self, path: &Path) -> PathBuf {
        fs::canonicalize(path).unwrap_or_else(|_| path.to_owned())
    }
}

#[derive(Default)]
struct ReadOnce {
    inputs: Inputs,
    texts: Mutex<HashMap<PathBuf, Result<String, Arc<io::Error>>>>,
    identities: Mutex<HashMap<PathBuf, PathBuf>>,
}

impl Files for ReadOnce {
    fn read(&self, path: &Path) -> io::Result<String> {
        let read = || self.inputs.read(path).map_err(Arc::new);
        let text = lock(&self.texts).entry(path.to_owned()).or_insert_with(read).clone();
        text.map_err(|error| io::Error::new(error.kind(), error))
    }

    fn identify(&self, path: &Path) -> PathBuf {
        let identify = || self.inputs.identify(path);
        lock(&self.identities).entry(path.to_owned()).or_insert_with(identify).clone()
    }
}

pub fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}
