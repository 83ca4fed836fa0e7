//! Hashed routing: at each switch, a flow takes one of the cables that lead closer, by a hash of
//! its ends and a seed. A rank splits each flow over its own ports, as NCCL does.

use std::ops::Range;

use super::fold::NONE;
use super::{Adjacency, Loads, Runs, TooLarge, mix};
use crate::estimate::network::{Interner, Layer};
use crate::estimate::traffic::{Member, Traffic};
use crate::estimate::workers::Workers;
use crate::limits;
use crate::units::starts;

pub struct Ecmp {
    links: Adjacency,
    /// By arc: the number of its first cable, among the cables of all arcs. Then their count.
    first_cable: Vec<u32>,
    /// By rank: a number that ranks with the same switches share, and so a search.
    search_of: Vec<u32>,
    seed: u64,
}

/// One flow and its path.
pub struct HashedFlow {
    pub ends: [u32; 2],
    pub bytes: f64,
    /// Arcs, each with one of its cables.
    pub path: Vec<(u32, u32)>,
}

/// What one rank receives from some senders.
struct Delivery {
    to: u32,
    senders: Range<usize>,
    bytes: f64,
}

/// Traffic, sorted by the search that it needs.
struct Deliveries<'a> {
    list: Vec<Delivery>,
    senders: Vec<Member>,
    starts: Vec<usize>,
    island_of: &'a [u32],
}

/// One cable in one direction.
#[derive(Clone, Copy)]
struct Hop {
    cable: u32,
    arc: u32,
    head: u32,
    latency: f32,
    seconds_per_byte: f32,
}

#[derive(Default)]
struct Tally {
    /// By cable.
    bytes: Vec<f64>,
    delay: f64,
    longest_latency: f32,
    store_and_forward: f32,
}

impl Ecmp {
    pub fn new(layer: &Layer, seed: u64) -> Self {
        let ends = layer.cable_groups.iter().map(|cable_group| cable_group.ends);
        let links = Adjacency::new(layer.nodes(), (0..).zip(ends));
        let cables = layer.cable_groups.iter().flat_map(|cable_group| [cable_group.cables; 2]);
        let first_cable = starts(cables.chain([0])).collect();
        let mut searches = Interner::default();
        let search = |rank| match layer.ranks_forward {
            true => rank,
            false => searches.insert_full(&links.heads[links.from(rank)]).0 as u32,
        };
        let search_of = (0..layer.ranks()).map(search).collect();
        Self { links, first_cable, search_of, seed }
    }

    pub fn route(
        &self,
        layer: &Layer,
        traffic: &Traffic,
        island_of: &[u32],
        workers: &dyn Workers,
    ) -> Result<Loads, TooLarge> {
        let deliveries = self.sort(traffic, island_of, limits::HASHED_FLOWS)?;
        let (jobs, cables) =
            (deliveries.starts.len() - 1, self.first_cable[self.links.arcs.len()] as usize);
        let steps_of_one = self.links.arcs.len() as u64 + 8 * traffic.pairs() / jobs.max(1) as u64;
        let runs = Runs::plan(jobs, cables, steps_of_one, |sample| {
            self.walk(layer, &deliveries, sample..sample + 1, |_, _, _| {})
        })?;
        let tally = |searches| {
            let mut tally = Tally { bytes: vec![0.0; cables], ..Tally::default() };
            self.walk(layer, &deliveries, searches, |_, bytes, path| {
                path.iter().for_each(|hop| tally.bytes[hop.cable as usize] += bytes);
                let latency: f32 = path.iter().map(|hop| hop.latency).sum();
                tally.delay += bytes * f64::from(latency);
                tally.longest_latency = tally.longest_latency.max(latency);
                let held = path.iter().map(|hop| hop.seconds_per_byte).sum();
                tally.store_and_forward = tally.store_and_forward.max(held);
            });
            tally
        };
        let tallies = runs.run(workers, tally);
        let longest_latency =
            tallies.iter().map(|tally| tally.longest_latency).fold(0.0, f32::max).into();
        let delay: f64 = tallies.iter().map(|tally| tally.delay).sum();
        let mean_latency = (delay / traffic.flow_bytes()).min(longest_latency);
        let store_and_forward =
            tallies.iter().map(|tally| tally.store_and_forward).fold(0.0, f32::max).into();
        let mut loads =
            Loads { mean_latency, longest_latency, store_and_forward, ..Loads::default() };
        for (arc, cables) in self.first_cable.windows(2).enumerate() {
            let bytes =
                |cable| tallies.iter().map(|tally| tally.bytes[cable as usize]).sum::<f64>();
            let cable_group = &layer.cable_groups[arc / 2];
            let most = (cables[0]..cables[1]).map(bytes).fold(0.0, f64::max);
            let busy = most * f64::from(cable_group.cables) / cable_group.rate;
            loads.peak = loads.peak.max(busy);
            loads.busy.push(busy as f32);
        }
        Ok(loads)
    }

