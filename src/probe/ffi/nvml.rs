//! NVIDIA's management library. Signatures and numbers are those of nvml.h.

use std::ffi::{CStr, c_int, c_void};
use std::ptr::null_mut;

use super::{Library, status};
use crate::units::Pci;

/// An `nvmlReturn_t` other than success.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Error(pub c_int);

impl Error {
    pub const NOT_SUPPORTED: Self = Self(3);
    pub const NO_PERMISSION: Self = Self(4);
    const FUNCTION_NOT_FOUND: Self = Self(13);
    pub const GPU_IS_LOST: Self = Self(15);
}

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let meaning = match self.0 {
            8 => "a power cable is loose",
            9 => "the driver is not loaded",
            10 => "it timed out",
            11 => "an interrupt fault",
            15 => "the GPU has fallen off the bus",
            16 => "the GPU needs a reset",
            18 => "the library and the driver are of different versions",
            _ => return write!(f, "NVML error {}", self.0),
        };
        write!(f, "{meaning} (NVML error {})", self.0)
    }
}

fn outcome(status: Option<c_int>) -> Result<(), Error> {
    match status.ok_or(Error::FUNCTION_NOT_FOUND)? {
        0 => Ok(()),
        code => Err(Error(code)),
    }
}

type Handle = *mut c_void;

pub struct Nvml(Library);

#[derive(Clone, Copy)]
pub struct Gpu<'a> {
    library: &'a Library,
    handle: Handle,
}

#[repr(C)]
#[derive(Default)]
struct PciInfo {
    legacy_bus_id: [u8; 16],
    numbers: [u32; 5],
    bus_id: [u8; 32],
}

#[repr(C)]
#[derive(Default)]
struct FieldValue {
    field: u32,
    scope: u32,
    times: [i64; 2],
    value_type: u32,
    status: c_int,
    value: [u8; 8],
}

/// `nvmlGpuFabricInfo_t`.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Registration {
    pub cluster: [u8; 16],
    pub status: c_int,
    pub clique: u32,
    pub state: u8,
}

/// `nvmlGpuFabricInfo_v2_t`.
#[repr(C)]
#[derive(Default)]
pub struct Fabric {
    version: u32,
    pub registration: Registration,
    pub health: u32,
}

fn text(bytes: &[u8]) -> Option<String> {
    Some(CStr::from_bytes_until_nul(bytes).ok()?.to_string_lossy().into_owned())
}

/// Calls a function whose last argument receives a value of the given type.
macro_rules! ask {
    ($gpu:expr, $name:literal $(, $argument:expr)* => $type:ty) => {{
        let mut answer = <$type>::default();
        // SAFETY: the handle is this library's, and `answer` has the layout of what is written.
        let status = unsafe {
            status!($gpu.library, $name, $gpu.handle => Handle $(, $argument => u32)*,
                &mut answer => *mut $type)
        };
        outcome(status).map(|()| answer)
    }};
}

impl Nvml {
    /// `None` where the library is not installed.
    pub fn start() -> Option<Result<Self, Error>> {
        let library = Library::open("libnvidia-ml.so.1")?;
        // SAFETY: it takes no arguments.
        let status = unsafe { status!(library, "nvmlInit_v2") }?;
        Some(outcome(Some(status)).map(|()| Self(library)))
    }

    pub fn count(&self) -> Result<u32, Error> {
        let mut count = 0;
        // SAFETY: it writes one number.
        outcome(unsafe { status!(self.0, "nvmlDeviceGetCount_v2", &mut count => *mut u32) })?;
        Ok(count)
    }

    pub fn gpu(&self, index: u32) -> Result<Gpu<'_>, Error> {
        let mut handle = null_mut();
        // SAFETY: it writes one handle.
        outcome(unsafe {
            status!(self.0, "nvmlDeviceGetHandleByIndex_v2", index => u32,
                &mut handle => *mut Handle)
        })?;
        Ok(Gpu { library: &self.0, handle })
    }
}

impl Drop for Nvml {
    fn drop(&mut self) {
        // SAFETY: it takes no arguments, and no `Gpu` outlives `self`.
        unsafe { status!(self.0, "nvmlShutdown") };
    }
}

