//! The shape, rate and latency that stand for each dimension in the analytical model.

use super::cuts::{self, Allowance, Traffic};
use super::dimensions::{Dimension, Wires, groups_of};
use crate::emit::simulators::{latency, pair_rate, scale_ups};
use crate::model::{Edge, Groups, ScaleUp, ScaleUpWiring};
use crate::topology::{LinkClass, Topology, View};
use crate::units::{Number, Rate};

/// Up to this many accelerators, every cut of a scale-up graph is tried.
const MOST_SEARCHED: u32 = 16;

#[derive(Clone, Copy, PartialEq, Eq, serde::Serialize)]
pub enum Block {
    Ring,
    FullyConnected,
    Switch,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Wiring {
    pub block: Block,
    /// Of one link, in bits per second.
    pub rate: Number,
    /// From a rank to its neighbour, in nanoseconds.
    pub latency: Number,
}

#[derive(Default)]
pub struct Rates {
    /// For each dimension.
    pub wirings: Vec<Wiring>,
    /// Where they differ from the graph.
    pub losses: Vec<String>,
    /// Endpoints that reach some of their group only through another dimension's links.
    pub relayed: Vec<u32>,
    /// Whether some dimension's traffic takes another's links too.
    pub has_detours: bool,
    /// Endpoints that do not reach some of their group at all.
    pub cut_off: Vec<u32>,
}

/// `traffic` is that of each dimension.
pub fn derive(topology: &Topology, dimensions: &[Dimension], traffic: &[Traffic]) -> Rates {
    let demands: Vec<(Groups, Traffic)> =
        groups_of(dimensions).zip(traffic.iter().copied()).collect();
    let inside =
        dimensions.iter().take_while(|dimension| dimension.wires == Wires::ScaleUp).count();
    let mut rates = Rates::default();
    let survivors = Survivors::of(topology);
    let mut networks: Vec<&ScaleUp> = Vec::new();
    for scale_up in scale_ups(topology) {
        if !networks.iter().any(|&known| std::ptr::eq(known, scale_up)) {
            networks.push(scale_up);
        }
    }
    let domain = demands[..inside].last().map_or(1, |(groups, _)| groups.span());
    for &demand in &demands[..inside] {
        let mut wirings = Vec::new();
        for scale_up in &networks {
            wirings.push(rates.of_scale_up(scale_up, domain, demand, survivors.as_ref()));
        }
        rates.add_slowest(&wirings, demand.0.size);
    }
    if let Some(survivors) = &survivors
        && inside > 0
        && !survivors.without_scale_up.is_empty()
    {
        rates.detour_through_the_fabric(topology, &demands[..inside], &survivors.without_scale_up);
    }
    for dimension in dimensions {
        if let Wires::Axis(axis) = dimension.wires {
            rates.add_axis(topology, axis, dimension.distance, survivors.as_ref());
        }
    }
    if dimensions.last().is_some_and(|last| last.wires == Wires::Fabric) {
        rates.add_fabric(topology, &demands[inside..]);
    }
    rates.has_detours = !rates.relayed.is_empty()
        || survivors.is_some_and(|survivors| survivors.most_lost.iter().any(|&lost| lost > 0));
    rates.losses.dedup();
    rates
}

/// What faults leave of the direct and scale-up links.
struct Survivors {
    /// The slowest link of each tier, and at the end that of the scale-up links.
    slowest: Vec<Rate>,
    /// The least that an endpoint has in all its scale-up links, if it has any.
    least_scale_up: Rate,
    without_scale_up: Vec<u32>,
    /// The least that a scale-up switch has toward the level above, if it has any.
    least_upward: Rate,
    /// On a grid: for each axis, the most pairs that one plane across it has lost.
    most_lost: Vec<u32>,
}

impl Survivors {
    fn of(topology: &Topology) -> Option<Self> {
        if topology.faults.is_empty() {
            return None;
        }
        let (tiers, endless) = (topology.tiers().len(), Rate(u64::MAX.into()));
        let mut slowest = vec![endless; tiers + 1];
        let mut totals = vec![Rate(0); topology.members.endpoints as usize];
        let mut upward = foldhash::HashMap::<_, Rate>::default();
        topology.stream(View::Running).for_each_link(|link| {
            if topology.is_scale_up(link) && !topology.is_endpoint(link.from) {
                *upward.entry(link.from).or_default() += link.total_rate();
            }
            let slowest_of_tier = &mut slowest[topology.tier_of(link).unwrap_or(tiers)];
            *slowest_of_tier = link.total_rate().min(*slowest_of_tier);
            for end in [link.from, link.to] {
                if topology.is_endpoint(end) && topology.is_scale_up(link) {
                    totals[end.0 as usize] += link.total_rate();
                }
            }
        });
        let without_scale_up =
            (0..).zip(&totals).filter(|(_, total)| total.0 == 0).map(|(id, _)| id).collect();
        let least_scale_up =
            totals.into_iter().filter(|total| total.0 > 0).min().unwrap_or(endless);
        let least_upward = upward.into_values().min().unwrap_or(endless);
        let most_lost = most_lost(topology);
        Some(Self { slowest, least_scale_up, least_upward, without_scale_up, most_lost })
    }
}

fn most_lost(topology: &Topology) -> Vec<u32> {
    let Some(grid) = topology.structure().grid() else { return Vec::new() };
    let pairs = |view| {
        let mut planes: Vec<_> =
            grid.axes.iter().map(|axis| vec![0; axis.length as usize]).collect();
        let mut previous = None;
        topology.stream(view).without_scale_up().for_each_link(|link| {
            // A slowed cable is a link of its own.
            if previous.replace([link.from, link.to]) == Some([link.from, link.to]) {
                return;
            }
            let axis = topology.tier_of(link).unwrap_or_default();
            let [a, b] = [link.from, link.to].map(|end| grid.strides[axis].coordinate(end));
            planes[axis][if a.abs_diff(b) == 1 { a.min(b) } else { a.max(b) } as usize] += 1;
        });
        planes
    };
    let lost = |(all, left): (Vec<u32>, Vec<u32>)| {
        all.iter().zip(left).map(|(all, left)| all - left).max()
    };
    pairs(View::Intact).into_iter().zip(pairs(View::Running)).filter_map(lost).collect()
}

fn tier_latency(topology: &Topology, tier: usize) -> Number {
    let classes = topology.classes.iter().filter(|class| class.tier == Some(tier));
    classes.map(|class| latency(class).nanoseconds()).max().unwrap_or_default()
}

impl Rates {
    /// A step lasts until its slowest domain is done. `wirings` has that of each kind of domain.
    fn add_slowest(&mut self, wirings: &[Wiring], size: u32) {
        let mut slowest = wirings[0];
        let of_a_rank = |wiring: Wiring| match wiring.block {
            Block::FullyConnected => wiring.rate * i128::from(size - 1),
            Block::Ring | Block::Switch => wiring.rate,
        };
        for &wiring in wirings {
            let latency = slowest.latency.max(wiring.latency);
            if of_a_rank(wiring) < of_a_rank(slowest) {
                slowest = wiring;
            }
            slowest.latency = latency;
        }
        if wirings.iter().any(|&wiring| wiring != slowest) {
            self.losses.push("scale-up domains differ, so all run as the slowest does".to_owned());
        }
        self.wirings.push(slowest);
    }

