//! The least even split of a forest, by dynamic programming.
//!
//! Each subtree gets a table: for each number of host parts, the least cost of having that many on
//! the other side than its root. A least split divides at most one vertex, so parts are counted in
//! the largest unit that divides every vertex and the half. For equal blocks that is a block, or
//! half of one.

use num_integer::Integer;

use super::problem::{Cost, Problem};
use crate::limits;

/// A vertex, with the weight of the edge to its parent. A root hangs by no weight on an added one.
#[derive(Clone, Copy)]
struct Branch {
    vertex: usize,
    parent: usize,
    weight: Cost,
}

/// `None` if the problem is no forest with hosts at its leaves, or if its tables are too large.
pub fn least_cost(problem: &Problem) -> Option<Cost> {
    if problem.has_direct_links {
        return None;
    }
    let branches = branches(problem)?;
    if never_blocks(problem, &branches) {
        return Some(cheapest_hosts(problem));
    }
    let unit = problem.hosts().fold(problem.half, |unit, at| unit.gcd(&problem.parts(at).into()));
    let units = 2 * problem.half / unit;
    if units * units / 2 > limits::SEARCH_STEPS {
        return None;
    }
    let mut tables: Vec<Vec<Cost>> = vec![vec![0]; problem.len() + 1];
    for &Branch { vertex, parent, weight } in branches.iter().rev() {
        let table = std::mem::take(&mut tables[vertex]);
        let seen_from_parent: Vec<Cost> = if vertex < problem.switches {
            let both_sides = table.iter().zip(table.iter().rev());
            both_sides.map(|(&same, &other)| same.min(other + weight)).collect()
        } else {
            let most = u64::from(problem.parts(vertex)) / unit;
            (0..=most).map(|units| weight * Cost::from(units * unit)).collect()
        };
        tables[parent] = combine(&tables[parent], &seen_from_parent);
    }
    Some(tables[problem.len()][units as usize / 2])
}

/// Every vertex, each after its parent.
fn branches(problem: &Problem) -> Option<Vec<Branch>> {
    let mut branches: Vec<Branch> = Vec::new();
    let mut is_seen = vec![false; problem.len()];
    let mut next = 0;
    // The top tier comes last among the switches. A host is a root only if it has no link.
    for root in (0..problem.switches).rev().chain(problem.hosts()) {
        if !std::mem::replace(&mut is_seen[root], true) {
            branches.push(Branch { vertex: root, parent: problem.len(), weight: 0 });
        }
        while let Some(&Branch { vertex, parent, .. }) = branches.get(next) {
            for (child, weight) in problem.edges(vertex).filter(|&(other, _)| other != parent) {
                if vertex >= problem.switches || std::mem::replace(&mut is_seen[child], true) {
                    return None;
                }
                branches.push(Branch { vertex: child, parent: vertex, weight });
            }
            next += 1;
        }
    }
    Some(branches)
}

/// Whether no switch's edge to its parent is cheaper than all its hosts' edges, so that every
/// switch may stay on one side.
fn never_blocks(problem: &Problem, branches: &[Branch]) -> bool {
    let mut hosts_below: Vec<Cost> = vec![0; problem.len() + 1];
    branches.iter().skip(1).rev().all(|&Branch { vertex, parent, weight }| {
        let is_host = vertex >= problem.switches;
        let host_edges =
            if is_host { weight * Cost::from(problem.parts(vertex)) } else { hosts_below[vertex] };
        hosts_below[parent] += host_edges;
        is_host || host_edges <= weight
    })
}

fn cheapest_hosts(problem: &Problem) -> Cost {
    let each_part = |host| problem.edges(host).map(|(_, weight)| weight).sum::<Cost>();
    let mut hosts: Vec<_> = problem.hosts().collect();
    hosts.sort_by_cached_key(|&host| each_part(host));
    let mut left = problem.half;
    let take = |host: usize| {
        let parts = left.min(problem.parts(host).into());
        left -= parts;
        each_part(host) * Cost::from(parts)
    };
    hosts.into_iter().map(take).sum()
}

/// The table of two sets of subtrees together.
fn combine(ours: &[Cost], theirs: &[Cost]) -> Vec<Cost> {
    let mut both = vec![Cost::MAX; ours.len() + theirs.len() - 1];
    for (units, &cost) in theirs.iter().enumerate() {
        for (least, &other) in both[units..].iter_mut().zip(ours) {
            *least = (*least).min(cost + other);
        }
    }
    both
}
