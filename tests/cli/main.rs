//! topoc as a user runs it. These tests need nothing but Rust.

#[path = "../support/mod.rs"]
mod support;

mod astra;
mod bad_input;
mod catalog;
mod clos;
mod commands;
mod diagnostics;
mod fabrics;
mod import;
mod language;
mod live;
mod simai;
mod tree;
