//! Explains the cables that match no planned one with as few faults as it can.
//!
//! Suppose that a-x and b-y are planned, and a-y and b-x are seen. That could be two cables missing
//! and two extra, or two that are misplaced. One swap is less, so swaps are looked for first.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use index_vec::IndexVec;

use super::compare::{Comparison, Headcount, Misplaced, Pair, Plug, in_order};
use super::nics::NicIdentity;
use super::planned::{PlannedCableId, PlannedSwitchId, Terminal};
use crate::observe::cabling::{CableId, Tool};

/// The most cables that are tried at one switch as half of a swap, and the most pairs of them. These
/// keep the search linear.
const SWAP_CANDIDATES: usize = 64;
const SWAP_TRIALS: usize = 256;

impl Comparison<'_> {
    pub(super) fn explain_the_rest(&mut self) {
        self.leave_the_fastest_over();
        self.find_swaps();
        // NICs go first, so that no other cable takes the place of one whose NIC is plugged in.
        self.find_misplaced_nics();
        self.count_unnamed();
        self.find_misplaced_by_ports();
        self.find_misplaced_uplinks();
        self.find_misplaced_within_tiers();
    }

    fn unexplained_by_terminal(&self) -> HashMap<Terminal, Vec<PlannedCableId>> {
        let mut wanted: HashMap<_, Vec<_>> = HashMap::default();
        for cable in self.unexplained() {
            for terminal in self.planned.cable(cable).terminals() {
                wanted.entry(terminal).or_default().push(cable);
            }
        }
        wanted
    }

    fn add_misplaced(&mut self, plug: Plug, planned: PlannedCableId) {
        self.settle(plug.cable, planned);
        self.misplaced.push(Misplaced { plug, planned });
    }

    /// Where ports do not tell which of some parallel cables is one too many, a slow one is not taken
    /// for it. So the order of the ports changes no count.
    fn leave_the_fastest_over(&mut self) {
        let mut strays = self.strays();
        for nth in 0..self.matched.len() {
            let pair = self.matched[nth];
            let planned = self.planned.cable(pair.planned);
            let Some(parallel) = strays.get_mut(&in_order(planned.terminals())) else { continue };
            let is_certain = self.is_on_planned_ports(pair)
                && planned.switches().all(|switch| self.follows_planned_ports(switch));
            let is_slower =
                |stray: &&mut CableId| self.network[**stray].rate < self.network[pair.seen].rate;
            if !is_certain
                && let Some(stray) = parallel.iter_mut().take(SWAP_CANDIDATES).find(is_slower)
            {
                self.is_placed[*stray] = true;
                self.is_placed[pair.seen] = false;
                std::mem::swap(stray, &mut self.matched[nth].seen);
            }
        }
    }

    /// The unplaced cables between planned devices, by their ends.
    fn strays(&self) -> HashMap<[Terminal; 2], Vec<CableId>> {
        let mut strays: HashMap<_, Vec<CableId>> = HashMap::default();
        for seen in self.unplaced() {
            if let Some(terminals) = self.terminals(seen) {
                strays.entry(in_order(terminals)).or_default().push(seen);
            }
        }
        strays
    }

    /// Cables a-y and b-x, where a-x and b-y are planned.
    fn find_swaps(&mut self) {
        let wanted = self.unexplained_by_terminal();
        let strays = self.strays();
        for first in self.unplaced() {
            if let Some(swap) = self.swap_with(first, &wanted, &strays) {
                for misplaced in swap {
                    self.settle(misplaced.plug.cable, misplaced.planned);
                }
                self.swapped.push(swap);
            }
        }
    }

    fn swap_with(
        &self,
        a_y: CableId,
        wanted: &HashMap<Terminal, Vec<PlannedCableId>>,
        strays: &HashMap<[Terminal; 2], Vec<CableId>>,
    ) -> Option<[Misplaced; 2]> {
        if self.is_placed[a_y] {
            return None;
        }
        let plugs = [self.anchor(a_y), self.anchor(a_y).other()];
        let (a, y) = (self.terminal(plugs[0])?, self.terminal(plugs[1])?);
        let candidates = |plug: Plug, terminal: Terminal| -> Vec<PlannedCableId> {
            let others = wanted.get(&terminal).into_iter().flatten().copied().take(SWAP_TRIALS);
            let open = others.filter(|&cable| !self.is_explained[cable]);
            self.planned_at(plug).into_iter().chain(open).take(SWAP_CANDIDATES).collect()
        };
        let (at_a, at_y) = (candidates(plugs[0], a), candidates(plugs[1], y));
        let trials = at_a.iter().flat_map(|&a_x| at_y.iter().map(move |&b_y| (a_x, b_y)));
        trials.take(SWAP_TRIALS).filter(|(a_x, b_y)| a_x != b_y).find_map(|(a_x, b_y)| {
            let x = self.planned.cable(a_x).far_from(a).terminal;
            let b = self.planned.cable(b_y).far_from(y).terminal;
            let mut open = strays.get(&in_order([b, x]))?.iter().take(SWAP_CANDIDATES);
            let &b_x = open.find(|&&other| other != a_y && !self.is_placed[other])?;
            let at_x = Plug { cable: b_x, side: usize::from(self.terminals(b_x)?[1] == x) };
            Some([(plugs[1], a_x), (at_x, b_y)].map(|(plug, planned)| Misplaced { plug, planned }))
        })
    }

    fn find_misplaced_nics(&mut self) {
        for cable in self.unplaced() {
            let mut at_nics =
                Plug::both(cable).into_iter().filter(|&plug| self.end(plug).nic().is_some());
            let found = at_nics.find_map(|plug| Some((plug, self.planned_at(plug)?)));
            if let Some((nic, planned)) = found {
                self.add_misplaced(nic.other(), planned);
            }
        }
    }

    /// Cables on a switch's port where an unexplained cable should start. That says nothing of a switch
    /// that keeps to no planned port.
    fn find_misplaced_by_ports(&mut self) {
        for seen in self.unplaced() {
            for plug in [self.anchor(seen), self.anchor(seen).other()] {
                if let Some(Terminal::Switch(switch)) = self.terminal(plug)
                    && self.follows_planned_ports(switch)
                    && let Some(planned) = self.planned_at(plug)
                    && self.is_of_a_kind(Pair { seen, planned })
                {
                    self.add_misplaced(plug.other(), planned);
                    break;
                }
            }
        }
    }

    /// Between planned switches, any missing uplink of the lower one will do.
    fn find_misplaced_uplinks(&mut self) {
        let mut wanted = self.unexplained_by_terminal();
        for seen in self.unplaced() {
            let Some([lower, _]) = self.terminals(seen).map(in_order) else { continue };
            let Some(waiting) = wanted.get_mut(&lower) else { continue };
            waiting.retain(|&cable| {
                !self.is_explained[cable] && self.planned.cable(cable).ends[0].terminal == lower
            });
            if let Some(&planned) = waiting.last()
                && self.is_of_a_kind(Pair { seen, planned })
            {
                self.add_misplaced(self.anchor(seen).other(), planned);
            }
        }
    }

    /// Plugs that go round among three or more cables may leave one within a tier. Unlike a peer link,
    /// that gives neither of its switches more cables than planned.
    fn find_misplaced_within_tiers(&mut self) {
        let unplaced = self.unplaced();
        if unplaced.is_empty() {
            return;
        }
        let room = self.room_by_switch();
        let has_room = |end: Terminal| end.switch().is_some_and(|switch| room[switch] >= 0);
        let mut wanted = self.unexplained_by_terminal();
        // By the switch that each should lead to.
        let mut misled = HashMap::default();
        for (nth, &misplaced) in self.misplaced.iter().enumerate() {
            misled.insert(self.target(misplaced).terminal, nth);
        }
        for cable in unplaced {
            let Some(ends @ [a, b]) = self.terminals(cable) else { continue };
            if a == b || !has_room(a) || !has_room(b) {
                continue;
            }
            for (side, end) in ends.into_iter().enumerate() {
                let plug = Plug { cable, side };
                let mut planned = self.take_trunk(plug, &mut wanted);
                // If s-y stands for s-a, and y lacks a cable, s-y can stand for that and leave s-a.
                if planned.is_none()
                    && let Some(nth) = misled.remove(&end)
                    && let earlier = self.misplaced[nth]
                    && self.end(earlier.plug.other()).nic().is_none()
                    && let Some(other) = self.take_trunk(earlier.plug, &mut wanted)
                {
                    self.is_explained[other] = true;
                    self.misplaced[nth] = Misplaced { plug: earlier.plug.other(), planned: other };
                    planned = Some(earlier.planned);
                }
                if let Some(planned) = planned {
                    self.add_misplaced(plug.other(), planned);
                    break;
                }
            }
        }
    }

    /// How many more cables each has in the plan than in the dumps.
    fn room_by_switch(&self) -> IndexVec<PlannedSwitchId, i64> {
        let mut room = self.planned.by_switch(0);
        for switch in self.planned.cables().flat_map(|cable| cable.switches()) {
            room[switch] += 1;
        }
        let seen = self.located.iter().flatten().flatten();
        for switch in seen.filter_map(|end| end.terminal.switch()) {
            room[switch] -= 1;
        }
        room
    }

    /// A cable to another switch that the switch at this plug lacks.
    fn take_trunk(
        &self,
        plug: Plug,
        wanted: &mut HashMap<Terminal, Vec<PlannedCableId>>,
    ) -> Option<PlannedCableId> {
        let waiting = wanted.get_mut(&self.terminal(plug)?)?;
        waiting.retain(|&planned| {
            !self.is_explained[planned]
                && self.planned.cable(planned).host().is_none()
                && !self.is_for_a_dead_switch(Pair { seen: plug.cable, planned })
        });
        waiting.pop()
    }

    /// A cable within a tier, such as a peer link, is no uplink in the wrong place, and nor is a host's.
    fn is_of_a_kind(&self, pair: Pair) -> bool {
        let tier = |terminal: Terminal| Some(self.planned.switches[terminal.switch()?].place.tier);
        let [lower, upper] = self.planned.cable(pair.planned).terminals().map(tier);
        let is_trunk = self.network[pair.seen].ends[0].switch().is_some();
        let is_level = self.terminals(pair.seen).is_some_and(|[a, b]| tier(a) == tier(b));
        is_trunk == lower.is_some()
            && (!is_level || lower == upper)
            && !self.is_for_a_dead_switch(pair)
    }

    /// A switch that discovery has not reached is absent with all its cables. A stray cable that stood
    /// for one of them could later stand for another that is lost, and an `accept` would hide that.
    fn is_for_a_dead_switch(&self, pair: Pair) -> bool {
        self.network[pair.seen].tool == Tool::Infiniband
            && self.absent_switches(pair.planned).next().is_some()
    }

    /// Cables from a planned switch to a NIC that its name does not identify.
    fn count_unnamed(&mut self) {
        let wanted = self.unexplained_by_terminal();
        let lacking_at = |comparison: &Self, switch| -> Vec<PlannedCableId> {
            let cables = wanted.get(&Terminal::Switch(switch)).into_iter().flatten().copied();
            let open = cables.filter(|&cable| !comparison.is_explained[cable]);
            open.filter(|&cable| comparison.planned.cable(cable).host().is_some()).collect()
        };
        let mut unnamed = BTreeMap::<PlannedSwitchId, Vec<CableId>>::new();
        for seen in self.unplaced() {
            let Some(nic) = self.network[seen].ends[0].nic() else { continue };
            let far = self.terminal(Plug { cable: seen, side: 1 });
            let Some(Terminal::Switch(switch)) = far else { continue };
            match self.nics.of_nic[nic] {
                NicIdentity::Unnamed => unnamed.entry(switch).or_default().push(seen),
                NicIdentity::OfHost(host) => {
                    let is_of_host =
                        |&cable: &PlannedCableId| self.planned.cable(cable).host() == Some(host);
                    if let Some(planned) = lacking_at(self, switch).into_iter().find(is_of_host) {
                        let pair = self.settle(seen, planned);
                        self.unidentified.push(pair);
                    }
                }
                _ => {}
            }
        }
        for (switch, cables) in unnamed {
            let headcount = self.headcount(switch, cables, lacking_at(self, switch));
            self.headcounts.push(headcount);
        }
    }

    /// Those on planned ports are the likeliest to stand in, and the fastest for the fastest.
    fn headcount(
        &mut self,
        switch: PlannedSwitchId,
        mut unnamed: Vec<CableId>,
        mut lacking: Vec<PlannedCableId>,
    ) -> Headcount {
        let at_its_port = |cable: CableId| self.planned_at(Plug { cable, side: 1 });
        let taken: HashSet<_> = unnamed.iter().filter_map(|&cable| at_its_port(cable)).collect();
        unnamed.sort_by_key(|&cable| at_its_port(cable).is_none());
        lacking.sort_by_key(|cable| !taken.contains(cable));
        for &cable in &unnamed {
            self.is_placed[cable] = true;
        }
        for &cable in &lacking {
            self.is_explained[cable] = true;
        }
        let count = unnamed.len().min(lacking.len());
        let surplus = unnamed.split_off(count);
        let mut stood_for: Vec<_> = lacking.drain(..count).collect();
        unnamed.sort_by_key(|&cable| Reverse(self.network[cable].rate));
        stood_for.sort_by_key(|&cable| Reverse(self.planned.cable(cable).rate));
        let standing_in =
            unnamed.into_iter().zip(stood_for).map(|(seen, planned)| Pair { seen, planned });
        Headcount { switch, standing_in: standing_in.collect(), lacking, surplus }
    }
}
