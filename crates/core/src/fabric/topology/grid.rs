//! Where the endpoints of a torus or mesh lie. A host's chips form a box, and have consecutive ids.

use super::DeviceId;

/// One axis of a torus or mesh.
#[derive(Clone, Copy, Debug, serde::Serialize)]
#[non_exhaustive]
pub struct Axis {
    /// Its number of places.
    pub length: u32,
    /// Whether its last place is linked to its first.
    pub wraps: bool,
    /// Whether that link also moves half way along each longer axis.
    pub twisted: bool,
}

impl Axis {
    pub(crate) fn ends_in_words(self) -> &'static str {
        match self {
            Self { twisted: true, .. } => "twisted",
            Self { wraps: true, .. } => "wrapped",
            _ => "open",
        }
    }

    /// The linked pairs along this axis, in a grid of `endpoints`.
    pub(crate) fn pairs(self, endpoints: u32) -> u32 {
        endpoints / self.length * (self.length - u32::from(!self.wraps))
    }
}

/// How ids advance along one axis.
#[derive(Clone, Copy)]
pub struct Strides {
    pub chips_in_box: u32,
    pub chip_step: u32,
    pub boxes: u32,
    pub box_step: u32,
}

impl Strides {
    pub fn coordinate(self, endpoint: DeviceId) -> u32 {
        let nth_box = endpoint.0 / self.box_step % self.boxes;
        match self.chips_in_box {
            1 => nth_box,
            chips => nth_box * chips + endpoint.0 / self.chip_step % chips,
        }
    }

    /// The endpoint that differs from this one only in having that coordinate.
    pub fn moved(self, endpoint: DeviceId, coordinate: u32) -> DeviceId {
        DeviceId(endpoint.0 - self.offset(self.coordinate(endpoint)) + self.offset(coordinate))
    }

    /// What a coordinate adds to an id.
    pub fn offset(self, coordinate: u32) -> u32 {
        coordinate / self.chips_in_box * self.box_step
            + coordinate % self.chips_in_box * self.chip_step
    }
}

/// Each axis has the tier of its index.
#[derive(Clone)]
pub struct Grid {
    pub axes: Vec<Axis>,
    pub strides: Vec<Strides>,
}

impl Grid {
    /// Whether each endpoint's id is its `position`.
    pub fn is_in_id_order(&self) -> bool {
        self.strides.iter().all(|strides| strides.chips_in_box == 1)
    }

    pub fn is_twisted(&self) -> bool {
        self.axes.iter().any(|axis| axis.twisted)
    }

    /// The chip at `place` on an axis that a link round that axis leads to.
    pub fn round_the_end(&self, from: DeviceId, index: usize, place: u32) -> DeviceId {
        let Self { axes, strides } = self;
        let long_axes =
            axes.iter().zip(strides).filter(|(long, _)| axes[index].twisted && !long.twisted);
        long_axes.fold(strides[index].moved(from, place), |id, (long, step)| {
            step.moved(id, (step.coordinate(from) + long.length / 2) % long.length)
        })
    }

    /// An endpoint's place where the first axis varies fastest.
    pub fn position(&self, endpoint: DeviceId) -> u32 {
        let outermost_first = self.axes.iter().zip(&self.strides).rev();
        outermost_first.fold(0, |position, (axis, strides)| {
            position * axis.length + strides.coordinate(endpoint)
        })
    }
}
