//! `topoc import`.

use std::path::PathBuf;

use serde_json::json;

use super::input::read_text;
use super::{Console, Failure, Outcome, live};
use crate::import::link_list;

#[derive(clap::Subcommand)]
pub enum Source {
    /// A cluster, from a link list of SimAI or of ASTRA-sim's ns-3 backend, which is checked
    #[command(alias = "astra-ns3")]
    Simai { file: PathBuf },
    /// A `system`, from `lstopo --whole-system FILE.xml`
    Hwloc {
        /// Without it, this host is read
        file: Option<PathBuf>,
    },
}

pub fn run(kind: &Source, console: &Console) -> Outcome {
    console.allow_formats(&[])?;
    let draft = match kind {
        Source::Simai { file } => {
            let text = read_text(file, crate::limits::IMPORT_BYTES, console)?;
            console.progress.begin("finding a declaration");
            let (draft, report) = link_list::import(&file.display().to_string(), &text);
            console.report(&report)?;
            draft.ok_or(Failure::Rejected)?
        }
        Source::Hwloc { file } => live::draft_system(file.as_deref(), console)?,
    };
    console.result(&json!({"schema": 1, "text": draft}), |_| draft.clone())
}
