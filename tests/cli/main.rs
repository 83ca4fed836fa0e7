//! topoc as a user runs it. These tests need only Rust, git, and bash with the usual Unix tools.

#[path = "../support/mod.rs"]
mod support;

mod architecture;
mod astra;
mod bad_input;
mod cabling_check;
mod cabling_formats;
mod cabling_import;
mod cabling_names;
mod cabling_plan;
mod cabling_reports;
mod cabling_round_trip;
mod cabling_stored;
mod catalog;
mod clos;
mod commands;
mod defaults;
mod design;
mod design_exhaustive;
mod diagnostics;
mod diff;
mod drift;
mod estimate;
mod fabrics;
mod faults;
mod figures;
mod files;
mod fmt;
mod frozen;
mod hosts;
mod import;
mod language;
mod live;
mod lsp;
mod manual;
mod ordering;
mod pods;
mod presets;
mod release_1;
mod schedulers;
mod shapes;
mod simai;
mod sweep;
mod tree;
mod workloads;
