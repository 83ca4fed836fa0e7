//! The accelerators of each rank.

use super::regions::{self, regions};
use super::{Scene, blame, sharing};
use crate::diagnostic::words;
use crate::model::{Level, Share};
use crate::observe::{Unit, Visible};
use crate::units::IdSet;
use crate::verify::finding::{Code, Finding};
use crate::verify::hardware::inventory::Group;
use crate::verify::ledger::Checks;

/// A rank that has as many accelerators as it should.
pub struct Holder<'a> {
    pub position: u32,
    units: &'a [Unit],
    /// Their numbers in the declaration.
    pub slots: IdSet,
}

/// A group with a missing device is passed over: that failure explains whatever its ranks see.
pub fn check<'a>(scene: &Scene<'a>, checks: &mut Checks) -> Vec<Holder<'a>> {
    let group = scene.inventory.accelerators.as_ref();
    let Some((share, group)) = scene.placement.accelerators.zip(group) else { return Vec::new() };
    if checks.skip_if(group.has_gaps, Code::VisibleAccelerators) {
        return Vec::new();
    }
    // Without all ranks, a rank's position on its host is not its local rank.
    if scene.placement.by_local_rank && !scene.is_complete {
        return Vec::new();
    }
    let (code, noun) = (Code::VisibleAccelerators, &group.noun);
    let declared = words::count(share.count, noun) + " each";
    let seen: Option<Vec<&Visible>> =
        scene.host.ranks.iter().map(|r| r.accelerators.as_ref()).collect();
    let seen = if group.is_complete() { seen } else { None };
    let Some(seen) = seen else {
        let doubt = Finding::unknown(code, format!("cannot tell which {noun}s the ranks see"));
        let help = "put the vendor's library on LD_LIBRARY_PATH; among unequal NVIDIA GPUs, \
                    set CUDA_DEVICE_ORDER=PCI_BUS_ID";
        checks.add(doubt.declared(share.span, declared).help(help));
        return Vec::new();
    };
    let (mut holders, mut complaints) = (Vec::new(), Vec::new());
    for (position, visible) in (0..).zip(&seen) {
        let units = match scene.placement.by_local_rank {
            true => taken(visible, position, share.count),
            false => &visible.devices,
        };
        let is_held = |found: Unit| units.iter().any(|unit| unit.overlaps(found));
        let slots: IdSet =
            group.found().filter(|(_, f)| is_held(f.unit())).map(|(s, _)| s).collect();
        if slots.len() == share.count {
            holders.push(Holder { position, units, slots });
            continue;
        }
        let cause = match visible.setting.as_str() {
            "" => "no variable selects any".to_owned(),
            both if slots.is_empty() && both.contains(" ") => {
                format!("{both}: the second counts within what the first leaves")
            }
            setting => setting.to_owned(),
        };
        complaints.push((position, format!("{} visible ({cause})", slots.named(noun))));
    }
    let mut miscounted = Finding::fail(code, format!("ranks see the wrong number of {noun}s"));
    if seen.iter().all(|visible| visible.setting.is_empty() && !visible.devices.is_empty()) {
        miscounted =
            miscounted.help("if the program picks by its local rank, state `by=local-rank`");
    }
    let all_hold =
        checks.record(code, blame(complaints, miscounted.declared(share.span, &declared)));
    if seen.iter().any(|visible| visible.inferred) {
        let message = format!("the {noun}s of each rank are inferred from PCI data, not confirmed");
        let help = "put the vendor's library on LD_LIBRARY_PATH";
        checks.add(Finding::unknown(code, message).help(help));
    }
    if holders.is_empty() {
        return holders;
    }
    checks.add_all(hidden_peers(scene, &seen, &holders));
    if let Some(level) = share.level
        && !checks.skip_if(!scene.numbering.holds(level), Code::FarAccelerator)
        && scene.bound().next().is_some()
    {
        checks.record(Code::FarAccelerator, far(scene, share, level, group, &holders));
    }
    if share.exclusive != Some(false) {
        let finding = sharing(Code::SharedAccelerators, share, noun, contested(group, &holders));
        checks.record(Code::SharedAccelerators, finding);
    }
    if all_hold && scene.is_full && holders.len() as u32 * share.count >= group.count.value {
        let used = IdSet::union(holders.iter().map(|holder| &holder.slots));
        let idle: IdSet = (0..group.count.value).filter(|&slot| !used.contains(slot)).collect();
        let verb = if idle.len() == 1 { "is" } else { "are" };
        let finding =
            Finding::fail(Code::IdleAccelerators, format!("{} {verb} idle", idle.named(noun)))
                .declared(share.span, declared)
                .observed(format!("the ranks see only {}", used.named(noun)));
        checks.record(Code::IdleAccelerators, (!idle.is_empty()).then_some(finding));
    }
    holders
}

