//! Which planned NIC each observed one is: by its name, unless the leaves speak against that.

use std::collections::BTreeMap;

use index_vec::{Idx, IndexVec};

use super::interfaces::{self, Matching};
use super::planned::{Planned, PlannedAs, PlannedHostId, PlannedSwitchId, Terminal};
use crate::observe::cabling::{End, Interface, Network, NicId, SwitchId};
use crate::units::tally;

/// An alias falls if more of its adapters are on wrong leaves than on right ones, by more than this.
/// One such adapter may be a fault instead.
const TOLERATED_STRAYS: i64 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NicIdentity {
    Port {
        host: PlannedHostId,
        port: usize,
    },
    /// An interface of a declared host that the plan does not know.
    OfHost(PlannedHostId),
    /// Its adapter names no host.
    Unnamed,
    /// Its host is not declared.
    Stranger,
}

pub struct NicIdentities<'a> {
    planned: &'a Planned<'a>,
    network: &'a Network,
    pub of_nic: IndexVec<NicId, NicIdentity>,
    /// The NICs that each host shows, in the order of their interfaces.
    pub heard: BTreeMap<PlannedHostId, Vec<NicId>>,
    /// By layout.
    pub matchings: Vec<Matching<'a>>,
    /// Hosts whose NICs have other numbers than planned.
    pub renumbered: Vec<PlannedHostId>,
}

impl NicIdentity {
    pub fn terminal(self) -> Option<Terminal> {
        if let Self::Port { host, port } = self { Some(Terminal::Nic { host, port }) } else { None }
    }
}

impl<'a> NicIdentities<'a> {
    /// `named` has the planned switch whose name each observed one bears.
    pub fn new(planned: &'a Planned<'a>, network: &'a Network, named: &PlannedAs) -> Self {
        let hosts: Vec<_> =
            network.hosts.iter().map(|host| planned.host_named(&host.full_name)).collect();
        let mut of_nic = IndexVec::from_vec(vec![NicIdentity::Stranger; network.nics.len()]);
        let mut heard = BTreeMap::<_, Vec<_>>::new();
        for id in network.cabled_nics() {
            let nic = &network[id];
            let by_name = nic.host.and_then(|host| hosts[host.index()]);
            if let Some(host) = by_name.or_else(|| planned.host_named(&nic.id)) {
                heard.entry(host).or_default().push(id);
            } else if nic.host.is_none() {
                of_nic[id] = NicIdentity::Unnamed;
            }
        }
        let mut by_layout = vec![Vec::new(); planned.layouts.len()];
        for (&host, nics) in &mut heard {
            nics.sort_by_cached_key(|&nic| network[nic].interface.order());
            by_layout[planned.hosts[host].layout]
                .push(nics.iter().map(|&nic| &network[nic].interface).collect());
        }
        let layouts = planned.layouts.iter().zip(&by_layout);
        let matchings =
            layouts.map(|(layout, hosts)| interfaces::match_up(layout, hosts)).collect();
        let mut identities =
            Self { planned, network, of_nic, heard, matchings, renumbered: Vec::new() };
        identities.apply_matchings();
        if identities.matchings.iter().any(|matching| !matching.aliases.is_empty()) {
            identities.retract_refuted_aliases(&identities.known_leaves(named));
            identities.apply_matchings();
        }
        identities.doubt_renumbered_hosts(named);
        identities
    }

    /// Two interfaces of a host cannot be one port, so there an alias, or an empty name, is unknown.
    fn apply_matchings(&mut self) {
        for (&host, nics) in &self.heard {
            let matching = &self.matchings[self.planned.hosts[host].layout];
            let port_of = |nic: NicId| matching.ports.get(&self.network[nic].interface).copied();
            for &nic in nics {
                let interface = &self.network[nic].interface;
                let is_guess = matching.aliases.contains(interface) || interface.device.is_empty();
                let has_rival =
                    || nics.iter().any(|&other| other != nic && port_of(other) == port_of(nic));
                self.of_nic[nic] = match port_of(nic) {
                    Some(port) if !(is_guess && has_rival()) => NicIdentity::Port { host, port },
                    _ => NicIdentity::OfHost(host),
                };
            }
        }
    }

