//! The topologies of some fabrics in the terms of a dump: a host appears once, whatever fabrics it
//! is on, and switches and cables are numbered through all the fabrics.

use foldhash::{HashMap, HashSet};
use index_vec::{Idx, IndexVec};

use crate::model::Role;
use crate::observe::cabling::{self as seen, Declared, short_key, short_name};
use crate::topology::{self, CableTable, DeviceId, Place, Plug, Port, PortId, Slot, Topology};
use crate::units::{Rate, index_type};

index_type!(PlannedHostId);
index_type!(PlannedSwitchId);
index_type!(PlannedCableId);

/// The planned switch that each observed one is taken for.
pub type PlannedAs = IndexVec<seen::SwitchId, Option<PlannedSwitchId>>;

/// What matters about the end of a cable: which port of a host, but only which switch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Terminal {
    /// `port` is an index into the host's layout.
    Nic {
        host: PlannedHostId,
        port: usize,
    },
    Switch(PlannedSwitchId),
}

pub struct PlannedHost {
    pub name: String,
    pub layout: usize,
}

/// The ports that one system has on the fabrics.
pub struct Layout {
    pub system: String,
    pub ports: Vec<HostPort>,
}

pub struct HostPort {
    /// In its layout.
    pub index: usize,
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
    first_cable: PlannedCableId,
    first_switch: PlannedSwitchId,
    /// By run.
    runs: Vec<PlannedRun>,
    /// The first endpoint of each host that is on it.
    host_devices: HashMap<PlannedHostId, DeviceId>,
}

#[derive(Default)]
struct PlannedRun {
    hosts: Vec<PlannedHostId>,
    /// Where this fabric's ports start in their layout.
    first_port: usize,
}

#[derive(Clone, Copy)]
pub struct PlannedEnd {
    pub terminal: Terminal,
    pub port: Port,
}

/// A cable of some fabric's table, in these terms.
pub struct PlannedCable {
    /// The end nearer the hosts comes first.
    pub ends: [PlannedEnd; 2],
    pub rate: Rate,
    pub fabric: usize,
    pub tier: usize,
}

#[derive(Default)]
pub struct Planned<'a> {
    pub fabrics: Vec<PlannedFabric<'a>>,
    pub hosts: IndexVec<PlannedHostId, PlannedHost>,
    pub layouts: Vec<Layout>,
    pub switches: IndexVec<PlannedSwitchId, PlannedSwitch>,
    host_named: HashMap<String, PlannedHostId>,
    switch_named: HashMap<String, PlannedSwitchId>,
    /// By fabric and tier.
    slot_named: HashMap<(usize, usize), HashMap<String, Slot>>,
}

impl Terminal {
    pub fn host(self) -> Option<PlannedHostId> {
        if let Self::Nic { host, .. } = self { Some(host) } else { None }
    }

    pub fn switch(self) -> Option<PlannedSwitchId> {
        if let Self::Switch(switch) = self { Some(switch) } else { None }
    }
}

impl PlannedCable {
    pub fn terminals(&self) -> [Terminal; 2] {
        self.ends.map(|end| end.terminal)
    }

    pub fn host(&self) -> Option<PlannedHostId> {
        self.ends[0].terminal.host()
    }

    pub fn switches(&self) -> impl Iterator<Item = PlannedSwitchId> + use<> {
        self.terminals().into_iter().filter_map(Terminal::switch)
    }

    pub fn far_from(&self, near: Terminal) -> PlannedEnd {
        self.ends[usize::from(self.ends[0].terminal == near)]
    }
}

