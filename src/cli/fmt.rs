//! `topoc fmt`.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use serde_json::json;

use super::check::expand;
use super::input::{DEFAULT_FILE, Inputs, unreadable};
use super::{Console, Failure, Outcome, output};
use crate::diagnostic::{Diagnostic, words};
use crate::{Files, Report, limits};

#[derive(clap::Args)]
pub struct Arguments {
    /// Paths, or directories to search for .kdl files. `-` formats standard input to standard output
    #[arg(default_value = DEFAULT_FILE)]
    files: Vec<PathBuf>,
    /// Change nothing, and exit with 1 if a file is not formatted
    #[arg(long)]
    check: bool,
}

pub fn run(arguments: &Arguments, console: &Console) -> Outcome {
    console.allow_formats(&[])?;
    if arguments.files.iter().any(|path| path == Path::new("-")) {
        return piped(arguments, console);
    }
    let files =
        arguments.files.iter().map(|path| expand(path)).collect::<Outcome<Vec<_>>>()?.concat();
    let (mut changed, mut broken, mut unusable) = (Vec::new(), 0u32, Vec::new());
    for path in &files {
        match format_file(path, arguments.check, console) {
            Ok(is_changed) => changed.extend(is_changed.then(|| path.display().to_string())),
            Err(Failure::CannotRun(error)) => unusable.push(error),
            Err(_) => broken += 1,
        }
    }
    let is_ok = broken == 0 && unusable.is_empty() && (changed.is_empty() || !arguments.check);
    let result = json!({"schema": 1, "ok": is_ok, "files": files.len(), "changed": changed, "with_errors": broken});
    let verb = if arguments.check { "not formatted:" } else { "formatted" };
    let printed = console.result(&result, |_| {
        changed.iter().map(|name| format!("{verb} {}\n", words::printable(name))).collect()
    });
    let last = unusable.pop();
    unusable.into_iter().for_each(|error| _ = console.reject(&Report::of(error)));
    match last {
        Some(error) => Err(Failure::CannotRun(error)),
        None if is_ok => printed,
        None => Err(Failure::Rejected),
    }
}

/// Whether it was not formatted.
fn format_file(path: &Path, only_checks: bool, console: &Console) -> Outcome<bool> {
    // Not through the console's inputs, which nothing may overwrite.
    let text = Inputs::default()
        .read(path)
        .map_err(|error| Failure::CannotRun(unreadable(path, &error)))?;
    let formatted = crate::format(&path.display().to_string(), &text)
        .map_err(|errors| console.reject(&errors))?;
    if formatted == text || only_checks {
        return Ok(formatted != text);
    }
    if path.metadata().is_ok_and(|own| own.permissions().readonly()) {
        let error = Diagnostic::error("io::write", format!("{} is read-only", path.display()));
        return Err(Failure::CannotRun(error.help("make it writable, or leave it out")));
    }
    output::write_file(path, formatted, console).map(|()| true)
}

fn piped(arguments: &Arguments, console: &Console) -> Outcome {
    const NAME: &str = "<stdin>";
    if arguments.files.len() > 1 {
        return Err(Failure::usage("`-` stands alone", "give either files, or `-`"));
    }
    let text = io::read_to_string(io::stdin().take(limits::SOURCE_BYTES as u64 + 1));
    let text = text.map_err(|error| Failure::CannotRun(unreadable(Path::new(NAME), &error)))?;
    match crate::format(NAME, &text).map_err(|errors| console.reject(&errors))? {
        formatted if !arguments.check => console.print(&formatted),
        formatted if formatted == text => Ok(()),
        _ => Err(Failure::Rejected),
    }
}
