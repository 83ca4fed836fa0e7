//! The levels of the tree within one host.

use std::cmp::Reverse;

use crate::model::{System, Wiring};
use crate::plan::group_by_distance;

/// Each level's name and each accelerator's group, widest first: by NUMA distance where the
/// accelerators' NUMA domains are declared, else by the rate of their direct links.
pub fn levels(system: &System) -> Vec<(String, Vec<u32>)> {
    let Some(accelerators) = &system.accelerators else { return Vec::new() };
    let Some(numa) = accelerators.locality.numa.as_ref().map(|numa| &numa.value) else {
        return by_links(system);
    };
    let rows = system.layout.numa_distances.as_ref().map_or(&[][..], |matrix| &matrix.value);
    let pairs = rows
        .iter()
        .zip(0..)
        .flat_map(|(row, a)| row.iter().zip(0..).map(move |(&distance, b)| (distance, a, b)));
    let near =
        group_by_distance(rows.len(), pairs.collect()).into_iter().map(|(distance, groups)| {
            let group = |&domain: &u32| groups.get(domain as usize).copied().unwrap_or(domain);
            (format!("numa-within-{distance}"), numa.iter().map(group).collect())
        });
    near.chain([("numa".to_owned(), numa.clone())]).collect()
}

fn by_links(system: &System) -> Vec<(String, Vec<u32>)> {
    let wiring =
        system.scale_up.as_ref().filter(|scale_up| scale_up.hosts.value == 1).map(|s| &s.wiring);
    let Some(Wiring::Direct(edges)) = wiring else { return Vec::new() };
    let pairs =
        edges.iter().map(|edge| (Reverse(edge.speed.times(edge.count)), edge.from, edge.to));
    let levels = group_by_distance(system.endpoints() as usize, pairs.collect());
    levels.into_iter().map(|(Reverse(rate), groups)| (format!("linked-{rate}"), groups)).collect()
}
