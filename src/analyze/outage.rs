//! What losing one switch costs, in the intact network.

use std::collections::HashMap;

use petgraph::unionfind::UnionFind;
use serde::Serialize;

use super::summary::Gbps;
use crate::plan::{Link, Network, NodeId, View};
use crate::units::{Rate, to_f64};

/// Where switches x links is at most this, every switch of an explicit graph is tried.
const EXHAUSTIVE_STEPS: u64 = 20_000_000;

#[derive(Serialize)]
pub struct Outage {
    /// The worst switch of the tier to lose.
    pub switch: String,
    /// Those that keep no link to the main part of the fabric. Scale-up links may still reach them.
    pub accelerators_cut_off: u64,
    pub endpoints_cut_off: u64,
    /// The rate of the switch's links from below, and its share of the tier's.
    pub lost_gbps: Gbps,
    pub lost_share: f64,
}

/// For each tier that has switches, the outage of its worst.
pub fn by_tier(network: &Network) -> Vec<Option<Outage>> {
    let (tiers, first) = (network.fabric.tiers(), network.members.first_switch());
    // The rate into each switch by the links that its tier counts.
    let mut rates = vec![Rate(0); network.switches() as usize];
    let mut whole = UnionFind::<u32>::new(network.switches() as usize);
    for_each_fabric_link(network, |link, hosts| {
        if let Some(to) = link.to.0.checked_sub(first) {
            let is_counted =
                network.class(link.class).tier.is_some_and(|tier| tiers[tier].switches > 0);
            if is_counted && !link.repeat {
                rates[to as usize] = rates[to as usize] + link.rate.times(link.cables * hosts);
            }
            link.from.0.checked_sub(first).map(|from| whole.union(from, to));
        }
    });
    let whole = whole.into_labeling();

    let is_irregular = network.fabric.is_irregular()
        && u64::from(network.switches()) * network.links() <= EXHAUSTIVE_STEPS;
    let mut start = 0;
    let worst = |tier: &crate::plan::Tier| {
        let switches = start..start + tier.switches as u32;
        start = switches.end;
        let fullest = switches.clone().rev().max_by_key(|&switch| rates[switch as usize])?;
        let candidates = if is_irregular { switches } else { fullest..fullest + 1 };
        let costs = candidates
            .rev()
            .map(|switch| (cut_off(network, switch, &whole), rates[switch as usize], switch));
        let ((endpoints, accelerators), rate, switch) =
            costs.max_by_key(|cost| (cost.0, cost.1))?;
        Some(Outage {
            switch: network.fabric.switch(switch).name,
            accelerators_cut_off: accelerators,
            endpoints_cut_off: endpoints,
            lost_gbps: Gbps(rate),
            lost_share: to_f64(rate.number() / tier.total_rate().number().max(1.into())),
        })
    };
    tiers.iter().map(worst).collect()
}

/// Visits each link of the fabric with the number of hosts that it stands for.
fn for_each_fabric_link(network: &Network, mut visit: impl FnMut(&Link, u32)) {
    let mut stream = network.stream(View::Intact).sampled();
    while let Some((_, links, hosts)) = stream.next_weighted() {
        links.iter().filter(|link| !network.is_scale_up(link)).for_each(|link| visit(link, hosts));
    }
}

/// The endpoints, and the accelerators among them, that depend on `lost`. Its piece of the fabric
/// may fall apart without it; the part with the most endpoints is then the main one.
fn cut_off(network: &Network, lost: u32, whole: &[u32]) -> (u64, u64) {
    let first = network.members.first_switch();
    let mut parts = UnionFind::<u32>::new(whole.len());
    // For each endpoint on the lost switch's piece and on no other: its weight and its switches.
    let mut dependents: Vec<(NodeId, u64, Vec<u32>)> = Vec::new();
    let mut stream = network.stream(View::Intact).sampled();
    while let Some((node, links, hosts)) = stream.next_weighted() {
        let fabric_links = links.iter().filter(|link| !network.is_scale_up(link));
        let switches = fabric_links.clone().filter_map(|link| link.to.0.checked_sub(first));
        match node.0.checked_sub(first) {
            Some(from) => switches
                .filter(|&to| from != lost && to != lost)
                .for_each(|to| _ = parts.union(from, to)),
            None if switches
                .clone()
                .filter(|&s| whole[s as usize] == whole[lost as usize])
                .count()
                == fabric_links.count().max(1) =>
            {
                dependents.push((
                    node,
                    hosts.into(),
                    switches.filter(|&switch| switch != lost).collect(),
                ));
            }
            None => {}
        }
    }
    let mut sizes = HashMap::<u32, u64>::new();
    for (_, weight, switches) in &mut dependents {
        switches.iter_mut().for_each(|switch| *switch = parts.find_mut(*switch));
        switches.iter().for_each(|&part| *sizes.entry(part).or_default() += *weight);
    }
    let main = sizes
        .into_iter()
        .max_by_key(|&(part, size)| (size, std::cmp::Reverse(part)))
        .map(|(part, _)| part);
    let stranded = dependents
        .iter()
        .filter(|(_, _, switches)| main.is_none_or(|main| !switches.contains(&main)));
    stranded.fold((0, 0), |(endpoints, accelerators), (node, weight, _)| {
        (
            endpoints + weight,
            accelerators + if node.0 < network.members.accelerators { *weight } else { 0 },
        )
    })
}
