//! A cluster as a collective sees it: islands of ranks that scale-up links or PCIe join, and a fabric
//! between the islands.

mod layer;
mod pcie;

use std::borrow::Cow;
use std::ops::Range;

use foldhash::HashMap;
use indexmap::IndexSet;
use petgraph::unionfind::UnionFind;

pub use layer::{CableGroup, Layer, total_rate};
pub use pcie::{Pcie, PcieLink, PciePart};

use super::kinds::LayerKind;
use crate::topology::{DeviceId, FaultMask, Topology};
use crate::units::starts;

pub type Interner<T> = IndexSet<T, foldhash::fast::RandomState>;

pub struct Network<'a> {
    pub inside: Layer<'a>,
    pub fabric: Layer<'a>,
    /// By rank. Islands count in the order of their first ranks.
    pub island_of: Vec<u32>,
    /// By rank.
    pub gates: Vec<Gate>,
    /// By run of hosts.
    pub pcie: Vec<Pcie>,
    /// For each PCIe cable group of `inside`, by its ends: the first rank of its host, and its link there.
    pub pcie_cable_groups: HashMap<[u32; 2], (u32, usize)>,
    ranks_by_island: Vec<u32>,
    island_starts: Vec<u32>,
    /// Sorted sets of the fabric's pieces, among which no switch forwards.
    piece_sets: Interner<Vec<u32>>,
    /// By island: the set of pieces that any of its ranks touch.
    island_pieces: Vec<PieceSet>,
}

/// A rank's way into the fabric.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Gate {
    /// Bytes per second of its working cables.
    pub rate: u64,
    /// What faults have taken of that.
    pub lost: u64,
    /// The rank's place in its host.
    pub rail: u32,
    pub pieces: PieceSet,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct PieceSet(u32);

impl<'a> Network<'a> {
    /// `grids` is a fabric of one grid in each pod, which then stands in for scale-up links.
    pub fn new(
        topology: &'a Topology,
        faults: Cow<'a, FaultMask>,
        grids: Option<&'a Topology>,
    ) -> Self {
        let inside = match grids {
            Some(grids) => Layer::fabric(grids, Cow::Borrowed(&grids.faults)),
            None => Layer::scale_up(topology, faults.clone()),
        };
        let mut network = Self {
            inside,
            fabric: Layer::fabric(topology, faults),
            island_of: Vec::new(),
            gates: Vec::new(),
            pcie: topology.members.runs.iter().map(Pcie::new).collect(),
            pcie_cable_groups: HashMap::default(),
            ranks_by_island: Vec::new(),
            island_starts: Vec::new(),
            piece_sets: Interner::default(),
            island_pieces: Vec::new(),
        };
        let mut joined = UnionFind::<u32>::new(network.inside.nodes());
        for cable_group in &network.inside.cable_groups {
            joined.union(cable_group.ends[0], cable_group.ends[1]);
        }
        // Chips with links of their own need no PCIe.
        if grids.is_none() && !network.fabric.ranks_forward {
            network.join_by_pcie(&mut joined);
        }
        network.find_islands(joined);
        network.find_gates();
        network
    }

    /// `sound` has the bytes per second of each rank with its cables whole.
    pub fn count_losses(&mut self, sound: &[f64]) {
        for (gate, sound) in self.gates.iter_mut().zip(sound) {
            gate.lost = (sound.ceil() as u64).saturating_sub(gate.rate);
        }
    }

    /// Adds the PCIe links of each host whose accelerators the scale-up links leave apart.
    fn join_by_pcie(&mut self, joined: &mut UnionFind<u32>) {
        let mut next = 0;
        while next < self.inside.ranks() {
            let host = self.host(next);
            next = host.end;
            let removed = &self.fabric.faults.removed_endpoints;
            let mut ranks = host.clone().filter(|&rank| !removed.contains(&DeviceId(rank)));
            let Some(first) = ranks.next() else { continue };
            if ranks.clone().all(|rank| joined.find_mut(rank) == joined.find_mut(first)) {
                continue;
            }
            for rank in ranks {
                joined.union(first, rank);
            }
            let pcie = &self.pcie[self.fabric.topology.members.endpoint(DeviceId(first)).run];
            for (link, cable_group) in pcie.cable_groups(host.start, self.inside.nodes() as u32) {
                if !removed.contains(&DeviceId(cable_group.ends[0])) {
                    self.pcie_cable_groups.insert(cable_group.ends, (host.start, link));
                    self.inside.cable_groups.push(cable_group);
                }
            }
            self.inside.pcie_nodes += pcie.links.len() as u32 + 1;
        }
        if self.inside.pcie_nodes > 0 {
            self.inside.cable_groups.sort_by_key(|cable_group| cable_group.ends[0]);
        }
    }

