//! A compiler for AI and HPC cluster topologies.

mod diagnostic;
mod limits;
mod model;
mod resolve;
mod syntax;
mod units;
