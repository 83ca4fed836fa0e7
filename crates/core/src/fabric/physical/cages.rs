//! The links of a fabric, and the cages that they plug into. A cage takes one module or one end of
//! a cable, however many links pass through it.

use foldhash::HashMap;
use petgraph::unionfind::UnionFind;

use super::devices::Devices;
use crate::model::{Mount, Role};
use crate::topology::{Plug, PortId, Topology};
use crate::units::{LinkLayer, Rate};

#[derive(Clone, Copy)]
pub struct Cage {
    pub device: u32,
    pub mount: Mount,
    pub rate: Rate,
    pub link_layer: Option<LinkLayer>,
    /// The links that it can hold.
    pub positions: u32,
    /// Those of one of its ports: more than 1 if that is broken out.
    pub legs: u32,
    /// Those that it holds at the final size, and today.
    pub links: u32,
    pub built_links: u32,
}

#[derive(Clone, Copy)]
pub struct Socket {
    pub cage: u32,
    pub position: u32,
}

/// A row of the cable plan: a link, with the cage at each of its ends.
#[derive(Clone, Copy)]
pub struct CagedLink {
    pub ends: [Socket; 2],
    pub tier: u32,
    pub is_built: bool,
    pub is_standby: bool,
}

pub struct Cages {
    pub all: Vec<Cage>,
    /// In the order of the final cable plan.
    pub links: Vec<CagedLink>,
    /// A port whose cage has links of another rate too, and which is given a cage of its own.
    pub mixed: Option<PortId>,
}

/// Tells the cages of one device apart: the NIC group or the accelerator, and the number in it.
type CageKey = (u32, u32);

impl Cages {
    pub fn new(topology: &Topology, fabric: usize, devices: &Devices) -> Self {
        let count = topology.links() as usize;
        let mut cages =
            Self { all: Vec::with_capacity(count), links: Vec::with_capacity(count), mixed: None };
        let mut shared = HashMap::<(u32, CageKey), u32>::default();
        let mut second_rates = HashMap::<(u32, Rate, u32), u32>::default();
        for cable in topology.cables() {
            let mut is_standby = false;
            let ends = cable.ends.map(|end| {
                let plug = topology.plug(end);
                is_standby |=
                    matches!(plug, Plug::Nic(endpoint) if topology.run(&endpoint).is(Role::Standby));
                let (cage, key, position) =
                    locate(topology, fabric, devices, (end, plug), cable.rate);
                let next = cages.all.len() as u32;
                let mut number = match cage.positions {
                    1 => next,
                    _ => *shared.entry((cage.device, key)).or_insert(next),
                };
                let differs =
                    |first: &Cage| (first.rate, first.positions) != (cage.rate, cage.positions);
                if cages.all.get(number as usize).is_some_and(differs) {
                    cages.mixed.get_or_insert(end);
                    number =
                        *second_rates.entry((number, cage.rate, cage.positions)).or_insert(next);
                }
                cages.all.extend((number == next).then_some(cage));
                Socket { cage: number, position }
            });
            let is_built = ends.iter().all(|&end| devices.is_built(cages.at(end).device));
            for end in ends {
                cages.all[end.cage as usize].links += 1;
                cages.all[end.cage as usize].built_links += u32::from(is_built);
            }
            cages.links.push(CagedLink { ends, tier: cable.tier as u32, is_built, is_standby });
        }
        cages
    }

    pub fn at(&self, socket: Socket) -> &Cage {
        &self.all[socket.cage as usize]
    }

    pub fn devices(&self, link: &CagedLink) -> [u32; 2] {
        link.ends.map(|end| self.at(end).device)
    }

    /// The positions of all links, ordered so that those which shared cages tie together are
    /// neighbours, each with the number of its bundle.
    pub fn bundles(&self) -> Vec<(u32, u32)> {
        let mut joined = UnionFind::new(self.all.len());
        self.links.iter().for_each(|link| _ = joined.union(link.ends[0].cage, link.ends[1].cage));
        let links =
            self.links.iter().zip(0..).map(|(link, at)| (joined.find_mut(link.ends[0].cage), at));
        let mut links: Vec<_> = links.collect();
        links.sort_unstable();
        links
    }
}

fn locate(
    topology: &Topology,
    fabric: usize,
    devices: &Devices,
    (end, plug): (PortId, Plug),
    rate: Rate,
) -> (Cage, CageKey, u32) {
    let (mut link_layer, mut ports, mut legs) = (None, 1, 1);
    let (mut group, mut port) = (0, end.port.number);
    let (device, mount) = match plug {
        Plug::Switch(switch) => {
            if let Some(model) = &topology.tier_at(topology.place(switch)).model {
                link_layer = model.link_layer;
                ports = model.ports_per_cage();
                legs = end.port.leg.map_or(1, |_| model.links_per_port(rate));
            }
            (devices.first_switch[fabric] + switch, Mount::Switch)
        }
        Plug::Nic(endpoint) | Plug::Chip(endpoint) => {
            group = endpoint.local;
            if let Some(of_nic) = topology.run(&endpoint).nic_port(end.port.number) {
                link_layer = of_nic.nics.link_layer.map(|layer| layer.value);
                ports = of_nic.nics.ports_per_cage();
                group = of_nic.group as u32;
                port = of_nic.nic * of_nic.nics.ports.value + of_nic.port;
            }
            (devices.first_of_run[fabric][endpoint.run] + endpoint.host, Mount::Host)
        }
    };
    let positions = ports * legs;
    let cage = Cage { device, mount, rate, link_layer, positions, legs, links: 0, built_links: 0 };
    (cage, (group, port / ports), port % ports * legs + end.port.leg.unwrap_or(0))
}
