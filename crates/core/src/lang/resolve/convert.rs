//! From values to the types that the model holds, with their ranges.

use num_traits::Signed;

use crate::diagnostic::{Diagnostic, words};
use crate::limits;
use crate::syntax::{Dimension, Value, expression};
use crate::units::{Length, Number, Oversubscription, Power, Probability, Rate, Shape, Size, Time};

pub trait FromValue: Sized {
    fn from_value(value: &Value) -> Result<Self, Diagnostic>;
}

fn wrong_type(value: &Value, expected: &str, example: &str) -> Diagnostic {
    let shown = words::clip(&value.to_string(), 40);
    let message = format!("expected {expected}, but {shown} is {}", value.type_name());
    let literal =
        "; a parameter's default is text unless it is wholly a value, so compute with `let`";
    let hint = if matches!(value, Value::Text(_)) { literal } else { "" };
    Diagnostic::error("value::type", message).help(format!("write it like {example}{hint}"))
}

fn amount(value: &Value, dimension: Dimension, example: &str) -> Result<Number, Diagnostic> {
    match value {
        Value::Quantity(amount, found) if found.matches(dimension) => Ok(*amount),
        Value::Quantity(_, Dimension::Plain) => {
            let message = format!("{value} lacks a unit: {} is expected", dimension.name());
            let help = format!("write it in quotes with its unit, like {example}");
            Err(Diagnostic::error("value::missing-unit", message).help(help))
        }
        _ => Err(wrong_type(value, dimension.name(), example)),
    }
}

fn out_of_range(value: &Value, range: &str) -> Diagnostic {
    Diagnostic::error("value::range", format!("{value} is out of range"))
        .help(format!("give {range}"))
}

/// The amount as a whole number of its smallest unit, from `least` to `most`.
fn whole(amount: Number, least: i128, most: i128) -> Option<i128> {
    Some(amount.to_integer()).filter(|n| amount.is_integer() && (least..=most).contains(n))
}

fn is_modest(number: Number) -> bool {
    !number.is_negative() && *number.numer() <= limits::TERM && *number.denom() <= limits::TERM
}

/// A count, which may be 0.
impl FromValue for u32 {
    fn from_value(value: &Value) -> Result<Self, Diagnostic> {
        let &Value::Quantity(count, Dimension::Plain) = value else {
            return Err(wrong_type(value, "a count", "8 or \"gpus / 8\""));
        };
        if !count.is_integer() {
            let message = format!("a count must be whole, but this is {value} ({count})");
            return Err(Diagnostic::error("value::fractional", message)
                .help("choose values that divide, or round with `ceil(...)` or `floor(...)`"));
        }
        if count > i128::from(limits::COUNT).into() {
            let message = format!("{value} is above the largest count, {}", limits::COUNT);
            return Err(Diagnostic::error("limit::count", message).help("build a smaller cluster"));
        }
        let count = u32::try_from(count.to_integer());
        count.map_err(|_| out_of_range(value, "a count that is not negative"))
    }
}

impl FromValue for bool {
    fn from_value(value: &Value) -> Result<Self, Diagnostic> {
        match value {
            Value::Bool(truth) => Ok(*truth),
            _ => Err(wrong_type(value, "a boolean", "#true or \"nodes > 256\"")),
        }
    }
}

impl FromValue for Shape {
    fn from_value(value: &Value) -> Result<Self, Diagnostic> {
        let line = || Shape::new(vec![u32::from_value(value).ok()?]);
        match value {
            Value::Shape(shape) => Ok(shape.clone()),
            _ => line().ok_or_else(|| wrong_type(value, "a shape", "\"4x4x8\"")),
        }
    }
}

impl FromValue for Rate {
    fn from_value(value: &Value) -> Result<Self, Diagnostic> {
        let rate =
            whole(amount(value, Dimension::Rate, "\"400Gbps\"")?, 1, limits::LINK_BITS_PER_SECOND);
        let range = "a whole number of bits per second, above 0 and up to 1Pbps";
        rate.map(|rate| Rate(rate as u128)).ok_or_else(|| out_of_range(value, range))
    }
}

impl FromValue for Time {
    fn from_value(value: &Value) -> Result<Self, Diagnostic> {
        let time = whole(amount(value, Dimension::Time, "\"500ns\"")?, 0, 1000 * limits::TERM);
        let range = "a whole number of picoseconds, from 0 to 1000s";
        time.map(|time| Time(time as u64)).ok_or_else(|| out_of_range(value, range))
    }
}

impl FromValue for Size {
    fn from_value(value: &Value) -> Result<Self, Diagnostic> {
        let bytes = amount(value, Dimension::Size, "\"80GB\"")?.to_integer();
        let size = u64::try_from(bytes).ok().filter(|&bytes| bytes > 0);
        size.map(Size).ok_or_else(|| out_of_range(value, "a size above 0"))
    }
}

/// A plain amount, such as a cost.
impl FromValue for Number {
    fn from_value(value: &Value) -> Result<Self, Diagnostic> {
        let number = Some(amount(value, Dimension::Plain, "12.5")?).filter(|n| is_modest(*n));
        number.ok_or_else(|| out_of_range(value, "a number from 0, of at most 12 digits"))
    }
}

impl FromValue for Power {
    fn from_value(value: &Value) -> Result<Self, Diagnostic> {
        let watts = Some(amount(value, Dimension::Power, "\"1.7kW\"")?).filter(|n| is_modest(*n));
        watts.map(Power).ok_or_else(|| out_of_range(value, "a power from 0, of at most 12 digits"))
    }
}

impl FromValue for Length {
    fn from_value(value: &Value) -> Result<Self, Diagnostic> {
        let metres =
            amount(&expression::length_of_text(value.clone()), Dimension::Length, "\"30m\"")?;
        let fits = is_modest(metres) && metres <= limits::METRES.into();
        let length =
            fits.then(|| Self((metres * i128::from(Self::METRE.0)).round().to_integer() as u64));
        length.ok_or_else(|| out_of_range(value, "a length from 0 to 100km"))
    }
}

impl FromValue for Probability {
    fn from_value(value: &Value) -> Result<Self, Diagnostic> {
        let share = amount(value, Dimension::Plain, "0.001")?;
        let fits = !share.is_negative() && share <= 1.into() && *share.denom() <= 10i128.pow(24);
        fits.then_some(Self(share)).ok_or_else(|| out_of_range(value, "a number from 0 to 1"))
    }
}

impl FromValue for Oversubscription {
    fn from_value(value: &Value) -> Result<Self, Diagnostic> {
        let ratio = amount(value, Dimension::Ratio, "\"3:1\"")?;
        if !ratio.is_positive() || !is_modest(ratio) {
            return Err(out_of_range(value, "a ratio of at least 1:1, such as \"3:1\""));
        }
        if ratio < 1.into() {
            let message = format!("an oversubscription of {} is below 1:1", Self(ratio));
            let help = format!("it is down over up: did you mean \"{}\"?", Self(ratio.recip()));
            return Err(Diagnostic::error("value::range", message).help(help));
        }
        Ok(Self(ratio))
    }
}
