//! A real OpenMP parallel region, in which each thread reports on itself.

use std::ffi::{c_int, c_uint, c_void};
use std::sync::Mutex;

use super::Library;
use topoc_core::api::observe::IdSet;

/// LLVM's and Intel's runtimes have GCC's entry points too.
const RUNTIMES: [&str; 4] = ["libgomp.so.1", "libomp.so.5", "libomp.so", "libiomp5.so"];

type Body = extern "C" fn(*mut c_void);

struct Region {
    thread_number: unsafe extern "C" fn() -> c_int,
    thread_cpus: fn() -> Option<IdSet>,
    masks: Mutex<Vec<(c_int, Option<IdSet>)>>,
}

/// The runtime's name, and `thread_cpus` of each thread. The runtime may bind the calling thread.
pub fn threads(
    named: Option<&str>,
    thread_cpus: fn() -> Option<IdSet>,
) -> Option<(String, Vec<IdSet>)> {
    let names = named.map_or(RUNTIMES.to_vec(), |name| vec![name]);
    let (name, library) = names.into_iter().find_map(|name| Some((name, Library::open(name)?)))?;
    // SAFETY: the signatures are libgomp's, and `region` outlives the parallel region.
    let region = unsafe {
        let parallel: unsafe extern "C" fn(Body, *mut c_void, c_uint, c_uint) =
            library.symbol("GOMP_parallel")?;
        let thread_number = library.symbol("omp_get_thread_num")?;
        let region = Region { thread_number, thread_cpus, masks: Mutex::default() };
        parallel(report, (&raw const region).cast_mut().cast(), 0, 0);
        region
    };
    let mut masks = region.masks.into_inner().ok()?;
    masks.sort_by_key(|(number, _)| *number);
    Some((name.to_owned(), masks.into_iter().map(|(_, cpus)| cpus).collect::<Option<_>>()?))
}

extern "C" fn report(region: *mut c_void) {
    // SAFETY: `threads` passes a live `Region`, which is only read or locked.
    let region = unsafe { &*region.cast::<Region>() };
    // SAFETY: it takes no arguments, and is called inside the region.
    let entry = (unsafe { (region.thread_number)() }, (region.thread_cpus)());
    if let Ok(mut masks) = region.masks.lock() {
        masks.push(entry);
    }
}
