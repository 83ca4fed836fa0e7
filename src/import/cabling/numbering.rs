//! The numbers in the names of hosts, which imply those of hosts that are off.

use foldhash::{HashMap, HashSet};

use crate::units::split_number;

/// By prefix, the numbers that hosts have; and by number, under how many prefixes.
#[derive(Default)]
pub struct Numbering<'a> {
    by_prefix: HashMap<&'a str, HashSet<u32>>,
    prefixes_with: HashMap<u32, usize>,
}

impl<'a> Numbering<'a> {
    pub fn new(names: impl Iterator<Item = &'a str>) -> Self {
        let mut numbering = Self::default();
        for (prefix, number) in
            names.map(split_number).filter_map(|(prefix, number)| Some((prefix, number?)))
        {
            if numbering.by_prefix.entry(prefix).or_default().insert(number) {
                *numbering.prefixes_with.entry(number).or_default() += 1;
            }
        }
        numbering
    }

    /// Whether most other racks have this number, or the series goes on within `reach` beyond it.
    pub fn implies(&self, prefix: &str, number: u32, mut reach: impl Iterator<Item = u32>) -> bool {
        let elsewhere = self.prefixes_with.get(&number).copied().unwrap_or(0);
        2 * elsewhere >= self.by_prefix.len().max(3) - 1
            || reach
                .any(|other| other == 0 && number > 0 || self.by_prefix[prefix].contains(&other))
    }
}