    fn find_islands(&mut self, joined: UnionFind<u32>) {
        self.island_of = joined.into_labeling();
        self.island_of.truncate(self.inside.ranks() as usize);
        let mut sizes = vec![0; renumber(&mut self.island_of) + 1];
        for &island in &self.island_of {
            sizes[island as usize] += 1;
        }
        self.island_starts = starts(sizes.into_iter()).collect();
        self.ranks_by_island = (0..self.inside.ranks()).collect();
        self.ranks_by_island.sort_by_key(|&rank| self.island_of[rank as usize]);
    }

    pub fn layer(&self, kind: LayerKind) -> &Layer<'a> {
        match kind {
            LayerKind::Inside => &self.inside,
            LayerKind::Fabric => &self.fabric,
        }
    }

    fn find_gates(&mut self) {
        let fabric = &self.fabric;
        let mut pieces = UnionFind::<u32>::new(fabric.nodes());
        let mut rates = vec![0.0; fabric.ranks() as usize];
        for &CableGroup { ends, rate, .. } in &fabric.cable_groups {
            if fabric.forwards(ends[0]) {
                pieces.union(ends[0], ends[1]);
            }
            for end in ends.into_iter().filter(|&end| end < fabric.ranks()) {
                rates[end as usize] += rate;
            }
        }
        let (mut cable_groups, mut set) = (fabric.cable_groups.iter().peekable(), Vec::new());
        for (rank, &rate) in (0..).zip(&rates) {
            set.clear();
            while let Some(cable_group) =
                cable_groups.next_if(|cable_group| cable_group.ends[0] == rank)
            {
                set.push(pieces.find_mut(cable_group.ends[1]));
            }
            set.extend((fabric.ranks_forward && rate > 0.0).then(|| pieces.find_mut(rank)));
            let rail = fabric.topology.members.endpoint(DeviceId(rank)).local;
            let pieces = intern(&mut self.piece_sets, &mut set);
            self.gates.push(Gate { rate: rate.ceil() as u64, lost: 0, rail, pieces });
        }
        for island in 0..self.islands() {
            set.clear();
            for &rank in self.island(island) {
                set.extend(self.pieces(self.gate(rank).pieces));
            }
            self.island_pieces.push(intern(&mut self.piece_sets, &mut set));
        }
    }

    pub fn islands(&self) -> u32 {
        self.island_starts.len() as u32 - 1
    }

    /// Its ranks, in order.
    pub fn island(&self, island: u32) -> &[u32] {
        let [start, end] =
            [island, island + 1].map(|nth| self.island_starts[nth as usize] as usize);
        &self.ranks_by_island[start..end]
    }

    /// The ranks of the island that this one is in.
    pub fn neighbours(&self, rank: u32) -> &[u32] {
        self.island(self.island_of[rank as usize])
    }

    /// The ranks of the host that this one is in.
    pub fn host(&self, rank: u32) -> Range<u32> {
        let topology = self.fabric.topology;
        let endpoint = topology.members.endpoint(DeviceId(rank));
        let first = rank - endpoint.local;
        first..first + topology.run(&endpoint).system().endpoints()
    }

    pub fn pcie_of(&self, rank: u32) -> &Pcie {
        &self.pcie[self.fabric.topology.members.endpoint(DeviceId(rank)).run]
    }

    pub fn gate(&self, rank: u32) -> Gate {
        self.gates[rank as usize]
    }

    /// The pieces that a rank can reach, through any NIC of its island.
    pub fn reach(&self, rank: u32) -> PieceSet {
        self.island_pieces[self.island_of[rank as usize] as usize]
    }

    pub fn pieces(&self, set: PieceSet) -> &[u32] {
        &self.piece_sets[set.0 as usize]
    }

    pub fn meet(&self, a: PieceSet, b: PieceSet) -> bool {
        self.pieces(a).iter().any(|piece| self.pieces(b).binary_search(piece).is_ok())
    }

    pub fn has_scale_up(&self, rank: u32) -> bool {
        self.inside.cable_groups_from(rank).first().is_some_and(|cable_group| !cable_group.is_pcie)
    }

    /// Whether a rank's scale-up links lead to switches.
    pub fn is_switched(&self, rank: u32) -> bool {
        self.has_scale_up(rank)
            && self.inside.cable_groups_from(rank)[0].ends[1] >= self.inside.ranks()
    }
}

fn intern(sets: &mut Interner<Vec<u32>>, set: &mut Vec<u32>) -> PieceSet {
    set.sort_unstable();
    set.dedup();
    PieceSet(sets.get_index_of(set).unwrap_or_else(|| sets.insert_full(set.clone()).0) as u32)
}

/// Numbers the parts from 0 without gaps, in the order in which they come, and returns how many
/// there are.
pub fn renumber(part_of: &mut [u32]) -> usize {
    const UNSEEN: u32 = u32::MAX;
    let mut numbers = vec![UNSEEN; part_of.iter().max().map_or(0, |&last| last as usize + 1)];
    let mut count = 0;
    for part in part_of {
        let number = &mut numbers[*part as usize];
        if *number == UNSEEN {
            *number = count;
            count += 1;
        }
        *part = *number;
    }
    count as usize
}