    pub fn flows(
        &self,
        layer: &Layer,
        traffic: &Traffic,
        island_of: &[u32],
    ) -> Result<Vec<HashedFlow>, TooLarge> {
        let deliveries = self.sort(traffic, island_of, limits::LISTED_FLOWS)?;
        let mut flows = Vec::new();
        self.walk(layer, &deliveries, 0..deliveries.starts.len() - 1, |ends, bytes, path| {
            let cable = |hop: &Hop| (hop.arc, hop.cable - self.first_cable[hop.arc as usize]);
            flows.push(HashedFlow { ends, bytes, path: path.iter().map(cable).collect() });
        });
        Ok(flows)
    }

    fn sort<'a>(
        &self,
        traffic: &Traffic,
        island_of: &'a [u32],
        most_flows: u64,
    ) -> Result<Deliveries<'a>, TooLarge> {
        if traffic.pairs() > most_flows {
            return Err(TooLarge);
        }
        let (mut list, mut senders) = (Vec::new(), Vec::new());
        traffic.for_each(|exchange| {
            let start = senders.len();
            senders.extend(exchange.senders);
            list.extend(exchange.receivers.iter().map(|to| Delivery {
                to: to.node,
                senders: start..senders.len(),
                bytes: exchange.bytes * to.weight,
            }));
        });
        let search = |delivery: &Delivery| self.search_of[delivery.to as usize];
        list.sort_by_key(search);
        let firsts =
            (0..list.len()).filter(|&nth| nth == 0 || search(&list[nth - 1]) != search(&list[nth]));
        let starts = firsts.chain([list.len()]).collect();
        Ok(Deliveries { list, senders, starts, island_of })
    }

    /// Visits each flow of some searches with its path, and returns the steps taken.
    fn walk(
        &self,
        layer: &Layer,
        deliveries: &Deliveries,
        searches: impl Iterator<Item = usize>,
        mut visit: impl FnMut([u32; 2], f64, &[Hop]),
    ) -> u64 {
        let mut ways = Ways::new(self, layer);
        let (mut path, mut last_hops) = (Vec::new(), Vec::new());
        let island = |rank: u32| deliveries.island_of[rank as usize];
        for search in searches {
            let list = &deliveries.list[deliveries.starts[search]..deliveries.starts[search + 1]];
            ways.lead_to(list[0].to);
            for &Delivery { to, ref senders, bytes } in list {
                ways.hops_into(to, &mut last_hops);
                let is_sent = |from: &&Member| island(from.node) != island(to);
                for from in deliveries.senders[senders.clone()].iter().filter(is_sent) {
                    let (ends, bytes) = ([from.node, to], bytes * from.weight);
                    let hash = mix(self.seed ^ mix(u64::from(from.node) << 32 | u64::from(to)));
                    if layer.ranks_forward {
                        path.clear();
                        ways.follow(from.node, hash, &mut path);
                        visit(ends, bytes, &path);
                        continue;
                    }
                    let ports = ways.next_hops(from.node);
                    let total: f64 =
                        ways.hops[ports.clone()].iter().map(|hop| cable_rate(layer, hop)).sum();
                    for (nth, port) in ports.enumerate() {
                        let first = ways.hops[port];
                        path.clear();
                        path.push(first);
                        let last =
                            ways.follow(first.head, hash.wrapping_add(nth as u64), &mut path);
                        let mut from_there = last_hops.iter().filter(|(tail, _)| *tail == last);
                        let turn = nth % from_there.clone().count().max(1);
                        path.extend(from_there.nth(turn).map(|(_, hop)| *hop));
                        visit(ends, bytes * cable_rate(layer, &first) / total, &path);
                    }
                }
            }
        }
        ways.steps
    }
}

fn cable_rate(layer: &Layer, hop: &Hop) -> f64 {
    let cable_group = &layer.cable_groups[hop.arc as usize / 2];
    cable_group.rate / f64::from(cable_group.cables)
}

