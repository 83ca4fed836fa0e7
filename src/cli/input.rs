//! Reads files, and compiles the declaration that a command names.

use std::collections::HashMap;
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::{Console, Failure, Outcome};
use crate::check::Purpose;
use crate::diagnostic::Diagnostic;
use crate::observe::cabling;
use crate::resolve::{Unit, presets};
use crate::{Compiler, Declaration, Design, Files, limits};

pub const DEFAULT_FILE: &str = "cluster.kdl";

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
        self.compile_unit(&read_unit(file, console)?, console)
    }

    pub fn compile_to_estimate(&self, file: &Path, console: &Console) -> Outcome<Design> {
        self.compile_for(Purpose::Estimating, &read_unit(file, console)?, console)
    }

    pub fn compile_unit(&self, root: &Unit, console: &Console) -> Outcome<Design> {
        self.compile_for(Purpose::Anything, root, console)
    }

    /// To be compiled many times. A file that changes meanwhile is not read again.
    pub fn declaration(&self, root: Unit, console: &Console) -> Declaration {
        let files = ReadOnce {
            inputs: console.inputs.clone(),
            texts: Mutex::default(),
            identities: Mutex::default(),
        };
        Declaration::of(root).files(files, self.search_path())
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

    fn compile_for(&self, purpose: Purpose, root: &Unit, console: &Console) -> Outcome<Design> {
        console.progress.begin(format!("compiling {}", root.name));
        let compiler = self.compiler(console.inputs.clone());
        let design =
            compiler.compile_unit(root, purpose).map_err(|errors| console.reject(&errors))?;
        console.report(design.warnings())?;
        Ok(design)
    }
}

pub fn read_unit(file: &Path, console: &Console) -> Outcome<Unit> {
    let name = file.display().to_string();
    if let Some((name, text)) = presets::find(&name) {
        return Ok(Unit { name, text: text.to_owned(), is_preset: true });
    }
    let text = console.inputs.read(file).map_err(|error| match error.kind() {
        io::ErrorKind::NotFound if name == DEFAULT_FILE => {
            unreadable(file, &error).help("name a file or a preset, or start one with `topoc init`")
        }
        io::ErrorKind::NotFound if file.extension().is_none() => {
            unreadable(file, &error).help(presets::suggest(&name))
        }
        _ => unreadable(file, &error),
    });
    Ok(Unit { name, text: text.map_err(Failure::CannotRun)?, is_preset: false })
}

/// Reads a data file of at most `limit` bytes, without its byte order mark.
pub fn read_text(path: &Path, limit: usize, console: &Console) -> Outcome<String> {
    let mut text = console
        .inputs
        .read_up_to(path, limit)
        .map_err(|error| Failure::CannotRun(unreadable(path, &error)))?;
    if text.len() > limit {
        return Err(Failure::CannotRun(Diagnostic::too_large(path.display(), limit)));
    }
    if text.starts_with('\u{feff}') {
        text.remove(0);
    }
    Ok(text)
}

/// Reads dumps of a fabric. A folder stands for the files in it.
pub fn read_cabling(paths: &[PathBuf], console: &Console) -> Outcome<Vec<cabling::Dump>> {
    let mut dumps = Vec::new();
    for file in files_of(paths)? {
        let text = read_text(&file, limits::DUMP_BYTES, console)?;
        dumps.push(cabling::parse(&file.display().to_string(), &text).map_err(Failure::CannotRun)?);
    }
    Ok(dumps)
}

/// A folder stands for the files in it.
pub fn files_of(paths: &[PathBuf]) -> Outcome<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        if !path.is_dir() {
            files.push(path.clone());
            continue;
        }
        let inside =
            files_in(path).map_err(|error| Failure::CannotRun(unreadable(path, &error)))?;
        if inside.is_empty() {
            let message = format!("{} holds no file", path.display());
            return Err(Failure::usage(message, "name the files, or their folder"));
        }
        files.extend(inside);
    }
    Ok(files)
}

/// Without hidden ones.
fn files_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files =
        folder.read_dir()?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    files.retain(|file| {
        file.is_file()
            && !file.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
    });
    files.sort();
    Ok(files)
}

pub fn unreadable(path: &Path, error: &io::Error) -> Diagnostic {
    let help = match error.kind() {
        io::ErrorKind::InvalidData => "save it as UTF-8 text",
        _ => "check the path and its permissions",
    };
    Diagnostic::error("io::read", format!("cannot read {}: {error}", path.display())).help(help)
}

/// Reads files from the disk, and remembers which.
#[derive(Clone, Default)]
pub struct Inputs(Arc<Mutex<Vec<PathBuf>>>);

impl Inputs {
    /// Stops one byte past `limit`, so that an endless file ends.
    fn read_up_to(&self, path: &Path, limit: usize) -> io::Result<String> {
        io::read_to_string(self.open(path)?.take(limit as u64 + 1))
    }

    pub fn open(&self, path: &Path) -> io::Result<fs::File> {
        let file = fs::File::open(path)?;
        lock(&self.0).push(path.to_owned());
        Ok(file)
    }

    /// The input that is the regular file at `path`, under whatever name.
    pub fn same_as(&self, path: &Path) -> Option<PathBuf> {
        // Opening a FIFO to compare it would wait for a writer.
        let is_same = |input: &&PathBuf| {
            input.is_file() && same_file::is_same_file(input, path).unwrap_or(false)
        };
        lock(&self.0).iter().find(is_same).cloned()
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

struct ReadOnce {
    inputs: Inputs,
    texts: Mutex<HashMap<PathBuf, Result<String, io::ErrorKind>>>,
    identities: Mutex<HashMap<PathBuf, PathBuf>>,
}

impl Files for ReadOnce {
    fn read(&self, path: &Path) -> io::Result<String> {
        let read = || self.inputs.read(path).map_err(|error| error.kind());
        Ok(lock(&self.texts).entry(path.to_owned()).or_insert_with(read).clone()?)
    }

    fn identify(&self, path: &Path) -> PathBuf {
        let identify = || self.inputs.identify(path);
        lock(&self.identities).entry(path.to_owned()).or_insert_with(identify).clone()
    }
}

pub fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}
