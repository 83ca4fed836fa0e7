//! Sets of hosts that are fast among themselves and slow with each other, which needs no declaration.

use indexmap::IndexMap;
use petgraph::unionfind::UnionFind;

use super::case::Case;
use super::hosts::HostId;
use super::speeds::Kind;
use super::suspects::is_fast;

pub struct Apart {
    /// Those that fast runs join, and that a slow run leaves.
    pub sets: Vec<Vec<HostId>>,
    /// The slow runs between them, and the other ones.
    pub between: Vec<usize>,
    pub others: Vec<usize>,
}

pub fn apart(cases: &[Case], kind: &Kind, slow: Vec<usize>, hosts: usize) -> Apart {
    let mut joined = UnionFind::<HostId>::new(hosts);
    let mut has_company = vec![false; hosts];
    for case in kind.cases.iter().map(|&position| &cases[position]) {
        if is_fast(case) && case.hosts.len() > 1 {
            for &host in &case.hosts {
                joined.union(case.hosts[0], host);
                has_company[host as usize] = true;
            }
        }
    }
    let labels = joined.into_labeling();
    let (between, others): (Vec<usize>, Vec<usize>) = slow.into_iter().partition(|&position| {
        let hosts = &cases[position].hosts;
        hosts.iter().all(|&host| has_company[host as usize])
            && hosts.iter().any(|&host| labels[host as usize] != labels[hosts[0] as usize])
    });
    let mut sets = IndexMap::<HostId, Vec<HostId>>::new();
    for &host in between.iter().flat_map(|&position| &cases[position].hosts) {
        sets.entry(labels[host as usize]).or_default();
    }
    for (host, &label) in (0..).zip(&labels) {
        sets.entry(label).and_modify(|set| set.push(host));
    }
    Apart { sets: sets.into_values().collect(), between, others }
}
