//! What real hardware is, as plain data: snapshots of jobs, hwloc dumps and cabling dumps, with
//! their parsers. `probe` fills a snapshot from a live job, and `verify` judges it.

pub mod affinity;
pub mod cabling;
mod device;
mod hardware;
pub mod hwloc;
mod merger;
pub mod nccl_tests;
mod snapshot;
pub mod xml;

pub use device::*;
pub use hardware::*;
pub use merger::SnapshotMerger;
pub use snapshot::*;

/// Bounds what a parser will build of `text`, which can be a hundred times its size.
fn has_over(text: &str, mark: char, most: usize) -> bool {
    text.matches(mark).nth(most).is_some()
}
