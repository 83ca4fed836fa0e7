//! The values that expressions compute.

use std::fmt;
use std::sync::Arc;

use crate::units::{Number, Shape, decimal};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Value {
    Quantity(Number, Dimension),
    Bool(bool),
    Shape(Shape),
    Text(Arc<str>),
}

/// What an amount measures: bits per second, picoseconds, bytes, watts or metres.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dimension {
    Plain,
    /// A plain number that was written as `3:1`.
    Ratio,
    Rate,
    Time,
    Size,
    Power,
    Length,
}

impl Dimension {
    pub fn is_number(self) -> bool {
        matches!(self, Self::Plain | Self::Ratio)
    }

    pub fn matches(self, other: Self) -> bool {
        self == other || self.is_number() && other.is_number()
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Plain => "a number",
            Self::Ratio => "a ratio",
            Self::Rate => "a rate",
            Self::Time => "a time",
            Self::Size => "a size",
            Self::Power => "a power",
            Self::Length => "a length",
        }
    }
}

impl Value {
    pub fn number(amount: impl Into<Number>) -> Self {
        Self::Quantity(amount.into(), Dimension::Plain)
    }

    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Quantity(_, dimension) => dimension.name(),
            Self::Bool(_) => "a boolean",
            Self::Shape(_) => "a shape",
            Self::Text(_) => "text",
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        use num_traits::CheckedDiv;
        match self {
            Self::Quantity(amount, dimension) => {
                let (scale, unit) = match dimension {
                    Dimension::Plain => (1, ""),
                    Dimension::Ratio => (1, ":1"),
                    Dimension::Rate => (1_000_000_000, "Gbps"),
                    Dimension::Time => (1000, "ns"),
                    Dimension::Size => (1_000_000_000, "GB"),
                    Dimension::Power => (1, "W"),
                    Dimension::Length => (1, "m"),
                };
                let scaled = amount.checked_div(&scale.into()).unwrap_or_default();
                write!(f, "{}{unit}", decimal(scaled, 12))
            }
            Self::Bool(value) => value.fmt(f),
            Self::Shape(shape) => shape.fmt(f),
            Self::Text(text) => f.write_str(text),
        }
    }
}
