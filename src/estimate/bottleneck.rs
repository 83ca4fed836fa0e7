//! Names the busiest links of a layer, and the harmed ones that are to blame for that.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use foldhash::HashMap;

use super::network::{Layer, Network, Wire};
use super::results::Bottleneck;
use super::route::Loads;
use super::schedule::Phase;
use super::timing::{FABRIC, INSIDE};
use crate::topology::DeviceId;

pub const SCALE_UP: &str = "scale-up";
/// Balancing leaves links that are equally to blame a little apart.
const AS_BUSY: f64 = 0.995;

/// The links of one tier at one device. A host's NICs count as one device's.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct Bundle {
    owner: u32,
    tier: Option<usize>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Harm {
    down: u32,
    slow: u32,
}

/// What the faults have done to each bundle of a layer.
pub struct Harms(HashMap<Bundle, Harm>);

pub struct Busiest {
    pub bottleneck: Bottleneck,
    pub is_harmed: bool,
    /// If the links are a rank's, or those of the host that starts with it.
    pub rank: Option<u32>,
}

#[derive(Clone)]
pub struct Suspect {
    pub bottleneck: Bottleneck,
    /// Whether it is in the host of the busiest links, or in one that sends to it.
    pub is_near: bool,
}

/// Against some harmed links of a rank. The earlier fields weigh more.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Evidence {
    /// A GPU that keeps some of its scale-up links moves none to other links.
    moves_traffic: bool,
    is_at_home: bool,
    is_near: bool,
    kind: Reverse<usize>,
    harm: Harm,
    bundle: Reverse<Bundle>,
}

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
    pub fn busiest(&self, layer: &Layer, loads: &Loads) -> Option<Busiest> {
        let is_busiest = |wire: usize| {
            f64::from(loads.busy[2 * wire].max(loads.busy[2 * wire + 1])) > loads.peak * AS_BUSY
        };
        let busiest = || {
            (0..loads.busy.len() / 2).filter(|&wire| is_busiest(wire)).map(|nth| &layer.wires[nth])
        };
        let is_harmed = |bundle: &Bundle| self.0.contains_key(bundle);
        let harmed = |wire| Some((wire, bundles(layer, wire).find(is_harmed)?));
        let harmed = if self.0.is_empty() { None } else { busiest().find_map(harmed) };
        let (wire, bundle) = harmed
            .or_else(|| busiest().find_map(|wire| Some((wire, bundles(layer, wire).next()?))))?;

        let members = wires_of(layer, bundle);
        // What a NIC has lost may burden only its neighbours.
        let is_even = harmed.is_some() && is_of_a_host(layer, bundle)
            || 2 * members.iter().filter(|&&nth| is_busiest(nth)).count() > members.len();
        let mut bottleneck = name(layer, bundle, owners(layer, wire.ends).count() > 1);
        if is_even {
            bottleneck.description += &self.damage(layer, bundle, "");
        } else {
            let [from, to] = wire.ends.map(|end| layer.name(end));
            let damage = self.damage(layer, bundle, &format!(" at {}", bottleneck.device));
            bottleneck.description = format!("link from {from} to {to}{damage}");
        }
        let is_elsewhere = |other: &Wire| bundles(layer, other).all(|other| other != bundle);
        if harmed.is_none() && is_even && busiest().any(is_elsewhere) {
            bottleneck.description += " and others";
        }
        let rank = Some(bundle.owner).filter(|&owner| owner < layer.ranks());
        Some(Busiest { bottleneck, is_harmed: harmed.is_some(), rank })
    }

    pub fn worst_at_a_switch(&self, layer: &Layer) -> Option<Bottleneck> {
        let of_switches = self
            .0
            .iter()
            .filter(|(bundle, _)| bundle.owner >= layer.topology.members.first_switch().0);
        let (&bundle, _) = of_switches.max_by_key(|(bundle, harm)| {
            (harm.down, harm.slow, Reverse((bundle.owner, bundle.tier)))
        })?;
        let leads_to_peers = layer.topology.structure().takes_detours;
        let mut bottleneck = name(layer, bundle, leads_to_peers);
        bottleneck.description += &self.damage(layer, bundle, "");
        Some(bottleneck)
    }

    /// Such as ", 1 of 8 down".
    fn damage(&self, layer: &Layer, bundle: Bundle, place: &str) -> String {
        let Some(&Harm { down, slow }) = self.0.get(&bundle) else { return String::new() };
        let wires = wires_of(layer, bundle).into_iter().map(|nth| &layer.wires[nth]);
        let working: u32 = wires.filter(|wire| !wire.is_repeat).map(|wire| wire.cables).sum();
        let mut text = String::new();
        for (count, state) in [(down, "down"), (slow, "slow")] {
            if count > 0 {
                text += &format!(", {count} of {} {state}{place}", working + down);
            }
        }
        text
    }
}

