//! HyperX: switches on a grid, each linked to all others along every axis.

use super::{Neighbour, Pattern, Shape};
use crate::diagnostic::Spanned;
use crate::plan::torus::axis_name;
use crate::units;

pub struct HyperX(pub Spanned<units::Shape>);

impl Pattern for HyperX {
    fn shape(&self) -> Shape {
        let axes = || self.0.value.axes().iter().enumerate();
        Shape {
            kind: "hyperx",
            span: self.0.span,
            digits: axes().map(|(axis, &length)| (axis_name(axis), length)).collect(),
            tiers: axes().map(|(axis, &length)| (axis_name(axis), length - 1)).collect(),
            diameter: axes().filter(|(_, length)| **length > 1).count() as u32,
        }
    }

    fn neighbours(&self, switch: u32, visit: &mut dyn FnMut(Neighbour)) {
        let (mut stride, mut places_before) = (1, 0);
        for (tier, &length) in self.0.value.axes().iter().enumerate() {
            let here = switch / stride % length;
            for other in (0..length).filter(|&other| other != here) {
                let place_there = places_before + here - u32::from(here > other);
                let switch = switch - here * stride + other * stride;
                visit(Neighbour { switch, tier, place_there });
            }
            stride *= length;
            places_before += length - 1;
        }
    }
}
