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
    /// The final count, where it is above today's. Empty slots that have one are the hosts to come.
    pub grow_to: Option<Spanned<u32>>,
    pub role: Role,
    /// Those of today's hosts, or of the final ones.
    pub names: Option<Spanned<Arc<Hostlist>>>,
    pub pod: Option<PodCopy>,
}

impl HostLine {
    pub fn final_count(&self) -> Spanned<u32> {
        self.grow_to.unwrap_or(self.count)
    }

    /// The number of its pod in the cluster.
    pub fn pod_number(&self) -> Option<u32> {
        self.pod.as_ref().map(|pod| pod.number)
    }

    /// Empty places for hosts like these.
    pub fn empty_places(&self, span: Span, count: Spanned<u32>) -> Self {
        Self { span, count, role: Role::Empty, names: None, ..self.clone() }
    }

    /// Whether it keeps the places of the hosts that `grow-to=` will add.
    pub fn is_to_come(&self) -> bool {
        self.role == Role::Empty && self.grow_to.is_some()
    }
}

/// A `pod` node.
#[derive(Debug)]
pub struct Pod {
    pub name: String,
    pub span: Span,
    /// With a `count=`, its copies are numbered.
    pub count: Option<Spanned<u32>>,
}

/// One of the pods that a `pod` node declares.
#[derive(Clone, Debug)]
pub struct PodCopy {
    pub pod: Arc<Pod>,
    pub copy: u32,
    /// Among all the pods of the cluster.
    pub number: u32,
}

impl PodCopy {
    pub fn name(&self) -> String {
        match self.pod.count {
            Some(_) => format!("{}{}", self.pod.name, self.copy),
            None => self.pod.name.clone(),
        }
    }
}

impl PartialEq for PodCopy {
    fn eq(&self, other: &Self) -> bool {
        self.number == other.number
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Active,
    Standby,
    Empty,
}
