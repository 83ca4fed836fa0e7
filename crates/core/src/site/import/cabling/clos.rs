//! The Clos rules that one block, and all under it, would follow if it were whole.
//!
//! Suppose that a block of level 1 has 16 spines in 4 stripes, and that most spines have 2 cables to
//! each leaf below them. Its tier is then `count=16 stripes=4 links=2`, whatever a few spines lack.

use super::blocks::BlockId;
use super::columns::Columns;
use super::draft::{Clos, Model, Tier};
use super::fitter::Fitter;
use super::majority::undamaged;
use super::roster;
use crate::observe::cabling::{SwitchId, Trunk};
use crate::units::{split_number, usual};

/// Uplinks keep to their own ports if those span at most one more in so many.
const UPLINK_SLACK: u32 = 4;

impl Fitter<'_> {
    pub fn fit(&self, top: BlockId) -> Option<Clos> {
        let columns = self.columns(top)?;
        let height = self.forest.blocks[top].level;
        // By level, from 1: the most lower blocks in one of its blocks.
        let mut groups = Vec::new();
        for level in 1..=height {
            let blocks = self.forest.under(top, level).into_iter();
            groups.push(blocks.map(|block| self.children(block, &columns).len() as u32).max()?);
        }
        let roster = roster::seat(self, &self.rows(top, &groups, &columns, true), &columns)?;
        let mut tiers = vec![Tier { down: Some(roster.down), ..Tier::default() }];
        for level in 1..=height {
            let group = if level < height { Some(groups[level - 1]) } else { None };
            tiers.push(Tier { group, ..self.tier(top, level, columns.planes)? });
        }
        for (level, tier) in tiers.iter_mut().enumerate() {
            let switches = self.switches(top, level);
            tier.model = self.model(&switches);
            tier.first_uplink = self.first_uplink(&switches, level);
        }
        let Columns { planes, rails, ports, .. } = columns;
        Some(Clos { planes, rails, ports, tiers, seats: roster.seats, inferred: roster.inferred })
    }

    fn switches(&self, top: BlockId, level: usize) -> Vec<SwitchId> {
        let blocks = |level| self.forest.blocks_under(top, level);
        let mut switches: Vec<_> =
            blocks(level).flat_map(|block| &block.switches).copied().collect();
        if level == 0 {
            switches.extend(blocks(1).flat_map(|block| &block.bare_leaves));
        }
        switches
    }

    /// The lower blocks of a block. `None` stands for one of leaves that hold no host.
    fn children(&self, block: BlockId, columns: &Columns) -> Vec<Option<BlockId>> {
        let blocks = &self.forest.blocks;
        let bare_leaves = blocks[block].bare_leaves.len();
        // Leaves of hosts that no rule seats, such as storage, are no block of these rules.
        let has_rule = |host| columns.nics.contains_key(&self.kinds.of_host[host]);
        let is_seated = |child: &BlockId| blocks[*child].hosts.iter().any(has_rule);
        let mut children: Vec<_> =
            blocks[block].children.iter().copied().filter(is_seated).map(Some).collect();
        if bare_leaves > 0 {
            let leaves: usize =
                children.iter().flatten().map(|&child| blocks[child].switches.len()).sum();
            let whole_blocks = (leaves + bare_leaves) / columns.count as usize;
            children.resize(whole_blocks.max(children.len()), None);
        }
        children
    }

    /// The blocks of leaves in order. Only the last group may be short, so the shortest goes last, and
    /// any other is padded.
    fn rows(
        &self,
        block: BlockId,
        groups: &[u32],
        columns: &Columns,
        is_last: bool,
    ) -> Vec<Option<BlockId>> {
        let level = self.forest.blocks[block].level;
        if level == 0 {
            return vec![Some(block)];
        }
        let mut children = self.children(block, columns);
        if level > 1 {
            let is_short =
                |child: BlockId| self.children(child, columns).len() < groups[level - 2] as usize;
            children.sort_by_cached_key(|child| child.is_none_or(is_short));
        }
        let mut rows = Vec::new();
        for (nth, child) in children.iter().enumerate() {
            let is_last = is_last && nth + 1 == children.len();
            match child {
                Some(child) => rows.extend(self.rows(*child, groups, columns, is_last)),
                None => rows.push(None),
            }
        }
        if !is_last {
            let full = groups[..level].iter().product::<u32>() as usize;
            rows.resize(full.min(self.network.switches.len()), None);
        }
        rows
    }

    /// Without its `group`.
    pub fn tier(&self, top: BlockId, level: usize, planes: u32) -> Option<Tier> {
        let forest = &self.forest;
        let blocks = Vec::from_iter(forest.blocks_under(top, level));
        let ids = blocks.iter().flat_map(|block| &block.stripes);
        let stripes: Vec<_> = ids.map(|&stripe| &forest.stripes[stripe]).collect();
        let is_below = |far: SwitchId| forest.levels[far] == Some(level - 1);
        let switches = || stripes.iter().copied().flatten().map(|&switch| &self.network[switch]);
        let bundles = switches().flat_map(|switch| switch.neighbours(is_below));
        let links = usual(bundles.map(|(_, cables)| cables))?;
        let downlinks =
            switches().flat_map(|switch| &switch.trunks).filter(|trunk| is_below(trunk.far));
        let speed = usual(downlinks.filter_map(|trunk| trunk.rate));
        let in_a_stripe = match stripes[..] {
            [only] => self.with_dead_switches(only, level, links).unwrap_or(only.len() as u32),
            _ => undamaged(stripes.iter().map(|stripe| stripe.len() as u32))?,
        };
        let stripes =
            usual(blocks.iter().map(|block| block.stripes.len() as u32))?.div_ceil(planes);
        Some(Tier { count: Some(stripes * in_a_stripe), stripes, links, speed, ..Tier::default() })
    }

    /// A lone stripe has no other to be compared with. If it has spine1, spine2 and spine4, on the
    /// ports 21, 22 and 24 of the leaves, both a number and a free port are skipped, and spine3 is dead.
    fn with_dead_switches(&self, stripe: &[SwitchId], level: usize, links: u32) -> Option<u32> {
        let numbers = stripe.iter().map(|&switch| split_number(&self.network[switch].name).1);
        let numbers: Vec<u32> = numbers.collect::<Option<_>>()?;
        let by_names = (numbers.iter().max()? - numbers.iter().min()?).checked_add(1)?;
        let span = |lower: SwitchId| {
            let [first, last] = self.uplink_ports(lower, level - 1)?;
            let ports = self.network[lower].ports_in_use.iter();
            let positions = ports.filter_map(|port| self.facts.position(port));
            let in_use = positions.filter(|position| (first..=last).contains(position)).count();
            (in_use == self.uplinks(lower, level - 1).count()).then_some(last - first + 1)
        };
        let by_ports = usual(self.forest.at_level(level - 1).map(span))??;
        let is_likely = (stripe.len()..2 * stripe.len()).contains(&(by_names as usize));
        (!self.facts.is_plan && is_likely && by_names.checked_mul(links) == Some(by_ports))
            .then_some(by_names)
    }

    pub fn uplinks(&self, switch: SwitchId, level: usize) -> impl Iterator<Item = &Trunk> {
        let trunks = self.network[switch].trunks.iter();
        trunks.filter(move |trunk| self.forest.levels[trunk.far] == Some(level + 1))
    }

    /// The lowest and the highest, from 0.
    fn uplink_ports(&self, switch: SwitchId, level: usize) -> Option<[u32; 2]> {
        let ports =
            || self.uplinks(switch, level).filter_map(|trunk| self.facts.position(&trunk.port));
        Some([ports().min()?, ports().max()?])
    }

    /// From 1, if most switches keep their uplinks on the same ports, clear of the others.
    fn first_uplink(&self, switches: &[SwitchId], level: usize) -> Option<u32> {
        let spans: Vec<_> =
            switches.iter().filter_map(|&switch| self.uplink_ports(switch, level)).collect();
        let first = usual(spans.iter().map(|[first, _]| *first))?;
        let last = usual(spans.iter().map(|[_, last]| *last))?;
        let uplinks =
            undamaged(switches.iter().map(|&switch| self.uplinks(switch, level).count() as u32))?;
        (last.checked_sub(first)? < uplinks + uplinks / UPLINK_SLACK).then_some(first + 1)
    }

    /// Only InfiniBand tells how many ports a switch has.
    pub fn model(&self, switches: &[SwitchId]) -> Option<Model> {
        let switches = || switches.iter().map(|&switch| &self.network[switch]);
        let of_nics =
            switches().flat_map(|switch| &switch.nics).map(|&nic| self.network.rate_of(nic));
        let of_trunks = switches().flat_map(|switch| &switch.trunks).map(|trunk| trunk.rate);
        Some(Model {
            name: usual(switches().map(|switch| &switch.model))?.clone(),
            ports: usual(switches().map(|switch| switch.ports))?.filter(|&ports| ports > 0)?,
            speed: of_nics.chain(of_trunks).max()??,
        })
    }
}
