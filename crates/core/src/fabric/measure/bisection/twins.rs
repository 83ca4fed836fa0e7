//! Labels under which switches are merged.
//!
//! Merging any switches leaves only real cuts. Colour refinement goes on to split the labels until
//! the switches of one have equal capacity to each host and to each other label. Averaging a least
//! cut over such switches costs nothing, so then a least cut survives the merging too.

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::quality::FixedState;

use crate::topology::{Arrangement, Topology, View};

/// A fabric in tiers needs a round for each at most. Each round is a pass over the links.
const MOST_ROUNDS: usize = 8;

pub struct Labels {
    /// By switch, from 0.
    pub of_switch: Vec<u32>,
    pub count: u32,
}

impl Labels {
    fn from_keys<K: std::hash::Hash + Eq>(keys: impl Iterator<Item = K>) -> Self {
        let mut labels = HashMap::default();
        let label = |key| {
            let next = labels.len() as u32;
            *labels.entry(key).or_insert(next)
        };
        let of_switch = keys.map(label).collect();
        Self { of_switch, count: labels.len() as u32 }
    }

    /// One for each block of a tier, over all its planes.
    pub fn by_block(topology: &Topology) -> Self {
        let has_blocks = !matches!(topology.structure().arrangement, Arrangement::Irregular);
        let places = (0..topology.switches()).map(|switch| topology.place(switch));
        Self::from_keys(places.map(|place| has_blocks.then_some((place.tier as u32, place.block))))
    }

    pub fn refined(&self, topology: &Topology, view: View) -> Self {
        let mut labels = Self { of_switch: self.of_switch.clone(), count: self.count };
        for _ in 0..MOST_ROUNDS {
            if labels.count == topology.switches() {
                return labels;
            }
            let split = labels.split(topology, view);
            if split.count == labels.count {
                return labels;
            }
            labels = split;
        }
        Self { of_switch: (0..topology.switches()).collect(), count: topology.switches() }
    }

    /// A switch's signature is the sum, over its links, of the rate times a 64-bit hash of the host
    /// or label at the far end.
    fn split(&self, topology: &Topology, view: View) -> Self {
        let hash = |is_host: bool, number: u32| {
            u128::from(FixedState::default().hash_one((is_host, number)))
        };
        let of_label = |switch: u32| hash(false, self.of_switch[switch as usize]);
        let mut signatures = vec![0u128; self.of_switch.len()];
        let mut add = |switch: u32, rate: u128, far_end: u128| {
            let signature = &mut signatures[switch as usize];
            *signature = signature.wrapping_add(rate.wrapping_mul(far_end));
        };
        let mut stream = topology.stream(view).folded();
        while let Some(step) = stream.next_device() {
            let from = topology.switch_number(step.device);
            let from_hash = match (&step.endpoint, from) {
                (Some(endpoint), _) => hash(true, super::units::host_of(topology, endpoint)),
                (None, from) => from.map_or(0, of_label),
            };
            for link in step.links {
                let Some(to) = topology.switch_number(link.to) else { continue };
                add(to, link.total_rate().0, from_hash);
                if let Some(from) = from {
                    add(from, link.total_rate().0, of_label(to));
                }
            }
        }
        let folded = signatures.into_iter().map(|sum| FixedState::default().hash_one(sum));
        Self::from_keys(self.of_switch.iter().copied().zip(folded))
    }
}
