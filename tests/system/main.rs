//! topoc against real programs and shared data. A missing part fails a test; none is skipped.

#[path = "../support/mod.rs"]
mod support;

mod simai;

use std::path::PathBuf;

/// A file of the third-party data, which lives outside the repository.
fn shared(path: &str) -> PathBuf {
    let root =
        std::env::var_os("TOPOC_SHARED").map_or(support::repository("../shared"), PathBuf::from);
    root.join(path).canonicalize().unwrap_or_else(|error| panic!("{path} in {root:?}: {error}"))
}
