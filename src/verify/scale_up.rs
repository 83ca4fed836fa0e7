//! NVLink and xGMI links. A link that is faster than declared passes: declarations often give a
//! simulator the rate that is reached in practice.

use super::devices::{gigabytes, megabytes};
use super::finding::{Code, Finding};
use super::inventory::Group;
use super::ledger::Checks;
use crate::diagnostic::words;
use crate::model::{ScaleUp, ScaleUpWiring};
use crate::observe::{Hardware, Link, Peer};
use crate::units::Pci;

/// What joins two ends.
enum Seen {
    Nothing,
    UnknownRate,
    /// In MB/s.
    Rate(u64),
}

pub fn check(declared: &ScaleUp, group: &Group, hardware: &Hardware, checks: &mut Checks) {
    // A missing accelerator explains its missing links.
    if group.is_broken {
        return;
    }
    let unknown = |message: &str| {
        Finding::unknown(Code::ScaleUp, message).declared(declared.span, "`scale-up`")
    };
    let links = &hardware.links;
    let surveyed = |slot: u32| {
        let found = group.slots.get(slot as usize).copied().flatten();
        found.map(|found| found.device.pci).filter(|pci| links.surveyed.contains(pci))
    };
    let total = |from: Pci, wanted: &dyn Fn(Peer) -> bool| {
        let is_wanted = |link: &&Link| link.from == from && wanted(link.to);
        let rates = links.edges.iter().filter(is_wanted).map(|link| link.speed.map(u64::from));
        match rates.sum::<Option<u64>>() {
            Some(0) => Seen::Nothing,
            sum => sum.map_or(Seen::UnknownRate, Seen::Rate),
        }
    };
    // Each is what was looked at, its declared rate, and what was seen of it.
    let mut spans: Vec<(String, u64, Option<Seen>)> = Vec::new();
    match &declared.wiring {
        ScaleUpWiring::Direct(edges) => spans.extend(edges.iter().filter_map(|edge| {
            let ends = surveyed(edge.from).zip(surveyed(edge.to));
            if ends.is_some_and(|(from, to)| from == to) {
                return None;
            }
            let seen = ends.map(|(from, to)| total(from, &|peer| peer == Peer::Accelerator(to)));
            let name = format!("{0} {1} to {0} {2}", group.noun, edge.from, edge.to);
            Some((name, megabytes(edge.speed.times(edge.count)), seen))
        })),
        ScaleUpWiring::Switched { links: counts, .. } => {
            let rate = megabytes(declared.speed.value.times(counts.iter().sum::<u32>()));
            // Without a switch in sight, the declared one stands for all of a GPU's links.
            let has_switches = links.edges.iter().any(|link| matches!(link.to, Peer::Switch(_)));
            let counts =
                |peer| peer != Peer::Cpu && has_switches == matches!(peer, Peer::Switch(_));
            let seen = |slot| surveyed(slot).map(|from| total(from, &counts));
            spans.extend((0..group.count.value).map(|slot| (group.label(slot), rate, seen(slot))));
        }
    }

    let shortfall = |(name, expected, seen): &(String, u64, Option<Seen>)| match seen {
        Some(Seen::Nothing) => Some((name.clone(), *expected, "no link".to_owned())),
        // One of 18 links is 5.6%.
        Some(Seen::Rate(rate)) if rate * 100 < expected * 98 => {
            Some((name.clone(), *expected, gigabytes(*rate)))
        }
        _ => None,
    };
    let short: Vec<_> = spans.iter().filter_map(shortfall).collect();
    let finding = if !short.is_empty() {
        let names = words::list(short.iter().map(|s| &s.0));
        let finding =
            Finding::fail(Code::ScaleUp, format!("scale-up links are down or slow: {names}"))
                .declared(declared.span, words::list(short.iter().map(|s| gigabytes(s.1))))
                .observed(words::list(short.iter().map(|s| &s.2)));
        Some(
            finding
                .help("see `nvidia-smi nvlink -s` or `rocm-smi --shownodesbw`; rates are one-way"),
        )
    } else if spans.iter().any(|span| span.2.is_none()) {
        let finding = unknown("some or all scale-up links were not seen");
        Some(finding.help("verify live, with the vendor's library and access to every GPU"))
    } else if spans.iter().any(|span| matches!(span.2, Some(Seen::UnknownRate))) {
        let finding = unknown("the accelerators are linked, but the rates were not seen");
        Some(finding.help("verify live, where the vendor's library gives them"))
    } else {
        None
    };
    checks.record(Code::ScaleUp, finding);
}
