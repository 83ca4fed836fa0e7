//! MPI runs in a process of its own, because it may abort, hang or print.
//!
//! The helper is this program under another name. It reads a task from standard input and answers
//! on standard output, both as JSON. What the library prints goes to a file without a name.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufReader, BufWriter, Write};
use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::OnceLock;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use super::through_mpi::{Answer, Task};
use super::{cray, through_mpi};
use crate::launcher::MpiBootstrap;
use crate::{ffi, in_background};
use topoc_core::api::words;

const NAME: &str = "topoc-mpi";

static RELAUNCH: OnceLock<Vec<OsString>> = OnceLock::new();

pub struct Helper {
    process: Child,
    printed: File,
    answer: Receiver<Option<Answer>>,
}

impl Helper {
    pub fn start(task: Task) -> io::Result<Self> {
        let printed = File::from(anonymous_file()?);
        let relaunch = RELAUNCH.get().and_then(|words| words.split_first());
        let program = relaunch.map_or("/proc/self/exe".as_ref(), |(first, _)| first.as_os_str());
        let mut command = Command::new(program);
        match relaunch {
            Some((_, arguments)) => command.args(arguments).arg(NAME),
            None => command.arg0(NAME),
        };
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(printed.try_clone()?);
        if task.launch.mpi_bootstrap == MpiBootstrap::Cray {
            command.envs(cray::variables());
        }
        let mut process = command.spawn()?;
        let pipes = process.stdin.take().zip(process.stdout.take());
        let answer = in_background(move || {
            let (input, output) = pipes?;
            serde_json::to_writer(BufWriter::new(input), &task).ok()?;
            serde_json::Deserializer::from_reader(BufReader::new(output)).into_iter().next()?.ok()
        });
        Ok(Self { process, printed, answer })
    }

    /// `None` while it is still at work.
    pub fn wait(&self, patience: Duration) -> Option<Answer> {
        match self.answer.recv_timeout(patience) {
            Ok(Some(answer)) => Some(answer),
            Err(RecvTimeoutError::Timeout) => None,
            Ok(None) | Err(RecvTimeoutError::Disconnected) => {
                let printed = start_of(&self.printed);
                let is_telling = |line: &&str| line.contains(char::is_alphabetic);
                let cause = printed.lines().find(is_telling).map(|l| words::clip(l.trim(), 100));
                Some(Err(cause.map_or("MPI aborted".to_owned(), |l| format!("MPI aborted ({l})"))))
            }
        }
    }
}

impl Drop for Helper {
    fn drop(&mut self) {
        drop(self.process.kill().and_then(|()| self.process.wait()));
    }
}

#[cfg(target_os = "linux")]
fn anonymous_file() -> io::Result<std::os::fd::OwnedFd> {
    Ok(rustix::fs::memfd_create(NAME, rustix::fs::MemfdFlags::CLOEXEC)?)
}

#[cfg(not(target_os = "linux"))]
fn anonymous_file() -> io::Result<std::os::fd::OwnedFd> {
    Err(io::ErrorKind::Unsupported.into())
}

fn start_of(file: &File) -> String {
    let mut bytes = vec![0; 1 << 16];
    let length = file.read_at(&mut bytes, 0).unwrap_or(0);
    String::from_utf8_lossy(&bytes[..length]).into_owned()
}

/// In a helper, does its task and ends the process. Otherwise keeps `relaunch`: what starts this
/// program again, where that is not its own executable.
pub fn serve_if_mpi_helper(relaunch: Vec<OsString>, arguments: &[OsString]) {
    let place = usize::from(!relaunch.is_empty());
    RELAUNCH.get_or_init(|| relaunch);
    if arguments.get(place).is_some_and(|name| name == NAME) {
        ffi::exit_at_once(serve().is_err().into());
    }
}

fn serve() -> io::Result<()> {
    #[cfg(target_os = "linux")]
    rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::KILL))?;
    let mut output = File::from(rustix::io::fcntl_dupfd_cloexec(io::stdout(), 0)?);
    rustix::stdio::dup2_stdout(io::stderr())?;
    let printed = File::from(rustix::io::fcntl_dupfd_cloexec(io::stderr(), 0)?);
    let task = serde_json::from_reader(io::stdin().lock())?;
    let answer = through_mpi::exchange(task, || cray::chosen_nic(&start_of(&printed)));
    output.write_all(&serde_json::to_vec(&answer)?)
}