    /// Each known NIC on a switch, as a vote for the leaf that the switch is.
    pub fn votes(&self) -> impl Iterator<Item = Vote<'a>> {
        self.heard.values().flatten().filter_map(|&id| {
            let NicIdentity::Port { host, port } = self.of_nic[id] else { return None };
            let nic = &self.network[id];
            let (leaf, port) = self.planned.leaf_of(host, port)?;
            let End::Switch(seen, seen_port) = &self.network[nic.cable].ends[1] else {
                return None;
            };
            let slot = self.planned.slot_of(leaf, &self.network[*seen], seen_port);
            Some(Vote {
                seen: *seen,
                leaf,
                is_on_planned_port: slot == Some(crate::topology::slot(port)),
                layout: self.planned.hosts[host].layout,
                interface: &nic.interface,
            })
        })
    }

    fn is_alias(&self, vote: &Vote) -> bool {
        self.matchings[vote.layout].aliases.contains(vote.interface)
    }

    /// The leaf that each switch is, as far as its name or the sure NICs on it tell.
    fn known_leaves(&self, named: &PlannedAs) -> PlannedAs {
        let sure = self.votes().filter(|vote| !self.is_alias(vote));
        let mut votes = tally(sure.map(|vote| (vote.seen, vote.leaf)));
        votes.sort_by_key(|&(_, count)| count);
        let mut known = named.clone();
        for ((seen, leaf), _) in votes {
            known[seen] = named[seen].or(Some(leaf));
        }
        known
    }

    /// An alias is a guess. If `HCA-3` is taken for rail 2, and the adapters of that name are on other
    /// leaves, the guess falls. A single one stays, as a fault, if the rest of its style is right.
    fn retract_refuted_aliases(&mut self, known: &PlannedAs) {
        let mut of_alias = BTreeMap::<_, i64>::new();
        let mut of_style = BTreeMap::<_, i64>::new();
        for vote in self.votes().filter(|vote| self.is_alias(vote)) {
            let Some(leaf) = known[vote.seen] else { continue };
            let support = if leaf == vote.leaf { 1 } else { -1 };
            *of_alias.entry((vote.layout, vote.interface)).or_default() += support;
            *of_style.entry((vote.layout, vote.interface.family())).or_default() += support;
        }
        for ((layout, alias), support) in of_alias {
            let is_style_wrong = of_style[&(layout, alias.family())] < 0;
            if support < -TOLERATED_STRAYS || support < 0 && is_style_wrong {
                self.matchings[layout].ports.remove(alias);
                self.matchings[layout].aliases.remove(alias);
            }
        }
    }

    /// One more card turns `mlx5_[0-7]` into `mlx5_[1-8]`. So if a host has an unplanned name, and its
    /// interfaces in order are on the right leaves, its names say nothing and its cables are not wrong.
    fn doubt_renumbered_hosts(&mut self, named: &PlannedAs) {
        let has_unplanned_name =
            |nics: &[NicId]| nics.iter().any(|&nic| self.of_nic[nic].terminal().is_none());
        let suspects: Vec<_> =
            self.heard.iter().filter(|(_, nics)| has_unplanned_name(nics)).collect();
        if suspects.is_empty() {
            return;
        }
        let known = self.known_leaves(named);
        for (&host, nics) in suspects {
            let is_right_for = |nic: NicId, port: usize| {
                let leaf = self.planned.leaf_of(host, port).map(|(leaf, _)| leaf);
                leaf.is_some() && self.network[nic].switch.and_then(|seen| known[seen]) == leaf
            };
            let seems_wrong = |&nic: &NicId| matches!(self.of_nic[nic], NicIdentity::Port { port, .. } if !is_right_for(nic, port));
            if nics.len() == self.planned.layouts[self.planned.hosts[host].layout].ports.len()
                && nics.iter().enumerate().all(|(port, &nic)| is_right_for(nic, port))
                && nics.iter().any(seems_wrong)
            {
                self.renumbered.push(host);
            }
        }
        for &host in &self.renumbered {
            for &nic in &self.heard[&host] {
                self.of_nic[nic] = NicIdentity::OfHost(host);
            }
        }
    }
}

/// A NIC that is planned for `leaf` is on `seen`.
pub struct Vote<'a> {
    pub seen: SwitchId,
    pub leaf: PlannedSwitchId,
    pub is_on_planned_port: bool,
    layout: usize,
    interface: &'a Interface,
}
