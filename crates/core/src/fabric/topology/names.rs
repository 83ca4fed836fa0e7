//! The names of devices and ports: topoc's defaults, and the site's own from `naming` nodes.

use std::collections::HashMap;
use std::sync::Arc;

use super::members::NicPort;
use super::{
    Device, DeviceId, FinalPlace, Members, Place, Plug, Port, PortId, Run, Tier, Topology,
};
use crate::diagnostic::{Diagnostic, Span, Spanned};
use crate::model::{Coordinate, Naming, Nics, Pattern, selects};
use crate::units::Hostlist;

const ACCELERATOR_INFIX: &str = "-acc";
const SCALE_UP_PREFIX: &str = "scaleup-d";

pub fn accelerator_name(host: &str, local: u32) -> String {
    format!("{host}{ACCELERATOR_INFIX}{local}")
}

impl Place {
    /// What a placeholder stands for. `number` is the switch's within its tier.
    pub fn coordinate(self, coordinate: Coordinate, number: u32) -> u32 {
        match coordinate {
            Coordinate::Number => number,
            Coordinate::Pod => self.pod.unwrap_or(0),
            Coordinate::Plane => self.plane,
            Coordinate::Block => self.block,
            Coordinate::Index => self.index,
            Coordinate::Side => self.side,
            Coordinate::Rail => self.rail.unwrap_or(0),
            Coordinate::Port | Coordinate::Leg => 0,
        }
    }
}

/// The patterns in force for one tier.
pub struct TierNames {
    pub switches: Option<Spanned<Arc<Pattern>>>,
    pub ports: Option<Spanned<Arc<Pattern>>>,
    pub breakouts: Option<Spanned<Arc<Pattern>>>,
    name: String,
    first_switch: u32,
}

/// The `naming` nodes of one fabric. Of those that apply, the narrowest wins, then the last.
#[derive(Default)]
pub struct SiteNames {
    pub tiers: Vec<TierNames>,
    /// By run.
    pub interfaces: Vec<Option<Spanned<Arc<Hostlist>>>>,
    fabric: String,
}

impl SiteNames {
    pub fn new(fabric: &str, tiers: &[Tier], members: &Members, namings: &[Naming]) -> Self {
        let mut here: Vec<_> = namings.iter().filter(|n| selects(&n.fabric, fabric)).collect();
        here.sort_by_key(|n| (n.tier.is_some() || n.system.is_some(), n.fabric.is_some()));
        here.reverse();
        let mut names = Self { fabric: fabric.to_owned(), ..Self::default() };
        let mut first_switch = 0;
        for tier in tiers {
            let nodes = || here.iter().filter(|n| selects(&n.tier, &tier.name));
            names.tiers.push(TierNames {
                switches: nodes().find_map(|n| n.switches.clone()),
                ports: nodes().find_map(|n| n.ports.clone()),
                breakouts: nodes().find_map(|n| n.breakouts.clone()),
                name: tier.name.clone(),
                first_switch,
            });
            first_switch += tier.switches as u32;
        }
        for run in &members.runs {
            let mut nodes = here.iter().filter(|n| selects(&n.system, &run.system().name));
            names.interfaces.push(nodes.find_map(|n| n.interfaces.clone()));
        }
        names
    }

    /// The name of a port of the `index`-th run's hosts, where the declaration gives one.
    pub fn declared_interface(&self, index: usize, run: &Run, port: u32) -> Option<String> {
        if let Some(list) = self.interfaces[index].as_ref().filter(|list| port < list.value.len()) {
            return Some(list.value.get(port));
        }
        let NicPort { nics, nic, port, .. } = run.nic_port(port)?;
        let nic = nics.locality.names.as_ref()?.value.get(nic);
        Some(if nics.ports.value == 1 { nic } else { format!("{nic}/{}", port + 1) })
    }

    /// By default `eth1`, `eth2`, ... through all of the host's NICs: `eth0` is for management.
    pub fn interface(&self, index: usize, run: &Run, port: u32) -> String {
        let in_host = |NicPort { group, nics, nic, port, .. }| {
            let before: u32 = run.system().nics[..group].iter().map(Nics::total_ports).sum();
            before + nic * nics.ports.value + port
        };
        let by_number = || format!("eth{}", run.nic_port(port).map_or(port, in_host) + 1);
        self.declared_interface(index, run, port).unwrap_or_else(by_number)
    }

    pub fn renames_switches(&self) -> bool {
        self.tiers.iter().any(|tier| tier.switches.is_some())
    }

    /// The site's name for a switch, if it has one.
    pub fn switch(&self, number: u32, place: Place) -> Option<String> {
        let tier = &self.tiers[place.tier];
        let value = |coordinate| place.coordinate(coordinate, number - tier.first_switch);
        Some(tier.switches.as_ref()?.value.fill(&self.fabric, &tier.name, value))
    }

    /// By default as Cumulus Linux has it: `swp1`, and `swp1s0` for a leg.
    pub fn port(&self, tier: usize, port: Port) -> String {
        let tier = &self.tiers[tier];
        let fill = |pattern: &Spanned<Arc<Pattern>>| {
            pattern.value.fill(&self.fabric, &tier.name, |coordinate| match coordinate {
                Coordinate::Leg => port.leg.unwrap_or(0),
                _ => port.number,
            })
        };
        let whole = || tier.ports.as_ref().map_or_else(|| format!("swp{}", port.number + 1), fill);
        match (port.leg, &tier.breakouts) {
            (None, _) => whole(),
            (Some(_), Some(pattern)) => fill(pattern),
            (Some(leg), None) => format!("{}s{leg}", whole()),
        }
    }
}

