//! Rational numbers, read from and written as decimal text.

use num_traits::{CheckedDiv, CheckedMul};

pub type Number = num_rational::Ratio<i128>;

/// Reads `12`, `-0.5`, `1_000` or `1e-4` exactly. `None` if it is no number or does not fit.
pub fn parse_decimal(text: &str) -> Option<Number> {
    let text = text.replace('_', "");
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((&text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = Number::from_integer(format!("{whole}{fraction}").parse().ok()?);
    let shift = exponent.parse::<i32>().ok()?.checked_sub(fraction.len().try_into().ok()?)?;
    let scale = Number::from_integer(10i128.checked_pow(shift.unsigned_abs())?);
    if shift < 0 { digits.checked_div(&scale) } else { digits.checked_mul(&scale) }
}

/// Writes `number` rounded to at most `places` decimals, with no trailing zeros.
pub fn decimal(number: Number, places: u32) -> String {
    let scale = |places| number.checked_mul(&10i128.checked_pow(places)?.into());
    let fitting = (0..=places).rev().find_map(|places| Some((scale(places)?, places as usize)));
    let (scaled, places) = fitting.unwrap_or((number, 0));
    let rounded = scaled.round().to_integer();
    let digits = format!("{:0>width$}", rounded.unsigned_abs(), width = places + 1);
    let (whole, fraction) = digits.split_at(digits.len() - places);
    let sign = if rounded < 0 { "-" } else { "" };
    match fraction.trim_end_matches('0') {
        "" => format!("{sign}{whole}"),
        fraction => format!("{sign}{whole}.{fraction}"),
    }
}

/// An estimate to three digits, or to all those before the point.
pub fn significant(number: f64) -> String {
    let places = if number > 0.0 { (2.0 - number.log10().floor()).clamp(0.0, 15.0) } else { 0.0 };
    format!("{number:.*}", places as usize)
}

/// For formats whose numbers are floats.
pub fn to_f64(number: Number) -> f64 {
    *number.numer() as f64 / *number.denom() as f64
}

/// Where each of some lengths starts, if they are laid end to end from 0.
pub fn starts(lengths: impl Iterator<Item = u32>) -> impl Iterator<Item = u32> {
    lengths.scan(0, |next, length| Some(std::mem::replace(next, *next + length)))
}

/// The divisors of `n`, ascending.
pub fn divisors(n: u64) -> Vec<u64> {
    let small = (1..=n.isqrt()).filter(|d| n.is_multiple_of(*d));
    let mut all: Vec<u64> = small.flat_map(|d| [d, n / d]).collect();
    all.sort_unstable();
    all.dedup();
    all
}

/// The largest `n` up to `most` that `fits`, or 0. If something below a fitting `n` does not fit,
/// the result still fits and the next number does not.
pub fn largest(most: u64, mut fits: impl FnMut(u64) -> bool) -> u64 {
    let (mut low, mut high) = (0, most);
    while low < high {
        let middle = (low + high).div_ceil(2);
        if fits(middle) { low = middle } else { high = middle - 1 }
    }
    low
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decimals_are_read_exactly() {
        assert_eq!(parse_decimal("0.1"), Some(Number::new(1, 10)));
        assert_eq!(parse_decimal("-1_000.5e-2"), Some(Number::new(-2001, 200)));
        assert_eq!(parse_decimal("1e999"), None);
    }

    #[test]
    fn decimals_are_rounded_and_trimmed() {
        assert_eq!(decimal(Number::new(16, 15), 3), "1.067");
        assert_eq!(decimal(Number::new(1, 40_000), 9), "0.000025");
        assert_eq!(decimal(Number::new(-5, 2), 30), "-2.5");
        assert_eq!(decimal(i128::MAX.into(), 3), i128::MAX.to_string());
    }
}
