//! Names for the ends of cables, as the site's own tools show them.

use super::Case;
use super::compare::Plug;
use super::planned::Terminal;
use super::survey::{End, SeenAs, host_and_adapter, numbered_legs};
use super::verdict::{CablingVerdict, Item};
use crate::diagnostic::{Span, words};
use crate::observe::cabling::{DeviceKind, PortId, Tool};
use crate::topology::Port;

impl Case<'_> {
    pub fn end(&self, (seen, side): Plug) -> &End<'_> {
        &self.survey.cables[seen].ends[side]
    }

    pub fn seen_end(&self, plug: Plug) -> String {
        let end = self.end(plug);
        match (end.seen_as, end.port) {
            (SeenAs::Switch(seen), PortId::Number(n)) => {
                format!("{} port {n}", self.seen_switch(seen))
            }
            (SeenAs::Switch(seen), PortId::Name(name)) => {
                format!("{} {name}", self.seen_switch(seen))
            }
            (_, PortId::Number(1)) => end.device.name.clone(),
            (_, PortId::Number(n)) => format!("{} port {n}", end.device.name),
            (_, PortId::Name(name)) => format!("{} {name}", end.device.name),
        }
    }

    /// The host's end first, else the lower switch's.
    pub fn seen_cable(&self, seen: usize) -> String {
        let rank = |side: usize| self.differences.located[seen][side].map(|end| end.0);
        let first = usize::from(rank(1) < rank(0));
        format!("{} - {}", self.seen_end((seen, first)), self.seen_end((seen, 1 - first)))
    }

    pub fn seen_switch(&self, seen: usize) -> String {
        let switch = &self.survey.switches[seen];
        match switch.shares_name {
            true => format!("{} ({})", switch.device.name, switch.device.id),
            false => switch.device.name.clone(),
        }
    }

    /// Under the site's name, if the switch was seen.
    pub fn planned_switch(&self, switch: usize) -> String {
        let planned = || self.planned.switches[switch].name.clone();
        self.identities.seen_as[switch].map_or_else(planned, |seen| self.seen_switch(seen))
    }

    pub fn planned_end(&self, (terminal, port): (Terminal, Port)) -> String {
        match terminal {
            Terminal::Nic { host, port } => self.planned_nic(host, port),
            Terminal::Switch(switch) => {
                let (planned, name) = (&self.planned.switches[switch], self.planned_switch(switch));
                let seen = self.identities.seen_as[switch].map(|s| self.survey.switches[s].device);
                match seen.filter(|device| device.kind != DeviceKind::Chassis) {
                    Some(device) => {
                        let legs = numbered_legs(device, self.planned, switch);
                        format!("{name} port {}", port.number * legs + port.leg.unwrap_or(0) + 1)
                    }
                    None => {
                        let names = &self.planned.fabrics[planned.fabric].topology.site_names;
                        format!("{name} {}", names.port(planned.place.tier, port))
                    }
                }
            }
        }
    }

    fn planned_nic(&self, host: usize, port: usize) -> String {
        let (name, layout) = (&self.planned.hosts[host].name, self.planned.hosts[host].layout);
        let aliases = self.survey.interfaces[layout].ports.iter().filter(|alias| *alias.1 == port);
        match aliases.map(|alias| *alias.0).min() {
            Some((device, 1)) => format!("{name} {device}"),
            Some((device, number)) => format!("{name} {device} port {number}"),
            None => format!("{name} {}", self.planned.host_port(host, port).name),
        }
    }

    pub fn planned_cable(&self, cable: usize) -> String {
        self.planned.cable(cable).ends.map(|end| self.planned_end(end)).join(" - ")
    }

    /// A planned switch goes by the plan's name and by the site's.
    pub fn names_of(&self, terminal: Terminal) -> Vec<String> {
        match terminal {
            Terminal::Nic { host, .. } => vec![self.planned.hosts[host].name.clone()],
            Terminal::Switch(switch) => {
                let seen =
                    self.identities.seen_as[switch].map(|seen| self.survey.switches[seen].device);
                let seen = seen.into_iter().flat_map(|device| [&device.name, &device.id]);
                seen.chain([&self.planned.switches[switch].name]).cloned().collect()
            }
        }
    }

    pub fn planned_devices(&self, cable: usize) -> Vec<String> {
        self.planned.cable(cable).terminals().map(|end| self.names_of(end)).concat()
    }

    pub fn seen_devices(&self, seen: usize) -> Vec<String> {
        let names = |side: usize| match self.differences.located[seen][side] {
            Some((terminal, _)) => self.names_of(terminal),
            None => {
                let device = self.end((seen, side)).device;
                vec![host_and_adapter(device).0.to_owned(), device.name.clone(), device.id.clone()]
            }
        };
        [names(0), names(1)].concat()
    }

    pub fn item(&self, seen: usize) -> Item {
        Item { text: self.seen_cable(seen), devices: self.seen_devices(seen) }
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
            if !matching.inferred.is_empty() {
                let (system, order) = (&layout.system, words::list(&matching.inferred));
                verdict.notes.push(format!(
                    "the NICs of {system} have no declared names, and are taken in this order: {order}"
                ));
            }
        }
    }
}