impl<'a> Planned<'a> {
    pub fn new(topologies: &[&'a Topology]) -> Self {
        let mut planned = Self::default();
        for topology in topologies {
            planned.add(topology);
        }
        for (id, host) in planned.hosts.iter_enumerated() {
            planned.host_named.entry(short_key(&host.name)).or_insert(id);
        }
        for (id, switch) in planned.switches.iter_enumerated() {
            planned.switch_named.entry(short_key(&switch.name)).or_insert(id);
        }
        planned
    }

    fn add(&mut self, topology: &'a Topology) {
        let fabric = self.fabrics.len();
        let first_switch = self.switches.next_idx();
        for number in 0..topology.switches() {
            let name = topology.switch_name(number);
            self.switch_named.insert(name.to_lowercase(), self.switches.next_idx());
            self.switches.push(PlannedSwitch { fabric, name, place: topology.place(number) });
        }
        let mut runs = Vec::new();
        let mut host_devices = HashMap::default();
        for index in 0..topology.members.runs.len() {
            let run = self.add_run(topology, index);
            for (nth, &host) in (0..).zip(&run.hosts) {
                host_devices.insert(host, topology.host(index, nth).id);
            }
            runs.push(run);
        }
        let table = CableTable::new(topology);
        let mut ports_in_use = HashSet::default();
        for end in table.cables.iter().flat_map(|cable| cable.ends) {
            if let Some(number) = topology.switch_number(end.device) {
                let tier = self.switches[first_switch + number as usize].place.tier;
                ports_in_use.insert((tier, end.port));
            }
        }
        for (tier, port) in ports_in_use {
            let named = self.slot_named.entry((fabric, tier)).or_default();
            named.insert(topology.site_names.port(tier, port), topology::slot(port));
        }
        let first_cable = PlannedCableId::from_usize(self.cable_count());
        let fabric =
            PlannedFabric { topology, table, first_cable, first_switch, runs, host_devices };
        self.fabrics.push(fabric);
    }

    fn add_run(&mut self, topology: &Topology, index: usize) -> PlannedRun {
        let run = &topology.members.runs[index];
        let fabric = self.fabrics.len();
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
            for (number, at) in (0..).map_while(|number| Some((number, run.nic_port(number)?))) {
                let declared = topology.site_names.declared_interface(index, run, number);
                ports.push(HostPort {
                    index: ports.len(),
                    name: topology.interface(index, number),
                    is_declared: declared.is_some(),
                    fabric,
                    number,
                    nic: at.nic_on_fabric,
                    port: at.port,
                });
            }
        }
        let mut hosts = Vec::new();
        for name in (0..run.count()).map(|host| run.host_name(host)) {
            let known = self.host_named.entry(name.to_lowercase());
            hosts.push(*known.or_insert_with(|| self.hosts.push(PlannedHost { name, layout })));
        }
        PlannedRun { hosts, first_port }
    }

    /// Without those that end at an accelerator itself, which no discovery tool sees.
    pub fn cable_count(&self) -> usize {
        self.fabrics.last().map_or(0, |last| last.first_cable.index() + last.table.cables.len())
    }

    pub fn chip_links(&self) -> u64 {
        self.fabrics.iter().map(|fabric| fabric.table.chip_links).sum()
    }

    pub fn cable_ids(&self) -> impl DoubleEndedIterator<Item = PlannedCableId> + use<> {
        (0..self.cable_count()).map(PlannedCableId::from_usize)
    }

    pub fn cables(&self) -> impl Iterator<Item = PlannedCable> {
        self.cable_ids().map(|id| self.cable(id))
    }

    pub fn by_cable<T: Clone>(&self, value: T) -> IndexVec<PlannedCableId, T> {
        IndexVec::from_vec(vec![value; self.cable_count()])
    }

    pub fn by_switch<T: Clone>(&self, value: T) -> IndexVec<PlannedSwitchId, T> {
        IndexVec::from_vec(vec![value; self.switches.len()])
    }

    /// A cable as its own fabric knows it, with the position of that fabric.
    pub fn installed(&self, id: PlannedCableId) -> (usize, &topology::Cable) {
        let index = self.fabrics.partition_point(|fabric| fabric.first_cable <= id) - 1;
        let fabric = &self.fabrics[index];
        (index, &fabric.table.cables[id.index() - fabric.first_cable.index()])
    }

