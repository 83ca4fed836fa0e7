//! Names the busiest links of a layer, and the harmed ones that are to blame for that.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use foldhash::HashMap;

use super::kinds::{ByLayer, LayerKind};
use super::network::{CableGroup, Layer, Network};
use super::results::Bottleneck;
use super::route::Loads;
use super::schedule::Phase;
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
struct DamagedCables {
    down: u32,
    slow: u32,
}

/// What the faults have done to each bundle of a layer.
pub struct DamageByBundle(HashMap<Bundle, DamagedCables>);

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
    kind: Reverse<LayerKind>,
    damaged: DamagedCables,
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

impl DamageByBundle {
    pub fn new(layer: &Layer) -> Self {
        let mut by_bundle = HashMap::<Bundle, DamagedCables>::default();
        let mut counted = BTreeSet::new();
        for damage in layer.faults.damaged() {
            let cable = damage.cable;
            let tier = layer.topology.class(cable.class).tier;
            for owner in owners(layer, [cable.from.0, cable.to.0]) {
                let bundle = bundle(layer, owner, tier);
                // The cable of a shared NIC is listed at each of its accelerators.
                if bundle.owner == owner && layer.forwards(owner)
                    || counted.insert((bundle.owner, cable.to, cable.lane))
                {
                    let damaged = by_bundle.entry(bundle).or_default();
                    *if damage.rate.0 == 0 { &mut damaged.down } else { &mut damaged.slow } += 1;
                }
            }
        }
        Self(by_bundle)
    }

    /// Of equally busy links, it names those that faults have harmed, and else the first.
    pub fn busiest(&self, layer: &Layer, loads: &Loads) -> Option<Busiest> {
        let is_busiest = |nth: &usize| {
            f64::from(loads.busy[2 * nth].max(loads.busy[2 * nth + 1])) > loads.peak * AS_BUSY
        };
        let busiest =
            || (0..loads.busy.len() / 2).filter(is_busiest).map(|nth| &layer.cable_groups[nth]);
        let is_harmed = |bundle: &Bundle| self.0.contains_key(bundle);
        let harmed =
            |cable_group| Some((cable_group, bundles(layer, cable_group).find(is_harmed)?));
        let harmed = if self.0.is_empty() { None } else { busiest().find_map(harmed) };
        let first = busiest().next()?;
        let (cable_group, bundle) = harmed.unwrap_or((first, bundles(layer, first).next()?));

        let members = cable_groups_of(layer, bundle);
        // What a NIC has lost may burden only its neighbours.
        let is_even = harmed.is_some() && is_of_a_host(layer, bundle)
            || 2 * members.iter().copied().filter(is_busiest).count() > members.len();
        let mut bottleneck = name(layer, bundle, owners(layer, cable_group.ends).count() > 1);
        if is_even {
            bottleneck.description += &self.damage(layer, bundle, "");
        } else {
            let [from, to] = cable_group.ends.map(|end| layer.name(end));
            let damage = self.damage(layer, bundle, &format!(" at {}", bottleneck.device));
            bottleneck.description = format!("link from {from} to {to}{damage}");
        }
        let is_elsewhere = |other: &CableGroup| bundles(layer, other).all(|other| other != bundle);
        if harmed.is_none() && is_even && busiest().any(is_elsewhere) {
            bottleneck.description += " and others";
        }
        let rank = Some(bundle.owner).filter(|&owner| owner < layer.ranks());
        Some(Busiest { bottleneck, is_harmed: harmed.is_some(), rank })
    }

    pub fn worst_at_a_switch(&self, layer: &Layer) -> Option<Bottleneck> {
        let first_switch = layer.topology.members.first_switch().0;
        let of_switches = self.0.iter().filter(|(bundle, _)| bundle.owner >= first_switch);
        let (&bundle, _) =
            of_switches.max_by_key(|&(bundle, damaged)| (damaged, Reverse(bundle)))?;
        let leads_to_peers = layer.topology.structure().takes_detours;
        let mut bottleneck = name(layer, bundle, leads_to_peers);
        bottleneck.description += &self.damage(layer, bundle, "");
        Some(bottleneck)
    }

