//! Which planned switch each observed switch is.
//!
//! Names decide where they match. Otherwise a leaf is the one that most of its hosts expect, and
//! a higher switch the one that most of its identified neighbours expect. Planned switches with
//! equal neighbours are twins: any of them would do, so port numbers choose among them. Where
//! switches that are not twins tie, as in the pods of a fat tree, one is fixed and the rest follow.
//! The top switches of a Dragonfly+ pod also differ in how many links they have to each other pod.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use foldhash::{HashMap, HashMapExt};
use indexmap::IndexSet;

use super::planned::{Planned, Terminal};
use super::survey::{End, SeenAs, Survey};
use crate::observe::cabling::both_ways;
use crate::topology::slot;
use crate::units::{tally, usual};

pub struct Identities {
    /// By observed switch.
    pub planned_as: Vec<Option<usize>>,
    /// By planned switch.
    pub seen_as: Vec<Option<usize>>,
    /// By observed switch.
    pub by_name: Vec<bool>,
    /// By planned switch. Twins have the same.
    pub class_of: Vec<usize>,
}

/// Pairs of an observed and a planned switch, with the evidence for each.
type Votes = HashMap<(usize, usize), (u32, u32)>;

struct Search<'a> {
    planned: &'a Planned<'a>,
    found: Identities,
    /// By observed switch: its end and the far end of each cable to another switch.
    trunks: Vec<Vec<[End<'a>; 2]>>,
    /// By planned switch.
    class_of: Vec<usize>,
    /// The distinct lists of a planned switch's neighbouring classes, with the cables to each member.
    adjacent: IndexSet<Vec<(usize, u32)>>,
    /// By planned switch: an index into `adjacent`.
    adjacent_of: Vec<usize>,
    /// By class: the members that no observed switch has taken.
    free: Vec<BTreeSet<usize>>,
    /// By class, and by observed switch: the other pods that it is linked to, with the cables to each.
    planned_pods: Vec<Vec<(u32, u32)>>,
    seen_pods: Vec<Vec<(u32, u32)>>,
}

pub fn identify<'a>(planned: &'a Planned<'a>, survey: &'a Survey<'a>) -> Identities {
    let mut search = Search::new(planned, survey);
    let host_votes = host_votes(planned, survey);
    search.by_names(survey, &host_votes);
    search.elect(host_votes);

    let upper: Vec<_> = (0..survey.switches.len()).filter(|&s| search.is_open(s)).collect();
    search.find_pods();
    search.spread(&upper);
    // An early choice may rest on one wrong cable, so each tier is chosen again from the others.
    let tier_of = |found: &Identities, seen: usize| {
        found.planned_as[seen].map(|switch| planned.switches[switch].place.tier)
    };
    let tiers: BTreeSet<_> = upper.iter().filter_map(|&s| tier_of(&search.found, s)).collect();
    for &tier in tiers.iter().rev().filter(|_| tiers.len() > 1) {
        for &seen in &upper {
            if tier_of(&search.found, seen) == Some(tier) {
                search.release(seen);
            }
        }
        search.spread(&upper);
    }
    // Within one tier of linked pods, that is done for the switches that fit least.
    let doubtful: Vec<_> = upper.iter().copied().filter(|&seen| search.is_doubtful(seen)).collect();
    doubtful.iter().for_each(|&seen| search.release(seen));
    search.spread(&doubtful);
    search.order_twins(&upper);
    Identities { class_of: search.class_of, ..search.found }
}

/// How many host cables speak for each pair, and how many of those are on their planned port.
fn host_votes(planned: &Planned, survey: &Survey) -> Votes {
    let mut votes = Votes::new();
    for [near, far] in survey.cables.iter().flat_map(|cable| both_ways(cable.ends)) {
        if let (SeenAs::Nic { host, port }, SeenAs::Switch(seen)) = (near.seen_as, far.seen_as)
            && let Some((switch, port)) = planned.leaf_of(host, port)
        {
            let vote = votes.entry((seen, switch)).or_default();
            vote.0 += 1;
            vote.1 += u32::from(far.slot_on(planned, switch) == Some(slot(port)));
        }
    }
    votes
}