/// The shortest paths to one rank's switches, or to the rank itself if ranks forward. They are
/// searched only as far as some sender needs.
struct Ways<'a> {
    ecmp: &'a Ecmp,
    layer: &'a Layer<'a>,
    /// By node; `NONE` if it is not yet known.
    distance: Vec<u32>,
    /// In the order of their distance.
    reached: Vec<u32>,
    expanded: usize,
    /// By node: its places in `hops`, or an empty range.
    known_hops: Vec<Range<u32>>,
    hops: Vec<Hop>,
    steps: u64,
}

impl<'a> Ways<'a> {
    fn new(ecmp: &'a Ecmp, layer: &'a Layer) -> Self {
        let (distance, known_hops) = (vec![NONE; layer.nodes()], vec![0..0; layer.nodes()]);
        Self {
            ecmp,
            layer,
            distance,
            reached: Vec::new(),
            expanded: 0,
            known_hops,
            hops: Vec::new(),
            steps: 0,
        }
    }

    fn lead_to(&mut self, rank: u32) {
        for node in self.reached.drain(..) {
            (self.distance[node as usize], self.known_hops[node as usize]) = (NONE, 0..0);
        }
        self.expanded = 0;
        self.hops.clear();
        let links = &self.ecmp.links;
        let goals = if self.layer.ranks_forward { &[rank] } else { &links.heads[links.from(rank)] };
        goals.iter().for_each(|&goal| self.reach(goal, 0));
    }

    fn reach(&mut self, node: u32, distance: u32) {
        if self.distance[node as usize] == NONE {
            self.distance[node as usize] = distance;
            self.reached.push(node);
        }
    }

    fn cables(&self, arc: u32, head: u32) -> impl Iterator<Item = Hop> + use<> {
        let cable_group = &self.layer.cable_groups[arc as usize / 2];
        let latency = self.layer.latency(cable_group) as f32;
        let seconds_per_byte = (f64::from(cable_group.cables) / cable_group.rate) as f32;
        let cables = self.ecmp.first_cable[arc as usize]..self.ecmp.first_cable[arc as usize + 1];
        cables.map(move |cable| Hop { cable, arc, head, latency, seconds_per_byte })
    }

    /// The cables into a rank, each with the switch that it comes from.
    fn hops_into(&self, rank: u32, out: &mut Vec<(u32, Hop)>) {
        let links = &self.ecmp.links;
        out.clear();
        for place in links.from(rank) {
            let tail = links.heads[place];
            out.extend(self.cables(links.arcs[place] ^ 1, rank).map(|hop| (tail, hop)));
        }
    }

    /// The places in `hops` of the cables that lead closer from a node.
    #[inline]
    fn next_hops(&mut self, node: u32) -> Range<usize> {
        if self.known_hops[node as usize].is_empty() {
            self.find_hops(node);
        }
        let known = &self.known_hops[node as usize];
        known.start as usize..known.end as usize
    }

    fn find_hops(&mut self, node: u32) {
        let links = &self.ecmp.links;
        // Once a node is reached, so is every node that is closer.
        while self.distance[node as usize] == NONE && self.expanded < self.reached.len() {
            let near = self.reached[self.expanded];
            self.expanded += 1;
            if self.layer.forwards(near) {
                self.steps += links.from(near).len() as u64;
                let distance = self.distance[near as usize] + 1;
                links.heads[links.from(near)].iter().for_each(|&far| self.reach(far, distance));
            }
        }
        let start = self.hops.len() as u32;
        let node_distance = self.distance[node as usize];
        for place in links.from(node) {
            let head = links.heads[place];
            if self.distance[head as usize] < node_distance && self.layer.forwards(head) {
                self.hops.extend(self.cables(links.arcs[place], head));
            }
        }
        self.known_hops[node as usize] = start..self.hops.len() as u32;
    }

    /// Appends the path from a node to a goal, and returns that goal.
    #[inline]
    fn follow(&mut self, mut node: u32, hash: u64, path: &mut Vec<Hop>) -> u32 {
        while self.distance[node as usize] != 0 {
            let choices = self.next_hops(node);
            let draw = mix(hash ^ u64::from(node) << 32) >> 32;
            let hop = self.hops[choices.start + ((draw * choices.len() as u64) >> 32) as usize];
            path.push(hop);
            node = hop.head;
        }
        node
    }
}
