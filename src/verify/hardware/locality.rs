//! The NUMA domain of each device.

use super::inventory::Group;
use crate::diagnostic::words;
use crate::observe::Hardware;
use crate::verify::finding::{Code, Finding};

pub fn domains(group: &Group, hardware: &Hardware) -> Vec<Finding> {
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
    let doubt = Finding::unknown(Code::Locality, doubt)
        .declared(declared.span, "`numa=`")
        .help("a whole dump shows it if the firmware does: see `numa_node` of the device in /sys");
    let findings =
        [(!moved.is_empty()).then_some(failure), (!doubtful.is_empty()).then_some(doubt)];
    findings.into_iter().flatten().collect()
}
