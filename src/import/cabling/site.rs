//! A network as hosts and switches, each in the natural order of their names.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use super::port_names::PortNames;
use crate::diagnostic::Diagnostic;
use crate::observe::cabling::{
    Device, DeviceKind, Network, Plug, PortId, Tool, both_ways, short_name,
};
use crate::units::{Rate, is_plain_name, natural_order, split_number, tally, usual};

pub struct Site<'a> {
    pub hosts: Vec<Host>,
    pub switches: Vec<Switch<'a>>,
    pub port_names: Option<PortNames>,
    pub is_infiniband: bool,
    /// If no adapter names its host, each counts as one, under its GUID and in the order of the ports.
    pub has_host_names: bool,
    /// In lower case.
    host_names: HashSet<String>,
}

pub struct Host {
    pub name: String,
    /// In the natural order of their interfaces.
    pub nics: Vec<Nic>,
}

pub struct Nic {
    /// `mlx5_0`, or `mlx5_0/2` for a second port.
    pub interface: String,
    pub switch: usize,
    /// On the switch, from 0.
    port: Option<u32>,
    pub rate: Option<Rate>,
}

pub struct Switch<'a> {
    pub device: &'a Device,
    pub shares_name: bool,
    /// One for each cable.
    pub hosts: Vec<usize>,
    /// Cables to adapters that name no host.
    pub nameless: u32,
    pub trunks: Vec<Trunk>,
}

/// A cable to another switch.
pub struct Trunk {
    pub far: usize,
    /// At this end, from 0.
    pub port: Option<u32>,
    pub rate: Option<Rate>,
}

impl<'a> Site<'a> {
    pub fn new(network: &Network<'a>) -> Result<Self, Diagnostic> {
        let nodes = &network.nodes;
        let is_switch = |node: usize| nodes[node].is_switch && !nodes[node].is_for_management;
        let mut order: Vec<usize> = (0..nodes.len()).filter(|&node| is_switch(node)).collect();
        order.sort_by_cached_key(|&node| {
            (natural_order(&nodes[node].device.name), &nodes[node].device.id)
        });
        let number: HashMap<usize, usize> = order.iter().copied().zip(0..).collect();
        let switch = |&node: &usize| Switch {
            device: nodes[node].device,
            shares_name: nodes[node].shares_name,
            hosts: Vec::new(),
            nameless: 0,
            trunks: Vec::new(),
        };
        let mut switches: Vec<Switch> = order.iter().map(switch).collect();

        let ends = || {
            network.wires.iter().flat_map(|wire| both_ways(wire.ends).map(|ends| (ends, wire.rate)))
        };
        let at_switches = || {
            ends()
                .filter_map(|([near, far], rate)| Some((*number.get(&near.node)?, near, far, rate)))
        };
        let port_names = PortNames::fit(at_switches().map(|(_, near, ..)| near.port));
        let is_nic =
            |plug: &Plug| !nodes[plug.node].is_switch && plug.device.kind != DeviceKind::Router;
        let is_named = |plug: &Plug| {
            !plug.device.is_nameless() && is_plain_name(plug.device.host_and_adapter().0)
        };
        let has_names = at_switches().any(|(_, _, far, _)| is_nic(&far) && is_named(&far));
        let mut hosts = HashMap::<String, Host>::default();
        for (switch, near, far, rate) in at_switches() {
            let port = match near.port {
                PortId::Number(number) => Some(number - 1),
                PortId::Name(name) => port_names.as_ref().and_then(|names| names.position(name)),
                PortId::Label(_) => None,
            };
            if let Some(&other) = number.get(&far.node).filter(|&&other| other != switch) {
                switches[switch].trunks.push(Trunk { far: other, port, rate });
            } else if is_nic(&far)
                && (is_named(&far) || !has_names && is_plain_name(&far.device.id))
            {
                let name = if has_names {
                    short_name(far.device.host_and_adapter().0)
                } else {
                    &far.device.id
                };
                let (device, own_port) = far.interface();
                let device = if has_names { device } else { "" };
                let interface =
                    if own_port == 1 { device.to_owned() } else { format!("{device}/{own_port}") };
                let host = hosts
                    .entry(name.to_lowercase())
                    .or_insert_with(|| Host { name: name.to_owned(), nics: Vec::new() });
                host.nics.push(Nic { interface, switch, port, rate });
            } else if is_nic(&far) {
                switches[switch].nameless += 1;
            }
        }
        if hosts.is_empty() {
            return Err(Diagnostic::error(
                "import::cabling",
                "the dumps show no host on any switch",
            )
            .help("run lldpd on the hosts, or add their own files. Hosts are told from switches by the names of their ports, such as eth0, ens1 or rail0"));
        }
        let host_names = hosts.keys().cloned().collect();
        let mut hosts: Vec<Host> = hosts.into_values().collect();
        hosts.sort_by(|a, b| natural_order(&a.name).cmp(&natural_order(&b.name)));
        if !has_names {
            hosts.sort_by_key(|host| (host.nics[0].switch, host.nics[0].port));
        }
        use_one_style(&mut hosts);
        for (nth, host) in hosts.iter_mut().enumerate() {
            host.order_nics();
            host.nics.iter().for_each(|nic| switches[nic.switch].hosts.push(nth));
        }
        let is_infiniband = network.wires.iter().all(|wire| wire.tool == Tool::Ibnetdiscover);
        Ok(Self {
            hosts,
            switches,
            port_names,
            is_infiniband,
            has_host_names: has_names,
            host_names,
        })
    }

