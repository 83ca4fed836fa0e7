//! Drafts of declarations, from what other tools write.

pub mod hwloc;
pub mod link_list;
pub mod simai_script;
