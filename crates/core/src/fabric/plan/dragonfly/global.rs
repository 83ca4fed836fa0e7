//! How many global links a group has, and where each ends. Every group numbers its own from 0.

use std::ops::Range;

use super::groups::Group;
use crate::diagnostic::{Diagnostic, words};
use crate::model;
use crate::plan::Site;
use crate::topology::check_size;

pub struct GlobalLinks {
    groups: u32,
    /// Between every two groups.
    pub per_pair: u32,
    /// Each group's further ones.
    extra: u32,
}

/// The other end of a global link.
pub struct FarEnd {
    pub groups_ahead: u32,
    /// Its number in that group.
    pub nth: u32,
}

impl GlobalLinks {
    pub fn plan(
        rules: &model::Dragonfly,
        groups: &[Group],
        site: &Site,
    ) -> Result<Self, Diagnostic> {
        let peers = groups.len() as u64 - 1;
        let stated = rules.global_links.map(|links| u64::from(links.value));
        let smallest = groups.iter().map(|group| u64::from(group.switches)).min().unwrap_or(0);
        let mut per_group = peers * stated.unwrap_or(1);
        if let Some(ports) = rules.global_ports
            && peers > 0
        {
            let (available, links) = (smallest * u64::from(ports.value), stated.unwrap_or(1));
            if per_group > available {
                let message = format!(
                    "each group needs {peers} x {links} = {per_group} global links, but its switches have {smallest} x {} = {available}",
                    ports.value
                );
                let stated_at = rules.global_links.map_or(site.span, |links| links.span);
                let help = format!("at most {} fit", words::count(available / links + 1, "group"));
                return Err(Diagnostic::error("capacity::global-links", message)
                    .label(stated_at, format!("{links} to each of {peers} groups"))
                    .label(ports.span, format!("{} on each switch", ports.value))
                    .shortage(per_group, available)
                    .help(help));
            }
            if stated.is_none() {
                // An odd number of groups cannot pair up an odd number of ports each.
                per_group = available - available * (peers + 1) % 2;
            }
        }
        let mesh = |group: &Group| u128::from(group.switches) * u128::from(group.switches - 1) / 2;
        let local = groups.iter().map(mesh).sum::<u128>() * u128::from(rules.local_links);
        check_size(0, local + u128::from(per_group) * u128::from(peers + 1) / 2, site.span)?;
        Ok(Self {
            groups: groups.len() as u32,
            per_pair: (per_group / peers.max(1)) as u32,
            extra: (per_group % peers.max(1)) as u32,
        })
    }

    pub fn per_group(&self) -> u32 {
        self.regular() + self.extra
    }

    fn regular(&self) -> u32 {
        (self.groups - 1) * self.per_pair
    }

    /// Links that are sure to end at least `distance` groups ahead.
    pub fn past(&self, distance: u32) -> Range<u32> {
        (distance - 1) * self.per_pair..self.regular()
    }

    #[inline]
    pub fn far_end(&self, nth: u32) -> FarEnd {
        let Self { groups, per_pair, .. } = *self;
        let far = |groups_ahead, nth| FarEnd { groups_ahead, nth };
        match nth.checked_sub(self.regular()) {
            None => {
                let ahead = nth / per_pair + 1;
                far(ahead, (groups - ahead - 1) * per_pair + nth % per_pair)
            }
            // Further links go to the nearest groups on each side, and an odd one straight across.
            Some(extra) if extra ^ 1 >= self.extra => far(groups / 2, nth),
            Some(extra) if extra % 2 == 0 => far(extra / 2 + 1, nth + 1),
            Some(extra) => far(groups - extra / 2 - 1, nth - 1),
        }
    }
}
