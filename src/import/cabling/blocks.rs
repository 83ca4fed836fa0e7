//! The blocks of a network: leaves that share hosts, and above them blocks that share switches.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashMap;
use petgraph::unionfind::UnionFind;

use super::levels;
use super::majority::group_alike;
use super::site::Site;
use crate::limits;
use crate::units::{tally, usual};

pub struct Forest {
    /// By switch.
    pub levels: Vec<Option<usize>>,
    pub blocks: Vec<Block>,
    /// The blocks that are in no other, those with the most hosts first.
    pub roots: Vec<usize>,
    pub stripes: Vec<Stripe>,
    /// By switch: the stripe that most of its uplinks lead to.
    pub stripe_above: Vec<Option<usize>>,
}

#[derive(Default)]
pub struct Block {
    pub level: usize,
    /// In the order of their hosts.
    pub children: Vec<usize>,
    pub stripes: Vec<usize>,
    /// Those of its own level.
    pub switches: Vec<usize>,
    /// All that are under it, in order.
    pub hosts: Vec<usize>,
    /// Leaves right under it that have no host with a name.
    pub bare_leaves: Vec<usize>,
}

/// Switches that are linked to the same lower ones.
pub struct Stripe {
    pub switches: Vec<usize>,
}

impl Block {
    /// Places it among others, whatever manager or login node it may hold.
    pub fn middle_host(&self) -> usize {
        self.hosts[self.hosts.len() / 2]
    }
}

impl Forest {
    pub fn new(site: &Site) -> Self {
        let mut is_leaf = levels::leaves(site);
        let forest = Self::over(site, &is_leaf);
        let empty = forest.empty_leaves(site);
        empty.iter().for_each(|&switch| is_leaf[switch] = true);
        if empty.is_empty() { forest } else { Self::over(site, &is_leaf) }
    }

    fn over(site: &Site, is_leaf: &[bool]) -> Self {
        let levels = levels::above(site, is_leaf);
        let stripe_above = vec![None; levels.len()];
        let mut forest = Self {
            levels,
            blocks: leaf_blocks(site, is_leaf),
            roots: Vec::new(),
            stripes: Vec::new(),
            stripe_above,
        };
        let mut open: Vec<usize> = (0..forest.blocks.len()).collect();
        for level in 1..limits::TIERS {
            open = forest.join(site, level, &open);
        }
        forest.roots.extend(open);
        forest.roots.sort_by_key(|&root| Reverse(forest.blocks[root].hosts.len()));
        forest
    }

    pub fn at_level(&self, level: usize) -> impl Iterator<Item = usize> {
        (0..self.levels.len()).filter(move |&switch| self.levels[switch] == Some(level))
    }

    /// A leaf without hosts seems to be above the spines. Unlike a core, it is linked to one stripe.
    fn empty_leaves(&self, site: &Site) -> Vec<usize> {
        let stripe_of: HashMap<usize, usize> = self
            .stripes
            .iter()
            .enumerate()
            .flat_map(|(nth, own)| own.switches.iter().map(move |&switch| (switch, nth)))
            .collect();
        let is_leaf = |&switch: &usize| {
            let spines = site.switches[switch].neighbours(|far| self.levels[far] == Some(1));
            let stripes = tally(spines.iter().filter_map(|(spine, _)| stripe_of.get(spine)));
            stripes.iter().any(|&(&stripe, count)| {
                4 * count as usize > 3 * spines.len()
                    && 2 * count as usize > self.stripes[stripe].switches.len()
            })
        };
        self.at_level(2).filter(is_leaf).collect()
    }

