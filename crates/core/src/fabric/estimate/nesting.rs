//! The ranks of a fabric, nested by the tiers that join them: a rank, its leaf, that leaf's spines.
//!
//! Adaptive routing spreads a flow over all its shortest paths. So a flow crosses all the uplinks of
//! each nest that it leaves or enters, and nothing tells the switches of one nest apart.

use foldhash::HashMap;
use indexmap::IndexMap;
use petgraph::unionfind::UnionFind;

use super::network::Network;
use super::traffic::Exchange;
use crate::topology::DeviceId;

/// The first ones are the ranks, by their own numbers.
pub type NestId = u32;

#[derive(Default)]
pub struct Nest {
    pub parent: Option<NestId>,
    /// The one that makes it. `None` for a rank.
    pub tier: Option<usize>,
    /// Those that its tier adds. A dragonfly's group has none.
    pub switches: Vec<DeviceId>,
    /// Those that its uplinks start at.
    pub top_switches: Vec<DeviceId>,
    /// Bytes per second of the links that leave it, in each direction.
    pub capacity: f64,
    /// Its first and its last rank.
    pub outer_ranks: [u32; 2],
}

pub struct Nesting(Vec<Nest>);

impl std::ops::Index<NestId> for Nesting {
    type Output = Nest;

    fn index(&self, id: NestId) -> &Nest {
        &self.0[id as usize]
    }
}

impl Nesting {
    pub(super) fn new(network: &Network) -> Self {
        let fabric = &network.fabric;
        let of_rank = |rank| {
            let capacity = network.gate(rank).rate as f64;
            Nest { capacity, outer_ranks: [rank; 2], ..Nest::default() }
        };
        let mut nests = Vec::from_iter((0..fabric.ranks()).map(of_rank));
        let mut tops = Vec::from_iter(0..fabric.ranks());
        let mut loose =
            Vec::from_iter(fabric.topology.members.first_switch().0..fabric.nodes() as u32);
        let mut joined = UnionFind::<u32>::new(fabric.nodes());
        for tier in 0..fabric.topology.tiers().len() {
            for cables in
                fabric.cable_groups.iter().filter(|cables| fabric.tier(cables) == Some(tier))
            {
                joined.union(cables.ends[0], cables.ends[1]);
            }
            let pieces = joined.clone().into_labeling();
            let mut children = IndexMap::<u32, Vec<NestId>>::new();
            for top in tops.drain(..) {
                let piece = pieces[nests[top as usize].outer_ranks[0] as usize];
                children.entry(piece).or_default().push(top);
            }
            let mut switches = HashMap::<u32, Vec<DeviceId>>::default();
            for switch in
                loose.extract_if(.., |switch| children.contains_key(&pieces[*switch as usize]))
            {
                switches.entry(pieces[switch as usize]).or_default().push(DeviceId(switch));
            }
            let mut capacities = vec![0.0; pieces.len()];
            for cables in &fabric.cable_groups {
                let [near, far] = cables.ends.map(|end| pieces[end as usize] as usize);
                if near != far {
                    capacities[near] += cables.rate;
                    capacities[far] += cables.rate;
                }
            }
            for (piece, children) in children {
                let switches = switches.remove(&piece).unwrap_or_default();
                if children.len() == 1 && switches.is_empty() {
                    tops.push(children[0]);
                    continue;
                }
                let id = nests.len() as NestId;
                let mut nest = Nest {
                    parent: None,
                    tier: Some(tier),
                    top_switches: switches.clone(),
                    switches,
                    capacity: capacities[piece as usize],
                    outer_ranks: [u32::MAX, 0],
                };
                for child in children {
                    nest.adopt(id, &mut nests[child as usize]);
                }
                nests.push(nest);
                tops.push(id);
            }
        }
        Self(nests)
    }

    /// The rank itself, and then each nest that holds it.
    pub fn around(&self, rank: u32) -> impl Iterator<Item = NestId> {
        std::iter::successors(Some(rank), |&id| self[id].parent)
    }

    /// Adds what leaves and enters each nest.
    pub(super) fn add_loads(&self, exchange: Exchange, loads: &mut HashMap<NestId, Passing>) {
        let mut weights = HashMap::<NestId, [f64; 2]>::default();
        let mut totals = [0.0; 2];
        for (side, members) in [exchange.senders, exchange.receivers].into_iter().enumerate() {
            for member in members {
                totals[side] += member.weight;
                for id in self.around(member.node) {
                    weights.entry(id).or_default()[side] += member.weight;
                }
            }
        }
        for (id, [sending, receiving]) in weights {
            let passing = loads.entry(id).or_default();
            passing.out += exchange.bytes * sending * (totals[1] - receiving);
            passing.back += exchange.bytes * receiving * (totals[0] - sending);
        }
    }
}

impl Nest {
    fn adopt(&mut self, id: NestId, child: &mut Nest) {
        child.parent = Some(id);
        let [first, last] = child.outer_ranks;
        self.outer_ranks = [self.outer_ranks[0].min(first), self.outer_ranks[1].max(last)];
        if self.switches.is_empty() {
            self.top_switches.extend(&child.top_switches);
        }
    }
}

/// As shares of a rank's buffer.
#[derive(Clone, Copy, Default)]
pub struct Passing {
    pub out: f64,
    pub back: f64,
}
