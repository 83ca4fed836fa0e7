//! Routes a dragonfly by its two levels, with no search.
//!
//! The groups are all linked to each other, and so are the switches of a group. So one rule serves
//! both levels: a pair uses its own link up to some load, and the rest takes two hops. First the groups
//! are routed so. That gives the switch at which each byte leaves and enters a group, and then each
//! group is routed by itself.

use std::ops::{Index, IndexMut};

use super::core::{Core, Latency, Spread};
use super::demand::{Demand, Send};
use super::fold::{Folded, NONE};
use crate::estimate::network::Layer;
use crate::topology::{Arrangement, DeviceId};

/// With fewer, a search from each is quick too, and the better routing is kept.
const MANY_SWITCHES: u32 = 512;
/// Of groups, and of switches in a group: routing takes the cube of each.
const MOST_PEERS: usize = 512;
/// A peak within this factor of a lower bound is final.
const CLOSE_ENOUGH: f64 = 1.01;
/// Each takes a third off the range in which the best load lies.
const ROUNDS: usize = 14;

/// A number for each ordered pair of peers.
#[derive(Clone)]
struct Pairs {
    peers: usize,
    values: Vec<f64>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Seat {
    group: usize,
    index: usize,
}

/// One direction of the cables between two switches.
#[derive(Clone, Copy)]
struct Arc {
    from: Seat,
    to: Seat,
    capacity: f64,
}

#[derive(Clone, Copy)]
enum Place {
    Switches(Arc),
    /// A cable of a rank with several switches: this share of what leaves that node (0) or enters it (1).
    Rank {
        node: usize,
        way: usize,
        share: f64,
    },
}

pub struct Dragonfly {
    /// By node of the core: its switch, or those of a rank with several, each with its share.
    seats: Vec<Vec<(Seat, f64)>>,
    /// By place in the core's links.
    places: Vec<Place>,
    /// Capacities between the groups, and in each.
    global: Pairs,
    local: Vec<Pairs>,
    /// By ordered pair of groups.
    global_arcs: Vec<Vec<Arc>>,
    pub is_large: bool,
    rank_latency: f64,
    local_latency: f64,
    global_latency: f64,
}

/// What each link among some peers carries: for its own pair, and for others.
struct Carried {
    direct: Pairs,
    detours: Pairs,
}

/// Of some sends with the same receivers.
struct Exchange {
    senders: Vec<(Seat, f64)>,
    receivers: Vec<(Seat, f64)>,
}

impl Pairs {
    fn new(peers: usize) -> Self {
        Self { peers, values: vec![0.0; peers * peers] }
    }

    fn row(&self, from: usize) -> &[f64] {
        &self.values[from * self.peers..][..self.peers]
    }

    fn sum(&self) -> f64 {
        self.values.iter().sum()
    }
}

impl Index<(usize, usize)> for Pairs {
    type Output = f64;

