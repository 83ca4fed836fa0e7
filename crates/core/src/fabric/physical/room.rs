//! Where racks stand, and how far a cable runs between two devices.

use std::sync::Arc;

use super::devices::Devices;
use crate::diagnostic::Spanned;
use crate::model::{Floor, RackType};
use crate::units::{Amount, Length};

/// EIA-310's 1.75 inches.
const UNIT: Length = Length(44_450);

pub struct Rack {
    pub kind: Arc<RackType>,
    /// Hosts from the bottom up, and then switches from the top down.
    pub devices: Vec<u32>,
    /// The `per-rack=` that filled it.
    pub stated: Option<Spanned<u32>>,
    pub pod: Option<u32>,
    pub site: Site,
    /// At the final size, with the modules and cable ends in it.
    pub watts: Amount,
}

impl Rack {
    pub fn is_built(&self, devices: &Devices) -> bool {
        self.devices.iter().any(|&device| devices.is_built(device))
    }
}

/// Each counts from 0, within the one before.
#[derive(Clone, Copy, Default)]
pub struct Site {
    pub hall: u32,
    pub row: u32,
    pub slot: u32,
}

/// Where a device is mounted.
#[derive(Clone, Copy, Default)]
pub struct Spot {
    pub rack: u32,
    /// Its lowest, from 1.
    pub unit: u32,
}

pub struct Room {
    /// Row by row.
    pub racks: Vec<Rack>,
    /// By device.
    pub spots: Vec<Spot>,
    pub has_halls: bool,
}

impl Room {
    /// Such as `r02-11`, or `h1-r02-11` where there are halls.
    pub fn rack_name(&self, rack: u32) -> String {
        let Site { hall, row, slot } = self.racks[rack as usize].site;
        let name = format!("r{:02}-{:02}", row + 1, slot + 1);
        if self.has_halls { format!("h{}-{name}", hall + 1) } else { name }
    }

    /// Between racks a cable climbs to a tray on top of them, and follows the rows and the aisles.
    /// Between halls it passes the first rack of each.
    pub fn run(&self, floor: &Floor, devices: [u32; 2]) -> Length {
        let spots @ [a, b] = devices.map(|device| self.spots[device as usize]);
        if a.rack == b.rack {
            return Length(u64::from(a.unit.abs_diff(b.unit)) * UNIT.0 + floor.slack.0);
        }
        let rack = |spot: Spot| &self.racks[spot.rack as usize];
        let climb =
            spots.map(|spot| u64::from(rack(spot).kind.units.value + 1 - spot.unit) * UNIT.0);
        let [a, b] = spots.map(|spot| rack(spot).site);
        let (slots, rows) = match a.hall == b.hall {
            true => (a.slot.abs_diff(b.slot), a.row.abs_diff(b.row)),
            false => (a.slot + b.slot, a.row + b.row),
        };
        let halls =
            floor.halls.map_or(0, |halls| u64::from(a.hall.abs_diff(b.hall)) * halls.distance.0);
        let across = u64::from(slots) * floor.rack_width.0 + u64::from(rows) * floor.row_pitch.0;
        Length(climb[0] + climb[1] + across + halls + floor.slack.0)
    }
}

/// Gives racks their sites, filling each row and then each hall.
pub fn line_up(racks: &mut [Rack], floor: &Floor) {
    let (mut next, mut pod, mut pods_in_hall) = (Site::default(), None, 0);
    for rack in racks {
        if next.slot == floor.racks_per_row {
            next = Site { row: next.row + 1, slot: 0, ..next };
        }
        let starts_pod = rack.pod.is_some() && rack.pod != pod;
        let is_full = floor.halls.is_some_and(|halls| {
            halls.rows == Some(next.row) || starts_pod && halls.pods == Some(pods_in_hall)
        });
        if is_full {
            (next, pods_in_hall) = (Site { hall: next.hall + 1, row: 0, slot: 0 }, 0);
        }
        if starts_pod {
            (pod, pods_in_hall) = (rack.pod, pods_in_hall + 1);
        }
        rack.site = next;
        next.slot += 1;
    }
}
