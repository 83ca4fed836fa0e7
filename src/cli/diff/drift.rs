//! `topoc diff` of two snapshots or two dumps.

use std::path::Path;

use topoc_core::api::diff::{self, Drift, Subject};
use topoc_core::api::files;

use crate::cli::input::is_kdl;
use crate::cli::{Console, Failure, Outcome};

/// `None` for a pipe, which can be read only once.
fn subject_of(path: &Path, console: &Console) -> Outcome<Option<Subject>> {
    if path.is_dir() {
        return Ok(Some(Subject::Dumps));
    }
    if path.exists() && !path.is_file() {
        return Ok(None);
    }
    if !path.exists() || is_kdl(path) {
        return Ok(Some(Subject::Declaration));
    }
    Ok(Some(diff::subject_of(path, console)?))
}

/// `None` if the arguments are declarations.
pub fn between(
    old: &Path,
    new: &Path,
    has_settings: bool,
    console: &Console,
) -> Outcome<Option<Drift>> {
    let subjects = [subject_of(old, console)?, subject_of(new, console)?];
    let Some(subject) = subjects.into_iter().flatten().find(|&kind| kind != Subject::Declaration)
    else {
        return Ok(None);
    };
    let is_missing = |path: &&Path| !path.exists() && !path.starts_with("std");
    if let Some(missing) = [old, new].into_iter().find(is_missing) {
        files::text(missing, 0, console)?;
    }
    if subjects.into_iter().flatten().any(|kind| kind != subject) {
        let help = "compare two declarations, two snapshots or two dumps; `topoc verify` compares a declaration with either";
        let message = format!("{} and {} are not of one kind", old.display(), new.display());
        return Err(Failure::usage(message, help));
    }
    if has_settings {
        return Err(Failure::usage("only declarations have parameters", "leave the settings out"));
    }
    let compare = if subject == Subject::Snapshot { diff::snapshots } else { diff::dumps };
    Ok(Some(compare(old, new, console)?))
}
