//! Results as text for people.

pub mod affinity;
pub mod binding;
pub mod drift;
pub mod review;
pub mod runs;
pub mod search;
pub mod sweep;
pub mod table;
pub mod tree;
