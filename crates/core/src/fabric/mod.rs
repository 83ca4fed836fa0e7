//! From a model to wired, checked and timed fabrics.

pub mod check;
#[warn(missing_docs)]
pub mod estimate;
pub mod job;
pub mod measure;
pub mod physical;
pub mod plan;
pub mod topology;
