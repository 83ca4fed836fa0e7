//! The core starts no thread, so its caller may lend it some.

use std::sync::OnceLock;

/// Runs the parts of an estimate. The results do not depend on how.
pub trait Workers: Sync {
    /// Calls `task` with each number below `tasks`, in any order and from any threads.
    fn run(&self, tasks: usize, task: &(dyn Fn(usize) + Sync));

    /// Hears what is worked on next.
    fn begin(&self, _what: &str) {}
}

/// Does everything on the calling thread.
pub struct Alone;

impl Workers for Alone {
    fn run(&self, tasks: usize, task: &(dyn Fn(usize) + Sync)) {
        (0..tasks).for_each(task);
    }
}

pub fn map<T: Send + Sync>(
    workers: &dyn Workers,
    tasks: usize,
    task: impl Fn(usize) -> T + Sync,
) -> Vec<T> {
    let results: Vec<OnceLock<T>> = (0..tasks).map(|_| OnceLock::new()).collect();
    let workers = if tasks > 1 { workers } else { &Alone };
    workers.run(tasks, &|nth| _ = results[nth].set(task(nth)));
    results.into_iter().map(|result| result.into_inner().expect("every task has run")).collect()
}
