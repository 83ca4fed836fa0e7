//! The topologies of some fabrics in the terms of a dump: a host appears once, whatever fabrics it
//! is on, and switches and cables are numbered through all the fabrics.

use foldhash::HashMap;

use crate::model::Role;
use crate::observe::cabling::{short_key, short_name};
use crate::topology::{CableTable, DeviceId, Place, Plug, Port, PortId, Slot, Topology, slot};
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
    /// Among the host's ports on that fabric.
    number: u32,
    pub nic: u32,
    pub port: u32,
}

pub struct PlannedSwitch {
    pub fabric: usize,
    pub name: String,
    pub place: Place,
}

pub struct PlannedFabric<'a> {
    pub topology: &'a Topology,
    pub table: CableTable,
    first_cable: usize,
    first_switch: usize,
    /// By run.
    runs: Vec<PlannedRun>,
    /// The first endpoint of each host that is on it.
    device_of_host: HashMap<usize, DeviceId>,
}

#[derive(Default)]
struct PlannedRun {
    hosts: Vec<usize>,
    /// Where this fabric's ports start in their layout.
    first_port: usize,
}

/// A cable of some fabric's table, in these terms.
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
    pub fabrics: Vec<PlannedFabric<'a>>,
    pub hosts: Vec<Host>,
    pub layouts: Vec<Layout>,
    pub switches: Vec<PlannedSwitch>,
    host_named: HashMap<String, usize>,
    switch_named: HashMap<String, usize>,
    /// By fabric and tier.
    slot_named: HashMap<(usize, usize), HashMap<String, Slot>>,
}

