//! What follows from a checked plan. Everything here is plain data, for emitters and commands.

pub mod summary;
pub mod tree;
