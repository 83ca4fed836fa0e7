//! Takes the place of `this_host` in a build without the `probes` feature.

use std::ffi::OsString;

use topoc_core::api::Diagnostic;
use topoc_core::api::bind::Binding;
use topoc_core::api::observe::hwloc::HostScan;
use topoc_core::api::observe::{Hardware, Snapshot, Surroundings};

use super::job::{Gathering, Probes};
use super::{Console, Failure, Outcome};

fn refusal() -> Diagnostic {
    Diagnostic::error("observe::probe", "this topoc was built without the `probes` feature")
        .help("give it a saved snapshot or an hwloc dump, or install the default features on Linux")
}

pub fn scan() -> Result<HostScan, Diagnostic> {
    Err(refusal())
}

pub fn surroundings(_: Option<Hardware>, _: bool) -> Surroundings {
    Surroundings::default()
}

pub fn observe_job(
    _: &Gathering,
    _: Probes,
    _: &Console,
    _: impl FnOnce(&Snapshot) -> Outcome,
) -> Outcome {
    Err(Failure::CannotRun(refusal()))
}

pub fn start_rank(_: &Binding, _: bool, _: &OsString, _: &[OsString]) -> Diagnostic {
    refusal()
}
