//! The flags that choose a workload, or give one collective in its place.

use clap::builder::{PossibleValuesParser, TypedValueParser};

use topoc_core::api::build::{self, GivenWorkload};
use topoc_core::api::values;

use crate::estimate::{Collective, Pattern};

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
    #[arg(long, requires = "collective", value_parser = values::bytes)]
    size: Option<u64>,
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
    let named = move |typed: String| {
        all.iter().copied().find(|&choice| word(choice) == typed).ok_or("unknown")
    };
    PossibleValuesParser::new(all.iter().map(|&choice| word(choice))).try_map(named)
}

impl WorkloadFlags {
    /// That of `--collective`.
    pub fn given(&self) -> Option<GivenWorkload> {
        let stride = self.stride.unwrap_or(1);
        let pattern = Pattern { collective: self.collective?, group: self.group, stride };
        Some(build::one_collective(pattern, self.size?))
    }
}
