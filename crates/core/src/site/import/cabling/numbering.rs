//! The numbers in the names of hosts, which imply those of hosts that are off.

use foldhash::{HashMap, HashSet};

use crate::units::split_number;

#[derive(Default)]
pub struct Numbering {
    by_prefix: HashMap<String, HashSet<u32>>,
    by_family: HashMap<String, Racks>,
    last_name: String,
}

/// The prefixes of one family, such as `a05-c` and `b06-c`.
#[derive(Default)]
struct Racks {
    count: usize,
    /// By number: how many have it.
    having: HashMap<u32, usize>,
}

/// The last word of a name, which tells `gpu01` from `login1`, and not `a05-c01` from `b06-c01`.
pub fn family(name: &str) -> String {
    let mut words = name.rsplit(|c: char| !c.is_ascii_alphabetic());
    words.find(|word| !word.is_empty()).unwrap_or("").to_lowercase()
}

impl Numbering {
    /// The names are in order.
    pub fn new<'a>(names: impl Iterator<Item = &'a str>) -> Self {
        let mut numbering = Self::default();
        for name in names {
            name.clone_into(&mut numbering.last_name);
            let (prefix, Some(number)) = split_number(name) else { continue };
            let numbers = numbering.by_prefix.entry(prefix.to_owned()).or_default();
            let racks = numbering.by_family.entry(family(prefix)).or_default();
            racks.count += usize::from(numbers.is_empty());
            *racks.having.entry(number).or_default() += usize::from(numbers.insert(number));
        }
        numbering
    }

    pub fn has(&self, prefix: &str, number: u32) -> bool {
        self.by_prefix.get(prefix).is_some_and(|numbers| numbers.contains(&number))
    }

    /// Whether half of the other racks have a host with this number.
    pub fn is_common(&self, prefix: &str, number: u32) -> bool {
        let Some(racks) = self.by_family.get(&family(prefix)) else { return false };
        racks.having.get(&number).is_some_and(|having| 2 * having + 1 >= racks.count)
    }

    pub fn is_last(&self, name: &str) -> bool {
        self.last_name == name
    }
}
