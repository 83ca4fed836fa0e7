//! NVIDIA's management library. Signatures and numbers are those of nvml.h.

use std::ffi::{CStr, c_int, c_void};
use std::ptr::null_mut;

use super::{Library, status};
use topoc_core::api::observe::Pci;

/// An `nvmlReturn_t` other than success.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Error(pub c_int);

impl Error {
    pub const NOT_SUPPORTED: Self = Self(3);
    const FUNCTION_NOT_FOUND: Self = Self(13);

    /// No permission, or blocked by a cgroup or the system. It says nothing of the GPU.
    pub fn is_a_refusal(self) -> bool {
        [4, 17].contains(&self.0)
    }

    /// The GPU is lost, or needs a reset.
    pub fn is_fatal(self) -> bool {
        [15, 16].contains(&self.0)
    }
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

/// `nvmlGpuFabricInfo_v3_t`. Version 2 ends before `summary`.
#[repr(C)]
#[derive(Default)]
pub struct Fabric {
    version: u32,
    pub registration: Registration,
    pub health: u32,
    pub summary: u8,
}

/// `nvmlEccSramErrorStatus_v1_t`.
#[repr(C)]
#[derive(Default)]
struct SramErrors {
    version: u32,
    counts: [u64; 11],
    is_over_threshold: u32,
}

/// `nvmlRepairStatus_v1_t`.
#[repr(C)]
#[derive(Default)]
struct Repairs {
    version: u32,
    of_channels: u32,
    of_cores: u32,
}

#[derive(Default)]
pub struct RemappedRows {
    pub is_pending: bool,
    pub has_failed: bool,
}

/// The first field of a structure that has versions.
fn version(number: u32, bytes: usize) -> u32 {
    number << 24 | bytes as u32
}

fn text(bytes: &[u8]) -> Option<String> {
    Some(CStr::from_bytes_until_nul(bytes).ok()?.to_string_lossy().into_owned())
}

/// Calls a function whose last argument receives a value of the given type.
macro_rules! ask {
    ($gpu:expr, $name:literal $(, $argument:expr)* => $type:ty) => {
        ask!($gpu, $name $(, $argument)* => $type = <$type>::default())
    };
    ($gpu:expr, $name:literal $(, $argument:expr)* => $type:ty = $blank:expr) => {{
        let mut answer = $blank;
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

    /// Some of its slots may be empty.
    pub fn mig_instances(self) -> Vec<Self> {
        let slots = ask!(self, "nvmlDeviceGetMaxMigDeviceCount" => u32).unwrap_or(0);
        let instance = |slot| {
            let handle = ask!(self, "nvmlDeviceGetMigDeviceHandleByIndex", slot => Handle).ok()?;
            Some(Self { handle, ..self })
        };
        (0..slots.min(64)).filter_map(instance).collect()
    }

    /// A whole number of `nvmlDeviceGetFieldValues`.
    pub fn field(self, field: u32, scope: u32) -> Option<u32> {
        const UNSIGNED_INT: u32 = 1;
        const UNSIGNED_LONG: u32 = 2;
        const UNSIGNED_LONG_LONG: u32 = 3;
        let mut entry = FieldValue { field, scope, ..FieldValue::default() };
        // SAFETY: it fills the one entry that it is given.
        let status = unsafe {
            status!(self.library, "nvmlDeviceGetFieldValues", self.handle => Handle, 1 => c_int,
                &mut entry => *mut FieldValue)
        };
        outcome(status).and(outcome(Some(entry.status))).ok()?;
        match entry.value_type {
            UNSIGNED_INT => Some(u32::from_ne_bytes(*entry.value.first_chunk()?)),
            UNSIGNED_LONG | UNSIGNED_LONG_LONG => u64::from_ne_bytes(entry.value).try_into().ok(),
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
        let versions =
            [version(3, size_of::<Fabric>()), version(2, std::mem::offset_of!(Fabric, summary))];
        for version in versions {
            let blank = Fabric { version, ..Fabric::default() };
            if let Ok(fabric) = ask!(self, "nvmlDeviceGetGpuFabricInfoV" => Fabric = blank) {
                return Some(fabric);
            }
        }
        // Drivers before 550 have only the first version.
        let registration = ask!(self, "nvmlDeviceGetGpuFabricInfo" => Registration).ok()?;
        Some(Fabric { registration, ..Fabric::default() })
    }

    pub fn temperature(self) -> Result<u32, Error> {
        ask!(self, "nvmlDeviceGetTemperature", 0 => u32)
    }

    /// A bit for each reason why its clocks are held down.
    pub fn slowdowns(self) -> Result<u64, Error> {
        ask!(self, "nvmlDeviceGetCurrentClocksEventReasons" => u64)
            .or_else(|_| ask!(self, "nvmlDeviceGetCurrentClocksThrottleReasons" => u64))
    }

    pub fn pcie_width(self) -> Result<u32, Error> {
        ask!(self, "nvmlDeviceGetCurrPcieLinkWidth" => u32)
    }

    /// The most that this GPU can have in this slot.
    pub fn pcie_full_width(self) -> Result<u32, Error> {
        ask!(self, "nvmlDeviceGetMaxPcieLinkWidth" => u32)
    }

    pub fn remapped_rows(self) -> Result<RemappedRows, Error> {
        let [mut correctable, mut uncorrectable, mut pending, mut failure] = [0; 4];
        // SAFETY: it writes four numbers.
        outcome(unsafe {
            status!(self.library, "nvmlDeviceGetRemappedRows", self.handle => Handle,
                &mut correctable => *mut u32, &mut uncorrectable => *mut u32,
                &mut pending => *mut u32, &mut failure => *mut u32)
        })?;
        Ok(RemappedRows { is_pending: pending != 0, has_failed: failure != 0 })
    }

    /// What GPUs before Ampere do in place of remapping rows.
    pub fn has_pages_to_retire(self) -> Result<bool, Error> {
        ask!(self, "nvmlDeviceGetRetiredPagesPendingStatus" => u32).map(|pending| pending != 0)
    }

    pub fn has_repairs_pending(self) -> Result<bool, Error> {
        let blank = Repairs { version: version(1, size_of::<Repairs>()), ..Repairs::default() };
        let repairs = ask!(self, "nvmlDeviceGetRepairStatus" => Repairs = blank)?;
        Ok(repairs.of_channels != 0 || repairs.of_cores != 0)
    }

    pub fn has_unrepairable_memory(self) -> Result<bool, Error> {
        ask!(self, "nvmlDeviceGetUnrepairableMemoryFlag_v1" => u32).map(|flag| flag != 0)
    }

    /// By the threshold of NVIDIA's field diagnostic.
    pub fn has_too_many_sram_errors(self) -> Result<bool, Error> {
        let blank =
            SramErrors { version: version(1, size_of::<SramErrors>()), ..SramErrors::default() };
        let errors = ask!(self, "nvmlDeviceGetSramEccErrorStatus" => SramErrors = blank)?;
        Ok(errors.is_over_threshold != 0)
    }
}
