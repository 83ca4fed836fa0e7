//! Takes the place of `this_host` in a build without the `probes` feature.

use std::ffi::OsString;

use super::job::{Gathering, Probes};
use super::{Console, Failure, Outcome};
use crate::diagnostic::Diagnostic;
use crate::observe::hwloc::HostScan;
use crate::observe::{Hardware, Snapshot, Surroundings};
use crate::verify::binding::Binding;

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
