//! Looking at a running job. The result is a `Snapshot`; judging it is `verify`'s work.
//!
//! Every rank probes itself, the first rank of each host also reads the hardware, and rank 0
//! gathers the records. No step waits longer than the timeout.

#![allow(clippy::disallowed_methods, clippy::disallowed_types, clippy::disallowed_macros)]

mod ffi;
mod gather;
pub mod launcher;
mod nvidia;
mod rank;
mod visible;

use std::path::PathBuf;
use std::sync::mpsc;
use std::time::Duration;

pub use gather::{Meeting, Outcome};
pub use rank::this_host;

use crate::diagnostic::Diagnostic;
use crate::observe::hwloc;

#[derive(Clone, Debug)]
pub struct Options {
    pub threads: bool,
    pub accelerators: bool,
    pub transport: Transport,
    pub mpi_library: Option<String>,
    pub openmp_library: Option<String>,
    /// A folder that all hosts share, for gathering without MPI.
    pub directory: PathBuf,
    pub timeout: Duration,
    /// Stands in for libhwloc.
    pub topology: Option<hwloc::HostScan>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transport {
    /// MPI where a library fits the launcher, else the directory.
    Auto,
    Mpi,
    Directory,
}

/// Observes the job that this process is a rank of. Every rank must call it, before it starts any
/// thread, and rank 0 must keep `meeting` until it has printed. `on_start` may start threads.
pub fn observe(
    options: &Options,
    meeting: &mut Meeting,
    on_start: impl FnOnce(),
) -> Result<Outcome, Diagnostic> {
    let launch = launcher::detect(&variable)?;
    gather::prepare(launch.as_ref());
    on_start();
    // A driver can hang on a broken GPU, and a runtime may bind the thread that loads it.
    let (own_launch, own_options) = (launch.clone(), options.clone());
    let probing = in_background(move || rank::this_rank(own_launch.as_ref(), &own_options));
    let probed = probing.recv_timeout(options.timeout.max(SLOWEST_PROBE)).map_err(|_| {
        meeting.abandon_thread();
        let host = rustix::system::uname().nodename().to_string_lossy().into_owned();
        Diagnostic::error("observe::probe", format!("hwloc or a GPU library hangs on {host}"))
            .help("check that host's GPU driver, or raise `--timeout`")
    })??;
    gather::gather(launch, probed, options, meeting)
}

/// A short timeout is meant for absent ranks, not for a driver that takes seconds to wake.
const SLOWEST_PROBE: Duration = Duration::from_secs(20);

fn in_background<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> mpsc::Receiver<T> {
    let (sender, receiver) = mpsc::channel();
    // C libraries expect the stack of a main thread. A failed start drops the sender.
    let thread = std::thread::Builder::new().stack_size(16 << 20);
    drop(thread.spawn(move || sender.send(work()).is_ok()));
    receiver
}

pub fn variable(name: &str) -> Option<String> {
    std::env::var_os(name).map(|value| value.to_string_lossy().into_owned())
}

/// Equal on every host that runs this binary.
fn fingerprint(bytes: &[u8]) -> u64 {
    use std::hash::BuildHasher;
    std::hash::BuildHasherDefault::<std::hash::DefaultHasher>::default().hash_one(bytes)
}
