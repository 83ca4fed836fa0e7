//! The time that no algorithm and no routing can beat, from the bytes that must cross some cuts.
//!
//! Each cut parts the devices, and all groups share the links between the parts. A part with k of
//! a group's n ranks must send and receive:
//!
//! | Collective | Leaving | Entering |
//! |---|---|---|
//! | All-gather | k/n | (n-k)/n |
//! | Reduce-scatter | (n-k)/n | k/n |
//! | All-reduce | 1 | 1 |
//! | All-to-all | k(n-k)/n | the same |
//! | Send | 1 for each rank whose next is outside | the same |
//!
//! Unless switches add, the p parts of an all-reduce must also send 2(p-1) buffers between them.

use petgraph::unionfind::UnionFind;

use super::network::{CableGroup, Network, renumber};
use super::schedule::{Reducers, Teams, to_the_next};
use crate::model::Collective;
use crate::topology::DeviceId;

pub struct Cuts(Vec<Cut>);

struct Cut {
    /// By rank.
    part_of: Vec<u32>,
    /// By part: the bytes per second of the links that leave it.
    capacity: Vec<f64>,
    splits_islands: bool,
}

impl Cuts {
    /// Round each rank, each island, what each tier joins, and across each axis of a grid.
    pub fn new(network: &Network) -> Self {
        let fabric = &network.fabric;
        let has_neighbours = network.islands() < fabric.ranks();
        let each_node = (0..fabric.nodes() as u32).collect();
        let mut cuts = vec![Cut::new(network, &fabric.cable_groups, each_node, has_neighbours)];
        // Islands and then switches, each with its part so far.
        let switches = fabric.nodes() as u32 - fabric.ranks();
        let mut joined = UnionFind::<u32>::new((network.islands() + switches) as usize);
        let unit_of = |node: u32| match network.island_of.get(node as usize) {
            Some(&island) => island,
            None => network.islands() + node - fabric.ranks(),
        };
        let mut unjoined = &fabric.cable_groups[..];
        for tier in 0..fabric.topology.tiers().len() {
            if let Some(below) = tier.checked_sub(1) {
                let is_below = |cable_group: &&CableGroup| fabric.tier(cable_group) == Some(below);
                for cable_group in unjoined.iter().filter(is_below) {
                    joined.union(unit_of(cable_group.ends[0]), unit_of(cable_group.ends[1]));
                }
                unjoined = &unjoined[unjoined.iter().take_while(is_below).count()..];
            }
            let labels = joined.clone().into_labeling();
            let part_of = (0..fabric.nodes() as u32).map(|node| labels[unit_of(node) as usize]);
            cuts.push(Cut::new(network, unjoined, part_of.collect(), false));
        }
        if let Some(grid) = fabric.topology.structure().grid() {
            for (axis, strides) in grid.axes.iter().zip(&grid.strides) {
                let half = |node| u32::from(strides.coordinate(DeviceId(node)) < axis.length / 2);
                let is_apart = |rank: u32| half(rank) != half(network.neighbours(rank)[0]);
                let splits_islands = (0..fabric.ranks()).any(is_apart);
                let part_of = (0..fabric.nodes() as u32).map(half).collect();
                cuts.push(Cut::new(network, &fabric.cable_groups, part_of, splits_islands));
            }
        }
        Self(cuts)
    }

    /// In seconds for each byte of a rank's buffer.
    pub fn floor(&self, teams: &Teams, collective: Collective, reducers: Reducers) -> f64 {
        self.0.iter().map(|cut| cut.floor(teams, collective, reducers)).fold(0.0, f64::max)
    }
}

