//! The blocks of a network: leaves that share hosts, and above them blocks that share switches.
//!
//! Eight rail leaves with the same 32 hosts are a block of level 0. Spines that are linked to the same
//! leaves are a *stripe*. Four such blocks, with all the stripes that they are linked to, are a block
//! of level 1. A block without uplinks is a *root*.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashMap;
use index_vec::{Idx, IndexVec};
use petgraph::unionfind::UnionFind;

use super::levels::{self, Levels};
use super::majority::group_alike;
use crate::limits;
use crate::observe::cabling::{HostId, Network, SwitchId};
use crate::units::{index_type, tally, usual};

/// A block has uplinks if one in so many of its switches has. A spine that has lost its downlinks seems
/// to be above a few cores, and makes no tier.
const UPLINKED_SHARE: usize = 8;
/// A stripe is a stray if the usual one of its block is above so many times as many switches.
const STRAY_FACTOR: u32 = 8;

index_type!(BlockId);
index_type!(StripeId);

pub struct Forest {
    pub levels: Levels,
    pub blocks: IndexVec<BlockId, Block>,
    /// Those with the most hosts first.
    pub roots: Vec<BlockId>,
    pub stripes: IndexVec<StripeId, Vec<SwitchId>>,
    /// The stripe that most of a switch's uplinks lead to.
    pub stripe_above: IndexVec<SwitchId, Option<StripeId>>,
    stripe_of: HashMap<SwitchId, StripeId>,
}

#[derive(Default)]
pub struct Block {
    pub level: usize,
    /// In the order of their hosts.
    pub children: Vec<BlockId>,
    pub stripes: Vec<StripeId>,
    /// Those of its own level.
    pub switches: Vec<SwitchId>,
    /// All that are under it, in order.
    pub hosts: Vec<HostId>,
    /// Leaves right under it that have no host with a name.
    pub bare_leaves: Vec<SwitchId>,
}

impl Block {
    /// Places it among others, whatever manager or login node it may hold.
    pub fn middle_host(&self) -> HostId {
        self.hosts[self.hosts.len() / 2]
    }
}

impl Forest {
    pub fn new(network: &Network) -> Self {
        let mut is_leaf = levels::leaves(network);
        let forest = Self::over(network, &is_leaf);
        let empty = forest.empty_leaves(network);
        for &switch in &empty {
            is_leaf[switch] = true;
        }
        if empty.is_empty() { forest } else { Self::over(network, &is_leaf) }
    }

    fn over(network: &Network, is_leaf: &IndexVec<SwitchId, bool>) -> Self {
        let mut forest = Self {
            levels: levels::above(network, is_leaf),
            blocks: leaf_blocks(network, is_leaf),
            roots: Vec::new(),
            stripes: IndexVec::new(),
            stripe_above: network.by_switch(None),
            stripe_of: HashMap::default(),
        };
        let mut open: Vec<BlockId> = forest.blocks.indices().collect();
        for level in 1..limits::TIERS {
            if !open.is_empty() {
                forest.find_stripes(network, level);
                open = forest.join(level, &open);
            }
        }
        forest.roots.extend(open);
        forest.roots.retain(|&root| !forest.blocks[root].hosts.is_empty());
        forest.roots.sort_by_key(|&root| Reverse(forest.blocks[root].hosts.len()));
        forest
    }

    pub fn at_level(&self, level: usize) -> impl Iterator<Item = SwitchId> {
        self.levels.indices().filter(move |&switch| self.levels[switch] == Some(level))
    }

    /// A leaf without hosts seems to be above the spines. Unlike a core, it has over three quarters of
    /// its neighbours in one stripe, and is linked to most of that. So has a director's spine board.
    fn empty_leaves(&self, network: &Network) -> Vec<SwitchId> {
        let is_leaf = |&switch: &SwitchId| {
            let spines = network[switch].neighbours(|far| self.levels[far] == Some(1));
            let stripes = tally(spines.iter().filter_map(|(spine, _)| self.stripe_of.get(spine)));
            stripes.iter().any(|&(&stripe, count)| {
                4 * count as usize > 3 * spines.len()
                    && 2 * count as usize > self.stripes[stripe].len()
            })
        };
        let lone = self.at_level(2).filter(|&switch| network[switch].chassis.is_none());
        lone.filter(is_leaf).collect()
    }

