//! Which findings on one host its `accept` nodes cover.
//!
//! Suppose that mlx5_1 and mlx5_4 are down. A node with `device=mlx5_1` covers the first, and a node
//! without `device=` any one other. With both nodes the host passes. With only one of them it fails.

use super::acceptance::Acceptor;
use super::finding::{Code, DeviceKind, DeviceMark, Finding, Status};
use crate::model::{AcceptOnly, Acceptance, DeviceName};

/// What becomes of one finding.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Cover<'a> {
    None,
    /// With the reason.
    Whole(&'a str),
    /// A node is for this check, but more devices fail than it allows.
    Exceeded,
}

fn names(node: &Acceptance, device: &DeviceMark) -> bool {
    // A number means one device: a NIC of the unnamed group in a check of NICs, and else an accelerator.
    let is_numbered = match node.code {
        Code::Nics | Code::NicModel | Code::NicPorts => device.kind == DeviceKind::Nic,
        _ => device.kind == DeviceKind::Accelerator,
    };
    let is_named = node.devices.iter().flatten().any(|name| match name {
        DeviceName::Number(number) => is_numbered && device.number == Some(*number),
        DeviceName::Address(address) => device.pci.is_some_and(|pci| address.matches(pci)),
        DeviceName::Name(name) => device.names.contains(name),
    });
    is_named || device.partner.as_ref().is_some_and(|partner| names(node, partner))
}

/// `all` has every finding of that host. `None` stands for a whole job.
pub fn cover<'a>(
    acceptor: &mut Acceptor<'a>,
    finding: &Finding,
    host: Option<&str>,
    all: &[&Finding],
) -> Cover<'a> {
    let mut nodes = acceptor.nodes_for(finding.code, host);
    nodes.retain(|(_, node)| {
        node.only != Some(AcceptOnly::Unknown) || finding.status == Status::Unknown
    });
    let is_named = |device: &DeviceMark| nodes.iter().any(|(_, node)| names(node, device));
    let mut reasons = Vec::new();
    let mut open_nodes = 0;
    let are_all_named = !finding.devices.is_empty() && finding.devices.iter().all(is_named);
    for &(nth, node) in &nodes {
        let is_open = node.devices.is_none();
        open_nodes += usize::from(is_open);
        if is_open && !are_all_named || finding.devices.iter().any(|device| names(node, device)) {
            acceptor.mark_as_used(nth);
            reasons.push(node.reason.as_str());
        }
    }
    let Some(&reason) = reasons.first() else { return Cover::None };
    if are_all_named {
        return Cover::Whole(reason);
    }
    let mut unnamed: Vec<&DeviceMark> = Vec::new();
    if finding.has_failed() {
        let failures = all.iter().filter(|other| other.code == finding.code && other.has_failed());
        for device in failures.flat_map(|failure| &failure.devices) {
            if !is_named(device) && (device.is_anonymous() || !unnamed.contains(&device)) {
                unnamed.push(device);
            }
        }
    }
    if open_nodes > 0 && unnamed.len() <= open_nodes {
        Cover::Whole(reason)
    } else {
        Cover::Exceeded
    }
}
