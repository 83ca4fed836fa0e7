//! topoc as a user runs it. These tests need nothing but Rust.

#[path = "../support/mod.rs"]
mod support;

mod bad_input;
mod clos;
mod commands;
mod diagnostics;
mod language;
mod simai;
