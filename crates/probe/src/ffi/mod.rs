//! Libraries that are opened at run time, so that one binary serves every host.
//!
//! All the crate's `unsafe` is here. Each call is sound if the library behind a name has the C
//! signature that is written beside it.

#![allow(unsafe_code)]

pub mod hwloc;
pub mod level_zero;
pub mod mpi;
pub mod nvml;
pub mod openmp;
pub mod rocm;

use std::mem::ManuallyDrop;

use libloading::os::unix::{self, RTLD_LOCAL, RTLD_NOW};

/// Never unloaded: runtimes leave threads and exit handlers behind.
struct Library(ManuallyDrop<unix::Library>);

impl Library {
    fn open(name: &str) -> Option<Self> {
        Self::open_with(name, RTLD_LOCAL)
    }

    fn open_with(name: &str, scope: std::ffi::c_int) -> Option<Self> {
        // SAFETY: this runs the library's initializers, as linking it would.
        let library = unsafe { unix::Library::open(Some(name), RTLD_NOW | scope) };
        library.ok().map(|library| Self(ManuallyDrop::new(library)))
    }

    /// # Safety
    /// `T` must be the symbol's type: a function pointer, or a pointer to its data.
    unsafe fn symbol<T: Copy>(&self, name: &str) -> Option<T> {
        unsafe { self.0.get::<T>(name) }.ok().map(|symbol| *symbol)
    }
}

/// Calls a C function that returns `int`. `None` if the library lacks it.
macro_rules! status {
    ($library:expr, $name:expr $(, $argument:expr => $type:ty)*) => {
        $library
            .symbol::<unsafe extern "C" fn($($type),*) -> std::ffi::c_int>($name)
            .map(|function| function($($argument),*))
    };
}
use status;

/// Like `status`, but `None` unless the function returns 0.
macro_rules! call {
    ($($arguments:tt)*) => {
        $crate::ffi::status!($($arguments)*).filter(|&status| status == 0).map(drop)
    };
}
use call;

/// Writes out what C libraries have printed into their buffers.
pub fn flush_c_streams() {
    unsafe extern "C" {
        fn fflush(stream: *mut std::ffi::c_void) -> std::ffi::c_int;
    }
    // SAFETY: a null stream stands for all of them.
    unsafe { fflush(std::ptr::null_mut()) };
}

/// Ends the process without exit handlers, which could wait for a thread stuck in a library.
pub fn exit_at_once(status: u8) -> ! {
    unsafe extern "C" {
        safe fn _exit(status: std::ffi::c_int) -> !;
    }
    _exit(status.into())
}
