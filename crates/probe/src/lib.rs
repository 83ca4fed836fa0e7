//! Looking at a running job. The result is a `Snapshot`; judging it is `verify`'s work.
//!
//! Every rank probes itself, the first rank of each host also reads the hardware, and rank 0
//! gathers the records. No step waits longer than the timeout.

mod ffi;
mod gather;
mod gpus;
mod launcher;
mod nic_variables;
mod nvidia;
mod nvidia_health;
mod rank;
mod silence;
mod start;
mod survey;
mod sysfs;
mod visible;

use std::path::PathBuf;
use std::sync::mpsc;
use std::time::Duration;

pub use gather::{OpenTransports, Outcome, serve_if_mpi_helper};
pub use start::start_rank;

use self::silence::Silence;
use self::visible::Variables;
use topoc_core::api::Diagnostic;
use topoc_core::api::observe::hwloc::{self, HostScan};
use topoc_core::api::observe::{Hardware, Surroundings, Unit};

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

/// Observes the job that this process is a rank of. Every rank must call it, and rank 0 must keep
/// `transports` until it has printed.
pub fn observe(options: &Options, transports: &mut OpenTransports) -> Result<Outcome, Diagnostic> {
    let launch = launcher::detect(&variable)?;
    // A driver can hang on a broken GPU, and a runtime may bind the thread that loads it.
    let (its_launch, its_options) = (launch.clone(), options.clone());
    let silence = Silence::begin();
    let probing = in_background(move || rank::this_rank(its_launch.as_ref(), &its_options));
    let probed = probing.recv_timeout(options.timeout.max(SLOWEST_PROBE));
    drop(silence);
    let probed = probed.map_err(|_| {
        transports.has_hung = true;
        let host = host_name();
        Diagnostic::error("observe::probe", format!("hwloc or a GPU library hangs on {host}"))
            .help("check that host's GPU driver, or raise `--timeout`")
    })??;
    gather::gather(launch, probed, options, transports)
}

/// This host, with all that its GPUs' driver tells.
pub fn this_host() -> Result<HostScan, Diagnostic> {
    let _silence = Silence::begin();
    let mut host = rank::scan()?;
    let gpus = gpus::look(&Variables::new(), true);
    survey::complete(&mut host.hardware, &Vec::from_iter(&gpus.surveys));
    Ok(host)
}

/// What a rank needs to know to bind itself.
pub fn surroundings(assumed: Option<Hardware>, with_gpus: bool) -> Surroundings {
    let _silence = Silence::begin();
    let (cpus, hardware) =
        (rank::thread_cpus(), assumed.or_else(|| Some(rank::scan().ok()?.hardware)));
    let mut found = Surroundings { cpus, hardware, ..Surroundings::default() };
    if with_gpus {
        let variables = variables(&visible::VARIABLES);
        let gpus = gpus::look(&variables, false);
        let listed = gpus.surveys.iter().map(|survey| &survey.listed).find(|list| !list.is_empty());
        found.listed = listed.map(|list| list.iter().map(|gpu| gpu.unit).collect());
        for gpu in listed.into_iter().flatten() {
            for (part, uuid) in (0..).zip(&gpu.instances) {
                found.instances.push((Unit { part: Some(part), ..gpu.unit }, uuid.clone()));
            }
        }
        let hardware = if gpus.is_confined { None } else { found.hardware.as_ref() };
        let inferred = || visible::infer(hardware?, &variables);
        found.visible = gpus.visible.unwrap_or_else(inferred).map(|visible| visible.devices);
    }
    found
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

fn host_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

fn variable(name: &str) -> Option<String> {
    std::env::var_os(name).map(|value| value.to_string_lossy().into_owned())
}

/// Those of `names` that are set.
fn variables(names: &[&str]) -> Variables {
    names.iter().filter_map(|&name| Some((name.to_owned(), variable(name)?))).collect()
}

/// Equal on every host that runs this binary.
fn fingerprint(bytes: &[u8]) -> u64 {
    use std::hash::BuildHasher;
    std::hash::BuildHasherDefault::<std::hash::DefaultHasher>::default().hash_one(bytes)
}
