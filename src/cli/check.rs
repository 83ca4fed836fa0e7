//! `topoc check`.

use std::path::PathBuf;

use serde_json::json;

use topoc_core::api::build::Outputs;
use topoc_core::api::files::DEFAULT_FILE;
use topoc_core::api::words;

use super::batch::{self, Tally};
use super::input::Settings;
use super::{Console, Failure, Outcome, build};

#[derive(clap::Args)]
pub struct Arguments {
    /// Paths, presets, or directories to search for .kdl files
    #[arg(default_value = DEFAULT_FILE)]
    files: Vec<PathBuf>,
    #[command(flatten)]
    settings: Settings,
}

pub fn run(arguments: &Arguments, console: &Console) -> Outcome {
    console.allow_formats(&[])?;
    let Tally { files, rejected: failed, unusable } =
        batch::run(&arguments.files, console, |file| {
            let design = arguments.settings.compile(file, console)?;
            build::prepare(&Outputs::declared(&design), console).map(drop)
        })?;
    if let Some(error) = unusable {
        return Err(Failure::CannotRun(error));
    }
    let result =
        json!({"schema": 1, "ok": failed == 0, "files": files, "diagnostics": console.take_held()});
    let checked = words::count(files as u64, "file");
    let printed = console.result(&result, |_| match failed {
        0 => format!("checked {checked}: no errors\n"),
        _ => format!("checked {checked}: {failed} with errors\n"),
    });
    if failed > 0 { Err(Failure::Rejected) } else { printed }
}
