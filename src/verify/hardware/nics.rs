//! Whether each NIC can be the declared one.

use super::inventory::{Group, Inventory};
use super::{Culprits, ports};
use crate::diagnostic::words;
use crate::model::Nics;
use crate::observe::{Device, Hardware};
use crate::units::{gigabytes, megabytes};
use crate::verify::finding::{Code, Finding};
use crate::verify::ledger::Checks;

/// Of the declared speed: a PCIe link with less belongs to another card.
const LEAST_PERCENT: u64 = 50;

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
    let finding = model(declared, group);
    if finding.is_some() || declared.pci_ids.is_some() {
        checks.record(Code::NicModel, finding);
    }
    let is_another_card = |nic: &Device| {
        declared.pci_ids.as_ref().is_some_and(|ids| !ids.value.contains(&nic.product()))
            || percent_carried(declared, nic).is_some_and(|percent| percent < LEAST_PERCENT)
    };
    let right_cards =
        group.devices().filter(|(_, nic)| !checks.skip_if(is_another_card(nic), Code::NicPorts));
    let right_cards: Vec<_> = right_cards.collect();
    if !right_cards.is_empty() {
        checks.record(
            Code::NicPorts,
            ports::check(declared, group, &right_cards, inventory, hardware),
        );
    }
}

/// How much of a port's speed the NIC's PCIe link carries, unless that link is declared. A virtual
/// machine without bridges makes its link speeds up.
fn percent_carried(declared: &Nics, nic: &Device) -> Option<u64> {
    let speed = declared
        .speed
        .filter(|_| declared.locality.pcie_speed.is_none() && nic.root_port.is_some())?;
    Some(u64::from(nic.pcie_speed?) * 100 / megabytes(speed.value).max(1))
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
        let (first_slot, first) = group.devices().next().filter(|_| declared.pci_ids.is_none())?;
        let (slot, odd) = group.devices().find(|(_, nic)| nic.product() != first.product())?;
        let message =
            format!("{} and {} are different models", group.label(first_slot), group.label(slot));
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
    let speed = declared.speed?;
    let (mut impossible, mut tight) = (Culprits::default(), Culprits::default());
    for (slot, nic) in group.devices() {
        let link = format!("a PCIe link of {}", gigabytes(nic.pcie_speed.unwrap_or(0)));
        match percent_carried(declared, nic) {
            Some(..LEAST_PERCENT) => impossible.add(group, slot, link),
            Some(LEAST_PERCENT..90) => tight.add(group, slot, link),
            _ => {}
        }
    }
    let failure = impossible.finding(|nics| {
        Finding::fail(
            Code::NicModel,
            format!("the slot of {nics} is too slow for the declared NIC"),
        )
        .help(RENAMED)
    });
    let warning = tight.finding(|nics| {
        Finding::warning(Code::NicModel, format!("the slot of {nics} is slower than its port"))
            .help("reseat the card; if the host is built so, state `pcie-speed=`")
    });
    Some(failure.or(warning)?.declared(speed.span, speed.value))
}
