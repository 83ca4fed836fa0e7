//! Hosts that differ from most others of their system, in ways that the declaration leaves open.

use std::collections::BTreeSet;

use crate::diagnostic::words;
use crate::observe::{Device, Hardware};
use crate::units::{Size, gigabytes};
use crate::verify::finding::{Code, Finding};

/// A warning, since a site may mix models on purpose.
pub fn compare(hardware: &Hardware, usual: &Hardware) -> Option<Finding> {
    let (mut ours, theirs) = (traits(hardware), traits(usual));
    let (memory, usual_memory) = (hardware.memory_mib(), usual.memory_mib());
    if memory.abs_diff(usual_memory) > usual_memory / 100 + 512 {
        ours.insert(format!("{} of memory, not {}", Size(memory << 20), Size(usual_memory << 20)));
    }
    let mut sides = Vec::new();
    for (verb, side, other) in [("has", &ours, &theirs), ("lacks", &theirs, &ours)] {
        if !side.is_subset(other) {
            sides.push(format!("{verb} {}", words::list(side.difference(other))));
        }
    }
    let finding = Finding::warning(Code::Peers, "differs from most hosts of its system")
        .observed(sides.join("; "))
        .help("if that is meant, give these hosts a system of their own");
    (!sides.is_empty()).then_some(finding)
}

/// A GPU's link speed is left out, because it changes with load.
fn traits(hardware: &Hardware) -> BTreeSet<String> {
    let describe = |noun: &str, device: &Device| {
        let width = device.pcie_width.map_or(String::new(), |width| format!(" x{width}"));
        format!("{noun} {} [{}] in NUMA {}{width}", device.pci, device.product(), device.numa)
    };
    let speed =
        |nic: &Device| nic.pcie_speed.map_or(String::new(), |s| format!(" at {}", gigabytes(s)));
    let counts = [
        words::count(hardware.cores.len() as u64, "core"),
        words::count(hardware.threads_per_core(), "thread") + " per core",
        words::count(hardware.numa.len() as u64, "NUMA domain"),
    ];
    let gpus = hardware.accelerators.iter().map(|gpu| describe("GPU", gpu));
    let nics = hardware.fabric_nics().map(|nic| describe("NIC", nic) + &speed(nic));
    counts.into_iter().chain(hardware.cpu_model.clone()).chain(gpus).chain(nics).collect()
}
