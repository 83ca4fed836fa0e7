//! The NUMA domain of each device.

use super::culprits::Culprits;
use super::inventory::Group;
use crate::diagnostic::words;
use crate::observe::Hardware;
use crate::verify::finding::{Code, Finding};

pub fn domains(group: &Group, hardware: &Hardware) -> Vec<Finding> {
    let Some(declared) = &group.locality.numa else { return Vec::new() };
    let (mut moved, mut doubtful) = (Culprits::new(group), Culprits::new(group));
    let (mut expected_domains, mut seen_domains) = (Vec::new(), Vec::new());
    for (slot, found) in group.found() {
        let (expected, seen) = (declared.value[slot as usize], &found.device.numa);
        if hardware.hidden_numa || seen.is_empty() || (seen.len() > 1 && seen.contains(expected)) {
            doubtful.add(slot, "");
        } else if !seen.contains(expected) {
            moved.add(slot, "");
            expected_domains.push(expected);
            seen_domains.push(seen);
        }
    }
    let verb = moved.verb("is in another NUMA domain", "are in other NUMA domains");
    let failure = Finding::fail(Code::Locality, format!("{moved} {verb}"))
        .declared(declared.span, format!("NUMA {}", words::list(expected_domains)))
        .observed(format!("NUMA {}", words::list(seen_domains)))
        .help("check the slot that it is in; if the host is right, mend `numa=`");
    let message = format!("the host gives no single NUMA domain for {doubtful}");
    let help = "a whole dump shows it if the firmware does: see `numa_node` of the device in /sys";
    let doubt = Finding::unknown(Code::Locality, message).declared(declared.span, "`numa=`");
    moved.blame(failure).into_iter().chain(doubtful.blame(doubt.help(help))).collect()
}
