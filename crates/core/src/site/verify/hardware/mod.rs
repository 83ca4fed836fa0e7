//! One kind of host against its system. A check whose cause has been reported keeps quiet.

mod accelerators;
mod cpu;
pub mod inventory;
mod lanes;
mod locality;
mod memory;
mod nics;
mod pcie;
pub mod peers;
mod ports;
mod scale_up;

pub use cpu::Numbering;
pub use lanes::too_few_by_rate;
pub use memory::{ROUND as ROUND_MEMORY, short_domains};

use self::inventory::{Group, Inventory};
use super::finding::{Code, DeviceMark, Finding};
use super::ledger::Checks;
use crate::diagnostic::words;
use crate::model::System;
use crate::observe::Hardware;

pub struct Judged<'a> {
    pub checks: Checks,
    pub numbering: Numbering,
    pub inventory: Inventory<'a>,
}

pub fn judge<'a>(system: &'a System, hardware: &'a Hardware) -> Judged<'a> {
    let mut checks = Checks::default();
    let numbering = cpu::check(&system.layout, hardware, &mut checks);
    memory::check(&system.layout, hardware, numbering, &mut checks);
    let mut inventory = inventory::take(system, hardware, &mut checks);
    if let Some((declared, group)) =
        system.accelerators.as_ref().zip(inventory.accelerators.as_mut())
    {
        accelerators::check(declared, group, hardware, &mut checks);
    }
    for (declared, group) in system.nics.iter().zip(&inventory.nics) {
        nics::check(declared, group, &inventory, hardware, &mut checks);
    }
    let mut has_moved = false;
    for group in inventory.groups().filter(|group| group.locality.numa.is_some()) {
        if !checks.skip_if(!numbering.numa, Code::Locality) {
            let findings = locality::domains(group, hardware);
            has_moved |= findings.iter().any(Finding::has_failed);
            checks.record(Code::Locality, findings);
        }
    }
    pcie::check_links(&inventory, &mut checks);
    if let Some(group) = &inventory.accelerators {
        lanes::check(group, &mut checks);
    }
    // A device in another domain has left its switch too.
    pcie::check_switches(&inventory, has_moved, &mut checks);
    if let Some(group) = &inventory.accelerators {
        scale_up::check(system.scale_up.as_ref(), group, hardware, &mut checks);
    }
    Judged { checks, numbering, inventory }
}

/// The devices of a group that fall short in one way, each with what was seen of it.
#[derive(Default)]
struct Culprits {
    labels: Vec<String>,
    devices: Vec<DeviceMark>,
    seen: indexmap::IndexSet<String>,
}

impl Culprits {
    fn add(&mut self, group: &Group, slot: u32, seen: impl ToString) {
        self.labels.push(group.label(slot));
        self.devices.push(group.mark(slot));
        self.seen.extend(Some(seen.to_string()).filter(|seen| !seen.is_empty()));
    }

    /// The finding that `make` gives for the list of them, if there are any.
    fn finding(&self, make: impl FnOnce(&str) -> Finding) -> Option<Finding> {
        self.labels.first()?;
        let observed = self.seen.first().map(|_| words::list(&self.seen));
        Some(Finding {
            observed,
            devices: self.devices.clone(),
            ..make(&words::list(&self.labels))
        })
    }

    /// `singular` for one of them, else `plural`.
    fn verb(&self, singular: &'static str, plural: &'static str) -> &'static str {
        if self.labels.len() == 1 { singular } else { plural }
    }
}
