//! The PCIe path from each device to the CPU, and to the devices that share its switch.

use std::collections::BTreeMap;

use indexmap::IndexSet;

use super::culprits::Culprits;
use super::inventory::{Group, Inventory};
use super::lanes::most_lanes;
use crate::diagnostic::{Spanned, words};
use crate::observe::{Acs, Device};
use crate::units::{Pci, Rate, gigabytes, megabytes};
use crate::verify::finding::{Code, Finding, Status};
use crate::verify::ledger::Checks;

const RESEAT: &str = "reseat the card, and check the slot and riser";
const FLAT_HELP: &str = "NCCL then uses no GPUDirect RDMA: show the bridges to the virtual machine, \
                         or give NCCL the file from `topoc build --emit nccl-topology`";

pub fn check_links(inventory: &Inventory, checks: &mut Checks) {
    // An idle GPU slows down the links that lead to it alone.
    let of_nics = inventory.nics.iter().flat_map(Group::devices);
    let busy: IndexSet<Pci> =
        of_nics.flat_map(|(_, nic)| &nic.path).map(|bridge| bridge.pci).collect();
    let accelerators = inventory.accelerators.iter().map(|group| (group, true));
    for (group, may_idle) in accelerators.chain(inventory.nics.iter().map(|group| (group, false))) {
        let declared = group.locality;
        let widths = declared.pcie_width.or(declared.pcie_uplink_width);
        let speeds = declared.pcie_speed.or(declared.pcie_uplink_speed);
        if !group.is_empty() && (widths.is_some() || speeds.is_some()) {
            let may_idle =
                |link: &SeenLink| may_idle && link.bridge.is_none_or(|b| !busy.contains(&b));
            checks.record(Code::PcieLink, links(group, may_idle));
        }
    }
}

/// One link on a device's way to the CPU, with the least that is declared for it.
struct SeenLink {
    /// `None` for the device's own.
    bridge: Option<Pci>,
    width: Option<u32>,
    /// In MB/s.
    speed: Option<u32>,
    least_width: Option<Spanned<u32>>,
    least_speed: Option<Spanned<Rate>>,
}

fn links_of<'a>(device: &'a Device, group: &'a Group) -> impl Iterator<Item = SeenLink> {
    let declared = group.locality;
    let of_device = SeenLink {
        bridge: None,
        width: device.pcie_width,
        speed: device.pcie_speed,
        least_width: declared.pcie_width,
        least_speed: declared.pcie_speed,
    };
    let above = device.uplinks().iter().map(|bridge| SeenLink {
        bridge: Some(bridge.pci),
        width: bridge.width,
        speed: bridge.speed,
        least_width: declared.pcie_uplink_width.or(declared.pcie_width),
        least_speed: declared.pcie_uplink_speed.or(declared.pcie_speed),
    });
    std::iter::once(of_device).chain(above)
}

/// The devices with a link that falls short, and what the first such link was held to.
struct Shortfall<'a> {
    culprits: Culprits<'a>,
    declared: Option<Spanned<String>>,
    is_uplink: bool,
}

impl Shortfall<'_> {
    fn add(&mut self, slot: u32, link: &SeenLink, seen: String, least: Spanned<String>) {
        let place = link.bridge.map_or(String::new(), |bridge| format!(" at bridge {bridge}"));
        self.culprits.add(slot, seen + &place);
        self.declared.get_or_insert(least);
        self.is_uplink |= link.bridge.is_some();
    }

    fn finding(&self, status: Status, state: &str) -> Option<Finding> {
        let least = self.declared.as_ref()?;
        let help = match status {
            Status::Fail if self.is_uplink => {
                "check the switch's riser and cables; if it is built so, state `pcie-uplink-speed=` \
                 or `pcie-uplink-width=`"
            }
            Status::Fail => RESEAT,
            _ => "an idle GPU slows its link down: verify again under load",
        };
        let what = if self.is_uplink { "path" } else { "link" };
        let message = format!("the PCIe {what} of {} is {state}", self.culprits);
        let finding = Finding::new(status, Code::PcieLink, message).help(help);
        self.culprits.blame(finding.declared(least.span, &least.value))
    }
}

