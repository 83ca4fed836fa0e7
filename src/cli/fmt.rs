//! `topoc fmt`.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use serde_json::json;

use super::check::expand;
use super::input::{DEFAULT_FILE, unreadable};
use super::{Console, Failure, Outcome, output};
use crate::diagnostic::words;
use crate::{Files, limits};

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
    let is_piped = arguments.files.iter().any(|path| path == Path::new("-"));
    if is_piped && arguments.files.len() > 1 {
        return Err(Failure::usage("`-` stands alone", "give either files, or `-`"));
    }
    let files =
        arguments.files.iter().map(|path| expand(path)).collect::<Outcome<Vec<_>>>()?.concat();
    let (mut changed, mut broken) = (Vec::new(), 0u32);
    for path in &files {
        let name = if is_piped { "<stdin>".to_owned() } else { path.display().to_string() };
        // Not through the console's inputs, which nothing may overwrite.
        let text = match is_piped {
            true => io::read_to_string(io::stdin().take(limits::SOURCE_BYTES as u64 + 1)),
            false => super::input::Inputs::default().read(path),
        };
        let text =
            text.map_err(|error| Failure::CannotRun(unreadable(Path::new(&name), &error)))?;
        match crate::format(&name, &text) {
            Err(errors) => {
                console.reject(&errors);
                broken += 1;
            }
            Ok(formatted) if is_piped && !arguments.check => return console.print(&formatted),
            Ok(formatted) if formatted == text => {}
            Ok(_) if arguments.check => changed.push(name),
            Ok(formatted) => {
                output::write_file(path, formatted, console)?;
                changed.push(name);
            }
        }
    }
    if is_piped && !arguments.check {
        return Err(Failure::Rejected);
    }
    let is_ok = broken == 0 && (changed.is_empty() || !arguments.check);
    let result = json!({"schema": 1, "ok": is_ok, "files": files.len(), "changed": changed, "with_errors": broken});
    let verb = if arguments.check { "not formatted:" } else { "formatted" };
    let printed = console.result(&result, |_| {
        changed.iter().map(|name| format!("{verb} {}\n", words::printable(name))).collect()
    });
    if is_ok { printed } else { Err(Failure::Rejected) }
}
