//! Runs of nccl-tests and rccl-tests, as their text and JSON tell them.

mod json;
mod run;
mod table;
mod text;

pub use run::{Ending, Rank, Run, Test, Transport, check_count};

use crate::diagnostic::Diagnostic;

/// Every run in a file. There is none in a file of another kind.
pub fn parse(file: &str, contents: &str) -> Result<Vec<Run>, Diagnostic> {
    let has_keys =
        |keys: [&str; 2]| keys.iter().all(|key| contents.contains(&format!("\"{key}\"")));
    let mut runs = if has_keys(["args", "env"]) || has_keys(["nthreads", "ngpus"]) {
        // A launcher may have printed something first.
        json::parse(&contents[contents.find('{').unwrap_or(0)..])
    } else if has_keys(["numCycle", "busBw"]) {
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