    /// The stripes of a level, without switches that have under half of the neighbours of the others.
    fn find_stripes(&mut self, network: &Network, level: usize) {
        let levels = &self.levels;
        let below =
            |switch: SwitchId| network[switch].neighbours(|far| levels[far] == Some(level - 1));
        for mut switches in group_alike(self.at_level(level), below) {
            let middling = below(switches[(switches.len() - 1) / 2]).len();
            switches.retain(|&switch| 2 * below(switch).len() >= middling);
            switches.sort_unstable();
            self.stripe_of.extend(switches.iter().map(|&switch| (switch, self.stripes.next_idx())));
            self.stripes.push(switches);
        }
        for lower in Vec::from_iter(self.at_level(level - 1)) {
            let uplinks =
                network[lower].trunks.iter().filter(|trunk| self.levels[trunk.far] == Some(level));
            self.stripe_above[lower] =
                usual(uplinks.filter_map(|trunk| self.stripe_of.get(&trunk.far).copied()));
        }
    }

    /// The blocks of `level`. Any of `lower` that has no uplinks becomes a root.
    fn join(&mut self, level: usize, lower: &[BlockId]) -> Vec<BlockId> {
        let stripes_of = |block: BlockId| {
            self.blocks[block].switches.iter().filter_map(|&switch| self.stripe_above[switch])
        };
        let mut sets = UnionFind::<usize>::new(self.stripes.len());
        for &block in lower {
            for (first, second) in stripes_of(block).zip(stripes_of(block).skip(1)) {
                sets.union(first.index(), second.index());
            }
        }
        let mut joined = BTreeMap::<usize, Block>::new();
        for &id in lower {
            let stripes = Vec::from_iter(stripes_of(id));
            if UPLINKED_SHARE * stripes.len() < self.blocks[id].switches.len() {
                self.roots.push(id);
                continue;
            }
            let parent = joined.entry(sets.find(stripes[0].index())).or_default();
            parent.stripes.extend(stripes);
            let block = &self.blocks[id];
            if block.hosts.is_empty() {
                parent.bare_leaves.extend(&block.switches);
            } else {
                parent.children.push(id);
                parent.hosts.extend(&block.hosts);
            }
        }
        let mut new = Vec::new();
        for mut block in joined.into_values().filter(|block| !block.hosts.is_empty()) {
            block.stripes = without_strays(&block.stripes);
            block.hosts.sort_unstable();
            block.children.sort_by_key(|&child| self.blocks[child].middle_host());
            block.switches =
                block.stripes.iter().flat_map(|&stripe| &self.stripes[stripe]).copied().collect();
            new.push(self.blocks.push(Block { level, ..block }));
        }
        new
    }

    /// Those that `under` names.
    pub fn blocks_under(&self, block: BlockId, level: usize) -> impl Iterator<Item = &Block> {
        self.under(block, level).into_iter().map(|id| &self.blocks[id])
    }

    /// The blocks of one level under `block`, or itself.
    pub fn under(&self, block: BlockId, level: usize) -> Vec<BlockId> {
        if self.blocks[block].level == level {
            return vec![block];
        }
        self.blocks[block].children.iter().flat_map(|&child| self.under(child, level)).collect()
    }
}

/// `stripes` has the stripe above each switch of some blocks. If 64 stripes are above 32 spines each,
/// one that is above a single spine is a miswired spine itself.
fn without_strays(stripes: &[StripeId]) -> Vec<StripeId> {
    let mut counted = tally(stripes.iter().copied());
    let typical = usual(counted.iter().map(|&(_, below)| below)).unwrap_or(0);
    counted.retain(|&(_, below)| STRAY_FACTOR * below > typical);
    counted.into_iter().map(|(stripe, _)| stripe).collect()
}

/// A host belongs to the block that has most of its cables, or in a tie to that of the host before it,
/// or else after it.
fn leaf_blocks(network: &Network, is_leaf: &IndexVec<SwitchId, bool>) -> IndexVec<BlockId, Block> {
    let leaves = is_leaf.indices().filter(|&switch| is_leaf[switch]);
    let mut blocks = IndexVec::<BlockId, Block>::new();
    let mut block_of = network.by_switch(None);
    for switches in group_alike(leaves, |leaf| tally(network.hosts_on(leaf))) {
        for &leaf in &switches {
            block_of[leaf] = Some(blocks.next_idx());
        }
        blocks.push(Block { switches, ..Block::default() });
    }
    let cables_by_block = |host: HostId| {
        tally(network[host].nics.iter().filter_map(|&nic| block_of[network[nic].switch?]))
    };
    let mut previous = None;
    let mut hosts = network.hosts.indices().map(|id| (id, cables_by_block(id))).peekable();
    while let Some((id, cables)) = hosts.next() {
        let of_next = hosts.peek().map_or(&[][..], |(_, cables)| cables);
        let next = of_next.iter().max_by_key(|&&(_, cables)| cables).map(|&(block, _)| block);
        let merit = |&(block, cables): &(BlockId, u32)| {
            (cables, Some(block) == previous, Some(block) == next, Reverse(block))
        };
        if let Some((block, _)) = cables.into_iter().max_by_key(merit) {
            blocks[block].hosts.push(id);
            previous = Some(block);
        }
    }
    blocks
}
