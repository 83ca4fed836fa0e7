//! Ports for a switch whose links run at several rates.
//!
//! There are two layouts. In the plain one, every link gets the room of the tier's fastest, so a
//! lane's port is a division. In the packed one, links take ports in order, and each joins the last
//! port of its own rate while that has a free leg; adding a link then moves no earlier one. A tier
//! is packed only where that saves its fullest switch a port.

use std::collections::BTreeMap;

use crate::model::SwitchModel;
use crate::topology::{CablesByRate, Port};
use crate::units::Rate;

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
