//! topoc as a user runs it. These tests need nothing but Rust.

#[path = "../support/mod.rs"]
mod support;

mod astra;
mod bad_input;
mod cabling_check;
mod cabling_plan;
mod catalog;
mod clos;
mod commands;
mod diagnostics;
mod diff;
mod estimate;
mod fabrics;
mod faults;
mod figures;
mod files;
mod frozen;
mod hosts;
mod import;
mod language;
mod live;
mod manual;
mod pods;
mod presets;
mod release_1;
mod schedulers;
mod shapes;
mod simai;
mod tree;
mod workloads;
