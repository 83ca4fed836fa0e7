//! Whether the ports of each NIC are up as declared.

use indexmap::IndexSet;

use super::culprits::Culprits;
use super::inventory::{Group, Inventory};
use crate::diagnostic::words;
use crate::model::Nics;
use crate::observe::{Device, Driver, Hardware, Port, PortState};
use crate::units::Rate;
use crate::verify::finding::{Code, DeviceMark, Finding};

/// The first thing that is wrong with a NIC, with what was seen.
enum Fault {
    OtherLinkLayer(&'static str),
    Down(String),
    Slow(String),
}

pub fn check(
    declared: &Nics,
    group: &Group,
    nics: &[(u32, &Device)],
    inventory: &Inventory,
    hardware: &Hardware,
) -> Vec<Finding> {
    let [mut other_layer, mut down, mut slow] = std::array::from_fn(|_| Culprits::new(group));
    let mut unseen = IndexSet::new();
    for &(slot, nic) in nics {
        let ports = ports_of(nic, declared, group, inventory, hardware);
        match fault(declared, nic, &ports) {
            Some(Fault::OtherLinkLayer(seen)) => other_layer.add(slot, seen),
            Some(Fault::Down(seen)) => {
                let dead = ports.iter().filter(|port| port.is_dead()).count() as u32;
                let seen = if dead > 1 { format!("{seen} on {dead} ports") } else { seen };
                down.add(slot, seen);
                down.devices.extend((1..dead).map(|port| DeviceMark { port, ..group.mark(slot) }));
            }
            Some(Fault::Slow(seen)) => slow.add(slot, seen),
            None => unseen.extend(unseen_facts(declared, &ports)),
        }
    }
    let fail = |nics: &Culprits, state: &str, help: &str| {
        let message = format!("{} of {} {state}", nics.verb("a port", "ports"), nics.are());
        Finding::fail(Code::NicPorts, message).help(help)
    };
    let mut findings = Vec::new();
    if let Some(layer) = declared.link_layer {
        let finding = fail(&other_layer, "of another link layer", "set LINK_TYPE with `mlxconfig`");
        findings.extend(other_layer.blame(finding.declared(layer.span, layer.value.word())));
    }
    let help = "check the cable and the switch port; leave out a NIC that is not cabled";
    findings.extend(down.blame(fail(&down, "down", help).at(declared.span)));
    if let Some(speed) = declared.speed {
        let help = "reseat or replace the cable, and check the speed of the switch port";
        let stated = format!("{} of {}", words::count(declared.ports.value, "port"), speed.value);
        findings.extend(slow.blame(fail(&slow, "slow", help).declared(speed.span, stated)));
    }
    if !unseen.is_empty() {
        let message =
            format!("the ports of the {}s do not show their {}", group.noun, words::list(&unseen));
        let help = "verify live, with the NICs' driver loaded; if even that cannot tell, as for a virtual NIC, `accept` it with `only=unknown`";
        findings.push(Finding::unknown(Code::NicPorts, message).at(declared.span).help(help));
    }
    findings
}

fn fault(declared: &Nics, nic: &Device, ports: &[&Port]) -> Option<Fault> {
    if let Some(Driver::Failed(cause)) = &nic.driver {
        return Some(Fault::Down(cause.clone()));
    }
    if let Some(layer) = declared.link_layer
        && let Some(seen) =
            ports.iter().find_map(|port| port.link_layer.filter(|&l| l != layer.value))
    {
        return Some(Fault::OtherLinkLayer(seen.word()));
    }
    if let Some(dead) = ports.iter().find(|port| port.is_dead()) {
        let is_cabled = dead.state == Some(PortState::Unconfigured);
        let seen = if is_cabled { "a link, but no subnet manager" } else { "no link" };
        return Some(Fault::Down(seen.to_owned()));
    }
    let rates = ports.iter().map(|port| Some(Rate(u128::from(port.rate?) * 1_000_000)));
    let (speed, rates) = (declared.speed?.value, rates.collect::<Option<Vec<_>>>()?);
    let is_slow = match rates.len() as u32 {
        0 => false,
        count if count == declared.ports.value => rates.iter().any(|&rate| rate < speed),
        // A port that is split into planes shows as one, with the rate of them all.
        _ => rates.iter().copied().sum::<Rate>() < speed.times(declared.ports.value),
    };
    let count = words::count(rates.len() as u64, "port");
    is_slow.then(|| Fault::Slow(format!("{count} of {}", words::list(rates))))
}

fn unseen_facts(declared: &Nics, ports: &[&Port]) -> impl Iterator<Item = &'static str> {
    let lacks_layer = ports.iter().all(|port| port.link_layer.is_none());
    let lacks_state = ports.is_empty() || ports.iter().any(|port| port.state.is_none());
    let lacks_rate = ports.is_empty() || ports.iter().any(|port| port.rate.is_none());
    let is_miscounted = !lacks_state && ports.len() as u32 != declared.ports.value;
    let facts = [
        ("link layer", declared.link_layer.is_some() && lacks_layer),
        ("state", lacks_state),
        ("rate", declared.speed.is_some() && lacks_rate),
        ("number", declared.speed.is_none() && is_miscounted),
    ];
    facts.into_iter().filter(|(_, is_unseen)| *is_unseen).map(|(fact, _)| fact)
}

/// The best of a NIC's ports. A card may have a PCI function for each, and a bare count does not say
/// which function of a card it means.
fn ports_of<'a>(
    nic: &'a Device,
    declared: &Nics,
    group: &Group,
    inventory: &Inventory,
    hardware: &'a Hardware,
) -> Vec<&'a Port> {
    let needed = declared.ports.value as usize;
    let is_free_sibling = |other: &&Device| {
        let mut taken = inventory.nics.iter().flat_map(Group::devices);
        other.pci.card() == nic.pci.card()
            && taken.all(|(_, declared_nic)| declared_nic.pci != other.pci)
    };
    let candidates = if group.is_identified() { needed } else { needed.max(2) };
    let borrowed = hardware.nics.iter().filter(is_free_sibling).flat_map(|other| &other.ports);
    let borrowed = borrowed.take(candidates.saturating_sub(nic.ports.len()));
    let mut ports: Vec<_> = nic.ports.iter().chain(borrowed).collect();
    ports.sort_by_key(|port| (port.is_dead(), port.state.is_none(), std::cmp::Reverse(port.rate)));
    ports.truncate(needed);
    ports
}