    fn index(&self, (from, to): (usize, usize)) -> &f64 {
        &self.values[from * self.peers + to]
    }
}

impl IndexMut<(usize, usize)> for Pairs {
    fn index_mut(&mut self, (from, to): (usize, usize)) -> &mut f64 {
        &mut self.values[from * self.peers + to]
    }
}

/// `members` are sorted, and each key then comes once.
fn summed<K: Copy + PartialEq>(members: impl Iterator<Item = (K, f64)>) -> Vec<(K, f64)> {
    let mut sums = Vec::<(K, f64)>::new();
    for (key, weight) in members {
        match sums.last_mut() {
            Some((last, sum)) if *last == key => *sum += weight,
            _ => sums.push((key, weight)),
        }
    }
    sums
}

fn by_group(members: &[(Seat, f64)]) -> Vec<(usize, f64)> {
    summed(members.iter().map(|&(seat, weight)| (seat.group, weight)))
}

impl Dragonfly {
    pub fn new(layer: &Layer, graph: &Folded, core: &Core) -> Option<Self> {
        let topology = layer.topology;
        let is_one = matches!(topology.structure().arrangement, Arrangement::Groups);
        if !is_one || core.capacities.is_empty() {
            return None;
        }
        let mut seats = vec![None; core.forwards.len()];
        let mut sizes = Vec::<usize>::new();
        let cable_groups = layer.cable_groups.iter().zip(&graph.arc_of);
        for (cable_group, &arc) in cable_groups.filter(|(_, arc)| **arc != NONE) {
            for (side, &end) in cable_group.ends.iter().enumerate() {
                let node = graph.edges[arc as usize / 2].ends[side ^ (arc as usize % 2)] as usize;
                if let Some(switch) = topology.switch_number(DeviceId(end))
                    && seats[node].is_none()
                {
                    let group = topology.place(switch).block as usize;
                    sizes.resize(sizes.len().max(group + 1), 0);
                    seats[node] = Some(Seat { group, index: sizes[group] });
                    sizes[group] += 1;
                }
            }
        }
        let groups = sizes.len();
        if groups > MOST_PEERS || sizes.iter().any(|&size| size > MOST_PEERS) {
            return None;
        }
        let mut dragonfly = Self {
            places: Vec::new(),
            global: Pairs::new(groups),
            local: sizes.into_iter().map(Pairs::new).collect(),
            global_arcs: vec![Vec::new(); groups * groups],
            is_large: topology.switches() >= MANY_SWITCHES,
            rank_latency: 0.0,
            local_latency: 0.0,
            global_latency: 0.0,
            seats: seats.iter().map(|seat| Vec::from_iter(seat.map(|seat| (seat, 1.0)))).collect(),
        };
        for node in 0..core.forwards.len() {
            for place in core.links.from(node as u32) {
                let (head, capacity) = (core.links.heads[place] as usize, core.capacities[place]);
                let latency = f64::from(core.latencies[place]);
                match (seats[node], seats[head]) {
                    (Some(from), Some(to)) => dragonfly.add(Arc { from, to, capacity }, latency),
                    (None, Some(switch)) if !core.forwards[node] => {
                        let share = capacity / core.capacity_at(node as u32);
                        dragonfly.seats[node].push((switch, share));
                        dragonfly.places.push(Place::Rank { node, way: 0, share });
                        dragonfly.rank_latency = dragonfly.rank_latency.max(latency);
                    }
                    (Some(_), None) if !core.forwards[head] => {
                        let share = capacity / core.capacity_at(head as u32);
                        dragonfly.places.push(Place::Rank { node: head, way: 1, share });
                    }
                    _ => return None,
                }
            }
        }
        Some(dragonfly)
    }

    fn add(&mut self, arc: Arc, latency: f64) {
        let Arc { from, to, capacity } = arc;
        if from.group == to.group {
            self.local[from.group][(from.index, to.index)] = capacity;
            self.local_latency = self.local_latency.max(latency);
        } else {
            self.global[(from.group, to.group)] += capacity;
            self.global_arcs[from.group * self.global.peers + to.group].push(arc);
            self.global_latency = self.global_latency.max(latency);
        }
        self.places.push(Place::Switches(arc));
    }

    /// Each with its share of what goes straight from one group to the other.
    fn arcs_between(&self, from: usize, to: usize) -> impl Iterator<Item = (&Arc, f64)> {
        let capacity = self.global[(from, to)];
        let arcs = &self.global_arcs[from * self.global.peers + to];
        arcs.iter().map(move |arc| (arc, arc.capacity / capacity))
    }

    /// The switches of some nodes, in order.
    fn seated(&self, nodes: impl Iterator<Item = (u32, f64)>) -> Vec<(Seat, f64)> {
        let mut members = Vec::new();
        for (node, weight) in nodes {
            let seats = self.seats[node as usize].iter();
            members.extend(seats.map(|&(seat, share)| (seat, weight * share)));
        }
        members.sort_by_key(|&(seat, _)| seat);
        summed(members.into_iter())
    }

    fn exchange(&self, demand: &Demand, sends: &[Send]) -> Exchange {
        let senders = sends.iter().map(|send| (send.source, send.bytes));
        let receivers = demand.receivers_of(&sends[0]).iter().map(|to| (to.node, to.weight));
        Exchange { senders: self.seated(senders), receivers: self.seated(receivers) }
    }

