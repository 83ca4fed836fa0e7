//! The planned cables of some fabrics as one graph, in which a host appears once.

use foldhash::HashMap;

use crate::model::{Naming, Role};
use crate::plan::{self, Names, Network, Plug, Port, Switch};
use crate::units::Rate;

/// What matters about the end of a cable: which port of a host, but only which switch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Terminal {
    /// `port` is an index into the host's layout.
    Nic {
        host: usize,
        port: usize,
    },
    Switch(usize),
}

/// A port and a leg; a whole port is leg 0, and a NIC's only slot is `(0, 0)`.
pub type Slot = (u32, u32);

pub fn slot(port: Port) -> Slot {
    (port.number, port.leg.unwrap_or(0))
}

pub struct Host {
    pub name: String,
    pub layout: usize,
}

/// The cabled ports of one system.
pub struct Layout {
    pub system: String,
    pub ports: Vec<HostPort>,
}

pub struct HostPort {
    pub name: String,
    pub is_declared: bool,
    pub fabric: usize,
    pub nic: u32,
    pub port: u32,
}

pub struct PlannedSwitch {
    pub fabric: usize,
    pub place: Switch,
    /// The model's ports, and the most legs that one has.
    pub size: Option<(u32, u32)>,
}

pub struct Cable {
    /// The end nearer the hosts comes first.
    pub ends: [(Terminal, Port); 2],
    pub rate: Rate,
    pub fabric: usize,
    pub tier: usize,
}

impl Cable {
    pub fn terminals(&self) -> [Terminal; 2] {
        self.ends.map(|end| end.0)
    }

    pub fn far_from(&self, near: Terminal) -> (Terminal, Port) {
        self.ends[usize::from(self.ends[0].0 == near)]
    }
}

#[derive(Default)]
pub struct Planned<'a> {
    pub fabrics: Vec<Names<'a>>,
    pub hosts: Vec<Host>,
    pub layouts: Vec<Layout>,
    pub switches: Vec<PlannedSwitch>,
    pub cables: Vec<Cable>,
    /// By fabric: links between accelerators, which no discovery tool sees.
    pub chip_links: Vec<u64>,
    host_named: HashMap<String, usize>,
    switch_named: HashMap<String, usize>,
    cable_at: HashMap<(Terminal, Slot), usize>,
    /// By fabric and tier.
    slot_named: HashMap<(usize, usize), HashMap<String, Slot>>,
}

impl<'a> Planned<'a> {
    pub fn new(networks: &[&'a Network], namings: &'a [Naming]) -> Self {
        let mut planned = Self::default();
        for network in networks {
            let names = Names::new(network, namings);
            planned.add(&names);
            planned.fabrics.push(names);
        }
        planned
    }

    fn add(&mut self, names: &Names) {
        let (network, fabric, first_switch) =
            (names.network, self.fabrics.len(), self.switches.len());
        for place in (0..network.switches()).map(|index| names.switch(index)) {
            let model = network.fabric.tiers()[place.tier].model.as_ref();
            let size = model.map(|model| (model.ports.value, model.breakout));
            self.switch_named.insert(place.name.to_lowercase(), self.switches.len());
            self.switches.push(PlannedSwitch { fabric, place, size });
        }
        let runs: Vec<_> =
            (0..network.members.runs.len()).map(|n| self.add_run(names, n)).collect();
        let mut chip_links = 0;
        let mut ports_in_use = foldhash::HashSet::default();
        for plan::Cable { plugs, rate, tier } in network.cables() {
            let [Some(lower), Some(upper)] = plugs.map(|plug| match plug {
                Plug::Nic { endpoint, port } => {
                    let (hosts, first_port) = &runs[endpoint.run];
                    let (host, port) = (hosts[endpoint.host as usize], first_port + port as usize);
                    Some((Terminal::Nic { host, port }, Port { number: 0, leg: None }))
                }
                Plug::Switch { index, port } => {
                    let switch = first_switch + index as usize;
                    ports_in_use.insert((self.switches[switch].place.tier, port));
                    Some((Terminal::Switch(switch), port))
                }
                Plug::Chip { .. } => None,
            }) else {
                chip_links += 1;
                continue;
            };
            for (terminal, port) in [lower, upper] {
                self.cable_at.insert((terminal, slot(port)), self.cables.len());
            }
            self.cables.push(Cable { ends: [lower, upper], rate, fabric, tier });
        }
        self.chip_links.push(chip_links);
        for (tier, port) in ports_in_use {
            let named = self.slot_named.entry((fabric, tier)).or_default();
            named.insert(names.port(tier, port), slot(port));
        }
    }

    /// The run's hosts, and where this fabric's ports start in their layout.
    fn add_run(&mut self, names: &Names, index: usize) -> (Vec<usize>, usize) {
        let (run, fabric) = (&names.network.members.runs[index], self.fabrics.len());
        let Some(nics) = run.nics().filter(|_| !run.is(Role::Empty)) else {
            return (Vec::new(), 0);
        };
        let system = &run.system().name;
        let layout = self.layouts.iter().position(|known| known.system == *system);
        let layout = layout.unwrap_or_else(|| {
            self.layouts.push(Layout { system: system.clone(), ports: Vec::new() });
            self.layouts.len() - 1
        });
        let ports = &mut self.layouts[layout].ports;
        let first_port = ports.partition_point(|port| port.fabric < fabric);
        if first_port == ports.len() {
            ports.extend((0..run.nic_ports()).map(|port| HostPort {
                name: names.interface(index, port),
                is_declared: names.declared_interface(index, port).is_some(),
                fabric,
                nic: port / nics.ports.value,
                port: port % nics.ports.value,
            }));
        }
        let hosts = (0..run.count()).map(|host| {
            let name = run.host_name(host);
            *self.host_named.entry(name.to_lowercase()).or_insert_with(|| {
                self.hosts.push(Host { name, layout });
                self.hosts.len() - 1
            })
        });
        let hosts: Vec<_> = hosts.collect();
        for &host in &hosts {
            let short = short_name(&self.hosts[host].name).to_lowercase();
            self.host_named.entry(short).or_insert(host);
        }
        (hosts, first_port)
    }

    pub fn host_named(&self, name: &str) -> Option<usize> {
        look_up(&self.host_named, name)
    }

    pub fn switch_named(&self, name: &str) -> Option<usize> {
        look_up(&self.switch_named, name)
    }

    pub fn cable_at(&self, terminal: Terminal, slot: Slot) -> Option<usize> {
        self.cable_at.get(&(terminal, slot)).copied()
    }

    pub fn slot_named(&self, switch: usize, name: &str) -> Option<Slot> {
        let PlannedSwitch { fabric, place, .. } = &self.switches[switch];
        self.slot_named.get(&(*fabric, place.tier))?.get(name).copied()
    }

    pub fn is_switch_port(&self, name: &str) -> bool {
        self.slot_named.values().any(|named| named.contains_key(name))
    }

    pub fn host_port(&self, host: usize, port: usize) -> &HostPort {
        &self.layouts[self.hosts[host].layout].ports[port]
    }
}

/// A name without its domain.
pub fn short_name(name: &str) -> &str {
    name.split('.').next().unwrap_or(name)
}

fn look_up(table: &HashMap<String, usize>, name: &str) -> Option<usize> {
    let name = name.to_lowercase();
    table.get(&name).or_else(|| table.get(short_name(&name))).copied()
}
