//! A command that goes through many declarations, and goes on past one that it cannot use.

use std::path::{Path, PathBuf};

use topoc_core::api::Diagnostic;

use super::input::{is_hidden, is_kdl};
use super::{Console, Failure, Outcome};

pub struct Tally {
    pub files: usize,
    /// Those with errors, which are reported already.
    pub rejected: u32,
    /// The error of the last file that could not be read or written. The command ends with it.
    pub unusable: Option<Diagnostic>,
}

/// Runs `work` on each path, or for a directory on each declaration below it.
pub fn run(
    paths: &[PathBuf],
    console: &Console,
    mut work: impl FnMut(&Path) -> Outcome,
) -> Outcome<Tally> {
    let files = paths.iter().map(|path| expand(path)).collect::<Outcome<Vec<_>>>()?.concat();
    let mut tally = Tally { files: files.len(), rejected: 0, unusable: None };
    for file in &files {
        match work(file) {
            Ok(()) => {}
            Err(Failure::CannotRun(error)) => {
                if let Some(earlier) = tally.unusable.replace(error) {
                    _ = console.tell(earlier);
                }
            }
            Err(Failure::Errors(errors)) => {
                _ = console.report(&errors);
                tally.rejected += 1;
            }
            Err(_) => tally.rejected += 1,
        }
    }
    Ok(tally)
}

/// The path itself, or the declarations below a directory, hidden folders aside.
fn expand(path: &Path) -> Outcome<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let is_visible =
        |entry: &walkdir::DirEntry| entry.depth() == 0 || !is_hidden(entry.file_name());
    let mut paths = Vec::new();
    for entry in
        walkdir::WalkDir::new(path).sort_by_file_name().into_iter().filter_entry(is_visible)
    {
        let entry =
            entry.map_err(|error| Failure::usage(error.to_string(), "check its permissions"))?;
        if is_kdl(entry.path()) && !entry.path().is_dir() {
            paths.push(entry.into_path());
        }
    }
    if paths.is_empty() {
        let message = format!("{} holds no .kdl file", path.display());
        return Err(Failure::usage(message, "check the path"));
    }
    Ok(paths)
}
