//! Several dumps as one graph, with each device and each cable once.

use foldhash::{HashMap, HashMapExt, HashSet, HashSetExt};
use indexmap::IndexMap;

use super::{Cable, Device, DeviceKind, Dump, Interface, PortId, Tool};
use crate::diagnostic::words;
use crate::units::Rate;

/// A switch, an adapter or a router, or for LLDP a whole host.
pub struct Node<'a> {
    pub device: &'a Device,
    pub is_switch: bool,
    /// The tool that listed all of its cables, if one did.
    pub listed_by: Option<Tool>,
    /// Whether it is a switch with the name of another.
    pub shares_name: bool,
    /// Whether it is a switch that the out-of-band port of another leads to.
    pub is_for_management: bool,
}

#[derive(Clone, Copy)]
pub struct Plug<'a> {
    pub node: usize,
    pub device: &'a Device,
    pub port: &'a PortId,
}

#[derive(Clone, Copy)]
pub struct Wire<'a> {
    pub ends: [Plug<'a>; 2],
    pub rate: Option<Rate>,
    pub tool: Tool,
}

#[derive(Default)]
pub struct Network<'a> {
    pub nodes: Vec<Node<'a>>,
    /// Without those of switches' out-of-band ports.
    pub wires: Vec<Wire<'a>>,
    /// What makes the dumps less than sure.
    pub notes: Vec<String>,
}

impl<'a> Plug<'a> {
    pub fn interface(&self) -> Interface<'a> {
        self.device.interface(self.port)
    }
}

impl Node<'_> {
    /// A name that tells it from the others.
    pub fn title(&self) -> String {
        let Device { name, id, chip, .. } = self.device;
        match chip {
            Some(chip) if self.is_switch => format!("{name} {chip}"),
            _ if self.shares_name || self.device.is_nameless() && name != id => {
                format!("{name} ({id})")
            }
            _ => name.clone(),
        }
    }
}

fn is_management(port: &PortId) -> bool {
    let PortId::Name(name) = port else { return false };
    let name = name.to_lowercase();
    name == "eth0" || name.starts_with("mgmt") || name.starts_with("management")
}

impl<'a> Network<'a> {
    /// `knows` says of a name that LLDP gives whether it is a host or a switch, if it is declared.
    pub fn new(
        dumps: impl IntoIterator<Item = &'a Dump>,
        knows: impl Fn(&Device) -> Option<bool>,
    ) -> Self {
        let mut dumps: Vec<&Dump> = dumps.into_iter().collect();
        // By name: the ids that go by it, and by how many sightings it seems a host more than a switch.
        let mut chassis = HashMap::<String, (HashSet<&str>, i32)>::new();
        for device in dumps.iter().flat_map(|dump| &dump.devices) {
            if let DeviceKind::Chassis { seems_a_host } = device.kind {
                let (ids, lead) = chassis.entry(device.short_key()).or_default();
                ids.extend(Some(device.id.as_str()).filter(|id| !id.is_empty()));
                *lead += if seems_a_host { 1 } else { -1 };
            }
        }
        let is_switch = |device: &Device| match device.kind {
            DeviceKind::Chassis { .. } => {
                !knows(device).unwrap_or_else(|| chassis[&device.short_key()].1 > 0)
            }
            kind => matches!(kind, DeviceKind::Switch { .. }),
        };
        // A host knows its interfaces' names best, so its own file is read first.
        dumps.sort_by_cached_key(|dump| is_switch(&dump.devices[0]));
        let (mut network, mut node_with) = (Self::default(), HashMap::new());
        let (mut reporters, mut shared_ports) = (HashMap::new(), 0u64);
        for (nth, dump) in dumps.iter().enumerate() {
            let nodes = dump.devices.iter().map(|device| {
                let is_switch = is_switch(device);
                let key = match device.kind {
                    // The id matters only where switches still have their factory name.
                    DeviceKind::Chassis { .. } => {
                        let name = device.short_key();
                        let is_shared = is_switch && chassis[&name].0.len() > 1;
                        (
                            if is_shared { device.id.as_str() } else { "" },
                            std::borrow::Cow::Owned(name),
                        )
                    }
                    _ => (device.id.as_str(), device.name.as_str().into()),
                };
                *node_with.entry(key).or_insert_with(|| {
                    network.nodes.push(Node {
                        device,
                        is_switch,
                        listed_by: None,
                        shares_name: false,
                        is_for_management: false,
                    });
                    network.nodes.len() - 1
                })
            });
            let nodes: Vec<usize> = nodes.collect();
            network.mark_listed(dump, &nodes);
            let cables = match dump.tool {
                Tool::Lldp => one_for_each_port(dump, &knows),
                _ => dump.cables.iter().collect(),
            };
            shared_ports += (dump.cables.len() - cables.len()) as u64;
            for cable in cables {
                let ends = cable.ends.each_ref().map(|end| Plug {
                    node: nodes[end.device],
                    device: &dump.devices[end.device],
                    port: &end.port,
                });
                // Two devices may call one port by different names, so only one is heard.
                let pair = (ends[0].node.min(ends[1].node), ends[0].node.max(ends[1].node));
                if dump.tool != Tool::Lldp || *reporters.entry(pair).or_insert(nth) == nth {
                    network.add(Wire { ends, rate: cable.rate, tool: dump.tool });
                }
            }
        }
        network.drop_repeats();
        network.mark_shared_names();
        network.note_doubts(&dumps, shared_ports);
        network
    }

