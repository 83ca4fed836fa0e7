//! The cores and threads of each rank.

use super::{Scene, Setting, blame, sharing};
use crate::diagnostic::words;
use crate::model::{Level, Share, Threads};
use crate::observe::Rank;
use crate::units::IdSet;
use crate::verify::finding::{Code, Finding};
use crate::verify::ledger::Checks;

pub fn check(scene: &mut Scene, checks: &mut Checks) {
    if let Some(share) = scene.placement.cores {
        checks.record(Code::Unbound, unbound(scene, share));
    } else {
        checks.add_all(adrift(scene));
    }
    if scene.bound().next().is_none() {
        return;
    }
    if let Some(share) = scene.placement.cores {
        let wrong = scene.bound().filter(|(_, cores)| cores.len() != share.count);
        let complaints = wrong.map(|(rank, cores)| (rank, cores.named("core")));
        let finding = Finding::fail(Code::CoreCount, "ranks have the wrong number of cores")
            .declared(share.span, words::count(share.count, "core") + " each");
        checks.record(Code::CoreCount, blame(complaints, finding));
        if share.exclusive != Some(false) {
            let held = scene.bound().flat_map(|(rank, cores)| cores.iter().map(move |c| (c, rank)));
            let finding = sharing(Code::SharedCores, share, "core", held.collect());
            checks.record(Code::SharedCores, finding);
        }
        if let Some(level) = share.level.filter(|&level| scene.numbering.holds(level)) {
            checks.record(Code::Spanning, spanning(scene, share, level));
        }
    }
    let reserved = scene.system.layout.cpu.as_ref().and_then(|cpu| cpu.reserved.as_ref());
    if scene.numbering.cores
        && let Some(reserved) = reserved
    {
        let set: IdSet = reserved.value.iter().copied().collect();
        let intruders = scene.bound().filter(|(_, cores)| cores.intersects(&set));
        let taken = |cores: &IdSet| cores.filter(|core| set.contains(core)).named("core");
        let complaints = intruders.map(|(rank, cores)| (rank, taken(cores)));
        let finding = Finding::fail(Code::ReservedCores, "ranks may run on reserved cores");
        checks
            .record(Code::ReservedCores, blame(complaints, finding.declared(reserved.span, &set)));
    }
    if let Some(declared) = scene.placement.threads {
        checks.record(Code::Threads, threads(scene, declared));
    }
}

/// A rank that may run on all that the job has, where that is more than its share.
fn unbound(scene: &mut Scene, share: Share) -> Option<Finding> {
    let (host, all) = (scene.host, scene.hardware.cores.len() as u32);
    let mut complaints = Vec::new();
    for ((position, rank), cores) in (0..).zip(&host.ranks).zip(&mut scene.cores) {
        let has_all = host.allowed.as_ref().is_some_and(|allowed| allowed.is_subset(&rank.cpus));
        let is_free =
            |cores: &mut IdSet| cores.len() > share.count && (has_all || cores.len() == all);
        if let Some(cores) = cores.take_if(is_free) {
            complaints.push((position, format!("free to run on {}", cores.named("core"))));
        }
    }
    let finding =
        Finding::fail(Code::Unbound, "ranks are not bound, so their cores overlap or wander");
    blame(complaints, finding.declared(share.span, words::count(share.count, "core") + " each"))
}

/// Even with no share of cores, one of several ranks is near nothing if it may run anywhere.
fn adrift(scene: &mut Scene) -> Option<Finding> {
    let Setting { placement, hardware, .. } = *scene.setting;
    let of_accelerators = placement.accelerators.and_then(|share| Some((share.span, share.level?)));
    let of_nic = placement.nic.as_ref().map(|rule| (rule.span, rule.near));
    let is_binding = |&(_, level): &_| scene.cores.len() > 1 && hardware.regions(level) > 1;
    let (span, level) = of_accelerators.into_iter().chain(of_nic).find(is_binding)?;
    let complaints = (0..).zip(&mut scene.cores).filter_map(|(position, cores)| {
        let cores = cores.take_if(|cores| cores.len() as usize == hardware.cores.len())?;
        Some((position, format!("free to run on {}", cores.named("core"))))
    });
    let finding =
        Finding::fail(Code::Unbound, "ranks are not bound, so they wander from their devices");
    blame(complaints, finding.declared(span, format!("in the same {}", level.noun())))
}

fn spanning(scene: &Scene, share: Share, level: Level) -> Option<Finding> {
    let noun = level.noun();
    if scene.hardware.cores.iter().any(|core| core.region(level).is_none()) {
        let doubt =
            Finding::unknown(Code::Spanning, format!("the host does not report its {noun}s"));
        return Some(doubt.help("use a level that `lstopo` shows on this host"));
    }
    let complaints = scene.bound().filter_map(|(rank, cores)| {
        let regions = scene.hardware.regions_of(cores, level);
        (regions.len() > 1)
            .then(|| (rank, format!("{} in {}", cores.named("core"), regions.named(noun))))
    });
    let finding = Finding::fail(Code::Spanning, format!("ranks span several {noun}s"));
    blame(complaints, finding.declared(share.span, format!("within one {noun}")))
}

fn threads(scene: &Scene, declared: Threads) -> Option<Finding> {
    let rank_at = |position: u32| &scene.host.ranks[position as usize];
    let bound = if declared.bound { ", bound" } else { "" };
    let stated = words::count(declared.count, "thread") + bound;
    let seen = scene.bound().filter(|&(position, _)| !rank_at(position).threads.is_empty());
    let complaints = seen.filter_map(|(position, cores)| {
        Some((position, thread_complaint(scene, rank_at(position), cores, declared)?))
    });
    let failure =
        blame(complaints, Finding::fail(Code::Threads, "OpenMP threads are not as declared"));
    let is_unseen = scene.host.ranks.iter().any(|rank| rank.threads.is_empty());
    let doubt = Finding::unknown(Code::Threads, "OpenMP threads were not seen")
        .help("name the program's runtime with `--openmp-library`");
    Some(failure.or(is_unseen.then_some(doubt))?.declared(declared.span, stated))
}

fn thread_complaint(
    scene: &Scene,
    rank: &Rank,
    rank_cores: &IdSet,
    declared: Threads,
) -> Option<String> {
    if rank.thread_count() != u64::from(declared.count) {
        return Some(words::count(rank.thread_count(), "thread"));
    }
    if !declared.bound {
        return None;
    }
    let places: Vec<&IdSet> = rank.threads.iter().map(|(cpus, _)| &scene.cores_of[cpus]).collect();
    let used = IdSet::union(places.iter().copied());
    if let Some(wide) = places.iter().find(|cores| cores.len() > 1) {
        Some(format!("threads are not bound, and move among {}", words::count(wide.len(), "core")))
    } else if !used.is_subset(rank_cores) {
        let outside = used.filter(|core| !rank_cores.contains(core));
        Some(format!("threads run outside the rank, on {}", outside.named("core")))
    } else {
        let is_crowded = used.len() < declared.count.min(rank_cores.len());
        is_crowded.then(|| format!("{} threads crowd onto {}", declared.count, used.named("core")))
    }
}
