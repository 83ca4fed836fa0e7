//! The flags that choose a workload, or give one collective in its place.

use std::path::Path;

use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::input::read_text;
use super::{Console, Failure, Outcome};
use crate::import::aicb;
use crate::limits;
use crate::model::{Collective, Iteration, Workload, WorkloadStep};
use crate::units::Size;

#[derive(clap::Args)]
#[command(next_help_heading = "Workload")]
pub struct WorkloadFlags {
    /// Use this declared workload [default: the only one]
    #[arg(long = "workload", value_name = "NAME", conflicts_with = "collective")]
    pub name: Option<String>,
    /// Run this collective, in place of a declared workload
    #[arg(long, value_name = "NAME", requires = "size", value_parser = collectives())]
    collective: Option<Collective>,
    /// A rank's whole buffer, as nccl-tests prints it, such as 1GiB
    #[arg(long, requires = "collective", value_parser = size)]
    size: Option<Size>,
    /// The ranks in each group [default: all that the stride leaves]
    #[arg(long, value_name = "N", requires = "collective", value_parser = clap::value_parser!(u32).range(1..))]
    group: Option<u32>,
    /// How far apart the ranks of a group are [default: 1]
    #[arg(long, value_name = "K", requires = "collective", value_parser = clap::value_parser!(u32).range(1..))]
    stride: Option<u32>,
}

pub fn collectives() -> impl TypedValueParser<Value = Collective> {
    one_of(Collective::ALL, Collective::word)
}

pub fn one_of<T: Copy + Send + Sync>(
    all: &'static [T],
    word: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> {
    let named =
        move |typed: String| all.iter().copied().find(|&own| word(own) == typed).ok_or("unknown");
    PossibleValuesParser::new(all.iter().map(|&own| word(own))).try_map(named)
}

pub fn size(text: &str) -> Result<Size, &'static str> {
    crate::bytes(text).map(Size).ok_or("give bytes, or a size such as 64MiB or 1GB")
}

pub fn read_aicb(file: &Path, console: &Console) -> Outcome<Iteration> {
    let text = read_text(file, limits::IMPORT_BYTES, console)?;
    let (iteration, report) = aicb::read(&file.display().to_string(), &text);
    console.report(&report)?;
    iteration.ok_or(Failure::Rejected)
}

impl WorkloadFlags {
    /// That of `--collective`.
    pub fn given(&self) -> Option<Workload> {
        let (collective, size) = self.collective.zip(self.size)?;
        let (group, stride) = (self.group, self.stride.unwrap_or(1));
        let step = WorkloadStep { span: None, collective, size, group, stride, repeat: 1 };
        Some(Workload { name: collective.word().to_owned(), is_own: true, steps: vec![step] })
    }
}
