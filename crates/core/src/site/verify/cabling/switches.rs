//! Which planned switch each observed switch is.
//!
//! Take a fat tree whose switches are called ib0, ib1, ... in no order.
//!
//! 1. A switch that bears a planned name is that switch. Here none does.
//! 2. ib7 has gpu01 to gpu04 on it, so it is the leaf that most of those expect.
//! 3. ib2 is linked to the leaves of the first pod, so it is one of the spines there. They tie, since
//!    no core is known yet. So one choice is made, and the cores and the other pods follow from it.
//! 4. That choice may have rested on a wrong cable, so each tier is chosen again from the others, and
//!    then each switch that has half of its cables to the wrong neighbours.
//! 5. Two small switches may explain as many cables in each other's places. `ties` decides those.
//! 6. Twins are exchanged, so that as many cables as possible are on their planned ports.
//!
//! The top switches of a Dragonfly+ pod also differ in how many links they have to each other pod.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use foldhash::HashMap;
use index_vec::IndexVec;

use super::nics::NicIdentities;
use super::planned::{Planned, PlannedAs, PlannedSwitchId, Terminal};
use super::twins::{ClassId, Twins};
use crate::observe::cabling::{Network, Switch, SwitchId};
use crate::units::{tally, usual};

/// A switch's name is not believed if none of its hosts bears it out, and so many agree on another.
const HOSTS_TO_OVERRULE_A_NAME: u32 = 4;
/// A top switch is chosen again if more than one in so many of its global links lead elsewhere.
const DOUBTFUL_SHARE: u32 = 3;
const ROUNDS_OF_DOUBT: usize = 3;

pub struct SwitchIdentities {
    pub planned_as: PlannedAs,
    pub seen_as: IndexVec<PlannedSwitchId, Option<SwitchId>>,
    pub is_known_by_name: IndexVec<SwitchId, bool>,
    pub twins: Twins,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Support {
    cables: u32,
    on_planned_ports: u32,
}

/// By an observed and a planned switch.
type Votes = HashMap<(SwitchId, PlannedSwitchId), Support>;

/// The free classes that explain most of a switch's cables.
struct Choice {
    classes: Vec<ClassId>,
    cables: u32,
    /// How many more than any other class.
    lead: u32,
}

pub(super) struct Search<'a> {
    planned: &'a Planned<'a>,
    pub network: &'a Network,
    pub found: SwitchIdentities,
    /// The members that no observed switch has taken.
    free: IndexVec<ClassId, BTreeSet<PlannedSwitchId>>,
    /// The other pods that each is linked to, with the cables to each.
    seen_pods: IndexVec<SwitchId, Vec<(u32, u32)>>,
    /// Each round breaks ties at other switches, since the last may have begun at a miswired one.
    round: usize,
}

/// The planned switch that has the name or the id of each observed one.
pub fn by_name(planned: &Planned, network: &Network) -> PlannedAs {
    let named = |switch: &Switch| {
        if !switch.is_shown() {
            return None;
        }
        let by_name =
            if switch.shares_name { None } else { planned.switch_named(&switch.full_name) };
        by_name.or_else(|| planned.switch_named(&switch.id))
    };
    network.switches.iter().map(named).collect()
}

pub fn identify(
    planned: &Planned,
    network: &Network,
    named: &PlannedAs,
    nics: &NicIdentities,
) -> SwitchIdentities {
    let twins = Twins::new(planned);
    let mut search = Search {
        planned,
        network,
        free: twins.members.clone(),
        seen_pods: network.by_switch(Vec::new()),
        round: 0,
        found: SwitchIdentities {
            planned_as: network.by_switch(None),
            seen_as: planned.by_switch(None),
            is_known_by_name: network.by_switch(false),
            twins,
        },
    };
    let mut host_votes = Votes::default();
    for vote in nics.votes() {
        let support = host_votes.entry((vote.seen, vote.leaf)).or_default();
        support.cables += 1;
        support.on_planned_ports += u32::from(vote.is_on_planned_port);
    }
    search.believe_names(named, &host_votes);
    search.elect(host_votes);

    let upper: Vec<_> = network.switches.indices().filter(|&seen| search.is_open(seen)).collect();
    search.find_pods();
    search.spread(&upper);
    search.choose_tiers_again(&upper);
    search.choose_the_doubtful_again(&upper);
    search.prefer_swaps(&upper);
    search.order_twins(&upper);
    search.found
}

