//! `topoc fmt`.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use serde_json::json;

use topoc_core::api::files::{DEFAULT_FILE, unreadable};
use topoc_core::api::{limits, words};

use super::batch::{self, Tally};
use super::input::Inputs;
use super::kinds::Kind;
use super::{Console, Failure, Outcome, output};
use crate::Files;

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
    let mut changed = Vec::new();
    let Tally { files, rejected, unusable } = batch::run(&arguments.files, console, |path| {
        if format_file(path, arguments.check, console)? {
            changed.push(path.display().to_string());
        }
        Ok(())
    })?;
    let is_ok = rejected == 0 && unusable.is_none() && (changed.is_empty() || !arguments.check);
    let result = json!({"schema": 1, "ok": is_ok, "files": files, "changed": changed, "with_errors": rejected});
    let verb = if arguments.check { "not formatted:" } else { "formatted" };
    let printed = console.result(&result, |_| {
        changed.iter().map(|name| format!("{verb} {}\n", words::printable(name))).collect()
    });
    match unusable {
        Some(error) => Err(Failure::CannotRun(error)),
        None if is_ok => printed,
        None => Err(Failure::Rejected),
    }
}

/// Whether it was not formatted.
fn format_file(path: &Path, only_checks: bool, console: &Console) -> Outcome<bool> {
    // Not through the console's inputs, which nothing may overwrite.
    let text = Inputs::default().read(path).map_err(|error| unreadable(path, &error))?;
    let formatted = crate::format(&path.display().to_string(), &text)?;
    if formatted == text || only_checks {
        return Ok(formatted != text);
    }
    output::write_file(path, formatted, Kind::Declaration, console).map(|()| true)
}

fn piped(arguments: &Arguments, console: &Console) -> Outcome {
    const NAME: &str = "<stdin>";
    if arguments.files.len() > 1 {
        return Err(Failure::usage("`-` stands alone", "give either files, or `-`"));
    }
    let text = io::read_to_string(io::stdin().take(limits::SOURCE_BYTES as u64 + 1));
    let text = text.map_err(|error| unreadable(Path::new(NAME), &error))?;
    match crate::format(NAME, &text)? {
        formatted if !arguments.check => console.print(&formatted),
        formatted if formatted == text => Ok(()),
        _ => Err(Failure::Rejected),
    }
}