impl<'a> Search<'a> {
    fn new(planned: &'a Planned<'a>, survey: &'a Survey<'a>) -> Self {
        let mut trunks = vec![Vec::new(); survey.switches.len()];
        for [a, b] in survey.cables.iter().map(|cable| cable.ends) {
            if let (SeenAs::Switch(first), SeenAs::Switch(second)) = (a.seen_as, b.seen_as) {
                trunks[first].push([a, b]);
                trunks[second].push([b, a]);
            }
        }
        let mut neighbours = vec![Vec::new(); planned.switches.len()];
        for [a, b] in planned.cables().map(|cable| cable.terminals()) {
            for (near, far) in [(a, b), (b, a)] {
                if let Terminal::Switch(switch) = near {
                    neighbours[switch].push(far);
                }
            }
        }
        let neighbours: Vec<_> = neighbours.into_iter().map(tally).collect();
        let (mut classes, mut class_of, mut free) = (HashMap::new(), Vec::new(), Vec::new());
        for (switch, list) in neighbours.iter().enumerate() {
            let class = *classes.entry(list).or_insert(free.len());
            free.resize(classes.len(), BTreeSet::new());
            free[class].insert(switch);
            class_of.push(class);
        }
        let mut planned_pods = vec![Vec::new(); classes.len()];
        for (switch, list) in neighbours.iter().enumerate() {
            let pod = |switch: usize| planned.switches[switch].place.pod;
            let other_pod = |far| {
                if let Terminal::Switch(far) = far {
                    pod(far).filter(|_| pod(switch).is_some_and(|own| Some(own) != pod(far)))
                } else {
                    None
                }
            };
            let pods = list.iter().filter_map(|&(far, cables)| {
                Some(std::iter::repeat_n(other_pod(far)?, cables as usize))
            });
            planned_pods[class_of[switch]] = tally(pods.flatten());
        }
        let mut adjacent = IndexSet::new();
        let adjacent_of = neighbours.iter().map(|list| {
            let classes = list.iter().filter_map(|&(far, cables)| match far {
                Terminal::Switch(far) => Some((class_of[far], cables)),
                Terminal::Nic { .. } => None,
            });
            adjacent.insert_full(Vec::from_iter(classes.collect::<BTreeSet<_>>())).0
        });
        let adjacent_of = adjacent_of.collect();
        let found = Identities {
            planned_as: vec![None; survey.switches.len()],
            seen_as: vec![None; planned.switches.len()],
            by_name: vec![false; survey.switches.len()],
            class_of: Vec::new(),
        };
        Self {
            planned,
            found,
            trunks,
            adjacent,
            adjacent_of,
            class_of,
            free,
            planned_pods,
            seen_pods: vec![Vec::new(); survey.switches.len()],
        }
    }

    /// A switch is in the pod of most of the leaves next to it.
    fn find_pods(&mut self) {
        if self.planned_pods.iter().all(Vec::is_empty) {
            return;
        }
        let pod_of = |seen: usize| {
            let pods = self
                .neighbours(seen)
                .filter_map(|far| self.planned.switches[self.found.planned_as[far]?].place.pod);
            usual(pods)
        };
        let pods: Vec<_> = (0..self.trunks.len()).map(pod_of).collect();
        let others = |seen: usize| {
            tally(
                self.neighbours(seen)
                    .filter_map(|far| pods[far])
                    .filter(|&pod| Some(pod) != pods[seen]),
            )
        };
        self.seen_pods = (0..pods.len()).map(others).collect();
    }

    /// Whether a third of the links that it should have to other pods lead elsewhere.
    fn is_doubtful(&self, seen: usize) -> bool {
        let Some(switch) = self.found.planned_as[seen] else { return false };
        let global: u32 = self.planned_pods[self.class_of[switch]].iter().map(|pod| pod.1).sum();
        let expected = &self.adjacent[self.adjacent_of[switch]];
        let known = self.neighbours(seen).filter_map(|far| self.found.planned_as[far]);
        let strays = known.filter(|&far| {
            expected.binary_search_by_key(&self.class_of[far], |own| own.0).is_err()
        });
        global > 0 && 3 * strays.count() as u32 > global
    }

    fn is_open(&self, seen: usize) -> bool {
        self.found.planned_as[seen].is_none()
    }

    fn assign(&mut self, seen: usize, switch: usize) -> bool {
        let is_free = self.is_open(seen) && self.free[self.class_of[switch]].remove(&switch);
        if is_free {
            (self.found.planned_as[seen], self.found.seen_as[switch]) = (Some(switch), Some(seen));
        }
        is_free
    }

    fn release(&mut self, seen: usize) {
        if let Some(switch) = self.found.planned_as[seen].take() {
            self.found.seen_as[switch] = None;
            self.free[self.class_of[switch]].insert(switch);
        }
    }

    /// A name is believed unless none of the switch's hosts bears it out, and many agree on another.
    fn by_names(&mut self, survey: &Survey, votes: &Votes) {
        const MANY: u32 = 4;
        let mut strongest = vec![0; survey.switches.len()];
        votes.iter().for_each(|(&(seen, _), vote)| strongest[seen] = vote.0.max(strongest[seen]));
        for (seen, observed) in survey.switches.iter().enumerate() {
            if let Some(switch) = observed.named
                && (strongest[seen] < MANY || votes.contains_key(&(seen, switch)))
            {
                self.found.by_name[seen] = self.assign(seen, switch);
            }
        }
    }

