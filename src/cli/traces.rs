//! Finds and reads the Chakra traces that `--workload-file` names.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use topoc_core::api::build::{GivenWorkload, TraceReader};
use topoc_core::api::files::{self, unreadable};
use topoc_core::api::{Diagnostic, limits, words};

use super::{Console, Failure, Outcome};

/// `path` is their prefix, one of them, or a folder that has no others. `None` if it is another file.
pub fn read(path: &Path, console: &Console) -> Outcome<Option<GivenWorkload>> {
    let Some((prefix, ranks)) = find(path)? else { return Ok(None) };
    let shown = prefix.display().to_string();
    let file = |ending: &str| {
        let mut name = prefix.clone().into_os_string();
        name.push(ending);
        PathBuf::from(name)
    };
    if let Some((missing, _)) = (0..).zip(&ranks).find(|(wanted, rank)| wanted != *rank) {
        let message = format!("{shown}.{missing}.et is missing, and later ranks have traces");
        return Err(Failure::usage(message, "give a trace for each rank, from 0 up"));
    }
    let files: Vec<_> = ranks.iter().map(|rank| file(&format!(".{rank}.et"))).collect();
    check_sizes(&shown, &files)?;

    let groups = file(".json");
    let groups = groups.exists().then(|| files::text(&groups, limits::IMPORT_BYTES, console));
    let mut reader = TraceReader::new(&shown, files.len() as u32, groups.transpose()?.as_deref())?;
    for path in &files {
        console.progress.begin(format!("reading {}", path.display()));
        let mut bytes = Vec::new();
        let opened = console.inputs.open(path).map_err(cannot_read(path))?;
        opened
            .take(limits::TRACE_BYTES as u64)
            .read_to_end(&mut bytes)
            .map_err(cannot_read(path))?;
        reader.add_rank(&bytes)?;
    }
    Ok(Some(GivenWorkload::Traces(reader.finish()?.into())))
}

fn cannot_read(path: &Path) -> impl Fn(io::Error) -> Failure {
    move |error| Failure::CannotRun(unreadable(path, &error))
}

/// The name and the rank in `NAME.RANK.et`.
fn split(file_name: &str) -> Option<(&str, u32)> {
    let (name, rank) = file_name.strip_suffix(".et")?.rsplit_once('.')?;
    Some((name, rank.parse().ok()?))
}

/// The prefix, and the ranks that have a file.
fn find(path: &Path) -> Outcome<Option<(PathBuf, BTreeSet<u32>)>> {
    let file_name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_a_trace = file_name.ends_with(".et");
    if path.exists() && !path.is_dir() && !is_a_trace {
        return Ok(None);
    }
    let folder = if path.is_dir() { path } else { path.parent().unwrap_or(path) };
    let mut sets = sets_in(folder).map_err(cannot_read(path))?;
    let wanted = match sets.keys().next() {
        Some(only) if path.is_dir() && sets.len() == 1 => only.clone(),
        _ if path.is_dir() => String::new(),
        _ => split(&file_name).map_or(&*file_name, |(name, _)| name).to_owned(),
    };
    if let Some(ranks) = sets.remove(&wanted) {
        return Ok(Some((folder.join(wanted), ranks)));
    }
    let help = if sets.is_empty() {
        "name an AICB file, or the PREFIX of the Chakra traces PREFIX.0.et, PREFIX.1.et and so on"
            .to_owned()
    } else {
        let prefixes = sets.keys().map(|name| folder.join(name).display().to_string());
        format!("name one set of traces: {}", words::list(prefixes))
    };
    Err(Failure::usage(format!("{} names no workload", path.display()), help))
}

/// The ranks of each name.
fn sets_in(folder: &Path) -> io::Result<BTreeMap<String, BTreeSet<u32>>> {
    let mut sets = BTreeMap::<_, BTreeSet<_>>::new();
    for entry in Path::new(".").join(folder).read_dir()? {
        let file_name = entry?.file_name();
        if let Some((name, rank)) = file_name.to_str().and_then(split)
            && !name.starts_with('.')
        {
            sets.entry(name.to_owned()).or_default().insert(rank);
        }
    }
    Ok(sets)
}

fn check_sizes(prefix: &str, files: &[PathBuf]) -> Outcome {
    let mut total = 0;
    for path in files {
        let bytes = path.metadata().map_err(cannot_read(path))?.len();
        if bytes > limits::TRACE_BYTES as u64 {
            return Err(too_large(path.display(), limits::TRACE_BYTES));
        }
        total += bytes;
    }
    if total > limits::TOTAL_TRACE_BYTES as u64 {
        return Err(too_large(format!("the set of traces {prefix}"), limits::TOTAL_TRACE_BYTES));
    }
    Ok(())
}

fn too_large(what: impl std::fmt::Display, limit: usize) -> Failure {
    Failure::CannotRun(Diagnostic::too_large(what, limit).help("trace fewer layers or iterations"))
}
