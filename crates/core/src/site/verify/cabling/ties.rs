//! Two switches with few cables, which explain as many of them in each other's places.
//!
//! Spines A and B have the same leaves, and two cores each. One uplink of each is down, and both the
//! others lead to B's cores. Either could be B. But if a third spine lacks the core that A leads to,
//! and has a cable to one of A's, then those two cables are swapped, and A is A. One swap is likelier
//! than two misplaced cables.

use index_vec::IndexVec;

use super::planned::PlannedSwitchId;
use super::twins::Twins;
use crate::observe::cabling::{Network, SwitchId};

/// A switch with more has enough right ones to decide.
const MOST_CABLES: usize = 8;

pub struct Exchanger<'a> {
    pub network: &'a Network,
    pub twins: &'a Twins,
    pub planned_as: &'a mut IndexVec<SwitchId, Option<PlannedSwitchId>>,
    pub seen_as: &'a mut IndexVec<PlannedSwitchId, Option<SwitchId>>,
}

/// The greater is the likelier.
#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
struct Merit {
    right_cables: usize,
    swaps: usize,
}

impl Exchanger<'_> {
    /// `open` are the switches that neither a name nor their hosts have identified, in order.
    pub fn prefer_swaps(&mut self, open: &[SwitchId]) {
        for &seen in open.iter().filter(|&&seen| self.network[seen].trunks.len() <= MOST_CABLES) {
            // Those that should have the cables which this one has in their stead.
            let rivals: Vec<_> = self.strays(seen).flat_map(|far| self.due_at(far)).collect();
            for rival in rivals.into_iter().filter(|rival| open.binary_search(rival).is_ok()) {
                let before = self.merit([seen, rival]);
                self.exchange(seen, rival);
                if self.merit([seen, rival]) <= before {
                    self.exchange(seen, rival);
                }
            }
        }
    }

    fn exchange(&mut self, first: SwitchId, second: SwitchId) {
        self.planned_as.swap(first, second);
        if let (Some(a), Some(b)) = (self.planned_as[first], self.planned_as[second]) {
            self.seen_as.swap(a, b);
        }
    }

    fn merit(&self, switches: [SwitchId; 2]) -> Merit {
        let mut merit = Merit::default();
        for seen in switches {
            merit.right_cables += self.neighbours(seen).count() - self.strays(seen).count();
            merit.swaps += self.strays(seen).filter(|&far| self.is_swapped(seen, far)).count();
        }
        merit
    }

    /// Whether a switch that lacks `far` has a stray cable to a neighbour that `seen` should have.
    fn is_swapped(&self, seen: SwitchId, far: PlannedSwitchId) -> bool {
        let Some(switch) = self.planned_as[seen] else { return false };
        self.due_at(far).any(|partner| {
            self.neighbours(partner).all(|neighbour| neighbour != far)
                && self.strays(partner).any(|stray| self.twins.are_linked(switch, stray))
        })
    }

    fn neighbours(&self, seen: SwitchId) -> impl Iterator<Item = PlannedSwitchId> {
        self.network[seen].trunks.iter().filter_map(|trunk| self.planned_as[trunk.far])
    }

    fn strays(&self, seen: SwitchId) -> impl Iterator<Item = PlannedSwitchId> {
        let planned = self.planned_as[seen];
        self.neighbours(seen)
            .filter(move |&far| planned.is_some_and(|switch| !self.twins.are_linked(switch, far)))
    }

    /// The observed switches that should be linked to this one.
    fn due_at(&self, switch: PlannedSwitchId) -> impl Iterator<Item = SwitchId> {
        let classes = &self.twins.neighbourhoods[self.twins.neighbourhood_of[switch]];
        let members = classes.iter().flat_map(|&(class, _)| &self.twins.members[class]);
        members.filter_map(|&member| self.seen_as[member])
    }
}
