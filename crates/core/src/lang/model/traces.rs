//! What each rank of a job computes and sends, as Chakra traces tell it.

use std::collections::BTreeSet;

use super::step::{Collective, WORKLOAD_MISFIT};
use crate::diagnostic::{Diagnostic, words};

#[derive(Debug, Default)]
pub struct Traces {
    /// By rank.
    pub operations: Vec<Vec<Operation>>,
    /// The ranks of each group that has a collective, in rising order.
    pub groups: Vec<Vec<u32>>,
    /// The ranks that send to each other, the lower first.
    pub pairs: BTreeSet<[u32; 2]>,
    /// Whether the members of each collective have all run equally many before it.
    pub are_in_step: bool,
    /// What was changed or left out in reading them.
    pub remarks: BTreeSet<&'static str>,
}

#[derive(Debug)]
pub struct Operation {
    /// That of its node.
    pub id: u64,
    pub name: String,
    /// The positions of the rank's operations that it waits for.
    pub after: Vec<u32>,
    pub action: Action,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Compute(Computing),
    /// `bytes` is a rank's input, and `group` a position in `Traces::groups`.
    Collective {
        collective: Collective,
        bytes: u64,
        group: u32,
    },
    Send(Message),
    Receive(Message),
}

/// What a rank has one of, so that its operations there take turns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Processor {
    Accelerator,
    Cpu,
    /// For a broadcast, which ASTRA-sim only replays.
    Network,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Computing {
    pub processor: Processor,
    /// As measured, or 0.
    pub microseconds: u64,
    /// As counted, or 0.
    pub operations: u64,
    pub memory_bytes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Message {
    pub peer: u32,
    pub bytes: u64,
    pub tag: u64,
}

impl Action {
    pub const NOTHING: Self = Self::wait(Processor::Cpu, 0);

    pub const fn wait(processor: Processor, microseconds: u64) -> Self {
        Self::Compute(Computing { processor, microseconds, operations: 0, memory_bytes: 0 })
    }
}

impl Traces {
    pub fn actions(&self) -> impl Iterator<Item = Action> {
        self.operations.iter().flatten().map(|operation| operation.action)
    }

    /// The groups and the pairs.
    pub fn partners(&self) -> impl Iterator<Item = &[u32]> {
        let pairs = self.pairs.iter().map(|pair| &pair[..]);
        self.groups.iter().map(Vec::as_slice).chain(pairs)
    }

    pub fn check_ranks(&self, ranks: u32) -> Result<(), Diagnostic> {
        let traced = self.operations.len() as u32;
        if traced == ranks {
            return Ok(());
        }
        let message = format!(
            "the traces are of {}, and the cluster has {ranks}",
            words::count(traced, "rank")
        );
        let help = format!("size the cluster for {traced}, or make traces for {ranks}");
        Err(Diagnostic::error(WORKLOAD_MISFIT, message).number("ranks", ranks).help(help))
    }
}
