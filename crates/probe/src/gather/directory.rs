//! Gathering through files in a folder that all hosts share.
//!
//! Rank 0 posts an invitation with a fresh random word. Every file that answers carries the word in
//! its name, so nothing that a killed run left behind is ever read. A rank knows that its record
//! has arrived when rank 0 removes the folder.

use std::collections::HashSet;
use std::fs::{self, DirBuilder, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, SystemTime};

use super::Harvest;
use super::leftovers::{self, FOLDER_PREFIX, is_private};
use crate::fingerprint;
use crate::launcher::Launch;
use crate::rank::{Probed, Record};
use topoc_core::api::Diagnostic;

const INVITATION: &str = "invitation";
/// How long after its own timeout rank 0 may take to judge and print.
const GRACE: Duration = Duration::from_secs(10);

pub struct Directory {
    path: PathBuf,
    rank: u32,
    size: u32,
    /// The word that this rank has posted or answered, and when.
    word: Option<(String, Instant)>,
    read: HashSet<String>,
    pub harvest: Harvest,
    /// MPI has finished after all, so whichever rank is last removes everything.
    pub is_withdrawn: bool,
    /// Held while files are made, so that none appears after a signal has had them removed.
    writing: Arc<Mutex<()>>,
}

impl Directory {
    pub fn open(parent: &Path, launch: &Launch, size: u32) -> Result<Self, Diagnostic> {
        let user = rustix::process::geteuid().as_raw();
        let run = format!("{user} {} {:?}", launch.identity, hydra_control_port(launch));
        let path = parent.join(format!("{FOLDER_PREFIX}{:016x}", fingerprint(run.as_bytes())));
        let (rank, writing) = (launch.rank, Arc::new(Mutex::new(())));
        if rank == 0 {
            leftovers::sweep(parent);
        }
        let (doomed, lock) = (path.clone(), Arc::clone(&writing));
        let held = writing.lock();
        make_private(&path).map_err(|error| unusable(&path, &error))?;
        // A launcher signals all ranks, and any may be the last. The first few are enough.
        leftovers::on_termination(move || {
            std::mem::forget(lock.lock());
            drop(if rank < 4 { fs::remove_dir_all(doomed) } else { fs::remove_dir(doomed) });
        });
        drop(held);
        let (read, harvest) = (HashSet::new(), Harvest { size, ..Harvest::default() });
        Ok(Self { path, rank, size, word: None, read, harvest, is_withdrawn: false, writing })
    }

    /// Rank 0 reads what has come since the last call. True once every rank has reported.
    pub fn collect(&mut self, probed: &Probed) -> Result<bool, Diagnostic> {
        let writing = Arc::clone(&self.writing);
        let _held = writing.lock();
        self.try_collect(probed).map_err(|error| unusable(&self.path, &error))?;
        Ok(self.harvest.records.len() == self.size as usize)
    }

    fn try_collect(&mut self, probed: &Probed) -> io::Result<()> {
        let Some((word, _)) = &self.word else {
            let word = format!("{:016x}", RandomState::new().hash_one(std::process::id()));
            make_private(&self.path)?;
            self.write(INVITATION, word.as_bytes())?;
            self.harvest.add_probed(probed);
            self.word = Some((word, Instant::now()));
            return Ok(());
        };
        drop(File::open(&self.path).and_then(|folder| folder.set_modified(SystemTime::now())));
        for entry in fs::read_dir(&self.path)? {
            let name = entry?.file_name().to_string_lossy().into_owned();
            if !name.starts_with(&format!("{word}.rank.")) || self.read.contains(&name) {
                continue;
            }
            // A rank that has given up takes its file back.
            let Ok(json) = fs::read(self.path.join(&name)) else { continue };
            let record: Record = serde_json::from_slice(&json)?;
            if let Some(print) =
                record.fingerprint.filter(|p| !self.harvest.hardware.contains_key(p))
            {
                self.harvest.add_hardware(&fs::read(self.path.join(hardware_name(word, print)))?);
            }
            self.harvest.records.push(record);
            self.read.insert(name);
        }
        Ok(())
    }

    /// Another rank answers the invitation, if it is new. True once rank 0 has finished.
    pub fn deliver(&mut self, probed: &Probed) -> Result<bool, Diagnostic> {
        // Opening the folder makes an NFS client look again at what it had cached.
        drop(File::open(&self.path));
        let posted = fs::read_to_string(self.path.join(INVITATION)).ok();
        if let Some((word, _)) = &self.word {
            if !self.path.join(self.record_name(word)).exists() {
                return Ok(true);
            }
            if posted.as_ref() == Some(word) {
                return Ok(false);
            }
        }
        let Some(word) = posted.filter(|word| word.chars().all(|c| c.is_ascii_hexdigit())) else {
            return Ok(false);
        };
        match self.answer(&word, probed) {
            Ok(()) => self.word = Some((word, Instant::now())),
            // Rank 0 has just given up, and removed the folder.
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => return Err(unusable(&self.path, &error)),
        }
        Ok(false)
    }

