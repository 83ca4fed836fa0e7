//! The figures of a summary against those of the rebuilt network.

use std::collections::{BTreeMap, BTreeSet};

use topoc::{Design, DeviceId, FabricSummary, Outage, Paths, Port, Topology};

use crate::Seen;
use crate::draft::{Draft, Kind, PORT_GBPS};
use crate::network::{Network, gbps};

/// With more switches, a maximum flow for every half takes too long.
const MOST_SWITCHES: u32 = 24;

pub fn check(draft: &Draft, design: &Design, seen: &mut Seen) {
    let (topology, fabric) = (design.topology("f").unwrap(), &design.summary().unwrap().fabrics[0]);
    seen.note("faults", fabric.after_faults.is_some());
    seen.note("odd hosts", fabric.hosts % 2 == 1);
    seen.note("mixed rates", fabric.tiers[0].speeds.len() > 1);
    seen.note("standby", draft.standby > 0);
    seen.note("slots", draft.has_slots());
    seen.note("peer links", fabric.tiers.iter().any(|tier| tier.name == "peer"));
    seen.note("extra links", fabric.tiers.iter().any(|tier| tier.name == "extra"));
    seen.note("uneven", design.warnings().to_string().contains("design::uneven"));
    seen.note(
        "mixed rates above pods",
        fabric.tiers.iter().any(|tier| tier.name == "t2" && tier.speeds.len() > 1),
    );
    seen.note(fabric.kind, true);
    check_ports(draft, topology, fabric, seen);
    if fabric.switches > MOST_SWITCHES {
        return;
    }

    let designed = Network::new(topology, false);
    seen.note("forwarding", designed.forwards);
    check_paths(&designed, fabric.links, &fabric.paths, seen);
    for (index, tier) in fabric.tiers.iter().enumerate() {
        assert_eq!(
            designed.wires.iter().filter(|wire| wire.tier == index).count() as u64,
            tier.links
        );
        check_outage(&designed, topology, index, tier.outage.as_ref(), seen);
        let cabled = oversubscription(draft, &designed, topology, index);
        assert_eq!(tier.cabled_oversubscription, cabled);
        // Empty slots, and a dragonfly's standby hosts, count as the hosts that will fill them.
        let has_other_places = draft.has_slots() || draft.kind != Kind::Clos && draft.standby > 0;
        let exact =
            (!has_other_places).then(|| as_designed(draft, &designed, fabric, index)).flatten();
        // Among pods, a switch may lack the uplink of the last round.
        assert!(
            tier.oversubscription >= cabled
                || draft.kind == Kind::Pods && tier.links_per_switch.contains_key("up")
        );
        assert!(
            exact.is_none_or(|floor| tier.oversubscription == cabled.map(|ratio| ratio.max(floor)))
        );
    }
    if let Some(after) = &fabric.after_faults {
        let running = Network::new(topology, true);
        check_paths(&running, fabric.links, &after.paths, seen);
        for (index, tier) in after.tiers.iter().enumerate() {
            assert_eq!(
                running.wires.iter().filter(|wire| wire.tier == index).count() as u64,
                tier.links
            );
            check_outage(&running, topology, index, tier.outage.as_ref(), seen);
            assert_eq!(
                tier.cabled_oversubscription,
                oversubscription(draft, &running, topology, index)
            );
        }
    }
}

fn check_paths(network: &Network, cables: u64, paths: &Paths, seen: &mut Seen) {
    assert_eq!(
        (paths.diameter, paths.diameter_exact),
        (network.diameter(), paths.diameter.is_some())
    );
    seen.note("no diameter", paths.diameter.is_none());
    let doubled = paths.bisection.map(|rate| (rate.bits_per_second() / 500_000_000) as u64);
    let least = (cables > 0).then(|| network.doubled_bisection());
    assert!(doubled == least || !paths.bisection_exact && doubled > least, "{doubled:?} {least:?}");
    seen.note("exact bisection", paths.bisection_exact);
    seen.note("bounded bisection", doubled.is_some() && !paths.bisection_exact);
}