fn bundles<'a>(layer: &'a Layer, wire: &Wire) -> impl Iterator<Item = Bundle> + use<'a> {
    let tier = layer.tier(wire);
    owners(layer, wire.ends).map(move |owner| bundle(layer, owner, tier))
}

fn is_of_a_host(layer: &Layer, bundle: Bundle) -> bool {
    bundle.tier.is_some() && !layer.forwards(bundle.owner)
}

/// By their numbers.
fn wires_of(layer: &Layer, bundle: Bundle) -> Vec<usize> {
    let mut nodes = 1;
    if is_of_a_host(layer, bundle) {
        nodes = layer
            .topology
            .run(&layer.topology.members.endpoint(DeviceId(bundle.owner)))
            .system()
            .endpoints();
    }
    let is_owner = |end: u32| (bundle.owner..bundle.owner + nodes).contains(&end);
    let is_in_it = |wire: &Wire| {
        wire.ends.into_iter().any(is_owner)
            && !wire.is_pcie
            && bundles(layer, wire).any(|other| other == bundle)
    };
    // A wire starts at its owner, or at a peer with a lower number.
    let end = layer.wires.partition_point(|wire| wire.ends[0] < bundle.owner + nodes);
    (0..end).filter(|&nth| is_in_it(&layer.wires[nth])).collect()
}

fn name(layer: &Layer, bundle: Bundle, leads_to_peers: bool) -> Bottleneck {
    let tier = bundle.tier.map_or(SCALE_UP, |tier| &layer.topology.tiers()[tier].name).to_owned();
    let host =
        layer.topology.host_name(DeviceId(bundle.owner)).filter(|_| is_of_a_host(layer, bundle));
    let device = host.clone().unwrap_or_else(|| layer.name(bundle.owner));
    let description = if host.is_some() {
        format!("NICs of {device}")
    } else if bundle.tier.is_some() && !leads_to_peers {
        format!("uplinks of {device}")
    } else {
        format!("{tier} links of {device}")
    };
    Bottleneck { tier, device, description }
}

/// Of the ranks' harmed links, those nearest to the host of `busiest_rank`, and of those the worst harmed.
/// A dead NIC at a tree's root, say, costs the root's child a rail, and the child has more to send.
pub fn suspect(
    network: &Network,
    harms: &[Harms; 2],
    phase: &Phase,
    busiest_rank: Option<u32>,
) -> Option<Suspect> {
    if harms.iter().all(|harms| harms.0.is_empty()) {
        return None;
    }
    let host = busiest_rank.map_or(0..0, |rank| network.host(rank));
    let mut partners = BTreeSet::new();
    for ends in phase.fabric.flow_ends().chain(phase.inside.flow_ends()) {
        if ends.iter().any(|end| host.contains(end)) {
            partners.extend(ends.map(|end| network.host(end).start));
        }
    }
    let mut harmed = Vec::new();
    for kind in [INSIDE, FABRIC] {
        let is_at_a_rank = |bundle: &Bundle| {
            bundle.owner < network.fabric.ranks() && bundle.tier.is_some() == (kind == FABRIC)
        };
        for (&bundle, harm) in harms[kind].0.iter().filter(|(bundle, _)| is_at_a_rank(bundle)) {
            let is_at_home = host.contains(&bundle.owner);
            let is_near = is_at_home || partners.contains(&network.host(bundle.owner).start);
            let is_cut_loose =
                network.inside.wires_from(bundle.owner).iter().all(|wire| wire.is_pcie);
            harmed.push(Evidence {
                moves_traffic: kind == FABRIC || is_cut_loose,
                is_at_home,
                is_near,
                kind: Reverse(kind),
                harm: *harm,
                bundle: Reverse(bundle),
            });
        }
    }
    let Evidence { is_near, kind: Reverse(kind), bundle: Reverse(bundle), .. } =
        harmed.into_iter().max()?;
    let layer = if kind == INSIDE { &network.inside } else { &network.fabric };
    let mut bottleneck = name(layer, bundle, layer.ranks_forward);
    bottleneck.description += &harms[kind].damage(layer, bundle, "");
    Some(Suspect { bottleneck, is_near })
}
