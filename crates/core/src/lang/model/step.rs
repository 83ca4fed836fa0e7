//! One collective, and the groups of ranks that run it.

use crate::diagnostic::{Diagnostic, Span, words};
use crate::limits;
use crate::units::{Size, exact_size, worded};

worded! {
    /// An operation among a group of ranks.
    #[non_exhaustive]
    pub enum Collective {
        /// Every rank gets the sum of all the buffers.
        AllReduce = "all-reduce",
        /// Every rank gets the part that each one holds.
        AllGather = "all-gather",
        /// Every rank gets its own part of the sum.
        ReduceScatter = "reduce-scatter",
        /// Every rank sends a different part to each one.
        AllToAll = "all-to-all",
        /// Every rank sends its buffer to the next, and the last to the first.
        Send = "send",
    }
}

impl Collective {
    /// Those that simulators have an algorithm for.
    pub(crate) const SIMULATED: &[Self] =
        &[Self::AllReduce, Self::AllGather, Self::ReduceScatter, Self::AllToAll];

    /// Whether it is made of messages from one rank to another, and not of rings or trees.
    pub(crate) fn is_of_messages(self) -> bool {
        matches!(self, Self::AllToAll | Self::Send)
    }

    /// The bus bandwidth of nccl-tests, as a multiple of size over time.
    pub(crate) fn bus_factor(self, members: usize) -> f64 {
        let others = 1.0 - 1.0 / members as f64;
        match self {
            Self::AllReduce => 2.0 * others,
            Self::Send if members > 1 => 1.0,
            _ => others,
        }
    }

    /// As AICB and SimAI spell it.
    pub(crate) const fn aicb_word(self) -> &'static str {
        match self {
            Self::AllReduce => "ALLREDUCE",
            Self::AllGather => "ALLGATHER",
            Self::ReduceScatter => "REDUCESCATTER",
            Self::AllToAll => "ALLTOALL",
            Self::Send => "ISEND",
        }
    }
}

/// One collective, which all groups of ranks run at once.
#[derive(Clone, Copy, Debug)]
pub struct WorkloadStep {
    /// `None` for one from the command line.
    pub span: Option<Span>,
    pub collective: Collective,
    /// A rank's whole buffer, as nccl-tests prints it.
    pub size: Size,
    /// The members of a group. `None` for as many as the stride leaves.
    pub group: Option<u32>,
    pub stride: u32,
    pub repeat: u32,
}

#[derive(Clone, Debug)]
pub struct NamedStep {
    pub name: Option<String>,
    pub step: WorkloadStep,
}

/// A step on a known number of ranks.
#[derive(Clone, Copy, Debug)]
pub struct PlacedStep {
    pub span: Option<Span>,
    pub collective: Collective,
    pub bytes: u64,
    pub groups: Groups,
    pub repeat: u32,
}

/// Groups of `size` ranks that are `stride` apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Groups {
    pub size: u32,
    pub stride: u32,
}

impl Groups {
    /// The ranks from the first member of a group to that of the next one with the same offset.
    pub fn span(self) -> u32 {
        self.size * self.stride
    }

    /// The group of a rank. Groups count from 0 in the order of their first members.
    pub fn number_of(self, rank: u32) -> u32 {
        rank / self.span() * self.stride + rank % self.stride
    }

    /// The position of a rank in its group.
    pub fn seat_of(self, rank: u32) -> u32 {
        rank / self.stride % self.size
    }

    pub fn members(self, number: u32) -> impl Iterator<Item = u32> + Clone {
        let first = number / self.stride * self.span() + number % self.stride;
        (0..self.size).map(move |nth| first + nth * self.stride)
    }
}

impl std::fmt::Display for Groups {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.stride {
            1 => write!(f, "group={}", self.size),
            stride => write!(f, "group={} stride={stride}", self.size),
        }
    }
}

pub const WORKLOAD_MISFIT: &str = "workload::ranks";

impl WorkloadStep {
    /// Whether its stride leaves groups of one.
    pub fn is_idle(&self, ranks: u32) -> bool {
        self.group.is_none() && self.stride == ranks
    }

    pub fn place(&self, ranks: u32) -> Result<PlacedStep, Diagnostic> {
        let Self { span, collective, size, group, stride, repeat } = *self;
        let (name, there) = (collective.word(), words::count(ranks, "rank"));
        let refuse = |message: String, help: String| {
            let error = Diagnostic::error(WORKLOAD_MISFIT, message).number("ranks", ranks);
            Err(error.labels(span.map(|span| (span, String::new()))).help(help))
        };
        let groups = Groups { size: group.unwrap_or(ranks / stride), stride };
        let covered = u64::from(group.unwrap_or(1)) * u64::from(stride);
        if !u64::from(ranks).is_multiple_of(covered) {
            let stated = group.map_or(format!("stride={stride}"), |_| groups.to_string());
            let fitting = words::list(crate::units::divisors(ranks.into()));
            let help = format!("the product of group and stride must be one of: {fitting}");
            return refuse(format!("{name} with {stated} does not divide the {there}"), help);
        }
        if groups.size < 2 {
            let help = "a group needs two ranks or more; raise the group, or lower the stride";
            return refuse(format!("this {name} leaves each of the {there} alone"), help.into());
        }
        if !(1..=limits::COLLECTIVE_BYTES).contains(&size.0) {
            let help = format!("give from one byte up to {}", exact_size(limits::COLLECTIVE_BYTES));
            return refuse(format!("this {name} cannot have {} bytes", size.0), help);
        }
        Ok(PlacedStep { span, collective, bytes: size.0, groups, repeat })
    }
}
