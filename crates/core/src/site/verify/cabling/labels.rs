//! Names for the ends of cables, as the site's own tools show them.

use super::compare::{Comparison, Plug};
use super::item::{DeviceNames, Item, Socket, Subject, Task, spell, spell_cable};
use super::planned::{PlannedCableId, PlannedEnd, PlannedHostId, PlannedSwitchId, Terminal};
use super::verdict::CablingVerdict;
use crate::diagnostic::{Span, words};
use crate::observe::cabling::{self as seen, CableId, End, Interface, SwitchId, Tool};
use crate::topology::Port;
use crate::units::{Hostlist, is_plain_name};

impl Comparison<'_> {
    pub fn seen_socket(&self, plug: Plug) -> Socket {
        self.network.socket(self.end(plug))
    }

    pub fn seen_end(&self, plug: Plug) -> String {
        spell(&self.seen_socket(plug))
    }

    /// The host's end first, else that of a switch outside the plan, else the lower switch's.
    fn plugs(&self, cable: CableId) -> [Plug; 2] {
        let mut plugs = Plug::both(cable);
        plugs.sort_by_key(|&plug| (self.end(plug).nic().is_none(), self.terminal(plug)));
        plugs
    }

    pub fn seen_cable(&self, cable: CableId) -> String {
        spell_cable(&self.plugs(cable).map(|plug| self.seen_socket(plug)))
    }

    /// Under the site's name, if the switch was seen.
    pub fn switch_title(&self, switch: PlannedSwitchId) -> String {
        match self.seen_switch(switch) {
            Some(seen) => seen.title(),
            None => self.planned.switches[switch].name.clone(),
        }
    }

    pub fn seen_switch(&self, switch: PlannedSwitchId) -> Option<&seen::Switch> {
        Some(&self.network[self.switches.seen_as[switch]?])
    }

    pub fn hostlist(&self, hosts: impl IntoIterator<Item = PlannedHostId>) -> String {
        Hostlist::compress(hosts.into_iter().map(|host| &self.planned.hosts[host].name))
    }

    /// As the plan has it, whatever that port holds today.
    pub fn planned_socket(&self, end: PlannedEnd) -> Socket {
        match end.terminal {
            Terminal::Nic { host, port } => {
                [self.planned.hosts[host].name.clone(), self.planned_nic(host, port)]
            }
            Terminal::Switch(switch) => {
                let port = self.planned_port(switch, end.port);
                [self.switch_title(switch), port.map_or(String::new(), |port| port.to_string())]
            }
        }
    }

    /// Where a technician may put a plug: the planned port if that is free, and else only the switch.
    pub fn free_socket(&self, end: PlannedEnd) -> Socket {
        match end.terminal {
            Terminal::Switch(switch) if !self.is_free(switch, end.port) => {
                [self.switch_title(switch), String::new()]
            }
            _ => self.planned_socket(end),
        }
    }

    /// Only discovery shows every port that is in use. Over LLDP, a site that keeps to the planned
    /// ports is trusted to have put nothing else there.
    fn is_free(&self, switch: PlannedSwitchId, port: Port) -> bool {
        let Some(seen) = self.seen_switch(switch) else { return true };
        let Some(port) = self.planned_port(switch, port) else { return false };
        let exists = seen.ports.is_none_or(|ports| port <= seen::Port::Number(ports));
        let is_in_sight =
            seen.listed_by == Some(Tool::Infiniband) || self.follows_planned_ports(switch);
        exists && is_in_sight && seen.ports_in_use.binary_search(&port).is_err()
    }

    /// `None` on a director, whose ports no plan can number.
    fn planned_port(&self, switch: PlannedSwitchId, port: Port) -> Option<seen::Port> {
        let number = |legs: u32| seen::Port::Number(port.number * legs + port.leg.unwrap_or(0) + 1);
        let is_infiniband = || {
            self.network.cables().next().is_some_and(|(_, cable)| cable.tool == Tool::Infiniband)
        };
        match self.seen_switch(switch).and_then(|seen| Some((seen, seen.ports_in_use.first()?))) {
            Some((seen, seen::Port::Number(_))) => {
                Some(number(self.planned.numbered_legs(switch, seen)))
            }
            Some((_, seen::Port::Label(_))) => None,
            None if port.leg.is_none() && is_infiniband() => Some(number(1)),
            _ => {
                let tier = self.planned.switches[switch].place.tier;
                let name = self.planned.topology_of(switch).site_names.port(tier, port);
                Some(seen::Port::Name(name.into()))
            }
        }
    }

    /// In the style of the host's other interfaces, else in the main one.
    fn planned_nic(&self, host: PlannedHostId, port: usize) -> String {
        let matching = &self.nics.matchings[self.planned.hosts[host].layout];
        let planned = self.planned.host_port(host, port);
        let heard = self.nics.heard.get(&host).map_or(&[][..], Vec::as_slice);
        let is_in_style = |name: &Interface| {
            heard.iter().any(|&nic| self.network[nic].interface.family() == name.family())
        };
        let names =
            matching.ports.iter().filter(|&(_, &index)| index == port).map(|(&name, _)| name);
        let names = names.filter(|name| is_in_style(name) || !planned.is_declared);
        let best = names.min_by_key(|&name| (!is_in_style(name), matching.aliases.contains(name)));
        best.map_or_else(|| planned.name.clone(), Interface::to_string)
    }

    /// Of a cable that is not up. A `link` states no port, so the plan's need not be where it was.
    pub fn free_sockets(&self, cable: PlannedCableId) -> [Socket; 2] {
        let (fabric, installed) = self.planned.installed(cable);
        let is_listed = self.planned.fabrics[fabric].topology.tiers()[installed.tier].is_exception;
        self.planned.cable(cable).ends.map(|end| match end.terminal {
            Terminal::Switch(switch) if is_listed => [self.switch_title(switch), String::new()],
            _ => self.free_socket(end),
        })
    }

    /// A planned switch goes by the site's name and id, and by the plan's name.
    pub fn names_of(&self, terminal: Terminal) -> DeviceNames {
        let switch = match terminal {
            Terminal::Switch(switch) => switch,
            Terminal::Nic { host, .. } => {
                return DeviceNames::new(vec![self.planned.hosts[host].name.clone()]);
            }
        };
        let seen = self.switches.seen_as[switch];
        let mut names = seen.map_or(Vec::new(), |seen| self.seen_switch_names(seen));
        let goes_by_plan = seen.is_none_or(|seen| self.switches.is_known_by_name[seen]);
        let position = if goes_by_plan || !is_plain_name(&names[0]) { 0 } else { names.len() };
        names.insert(position, self.planned.switches[switch].name.clone());
        DeviceNames::new(names)
    }

    /// Those that can be written come first, and of them the one that tells it from the others.
    fn seen_switch_names(&self, seen: SwitchId) -> Vec<String> {
        let switch = &self.network[seen];
        let mut names = vec![switch.name.clone(), switch.id.clone(), switch.full_name.clone()];
        names.rotate_left(switch.shares_name.into());
        names.extend(switch.chassis.clone());
        names.sort_by_key(|name| !is_plain_name(name));
        names
    }

    fn seen_names(&self, plug: Plug) -> DeviceNames {
        if let Some(terminal) = self.terminal(plug) {
            return self.names_of(terminal);
        }
        let mut names = match self.end(plug) {
            End::Switch(seen, _) => self.seen_switch_names(*seen),
            End::Nic(nic) => {
                let nic = &self.network[*nic];
                let host = nic.host.map(|host| &self.network[host]);
                let described = nic.description.split_whitespace().next().unwrap_or_default();
                let [first, second] =
                    host.map_or([&*nic.id, described], |host| [&host.name, &host.full_name]);
                vec![first.to_owned(), second.to_owned(), nic.id.clone()]
            }
        };
        names.sort_by_key(|name| !is_plain_name(name));
        DeviceNames { written: is_plain_name(&names[0]).into(), names }
    }

    pub fn seen_subject(&self, cable: CableId) -> Subject {
        let ends = self.plugs(cable).map(|plug| self.seen_names(plug));
        Subject { ends, cables: 1, rate: self.network[cable].rate }
    }

    /// An observed cable, and what is to be done about it, if anything.
    pub fn item(&self, cable: CableId, action: Option<&str>) -> Item {
        let sockets = self.plugs(cable).map(|plug| self.seen_socket(plug));
        Item {
            details: vec![spell_cable(&sockets)],
            subjects: vec![self.seen_subject(cable)],
            tasks: Vec::from_iter(action.map(|action| Task::new(action, sockets))),
            ..Item::default()
        }
    }

    /// The declaration of the tier that a cable belongs to.
    pub fn span_of(&self, cable: PlannedCableId) -> Span {
        let (fabric, cable) = self.planned.installed(cable);
        self.planned.fabrics[fabric].topology.tiers()[cable.tier].span
    }

    /// Says how the site's names were mapped onto the plan's.
    pub fn report_identities(&self, verdict: &mut CablingVerdict) {
        verdict.notes.extend(self.network.notes.iter().cloned());
        if !self.nics.renumbered.is_empty() {
            let hosts = words::clip(&self.hostlist(self.nics.renumbered.iter().copied()), 200);
            verdict.notes.push(format!(
                "the NICs of {hosts} have other numbers than planned; in order, they are on the right leaves"
            ));
        }
        for (switch, seen) in self.switches.seen_as.iter_enumerated() {
            if let Some(seen) = seen.filter(|&seen| !self.switches.is_known_by_name[seen]) {
                let name = self.planned.switches[switch].name.clone();
                verdict.switches.insert(name, self.network[seen].title());
            }
        }
        if !verdict.switches.is_empty() {
            verdict.notes.push(format!(
                "{} with other names than planned: identified by their cables (--all lists them)",
                words::count(verdict.switches.len() as u64, "switch")
            ));
        }
        for (layout, matching) in self.planned.layouts.iter().zip(&self.nics.matchings) {
            let system = &layout.system;
            if matching.inferred.iter().any(|device| !device.is_empty()) {
                let order = words::list(&matching.inferred);
                verdict.notes.push(format!(
                    "the NICs of {system} have no declared names, and are taken in this order: {order}"
                ));
            }
            let mut named = Vec::new();
            for alias in matching.aliases.iter().filter(|alias| !alias.device.is_empty()) {
                let port = matching.ports[alias];
                let mut mains =
                    matching.ports.iter().filter(|(name, _)| !matching.aliases.contains(*name));
                named.push(match mains.find(|&(_, &index)| index == port) {
                    Some((main, _)) => format!("{alias} for {main}"),
                    None => format!("{alias} for {}", layout.ports[port].name),
                });
            }
            if !named.is_empty() {
                verdict.notes.push(format!("on {system}, taken: {}", words::list(named)));
            }
        }
    }
}