impl Cut {
    /// `part_of` is by node of the fabric, and `cable_groups` has all that may join two parts. Only the cut
    /// round each rank may pass a scale-up switch.
    fn new(
        network: &Network,
        cable_groups: &[CableGroup],
        mut part_of: Vec<u32>,
        splits_islands: bool,
    ) -> Self {
        let mut capacity = vec![0.0; renumber(&mut part_of)];
        for cable_group in cable_groups {
            let [from, to] = cable_group.ends.map(|end| part_of[end as usize] as usize);
            if from != to {
                capacity[from] += cable_group.rate;
                capacity[to] += cable_group.rate;
            }
        }
        part_of.truncate(network.fabric.ranks() as usize);
        let mut cut = Self { part_of, capacity, splits_islands };
        if !network.fabric.ranks_forward {
            cut.pass_through_pcie(network);
        }
        if splits_islands {
            let inside = network.inside.cable_groups.iter();
            for cable_group in inside.filter(|cable_group| !cable_group.is_pcie) {
                let parts = cable_group.ends.map(|end| cut.part_of.get(end as usize));
                if parts[0] != parts[1] {
                    for &part in parts.into_iter().flatten() {
                        cut.capacity[part as usize] += cable_group.rate;
                    }
                }
            }
        }
        cut
    }

    /// What the ranks of a part send passes their PCIe links, and those of their NICs. A rank alone in
    /// its part may also reach other ranks over PCIe, or their NICs.
    fn pass_through_pcie(&mut self, network: &Network) {
        let is_sound = network.pcie_cable_groups.is_empty() && network.fabric.faults.is_empty();
        if (is_sound || !self.splits_islands) && !network.pcie.iter().any(|pcie| pcie.may_limit) {
            return;
        }
        let mut of_accelerators = vec![0.0; self.capacity.len()];
        let mut of_nics = of_accelerators.clone();
        for (rank, &part) in (0..).zip(&self.part_of) {
            let (gate, pcie) = (network.gate(rank), network.pcie_of(rank));
            let link = pcie.accelerator_rate(gate.rail);
            of_accelerators[part as usize] += link.unwrap_or(f64::INFINITY);
            of_nics[part as usize] += pcie.carried(network.fabric.cable_groups_from(rank));
        }
        for &part in &self.part_of {
            let part = part as usize;
            self.capacity[part] =
                if self.splits_islands && !is_sound && of_accelerators[part].is_finite() {
                    of_accelerators[part]
                } else {
                    self.capacity[part].min(of_accelerators[part]).min(of_nics[part])
                };
        }
    }

    fn floor(&self, teams: &Teams, collective: Collective, reducers: Reducers) -> f64 {
        let mut bytes = vec![[0.0; 2]; self.capacity.len()];
        let (mut members, mut parts) = (vec![0u32; self.capacity.len()], Vec::new());
        let mut messages = 0.0;
        for team in teams.members() {
            let part_of = |rank: &u32| self.part_of[*rank as usize] as usize;
            if collective == Collective::Send {
                for [from, to] in to_the_next(team).map(|ends| ends.map(|rank| part_of(&rank))) {
                    if from != to {
                        bytes[from][0] += 1.0;
                        bytes[to][1] += 1.0;
                    }
                }
                continue;
            }
            for together in team.chunk_by(|a, b| part_of(a) == part_of(b)) {
                let part = part_of(&together[0]);
                if members[part] == 0 {
                    parts.push(part);
                }
                members[part] += together.len() as u32;
            }
            messages += 2.0 * (parts.len() - 1) as f64;
            for part in parts.drain(..) {
                let (here, all) =
                    (f64::from(std::mem::take(&mut members[part])), team.len() as f64);
                let needed = match collective {
                    _ if here == all => [0.0; 2],
                    Collective::AllReduce => [1.0; 2],
                    Collective::AllToAll => [here * (all - here) / all; 2],
                    _ => [here / all, (all - here) / all],
                };
                for way in 0..2 {
                    bytes[part][way] += needed[way];
                }
            }
        }
        let crossed = || bytes.iter().zip(&self.capacity).filter(|(bytes, _)| bytes[0] > 0.0);
        let times = crossed().map(|(bytes, capacity)| bytes[0].max(bytes[1]) / capacity);
        let slowest = times.fold(0.0, f64::max);
        let switches_add = reducers.fabric || reducers.scale_up && self.splits_islands;
        if collective != Collective::AllReduce || switches_add || messages == 0.0 {
            return slowest;
        }
        slowest.max(messages / crossed().map(|(_, capacity)| capacity).sum::<f64>())
    }
}
