//! Whether each NIC can be the declared one, and whether its ports are up as declared.

use super::Culprits;
use super::inventory::{Group, Inventory};
use crate::diagnostic::words;
use crate::model::Nics;
use crate::observe::{Device, Hardware, Port, PortState};
use crate::units::{Rate, gigabytes, megabytes};
use crate::verify::finding::{Code, Finding};
use crate::verify::ledger::Checks;

const LIVE: &str = "verify live, with the NICs' driver loaded";

pub fn check(
    declared: &Nics,
    group: &Group,
    inventory: &Inventory,
    hardware: &Hardware,
    checks: &mut Checks,
) {
    if group.found().next().is_none() {
        return;
    }
    let doubt = model(declared, group);
    let is_another_card = doubt.as_ref().is_some_and(Finding::has_failed);
    if doubt.is_some() || declared.pci_ids.is_some() {
        checks.record(Code::NicModel, doubt);
    }
    if !is_another_card {
        let ports_of = |nic| ports_of(nic, declared, group, inventory, hardware);
        checks.record(Code::NicPorts, ports(declared, group, ports_of));
    }
}

fn model(declared: &Nics, group: &Group) -> Option<Finding> {
    let wrong_id = || {
        let ids = declared.pci_ids.as_ref()?;
        let mut wrong = Culprits::default();
        for (slot, nic) in group.devices().filter(|(_, nic)| !ids.value.contains(&nic.product())) {
            wrong.add(group, slot, nic.product());
        }
        wrong.finding(|nics| {
            Finding::fail(
                Code::NicModel,
                format!("{nics} {} of another model", wrong.verb("is", "are")),
            )
            .declared(ids.span, words::list(&ids.value))
            .help(RENAMED)
        })
    };
    let mixture = || {
        let (_, first) = group.devices().next().filter(|_| declared.pci_ids.is_none())?;
        let (slot, odd) = group.devices().find(|(_, nic)| nic.product() != first.product())?;
        let message = format!("{} and {} are different models", group.label(0), group.label(slot));
        let finding = Finding::warning(Code::NicModel, message).observed(format!(
            "{} and {}",
            first.product(),
            odd.product()
        ));
        Some(
            finding
                .help("another card may have taken a name; if both belong, list them in `pci-id=`"),
        )
    };
    wrong_id().or_else(|| narrow_slot(declared, group)).or_else(mixture)
}

const RENAMED: &str =
    "another card may have taken its name or slot: compare `lspci -nn` with a good host";

/// A port cannot be faster than the PCIe link behind it. Some cards have a second slot for the rest.
fn narrow_slot(declared: &Nics, group: &Group) -> Option<Finding> {
    let speed = declared.speed.filter(|_| group.locality.pcie_speed.is_none())?;
    let (mut impossible, mut tight) = (Culprits::default(), Culprits::default());
    // A virtual machine without bridges makes its link speeds up.
    for (slot, nic) in group.devices().filter(|(_, nic)| nic.root_port.is_some()) {
        let Some(seen) = nic.pcie_speed else { continue };
        let link = format!("a PCIe link of {}", gigabytes(seen));
        match u64::from(seen) * 100 / megabytes(speed.value).max(1) {
            ..50 => impossible.add(group, slot, link),
            50..90 => tight.add(group, slot, link),
            _ => {}
        }
    }
    let failure = impossible.finding(|nics| {
        Finding::fail(Code::NicModel, format!("{nics} cannot be of this speed")).help(RENAMED)
    });
    let warning = tight.finding(|nics| {
        Finding::warning(Code::NicModel, format!("PCIe holds {nics} below this speed"))
            .help("reseat the card; if the host is built so, state `pcie-speed=`")
    });
    Some(failure.or(warning)?.declared(speed.span, speed.value))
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
        other.pci.card() == nic.pci.card() && taken.all(|(_, own)| own.pci != other.pci)
    };
    let candidates = if group.is_identified() { needed } else { needed.max(2) };
    let borrowed = hardware.nics.iter().filter(is_free_sibling).flat_map(|other| &other.ports);
    let borrowed = borrowed.take(candidates.saturating_sub(nic.ports.len()));
    let mut ports: Vec<_> = nic.ports.iter().chain(borrowed).collect();
    ports.sort_by_key(|port| (port.is_dead(), port.state.is_none(), std::cmp::Reverse(port.rate)));
    ports.truncate(needed);
    ports
}

