//! Lines of a link list, and batches of them.

use indexmap::IndexSet;

use crate::units::Rate;

#[derive(Clone, Copy)]
pub struct Line {
    pub ids: [u32; 2],
    /// What each id gains from one repeat to the next.
    pub steps: [u32; 2],
    /// An index into the batch's `kinds`.
    pub kind: u32,
    pub is_merged: bool,
    pub is_shared: bool,
}

/// What follows the ids of a line.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct LineKind {
    /// One past the topology's classes for a link that only the file has.
    pub class: usize,
    pub rate: Rate,
}

pub struct Batch<'a> {
    pub lines: &'a [Line],
    pub repeats: u32,
    /// All that have come so far.
    pub kinds: &'a IndexSet<LineKind>,
}

/// Every batch of a list that has few enough.
#[derive(Default)]
pub struct Recording {
    pub lines: Vec<Line>,
    /// Each batch's number of lines, and its repeats.
    pub batches: Vec<(u32, u32)>,
    pub kinds: IndexSet<LineKind>,
}
