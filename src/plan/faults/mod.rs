//! Faults, as a sparse overlay on a network's links. Ids stay, and a removed switch stays as a
//! node without links.

mod locate;

use std::collections::HashMap;

pub use locate::apply;

use super::{Link, NodeId};
use crate::units::Rate;

/// A listed link: its ends, and its lane at the first.
type Key = (NodeId, NodeId, u32);

#[derive(Default)]
pub struct Overlay {
    /// The cables of each damaged link that no longer run at their rate, and the rate of each,
    /// which is 0 for a removed one.
    damage: HashMap<Key, Vec<(u32, Rate)>>,
    pub removed_cables: u64,
    pub slowed_cables: u64,
}

fn key(link: &Link) -> Key {
    (link.from, link.to, link.from_lane)
}

impl Overlay {
    pub fn is_empty(&self) -> bool {
        self.damage.is_empty()
    }

    /// Replaces each damaged link of `links` by what is left of it.
    pub fn apply(&self, links: &mut Vec<Link>) {
        for link in std::mem::take(links) {
            let Some(damage) = self.damage.get(&key(&link)) else {
                links.push(link);
                continue;
            };
            let intact = link.cables - damage.len() as u32;
            links.extend((intact > 0).then_some(Link { cables: intact, ..link }));
            links.extend(damage.iter().filter(|(_, rate)| rate.0 > 0).map(|&(_, rate)| Link {
                cables: 1,
                rate,
                ..link
            }));
        }
    }

    fn is_damaged(&self, link: &Link, cable: u32) -> bool {
        self.damage
            .get(&key(link))
            .is_some_and(|damage| damage.binary_search_by_key(&cable, |known| known.0).is_ok())
    }

    /// Lowers one cable of `link` to `rate`, unless it is as slow already.
    fn lower(&mut self, link: &Link, cable: u32, rate: Rate) {
        if rate >= link.rate {
            return;
        }
        // Each accelerator that shares a NIC lists its cable.
        for sharer in 0..link.sharers {
            let damage = self
                .damage
                .entry((NodeId(link.from.0 + sharer), link.to, link.from_lane))
                .or_default();
            let before = match damage.binary_search_by_key(&cable, |known| known.0) {
                Ok(at) => Some(std::mem::replace(&mut damage[at].1, rate))
                    .inspect(|old| damage[at].1 = rate.min(*old)),
                Err(at) => {
                    damage.insert(at, (cable, rate));
                    None
                }
            };
            match (sharer, before.map(|old| old.0 > 0), rate.0 > 0) {
                (0, None, true) => self.slowed_cables += 1,
                (0, None, false) => self.removed_cables += 1,
                (0, Some(true), false) => {
                    (self.slowed_cables, self.removed_cables) =
                        (self.slowed_cables - 1, self.removed_cables + 1)
                }
                _ => {}
            }
        }
    }
}
