//! The rows of a run, and what they tell of it: its figure, its collective and its size.

use super::run::{Run, Test};
use crate::model::Collective;

#[derive(Clone, Default)]
pub struct Row {
    pub bytes: u64,
    /// The bytes of `count` elements: the buffer, or one rank's share of it.
    pub counted_bytes: u64,
    pub reduces: bool,
    pub has_root: bool,
    pub algbw: f64,
    pub busbw: f64,
    /// Out of place, and in place.
    pub is_checked: [bool; 2],
    pub has_errors: bool,
}

/// `None` for a word that is no type.
pub fn element_bytes(name: &str) -> Option<u64> {
    match name {
        "int8" | "uint8" | "f8e4m3" | "f8e5m2" | "fp8_e4m3" | "fp8_e5m2" => Some(1),
        "half" | "bfloat16" | "bf16" => Some(2),
        "int32" | "uint32" | "float" => Some(4),
        "int64" | "uint64" | "double" => Some(8),
        _ => None,
    }
}

/// Keeps only the rows of the largest size, which may repeat.
#[derive(Default)]
pub struct Table {
    largest: Vec<Row>,
    pub has_errors: bool,
}

impl Table {
    pub fn add(&mut self, row: Row) {
        self.has_errors |= row.has_errors;
        if self.largest.first().is_some_and(|known| known.bytes < row.bytes) {
            self.largest.clear();
        }
        if self.largest.first().is_none_or(|known| known.bytes == row.bytes) {
            self.largest.push(row);
        }
    }

    pub fn describe(mut self, run: &mut Run) {
        self.largest.sort_by(|a, b| a.busbw.total_cmp(&b.busbw));
        let Some(median) = self.largest.get(self.largest.len() / 2) else { return };
        run.bytes = median.bytes;
        run.busbw = Some(median.busbw);
        if run.test.is_none() {
            run.test = median.test(run.rank_count);
        }
        if !run.is_split() {
            run.rank_count = run.rank_count.max(median.least_ranks(run.test, run.rank_count));
        }
    }
}

/// A bandwidth is printed with two decimals, so below this the ratio of two says little.
const PRECISE_GBYTES: f64 = 1.0;
const RATIO_ROUNDING: f64 = 0.02;

impl Row {
    fn bus_factor(&self) -> Option<f64> {
        (self.algbw >= PRECISE_GBYTES).then(|| self.busbw / self.algbw)
    }

    /// Only all-to-all and sendrecv never check their in-place half.
    fn test(&self, ranks: u32) -> Option<Test> {
        let is_whole = self.counted_bytes == self.bytes;
        if self.has_root {
            let of_shares = "gather or scatter";
            let of_buffers = if self.reduces { "reduce" } else { "broadcast" };
            return Some(Test::Other(if is_whole { of_buffers } else { of_shares }));
        }
        let collective = match (is_whole, self.bus_factor(), self.is_checked) {
            (true, Some(factor), _) if factor > 1.0 + RATIO_ROUNDING => Collective::AllReduce,
            (true, Some(_), _) if ranks > 2 => Collective::Send,
            (true, _, [true, false]) => Collective::Send,
            (true, _, [_, true]) => Collective::AllReduce,
            (false, ..) if self.reduces => Collective::ReduceScatter,
            (false, _, [true, false]) => Collective::AllToAll,
            (false, _, [_, true]) => Collective::AllGather,
            (_, _, [false, false]) => return None,
        };
        Some(Test::Of(collective))
    }

    /// More than those `listed`, where the figures show that the list was shortened.
    fn least_ranks(&self, test: Option<Test>, listed: u32) -> u32 {
        if test == Some(Test::Of(Collective::AllReduce)) {
            let of_listed = Collective::AllReduce.bus_factor(listed.max(1) as usize);
            return match self.bus_factor() {
                Some(factor) if factor > of_listed + RATIO_ROUNDING && factor < 2.0 => {
                    (2.0 / (2.0 - factor)).round() as u32
                }
                _ => listed,
            };
        }
        let shares = self.bytes.checked_div(self.counted_bytes).unwrap_or(0);
        u32::try_from(shares).unwrap_or(listed)
    }
}
