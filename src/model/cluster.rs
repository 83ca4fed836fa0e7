//! A cluster: hosts in order, and the fabrics that join them.

use std::sync::Arc;

use super::{Fabric, Fault, System};
use crate::diagnostic::{Span, Spanned};
use crate::units::Hostlist;

#[derive(Debug)]
pub struct Cluster {
    pub name: String,
    pub span: Span,
    pub hosts: Vec<HostLine>,
    pub fabrics: Vec<Fabric>,
    pub faults: Vec<Fault>,
    /// False where a fabric was left out for its errors.
    pub complete: bool,
}

/// A `hosts` or `slots` node.
#[derive(Clone, Debug)]
pub struct HostLine {
    pub span: Span,
    /// For slots, the system of the hosts beside them.
    pub system: Arc<System>,
    pub count: Spanned<u32>,
    pub role: Role,
    pub names: Option<Spanned<Arc<Hostlist>>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Active,
    Standby,
    Empty,
}
