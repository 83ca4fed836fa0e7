//! Names that hold numbers, as those of hosts, switches and adapters do.

use super::Hostlist;
use crate::limits;

/// The stem of a name, and the number that ends it.
pub fn split_number(name: &str) -> (&str, Option<u32>) {
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
    (stem, name[stem.len()..].parse().ok())
}

/// Sorts `mlx5_2` ahead of `mlx5_10`.
pub fn natural_order(name: &str) -> Vec<(usize, &[u8])> {
    let parts = name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    parts.map(|part| (if part[0].is_ascii_digit() { part.len() } else { 0 }, part)).collect()
}

/// Whether a name from a dump means only itself in a hostlist, a pattern and a quoted text.
pub fn is_plain_name(name: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_.:/+@".contains(c);
    name.len() <= limits::NAME_BYTES
        && name.chars().all(is_plain)
        && name.contains(|c: char| c.is_ascii_alphanumeric())
}

/// A name as its numbers and the texts around them, of which there is one more.
pub struct Fields<'a> {
    pub texts: Vec<&'a str>,
    /// The digits.
    pub numbers: Vec<&'a str>,
}

impl<'a> Fields<'a> {
    /// A run of digits that is too long for a hostlist counts as text.
    pub fn of(name: &'a str) -> Self {
        let mut fields = Self { texts: Vec::new(), numbers: Vec::new() };
        let (mut text_start, mut at) = (0, 0);
        for run in name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()) {
            if run[0].is_ascii_digit() && run.len() <= 9 {
                fields.texts.push(&name[text_start..at]);
                text_start = at + run.len();
                fields.numbers.push(&name[at..text_start]);
            }
            at += run.len();
        }
        fields.texts.push(&name[text_start..]);
        fields
    }

    pub fn value(&self, field: usize) -> u32 {
        self.numbers[field].parse().expect("nine digits fit")
    }
}

/// The items of a hostlist for `names`, in their order. Unlike `Hostlist::compress`, it folds
/// numbers in any place, as in `rack[1-8]-tray[01-18]`.
pub fn fold_names<S: AsRef<str>>(names: &[S]) -> Vec<String> {
    let item = |name| {
        let Fields { texts, numbers } = Fields::of(name);
        (texts, numbers.into_iter().map(|digits| vec![digits]).collect::<Vec<_>>())
    };
    let mut items: Vec<_> = names.iter().map(|name| item(name.as_ref())).collect();
    let most_fields = items.iter().map(|item| item.1.len()).max().unwrap_or(0);
    for from_end in 1..=most_fields {
        // The last bracket varies fastest, so none may stand before the one that grows.
        items.dedup_by(|next, kept| {
            let Some(field) = kept.1.len().checked_sub(from_end) else { return false };
            let merges = next.0 == kept.0
                && next.1[..field] == kept.1[..field]
                && next.1[field + 1..] == kept.1[field + 1..];
            if merges {
                kept.1[field].append(&mut next.1[field]);
            }
            merges
        });
    }
    let spell = |(texts, numbers): (Vec<&str>, Vec<Vec<&str>>)| {
        let brackets = numbers.iter().map(Hostlist::compress).chain([String::new()]);
        texts.iter().zip(brackets).map(|(text, numbers)| format!("{text}{numbers}")).collect()
    };
    items.into_iter().map(spell).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn folding_keeps_every_name_and_their_order() {
        let refold = |text: &str| {
            fold_names(&Vec::from_iter(Hostlist::parse(text).unwrap().iter())).join(",")
        };
        for text in [
            "rack[1-8]-tray[01-18]",
            "leaf-[01-04]-01,leaf-[01-04]-02",
            "a[9-10]b,c,S-0123456789ab",
        ] {
            assert_eq!(refold(text), text);
        }
        let mut random = oorandom::Rand32::new(1);
        for _ in 0..200 {
            let mut name = |_| {
                format!(
                    "r{}n{:0width$}",
                    random.rand_range(0..2),
                    random.rand_range(8..12),
                    width = random.rand_range(1..4) as usize
                )
            };
            let names: Vec<_> = (0..12).map(&mut name).collect();
            assert_eq!(
                Vec::from_iter(Hostlist::parse(&fold_names(&names).join(",")).unwrap().iter()),
                names
            );
        }
    }
}
