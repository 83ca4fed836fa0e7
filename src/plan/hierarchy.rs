//! The nested groups of hosts that a fabric suggests, from which the tree view is made.

use petgraph::unionfind::UnionFind;

#[derive(Default)]
pub struct Hierarchy {
    /// Widest first, without the whole cluster.
    pub levels: Vec<Grouping>,
    /// For the cluster and then each level, the tiers of the links on a route between two of its
    /// children. Empty where routes differ.
    pub routes: Vec<Vec<usize>>,
    /// What the graph has and these groups do not show.
    pub omissions: Vec<String>,
}

pub struct Grouping {
    pub name: String,
    /// A label for each host's group.
    pub of_host: Vec<u32>,
    /// `None` for a switch that serves several groups.
    pub of_switch: Vec<Option<u32>>,
}

/// A deeper tree helps no scheduler.
const MOST_LEVELS: usize = 16;

/// Groups `items` by distance, joining the nearest first. Gives each distance at which the groups
/// change, with each item's group then, widest first and short of one group for all.
pub fn group_by_distance<D: Ord + Copy>(
    items: usize,
    mut pairs: Vec<(D, u32, u32)>,
) -> Vec<(D, Vec<u32>)> {
    pairs.sort_unstable();
    let (mut sets, mut groups, mut levels) = (UnionFind::<u32>::new(items), items, Vec::new());
    for equal in pairs.chunk_by(|a, b| a.0 == b.0) {
        let joined = equal.iter().filter(|&&(_, a, b)| sets.union(a, b)).count();
        groups -= joined;
        if joined > 0 && groups > 1 && levels.len() < MOST_LEVELS {
            levels.push((equal[0].0, sets.clone().into_labeling()));
        }
    }
    levels.reverse();
    levels
}
