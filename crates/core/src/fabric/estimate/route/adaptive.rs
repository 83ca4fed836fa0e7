//! Adaptive routing: each pair's traffic spreads over its paths as capacity permits.
//!
//! The layer is folded by its symmetry, its trees are summed, and only the rest is searched.

use super::balance::{Balanced, Goal, LEAST_WEIGHT, balance};
use super::core::{Core, Latency};
use super::demand::Demand;
use super::detours::{Detours, WORTH_A_DETOUR};
use super::dragonfly::Dragonfly;
use super::fold::{Folded, NONE};
use super::forest::{Climb, Forest};
use super::spread::{Orbits, Spreader};
use super::{Adjacency, Loads, TooLarge};
use crate::estimate::network::Layer;
use crate::estimate::traffic::Traffic;
use crate::estimate::workers::Workers;

pub struct Adaptive {
    graph: Folded,
    forest: Forest,
    core: Core,
    orbits: Option<Orbits>,
    dragonfly: Option<Dragonfly>,
    may_detour: bool,
}

impl Adaptive {
    pub fn new(layer: &Layer, may_detour: bool) -> Self {
        let graph = Folded::new(layer);
        let forest = Forest::new(&graph);
        let edges = (0..).zip(&graph.edges).filter(|(number, _)| !forest.holds[*number as usize]);
        let links =
            Adjacency::new(graph.forwards.len(), edges.map(|(number, edge)| (number, edge.ends)));
        let edges = || links.arcs.iter().map(|&arc| graph.edges[arc as usize / 2]);
        let capacities: Vec<f64> = edges().map(|edge| edge.capacity).collect();
        let latencies: Vec<f32> = edges().map(|edge| edge.latency as f32).collect();
        let common_latency =
            latencies.first().copied().filter(|first| latencies.iter().all(|other| other == first));
        let of_one_switch = |node: u32| {
            let size = f64::from(graph.sizes[node as usize].max(1));
            capacities[links.from(node)].iter().map(move |capacity| capacity / size)
        };
        let rates = || (0..graph.forwards.len() as u32).flat_map(of_one_switch);
        let widest = rates().fold(0.0, f64::max);
        let even_weights = rates().map(|rate| ((rate / widest) as f32).max(LEAST_WEIGHT)).collect();
        let forwards = graph.forwards.clone();
        let core = Core { links, forwards, capacities, even_weights, latencies, common_latency };
        let orbits = orbits(layer, &graph, &core);
        let dragonfly = Dragonfly::new(layer, &graph, &core);
        Self { graph, forest, core, orbits, dragonfly, may_detour }
    }

    /// Whether ranks with the same links are routed as one, which may be a little optimistic.
    pub fn has_hubs(&self) -> bool {
        !self.graph.stem_of.is_empty()
    }

    /// With `island_of`, exchanges leave out the pairs within an island.
    pub fn route(
        &self,
        layer: &Layer,
        traffic: &Traffic,
        island_of: Option<&[u32]>,
        goal: Goal,
        workers: &dyn Workers,
    ) -> Result<Loads, TooLarge> {
        let mut climb = Climb::new(&self.forest);
        traffic.for_each(|exchange| {
            climb.add(exchange);
            if let Some(island_of) = island_of {
                exchange.take_back_islands(island_of, |within| climb.add(within));
            }
        });
        let Climb { mut bytes, between_roots, longest_latency, .. } = climb;
        let edges = self.graph.edges.iter().zip(bytes.as_chunks().0);
        let in_trees: f64 = edges.map(|(edge, [ahead, back])| (ahead + back) * edge.latency).sum();
        let mut loads = Loads::default();
        let mut in_core = Latency::default();
        if !between_roots.is_empty() {
            let goal = Goal { enough: goal.enough.max(self.peak(&bytes)), ..goal };
            in_core = self.route_core(between_roots, goal, &mut bytes, &mut loads, workers)?;
        }
        loads.longest_latency = longest_latency.max(in_core.longest);
        loads.mean_latency =
            ((in_trees + in_core.of_all_bytes) / traffic.flow_bytes()).min(loads.longest_latency);
        loads.peak = self.peak(&bytes);
        loads.busy = self.unfold(layer, bytes);
        Ok(loads)
    }