    /// With the part of the traffic that takes a detour. `None` if two hops do not join some pair.
    pub fn route(&self, demand: &Demand, enough: f64, may_detour: bool) -> Option<(Spread, f64)> {
        let alike = demand.sends.chunk_by(|a, b| a.receivers == b.receivers);
        let exchanges: Vec<Exchange> = alike.map(|sends| self.exchange(demand, sends)).collect();
        let mut between = Pairs::new(self.global.peers);
        let mut within = Vec::from_iter(self.local.iter().map(|links| Pairs::new(links.peers)));
        for Exchange { senders, receivers } in &exchanges {
            let of_groups = by_group(receivers);
            for (from, bytes) in by_group(senders) {
                for &(to, weight) in of_groups.iter().filter(|(to, _)| *to != from) {
                    between[(from, to)] += bytes * weight;
                }
            }
            for (from, bytes) in senders {
                let rest = &receivers[receivers.partition_point(|(to, _)| to.group < from.group)..];
                let neighbours = rest.iter().take_while(|(to, _)| to.group == from.group);
                for (to, weight) in neighbours.filter(|(to, _)| to != from) {
                    within[from.group][(from.index, to.index)] += bytes * weight;
                }
            }
        }
        let (far_bytes, near_bytes) = (between.sum(), within.iter().map(Pairs::sum).sum::<f64>());
        let global = carry(&self.global, &between, enough, may_detour)?;
        self.add_legs(&exchanges, &between, &global, &mut within);
        let enough = enough.max(global.peak(&self.global));
        let mut local = Vec::new();
        for (links, bytes) in self.local.iter().zip(&within) {
            local.push(carry(links, bytes, enough, may_detour)?);
        }

        let carried_at = |place: &Place| match *place {
            Place::Rank { node, way, share } => demand.totals[node][way] * share,
            Place::Switches(Arc { from, to, .. }) if from.group == to.group => {
                local[from.group].on((from.index, to.index))
            }
            Place::Switches(Arc { from, to, capacity }) => {
                global.on((from.group, to.group)) * capacity / self.global[(from.group, to.group)]
            }
        };
        let far_latency = 2.0 * self.local_latency + self.global_latency;
        let height = f64::from(demand.heights.iter().copied().fold(0.0, f32::max));
        let latency = Latency {
            longest: 2.0 * (height + self.rank_latency)
                + if far_bytes > 0.0 { far_latency } else { self.local_latency },
            of_all_bytes: far_bytes * far_latency
                + near_bytes * self.local_latency
                + (far_bytes + near_bytes) * 2.0 * self.rank_latency,
        };
        let on_detours = local.iter().chain([&global]).map(|carried| carried.detours.sum() / 2.0);
        let detoured =
            if may_detour { on_detours.sum::<f64>() / (far_bytes + near_bytes) } else { 0.0 };
        let bytes = self.places.iter().map(carried_at).collect();
        Some((Spread { bytes, latency, steps: 0 }, detoured.min(1.0)))
    }

