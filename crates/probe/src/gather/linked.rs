//! The `mpi` crate, for sites whose library cannot be opened at run time.

use mpi::datatype::PartitionMut;
use mpi::environment::Universe;
use mpi::traits::{Communicator, Root};

use crate::ffi::mpi::{World, receive_buffer, split};

pub fn version() -> String {
    mpi::environment::library_version().unwrap_or_default()
}

pub fn init() -> Option<Box<dyn World>> {
    Some(Box::new(mpi::initialize()?))
}

impl World for Universe {
    fn rank_and_size(&self) -> Option<(u32, u32)> {
        let world = self.world();
        Some((world.rank().try_into().ok()?, world.size().try_into().ok()?))
    }

    fn gather(&self, bytes: &[u8]) -> Option<Vec<Vec<u8>>> {
        let world = self.world();
        let (root, length) = (world.process_at_rank(0), i32::try_from(bytes.len()).ok()?);
        if world.rank() != 0 {
            root.gather_into(&length);
            root.gather_varcount_into(bytes);
            return Some(Vec::new());
        }
        let mut lengths = vec![0; world.size() as usize];
        root.gather_into_root(&length, &mut lengths[..]);
        let (offsets, mut all) = receive_buffer(&lengths)?;
        let mut parts = PartitionMut::new(&mut all[..], &lengths[..], &offsets[..]);
        root.gather_varcount_into_root(bytes, &mut parts);
        Some(split(&all, &offsets, &lengths))
    }

    fn broadcast(&self, bytes: &mut [u8]) -> Option<()> {
        self.world().process_at_rank(0).broadcast_into(bytes);
        Some(())
    }

    /// Dropping the universe finalizes it.
    fn finalize(self: Box<Self>) {}
}
