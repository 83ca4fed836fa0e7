//! What a dragonfly's switches carry from the hosts, where their links run at several rates.
//!
//! A group's host ports are dealt round its switches, so a switch differs from the one before it
//! only where the deal of some rate starts or ends.

use std::collections::BTreeSet;

use super::groups::Group;
use crate::plan::ports::{Lanes, append_lanes};

/// The switches of one group, from this one up to the next `HostLinks`.
pub struct HostLinks {
    pub first_switch: u32,
    pub lanes: Vec<Lanes>,
}

pub fn distinct_switches(group: &Group) -> impl Iterator<Item = HostLinks> {
    let ends = group.places.iter().map(|places| (places.first + places.count) % group.switches);
    BTreeSet::from_iter(ends.chain([0])).into_iter().map(|index| {
        let dealt_before = |place: u32| place.saturating_sub(index).div_ceil(group.switches);
        let mut lanes = Vec::new();
        for places in &group.places {
            let count = dealt_before(places.first + places.count) - dealt_before(places.first);
            if count > 0 {
                append_lanes(&mut lanes, count, places.rate);
            }
        }
        HostLinks { first_switch: group.first_switch + index, lanes }
    })
}
