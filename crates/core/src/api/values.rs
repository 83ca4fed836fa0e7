//! Reads values as the language spells them. An error says what to write.

use crate::resolve::{FromValue, constant};
use crate::syntax::Value;
pub use crate::units::Number;
use crate::units::{Probability, Size, Time, to_f64};

fn read<T: FromValue>(text: &str) -> Option<T> {
    T::from_value(&constant(text).ok()?).ok()
}

/// A whole number, or a size with a unit.
pub fn bytes(text: &str) -> Result<u64, &'static str> {
    let with_unit = || read::<Size>(text).map(|size| size.0);
    text.trim().parse().ok().or_else(with_unit).ok_or("give bytes, or a size such as 64MiB or 1GB")
}

/// A time.
pub fn seconds(text: &str) -> Result<f64, &'static str> {
    read(text).map(Time::seconds).ok_or("give a time with its unit, such as 3us")
}

/// A number from 0 to 1.
pub fn share(text: &str) -> Option<f64> {
    read::<Probability>(text).map(|share| to_f64(share.0))
}

/// An oversubscription.
pub fn ratio(text: &str) -> Result<Number, &'static str> {
    let is_plain =
        |ratio: Number| (1..=1_000_000).contains(ratio.numer()) && *ratio.denom() <= 1_000_000;
    match constant(text) {
        Ok(Value::Quantity(ratio, unit)) if unit.is_number() && is_plain(ratio) => Ok(ratio),
        _ => Err("write a ratio such as 3:1"),
    }
}
