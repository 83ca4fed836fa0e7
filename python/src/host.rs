//! What the library leaves to its caller: files and threads.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

/// Past what the compiler accepts, so that it gives the reason, and an endless file ends.
const MOST_BYTES: u64 = 4 << 20;

pub struct Disk;

impl topoc::Files for Disk {
    fn read(&self, path: &Path) -> io::Result<String> {
        io::read_to_string(File::open(path)?.take(MOST_BYTES))
    }

    fn identify(&self, path: &Path) -> PathBuf {
        fs::canonicalize(path).unwrap_or_else(|_| path.to_owned())
    }
}

/// Threads that end with their work. A standing pool would hang a child of `multiprocessing`.
pub struct Cores;

impl topoc::estimate::Workers for Cores {
    fn run(&self, tasks: usize, task: &(dyn Fn(usize) + Sync)) {
        let next = AtomicUsize::new(0);
        let work = || {
            let taken = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
            taken.take_while(|&nth| nth < tasks).for_each(task);
        };
        let cores = thread::available_parallelism().map_or(1, usize::from);
        thread::scope(|scope| {
            (1..cores.min(tasks)).for_each(|_| _ = scope.spawn(work));
            work();
        });
    }
}
