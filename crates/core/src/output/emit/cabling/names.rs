//! The names on the ends of cables, spelled for one format.
//!
//! Neighbouring cables share their devices and repeat their port numbers, so recent names are kept,
//! and a row costs little more than copying them.

use crate::emit::chunks::Piece;
use crate::topology::{Device, DeviceId, Place, Port, PortId, Topology};

/// More than the switches that one switch links to, or the ports that it has.
const KEPT: usize = 4096;

/// Keeps one value in each slot, and drops it for the next key that has that slot.
struct Recent<K, V>(Vec<Option<(K, V)>>);

impl<K: Copy + PartialEq, V: Clone> Recent<K, V> {
    fn new() -> Self {
        Self(vec![None; KEPT])
    }

    #[inline(always)]
    fn get(&mut self, slot: usize, key: K, make: impl FnOnce() -> V) -> &V {
        let kept = &mut self.0[slot % KEPT];
        if kept.as_ref().is_none_or(|(known, _)| *known != key) {
            Self::replace(kept, key, make);
        }
        &kept.as_ref().expect("it has just been filled").1
    }

    #[cold]
    fn replace(kept: &mut Option<(K, V)>, key: K, make: impl FnOnce() -> V) {
        *kept = Some((key, make()));
    }
}

#[derive(Clone)]
struct NamedDevice {
    /// Of the switch, or of the endpoint's host.
    name: Piece,
    place: Option<Place>,
    /// Equal for devices whose ports have the same names: a tier's switches, or the endpoints at one
    /// position in the hosts of a run.
    ports_like: u32,
}

/// How a format writes a name.
pub type Spelling = fn(&str) -> String;

pub struct EndNames<'a> {
    topology: &'a Topology,
    spelling: Spelling,
    devices: Recent<DeviceId, NamedDevice>,
    /// By their first endpoints.
    hosts: Recent<DeviceId, Piece>,
    ports: Recent<(u32, Port), Piece>,
}

pub struct NamedEnd<'a> {
    /// The switch or host.
    pub device: &'a Piece,
    pub port: &'a Piece,
    /// Of a switch.
    pub place: Option<&'a Place>,
}

impl<'a> EndNames<'a> {
    pub fn new(topology: &'a Topology, spelling: Spelling) -> Self {
        let (devices, hosts, ports) = (Recent::new(), Recent::new(), Recent::new());
        Self { topology, spelling, devices, hosts, ports }
    }

    #[inline(always)]
    pub fn of(&mut self, PortId { device: id, port }: PortId) -> NamedEnd<'_> {
        let Self { topology, spelling, .. } = *self;
        let spell = |name: String| Piece::new(&spelling(&name));
        let device = self.devices.get(id.index(), id, || match topology.device(id) {
            Device::Endpoint(endpoint) => {
                let (run, first) = (topology.run(&endpoint), endpoint.first_of_host().id);
                let name = || spell(run.host_name(endpoint.host));
                NamedDevice {
                    name: self.hosts.get(first.index(), first, name).clone(),
                    place: None,
                    ports_like: topology.tiers().len() as u32
                        + topology.host(endpoint.run, 0).id.0
                        + endpoint.local,
                }
            }
            _ => {
                let place = topology.switch_number(id).map(|switch| topology.place(switch));
                let ports_like = place.map_or(0, |place| place.tier as u32);
                NamedDevice { name: spell(topology.device_name(id)), place, ports_like }
            }
        });
        // Any spread will do: a collision only costs a name being written again.
        let slot = port.number as usize
            + 389 * port.leg.unwrap_or(0) as usize
            + 1021 * device.ports_like as usize;
        let name = || spell(topology.port_name(PortId { device: id, port }));
        let port = self.ports.get(slot, (device.ports_like, port), name);
        NamedEnd { device: &device.name, port, place: device.place.as_ref() }
    }
}
