//! What the library leaves to its caller: files and threads.

use std::cell::RefCell;
use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use pyo3::prelude::*;
use topoc::{Files, Inputs};

/// All that a compilation has learned from the disk, so that it can be repeated elsewhere.
#[derive(Clone, Default, FromPyObject, IntoPyObject)]
#[pyo3(from_item_all)]
pub struct Recording {
    texts: HashMap<PathBuf, String>,
    identities: HashMap<PathBuf, PathBuf>,
}

impl Files for Recording {
    fn read(&self, path: &Path) -> io::Result<String> {
        self.texts.get(path).cloned().ok_or(io::ErrorKind::NotFound.into())
    }

    fn identify(&self, path: &Path) -> PathBuf {
        self.identities.get(path).map_or(path, PathBuf::as_path).to_owned()
    }
}

#[derive(Default)]
pub struct Recorder(pub RefCell<Recording>);

impl Files for Recorder {
    fn read(&self, path: &Path) -> io::Result<String> {
        let text = Disk.read(path)?;
        self.0.borrow_mut().texts.insert(path.to_owned(), text.clone());
        Ok(text)
    }

    fn identify(&self, path: &Path) -> PathBuf {
        let identity = Disk.identify(path);
        self.0.borrow_mut().identities.insert(path.to_owned(), identity.clone());
        identity
    }
}

/// Reads as the command does, and keeps no list of what it has read.
pub struct Disk;

impl Files for Disk {
    fn read(&self, path: &Path) -> io::Result<String> {
        Inputs::default().read(path)
    }

    fn identify(&self, path: &Path) -> PathBuf {
        Inputs::default().identify(path)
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
