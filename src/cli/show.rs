//! `topoc show`.

use super::input::Input;
use super::table::{self, optional};
use super::{Console, Outcome};
use crate::Design;
use crate::analyze::summary::{FabricSummary, Summary, TierSummary};
use crate::check::CheckedPlan;
use crate::diagnostic::Diagnostic;
use crate::diagnostic::words::{count, list};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    input: Input,
}

pub fn run(arguments: &Arguments, console: &Console) -> Outcome {
    console.allow_formats(&[])?;
    let design = arguments.input.compile(console)?;
    console.result(&Summary::new(&design.model, cluster(&design, console)?), text)
}

/// The design's plan, for a command that needs one.
pub fn cluster<'a>(design: &'a Design, console: &Console) -> Outcome<&'a CheckedPlan> {
    design.plan.as_ref().ok_or_else(|| {
        let error = Diagnostic::error("emit::nothing", "the declaration has no cluster");
        console.reject(
            &design.report(vec![
                error.help("add a `cluster` node; `topoc systems` lists its systems"),
            ]),
        )
    })
}

fn text(summary: &Summary) -> String {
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
    let mut out = format!("cluster {}: {}\n", summary.cluster, list(totals));
    out.extend(summary.fabrics.iter().map(fabric));
    out
}

fn fabric(fabric: &FabricSummary) -> String {
    let mut traits = vec![fabric.kind.to_owned()];
    let splits = [(fabric.rails, "rail"), (fabric.planes, "plane")];
    traits.extend(splits.into_iter().filter(|(n, _)| *n > 1).map(|(n, noun)| count(n, noun)));
    let (switches, links) = (count(fabric.switches, "switch"), count(fabric.links, "cable"));
    let mut out = format!("\nfabric {} ({}): {switches}, {links}\n", fabric.name, list(traits));
    let header = [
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
    out += &table::render(&header, fabric.tiers.iter().map(tier));

    let mut line = |name: &str, value: Option<String>| {
        out.extend(value.map(|value| format!("  {name:<10} {value}\n")))
    };
    line("bisection", fabric.bisection_gbps.map(|rate| format!("{} one way", rate.0)));
    line("diameter", fabric.diameter.map(|links| count(links, "link")));
    line("pieces", Some(format!("{} without scale-up links", fabric.pieces)));
    let scale_up = format!(
        "{}, {}",
        count(fabric.scale_up_switches, "switch"),
        count(fabric.scale_up_links, "link")
    );
    line("scale-up", Some(scale_up).filter(|_| fabric.scale_up_links > 0));
    let more = |most: u64| most.saturating_sub(fabric.hosts.into());
    line(
        "headroom",
        fabric.max_hosts.map(|most| format!("{} (at most {most})", count(more(most), "more host"))),
    );
    let unchecked: Vec<_> = fabric
        .tiers
        .iter()
        .filter(|t| t.switches > 0 && !t.ports_checked)
        .map(|t| &t.name)
        .collect();
    line(
        "unchecked",
        unchecked.first().map(|_| format!("ports of {}: no `switch=` is given", list(&unchecked))),
    );
    out
}

fn tier(tier: &TierSummary) -> Vec<String> {
    let links = tier.links_per_switch.iter().map(|(role, links)| format!("{links} {role}"));
    let ratio =
        tier.oversubscription.map(|ratio| format!("{}:1", (ratio * 1000.0).round() / 1000.0));
    vec![
        tier.name.clone(),
        tier.switches.to_string(),
        optional(tier.blocks),
        tier.links.to_string(),
        list(tier.speeds_gbps.iter().map(|rate| rate.0)),
        optional(tier.switch.as_ref()),
        list(links),
        optional(Some(tier.ports_used).filter(|_| tier.ports_checked)),
        optional(tier.ports_free),
        optional(ratio),
    ]
}
