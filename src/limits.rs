//! Bounds on input. Each is far above real use, and `docs/language.md` lists them.

use std::cell::Cell;

/// The KDL parser needs about two seconds and 115 MB for a megabyte.
pub const SOURCE_BYTES: usize = 1 << 20;
pub const TOTAL_SOURCE_BYTES: usize = 2 << 20;
pub const FILES: usize = 256;
pub const IMPORT_DEPTH: usize = 32;
pub const NESTING: usize = 32;
pub const EXPRESSION_BYTES: usize = 4096;
pub const EXPRESSION_OPERATORS: usize = 256;
pub const TEXT_BYTES: usize = 64 << 10;
/// All the text that `${...}` produces in one run.
pub const TOTAL_TEXT_BYTES: usize = 16 << 20;
/// A system is read again for each one that extends it.
pub const INHERITED_BYTES: usize = 4 << 20;
pub const NAME_BYTES: usize = 128;
/// Any one count, and the endpoints or switches of a fabric. Small enough that node ids fit
/// 32 bits and a product of five counts fits 128.
pub const COUNT: u32 = 1 << 24;
/// Accelerators, NIC ports or scale-up switches in one host or scale-up domain.
pub const PER_HOST: u32 = 4096;
pub const LINKS: u64 = 1 << 28;
pub const TIERS: usize = 32;
pub const FABRICS: usize = 64;
pub const HOST_LINES: usize = 4096;
/// Slice shapes of all systems together, those that a rule tries and drops included.
pub const SLICES: usize = 100_000;
/// Nodes inside one `slices`.
pub const SLICE_RULES: usize = 64;
/// Linked pairs of all direct scale-up networks together.
pub const DIRECT_PAIRS: usize = 1 << 20;
/// NIC ports of one host, summed over the `hosts` and `slots` nodes of a Clos fabric.
pub const DISTINCT_PORTS: u32 = 1 << 18;
pub const AXES: usize = 16;
/// Diagnostics kept in one run; further ones are only counted.
pub const DIAGNOSTICS: usize = 200;

/// What is left of a limit that a whole run shares.
pub struct Room(Cell<usize>);

impl Room {
    pub fn new(limit: usize) -> Self {
        Self(Cell::new(limit))
    }

    pub fn left(&self) -> usize {
        self.0.get()
    }

    /// Asking for too much uses up the rest, so that no later request repeats the work.
    pub fn take(&self, amount: usize) -> Option<()> {
        let left = self.0.get().checked_sub(amount);
        self.0.set(left.unwrap_or(0));
        left.map(drop)
    }
}
