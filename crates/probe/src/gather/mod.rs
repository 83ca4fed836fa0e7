//! Bringing every rank's record to rank 0.
//!
//! There are two ways: MPI, and files in a shared directory, where absent ranks can be named. One
//! goes first. The other joins if the first fails, or is not done after half the timeout.

mod cray;
mod directory;
mod harvest;
mod helper;
mod leftovers;
#[cfg(feature = "mpi")]
mod linked;
mod through_mpi;

use std::time::{Duration, Instant};

pub use helper::serve_if_mpi_helper;

use self::directory::Directory;
use self::harvest::Harvest;
use self::helper::Helper;
use self::through_mpi::{Answer, Task};
use super::launcher::{Launch, MpiBootstrap};
use super::rank::Probed;
use super::{Options, Transport, ffi};
use topoc_core::api::Diagnostic;
use topoc_core::api::observe::Snapshot;

const SHELLS: [&str; 8] = ["sh", "ash", "bash", "csh", "dash", "ksh", "tcsh", "zsh"];

pub enum Outcome {
    /// This is rank 0.
    Collected(Box<Snapshot>),
    /// Rank 0 has this rank's record.
    Delivered,
    /// Rank 0 is dead, gave up earlier, or does not share the directory.
    Uncollected { rank: u32 },
}

/// Keeps the other ranks waiting until rank 0 has printed: a launcher may end the whole job as soon
/// as one process leaves an unfinished `MPI_Init`.
#[derive(Default)]
pub struct OpenTransports {
    directory: Option<Directory>,
    helper: Option<Helper>,
    /// Whether a thread is stuck in a library.
    pub has_hung: bool,
}

impl OpenTransports {
    /// Whether ranks may be ended once it is over, so that errors must be printed before.
    pub fn is_fragile(&self) -> bool {
        self.has_hung || self.helper.is_some()
    }

    /// Ends the process, without waiting for a thread that is stuck.
    pub fn abort(self, status: u8) -> ! {
        drop(self);
        ffi::exit_at_once(status)
    }
}

pub fn gather(
    launch: Option<Launch>,
    probed: Probed,
    options: &Options,
    transports: &mut OpenTransports,
) -> Result<Outcome, Diagnostic> {
    let launcher = launch.as_ref().map(|launch| launch.launcher.clone());
    let mut notes = Vec::new();
    let harvest = match launch.filter(|launch| launch.size != Some(1)) {
        None => {
            let mut harvest = Harvest { size: 1, ..Harvest::default() };
            harvest.add_probed(&probed);
            harvest
        }
        Some(launch) => {
            let rank = launch.rank;
            match (Gathering { launch, probed, options, transports, notes: &mut notes }).run()? {
                Progress::Collected(harvest) => harvest,
                Progress::Delivered => return Ok(Outcome::Delivered),
                Progress::Waiting => return Ok(Outcome::Uncollected { rank }),
            }
        }
    };
    let mut snapshot = Snapshot { launcher, ..harvest.into_snapshot() };
    snapshot.notes.splice(..0, notes);
    Ok(Outcome::Collected(Box::new(snapshot)))
}

enum Progress {
    Collected(Harvest),
    Delivered,
    Waiting,
}

struct Gathering<'a> {
    launch: Launch,
    probed: Probed,
    options: &'a Options,
    transports: &'a mut OpenTransports,
    notes: &'a mut Vec<String>,
}

