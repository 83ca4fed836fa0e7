//! A topology as an installer sees it: single cables between ports.

use foldhash::HashMap;

use super::{CableId, Device, DeviceId, Endpoint, Link, Port, PortId, Topology, View};
use crate::units::Rate;

/// One cable of a fabric. Each leg of a breakout cable counts as one.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Cable {
    /// What faults know it by.
    pub id: CableId,
    /// The end nearer the hosts comes first.
    pub ends: [PortId; 2],
    /// As designed, in one direction.
    pub rate: Rate,
    /// The position of its tier among those of the fabric's summary.
    pub tier: usize,
    /// How many accelerators use it, from that at its first end on. More than 1 share a NIC.
    pub sharers: u32,
}

/// Parallel links of a scale-up network, between accelerators and its switches.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct ScaleUpLink {
    /// The lower id comes first.
    pub ends: [DeviceId; 2],
    /// How many there are.
    pub count: u32,
    /// Of each, in one direction.
    pub rate: Rate,
}

/// What a port belongs to.
#[derive(Clone, Copy)]
pub enum Plug {
    /// A NIC of this endpoint's host.
    Nic(Endpoint),
    /// The accelerator itself, as on a torus.
    Chip(Endpoint),
    /// With its number within the fabric.
    Switch(u32),
}

impl Topology {
    /// Each cable of the fabric as it is installed: with those of standby hosts and those that
    /// faults remove, and without scale-up links. They are generated as they are read.
    pub fn cables(&self) -> impl Iterator<Item = Cable> {
        let mut stream = self.stream(View::Installed).without_scale_up();
        let (mut nth_link, mut nth_cable) = (0, 0);
        std::iter::from_fn(
            #[inline(always)]
            move || {
                loop {
                    match stream.links().get(nth_link) {
                        Some(link) if nth_cable < link.cables => {
                            nth_cable += 1;
                            return Some(self.cable(link, nth_cable - 1));
                        }
                        Some(_) => (nth_link, nth_cable) = (nth_link + 1, 0),
                        None => nth_link = stream.next_device().map(|_| 0)?,
                    }
                }
            },
        )
    }

    /// The scale-up links of the active hosts, as designed. They are generated as they are read.
    pub fn scale_up_links(&self) -> impl Iterator<Item = ScaleUpLink> {
        (0..self.members.first_switch().0).map(DeviceId).flat_map(|id| {
            let mut links = Vec::new();
            match self.is_endpoint(id) {
                true => self.members.scale_up_links_of(&self.members.endpoint(id), &mut links),
                false => self.members.upper_links_of(id, &mut links),
            }
            links.into_iter().map(|Link { from, to, cables, rate, .. }| ScaleUpLink {
                ends: [from, to],
                count: cables,
                rate,
            })
        })
    }

    /// The rate that the declared faults leave a cable; `None` if they remove it.
    pub fn rate_after_faults(&self, cable: &Cable) -> Option<Rate> {
        Some(self.faults.rate_of(cable.id).unwrap_or(cable.rate)).filter(|rate| rate.0 > 0)
    }

    /// The `nth` cable of a link of the fabric.
    #[inline(always)]
    pub(crate) fn cable(&self, link: &Link, nth: u32) -> Cable {
        let port_id = |device: DeviceId, lane: u32| {
            let port = match self.switch_number(device) {
                Some(switch) => self.switch_wiring().port(switch, lane),
                None => Port::whole(lane),
            };
            PortId { device, port }
        };
        Cable {
            id: link.cable(nth),
            ends: [port_id(link.from, link.from_lane + nth), port_id(link.to, link.to_lane + nth)],
            rate: link.rate,
            sharers: link.sharers,
            tier: self.tier_of(link).expect("scale-up links are no cables of the fabric"),
        }
    }

    /// Appends the fabric's links that start at a switch, or at any endpoint of a host.
    pub(crate) fn installed_links(&self, switch_or_host: DeviceId, out: &mut Vec<Link>) {
        match self.device(switch_or_host) {
            Device::Switch(switch) => self.switch_wiring().links(switch, out),
            Device::Endpoint(first) => {
                for local in 0..self.run(&first).system().endpoints() {
                    let endpoint = Endpoint { id: first.id.plus(local), local, ..first };
                    self.fabric.endpoint_links(&endpoint, out);
                }
                out.retain(|link| !link.is_repeat);
            }
            Device::ScaleUpSwitch { .. } => {}
        }
    }

    pub(crate) fn plug(&self, id: PortId) -> Plug {
        match self.device(id.device) {
            Device::Switch(switch) => Plug::Switch(switch),
            Device::Endpoint(endpoint) if id.port.number < self.run(&endpoint).nic_ports() => {
                Plug::Nic(endpoint)
            }
            Device::Endpoint(endpoint) => Plug::Chip(endpoint),
            Device::ScaleUpSwitch { .. } => unreachable!("no cable of the fabric reaches one"),
        }
    }
}

/// The cables between NICs and switches, held in memory so that a port leads to its cable.
pub struct CableTable {
    pub cables: Vec<Cable>,
    /// How many others end at an accelerator itself.
    pub chip_links: u64,
    /// By switch or host, in order. Looking up a device's ports in turn then stays in the cache.
    rows: HashMap<DeviceId, Vec<(Slot, u32)>>,
}

/// A port and a leg, as a dump shows them: a whole port is leg 0, and a NIC's only slot is `(0, 0)`.
pub type Slot = (u32, u32);

pub fn slot(port: Port) -> Slot {
    (port.number, port.leg.unwrap_or(0))
}

impl CableTable {
    pub fn new(topology: &Topology) -> Self {
        let mut table = Self { cables: Vec::new(), chip_links: 0, rows: HashMap::default() };
        let socket = |end: PortId| match topology.plug(end) {
            Plug::Nic(endpoint) => Some((endpoint.first_of_host().id, slot(end.port))),
            Plug::Switch(_) => Some((end.device, slot(end.port))),
            Plug::Chip(_) => None,
        };
        for cable in topology.cables() {
            let [Some(lower), Some(upper)] = cable.ends.map(socket) else {
                table.chip_links += 1;
                continue;
            };
            let row = table.cables.len() as u32;
            for (device, slot) in [lower, upper] {
                table.rows.entry(device).or_default().push((slot, row));
            }
            table.cables.push(cable);
        }
        table.rows.values_mut().for_each(|rows| rows.sort_unstable());
        table
    }

    /// The position in `cables` of the one at a port of a switch, or of a host's first endpoint.
    pub fn row_at(&self, switch_or_host: DeviceId, port: Port) -> Option<usize> {
        let rows = self.rows.get(&switch_or_host)?;
        // Where all lower ports are in use and whole, no search is needed.
        if let Some(&(found, row)) = rows.get(port.number as usize)
            && found == slot(port)
        {
            return Some(row as usize);
        }
        let found = rows.binary_search_by_key(&slot(port), |&(slot, _)| slot).ok()?;
        Some(rows[found].1 as usize)
    }
}