    /// Adds to `within` the hops to and from the switches that have the global links. The bytes of
    /// detours are not traced: in a group, they go from where they appear to where they leave, evenly.
    fn add_legs(
        &self,
        exchanges: &[Exchange],
        between: &Pairs,
        global: &Carried,
        within: &mut [Pairs],
    ) {
        let mut appearing = Vec::from_iter(within.iter().map(|group| vec![0.0; group.peers]));
        let mut leaving = appearing.clone();
        let straight =
            |pair| if between[pair] > 0.0 { global.direct[pair] / between[pair] } else { 0.0 };
        for Exchange { senders, receivers } in exchanges {
            let (sent, wanted) = (by_group(senders), by_group(receivers));
            for &(from, bytes) in senders {
                for &(to, weight) in wanted.iter().filter(|(to, _)| *to != from.group) {
                    let part = straight((from.group, to));
                    appearing[from.group][from.index] += bytes * weight * (1.0 - part);
                    for (arc, share) in self.arcs_between(from.group, to) {
                        within[from.group][(from.index, arc.from.index)] +=
                            bytes * weight * part * share;
                    }
                }
            }
            for &(to, weight) in receivers {
                for &(from, bytes) in sent.iter().filter(|(from, _)| *from != to.group) {
                    let part = straight((from, to.group));
                    leaving[to.group][to.index] += bytes * weight * (1.0 - part);
                    for (arc, share) in self.arcs_between(from, to.group) {
                        within[to.group][(arc.to.index, to.index)] += bytes * weight * part * share;
                    }
                }
            }
        }
        for &Arc { from, to, capacity } in self.global_arcs.iter().flatten() {
            let pair = (from.group, to.group);
            let bytes = global.detours[pair] * capacity / self.global[pair];
            leaving[from.group][from.index] += bytes;
            appearing[to.group][to.index] += bytes;
        }
        for ((group, appearing), leaving) in within.iter_mut().zip(appearing).zip(leaving) {
            let total = leaving.iter().sum::<f64>().max(f64::MIN_POSITIVE);
            for (from, bytes) in appearing.iter().enumerate() {
                for (to, wanted) in leaving.iter().enumerate() {
                    group[(from, to)] += bytes * (wanted / total);
                }
                group[(from, from)] = 0.0;
            }
        }
    }
}

impl Carried {
    /// Each link carries its own pair until it is `level` busy. The rest spreads over the ways of two hops.
    fn up_to(level: f64, links: &Pairs, bytes: &Pairs) -> Option<Self> {
        let peers = links.peers;
        let mut direct = bytes.clone();
        // The second hops are held by where they end, so that both loops run along a row.
        let (mut first_hops, mut second_hops) = (Pairs::new(peers), Pairs::new(peers));
        for from in 0..peers {
            for to in 0..peers {
                let excess = bytes[(from, to)] - level * links[(from, to)];
                if excess <= 1e-9 * bytes[(from, to)].abs() {
                    continue;
                }
                // A link has the same rate both ways.
                let (firsts, seconds) = (links.row(from), links.row(to));
                let ways = || firsts.iter().zip(seconds).map(|(first, second)| first.min(*second));
                let total: f64 = ways().sum();
                if total == 0.0 && links[(from, to)] == 0.0 {
                    return None;
                }
                if total > 0.0 {
                    direct[(from, to)] -= excess;
                    for (stop, rate) in ways().enumerate() {
                        first_hops[(from, stop)] += excess / total * rate;
                        second_hops[(to, stop)] += excess / total * rate;
                    }
                }
            }
        }
        for from in 0..peers {
            for to in 0..peers {
                first_hops[(from, to)] += second_hops[(to, from)];
            }
        }
        Some(Self { direct, detours: first_hops })
    }

    fn on(&self, pair: (usize, usize)) -> f64 {
        self.direct[pair] + self.detours[pair]
    }

    fn peak(&self, links: &Pairs) -> f64 {
        let both = self.direct.values.iter().zip(&self.detours.values);
        peak(both.map(|(direct, detours)| direct + detours), links)
    }
}

fn peak(loads: impl Iterator<Item = f64>, links: &Pairs) -> f64 {
    let loaded = loads.zip(&links.values).filter(|(_, capacity)| **capacity > 0.0);
    loaded.map(|(bytes, capacity)| bytes / capacity).fold(0.0, f64::max)
}

/// With the level that gives the lowest peak, or one that is low `enough`.
fn carry(links: &Pairs, bytes: &Pairs, enough: f64, may_detour: bool) -> Option<Carried> {
    let straight = peak(bytes.values.iter().copied(), links);
    let mut best = Carried::up_to(straight, links, bytes)?;
    let at_a_peer =
        |peer| bytes.row(peer).iter().sum::<f64>() / links.row(peer).iter().sum::<f64>();
    let least = (0..links.peers).map(at_a_peer).fold(enough, f64::max);
    let (mut low, mut high) = (least / 2.0, straight.min(3.0 * least));
    let mut lowest = best.peak(links);
    let good = if least > enough { least * CLOSE_ENOUGH } else { enough };
    for _ in 0..ROUNDS {
        if !may_detour || lowest <= good {
            break;
        }
        let third = (high - low) / 3.0;
        let mut peaks = [0.0; 2];
        for (peak, level) in peaks.iter_mut().zip([high - third, low + third]) {
            let tried = Carried::up_to(level, links, bytes)?;
            *peak = tried.peak(links);
            if *peak < lowest && lowest > enough {
                (best, lowest) = (tried, *peak);
            }
        }
        if peaks[1] <= peaks[0] { high -= third } else { low += third }
    }
    Some(best)
}
