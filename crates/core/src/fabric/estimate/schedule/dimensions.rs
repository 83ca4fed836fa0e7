//! On a torus or mesh: rings in both directions along one axis after another.
//!
//! The first axis carries the most, so the buffer is cut into parts that each start on another
//! axis, and the parts are sized to load the axes evenly.

use super::{Phase, Scheduler, Steps, Unfit};
use crate::topology::{DeviceId, Grid};

const NEEDS_A_BOX: Unfit = Unfit::Needs("a torus or mesh in which each group fills a box");
const BALANCING_ROUNDS: usize = 400;

/// A group's extent along one axis.
#[derive(Clone, PartialEq)]
struct Side {
    axis: usize,
    /// Ascending.
    places: Vec<u32>,
    /// How much faster it is than a single link in one direction.
    speed: f64,
}

impl Scheduler<'_> {
    pub(super) fn dimensions(&self) -> Result<Phase, Unfit> {
        let grids = self.network.fabric.topology.grids();
        let (mut phase, laps) = (Phase::default(), self.laps());
        // Most groups have the same shape as the one before.
        let (mut known_shape, mut bytes) = (Vec::new(), Vec::new());
        for team in self.teams.members() {
            let mut team = team.to_vec();
            team.sort_unstable();
            let team_grid = grids[..grids.partition_point(|(first, _)| *first <= team[0])].last();
            let &(first, grid) = team_grid.ok_or(NEEDS_A_BOX)?;
            let chips: Vec<DeviceId> = team.iter().map(|rank| DeviceId(rank - first)).collect();
            let pieces = |rank: u32| self.network.gate(rank).pieces;
            if team.iter().any(|&rank| !self.network.meet(pieces(team[0]), pieces(rank))) {
                return Err(NEEDS_A_BOX);
            }
            let sides = sides(grid, &chips).ok_or(NEEDS_A_BOX)?;
            let shape: Vec<_> =
                sides.iter().map(|side| (side.places.len() as f64, side.speed)).collect();
            if shape != known_shape {
                (bytes, known_shape) = (bytes_by_axis(&shape), shape);
            }
            for (side, bytes) in sides.iter().zip(&bytes) {
                for &chip in &chips {
                    let next = next_along(grid, side, chip, &chips);
                    phase.fabric.send(first + chip.0, first + next.0, laps * bytes / 2.0);
                    phase.fabric.send(first + next.0, first + chip.0, laps * bytes / 2.0);
                }
            }
            let fabric =
                laps * sides.iter().map(|side| side.places.len() as f64 - 1.0).sum::<f64>();
            let (depth, copied) = (sides.len() as f64, 1.0 / team.len() as f64);
            phase.steps.raise_to(Steps { fabric, depth, copied, ..Steps::round() });
        }
        Ok(phase)
    }
}

/// The axes along which the chips differ, if they are all the chips at those places.
fn sides(grid: &Grid, chips: &[DeviceId]) -> Option<Vec<Side>> {
    let side = |axis: usize| {
        let mut places: Vec<u32> =
            chips.iter().map(|&chip| grid.strides[axis].coordinate(chip)).collect();
        places.sort_unstable();
        places.dedup();
        let gap = places.get(1)? - places[0];
        let is_closed =
            grid.axes[axis].wraps && gap * places.len() as u32 == grid.axes[axis].length;
        // Groups that skip places share the links with those in between.
        Some(Side { axis, places, speed: if is_closed { 2.0 } else { 1.0 } / f64::from(gap) })
    };
    let sides: Vec<Side> = (0..grid.axes.len()).filter_map(side).collect();
    let in_grid: u32 = grid.axes.iter().map(|axis| axis.length).product();
    let is_full = sides.iter().map(|side| side.places.len()).product::<usize>() == chips.len();
    (is_full && chips.iter().all(|chip| chip.0 < in_grid)).then_some(sides)
}

/// The next chip of the ring, which follows a twisted link where that stays in the group.
fn next_along(grid: &Grid, side: &Side, chip: DeviceId, chips: &[DeviceId]) -> DeviceId {
    let strides = grid.strides[side.axis];
    let later = side.places.partition_point(|&place| place <= strides.coordinate(chip));
    match side.places.get(later) {
        Some(&place) => strides.moved(chip, place),
        None => Some(grid.round_the_end(chip, side.axis, side.places[0]))
            .filter(|next| side.places.len() > 2 && chips.binary_search(next).is_ok())
            .unwrap_or(strides.moved(chip, side.places[0])),
    }
}

/// What a chip sends along each axis in one lap. `shape` has each axis's length and speed.
fn bytes_by_axis(shape: &[(f64, f64)]) -> Vec<f64> {
    let axes = shape.len();
    let starting_on = |first: usize| {
        let (mut bytes, mut left) = (vec![0.0; axes], 1.0);
        for axis in (first..axes).chain(0..first) {
            bytes[axis] = left * (1.0 - 1.0 / shape[axis].0);
            left /= shape[axis].0;
        }
        bytes
    };
    let orders: Vec<Vec<f64>> = (0..axes).map(starting_on).collect();
    let (mut parts, mut bytes) = (vec![1.0 / axes as f64; axes], Vec::<f64>::new());
    for _ in 0..BALANCING_ROUNDS {
        let on_axis =
            |axis: usize| orders.iter().zip(&parts).map(|(order, part)| part * order[axis]).sum();
        bytes = (0..axes).map(on_axis).collect();
        (0..axes).for_each(|axis| parts[axis] *= (shape[axis].1 / bytes[axis]).sqrt());
        let total: f64 = parts.iter().sum();
        parts.iter_mut().for_each(|part| *part /= total);
    }
    bytes
}
