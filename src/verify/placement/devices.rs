//! The accelerators and NIC of each rank.

use super::{Scene, blame, sharing};
use crate::diagnostic::words;
use crate::model::{Level, NicRule, Share};
use crate::observe::{Device, Unit, Visible};
use crate::units::IdSet;
use crate::verify::finding::{Code, Finding};
use crate::verify::inventory::Group;
use crate::verify::ledger::Checks;

/// A rank that sees as many accelerators as it should.
struct Holder<'a> {
    position: u32,
    units: &'a [Unit],
    /// Their numbers in the declaration.
    slots: IdSet,
}

/// A group with a missing device is passed over: that failure explains whatever its ranks see.
pub fn check(scene: &Scene, checks: &mut Checks) {
    let group = scene.inventory.accelerators.as_ref().filter(|group| !group.is_broken);
    if let (Some(share), Some(group)) = (scene.placement.accelerators, group) {
        accelerators(scene, share, group, checks);
    }
    if let Some(rule) = scene.placement.nic.as_ref().filter(|rule| scene.numbering.holds(rule.near))
        && let Some(group) = rule.group_in(scene.system).map(|at| &scene.inventory.nics[at])
        && !group.is_broken
        && scene.bound().next().is_some()
    {
        checks.record(Code::FarNic, nic(scene, rule, group));
    }
}