fn check_outage(
    network: &Network,
    topology: &Topology,
    tier: usize,
    outage: Option<&Outage>,
    seen: &mut Seen,
) {
    let switches: Vec<_> =
        network.switches.iter().filter(|&&id| topology.tier(id) == Some(tier)).collect();
    let Some(outage) = outage else { return assert!(switches.is_empty()) };
    let named = topology.device_named(&outage.switch).unwrap();
    let reported = (outage.endpoints_cut_off, outage.accelerators_cut_off);
    assert!(outage.exact && network.cut_off(named.index()).contains(&reported), "{outage:?}");
    let from_below = |switch: DeviceId| -> u64 {
        let wires = network.wires.iter().filter(|wire| wire.ends[1] == switch.index());
        wires.filter(|wire| wire.tier == tier).map(|wire| wire.gbps).sum()
    };
    assert_eq!(gbps(outage.lost), from_below(named));
    for &switch in switches {
        let least = *network.cut_off(switch.index()).first().unwrap();
        assert!(
            (least, from_below(switch)) <= (reported, gbps(outage.lost)),
            "{switch:?} {outage:?}"
        );
        assert!(least.1 <= outage.most_accelerators_cut_off);
    }
    seen.note("cut off", reported.0 > 0);
}

/// Of the worst switch of a tier, or the worst group of a dragonfly.
fn oversubscription(
    draft: &Draft,
    network: &Network,
    topology: &Topology,
    tier: usize,
) -> Option<f64> {
    if draft.kind == Kind::Grid {
        return None;
    }
    let mut rates = BTreeMap::<String, [u64; 2]>::new();
    let switches: Vec<_> =
        network.switches.iter().filter(|&&id| topology.tier(id) == Some(tier)).collect();
    for &switch in &switches {
        let name = topology.default_name(*switch);
        let unit_of = |name: &str| {
            if draft.kind == Kind::Dragonfly {
                name.rsplit_once('-').unwrap().0.to_owned()
            } else {
                name.to_owned()
            }
        };
        let pod_of =
            |name: &str| name.split('-').find(|word| word.starts_with("pod")).map(str::to_owned);
        let [down, up] = rates.entry(unit_of(&name)).or_default();
        for wire in network.wires.iter().filter(|wire| wire.ends.contains(&switch.index())) {
            let other =
                network.switches.iter().find(|&id| id != switch && wire.ends.contains(&id.index()));
            let Some(&other) = other else {
                *down += wire.gbps;
                continue;
            };
            let (other_name, order) =
                (topology.default_name(other), topology.tier(other).cmp(&Some(tier)));
            let leaves_its_unit = match draft.kind {
                Kind::Dragonfly | Kind::Direct => unit_of(&other_name) != unit_of(&name),
                _ => pod_of(&name)
                    .zip(pod_of(&other_name))
                    .is_some_and(|(ours, theirs)| ours != theirs),
            };
            *up += if leaves_its_unit || order.is_gt() { wire.gbps } else { 0 };
            *down += if !leaves_its_unit && order.is_lt() { wire.gbps } else { 0 };
        }
    }
    let ratios = rates.values().filter(|[down, up]| down * up > 0);
    ratios.map(|&[down, up]| down as f64 / up as f64).reduce(f64::max)
}

/// The oversubscription of a leaf or group that is full of the slowest hosts, which none counts as
/// less than. `None` where the draft does not state its size.
fn as_designed(
    draft: &Draft,
    network: &Network,
    fabric: &FabricSummary,
    tier: usize,
) -> Option<f64> {
    let number = |text: Option<&String>| text?.parse::<u64>().ok();
    let of_tier =
        |tier| network.wires.iter().filter(move |wire| wire.tier == tier).map(|wire| wire.gbps);
    let (places, up) = match draft.kind {
        Kind::Pods => return None,
        _ if tier > 0 => return Some(0.0),
        Kind::Clos if draft.tiers.len() == 1 => return None,
        Kind::Direct => {
            let network: u64 = (1..fabric.tiers.len()).flat_map(of_tier).sum();
            (number(draft.fabric.get("down"))?, 2 * network / fabric.switches as u64)
        }
        Kind::Clos => (
            number(draft.tiers[0].get("down"))?,
            of_tier(1).sum::<u64>() / fabric.tiers[0].switches,
        ),
        Kind::Dragonfly => {
            let places = number(draft.fabric.get("down"))? * number(draft.fabric.get("switches"))?;
            (places, 2 * of_tier(2).sum::<u64>() / fabric.tiers[0].blocks?)
        }
        Kind::Grid | Kind::Graph => return None,
    };
    Some((places * of_tier(0).min()?) as f64 / up as f64)
}

