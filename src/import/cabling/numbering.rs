//! The numbers in the names of hosts, which imply those of hosts that are off.

use foldhash::{HashMap, HashSet};

use crate::units::split_number;

#[derive(Default)]
pub struct Numbering {
    by_prefix: HashMap<String, HashSet<u32>>,
    /// By number: how many prefixes have it.
    prefixes_with: HashMap<u32, usize>,
    last_name: String,
}

impl Numbering {
    /// The names are in order.
    pub fn new<'a>(names: impl Iterator<Item = &'a str>) -> Self {
        let mut numbering = Self::default();
        for name in names {
            name.clone_into(&mut numbering.last_name);
            if let (prefix, Some(number)) = split_number(name)
                && numbering.by_prefix.entry(prefix.to_owned()).or_default().insert(number)
            {
                *numbering.prefixes_with.entry(number).or_default() += 1;
            }
        }
        numbering
    }

    pub fn has(&self, prefix: &str, number: u32) -> bool {
        self.by_prefix.get(prefix).is_some_and(|numbers| numbers.contains(&number))
    }

    /// Whether half of the other racks have a host with this number.
    pub fn is_common(&self, number: u32) -> bool {
        let racks = self.prefixes_with.get(&number).copied().unwrap_or(0);
        racks > 0 && 2 * racks + 1 >= self.by_prefix.len()
    }

    pub fn is_last(&self, name: &str) -> bool {
        self.last_name == name
    }
}
