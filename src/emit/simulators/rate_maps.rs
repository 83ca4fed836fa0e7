//! The `KMAX_MAP`, `KMIN_MAP` and `PMAX_MAP` lines. A switch port whose rate is not a key of all
//! three fails an assertion in the simulator.

use std::collections::BTreeSet;

use super::link_list::spell_rate;
use crate::diagnostic::{Diagnostic, words};
use crate::units::Rate;

/// Gb/s, then Kmax, Kmin and Pmax, as `SimAI.conf` ships them. They follow no formula.
const SIMAI_THRESHOLDS: [(u32, [&str; 3]); 6] = [
    (25, ["400", "100", "0.2"]),
    (50, ["800", "200", "0.2"]),
    (100, ["1600", "400", "0.2"]),
    (200, ["1200", "300", "0.8"]),
    (400, ["3200", "800", "0.2"]),
    (1600, ["2400", "600", "0.2"]),
];

/// The rates, in Gb/s, that each simulator ships thresholds for.
pub const NS3_KEYS: [u32; 6] = [25, 40, 100, 200, 400, 2400];
pub const SIMAI_KEYS: [u32; 6] = [25, 50, 100, 200, 400, 1600];

/// Each rate takes the thresholds of the nearest shipped one.
pub fn lines(rates: &BTreeSet<Rate>) -> String {
    let line = |(column, name): (usize, &&str)| {
        let pair = |rate: &Rate| {
            let distance = |row: &&(u32, _)| Rate::GBPS.times(row.0).0.abs_diff(rate.0);
            let nearest =
                SIMAI_THRESHOLDS.iter().min_by_key(distance).unwrap_or(&SIMAI_THRESHOLDS[0]);
            format!(" {} {}", rate.0, nearest.1[column])
        };
        format!("{name} {}{}\n", rates.len(), rates.iter().map(pair).collect::<String>())
    };
    ["KMAX_MAP", "KMIN_MAP", "PMAX_MAP"].iter().enumerate().map(line).collect()
}

/// Warns of rates that are not among the simulator's `shipped` keys, in Gb/s.
pub fn warning(
    output: &str,
    rates: &BTreeSet<Rate>,
    shipped: &[u32],
    file: &str,
) -> Option<Diagnostic> {
    let is_missing = |rate: &&Rate| shipped.iter().all(|&key| Rate::GBPS.times(key) != **rate);
    rates.iter().find(is_missing)?;
    let missing = words::list(rates.iter().filter(is_missing).map(|rate| spell_rate(*rate)));
    let message = format!(
        "{output}: the shipped configuration has no ECN thresholds for {missing}, and aborts"
    );
    Some(Diagnostic::warning("emit::rate-map", message).help(format!(
        "replace its KMAX_MAP, KMIN_MAP and PMAX_MAP lines with those in {file}; a new rate \
         borrows the thresholds of the nearest that SimAI ships, which is a modelling choice"
    )))
}
