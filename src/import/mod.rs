//! Drafts of declarations, from what other tools write.

pub mod hwloc;
