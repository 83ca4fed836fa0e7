//! `topoc verify --nccl-tests`.

use std::path::{Path, PathBuf};

use topoc_core::api::files::DEFAULT_FILE;
use topoc_core::api::verify::{self, Logs, RunsRequest};

use super::{Console, Failure, Outcome};
use crate::Compiler;
use crate::cli::input::{Input, is_kdl};
use crate::cli::kinds::Kind;
use crate::cli::{Format, output, workload};
use crate::estimate::Collective;

#[derive(clap::Args)]
#[command(next_help_heading = "Measured runs")]
pub struct Runs {
    /// Judge logs of nccl-tests, or folders of them, and name the slow parts. Needs no declaration
    #[arg(long = "nccl-tests", value_name = "LOG", num_args = 1.., groups = ["source", "of_a_fabric"])]
    #[arg(conflicts_with_all = ["system", "placement", "no_placement", "save", "hosts", "reason"])]
    pub logs: Vec<PathBuf>,
    /// The collective of each log that does not tell its own
    #[arg(long, value_name = "NAME", requires = "logs", value_parser = workload::collectives())]
    collective: Option<Collective>,
    /// Draw the hosts against each other, as SVG
    #[arg(long, value_name = "FILE", requires = "logs")]
    plot: Option<PathBuf>,
}

impl Runs {
    pub fn run(
        &self,
        input: &Input,
        request: &RunsRequest,
        in_full: bool,
        console: &Console,
    ) -> Outcome {
        console.allow_formats(&[Format::Yaml, Format::Prometheus])?;
        if let Some(file) = self.logs.iter().find(|file| is_kdl(file)) {
            let message = format!("{} is a declaration, not a log", file.display());
            return Err(Failure::usage(message, "name it ahead of `--nccl-tests`"));
        }
        let has_no_file = input.file == Path::new(DEFAULT_FILE) && !input.file.exists();
        let design = if has_no_file && input.settings.values.is_empty() && request.fabric.is_none()
        {
            Compiler::new().compile(DEFAULT_FILE, "")?
        } else {
            input.settings.compile_to_estimate(&input.file, console)?
        };
        let logs = Logs::read(&self.logs, self.collective, console)?;
        console.progress.begin("judging the runs");
        let verdict = verify::runs(&design, &logs, request)?;
        if let Some(path) = &self.plot {
            output::write_file(path, verdict.picture(), Kind::Plot, console)?;
        }
        super::print_verdict(&verdict, in_full, console)
    }
}
