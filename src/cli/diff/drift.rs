//! `topoc diff` of two snapshots or two dumps.

use std::path::Path;

use crate::analyze::drift::{self, Drift};
use crate::cli::input::{read_cabling, read_text};
use crate::cli::live::read_snapshot;
use crate::cli::{Console, Failure, Outcome};
use crate::limits;
use crate::observe::cabling;

#[derive(Clone, Copy, PartialEq)]
enum Subject {
    Declaration,
    Snapshot,
    Dumps,
}

/// `None` for a pipe, which can be read only once.
fn subject_of(path: &Path, console: &Console) -> Outcome<Option<Subject>> {
    if path.is_dir() {
        return Ok(Some(Subject::Dumps));
    }
    if path.exists() && !path.is_file() {
        return Ok(None);
    }
    if !path.exists() || path.extension().is_some_and(|extension| extension == "kdl") {
        return Ok(Some(Subject::Declaration));
    }
    let text = read_text(path, limits::SNAPSHOT_BYTES, console)?;
    Ok(Some(match cabling::recognize(&text) {
        Some(cabling::Tool::Lldp) if text.contains("\"topoc_snapshot\"") => Subject::Snapshot,
        Some(_) => Subject::Dumps,
        None => Subject::Declaration,
    }))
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
    if let Some(missing) =
        [old, new].into_iter().find(|path| !path.exists() && !path.starts_with("std"))
    {
        read_text(missing, 0, console)?;
    }
    if subjects.into_iter().flatten().any(|kind| kind != subject) {
        let help = "compare two declarations, two snapshots or two dumps; `topoc verify` compares a declaration with either";
        return Err(Failure::usage(
            format!("{} and {} are not of one kind", old.display(), new.display()),
            help,
        ));
    }
    if has_settings {
        return Err(Failure::usage("only declarations have parameters", "leave the settings out"));
    }
    let dumps = |path: &Path| read_cabling(&[path.to_owned()], console);
    Ok(Some(match subject {
        Subject::Snapshot => {
            drift::between_snapshots(&read_snapshot(old, console)?, &read_snapshot(new, console)?)
        }
        _ => {
            let (old, mut new) = (dumps(old)?, dumps(new)?);
            // Two single LLDP files are one device's, whatever they are called.
            if let ([was], [is]) = (&old[..], &mut new[..])
                && [was.tool, is.tool] == [cabling::Tool::Lldp; 2]
            {
                is.nodes[0].name.clone_from(&was.nodes[0].name);
            }
            drift::between_dumps(&old, &new).map_err(Failure::CannotRun)?
        }
    }))
}
