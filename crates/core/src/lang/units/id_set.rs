//! Sets of small numbers, such as CPUs or ranks, written as `0-3,8`.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::diagnostic::words;

/// Kept as sorted ranges with gaps between them, so its size follows that of its text.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct IdSet(Vec<(u32, u32)>);

impl IdSet {
    pub fn from_ranges(mut ranges: Vec<(u32, u32)>) -> Self {
        ranges.sort_unstable();
        ranges.dedup_by(|next, kept| {
            let touches = next.0 <= kept.1.saturating_add(1);
            if touches {
                kept.1 = kept.1.max(next.1);
            }
            touches
        });
        Self(ranges)
    }

    pub fn iter(&self) -> impl Iterator<Item = u32> + '_ {
        self.0.iter().flat_map(|&(first, last)| first..=last)
    }

    pub fn len(&self) -> u32 {
        self.0.iter().map(|(first, last)| last - first + 1).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn first(&self) -> Option<u32> {
        self.0.first().map(|range| range.0)
    }

    /// The member of a set that has exactly one.
    pub fn only(&self) -> Option<u32> {
        if self.len() == 1 { self.first() } else { None }
    }

    pub fn contains(&self, id: u32) -> bool {
        self.touches(id, id)
    }

    pub fn intersects(&self, other: &Self) -> bool {
        self.0.iter().any(|&(first, last)| other.touches(first, last))
    }

    pub fn is_subset(&self, other: &Self) -> bool {
        self.iter().all(|id| other.contains(id))
    }

    pub fn filter(&self, keep: impl Fn(u32) -> bool) -> Self {
        self.iter().filter(|&id| keep(id)).collect()
    }

    pub fn union<'a>(sets: impl IntoIterator<Item = &'a Self>) -> Self {
        Self::from_ranges(sets.into_iter().flat_map(|set| set.0.iter().copied()).collect())
    }

    /// `core 3` or `cores 1-7`.
    pub fn named(&self, noun: &str) -> String {
        match self.len() {
            0 => format!("no {noun}"),
            1 => format!("{noun} {self}"),
            _ => format!("{} {}", words::plural(noun), words::clip(&self.to_string(), 60)),
        }
    }

    fn touches(&self, first: u32, last: u32) -> bool {
        let next = self.0.partition_point(|range| range.1 < first);
        self.0.get(next).is_some_and(|range| range.0 <= last)
    }
}

impl FromIterator<u32> for IdSet {
    fn from_iter<I: IntoIterator<Item = u32>>(ids: I) -> Self {
        let mut ranges = Vec::<(u32, u32)>::new();
        for id in ids {
            match ranges.last_mut() {
                Some((first, last)) if (*first..=last.saturating_add(1)).contains(&id) => {
                    *last = id.max(*last);
                }
                _ => ranges.push((id, id)),
            }
        }
        Self::from_ranges(ranges)
    }
}

impl FromStr for IdSet {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let range = |item: &str| {
            let (first, last) = item.split_once('-').unwrap_or((item, item));
            let (first, last): (u32, u32) = (first.parse().ok()?, last.parse().ok()?);
            (first <= last && last < crate::limits::CPU_ID).then_some((first, last))
        };
        let ranges: Option<_> = text.trim().split_terminator(',').map(range).collect();
        ranges.map(Self::from_ranges).ok_or_else(|| {
            let text = words::quote(text);
            format!("{text} is not a list like `0-3,8` of numbers below {}", crate::limits::CPU_ID)
        })
    }
}

impl TryFrom<String> for IdSet {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<IdSet> for String {
    fn from(set: IdSet) -> String {
        set.to_string()
    }
}

impl fmt::Display for IdSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, (first, last)) in self.0.iter().enumerate() {
            write!(f, "{}{first}", if position == 0 { "" } else { "," })?;
            if first != last {
                write!(f, "-{last}")?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn ranges_behave_like_a_plain_set() {
        let mut random = oorandom::Rand32::new(4);
        let mut draw = || -> BTreeSet<u32> {
            (0..random.rand_range(0..12)).map(|_| random.rand_range(0..24)).collect()
        };
        for _ in 0..500 {
            let (left, right) = (draw(), draw());
            let [a, b] = [&left, &right].map(|set| set.iter().copied().collect::<IdSet>());
            assert_eq!(a.to_string().parse(), Ok(a.clone()));
            assert_eq!(a.len() as usize, left.len());
            assert_eq!(a.intersects(&b), !left.is_disjoint(&right));
            assert_eq!(a.is_subset(&b), left.is_subset(&right));
            assert!(IdSet::union([&a, &b]).iter().eq(left.union(&right).copied()));
        }
    }
}
