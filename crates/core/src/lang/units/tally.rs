//! Counting equal items, for decisions that go by the majority.

/// Each distinct item in order, with how often it occurs.
pub fn tally<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<(T, u32)> {
    let mut items = Vec::from_iter(items);
    items.sort_unstable();
    let mut counts = Vec::<(T, u32)>::new();
    for item in items {
        match counts.last_mut() {
            Some((last, count)) if *last == item => *count += 1,
            _ => counts.push((item, 1)),
        }
    }
    counts
}

/// The commonest. Of equally common ones the greatest, since damage only takes away.
pub fn usual<T: Ord>(items: impl IntoIterator<Item = T>) -> Option<T> {
    tally(items).into_iter().max_by_key(|(_, count)| *count).map(|(item, _)| item)
}
