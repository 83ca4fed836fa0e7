//! A summary in words and tables, for `topoc show` and the `report` output.

use super::document::{Block, optional};
use crate::analyze::parts::{Item, Parts};
use crate::analyze::summary::{FabricSummary, Summary, TierSummary};
use crate::diagnostic::words::{count, list};

pub fn headline(summary: &Summary) -> String {
    let systems = list(summary.systems.iter().map(|(name, hosts)| match summary.systems.len() {
        1 => name.clone(),
        _ => format!("{hosts} {name}"),
    }));
    let mut totals = vec![format!("{} ({systems})", count(summary.hosts, "host"))];
    let others = [
        (summary.accelerators, "accelerator"),
        (summary.standby_hosts, "standby host"),
        (summary.empty_slots, "empty slot"),
    ];
    totals.extend(others.into_iter().filter(|(n, _)| *n > 0).map(|(n, noun)| count(n, noun)));
    format!("cluster {}: {}", summary.cluster, list(totals))
}

/// The heading comes first.
pub fn fabric(fabric: &FabricSummary) -> Vec<Block> {
    let mut traits = vec![fabric.kind.to_owned()];
    let splits = [(fabric.rails, "rail"), (fabric.planes, "plane")];
    traits.extend(splits.into_iter().filter(|(n, _)| *n > 1).map(|(n, noun)| count(n, noun)));
    let (switches, links) = (count(fabric.switches, "switch"), count(fabric.links, "cable"));
    let header = &[
        "tier",
        "switches",
        "blocks",
        "cables",
        "speed",
        "switch",
        "links each",
        "ports used",
        "free",
        "oversub",
    ];
    let mut blocks = vec![
        Block::Heading(format!("fabric {} ({}): {switches}, {links}", fabric.name, list(traits))),
        Block::Table { header, rows: fabric.tiers.iter().map(tier).collect() },
        Block::Facts(facts(fabric)),
    ];
    let outage = |tier: &TierSummary| {
        let outage = tier.outage.as_ref()?;
        let lost = format!("{} ({}%)", outage.lost_gbps.0, rounded(100.0 * outage.lost_share));
        Some(vec![
            tier.name.clone(),
            outage.endpoints_cut_off.to_string(),
            lost,
            outage.switch.clone(),
        ])
    };
    let rows: Vec<_> = fabric.tiers.iter().filter_map(outage).collect();
    let header: &[&str] = match fabric.accelerators == fabric.endpoints {
        true => &[
            "losing one switch of",
            "accelerators cut off",
            "bandwidth lost in the tier",
            "at worst",
        ],
        false => {
            &["losing one switch of", "endpoints cut off", "bandwidth lost in the tier", "at worst"]
        }
    };
    blocks.extend((!rows.is_empty()).then_some(Block::Table { header, rows }));
    blocks
}

fn facts(fabric: &FabricSummary) -> Vec<(&'static str, String)> {
    let axes = fabric
        .axes
        .iter()
        .map(|axis| format!("{} {}", axis.length, if axis.wraps { "wrapped" } else { "open" }));
    let scale_up = format!(
        "{}, {}",
        count(fabric.scale_up_switches, "switch"),
        count(fabric.scale_up_links, "link")
    );
    let headroom = |most: u64| {
        format!("{} (at most {most})", count(most.saturating_sub(fabric.hosts.into()), "more host"))
    };
    let (removed, slowed) = (fabric.cables_removed, fabric.cables_slowed);
    let faults = format!(
        "{} removed and {slowed} slowed; the other figures are without them",
        count(removed, "cable")
    );
    let unchecked = list(
        fabric
            .tiers
            .iter()
            .filter(|tier| tier.switches > 0 && !tier.ports_checked)
            .map(|tier| &tier.name),
    );
    let bound = if fabric.kind == "dragonfly" { "at most " } else { "" };
    let facts = [
        ("axes", Some(list(axes)).filter(|axes| !axes.is_empty())),
        ("bisection", fabric.bisection_gbps.map(|rate| format!("{} one way", rate.0))),
        ("diameter", fabric.diameter.map(|links| format!("{bound}{}", count(links, "link")))),
        ("pieces", Some(format!("{} without scale-up links", fabric.pieces))),
        ("scale-up", Some(scale_up).filter(|_| fabric.scale_up_links > 0)),
        ("headroom", fabric.max_hosts.map(headroom)),
        ("faults", Some(faults).filter(|_| removed + slowed > 0)),
        (
            "unchecked",
            (!unchecked.is_empty()).then(|| format!("ports of {unchecked}: no `switch=` is given")),
        ),
    ];
    facts.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
}

fn rounded(number: f64) -> f64 {
    (number * 1000.0).round() / 1000.0
}

fn tier(tier: &TierSummary) -> Vec<String> {
    vec![
        tier.name.clone(),
        tier.switches.to_string(),
        optional(tier.blocks),
        tier.links.to_string(),
        list(tier.speeds_gbps.iter().map(|rate| rate.0)),
        optional(tier.switch.as_ref()),
        list(tier.links_per_switch.iter().map(|(role, links)| format!("{links} {role}"))),
        optional(Some(tier.ports_used).filter(|_| tier.ports_checked)),
        optional(tier.ports_free),
        optional(tier.oversubscription.map(|ratio| format!("{}:1", rounded(ratio)))),
    ]
}

pub fn parts(parts: &Parts) -> Vec<Block> {
    const HEADER: [&str; 6] = ["part", "name", "count", "ports", "cost", "power, kW"];
    let money = |cost: Option<f64>, watts: Option<f64>| {
        [optional(cost.map(rounded)), optional(watts.map(|w| rounded(w / 1000.0)))]
    };
    let row = |item: &Item| {
        let cells =
            [item.kind.to_owned(), item.name.clone(), item.count.to_string(), optional(item.ports)];
        [&cells[..], &money(item.cost, item.power_watts)].concat()
    };
    let mut rows: Vec<_> = parts.items.iter().map(row).collect();
    let is_priced = parts.cost.or(parts.power_watts).is_some();
    if is_priced {
        rows.push(
            [
                &["total", "of what has a figure", "-", "-"].map(String::from)[..],
                &money(parts.cost, parts.power_watts),
            ]
            .concat(),
        );
    }
    let header = if is_priced { &HEADER[..] } else { &HEADER[..4] };
    rows.iter_mut().for_each(|row| row.truncate(header.len()));
    vec![Block::Heading("parts".to_owned()), Block::Table { header, rows }]
}