    /// The stripes of a level, without switches that have under half of the links of the others.
    fn find_stripes(&mut self, site: &Site, level: usize) {
        let below = |switch: usize| {
            site.switches[switch].neighbours(|far| self.levels[far] == Some(level - 1))
        };
        let mut stripe_of = HashMap::default();
        let mut stripes = Vec::new();
        for mut switches in
            group_alike(self.at_level(level).map(|switch| (switch, below(switch))).collect())
        {
            let middling = below(switches[(switches.len() - 1) / 2]).len();
            switches.retain(|&switch| 2 * below(switch).len() >= middling);
            switches.sort_unstable();
            stripe_of.extend(
                switches.iter().map(|&switch| (switch, self.stripes.len() + stripes.len())),
            );
            stripes.push(Stripe { switches });
        }
        self.stripes.extend(stripes);
        for lower in Vec::from_iter(self.at_level(level - 1)) {
            self.stripe_above[lower] = usual(
                site.switches[lower]
                    .trunks
                    .iter()
                    .filter_map(|trunk| stripe_of.get(&trunk.far).copied()),
            );
        }
    }

    /// The blocks of `level`. Any of `lower` that has no uplinks becomes a root.
    fn join(&mut self, site: &Site, level: usize, lower: &[usize]) -> Vec<usize> {
        if lower.is_empty() {
            return Vec::new();
        }
        self.find_stripes(site, level);
        let stripes_of = |block: usize| {
            self.blocks[block].switches.iter().filter_map(|&switch| self.stripe_above[switch])
        };
        let mut sets = UnionFind::<usize>::new(self.stripes.len());
        for &block in lower {
            stripes_of(block).reduce(|first, other| {
                sets.union(first, other);
                first
            });
        }
        let (mut joined, mut roots) = (BTreeMap::<usize, Block>::new(), Vec::new());
        for &block in lower {
            let Some(stripe) = stripes_of(block).next() else {
                roots.push(block);
                continue;
            };
            let parent = joined.entry(sets.find(stripe)).or_default();
            parent.stripes.extend(stripes_of(block));
            match &self.blocks[block].hosts[..] {
                [] => parent.bare_leaves.extend(&self.blocks[block].switches),
                hosts => {
                    parent.children.push(block);
                    parent.hosts.extend(hosts);
                }
            }
        }
        roots.retain(|&root| !self.blocks[root].hosts.is_empty());
        self.roots.extend(roots);
        let first = self.blocks.len();
        for mut block in joined.into_values().filter(|block| !block.hosts.is_empty()) {
            block.stripes.sort_unstable();
            block.stripes.dedup();
            block.hosts.sort_unstable();
            block.children.sort_by_key(|&child| self.blocks[child].middle_host());
            block.switches = block
                .stripes
                .iter()
                .flat_map(|&stripe| &self.stripes[stripe].switches)
                .copied()
                .collect();
            self.blocks.push(Block { level, ..block });
        }
        (first..self.blocks.len()).collect()
    }

    /// The blocks of one level under `block`, or itself.
    pub fn under(&self, block: usize, level: usize) -> Vec<usize> {
        match self.blocks[block].level {
            own if own == level => vec![block],
            _ => self.blocks[block]
                .children
                .iter()
                .flat_map(|&child| self.under(child, level))
                .collect(),
        }
    }
}

/// A host belongs to the block that has most of its cables.
fn leaf_blocks(site: &Site, is_leaf: &[bool]) -> Vec<Block> {
    let leaves = (0..is_leaf.len()).filter(|&switch| is_leaf[switch]);
    let groups = group_alike(
        leaves.map(|leaf| (leaf, tally(site.switches[leaf].hosts.iter().copied()))).collect(),
    );
    let block_of: HashMap<usize, usize> = groups
        .iter()
        .enumerate()
        .flat_map(|(nth, leaves)| leaves.iter().map(move |&leaf| (leaf, nth)))
        .collect();
    let mut blocks: Vec<_> =
        groups.into_iter().map(|switches| Block { switches, ..Block::default() }).collect();
    for (nth, host) in site.hosts.iter().enumerate() {
        if let Some(block) =
            usual(host.nics.iter().filter_map(|nic| block_of.get(&nic.switch).copied()))
        {
            blocks[block].hosts.push(nth);
        }
    }
    blocks
}
