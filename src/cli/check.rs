//! `topoc check`.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::input::{DEFAULT_FILE, Settings};
use super::{Console, Failure, Outcome, build};
use crate::Report;
use crate::diagnostic::words;
use crate::emit::Selection;

#[derive(clap::Args)]
pub struct Arguments {
    /// Paths, presets, or directories to search for .kdl files
    #[arg(default_value = DEFAULT_FILE)]
    files: Vec<PathBuf>,
    #[command(flatten)]
    settings: Settings,
}

pub fn run(arguments: &Arguments, console: &Console) -> Outcome {
    console.allow_formats(&[])?;
    let files =
        arguments.files.iter().map(|path| expand(path)).collect::<Outcome<Vec<_>>>()?.concat();
    let (mut failed, mut unreadable) = (0u32, None);
    for file in &files {
        let outcome = arguments.settings.compile(file, console).and_then(|design| {
            build::prepare(&design, &Selection::declared(&design.model), console).map(drop)
        });
        failed += u32::from(outcome.is_err());
        if let Err(Failure::CannotRun(error)) = outcome
            && let Some(earlier) = unreadable.replace(error)
        {
            console.reject(&Report::of(earlier));
        }
    }
    if let Some(error) = unreadable {
        return Err(Failure::CannotRun(error));
    }
    let result = json!({"schema": 1, "ok": failed == 0, "files": files.len(), "diagnostics": console.take_held()});
    let checked = words::count(files.len() as u64, "file");
    let printed = console.result(&result, |_| match failed {
        0 => format!("checked {checked}: no errors\n"),
        _ => format!("checked {checked}: {failed} with errors\n"),
    });
    if failed > 0 { Err(Failure::Rejected) } else { printed }
}

/// The path itself, or the declarations below a directory, hidden folders aside.
pub fn expand(path: &Path) -> Outcome<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let is_visible = |entry: &walkdir::DirEntry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    let entries =
        walkdir::WalkDir::new(path).sort_by_file_name().into_iter().filter_entry(is_visible);
    let paths: Result<Vec<_>, _> =
        entries.map(|entry| entry.map(walkdir::DirEntry::into_path)).collect();
    let mut paths =
        paths.map_err(|error| Failure::usage(error.to_string(), "check its permissions"))?;
    paths.retain(|path| {
        path.extension().is_some_and(|extension| extension == "kdl") && !path.is_dir()
    });
    if paths.is_empty() {
        return Err(Failure::usage(
            format!("{} holds no .kdl file", path.display()),
            "check the path",
        ));
    }
    Ok(paths)
}
