//! Paths that are not minimal, for a dragonfly and its kin, where two switches may have only one
//! shortest path between them.
//!
//! A small message takes none, so they add no latency. Each kind of detour routes all the traffic, and then takes over the part that helps most.

use petgraph::unionfind::UnionFind;

use super::balance::{Balanced, Goal, balance};
use super::core::{Core, Spread};
use super::demand::{Demand, Send};
use super::fold::Folded;
use super::spread::Spreader;
use crate::estimate::traffic::Member;
use crate::estimate::workers::Workers;

/// Detours are taken only if they lower the peak to this part of what it was.
pub const WORTH_A_DETOUR: f64 = 0.99;

pub struct Detours<'a> {
    pub graph: &'a Folded,
    pub core: &'a Core,
    /// A peak that is as good as any lower one.
    pub enough: f64,
}

impl Detours<'_> {
    /// Lowers the peak of `best`, and returns the part of the traffic that then takes a detour.
    pub fn relieve(&self, best: &mut Balanced, demand: &Demand, workers: &dyn Workers) -> f64 {
        let is_too_busy = |best: &Balanced| best.peak * WORTH_A_DETOUR > self.enough;
        let stops = self.stops(demand);
        // Where most switches send to most, detours would only add to every link.
        let is_dense = 2 * demand.pairs() > stops.len().pow(2);
        let all_forward = stops.iter().all(|&node| self.core.forwards[node as usize]);
        if is_dense || !is_too_busy(best) || !all_forward {
            return 0.0;
        }
        let mut minimal = 1.0;
        if let Ok(spreader) = Spreader::new(self.core, self.by_way_of_a_neighbour(demand), None) {
            let spread = balance(&spreader, Goal::reaching(self.enough), workers).spread;
            minimal *= 1.0 - self.blend(best, &spread);
        }
        if is_too_busy(best)
            && let Ok(spreader) =
                Spreader::new(self.core, self.by_way_of_any_stop(demand, stops), None)
        {
            let spread = spreader.spread(&self.core.even_weights, false, workers);
            minimal *= 1.0 - self.blend(best, &spread);
        }
        1.0 - minimal
    }

    /// The nodes of the core that have ranks, or at which traffic starts or ends.
    fn stops(&self, demand: &Demand) -> Vec<u32> {
        let mut is_stop: Vec<bool> = demand.totals.iter().map(|bytes| *bytes != [0.0; 2]).collect();
        for edge in self.graph.edges.iter().filter(|edge| edge.ends[0] < self.graph.ranks) {
            is_stop[edge.ends[1] as usize] = true;
        }
        let is_in_core = |node: u32| !self.core.links.from(node).is_empty();
        let nodes = 0..is_stop.len() as u32;
        nodes.filter(|&node| is_stop[node as usize] && is_in_core(node)).collect()
    }

    /// First over every link of the source, in proportion to its rate.
    fn by_way_of_a_neighbour(&self, demand: &Demand) -> Demand {
        let Core { links, capacities, forwards, .. } = self.core;
        let mut detours = Demand::new(forwards.len());
        for send @ &Send { source, bytes, .. } in &demand.sends {
            let receivers = demand.receivers_of(send);
            let arcs = || links.from(source).filter(|&arc| forwards[links.heads[arc] as usize]);
            let total: f64 = arcs().map(|arc| capacities[arc]).sum();
            let neighbour =
                |arc: usize| Member { node: links.heads[arc], weight: capacities[arc] / total };
            let neighbours: Vec<Member> = arcs().map(neighbour).collect();
            let far: Vec<Member> =
                receivers.iter().copied().filter(|receiver| receiver.node != source).collect();
            let leaving = bytes * far.iter().map(|receiver| receiver.weight).sum::<f64>();
            detours.add(&[Member { node: source, weight: 1.0 }], &neighbours, leaving);
            detours.add(&neighbours, &far, bytes);
        }
        detours
    }

    /// Valiant's routing: first to every stop that can be reached, in equal parts.
    fn by_way_of_any_stop(&self, demand: &Demand, mut stops: Vec<u32>) -> Demand {
        let forwards = &self.core.forwards;
        let mut pieces = UnionFind::<u32>::new(forwards.len());
        for edge in &self.graph.edges {
            if edge.ends.iter().all(|&end| forwards[end as usize]) {
                pieces.union(edge.ends[0], edge.ends[1]);
            }
        }
        stops.sort_by_key(|&node| pieces.find(node));
        let mut detours = Demand::new(forwards.len());
        for piece in stops.chunk_by(|&a, &b| pieces.equiv(a, b)) {
            let weighted = |weight: &dyn Fn(u32) -> f64| -> Vec<Member> {
                let members = piece.iter().map(|&node| Member { node, weight: weight(node) });
                members.filter(|member| member.weight > 0.0).collect()
            };
            let all = weighted(&|_| 1.0 / piece.len() as f64);
            detours.add(&weighted(&|node| demand.totals[node as usize][0]), &all, 1.0);
            detours.add(&all, &weighted(&|node| demand.totals[node as usize][1]), 1.0);
        }
        detours
    }

    /// Moves to `detours` the least traffic that lowers the peak most, and returns its part.
    fn blend(&self, best: &mut Balanced, detours: &Spread) -> f64 {
        let mixed = |part: f64| {
            let both = best.spread.bytes.iter().zip(&detours.bytes);
            both.map(move |(before, detour)| (1.0 - part) * before + part * detour)
        };
        let peak = |part| self.core.busy(mixed(part)).fold(self.enough, f64::max);
        // The peak is convex in the part, so a third of the range can go at each step.
        let (mut low, mut high) = (0.0, 1.0);
        while high - low > 1e-4 {
            let third = (high - low) / 3.0;
            if peak(low + third) <= peak(high - third) { high -= third } else { low += third }
        }
        let (peak, bytes) = (peak(high), mixed(high).collect());
        if peak > best.peak * WORTH_A_DETOUR {
            return 0.0;
        }
        (best.peak, best.spread.bytes, best.unproven_above) = (peak, bytes, None);
        high
    }
}
