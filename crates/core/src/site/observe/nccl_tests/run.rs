//! One run, as plain data.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::diagnostic::Diagnostic;
use crate::limits;
use crate::model::Collective;
use crate::units::Pci;

#[derive(Default)]
pub struct Run {
    pub file: Arc<str>,
    /// Where it starts.
    pub line: usize,
    /// `None` where the log cannot tell.
    pub test: Option<Test>,
    /// Those that the log lists, in their order.
    pub ranks: Vec<Rank>,
    /// Those that ran, as far as the log tells.
    pub rank_count: u32,
    /// Whether someone has cut the list of ranks short.
    pub is_shortened: bool,
    /// The models of its GPUs, each once.
    pub models: Vec<String>,
    /// The largest size that it reached.
    pub bytes: u64,
    /// In GB/s, out of place and at that size. `None` without a row.
    pub busbw: Option<f64>,
    /// Whether its times are those of launching, as with `-C 1`.
    pub has_cpu_times: bool,
    pub ending: Ending,
    /// The first failure that the program printed.
    pub complaint: Option<String>,
    /// Runs with the same one ran at once.
    pub round: Option<String>,
    /// By host, from NCCL's debug lines.
    pub transports: BTreeMap<String, Transport>,
}

#[derive(Clone, Default)]
pub struct Rank {
    /// Its colour in a split run.
    pub group: u32,
    pub host: String,
    pub address: Option<Pci>,
    /// The accelerator that an acceptance plan has given it.
    pub planned: Option<u32>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Ending {
    #[default]
    Unfinished,
    Finished,
    /// Some data arrived changed.
    Wrong,
}

#[derive(Clone, Copy, Default)]
pub struct Transport {
    pub uses_tcp: bool,
    pub lacks_gpudirect: bool,
    /// The RDMA ports that NCCL has found.
    pub nics: Option<u32>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Test {
    Of(Collective),
    /// One that topoc has no estimate of.
    Other(&'static str),
}

impl Test {
    /// By a part of a program's name. A part that is within another comes after it.
    const PROGRAMS: [(&str, Self); 11] = [
        ("all_reduce", Self::Of(Collective::AllReduce)),
        ("all_gather", Self::Of(Collective::AllGather)),
        ("reduce_scatter", Self::Of(Collective::ReduceScatter)),
        ("alltoallv", Self::Other("alltoallv")),
        ("alltoall", Self::Of(Collective::AllToAll)),
        ("sendrecv", Self::Of(Collective::Send)),
        ("broadcast", Self::Other("broadcast")),
        ("hypercube", Self::Other("hypercube")),
        ("scatter", Self::Other("scatter")),
        ("gather", Self::Other("gather")),
        ("reduce", Self::Other("reduce")),
    ];

    pub fn of_program(path: &str) -> Option<Self> {
        let name = path.rsplit('/').next()?;
        Self::PROGRAMS.iter().find(|(part, _)| name.contains(part)).map(|&(_, test)| test)
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::Of(collective) => collective.word(),
            Self::Other(word) => word,
        }
    }
}

impl Run {
    pub fn lists_every_rank(&self) -> bool {
        !self.is_shortened && self.rank_count > 0 && self.ranks.len() == self.rank_count as usize
    }

    pub fn is_split(&self) -> bool {
        self.ranks.iter().any(|rank| rank.group != self.ranks[0].group)
    }

    pub(super) fn add_model(&mut self, model: &str) {
        if !self.models.iter().any(|known| known == model) && self.models.len() < MOST_MODELS {
            self.models.push(model.to_owned());
            self.models.sort();
        }
    }
}

/// Enough to tell unlike runs apart.
const MOST_MODELS: usize = 4;

/// `0x1b`, `0000:1b:00` or `0000:1b:00.0`. The GPUs of a host differ in the domain or the bus.
pub(super) fn address(text: &str) -> Option<Pci> {
    let (domain, bus) = match text.strip_prefix("0x") {
        Some(bus) => ("0", bus),
        None => {
            let mut fields = text.split(':');
            (fields.next()?, fields.next()?)
        }
    };
    let domain = u32::from_str_radix(domain, 16).ok()?;
    Some(Pci { domain, bus: u8::from_str_radix(bus, 16).ok()?, ..Pci::default() })
}

pub fn check_count(runs: usize) -> Result<(), Diagnostic> {
    if runs <= limits::RUNS {
        return Ok(());
    }
    let error = Diagnostic::error("limit::count", format!("there are over {} runs", limits::RUNS));
    Err(error.help("judge a part of the logs at a time"))
}
