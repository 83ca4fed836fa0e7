//! Exact numbers and quantities. No float decides a count or reaches a link list.

mod hostlist;
mod id_set;
mod number;
mod pci;
mod shape;

use std::fmt;

pub use hostlist::Hostlist;
pub use id_set::IdSet;
pub use number::{Number, decimal, divisors, parse_decimal, to_f64};
pub use pci::{Pci, PciPattern, Vendor};
pub use shape::Shape;

/// A one-way rate in bits per second. Wide enough for the sum over any cluster.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Rate(pub u128);

/// A duration in picoseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(pub u64);

/// A size in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Size(pub u64);

/// A power in watts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Power(pub Number);

/// Down rate over up rate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Oversubscription(pub Number);

/// A number from 0 to 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Probability(pub Number);

impl Rate {
    pub const GBPS: Rate = Rate(1_000_000_000);

    pub fn times(self, links: impl Into<u64>) -> Rate {
        Rate(self.0 * u128::from(links.into()))
    }

    pub fn number(self) -> Number {
        Number::from_integer(self.0 as i128)
    }

    pub fn gbps(self) -> Number {
        self.number() / Rate::GBPS.number()
    }
}

impl std::ops::Add for Rate {
    type Output = Rate;

    fn add(self, other: Rate) -> Rate {
        Rate(self.0 + other.0)
    }
}

impl std::iter::Sum for Rate {
    fn sum<I: Iterator<Item = Rate>>(rates: I) -> Rate {
        Rate(rates.map(|rate| rate.0).sum())
    }
}

impl Time {
    pub fn nanoseconds(self) -> Number {
        Number::new(self.0.into(), 1000)
    }
}

/// Exact, in a spelling that the language reads back.
impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.gbps() {
            gbps if gbps >= 10_000.into() => write!(f, "{}Tbps", decimal(gbps / 1000, 12)),
            gbps => write!(f, "{}Gbps", decimal(gbps, 9)),
        }
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}ns", decimal(self.nanoseconds(), 3))
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}GiB", decimal(Number::new(self.0.into(), 1 << 30), 1))
    }
}

impl fmt::Display for Oversubscription {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            ratio if ratio >= 1.into() || ratio == 0.into() => write!(f, "{}:1", decimal(ratio, 3)),
            ratio => write!(f, "1:{}", decimal(ratio.recip(), 3)),
        }
    }
}

impl fmt::Display for Probability {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&decimal(self.0, 30))
    }
}
