//! What the leaves carry from below, where the hosts' links run at several rates.
//!
//! Hosts fill the leaves of each side in order, so a leaf differs from the one before it only where
//! the rate changes. Only those leaves are looked at, which keeps this arithmetic.

use std::collections::BTreeSet;

use crate::diagnostic::Spanned;
use crate::model::SwitchModel;
use crate::plan::ports::{Lanes, PackedPorts, by_rate};
use crate::topology::{CablesByRate, LinkRole, Load, Port};
use crate::units::Rate;

/// The places of one side, which are the same in every plane and on every rail.
#[derive(Clone, Default)]
pub struct Side {
    /// Of active hosts and empty slots.
    pub hosts: Vec<Lanes>,
    pub standby: Vec<Lanes>,
}

/// The hosts' links, in the order in which they fill the leaves.
pub struct Seating {
    pub sides: Vec<Side>,
    pub fastest: Spanned<Rate>,
    /// Of those of active hosts and empty slots.
    pub slowest: Rate,
}

/// The lanes of a leaf.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct LeafSize {
    pub down: u32,
    pub spare: u32,
}

/// The leaves of one side, from one block up to that of the next `Leaf`.
struct Leaf {
    side: u32,
    first_block: u32,
    /// Of active hosts and empty slots.
    hosts: Vec<Lanes>,
    standby: Vec<Lanes>,
}

/// What the fullest leaf carries from below.
pub struct LeafLoad {
    /// Spares included.
    pub links: Load,
    pub is_packed: bool,
    /// Of the leaf that has the highest, spares excluded.
    pub rate: Rate,
}

/// The lanes that the `block`-th leaf takes of `places`, where each leaf takes `width`.
fn share(places: &[Lanes], block: u32, width: u32, first_lane: u32) -> Vec<Lanes> {
    let start = u64::from(block) * u64::from(width);
    let end = start + u64::from(width);
    let bounds = |lanes: &Lanes| u64::from(lanes.first)..u64::from(lanes.first + lanes.count);
    let from = places.partition_point(|lanes| bounds(lanes).end <= start);
    let part_taken = |lanes: &Lanes| {
        let within = bounds(lanes).start.max(start)..bounds(lanes).end.min(end);
        let count = within.end.checked_sub(within.start).filter(|&count| count > 0)? as u32;
        Some(Lanes { first: first_lane + (within.start - start) as u32, count, rate: lanes.rate })
    };
    places[from..].iter().map_while(part_taken).collect()
}

fn distinct_leaves(seating: &Seating, size: LeafSize) -> impl Iterator<Item = Leaf> {
    let changes = |places: &[Lanes], width: u32| -> Vec<u32> {
        let ends = places.iter().filter_map(|lanes| (lanes.first + lanes.count).checked_div(width));
        ends.flat_map(|block| [block, block + 1]).collect()
    };
    (0..).zip(&seating.sides).flat_map(move |(side, Side { hosts, standby })| {
        let blocks = [vec![0], changes(hosts, size.down), changes(standby, size.spare)];
        BTreeSet::from_iter(blocks.concat()).into_iter().map(move |first_block| Leaf {
            side,
            first_block,
            hosts: share(hosts, first_block, size.down, 0),
            standby: share(standby, first_block, size.spare, size.down),
        })
    })
}

impl Leaf {
    /// A spare that no standby host takes keeps room for the leaf's fastest link.
    fn links(&self, spare: u32) -> CablesByRate {
        let mut links = by_rate(&[&self.hosts[..], &self.standby].concat());
        let unused = u64::from(spare).saturating_sub(by_rate(&self.standby).count());
        if let Some(fastest) = links.rates().max() {
            links.add(fastest, unused);
        }
        links
    }
}

/// No leaf counts as less than a full one of the slowest hosts, since blocks are built whole.
pub fn fullest(seating: &Seating, size: LeafSize, model: Option<&SwitchModel>) -> LeafLoad {
    let lanes = u64::from(size.down) + u64::from(size.spare);
    let plain = Load::uniform(LinkRole::Down, lanes, seating.fastest);
    let mut packed = Load { links: CablesByRate::default(), ..plain.clone() };
    packed.links.add(seating.slowest, lanes);
    let mut rate = seating.slowest.times(size.down);
    if seating.slowest != seating.fastest.value {
        for leaf in distinct_leaves(seating, size) {
            rate = rate.max(by_rate(&leaf.hosts).total_rate());
            let load = Load { links: leaf.links(size.spare), ..plain.clone() };
            if load.ports(model) > packed.ports(model) {
                packed = load;
            }
        }
    }
    let is_packed = packed.ports(model) < plain.ports(model);
    LeafLoad { links: if is_packed { packed } else { plain }, is_packed, rate }
}

/// The ports of every leaf's links from below, in the packed layout.
pub struct PackedLeaves {
    /// By side and first block.
    leaves: Vec<([u32; 2], PackedPorts)>,
}

impl PackedLeaves {
    pub fn new(seating: &Seating, size: LeafSize, model: &SwitchModel) -> Self {
        // Standby hosts go first, so that further active hosts do not move their cables.
        let pack = |leaf: Leaf| {
            let ports = PackedPorts::new(model, &[leaf.standby, leaf.hosts].concat());
            ([leaf.side, leaf.first_block], ports)
        };
        Self { leaves: distinct_leaves(seating, size).map(pack).collect() }
    }

    pub fn port(&self, side: u32, block: u32, lane: u32) -> Port {
        let after = self.leaves.partition_point(|(first, _)| *first <= [side, block]);
        self.leaves[after - 1].1.port(lane)
    }
}
