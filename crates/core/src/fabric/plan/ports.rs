//! Ports for a switch whose links run at several rates.
//!
//! There are two layouts. In the plain one, every link gets the room of the tier's fastest, so a
//! lane's port is a division. In the packed one, links take ports in order, and each joins the last
//! port of its own rate while that has a free leg; adding a link then moves no earlier one. A tier
//! is packed only where that saves its fullest switch a port.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::SwitchModel;
use crate::topology::{CablesByRate, Port, Tier};
use crate::units::Rate;

/// In tiers, lanes from here up are uplinks, so that their numbers do not move as a block fills.
pub const FIRST_UP_LANE: u32 = 1 << 30;
/// And from here up they are the tier's side ports.
pub const FIRST_SIDE_LANE: u32 = 1 << 31;

/// The port of a lane of a switch in tiers. `down` gives that of a link from below, among such links.
#[inline]
pub fn port_in_tier(tier: &Tier, lane: u32, down: impl FnOnce() -> Option<Port>) -> Port {
    let model = tier.model.as_deref();
    match lane {
        FIRST_SIDE_LANE.. => Port::whole(tier.side_port(lane - FIRST_SIDE_LANE)),
        FIRST_UP_LANE.. => {
            let nth = lane - FIRST_UP_LANE;
            plain_port(model, tier.loads[1].fastest.value, tier.uplink_ports.start, nth)
        }
        _ => {
            let port =
                down().unwrap_or_else(|| plain_port(model, tier.loads[0].fastest.value, 0, lane));
            Port { number: tier.other_port(port.number), ..port }
        }
    }
}

/// The port of the `lane`-th link of `rate` in the plain layout, among ports that start at `first`.
#[inline]
pub fn plain_port(model: Option<&SwitchModel>, rate: Rate, first: u32, lane: u32) -> Port {
    match model.map_or(1, |model| model.links_per_port(rate)) {
        1 => Port::whole(first + lane),
        legs => Port { number: first + lane / legs, leg: Some(lane % legs) },
    }
}

/// Consecutive lanes at one rate.
#[derive(Clone, Copy, Debug)]
pub struct Lanes {
    pub first: u32,
    pub count: u32,
    pub rate: Rate,
}

/// Of a list without a gap.
pub fn count_lanes(list: &[Lanes]) -> u32 {
    list.last().map_or(0, |last| last.first + last.count)
}

/// Appends `count` lanes to a list that has no gap.
pub fn append_lanes(list: &mut Vec<Lanes>, count: u32, rate: Rate) {
    match list.last_mut() {
        Some(last) if last.rate == rate => last.count += count,
        last => {
            let first = last.map_or(0, |last| last.first + last.count);
            list.push(Lanes { first, count, rate });
        }
    }
}

pub fn by_rate(list: &[Lanes]) -> CablesByRate {
    let mut links = CablesByRate::default();
    list.iter().for_each(|lanes| links.add(lanes.rate, lanes.count.into()));
    links
}

/// What each of `switches` gets if `places` are dealt round them in turn. A switch differs from the one
/// before it only where the deal of some rate starts or ends, so only those are given, by their index.
pub fn dealt(places: &[Lanes], switches: u32) -> impl Iterator<Item = (u32, Vec<Lanes>)> {
    let ends = places.iter().map(|places| (places.first + places.count) % switches);
    BTreeSet::from_iter(ends.chain([0])).into_iter().map(move |index| {
        let dealt_before = |place: u32| place.saturating_sub(index).div_ceil(switches);
        let mut lanes = Vec::new();
        for places in places {
            let count = dealt_before(places.first + places.count) - dealt_before(places.first);
            if count > 0 {
                append_lanes(&mut lanes, count, places.rate);
            }
        }
        (index, lanes)
    })
}

/// The packed layout of one switch.
#[derive(Default)]
pub struct PackedPorts {
    /// By first lane.
    stretches: Vec<Stretch>,
}

/// Consecutive lanes on consecutive legs.
struct Stretch {
    first_lane: u32,
    first_port: u32,
    first_leg: u32,
    legs: u32,
}

impl PackedPorts {
    /// Gives out ports in the order of `list`.
    pub fn new(model: &SwitchModel, list: &[Lanes]) -> Self {
        let mut stretches = Vec::new();
        let mut next_port = 0;
        // For each rate, the next free leg on a port that is in use.
        let mut open = BTreeMap::<Rate, Port>::new();
        for &Lanes { mut first, mut count, rate } in list {
            let legs = model.links_per_port(rate);
            if let Some(Port { number, leg: Some(leg) }) = open.remove(&rate) {
                let taken = count.min(legs - leg);
                let rest = Port { number, leg: Some(leg + taken) };
                open.extend((leg + taken < legs).then_some((rate, rest)));
                let stretch =
                    Stretch { first_lane: first, first_port: number, first_leg: leg, legs };
                stretches.extend((taken > 0).then_some(stretch));
                first += taken;
                count -= taken;
            }
            if count > 0 {
                let first_port = next_port;
                stretches.push(Stretch { first_lane: first, first_port, first_leg: 0, legs });
                next_port += count.div_ceil(legs);
                let rest = Port { number: next_port - 1, leg: Some(count % legs) };
                open.extend((count % legs > 0).then_some((rate, rest)));
            }
        }
        stretches.sort_by_key(|stretch| stretch.first_lane);
        Self { stretches }
    }

    pub fn port(&self, lane: u32) -> Port {
        let at = self.stretches.partition_point(|stretch| stretch.first_lane <= lane) - 1;
        let Stretch { first_lane, first_port, first_leg, legs } = self.stretches[at];
        let leg = first_leg + lane - first_lane;
        Port { number: first_port + leg / legs, leg: (legs > 1).then_some(leg % legs) }
    }
}
