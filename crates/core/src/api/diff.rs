//! `topoc diff`, of designs, of snapshots, of dumps, and of many files against a revision.

use std::path::Path;

use super::files::{self, Reader};
use super::records::read_snapshot;
use super::reviewer::libraries_read;
pub use super::reviewer::{Compiled, Reviewer};
pub use crate::analyze::diff::review::{Review, Reviewed};
pub use crate::analyze::diff::{Diff, Moves};
use crate::analyze::drift;
pub use crate::analyze::drift::Drift;
use crate::diagnostic::{Diagnostic, words};
use crate::estimate::Workers;
use crate::observe::cabling::{self, Tool};
pub use crate::reports::drift::blocks as drift_blocks;
pub use crate::reports::review::{blocks, review_blocks};
use crate::{Design, Files, Report, limits};

/// What changes from the first design to the second.
pub fn compare([old, new]: [&Design; 2], moves: Moves, workers: &dyn Workers) -> Diff {
    Diff::new(old.subject(), new.subject(), moves, workers)
}

/// The same for two files that were read just now, with a warning if it may hide a change,
/// because both have read one copy of a library.
pub fn designs(
    [old, new]: [&Design; 2],
    moves: Moves,
    files: &dyn Files,
    workers: &dyn Workers,
) -> (Diff, Report) {
    let mut diff = compare([old, new], moves, workers);
    let identify = |name: &str| files.identify(Path::new(name));
    let root =
        |design: &Design| design.warnings.sources.files().next().map(|(name, _)| identify(name));
    if root(old) != root(new) {
        let of_old: Vec<_> = libraries_read(old).map(identify).collect();
        let shared = libraries_read(new).filter(|name| of_old.contains(&identify(name)));
        diff.shared_libraries = shared.map(str::to_owned).collect();
    }
    let mut warnings = Vec::new();
    if !diff.shared_libraries.is_empty() && !diff.changed {
        let message =
            format!("both sides read one copy of {}", words::list(&diff.shared_libraries));
        let help = "to see a change of a library, use `topoc diff --base REV`";
        warnings.push(Diagnostic::warning("diff::same-library", message).help(help));
    }
    (diff, Report::from_iter(warnings))
}

/// What a side of a diff holds.
#[derive(Clone, Copy, PartialEq)]
pub enum Subject {
    /// Or anything that is neither of the others.
    Declaration,
    /// Of hosts.
    Snapshot,
    /// Of a fabric.
    Dumps,
}

/// By the text of a regular file.
pub fn subject_of(file: &Path, reader: &dyn Reader) -> Result<Subject, Diagnostic> {
    let text = files::text(file, limits::SNAPSHOT_BYTES, reader)?;
    Ok(match cabling::recognize(&text) {
        Some(Tool::Lldp) if text.contains("\"topoc_snapshot\"") => Subject::Snapshot,
        Some(_) => Subject::Dumps,
        None => Subject::Declaration,
    })
}

/// How the hosts have changed.
pub fn snapshots(old: &Path, new: &Path, reader: &dyn Reader) -> Result<Drift, Diagnostic> {
    Ok(drift::between_snapshots(&read_snapshot(old, reader)?, &read_snapshot(new, reader)?))
}

/// How the cables have changed. Each side is a file or a folder.
pub fn dumps(old: &Path, new: &Path, reader: &dyn Reader) -> Result<Drift, Diagnostic> {
    let old = files::cabling(&[old.to_owned()], reader)?;
    let mut new = files::cabling(&[new.to_owned()], reader)?;
    // Two single LLDP files are one device's, whatever they are called.
    if let ([was], [is]) = (&old[..], &mut new[..])
        && [was.tool, is.tool] == [Tool::Lldp; 2]
    {
        is.nodes[0].name.clone_from(&was.nodes[0].name);
    }
    drift::between_dumps(&old, &new)
}
