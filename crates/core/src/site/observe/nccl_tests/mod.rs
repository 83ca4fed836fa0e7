//! Runs of nccl-tests and rccl-tests, as their text and JSON tell them.

mod json;
mod run;
mod table;
mod text;

pub use run::{Ending, Rank, Run, Test, Transport, check_count};

use crate::diagnostic::Diagnostic;

/// Every run in a file. There is none in a file of another kind.
pub fn parse(file: &str, contents: &str) -> Result<Vec<Run>, Diagnostic> {
    let start = contents.trim_start();
    let opens_an_object = |text: &str| text.trim_start().starts_with('{');
    let mut runs = if opens_an_object(start) {
        json::parse(start)
    } else if start.strip_prefix('[').is_some_and(opens_an_object) && start.contains("\"busBw\"") {
        let help = "give the text that the program printed, which has them";
        Err(Diagnostic::error(json::BAD_LOG, "the JSON of rccl-tests names no hosts").help(help))
    } else {
        text::parse(contents)
    }?;
    let file = std::sync::Arc::<str>::from(file);
    for run in &mut runs {
        run.file = file.clone();
    }
    Ok(runs)
}