    pub fn cable(&self, id: PlannedCableId) -> PlannedCable {
        let (index, cable) = self.installed(id);
        let fabric = &self.fabrics[index];
        let end = |id: PortId| match fabric.topology.plug(id) {
            Plug::Switch(number) => PlannedEnd {
                terminal: Terminal::Switch(fabric.first_switch + number as usize),
                port: id.port,
            },
            Plug::Nic(endpoint) | Plug::Chip(endpoint) => {
                let run = &fabric.runs[endpoint.run];
                let host = run.hosts[endpoint.host as usize];
                let port = run.first_port + id.port.number as usize;
                PlannedEnd { terminal: Terminal::Nic { host, port }, port: Port::whole(0) }
            }
        };
        let ends = cable.ends.map(end);
        PlannedCable { ends, rate: cable.rate, fabric: index, tier: cable.tier }
    }

    pub fn topology_of(&self, switch: PlannedSwitchId) -> &'a Topology {
        self.fabrics[self.switches[switch].fabric].topology
    }

    pub fn host_named(&self, name: &str) -> Option<PlannedHostId> {
        look_up(&self.host_named, name)
    }

    pub fn switch_named(&self, name: &str) -> Option<PlannedSwitchId> {
        look_up(&self.switch_named, name)
    }

    pub fn cable_at(&self, terminal: Terminal, (number, leg): Slot) -> Option<PlannedCableId> {
        let (fabric, device, port) = match terminal {
            Terminal::Nic { host, port } => {
                let port = self.host_port(host, port);
                let fabric = &self.fabrics[port.fabric];
                (fabric, *fabric.host_devices.get(&host)?, Port::whole(port.number))
            }
            Terminal::Switch(switch) => {
                let fabric = &self.fabrics[self.switches[switch].fabric];
                let device = fabric.topology.switch_id(switch.0 - fabric.first_switch.0);
                (fabric, device, Port { number, leg: Some(leg) })
            }
        };
        Some(fabric.first_cable + fabric.table.row_at(device, port)?)
    }

    /// The switch that a host's port should be on.
    pub fn leaf_of(&self, host: PlannedHostId, port: usize) -> Option<(PlannedSwitchId, Port)> {
        let nic = Terminal::Nic { host, port };
        let far = self.cable(self.cable_at(nic, (0, 0))?).far_from(nic);
        Some((far.terminal.switch()?, far.port))
    }

    /// The slot that a port of an observed switch is, if that is the planned `switch`.
    pub fn slot_of(
        &self,
        switch: PlannedSwitchId,
        seen: &seen::Switch,
        port: &seen::Port,
    ) -> Option<Slot> {
        match port {
            seen::Port::Label(_) => None,
            seen::Port::Name(name) => {
                let PlannedSwitch { fabric, place, .. } = &self.switches[switch];
                self.slot_named.get(&(*fabric, place.tier))?.get(&**name).copied()
            }
            seen::Port::Number(number) => {
                let legs = self.numbered_legs(switch, seen);
                Some(((number - 1) / legs, (number - 1) % legs))
            }
        }
    }

    /// An InfiniBand switch that is set up for split ports numbers every possible leg.
    pub fn numbered_legs(&self, switch: PlannedSwitchId, seen: &seen::Switch) -> u32 {
        let tier = self.topology_of(switch).tier_at(self.switches[switch].place);
        let Some((ports, model)) = seen.ports.zip(tier.model.as_deref()) else { return 1 };
        if ports / model.breakout >= model.ports.value { model.breakout } else { 1 }
    }

    pub fn host_port(&self, host: PlannedHostId, port: usize) -> &HostPort {
        &self.layouts[self.hosts[host].layout].ports[port]
    }
}

impl Declared for Planned<'_> {
    fn role_of(&self, name: &str) -> Option<seen::Role> {
        let as_host = self.host_named(name).map(|_| seen::Role::Host);
        as_host.or_else(|| self.switch_named(name).map(|_| seen::Role::Switch))
    }

    fn is_switch_port(&self, name: &str) -> bool {
        self.slot_named.values().any(|named| named.contains_key(name))
    }
}

fn look_up<I: Copy>(table: &HashMap<String, I>, name: &str) -> Option<I> {
    let name = name.to_lowercase();
    table.get(&name).or_else(|| table.get(short_name(&name))).copied()
}
