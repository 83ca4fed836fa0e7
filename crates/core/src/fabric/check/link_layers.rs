//! InfiniBand and Ethernet ports cannot link to each other.

use crate::diagnostic::{Diagnostic, Span};
use crate::model::{Nics, System};
use crate::topology::{Device, DeviceId, Link, Tier, Topology, View};
use crate::units::LinkLayer;

/// A NIC or a switch that states its `link-layer=`.
struct Speaker {
    layer: LinkLayer,
    /// Such as `qm9700`, or `the NICs of dgx-h100`.
    part: String,
    span: Span,
}

/// An error if a cable joins the two kinds, and a warning if only switches that state neither do.
pub fn check(topology: &Topology) -> Option<Diagnostic> {
    let speakers = speakers(topology);
    let first = speakers.first()?;
    let other = speakers.iter().find(|speaker| speaker.layer != first.layer)?;
    let mut stream = topology.stream(View::Installed).folded();
    while let Some(step) = stream.next_device() {
        if let Some(error) = step.links.iter().find_map(|link| mismatch(topology, link)) {
            return Some(error);
        }
    }
    if topology.structure().pieces != Some(1) {
        return None;
    }
    let message = format!("fabric `{}` has both InfiniBand and Ethernet", topology.name);
    let help = "traffic passes between them only through a gateway; give each its own fabric";
    let warning =
        Diagnostic::warning("fabric::link-layer", message).labels([label(first), label(other)]);
    Some(warning.help(help))
}

fn label(speaker: &Speaker) -> (Span, String) {
    (speaker.span, format!("{}: {}", speaker.part, speaker.layer.word()))
}

fn speakers(topology: &Topology) -> Vec<Speaker> {
    let mut speakers = Vec::new();
    for run in &topology.members.runs {
        speakers.extend(run.nics().filter_map(|nics| of_nics(nics, run.system())));
    }
    for tier in 0..topology.tiers().len() {
        speakers.extend(topology.tier_parts(tier).filter_map(|part| of_switches(part.tier)));
    }
    speakers
}

fn of_nics(nics: &Nics, system: &System) -> Option<Speaker> {
    let stated = nics.link_layer?;
    let part = format!("the NICs of {}", system.name);
    Some(Speaker { layer: stated.value, part, span: stated.span })
}

fn of_switches(tier: &Tier) -> Option<Speaker> {
    let model = tier.model.as_ref()?;
    Some(Speaker { layer: model.link_layer?, part: model.name.clone(), span: tier.span })
}

fn at(topology: &Topology, device: DeviceId, lane: u32) -> Option<Speaker> {
    match topology.device(device) {
        Device::Switch(switch) => of_switches(topology.tier_at(topology.place(switch))),
        Device::Endpoint(endpoint) => {
            let run = topology.run(&endpoint);
            of_nics(run.nic_port(lane)?.nics, run.system())
        }
        Device::ScaleUpSwitch { .. } => None,
    }
}

fn mismatch(topology: &Topology, link: &Link) -> Option<Diagnostic> {
    let near = at(topology, link.from, link.from_lane)?;
    let far = at(topology, link.to, link.to_lane)?;
    if near.layer == far.layer {
        return None;
    }
    let name = |device| topology.host_name(device).unwrap_or_else(|| topology.device_name(device));
    let (from, to) = (name(link.from), name(link.to));
    let message = format!("a cable joins InfiniBand and Ethernet, as from {from} to {to}");
    let error =
        Diagnostic::error("fabric::link-layer", message).labels([label(&far), label(&near)]);
    Some(error.help("no such link comes up: choose parts with one `link-layer=`"))
}
