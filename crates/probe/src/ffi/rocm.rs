//! AMD's ROCm SMI library, which ignores the visible-device variables.

use super::{Library, call, status};
use crate::survey::{Facts, Scope, Survey};
use crate::visible::Candidate;
use topoc_core::api::limits::HOST_DEVICES;
use topoc_core::api::observe::{Link, Pci, Peer, Unit, Vendor, rounded_mib};

const NO_PERMISSION: std::ffi::c_int = 4;
/// The library gives this for a refusal too. A GPU without its driver is seen in sysfs.
const CANNOT_START: std::ffi::c_int = 8;
const VRAM: u32 = 0;

const NAMES: [&str; 6] = [
    "librocm_smi64.so",
    "librocm_smi64.so.1",
    "librocm_smi64.so.7",
    "librocm_smi64.so.6",
    "librocm_smi64.so.5",
    "/opt/rocm/lib/librocm_smi64.so",
];

/// `None` where the library is not installed, or this user may not ask it.
pub fn survey(scope: Scope) -> Option<Survey> {
    let library = NAMES.into_iter().find_map(Library::open)?;
    let mut survey = Survey::new(Vendor::Amd, scope);
    // SAFETY: the signatures are those of rocm_smi.h, and every pointer is to a live local.
    unsafe {
        match status!(library, "rsmi_init", 0 => u64)? {
            0 => {}
            NO_PERMISSION | CANNOT_START => return None,
            code => {
                let start_failure = Some(format!("ROCm SMI error {code}"));
                return Some(Survey { start_failure, ..survey });
            }
        }
        let devices = devices(&library);
        if let Some(devices) = &devices
            && (scope.wants_facts || scope.is_confined)
        {
            survey.gpus = facts(&library, devices, scope);
        }
        call!(library, "rsmi_shut_down");
        survey.listed = devices?.into_iter().map(|(_, gpu)| gpu).collect();
    }
    Some(survey)
}

/// Each GPU with its index in this library.
unsafe fn devices(library: &Library) -> Option<Vec<(u32, Candidate)>> {
    let (mut count, mut found) = (0, Vec::new());
    unsafe { call!(library, "rsmi_num_monitor_devices", &mut count => *mut u32) }?;
    for index in 0..count.min(HOST_DEVICES as u32) {
        let (mut id, mut serial, mut node) = (0, 0, index);
        // SAFETY: as in `survey`.
        let uuid = unsafe {
            // One that does not answer is left out, and so counts as lost.
            if call!(library, "rsmi_dev_pci_id_get", index => u32, &mut id => *mut u64).is_none() {
                continue;
            }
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

unsafe fn facts(library: &Library, devices: &[(u32, Candidate)], scope: Scope) -> Vec<Facts> {
    let whole = || {
        let firsts = devices.iter().filter(|(_, gpu)| gpu.unit.part.unwrap_or(0) == 0);
        firsts.map(|(index, gpu)| (*index, gpu.unit.pci))
    };
    let link = |source: u32, from: Pci, (target, to): (u32, Pci)| {
        let (mut one, mut all) = (0, 0);
        // SAFETY: as in `survey`. The call fails for a pair with no direct link.
        unsafe {
            call!(library, "rsmi_minmax_bandwidth_get", source => u32, target => u32,
                &mut one => *mut u64, &mut all => *mut u64)
        }?;
        let count = all.checked_div(one).and_then(|count| count.try_into().ok());
        let (to, speed) = (Peer::Accelerator(to), all.try_into().ok());
        (all > 0).then_some(Link { from, to, speed, count })
    };
    let describe = |(index, pci): (u32, Pci)| {
        let (mut name, mut bytes) = ([0u8; 128], 0);
        // SAFETY: as in `survey`. The name's last byte stays 0.
        unsafe {
            call!(library, "rsmi_dev_market_name_get", index => u32, name.as_mut_ptr() => *mut u8,
                127 => u32);
            call!(library, "rsmi_dev_memory_total_get", index => u32, VRAM => u32,
                &mut bytes => *mut u64);
        }
        let name = std::ffi::CStr::from_bytes_until_nul(&name).unwrap_or_default();
        let others = whole().filter(|(other, _)| *other != index);
        Facts {
            pci,
            model: Some(name.to_string_lossy().into_owned()).filter(|name| !name.is_empty()),
            memory_mib: rounded_mib(bytes).filter(|&mib| mib > 0),
            partitions: devices.iter().filter(|(_, gpu)| gpu.unit.pci == pci).count() as u32,
            links: Some(others.filter_map(|other| link(index, pci, other)).collect()),
            ..Facts::default()
        }
    };
    let mut gpus: Vec<Facts> = whole().map(describe).collect();
    // An older library answers for no pair, which must not read as all links down.
    let is_silent = gpus.iter().flat_map(|gpu| &gpu.links).all(Vec::is_empty);
    // Links are asked for by pairs, so those to a hidden GPU would seem down.
    if is_silent || scope.is_confined {
        gpus.iter_mut().for_each(|gpu| gpu.links = None);
    }
    gpus
}