impl Gpu<'_> {
    pub fn address(self) -> Result<Pci, Error> {
        let info = ask!(self, "nvmlDeviceGetPciInfo_v3" => PciInfo)?;
        text(&info.bus_id).and_then(|id| id.parse().ok()).ok_or(Error::NOT_SUPPORTED)
    }

    pub fn uuid(self) -> Option<String> {
        self.string("nvmlDeviceGetUUID")
    }

    pub fn name(self) -> Option<String> {
        self.string("nvmlDeviceGetName")
    }

    fn string(self, function: &str) -> Option<String> {
        let mut bytes = [0; 96];
        // SAFETY: the buffer is as long as is said.
        let status = unsafe {
            status!(self.library, function, self.handle => Handle, bytes.as_mut_ptr() => *mut u8,
                bytes.len() as u32 => u32)
        };
        outcome(status).ok().and_then(|()| text(&bytes))
    }

    pub fn memory_bytes(self) -> Result<u64, Error> {
        ask!(self, "nvmlDeviceGetMemoryInfo" => [u64; 3]).map(|[total, ..]| total)
    }

    pub fn architecture(self) -> Result<u32, Error> {
        ask!(self, "nvmlDeviceGetArchitecture" => u32)
    }

    pub fn is_in_mig_mode(self) -> Result<bool, Error> {
        let (mut current, mut pending) = (0, 0);
        // SAFETY: it writes two numbers.
        outcome(unsafe {
            status!(self.library, "nvmlDeviceGetMigMode", self.handle => Handle,
                &mut current => *mut u32, &mut pending => *mut u32)
        })?;
        Ok(current == 1)
    }

    /// One for each slot, of which some may be empty.
    pub fn mig_instances(self) -> Vec<Option<Self>> {
        let slots = ask!(self, "nvmlDeviceGetMaxMigDeviceCount" => u32).unwrap_or(0);
        let instance = |slot| {
            let handle = ask!(self, "nvmlDeviceGetMigDeviceHandleByIndex", slot => Handle).ok()?;
            Some(Self { handle, ..self })
        };
        (0..slots.min(64)).map(instance).collect()
    }

    /// A whole number of `nvmlDeviceGetFieldValues`.
    pub fn field(self, field: u32, scope: u32) -> Option<u32> {
        const UNSIGNED_INT: u32 = 1;
        const UNSIGNED_LONGS: [u32; 2] = [2, 3];
        let mut entry = FieldValue { field, scope, ..FieldValue::default() };
        // SAFETY: it fills the one entry that it is given.
        let status = unsafe {
            status!(self.library, "nvmlDeviceGetFieldValues", self.handle => Handle, 1 => c_int,
                &mut entry => *mut FieldValue)
        };
        outcome(status).and(outcome(Some(entry.status))).ok()?;
        match entry.value_type {
            UNSIGNED_INT => Some(u32::from_ne_bytes(*entry.value.first_chunk()?)),
            kind if UNSIGNED_LONGS.contains(&kind) => {
                u64::from_ne_bytes(entry.value).try_into().ok()
            }
            _ => None,
        }
    }

    pub fn link_state(self, link: u32) -> Option<u32> {
        ask!(self, "nvmlDeviceGetNvLinkState", link => u32).ok()
    }

    pub fn remote_kind(self, link: u32) -> Option<u32> {
        ask!(self, "nvmlDeviceGetNvLinkRemoteDeviceType", link => u32).ok()
    }

    pub fn remote_address(self, link: u32) -> Option<Pci> {
        let info = ask!(self, "nvmlDeviceGetNvLinkRemotePciInfo_v2", link => PciInfo).ok()?;
        text(&info.bus_id)?.parse().ok()
    }

    pub fn fabric(self) -> Option<Fabric> {
        let version = size_of::<Fabric>() as u32 | 2 << 24;
        let mut fabric = Fabric { version, ..Fabric::default() };
        // SAFETY: the structure is of the version that it states.
        let status = unsafe {
            status!(self.library, "nvmlDeviceGetGpuFabricInfoV", self.handle => Handle,
                &mut fabric => *mut Fabric)
        };
        if outcome(status).is_err() {
            // Drivers before 550 have only the first version.
            fabric.registration = ask!(self, "nvmlDeviceGetGpuFabricInfo" => Registration).ok()?;
        }
        Some(fabric)
    }
}
