//! NVLink and xGMI links. They are counted apart from their rate, since a driver may overstate
//! that. A link that is faster than declared passes: declarations often give a simulator the rate
//! that is reached in practice.

use super::accelerators::ASK_THE_DRIVER;
use super::culprits::Culprits;
use super::inventory::Group;
use crate::diagnostic::words;
use crate::model::{ScaleUp, ScaleUpWiring};
use crate::observe::{FabricState, Hardware, Link, Links, Mig, Peer};
use crate::units::{Pci, gigabytes, megabytes, tally};
use crate::verify::finding::{Code, DeviceMark, Finding};
use crate::verify::ledger::Checks;

/// The links between two accelerators, or from one to its switches.
struct Bundle {
    name: String,
    /// One, or two for a direct link.
    slots: Vec<u32>,
    links: u32,
    /// Of them all, in MB/s.
    rate: u64,
    /// `None` where an end was not surveyed.
    seen: Option<Seen>,
}

struct Seen {
    links: Option<u64>,
    rate: Option<u64>,
}

pub fn check(declared: Option<&ScaleUp>, group: &Group, hardware: &Hardware, checks: &mut Checks) {
    let is_ready = fabric_is_ready(group, checks);
    let Some(declared) = declared else { return };
    let bundles = bundles(declared, group, &hardware.links);
    // A missing accelerator explains its own missing links, and a fabric that has not started all.
    if checks.skip_if(group.has_gaps || !is_ready, Code::ScaleUp) {
        let counts_peers = declared.switches() > 0 && !has_switches(&hardware.links);
        if is_ready && !counts_peers {
            checks.add_all(shortfall(declared, group, &bundles));
        }
        return;
    }
    let unknown = |message| {
        Finding::unknown(Code::ScaleUp, message)
            .declared(declared.span, "`scale-up`")
            .help(ASK_THE_DRIVER)
    };
    let seen = || bundles.iter().filter_map(|bundle| Some((bundle, bundle.seen.as_ref()?)));
    let doubt = if seen().count() < bundles.len() {
        Some("some or all scale-up links were not seen")
    } else if seen().any(|(_, seen)| seen.rate.is_none()) {
        Some("the accelerators are linked, but the rates were not seen")
    } else if seen().any(|(bundle, seen)| bundle.links > 1 && seen.links.is_none()) {
        Some("the scale-up links add up to their rate, but were not counted")
    } else {
        None
    };
    checks.record(Code::ScaleUp, shortfall(declared, group, &bundles).or(doubt.map(unknown)));
}

/// No program can use a GPU whose fabric has failed, so this needs no declaration.
fn fabric_is_ready(group: &Group, checks: &mut Checks) -> bool {
    let states = || group.working().filter_map(|(slot, gpu)| Some((slot, gpu.fabric.as_ref()?)));
    if states().next().is_none() {
        return true;
    }
    let mut failed = Culprits::brief(group);
    for (slot, state) in states() {
        if let FabricState::Failed(cause) = state {
            failed.add(slot, cause);
        }
    }
    let message = format!("the NVLink fabric is not ready for {failed}");
    let help = "check the Fabric Manager, and `Fabric` in `nvidia-smi -q`";
    let finding = Finding::fail(Code::FabricState, message).help(help);
    checks.record(Code::FabricState, failed.blame(finding))
}

fn has_switches(links: &Links) -> bool {
    links.edges.iter().any(|link| matches!(link.to, Peer::Switch(_)))
}

