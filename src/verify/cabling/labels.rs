//! Names for the ends of cables, as the site's own tools show them.

use super::Case;
use super::compare::Plug;
use super::interfaces::family;
use super::item::{Chore, Item, Party, Socket, Subject, spell};
use super::planned::Terminal;
use super::survey::{End, SeenAs, SeenSwitch, numbered_legs};
use super::verdict::CablingVerdict;
use crate::diagnostic::{Span, words};
use crate::observe::cabling::{DeviceKind, Interface, PortId, Tool};
use crate::topology::Port;
use crate::units::is_plain_name;

fn spell_interface((device, port): Interface) -> String {
    if port == 1 { device.to_owned() } else { format!("{device} port {port}") }
}

impl Case<'_> {
    pub fn end(&self, (seen, side): Plug) -> &End<'_> {
        &self.survey.cables[seen].ends[side]
    }

    pub fn seen_socket(&self, plug: Plug) -> Socket {
        let end = self.end(plug);
        match end.seen_as {
            SeenAs::Switch(seen) => [self.seen_switch(seen), end.port.to_string()],
            SeenAs::Nameless => [end.device.name.clone(), format!("({})", end.device.id)],
            _ => [
                end.device.host_and_adapter().0.to_owned(),
                spell_interface(end.interface()).trim_start().to_owned(),
            ],
        }
    }

    pub fn seen_end(&self, plug: Plug) -> String {
        spell(&self.seen_socket(plug))
    }

    /// The host's end first, else the lower switch's.
    fn plugs(&self, seen: usize) -> [Plug; 2] {
        let rank = |side: usize| self.differences.located[seen][side].map(|end| end.0);
        let first = usize::from(rank(1) < rank(0));
        [(seen, first), (seen, 1 - first)]
    }

    pub fn seen_sockets(&self, seen: usize) -> [Socket; 2] {
        self.plugs(seen).map(|plug| self.seen_socket(plug))
    }

    pub fn seen_cable(&self, seen: usize) -> String {
        self.plugs(seen).map(|plug| self.seen_end(plug)).join(" - ")
    }

    pub fn seen_switch(&self, seen: usize) -> String {
        self.survey.switches[seen].title.clone()
    }

    /// Under the site's name, if the switch was seen.
    pub fn planned_switch(&self, switch: usize) -> String {
        let planned = || self.planned.switches[switch].name.clone();
        self.identities.seen_as[switch].map_or_else(planned, |seen| self.seen_switch(seen))
    }

    pub fn planned_socket(&self, (terminal, port): (Terminal, Port)) -> Socket {
        match terminal {
            Terminal::Nic { host, port } => {
                [self.planned.hosts[host].name.clone(), self.planned_nic(host, port)]
            }
            Terminal::Switch(switch) => {
                [self.planned_switch(switch), self.planned_port(switch, port)]
            }
        }
    }

    fn planned_port(&self, switch: usize, port: Port) -> String {
        let planned = &self.planned.switches[switch];
        let by_pattern = || {
            self.planned.fabrics[planned.fabric].topology.site_names.port(planned.place.tier, port)
        };
        let number =
            |legs: u32| PortId::Number(port.number * legs + port.leg.unwrap_or(0) + 1).to_string();
        match self.identities.seen_as[switch].map(|seen| &self.survey.switches[seen]) {
            Some(seen) if seen.has_line_cards => String::new(),
            Some(SeenSwitch { device, .. }) if matches!(device.kind, DeviceKind::Switch { .. }) => {
                number(numbered_legs(device, self.planned, switch))
            }
            None if port.leg.is_none()
                && self
                    .survey
                    .cables
                    .first()
                    .is_some_and(|cable| cable.tool == Tool::Ibnetdiscover) =>
            {
                number(1)
            }
            _ => by_pattern(),
        }
    }

    pub fn planned_end(&self, end: (Terminal, Port)) -> String {
        spell(&self.planned_socket(end))
    }

    /// In the style of the host's other interfaces, else in the main one.
    fn planned_nic(&self, host: usize, port: usize) -> String {
        let (matching, planned) = (
            &self.survey.interfaces[self.planned.hosts[host].layout],
            self.planned.host_port(host, port),
        );
        let own = self.survey.heard_hosts.get(&host).map_or(&[][..], Vec::as_slice);
        let is_in_style =
            |name: &Interface| own.iter().any(|other| family(other.0) == family(name.0));
        let names = matching.ports.iter().filter(|name| *name.1 == port).map(|name| *name.0);
        let names = names.filter(|name| is_in_style(name) || !planned.is_declared);
        let best =
            names.min_by_key(|name| (!is_in_style(name), matching.aliases.contains(name), *name));
        best.map_or_else(|| planned.name.clone(), spell_interface)
    }

    pub fn planned_sockets(&self, cable: usize) -> [Socket; 2] {
        self.planned.cable(cable).ends.map(|end| self.planned_socket(end))
    }

    pub fn planned_cable(&self, cable: usize) -> String {
        self.planned.cable(cable).ends.map(|end| self.planned_end(end)).join(" - ")
    }

    /// A planned switch goes by the site's name and id, and by the plan's name.
    pub fn party(&self, terminal: Terminal) -> Party {
        match terminal {
            Terminal::Nic { host, .. } => {
                Party { names: vec![self.planned.hosts[host].name.clone()], written: 1 }
            }
            Terminal::Switch(switch) => {
                let mut names = self.identities.seen_as[switch]
                    .map_or(Vec::new(), |seen| self.switch_names(seen));
                let is_declared = self.identities.seen_as[switch]
                    .is_some_and(|seen| self.identities.by_name[seen]);
                let position =
                    if is_declared { 0 } else { names.partition_point(|name| is_plain_name(name)) };
                names.insert(position, self.planned.switches[switch].name.clone());
                Party { names, written: 1 }
            }
        }
    }

    /// Those that can be written come first, and of them the one that tells it from the others.
    fn switch_names(&self, seen: usize) -> Vec<String> {
        let switch = &self.survey.switches[seen];
        let mut names = vec![switch.device.name.clone(), switch.device.id.clone()];
        names.rotate_left(switch.shares_name.into());
        names.sort_by_key(|name| !is_plain_name(name));
        names
    }

    fn seen_party(&self, plug: Plug) -> Party {
        let (end, device) = (self.end(plug), self.end(plug).device);
        let mut names = match (self.differences.located[plug.0][plug.1], end.seen_as) {
            (Some((terminal, _)), _) => return self.party(terminal),
            (_, SeenAs::Switch(seen)) => self.switch_names(seen),
            (_, SeenAs::Nameless) => {
                vec![device.id.clone(), device.host_and_adapter().0.to_owned()]
            }
            _ => vec![device.host_and_adapter().0.to_owned(), device.id.clone()],
        };
        names.sort_by_key(|name| !is_plain_name(name));
        Party { written: is_plain_name(&names[0]).into(), names }
    }

    /// A host or a switch, with so many of its cables.
    pub fn device_subject(&self, terminal: Terminal, cables: usize) -> Subject {
        Subject {
            ends: [self.party(terminal), Party::default()],
            cables: cables as u64,
            rate: None,
        }
    }

    pub fn seen_subject(&self, seen: usize) -> Subject {
        let ends = self.plugs(seen).map(|plug| self.seen_party(plug));
        Subject { ends, cables: 1, rate: self.survey.cables[seen].rate }
    }

    /// An observed cable, and what is to be done about it, if anything.
    pub fn item(&self, seen: usize, action: Option<&str>) -> Item {
        let chores = action.map(|action| Chore::new(action, self.seen_sockets(seen)));
        Item {
            text: self.seen_cable(seen),
            subjects: vec![self.seen_subject(seen)],
            chores: Vec::from_iter(chores),
        }
    }

    /// The declaration of the tier that a cable belongs to.
    pub fn span_of(&self, cable: usize) -> Span {
        let cable = self.planned.cable(cable);
        self.planned.fabrics[cable.fabric].topology.tiers()[cable.tier].span
    }

    pub fn is_from_lldp(&self, seen: usize) -> bool {
        self.survey.cables[seen].tool == Tool::Lldp
    }

    /// Says how the site's names were mapped onto the plan's.
    pub fn report_identities(&self, verdict: &mut CablingVerdict) {
        verdict.notes.extend(self.survey.notes.iter().cloned());
        for (switch, seen) in self.identities.seen_as.iter().enumerate() {
            if let Some(seen) = seen.filter(|&seen| !self.identities.by_name[seen]) {
                let planned = self.planned.switches[switch].name.clone();
                verdict.switches.insert(planned, self.seen_switch(seen));
            }
        }
        if !verdict.switches.is_empty() {
            verdict.notes.push(format!(
                "{} with other names than planned: identified by their cables (--all lists them)",
                words::count(verdict.switches.len() as u64, "switch")
            ));
        }
        for (layout, matching) in self.planned.layouts.iter().zip(&self.survey.interfaces) {
            let system = &layout.system;
            if !matching.inferred.is_empty() {
                let order = words::list(&matching.inferred);
                verdict.notes.push(format!(
                    "the NICs of {system} have no declared names, and are taken in this order: {order}"
                ));
            }
            let meaning = |alias: &Interface| {
                let port = matching.ports[alias];
                let mut main = matching
                    .ports
                    .iter()
                    .filter(|other| *other.1 == port && !matching.aliases.contains(other.0));
                let main = main
                    .next()
                    .map_or(layout.ports[port].name.clone(), |main| spell_interface(*main.0));
                format!("{} for {main}", spell_interface(*alias))
            };
            if !matching.aliases.is_empty() {
                verdict.notes.push(format!(
                    "on {system}, taken: {}",
                    words::list(matching.aliases.iter().map(meaning))
                ));
            }
        }
    }
}
