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

/// A switch, with the cables to each of some neighbours.
pub struct Cabled<N> {
    pub switch: SwitchId,
    pub neighbours: Vec<(N, u32)>,
}

impl<N> Cabled<N> {
    fn cables(&self) -> u32 {
        self.neighbours.iter().map(|&(_, cables)| cables).sum()
    }
}

/// Groups switches of which over half of the cables lead to the same neighbours. A leaf with the hosts
/// a, b and x joins one with a, b, c and d. A group is compared by its first member, which has the most.
pub fn group_alike<N: Copy + Eq + Hash>(mut switches: Vec<Cabled<N>>) -> Vec<Vec<SwitchId>> {
    switches.sort_by_cached_key(|cabled| {
        (Reverse((cabled.neighbours.len(), cabled.cables())), cabled.switch)
    });
    let mut groups = Vec::<Vec<SwitchId>>::new();
    // By neighbour: the groups whose first members have cables to it, and how many.
    let mut groups_at = HashMap::<N, Vec<(usize, u32)>>::default();
    for cabled in switches {
        let mut shared = HashMap::<usize, u32>::default();
        for (neighbour, cables) in &cabled.neighbours {
            for &(group, theirs) in groups_at.get(neighbour).into_iter().flatten() {
                *shared.entry(group).or_default() += theirs.min(*cables);
            }
        }
        match shared.into_iter().max_by_key(|&(group, cables)| (cables, Reverse(group))) {
            Some((group, cables)) if 2 * cables > cabled.cables() => {
                groups[group].push(cabled.switch)
            }
            _ => {
                for &(neighbour, cables) in &cabled.neighbours {
                    groups_at.entry(neighbour).or_default().push((groups.len(), cables));
                }
                groups.push(vec![cabled.switch]);
            }
        }
    }
    groups
}