/// The devices that a name can mean.
#[derive(Clone, Copy, Default)]
pub struct Meanings {
    pub by_default_name: Option<DeviceId>,
    pub by_site_name: Option<DeviceId>,
}

impl Meanings {
    /// A warning if `name` is one switch's default name, and the site's name for another.
    pub fn ambiguity(self, topology: &Topology, name: &str, span: Span) -> Option<Diagnostic> {
        let (taken, other) = self.by_default_name.zip(self.by_site_name).filter(|(a, b)| a != b)?;
        let (taken, other) = (topology.device_name(taken), topology.default_name(other));
        Some(crate::model::ambiguous_name(name, span, &taken, &other))
    }

    /// The default name wins, since it meant that device before any `naming` node was written.
    pub fn device(self) -> Option<DeviceId> {
        self.by_default_name.or(self.by_site_name)
    }
}

impl Topology {
    /// The site's name for a device, where a `naming` node gives one, and else its default name.
    pub fn device_name(&self, device: DeviceId) -> String {
        let site_name = self.switch_number(device).and_then(|switch| self.site_name(switch));
        site_name.unwrap_or_else(|| self.default_name(device))
    }

    /// The name that topoc gives a device. It stays the same as the cluster grows.
    pub fn default_name(&self, device: DeviceId) -> String {
        match self.device(device) {
            Device::Endpoint(endpoint) => {
                let run = self.run(&endpoint);
                let host = run.host_name(endpoint.host);
                match run.system().accelerators {
                    Some(_) => accelerator_name(&host, endpoint.local),
                    None => host,
                }
            }
            Device::ScaleUpSwitch { domain, index } => format!("{SCALE_UP_PREFIX}{domain}-{index}"),
            Device::Switch(switch) => self.switch_wiring().default_name(switch),
        }
    }

    /// The switch or active endpoint that has this default name, or else this site name.
    pub fn device_named(&self, name: &str) -> Option<DeviceId> {
        self.look_up([name])[name].device()
    }

    /// The name of the host that an endpoint belongs to; `None` for a switch.
    pub fn host_name(&self, device: DeviceId) -> Option<String> {
        let Device::Endpoint(endpoint) = self.device(device) else { return None };
        Some(self.run(&endpoint).host_name(endpoint.host))
    }

    /// The name of a switch's port or a host's interface, as the cable plan gives it.
    pub fn port_name(&self, id: PortId) -> String {
        match self.plug(id) {
            Plug::Nic(endpoint) => self.interface(endpoint.run, id.port.number),
            Plug::Chip(endpoint) => format!("acc{}-link{}", endpoint.local, id.port.number),
            Plug::Switch(switch) => self.site_names.port(self.place(switch).tier, id.port),
        }
    }

    pub(crate) fn switch_name(&self, switch: u32) -> String {
        self.device_name(self.switch_id(switch))
    }

    pub(crate) fn site_name(&self, switch: u32) -> Option<String> {
        let place = self.place(switch);
        let FinalPlace { nth, block } = self.at_final_size(switch);
        let number = self.site_names.tiers[place.tier].first_switch + nth;
        self.site_names.switch(number, Place { block, ..place })
    }

    /// Where a switch stands among those that `grow-to=` defers too.
    pub(crate) fn at_final_size(&self, switch: u32) -> FinalPlace {
        self.switch_wiring().at_final_size(switch).unwrap_or_else(|| {
            let Place { tier, block, .. } = self.place(switch);
            FinalPlace { nth: switch - self.site_names.tiers[tier].first_switch, block }
        })
    }

    pub(crate) fn interface(&self, run: usize, port: u32) -> String {
        self.site_names.interface(run, &self.members.runs[run], port)
    }

    /// What each of `names` means. Endpoints are found by reading the name, and switches, of which
    /// there are far fewer, in one pass over all their names.
    pub(crate) fn look_up<'n>(
        &self,
        names: impl IntoIterator<Item = &'n str>,
    ) -> HashMap<&'n str, Meanings> {
        let read = |name| {
            let device = self.endpoint_named(name).or_else(|| self.scale_up_switch_named(name));
            let by_default_name = device.filter(|&device| self.default_name(device) == name);
            (name, Meanings { by_default_name, by_site_name: None })
        };
        let mut found: HashMap<_, _> = names.into_iter().map(read).collect();
        for switch in 0..if found.is_empty() { 0 } else { self.switches() } {
            let device = self.switch_id(switch);
            if let Some(meanings) = found.get_mut(self.default_name(device).as_str()) {
                meanings.by_default_name = Some(device);
            }
            if let Some(meanings) = self.site_name(switch).and_then(|n| found.get_mut(n.as_str())) {
                meanings.by_site_name = Some(device);
            }
        }
        found
    }

    fn endpoint_named(&self, name: &str) -> Option<DeviceId> {
        let accelerator = name.rsplit_once(ACCELERATOR_INFIX);
        self.members.active.iter().find_map(|&index| {
            let run = &self.members.runs[index];
            let (host, local) = match run.system().accelerators {
                Some(_) => accelerator?,
                None => (name, "0"),
            };
            let local = local.parse().ok().filter(|&local| local < run.system().endpoints())?;
            Some(self.host(index, run.names.as_ref()?.position(host)?).id.plus(local))
        })
    }

    fn scale_up_switch_named(&self, name: &str) -> Option<DeviceId> {
        let (domain, index) = name.strip_prefix(SCALE_UP_PREFIX)?.split_once('-')?;
        self.members.scale_up_switch_id(domain.parse().ok()?, index.parse().ok()?)
    }
}
