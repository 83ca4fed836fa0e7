//! A summary in words and tables, for `topoc show` and the `report` output.

use super::document::{Block, optional};
use crate::analyze::summary::{
    AfterFaults, FabricSummary, Outage, Paths, PodFabricSummary, Summary, TierSummary,
};
use crate::diagnostic::words::{count, list};
use crate::measure::NoDiameter;
use crate::topology::{Axis, LinkRole};

fn tier_header(fabric: &FabricSummary) -> Vec<&'static str> {
    let of_ports = if fabric.final_size.is_some() {
        ["final links each", "final ports used", "final free", "final oversub"]
    } else {
        ["links each", "ports used", "free", "oversub"]
    };
    [&["tier", "switches", "blocks", "cables", "speed", "switch"][..], &of_ports].concat()
}

pub fn headline(summary: &Summary) -> String {
    let systems = list(summary.systems.iter().map(|(name, hosts)| match summary.systems.len() {
        1 => name.clone(),
        _ => format!("{hosts} {name}"),
    }));
    let mut totals = vec![format!("{} ({systems})", count(summary.hosts, "host"))];
    let others = [
        (summary.pods.iter().map(|pod| pod.count).sum(), "pod"),
        (summary.accelerators, "accelerator"),
        (summary.standby_hosts, "standby host"),
        (summary.empty_slots, "empty slot"),
    ];
    totals.extend(others.into_iter().filter(|(n, _)| *n > 0).map(|(n, noun)| count(n, noun)));
    if summary.hosts_to_come > 0 {
        totals.push(count(summary.hosts_to_come, "host") + " to come");
    }
    format!("cluster {}: {}", summary.cluster, list(totals))
}

/// The heading comes first.
pub fn fabric(fabric: &FabricSummary) -> Vec<Block> {
    let mut traits = vec![fabric.kind.to_owned()];
    let splits = [(fabric.rails, "rail"), (fabric.planes, "plane")];
    traits.extend(splits.into_iter().filter(|(n, _)| *n > 1).map(|(n, noun)| count(n, noun)));
    let (switches, links) = (count(fabric.switches, "switch"), count(fabric.links, "cable"));
    let phase = if fabric.final_size.is_some() { ", today" } else { "" };
    let state = if fabric.after_faults.is_some() { ", as designed" } else { "" };
    let (name, traits) = (&fabric.name, list(traits));
    let mut blocks = vec![
        Block::Heading(format!("fabric {name} ({traits}){phase}{state}: {switches}, {links}")),
        Block::Table { header: tier_header(fabric), rows: fabric.tiers.iter().map(tier).collect() },
        Block::Facts(facts(fabric)),
    ];
    blocks.extend(outages(fabric, fabric.tiers.iter().map(|tier| (&tier.name, &tier.outage))));
    blocks.extend(fabric.after_faults.iter().flat_map(|after| after_faults(fabric, after)));
    blocks.extend(fabric.pods.iter().flat_map(|summary| pod(fabric, summary)));
    blocks
}

fn pod(fabric: &FabricSummary, pod: &PodFabricSummary) -> [Block; 3] {
    let copies = if pod.count > 1 { format!(", each of {}", pod.count) } else { String::new() };
    let sizes = sizes(pod.hosts, pod.switches, pod.links);
    let rails = (pod.rails > 1).then(|| pod.rails.to_string());
    let shape = stated([("rails", rails), ("axes", axes(&pod.axes))]);
    [
        Block::Heading(format!("fabric {} in pod {}{copies}: {sizes}", fabric.name, pod.name)),
        Block::Table { header: tier_header(fabric), rows: pod.tiers.iter().map(tier).collect() },
        Block::Facts([shape, paths(&pod.paths, None)].concat()),
    ]
}

fn sizes(hosts: u32, switches: u32, links: u64) -> String {
    list([count(hosts, "host"), count(switches, "switch"), count(links, "cable")])
}

fn axes(axes: &[Axis]) -> Option<String> {
    list_if_any(axes.iter().map(|axis| format!("{} {}", axis.length, axis.ends_in_words())))
}

pub fn list_if_any(items: impl IntoIterator<Item: std::fmt::Display>) -> Option<String> {
    Some(list(items)).filter(|text| !text.is_empty())
}

fn after_faults(fabric: &FabricSummary, after: &AfterFaults) -> Vec<Block> {
    let (removed, slowed) = (count(fabric.cables_removed, "cable"), fabric.cables_slowed);
    let row = |tier: &crate::analyze::summary::TierAfterFaults| {
        let oversubscription = optional(tier.cabled_oversubscription.map(ratio));
        vec![tier.name.clone(), tier.links.to_string(), oversubscription]
    };
    let (name, header) = (&fabric.name, vec!["tier", "cables left", "oversub as cabled"]);
    let mut blocks = vec![
        Block::Heading(format!("fabric {name} after faults: {removed} removed, {slowed} slowed")),
        Block::Table { header, rows: after.tiers.iter().map(row).collect() },
        Block::Facts(paths(&after.paths, Some(fabric.pieces))),
    ];
    blocks.extend(outages(fabric, after.tiers.iter().map(|tier| (&tier.name, &tier.outage))));
    blocks
}

