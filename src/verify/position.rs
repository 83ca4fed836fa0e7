//! The switches that Slurm reports against the declared blocks.
//!
//! Sites name their switches as they like, so what is compared is which hosts are together.

use std::cmp::Reverse;
use std::collections::HashMap;

use indexmap::IndexMap;

use super::finding::{Code, Finding};
use super::ledger::{Checks, Ledger};
use crate::analyze::tree::{Hosts, Level, LevelKind, Tree};
use crate::diagnostic::Diagnostic;
use crate::observe::Host;
use crate::topology::Topology;

/// A host, with its first rank in the tree.
type Placed<'a> = (&'a Host, usize);

/// `hosts` holds each observed host under its declared name.
pub fn check<'a>(
    topology: &Topology,
    hosts: &HashMap<String, &'a Host>,
    ledger: &mut Ledger<'a>,
) -> Result<(), Diagnostic> {
    // One host is grouped with nobody.
    if hosts.len() < 2 {
        return Ok(());
    }
    let tree = Tree::new(topology, Hosts::WithStandby)?;
    let placed = tree.hosts.iter().filter_map(|own| Some((*hosts.get(&own.name)?, own.first_rank)));
    let (silent, placed): (Vec<Placed>, Vec<Placed>) =
        placed.partition(|p| p.0.switches.is_empty());
    let of_kind =
        |kind| tree.levels.iter().rev().filter(move |l| l.kind == kind && l.groups.len() > 1);
    let blocks: Vec<&Level> = of_kind(LevelKind::Fabric).collect();
    if !silent.is_empty() && !blocks.is_empty() {
        let finding = Finding::unknown(
            Code::Position,
            "Slurm does not tell which switch it is under",
        )
        .help(
            "start it with srun, and give Slurm the file from `topoc build --emit slurm-topology`",
        );
        ledger.add_finding(&silent.iter().map(|(host, _)| *host).collect::<Vec<_>>(), finding);
    }
    let Some(depth) = placed.iter().map(|(host, _)| host.switches.len()).min() else {
        return Ok(());
    };

    // With a switch for each declared level and a root, they pair up from the leaves. A site with
    // fewer has left some out, and one with Slurm's block plug-in has only scale-up domains.
    let is_whole = depth > blocks.len();
    let leaf_levels = blocks.iter().copied().take(if is_whole { 1 } else { usize::MAX });
    let leaf_levels = leaf_levels
        .chain(blocks.is_empty().then(|| &tree.levels[0]))
        .chain(of_kind(LevelKind::Domain));
    let count =
        |strays: &Vec<(Finding, Vec<&Host>)>| strays.iter().map(|s| s.1.len()).sum::<usize>();
    let mut found = leaf_levels
        .map(|level| strays(topology, level, 0, &placed))
        .min_by_key(count)
        .unwrap_or_default();
    for (height, level) in blocks.iter().enumerate().skip(1).filter(|_| depth == blocks.len() + 1) {
        if found.is_empty() {
            found = strays(topology, level, height, &placed);
        }
    }
    ledger.add(&[], Checks { made: vec![Code::Position], findings: Vec::new() });
    for (finding, hosts) in found {
        ledger.add_finding(&hosts, finding);
    }
    Ok(())
}

/// Pairs each group with the switch that has most of its hosts, and blames the hosts left over.
fn strays<'a>(
    topology: &Topology,
    level: &Level,
    height: usize,
    placed: &[Placed<'a>],
) -> Vec<(Finding, Vec<&'a Host>)> {
    let mut together: IndexMap<(u32, &str), Vec<&Host>> = IndexMap::new();
    for &(host, rank) in placed {
        let switch = &host.switches[host.switches.len() - 1 - height];
        together.entry((level.of_rank[rank], switch)).or_default().push(host);
    }
    together.sort_by_cached_key(|_, hosts| Reverse(hosts.len()));
    let (mut switch_of, mut group_of, mut found) = (HashMap::new(), HashMap::new(), Vec::new());
    let name = |group: u32| level.numbered_name(group as usize);
    for ((group, switch), hosts) in together {
        let (usual, other) = (switch_of.get(&group).copied(), group_of.get(switch).copied());
        if usual.is_none() && other.is_none() {
            switch_of.insert(group, switch);
            group_of.insert(switch, group);
            continue;
        }
        let usual =
            usual.map_or(String::new(), |usual| format!(", whose other hosts are under {usual}"));
        let other = other.map_or(String::new(), |other| format!(", with hosts of {}", name(other)));
        let finding = Finding::fail(
            Code::Position,
            "Slurm puts it with other hosts than the declaration does",
        )
        .declared(topology.span, format!("in {}{usual}", name(group)))
        .observed(format!("under {switch}{other}"))
        .help("mend topology.conf or the order of `names=`; `--cabling` shows the real wiring");
        found.push((finding, hosts));
    }
    found
}
