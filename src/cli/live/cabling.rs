//! `topoc verify --cabling`.

use std::path::PathBuf;

use topoc_core::api::layout;
use topoc_core::api::verify::{self, CablingRequest, Dumps, Outcome as _};

use super::{Console, Failure, Outcome};
use crate::cli::Format;
use crate::cli::input::{Input, is_kdl};

#[derive(Clone, Copy, clap::ValueEnum)]
enum Nodes {
    /// For today's findings, so that only new ones fail
    Accept,
    /// For the cables that are down or slow, so that `estimate` can tell what they cost
    Fault,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Cabling")]
pub struct Cabling {
    /// Check the cables against dumps of ibnetdiscover or iblinkinfo, or LLDP files named after their writers
    #[arg(long = "cabling", value_name = "FILE", num_args = 1.., groups = ["source", "of_a_fabric"])]
    #[arg(conflicts_with_all = ["system", "placement", "no_placement", "save"])]
    pub dumps: Vec<PathBuf>,
    /// Check only this fabric's cables, or take the runs to be on it
    #[arg(long, value_name = "NAME", requires = "of_a_fabric")]
    pub fabric: Option<String>,
    /// Expect only these planes in the dumps, such as 0 or 0,1
    #[arg(long = "plane", value_name = "N", value_delimiter = ',', requires = "dumps")]
    planes: Vec<u32>,
    /// Leave out the cables of these undeclared devices, such as ufm[1-2]
    #[arg(long, value_name = "HOSTLIST", requires = "dumps")]
    ignore: Option<String>,
    /// Print nodes to add to the declaration, in place of the findings
    #[arg(long, value_name = "NODES", requires = "dumps", conflicts_with = "all")]
    print: Option<Nodes>,
}

impl Cabling {
    pub fn run(&self, input: &Input, strict: bool, in_full: bool, console: &Console) -> Outcome {
        let formats = [Format::Yaml, Format::Csv, Format::Prometheus];
        console.allow_formats(if self.print.is_some() { &[] } else { &formats })?;
        if let Some(file) = self.dumps.iter().find(|file| is_kdl(file)) {
            let message = format!("{} is a declaration, not a dump", file.display());
            return Err(Failure::usage(message, "name it ahead of `--cabling`"));
        }
        let design = input.compile(console)?;
        console.progress.begin("checking the cables");
        let dumps = Dumps::read(&self.dumps, console)?;
        let request = CablingRequest {
            fabric: self.fabric.as_deref(),
            planes: &self.planes,
            ignore: self.ignore.as_deref(),
            strict,
        };
        let verdict = || verify::cables(&design, &dumps, &request);
        let text = match self.print {
            Some(Nodes::Accept) => verdict()?.accept_nodes(),
            Some(Nodes::Fault) => verify::fault_nodes(&design, &dumps, &request)?,
            None if console.format == Format::Csv => {
                let verdict = verdict()?;
                let printed = console.stream(|out| layout::csv(out, verdict.work_list()));
                return if verdict.is_ok() { printed } else { Err(Failure::Rejected) };
            }
            None => return super::print_verdict(&verdict()?, in_full, console),
        };
        // The file that this is appended to may lack its last line break.
        console.text_result(&if text.is_empty() { text } else { format!("\n{text}") })
    }
}