impl<'a> Planned<'a> {
    pub fn new(topologies: &[&'a Topology]) -> Self {
        let mut planned = Self::default();
        topologies.iter().for_each(|topology| planned.add(topology));
        planned
    }

    fn add(&mut self, topology: &'a Topology) {
        let (fabric, first_switch) = (self.fabrics.len(), self.switches.len());
        for switch in 0..topology.switches() {
            let (name, place) = (topology.switch_name(switch), topology.place(switch));
            self.switch_named.insert(name.to_lowercase(), self.switches.len());
            self.switches.push(PlannedSwitch { fabric, name, place });
        }
        let runs: Vec<_> =
            (0..topology.members.runs.len()).map(|n| self.add_run(topology, n)).collect();
        let mut device_of_host = HashMap::default();
        for (index, run) in runs.iter().enumerate() {
            device_of_host
                .extend((0..).zip(&run.hosts).map(|(n, &host)| (host, topology.host(index, n).id)));
        }
        let table = CableTable::new(topology);
        let ends = table.cables.iter().flat_map(|cable| cable.ends);
        let ports_in_use: foldhash::HashSet<(usize, Port)> = ends
            .filter_map(|end| {
                let switch = first_switch + topology.switch_number(end.device)? as usize;
                Some((self.switches[switch].place.tier, end.port))
            })
            .collect();
        for (tier, port) in ports_in_use {
            let named = self.slot_named.entry((fabric, tier)).or_default();
            named.insert(topology.site_names.port(tier, port), slot(port));
        }
        let first_cable = self.cable_count();
        self.fabrics.push(PlannedFabric {
            topology,
            table,
            first_cable,
            first_switch,
            runs,
            device_of_host,
        });
    }

    fn add_run(&mut self, topology: &Topology, index: usize) -> PlannedRun {
        let (run, fabric) = (&topology.members.runs[index], self.fabrics.len());
        if run.nic_ports() == 0 || run.is(Role::Empty) {
            return PlannedRun::default();
        }
        let system = &run.system().name;
        let layout = self.layouts.iter().position(|known| known.system == *system);
        let layout = layout.unwrap_or_else(|| {
            self.layouts.push(Layout { system: system.clone(), ports: Vec::new() });
            self.layouts.len() - 1
        });
        let ports = &mut self.layouts[layout].ports;
        let first_port = ports.partition_point(|port| port.fabric < fabric);
        if first_port == ports.len() {
            let all = (0..).map_while(|port| Some((port, run.nic_port(port)?)));
            ports.extend(all.map(|(port, own)| HostPort {
                name: topology.interface(index, port),
                is_declared: topology.declared_interface(index, port).is_some(),
                fabric,
                number: port,
                nic: own.nic_on_fabric,
                port: own.port,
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
            let short = short_key(&self.hosts[host].name);
            self.host_named.entry(short).or_insert(host);
        }
        PlannedRun { hosts, first_port }
    }

    /// Without those that end at an accelerator itself, which no discovery tool sees.
    pub fn cable_count(&self) -> usize {
        self.fabrics.last().map_or(0, |last| last.first_cable + last.table.cables.len())
    }

    pub fn chip_links(&self) -> u64 {
        self.fabrics.iter().map(|fabric| fabric.table.chip_links).sum()
    }

    pub fn cables(&self) -> impl Iterator<Item = Cable> {
        (0..self.cable_count()).map(|index| self.cable(index))
    }

    pub fn cable(&self, index: usize) -> Cable {
        let fabric = self.fabrics.partition_point(|fabric| fabric.first_cable <= index) - 1;
        let own = &self.fabrics[fabric];
        let end = |id: PortId| match own.topology.plug(id) {
            Plug::Switch(switch) => (Terminal::Switch(own.first_switch + switch as usize), id.port),
            Plug::Nic(endpoint) | Plug::Chip(endpoint) => {
                let run = &own.runs[endpoint.run];
                let port = run.first_port + id.port.number as usize;
                (Terminal::Nic { host: run.hosts[endpoint.host as usize], port }, Port::whole(0))
            }
        };
        let cable = &own.table.cables[index - own.first_cable];
        Cable { ends: cable.ends.map(end), rate: cable.rate, fabric, tier: cable.tier }
    }

    /// A cable as its own fabric knows it.
    pub fn installed(&self, index: usize) -> (&Topology, &crate::topology::Cable) {
        let own = &self.fabrics[self.cable(index).fabric];
        (own.topology, &own.table.cables[index - own.first_cable])
    }

    pub fn switch_id(&self, switch: usize) -> DeviceId {
        let fabric = &self.fabrics[self.switches[switch].fabric];
        fabric.topology.switch_id((switch - fabric.first_switch) as u32)
    }

    pub fn model_of(&self, switch: usize) -> Option<&crate::model::SwitchModel> {
        let PlannedSwitch { fabric, place, .. } = &self.switches[switch];
        self.fabrics[*fabric].topology.tier_at(*place).model.as_deref()
    }

    pub fn host_named(&self, name: &str) -> Option<usize> {
        look_up(&self.host_named, name)
    }

    pub fn switch_named(&self, name: &str) -> Option<usize> {
        look_up(&self.switch_named, name)
    }

    pub fn cable_at(&self, terminal: Terminal, (number, leg): Slot) -> Option<usize> {
        let (fabric, device, port) = match terminal {
            Terminal::Nic { host, port } => {
                let port = self.host_port(host, port);
                let fabric = &self.fabrics[port.fabric];
                (fabric, *fabric.device_of_host.get(&host)?, Port::whole(port.number))
            }
            Terminal::Switch(switch) => {
                let fabric = &self.fabrics[self.switches[switch].fabric];
                (fabric, self.switch_id(switch), Port { number, leg: Some(leg) })
            }
        };
        Some(fabric.first_cable + fabric.table.row_at(device, port)?)
    }

    /// The switch that a host's port should be on.
    pub fn leaf_of(&self, host: usize, port: usize) -> Option<(usize, Port)> {
        let nic = Terminal::Nic { host, port };
        match self.cable(self.cable_at(nic, (0, 0))?).far_from(nic) {
            (Terminal::Switch(switch), port) => Some((switch, port)),
            (Terminal::Nic { .. }, _) => None,
        }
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

fn look_up(table: &HashMap<String, usize>, name: &str) -> Option<usize> {
    let name = name.to_lowercase();
    table.get(&name).or_else(|| table.get(short_name(&name))).copied()
}
