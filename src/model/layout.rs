//! The inside of a host. Everything is optional, and only what is declared is verified.

use crate::diagnostic::{Span, Spanned};
use crate::units::{Hostlist, Size};

#[derive(Debug, Default)]
pub struct Layout {
    pub cpu: Option<Cpu>,
    pub memory: Option<Spanned<Size>>,
    /// Row by row, over the NUMA domains.
    pub numa_distances: Option<Spanned<Vec<Vec<u32>>>>,
}

/// Counts are for the whole host, except `threads`, which is per core.
#[derive(Debug)]
pub struct Cpu {
    pub span: Span,
    pub packages: Option<Spanned<u32>>,
    /// NUMA domains that have cores.
    pub numa: Option<Spanned<u32>>,
    pub cores: Option<Spanned<u32>>,
    pub threads: Option<Spanned<u32>>,
}

/// Where each device of a group sits, in the group's order.
#[derive(Debug, Default)]
pub struct Locality {
    /// Domains count from 0 in the order of their cores, whatever the OS calls them.
    pub numa: Option<Spanned<Vec<u32>>>,
    pub names: Option<Spanned<Hostlist>>,
}