    fn of_scale_up(
        &mut self,
        scale_up: &ScaleUp,
        domain: u32,
        demand: (Groups, Traffic),
        left: Option<&Survivors>,
    ) -> Wiring {
        let hop = latency(&LinkClass { tier: None, quality: scale_up.quality }).nanoseconds();
        let of_endpoint =
            |intact: Number| left.map_or(intact, |left| intact.min(left.least_scale_up.number()));
        let edges = match &scale_up.wiring {
            ScaleUpWiring::Switched { links, upper, .. } => {
                let rate =
                    of_endpoint(scale_up.speed.value.times(links.iter().sum::<u32>()).number());
                let per_host = domain / scale_up.hosts.value;
                let upper = match upper {
                    Some(upper) if demand.0.span() > per_host => upper,
                    _ => return Wiring { block: Block::Switch, rate, latency: hop * 2 },
                };
                let intact = upper.speed.value.times(upper.count * upper.links);
                let of_switch = left.map_or(intact, |left| intact.min(left.least_upward));
                let up = of_switch.times(links.len() as u32);
                let rate = rate.min(up.number() / i128::from(per_host));
                self.losses.push("both levels of scale-up switches become one, at a rank's share of the narrower".to_owned());
                return Wiring { block: Block::Switch, rate, latency: hop * 4 };
            }
            ScaleUpWiring::Direct(edges) => edges,
        };
        let link_rates = || edges.iter().map(|edge| edge.speed.times(edge.count));
        let (intact, count) = (link_rates().min().unwrap_or_default(), edges.len() as u32);
        let slowest_left = left.and_then(|left| left.slowest.last());
        let slowest = slowest_left.map_or(intact, |rate| intact.min(*rate)).number();
        let is_even = link_rates().all(|rate| rate == intact);
        let is_ring = count == domain
            && edges.iter().all(|edge| [1, domain - 1].contains(&(edge.to - edge.from)));
        if is_even && count == domain * (domain - 1) / 2 {
            let peers = i128::from(domain - 1);
            let rate = of_endpoint(slowest * peers) / peers;
            Wiring { block: Block::FullyConnected, rate, latency: hop }
        } else if is_even && is_ring {
            let distance = i128::from(demand.0.stride);
            Wiring { block: Block::Ring, rate: slowest / distance, latency: hop * distance }
        } else {
            let rate = of_endpoint(narrowest_cut(edges, domain, demand));
            let shown = Rate(rate.to_integer() as u128);
            self.losses.push(format!(
                "the scale-up graph becomes a switch at {shown}, which its narrowest cut allows"
            ));
            Wiring { block: Block::Switch, rate, latency: hop }
        }
    }

