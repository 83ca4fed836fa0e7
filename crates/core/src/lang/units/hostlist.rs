//! Slurm hostlists. A list is kept as it was written, so its size costs no memory.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use pest::Parser;
use pest::iterators::Pair;

use crate::diagnostic::{Diagnostic, words};
use crate::limits;

#[derive(pest_derive::Parser)]
#[grammar = "../grammar/hostlist.pest"]
struct Grammar;

/// Slurm refuses a longer range.
const LONGEST_RANGE: u64 = 65_536;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hostlist {
    /// Each pattern, with the number of names before it.
    patterns: Arc<[(u32, Vec<Part>)]>,
    /// The names of the patterns that come before this list, which may be a part of them.
    skipped: u32,
    len: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Part {
    Stem(String),
    Numbers { ranges: Vec<Range>, len: u64 },
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Range {
    numbers_before: u64,
    first: u64,
    width: usize,
}

impl Hostlist {
    pub fn parse(text: &str) -> Result<Self, Diagnostic> {
        Self::read(text.trim()).map_err(|cause| {
            let message = format!("{} is not a list of names: {cause}", words::quote(text));
            Diagnostic::error("value::hostlist", message)
                .help("write it as Slurm does, such as \"gpu[001-064,100],login1\"")
        })
    }

    fn read(text: &str) -> Result<Self, String> {
        if text.len() > limits::TEXT_BYTES {
            return Err(format!("it is longer than {} bytes", limits::TEXT_BYTES));
        }
        let pairs = Grammar::parse(Rule::hostlist, text)
            .map_err(|_| "brackets hold only numbers and ranges, and a name has no spaces")?;
        let (mut patterns, mut len) = (Vec::new(), 0u64);
        for pattern in pairs.filter(|pair| pair.as_rule() == Rule::pattern) {
            let parts: Vec<_> = pattern.into_inner().map(Part::read).collect::<Result<_, _>>()?;
            let names = parts.iter().fold(1u64, |names, part| names.saturating_mul(part.len()));
            let before = len as u32;
            len = len.saturating_add(names);
            if len > limits::COUNT.into() {
                return Err(format!("it holds more than {} names", limits::COUNT));
            }
            if parts.iter().map(Part::longest).sum::<usize>() > limits::NAME_BYTES {
                return Err(format!("a name is longer than {} bytes", limits::NAME_BYTES));
            }
            patterns.push((before, parts));
        }
        Ok(Self { patterns: patterns.into(), skipped: 0, len: len as u32 })
    }

    #[expect(clippy::len_without_is_empty, reason = "nothing asks")]
    pub fn len(&self) -> u32 {
        self.len
    }

    /// So many names, from the one at `first` on.
    pub fn part(&self, first: u32, len: u32) -> Self {
        Self { patterns: self.patterns.clone(), skipped: self.skipped + first, len }
    }

    /// The name at `index`. The last bracket varies fastest.
    pub fn get(&self, index: u32) -> String {
        let index = self.skipped + index;
        let pattern = self.patterns.partition_point(|(before, _)| *before <= index) - 1;
        let (before, parts) = &self.patterns[pattern];
        let mut stride: u64 = parts.iter().map(Part::len).product();
        let mut name = String::new();
        for part in parts {
            match part {
                Part::Stem(stem) => name.push_str(stem),
                Part::Numbers { ranges, len } => {
                    stride /= len;
                    let nth = u64::from(index - before) / stride % len;
                    let range = &ranges[ranges.partition_point(|r| r.numbers_before <= nth) - 1];
                    let number = range.first + nth - range.numbers_before;
                    let mut digits = itoa::Buffer::new();
                    let digits = digits.format(number);
                    name.extend(std::iter::repeat_n('0', range.width.saturating_sub(digits.len())));
                    name.push_str(digits);
                }
            }
        }
        name
    }

    /// The index of `name`, found without expanding the list.
    pub fn position(&self, name: &str) -> Option<u32> {
        let in_pattern =
            |(before, parts): &(u32, Vec<Part>)| Some(before + position(parts, name)? as u32);
        let all = self.patterns.iter().filter_map(in_pattern);
        all.filter_map(|index| index.checked_sub(self.skipped)).find(|&index| index < self.len)
    }

    pub fn iter(&self) -> impl Iterator<Item = String> + '_ {
        (0..self.len).map(|index| self.get(index))
    }

    /// A name that stands in two places of `lists`, with the two lists that hold it.
    pub fn first_repeat(lists: &[&Hostlist]) -> Option<(String, usize, usize)> {
        if let [list] = lists
            && let [(_, parts)] = &list.patterns[..]
            && parts.iter().filter(|part| part.len() > 1).map(Part::ranges).sum::<usize>() <= 1
        {
            return None;
        }
        // Hashes take a tenth of the memory that the names would.
        let hash = |name: &String| BuildHasherDefault::<DefaultHasher>::default().hash_one(name);
        let names = || {
            lists.iter().enumerate().flat_map(|(at, list)| list.iter().map(move |name| (name, at)))
        };
        let mut hashes: Vec<u64> = names().map(|(name, _)| hash(&name)).collect();
        hashes.sort_unstable();
        let repeated = hashes.windows(2).filter(|pair| pair[0] == pair[1]);
        repeated.map(|pair| pair[0]).find_map(|wanted| {
            let mut alike = names().filter(|(name, _)| hash(name) == wanted);
            let (name, first) = alike.next()?;
            alike.find(|other| other.0 == name).map(|(name, second)| (name, first, second))
        })
    }

    /// Writes `names` as a hostlist, keeping their order. Only a trailing number is folded,
    /// which every Slurm version reads.
    pub fn compress<S: AsRef<str>>(names: impl IntoIterator<Item = S>) -> String {
        struct Run {
            first: u64,
            last: u64,
            width: usize,
        }
        let mut groups: Vec<(String, Vec<Run>)> = Vec::new();
        for name in names {
            let name = name.as_ref();
            let (stem, digits) = name.split_at(name.trim_end_matches(char::is_numeric).len());
            let Ok(number) = digits.parse::<u32>().map(u64::from) else {
                groups.push((name.to_owned(), Vec::new()));
                continue;
            };
            let run = Run { first: number, last: number, width: digits.len() };
            match groups.last_mut() {
                Some((known, runs)) if known == stem && !runs.is_empty() => {
                    let continues = |last: &&mut Run| {
                        number - last.first.min(number) < LONGEST_RANGE
                            && format!("{:0width$}", last.last + 1, width = last.width) == digits
                    };
                    match runs.last_mut().filter(continues) {
                        Some(last) => last.last = number,
                        None => runs.push(run),
                    }
                }
                _ => groups.push((stem.to_owned(), vec![run])),
            }
        }
        let range = |&Run { first, last, width }: &Run| match first == last {
            true => format!("{first:0width$}"),
            false => format!("{first:0width$}-{last:0width$}"),
        };
        let group = |(stem, runs): &(String, Vec<Run>)| match &runs[..] {
            [] => stem.clone(),
            [run] if run.first == run.last => format!("{stem}{}", range(run)),
            runs => format!("{stem}[{}]", runs.iter().map(range).collect::<Vec<_>>().join(",")),
        };
        groups.iter().map(group).collect::<Vec<_>>().join(",")
    }
}

/// The index of `name` among those that `parts` spell.
fn position(parts: &[Part], name: &str) -> Option<u64> {
    let Some((part, later)) = parts.split_first() else { return name.is_empty().then_some(0) };
    let (ranges, len) = match part {
        Part::Stem(stem) => return position(later, name.strip_prefix(stem)?),
        Part::Numbers { ranges, len } => (ranges, *len),
    };
    let most_digits = name.bytes().take_while(u8::is_ascii_digit).count();
    (1..=most_digits).find_map(|digits| {
        let number: u64 = name[..digits].parse().ok()?;
        let ends = ranges.iter().skip(1).map(|range| range.numbers_before).chain([len]);
        let nth = ranges.iter().zip(ends).find_map(|(range, end)| {
            let nth = number.checked_sub(range.first)?.checked_add(range.numbers_before)?;
            let spelled = range.width.max(itoa::Buffer::new().format(number).len());
            (nth < end && digits == spelled).then_some(nth)
        })?;
        let stride: u64 = later.iter().map(Part::len).product();
        Some(nth * stride + position(later, &name[digits..])?)
    })
}

impl Part {
    fn read(pair: Pair<Rule>) -> Result<Self, String> {
        if pair.as_rule() == Rule::stem {
            return Ok(Self::Stem(pair.as_str().to_owned()));
        }
        let (mut ranges, mut len) = (Vec::new(), 0);
        for range in pair.into_inner() {
            let text = range.as_str();
            let (low, high) = text.split_once('-').unwrap_or((text, text));
            let bound = |digits: &str| digits.parse::<u32>().map(u64::from);
            let (Ok(first), Ok(last)) = (bound(low), bound(high)) else {
                return Err(format!("a number in {} is too large", words::quote(text)));
            };
            if last < first {
                return Err(format!("the range {} runs backwards", words::quote(text)));
            }
            ranges.push(Range { numbers_before: len, first, width: low.len() });
            len += last - first + 1;
        }
        Ok(Self::Numbers { ranges, len })
    }

    fn len(&self) -> u64 {
        match self {
            Self::Stem(_) => 1,
            Self::Numbers { len, .. } => *len,
        }
    }

    fn ranges(&self) -> usize {
        match self {
            Self::Stem(_) => 0,
            Self::Numbers { ranges, .. } => ranges.len(),
        }
    }

    fn longest(&self) -> usize {
        match self {
            Self::Stem(stem) => stem.len(),
            Self::Numbers { ranges, .. } => ranges.iter().map(|r| r.width).max().unwrap_or(0),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn expand(text: &str) -> Vec<String> {
        Hostlist::parse(text).unwrap().iter().collect()
    }

    #[test]
    fn the_lower_bound_sets_the_padding() {
        assert_eq!(expand("n[08-10,3],m7"), ["n08", "n09", "n10", "n3", "m7"]);
        assert_eq!(expand("r[0-1]n[1-2]"), ["r0n1", "r0n2", "r1n1", "r1n2"]);
    }

    #[test]
    fn a_name_is_found_where_it_stands_and_no_other_is() {
        let list = Hostlist::parse("n[08-10,3],r[1-12][05-06]x,login").unwrap();
        assert!((0..).zip(list.iter()).all(|(index, name)| list.position(&name) == Some(index)));
        for name in ["n8", "n03", "n11", "n", "r105", "r1305x", "logins", ""] {
            assert_eq!(list.position(name), None, "{name}");
        }
    }

    #[test]
    fn compressing_keeps_order_and_padding() {
        let names = ["n8", "n9", "n10", "n011", "n012", "login", "m1", "n1"];
        assert_eq!(Hostlist::compress(names), "n[8-10,011-012],login,m1,n1");
        let long = Hostlist::parse("n[0-69999]").unwrap();
        assert_eq!(Hostlist::compress(long.iter()), "n[0-65535,65536-69999]");
    }

    #[test]
    fn a_list_that_explodes_is_refused_without_expanding() {
        let error = Hostlist::parse("a[0-99999]b[0-99999]c[0-99999]d[0-99999]").unwrap_err();
        assert!(error.message.contains("more than 16777216 names"), "{}", error.message);
    }
}