/// The slots and positions of the ranks that hold the same part of a device as another rank.
fn contested(group: &Group, holders: &[Holder]) -> Vec<(u32, u32)> {
    let held = holders.iter().flat_map(|h| h.units.iter().map(|&unit| (unit, h.position)));
    let mut held: Vec<(Unit, u32)> = held.collect();
    held.sort_unstable();
    held.dedup();
    let mut pairs = Vec::new();
    for device in held.chunk_by(|a, b| a.0.pci == b.0.pci).filter(|holders| holders.len() > 1) {
        for &(unit, position) in device {
            if device.iter().any(|&(other, theirs)| theirs != position && other.overlaps(unit)) {
                let slots = group.found().filter(|(_, found)| found.unit().overlaps(unit));
                pairs.extend(slots.map(|(slot, _)| (slot, position)));
            }
        }
    }
    pairs
}

fn far(
    scene: &Scene,
    share: Share,
    level: Level,
    group: &Group,
    holders: &[Holder],
) -> Option<Finding> {
    let (noun, place) = (&group.noun, level.noun());
    let Some(regions) = regions(scene, group, level) else {
        return Some(regions::unknown(Code::FarAccelerator, group, level));
    };
    let mut complaints = Vec::new();
    for holder in holders {
        let Some(cores) = &scene.cores[holder.position as usize] else { continue };
        let of_cores = scene.hardware.regions_of(cores, level);
        let theirs: IdSet = holder.slots.iter().map(|slot| regions[slot as usize]).collect();
        let fault = if theirs.is_subset(&of_cores) {
            let region = |core: u32| scene.hardware.cores[core as usize].region(level);
            let strays = cores.filter(|core| region(core).is_some_and(|r| !theirs.contains(r)));
            // A rank that breaks `within=` has its own finding.
            let within = scene.placement.cores.and_then(|share| share.level);
            let spans = within.is_some_and(|l| scene.hardware.regions_of(cores, l).len() > 1);
            if strays.is_empty() || spans {
                continue;
            }
            format!("far from its {}", strays.named("core"))
        } else {
            let near: IdSet =
                (0..).zip(&regions).filter(|(_, r)| of_cores.contains(**r)).map(|s| s.0).collect();
            let verb = if near.len() > 1 { "are" } else { "is" };
            format!("but {} {verb} next to its {}", near.named(noun), cores.named("core"))
        };
        complaints.push((holder.position, format!("has {}, {fault}", holder.slots.named(noun))));
    }
    let finding =
        Finding::fail(Code::FarAccelerator, format!("ranks use a {noun} far from their cores"));
    blame(complaints, finding.declared(share.span, format!("in the same {place}")))
}

/// The accelerators that a program takes when it picks by local rank among all that it sees.
fn taken(visible: &Visible, position: u32, count: u32) -> &[Unit] {
    let shares = visible.devices.chunks_exact(count as usize);
    let nth = (position as usize).checked_rem(shares.len());
    nth.and_then(|nth| shares.clone().nth(nth)).unwrap_or(&visible.devices)
}

/// A device cgroup for each rank breaks CUDA IPC, and with it all direct traffic within the host.
fn hidden_peers(scene: &Scene, seen: &[&Visible], holders: &[Holder]) -> Option<Finding> {
    let scale_up = scene.system.scale_up.as_ref()?;
    let complaints = (0..).zip(seen).filter_map(|(position, visible)| {
        let reachable = visible.confined_to.as_ref()?;
        let mut peers = holders.iter().flat_map(|holder| holder.units);
        let hides = peers.any(|peer| !reachable.contains(&peer.pci));
        hides.then(|| (position, "in a device cgroup without the others' GPUs".to_owned()))
    });
    let finding = Finding::warning(Code::HiddenPeers, "ranks cannot open their peers' GPUs");
    let help =
        "leave out `--gpu-bind` and `--gpus-per-task`, or add `--gres-flags=allow-task-sharing`";
    blame(complaints, finding.declared(scale_up.span, "`scale-up`").help(help))
}
