//! Links: bundles of parallel cables between two devices.

use super::{CableId, ClassId, DeviceId};
use crate::model::LinkQuality;
use crate::units::Rate;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LinkClass {
    /// The tier that counts such links; `None` for scale-up links.
    pub tier: Option<usize>,
    pub quality: LinkQuality,
}

/// Where a link's first cable ends; its other cables take the lanes that follow.
#[derive(Clone, Copy, Debug)]
pub struct End {
    pub device: DeviceId,
    /// At a NIC this counts the host's ports. At a switch, `Switches::port` turns it into a port.
    pub lane: u32,
}

impl DeviceId {
    pub(crate) fn lane(self, lane: u32) -> End {
        End { device: self, lane }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Link {
    /// The endpoint, or of two endpoints or two switches the one with the lower id.
    pub from: DeviceId,
    pub to: DeviceId,
    pub from_lane: u32,
    pub to_lane: u32,
    pub cables: u32,
    pub class: ClassId,
    /// Of each cable.
    pub rate: Rate,
    /// How many accelerators share the NIC.
    pub sharers: u32,
    /// Whether the cable is listed again, for a further one of those. Only a stream
    /// `for_each_sharer` holds such links.
    pub is_repeat: bool,
}

impl Link {
    pub fn new(from: End, to: End, cables: u32, class: ClassId, rate: Rate) -> Self {
        Self {
            from: from.device,
            to: to.device,
            from_lane: from.lane,
            to_lane: to.lane,
            cables,
            class,
            rate,
            sharers: 1,
            is_repeat: false,
        }
    }

    pub fn cable(&self, nth: u32) -> CableId {
        CableId { from: self.from, to: self.to, class: self.class, lane: self.from_lane + nth }
    }

    #[inline]
    pub fn total_rate(&self) -> Rate {
        if self.cables == 1 { self.rate } else { self.rate.times(self.cables) }
    }

    /// The part of the cables' rate that belongs to the device that lists them.
    #[inline]
    pub fn own_rate(&self) -> Rate {
        match self.sharers {
            1 => self.total_rate(),
            sharers => Rate((self.total_rate().0 / u128::from(sharers)).max(1)),
        }
    }
}
