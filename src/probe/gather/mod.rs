//! Bringing every rank's record to rank 0.
//!
//! MPI goes first, in a thread of its own, because `MPI_Init` waits for ever for a dead rank. If it
//! is not done after half the timeout, or no library fits the launcher, the ranks also meet in a
//! shared directory, where the absent ones can be named.

mod cray;
mod directory;
#[cfg(feature = "mpi")]
mod linked;
mod through_mpi;

use std::collections::HashMap;
use std::sync::mpsc::RecvTimeoutError;
use std::time::{Duration, Instant};

use indexmap::{IndexMap, IndexSet};

use self::directory::Directory;
use super::launcher::{Launch, Wire};
use super::rank::{Probed, Record};
use super::{Options, Transport, ffi, in_background, visible};
use crate::diagnostic::Diagnostic;
use crate::observe::{Hardware, Host, Snapshot};
use crate::units::Hostlist;

pub enum Outcome {
    /// This is rank 0.
    Collected(Box<Snapshot>),
    Delivered,
    /// Rank 0 is dead, gave up earlier, or does not share the directory.
    Uncollected {
        rank: u32,
    },
}

/// What rank 0 has received.
#[derive(Default)]
struct Harvest {
    records: Vec<Record>,
    /// By fingerprint.
    hardware: HashMap<u64, Hardware>,
    mpi: Option<String>,
}

/// Keeps the other ranks waiting until rank 0 has printed: a launcher may end the whole job as soon
/// as one rank exits from an unfinished `MPI_Init`.
#[derive(Default)]
pub struct Meeting {
    directory: Option<Directory>,
    has_stuck_thread: bool,
}

impl Meeting {
    pub(super) fn abandon_thread(&mut self) {
        self.has_stuck_thread = true;
    }

    /// If so, the process must end through `abort`.
    pub fn has_stuck_thread(&self) -> bool {
        self.has_stuck_thread
    }

    pub fn abort(self, status: u8) -> ! {
        drop(self.directory);
        ffi::exit_at_once(status)
    }
}

/// What must be done before any thread starts.
pub fn prepare(launch: Option<&Launch>) {
    if launch.is_some_and(|launch| launch.wire == Wire::Cray) {
        cray::prepare();
    }
}

