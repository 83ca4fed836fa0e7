//! The spellings of rates and delays that the simulators read.

use crate::diagnostic::{Diagnostic, words};
use crate::resolve::{FromValue, constant};
use crate::units::{Probability, Rate, Time};

const RATE_UNITS: [&str; 25] = [
    "bps", "kbps", "Kbps", "Mbps", "Gbps", "b/s", "kb/s", "Kb/s", "Mb/s", "Gb/s", "Bps", "kBps",
    "KBps", "MBps", "GBps", "B/s", "kB/s", "KB/s", "KiB/s", "MB/s", "GB/s", "Mib/s", "Gib/s",
    "MiB/s", "GiB/s",
];
const TIME_UNITS: [&str; 5] = ["s", "ms", "us", "ns", "ps"];
/// A smaller number has lost its unit, as 400 has, or is a type of GPU, as 4090 is.
const LEAST_BARE_RATE: Rate = Rate(1_000_000);

pub fn check_rate(flag: &str, text: &str) -> Result<Rate, Diagnostic> {
    let rate = read::<Rate>(text);
    let whole = rate.map(Rate::gbps).filter(|gbps| gbps.is_integer());
    let fix = whole.map_or("400".to_owned(), |gbps| gbps.to_string());
    let usable = if RATE_UNITS.contains(&unit(text)) { rate } else { None };
    usable.ok_or_else(|| refusal(flag, text, "a rate", &format!("{fix}Gbps")))
}

/// A rate without a unit, such as 25000000000 or 25000000000.0.
pub fn bits_per_second(text: &str) -> Option<Rate> {
    read(&format!("{text}bps")).filter(|&rate| unit(text).is_empty() && rate >= LEAST_BARE_RATE)
}

pub fn check_time(flag: &str, text: &str) -> Result<Time, Diagnostic> {
    if text == "0" {
        return Ok(Time(0));
    }
    let usable = if TIME_UNITS.contains(&unit(text)) { read(text) } else { None };
    usable.ok_or_else(|| refusal(flag, text, "a delay", "0.0005ms"))
}

pub fn check_probability(flag: &str, text: &str) -> Result<Probability, Diagnostic> {
    let usable = if text.parse::<f64>().is_ok() { read(text) } else { None };
    usable.ok_or_else(|| refusal(flag, text, "a number from 0 to 1", "0.001"))
}

fn read<T: FromValue>(text: &str) -> Option<T> {
    if text.len() > crate::limits::NAME_BYTES {
        return None;
    }
    T::from_value(&constant(text).ok()?).ok()
}

fn unit(text: &str) -> &str {
    text.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.')
}

fn refusal(flag: &str, text: &str, what: &str, example: &str) -> Diagnostic {
    let text = words::quote(text);
    let message =
        format!("{flag} {text} is not {what} in a spelling that is safe for the simulator");
    Diagnostic::error("simai::spelling", message).help(format!("write it like {example}"))
}