impl Search<'_> {
    fn is_open(&self, seen: SwitchId) -> bool {
        self.found.planned_as[seen].is_none()
    }

    fn class_of(&self, switch: PlannedSwitchId) -> ClassId {
        self.found.twins.class_of[switch]
    }

    /// Once for each cable.
    pub fn known_neighbours(&self, seen: SwitchId) -> impl Iterator<Item = PlannedSwitchId> {
        self.network[seen].trunks.iter().filter_map(|trunk| self.found.planned_as[trunk.far])
    }

    /// False if either is taken.
    fn assign(&mut self, seen: SwitchId, switch: PlannedSwitchId) -> bool {
        let class = self.class_of(switch);
        let is_free = self.is_open(seen) && self.free[class].remove(&switch);
        if is_free {
            self.found.planned_as[seen] = Some(switch);
            self.found.seen_as[switch] = Some(seen);
        }
        is_free
    }

    fn assign_to_class(&mut self, seen: SwitchId, class: ClassId) -> bool {
        self.free[class].first().copied().is_some_and(|switch| self.assign(seen, switch))
    }

    fn release(&mut self, switches: &[SwitchId]) {
        for &seen in switches {
            if let Some(switch) = self.found.planned_as[seen].take() {
                self.found.seen_as[switch] = None;
                self.free[self.found.twins.class_of[switch]].insert(switch);
            }
        }
    }

    fn believe_names(&mut self, named: &PlannedAs, votes: &Votes) {
        let mut most_hosts = self.network.by_switch(0);
        for (&(seen, _), support) in votes {
            most_hosts[seen] = support.cables.max(most_hosts[seen]);
        }
        for (seen, &switch) in named.iter_enumerated() {
            if let Some(switch) = switch
                && (most_hosts[seen] < HOSTS_TO_OVERRULE_A_NAME
                    || votes.contains_key(&(seen, switch)))
            {
                self.found.is_known_by_name[seen] = self.assign(seen, switch);
            }
        }
    }

    /// The pairs with the most support go first.
    fn elect(&mut self, votes: Votes) {
        let mut votes = Vec::from_iter(votes);
        votes.sort_unstable_by_key(|&(pair, support)| (Reverse(support), pair));
        for ((seen, switch), _) in votes {
            self.assign(seen, switch);
        }
    }

    /// A switch is in the pod of most of the leaves next to it.
    fn find_pods(&mut self) {
        if self.found.twins.other_pods.iter().all(HashMap::is_empty) {
            return;
        }
        let pod_of = |seen| {
            let neighbours = self.known_neighbours(seen);
            usual(neighbours.filter_map(|far| self.planned.switches[far].place.pod))
        };
        let pods: IndexVec<SwitchId, _> = self.network.switches.indices().map(pod_of).collect();
        for (seen, switch) in self.network.switches.iter_enumerated() {
            let far_pods = switch.trunks.iter().filter_map(|trunk| pods[trunk.far]);
            self.seen_pods[seen] = tally(far_pods.filter(|&pod| Some(pod) != pods[seen]));
        }
    }

    /// Identifies the open switches among `candidates`, outward from those that are known. A tie is
    /// broken only when no switch has a clear choice.
    fn spread(&mut self, candidates: &[SwitchId]) {
        let mut changed: BTreeSet<_> = candidates.iter().copied().collect();
        let mut tied = BTreeSet::new();
        let mut are_ties_stale = true;
        loop {
            let mut chosen = Vec::new();
            for seen in std::mem::take(&mut changed) {
                let Some(choice) = self.choose(seen) else { continue };
                if choice.lead == 0 {
                    tied.insert((Reverse(choice.cables), seen));
                } else {
                    chosen.push((seen, choice));
                }
            }
            // The clear choices may have taken one side of a tie.
            if chosen.is_empty() && std::mem::take(&mut are_ties_stale) {
                changed.extend(std::mem::take(&mut tied).into_iter().map(|(_, seen)| seen));
                continue;
            }
            if chosen.is_empty() {
                let Some(&tie) = tied.iter().take(self.round + 1).next_back() else { return };
                tied.remove(&tie);
                let (_, seen) = tie;
                chosen.extend(self.choose(seen).map(|choice| (seen, choice)));
            }
            chosen.sort_by_key(|(_, choice)| Reverse((choice.lead, choice.cables)));
            for (seen, choice) in chosen {
                if self.assign_to_class(seen, self.best_by_ports(seen, &choice.classes)) {
                    let neighbours = self.network[seen].trunks.iter().map(|trunk| trunk.far);
                    changed.extend(neighbours.filter(|&far| self.is_open(far)));
                } else {
                    changed.insert(seen);
                }
            }
        }
    }

    /// `None` if the switch is known already, or nothing speaks for any class.
    fn choose(&self, seen: SwitchId) -> Option<Choice> {
        if !self.is_open(seen) {
            return None;
        }
        let twins = &self.found.twins;
        let mut support = HashMap::<ClassId, u32>::default();
        // The leaves of a pod all vote alike, so they are counted together.
        let neighbours = tally(self.known_neighbours(seen)).into_iter();
        let voters = tally(neighbours.map(|(far, cables)| (twins.neighbourhood_of[far], cables)));
        for ((neighbourhood, cables), alike) in voters {
            for &(class, planned_cables) in &twins.neighbourhoods[neighbourhood] {
                if !self.free[class].is_empty() {
                    *support.entry(class).or_default() += alike * cables.min(planned_cables);
                }
            }
        }
        for (pod, cables) in &self.seen_pods[seen] {
            for (&class, explained) in &mut support {
                *explained +=
                    twins.other_pods[class].get(pod).map_or(0, |planned| *planned.min(cables));
            }
        }
        let mut counts: Vec<u32> = support.values().copied().collect();
        counts.sort_unstable();
        let cables = counts.pop()?;
        let lead = cables - counts.pop().unwrap_or(0);
        support.retain(|_, explained| *explained == cables);
        Some(Choice { classes: support.into_keys().collect(), cables, lead })
    }

    /// Of classes that tie, the one that puts most cables on their planned ports.
    fn best_by_ports(&self, seen: SwitchId, classes: &[ClassId]) -> ClassId {
        if let [only] = classes {
            return *only;
        }
        let mut on_planned_ports = HashMap::<ClassId, u32>::default();
        for switch in self.expected_by_ports(seen) {
            *on_planned_ports.entry(self.class_of(switch)).or_default() += 1;
        }
        let merit = |&class: &ClassId| (on_planned_ports.get(&class), Reverse(class));
        classes.iter().copied().max_by_key(merit).expect("a choice has a class")
    }

    /// The planned switches that the ports at the far ends of a switch's cables should lead to.
    fn expected_by_ports(&self, seen: SwitchId) -> impl Iterator<Item = PlannedSwitchId> {
        self.network[seen].trunks.iter().filter_map(|trunk| {
            let neighbour = self.found.planned_as[trunk.far]?;
            let slot =
                self.planned.slot_of(neighbour, &self.network[trunk.far], &trunk.far_port)?;
            let at = Terminal::Switch(neighbour);
            self.planned.cable(self.planned.cable_at(at, slot)?).far_from(at).terminal.switch()
        })
    }

    /// From the top down.
    fn choose_tiers_again(&mut self, upper: &[SwitchId]) {
        let tier_of = |search: &Self, seen: SwitchId| {
            search.found.planned_as[seen].map(|switch| search.planned.switches[switch].place.tier)
        };
        let tiers: BTreeSet<_> = upper.iter().filter_map(|&seen| tier_of(self, seen)).collect();
        if tiers.len() < 2 {
            return;
        }
        for &tier in tiers.iter().rev() {
            let in_tier = upper.iter().copied().filter(|&seen| tier_of(self, seen) == Some(tier));
            self.release(&Vec::from_iter(in_tier));
            self.spread(upper);
        }
    }

    /// First by themselves, since a spine and a core may only have taken each other's places. Then with
    /// their neighbours, which may have been chosen to suit them, and with any switch that has a stray
    /// cable, which may have taken their place.
    fn choose_the_doubtful_again(&mut self, upper: &[SwitchId]) {
        for _ in 0..ROUNDS_OF_DOUBT {
            let doubtful = self.doubtful(upper);
            if doubtful.is_empty() {
                return;
            }
            self.release(&doubtful);
            self.spread(upper);

            let mut around = Vec::new();
            for seen in self.doubtful(upper) {
                let neighbours = self.network[seen].trunks.iter().map(|trunk| trunk.far);
                around.extend(neighbours.filter(|far| upper.binary_search(far).is_ok()));
                around.push(seen);
            }
            if around.is_empty() {
                return;
            }
            around.extend(upper.iter().filter(|&&seen| self.strays(seen).count() > 0));
            self.round += 1;
            self.release(&around);
            self.spread(upper);
        }
    }

    fn doubtful(&self, upper: &[SwitchId]) -> Vec<SwitchId> {
        upper.iter().copied().filter(|&seen| self.is_doubtful(seen)).collect()
    }

    /// The neighbours that it should not have, once for each cable.
    pub fn strays(&self, seen: SwitchId) -> impl Iterator<Item = PlannedSwitchId> {
        let SwitchIdentities { planned_as, twins, .. } = &self.found;
        self.known_neighbours(seen)
            .filter(move |&far| planned_as[seen].is_some_and(|near| !twins.are_linked(near, far)))
    }

    fn is_doubtful(&self, seen: SwitchId) -> bool {
        let Some(switch) = self.found.planned_as[seen] else { return false };
        let global_links: u32 = self.found.twins.other_pods[self.class_of(switch)].values().sum();
        let strays = self.strays(seen).count() as u32;
        strays > 0 && 2 * strays >= self.known_neighbours(seen).count() as u32
            || global_links > 0 && DOUBTFUL_SHARE * strays > global_links
    }

    fn order_twins(&mut self, upper: &[SwitchId]) {
        let mut placed = Vec::new();
        let mut votes = Votes::default();
        for &seen in upper {
            let Some(switch) = self.found.planned_as[seen] else { continue };
            let class = self.class_of(switch);
            placed.push((seen, class));
            for twin in self.expected_by_ports(seen).filter(|&twin| self.class_of(twin) == class) {
                votes.entry((seen, twin)).or_default().cables += 1;
            }
        }
        self.release(upper);
        self.elect(votes);
        for (seen, class) in placed {
            self.assign_to_class(seen, class);
        }
    }
}
