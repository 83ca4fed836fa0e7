//! Which planned NIC each observed adapter is: by its name, unless the leaves speak against that.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::interfaces::{self, family};
use super::planned::Planned;
use super::survey::{Cable, End, SeenAs, Survey};
use crate::diagnostic::words;
use crate::observe::cabling::both_ways;
use crate::units::{Hostlist, natural_order};

impl<'a> Cable<'a> {
    /// The NIC's end and the observed switch, if it joins such two.
    fn nic_and_switch(&self) -> Option<(End<'a>, usize)> {
        both_ways(self.ends).into_iter().find_map(|[near, far]| match (near.seen_as, far.seen_as) {
            (SeenAs::Nic { .. }, SeenAs::Switch(switch)) => Some((near, switch)),
            _ => None,
        })
    }
}

impl Survey<'_> {
    pub fn recognize_nics(&mut self, planned: &Planned) {
        for end in self.cables.iter().flat_map(|cable| &cable.ends) {
            if let SeenAs::OtherNic { host } = end.seen_as {
                self.heard_hosts.entry(host).or_default().push(end.interface());
            }
        }
        let mut by_layout = vec![Vec::new(); planned.layouts.len()];
        self.heard_hosts
            .iter()
            .for_each(|(&host, seen)| by_layout[planned.hosts[host].layout].push(seen));
        let layouts = planned.layouts.iter().zip(by_layout);
        self.interfaces = layouts
            .map(|(layout, hosts)| interfaces::match_up(layout, hosts.into_iter()))
            .collect();
        self.apply_matching(planned);
        if self.interfaces.iter().any(|matching| !matching.aliases.is_empty()) {
            self.retract_refuted_aliases(planned);
            self.apply_matching(planned);
        }
        self.doubt_renumbered_hosts(planned);
    }

    /// Two interfaces of a host cannot be one port, so there an alias, or a repeated name, is unknown.
    fn apply_matching(&mut self, planned: &Planned) {
        for end in self.cables.iter_mut().flat_map(|cable| &mut cable.ends) {
            let (SeenAs::OtherNic { host } | SeenAs::Nic { host, .. }) = end.seen_as else {
                continue;
            };
            let (matching, own) = (&self.interfaces[planned.hosts[host].layout], end.interface());
            let has_rival = |port: &usize| {
                let mut others = self.heard_hosts[&host].iter().filter(|&&other| other != own);
                matching.aliases.contains(&own)
                    && others.any(|other| matching.ports.get(other) == Some(port))
            };
            end.seen_as = match matching
                .ports
                .get(&own)
                .filter(|port| !has_rival(port) && !end.device.has_namesake)
            {
                Some(&port) => SeenAs::Nic { host, port },
                None => SeenAs::OtherNic { host },
            };
        }
    }

    /// By observed switch: the leaf that it is, as far as its name or the sure adapters on it tell.
    fn known_leaves(&self, planned: &Planned) -> Vec<Option<usize>> {
        let mut votes = HashMap::<_, u32>::default();
        for (end, seen) in self.cables.iter().filter_map(Cable::nic_and_switch) {
            if let SeenAs::Nic { host, port } = end.seen_as
                && let Some((leaf, _)) = planned.leaf_of(host, port)
                && !self.interfaces[planned.hosts[host].layout].aliases.contains(&end.interface())
            {
                *votes.entry((seen, leaf)).or_default() += 1;
            }
        }
        let mut known: Vec<_> =
            self.switches.iter().map(|switch| switch.named.map(|leaf| (u32::MAX, leaf))).collect();
        votes
            .into_iter()
            .for_each(|((seen, leaf), count)| known[seen] = known[seen].max(Some((count, leaf))));
        known.into_iter().map(|known| Some(known?.1)).collect()
    }

    /// An alias is a guess. It falls if most adapters of that name are on other leaves than it would
    /// mean. One such adapter is a fault instead, if the rest of its style bear the guess out.
    fn retract_refuted_aliases(&mut self, planned: &Planned) {
        let known = self.known_leaves(planned);
        let (mut of_alias, mut of_style) = (BTreeMap::<_, i64>::new(), BTreeMap::<_, i64>::new());
        for (end, seen) in self.cables.iter().filter_map(Cable::nic_and_switch) {
            let SeenAs::Nic { host, port } = end.seen_as else { continue };
            let (layout, alias) = (planned.hosts[host].layout, end.interface());
            if self.interfaces[layout].aliases.contains(&alias)
                && let Some((known, (leaf, _))) = known[seen].zip(planned.leaf_of(host, port))
            {
                let support = if known == leaf { 1 } else { -1 };
                *of_alias.entry((layout, alias)).or_default() += support;
                *of_style.entry((layout, family(alias.0))).or_default() += support;
            }
        }
        for ((layout, alias), support) in of_alias {
            if support < -1 || support < 0 && of_style[&(layout, family(alias.0))] < 0 {
                self.interfaces[layout].ports.remove(&alias);
                self.interfaces[layout].aliases.remove(&alias);
            }
        }
    }

    /// One more card shifts a host's numbers. If it has an unplanned name, and its interfaces in
    /// order are on the right leaves, its names say nothing and its cables are not wrong.
    fn doubt_renumbered_hosts(&mut self, planned: &Planned) {
        let ends = || self.cables.iter().flat_map(|cable| both_ways(cable.ends));
        let mut suspects = BTreeMap::<usize, Vec<[End; 2]>>::new();
        for [near, _] in ends() {
            if let SeenAs::OtherNic { host } = near.seen_as {
                suspects.entry(host).or_default();
            }
        }
        if suspects.is_empty() {
            return;
        }
        for [near, far] in ends() {
            if let SeenAs::OtherNic { host } | SeenAs::Nic { host, .. } = near.seen_as {
                suspects.entry(host).and_modify(|own| own.push([near, far]));
            }
        }
        let known = self.known_leaves(planned);
        suspects.retain(|&host, cables| {
            cables.sort_by_key(|[near, _]| (natural_order(near.interface().0), near.interface().1));
            let is_right = |port: usize, far: &End| {
                let leaf = planned.leaf_of(host, port).map(|leaf| leaf.0);
                matches!(far.seen_as, SeenAs::Switch(seen) if leaf.is_some() && known[seen] == leaf)
            };
            let seems_wrong = |[near, far]: &[End; 2]| {
                matches!(near.seen_as, SeenAs::Nic { port, .. } if !is_right(port, far))
            };
            cables.len() == planned.layouts[planned.hosts[host].layout].ports.len()
                && cables.iter().enumerate().all(|(port, [_, far])| is_right(port, far))
                && cables.iter().any(seems_wrong)
        });
        for end in self.cables.iter_mut().flat_map(|cable| &mut cable.ends) {
            if let SeenAs::Nic { host, .. } = end.seen_as
                && suspects.contains_key(&host)
            {
                end.seen_as = SeenAs::OtherNic { host };
            }
        }
        if !suspects.is_empty() {
            let hosts = Hostlist::compress(suspects.keys().map(|&host| &planned.hosts[host].name));
            let hosts = words::clip(&hosts, 200);
            self.notes.push(format!("the NICs of {hosts} have other numbers than planned; in order, they are on the right leaves"));
        }
    }
}