fn outages<'a>(
    fabric: &FabricSummary,
    tiers: impl Iterator<Item = (&'a String, &'a Option<Outage>)>,
) -> Option<Block> {
    let mut rows = Vec::new();
    for (tier, outage) in tiers {
        let Some(outage) = outage else { continue };
        let at_least = if outage.exact { "" } else { "at least " };
        let mut cut_off = format!("{at_least}{}", outage.endpoints_cut_off);
        if outage.most_accelerators_cut_off > outage.accelerators_cut_off {
            let most = count(outage.most_accelerators_cut_off, "accelerator");
            cut_off += &format!(" (or {most} with another)");
        }
        let lost = format!("{} ({}%)", outage.lost, rounded(100.0 * outage.lost_share));
        let switch = outage.site_name.as_ref().unwrap_or(&outage.switch);
        rows.push(vec![tier.clone(), cut_off, lost, switch.clone()]);
    }
    if rows.is_empty() {
        let reason = "losing a switch: the fabric is too large to search".to_owned();
        return (fabric.switches > 0).then(|| Block::Facts(vec![("unchecked", reason)]));
    }
    let are_accelerators = fabric.accelerators == fabric.endpoints;
    let cut_off = if are_accelerators { "accelerators cut off" } else { "endpoints cut off" };
    let header = vec!["losing one switch of", cut_off, "bandwidth lost in the tier", "at worst"];
    Some(Block::Table { header, rows })
}

type Facts = Vec<(&'static str, String)>;

fn paths(paths: &Paths, pieces: Option<u32>) -> Facts {
    let bound = |is_exact| if is_exact { "" } else { "at most " };
    let bisection =
        paths.bisection.map(|rate| format!("{}{rate} one way", bound(paths.bisection_exact)));
    let diameter = match (paths.diameter, paths.why_no_diameter) {
        (Some(links), _) => bound(paths.diameter_exact).to_owned() + &count(links, "link"),
        (_, Some(NoDiameter::TooLarge)) => "unknown: the fabric is too large to search".to_owned(),
        (_, Some(NoDiameter::PodsApart)) => "none: nothing joins the pods".to_owned(),
        _ => "none: some pairs need a scale-up link".to_owned(),
    };
    let pieces = pieces.map(|pieces| format!("{pieces} without scale-up links"));
    stated([("bisection", bisection), ("diameter", Some(diameter)), ("pieces", pieces)])
}

fn stated<const N: usize>(facts: [(&'static str, Option<String>); N]) -> Facts {
    facts.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
}

fn facts(fabric: &FabricSummary) -> Facts {
    let scale_up = (fabric.scale_up_links > 0).then(|| {
        list([count(fabric.scale_up_switches, "switch"), count(fabric.scale_up_links, "link")])
    });
    let part_filled = fabric.tiers.iter().filter_map(|tier| {
        let cabled = tier.cabled_oversubscription?;
        let planned = tier.oversubscription;
        let cause = match planned {
            Some(planned) if cabled == planned => return None,
            Some(planned) if cabled < planned => " until more hosts fill it",
            Some(_) if !tier.links_per_switch.contains_key(LinkRole::Extra.word()) => {
                " where a switch has an uplink less"
            }
            _ => "",
        };
        Some(format!("{} is at {}{cause}", tier.name, ratio(cabled)))
    });
    let unchecked = fabric.tiers.iter().filter(|tier| tier.switches > 0 && !tier.ports_checked);
    let unchecked = list_if_any(unchecked.map(|tier| &tier.name));
    let final_size = fabric.final_size.map(|size| sizes(size.hosts, size.switches, size.links));
    let before = stated([("final size", final_size), ("axes", axes(&fabric.axes))]);
    let after = stated([
        ("scale-up", scale_up),
        ("as cabled", list_if_any(part_filled)),
        ("headroom", headroom(fabric)),
        ("unchecked", unchecked.map(|tiers| format!("ports of {tiers}: no `switch=` is given"))),
    ]);
    [before, paths(&fabric.paths, Some(fabric.pieces_as_designed)), after].concat()
}

fn headroom(fabric: &FabricSummary) -> Option<String> {
    let more = |most: u64| most - u64::from(fabric.hosts);
    let unmoved = count(more(fabric.max_hosts_without_moving_a_cable?), "more host");
    let resized = match fabric.max_hosts {
        Some(most) => format!("{} if resized ({most} in all)", more(most)),
        None => "no declared limit if resized".to_owned(),
    };
    let unit =
        fabric.pods.last().map_or(String::new(), |last| format!(", in pods like {}", last.name));
    Some(format!("{unmoved} without moving a cable; {resized}{unit}"))
}

fn ratio(down_over_up: f64) -> String {
    format!("{}:1", rounded(down_over_up))
}

pub fn rounded(number: f64) -> f64 {
    (number * 1000.0).round() / 1000.0
}

fn tier(tier: &TierSummary) -> Vec<String> {
    vec![
        tier.name.clone(),
        tier.switches.to_string(),
        optional(tier.blocks),
        tier.links.to_string(),
        list(&tier.speeds),
        optional(tier.switch.as_ref()),
        list(tier.links_per_switch.iter().map(|(role, links)| format!("{links} {role}"))),
        optional(tier.ports_checked.then_some(tier.ports_used)),
        optional(tier.ports_free),
        optional(tier.oversubscription.map(ratio)),
    ]
}