    fn add(&mut self, wire: Wire<'a>) {
        match wire
            .ends
            .iter()
            .position(|end| self.nodes[end.node].is_switch && is_management(end.port))
        {
            Some(side) => self.nodes[wire.ends[1 - side].node].is_for_management = true,
            None => self.wires.push(wire),
        }
    }

    fn mark_listed(&mut self, dump: &Dump, nodes: &[usize]) {
        let listed = if dump.tool == Tool::Lldp { &nodes[..1] } else { nodes };
        for &node in listed.iter().filter(|_| dump.one_sided == 0) {
            // Discovery lists only those ports of an adapter through which it arrived.
            if self.nodes[node].is_switch || dump.tool != Tool::Ibnetdiscover {
                self.nodes[node].listed_by = Some(dump.tool);
            }
        }
    }

    /// Dumps overlap where they start in one plane, and a switch lists a loop at both its ends.
    fn drop_repeats(&mut self) {
        let mut known = HashSet::with_capacity(self.wires.len());
        self.wires.retain(|wire| {
            let [a, b] = wire.ends.map(|end| (end.node, end.port));
            known.insert((a.min(b), a.max(b)))
        });
    }

    fn mark_shared_names(&mut self) {
        let mut bearers = HashMap::<String, usize>::new();
        for switch in self.nodes.iter().filter(|node| node.is_switch) {
            *bearers.entry(switch.device.name.to_lowercase()).or_default() += 1;
        }
        for switch in self.nodes.iter_mut().filter(|node| node.is_switch) {
            switch.shares_name = bearers[&switch.device.name.to_lowercase()] > 1;
        }
    }

    fn note_doubts(&mut self, dumps: &[&Dump], shared_ports: u64) {
        for Dump { file, warnings, one_sided, .. } in dumps {
            if *warnings > 0 {
                let warnings = words::count(*warnings, "warning");
                self.notes
                    .push(format!("{file} holds {warnings}: what did not answer is not in it"));
            }
            if *one_sided > 0 {
                let cables = words::count(*one_sided, "cable");
                self.notes.push(format!("{file} is cut or an excerpt, with {cables} listed at one end only: it shows none to be missing"));
            }
        }
        let namesakes = || self.nodes.iter().filter(|node| node.device.has_namesake);
        if let Some(example) = namesakes().next() {
            let (count, example) = (namesakes().count(), words::quote(&example.device.name));
            self.notes.push(format!(
                "{count} adapters share their description, such as {example}, so they count as unnamed"
            ));
        }
        if shared_ports > 0 {
            self.notes.push(format!(
                "left out: {} on a port that has another",
                words::count(shared_ports, "LLDP neighbour")
            ));
        }
    }

    /// Such as `leaf1 port 5` or `gpu1 mlx5_0`.
    pub fn socket(&self, plug: Plug) -> String {
        let title = self.nodes[plug.node].title();
        match (plug.device.kind, plug.port) {
            (DeviceKind::Adapter, PortId::Number(1)) => title,
            (_, port) => format!("{title} {port}"),
        }
    }
}

/// A BMC, a NIC's firmware or a guest may speak on the port of the host, which has one cable. The
/// neighbour that is declared counts, or else one with a name and a named port.
fn one_for_each_port<'d>(
    dump: &'d Dump,
    knows: &impl Fn(&Device) -> Option<bool>,
) -> Vec<&'d Cable> {
    let merit = |cable: &Cable| {
        let far = &dump.devices[cable.ends[1].device];
        let is_address =
            matches!(&cable.ends[1].port, PortId::Name(name) if super::lldp::is_address(name));
        (knows(far).is_some(), far.name != far.id, !is_address)
    };
    let mut best = IndexMap::<&PortId, &Cable>::new();
    for cable in &dump.cables {
        let known = best.entry(&cable.ends[0].port).or_insert(cable);
        if !std::ptr::eq(*known, cable) && merit(cable) > merit(known) {
            *known = cable;
        }
    }
    best.into_values().collect()
}
