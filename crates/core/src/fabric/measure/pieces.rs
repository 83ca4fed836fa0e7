//! The pieces of a fabric: the sets of devices among which traffic is forwarded. Planes are
//! separate pieces, and so are rails without a spine. An endpoint that does not forward is in no
//! piece, and may touch several.

use derive_more::{Add, AddAssign, SubAssign, Sum};
use petgraph::unionfind::UnionFind;

use crate::topology::{DeviceId, Step, Topology, View};

/// A number of endpoints. More endpoints make a larger one, and then more accelerators.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Add, AddAssign, SubAssign, Sum,
)]
pub struct Headcount {
    pub endpoints: u32,
    pub accelerators: u32,
}

impl Headcount {
    pub fn of(topology: &Topology, endpoint: DeviceId, copies: u32) -> Self {
        let is_accelerator = endpoint.0 < topology.members.accelerators;
        Self { endpoints: copies, accelerators: if is_accelerator { copies } else { 0 } }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Piece(u32);

pub struct Pieces {
    /// Every device from this one on forwards.
    first_forwarder: DeviceId,
    of_forwarder: Vec<u32>,
    /// By piece: the endpoints that touch it.
    sizes: Vec<Headcount>,
    endpoints_forward: bool,
}

impl Pieces {
    pub fn new(topology: &Topology, view: View) -> Self {
        let endpoints_forward = topology.structure().endpoints_forward;
        let first = if endpoints_forward { DeviceId(0) } else { topology.members.first_switch() };
        let forwarders = (topology.active_devices() - first.0) as usize;
        let mut joined = UnionFind::<u32>::new(forwarders);
        topology.stream(view).folded().for_each_link(|link| {
            if link.from >= first && link.to >= first {
                joined.union(link.from.0 - first.0, link.to.0 - first.0);
            }
        });
        let mut pieces = Self {
            first_forwarder: first,
            of_forwarder: joined.into_labeling(),
            sizes: vec![Headcount::default(); forwarders],
            endpoints_forward,
        };
        let mut stream = topology.stream(view).for_each_sharer().folded();
        let mut touched = Vec::new();
        while let Some(step) = stream.next_device().filter(|step| step.endpoint.is_some()) {
            pieces.touched_by(&step, &mut touched);
            let count = Headcount::of(topology, step.device, step.copies);
            touched.iter().for_each(|piece| pieces.sizes[piece.0 as usize] += count);
        }
        pieces
    }

    /// `device` must be one that forwards.
    pub fn of(&self, device: DeviceId) -> Piece {
        Piece(self.of_forwarder[(device.0 - self.first_forwarder.0) as usize])
    }

    /// Fills `out` with those that an endpoint's links of the fabric touch, sorted.
    pub fn touched_by(&self, endpoint: &Step, out: &mut Vec<Piece>) {
        out.clear();
        if self.endpoints_forward {
            return out.push(self.of(endpoint.device));
        }
        out.extend(endpoint.links.iter().map(|link| self.of(link.to)));
        out.sort_unstable();
        out.dedup();
    }

    /// How many some endpoint touches.
    pub fn count(&self) -> u32 {
        self.sizes.iter().filter(|size| size.endpoints > 0).count() as u32
    }

    pub fn largest(&self) -> Headcount {
        self.sizes.iter().copied().max().unwrap_or_default()
    }
}

/// Two endpoints with no path between them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Separated(pub DeviceId, pub DeviceId);

/// How the endpoints fall apart even if every device forwards, over scale-up links too.
pub struct Components {
    pub count: usize,
    pub example: Option<Separated>,
}

pub fn components(topology: &Topology, view: View) -> Components {
    let mut joined = UnionFind::<u32>::new(topology.active_devices() as usize);
    let stream = topology.stream(view).for_each_sharer();
    stream.for_each_link(|link| _ = joined.union(link.from.0, link.to.0));
    let mut roots = joined.into_labeling();
    roots.truncate(topology.members.endpoints as usize);
    let apart = roots.iter().position(|&root| root != roots[0]);
    roots.sort_unstable();
    roots.dedup();
    let example = apart.map(|rank| Separated(DeviceId(0), DeviceId(rank as u32)));
    Components { count: roots.len(), example }
}
