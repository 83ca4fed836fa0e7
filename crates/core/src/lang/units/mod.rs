//! Exact numbers and quantities. No float decides a count or reaches a link list.

mod amount;
mod hostlist;
mod id_set;
mod index;
mod names;
mod number;
mod pci;
mod shape;
mod tally;
mod worded;

use std::fmt;

use derive_more::{Add, AddAssign, Display, Sum};

pub use amount::Amount;
pub use hostlist::Hostlist;
pub use id_set::IdSet;
pub(crate) use index::index_type;
pub use names::{Fields, fold_names, is_plain_name, natural_order, split_number};
pub use number::{Number, decimal, divisors, largest, parse_decimal, significant, starts, to_f64};
pub use pci::{LinkLayer, PCIE_GENERATIONS, Pci, PciId, PciPattern, Vendor};
pub use shape::Shape;
pub use tally::{tally, usual};
pub(crate) use worded::worded;

/// A one-way rate in bits per second. Wide enough for the sum over any cluster.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Add, AddAssign, Sum,
)]
pub struct Rate(pub(crate) u128);

/// A duration in picoseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Display)]
#[display("{}ns", decimal(self.nanoseconds(), 3))]
pub struct Time(pub u64);

/// A size in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Display)]
#[display("{}GiB", decimal(Number::new(self.0.into(), 1 << 30), 1))]
pub struct Size(pub u64);

/// A power in watts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Power(pub Number);

/// A length in micrometres.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Display)]
#[display("{}m", decimal(self.metres(), 6))]
pub struct Length(pub u64);

/// Down rate over up rate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Oversubscription(pub Number);

/// A number from 0 to 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Display)]
#[display("{}", decimal(self.0, 30))]
pub struct Probability(pub Number);

/// A measured value, which is exact or else an upper bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Figure<T> {
    pub value: T,
    pub is_exact: bool,
}

impl<T> Figure<T> {
    pub fn exact(value: T) -> Self {
        Self { value, is_exact: true }
    }

    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> Figure<U> {
        Figure { value: convert(self.value), is_exact: self.is_exact }
    }

    pub fn at_most(value: T) -> Self {
        Self { value, is_exact: false }
    }
}

impl Oversubscription {
    /// `None` where nothing leads up.
    pub fn of(down: Rate, up: Rate) -> Option<Self> {
        (up.0 > 0).then(|| Self(down.number() / up.number()))
    }
}

impl Rate {
    /// Its exact value.
    pub fn bits_per_second(self) -> u128 {
        self.0
    }

    /// The nearest float to its value in Gb/s.
    pub fn gigabits_per_second(self) -> f64 {
        to_f64(self.gbps())
    }

    pub(crate) fn bytes_per_second(self) -> f64 {
        // Converting from 64 bits is several times faster, and every link's rate fits.
        u64::try_from(self.0).map_or_else(|_| self.0 as f64, |bits| bits as f64) / 8.0
    }

    pub(crate) const GBPS: Rate = Rate(1_000_000_000);

    pub(crate) fn times(self, links: impl Into<u64>) -> Rate {
        Rate(self.0 * u128::from(links.into()))
    }

    pub(crate) fn number(self) -> Number {
        Number::from_integer(self.0 as i128)
    }

    pub(crate) fn gbps(self) -> Number {
        self.number() / Rate::GBPS.number()
    }
}

/// As a number of Gb/s.
impl serde::Serialize for Rate {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0.is_multiple_of(Rate::GBPS.0) {
            true => serializer.serialize_u64((self.0 / Rate::GBPS.0) as u64),
            false => serializer.serialize_f64(self.gigabits_per_second()),
        }
    }
}

impl Time {
    pub fn seconds(self) -> f64 {
        self.0 as f64 / 1e12
    }

    pub fn nanoseconds(self) -> Number {
        Number::new(self.0.into(), 1000)
    }
}

impl Length {
    pub const METRE: Self = Self(1_000_000);

    pub fn metres(self) -> Number {
        Number::new(self.0.into(), Self::METRE.0.into())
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

impl fmt::Display for Oversubscription {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            ratio if ratio >= 1.into() || ratio == 0.into() => write!(f, "{}:1", decimal(ratio, 3)),
            ratio => write!(f, "1:{}", decimal(ratio.recip(), 3)),
        }
    }
}

/// Spells an estimated time in the unit that suits it.
pub fn duration(seconds: f64) -> String {
    match seconds {
        ..0.9995e-3 => format!("{} us", significant(seconds * 1e6)),
        ..0.9995 => format!("{} ms", significant(seconds * 1e3)),
        _ => format!("{} s", significant(seconds)),
    }
}

/// Spells a size exactly, in the largest unit that divides it.
pub fn exact_size(bytes: u64) -> String {
    let units = [
        (1 << 40, "TiB"),
        (1 << 30, "GiB"),
        (1_000_000_000, "GB"),
        (1 << 20, "MiB"),
        (1_000_000, "MB"),
        (1 << 10, "KiB"),
    ];
    let (unit, name) =
        units.into_iter().find(|&(unit, _)| bytes.is_multiple_of(unit)).unwrap_or((1, "B"));
    format!("{}{name}", bytes / unit)
}

/// In MB/s.
pub fn megabytes(rate: Rate) -> u64 {
    (rate.0 / 8_000_000) as u64
}

/// Spells a rate that is given in MB/s.
pub fn gigabytes(megabytes: impl Into<u64>) -> String {
    let tenths = (megabytes.into() + 50) / 100;
    match tenths % 10 {
        0 => format!("{}GB/s", tenths / 10),
        tenth => format!("{}.{tenth}GB/s", tenths / 10),
    }
}
