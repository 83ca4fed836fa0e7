//! The `KMAX_MAP`, `KMIN_MAP` and `PMAX_MAP` lines. A switch port whose rate is not a key of all
//! three fails an assertion in the simulator.

use std::collections::BTreeSet;

use super::link_list::spell_rate;
use crate::diagnostic::{Diagnostic, words};
use crate::units::Rate;

/// What a simulator ships: Gb/s, then Kmax, Kmin and Pmax. They follow no formula.
pub type Thresholds = [(u32, [&'static str; 3]); 6];

pub const SIMAI: Thresholds = [
    (25, ["400", "100", "0.2"]),
    (50, ["800", "200", "0.2"]),
    (100, ["1600", "400", "0.2"]),
    (200, ["1200", "300", "0.8"]),
    (400, ["3200", "800", "0.2"]),
    (1600, ["2400", "600", "0.2"]),
];

pub const NS3: Thresholds = [
    (25, ["400", "100", "0.2"]),
    (40, ["800", "200", "0.2"]),
    (100, ["1600", "400", "0.2"]),
    (200, ["2400", "600", "0.2"]),
    (400, ["3200", "800", "0.2"]),
    (2400, ["3200", "800", "0.2"]),
];

/// Each rate takes the thresholds of the nearest shipped one.
pub fn lines(rates: &BTreeSet<Rate>, shipped: &Thresholds) -> String {
    let line = |(column, name): (usize, &&str)| {
        let pair = |rate: &Rate| {
            let distance = |row: &&(u32, _)| Rate::GBPS.times(row.0).0.abs_diff(rate.0);
            let nearest = shipped.iter().min_by_key(distance).unwrap_or(&shipped[0]);
            format!(" {} {}", rate.0, nearest.1[column])
        };
        format!("{name} {}{}\n", rates.len(), rates.iter().map(pair).collect::<String>())
    };
    ["KMAX_MAP", "KMIN_MAP", "PMAX_MAP"].iter().enumerate().map(line).collect()
}

/// Warns of rates that the simulator ships no thresholds for. `file` has them, unless the output has
/// a configuration of its own.
pub fn warning(
    output: &str,
    rates: &BTreeSet<Rate>,
    shipped: &Thresholds,
    file: Option<&str>,
) -> Option<Diagnostic> {
    let is_missing = |rate: &&Rate| shipped.iter().all(|row| Rate::GBPS.times(row.0) != **rate);
    rates.iter().find(is_missing)?;
    let missing = words::list(rates.iter().filter(is_missing).map(|rate| spell_rate(*rate)));
    let Some(file) = file else {
        let message = format!(
            "{output}: links of {missing} borrow the ECN thresholds of the nearest shipped rate"
        );
        return Some(Diagnostic::note("emit::rate-map", message));
    };
    let message = format!(
        "{output}: the shipped configuration has no ECN thresholds for {missing}, and aborts"
    );
    Some(Diagnostic::warning("emit::rate-map", message).help(format!(
        "replace its KMAX_MAP, KMIN_MAP and PMAX_MAP lines with those in {file}; a new rate \
         borrows the thresholds of the nearest shipped one, which is a modelling choice"
    )))
}