pub fn gather(
    launch: Option<Launch>,
    probed: Probed,
    options: &Options,
    meeting: &mut Meeting,
) -> Result<Outcome, Diagnostic> {
    let mut snapshot = Snapshot::new(launch.as_ref().map_or(1, |launch| launch.size));
    snapshot.launcher = launch.as_ref().map(|launch| launch.launcher.to_owned());
    let Some(launch) = launch.filter(|launch| launch.size > 1) else {
        let mut harvest = Harvest { records: vec![probed.record], ..Harvest::default() };
        probed.hardware.iter().for_each(|json| harvest.add_hardware(json));
        return Ok(harvest.into_outcome(snapshot));
    };

    let start = Instant::now();
    let mut mpi = (options.transport != Transport::Directory).then(|| {
        let (launch, probed) = (launch.clone(), probed.clone());
        let library = options.mpi_library.clone();
        in_background(move || through_mpi::exchange(&launch, library.as_deref(), probed))
    });
    let mut pause = options.timeout / 2;
    for round in 0u64.. {
        match mpi.as_ref().map(|mpi| mpi.recv_timeout(pause)) {
            Some(Ok(Ok(harvest))) => {
                meeting.has_stuck_thread = false;
                meeting.directory.iter_mut().for_each(Directory::withdraw);
                return Ok(harvest.map_or(Outcome::Delivered, |h| h.into_outcome(snapshot)));
            }
            Some(Err(RecvTimeoutError::Timeout)) => {
                meeting.has_stuck_thread = true;
                cray::release_stderr();
            }
            Some(ended) => {
                let cause = ended.ok().and_then(Result::err).unwrap_or("MPI failed".to_owned());
                if options.transport == Transport::Mpi {
                    let error = Diagnostic::error("observe::gather", cause);
                    return Err(
                        error.help("name a library with `--mpi-library`, or use `--gather auto`")
                    );
                }
                if launch.wire != Wire::None || options.mpi_library.is_some() {
                    snapshot.notes.push(format!("gathered through a directory: {cause}"));
                }
                (mpi, meeting.has_stuck_thread) = (None, false);
            }
            None if round > 0 => std::thread::sleep(pause),
            None => {}
        }
        // Large jobs poll slowly, to spare the file server.
        pause = Duration::from_millis((1 + round).min(20 + u64::from(launch.size) / 8).min(2000));
        let is_late = start.elapsed() >= options.timeout;
        let opened = match &mut meeting.directory {
            Some(directory) => Ok(directory),
            none => Directory::open(&options.directory, &launch).map(|new| none.insert(new)),
        };
        let polled = opened.and_then(|directory| match launch.rank {
            0 => Ok((directory.collect(&probed)?, directory)),
            _ => Ok((directory.deliver(&probed)?, directory)),
        });
        let (is_complete, directory) = match polled {
            Ok(polled) => polled,
            // MPI may yet finish, or has on a rank that then removed the folder.
            Err(_) if mpi.is_some() && !is_late => continue,
            Err(error) => return Err(error),
        };
        if launch.rank == 0 {
            // Where all have come, MPI gets the rest of the time, so that it can end in order.
            if is_late || (is_complete && mpi.is_none()) {
                if is_complete && mpi.is_some() {
                    snapshot.notes.push("gathered through a directory: MPI hangs".to_owned());
                }
                return Ok(directory.harvest().into_outcome(snapshot));
            }
        } else if is_complete {
            return Ok(Outcome::Delivered);
        } else if is_late && directory.is_overdue(options.timeout) {
            break;
        }
    }
    Ok(Outcome::Uncollected { rank: launch.rank })
}

impl Harvest {
    fn add_hardware(&mut self, json: &[u8]) {
        let hardware = serde_json::from_slice::<Hardware>(json).ok();
        let sound = hardware.filter(|hardware| hardware.validate().is_ok());
        self.hardware.extend(sound.map(|hardware| (super::fingerprint(json), hardware)));
    }

    fn into_outcome(mut self, mut snapshot: Snapshot) -> Outcome {
        self.records.sort_by_key(|record| record.host.ranks.first().map(|rank| rank.rank));
        let mut by_host: IndexMap<String, Vec<Record>> = IndexMap::new();
        for record in self.records {
            by_host.entry(record.host.name.clone()).or_default().push(record);
        }
        let mut kinds = IndexSet::new();
        let mut notes: IndexMap<String, IndexSet<String>> = IndexMap::new();
        for (name, records) in by_host {
            let first = records.iter().find(|r| r.fingerprint.is_some()).unwrap_or(&records[0]);
            let known = first.fingerprint.and_then(|print| self.hardware.get_key_value(&print));
            let hardware = known.map(|(print, _)| kinds.insert_full(*print).0);
            let mut host = Host { hardware, ranks: Vec::new(), ..first.host.clone() };
            for record in records {
                let inferred = known.zip(record.unresolved.as_ref());
                let inferred = inferred.and_then(|((_, kind), set)| visible::infer(kind, set));
                for mut rank in record.host.ranks {
                    rank.accelerators = rank.accelerators.or(inferred.clone());
                    host.ranks.push(rank);
                }
                snapshot.openmp = snapshot.openmp.or(record.openmp);
                for note in record.notes {
                    notes.entry(note).or_default().insert(name.clone());
                }
            }
            snapshot.hosts.push(host);
        }
        let located =
            notes.iter().map(|(note, hosts)| format!("{}: {note}", Hostlist::compress(hosts)));
        snapshot.notes.extend(located);
        snapshot.hardware = kinds.iter().filter_map(|print| self.hardware.remove(print)).collect();
        snapshot.mpi = self.mpi;
        Outcome::Collected(Box::new(snapshot))
    }
}
