//! Lends the library every core, and a line of progress.

use rayon::prelude::*;

use super::progress::Progress;
use crate::estimate::Workers;

pub struct Cores<'a>(pub &'a Progress);

impl Workers for Cores<'_> {
    fn run(&self, tasks: usize, task: &(dyn Fn(usize) + Sync)) {
        (0..tasks).into_par_iter().with_max_len(1).for_each(task);
    }

    fn begin(&self, what: &str) {
        self.0.begin(what);
    }
}
