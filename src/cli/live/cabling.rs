//! `topoc verify --cabling`.

use std::path::PathBuf;

use super::{Console, Failure, Outcome};
use crate::cli::input::{Input, read_text};
use crate::observe::cabling::{self, Dump};
use crate::verify::cabling::{Request, verify};

#[derive(clap::Args)]
#[command(next_help_heading = "Cabling")]
pub struct Cabling {
    /// Check the cables against ibnetdiscover dumps, or lldpcli JSON files named after their writers
    #[arg(long = "cabling", value_name = "FILE", num_args = 1.., group = "source")]
    #[arg(conflicts_with_all = ["system", "placement", "no_placement", "save"])]
    pub dumps: Vec<PathBuf>,
    /// Check only this fabric's cables
    #[arg(long, value_name = "NAME", requires = "dumps")]
    fabric: Option<String>,
    /// Leave out the cables of these undeclared devices, such as ufm[1-2]
    #[arg(long, value_name = "HOSTLIST", requires = "dumps")]
    ignore: Option<String>,
}

impl Cabling {
    pub fn run(&self, input: &Input, strict: bool, in_full: bool, console: &Console) -> Outcome {
        if let Some(file) = self.dumps.iter().find(|f| f.extension().is_some_and(|e| e == "kdl")) {
            let message = format!("{} is a declaration, not a dump", file.display());
            return Err(Failure::usage(message, "name it ahead of `--cabling`"));
        }
        let design = input.compile(console)?;
        console.progress.begin("checking the cables");
        let read = |file: &PathBuf| {
            let text = read_text(file, crate::limits::DUMP_BYTES, console)?;
            cabling::parse(&file.display().to_string(), &text).map_err(Failure::CannotRun)
        };
        let dumps: Vec<Dump> = self.dumps.iter().map(read).collect::<Outcome<_>>()?;
        let request =
            Request { fabric: self.fabric.as_deref(), ignore: self.ignore.as_deref(), strict };
        let verdict = verify(design.subject(), &dumps, &request).map_err(Failure::CannotRun)?;
        super::print_verdict(&verdict, &design, in_full, console)
    }
}
