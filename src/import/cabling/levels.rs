//! How far above the hosts each switch is.

use super::site::Site;

/// Which switches hold hosts, other than a manager or a stray cable on a spine or a core.
pub fn leaves(site: &Site) -> Vec<bool> {
    let load =
        |switch: usize| site.switches[switch].hosts.len() as u32 + site.switches[switch].nameless;
    let neighbours: Vec<Vec<usize>> = site
        .switches
        .iter()
        .map(|switch| switch.neighbours(|_| true).into_iter().map(|far| far.0).collect())
        .collect();
    let fullest_neighbour: Vec<_> =
        neighbours.iter().map(|own| own.iter().copied().max_by_key(|&far| load(far))).collect();
    // Many of a spine's neighbours have far more hosts than it has.
    let is_spine = |switch: usize| {
        let fuller =
            neighbours[switch].iter().filter(|&&far| load(far) >= 2 * load(switch)).count();
        fuller >= 2 && 4 * fuller >= neighbours[switch].len()
    };
    // For a core they are two links away. A nearly empty leaf would share its spines with them.
    let is_core = |switch: usize| {
        let own = &neighbours[switch];
        let beyond = own.iter().filter_map(|&far| fullest_neighbour[far]);
        let mut fuller = beyond.filter(|&leaf| load(leaf) >= 4 * load(switch)).take(3).peekable();
        let shares_spines = |leaf: usize| {
            2 * neighbours[leaf].iter().filter(|far| own.binary_search(far).is_ok()).count()
                > own.len()
        };
        fuller.peek().is_some() && !fuller.any(shares_spines)
    };
    (0..neighbours.len())
        .map(|switch| load(switch) > 0 && !is_spine(switch) && !is_core(switch))
        .collect()
}

/// `None` for a switch that no leaf leads to.
pub fn above(site: &Site, is_leaf: &[bool]) -> Vec<Option<usize>> {
    let mut levels: Vec<_> = is_leaf.iter().map(|&is_leaf| is_leaf.then_some(0)).collect();
    let mut last: Vec<usize> = (0..levels.len()).filter(|&switch| is_leaf[switch]).collect();
    let mut is_next = vec![false; levels.len()];
    for level in 1.. {
        let fars =
            last.iter().flat_map(|&switch| &site.switches[switch].trunks).map(|trunk| trunk.far);
        let next: Vec<usize> = fars
            .filter(|&far| levels[far].is_none() && !std::mem::replace(&mut is_next[far], true))
            .collect();
        // A cable that skips a tier does not pull a switch down among those that it is linked to.
        let belongs = |&switch: &usize| {
            let count = |is_so: &dyn Fn(usize) -> bool| {
                site.switches[switch].trunks.iter().filter(|trunk| is_so(trunk.far)).count()
            };
            count(&|far| is_next[far]) < 3 * count(&|far| levels[far] == Some(level - 1))
        };
        last = next.iter().copied().filter(belongs).collect();
        next.iter().for_each(|&switch| is_next[switch] = false);
        if last.is_empty() {
            last = next;
        }
        if last.is_empty() {
            break;
        }
        last.iter().for_each(|&switch| levels[switch] = Some(level));
    }
    levels
}
