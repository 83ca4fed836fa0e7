//! Faults, as a sparse mask over a topology's cables. Ids stay, and a removed switch stays as a
//! device without links.

mod locate;
mod targets;

use std::collections::{BTreeMap, BTreeSet};

pub use targets::{apply, draw};

use super::{CableId, ClassId, DeviceId, Link};
use crate::units::Rate;

#[derive(Clone, Default)]
pub struct FaultMask {
    /// For each device that a damaged cable starts at, those cables in the order of their ids.
    damage: BTreeMap<DeviceId, Vec<Damage>>,
    /// Those that a fault removes by their names. Any other is still there without its cables.
    pub removed_endpoints: BTreeSet<DeviceId>,
    pub removed_cables: u64,
    pub slowed_cables: u64,
    pub damaged_classes: BTreeSet<ClassId>,
    pub removed_by_class: BTreeMap<ClassId, u64>,
}

#[derive(Clone)]
pub struct Damage {
    pub cable: CableId,
    /// 0 for a removed cable.
    pub rate: Rate,
}

impl FaultMask {
    pub fn is_empty(&self) -> bool {
        self.damage.is_empty()
    }

    /// The cable of a shared NIC comes once for each of its accelerators.
    pub fn damaged(&self) -> impl Iterator<Item = &Damage> {
        self.damage.values().flatten()
    }

    /// Only the damage to some cables.
    pub fn only(&self, is_kept: impl Fn(CableId) -> bool) -> Self {
        let mut mask = Self::default();
        for damage in self.damaged().filter(|damage| is_kept(damage.cable)) {
            mask.damage.entry(damage.cable.from).or_default().push(damage.clone());
            mask.count(damage.cable.class, damage.rate);
        }
        mask
    }

    /// The first device, from this one on, that a damaged cable starts at.
    pub(super) fn next_damaged(&self, from: DeviceId) -> Option<DeviceId> {
        self.damage.range(from..).next().map(|(&device, _)| device)
    }

    /// What is left of a cable's rate, if a fault lowers it.
    pub(super) fn rate_of(&self, cable: CableId) -> Option<Rate> {
        let damage = self.damage.get(&cable.from)?;
        Some(damage[damage.binary_search_by_key(&cable, |known| known.cable).ok()?].rate)
    }

    /// Replaces each of the links that start at `device` by what is left of it.
    pub(super) fn apply(&self, device: DeviceId, links: &mut Vec<Link>) {
        let damage = &self.damage[&device];
        let mut at = 0;
        while let Some(&link) = links.get(at) {
            let first = damage.partition_point(|known| known.cable < link.cable(0));
            let hits = damage[first..].iter().take_while(|hit| hit.cable < link.cable(link.cables));
            let intact = link.cables - hits.clone().count() as u32;
            if intact == link.cables {
                at += 1;
                continue;
            }
            let slowed = hits.filter(|hit| hit.rate.0 > 0);
            let slowed = slowed.map(|hit| Link { cables: 1, rate: hit.rate, ..link });
            let rest = (intact > 0).then_some(Link { cables: intact, ..link });
            let later = links.len() - at - 1;
            links.splice(at..=at, rest.into_iter().chain(slowed));
            at = links.len() - later;
        }
    }

    /// Counts a cable that falls to `rate`.
    fn count(&mut self, class: ClassId, rate: Rate) {
        self.damaged_classes.insert(class);
        if rate.0 == 0 {
            self.removed_cables += 1;
            *self.removed_by_class.entry(class).or_default() += 1;
        } else {
            self.slowed_cables += 1;
        }
    }

    /// Lowers the `nth` cable of `link` to `rate`, unless it is as slow already.
    fn lower(&mut self, link: &Link, nth: u32, rate: Rate) {
        let before = self.rate_of(link.cable(nth));
        if rate >= before.unwrap_or(link.rate) {
            return;
        }
        self.slowed_cables -= u64::from(before.is_some());
        self.count(link.class, rate);
        // Each accelerator that shares a NIC lists its cable.
        for from in (0..link.sharers).map(|sharer| link.from.plus(sharer)) {
            let cable = CableId { from, ..link.cable(nth) };
            let damage = self.damage.entry(from).or_insert_with(|| Vec::with_capacity(1));
            match damage.binary_search_by_key(&cable, |known| known.cable) {
                Ok(at) => damage[at].rate = rate,
                Err(at) => damage.insert(at, Damage { cable, rate }),
            }
        }
    }
}
