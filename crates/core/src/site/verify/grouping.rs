//! Compares which hosts are together, where a site's names for the groups mean nothing.

use std::cmp::Reverse;
use std::collections::HashMap;

use indexmap::IndexMap;

use crate::observe::Host;

/// Hosts of one declared group that were seen apart from most of it, or with another.
pub struct Stray<'a, 'n> {
    pub hosts: Vec<&'a Host>,
    pub declared: u32,
    pub observed: &'n str,
    /// Where the rest of the declared group is.
    pub usual: Option<&'n str>,
    /// The declared group that they were seen with.
    pub other: Option<u32>,
}

/// Each host comes with its declared and its observed group. Each declared group is paired with the
/// observed one that has most of its hosts, and the hosts left over are strays.
pub fn strays<'a, 'n>(hosts: impl Iterator<Item = (&'a Host, u32, &'n str)>) -> Vec<Stray<'a, 'n>> {
    let mut together: IndexMap<(u32, &str), Vec<&Host>> = IndexMap::new();
    for (host, declared, observed) in hosts {
        together.entry((declared, observed)).or_default().push(host);
    }
    together.sort_by_cached_key(|_, hosts| Reverse(hosts.len()));
    let (mut observed_as, mut declared_as, mut strays) = (HashMap::new(), HashMap::new(), vec![]);
    for ((declared, observed), hosts) in together {
        let (usual, other) =
            (observed_as.get(&declared).copied(), declared_as.get(observed).copied());
        if usual.is_none() && other.is_none() {
            observed_as.insert(declared, observed);
            declared_as.insert(observed, declared);
        } else {
            strays.push(Stray { hosts, declared, observed, usual, other });
        }
    }
    strays
}
