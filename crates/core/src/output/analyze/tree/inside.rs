//! The levels of the tree within one host.

use std::cmp::Reverse;

use crate::measure::distance::{self, Groups, Pair};
use crate::model::{Edge, ScaleUpWiring, System};

pub struct InnerLevel {
    pub name: String,
    /// A label for each accelerator's group.
    pub of_accelerator: Vec<u32>,
}

/// Widest first: by NUMA distance where the accelerators' NUMA domains are declared, else by the
/// rate of their direct links.
pub fn levels(system: &System) -> Vec<InnerLevel> {
    let Some(accelerators) = &system.accelerators else { return Vec::new() };
    let Some(numa) = accelerators.locality.numa.as_ref().map(|numa| &numa.value) else {
        return by_links(system);
    };
    let rows = system.layout.numa_distances.as_ref().map_or(&[][..], |matrix| &matrix.value);
    let pairs = (0..).zip(rows).flat_map(|(a, row)| {
        (0..).zip(row).map(move |(b, &distance)| Pair { distance, items: [a, b] })
    });
    let level = |Groups { distance, of_item }: Groups<u32>| {
        let group = |&domain: &u32| of_item.get(domain as usize).copied().unwrap_or(domain);
        let name = format!("numa-within-{distance}");
        InnerLevel { name, of_accelerator: numa.iter().map(group).collect() }
    };
    let innermost = InnerLevel { name: "numa".to_owned(), of_accelerator: numa.clone() };
    distance::group(rows.len(), pairs.collect()).into_iter().map(level).chain([innermost]).collect()
}

fn by_links(system: &System) -> Vec<InnerLevel> {
    let scale_up = system.scale_up.as_ref().filter(|scale_up| scale_up.hosts.value == 1);
    let Some(ScaleUpWiring::Direct(edges)) = scale_up.map(|scale_up| &scale_up.wiring) else {
        return Vec::new();
    };
    let pair = |edge: &Edge| Pair {
        distance: Reverse(edge.speed.times(edge.count)),
        items: [edge.from, edge.to],
    };
    let levels = distance::group(system.endpoints() as usize, edges.iter().map(pair).collect());
    let level = |Groups { distance: Reverse(rate), of_item }| InnerLevel {
        name: format!("linked-{rate}"),
        of_accelerator: of_item,
    };
    levels.into_iter().map(level).collect()
}
