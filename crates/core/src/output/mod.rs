//! What a checked design gives: figures, files for programs, and reports for people.

pub mod analyze;
pub mod chakra;
pub mod emit;
pub mod reports;
