//! Decisions that a few wrong cables do not change.

use std::cmp::Reverse;

use foldhash::HashMap;

/// What the best quarter reach, for a count that damage lowers more often than not.
pub fn undamaged(counts: impl IntoIterator<Item = u32>) -> Option<u32> {
    let mut counts = Vec::from_iter(counts);
    counts.sort_unstable();
    counts.get(counts.len() * 3 / 4).copied()
}

/// Groups things of which over half of the cables lead to the same neighbours. Each thing comes
/// with its tallied neighbours, and a group is compared by its first member, which has the most.
pub fn group_alike(mut things: Vec<(usize, Vec<(usize, u32)>)>) -> Vec<Vec<usize>> {
    let cables = |neighbours: &[(usize, u32)]| neighbours.iter().map(|own| own.1).sum::<u32>();
    things.sort_by_cached_key(|(thing, neighbours)| {
        (Reverse((neighbours.len(), cables(neighbours))), *thing)
    });
    let (mut groups, mut groups_at) =
        (Vec::<Vec<usize>>::new(), HashMap::<usize, Vec<(usize, u32)>>::default());
    for (thing, neighbours) in things {
        let mut shared = HashMap::<usize, u32>::default();
        for &(neighbour, count) in &neighbours {
            let known = groups_at.get(&neighbour).into_iter().flatten();
            known.for_each(|&(group, theirs)| {
                *shared.entry(group).or_default() += count.min(theirs)
            });
        }
        match shared.into_iter().max_by_key(|&(group, count)| (count, Reverse(group))) {
            Some((group, count)) if 2 * count > cables(&neighbours) => groups[group].push(thing),
            _ => {
                neighbours.iter().for_each(|&(neighbour, count)| {
                    groups_at.entry(neighbour).or_default().push((groups.len(), count))
                });
                groups.push(vec![thing]);
            }
        }
    }
    groups
}