fn check_ports(draft: &Draft, topology: &Topology, fabric: &FabricSummary, seen: &mut Seen) {
    let mut sockets = BTreeSet::new();
    let mut by_switch = BTreeMap::<DeviceId, BTreeMap<u32, Vec<(Port, u64)>>>::new();
    for cable in topology.cables() {
        for end in cable.ends {
            assert!(sockets.insert(end), "two cables at {end:?}");
            if topology.tier(end.device).is_some() {
                let port =
                    by_switch.entry(end.device).or_default().entry(end.port.number).or_default();
                port.push((end.port, gbps(cable.rate)));
            }
        }
    }
    for (&number, legs) in by_switch.values().flatten() {
        assert!(u64::from(number) < draft.switch_ports);
        assert!(legs.iter().map(|(_, gbps)| gbps).sum::<u64>() <= PORT_GBPS);
        let is_leg = |port: &Port| port.leg.is_some_and(|leg| u64::from(leg) < draft.breakout);
        assert!(legs.len() == 1 || legs.iter().all(|(port, _)| is_leg(port)));
    }

    let legs_at = |gbps: u64| (PORT_GBPS / gbps).min(draft.breakout);
    for (index, tier) in fabric.tiers.iter().enumerate().filter(|(_, tier)| tier.switches > 0) {
        let switches = || by_switch.iter().filter(|(id, _)| topology.tier(**id) == Some(index));
        let fullest = switches().map(|(_, ports)| ports.len() as u64).max().unwrap_or(0);
        assert!(fullest <= tier.ports_used && tier.ports_used <= draft.switch_ports);
        let rates = |ports: &BTreeMap<u32, Vec<(Port, u64)>>| {
            let mut links = BTreeMap::<u64, u64>::new();
            ports.values().flatten().for_each(|&(_, gbps)| *links.entry(gbps).or_default() += 1);
            links
        };
        let fastest = switches().filter_map(|(_, ports)| rates(ports).into_keys().max()).max();
        let most_legs = switches().flat_map(|(_, ports)| ports.values().map(Vec::len)).max();
        seen.note(
            "packed ports",
            index == 0
                && most_legs.map(|n| n as u64) > fastest.map(legs_at)
                && tier.speeds.len() > 1,
        );
        // Only the first tier of a fabric with rules keeps places free.
        let has_reserve = draft.kind == Kind::Pods && draft.tiers.is_empty();
        if draft.kind == Kind::Graph || index > 0 && !has_reserve {
            assert_eq!(fullest, tier.ports_used);
        }
        if draft.kind == Kind::Graph {
            let by_rate = |ports| {
                rates(ports).iter().map(|(&gbps, links)| links.div_ceil(legs_at(gbps))).sum()
            };
            assert!(
                switches().map(|(_, ports)| by_rate(ports)).max().unwrap_or(0) >= tier.ports_used
            );
        }
        // A leaf with free places counts as a full one of the slowest hosts.
        if let Some(down) = draft
            .tiers
            .first()
            .filter(|leaf| !leaf.contains_key("spare"))
            .and_then(|leaf| leaf.get("down"))
            && index == 0
            && !draft.has_slots()
            && draft.kind == Kind::Clos
        {
            let up = tier
                .links_per_switch
                .get("up")
                .map_or(0, |up| up.div_ceil(legs_at(gbps(fabric.tiers[1].speeds[0]))));
            let up = up
                + ["peer", "extra"]
                    .iter()
                    .filter_map(|role| tier.links_per_switch.get(role))
                    .sum::<u64>();
            let full_leaf =
                down.parse::<u64>().unwrap().div_ceil(legs_at(gbps(tier.speeds[0]))) + up;
            let plain_leaf = down
                .parse::<u64>()
                .unwrap()
                .div_ceil(legs_at(gbps(tier.speeds[tier.speeds.len() - 1])))
                + up;
            assert!(
                [fullest.max(full_leaf), plain_leaf].contains(&tier.ports_used)
                    && tier.ports_used <= plain_leaf
            );
        }
    }
}
