//! The names on the ends of cables, escaped for one format.
//!
//! Neighbouring cables share their devices and repeat their port numbers, so recent names are kept,
//! and a row costs little more than copying them.

use crate::topology::{DeviceId, Place, Plug, Port, PortId, Topology};

/// More than the switches that one switch links to, or the ports that it has.
const KEPT: usize = 4096;

/// Keeps one value for each slot, and drops it for the next key that has that slot.
struct Recent<K>(Vec<Option<(K, String)>>);

impl<K: Copy + PartialEq> Recent<K> {
    fn new() -> Self {
        Self(vec![None; KEPT])
    }

    fn get(&mut self, slot: usize, key: K, make: impl FnOnce() -> String) -> &str {
        let kept = &mut self.0[slot % KEPT];
        kept.take_if(|(known, _)| *known != key);
        &kept.get_or_insert_with(|| (key, make())).1
    }
}

/// All that a port's name depends on, besides its number.
#[derive(Clone, Copy, PartialEq)]
enum Owner {
    Tier(usize),
    Run(usize),
    Chip(u32),
}

pub struct EndNames<'a> {
    topology: &'a Topology,
    escape: fn(&str) -> String,
    devices: Recent<DeviceId>,
    ports: Recent<(Owner, Port)>,
}

pub struct NamedEnd<'a> {
    /// The switch or host.
    pub device: &'a str,
    pub port: &'a str,
    /// Of a switch.
    pub place: Option<Place>,
}

impl<'a> EndNames<'a> {
    pub fn new(topology: &'a Topology, escape: fn(&str) -> String) -> Self {
        Self { topology, escape, devices: Recent::new(), ports: Recent::new() }
    }

    pub fn of(&mut self, end: PortId) -> NamedEnd<'_> {
        let Self { topology, escape, .. } = *self;
        let (device, owner, place) = match topology.plug(end) {
            Plug::Nic(endpoint) => (endpoint.first_of_host().id, Owner::Run(endpoint.run), None),
            Plug::Chip(endpoint) => {
                (endpoint.first_of_host().id, Owner::Chip(endpoint.local), None)
            }
            Plug::Switch(switch) => {
                let place = topology.place(switch);
                (end.device, Owner::Tier(place.tier), Some(place))
            }
        };
        let name = || topology.host_name(device).unwrap_or_else(|| topology.device_name(device));
        // Any spread will do: a collision only costs a name being written again.
        let owner_slot = match owner {
            Owner::Tier(tier) => 1 + tier,
            Owner::Run(_) => 0,
            Owner::Chip(local) => local as usize,
        };
        let port_slot =
            end.port.number as usize + 389 * end.port.leg.unwrap_or(0) as usize + 1021 * owner_slot;
        NamedEnd {
            device: self.devices.get(device.index(), device, || escape(&name())),
            port: self.ports.get(port_slot, (owner, end.port), || escape(&topology.port_name(end))),
            place,
        }
    }
}
