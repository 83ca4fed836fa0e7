//! Money and watts, in fixed point, so that any number of them add up exactly and quickly.

use derive_more::{Add, AddAssign, Display, Sub, Sum};

use super::{Length, Number, Power, decimal, to_f64};

/// The language gives a price or a power at most twelve decimals.
const ONE: i128 = 1_000_000_000_000;

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Add,
    AddAssign,
    Sub,
    Sum,
    Display,
)]
#[display("{}", decimal(self.number(), 12))]
pub struct Amount(i128);

impl Amount {
    pub const ZERO: Self = Self(0);

    pub fn number(self) -> Number {
        Number::new(self.0, ONE)
    }

    pub fn to_f64(self) -> f64 {
        to_f64(self.number())
    }

    pub fn times(self, count: impl Into<u64>) -> Self {
        Self(self.0 * i128::from(count.into()))
    }

    pub fn divided(self, parts: u64) -> Self {
        Self(self.0 / i128::from(parts))
    }

    /// Of an amount for each metre.
    pub fn over(self, length: Length) -> Self {
        self.times(length.0).divided(Length::METRE.0)
    }

    /// Of watts.
    pub fn in_kilowatts(self) -> String {
        format!("{} kW", decimal(self.number() / 1000, 3))
    }
}

impl From<Number> for Amount {
    fn from(number: Number) -> Self {
        Self((number * ONE).round().to_integer())
    }
}

impl From<Power> for Amount {
    fn from(power: Power) -> Self {
        power.0.into()
    }
}
