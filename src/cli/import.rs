//! `topoc import`.

use std::path::PathBuf;

use serde_json::json;

use super::input::{read_cabling, read_text};
use super::workload::read_aicb;
use super::{Console, Failure, Outcome, live};
use crate::import::{aicb, cabling, host, link_list};

#[derive(clap::Subcommand)]
pub enum Source {
    /// A cluster, from a link list of SimAI or of ASTRA-sim's ns-3 backend, which is checked
    #[command(alias = "astra-ns3")]
    Simai { file: PathBuf },
    /// A `workload`, from a file that AICB wrote for SimAI
    Aicb { file: PathBuf },
    /// A cluster, from dumps of its fabric: ibnetdiscover, iblinkinfo, LLDP, a topology.dot or Slurm's topology
    Cabling {
        /// Files, or folders of them. An LLDP file is named after the device that wrote it
        #[arg(value_name = "FILE", required = true)]
        files: Vec<PathBuf>,
    },
    /// A `system`, from `lstopo --whole-system FILE.xml`
    Hwloc {
        /// Of several, what they share is drafted. Without any, this host is read
        #[arg(value_name = "FILE")]
        files: Vec<PathBuf>,
    },
    /// A `system`, from NCCL's topology XML
    Nccl { file: PathBuf },
    /// A `system`, from the output of `nvidia-smi topo -m`
    NvidiaSmi { file: PathBuf },
}

pub fn run(kind: &Source, console: &Console) -> Outcome {
    console.allow_formats(&[])?;
    let read = |file| read_text(file, crate::limits::IMPORT_BYTES, console);
    let draft = match kind {
        Source::Simai { file } => {
            let text = read(file)?;
            console.progress.begin("finding a declaration");
            let (draft, report) = link_list::import(&file.display().to_string(), &text);
            console.report(&report)?;
            draft.ok_or(Failure::Rejected)?
        }
        Source::Aicb { file } => aicb::draft(file, &read_aicb(file, console)?),
        Source::Cabling { files } => {
            let dumps = read_cabling(files, console)?;
            console.progress.begin("finding a declaration");
            cabling::import(&dumps).map_err(Failure::CannotRun)?
        }
        Source::Hwloc { files } => live::draft_system(files, console)?,
        Source::Nccl { file } => {
            host::nccl::draft(&read(file)?).map_err(|e| live::in_file(file, &e))?
        }
        Source::NvidiaSmi { file } => {
            host::nvidia_smi::draft(&read(file)?).map_err(|error| live::in_file(file, &error))?
        }
    };
    console.result(&json!({"schema": 1, "text": draft}), |_| draft.clone())
}
