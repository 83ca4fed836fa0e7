//! The pattern of a site's port names.

use crate::model::{Coordinate, Pattern, Piece};
use crate::observe::cabling::PortId;
use crate::units::{Fields, is_plain_name, tally, usual};

/// How most switches name their ports: `swp1`, `Ethernet0` in steps of 8, `Ethernet1/1`.
pub struct PortNames {
    before: String,
    after: String,
    first: u32,
    step: u32,
}

impl PortNames {
    pub fn fit<'a>(ports: impl Iterator<Item = &'a PortId>) -> Option<Self> {
        let names = tally(ports.filter_map(|port| {
            if let PortId::Name(name) = port { Some(name.as_str()) } else { None }
        }));
        let texts = usual(names.iter().map(|(name, _)| Fields::of(name).texts))?;
        let names: Vec<_> = names
            .iter()
            .map(|(name, _)| Fields::of(name))
            .filter(|name| name.texts == texts)
            .collect();
        let values = |field: usize| tally(names.iter().map(|name| name.value(field)));
        let field = (0..texts.len() - 1).rev().max_by_key(|&field| values(field).len())?;
        let constant = |other: usize| format!("{}{}", values(other)[0].0, texts[other + 1]);
        let before: String =
            std::iter::once(texts[0].to_owned()).chain((0..field).map(constant)).collect();
        let after: String = std::iter::once(texts[field + 1].to_owned())
            .chain((field + 1..texts.len() - 1).map(constant))
            .collect();
        let numbers = values(field);
        let step = [8, 4]
            .into_iter()
            .find(|step| numbers.len() > 2 && numbers.iter().all(|own| own.0 % step == 0))
            .unwrap_or(1);
        let first = u32::from(step == 1 && numbers[0].0 > 0);
        is_plain_name(&format!("{before}{after}")).then_some(Self { before, after, first, step })
    }

    /// From 0.
    pub fn position(&self, name: &str) -> Option<u32> {
        let number: u32 =
            name.strip_prefix(&self.before)?.strip_suffix(&self.after)?.parse().ok()?;
        Some(number.checked_sub(self.first)? / self.step)
    }

    /// `None` for the default.
    pub fn pattern(&self) -> Option<String> {
        let sum = Piece::Sum {
            constant: self.first.into(),
            terms: vec![(Coordinate::Port, self.step)],
            width: 0,
        };
        let pattern =
            Pattern(vec![Piece::Text(self.before.clone()), sum, Piece::Text(self.after.clone())]);
        Some(pattern.to_string()).filter(|pattern| pattern != "swp{port+1}")
    }
}
