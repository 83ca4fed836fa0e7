//! The tiers of the pods, merged by name.

use indexmap::IndexSet;

use crate::diagnostic::Diagnostic;
use crate::limits;
use crate::topology::{PodFabric, Tier};

/// Tells each pod where its totals are. A total has the ports of the part with the fewest free.
pub fn merge(pods: &mut [PodFabric]) -> Result<Vec<Tier>, Diagnostic> {
    let names = order(pods)?;
    let mut parts = vec![Vec::new(); names.len()];
    for PodFabric { topology, totals, copies, .. } in pods {
        for tier in topology.tiers() {
            let total = names.get_index_of(&tier.name).expect("the order has every name");
            totals.push(total);
            parts[total].push((tier, u64::from(*copies)));
        }
    }
    Ok(parts.iter().map(|of_tier| total(of_tier)).collect())
}

fn total(parts: &[(&Tier, u64)]) -> Tier {
    let tiers = || parts.iter().map(|(tier, _)| *tier);
    let tightest = tiers().rev().max_by_key(|tier| tier.tightness()).expect("some pod has it");
    let mut total = Tier {
        switches: parts.iter().map(|(tier, copies)| tier.switches * copies).sum(),
        oversubscription: tiers().filter_map(|tier| tier.oversubscription).max(),
        cables: Default::default(),
        bound: None,
        deferred_blocks: parts.iter().map(|(tier, copies)| tier.deferred_blocks * copies).sum(),
        ..tightest.clone()
    };
    total.blocks = (total.switches > 0)
        .then(|| parts.iter().map(|(tier, copies)| tier.blocks.unwrap_or(1) * copies).sum());
    for (tier, copies) in parts {
        tier.cables.iter().for_each(|(rate, cables)| total.cables.add(rate, cables * copies));
    }
    total
}

/// An order that every pod's tiers follow, with those that have no switches last.
fn order(pods: &[PodFabric]) -> Result<IndexSet<String>, Diagnostic> {
    let all = || pods.iter().flat_map(|pod| pod.topology.tiers());
    let with_switches = |pod: &PodFabric| {
        Vec::from_iter(pod.topology.tiers().iter().filter(|tier| tier.switches > 0).cloned())
    };
    let mut left: Vec<Vec<Tier>> = pods.iter().map(with_switches).collect();
    let mut names = IndexSet::new();
    while left.iter().any(|tiers| !tiers.is_empty()) {
        let is_lowest = |tier: &&Tier| {
            left.iter().flat_map(|tiers| tiers.iter().skip(1)).all(|above| above.name != tier.name)
        };
        let lowest = || left.iter().filter_map(|tiers| tiers.first());
        // Of several that could come next, the one that has waited longest keeps tiers of one height together.
        let height = |tier: &&Tier| {
            pods.iter().find_map(|pod| {
                pod.topology.tiers().iter().position(|other| other.name == tier.name)
            })
        };
        let Some(next) =
            lowest().filter(is_lowest).min_by_key(height).map(|tier| tier.name.clone())
        else {
            let message = "the pods have tiers of the same names in different orders";
            let error = Diagnostic::error("pod::unlike", message);
            let labels = lowest().take(2).map(|tier| (tier.span, "the lower one here".to_owned()));
            return Err(error.labels(labels).help("tiers of one name are totalled, so rename one"));
        };
        left.iter_mut().for_each(|tiers| tiers.retain(|tier| tier.name != next));
        names.insert(next);
        if names.len() > limits::TIERS {
            let message = format!("the pods have over {} names of tiers", limits::TIERS);
            let help = "give like tiers one name";
            return Err(pods[0].rules.span.error("limit::count", message).help(help));
        }
    }
    names.extend(all().map(|tier| tier.name.clone()));
    Ok(names)
}
