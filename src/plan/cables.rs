//! A network as an installer sees it: single cables, and the names on what they plug into.

use super::{Endpoint, Link, Network, Node, NodeId, Port, Run, Switch, View};
use crate::diagnostic::Spanned;
use crate::model::{Coordinate, Naming, Pattern};
use crate::units::{Hostlist, Rate};

#[derive(Clone, Copy)]
pub enum Plug {
    /// `port` counts the host's ports on this fabric, NIC by NIC.
    Nic {
        endpoint: Endpoint,
        port: u32,
    },
    /// A link of the accelerator itself, as on a torus.
    Chip {
        endpoint: Endpoint,
        lane: u32,
    },
    Switch {
        index: u32,
        port: Port,
    },
}

pub struct Cable {
    /// The end nearer the hosts comes first.
    pub plugs: [Plug; 2],
    pub rate: Rate,
    pub tier: usize,
}

impl Network {
    /// Each cable of the fabric once, those of standby hosts included.
    pub fn cables(&self) -> impl Iterator<Item = Cable> {
        let mut stream = self.stream(View::Installed);
        let links = std::iter::from_fn(move || Some(stream.next_node()?.1.to_vec())).flatten();
        let of_fabric = links.filter_map(|link| Some((link, self.class(link.class).tier?)));
        of_fabric.filter(|(link, _)| !link.repeat).flat_map(move |(link, tier)| {
            let Link { from, to, from_lane, to_lane, rate, .. } = link;
            (0..link.cables).map(move |nth| {
                let plugs = [self.plug(from, from_lane + nth), self.plug(to, to_lane + nth)];
                Cable { plugs, rate, tier }
            })
        })
    }

    fn plug(&self, node: NodeId, lane: u32) -> Plug {
        match self.node(node) {
            Node::Switch(index) => Plug::Switch { index, port: self.fabric.port(index, lane) },
            Node::Endpoint(endpoint) if lane < self.run(&endpoint).nic_ports() => {
                Plug::Nic { endpoint, port: lane }
            }
            Node::Endpoint(endpoint) => Plug::Chip { endpoint, lane },
            Node::ScaleUpSwitch { .. } => unreachable!("only scale-up links reach one"),
        }
    }
}

impl Run {
    /// How many ports each host has on the fabric.
    pub fn nic_ports(&self) -> u32 {
        self.nics().map_or(0, |nics| nics.count.value * nics.ports.value)
    }
}

/// The patterns in force for one tier.
pub struct TierNames<'a> {
    pub switches: Option<&'a Spanned<Pattern>>,
    pub ports: Option<&'a Spanned<Pattern>>,
    pub breakouts: Option<&'a Spanned<Pattern>>,
    first_switch: u32,
}

/// The names in one network. Of the `naming` nodes that apply, the narrowest wins, then the last.
pub struct Names<'a> {
    pub network: &'a Network,
    pub tiers: Vec<TierNames<'a>>,
    /// By run.
    pub interfaces: Vec<Option<&'a Spanned<Hostlist>>>,
}

impl<'a> Names<'a> {
    pub fn new(network: &'a Network, namings: &'a [Naming]) -> Self {
        let selects = |selector: &Option<Spanned<String>>, name: &str| {
            selector.as_ref().is_none_or(|selector| selector.value == name)
        };
        let mut here: Vec<_> =
            namings.iter().filter(|n| selects(&n.fabric, &network.name)).collect();
        here.sort_by_key(|n| (n.tier.is_some() || n.system.is_some(), n.fabric.is_some()));
        let (mut tiers, mut first_switch) = (Vec::new(), 0);
        for tier in network.fabric.tiers() {
            let nodes = || here.iter().rev().filter(|n| selects(&n.tier, &tier.name));
            tiers.push(TierNames {
                switches: nodes().find_map(|n| n.switches.as_ref()),
                ports: nodes().find_map(|n| n.ports.as_ref()),
                breakouts: nodes().find_map(|n| n.breakouts.as_ref()),
                first_switch,
            });
            first_switch += tier.switches as u32;
        }
        let interfaces = network.members.runs.iter().map(|run| {
            let mut nodes = here.iter().rev().filter(|n| selects(&n.system, &run.system().name));
            nodes.find_map(|n| n.interfaces.as_ref())
        });
        Self { network, tiers, interfaces: interfaces.collect() }
    }

