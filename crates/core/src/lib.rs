//! The core of topoc. It takes text and writers: it opens no file and starts no thread.
//!
//! The `topoc` crate shows the items at this root, and keeps them stable. [`api`] has the rest of
//! what the command line, the language server and Python may call, and changes with each release.

// For the parsers that pest derives.
extern crate alloc;

#[warn(missing_docs)]
pub mod api;
mod editor;
mod fabric;
#[cfg(fuzzing)]
#[doc(hidden)]
pub mod fuzzing;
mod lang;
mod output;
mod search;
mod site;

pub use analyze::parts::{OrderedPart, Parts};
pub use analyze::summary::{
    AfterFaults, FabricSummary, FinalSize, Outage, Paths, PodFabricSummary, Summary,
    TierAfterFaults, TierSummary,
};
use api::Error;
pub use api::compiler::{Compiler, Declaration, format};
pub use api::design::{Build, Design};
pub use api::report::Report;
pub use api::verify::{Verdict, VerdictRequest};
pub use emit::File;
pub use fabric::estimate;
// Each stage goes by its own name, such as `crate::plan`, whichever folder holds it.
use fabric::{check, job, measure, physical, plan, topology};
use lang::{diagnostic, limits, model, resolve, syntax, units};
pub use model::Parameter;
use output::{analyze, chakra, emit, reports};
pub use plan::PodSummary;
pub use resolve::Files;
pub use search::sweep::SweepRequest;
use site::{import, observe, verify};
pub use topology::{
    Axis, Cable, CableId, DeviceId, DeviceRole, Port, PortId, ScaleUpLink, Topology,
};
pub use units::Rate;
