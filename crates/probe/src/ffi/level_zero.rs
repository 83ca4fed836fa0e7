//! Intel's Level Zero loader, which applies `ZE_AFFINITY_MASK` itself.

use std::ffi::c_void;
use std::ptr::null_mut;

use super::{Library, call};
use topoc_core::api::observe::{Pci, Unit};

type Handle = *mut c_void;

const GPU_ONLY: u32 = 1;
const MOST_HANDLES: usize = 256;
const DEVICE_PROPERTIES: u32 = 0x3;
const PCI_PROPERTIES: u32 = 0x10008;
const INTEGRATED: u32 = 1;
const SUBDEVICE: u32 = 2;

/// A `ze_*_properties_t`: a header, then fields that are read as 32-bit words.
#[repr(C)]
struct Properties {
    structure_type: u32,
    next: *mut c_void,
    words: [u32; 128],
}

/// The discrete GPUs and tiles that this process sees, each with its PCI device id. In the flat
/// hierarchy a tile does not say that it is one.
pub fn visible() -> Option<Vec<(Unit, u32)>> {
    let library = Library::open("libze_loader.so.1")?;
    let blank = |structure_type| Properties { structure_type, next: null_mut(), words: [0; 128] };
    let mut units = Vec::new();
    // SAFETY: the signatures are those of ze_api.h. Each array is as long as the count passed with
    // it, and `Properties` is larger than both structures that it stands for.
    unsafe {
        call!(library, "zeInit", GPU_ONLY => u32)?;
        let (mut drivers, mut count) = ([null_mut(); MOST_HANDLES], MOST_HANDLES as u32);
        call!(library, "zeDriverGet", &mut count => *mut u32, drivers.as_mut_ptr() => *mut Handle)?;
        for &driver in drivers.iter().take(count as usize) {
            let (mut devices, mut count) = ([null_mut(); MOST_HANDLES], MOST_HANDLES as u32);
            call!(library, "zeDeviceGet", driver => Handle, &mut count => *mut u32,
                devices.as_mut_ptr() => *mut Handle)?;
            for &device in devices.iter().take(count as usize) {
                let (mut about, mut place) = (blank(DEVICE_PROPERTIES), blank(PCI_PROPERTIES));
                call!(library, "zeDeviceGetProperties", device => Handle,
                    &mut about => *mut Properties)?;
                call!(library, "zeDevicePciGetPropertiesExt", device => Handle,
                    &mut place => *mut Properties)?;
                let [_kind, _vendor, model, flags, tile, ..] = about.words;
                let [domain, bus, device, function, ..] = place.words;
                let pci =
                    Pci { domain, bus: bus as u8, device: device as u8, function: function as u8 };
                if flags & INTEGRATED == 0 {
                    let part = (flags & SUBDEVICE != 0).then_some(tile);
                    units.push((Unit { pci, part }, model));
                }
            }
        }
    }
    Some(units)
}
