//! Pairs observed cables with planned ones, and explains the rest with as few faults as it can.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::identify::Identities;
use super::planned::{Planned, Terminal};
use super::survey::{End, SeenAs, Survey};
use crate::observe::cabling::PortId;
use crate::topology::{Slot, slot};

/// The most cables that are tried at one switch as half of a swap, which keeps the search linear.
const SWAP_CANDIDATES: usize = 64;
const SWAP_TRIALS: usize = 256;

/// An observed end in the plan's terms. `None` where the device is not in the plan.
pub type Located = Option<(Terminal, Option<Slot>)>;

/// An end of an observed cable: the cable, and 0 or 1.
pub type Plug = (usize, usize);

#[derive(Default)]
pub struct Differences {
    /// By observed cable.
    pub located: Vec<[Located; 2]>,
    /// Observed and planned cables that join the same things, and whether the ports agree too.
    pub matched: Vec<(usize, usize, bool)>,
    /// Two plugs that must change places, each with the cable that it will then complete.
    pub swapped: Vec<[(Plug, usize); 2]>,
    /// A plug that must move, with the cable that it will then complete.
    pub misplaced: Vec<(Plug, usize)>,
    /// Observed and planned cables between the same host and switch, on a NIC that is not known.
    pub unidentified: Vec<(usize, usize)>,
    pub headcounts: Vec<Headcount>,
    /// Observed cables.
    pub extra: Vec<usize>,
    /// Planned cables.
    pub unseen: Vec<usize>,
}

impl Differences {
    /// Observed cables that are not `matched`, each with the planned one that it stands for.
    pub fn unmatched_pairs(&self) -> impl Iterator<Item = (usize, usize)> {
        let wrong = self
            .swapped
            .iter()
            .flatten()
            .chain(&self.misplaced)
            .map(|&((seen, _), cable)| (seen, cable));
        let nameless = self
            .headcounts
            .iter()
            .flat_map(|own| own.nameless.iter().copied().zip(own.candidates.iter().rev().copied()));
        wrong.chain(self.unidentified.iter().copied()).chain(nameless)
    }
}

/// Hosts are often on other ports than planned, so a switch's adapters that name no host can only
/// be counted against the cables that it lacks.
pub struct Headcount {
    pub switch: usize,
    /// Observed cables.
    pub nameless: Vec<usize>,
    /// Planned cables. Those whose own port has no such adapter come first.
    pub candidates: Vec<usize>,
}

impl Headcount {
    /// As many candidates as must be down. Which they are is a guess.
    pub fn lacking(&self) -> &[usize] {
        &self.candidates[..self.candidates.len().saturating_sub(self.nameless.len())]
    }
}

struct Comparison<'a> {
    planned: &'a Planned<'a>,
    survey: &'a Survey<'a>,
    found: Differences,
    /// By planned cable, and by observed cable.
    explained: Vec<bool>,
    placed: Vec<bool>,
}

pub fn compare(planned: &Planned, survey: &Survey, identities: &Identities) -> Differences {
    let locate = |end: &End| match end.seen_as {
        SeenAs::Nic { host, port } => Some((Terminal::Nic { host, port }, Some((0, 0)))),
        SeenAs::Switch(seen) => identities.planned_as[seen]
            .map(|switch| (Terminal::Switch(switch), end.slot_on(planned, switch))),
        SeenAs::OtherNic { .. } | SeenAs::Nameless | SeenAs::Stranger => None,
    };
    let located = survey.cables.iter().map(|cable| cable.ends.each_ref().map(locate)).collect();
    let mut comparison = Comparison {
        planned,
        survey,
        found: Differences { located, ..Differences::default() },
        explained: vec![false; planned.cable_count()],
        placed: vec![false; survey.cables.len()],
    };
    comparison.match_by_ports(2);
    comparison.match_by_ports(1);
    comparison.match_by_devices();
    comparison.find_swaps();
    // NICs go first, so that no other cable takes the place of one whose NIC is plugged in.
    comparison.find_misplaced(true);
    comparison.count_unnamed();
    comparison.find_misplaced(false);
    comparison.find_misplaced_off_their_ports();
    comparison.found.extra = comparison.unplaced();
    comparison.found.unseen = comparison.unexplained();
    comparison.found
}

fn pair([a, b]: [Terminal; 2]) -> (Terminal, Terminal) {
    (a.min(b), a.max(b))
}

