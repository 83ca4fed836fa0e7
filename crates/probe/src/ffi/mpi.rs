//! An MPI library of any of the three binary interfaces, opened at run time.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr::null_mut;

use super::{Library, call};

/// The few collectives that gathering needs, all rooted at rank 0.
pub trait World {
    fn rank_and_size(&self) -> Option<(u32, u32)>;
    /// Rank 0 gets every rank's bytes, and the others nothing. `bytes` must not be empty.
    fn gather(&self, bytes: &[u8]) -> Option<Vec<Vec<u8>>>;
    fn broadcast(&self, bytes: &mut [u8]) -> Option<()>;
    fn finalize(self: Box<Self>);
}

/// A library that is open, but has not yet met the launcher.
pub struct Mpi {
    library: Library,
    pub version: String,
    /// Open MPI aborts the process in `MPI_Init` under a launcher without PMIx.
    pub needs_pmix: bool,
}

/// Handles are `int` in MPICH's interface, and pointer-sized in the others.
struct Handles<H> {
    library: Library,
    world: H,
    byte: H,
    int: H,
}

impl Mpi {
    pub fn open(name: &str) -> Option<Self> {
        // Its plug-ins look up its symbols.
        let library = Library::open_with(name, libloading::os::unix::RTLD_GLOBAL)?;
        let (mut text, mut length) = (vec![0u8; 8192 + 1], 0);
        // SAFETY: the standard allows this before `MPI_Init`, and 8192 bytes is the most needed.
        let needs_pmix = unsafe {
            call!(library, "MPI_Get_library_version", text.as_mut_ptr().cast() => *mut c_char,
                &mut length => *mut c_int)?;
            library.symbol::<*const c_void>("ompi_mpi_comm_world").is_some()
        };
        let version = CStr::from_bytes_until_nul(&text).ok()?.to_string_lossy().into_owned();
        Some(Self { library, version, needs_pmix })
    }

    /// Blocks until every rank has called it. `None` for a library of no known interface.
    pub fn init(self) -> Option<Box<dyn World>> {
        let library = self.library;
        let (mut major, mut minor) = (0, 0);
        // SAFETY: the handles are the constants of the interface that was just recognized.
        unsafe {
            // MPICH 5 has this function in its ordinary library too, where it gives no version.
            call!(library, "MPI_Abi_get_version", &mut major => *mut c_int,
                &mut minor => *mut c_int);
            let address = |name| library.symbol::<*const c_void>(name).map(|data| data as usize);
            if major >= 1 {
                Handles::<usize> { library, world: 0x101, byte: 0x247, int: 0x209 }.init()
            } else if let Some(world) = address("ompi_mpi_comm_world") {
                let (byte, int) = (address("ompi_mpi_byte")?, address("ompi_mpi_int")?);
                Handles { library, world, byte, int }.init()
            } else if ["MPICH", "MVAPICH", "Intel"].iter().any(|name| self.version.contains(name)) {
                let (world, byte, int) = (0x4400_0000, 0x4c00_010d, 0x4c00_0405);
                Handles::<c_int> { library, world, byte, int }.init()
            } else {
                None
            }
        }
    }
}

impl<H: Copy + 'static> Handles<H> {
    unsafe fn init(self) -> Option<Box<dyn World>> {
        unsafe {
            call!(self.library, "MPI_Init", null_mut() => *mut c_void, null_mut() => *mut c_void)
        }?;
        Some(Box::new(self))
    }
}

impl<H: Copy> World for Handles<H> {
    fn rank_and_size(&self) -> Option<(u32, u32)> {
        let (mut rank, mut size) = (0, 0);
        // SAFETY: both write one `int`.
        unsafe {
            call!(self.library, "MPI_Comm_rank", self.world => H, &mut rank => *mut c_int)?;
            call!(self.library, "MPI_Comm_size", self.world => H, &mut size => *mut c_int)?;
        }
        Some((rank.try_into().ok()?, size.try_into().ok()?))
    }

    fn gather(&self, bytes: &[u8]) -> Option<Vec<Vec<u8>>> {
        let Self { library, world, byte, int } = self;
        let (rank, size) = self.rank_and_size()?;
        let length = c_int::try_from(bytes.len()).ok()?;
        let mut lengths = vec![0; if rank == 0 { size as usize } else { 0 }];
        // SAFETY: only rank 0 receives, and its buffers have room for what the lengths announce.
        unsafe {
            call!(library, "MPI_Gather", &length => *const c_int, 1 => c_int, *int => H,
                lengths.as_mut_ptr() => *mut c_int, 1 => c_int, *int => H, 0 => c_int,
                *world => H)?;
            let (offsets, mut all) = receive_buffer(&lengths)?;
            call!(library, "MPI_Gatherv", bytes.as_ptr() => *const u8, length => c_int, *byte => H,
                all.as_mut_ptr() => *mut u8, lengths.as_ptr() => *const c_int,
                offsets.as_ptr() => *const c_int, *byte => H, 0 => c_int, *world => H)?;
            Some(split(&all, &offsets, &lengths))
        }
    }

    fn broadcast(&self, bytes: &mut [u8]) -> Option<()> {
        let length = c_int::try_from(bytes.len()).ok()?;
        // SAFETY: the buffer is `length` bytes long.
        unsafe {
            call!(self.library, "MPI_Bcast", bytes.as_mut_ptr() => *mut u8, length => c_int,
                self.byte => H, 0 => c_int, self.world => H)
        }
    }

    fn finalize(self: Box<Self>) {
        // SAFETY: it takes no arguments, and `self` is not used again.
        unsafe { call!(self.library, "MPI_Finalize") };
    }
}

/// Where each message starts, and room for them all. `None` past MPI's 2 GiB.
pub fn receive_buffer(lengths: &[c_int]) -> Option<(Vec<c_int>, Vec<u8>)> {
    let (mut offsets, mut total) = (Vec::new(), 0 as c_int);
    for &length in lengths {
        if length < 0 {
            return None;
        }
        offsets.push(total);
        total = total.checked_add(length)?;
    }
    // An empty vector points at address 1, which is Open MPI's `MPI_IN_PLACE`.
    Some((offsets, vec![0; total as usize + 1]))
}

pub fn split(all: &[u8], offsets: &[c_int], lengths: &[c_int]) -> Vec<Vec<u8>> {
    let message = |(&at, &length): (&c_int, &c_int)| all[at as usize..][..length as usize].to_vec();
    offsets.iter().zip(lengths).map(message).collect()
}
