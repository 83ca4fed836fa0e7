//! Whether a device that LLDP or a DOT file shows is a host or a switch.
//!
//! Take `gpu1 benic1p1 - leaf1 etp1`, `gpu2 benic1p1 - leaf1 etp2` and `leaf1 etp49 - spine1 etp1`,
//! in which no name says anything. Nearly every cable has a switch at one end, so leaf1, which has
//! the most neighbours, is one. Its ports are called `etp`, and so are those of spine1, which is then
//! a switch too. What is left are hosts.

use std::collections::BTreeSet;

use foldhash::HashSet;

use super::dump::Claim;
use crate::units::usual;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Host,
    Switch,
}

/// What a declaration knows, which overrules all else.
pub trait Declared {
    fn role_of(&self, _name: &str) -> Option<Role> {
        None
    }

    fn is_switch_port(&self, _name: &str) -> bool {
        false
    }
}

pub struct NothingDeclared;

impl Declared for NothingDeclared {}

/// All that the dumps say of one device.
#[derive(Default)]
pub struct Evidence<'a> {
    pub declared: Option<Role>,
    pub claim: Claim,
    pub ports: BTreeSet<&'a str>,
    /// Positions among the devices.
    pub neighbours: BTreeSet<usize>,
}

/// `swp1`, `Ethernet8`, `Eth1/1`, `et-0/0/1`, `HundredGigE0/0/1`. A host's second port is like `mlx5_0/2`.
fn is_switch_port(name: &str) -> bool {
    name.starts_with("swp")
        || name.starts_with("Ethernet")
        || name.contains('/') && !name.contains('_')
}

/// The names that systemd gives by a card's place, which no switch has on its front.
fn is_pci_interface(name: &str) -> bool {
    ["eno", "ens", "enp", "enP", "enx", "ibp", "ibs"].contains(&stem(name))
}

/// The out-of-band port of a switch.
pub fn is_management_port(name: &str) -> bool {
    let name = name.to_lowercase();
    name == "eth0" || name.starts_with("mgmt") || name.starts_with("management")
}

fn stem(port: &str) -> &str {
    port.split(|c: char| c.is_ascii_digit()).next().unwrap_or(port)
}

impl Evidence<'_> {
    fn stems(&self) -> impl Iterator<Item = &str> {
        self.ports.iter().filter(|port| !is_management_port(port)).map(|port| stem(port))
    }

    /// What it shows by itself.
    fn role(&self, declared: &dyn Declared) -> Option<Role> {
        let is_of_a_switch = |port: &&str| is_switch_port(port) || declared.is_switch_port(port);
        match self.claim {
            Claim::Host => Some(Role::Host),
            Claim::Switch | Claim::ManagementSwitch => Some(Role::Switch),
            _ if self.ports.iter().any(is_of_a_switch) => Some(Role::Switch),
            Claim::Station => Some(Role::Host),
            _ if self.ports.iter().any(|port| is_pci_interface(port)) => Some(Role::Host),
            _ => None,
        }
    }

    /// Of two neighbours, the greater is the switch. Linux's `eth` is on more hosts than switches.
    fn rank(&self) -> (bool, usize) {
        (self.stems().any(|stem| stem != "eth"), self.neighbours.len())
    }
}

pub fn assign(devices: &[Evidence], declared: &dyn Declared) -> Vec<Role> {
    let sure_role = |device: &Evidence| {
        let faces_declared_host =
            device.neighbours.iter().any(|&far| devices[far].declared == Some(Role::Host));
        let by_neighbour = faces_declared_host.then_some(Role::Switch);
        device.declared.or(device.role(declared)).or(by_neighbour)
    };
    let sure: Vec<Option<Role>> = devices.iter().map(sure_role).collect();

    let mut roles = sure.clone();
    for (nth, device) in devices.iter().enumerate().filter(|&(nth, _)| sure[nth].is_none()) {
        let needs_a_switch = |&far: &usize| match sure[far] {
            Some(role) => role == Role::Host,
            None => (devices[far].rank(), far) < (device.rank(), nth),
        };
        if device.neighbours.iter().any(needs_a_switch) {
            roles[nth] = Some(Role::Switch);
        }
    }

    let with_roles = || devices.iter().zip(&roles);
    let switches = with_roles().filter(|(_, role)| **role == Some(Role::Switch));
    let switch_stems: HashSet<&str> = switches.flat_map(|(device, _)| device.stems()).collect();
    let others = || with_roles().filter(|(_, role)| **role != Some(Role::Switch));
    let host_stem = usual(others().filter_map(|(device, _)| device.stems().next()));
    let hosts_forward = usual(others().map(|(device, _)| device.claim == Claim::Forwards));
    let by_ports = |device: &Evidence| {
        let has_switch_ports = device.stems().any(|stem| switch_stems.contains(stem));
        let is_unlike_hosts = device.stems().next() != host_stem
            || device.claim == Claim::Forwards && hosts_forward == Some(false);
        if has_switch_ports && is_unlike_hosts { Role::Switch } else { Role::Host }
    };
    with_roles().map(|(device, role)| role.unwrap_or_else(|| by_ports(device))).collect()
}