    /// Such as ", 1 of 8 down".
    fn damage(&self, layer: &Layer, bundle: Bundle, place: &str) -> String {
        let Some(&DamagedCables { down, slow }) = self.0.get(&bundle) else { return String::new() };
        let members = cable_groups_of(layer, bundle).into_iter().map(|nth| layer.cable_groups[nth]);
        let working: u32 =
            members.filter(|member| !member.is_repeat).map(|member| member.cables).sum();
        let mut text = String::new();
        for (count, state) in [(down, "down"), (slow, "slow")] {
            if count > 0 {
                text += &format!(", {count} of {} {state}{place}", working + down);
            }
        }
        text
    }
}

fn bundles<'a>(
    layer: &'a Layer,
    cable_group: &CableGroup,
) -> impl Iterator<Item = Bundle> + use<'a> {
    let tier = layer.tier(cable_group);
    owners(layer, cable_group.ends).map(move |owner| bundle(layer, owner, tier))
}

fn is_of_a_host(layer: &Layer, bundle: Bundle) -> bool {
    bundle.tier.is_some() && !layer.forwards(bundle.owner)
}

/// By their numbers.
fn cable_groups_of(layer: &Layer, bundle: Bundle) -> Vec<usize> {
    let mut nodes = 1;
    if is_of_a_host(layer, bundle) {
        let endpoint = layer.topology.members.endpoint(DeviceId(bundle.owner));
        nodes = layer.topology.run(&endpoint).system().endpoints();
    }
    let owners = bundle.owner..bundle.owner + nodes;
    let is_in_it = |cable_group: &CableGroup| {
        cable_group.ends.iter().any(|end| owners.contains(end))
            && !cable_group.is_pcie
            && bundles(layer, cable_group).any(|other| other == bundle)
    };
    // A cable group starts at its owner, or at a peer with a lower number.
    let end = layer.cable_groups.partition_point(|cable_group| cable_group.ends[0] < owners.end);
    (0..end).filter(|&nth| is_in_it(&layer.cable_groups[nth])).collect()
}

fn name(layer: &Layer, bundle: Bundle, leads_to_peers: bool) -> Bottleneck {
    let tier = bundle.tier.map_or(SCALE_UP, |tier| &layer.topology.tiers()[tier].name).to_owned();
    if is_of_a_host(layer, bundle)
        && let Some(device) = layer.topology.host_name(DeviceId(bundle.owner))
    {
        return Bottleneck { tier, description: format!("NICs of {device}"), device };
    }
    let device = layer.name(bundle.owner);
    let description = if bundle.tier.is_some() && !leads_to_peers {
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
    damage_by_layer: &ByLayer<DamageByBundle>,
    phase: &Phase,
    busiest_rank: Option<u32>,
) -> Option<Suspect> {
    if damage_by_layer.inside.0.is_empty() && damage_by_layer.fabric.0.is_empty() {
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
    for kind in [LayerKind::Inside, LayerKind::Fabric] {
        for (&bundle, damaged) in &damage_by_layer[kind].0 {
            let is_of_this_layer = bundle.tier.is_some() == (kind == LayerKind::Fabric);
            if bundle.owner >= network.fabric.ranks() || !is_of_this_layer {
                continue;
            }
            let is_at_home = host.contains(&bundle.owner);
            let is_near = is_at_home || partners.contains(&network.host(bundle.owner).start);
            let inside = network.inside.cable_groups_from(bundle.owner);
            let is_cut_loose = inside.iter().all(|cable_group| cable_group.is_pcie);
            harmed.push(Evidence {
                moves_traffic: kind == LayerKind::Fabric || is_cut_loose,
                is_at_home,
                is_near,
                kind: Reverse(kind),
                damaged: *damaged,
                bundle: Reverse(bundle),
            });
        }
    }
    let Evidence { is_near, kind: Reverse(kind), bundle: Reverse(bundle), .. } =
        harmed.into_iter().max()?;
    let layer = network.layer(kind);
    let mut bottleneck = name(layer, bundle, layer.ranks_forward);
    bottleneck.description += &damage_by_layer[kind].damage(layer, bundle, "");
    Some(Suspect { bottleneck, is_near })
}
