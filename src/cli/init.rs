//! `topoc init`.

use std::path::PathBuf;

use topoc_core::api::files::DEFAULT_FILE;
use topoc_core::api::presets;

use super::kinds::Kind;
use super::{Console, Failure, Outcome, output};

const STARTER: &str = include_str!("../../examples/starter.kdl");

#[derive(clap::Args)]
pub struct Arguments {
    /// The file to create
    #[arg(default_value = DEFAULT_FILE)]
    file: PathBuf,
    /// Start from a copy of a preset, such as std/clusters/superpod-h100
    #[arg(long, value_name = "PRESET")]
    from: Option<String>,
}

pub fn run(arguments: &Arguments, console: &Console) -> Outcome {
    console.allow_formats(&[])?;
    let text = arguments.from.as_deref().map_or(Ok(STARTER), presets::source)?;
    let path = arguments.file.display();
    if arguments.file.symlink_metadata().is_ok() {
        let help = "name another file: `topoc init NAME.kdl`";
        return Err(Failure::usage(format!("{path} exists already"), help));
    }
    output::write_file(&arguments.file, text.to_owned(), Kind::Declaration, console)?;
    let has_cluster = text.contains("\ncluster ");
    let look = if has_cluster { "show" } else { "systems" };
    let result = serde_json::json!({"schema": 1, "files": [path.to_string()]});
    console.result(&result, |_| {
        format!("wrote {path}; try `topoc {look} {path}` and `topoc build {path}`\n")
    })
}
