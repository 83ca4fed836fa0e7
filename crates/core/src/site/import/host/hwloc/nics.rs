//! `nics`: a group for each model, with those beside GPUs apart from the others.

use std::cmp::Reverse;

use indexmap::IndexMap;

use super::{Host, PathFigures, place};
use crate::diagnostic::words;
use crate::import::host::devices::{NO_RATE, common, group, nics_head};
use crate::import::host::draft::Node;
use crate::observe::hwloc::HostScan;
use crate::observe::{Device, Hardware};
use crate::units::{LinkLayer, Rate, gigabytes};

/// The groups of the first host, which the others follow.
pub struct Plan<'a> {
    groups: Vec<Vec<&'a Device>>,
    /// Why some NICs are in none.
    pub left_out: Vec<String>,
}

/// The same NIC on another host, where it may have another slot or another name.
fn twin<'a>(nic: &Device, hardware: &'a Hardware) -> Option<&'a Device> {
    let alike = || hardware.nics.iter().filter(|other| other.product() == nic.product());
    let is_namesake =
        |other: &&Device| !nic.names.is_empty() && other.names.first() == nic.names.first();
    let is_in_slot = |other: &&Device| other.pci == nic.pci;
    let both = alike().filter(is_in_slot).find(is_namesake);
    both.or_else(|| alike().find(is_namesake)).or_else(|| alike().find(is_in_slot))
}

/// The functions of a card that a bond joins into one RDMA device.
fn bonded<'a>(nic: &Device, hardware: &'a Hardware) -> Vec<&'a Device> {
    let is_bond =
        |function: &Device| function.rdma_name().is_some_and(|name| name.contains("bond"));
    let card = hardware.nics.iter().filter(|other| other.pci.card() == nic.pci.card());
    if card.clone().any(is_bond) { card.collect() } else { Vec::new() }
}

impl<'a> Plan<'a> {
    pub fn new(hosts: &[Host<'a>], scans: &[(String, HostScan)]) -> Self {
        let Host { hardware, gpus, .. } = &hosts[0];
        let mut groups = IndexMap::<_, Vec<&Device>>::new();
        let mut left_out = IndexMap::<String, Vec<String>>::new();
        let is_first =
            |nic: &&Device| bonded(nic, hardware).first().is_none_or(|first| first.pci == nic.pci);
        for nic in hardware.nics.iter().filter(is_first) {
            let lacks = |of_host: &Hardware| twin(nic, of_host).is_none_or(Device::is_dead);
            if !hosts.iter().any(|host| lacks(host.hardware)) {
                let is_paired = nic.high_speed && place(nic, hardware).is_beside_any(gpus);
                let link_layer = nic.ports.iter().find_map(|port| port.link_layer);
                let sort = (nic.high_speed, is_paired, nic.product(), link_layer);
                groups.entry(sort).or_default().push(nic);
                continue;
            }
            let without = scans.iter().filter(|(_, scan)| lacks(&scan.hardware));
            let cause = match scans.len() {
                1 => "down".to_owned(),
                _ => format!("down or missing on {}", words::list(without.map(|(name, _)| name))),
            };
            left_out.entry(cause).or_default().push(nic.name());
        }
        for (name, scan) in &scans[1..] {
            for nic in scan.hardware.nics.iter().filter(|nic| twin(nic, hardware).is_none()) {
                let cause = format!("on {name}, and not on {}", scans[0].0);
                left_out.entry(cause).or_default().push(nic.name());
            }
        }
        groups.sort_by_cached_key(|&(is_fast, is_paired, _, link_layer), nics| {
            Reverse((is_fast, is_paired, nics.len(), link_layer == Some(LinkLayer::Infiniband)))
        });
        let mut groups: Vec<_> = groups.into_values().collect();
        for group in &mut groups {
            group.sort_by_cached_key(|nic| place(nic, hardware).order(gpus));
        }
        let remark = |(cause, names): (String, Vec<String>)| {
            format!("These are {cause}, and are left out: {}.", names.join(", "))
        };
        Self { groups, left_out: left_out.into_iter().map(remark).collect() }
    }

    /// Where there are high-speed NICs, the others are commented out.
    pub fn nodes(&self, host: &Host) -> Vec<Node> {
        let has_fast = host.hardware.nics.iter().any(|nic| nic.high_speed);
        let node = |(position, planned): (usize, &Vec<&Device>)| {
            let nics: Vec<_> = planned.iter().filter_map(|nic| twin(nic, host.hardware)).collect();
            let mut node = describe(nics_head(position), &nics, host);
            node.is_disabled = has_fast && !planned[0].high_speed;
            if position == 0 && !node.properties.contains_key("speed") {
                node.comment(NO_RATE);
            }
            node
        };
        self.groups.iter().enumerate().map(node).collect()
    }
}

fn describe(head: String, nics: &[&Device], host: &Host) -> Node {
    let places: Vec<_> = nics.iter().map(|nic| place(nic, host.hardware)).collect();
    let mut node = group(head, &places, &host.switches, &host.addresses);
    let live_ports = |nic: &Device| nic.ports.iter().filter(|port| !port.is_dead()).count();
    let count = |nic: &&Device| Some(bonded(nic, host.hardware).len().max(live_ports(nic)));
    node.set("ports", common(nics.iter().map(count)).filter(|&ports| ports > 1));
    let ports = || nics.iter().flat_map(|nic| &nic.ports).filter(|port| !port.is_dead());
    // A bond may tell the rate of one port or of both.
    let is_bond = nics.iter().any(|nic| !bonded(nic, host.hardware).is_empty());
    let rate = if is_bond { None } else { ports().map(|port| port.rate).max().flatten() };
    node.set_text("speed", rate.map(|megabits| Rate(u128::from(megabits) * 1_000_000)));
    node.set("link-layer", common(ports().map(|port| port.link_layer)).map(|layer| layer.word()));
    node.set_text("pci-id", Some(nics[0].product()));
    super::set_widths(&mut node, nics);
    let known = |speed: Option<u32>| speed.filter(|&speed| speed >= 500);
    let speeds = |nic: &&Device| PathFigures {
        of_device: known(nic.pcie_speed),
        above: nic.uplinks().iter().map(|bridge| known(bridge.speed)).collect(),
    };
    let paths = Vec::from_iter(nics.iter().map(speeds));
    let spell = |speed| format!("\"{}\"", gigabytes(speed));
    super::set_path(&mut node, ["pcie-speed", "pcie-uplink-speed"], &paths, spell);
    node
}
