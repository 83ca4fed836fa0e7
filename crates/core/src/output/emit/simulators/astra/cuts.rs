//! The rate that a fabric's cuts leave each rank, when all groups of a dimension send at once.
//!
//! There is a cut above each endpoint, and above each part that the tiers so far hold together, such
//! as a leaf with its hosts. The narrowest sets the pace, as it does for a real collective.

use petgraph::unionfind::UnionFind;

use crate::model::Groups;
use crate::topology::{Link, Stream, Topology, View};
use crate::units::Number;

/// Whom the members of a group send to, from the kindest to a cut to the hardest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Traffic {
    /// A ring, which needs to leave each part once.
    Ring,
    AllToAll,
    /// Any that a user's own trace may have.
    Unknown,
}

impl Traffic {
    /// How many members' rates leave a part that holds `inside` of a group's `size`, in units of
    /// 1 / (size - 1).
    pub fn leaving(self, inside: u64, size: u64) -> u64 {
        match self {
            _ if inside == size => 0,
            Self::Ring => inside.min(1) * (size - 1),
            Self::AllToAll => inside * (size - inside),
            Self::Unknown => inside * (size - 1),
        }
    }
}

/// What the cuts allow one dimension.
#[derive(Default)]
pub struct Allowance {
    /// In bits per second. `None` where no cut with links is crossed.
    pub rate: Option<Number>,
    /// The highest tier that its traffic needs.
    pub top_tier: usize,
    /// The endpoints in parts that its traffic must leave, and that have no link out.
    pub cut_off: Vec<u32>,
}

/// With `relays`, an endpoint may use the NICs of all others in its scale-up domain.
pub fn allow(topology: &Topology, demands: &[(Groups, Traffic)], relays: bool) -> Vec<Allowance> {
    let mut allowances: Vec<Allowance> = demands.iter().map(|_| Allowance::default()).collect();
    let has_several_links = tighten(topology, demands, relays, Joining::AllLeaves, &mut allowances);
    if has_several_links {
        tighten(topology, demands, relays, Joining::FirstLeaf, &mut allowances);
    }
    allowances
}

/// Which leaves an endpoint with several links forms a part with. Where hosts straddle leaves, all
/// of them would chain up to one part, and hide the cut above each.
#[derive(Clone, Copy, PartialEq)]
enum Joining {
    AllLeaves,
    FirstLeaf,
}

/// What the links out of one part lead to.
#[derive(Clone, Copy, PartialEq)]
enum Neighbours {
    None,
    One(u32),
    Several,
}

/// Lowers each allowance to what the cuts leave it. Tells whether some endpoint has several links.
fn tighten(
    topology: &Topology,
    demands: &[(Groups, Traffic)],
    relays: bool,
    joining: Joining,
    allowances: &mut [Allowance],
) -> bool {
    let devices = topology.active_devices() as usize;
    let mut parts = UnionFind::<u32>::new(devices);
    if relays {
        topology.stream(View::Running).for_each_link(|link| {
            if topology.is_scale_up(link) {
                parts.union(link.from.0, link.to.0);
            }
        });
    }
    let mut has_several_links = false;
    for tier in 0..topology.tiers().len() {
        let part_of = parts.clone().into_labeling();
        let capacity = capacities(topology, &part_of);
        let mut previous = None;
        links(topology).for_each_link(|link| {
            let is_further =
                topology.is_endpoint(link.from) && previous.replace(link.from) == Some(link.from);
            has_several_links |= is_further;
            if topology.tier_of(link) == Some(tier)
                && !(is_further && joining == Joining::FirstLeaf)
            {
                parts.union(link.from.0, link.to.0);
            }
        });
        let part_of = &part_of[..topology.members.endpoints as usize];
        for (&(groups, traffic), allowance) in demands.iter().zip(&mut *allowances) {
            let load = load(groups, traffic, part_of, devices);
            let crossed = || load.iter().zip(&capacity).filter(|(load, _)| **load > 0);
            // Compares capacity / load without dividing.
            let narrowest = crossed().filter(|(_, capacity)| **capacity > 0).min_by(|a, b| {
                (u128::from(*a.1) * u128::from(*b.0)).cmp(&(u128::from(*b.1) * u128::from(*a.0)))
            });
            if let Some((&load, &capacity)) = narrowest {
                let rate =
                    Number::new(i128::from(capacity) * i128::from(groups.size - 1), load.into());
                allowance.rate =
                    allowance.rate.into_iter().chain([rate.floor().max(1.into())]).min();
                if joining == Joining::AllLeaves {
                    allowance.top_tier = tier;
                }
            }
            let is_cut_off = |part: usize| load[part] > 0 && capacity[part] == 0;
            // A part that is cut off also splits the groups of the others, which have links left.
            if allowance.cut_off.is_empty() {
                let endpoints = (0..).zip(part_of).filter(|(_, part)| is_cut_off(**part as usize));
                allowance.cut_off = endpoints.map(|(endpoint, _)| endpoint).collect();
            }
        }
    }
    has_several_links
}

fn links(topology: &Topology) -> Stream<'_> {
    topology.stream(View::Running).without_scale_up().for_each_sharer()
}

/// The rate out of each part, in bits per second. A switch that leads to no other part adds nothing,
/// and an endpoint spreads its traffic evenly, so that its slowest cable counts for each.
fn capacities(topology: &Topology, part_of: &[u32]) -> Vec<u64> {
    let ends = |link: &Link| [link.from, link.to].map(|end| part_of[end.index()]);
    let mut neighbours = vec![Neighbours::None; part_of.len()];
    for &part in &part_of[..topology.members.endpoints as usize] {
        neighbours[part as usize] = Neighbours::Several;
    }
    links(topology).for_each_link(|link| {
        let [a, b] = ends(link);
        if a == b {
            return;
        }
        for (part, other) in [(a, b), (b, a)] {
            let known = &mut neighbours[part as usize];
            let is_first = [Neighbours::None, Neighbours::One(other)].contains(known);
            *known = if is_first { Neighbours::One(other) } else { Neighbours::Several };
        }
    });
    let mut capacity = vec![0u64; part_of.len()];
    let mut stream = links(topology);
    while let Some(step) = stream.next_device() {
        let slowest = step.endpoint.and(step.links.iter().map(|link| link.rate).min());
        for link in step.links {
            let [from, to] = ends(link).map(|part| part as usize);
            if from != to && [from, to].iter().all(|&part| neighbours[part] == Neighbours::Several)
            {
                let rate = Link { rate: slowest.unwrap_or(link.rate), ..*link }.own_rate();
                for part in [from, to] {
                    capacity[part] =
                        capacity[part].saturating_add(rate.0.try_into().unwrap_or(u64::MAX));
                }
            }
        }
    }
    capacity
}

/// What leaves each part.
fn load(groups: Groups, traffic: Traffic, part_of: &[u32], parts: usize) -> Vec<u64> {
    let (mut load, mut inside) = (vec![0; parts], vec![0u32; parts]);
    for number in 0..part_of.len() as u32 / groups.size {
        let members = groups.members(number).map(|member| part_of[member as usize] as usize);
        members.clone().for_each(|part| inside[part] += 1);
        for part in members {
            load[part] +=
                traffic.leaving(std::mem::take(&mut inside[part]).into(), groups.size.into());
        }
    }
    load
}
