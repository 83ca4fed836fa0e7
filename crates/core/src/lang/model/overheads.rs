//! What a collective library loses against the links, as a few figures.

use std::ops::{Index, IndexMut};

use indexmap::IndexMap;

use crate::units::{significant, worded};

worded! {
    /// One figure of a collective library.
    #[non_exhaustive]
    pub enum Overhead {
        /// Starting and ending one collective.
        Launch = "launch",
        /// One hop over scale-up links.
        Step = "step",
        /// Handling one slice of a pipelined buffer.
        Slice = "slice",
        /// The part of a scale-up link's rate that carries data.
        Efficiency = "efficiency",
        /// How fast a rank copies its own part of the buffer.
        CopyRate = "copy-rate",
        /// The part of a ring's rate that a tree reaches.
        TreeEfficiency = "tree-efficiency",
        /// The part of a ring's rate that an all-to-all reaches.
        AllToAllEfficiency = "all-to-all-efficiency",
        /// The part of the links' rate that a reduction in a scale-up switch reaches.
        InSwitchEfficiency = "in-switch-efficiency",
        /// One reduction in a scale-up switch, and each hop of the trees above it.
        InSwitchStep = "in-switch-step",
        /// One hop through NICs.
        NicStep = "nic-step",
        /// Handling one slice at a NIC.
        NicSlice = "nic-slice",
        /// Posting an all-to-all's message to one more peer through a NIC.
        NicPeer = "nic-peer",
        /// The part of a fabric link's rate that carries data.
        NicEfficiency = "nic-efficiency",
        /// One hop over scale-up links, in a ring that also crosses the fabric.
        SpanningStep = "spanning-step",
    }
}

/// What a figure is counted in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OverheadUnit {
    /// A time.
    Seconds,
    /// Above 0, and up to 1.
    Share,
    /// A rate.
    BytesPerSecond,
}

impl Overhead {
    /// What its value in [`Overheads`] is counted in.
    pub fn unit(self) -> OverheadUnit {
        match self {
            Self::CopyRate => OverheadUnit::BytesPerSecond,
            Self::Efficiency
            | Self::TreeEfficiency
            | Self::AllToAllEfficiency
            | Self::InSwitchEfficiency
            | Self::NicEfficiency => OverheadUnit::Share,
            _ => OverheadUnit::Seconds,
        }
    }

    /// A value of it as the language writes it, to three digits.
    pub fn spell(self, value: f64) -> String {
        match self.unit() {
            OverheadUnit::Seconds => format!("{}us", significant(value * 1e6)),
            OverheadUnit::Share => significant(value),
            OverheadUnit::BytesPerSecond => format!("{}GB/s", significant(value / 1e9)),
        }
    }

    /// Whether a fabric can state it too.
    pub fn is_of_the_network(self) -> bool {
        matches!(self, Self::NicStep | Self::NicSlice | Self::NicPeer | Self::NicEfficiency)
    }
}

/// A value for each [`Overhead`], which indexes it. The default loses nothing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Overheads([f64; Overhead::ALL.len()]);

impl Default for Overheads {
    fn default() -> Self {
        Self(std::array::from_fn(|nth| match Overhead::ALL[nth].unit() {
            OverheadUnit::Seconds => 0.0,
            OverheadUnit::Share => 1.0,
            OverheadUnit::BytesPerSecond => f64::INFINITY,
        }))
    }
}

impl Overheads {
    /// The worse of each figure.
    pub(crate) fn worst(self, other: Self) -> Self {
        Self(std::array::from_fn(|nth| match Overhead::ALL[nth].unit() {
            OverheadUnit::Seconds => self.0[nth].max(other.0[nth]),
            _ => self.0[nth].min(other.0[nth]),
        }))
    }

    pub(crate) fn with(mut self, stated: &StatedOverheads) -> Self {
        stated.iter().for_each(|(&overhead, &value)| self[overhead] = value);
        self
    }
}

impl Index<Overhead> for Overheads {
    type Output = f64;

    fn index(&self, overhead: Overhead) -> &f64 {
        &self.0[overhead as usize]
    }
}

impl IndexMut<Overhead> for Overheads {
    fn index_mut(&mut self, overhead: Overhead) -> &mut f64 {
        &mut self.0[overhead as usize]
    }
}

pub type StatedOverheads = IndexMap<Overhead, f64>;

/// All the `nccl` nodes, merged, by the name of what they are for.
#[derive(Debug, Default)]
pub struct NcclFigures {
    pub accelerators: IndexMap<String, LibraryFigures>,
    pub fabrics: IndexMap<String, LibraryFigures>,
}

/// Those of one accelerator or one fabric.
#[derive(Clone, Debug, Default)]
pub struct LibraryFigures {
    pub overheads: StatedOverheads,
    pub network: Option<NetworkKind>,
    pub reduces_in_switch: Option<bool>,
}

impl LibraryFigures {
    /// Those that a later node states.
    pub fn take_over(&mut self, later: Self) {
        self.overheads.extend(later.overheads);
        self.network = later.network.or(self.network);
        self.reduces_in_switch = later.reduces_in_switch.or(self.reduces_in_switch);
    }
}

worded! {
    /// The networks whose `nic-` figures have been measured.
    pub enum NetworkKind {
        /// InfiniBand and RoCE.
        Verbs = "verbs",
        Slingshot = "slingshot",
    }
}
