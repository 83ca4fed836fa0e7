//! Where the ranks of a job belong within each host.

use std::sync::Arc;

use super::{Level, System};
use crate::diagnostic::{Span, Spanned};

#[derive(Debug)]
pub struct Placement {
    pub name: String,
    pub span: Span,
    pub origin: Origin,
    /// The kinds of host that it is meant for.
    pub systems: Vec<Arc<System>>,
    pub ranks: Option<Spanned<u32>>,
    pub cores: Option<Share>,
    pub accelerators: Option<Share>,
    /// Whether each rank sees all accelerators, and takes those of its local rank.
    pub by_local_rank: bool,
    pub nic: Option<NicRule>,
    pub threads: Option<Threads>,
}

/// The file that defines a placement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    Root,
    Import,
    Preset,
}

/// What each rank gets of the host's cores or accelerators.
#[derive(Clone, Copy, Debug)]
pub struct Share {
    pub span: Span,
    pub count: u32,
    /// `within=` for cores, `near=` for accelerators.
    pub level: Option<Level>,
    /// Where it is not stated, sharing is only a warning.
    pub exclusive: Option<bool>,
}

#[derive(Clone, Debug)]
pub struct NicRule {
    pub span: Span,
    pub group: Option<Spanned<String>>,
    pub near: Level,
}

#[derive(Clone, Copy, Debug)]
pub struct Threads {
    pub span: Span,
    pub count: u32,
    pub bound: bool,
}

impl NicRule {
    /// The position of its group among a system's NICs. The default is the first.
    pub fn group_in(&self, system: &System) -> Option<usize> {
        let name = self.group.as_ref().map(|group| &group.value);
        system.nics.iter().position(|nics| name.is_none() || nics.group.as_ref() == name)
    }
}