    /// A switch, under the site's name.
    pub fn switch(&self, index: u32) -> Switch {
        let mut switch = self.network.fabric.switch(index);
        let tier = &self.tiers[switch.tier];
        if let Some(pattern) = tier.switches {
            let rails = self.network.fabric.rails_and_planes().0;
            switch.name = self.fill(pattern, switch.tier, |coordinate| match coordinate {
                Coordinate::Number => index.saturating_sub(tier.first_switch),
                Coordinate::Plane => switch.plane,
                Coordinate::Block => switch.block,
                Coordinate::Index => switch.index,
                Coordinate::Side => switch.rail.map_or(0, |_| switch.index / rails),
                Coordinate::Rail => switch.rail.unwrap_or(0),
                Coordinate::Port | Coordinate::Leg => 0,
            });
        }
        switch
    }

    /// By default as Cumulus Linux has it: `swp1`, and `swp1s0` for a leg.
    pub fn port(&self, tier: usize, port: Port) -> String {
        let TierNames { ports, breakouts, .. } = self.tiers[tier];
        let value = |coordinate| match coordinate {
            Coordinate::Leg => port.leg.unwrap_or(0),
            _ => port.number,
        };
        let whole = || match ports {
            Some(pattern) => self.fill(pattern, tier, value),
            None => format!("swp{}", port.number + 1),
        };
        match (port.leg, breakouts) {
            (None, _) => whole(),
            (Some(_), Some(pattern)) => self.fill(pattern, tier, value),
            (Some(leg), None) => format!("{}s{leg}", whole()),
        }
    }

    /// The name of a host's port, where the declaration gives one.
    pub fn declared_interface(&self, run: usize, port: u32) -> Option<String> {
        if let Some(list) = self.interfaces[run] {
            return Some(list.value.get(port));
        }
        let nics = self.network.members.runs[run].nics()?;
        let (ports, names) = (nics.ports.value, nics.locality.names.as_ref()?);
        let nic = names.value.get(port / ports);
        Some(if ports == 1 { nic } else { format!("{nic}/{}", port % ports + 1) })
    }

    /// By default `eth1`, `eth2`, ... through all of the host's NICs: `eth0` is for management.
    pub fn interface(&self, run: usize, port: u32) -> String {
        self.declared_interface(run, port).unwrap_or_else(|| {
            let run = &self.network.members.runs[run];
            let earlier = &run.system().nics[..run.nic_group.unwrap_or(0)];
            let before: u32 = earlier.iter().map(|nics| nics.count.value * nics.ports.value).sum();
            format!("eth{}", before + port + 1)
        })
    }

    /// The device and the port that `plug` is in, with the switch if it is one.
    pub fn socket(&self, plug: &Plug) -> Socket {
        let host = |endpoint: &Endpoint, port| {
            let device = self.network.run(endpoint).host_name(endpoint.host);
            Socket { device, port, leg: None, plane: None, rail: None }
        };
        match plug {
            Plug::Nic { endpoint, port } => host(endpoint, self.interface(endpoint.run, *port)),
            Plug::Chip { endpoint, lane } => {
                host(endpoint, format!("acc{}-link{lane}", endpoint.local))
            }
            Plug::Switch { index, port } => {
                let Switch { name, tier, plane, rail, .. } = self.switch(*index);
                let (port, leg) = (self.port(tier, *port), port.leg);
                Socket { device: name, port, leg, plane: Some(plane), rail }
            }
        }
    }

    fn fill(
        &self,
        with: &Spanned<Pattern>,
        tier: usize,
        value: impl Fn(Coordinate) -> u32,
    ) -> String {
        with.value.fill(&self.network.name, &self.network.fabric.tiers()[tier].name, value)
    }
}

/// One end of a cable, by name.
pub struct Socket {
    pub device: String,
    pub port: String,
    pub leg: Option<u32>,
    pub plane: Option<u32>,
    pub rail: Option<u32>,
}
