//! `topoc import`.

use std::path::PathBuf;

use serde_json::json;

use super::{Console, Outcome, live};

#[derive(clap::Subcommand)]
pub enum Kind {
    /// A `system`, from `lstopo --whole-system FILE.xml`
    Hwloc {
        /// Without it, this host is read
        file: Option<PathBuf>,
    },
}

pub fn run(kind: &Kind, console: &Console) -> Outcome {
    console.allow_formats(&[])?;
    let draft = match kind {
        Kind::Hwloc { file } => live::draft_system(file.as_deref())?,
    };
    console.result(&json!({"schema": 1, "text": draft}), |_| draft.clone())
}