    pub fn has_host(&self, name: &str) -> bool {
        self.host_names.contains(&name.to_lowercase())
    }

    /// What a declaration can call a switch: its name if that tells it from all else, or its GUID.
    pub fn name_for<'d>(&self, device: &'d Device, shares_name: bool) -> Option<&'d str> {
        let is_lldp = matches!(device.kind, DeviceKind::Chassis { .. });
        let name = if is_lldp { short_name(&device.name) } else { &device.name };
        let names = [Some(name).filter(|_| !shares_name), Some(device.id.as_str())];
        names.into_iter().flatten().find(|name| is_plain_name(name) && !self.has_host(name))
    }
}

impl Host {
    pub fn rate(&self) -> Option<Rate> {
        self.nics.iter().map(|nic| nic.rate).max().flatten()
    }

    /// Adapters of one name are told apart by a mark that no declaration can hold.
    fn order_nics(&mut self) {
        self.nics.sort_by(|a, b| {
            (natural_order(&a.interface), a.switch).cmp(&(natural_order(&b.interface), b.switch))
        });
        for alike in self.nics.chunk_by_mut(|a, b| a.interface == b.interface) {
            if alike[0].interface.is_empty() || alike[0].interface.starts_with('/') {
                (0..).zip(alike).for_each(|(nth, nic)| nic.interface += &format!(" #{nth}"));
            }
        }
    }
}

impl Switch<'_> {
    /// The switches next to it that `is_wanted` takes, with the cables to each.
    pub fn neighbours(&self, is_wanted: impl Fn(usize) -> bool) -> Vec<(usize, u32)> {
        tally(self.trunks.iter().map(|trunk| trunk.far).filter(|&far| is_wanted(far)))
    }
}

/// Renames `HCA-1` to `mlx5_0`, or the like, if other hosts have such a name for every `HCA-n`.
fn use_one_style(hosts: &mut [Host]) {
    let interfaces =
        tally(hosts.iter().flat_map(|host| &host.nics).map(|nic| nic.interface.clone()));
    let number = |name: &str| {
        name.strip_prefix("HCA-")?.split('/').next()?.parse::<u32>().ok()?.checked_sub(1)
    };
    let others =
        hosts.iter().flat_map(|host| &host.nics).filter(|nic| number(&nic.interface).is_none());
    let Some(family) =
        usual(others.map(|nic| split_number(nic.interface.split('/').next().unwrap_or("")).0))
    else {
        return;
    };
    let renamed = |name: &str| {
        Some(format!("{family}{}{}", number(name)?, name.find('/').map_or("", |at| &name[at..])))
    };
    let renames: BTreeMap<_, _> = interfaces
        .iter()
        .filter_map(|(name, count)| Some((name.clone(), (renamed(name)?, *count))))
        .collect();
    let commonest = renames.values().map(|own| own.1).max().unwrap_or(0);
    let is_known = |name: &String| interfaces.binary_search_by(|known| known.0.cmp(name)).is_ok();
    if renames.values().all(|(name, count)| is_known(name) || 4 * count <= commonest) {
        for nic in hosts.iter_mut().flat_map(|host| &mut host.nics) {
            renames
                .get(&nic.interface)
                .into_iter()
                .for_each(|(name, _)| nic.interface = name.clone());
        }
    }
}
