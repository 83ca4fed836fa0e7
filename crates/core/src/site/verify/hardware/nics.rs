//! Whether each NIC can be the declared one.

use super::culprits::Culprits;
use super::inventory::{Group, Inventory};
use super::lanes::speed_of_its_like;
use super::ports;
use crate::diagnostic::words;
use crate::model::Nics;
use crate::observe::{Device, Hardware};
use crate::units::{PciId, gigabytes, megabytes};
use crate::verify::finding::{Code, Finding, Status};
use crate::verify::ledger::Checks;

/// Of the declared speed: a PCIe link with less belongs to another card.
const LEAST_PERCENT: u64 = 50;
const ENOUGH_PERCENT: u64 = 90;
/// In a GB300, this card has 16 lanes of PCIe 5.0 to the CPU, here in MB/s, and a faster link to the GPU.
const CONNECTX_8: PciId = PciId { vendor: 0x15b3, device: 0x1023 };
const CONNECTX_8_TO_CPU: u32 = 63_000;

pub fn check(
    declared: &Nics,
    group: &Group,
    inventory: &Inventory,
    hardware: &Hardware,
    checks: &mut Checks,
) {
    if group.is_empty() {
        return;
    }
    let mut findings = Vec::from_iter(wrong_id(declared, group));
    findings.extend(narrow_slots(declared, group));
    if findings.is_empty() && declared.pci_ids.is_none() {
        findings.extend(mixture(group));
    }
    if !findings.is_empty() || declared.pci_ids.is_some() {
        checks.record(Code::NicModel, findings);
    }
    let is_another_card = |nic: &Device| {
        !is_the_model(declared, nic)
            || percent_carried(declared, nic).is_some_and(|percent| percent < LEAST_PERCENT)
    };
    let right_cards =
        group.devices().filter(|(_, nic)| !checks.skip_if(is_another_card(nic), Code::NicPorts));
    let right_cards: Vec<_> = right_cards.collect();
    if !right_cards.is_empty() {
        let findings = ports::check(declared, group, &right_cards, inventory, hardware);
        checks.record(Code::NicPorts, findings);
    }
}

/// How much of a port's speed the NIC's PCIe link carries, unless that link is declared. A virtual
/// machine without bridges makes its link speeds up.
fn percent_carried(declared: &Nics, nic: &Device) -> Option<u64> {
    if declared.locality.pcie_speed.is_some() || nic.root_port.is_none() {
        return None;
    }
    let speed = declared.speed?;
    Some(u64::from(nic.pcie_speed?) * 100 / megabytes(speed.value).max(1))
}

fn is_the_model(declared: &Nics, nic: &Device) -> bool {
    declared.pci_ids.as_ref().is_none_or(|ids| ids.value.contains(&nic.product()))
}

fn wrong_id(declared: &Nics, group: &Group) -> Option<Finding> {
    let ids = declared.pci_ids.as_ref()?;
    let mut wrong = Culprits::new(group);
    for (slot, nic) in group.devices().filter(|(_, nic)| !is_the_model(declared, nic)) {
        wrong.add(slot, nic.product());
    }
    let finding = Finding::fail(Code::NicModel, format!("{} of another model", wrong.are()));
    wrong.blame(finding.declared(ids.span, words::list(&ids.value)).help(RENAMED))
}

fn mixture(group: &Group) -> Option<Finding> {
    let (first_slot, first) = group.devices().next()?;
    let (slot, odd) = group.devices().find(|(_, nic)| nic.product() != first.product())?;
    let message =
        format!("{} and {} are different models", group.label(first_slot), group.label(slot));
    let products = format!("{} and {}", first.product(), odd.product());
    let help = "another card may have taken a name; if both belong, list them in `pci-id=`";
    Some(Finding::warning(Code::NicModel, message).observed(products).help(help))
}

const RENAMED: &str =
    "another card may have taken its name or slot: compare `lspci -nn` with a good host";

/// A virtual machine makes up the rates of its bridges, all alike. So one counts only if it has lost
/// lanes, or if a like NIC has a faster path.
fn slow_uplink(declared: &Nics, nic: &Device, group: &Group) -> Option<String> {
    let locality = &declared.locality;
    if locality.pcie_uplink_speed.or(locality.pcie_speed).is_some() {
        return None;
    }
    let needed = megabytes(declared.speed?.value) * ENOUGH_PERCENT / 100;
    let usual = speed_of_its_like(nic, group.devices().map(|(_, other)| other))?;
    for bridge in nic.uplinks() {
        let Some(speed) = bridge.speed else { continue };
        let has_lost_lanes = bridge.width.is_some() && bridge.width < bridge.full_width;
        if u64::from(speed) < needed && (has_lost_lanes || speed < usual) {
            return Some(format!("{} at bridge {}", gigabytes(speed), bridge.pci));
        }
    }
    None
}

/// A port cannot be faster than the PCIe link behind it.
fn narrow_slots(declared: &Nics, group: &Group) -> Vec<Finding> {
    let Some(speed) = declared.speed else { return Vec::new() };
    let [mut impossible, mut slow, mut with_a_second_link] =
        std::array::from_fn(|_| Culprits::new(group));
    for (slot, nic) in group.devices().filter(|(_, nic)| is_the_model(declared, nic)) {
        let link = format!("a PCIe link of {}", gigabytes(nic.pcie_speed.unwrap_or(0)));
        let has_a_second_link =
            nic.product() == CONNECTX_8 && nic.pcie_speed >= Some(CONNECTX_8_TO_CPU);
        match percent_carried(declared, nic) {
            Some(..LEAST_PERCENT) => impossible.add(slot, link),
            Some(..ENOUGH_PERCENT) if has_a_second_link => with_a_second_link.add(slot, link),
            Some(..ENOUGH_PERCENT) => slow.add(slot, link),
            _ => {
                if let Some(uplink) = slow_uplink(declared, nic, group) {
                    slow.add(slot, uplink);
                }
            }
        }
    }
    let finding = |status, message, help| {
        Finding::new(status, Code::NicModel, message).declared(speed.span, speed.value).help(help)
    };
    let slower = |nics: &Culprits| format!("the PCIe link of {nics} is slower than its port");
    let too_slow = format!("the slot of {impossible} is too slow for the declared NIC");
    let reseat = "reseat the card; if the host is built so, state `pcie-speed=`";
    let declare = "if Data Direct gives it a second link, state `pcie-speed=`";
    let findings = [
        impossible.blame(finding(Status::Fail, too_slow, RENAMED)),
        slow.blame(finding(Status::Fail, slower(&slow), reseat)),
        with_a_second_link.blame(finding(Status::Warning, slower(&with_a_second_link), declare)),
    ];
    findings.into_iter().flatten().collect()
}
