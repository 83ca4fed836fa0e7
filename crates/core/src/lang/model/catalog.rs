//! How a system is offered in a cloud: its names there, and the slices that it comes in.

use super::{LinkQuality, Wrap};
use crate::diagnostic::{Span, Spanned};
use crate::units::{Rate, Shape, worded};

#[derive(Clone, Debug, Default)]
pub struct Offering {
    pub gke: Option<Gke>,
    pub slices: Option<Slices>,
}

#[derive(Clone, Debug, Default)]
pub struct Gke {
    /// Replaces the system's name in the names of its rows.
    pub name: Option<String>,
    pub accelerator: Option<String>,
    pub machine_type: String,
    pub vcpus: Option<u32>,
    pub device_type: Option<String>,
    pub topology: Option<String>,
    pub is_arm: bool,
    pub network_profile: bool,
    pub pathways: Option<String>,
    pub gpu_direct: Option<GpuDirect>,
    pub nccl_installer: Option<String>,
}

worded! {
    pub enum GpuDirect {
        Fastrak = "fastrak",
        Rdma = "rdma",
        Tcpx = "tcpx",
        Tcpxo = "tcpxo",
    }
}

#[derive(Clone, Debug)]
pub struct Slices {
    pub span: Span,
    pub wrap: Wrap,
    pub speed: Option<Rate>,
    pub quality: LinkQuality,
    pub slices: Vec<Slice>,
    /// Which of the shapes of one size gets the alias, where none is preferred.
    pub ties: Option<Tie>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tie {
    First,
    Last,
}

#[derive(Clone, Debug)]
pub struct Slice {
    pub span: Span,
    /// `None` for a plain number of hosts.
    pub shape: Option<Shape>,
    pub hosts: u32,
    pub chips_per_host: u32,
    pub machine_type: Option<Spanned<String>>,
    pub preferred: Option<Span>,
    /// Whether it comes from `cubes` with a stated order, in which the first shape gets an alias.
    pub is_ordered: bool,
    pub sub_slicing: bool,
    pub super_slicing: bool,
    pub workload_policy: bool,
    pub parallel_containers: u32,
}
