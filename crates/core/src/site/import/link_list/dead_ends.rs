//! Switches that carry no traffic, because no shortest path between two endpoints leads through them.

use std::collections::HashSet;

use super::parse::LinkList;

/// The links that all searches together may visit. Past that, no switch is blamed.
const MOST_VISITS: usize = 50_000_000;

/// A switch with an endpoint on it is never one, though that endpoint may have a shorter path.
pub fn find(list: &LinkList) -> Vec<u32> {
    let endpoints = list.endpoints as usize;
    let mut neighbours = vec![Vec::new(); list.nodes as usize];
    for link in &list.links {
        neighbours[link.from as usize].push(link.to as usize);
        neighbours[link.to as usize].push(link.from as usize);
    }
    let mut is_used = vec![false; neighbours.len()];
    for node in (0..endpoints).chain(neighbours[..endpoints].iter().flatten().copied()) {
        is_used[node] = true;
    }
    let mut searched = HashSet::new();
    let mut sources = (0..endpoints).filter(|&source| searched.insert(&neighbours[source]));
    let mut visits = 0;
    while is_used.contains(&false) {
        let Some(source) = sources.next() else {
            return (0..).zip(is_used).filter(|(_, is_used)| !is_used).map(|(id, _)| id).collect();
        };
        visits += list.links.len() + neighbours.len();
        if visits > MOST_VISITS {
            break;
        }
        mark_paths(source, endpoints, &neighbours, &mut is_used);
    }
    Vec::new()
}

/// A breadth-first search in which endpoints do not forward, and then the way back from each.
fn mark_paths(source: usize, endpoints: usize, neighbours: &[Vec<usize>], is_used: &mut [bool]) {
    let (mut distance, mut order) = (vec![u32::MAX; neighbours.len()], vec![source]);
    distance[source] = 0;
    let mut next = 0;
    while let Some(&node) = order.get(next) {
        next += 1;
        if node != source && node < endpoints {
            continue;
        }
        for &other in &neighbours[node] {
            if distance[other] == u32::MAX {
                distance[other] = distance[node] + 1;
                order.push(other);
            }
        }
    }
    let mut leads_to_endpoint = vec![false; neighbours.len()];
    for &node in order.iter().rev() {
        let leads_on =
            |&other: &usize| distance[other] == distance[node] + 1 && leads_to_endpoint[other];
        leads_to_endpoint[node] = node < endpoints || neighbours[node].iter().any(leads_on);
        is_used[node] |= leads_to_endpoint[node];
    }
}
