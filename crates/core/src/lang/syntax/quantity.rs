//! Units, and the spellings of them that are refused as ambiguous.

use num_traits::CheckedMul;

use super::{Dimension, Value};
use crate::diagnostic::{Diagnostic, words};
use crate::units::{Number, parse_decimal};

pub fn number(digits: &str) -> Result<Number, Diagnostic> {
    parse_decimal(digits).ok_or_else(|| out_of_range(digits))
}

pub fn quantity(digits: &str, unit: &str) -> Result<Value, Diagnostic> {
    let (scale, dimension) = match meaning(unit) {
        Some(Meaning::Clear(scale, Dimension::Length)) => {
            (Number::new(scale, 1_000_000), Dimension::Length)
        }
        Some(Meaning::Clear(scale, dimension)) => (Number::from(scale), dimension),
        Some(Meaning::BitsOrBytes { bits, bytes }) => {
            let message = format!("`{digits}{unit}` may be bits or bytes");
            let help = match bits {
                Some(bits) => {
                    format!("write `{digits}{bits}` for bits or `{digits}{bytes}` for bytes")
                }
                None => {
                    format!("write `{digits}{bytes}` for a size, or a rate such as `{digits}Gbps`")
                }
            };
            return Err(Diagnostic::error("value::ambiguous-unit", message).help(help));
        }
        None => {
            let known =
                ["G", "Gbps", "Gb/s", "Tbps", "GB/s", "GiB/s", "ns", "us", "ms", "GB", "GiB", "W"];
            let message = format!("unknown unit {}", words::quote(unit));
            // Any letter is one edit from any other.
            let is_guessable = unit.len() > 1 || unit == "g";
            let help = if is_guessable {
                words::suggest(unit, known)
            } else {
                "write a count in full, or give a unit such as Gbps or ns".to_owned()
            };
            return Err(Diagnostic::error("value::unit", message).help(help));
        }
    };
    let amount = number(digits)?.checked_mul(&scale).ok_or_else(|| out_of_range(digits))?;
    Ok(Value::Quantity(amount, dimension))
}

pub fn is_unit(word: &str) -> bool {
    meaning(word).is_some()
}

fn out_of_range(digits: &str) -> Diagnostic {
    Diagnostic::error("value::overflow", format!("{} is out of range", words::quote(digits)))
        .help("numbers are exact, and hold about 38 digits")
}

enum Meaning {
    /// The scale of a length is in micrometres.
    Clear(i128, Dimension),
    BitsOrBytes {
        bits: Option<String>,
        bytes: String,
    },
}

fn meaning(unit: &str) -> Option<Meaning> {
    let (scale, dimension) = match unit {
        "ps" => (1, Dimension::Time),
        "ns" => (1_000, Dimension::Time),
        "us" | "µs" | "μs" => (1_000_000, Dimension::Time),
        "ms" => (1_000_000_000, Dimension::Time),
        "s" => (1_000_000_000_000, Dimension::Time),
        "W" => (1, Dimension::Power),
        "kW" => (1_000, Dimension::Power),
        "MW" => (1_000_000, Dimension::Power),
        "M" => (1_000_000, Dimension::Rate),
        "G" => (1_000_000_000, Dimension::Rate),
        "T" => (1_000_000_000_000, Dimension::Rate),
        "mm" => (1_000, Dimension::Length),
        "cm" => (10_000, Dimension::Length),
        "ft" => (304_800, Dimension::Length),
        "m" => (1_000_000, Dimension::Length),
        "km" => (1_000_000_000, Dimension::Length),
        _ => return data_unit(unit),
    };
    Some(Meaning::Clear(scale, dimension))
}

/// A prefix, `b` or `B`, and for a rate `ps` or `/s`.
fn data_unit(unit: &str) -> Option<Meaning> {
    let (prefix, rest) = unit.split_at(unit.find(['b', 'B'])?);
    let (letter, binary) = match prefix.strip_suffix(['i', 'I']) {
        Some(letter) => (letter.to_uppercase(), true),
        None => (prefix.to_uppercase(), false),
    };
    let power = ["", "K", "M", "G", "T", "P"].iter().position(|known| *known == letter)?;
    let scale = if binary { 1024i128 } else { 1000 }.pow(power as u32);
    let tidy = format!("{letter}{}", if binary { "i" } else { "" });
    // Someone who writes the prefix in lower case may have lowered the B too.
    let cased = prefix == tidy || prefix == "k";
    Some(match rest {
        "bps" | "bit/s" | "bits/s" | "bit/sec" => Meaning::Clear(scale, Dimension::Rate),
        "b/s" | "b/sec" if cased => Meaning::Clear(scale, Dimension::Rate),
        "Bps" | "B/s" | "B/sec" if cased => Meaning::Clear(scale * 8, Dimension::Rate),
        "B" if cased => Meaning::Clear(scale, Dimension::Size),
        "b" | "B" => Meaning::BitsOrBytes { bits: None, bytes: format!("{tidy}B") },
        _ if ["bps", "b/s", "b/sec"].contains(&rest.to_lowercase().as_str()) => {
            Meaning::BitsOrBytes { bits: Some(format!("{tidy}bps")), bytes: format!("{tidy}B/s") }
        }
        _ => return None,
    })
}
