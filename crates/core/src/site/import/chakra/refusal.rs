//! The errors of traces.

use crate::diagnostic::{Diagnostic, words};

pub const MAKE_AGAIN: &str = "copy or generate all the traces again, from one run";

pub fn file_name(prefix: &str, rank: u32) -> String {
    format!("{prefix}.{rank}.et")
}

pub fn of_file(file: &str, fault: &str, help: &str) -> Diagnostic {
    Diagnostic::error("import::chakra", format!("{file}: {fault}")).help(help)
}

pub fn of_node(file: &str, id: u64, name: &str, fault: &str, help: &str) -> Diagnostic {
    of_file(file, &format!("node {id}, {}, {fault}", words::quote(name)), help)
}