fn accelerators(scene: &Scene, share: Share, group: &Group, checks: &mut Checks) {
    let noun = &group.noun;
    let declared = || words::count(share.count, noun) + " each";
    let seen: Option<Vec<&Visible>> =
        scene.host.ranks.iter().map(|r| r.accelerators.as_ref()).collect();
    let Some(seen) = seen.filter(|_| group.is_complete()) else {
        let finding = Finding::unknown(
            Code::VisibleAccelerators,
            format!("cannot tell which {noun}s the ranks see"),
        )
        .declared(share.span, declared())
        .help(
            "put the vendor's library on LD_LIBRARY_PATH; among unequal NVIDIA GPUs, \
                   set CUDA_DEVICE_ORDER=PCI_BUS_ID",
        );
        return checks.add(finding);
    };
    let (mut holders, mut complaints) = (Vec::new(), Vec::new());
    for (position, visible) in (0..).zip(&seen) {
        let is_held = |own: Unit| visible.devices.iter().any(|unit| unit.overlaps(own));
        let slots: IdSet =
            group.found().filter(|(_, f)| is_held(f.unit())).map(|(s, _)| s).collect();
        if slots.len() == share.count {
            holders.push(Holder { position, units: &visible.devices, slots });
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
    let miscounted = blame(complaints, || {
        Finding::fail(Code::VisibleAccelerators, format!("ranks see the wrong number of {noun}s"))
            .declared(share.span, declared())
    });
    let all_hold = checks.record(Code::VisibleAccelerators, miscounted);
    if seen.iter().any(|visible| visible.inferred) {
        let message = format!("the {noun}s of each rank are inferred from PCI data, not confirmed");
        checks.add(
            Finding::unknown(Code::VisibleAccelerators, message)
                .help("put the vendor's library on LD_LIBRARY_PATH"),
        );
    }
    if holders.is_empty() {
        return;
    }
    if let Some(level) = share.level.filter(|&level| scene.numbering.holds(level))
        && scene.bound().next().is_some()
    {
        checks.record(Code::FarAccelerator, far(scene, share, level, group, &holders));
    }
    if share.exclusive != Some(false) {
        checks.record(
            Code::SharedAccelerators,
            sharing(Code::SharedAccelerators, share, noun, contested(group, &holders)),
        );
    }
    if all_hold && scene.is_full && holders.len() as u32 * share.count >= group.count.value {
        let used = IdSet::union(holders.iter().map(|holder| &holder.slots));
        let idle: IdSet = (0..group.count.value).filter(|&slot| !used.contains(slot)).collect();
        let finding = (!idle.is_empty()).then(|| {
            let verb = if idle.len() == 1 { "is" } else { "are" };
            Finding::fail(Code::IdleAccelerators, format!("{} {verb} idle", idle.named(noun)))
                .declared(share.span, declared())
                .observed(format!("the ranks see only {}", used.named(noun)))
        });
        checks.record(Code::IdleAccelerators, finding);
    }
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

/// The region of a device. Only the declaration knows its L3 region; the host tells the others.
fn region(scene: &Scene, group: &Group, slot: u32, level: Level) -> Option<u32> {
    match level {
        Level::L3 => scene.system.layout.cpu.as_ref().map_or_else(
            || Some(group.locality.l3.as_ref()?.value[slot as usize]),
            |cpu| cpu.region_of(group.locality, slot, level),
        ),
        _ => observed_region(scene, group.slots[slot as usize]?.device, level),
    }
}

fn observed_region(scene: &Scene, device: &Device, level: Level) -> Option<u32> {
    if level == Level::Numa {
        return device.numa.only();
    }
    let is_near = |numa: Option<u32>| numa.is_some_and(|numa| device.numa.contains(numa));
    let near = scene.hardware.cores.iter().filter(|core| is_near(core.numa));
    near.map(|core| core.region(level)).collect::<Option<IdSet>>()?.only()
}

/// `None` unless the region of every device and core is known.
fn regions(scene: &Scene, group: &Group, level: Level) -> Option<Vec<u32>> {
    scene.hardware.cores.iter().try_for_each(|core| core.region(level).map(drop))?;
    (0..group.count.value).map(|slot| region(scene, group, slot, level)).collect()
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
        return Some(Finding::unknown(
            Code::FarAccelerator,
            format!("the {place} of each {noun} is not known"),
        ));
    };
    let complaints = holders.iter().filter_map(|holder| {
        let cores = scene.cores[holder.position as usize].as_ref()?;
        let own = scene.hardware.regions_of(cores, level);
        let theirs: IdSet = holder.slots.iter().map(|slot| regions[slot as usize]).collect();
        if theirs.is_subset(&own) {
            let is_far = |core: u32| {
                scene.hardware.cores[core as usize]
                    .region(level)
                    .is_some_and(|r| !theirs.contains(r))
            };
            let (strays, has) = (cores.filter(is_far), holder.slots.named(noun));
            // A rank that breaks `within=` has its own finding.
            let within = scene.placement.cores.and_then(|share| share.level);
            let spans = within.is_some_and(|l| scene.hardware.regions_of(cores, l).len() > 1);
            return (!strays.is_empty() && !spans).then(|| {
                (holder.position, format!("has {has}, far from its {}", strays.named("core")))
            });
        }
        let near: IdSet =
            (0..).zip(&regions).filter(|(_, r)| own.contains(**r)).map(|s| s.0).collect();
        let (has, cores) = (holder.slots.named(noun), cores.named("core"));
        let (verb, near) = (if near.len() > 1 { "are" } else { "is" }, near.named(noun));
        Some((holder.position, format!("has {has}, but {near} {verb} next to its {cores}")))
    });
    blame(complaints, || {
        Finding::fail(Code::FarAccelerator, format!("ranks use a {noun} far from their cores"))
            .declared(share.span, format!("in the same {place}"))
    })
}

fn nic(scene: &Scene, rule: &NicRule, group: &Group) -> Option<Finding> {
    let place = rule.near.noun();
    let Some(regions) = regions(scene, group, rule.near).filter(|_| group.is_complete()) else {
        return Some(Finding::unknown(
            Code::FarNic,
            format!("the {place} of each {} is not known", group.noun),
        ));
    };
    let mut is_untold = false;
    let complaints = scene.bound().filter_map(|(position, cores)| {
        let own = scene.hardware.regions_of(cores, rule.near);
        let near = || group.found().filter(|(slot, _)| own.contains(regions[*slot as usize]));
        if near().next().is_none() {
            return Some((position, format!("no NIC is in {}", own.named(place))));
        }
        let selected = &scene.host.ranks[position as usize].nics;
        let is_near =
            |nic: &Device| near().any(|(_, found)| found.device.pci.card() == nic.pci.card());
        let devices: Vec<_> = selected.iter().filter_map(|name| scene.hardware.nic(name)).collect();
        let near_ones = devices.iter().filter(|nic| is_near(nic)).count();
        // From a list with near and far NICs, the library makes its own choice.
        is_untold |= devices.is_empty() || near_ones < devices.len();
        (!devices.is_empty() && near_ones == 0).then(|| {
            let names = words::list(near().map(|(_, found)| found.device.name()));
            (
                position,
                format!(
                    "uses {}, but {names} is next to its {}",
                    words::list(selected),
                    cores.named("core")
                ),
            )
        })
    });
    let failure = blame(complaints, || {
        Finding::fail(Code::FarNic, "ranks use a NIC far from their cores")
            .declared(rule.span, format!("in the same {place}"))
    });
    failure.or(is_untold.then(|| {
        Finding::unknown(
            Code::FarNic,
            "each rank has a NIC nearby, but nothing tells which one it will use",
        )
        .help("select it with UCX_NET_DEVICES or FI_CXI_DEVICE_NAME, or gather through Cray MPICH")
    }))
}