fn links(group: &Group, may_idle: impl Fn(&SeenLink) -> bool) -> Vec<Finding> {
    let none = |_| Shortfall { culprits: Culprits::new(group), declared: None, is_uplink: false };
    let [mut narrow, mut slow, mut idle] = std::array::from_fn(none);
    let mut unseen = None;
    for (slot, device) in group.devices() {
        let links = || links_of(device, group);
        let is_narrow = |link: SeenLink| {
            let at_most =
                if device.root_port.is_some() { link.speed.map(most_lanes) } else { None };
            let (seen, least) = link.width.or(at_most).zip(link.least_width)?;
            (seen < least.value).then_some((link, seen, least))
        };
        if let Some((link, seen, least)) = links().find_map(is_narrow) {
            let bound = if link.width.is_some() { "" } else { "at most " };
            let least = least.map(|lanes| format!("x{lanes}"));
            narrow.add(slot, &link, format!("{bound}x{seen}"), least);
            // That explains its speed.
            continue;
        }
        let is_slow = |link: SeenLink| {
            let (seen, least) = link.speed.zip(link.least_speed)?;
            // Rates are quoted with and without the line code: 32GB/s for 31.5.
            (u64::from(seen) * 100 < megabytes(least.value) * 90).then_some((link, seen, least))
        };
        let slow_links = links().filter_map(is_slow);
        if let Some((link, seen, least)) = slow_links.min_by_key(|(link, ..)| may_idle(link)) {
            let list = if may_idle(&link) { &mut idle } else { &mut slow };
            list.add(slot, &link, gigabytes(seen), least.map(|rate| gigabytes(megabytes(rate))));
        }
        for link in links() {
            if link.width.is_none() {
                unseen = unseen.or(link.least_width.map(|width| (width.span, "width")));
            }
            if link.speed.is_none() {
                unseen = unseen.or(link.least_speed.map(|speed| (speed.span, "speed")));
            }
        }
        // A flat virtual machine has no links above, and a snapshot of version 1 only the root port.
        if device.path.is_empty() {
            let declared = group.locality;
            let span = |speed: Option<Spanned<Rate>>, width: Option<Spanned<u32>>| {
                speed.map(|speed| speed.span).or(width.map(|width| width.span))
            };
            let mut stated = span(declared.pcie_uplink_speed, declared.pcie_uplink_width);
            if device.root_port.is_some() {
                stated = stated.or(span(declared.pcie_speed, declared.pcie_width));
            }
            unseen = unseen.or(stated.map(|span| (span, "path")));
        }
    }
    let doubt = || {
        let (span, what) = unseen?;
        let message = format!("the PCIe {what} of the {}s was not seen", group.noun);
        let help = "verify live; a virtual machine may hide it";
        Some(Finding::unknown(Code::PcieLink, message).at(span).help(help))
    };
    let failures = [narrow.finding(Status::Fail, "narrow"), slow.finding(Status::Fail, "slow")];
    let mut findings = Vec::from_iter(failures.into_iter().flatten());
    if findings.is_empty() {
        findings.extend(idle.finding(Status::Warning, "slow").or_else(doubt));
    }
    findings
}

pub fn check_switches(inventory: &Inventory, has_moved: bool, checks: &mut Checks) {
    let mut record = |findings: Vec<Finding>| {
        if !checks.skip_if(has_moved, Code::PcieSwitch) {
            checks.record(Code::PcieSwitch, findings);
        }
    };
    let unpaired = pairing(inventory);
    let are_paired = unpaired.is_empty();
    if inventory.groups().any(|group| group.locality.pcie_switch.is_some()) {
        record(unpaired);
    }
    for group in inventory.groups() {
        if are_paired && group.locality.pcie_bridges.is_some() {
            record(Vec::from_iter(bridges(group)));
        }
    }
    let mut ports = IndexSet::new();
    for group in inventory.groups() {
        if group.locality.pcie_acs.is_some() {
            checks.record(Code::PcieAcs, acs(group));
        } else if group.locality.pcie_switch.is_some() {
            let above = group.devices().flat_map(|(_, device)| device.switch_ports());
            ports.extend(above.filter(|port| port.acs == Some(Acs::On)).map(|port| port.pci));
        }
    }
    if !ports.is_empty() {
        let message = "ACS sends traffic between devices of one PCIe switch through the CPU";
        let help = "turn it off for GPUDirect; if it is meant, state `pcie-acs=#true`";
        let observed = format!("on at {}", words::list(ports));
        checks.add(Finding::warning(Code::PcieAcs, message).observed(observed).help(help));
    }
}

