//! Where the devices sit, and how they are attached.

use std::collections::BTreeMap;

use super::cpu::Numbering;
use super::finding::{Code, Finding, Status};
use super::inventory::{Group, Inventory};
use super::ledger::Checks;
use crate::diagnostic::words;
use crate::observe::Hardware;
use crate::units::Rate;

pub fn check(
    inventory: &Inventory,
    hardware: &Hardware,
    numbering: Numbering,
    checks: &mut Checks,
) {
    let accelerators = inventory.accelerators.iter().map(|group| (group, true));
    let groups = accelerators.chain(inventory.nics.iter().map(|group| (group, false)));
    let groups: Vec<_> = groups.filter(|(group, _)| group.found().next().is_some()).collect();
    let mut in_place = true;
    for &(group, may_idle) in &groups {
        if group.locality.numa.is_some() && numbering.numa {
            in_place &= checks.record(Code::Locality, domains(group, hardware));
        }
        if group.locality.pcie_width.is_some() || group.locality.pcie_speed.is_some() {
            checks.record(Code::PcieLink, link(group, may_idle));
        }
    }
    // A device in another domain has left its switch too.
    if in_place && groups.iter().any(|(group, _)| group.locality.pcie_switch.is_some()) {
        checks.record(Code::PcieSwitch, pairing(groups.iter().map(|(group, _)| *group)));
    }
}

/// In MB/s.
pub fn megabytes(rate: Rate) -> u64 {
    (rate.0 / 8_000_000) as u64
}

pub fn gigabytes(megabytes: impl Into<u64>) -> String {
    let tenths = (megabytes.into() + 50) / 100;
    match tenths % 10 {
        0 => format!("{}GB/s", tenths / 10),
        tenth => format!("{}.{tenth}GB/s", tenths / 10),
    }
}

fn domains(group: &Group, hardware: &Hardware) -> Vec<Finding> {
    let Some(declared) = &group.locality.numa else { return Vec::new() };
    let (mut moved, mut doubtful) = (Vec::new(), Vec::new());
    for (slot, found) in group.found() {
        let (expected, seen) = (declared.value[slot as usize], &found.device.numa);
        if hardware.hidden_numa || seen.is_empty() || (seen.len() > 1 && seen.contains(expected)) {
            doubtful.push(group.label(slot));
        } else if !seen.contains(expected) {
            moved.push((group.label(slot), expected, seen));
        }
    }
    let verb =
        if moved.len() == 1 { "is in another NUMA domain" } else { "are in other NUMA domains" };
    let failure = Finding::fail(
        Code::Locality,
        format!("{} {verb}", words::list(moved.iter().map(|m| &m.0))),
    )
    .declared(declared.span, format!("NUMA {}", words::list(moved.iter().map(|m| m.1))))
    .observed(format!("NUMA {}", words::list(moved.iter().map(|m| m.2))))
    .help("check the slot that it is in; if the host is right, mend `numa=`");
    let doubt = format!("the host gives no single NUMA domain for {}", words::list(&doubtful));
    let doubt = Finding::unknown(Code::Locality, doubt).declared(declared.span, "`numa=`");
    let findings =
        [(!moved.is_empty()).then_some(failure), (!doubtful.is_empty()).then_some(doubt)];
    findings.into_iter().flatten().collect()
}

/// An idle GPU slows its link down, so for a GPU only lost lanes are a failure.
fn link(group: &Group, may_idle: bool) -> Option<Finding> {
    let (width, speed) = (group.locality.pcie_width, group.locality.pcie_speed);
    let (mut narrow, mut slow, mut unseen) = (Vec::new(), Vec::new(), None);
    for (slot, found) in group.found() {
        let device = found.device;
        match width.map(|width| (width, device.pcie_width)) {
            Some((width, Some(seen))) if seen < width.value => {
                narrow.push((slot, format!("x{seen}")))
            }
            Some((width, None)) => unseen = Some((width.span, "width")),
            _ => {}
        }
        match speed.map(|speed| (speed, device.pcie_speed)) {
            // Rates are quoted with and without the line code: 32GB/s for 31.5.
            Some((speed, Some(seen))) if u64::from(seen) * 100 < megabytes(speed.value) * 90 => {
                slow.push((slot, gigabytes(seen)));
            }
            Some((speed, None)) => unseen = Some((speed.span, "speed")),
            _ => {}
        }
    }
    let finding = |status, what: &str, found: &[(u32, String)]| {
        let labels = words::list(found.iter().map(|(slot, _)| group.label(*slot)));
        Finding::new(status, Code::PcieLink, format!("the PCIe link of {labels} is {what}"))
            .observed(words::list(found.iter().map(|(_, seen)| seen)))
            .help(match status {
                Status::Fail => "reseat the card, and check the slot and riser",
                _ => "an idle GPU slows its link down: verify again under load",
            })
    };
    if let Some(width) = width.filter(|_| !narrow.is_empty()) {
        return Some(
            finding(Status::Fail, "narrow", &narrow)
                .declared(width.span, format!("x{}", width.value)),
        );
    }
    if let Some(speed) = speed.filter(|_| !slow.is_empty()) {
        let status = if may_idle { Status::Warning } else { Status::Fail };
        return Some(
            finding(status, "slow", &slow).declared(speed.span, gigabytes(megabytes(speed.value))),
        );
    }
    let (span, what) = unseen?;
    let message = format!("the PCIe link {what} of the {}s was not seen", group.noun);
    Some(Finding::unknown(Code::PcieLink, message).declared(span, format!("`pcie-{what}=`")))
}

fn pairing<'a>(groups: impl Iterator<Item = &'a Group<'a>>) -> Vec<Finding> {
    let mut first_behind = BTreeMap::new();
    let mut findings = Vec::new();
    for group in groups {
        let Some(declared) = &group.locality.pcie_switch else { continue };
        for (slot, found) in group.found() {
            let (switch, own) = (declared.value[slot as usize], found.device);
            let (label, first) = first_behind.entry(switch).or_insert((group.label(slot), own));
            let finding = match (first.root_port, own.root_port) {
                _ if first.pci == own.pci => continue,
                (Some(theirs), Some(ours)) if theirs == ours => continue,
                (None, None) => {
                    Finding::unknown(Code::PcieSwitch, "the host shows no PCIe bridges")
                }
                _ => Finding::fail(
                    Code::PcieSwitch,
                    format!("{} and {label} share no PCIe switch", group.label(slot)),
                )
                .declared(declared.span, format!("both behind switch {switch}"))
                .observed("different root ports")
                .help("their traffic crosses the CPU: check the slots that they are in"),
            };
            findings.push(finding);
        }
    }
    findings
}
