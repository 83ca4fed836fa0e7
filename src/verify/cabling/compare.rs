//! Pairs observed cables with planned ones, and explains the rest with as few faults as it can.
//!
//! Suppose that a-x, b-y and c-z are planned. An observed a-x is *matched*. The two cables a-y and b-x
//! are *swapped*. A lone a-y is *misplaced*, since it starts where a-x should. A cable from x to an
//! adapter that names no host is only counted against those that x lacks. What is then left of the
//! observed cables is *extra*, and of the planned ones *unseen*.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use index_vec::IndexVec;

use super::nics::{NicIdentities, NicIdentity};
use super::planned::{Planned, PlannedCableId, PlannedEnd, PlannedSwitchId, Terminal};
use super::switches::{self, SwitchIdentities};
use crate::observe::cabling::{CableId, End, Network, Port};
use crate::topology::{Slot, slot};

/// The most cables that are tried at one switch as half of a swap, and the most pairs of them. These
/// keep the search linear.
const SWAP_CANDIDATES: usize = 64;
const SWAP_TRIALS: usize = 256;

/// An observed end in the plan's terms.
#[derive(Clone, Copy, PartialEq)]
pub struct Located {
    pub terminal: Terminal,
    slot: Option<Slot>,
}

/// An end of an observed cable.
#[derive(Clone, Copy)]
pub struct Plug {
    pub cable: CableId,
    pub side: usize,
}

/// An observed cable, and the planned one that it stands for.
#[derive(Clone, Copy)]
pub struct Pair {
    pub seen: CableId,
    pub planned: PlannedCableId,
}

/// A plug that must move, with the cable that it will then complete.
#[derive(Clone, Copy)]
pub struct Misplaced {
    pub plug: Plug,
    pub planned: PlannedCableId,
}

/// Hosts are often on other ports than planned, so a switch's adapters that name no host can only
/// be counted against the cables that it lacks.
pub struct Headcount {
    pub switch: PlannedSwitchId,
    /// The cables of those adapters, each with one that it may be.
    pub standing_in: Vec<Pair>,
    /// As many of those that it lacks as must be down. Which they are is a guess.
    pub lacking: Vec<PlannedCableId>,
    /// Of those adapters, as many as cannot be planned.
    pub surplus: Vec<CableId>,
}

/// A network, laid over a plan.
pub struct Comparison<'a> {
    pub planned: &'a Planned<'a>,
    pub network: &'a Network,
    pub nics: NicIdentities<'a>,
    pub switches: SwitchIdentities,
    /// `None` for an end whose device is not in the plan.
    pub located: IndexVec<CableId, [Option<Located>; 2]>,
    pub matched: Vec<Pair>,
    /// Two plugs that must change places.
    pub swapped: Vec<[Misplaced; 2]>,
    pub misplaced: Vec<Misplaced>,
    /// Between the right host and switch, on a NIC that is not known.
    pub unidentified: Vec<Pair>,
    pub headcounts: Vec<Headcount>,
    pub extra: Vec<CableId>,
    pub unseen: Vec<PlannedCableId>,
    /// Whether most of its matched cables are on other ports than planned.
    ignores_planned_ports: IndexVec<PlannedSwitchId, bool>,
    is_explained: IndexVec<PlannedCableId, bool>,
    is_placed: IndexVec<CableId, bool>,
}

impl Plug {
    pub fn other(self) -> Self {
        Self { side: 1 - self.side, ..self }
    }
}

impl Misplaced {
    pub fn pair(self) -> Pair {
        Pair { seen: self.plug.cable, planned: self.planned }
    }
}

impl Headcount {
    /// All that the switch lacks.
    pub fn candidates(&self) -> impl Iterator<Item = PlannedCableId> {
        self.lacking.iter().copied().chain(self.standing_in.iter().map(|pair| pair.planned))
    }
}

fn in_order([a, b]: [Terminal; 2]) -> [Terminal; 2] {
    [a.min(b), a.max(b)]
}

impl<'a> Comparison<'a> {
    pub fn new(planned: &'a Planned<'a>, network: &'a Network) -> Self {
        let named = switches::by_name(planned, network);
        let nics = NicIdentities::new(planned, network, &named);
        let switches = switches::identify(planned, network, &named, &nics);
        let locate = |end: &End| match end {
            End::Nic(nic) => {
                Some(Located { terminal: nics.of_nic[*nic].terminal()?, slot: Some((0, 0)) })
            }
            End::Switch(seen, port) => {
                let switch = switches.planned_as[*seen]?;
                let slot = planned.slot_of(switch, &network[*seen], port);
                Some(Located { terminal: Terminal::Switch(switch), slot })
            }
        };
        let mut located = network.by_cable([None; 2]);
        for (id, cable) in network.cables() {
            located[id] = cable.ends.each_ref().map(locate);
        }
        let mut comparison = Self {
            planned,
            network,
            nics,
            switches,
            located,
            matched: Vec::new(),
            swapped: Vec::new(),
            misplaced: Vec::new(),
            unidentified: Vec::new(),
            headcounts: Vec::new(),
            extra: Vec::new(),
            unseen: Vec::new(),
            ignores_planned_ports: planned.by_switch(false),
            is_explained: planned.by_cable(false),
            is_placed: network.by_cable(false),
        };
        comparison.match_by_ports(2);
        comparison.match_by_ports(1);
        comparison.match_by_devices();
        comparison.judge_port_habits();
        comparison.leave_the_fastest_over();
        comparison.find_swaps();
        // NICs go first, so that no other cable takes the place of one whose NIC is plugged in.
        comparison.find_misplaced_nics();
        comparison.count_unnamed();
        comparison.find_misplaced_by_ports();
        comparison.find_misplaced_uplinks();
        comparison.find_misplaced_within_tiers();
        comparison.extra = comparison.unplaced();
        comparison.unseen = comparison.unexplained();
        comparison
    }