    fn elect(&mut self, votes: Votes) {
        let mut votes = Vec::from_iter(votes);
        votes.sort_unstable_by_key(|&(pair, vote)| (Reverse(vote), pair));
        for ((seen, switch), _) in votes {
            self.assign(seen, switch);
        }
    }

    /// Identifies the open switches among `candidates`, outward from those that are known.
    fn spread(&mut self, candidates: &[usize]) {
        let mut changed: BTreeSet<_> = candidates.iter().copied().collect();
        let mut tied = BTreeSet::new();
        loop {
            let mut clear = Vec::new();
            for seen in std::mem::take(&mut changed).into_iter().filter(|&s| self.is_open(s)) {
                match self.best_class(seen) {
                    Some((score, class, true)) => clear.push((Reverse(score), seen, class)),
                    Some((score, ..)) => drop(tied.insert((Reverse(score), seen))),
                    None => {}
                }
            }
            if clear.is_empty() {
                let Some((_, seen)) = tied.pop_first() else { return };
                let best = self.is_open(seen).then(|| self.best_class(seen)).flatten();
                clear.extend(best.map(|(score, class, _)| (Reverse(score), seen, class)));
            }
            clear.sort_unstable();
            for (_, seen, class) in clear {
                let Some(&switch) = self.free[class].first() else {
                    changed.insert(seen);
                    continue;
                };
                self.assign(seen, switch);
                changed.extend(self.neighbours(seen).filter(|&far| self.is_open(far)));
            }
        }
    }

    fn neighbours(&self, seen: usize) -> impl Iterator<Item = usize> {
        self.trunks[seen].iter().filter_map(|[_, far]| match far.seen_as {
            SeenAs::Switch(far) => Some(far),
            _ => None,
        })
    }

    /// The planned switches that the ports at the far ends of a switch's cables should lead to.
    fn expected_by_ports(&self, seen: usize) -> impl Iterator<Item = usize> {
        self.trunks[seen].iter().filter_map(|[_, far]| {
            let SeenAs::Switch(neighbour) = far.seen_as else { return None };
            let neighbour = self.found.planned_as[neighbour]?;
            let (at, slot) = (Terminal::Switch(neighbour), far.slot_on(self.planned, neighbour)?);
            match self.planned.cable(self.planned.cable_at(at, slot)?).far_from(at).0 {
                Terminal::Switch(switch) => Some(switch),
                Terminal::Nic { .. } => None,
            }
        })
    }

    /// The free class that explains most of a switch's cables: how many, and whether it alone does.
    fn best_class(&self, seen: usize) -> Option<(u32, usize, bool)> {
        let known = self.neighbours(seen).filter_map(|far| self.found.planned_as[far]);
        let mut scores: HashMap<usize, (u32, u32)> = HashMap::new();
        // The leaves of a pod all vote alike, so they are counted together.
        let voters = tally(known).into_iter();
        let voters = voters.map(|(neighbour, cables)| (self.adjacent_of[neighbour], cables));
        for ((list, cables), alike) in tally(voters) {
            for &(class, planned) in &self.adjacent[list] {
                if !self.free[class].is_empty() {
                    scores.entry(class).or_default().0 += alike * cables.min(planned);
                }
            }
        }
        for (&class, score) in scores.iter_mut().filter(|_| !self.seen_pods[seen].is_empty()) {
            let planned = |pod| {
                self.planned_pods[class]
                    .binary_search_by_key(&pod, |own| own.0)
                    .map_or(0, |at| self.planned_pods[class][at].1)
            };
            score.0 += self.seen_pods[seen]
                .iter()
                .map(|&(pod, cables)| cables.min(planned(pod)))
                .sum::<u32>();
        }
        let best = scores.values().map(|score| score.0).max()?;
        scores.retain(|_, score| score.0 == best);
        if scores.len() > 1 {
            for switch in self.expected_by_ports(seen) {
                scores.entry(self.class_of[switch]).and_modify(|score| score.1 += 1);
            }
        }
        let (&class, _) = scores.iter().max_by_key(|&(class, score)| (score, Reverse(class)))?;
        Some((best, class, scores.len() == 1))
    }

    /// Exchanges twins, so that as many cables as possible are on their planned ports.
    fn order_twins(&mut self, upper: &[usize]) {
        let class_of = |seen: usize| Some((seen, self.class_of[self.found.planned_as[seen]?]));
        let placed: Vec<_> = upper.iter().copied().filter_map(class_of).collect();
        let mut votes = Votes::new();
        for &(seen, class) in &placed {
            for twin in self.expected_by_ports(seen).filter(|&twin| self.class_of[twin] == class) {
                votes.entry((seen, twin)).or_default().0 += 1;
            }
        }
        placed.iter().for_each(|&(seen, _)| self.release(seen));
        self.elect(votes);
        for (seen, class) in placed {
            if let Some(&twin) = self.free[class].first() {
                self.assign(seen, twin);
            }
        }
    }
}
