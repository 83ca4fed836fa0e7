//! Decisions that a few wrong cables do not change.

use std::cmp::Reverse;
use std::hash::Hash;

use foldhash::HashMap;

use crate::observe::cabling::SwitchId;

/// What the best quarter reach, for a count that damage lowers more often than not. Of 30, 32, 31
/// and 32 uplinks, that is 32.
pub fn undamaged(counts: impl IntoIterator<Item = u32>) -> Option<u32> {
    let mut counts = Vec::from_iter(counts);
    counts.sort_unstable();
    counts.get(counts.len() * 3 / 4).copied()
}

/// Groups switches of which over half of the cables lead to the same neighbours. A leaf with the hosts
/// a, b and x joins one with a, b, c and d. A group is compared by its first member, which has the most.
/// `neighbours_of` gives the cables to each neighbour.
pub fn group_alike<N: Copy + Eq + Hash>(
    switches: impl Iterator<Item = SwitchId>,
    neighbours_of: impl Fn(SwitchId) -> Vec<(N, u32)>,
) -> Vec<Vec<SwitchId>> {
    let total = |neighbours: &[(N, u32)]| neighbours.iter().map(|&(_, cables)| cables).sum::<u32>();
    let mut switches = Vec::from_iter(switches.map(|switch| (switch, neighbours_of(switch))));
    switches.sort_by_cached_key(|(switch, far)| (Reverse((far.len(), total(far))), *switch));
    let mut groups = Vec::<Vec<SwitchId>>::new();
    // By neighbour: the groups whose first members have cables to it, and how many.
    let mut groups_at = HashMap::<N, Vec<(usize, u32)>>::default();
    for (switch, neighbours) in switches {
        let mut shared = HashMap::<usize, u32>::default();
        for (neighbour, cables) in &neighbours {
            for &(group, theirs) in groups_at.get(neighbour).into_iter().flatten() {
                *shared.entry(group).or_default() += theirs.min(*cables);
            }
        }
        match shared.into_iter().max_by_key(|&(group, cables)| (cables, Reverse(group))) {
            Some((group, cables)) if 2 * cables > total(&neighbours) => groups[group].push(switch),
            _ => {
                for (neighbour, cables) in neighbours {
                    groups_at.entry(neighbour).or_default().push((groups.len(), cables));
                }
                groups.push(vec![switch]);
            }
        }
    }
    groups
}
