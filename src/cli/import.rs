//! `topoc import`.

use std::path::PathBuf;

use topoc_core::api::draft;

use super::{Console, Outcome, live};

#[derive(clap::Subcommand)]
pub enum Source {
    /// A cluster, from a link list of SimAI or of ASTRA-sim's ns-3 backend, which is checked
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
    let source = match kind {
        Source::Simai { file } => draft::Source::Simai(file),
        Source::Aicb { file } => draft::Source::Aicb(file),
        Source::Cabling { files } => draft::Source::Cabling(files),
        Source::Hwloc { files } if files.is_empty() => draft::Source::Scan(live::scan()?.into()),
        Source::Hwloc { files } => draft::Source::Hwloc(files),
        Source::Nccl { file } => draft::Source::Nccl(file),
        Source::NvidiaSmi { file } => draft::Source::NvidiaSmi(file),
    };
    let (draft, report) = draft::run(source, console)?;
    console.report(&report)?;
    console.text_result(&draft)
}
