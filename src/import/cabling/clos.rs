//! The Clos rules that one block, and all under it, would follow if it were whole.

use super::columns::Columns;
use super::draft::{Clos, Model, Tier};
use super::fitter::Fitter;
use super::majority::undamaged;
use super::roster;
use super::site::Trunk;
use crate::observe::cabling::DeviceKind;
use crate::units::{Rate, split_number, usual};

impl Fitter<'_> {
    pub fn fit(&self, top: usize) -> Option<Clos> {
        let columns = self.columns(top)?;
        let height = self.forest.blocks[top].level;
        let groups: Vec<u32> = (1..=height)
            .map(|level| {
                self.forest
                    .under(top, level)
                    .into_iter()
                    .map(|block| self.children(block, &columns).len() as u32)
                    .max()
            })
            .collect::<Option<_>>()?;
        let roster = roster::seat(self, &self.rows(top, &groups, &columns, true), &columns)?;
        let mut tiers = vec![Tier { down: Some(roster.down), ..Tier::default() }];
        for level in 1..=height {
            let group = Some(groups[level - 1]).filter(|_| level < height);
            tiers.push(Tier { group, ..self.tier(top, level, columns.planes)? });
        }
        for (level, tier) in tiers.iter_mut().enumerate() {
            let switches = self.switches(top, level);
            (tier.model, tier.first_uplink) =
                (self.model(&switches), self.first_uplink(&switches, level));
        }
        let Columns { planes, rails, ports, .. } = columns;
        Some(Clos { planes, rails, ports, tiers, seats: roster.seats, inferred: roster.inferred })
    }

    fn switches(&self, top: usize, level: usize) -> Vec<usize> {
        let blocks = |level| {
            self.forest.under(top, level).into_iter().map(|block| &self.forest.blocks[block])
        };
        let bare = blocks(1).filter(|_| level == 0).flat_map(|block| &block.bare_leaves);
        blocks(level).flat_map(|block| &block.switches).chain(bare).copied().collect()
    }

    /// The lower blocks of a block. `None` stands for one of leaves that hold no host.
    fn children(&self, block: usize, columns: &Columns) -> Vec<Option<usize>> {
        let (blocks, own) = (&self.forest.blocks, &self.forest.blocks[block]);
        let is_seated = |host: &usize| {
            self.kinds.of_host[*host].is_some_and(|kind| columns.systems.contains_key(&kind))
        };
        // Leaves of hosts that no rule seats, such as storage, are no block of these rules.
        let seated: Vec<usize> = own
            .children
            .iter()
            .copied()
            .filter(|&child| blocks[child].hosts.iter().any(is_seated))
            .collect();
        let leaves: u32 = seated.iter().map(|&child| blocks[child].switches.len() as u32).sum();
        let whole_blocks =
            (leaves + own.bare_leaves.len() as u32 + columns.count / 2) / columns.count;
        let empty = if !own.bare_leaves.is_empty() {
            (whole_blocks as usize).saturating_sub(seated.len())
        } else {
            0
        };
        seated.into_iter().map(Some).chain(std::iter::repeat_n(None, empty)).collect()
    }

    /// The blocks of leaves in order. Only the last group may be short, so any other is padded.
    fn rows(
        &self,
        block: usize,
        groups: &[u32],
        columns: &Columns,
        is_last: bool,
    ) -> Vec<Option<usize>> {
        let level = self.forest.blocks[block].level;
        if level == 0 {
            return vec![Some(block)];
        }
        let (mut children, full) =
            (self.children(block, columns), groups[..level].iter().product::<u32>() as usize);
        if level > 1 {
            let is_short = |child: usize| {
                4 * self.children(child, columns).len() < 3 * groups[level - 2] as usize
            };
            children.sort_by_cached_key(|child| child.is_none_or(is_short));
        }
        let count = children.len();
        let own = |(nth, child): (usize, Option<usize>)| {
            child.map_or(vec![None], |child| {
                self.rows(child, groups, columns, is_last && nth + 1 == count)
            })
        };
        let mut rows: Vec<_> = children.into_iter().enumerate().flat_map(own).collect();
        if !is_last {
            rows.resize(full.min(self.site.switches.len()), None);
        }
        rows
    }

    /// Without its `group`.
    pub fn tier(&self, top: usize, level: usize, planes: u32) -> Option<Tier> {
        let (forest, blocks) = (self.forest, self.forest.under(top, level));
        let stripes = || {
            blocks
                .iter()
                .flat_map(|&block| &forest.blocks[block].stripes)
                .map(|&stripe| &forest.stripes[stripe].switches)
        };
        let in_a_block =
            usual(blocks.iter().map(|&block| forest.blocks[block].stripes.len() as u32))?;
        let is_below = |far: usize| forest.levels[far] == Some(level - 1);
        let switches = || stripes().flatten().map(|&switch| &self.site.switches[switch]);
        let links = usual(
            switches().flat_map(|switch| switch.neighbours(is_below)).map(|(_, cables)| cables),
        )?;
        let speed = usual(
            switches()
                .flat_map(|switch| &switch.trunks)
                .filter(|trunk| is_below(trunk.far))
                .filter_map(|trunk| trunk.rate),
        );
        let seen = undamaged(stripes().map(|stripe| stripe.len() as u32))?;
        let per_stripe = stripes()
            .next()
            .and_then(|stripe| self.with_dead_switches(stripe, level, links))
            .filter(|_| stripes().count() == 1)
            .unwrap_or(seen);
        let stripes = in_a_block.div_ceil(planes);
        Some(Tier { count: Some(stripes * per_stripe), stripes, links, speed, ..Tier::default() })
    }

    /// A lone stripe has no other to be compared with. A switch of it is dead if both its number and
    /// its ports on the lower switches are skipped.
    fn with_dead_switches(&self, stripe: &[usize], level: usize, links: u32) -> Option<u32> {
        let numbers: Vec<u32> = stripe
            .iter()
            .map(|&switch| split_number(&self.site.switches[switch].device.name).1)
            .collect::<Option<_>>()?;
        let by_names = (numbers.iter().max()? - numbers.iter().min()?).checked_add(1)?;
        let spans =
            self.forest.at_level(level - 1).filter_map(|lower| self.uplink_ports(lower, level - 1));
        let by_ports = usual(spans.map(|(first, last)| last - first + 1))?;
        (by_names.checked_mul(links) == Some(by_ports)
            && (stripe.len()..2 * stripe.len()).contains(&(by_names as usize)))
        .then_some(by_names)
    }

    pub fn uplinks(&self, switch: usize, level: usize) -> impl Iterator<Item = &Trunk> {
        self.site.switches[switch]
            .trunks
            .iter()
            .filter(move |trunk| self.forest.levels[trunk.far] == Some(level + 1))
    }

    /// The lowest and the highest.
    fn uplink_ports(&self, switch: usize, level: usize) -> Option<(u32, u32)> {
        let ports = || self.uplinks(switch, level).filter_map(|trunk| trunk.port);
        ports().min().zip(ports().max())
    }

    /// From 1, if most switches keep their uplinks on the same ports, clear of the others.
    fn first_uplink(&self, switches: &[usize], level: usize) -> Option<u32> {
        let ports: Vec<_> =
            switches.iter().filter_map(|&switch| self.uplink_ports(switch, level)).collect();
        let (first, last) =
            (usual(ports.iter().map(|own| own.0))?, usual(ports.iter().map(|own| own.1))?);
        let uplinks =
            undamaged(switches.iter().map(|&switch| self.uplinks(switch, level).count() as u32))?;
        (last.checked_sub(first)? < uplinks + uplinks / 4).then_some(first + 1)
    }

    /// Only InfiniBand tells how many ports a switch has.
    pub fn model(&self, switches: &[usize]) -> Option<Model> {
        let own = || switches.iter().map(|&switch| &self.site.switches[switch]);
        let ports = own().map(|switch| {
            if let DeviceKind::Switch { ports } = switch.device.kind { ports } else { 0 }
        });
        let nics = own().flat_map(|switch| &switch.hosts).map(|&host| self.site.hosts[host].rate());
        let speed: Rate =
            own().flat_map(|switch| &switch.trunks).map(|trunk| trunk.rate).chain(nics).max()??;
        Some(Model {
            name: usual(own().map(|switch| &switch.device.model))?.clone(),
            ports: usual(ports).filter(|&ports| ports > 0)?,
            speed,
        })
    }
}
