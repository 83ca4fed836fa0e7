//! The NUMA domain of each device.

use super::inventory::Group;
use crate::diagnostic::words;
use crate::observe::Hardware;
use crate::verify::finding::{Code, Finding};

pub fn domains(group: &Group, hardware: &Hardware) -> Vec<Finding> {
    let Some(declared) = &group.locality.numa else { return Vec::new() };
    let mut moved = Vec::new();
    let mut doubtful = Vec::new();
    for (slot, found) in group.found() {
        let (expected, seen) = (declared.value[slot as usize], &found.device.numa);
        if hardware.hidden_numa || seen.is_empty() || (seen.len() > 1 && seen.contains(expected)) {
            doubtful.push(slot);
        } else if !seen.contains(expected) {
            moved.push(slot);
        }
    }
    let labels = |slots: &[u32]| words::list(slots.iter().map(|&slot| group.label(slot)));
    let mut findings = Vec::new();
    if !moved.is_empty() {
        let verb = if moved.len() == 1 {
            "is in another NUMA domain"
        } else {
            "are in other NUMA domains"
        };
        let expected = moved.iter().map(|&slot| declared.value[slot as usize]);
        let seen = moved.iter().filter_map(|&slot| Some(&group.slots[slot as usize]?.device.numa));
        let failure = Finding::fail(Code::Locality, format!("{} {verb}", labels(&moved)))
            .about(moved.iter().map(|&slot| group.mark(slot)))
            .declared(declared.span, format!("NUMA {}", words::list(expected)))
            .observed(format!("NUMA {}", words::list(seen)));
        findings
            .push(failure.help("check the slot that it is in; if the host is right, mend `numa=`"));
    }
    if !doubtful.is_empty() {
        let message = format!("the host gives no single NUMA domain for {}", labels(&doubtful));
        let doubt = Finding::unknown(Code::Locality, message)
            .about(doubtful.iter().map(|&slot| group.mark(slot)))
            .declared(declared.span, "`numa=`");
        findings.push(doubt.help(
            "a whole dump shows it if the firmware does: see `numa_node` of the device in /sys",
        ));
    }
    findings
}
