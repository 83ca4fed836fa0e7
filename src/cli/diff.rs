//! `topoc diff`.

use std::path::{Path, PathBuf};

use super::cores::Cores;
use super::input::{Settings, name_and_value, read_cabling, read_text};
use super::live::read_snapshot;
use super::{Console, Failure, Format, Outcome, table};
use crate::analyze::diff::{Diff, Moves};
use crate::analyze::drift::{self, Drift};
use crate::emit::document::{self, Block};
use crate::emit::{self, review};
use crate::limits;
use crate::observe::cabling;

#[derive(clap::Args)]
pub struct Arguments {
    /// The declaration before the change: a path or a preset. Or a snapshot, a dump of a fabric, or a folder of dumps
    old: PathBuf,
    /// The same after it [default: OLD, with other settings]
    new: Option<PathBuf>,
    /// Set a parameter of OLD only
    #[arg(long, value_name = "NAME=VALUE", value_parser = name_and_value)]
    old_set: Vec<(String, String)>,
    /// Set a parameter of NEW only
    #[arg(long, value_name = "NAME=VALUE", value_parser = name_and_value)]
    new_set: Vec<(String, String)>,
    /// Exit with 1 if anything changes
    #[arg(long)]
    exit_code: bool,
    #[command(flatten)]
    settings: Settings,
}

pub fn run(arguments: &Arguments, console: &Console) -> Outcome {
    console.allow_formats(&[Format::Markdown])?;
    if arguments.new.is_none() && arguments.old_set.is_empty() && arguments.new_set.is_empty() {
        return Err(Failure::usage(
            "there is nothing to compare with",
            "give NEW, or `--old-set` and `--new-set`",
        ));
    }
    if let Some(drift) = drift(arguments, console)? {
        return conclude(&drift, drift.changed, emit::drift::blocks, arguments, console);
    }
    let compile = |file, own: &[(String, String)]| {
        let mut settings = arguments.settings.clone();
        settings.values.retain(|(name, _)| own.iter().all(|(own, _)| own != name));
        settings.values.extend_from_slice(own);
        settings.compile(file, console)
    };
    let old = compile(&arguments.old, &arguments.old_set)?;
    let new = compile(arguments.new.as_ref().unwrap_or(&arguments.old), &arguments.new_set)?;
    let moves = if console.format == Format::Json { Moves::All } else { Moves::OneForEachTier };
    console.progress.begin("comparing the designs");
    let diff = Diff::new(old.subject(), new.subject(), moves, &Cores(&console.progress));
    conclude(&diff, diff.changed, review::blocks, arguments, console)
}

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
    if !path.is_file() || path.extension().is_some_and(|own| own == "kdl") {
        return Ok(Some(Subject::Declaration).filter(|_| path.is_file() || !path.exists()));
    }
    let text = read_text(path, limits::SNAPSHOT_BYTES, console)?;
    Ok(Some(match cabling::recognize(&text) {
        Some(cabling::Tool::Lldp) if text.contains("\"topoc_snapshot\"") => Subject::Snapshot,
        Some(_) => Subject::Dumps,
        None => Subject::Declaration,
    }))
}

/// `None` if the arguments are declarations.
fn drift(arguments: &Arguments, console: &Console) -> Outcome<Option<Drift>> {
    let (old, new) = (&arguments.old, arguments.new.as_ref().unwrap_or(&arguments.old));
    let subjects = [subject_of(old, console)?, subject_of(new, console)?];
    let Some(subject) = subjects.into_iter().flatten().find(|&own| own != Subject::Declaration)
    else {
        return Ok(None);
    };
    if let Some(missing) =
        [old, new].into_iter().find(|path| !path.exists() && !path.starts_with("std"))
    {
        read_text(missing, 0, console)?;
    }
    if subjects.into_iter().flatten().any(|own| own != subject) {
        let help = "compare two declarations, two snapshots or two dumps; `topoc verify` compares a declaration with either";
        return Err(Failure::usage(
            format!("{} and {} are not of one kind", old.display(), new.display()),
            help,
        ));
    }
    if !(arguments.old_set.is_empty()
        && arguments.new_set.is_empty()
        && arguments.settings.values.is_empty())
    {
        return Err(Failure::usage("only declarations have parameters", "leave the settings out"));
    }
    let dumps = |path: &PathBuf| read_cabling(std::slice::from_ref(path), console);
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

fn conclude<T: serde::Serialize>(
    result: &T,
    changed: bool,
    blocks: fn(&T) -> Vec<Block>,
    arguments: &Arguments,
    console: &Console,
) -> Outcome {
    let lay_out =
        if console.format == Format::Markdown { document::markdown } else { table::lay_out };
    match console.result(result, |result| lay_out(&blocks(result))) {
        // A gate must fail even if nobody reads its output.
        Ok(()) | Err(Failure::ClosedPipe) if arguments.exit_code && changed => {
            Err(Failure::Rejected)
        }
        printed => printed,
    }
}
