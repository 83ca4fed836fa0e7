//! Shapes such as `4x4x8`.

use crate::limits;

/// The lengths of a grid's axes. Each is at least 1, and their product at most `limits::COUNT`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, derive_more::Display)]
#[display("{}", Vec::from_iter(self.0.iter().map(u32::to_string)).join("x"))]
pub struct Shape(Vec<u32>);

impl Shape {
    pub fn new(axes: Vec<u32>) -> Option<Self> {
        let volume = axes.iter().try_fold(1u32, |product, &axis| product.checked_mul(axis))?;
        let fits = (1..=limits::COUNT).contains(&volume) && axes.len() <= limits::AXES;
        fits.then_some(Self(axes))
    }

    pub fn parse(text: &str) -> Option<Self> {
        Self::new(text.split(['x', '×']).map(|axis| axis.parse().ok()).collect::<Option<_>>()?)
    }

    pub fn axes(&self) -> &[u32] {
        &self.0
    }

    pub fn volume(&self) -> u32 {
        self.0.iter().product()
    }
}