    fn answer(&self, word: &str, probed: &Probed) -> io::Result<()> {
        let _held = self.writing.lock();
        make_private(&self.path)?;
        if let (Some(print), Some(json)) = (probed.record.fingerprint, &probed.hardware)
            && !self.path.join(hardware_name(word, print)).exists()
        {
            self.write(&hardware_name(word, print), json.as_bytes())?;
        }
        self.write(&self.record_name(word), &serde_json::to_vec(&probed.record)?)
    }

    /// Whether a rank 0 that had invited this rank would have finished by now.
    pub fn is_overdue(&self, timeout: Duration) -> bool {
        self.word.as_ref().is_none_or(|(_, answered)| answered.elapsed() > timeout + GRACE)
    }

    fn record_name(&self, word: &str) -> String {
        format!("{word}.rank.{}", self.rank)
    }

    fn write(&self, name: &str, bytes: &[u8]) -> io::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(&self.path)?;
        file.write_all(bytes)?;
        file.persist(self.path.join(name))?;
        Ok(())
    }
}

impl Drop for Directory {
    fn drop(&mut self) {
        let record_path =
            self.word.as_ref().map(|(word, _)| self.path.join(self.record_name(word)));
        // Where this rank's record still lies there, rank 0 has died and cannot clean up.
        let is_orphaned = record_path.as_ref().is_some_and(|record| record.exists());
        // While the invitation stands, rank 0 may be reading, and will clean up itself.
        if self.rank == 0 || (self.is_withdrawn && !self.path.join(INVITATION).exists()) {
            // The invitation goes first, so that the next run of this step cannot answer it.
            drop(fs::remove_file(self.path.join(INVITATION)));
            drop(fs::remove_dir_all(&self.path));
        } else if !self.is_withdrawn && (is_orphaned || record_path.is_none()) {
            drop(record_path.map(fs::remove_file));
            let mut entries = fs::read_dir(&self.path).into_iter().flatten().flatten();
            let is_last = !entries.any(|e| e.file_name().to_string_lossy().contains(".rank."));
            let remove = if is_orphaned && is_last { fs::remove_dir_all } else { fs::remove_dir };
            drop(remove(&self.path));
        }
    }
}

fn hardware_name(word: &str, fingerprint: u64) -> String {
    format!("{word}.hardware.{fingerprint:016x}")
}

fn make_private(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)?;
    if is_private(&fs::symlink_metadata(path)?) {
        return Ok(());
    }
    Err(io::Error::other("it is not a folder that only this user can open"))
}

fn unusable(path: &Path, error: &io::Error) -> Diagnostic {
    Diagnostic::error("observe::gather", format!("cannot gather in {}: {error}", path.display()))
        .help("name a folder that every host can write with `--gather-dir`")
}

/// MPICH's mpiexec puts nothing in the environment that tells two runs apart. The proxy above each
/// rank has mpiexec's address on its command line.
fn hydra_control_port(launch: &Launch) -> Option<String> {
    let parent = |process: &String| {
        let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
        Some(status.lines().find_map(|line| line.strip_prefix("PPid:"))?.trim().to_owned())
    };
    let first_process = (launch.launcher == "mpiexec").then(|| "self".to_owned());
    std::iter::successors(first_process, parent).take(16).find_map(|process| {
        let command = fs::read_to_string(format!("/proc/{process}/cmdline")).ok()?;
        command.split('\0').skip_while(|word| *word != "--control-port").nth(1).map(str::to_owned)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rank_that_finishes_through_mpi_leaves_the_folder_to_rank_0() {
        let parent = tempfile::tempdir().unwrap();
        let path = parent.path().join("meeting");
        let withdrawn = |rank| Directory {
            path: path.clone(),
            rank,
            size: 2,
            word: None,
            read: HashSet::new(),
            harvest: Harvest::default(),
            is_withdrawn: true,
            writing: Arc::default(),
        };
        make_private(&path).unwrap();
        let first = withdrawn(0);
        first.write(INVITATION, b"00").unwrap();
        drop(withdrawn(1));
        assert!(path.join(INVITATION).exists());
        drop(first);
        assert!(!path.exists());

        // A rank can answer just as rank 0 cleans up.
        make_private(&path).unwrap();
        withdrawn(1).write("00.rank.1", b"{}").unwrap();
        assert!(!path.exists());
    }
}
