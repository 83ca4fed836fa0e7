//! The pattern of a site's port names.

use std::collections::BTreeSet;

use crate::model::{Coordinate, Pattern, Piece};
use crate::units::{Fields, is_plain_name, tally, usual};

/// SONiC names a port after its first lane, and a port has one of so many.
const LANES: [u32; 2] = [8, 4];
const DEFAULT_STEM: &str = "swp";

/// How most switches name their ports: `swp1`, `Ethernet0` in steps of 8, `Ethernet1/1`.
pub enum PortNames {
    /// `swp1`, `swp2`, ..., which a declaration need not state.
    Default,
    Other {
        before: String,
        after: String,
        first: u32,
        step: u32,
    },
}

impl PortNames {
    /// Of `Ethernet1/1` to `Ethernet32/1`, the first number varies the most, and so is the port's.
    pub fn fit<'a>(ports: impl Iterator<Item = &'a str>) -> Option<Self> {
        let mut names: Vec<_> =
            tally(ports).into_iter().map(|(name, _)| Fields::of(name)).collect();
        let texts = usual(names.iter().map(|name| &name.texts))?.clone();
        names.retain(|name| name.texts == texts);
        let values = |field: usize| -> Vec<u32> {
            Vec::from_iter(BTreeSet::from_iter(names.iter().map(|name| name.value(field))))
        };
        let fields = 0..texts.len() - 1;
        let varying = fields.clone().rev().max_by_key(|&field| values(field).len())?;
        let mut before = texts[0].to_owned();
        let mut after = texts[varying + 1].to_owned();
        for field in fields.filter(|&field| field != varying) {
            let side = if field < varying { &mut before } else { &mut after };
            *side += &format!("{}{}", values(field)[0], texts[field + 1]);
        }
        let numbers = values(varying);
        let is_step =
            |step: &u32| numbers.len() > 2 && numbers.iter().all(|number| number % step == 0);
        let step = LANES.into_iter().find(is_step).unwrap_or(1);
        let first = u32::from(step == 1 && numbers[0] > 0);
        if before == DEFAULT_STEM && after.is_empty() && first == 1 {
            return Some(Self::Default);
        }
        let is_writable = is_plain_name(&format!("{before}0{after}"));
        is_writable.then_some(Self::Other { before, after, first, step })
    }

    /// From 0.
    pub fn position(&self, name: &str) -> Option<u32> {
        let (digits, first, step) = match self {
            Self::Default => (name.strip_prefix(DEFAULT_STEM)?, 1, 1),
            Self::Other { before, after, first, step } => {
                (name.strip_prefix(before)?.strip_suffix(after)?, *first, *step)
            }
        };
        Some(digits.parse::<u32>().ok()?.checked_sub(first)? / step)
    }

    /// `None` for the default.
    pub fn pattern(&self) -> Option<String> {
        let Self::Other { before, after, first, step } = self else { return None };
        let terms = vec![(Coordinate::Port, *step)];
        let sum = Piece::Sum { constant: u64::from(*first), terms, width: 0 };
        let pieces = vec![Piece::Text(before.clone()), sum, Piece::Text(after.clone())];
        Some(Pattern(pieces).to_string())
    }
}
