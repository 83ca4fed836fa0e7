//! All the dumps as one graph, with each cable once and the hosts recognized.

use std::collections::{HashMap, HashSet};

use super::interfaces::{self, Interface, Matching};
use super::planned::{Planned, Slot, short_name};
use crate::observe::cabling::{Device, DeviceKind, Dump, PortId, Tool};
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
    /// An adapter of no declared host.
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
    /// The tool that listed all of its cables, if one did.
    pub listed_by: Option<Tool>,
    pub shares_name: bool,
}

#[derive(Default)]
pub struct Survey<'a> {
    pub switches: Vec<SeenSwitch<'a>>,
    pub cables: Vec<Cable<'a>>,
    /// Hosts that wrote an LLDP file.
    pub listed_hosts: HashSet<usize>,
    /// LLDP files whose name tells of no device.
    pub unplaced: Vec<&'a str>,
    /// By layout.
    pub interfaces: Vec<Matching<'a>>,
}

impl<'a> End<'a> {
    pub fn interface(&self) -> Interface<'a> {
        match self.port {
            PortId::Name(name) => (name, 1),
            PortId::Number(port) => (host_and_adapter(self.device).1, *port),
        }
    }

    /// The slot that this end is in, if its device is the planned `switch`.
    pub fn slot_on(&self, planned: &Planned, switch: usize) -> Option<Slot> {
        match self.port {
            PortId::Name(name) => planned.slot_named(switch, name),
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

pub fn host_and_adapter(device: &Device) -> (&str, &str) {
    let split =
        device.name.split_once(char::is_whitespace).filter(|_| device.kind == DeviceKind::Adapter);
    split.map_or((&device.name, ""), |(host, adapter)| (host, adapter.trim()))
}

/// The out-of-band port of a switch.
fn is_management(end: &End) -> bool {
    let (SeenAs::Switch(_), PortId::Name(name)) = (end.seen_as, end.port) else { return false };
    let name = name.to_lowercase();
    name == "eth0" || name.starts_with("mgmt") || name.starts_with("management")
}

fn short_key(device: &Device) -> String {
    short_name(&device.name).to_lowercase()
}

impl<'a> Survey<'a> {
    /// `ignored` holds lower-case names of devices whose cables are left out.
    pub fn new(planned: &Planned, dumps: &'a [Dump], ignored: &HashSet<String>) -> Self {
        let mut survey = Self::default();
        let mut chassis_ids: HashMap<String, HashSet<&str>> = HashMap::new();
        for dump in dumps.iter().filter(|dump| dump.tool == Tool::Lldp) {
            for device in &dump.devices[1..] {
                chassis_ids.entry(short_key(device)).or_default().insert(&device.id);
            }
        }
        // A host knows its interfaces' names best, so its own file is read first.
        let mut dumps: Vec<_> = dumps.iter().collect();
        dumps.sort_by_cached_key(|dump| planned.host_named(&dump.devices[0].name).is_none());
        let (mut switch_with, mut reporters) = (HashMap::new(), HashMap::new());
        for (nth, dump) in dumps.into_iter().enumerate() {
            if dump.tool == Tool::Lldp && !has_known_writer(planned, dump, &chassis_ids) {
                survey.unplaced.push(&dump.file);
                continue;
            }
            let mut recognize = |device: &'a Device| {
                let host = planned.host_named(host_and_adapter(device).0);
                let key = match (device.kind, host) {
                    (DeviceKind::Adapter | DeviceKind::Chassis, Some(host)) => {
                        return SeenAs::OtherNic { host };
                    }
                    (DeviceKind::Adapter, None) => return SeenAs::Stranger,
                    (DeviceKind::Switch { .. }, _) => (device.id.as_str(), device.name.clone()),
                    // The id matters only where switches still have their factory name.
                    (DeviceKind::Chassis, None) => {
                        let name = short_key(device);
                        let is_shared = chassis_ids.get(&name).is_some_and(|ids| ids.len() > 1);
                        (if is_shared { device.id.as_str() } else { "" }, name)
                    }
                };
                SeenAs::Switch(*switch_with.entry(key).or_insert_with(|| {
                    survey.switches.push(SeenSwitch {
                        device,
                        listed_by: None,
                        shares_name: false,
                    });
                    survey.switches.len() - 1
                }))
            };
            let devices: Vec<SeenAs> = dump.devices.iter().map(&mut recognize).collect();
            survey.mark_listed(dump, &devices);
            for cable in &dump.cables {
                let ends = cable.ends.each_ref().map(|end| End {
                    seen_as: devices[end.device],
                    device: &dump.devices[end.device],
                    port: &end.port,
                });
                // Two devices may call one port by different names, so only one is heard.
                let pair =
                    (ends[0].seen_as.min(ends[1].seen_as), ends[0].seen_as.max(ends[1].seen_as));
                let is_echo =
                    dump.tool == Tool::Lldp && *reporters.entry(pair).or_insert(nth) != nth;
                let is_ignored = |end: &End| {
                    let name = || short_name(host_and_adapter(end.device).0).to_lowercase();
                    is_management(end) || (!ignored.is_empty() && ignored.contains(&name()))
                };
                if !is_echo && !ends.iter().any(is_ignored) {
                    survey.cables.push(Cable { ends, rate: cable.rate, tool: dump.tool });
                }
            }
        }
        survey.drop_repeats();
        survey.recognize_nics(planned);
        survey.mark_shared_names();
        survey
    }

    fn mark_listed(&mut self, dump: &Dump, devices: &[SeenAs]) {
        let listed = if dump.tool == Tool::Lldp { &devices[..1] } else { devices };
        for what in listed {
            match *what {
                SeenAs::Switch(switch) => self.switches[switch].listed_by = Some(dump.tool),
                // Discovery lists only those ports of an adapter through which it arrived.
                SeenAs::OtherNic { host } if dump.tool == Tool::Lldp => {
                    self.listed_hosts.insert(host);
                }
                _ => {}
            }
        }
    }

    /// Dumps overlap where they start in one plane, or where a cable joins two.
    fn drop_repeats(&mut self) {
        let mut known = HashSet::with_capacity(self.cables.len());
        self.cables.retain(|cable| {
            let [a, b] = cable.ends.map(|end| (end.seen_as, end.device.id.as_str(), end.port));
            known.insert((a.min(b), a.max(b)))
        });
    }

    fn recognize_nics(&mut self, planned: &Planned) {
        let mut seen = vec![HashMap::new(); planned.layouts.len()];
        for end in self.cables.iter().flat_map(|cable| &cable.ends) {
            if let SeenAs::OtherNic { host } = end.seen_as {
                *seen[planned.hosts[host].layout].entry(end.interface()).or_default() += 1;
            }
        }
        let layouts = planned.layouts.iter().zip(&seen);
        self.interfaces =
            layouts.map(|(layout, seen)| interfaces::match_up(layout, seen)).collect();
        for cable in &mut self.cables {
            for end in &mut cable.ends {
                if let SeenAs::OtherNic { host } = end.seen_as
                    && let Some(&port) =
                        self.interfaces[planned.hosts[host].layout].ports.get(&end.interface())
                {
                    end.seen_as = SeenAs::Nic { host, port };
                }
            }
        }
    }

    fn mark_shared_names(&mut self) {
        let mut bearers: HashMap<String, usize> = HashMap::new();
        for switch in &self.switches {
            *bearers.entry(switch.device.name.to_lowercase()).or_default() += 1;
        }
        for switch in &mut self.switches {
            switch.shares_name = bearers[&switch.device.name.to_lowercase()] > 1;
        }
    }
}

/// Whether an LLDP file is named after a host or a switch, rather than `neighbors.json`.
fn has_known_writer(
    planned: &Planned,
    dump: &Dump,
    others: &HashMap<String, HashSet<&str>>,
) -> bool {
    let writer = &dump.devices[0];
    let is_switch_port =
        |port: &PortId| matches!(port, PortId::Name(n) if planned.is_switch_port(n));
    dump.devices.iter().any(|device| planned.host_named(&device.name).is_some())
        || planned.switch_named(&writer.name).is_some()
        || others.contains_key(&short_key(writer))
        || dump.cables.iter().any(|cable| is_switch_port(&cable.ends[0].port))
}