    /// An accelerator without scale-up links reaches its domain through its NIC.
    fn detour_through_the_fabric(
        &mut self,
        topology: &Topology,
        demands: &[(Groups, Traffic)],
        stranded: &[u32],
    ) {
        let allowances = cuts::allow(topology, demands, false);
        for ((wiring, allowance), (groups, _)) in
            self.wirings.iter_mut().zip(allowances).zip(demands)
        {
            let links = if wiring.block == Block::FullyConnected { groups.size - 1 } else { 1 };
            match allowance.rate {
                Some(rate) => wiring.rate = wiring.rate.min(rate / i128::from(links)),
                None => self.cut_off = stranded.to_vec(),
            }
        }
        self.relayed.extend(stranded);
    }

    /// Neighbours that are `distance` apart share each link with as many other pairs. The traffic of
    /// dead links is taken to share one live link of the same plane.
    fn add_axis(
        &mut self,
        topology: &Topology,
        index: usize,
        distance: u32,
        left: Option<&Survivors>,
    ) {
        let Some(grid) = topology.structure().grid() else { return };
        let (axis, tier) = (grid.axes[index], &topology.tiers()[index]);
        let (intact, distance) = (pair_rate(topology, &axis, tier), i128::from(distance));
        let sharers = distance * i128::from(1 + left.map_or(0, |left| left.most_lost[index]));
        let rate = left.map_or(intact, |left| intact.min(left.slowest[index])).number() / sharers;
        let latency = tier_latency(topology, index) * distance;
        self.wirings.push(Wiring { block: Block::Ring, rate, latency });
        if axis.twisted {
            let loss = "a Ring has no twist, so all-to-all misses its shorter paths";
            self.losses.push(loss.to_owned());
        }
        if !axis.wraps && axis.length > 2 {
            let name = &tier.name;
            let loss = format!("axis {name} does not wrap, but a Ring does, so it gains a link");
            self.losses.push(loss);
        }
    }

    fn add_fabric(&mut self, topology: &Topology, demands: &[(Groups, Traffic)]) {
        let mut allowances = cuts::allow(topology, demands, false);
        if allowances.iter().any(|allowance| !allowance.cut_off.is_empty()) {
            let inside = self.wirings.first().map(|scale_up| scale_up.rate);
            for (direct, relayed) in allowances.iter_mut().zip(cuts::allow(topology, demands, true))
            {
                self.relayed.append(&mut direct.cut_off);
                self.cut_off.extend(relayed.cut_off);
                direct.rate = direct.rate.into_iter().chain(relayed.rate).chain(inside).min();
            }
        }
        for Allowance { rate, top_tier, .. } in allowances {
            // A route goes up and down through each tier, but over one link between equal switches.
            let links = |tier: usize| {
                if tier == top_tier && topology.tiers()[tier].switches == 0 { 1 } else { 2 }
            };
            let used = (0..=top_tier).filter(|&tier| topology.tiers()[tier].links() > 0);
            let latency = used.map(|tier| tier_latency(topology, tier) * links(tier)).sum();
            let rate = rate.unwrap_or_default();
            self.wirings.push(Wiring { block: Block::Switch, rate, latency });
        }
        if topology.switches() > 1 {
            let loss = "the fabric becomes one switch, at the rate that its narrowest cut leaves a rank, without hash collisions or queues";
            self.losses.push(loss.to_owned());
        }
        let host = |run: &crate::topology::Run| {
            let nics =
                run.nics().map(|group| (group.total_ports(), group.speed.map(|speed| speed.value)));
            (run.system().endpoints(), Vec::from_iter(nics))
        };
        let hosts: Vec<_> = topology.members.active_runs().map(host).collect();
        if hosts.windows(2).any(|pair| pair[0] != pair[1]) {
            self.losses
                .push("hosts differ, so every rank gets the least share of a NIC".to_owned());
        }
    }
}

/// In a large graph, only single accelerators and the first so many are tried as one side.
fn narrowest_cut(edges: &[Edge], domain: u32, (groups, traffic): (Groups, Traffic)) -> Number {
    let allowed = |is_inside: &dyn Fn(u32) -> bool| {
        let crossing = edges.iter().filter(|edge| is_inside(edge.from) != is_inside(edge.to));
        let capacity: Rate = crossing.map(|edge| edge.speed.times(edge.count)).sum();
        let inside =
            |number| groups.members(number).filter(|&member| is_inside(member)).count() as u64;
        let load: u64 =
            (0..domain / groups.size).map(|n| traffic.leaving(inside(n), groups.size.into())).sum();
        (load > 0 && capacity.0 > 0)
            .then(|| (capacity.number() * i128::from(groups.size - 1) / i128::from(load)).floor())
    };
    if domain <= MOST_SEARCHED {
        let sets = 1..1u32 << (domain - 1);
        return sets
            .filter_map(|set| allowed(&|chip| set >> chip & 1 == 1))
            .min()
            .unwrap_or_default();
    }
    let sides = |n| [allowed(&|chip| chip == n), allowed(&|chip| chip <= n)];
    (0..domain).flat_map(sides).flatten().min().unwrap_or_default()
}