impl Gathering<'_> {
    fn run(&mut self) -> Result<Progress, Diagnostic> {
        let (start, timeout) = (Instant::now(), self.options.timeout);
        let Some(size) = self.launch.size else { return self.through_mpi_alone() };
        let can_start_mpi =
            self.launch.mpi_bootstrap != MpiBootstrap::None || self.options.mpi_library.is_some();
        // A rank can start MPI only once, and a shell may have a program to run after this one.
        let mut mpi_start = match self.options.transport {
            Transport::Directory => None,
            Transport::Auto if !can_start_mpi => None,
            Transport::Auto if is_run_by_shell() => Some(timeout / 2),
            Transport::Auto | Transport::Mpi => Some(Duration::ZERO),
        };
        for round in 0u64.. {
            // Large jobs poll slowly, to spare the file server.
            let mut pause = Duration::from_millis(round.min(20 + u64::from(size) / 8).min(2000));
            let mut answer = None;
            if let Some(delay) = mpi_start.take_if(|delay| start.elapsed() >= *delay) {
                answer = self.start_mpi().err().map(Err);
                pause = if delay.is_zero() { timeout / 2 } else { pause };
            }
            match &self.transports.helper {
                Some(helper) => answer = helper.wait(pause),
                None => std::thread::sleep(if answer.is_none() { pause } else { Duration::ZERO }),
            }
            if let Some(progress) = answer.map(|answer| self.end_mpi(answer)).transpose()?.flatten()
            {
                return Ok(progress);
            }
            let is_late = start.elapsed() >= timeout;
            let is_overdue = |directory: &Directory| is_late && directory.is_overdue(timeout);
            match self.poll_directory(size, is_late) {
                // MPI may yet finish, or has on a rank that then removed the folder.
                Err(_) if self.transports.helper.is_some() && !is_late => {}
                Err(_) if mpi_start.is_some() => mpi_start = Some(Duration::ZERO),
                Ok(Progress::Waiting) if !self.transports.directory.iter().any(is_overdue) => {}
                ended => return ended,
            }
        }
        Ok(Progress::Waiting)
    }

    /// Without the number of ranks, a directory cannot tell when all have come.
    fn through_mpi_alone(&mut self) -> Result<Progress, Diagnostic> {
        let answer = match self.options.transport {
            Transport::Directory => Err("a directory needs the number of ranks".to_owned()),
            Transport::Auto | Transport::Mpi => self.start_mpi().and_then(|()| {
                let answer =
                    self.transports.helper.as_ref().and_then(|h| h.wait(self.options.timeout));
                answer.unwrap_or(Err("MPI hangs, as when a rank has died".to_owned()))
            }),
        };
        let harvest = answer.map_err(|cause| {
            Diagnostic::error("observe::gather", cause).help(
                "set PMI_SIZE to the number of ranks, and pass `--gather directory`; or name a \
                 library with `--mpi-library`",
            )
        })?;
        Ok(harvest.map_or(Progress::Delivered, Progress::Collected))
    }

    fn start_mpi(&mut self) -> Result<(), String> {
        let (launch, library) = (self.launch.clone(), self.options.mpi_library.clone());
        if launch.mpi_bootstrap == MpiBootstrap::None && library.is_none() {
            return Err(format!("{} offers MPI no way to connect", launch.launcher));
        }
        let helper = Helper::start(Task { launch, library, probed: self.probed.clone() });
        self.transports.helper =
            Some(helper.map_err(|error| format!("MPI cannot start: {error}"))?);
        Ok(())
    }

    /// `None` if the directory must take over.
    fn end_mpi(&mut self, answer: Answer) -> Result<Option<Progress>, Diagnostic> {
        self.transports.helper = None;
        match answer {
            Ok(harvest) => {
                if let Some(directory) = &mut self.transports.directory {
                    directory.is_withdrawn = true;
                    let advice = "pass `--gather mpi`, or a shared folder as `--gather-dir`";
                    let note = format!("gathered through MPI, after waiting in vain: {advice}");
                    if is_run_by_shell() {
                        self.notes.push(note);
                    }
                }
                Ok(Some(harvest.map_or(Progress::Delivered, Progress::Collected)))
            }
            Err(cause) if self.options.transport == Transport::Mpi => {
                let help = "name a library with `--mpi-library`, or pass `--gather directory`";
                Err(Diagnostic::error("observe::gather", cause).help(help))
            }
            Err(cause) => {
                self.notes.push(format!("gathered through a directory: {cause}"));
                Ok(None)
            }
        }
    }

    fn poll_directory(&mut self, size: u32, is_late: bool) -> Result<Progress, Diagnostic> {
        let directory = match &mut self.transports.directory {
            Some(directory) => directory,
            none => none.insert(Directory::open(&self.options.directory, &self.launch, size)?),
        };
        if self.launch.rank != 0 {
            let has_arrived = directory.deliver(&self.probed)?;
            return Ok(if has_arrived { Progress::Delivered } else { Progress::Waiting });
        }
        let (is_complete, is_in_mpi) =
            (directory.collect(&self.probed)?, self.transports.helper.is_some());
        // Where all have come, MPI gets the rest of the time, so that it can end in order.
        if !is_late && (!is_complete || is_in_mpi) {
            return Ok(Progress::Waiting);
        }
        if is_complete && is_in_mpi {
            self.notes.push("gathered through a directory: MPI hangs".to_owned());
        }
        Ok(Progress::Collected(std::mem::take(&mut directory.harvest)))
    }
}

/// A shell that has nothing more to do is replaced by its last command, or can be with `exec`.
fn is_run_by_shell() -> bool {
    let program = std::fs::read_link(format!("/proc/{}/exe", std::os::unix::process::parent_id()));
    program.is_ok_and(|program| SHELLS.iter().any(|shell| program.ends_with(shell)))
}