fn ports<'a>(
    declared: &Nics,
    group: &Group<'a>,
    ports_of: impl Fn(&'a Device) -> Vec<&'a Port>,
) -> Vec<Finding> {
    let [mut down, mut slow, mut other_layer] = std::array::from_fn(|_| Culprits::default());
    let mut unseen = indexmap::IndexSet::new();
    for (slot, nic) in group.devices() {
        let ports = ports_of(nic);
        let layers = || ports.iter().map(|port| port.link_layer);
        if let Some(layer) = declared.link_layer {
            if let Some(seen) = layers().flatten().find(|&seen| seen != layer.value) {
                other_layer.add(group, slot, seen.word());
                continue;
            }
            unseen.extend(layers().all(|seen| seen.is_none()).then_some("link layer"));
        }
        if let Some(dead) = ports.iter().find(|port| port.is_dead()) {
            let is_cabled = dead.state == Some(PortState::Unconfigured);
            down.add(
                group,
                slot,
                if is_cabled { "a link, but no subnet manager" } else { "no link" },
            );
            continue;
        }
        let is_silent = ports.is_empty() || ports.iter().any(|port| port.state.is_none());
        unseen.extend(is_silent.then_some("state"));
        let rates: Option<Vec<Rate>> =
            ports.iter().map(|port| Some(Rate(u128::from(port.rate?) * 1_000_000))).collect();
        let shows_all = ports.len() as u32 == declared.ports.value;
        match (declared.speed, rates.filter(|rates| !rates.is_empty())) {
            // A port that is split into planes shows as one, with the rate of them all.
            (Some(speed), Some(rates)) => {
                let total: Rate = rates.iter().copied().sum();
                let is_slow = match shows_all {
                    true => rates.iter().any(|&rate| rate < speed.value),
                    false => total < speed.value.times(declared.ports.value),
                };
                if is_slow {
                    let count = words::count(rates.len() as u64, "port");
                    slow.add(group, slot, format!("{count} of {}", words::list(rates)));
                }
            }
            (Some(_), None) => _ = unseen.insert("rate"),
            (None, _) => unseen.extend((!shows_all && !is_silent).then_some("number")),
        }
    }

    let fail = |message: String, help: &str| Finding::fail(Code::NicPorts, message).help(help);
    let down = down.finding(|nics| {
        let help = "check the cable and the switch port; leave out a NIC that is not cabled";
        fail(format!("a port of {nics} is down"), help).at(declared.span)
    });
    let slow = declared.speed.and_then(|speed| {
        let stated = format!("{} of {}", words::count(declared.ports.value, "port"), speed.value);
        let help = "reseat or replace the cable, and check the speed of the switch port";
        slow.finding(|nics| {
            fail(format!("a port of {nics} is slow"), help).declared(speed.span, stated)
        })
    });
    let other_layer = declared.link_layer.and_then(|layer| {
        other_layer.finding(|nics| {
            fail(
                format!("a port of {nics} has another link layer"),
                "set its LINK_TYPE with `mlxconfig`",
            )
            .declared(layer.span, layer.value.word())
        })
    });
    let doubt = unseen.first().map(|_| {
        let message = format!("not seen of the {}s' ports: {}", group.noun, words::list(&unseen));
        Finding::unknown(Code::NicPorts, message).at(declared.span).help(LIVE)
    });
    [other_layer, down, slow, doubt].into_iter().flatten().collect()
}