fn bundles(declared: &ScaleUp, group: &Group, links: &Links) -> Vec<Bundle> {
    let surveyed = |slot: u32| {
        let gpu = group.slots.get(slot as usize).copied().flatten()?.device;
        // MIG turns a GPU's links off.
        let is_whole = !matches!(gpu.mig, Some(Mig::Instances(_)));
        Some(gpu.pci).filter(|pci| is_whole && !gpu.has_failed() && links.surveyed.contains(pci))
    };
    let total = |from: Pci, wanted: &dyn Fn(Peer) -> bool| {
        let outgoing = || links.edges.iter().filter(|link| link.from == from && wanted(link.to));
        let sum = |part: fn(&Link) -> Option<u32>| outgoing().map(|l| part(l).map(u64::from)).sum();
        Seen { links: sum(|link| link.count), rate: sum(|link| link.speed) }
    };
    match &declared.wiring {
        ScaleUpWiring::Direct(edges) => {
            let bundle = |edge: &crate::model::Edge| {
                let ends = surveyed(edge.from).zip(surveyed(edge.to));
                // Two partitions of one GPU have no link between them.
                ends.is_none_or(|(from, to)| from != to).then(|| Bundle {
                    name: format!("{0} {1} to {0} {2}", group.noun, edge.from, edge.to),
                    slots: vec![edge.from, edge.to],
                    links: edge.count,
                    rate: megabytes(edge.speed.times(edge.count)),
                    seen: ends.map(|(from, to)| total(from, &|peer| peer == Peer::Accelerator(to))),
                })
            };
            edges.iter().filter_map(bundle).collect()
        }
        ScaleUpWiring::Switched { links: counts, .. } => {
            let count = counts.iter().sum::<u32>();
            // Without a switch in sight, the declared one stands for all of a GPU's links.
            let has_switches = has_switches(links);
            let counts =
                |peer| peer != Peer::Cpu && has_switches == matches!(peer, Peer::Switch(_));
            let bundle = |slot| Bundle {
                name: group.label(slot),
                slots: vec![slot],
                links: count,
                rate: megabytes(declared.speed.value.times(count)),
                seen: surveyed(slot).map(|from| total(from, &counts)),
            };
            let mut bundles: Vec<Bundle> = (0..group.count.value).map(bundle).collect();
            // A declaration may give only the total rate, which most of the links can reach.
            let most =
                bundles.iter().filter_map(|bundle| bundle.seen.as_ref()?.links).max().unwrap_or(0);
            if has_switches {
                for bundle in &mut bundles {
                    bundle.links = bundle.links.max(most.try_into().unwrap_or(u32::MAX));
                }
            }
            bundles
        }
    }
}

fn shortfall(declared: &ScaleUp, group: &Group, bundles: &[Bundle]) -> Option<Finding> {
    let (mut short, mut expected, mut observed) = (Vec::new(), Vec::new(), Vec::new());
    for bundle in bundles {
        let Some(seen) = &bundle.seen else { continue };
        let links = words::count(bundle.links, "link");
        let (wanted, found) = match (seen.links, seen.rate) {
            (Some(0), _) => (gigabytes(bundle.rate), "no link".to_owned()),
            (Some(up), _) if up < bundle.links.into() => {
                (links.clone(), format!("{up} of {links}"))
            }
            // One of 18 links is 5.6%.
            (_, Some(rate)) if rate * 100 < bundle.rate * 98 => {
                (gigabytes(bundle.rate), gigabytes(rate))
            }
            _ => continue,
        };
        short.push(bundle);
        expected.push(wanted);
        observed.push(found);
    }
    if short.is_empty() {
        return None;
    }
    for values in [&mut expected, &mut observed] {
        if values.iter().all(|value| *value == values[0]) {
            values.truncate(1);
        }
    }
    let names = words::list(short.iter().map(|bundle| &bundle.name));
    let finding = Finding::fail(Code::ScaleUp, format!("scale-up links are down or slow: {names}"))
        .about(fewest_to_blame(short, group))
        .declared(declared.span, words::list(expected))
        .observed(words::list(observed));
    Some(finding.help("see `nvidia-smi nvlink -s` or `rocm-smi --shownodesbw`; rates are one-way"))
}

/// The links 0-3, 1-3 and 2-3 are all those of accelerator 3. In a tie the lower number is taken.
fn fewest_to_blame(mut bundles: Vec<&Bundle>, group: &Group) -> Vec<DeviceMark> {
    let mut marks = Vec::new();
    loop {
        let ends = tally(bundles.iter().flat_map(|bundle| &bundle.slots).copied());
        let Some((slot, _)) = ends.into_iter().rev().max_by_key(|&(_, count)| count) else {
            return marks;
        };
        let mut mark = group.mark(slot);
        let blamed = Vec::from_iter(bundles.extract_if(.., |bundle| bundle.slots.contains(&slot)));
        if let [only] = blamed[..] {
            let other_end = only.slots.iter().find(|&&end| end != slot);
            mark.partner = other_end.map(|&end| Box::new(group.mark(end)));
        }
        marks.push(mark);
    }
}
