//! What a collective library loses against the links, as a few figures.

use std::ops::{Index, IndexMut};

use indexmap::IndexMap;

use crate::units::significant;

/// One figure of a collective library.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Overhead {
    /// Starting and ending one collective.
    Launch,
    /// One hop over scale-up links.
    Step,
    /// Handling one slice of a pipelined buffer.
    Slice,
    /// The part of a scale-up link's rate that carries data.
    Efficiency,
    /// How fast a rank copies its own part of the buffer.
    CopyRate,
    /// The part of a ring's rate that a tree reaches.
    TreeEfficiency,
    /// The part of a ring's rate that an all-to-all reaches.
    AllToAllEfficiency,
    /// The part of the links' rate that a reduction in a scale-up switch reaches.
    InSwitchEfficiency,
    /// One reduction in a scale-up switch, and each hop of the trees above it.
    InSwitchStep,
    /// One hop through NICs.
    NicStep,
    /// Handling one slice at a NIC.
    NicSlice,
    /// Posting an all-to-all's message to one more peer through a NIC.
    NicPeer,
    /// The part of a fabric link's rate that carries data.
    NicEfficiency,
    /// One hop over scale-up links, in a ring that also crosses the fabric.
    SpanningStep,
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
    /// Every one.
    pub const ALL: &[Self] = &[
        Self::Launch,
        Self::Step,
        Self::Slice,
        Self::Efficiency,
        Self::CopyRate,
        Self::TreeEfficiency,
        Self::AllToAllEfficiency,
        Self::InSwitchEfficiency,
        Self::InSwitchStep,
        Self::NicStep,
        Self::NicSlice,
        Self::NicPeer,
        Self::NicEfficiency,
        Self::SpanningStep,
    ];

    /// Its property in an `nccl` node.
    pub const fn word(self) -> &'static str {
        match self {
            Self::Launch => "launch",
            Self::Step => "step",
            Self::Slice => "slice",
            Self::Efficiency => "efficiency",
            Self::CopyRate => "copy-rate",
            Self::TreeEfficiency => "tree-efficiency",
            Self::AllToAllEfficiency => "all-to-all-efficiency",
            Self::InSwitchEfficiency => "in-switch-efficiency",
            Self::InSwitchStep => "in-switch-step",
            Self::NicStep => "nic-step",
            Self::NicSlice => "nic-slice",
            Self::NicPeer => "nic-peer",
            Self::NicEfficiency => "nic-efficiency",
            Self::SpanningStep => "spanning-step",
        }
    }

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

/// The networks whose `nic-` figures have been measured.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NetworkKind {
    /// InfiniBand and RoCE.
    Verbs,
    Slingshot,
}

impl NetworkKind {
    pub const fn word(self) -> &'static str {
        match self {
            Self::Verbs => "verbs",
            Self::Slingshot => "slingshot",
        }
    }
}