fn pairing(inventory: &Inventory) -> Vec<Finding> {
    let mut first_behind = BTreeMap::new();
    let (mut findings, mut flat) = (Vec::new(), Vec::new());
    for group in inventory.groups() {
        let Some(declared) = &group.locality.pcie_switch else { continue };
        for (slot, device) in group.devices() {
            let switch = declared.value[slot as usize];
            let (label, first) = first_behind.entry(switch).or_insert((group.label(slot), device));
            if first.pci == device.pci || first.shares_switch_with(device) {
                continue;
            }
            let pair = format!("{} and {label}", group.label(slot));
            if first.root_port.is_none() && device.root_port.is_none() {
                flat.push((declared.span, pair));
                continue;
            }
            let finding = Finding::fail(Code::PcieSwitch, format!("{pair} share no PCIe switch"))
                .about([group.mark(slot)])
                .declared(declared.span, format!("both behind switch {switch}"))
                .observed("different root ports");
            findings.push(finding.help("their traffic crosses the CPU: check their slots"));
        }
    }
    if let Some(&(span, _)) = flat.first() {
        let message = "the host shows no PCIe bridges, so these pairs seem to share no switch";
        let doubt = Finding::unknown(Code::PcieSwitch, message).at(span).help(FLAT_HELP);
        findings
            .push(Finding { details: flat.into_iter().map(|(_, pair)| pair).collect(), ..doubt });
    }
    findings
}

fn bridges(group: &Group) -> Option<Finding> {
    let declared = group.locality.pcie_bridges.as_ref()?;
    let (mut moved, mut unseen) = (Culprits::new(group), Culprits::new(group));
    for (slot, device) in group.devices() {
        let (expected, mut path) = (&declared.value[slot as usize], device.path.iter());
        if expected.iter().all(|bridge| path.any(|seen| bridge.matches(seen.pci))) {
            continue;
        }
        let path: Vec<_> = device.path.iter().map(|bridge| bridge.pci.to_string()).collect();
        let list = if path.is_empty() { &mut unseen } else { &mut moved };
        list.add(slot, path.join("/"));
    }
    let message = format!("{} behind other PCIe bridges", moved.are());
    let help = "check the slots; a new card can shift the buses";
    let failure = moved.blame(Finding::fail(Code::PcieSwitch, message).help(help));
    let message = format!("the host shows no PCIe bridges above {unseen}");
    let doubt = unseen.blame(Finding::unknown(Code::PcieSwitch, message).help(FLAT_HELP));
    Some(failure.or(doubt)?.declared(declared.span, "`pcie-bridges=`"))
}

/// A root port has no peers below it, so only the ports of switches count.
fn acs(group: &Group) -> Option<Finding> {
    let declared = group.locality.pcie_acs?;
    let (unwanted, state) = if declared.value { (Acs::Off, "off") } else { (Acs::On, "on") };
    let mut wrong = Culprits::new(group);
    for (slot, device) in group.devices() {
        let ports = device.switch_ports().iter().filter(|port| port.acs == Some(unwanted));
        let ports = words::list(ports.map(|port| port.pci));
        if !ports.is_empty() {
            wrong.add(slot, format!("{state} at {ports}"));
        }
    }
    let failure = Finding::fail(Code::PcieAcs, format!("ACS is {state} above {wrong}"))
        .help("set it in the firmware, or with the kernel's `pci=disable_acs_redir=`");
    let is_unseen = |device: &Device| {
        device.path.is_empty() || device.switch_ports().iter().any(|port| port.acs.is_none())
    };
    let doubt = group.devices().any(|(_, device)| is_unseen(device)).then(|| {
        Finding::unknown(Code::PcieAcs, format!("ACS above the {}s was not seen", group.noun))
            .help("verify live as root, outside a virtual machine")
    });
    let stated = format!("pcie-acs=#{}", declared.value);
    Some(wrong.blame(failure).or(doubt)?.declared(declared.span, stated))
}
