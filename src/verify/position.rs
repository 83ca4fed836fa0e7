//! The switches that Slurm reports against the declared blocks.
//!
//! Sites name their switches as they like, so what is compared is which hosts are together.

use std::collections::HashMap;

use super::finding::{Code, Finding};
use super::grouping::{self, Stray};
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
    let mut checks = Checks::default();
    checks.record(Code::Position, []);
    ledger.add(&[], checks);
    for (finding, hosts) in found {
        ledger.add_finding(&hosts, finding);
    }
    Ok(())
}

fn strays<'a>(
    topology: &Topology,
    level: &Level,
    height: usize,
    placed: &[Placed<'a>],
) -> Vec<(Finding, Vec<&'a Host>)> {
    let switch_of = |host: &'a Host| host.switches[host.switches.len() - 1 - height].as_str();
    let name = |group: u32| level.numbered_name(group as usize);
    let blame = |Stray { hosts, declared, observed, usual, other }| {
        let usual = usual.map(|usual| format!(", whose other hosts are under {usual}"));
        let other = other.map(|other| format!(", with hosts of {}", name(other)));
        let message = "Slurm puts it with other hosts than the declaration does";
        let finding = Finding::fail(Code::Position, message)
            .declared(topology.span, format!("in {}{}", name(declared), usual.unwrap_or_default()))
            .observed(format!("under {observed}{}", other.unwrap_or_default()))
            .help("mend topology.conf or the order of `names=`; `--cabling` shows the real wiring");
        (finding, hosts)
    };
    let hosts = placed.iter().map(|&(host, rank)| (host, level.of_rank[rank], switch_of(host)));
    grouping::strays(hosts).into_iter().map(blame).collect()
}
