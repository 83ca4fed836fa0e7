//! Reads what was saved of hosts: hwloc dumps and snapshots. Each host counts once.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use indexmap::IndexSet;

use super::files::{self, Reader, in_file};
use crate::diagnostic::{Diagnostic, words};
use crate::limits;
use crate::observe::cabling::{is_same_host, short_key};
use crate::observe::hwloc::{self, HostScan, Source};
use crate::observe::{Snapshot, SnapshotMerger};

pub(super) struct Dump {
    file: PathBuf,
    scan: HostScan,
}

/// One hwloc dump.
pub fn read_dump(file: &Path, reader: &dyn Reader) -> Result<HostScan, Diagnostic> {
    hwloc::parse(&files::text(file, limits::IMPORT_BYTES, reader)?, Source::Dump)
        .map_err(|error| in_file(file, &error))
}

pub(super) fn read_dumps(paths: &[PathBuf], reader: &dyn Reader) -> Result<Vec<Dump>, Diagnostic> {
    reader.begin("reading the dumps");
    let files: IndexSet<PathBuf> = files::expand(paths, reader)?.into_iter().collect();
    files.into_iter().map(|file| Ok(Dump { scan: read_dump(&file, reader)?, file })).collect()
}

/// The hosts of some hwloc dumps, as a snapshot without ranks.
pub fn read_hosts(paths: &[PathBuf], reader: &dyn Reader) -> Result<Snapshot, Diagnostic> {
    let dumps = read_dumps(paths, reader)?;
    require_distinct_hosts(&dumps)?;
    Ok(Snapshot::of_dumps(named(dumps)))
}

/// Each with the name of its host, or of its file where that does not tell them apart.
pub(super) fn named(dumps: Vec<Dump>) -> Vec<(String, HostScan)> {
    let stem =
        |dump: &Dump| dump.file.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let by_host = dumps.iter().map(|dump| dump.scan.host.clone().unwrap_or(stem(dump))).collect();
    let by_stem = dumps.iter().map(stem).collect();
    let by_path = dumps.iter().map(|dump| dump.file.display().to_string()).collect();
    let are_distinct =
        |names: &Vec<String>| HashSet::<&String>::from_iter(names).len() == names.len();
    let names = [by_host, by_stem].into_iter().find(are_distinct).unwrap_or(by_path);
    names.into_iter().zip(dumps.into_iter().map(|dump| dump.scan)).collect()
}

fn one_host_twice(first: &Path, second: &Path, name: Option<&str>) -> Diagnostic {
    let host =
        name.map_or("one host".to_owned(), |name| format!("the host {}", words::quote(name)));
    let message = format!("{} and {} are both of {host}", first.display(), second.display());
    let help = "give one file for each host, and check that each was made on the host that it is named after";
    Diagnostic::error("observe::same-host", message).help(help)
}

/// Dumps with one host name are of one host, unless their serial numbers say otherwise.
fn require_distinct_hosts(dumps: &[Dump]) -> Result<(), Diagnostic> {
    // By the name, and by a serial number or none. So many hosts called `localhost` stay quick.
    let mut first_with = HashMap::<(Option<String>, Option<&String>), &Dump>::new();
    for dump in dumps {
        let name = dump.scan.host.as_deref();
        let by_name_alone = name.map(|_| None);
        for serial in dump.scan.serial_numbers.iter().map(Some).chain(by_name_alone) {
            let earlier = *first_with.entry((name.map(short_key), serial)).or_insert(dump);
            if earlier.file != dump.file && !are_told_apart(&earlier.scan, &dump.scan) {
                return Err(one_host_twice(&earlier.file, &dump.file, name));
            }
        }
    }
    Ok(())
}

fn are_told_apart(one: &HostScan, other: &HostScan) -> bool {
    if let (Some(name), Some(other_name)) = (&one.host, &other.host)
        && !is_same_host(name, other_name)
    {
        return true;
    }
    let fewest = one.serial_numbers.len().min(other.serial_numbers.len());
    // Some are placeholders, which all hosts share.
    fewest > 0 && 2 * one.serial_numbers.intersection(&other.serial_numbers).count() <= fewest
}

/// One saved snapshot.
pub fn read_snapshot(file: &Path, reader: &dyn Reader) -> Result<Snapshot, Diagnostic> {
    reader.begin(&format!("reading {}", file.display()));
    Snapshot::parse(&files::text(file, limits::SNAPSHOT_BYTES, reader)?)
        .map_err(|error| in_file(file, &error))
}

/// As one run.
pub fn read_snapshots(paths: &[PathBuf], reader: &dyn Reader) -> Result<Snapshot, Diagnostic> {
    let files: IndexSet<PathBuf> = files::expand(paths, reader)?.into_iter().collect();
    let mut all = SnapshotMerger::default();
    let mut by_short_name = HashMap::<String, Vec<(String, &Path)>>::new();
    for file in &files {
        let snapshot = read_snapshot(file, reader)?;
        for host in &snapshot.hosts {
            let alike = by_short_name.entry(short_key(&host.name)).or_default();
            if let Some((_, earlier)) =
                alike.iter().find(|(name, _)| is_same_host(name, &host.name))
            {
                return Err(one_host_twice(earlier, file, Some(&host.name)));
            }
            alike.push((host.name.clone(), file));
        }
        if !all.add(snapshot) {
            let message = format!("the snapshots have more than {} ranks in all", limits::COUNT);
            return Err(Diagnostic::error("limit::count", message).help("check a part at a time"));
        }
    }
    Ok(all.finish())
}