    pub fn miswired(&self) -> impl Iterator<Item = Misplaced> {
        self.swapped.iter().flatten().chain(&self.misplaced).copied()
    }

    /// Every observed cable that stands for a planned one.
    pub fn pairs(&self) -> impl Iterator<Item = Pair> {
        let unnamed = self.headcounts.iter().flat_map(|headcount| &headcount.standing_in);
        let in_place = self.matched.iter().chain(&self.unidentified).chain(unnamed).copied();
        in_place.chain(self.miswired().map(Misplaced::pair))
    }

    pub fn end(&self, plug: Plug) -> &'a End {
        &self.network[plug.cable].ends[plug.side]
    }

    pub fn terminal(&self, plug: Plug) -> Option<Terminal> {
        Some(self.located[plug.cable][plug.side]?.terminal)
    }

    pub fn terminals(&self, seen: CableId) -> Option<[Terminal; 2]> {
        let [a, b] = self.located[seen];
        Some([a?.terminal, b?.terminal])
    }

    /// The end of a cable that stays where it is: that of the host, or else of the lower switch.
    pub fn anchor(&self, cable: CableId) -> Plug {
        let side = match self.located[cable] {
            [Some(first), Some(second)] => usize::from(second.terminal < first.terminal),
            [first, _] => usize::from(first.is_none()),
        };
        Plug { cable, side }
    }

    /// Where a misplaced plug must go.
    pub fn target(&self, misplaced: Misplaced) -> PlannedEnd {
        let staying = self.terminal(misplaced.plug.other()).expect("one end is in the plan");
        self.planned.cable(misplaced.planned).far_from(staying)
    }

    pub fn is_on_planned_ports(&self, pair: Pair) -> bool {
        self.right_ports(pair) == 2
    }

    pub fn follows_planned_ports(&self, switch: PlannedSwitchId) -> bool {
        !self.ignores_planned_ports[switch]
    }

    fn unplaced(&self) -> Vec<CableId> {
        self.network.cables().map(|(id, _)| id).filter(|&id| !self.is_placed[id]).collect()
    }

    fn unexplained(&self) -> Vec<PlannedCableId> {
        self.planned.cable_ids().filter(|&id| !self.is_explained[id]).collect()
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

    fn settle(&mut self, pair: Pair) -> Pair {
        self.is_placed[pair.seen] = true;
        self.is_explained[pair.planned] = true;
        pair
    }

    fn add_match(&mut self, pair: Pair) {
        self.settle(pair);
        self.matched.push(pair);
    }

    fn add_misplaced(&mut self, plug: Plug, planned: PlannedCableId) {
        self.settle(Pair { seen: plug.cable, planned });
        self.misplaced.push(Misplaced { plug, planned });
    }

    /// The unexplained cable that is planned for the very port that `plug` is in.
    fn planned_at(&self, plug: Plug) -> Option<PlannedCableId> {
        let Located { terminal, slot } = self.located[plug.cable][plug.side]?;
        self.planned.cable_at(terminal, slot?).filter(|&cable| !self.is_explained[cable])
    }

    /// Whether a plug is on one of these planned ports, or could be.
    fn is_at_one_of(&self, plug: Plug, ends: &[PlannedEnd; 2]) -> bool {
        let is_there = |end: &PlannedEnd| {
            self.located[plug.cable][plug.side]
                == Some(Located { terminal: end.terminal, slot: Some(slot(end.port)) })
        };
        matches!(self.end(plug), End::Switch(_, Port::Label(_))) || ends.iter().any(is_there)
    }

    fn right_ports(&self, pair: Pair) -> usize {
        let ends = self.planned.cable(pair.planned).ends;
        (0..2).filter(|&side| self.is_at_one_of(Plug { cable: pair.seen, side }, &ends)).count()
    }

    /// Matches cables between the right devices that have at least `ports` ends on the right port.
    fn match_by_ports(&mut self, ports: usize) {
        for seen in self.unplaced() {
            let Some(terminals) = self.terminals(seen) else { continue };
            let fits = |pair: &Pair| {
                in_order(self.planned.cable(pair.planned).terminals()) == in_order(terminals)
                    && self.right_ports(*pair) >= ports
            };
            let at_its_ports =
                (0..2).filter_map(|side| self.planned_at(Plug { cable: seen, side }));
            let found = at_its_ports.map(|planned| Pair { seen, planned }).find(fits);
            if let Some(pair) = found {
                self.add_match(pair);
            }
        }
    }

    fn match_by_devices(&mut self) {
        let mut waiting: HashMap<_, Vec<PlannedCableId>> = HashMap::default();
        for cable in self.unexplained().into_iter().rev() {
            waiting.entry(in_order(self.planned.cable(cable).terminals())).or_default().push(cable);
        }
        for seen in self.unplaced() {
            let planned =
                self.terminals(seen).and_then(|ends| waiting.get_mut(&in_order(ends))?.pop());
            if let Some(planned) = planned {
                self.add_match(Pair { seen, planned });
            }
        }
    }

    fn judge_port_habits(&mut self) {
        let mut lead = self.planned.by_switch(0);
        for pair in &self.matched {
            let ends = self.planned.cable(pair.planned).ends;
            for plug in [0, 1].map(|side| Plug { cable: pair.seen, side }) {
                if let Some(Terminal::Switch(switch)) = self.terminal(plug) {
                    lead[switch] += if self.is_at_one_of(plug, &ends) { 1 } else { -1 };
                }
            }
        }
        self.ignores_planned_ports = lead.iter().map(|&lead| lead < 0).collect();
    }

    /// Where ports do not tell which of some parallel cables is one too many, a slow one is not taken
    /// for it. So the order of the ports changes no count.
    fn leave_the_fastest_over(&mut self) {
        let mut strays = self.strays();
        for nth in 0..self.matched.len() {
            let pair = self.matched[nth];
            let ends = self.planned.cable(pair.planned).terminals();
            let Some(parallel) = strays.get_mut(&in_order(ends)) else { continue };
            let keeps_to_ports = |end: &Terminal| {
                end.switch().is_none_or(|switch| self.follows_planned_ports(switch))
            };
            let is_certain = self.is_on_planned_ports(pair) && ends.iter().all(keeps_to_ports);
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
                    self.settle(misplaced.pair());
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
            Some([
                Misplaced { plug: plugs[1], planned: a_x },
                Misplaced { plug: at_x, planned: b_y },
            ])
        })
    }

    fn find_misplaced_nics(&mut self) {
        for cable in self.unplaced() {
            let mut at_nics = [0, 1]
                .map(|side| Plug { cable, side })
                .into_iter()
                .filter(|&plug| self.end(plug).nic().is_some());
            if let Some((nic, planned)) =
                at_nics.find_map(|plug| Some((plug, self.planned_at(plug)?)))
            {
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
        let mut room = self.planned.by_switch(0);
        for cable in self.planned.cable_ids() {
            for switch in
                self.planned.cable(cable).terminals().into_iter().filter_map(Terminal::switch)
            {
                room[switch] += 1;
            }
        }
        for switch in
            self.located.iter().flatten().flatten().filter_map(|end| end.terminal.switch())
        {
            room[switch] -= 1;
        }
        let mut wanted = self.unexplained_by_terminal();
        for cable in unplaced {
            let fits = |end: Terminal| end.switch().is_some_and(|switch| room[switch] >= 0);
            let Some(ends) = self.terminals(cable).filter(|&[a, b]| a != b && fits(a) && fits(b))
            else {
                continue;
            };
            for (side, end) in ends.into_iter().enumerate() {
                let Some(waiting) = wanted.get_mut(&end) else { continue };
                waiting.retain(|&planned| {
                    !self.is_explained[planned] && self.planned.cable(planned).host().is_none()
                });
                if let Some(planned) = waiting.pop() {
                    self.add_misplaced(Plug { cable, side }.other(), planned);
                    break;
                }
            }
        }
    }

    /// A cable within a tier, such as a peer link, is no uplink in the wrong place, and nor is a host's.
    fn is_of_a_kind(&self, pair: Pair) -> bool {
        let tier = |terminal: Terminal| Some(self.planned.switches[terminal.switch()?].place.tier);
        let [lower, upper] = self.planned.cable(pair.planned).terminals().map(tier);
        let is_trunk = self.network[pair.seen].ends[0].switch().is_some();
        let is_level = self.terminals(pair.seen).is_some_and(|[a, b]| tier(a) == tier(b));
        is_trunk == lower.is_some() && (!is_level || lower == upper)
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
            let at_switch = self.terminal(Plug { cable: seen, side: 1 }).and_then(Terminal::switch);
            let Some((nic, switch)) = self.network[seen].ends[0].nic().zip(at_switch) else {
                continue;
            };
            match self.nics.of_nic[nic] {
                NicIdentity::Unnamed => unnamed.entry(switch).or_default().push(seen),
                NicIdentity::OfHost(host) => {
                    let is_of_host =
                        |&cable: &PlannedCableId| self.planned.cable(cable).host() == Some(host);
                    if let Some(planned) = lacking_at(self, switch).into_iter().find(is_of_host) {
                        let pair = self.settle(Pair { seen, planned });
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
