//! Results as text for people.

pub mod affinity;
pub mod binding;
pub mod search;
pub mod sweep;
pub mod table;
