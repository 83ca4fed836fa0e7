//! The network of the dumps in the terms of the plan: its hosts are recognized.

use std::collections::BTreeMap;

use foldhash::HashSet;

use super::interfaces::Matching;
use super::planned::Planned;
use crate::diagnostic::Diagnostic;
use crate::observe::cabling::{
    Device, DeviceKind, Dump, Interface, Network, PortId, Tool, both_ways, require_agreement,
    short_key,
};
use crate::topology::Slot;
use crate::units::Rate;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum SeenAs {
    Nic {
        host: usize,
        port: usize,
    },
    /// An interface of a declared host that the plan does not know.
    OtherNic {
        host: usize,
    },
    /// An index into the survey's switches.
    Switch(usize),
    /// An adapter that names no host.
    Nameless,
    /// A router, or a NIC of a host that is not declared.
    Stranger,
}

#[derive(Clone, Copy)]
pub struct End<'a> {
    pub seen_as: SeenAs,
    pub device: &'a Device,
    pub port: &'a PortId,
}

pub struct Cable<'a> {
    pub ends: [End<'a>; 2],
    pub rate: Option<Rate>,
    pub tool: Tool,
}

pub struct SeenSwitch<'a> {
    pub device: &'a Device,
    /// A name that tells it from the others.
    pub title: String,
    /// The tool that listed all of its cables, if one did.
    pub listed_by: Option<Tool>,
    pub shares_name: bool,
    /// Its ports then have no number that a plan could give.
    pub has_line_cards: bool,
    /// The planned switch that has its name or its id.
    pub named: Option<usize>,
}

#[derive(Default)]
pub struct Survey<'a> {
    pub switches: Vec<SeenSwitch<'a>>,
    pub cables: Vec<Cable<'a>>,
    /// Hosts that wrote an LLDP file.
    pub listed_hosts: HashSet<usize>,
    /// The interfaces that each host shows.
    pub heard_hosts: BTreeMap<usize, Vec<Interface<'a>>>,
    /// LLDP files whose name tells of no device.
    pub unplaced: Vec<&'a str>,
    /// By layout.
    pub interfaces: Vec<Matching<'a>>,
    pub notes: Vec<String>,
}

impl<'a> End<'a> {
    pub fn interface(&self) -> Interface<'a> {
        self.device.interface(self.port)
    }

    /// The slot that this end is in, if its device is the planned `switch`.
    pub fn slot_on(&self, planned: &Planned, switch: usize) -> Option<Slot> {
        match self.port {
            PortId::Name(name) => planned.slot_named(switch, name),
            PortId::Label(_) => None,
            PortId::Number(number) => {
                let legs = numbered_legs(self.device, planned, switch);
                Some(((number - 1) / legs, (number - 1) % legs))
            }
        }
    }
}

/// An InfiniBand switch that is set up for split ports numbers every possible leg.
pub fn numbered_legs(device: &Device, planned: &Planned, switch: usize) -> u32 {
    match (device.kind, planned.model_of(switch)) {
        (DeviceKind::Switch { ports }, Some(model))
            if ports / model.breakout >= model.ports.value =>
        {
            model.breakout
        }
        _ => 1,
    }
}

impl<'a> Survey<'a> {
    /// `ignored` holds lower-case names of devices whose cables are left out.
    pub fn new(
        planned: &Planned,
        dumps: &[&'a Dump],
        ignored: &HashSet<String>,
    ) -> Result<Self, Diagnostic> {
        let lldp = || dumps.iter().filter(|dump| dump.tool == Tool::Lldp);
        let neighbours: HashSet<_> =
            lldp().flat_map(|dump| &dump.devices[1..]).map(Device::short_key).collect();
        let (placed, unplaced): (Vec<&Dump>, Vec<_>) = dumps.iter().partition(|dump| {
            dump.tool != Tool::Lldp || has_known_writer(planned, dump, &neighbours)
        });
        require_agreement(&placed)?;
        let switches = switches_by_the_plan(planned, &placed);
        let network = Network::new(placed, |device| match planned.host_named(&device.name) {
            Some(_) => Some(true),
            None => (planned.switch_named(&device.name).is_some()
                || switches.contains(&device.short_key()))
            .then_some(false),
        });
        let unplaced = unplaced.iter().map(|dump| dump.file.as_str()).collect();
        let mut survey = Self { unplaced, notes: network.notes.clone(), ..Self::default() };
        let nodes = network.nodes.iter().map(|node| {
            let device = node.device;
            if node.is_switch {
                let by_name = planned.switch_named(&device.name).filter(|_| !node.shares_name);
                let named = by_name.or_else(|| planned.switch_named(&device.id));
                let (title, listed_by, shares_name) =
                    (node.title(), node.listed_by, node.shares_name);
                survey.switches.push(SeenSwitch {
                    device,
                    title,
                    listed_by,
                    shares_name,
                    has_line_cards: false,
                    named,
                });
                return SeenAs::Switch(survey.switches.len() - 1);
            }
            match planned
                .host_named(device.host_and_adapter().0)
                .or_else(|| planned.host_named(&device.id))
            {
                Some(host) => {
                    survey.listed_hosts.extend(node.listed_by.map(|_| host));
                    SeenAs::OtherNic { host }
                }
                None if device.is_nameless() => SeenAs::Nameless,
                None => SeenAs::Stranger,
            }
        });
        let nodes: Vec<SeenAs> = nodes.collect();
        let is_ignored = |end: &End| {
            !ignored.is_empty() && ignored.contains(&short_key(end.device.host_and_adapter().0))
        };
        let cables = network.wires.iter().map(|wire| Cable {
            ends: wire.ends.map(|plug| End {
                seen_as: nodes[plug.node],
                device: plug.device,
                port: plug.port,
            }),
            rate: wire.rate.filter(|_| wire.tool != Tool::Lldp),
            tool: wire.tool,
        });
        survey.cables = cables.filter(|cable| !cable.ends.iter().any(is_ignored)).collect();
        for end in survey.cables.iter().flat_map(|cable| &cable.ends) {
            if let (SeenAs::Switch(seen), PortId::Label(_)) = (end.seen_as, end.port) {
                survey.switches[seen].has_line_cards = true;
            }
        }
        Ok(survey)
    }
}

/// The names of LLDP devices that face a declared host, or have a port of a planned switch.
fn switches_by_the_plan(planned: &Planned, dumps: &[&Dump]) -> HashSet<String> {
    let mut switches = HashSet::default();
    for dump in dumps.iter().filter(|dump| dump.tool == Tool::Lldp) {
        for [near, far] in dump.cables.iter().flat_map(|cable| both_ways(cable.ends.each_ref())) {
            if is_planned_port(planned, &near.port)
                || planned.host_named(&dump.devices[far.device].name).is_some()
            {
                switches.insert(dump.devices[near.device].short_key());
            }
        }
    }
    switches
}

fn is_planned_port(planned: &Planned, port: &PortId) -> bool {
    matches!(port, PortId::Name(name) if planned.is_switch_port(name))
}

/// Whether an LLDP file is named after a host or a switch, rather than `neighbors.json`.
fn has_known_writer(planned: &Planned, dump: &Dump, neighbours: &HashSet<String>) -> bool {
    let writer = &dump.devices[0];
    dump.devices.iter().any(|device| planned.host_named(&device.name).is_some())
        || planned.switch_named(&writer.name).is_some()
        || neighbours.contains(&writer.short_key())
        || dump.cables.iter().any(|cable| is_planned_port(planned, &cable.ends[0].port))
}
