//! Names the busiest links of a layer.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::network::{Layer, Wire};
use super::results::Bottleneck;
use super::route::Loads;
use crate::topology::DeviceId;

pub const SCALE_UP: &str = "scale-up";
/// Balancing leaves links that are equally to blame a little apart.
const AS_BUSY: f64 = 0.995;

/// The links of one tier at one device. A host's NICs count as one device's.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Bundle {
    owner: u32,
    tier: Option<usize>,
}

#[derive(Clone, Copy, Default)]
struct Harm {
    down: u32,
    slow: u32,
}

/// What the faults have done to each bundle of a layer.
pub struct Harms(HashMap<Bundle, Harm>);

fn bundle(layer: &Layer, node: u32, tier: Option<usize>) -> Bundle {
    let is_at_a_nic = tier.is_some() && !layer.forwards(node);
    let host = || layer.topology.members.endpoint(DeviceId(node)).first_of_host().id.0;
    Bundle { owner: if is_at_a_nic { host() } else { node }, tier }
}

/// A link belongs to its lower end, and where both ends are on one level, to either.
fn owners(layer: &Layer, ends: [u32; 2]) -> impl Iterator<Item = u32> {
    let tier = |end| layer.topology.tier(DeviceId(end));
    let are_peers =
        ends[1] < layer.ranks() || tier(ends[0]).is_some() && tier(ends[0]) == tier(ends[1]);
    ends.into_iter().take(1 + usize::from(are_peers))
}

impl Harms {
    pub fn new(layer: &Layer) -> Self {
        let (mut harms, mut counted) = (HashMap::<Bundle, Harm>::default(), BTreeSet::new());
        for damage in layer.faults.damaged() {
            let cable = damage.cable;
            let tier = layer.topology.class(cable.class).tier;
            for owner in owners(layer, [cable.from.0, cable.to.0]) {
                let bundle = bundle(layer, owner, tier);
                // The cable of a shared NIC is listed at each of its accelerators.
                if bundle.owner == owner && layer.forwards(owner)
                    || counted.insert((bundle.owner, cable.to, cable.lane))
                {
                    let harm = harms.entry(bundle).or_default();
                    *if damage.rate.0 == 0 { &mut harm.down } else { &mut harm.slow } += 1;
                }
            }
        }
        Self(harms)
    }

    /// Of equally busy links, it names those that faults have harmed, and else the first.
    pub fn bottleneck(&self, layer: &Layer, loads: &Loads) -> Option<Bottleneck> {
        let is_busiest = |wire: usize| {
            f64::from(loads.busy[2 * wire].max(loads.busy[2 * wire + 1])) > loads.peak * AS_BUSY
        };
        let busiest = || {
            (0..loads.busy.len() / 2).filter(|&wire| is_busiest(wire)).map(|nth| &layer.wires[nth])
        };
        let bundles = |wire: &Wire| {
            let tier = layer.tier(wire);
            owners(layer, wire.ends).map(move |owner| bundle(layer, owner, tier))
        };
        let harmed = |wire| Some((wire, bundles(wire).find(|own| self.0.contains_key(own))?));
        let harmed = if self.0.is_empty() { None } else { busiest().find_map(harmed) };
        let (wire, own) =
            harmed.or_else(|| busiest().find_map(|wire| Some((wire, bundles(wire).next()?))))?;

        let host = |node| layer.topology.members.endpoint(DeviceId(node));
        let is_host = own.tier.is_some() && !layer.forwards(own.owner);
        let nodes =
            if is_host { layer.topology.run(&host(own.owner)).system().endpoints() } else { 1 };
        let is_owner = |end: u32| (own.owner..own.owner + nodes).contains(&end);
        let in_bundle = |wire: &Wire| {
            wire.ends.into_iter().any(is_owner) && bundles(wire).any(|other| other == own)
        };
        let all: Vec<_> =
            layer.wires.iter().enumerate().filter(|(_, wire)| in_bundle(wire)).collect();
        let working: u32 =
            all.iter().filter(|(_, wire)| !wire.is_repeat).map(|(_, wire)| wire.cables).sum();
        let is_even = 2 * all.iter().filter(|(nth, _)| is_busiest(*nth)).count() > all.len();

        let tier = own.tier.map_or(SCALE_UP, |tier| &layer.topology.tiers()[tier].name).to_owned();
        let device = match layer.topology.host_name(DeviceId(own.owner)) {
            Some(name) if is_host => name,
            _ => layer.name(own.owner),
        };
        let mut description = match owners(layer, wire.ends).count() {
            _ if !is_even => {
                format!("link from {} to {}", layer.name(wire.ends[0]), layer.name(wire.ends[1]))
            }
            _ if is_host => format!("NICs of {device}"),
            1 if own.tier.is_some() => format!("uplinks of {device}"),
            _ => format!("{tier} links of {device}"),
        };
        let Harm { down, slow } = self.0.get(&own).copied().unwrap_or_default();
        let whose = if is_even { String::new() } else { format!(" at {device}") };
        for (count, state) in [(down, "down"), (slow, "slow")].into_iter().filter(|own| own.0 > 0) {
            description += &format!(", {count} of {} {state}{whose}", working + down);
        }
        if harmed.is_none() && is_even && busiest().any(|other| !in_bundle(other)) {
            description += " and others";
        }
        Some(Bottleneck { tier, device, description })
    }
}
