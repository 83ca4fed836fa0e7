//! Two switches with few cables, which explain as many of them in each other's places.
//!
//! Spines A and B have the same leaves, and two cores each. One uplink of each is down, and both the
//! others lead to B's cores. Either could be B. But if a third spine lacks the core that A leads to,
//! and has a cable to one of A's, then those two cables are swapped, and A is A. One swap is likelier
//! than two misplaced cables.

use super::planned::PlannedSwitchId;
use super::switches::{Search, SwitchIdentities};
use crate::observe::cabling::SwitchId;

/// A switch with more has enough right ones to decide.
const MOST_CABLES: usize = 8;

/// The greater is the likelier.
#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
struct Merit {
    right_cables: usize,
    swaps: usize,
}

impl Search<'_> {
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
        let SwitchIdentities { planned_as, seen_as, .. } = &mut self.found;
        planned_as.swap(first, second);
        if let (Some(a), Some(b)) = (planned_as[first], planned_as[second]) {
            seen_as.swap(a, b);
        }
    }

    fn merit(&self, switches: [SwitchId; 2]) -> Merit {
        let mut merit = Merit::default();
        for seen in switches {
            merit.right_cables += self.known_neighbours(seen).count() - self.strays(seen).count();
            merit.swaps += self.strays(seen).filter(|&far| self.is_swapped(seen, far)).count();
        }
        merit
    }

    /// Whether a switch that lacks `far` has a stray cable to a neighbour that `seen` should have.
    fn is_swapped(&self, seen: SwitchId, far: PlannedSwitchId) -> bool {
        let Some(switch) = self.found.planned_as[seen] else { return false };
        self.due_at(far).any(|partner| {
            self.known_neighbours(partner).all(|neighbour| neighbour != far)
                && self.strays(partner).any(|stray| self.found.twins.are_linked(switch, stray))
        })
    }

    /// The observed switches that should be linked to this one.
    fn due_at(&self, switch: PlannedSwitchId) -> impl Iterator<Item = SwitchId> {
        let SwitchIdentities { seen_as, twins, .. } = &self.found;
        let classes = &twins.neighbourhoods[twins.neighbourhood_of[switch]];
        let members = classes.iter().flat_map(|&(class, _)| &twins.members[class]);
        members.filter_map(|&member| seen_as[member])
    }
}
