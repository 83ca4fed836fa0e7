//! One kind of host against its system. A check whose cause has been reported keeps quiet.

mod accelerators;
mod cpu;
mod culprits;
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

use self::inventory::Inventory;
use super::finding::{Code, Finding};
use super::ledger::Checks;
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
    if let (Some(declared), Some(group)) = (&system.accelerators, &mut inventory.accelerators) {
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
