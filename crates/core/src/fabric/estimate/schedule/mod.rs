//! From a collective on its groups to phases of traffic. A schedule holds for any size, since its
//! bytes are shares of a rank's buffer.
//!
//! The steps of a ring or a tree are pipelined, so one phase holds the bytes of all of them.

mod all_to_all;
mod bridge;
mod circuit;
mod dimensions;
mod pat;
mod ring;
mod send;
mod simai;
mod teams;
mod tree;

pub use bridge::{Loan, Way};
pub use teams::{Teams, to_the_next};

use self::circuit::Circuits;
use super::network::{Gate, Network};
use super::request::{Algorithm, Library};
use super::traffic::Traffic;
use crate::model::Collective;

/// Traffic that runs at once.
#[derive(Default)]
pub struct Phase {
    pub inside: Traffic,
    pub fabric: Traffic,
    pub loans: Vec<Loan>,
    /// Whether the data passes every accelerator of its hosts, and so can meet a NIC at any of them.
    pub passes_whole_hosts: bool,
    pub steps: Steps,
}

/// What the slowest group of a phase does one after another.
#[derive(Clone, Copy, Default)]
pub struct Steps {
    /// Hops over scale-up links.
    pub inside: f64,
    /// Hops over the fabric.
    pub fabric: f64,
    /// Reductions in a scale-up switch.
    pub in_switch: f64,
    /// The hops of the fabric that a slice passes before the pipeline is full.
    pub depth: f64,
    /// The peers that a rank has to reach over the fabric.
    pub peers: f64,
    /// The ranks of its island that it has to reach.
    pub near_peers: f64,
    /// The share of its buffer that a rank copies to itself.
    pub copied: f64,
    /// Whether the data passes every hop, and not only those of the longest path.
    pub goes_round: bool,
}

impl Steps {
    /// Of a ring, before its hops are counted.
    fn round() -> Self {
        Self { goes_round: true, ..Self::default() }
    }

    fn raise_to(&mut self, other: Self) {
        *self = Self {
            inside: self.inside.max(other.inside),
            fabric: self.fabric.max(other.fabric),
            in_switch: self.in_switch.max(other.in_switch),
            depth: self.depth.max(other.depth),
            peers: self.peers.max(other.peers),
            near_peers: self.near_peers.max(other.near_peers),
            copied: self.copied.max(other.copied),
            goes_round: self.goes_round || other.goes_round,
        };
    }
}

/// Why an algorithm has no schedule.
#[derive(Clone, Copy)]
pub enum Unfit {
    /// It needs this.
    Needs(&'static str),
    TooLarge,
}

/// The switches that add up what they forward.
#[derive(Clone, Copy)]
pub struct Reducers {
    pub scale_up: bool,
    pub fabric: bool,
}

pub struct Scheduler<'a> {
    network: &'a Network<'a>,
    teams: &'a Teams,
    collective: Collective,
    reducers: Reducers,
    /// Whether only the members of a group pass its data on, and only when it is sent.
    follows_nccl: bool,
    /// Whether a NIC keeps its full share as long as it works at all.
    pub overlooks_slow_nics: bool,
    /// Whether the trees over the islands are counted in steps only, since their load is known.
    pub knows_the_trees: bool,
    circuits: Circuits,
}

impl<'a> Scheduler<'a> {
    pub fn new(
        network: &'a Network,
        teams: &'a Teams,
        collective: Collective,
        reducers: Reducers,
        library: Library,
    ) -> Self {
        let follows_nccl = library == Library::Nccl;
        Self {
            network,
            teams,
            collective,
            reducers,
            follows_nccl,
            overlooks_slow_nics: false,
            knows_the_trees: false,
            circuits: Circuits::default(),
        }
    }

    pub fn phases(&mut self, algorithm: Algorithm) -> Result<Vec<Phase>, Unfit> {
        use Algorithm::*;
        match (algorithm, self.collective) {
            (Direct, Collective::AllToAll) => Ok(vec![self.direct()?]),
            (Pxn, Collective::AllToAll) => Ok(vec![self.pxn()?]),
            (Direct | Pxn, Collective::Send) => Ok(vec![self.send(algorithm == Pxn)]),
            (Direct | Pxn, _) => Err(Unfit::Needs("an all-to-all or a send")),
            (Tree, Collective::AllReduce) => Ok(vec![self.tree()?]),
            (InSwitch, Collective::AllReduce) => Ok(vec![self.in_switch()?]),
            (Tree | InSwitch, _) => Err(Unfit::Needs("an all-reduce")),
            (Pat, Collective::AllGather | Collective::ReduceScatter) => Ok(vec![self.pat()?]),
            (Pat, _) => Err(Unfit::Needs("an all-gather or a reduce-scatter")),
            (_, Collective::AllToAll) => Err(Unfit::Needs("a collective other than all-to-all")),
            (_, Collective::Send) => Err(Unfit::Needs("a collective other than send")),
            (Ring, _) => Ok(vec![self.ring()]),
            (Hierarchical, _) => self.hierarchical(),
            (Dimensions, _) => Ok(vec![self.dimensions()?]),
        }
    }

    fn gate(&self, rank: u32) -> Gate {
        let gate = self.network.gate(rank);
        if self.overlooks_slow_nics && gate.rate > 0 {
            return Gate { rate: gate.rate + gate.lost, lost: 0, ..gate };
        }
        gate
    }

    /// How often the data goes round: an all-reduce is a reduce-scatter and an all-gather.
    fn laps(&self) -> f64 {
        if self.collective == Collective::AllReduce { 2.0 } else { 1.0 }
    }
}
