//! Reads inputs, through a reader that the front end lends.

use std::io;
use std::path::{Path, PathBuf};

use crate::diagnostic::Diagnostic;
use crate::observe::cabling;
use crate::resolve::{self, Unit, presets};
use crate::{Declaration, limits};

/// The declaration that a command takes if it is given none.
pub const DEFAULT_FILE: &str = "cluster.kdl";

/// The files of the user's machine.
pub trait Reader {
    /// Stops one byte past `limit`, so that an endless file ends.
    fn read_up_to(&self, path: &Path, limit: usize) -> io::Result<String>;

    /// The files in a folder, in order and without hidden ones. `None` if it is no folder.
    fn list(&self, path: &Path) -> Option<io::Result<Vec<PathBuf>>>;

    /// The same, with those of the folders in it.
    fn list_deep(&self, path: &Path) -> Option<io::Result<Vec<PathBuf>>>;

    /// Hears what is worked on next.
    fn begin(&self, _what: &str) {}
}

/// A preset, or else a file. Its errors of syntax come when it is compiled.
pub fn declaration(file: &Path, reader: &dyn Reader) -> Result<Declaration, Diagnostic> {
    let name = file.display().to_string();
    if let Some(preset) = Declaration::preset(&name) {
        return Ok(preset);
    }
    let text =
        reader.read_up_to(file, limits::SOURCE_BYTES).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound if name == DEFAULT_FILE => unreadable(file, &error)
                .help("name a file or a preset, or start one with `topoc init`"),
            io::ErrorKind::NotFound if file.extension().is_none() => {
                unreadable(file, &error).help(presets::suggest(&name))
            }
            _ => unreadable(file, &error),
        })?;
    Ok(Declaration::of(Unit { name, text, is_preset: false }))
}

/// A data file of at most `limit` bytes, without its byte order mark.
pub fn text(path: &Path, limit: usize, reader: &dyn Reader) -> Result<String, Diagnostic> {
    let mut text = reader.read_up_to(path, limit).map_err(|error| unreadable(path, &error))?;
    if text.len() > limit {
        return Err(Diagnostic::too_large(path.display(), limit));
    }
    if text.starts_with('\u{feff}') {
        text.remove(0);
    }
    Ok(text)
}

/// Dumps of a fabric. A folder stands for the files in it.
pub(super) fn cabling(
    paths: &[PathBuf],
    reader: &dyn Reader,
) -> Result<Vec<cabling::Dump>, Diagnostic> {
    let mut dumps = Vec::new();
    for file in expand(paths, reader)? {
        let text = text(&file, limits::DUMP_BYTES, reader)?;
        dumps.push(cabling::parse(&file.display().to_string(), &text)?);
    }
    Ok(dumps)
}

/// A folder stands for the files in it.
pub(super) fn expand(paths: &[PathBuf], reader: &dyn Reader) -> Result<Vec<PathBuf>, Diagnostic> {
    let mut files = Vec::new();
    for path in paths {
        let Some(inside) = reader.list(path) else {
            files.push(path.clone());
            continue;
        };
        let inside = inside.map_err(|error| unreadable(path, &error))?;
        if inside.is_empty() {
            let message = format!("{} holds no file", path.display());
            return Err(Diagnostic::usage(message, "name the files, or their folder"));
        }
        files.extend(inside);
    }
    Ok(files)
}

/// The error for a file that cannot be read.
pub fn unreadable(path: &Path, error: &io::Error) -> Diagnostic {
    let help = match error.kind() {
        io::ErrorKind::InvalidData => "save it as UTF-8 text",
        _ => "check the path and its permissions",
    };
    Diagnostic::error("io::read", format!("cannot read {}: {error}", path.display())).help(help)
}

/// Names the file in the error of a parser that has seen only its text.
pub(super) fn in_file(file: &Path, error: &Diagnostic) -> Diagnostic {
    let named = Diagnostic::error(error.code, format!("{}: {}", file.display(), error.message));
    named.help(error.help.clone().unwrap_or_default())
}

/// Whether a text is the start of a declaration.
pub fn is_declaration(start: &str) -> bool {
    resolve::starts_a_declaration(start)
}

/// Whether a text is the start of a dump of an InfiniBand fabric.
pub fn is_infiniband_dump(start: &str) -> bool {
    cabling::recognize(start) == Some(cabling::Tool::Infiniband)
}
