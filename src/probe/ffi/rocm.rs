//! AMD's ROCm SMI library, which ignores the visible-device variables.

use super::{Library, call};
use crate::limits::HOST_DEVICES;
use crate::observe::Unit;
use crate::observe::{Link, Links, Peer};
use crate::probe::visible::Candidate;
use crate::units::Pci;

const NAMES: [&str; 6] = [
    "librocm_smi64.so",
    "librocm_smi64.so.1",
    "librocm_smi64.so.7",
    "librocm_smi64.so.6",
    "librocm_smi64.so.5",
    "/opt/rocm/lib/librocm_smi64.so",
];

/// The GPUs in the order that the runtime numbers them, and their xGMI links if `with_links`.
pub fn survey(with_links: bool) -> Option<(Vec<Candidate>, Links)> {
    let library = NAMES.into_iter().find_map(Library::open)?;
    // SAFETY: the signatures are those of rocm_smi.h, and every pointer is to a live local.
    unsafe {
        call!(library, "rsmi_init", 0 => u64)?;
        let found = devices(&library).map(|devices| {
            let links = if with_links { links(&library, &devices) } else { Links::default() };
            (devices.into_iter().map(|(_, gpu)| gpu).collect(), links)
        });
        call!(library, "rsmi_shut_down");
        found
    }
}

/// Each GPU with its index in this library.
unsafe fn devices(library: &Library) -> Option<Vec<(u32, Candidate)>> {
    let (mut count, mut found) = (0, Vec::new());
    unsafe { call!(library, "rsmi_num_monitor_devices", &mut count => *mut u32) }?;
    for index in 0..count.min(HOST_DEVICES as u32) {
        let (mut id, mut serial, mut node) = (0, 0, index);
        // SAFETY: as in `survey`.
        let uuid = unsafe {
            call!(library, "rsmi_dev_pci_id_get", index => u32, &mut id => *mut u64)?;
            call!(library, "rsmi_dev_node_id_get", index => u32, &mut node => *mut u32);
            call!(library, "rsmi_dev_unique_id_get", index => u32, &mut serial => *mut u64)
        };
        // The partition is in bits 28 to 31, or with some drivers in the function's.
        let (bus, device) = ((id >> 8) as u8, (id >> 3 & 0x1f) as u8);
        let pci = Pci { domain: (id >> 32) as u32, bus, device, function: 0 };
        let part = Some(((id >> 28 & 0xf) | (id & 0x7)) as u32);
        let uuid = uuid.map(|()| format!("GPU-{serial:016x}"));
        found.push((node, index, Candidate { uuid, ..Candidate::new(Unit { pci, part }) }));
    }
    // The runtime numbers GPUs by their node in the kernel's topology.
    found.sort_by_key(|(node, ..)| *node);
    if found.iter().all(|(.., gpu)| gpu.unit.part == Some(0)) {
        found.iter_mut().for_each(|(.., gpu)| gpu.unit.part = None);
    }
    Some(found.into_iter().map(|(_, index, gpu)| (index, gpu)).collect())
}

unsafe fn links(library: &Library, devices: &[(u32, Candidate)]) -> Links {
    let whole = || {
        let firsts = devices.iter().filter(|(_, gpu)| gpu.unit.part.unwrap_or(0) == 0);
        firsts.map(|(index, gpu)| (*index, gpu.unit.pci))
    };
    let mut edges = Vec::new();
    for (source, from) in whole() {
        for (target, to) in whole().filter(|(target, _)| *target != source) {
            let (mut least, mut most) = (0, 0);
            // SAFETY: as in `survey`. The call fails for a pair with no direct link.
            unsafe {
                call!(library, "rsmi_minmax_bandwidth_get", source => u32, target => u32,
                    &mut least => *mut u64, &mut most => *mut u64)
            };
            if most > 0 {
                edges.push(Link { from, to: Peer::Accelerator(to), speed: most.try_into().ok() });
            }
        }
    }
    // An older library answers for no pair, which must not read as all links down.
    let surveyed = whole().map(|(_, pci)| pci).filter(|_| !edges.is_empty()).collect();
    Links { surveyed, edges }
}
