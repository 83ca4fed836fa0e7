//! Guesses in which blocks are pods, each with rules of its own.
//!
//! Two halls whose spines are linked to each other are two roots, and become a Dragonfly+. Old and new
//! blocks under one core are the children of one root, and become pods under a tier.

use foldhash::HashMap;
use indexmap::IndexSet;

use super::blocks::BlockId;
use super::draft::{Above, Clos, Shape, Tier};
use super::fitter::Fitter;
use super::majority::undamaged;
use super::parts::Part;
use crate::limits;
use crate::units::{tally, usual};

/// With fewer pods, the pairs of them are too few for a majority.
const FEWEST_FOR_A_MAJORITY: usize = 4;
/// Between those, at most one global link in so many is down.
const LOST_GLOBAL_LINKS: u32 = 16;
/// The most numbers of global links that are tried.
const NUMBERS_TRIED: usize = 3;
/// A pod has lost at most one in so many of its top switches.
const LOST_TOP_SWITCHES: u32 = 8;

impl Fitter<'_> {
    fn roots_in_order(&self) -> Vec<BlockId> {
        let mut roots = self.forest.roots.clone();
        roots.sort_by_key(|&root| self.forest.blocks[root].middle_host());
        roots
    }

    /// A pod for the largest root of each island.
    pub fn islands(&self, islands: &[Part]) -> Option<Shape> {
        let mut island_of = self.network.by_switch(0);
        for (nth, island) in islands.iter().enumerate() {
            for &switch in &island.switches {
                island_of[switch] = nth;
            }
        }
        let mut largest = vec![None; islands.len()];
        for &root in &self.forest.roots {
            largest[island_of[self.forest.blocks[root].switches[0]]].get_or_insert(root);
        }
        let roots: Vec<_> = largest.into_iter().collect::<Option<_>>()?;
        Some(Shape::Pods { pods: self.fit_each(&roots)?, above: Above::Nothing })
    }

    /// A pod for each root, which only listed cables join. Lone leaves are shorter as a graph.
    pub fn linked_pods(&self) -> Option<Shape> {
        let roots = self.roots_in_order();
        if roots.iter().all(|&root| self.forest.blocks[root].level == 0) {
            return None;
        }
        Some(Shape::Pods { pods: self.fit_each(&roots)?, above: Above::Nothing })
    }

    /// If every two roots are linked at their tops. A swap can give a pair of them more cables, as well
    /// as fewer, so the numbers down to the median are tried.
    pub fn dragonfly(&self) -> Option<Vec<Shape>> {
        let roots = self.roots_in_order();
        let mut pod_of = HashMap::default();
        for (pod, &root) in roots.iter().enumerate() {
            pod_of.extend(self.forest.blocks[root].switches.iter().map(|&switch| (switch, pod)));
        }
        let mut pairs = Vec::new();
        let mut rates = Vec::new();
        for (&switch, &pod) in &pod_of {
            for trunk in &self.network[switch].trunks {
                if let Some(&other) = pod_of.get(&trunk.far).filter(|&&other| other > pod) {
                    pairs.push((pod, other));
                    rates.extend(trunk.rate);
                }
            }
        }
        let pairs = tally(pairs);
        if 2 * pairs.len() != roots.len() * roots.len().saturating_sub(1) {
            return None;
        }
        let pods = self.fit_alike(&roots)?;
        let mut counts: Vec<u32> = pairs.iter().map(|&(_, cables)| cables).collect();
        counts.sort_unstable();
        let candidates = counts[counts.len() / 2]..=undamaged(counts.iter().copied())?;
        let numbers: IndexSet<u32> = candidates
            .rev()
            .take(NUMBERS_TRIED)
            .map(|cables| whole_rounds(cables.div_ceil(pods[0].planes), &pods))
            .collect();
        let speed = usual(rates);
        let shape =
            |links| Shape::Pods { pods: pods.clone(), above: Above::Dragonfly { links, speed } };
        Some(numbers.into_iter().map(shape).collect())
    }

    /// Pods under one tier, round which their uplinks are dealt in stripes or all together, in bundles
    /// or singly, and at one speed or at each pod's.
    pub fn under_a_tier(&self) -> Option<Vec<Shape>> {
        let &top = self.forest.roots.first()?;
        let level = self.forest.blocks[top].level;
        let children = &self.forest.blocks[top].children;
        let mut pods = self.fit_alike(children)?;
        let mut rates = IndexSet::new();
        for (pod, &block) in pods.iter_mut().zip(children) {
            let switches = &self.forest.blocks[block].switches;
            let uplinks = switches.iter().map(|&switch| self.uplinks(switch, level - 1));
            let counts = uplinks.clone().map(|of_switch| of_switch.count() as u32);
            pod.tiers.last_mut()?.uplinks = undamaged(counts);
            rates.extend(usual(uplinks.flatten().filter_map(|trunk| trunk.rate)));
        }
        let planes = pods[0].planes;
        let switches = Vec::from_iter(self.forest.at_level(level));
        // Pods of lone leaves cannot tell that they are in several planes.
        let piece_of = self.network.pieces();
        if tally(switches.iter().map(|&switch| piece_of[switch])).len() > planes as usize {
            return None;
        }
        let striped = Tier { model: self.model(&switches), ..self.tier(top, level, planes)? };
        let count = Some((switches.len() as u32).div_ceil(planes));
        let unstriped = Tier { count, stripes: 1, ..striped.clone() };
        let mut tiers = IndexSet::new();
        for tier in [striped, unstriped] {
            for links in [tier.links, 1] {
                for follows_pods in [false, rates.len() > 1] {
                    tiers.insert(Tier { links, follows_pods, ..tier.clone() });
                }
            }
        }
        let shape = |tier| Shape::Pods { pods: pods.clone(), above: Above::Tier(level, tier) };
        Some(tiers.into_iter().map(shape).collect())
    }

    fn fit_each(&self, blocks: &[BlockId]) -> Option<Vec<Clos>> {
        if !(2..=limits::HOST_LINES).contains(&blocks.len()) {
            return None;
        }
        blocks.iter().map(|&block| self.fit(block)).collect()
    }

    /// A pod with 15 spines, among others with 16, is taken to have lost one.
    fn fit_alike(&self, blocks: &[BlockId]) -> Option<Vec<Clos>> {
        let mut pods = self.fit_each(blocks)?;
        let common = usual(pods.iter().filter_map(|pod| pod.tiers.last()?.count)).unwrap_or(0);
        for count in pods.iter_mut().filter_map(|pod| pod.tiers.last_mut()?.count.as_mut()) {
            let lost = common.saturating_sub(*count);
            if !self.facts.is_plan && lost > 0 && LOST_TOP_SWITCHES * lost <= common {
                *count = common;
            }
        }
        Some(pods)
    }
}

/// Two halls with 16 spines and 63 cables between them should have 64, which is 4 on each spine.
fn whole_rounds(links: u32, pods: &[Clos]) -> u32 {
    let switches = pods[0].tiers.last().and_then(|top| top.count).unwrap_or(1);
    let whole = links.next_multiple_of(switches);
    let are_few_lost = LOST_GLOBAL_LINKS * (whole - links) <= whole;
    if pods.len() < FEWEST_FOR_A_MAJORITY && are_few_lost { whole } else { links }
}