impl Comparison<'_> {
    fn unplaced(&self) -> Vec<usize> {
        (0..self.placed.len()).filter(|&seen| !self.placed[seen]).collect()
    }

    fn unexplained(&self) -> Vec<usize> {
        (0..self.explained.len()).filter(|&cable| !self.explained[cable]).collect()
    }

    fn settle(&mut self, seen: usize, cable: usize) {
        (self.placed[seen], self.explained[cable]) = (true, true);
    }

    fn terminals(&self, seen: usize) -> Option<[Terminal; 2]> {
        let [a, b] = self.found.located[seen];
        Some([a?.0, b?.0])
    }

    /// The unexplained cable that is planned for the very port that `plug` is in.
    fn planned_at(&self, (seen, side): Plug) -> Option<usize> {
        let (terminal, slot) = self.found.located[seen][side]?;
        self.planned.cable_at(terminal, slot?).filter(|&cable| !self.explained[cable])
    }

    /// How many ends of an observed cable are on the planned one's ports, or could be.
    fn right_ports(&self, seen: usize, cable: usize) -> usize {
        let planned = self.planned.cable(cable);
        let is_right = |(located, end): &(&Located, &End)| {
            let is_there = |(terminal, port): &(Terminal, _)| {
                **located == Some((*terminal, Some(slot(*port))))
            };
            matches!(end.port, PortId::Label(_)) || planned.ends.iter().any(is_there)
        };
        self.found.located[seen].iter().zip(&self.survey.cables[seen].ends).filter(is_right).count()
    }

    /// Matches cables between the right devices that have at least `ports` ends on the right port.
    fn match_by_ports(&mut self, ports: usize) {
        for seen in self.unplaced() {
            let Some(terminals) = self.terminals(seen) else { continue };
            let fits = |&cable: &usize| {
                let planned = self.planned.cable(cable);
                pair(planned.terminals()) == pair(terminals)
                    && self.right_ports(seen, cable) >= ports
            };
            if let Some(cable) = (0..2).filter_map(|side| self.planned_at((seen, side))).find(fits)
            {
                self.settle(seen, cable);
                self.found.matched.push((seen, cable, ports == 2));
            }
        }
    }

    fn match_by_devices(&mut self) {
        let mut waiting: HashMap<_, Vec<usize>> = HashMap::new();
        for cable in self.unexplained().into_iter().rev() {
            waiting.entry(pair(self.planned.cable(cable).terminals())).or_default().push(cable);
        }
        for seen in self.unplaced() {
            let cable = self.terminals(seen).and_then(|ends| waiting.get_mut(&pair(ends))?.pop());
            if let Some(cable) = cable {
                self.settle(seen, cable);
                self.found.matched.push((seen, cable, self.right_ports(seen, cable) == 2));
            }
        }
    }

    fn unexplained_by_terminal(&self) -> HashMap<Terminal, Vec<usize>> {
        let mut wanted: HashMap<_, Vec<usize>> = HashMap::new();
        for cable in self.unexplained() {
            for terminal in self.planned.cable(cable).terminals() {
                wanted.entry(terminal).or_default().push(cable);
            }
        }
        wanted
    }

    /// The side of a cable that stays where it is: that of the host, or else of the lower switch.
    fn anchor(&self, seen: usize) -> usize {
        let terminal = |side: usize| self.found.located[seen][side].map(|end| end.0);
        match (terminal(0), terminal(1)) {
            (Some(first), Some(second)) => usize::from(second < first),
            (first, _) => usize::from(first.is_none()),
        }
    }

    /// Cables a-y and b-x, where a-x and b-y are planned.
    fn find_swaps(&mut self) {
        let wanted = self.unexplained_by_terminal();
        let mut strays: HashMap<_, Vec<usize>> = HashMap::new();
        for seen in self.unplaced() {
            if let Some(terminals) = self.terminals(seen) {
                strays.entry(pair(terminals)).or_default().push(seen);
            }
        }
        for first in self.unplaced() {
            let Some(terminals) = self.terminals(first).filter(|_| !self.placed[first]) else {
                continue;
            };
            let (near, far) = (self.anchor(first), 1 - self.anchor(first));
            let candidates = |side: usize| -> Vec<usize> {
                let others = wanted.get(&terminals[side]).into_iter().flatten().copied();
                let open = others.take(SWAP_TRIALS).filter(|&cable| !self.explained[cable]);
                self.planned_at((first, side))
                    .into_iter()
                    .chain(open)
                    .take(SWAP_CANDIDATES)
                    .collect()
            };
            let (at_a, at_y) = (candidates(near), candidates(far));
            let trials = at_a.iter().flat_map(|&a_x| at_y.iter().map(move |&b_y| (a_x, b_y)));
            let swap = trials.take(SWAP_TRIALS).find_map(|(a_x, b_y)| {
                let x = self.planned.cable(a_x).far_from(terminals[near]).0;
                let b = self.planned.cable(b_y).far_from(terminals[far]).0;
                let mut open = strays.get(&pair([b, x]))?.iter().take(SWAP_CANDIDATES);
                let &second = open.find(|&&second| second != first && !self.placed[second])?;
                let side = usize::from(self.terminals(second)?[1] == x);
                (a_x != b_y).then_some([((first, far), a_x), ((second, side), b_y)])
            });
            if let Some(swap) = swap {
                swap.iter().for_each(|&((seen, _), cable)| self.settle(seen, cable));
                self.found.swapped.push(swap);
            }
        }
    }

    /// Cables with one end where an unexplained cable should start.
    fn find_misplaced(&mut self, only_nics: bool) {
        for seen in self.unplaced() {
            let is_nic = |side: usize| {
                matches!(self.found.located[seen][side], Some((Terminal::Nic { .. }, _)))
            };
            let sides = [self.anchor(seen), 1 - self.anchor(seen)].into_iter();
            let mut sides = sides.filter(|&side| !only_nics || is_nic(side));
            let start = sides.find_map(|side| Some((side, self.planned_at((seen, side))?)));
            if let Some((side, cable)) =
                start.filter(|&(_, cable)| only_nics || self.is_of_a_kind(seen, cable))
            {
                self.settle(seen, cable);
                self.found.misplaced.push(((seen, 1 - side), cable));
            }
        }
    }

    /// Where the site keeps to no port numbers, any missing cable of the lower switch will do.
    fn find_misplaced_off_their_ports(&mut self) {
        let mut wanted = self.unexplained_by_terminal();
        for seen in self.unplaced() {
            let side = self.anchor(seen);
            let Some(terminals) = self.terminals(seen) else { continue };
            let Some(waiting) = wanted.get_mut(&terminals[side]) else { continue };
            waiting.retain(|&cable| {
                !self.explained[cable] && self.planned.cable(cable).ends[0].0 == terminals[side]
            });
            if let Some(&cable) = waiting.last().filter(|&&cable| self.is_of_a_kind(seen, cable)) {
                self.settle(seen, cable);
                self.found.misplaced.push(((seen, 1 - side), cable));
            }
        }
    }

    /// A cable within a tier, such as a peer link, is no uplink in the wrong place, and nor is a host's.
    fn is_of_a_kind(&self, seen: usize, cable: usize) -> bool {
        let tier = |terminal| match terminal {
            Terminal::Switch(switch) => Some(self.planned.switches[switch].place.tier),
            Terminal::Nic { .. } => None,
        };
        let [lower, upper] = self.planned.cable(cable).terminals().map(tier);
        let is_trunk = self.survey.cables[seen]
            .ends
            .iter()
            .all(|end| matches!(end.seen_as, SeenAs::Switch(_)));
        let is_level = self.terminals(seen).is_some_and(|[a, b]| tier(a) == tier(b));
        is_trunk == lower.is_some() && (!is_level || lower == upper)
    }

    /// Cables to a NIC that its name does not identify.
    fn count_unnamed(&mut self) {
        let mut nameless = BTreeMap::<usize, Vec<usize>>::new();
        let wanted = self.unexplained_by_terminal();
        let open_nics = |this: &Self, switch| {
            let cables = wanted.get(&Terminal::Switch(switch)).into_iter().flatten();
            let with_host = cables.filter_map(|&cable| match this.planned.cable(cable).ends[0].0 {
                Terminal::Nic { host, .. } if !this.explained[cable] => Some((cable, host)),
                _ => None,
            });
            Vec::from_iter(with_host)
        };
        for seen in self.unplaced() {
            let side = self.anchor(seen);
            let Some((Terminal::Switch(switch), _)) = self.found.located[seen][side] else {
                continue;
            };
            match self.survey.cables[seen].ends[1 - side].seen_as {
                SeenAs::Nameless => nameless.entry(switch).or_default().push(seen),
                SeenAs::OtherNic { host } => {
                    if let Some(&(cable, _)) =
                        open_nics(self, switch).iter().find(|open| open.1 == host)
                    {
                        self.settle(seen, cable);
                        self.found.unidentified.push((seen, cable));
                    } else if self.survey.cables[seen].ends[1 - side].device.has_namesake {
                        nameless.entry(switch).or_default().push(seen);
                    }
                }
                _ => {}
            }
        }
        for (switch, nameless) in nameless {
            let taken: HashSet<_> = nameless
                .iter()
                .filter_map(|&seen| self.planned_at((seen, self.anchor(seen))))
                .collect();
            let mut candidates: Vec<_> =
                open_nics(self, switch).into_iter().map(|open| open.0).collect();
            candidates.sort_by_key(|cable| taken.contains(cable));
            nameless.iter().for_each(|&seen| self.placed[seen] = true);
            candidates.iter().for_each(|&cable| self.explained[cable] = true);
            self.found.headcounts.push(Headcount { switch, nameless, candidates });
        }
    }
}
