//! Where the repository and the third-party data are.

use std::path::{Path, PathBuf};

/// A path in the repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A file or folder of the third-party data, which lives outside the repository. It must exist.
pub fn shared(path: &str) -> PathBuf {
    let root = std::env::var_os("TOPOC_SHARED").map_or(repository("../shared"), PathBuf::from);
    root.join(path).canonicalize().unwrap_or_else(|error| panic!("{path} in {root:?}: {error}"))
}
