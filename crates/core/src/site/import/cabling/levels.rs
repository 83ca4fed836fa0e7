//! How far above the hosts each switch is.
//!
//! A switch with hosts is a leaf, at level 0, and each further level is one cable above the last. Two
//! things upset that. A manager on a spine makes the spine look like a leaf. And a storage leaf that
//! hangs off the core makes the core look like a spine.

use index_vec::IndexVec;

use crate::observe::cabling::{Network, SwitchId};

/// A switch with hosts is a spine if some neighbours have so many times as many,
const FULLER_NEIGHBOUR: usize = 2;
/// and if those are at least one in so many of its neighbours.
const FULLER_SHARE: usize = 4;
/// It is a core if switches two cables away have so many times as many. So many are looked at.
const FULLER_LEAF: usize = 4;
const LEAVES_TRIED: usize = 3;
/// A switch is no peer of those beside it if it has so many times more cables to them than downward.
const SIDEWAYS_FACTOR: usize = 3;
/// Nor is it one of a neighbour that has so many times its cables downward.
const DOWNWARD_FACTOR: usize = 2;

/// Which switches hold hosts, other than a manager or a stray cable on a spine or a core.
pub fn leaves(network: &Network) -> IndexVec<SwitchId, bool> {
    let load = |switch: SwitchId| network[switch].nics.len();
    let mut neighbours = IndexVec::<SwitchId, Vec<SwitchId>>::new();
    for switch in &network.switches {
        neighbours.push(switch.neighbours(|_| true).into_iter().map(|(far, _)| far).collect());
    }
    let fullest_neighbour: IndexVec<SwitchId, _> =
        neighbours.iter().map(|list| list.iter().copied().max_by_key(|&far| load(far))).collect();
    let is_spine = |switch: SwitchId| {
        let is_fuller = |&&far: &&SwitchId| load(far) >= FULLER_NEIGHBOUR * load(switch);
        let fuller = neighbours[switch].iter().filter(is_fuller).count();
        fuller >= 2 && FULLER_SHARE * fuller >= neighbours[switch].len()
    };
    // A nearly empty leaf also has full ones two cables away, but it shares most of its spines with them.
    let is_core = |switch: SwitchId| {
        let near = &neighbours[switch];
        let beyond = near.iter().filter_map(|&far| fullest_neighbour[far]);
        let is_fuller = |&leaf: &SwitchId| load(leaf) >= FULLER_LEAF * load(switch);
        let fuller: Vec<_> = beyond.filter(is_fuller).take(LEAVES_TRIED).collect();
        let shares_spines = |&leaf: &SwitchId| {
            2 * neighbours[leaf].iter().filter(|far| near.binary_search(far).is_ok()).count()
                > near.len()
        };
        !fuller.is_empty() && !fuller.iter().any(shares_spines)
    };
    let is_leaf = |switch| load(switch) > 0 && !is_spine(switch) && !is_core(switch);
    network.switches.indices().map(is_leaf).collect()
}

/// `None` for a switch that no leaf leads to.
pub type Levels = IndexVec<SwitchId, Option<usize>>;

pub fn above(network: &Network, is_leaf: &IndexVec<SwitchId, bool>) -> Levels {
    let mut levels: Levels = is_leaf.iter().map(|&is_leaf| is_leaf.then_some(0)).collect();
    let mut last: Vec<_> = levels.indices().filter(|&switch| is_leaf[switch]).collect();
    // For the switches that may be next: their cables to the last level.
    let mut downward = network.by_switch(0);
    for level in 1.. {
        let mut next = Vec::new();
        for trunk in last.iter().flat_map(|&switch| &network[switch].trunks) {
            if levels[trunk.far].is_none() {
                downward[trunk.far] += 1;
                if downward[trunk.far] == 1 {
                    next.push(trunk.far);
                }
            }
        }
        let belongs = |&switch: &SwitchId| {
            let down = downward[switch];
            let of_neighbours = network[switch].trunks.iter().map(|trunk| downward[trunk.far]);
            let beside = of_neighbours.filter(|&theirs| theirs > 0);
            beside.clone().count() < SIDEWAYS_FACTOR * down
                && beside.filter(|&theirs| theirs >= DOWNWARD_FACTOR * down).count() <= down
        };
        last = next.iter().copied().filter(belongs).collect();
        for &switch in &next {
            downward[switch] = 0;
        }
        if last.is_empty() {
            last = next;
        }
        if last.is_empty() {
            break;
        }
        for &switch in &last {
            levels[switch] = Some(level);
        }
    }
    levels
}
