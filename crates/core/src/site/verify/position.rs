//! The switches that Slurm reports against the declared blocks.
//!
//! Sites name their switches as they like, so what is compared is which hosts are together.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::finding::{Code, Finding};
use super::grouping::{self, Stray};
use super::ledger::CheckResults;
use crate::analyze::tree::{self, Hosts, Level, LevelKind, Tree};
use crate::diagnostic::Diagnostic;
use crate::model::Role;
use crate::observe::Host;
use crate::topology::Topology;
use crate::units::Hostlist;

/// A longer list of one host's switches is taken as one name.
const MOST_SWITCHES_OF_A_LEVEL: u32 = 1024;

/// A host as it was observed, and as it is declared.
type Placed<'a, 't> = (&'a Host, &'t tree::Host);

/// A host with its declared group, and the switches of one level that Slurm has above it.
struct Sighting<'a> {
    host: &'a Host,
    group: u32,
    switches: Vec<String>,
}

/// What a level of Slurm's may stand for.
#[derive(Clone, Copy)]
enum Groups<'t> {
    Level(&'t Level),
    /// Whole scale-up domains, where the tree's level cuts them at the borders of blocks.
    Domains,
}

impl Groups<'_> {
    fn group_of(self, topology: &Topology, host: &tree::Host) -> u32 {
        let run = topology.run(&host.endpoint);
        match self {
            Self::Level(level) => level.of_rank[host.first_rank],
            Self::Domains if run.is(Role::Active) => run.domain_of(host.endpoint.host),
            Self::Domains => topology.members.domains + host.first_rank as u32,
        }
    }

    fn name(self, group: u32) -> String {
        match self {
            Self::Level(level) => level.numbered_name(group as usize),
            Self::Domains => format!("domain-{group}"),
        }
    }
}

/// `hosts` holds each observed host under its declared name.
pub fn check<'a>(
    topology: &Topology,
    hosts: &HashMap<String, &'a Host>,
    results: &mut CheckResults<'a>,
) -> Result<(), Diagnostic> {
    // One host is grouped with nobody.
    if hosts.len() < 2 {
        return Ok(());
    }
    let tree = Tree::new(topology, Hosts::WithStandby)?;
    let placed =
        tree.hosts.iter().filter_map(|planned| Some((*hosts.get(&planned.name)?, planned)));
    let (silent, placed): (Vec<Placed>, Vec<Placed>) =
        placed.partition(|p| p.0.switches.is_empty());
    let divides_fabric = |level: &&Level| level.kind == LevelKind::Fabric && level.groups.len() > 1;
    let blocks: Vec<&Level> = tree.levels.iter().rev().filter(divides_fabric).collect();
    if !silent.is_empty() && !blocks.is_empty() {
        let message = "Slurm does not tell which switch it is under";
        let help =
            "start it with srun, and give Slurm the file from `topoc build --emit slurm-topology`";
        let hosts = Vec::from_iter(silent.iter().map(|(host, _)| *host));
        results.add_finding(&hosts, Finding::unknown(Code::Position, message).help(help));
    }
    let Some(depth) = placed.iter().map(|(host, _)| host.switches.len()).min() else {
        return Ok(());
    };

    // With a switch for each declared level and a root, they pair up from the leaves. A site with
    // fewer has left some out.
    let is_whole = depth > blocks.len();
    let leaf_levels = blocks.iter().copied().take(if is_whole { 1 } else { usize::MAX });
    let leaf_levels = leaf_levels.chain(blocks.is_empty().then(|| &tree.levels[0]));
    // Slurm's block plug-in gives one name, that of a scale-up domain. A tree with the domains as
    // its leaves splits the fabric's.
    let may_be_domains = depth == 1 && topology.members.domains < topology.members.hosts;
    let count =
        |strays: &Vec<(Finding, Vec<&Host>)>| strays.iter().map(|s| s.1.len()).sum::<usize>();
    let mut found = leaf_levels
        .map(Groups::Level)
        .chain(may_be_domains.then_some(Groups::Domains))
        .map(|groups| strays(topology, groups, 0, &placed))
        .min_by_key(count)
        .unwrap_or_default();
    if depth == blocks.len() + 1 {
        for (height, level) in blocks.iter().enumerate().skip(1) {
            if found.is_empty() {
                found = strays(topology, Groups::Level(level), height, &placed);
            }
        }
    }
    results.record(&[], Code::Position, None);
    for (finding, hosts) in found {
        results.add_finding(&hosts, finding);
    }
    Ok(())
}

fn strays<'a>(
    topology: &Topology,
    groups: Groups,
    height: usize,
    placed: &[Placed<'a, '_>],
) -> Vec<(Finding, Vec<&'a Host>)> {
    let sighting = |&(host, declared): &Placed<'a, '_>| Sighting {
        host,
        group: groups.group_of(topology, declared),
        switches: expand(&host.switches[host.switches.len() - 1 - height]),
    };
    let sightings: Vec<Sighting> = placed.iter().map(sighting).collect();
    let blame = |Stray { hosts, declared, observed, usual, other }| {
        let usual = usual.map(|usual| format!(", and Slurm has its other hosts under {usual}"));
        let other = other.map(|other| format!(", with hosts of {}", groups.name(other)));
        let declared =
            format!("in the group {}{}", groups.name(declared), usual.unwrap_or_default());
        let message = "Slurm puts it with other hosts than the declaration does";
        let finding = Finding::fail(Code::Position, message)
            .declared(topology.span, declared)
            .observed(format!("under Slurm's {observed}{}", other.unwrap_or_default()))
            .help("mend topology.conf or the order of `names=`; `--cabling` shows the real wiring");
        (finding, hosts)
    };
    grouping::strays(under_best_switches(&sightings)).into_iter().map(blame).collect()
}

/// Slurm gives a hostlist where a host is under several switches of a level, and nothing where its
/// branch lacks the level.
fn expand(switches: &str) -> Vec<String> {
    match Hostlist::parse(switches) {
        _ if switches.is_empty() => Vec::new(),
        Ok(list) if list.len() <= MOST_SWITCHES_OF_A_LEVEL => list.iter().collect(),
        _ => vec![switches.to_owned()],
    }
}

/// Of several switches, a host counts under the one with the most hosts of its declared group, and
/// then the fewest others. So hosts that share any leaf are not split, and a storage leaf above
/// two groups does not join them.
fn under_best_switches<'a, 's>(
    sightings: &'s [Sighting<'a>],
) -> impl Iterator<Item = (&'a Host, u32, &'s str)> {
    let mut hosts_under = HashMap::<&str, u32>::new();
    let mut members_under = HashMap::<(u32, &str), u32>::new();
    for Sighting { group, switches, .. } in sightings {
        for switch in switches {
            *hosts_under.entry(switch).or_default() += 1;
            *members_under.entry((*group, switch)).or_default() += 1;
        }
    }
    sightings.iter().filter_map(move |Sighting { host, group, switches }| {
        let fit = |&switch: &&'s str| {
            (Reverse(members_under[&(*group, switch)]), hosts_under[switch], switch)
        };
        Some((*host, *group, switches.iter().map(String::as_str).min_by_key(fit)?))
    })
}
