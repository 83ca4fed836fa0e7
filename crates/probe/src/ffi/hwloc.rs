//! libhwloc 2, asked for the whole host as XML.

use std::ffi::{CStr, c_char, c_int, c_ulong, c_void};
use std::ptr::null_mut;

use super::{Library, call};

type Topology = *mut c_void;

/// Without it, CPUs outside the job's cgroup vanish and the others are renumbered.
const INCLUDE_DISALLOWED: c_ulong = 1;
const BLACKLIST: c_ulong = 1;
const KEEP_IMPORTANT_IO: c_int = 3;

pub fn export() -> Result<String, &'static str> {
    let library = Library::open("libhwloc.so.15")
        .ok_or("libhwloc.so.15 is not installed, or not on the library path")?;
    let mut topology: Topology = null_mut();
    // SAFETY: the signatures are those of hwloc.h. The topology is destroyed after its last use.
    unsafe {
        call!(library, "hwloc_topology_init", &mut topology => *mut Topology)
            .ok_or("libhwloc does not start")?;
        let xml = load(&library, topology);
        if let Some(destroy) =
            library.symbol::<unsafe extern "C" fn(Topology)>("hwloc_topology_destroy")
        {
            destroy(topology);
        }
        xml.ok_or("libhwloc cannot read the topology")
    }
}

unsafe fn load(library: &Library, topology: Topology) -> Option<String> {
    let (mut buffer, mut length) = (null_mut(), 0);
    // SAFETY: on success the buffer is NUL-terminated, and it is copied before it is freed.
    unsafe {
        let free: unsafe extern "C" fn(Topology, *mut c_char) =
            library.symbol("hwloc_free_xmlbuffer")?;
        call!(library, "hwloc_topology_set_flags", topology => Topology,
            INCLUDE_DISALLOWED => c_ulong)?;
        call!(library, "hwloc_topology_set_io_types_filter", topology => Topology,
            KEEP_IMPORTANT_IO => c_int)?;
        // This plug-in looks for X displays, and can hang. The call fails where it is absent.
        call!(library, "hwloc_topology_set_components", topology => Topology,
            BLACKLIST => c_ulong, c"gl".as_ptr() => *const c_char);
        call!(library, "hwloc_topology_load", topology => Topology)?;
        call!(library, "hwloc_topology_export_xmlbuffer", topology => Topology,
            &mut buffer => *mut *mut c_char, &mut length => *mut c_int, 0 => c_ulong)?;
        let xml = CStr::from_ptr(buffer).to_string_lossy().into_owned();
        free(topology, buffer);
        Some(xml)
    }
}
