//! Pairs observed cables with planned ones.
//!
//! Suppose that a-x, b-y and c-z are planned. An observed a-x is *matched*. The two cables a-y and b-x
//! are *swapped*. A lone a-y is *misplaced*, since it starts where a-x should. A cable from x to an
//! adapter that names no host is only counted against those that x lacks. What is then left of the
//! observed cables is *extra*, and of the planned ones *unseen*.

use foldhash::HashMap;
use index_vec::IndexVec;

use super::nics::NicIdentities;
use super::planned::{Planned, PlannedCableId, PlannedEnd, PlannedSwitchId, Terminal};
use super::switches::{self, SwitchIdentities};
use crate::observe::cabling::{CableId, End, Network, Port};
use crate::topology::{Slot, slot};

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
    /// By how many of its matched cables more are on their planned ports than on others.
    lead_of_planned_ports: IndexVec<PlannedSwitchId, i32>,
    pub(super) is_explained: IndexVec<PlannedCableId, bool>,
    pub(super) is_placed: IndexVec<CableId, bool>,
}

impl Plug {
    pub fn both(cable: CableId) -> [Self; 2] {
        [0, 1].map(|side| Self { cable, side })
    }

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

pub(super) fn in_order([a, b]: [Terminal; 2]) -> [Terminal; 2] {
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
            lead_of_planned_ports: planned.by_switch(0),
            is_explained: planned.by_cable(false),
            is_placed: network.by_cable(false),
        };
        comparison.match_by_ports(2);
        comparison.match_by_ports(1);
        comparison.match_by_devices();
        comparison.explain_the_rest();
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
        self.right_ports(pair.seen, &self.planned.cable(pair.planned).ends) == 2
    }

    pub fn follows_planned_ports(&self, switch: PlannedSwitchId) -> bool {
        self.lead_of_planned_ports[switch] >= 0
    }

    /// Once the comparison is made, these are the extra cables.
    pub fn unplaced(&self) -> Vec<CableId> {
        self.network.cables().map(|(id, _)| id).filter(|&id| !self.is_placed[id]).collect()
    }

    /// Once the comparison is made, these are the unseen cables.
    pub fn unexplained(&self) -> Vec<PlannedCableId> {
        self.planned.cable_ids().filter(|&id| !self.is_explained[id]).collect()
    }

    pub(super) fn settle(&mut self, seen: CableId, planned: PlannedCableId) -> Pair {
        self.is_placed[seen] = true;
        self.is_explained[planned] = true;
        Pair { seen, planned }
    }

    fn add_match(&mut self, seen: CableId, planned: PlannedCableId) {
        let pair = self.settle(seen, planned);
        self.matched.push(pair);
        let ends = self.planned.cable(planned).ends;
        for plug in Plug::both(seen) {
            if let Some(Terminal::Switch(switch)) = self.terminal(plug) {
                let lead = if self.is_at_one_of(plug, &ends) { 1 } else { -1 };
                self.lead_of_planned_ports[switch] += lead;
            }
        }
    }

    /// The unexplained cable that is planned for the very port that `plug` is in.
    pub(super) fn planned_at(&self, plug: Plug) -> Option<PlannedCableId> {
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

    fn right_ports(&self, seen: CableId, ends: &[PlannedEnd; 2]) -> usize {
        Plug::both(seen).into_iter().filter(|&plug| self.is_at_one_of(plug, ends)).count()
    }

    /// Matches cables between the right devices that have at least `ports` ends on the right port.
    fn match_by_ports(&mut self, ports: usize) {
        for seen in self.unplaced() {
            let Some(terminals) = self.terminals(seen) else { continue };
            let fits = |&planned: &PlannedCableId| {
                let cable = self.planned.cable(planned);
                in_order(cable.terminals()) == in_order(terminals)
                    && self.right_ports(seen, &cable.ends) >= ports
            };
            let plugs = Plug::both(seen).into_iter();
            if let Some(planned) = plugs.filter_map(|plug| self.planned_at(plug)).find(fits) {
                self.add_match(seen, planned);
            }
        }
    }

    fn match_by_devices(&mut self) {
        let mut waiting: HashMap<_, Vec<PlannedCableId>> = HashMap::default();
        for cable in self.unexplained().into_iter().rev() {
            waiting.entry(in_order(self.planned.cable(cable).terminals())).or_default().push(cable);
        }
        for seen in self.unplaced() {
            let Some(ends) = self.terminals(seen) else { continue };
            if let Some(planned) = waiting.get_mut(&in_order(ends)).and_then(Vec::pop) {
                self.add_match(seen, planned);
            }
        }
    }
}
