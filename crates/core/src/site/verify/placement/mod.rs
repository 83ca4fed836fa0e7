//! One host's ranks against a placement.

mod accelerators;
mod cores;
mod nics;
mod regions;

use std::collections::BTreeMap;

use foldhash::HashMap;
use indexmap::IndexMap;

use super::finding::{Code, Finding, RankNote, Status};
use super::hardware::Numbering;
use super::hardware::inventory::Inventory;
use super::ledger::Checks;
use crate::diagnostic::words;
use crate::model::{Placement, Share, System};
use crate::observe::{Hardware, Host};
use crate::units::IdSet;

/// The checks that need a job.
pub const CHECKS: [Code; 18] = [
    Code::CoreCount,
    Code::FarAccelerator,
    Code::FarNic,
    Code::HiddenPeers,
    Code::IdleAccelerators,
    Code::MissingRanks,
    Code::NicSwitch,
    Code::Position,
    Code::RankCount,
    Code::ReservedCores,
    Code::SelectedNics,
    Code::SharedAccelerators,
    Code::SharedCores,
    Code::SharedNics,
    Code::Spanning,
    Code::Threads,
    Code::Unbound,
    Code::VisibleAccelerators,
];

/// What is the same for all hosts of one kind.
pub struct Setting<'a> {
    pub placement: &'a Placement,
    pub system: &'a System,
    pub hardware: &'a Hardware,
    pub inventory: &'a Inventory<'a>,
    pub numbering: Numbering,
    /// Whether every rank of the job has reported.
    pub is_complete: bool,
    pub cores_of: CoresByMask<'a>,
}

/// The cores that each set of CPUs touches. Hosts of one kind mostly have the same few sets.
type CoresByMask<'a> = HashMap<&'a IdSet, IdSet>;

/// For the masks of all ranks and threads.
pub fn cores_by_mask<'a>(hardware: &Hardware, hosts: &[&'a Host]) -> CoresByMask<'a> {
    let mut cores = CoresByMask::default();
    for rank in hosts.iter().flat_map(|host| &host.ranks) {
        for mask in rank.threads.iter().map(|(cpus, _)| cpus).chain([&rank.cpus]) {
            cores.entry(mask).or_insert_with(|| hardware.cores_of(mask));
        }
    }
    cores
}

#[derive(derive_more::Deref)]
struct Scene<'a> {
    #[deref(forward)]
    setting: &'a Setting<'a>,
    host: &'a Host,
    /// The cores of each rank, by position. `None` for one that is unbound, which hides the rest.
    cores: Vec<Option<IdSet>>,
    /// Whether the host runs exactly the declared ranks.
    is_full: bool,
}

pub fn check(setting: &Setting, host: &Host) -> Checks {
    let mut checks = Checks::default();
    if setting.hardware.cores.is_empty() {
        let finding =
            Finding::unknown(Code::Unseen, "the dump has no cores, so ranks were not checked");
        checks.add(finding.help("use a whole dump, or none"));
        return checks;
    }
    let running = host.ranks.len() as u32;
    let mut is_full = setting.is_complete;
    if let Some(declared) = setting.placement.ranks
        && (setting.is_complete || running > declared.value)
    {
        let finding = Finding::fail(Code::RankCount, "the number of ranks on the host differs")
            .declared(declared.span, declared.value)
            .observed(running);
        is_full &= checks.record(Code::RankCount, (running != declared.value).then_some(finding));
    }
    let cores = host.ranks.iter().map(|rank| Some(setting.cores_of[&rank.cpus].clone())).collect();
    let mut scene = Scene { setting, host, cores, is_full };
    cores::check(&mut scene, &mut checks);
    let holders = accelerators::check(&scene, &mut checks);
    nics::check(&scene, &holders, &mut checks);
    checks
}

impl Scene<'_> {
    /// The position and cores of each bound rank.
    fn bound(&self) -> impl Iterator<Item = (u32, &IdSet)> {
        (0..).zip(&self.cores).filter_map(|(position, cores)| Some((position, cores.as_ref()?)))
    }
}

/// The finding, if there are `complaints`. Ranks with the same one share a line.
fn blame(complaints: impl IntoIterator<Item = (u32, String)>, finding: Finding) -> Option<Finding> {
    let mut by_text: IndexMap<String, Vec<u32>> = IndexMap::new();
    for (position, text) in complaints {
        by_text.entry(text).or_default().push(position);
    }
    let note = |(text, positions)| RankNote { positions: IdSet::from_iter(positions), text };
    let rank_notes: Vec<_> = by_text.into_iter().map(note).collect();
    (!rank_notes.is_empty()).then_some(Finding { rank_notes, ..finding })
}

/// Judges `(thing, position)` pairs in which some things have several holders.
fn sharing(code: Code, share: Share, noun: &str, mut shared: Vec<(u32, u32)>) -> Option<Finding> {
    shared.sort_unstable();
    shared.dedup();
    let mut by_holders: BTreeMap<Vec<u32>, Vec<u32>> = BTreeMap::new();
    for run in shared.chunk_by(|a, b| a.0 == b.0).filter(|run| run.len() > 1) {
        by_holders.entry(run.iter().map(|pair| pair.1).collect()).or_default().push(run[0].0);
    }
    let most = by_holders.keys().map(Vec::len).max()?;
    let all: IdSet = by_holders.values().flatten().copied().collect();
    let line = |(holders, things): (Vec<u32>, Vec<u32>)| {
        let text = format!("share {}", IdSet::from_iter(things).named(noun));
        RankNote { positions: IdSet::from_iter(holders), text }
    };
    let each = if by_holders.keys().all(|holders| holders.len() == most) { "" } else { "up to " };
    let (status, declared) = match share.exclusive {
        Some(true) => (Status::Fail, "exclusive=#true"),
        _ => (Status::Warning, "no `exclusive=`"),
    };
    let (verb, tail) = if all.len() == 1 { ("is", "") } else { ("are", " each") };
    let ranks = words::count(most as u64, "rank");
    let message = format!("{} {verb} shared by {each}{ranks}{tail}", all.named(noun));
    let finding = Finding::new(status, code, message).declared(share.span, declared);
    Some(Finding { rank_notes: by_holders.into_iter().map(line).collect(), ..finding })
}