    fn peak(&self, bytes: &[f64]) -> f64 {
        let edges = self.graph.edges.iter().zip(bytes.as_chunks().0);
        edges.map(|(edge, &[ahead, back])| ahead.max(back) / edge.capacity).fold(0.0, f64::max)
    }

    fn route_core(
        &self,
        demand: Demand,
        goal: Goal,
        bytes: &mut [f64],
        loads: &mut Loads,
        workers: &dyn Workers,
    ) -> Result<Latency, TooLarge> {
        let groups = self.dragonfly.as_ref().filter(|groups| groups.is_large || self.may_detour);
        let by_groups =
            groups.and_then(|groups| groups.route(&demand, goal.enough, self.may_detour));
        let (spread, detoured) = match by_groups {
            Some(routed) if groups.is_some_and(|groups| groups.is_large) => routed,
            _ => {
                let (mut best, mut detoured) = self.search(demand, goal, workers)?;
                if let Some((spread, part)) = by_groups
                    && self.core.peak(&spread.bytes).max(goal.enough) < best.peak * WORTH_A_DETOUR
                {
                    (best.spread.bytes, best.unproven_above, detoured) = (spread.bytes, None, part);
                }
                loads.unproven_above = best.unproven_above;
                (best.spread, detoured)
            }
        };
        loads.detoured = detoured;
        for (&arc, carried) in self.core.links.arcs.iter().zip(spread.bytes) {
            bytes[arc as usize] = carried;
        }
        Ok(spread.latency)
    }

    /// With the part of the traffic that takes a detour.
    fn search(
        &self,
        demand: Demand,
        goal: Goal,
        workers: &dyn Workers,
    ) -> Result<(Balanced, f64), TooLarge> {
        let spreader = Spreader::new(&self.core, demand, self.orbits.as_ref())?;
        let mut best = balance(&spreader, goal, workers);
        if !self.may_detour {
            return Ok((best, 0.0));
        }
        let detours = Detours { graph: &self.graph, core: &self.core, enough: goal.enough };
        let detoured = detours.relieve(&mut best, &spreader.demand, workers);
        Ok((best, detoured))
    }

    /// How busy each arc of the layer is.
    fn unfold(&self, layer: &Layer, bytes: Vec<f64>) -> Vec<f32> {
        let Folded { edges, arc_of, stem_of, .. } = &self.graph;
        let mut busy = bytes;
        for (edge, arcs) in edges.iter().zip(busy.as_chunks_mut::<2>().0) {
            *arcs = arcs.map(|bytes| bytes / edge.capacity);
        }
        let both_ways = |arc: u32| match arc {
            NONE => [0.0; 2],
            _ => [busy[arc as usize] as f32, busy[arc as usize ^ 1] as f32],
        };
        let mut of_cable_groups = Vec::from_iter(arc_of.iter().copied().map(both_ways));
        for (of_cable_group, cable_group) in of_cable_groups.iter_mut().zip(&layer.cable_groups) {
            // The cable groups of ranks come first.
            let Some(&stem) = stem_of.get(cable_group.ends[0] as usize) else { break };
            if stem != NONE {
                let [up, down] = both_ways(2 * stem);
                *of_cable_group = [of_cable_group[0].max(up), of_cable_group[1].max(down)];
            }
        }
        of_cable_groups.into_flattened()
    }
}

/// A whole torus looks the same from each chip, with or without a twist.
fn orbits(layer: &Layer, graph: &Folded, core: &Core) -> Option<Orbits> {
    let grid = layer.topology.structure().grid()?;
    let nodes = grid.axes.iter().map(|axis| axis.length as usize).product();
    let is_whole =
        layer.faults.is_empty() && grid.axes.iter().all(|axis| axis.wraps || axis.length == 1);
    if !is_whole || nodes != layer.ranks() as usize {
        return None;
    }
    let mut axis_of_edge = vec![0; graph.edges.len()];
    for (cable_group, &arc) in layer.cable_groups.iter().zip(&graph.arc_of) {
        *axis_of_edge.get_mut(arc as usize / 2)? =
            layer.tier(cable_group).filter(|&axis| axis < grid.axes.len())?;
    }
    let axis_of = core.links.arcs.iter().map(|&arc| axis_of_edge[arc as usize / 2]).collect();
    Some(Orbits { axis_of, nodes })
}
