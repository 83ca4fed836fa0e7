//! Adaptive routing: each pair's traffic spreads over its paths as capacity permits.
//!
//! The layer is folded by its symmetry, its trees are summed, and only the rest is searched.

use super::balance::{LEAST_WEIGHT, balance};
use super::detours::Detours;
use super::fold::{Folded, NONE};
use super::forest::{Climb, Forest};
use super::spread::{Core, Demand, Spreader};
use super::{Adjacency, Loads, TooLarge};
use crate::estimate::network::Layer;
use crate::estimate::traffic::{Exchange, Member, Traffic};
use crate::estimate::workers::Workers;

pub struct Adaptive {
    graph: Folded,
    forest: Forest,
    core: Core,
    may_detour: bool,
}

impl Adaptive {
    pub fn new(layer: &Layer, may_detour: bool) -> Self {
        let graph = Folded::new(layer);
        let forest = Forest::new(&graph);
        let edges = (0..).zip(&graph.edges).filter(|(number, _)| !forest.holds[*number as usize]);
        let links =
            Adjacency::new(graph.forwards.len(), edges.map(|(number, edge)| (number, edge.ends)));
        let capacities: Vec<f64> =
            links.arcs.iter().map(|&arc| graph.edges[arc as usize / 2].capacity).collect();
        let of_one_switch = |node: u32| {
            let size = f64::from(graph.sizes[node as usize].max(1));
            capacities[links.from(node)].iter().map(move |capacity| capacity / size)
        };
        let rates = || (0..graph.forwards.len() as u32).flat_map(of_one_switch);
        let widest = rates().fold(0.0, f64::max);
        let even_weights = rates().map(|rate| ((rate / widest) as f32).max(LEAST_WEIGHT)).collect();
        let core = Core { links, forwards: graph.forwards.clone(), capacities, even_weights };
        Self { graph, forest, core, may_detour }
    }

    /// Whether ranks with the same links are routed as one, which may be a little optimistic.
    pub fn has_hubs(&self) -> bool {
        !self.graph.stem_of.is_empty()
    }

    /// With `island_of`, mutual exchanges leave out the pairs within an island.
    pub fn route(
        &self,
        layer: &Layer,
        traffic: &Traffic,
        island_of: Option<&[u32]>,
        workers: &dyn Workers,
    ) -> Result<Loads, TooLarge> {
        let mut climb = Climb::new(&self.forest);
        traffic.for_each(|all| {
            climb.add(all);
            let Some(island_of) = island_of.filter(|_| all.is_mutual) else { return };
            let island = |member: &Member| island_of[member.node as usize];
            for own in
                all.senders.chunk_by(|a, b| island(a) == island(b)).filter(|own| own.len() > 1)
            {
                climb.add(Exchange { senders: own, receivers: own, bytes: -all.bytes, ..all });
            }
        });
        let Climb { mut bytes, between_roots, longest_latency, .. } = climb;
        let mut loads = Loads { longest_latency, ..Loads::default() };
        if !between_roots.is_empty() {
            self.route_core(between_roots, &mut bytes, &mut loads, workers)?;
        }
        let edges = &self.graph.edges;
        let delay: f64 = (0..bytes.len()).map(|arc| bytes[arc] * edges[arc / 2].latency).sum();
        loads.mean_latency = (delay / traffic.flow_bytes()).min(loads.longest_latency);
        loads.peak = self.peak(&bytes);
        loads.busy = self.unfold(layer, &bytes);
        Ok(loads)
    }

    fn peak(&self, bytes: &[f64]) -> f64 {
        let busy = |arc: usize| bytes[arc] / self.graph.edges[arc / 2].capacity;
        (0..bytes.len()).map(busy).fold(0.0, f64::max)
    }

    fn route_core(
        &self,
        demand: Demand,
        bytes: &mut [f64],
        loads: &mut Loads,
        workers: &dyn Workers,
    ) -> Result<(), TooLarge> {
        let enough = self.peak(bytes);
        let spreader = Spreader::new(&self.core, demand)?;
        let mut best = balance(&spreader, enough, workers);
        if self.may_detour {
            let detours = Detours { graph: &self.graph, core: &self.core, enough };
            loads.detoured = detours.relieve(&mut best, &spreader.demand, workers);
        }
        let (mut carried, mut delay) = (0.0, 0.0);
        for (&arc, &own) in self.core.links.arcs.iter().zip(&best.spread.bytes) {
            bytes[arc as usize] = own;
            carried += own;
            delay += own * self.graph.edges[arc as usize / 2].latency;
        }
        if carried > 0.0 {
            loads.longest_latency += best.spread.hops as f64 * delay / carried;
        }
        loads.unproven_above = best.unproven_above;
        Ok(())
    }

    /// How busy each arc of the layer is.
    fn unfold(&self, layer: &Layer, bytes: &[f64]) -> Vec<f32> {
        let Folded { edges, arc_of, stem_of, .. } = &self.graph;
        let busy = |arc: u32| (bytes[arc as usize] / edges[arc as usize / 2].capacity) as f32;
        let of_wire = |(wire, &arc): (&crate::estimate::network::Wire, &u32)| {
            let stem = stem_of.get(wire.ends[0] as usize).filter(|&&stem| stem != NONE);
            [0, 1].map(|side| match arc {
                NONE => 0.0,
                _ => busy(arc ^ side).max(stem.map_or(0.0, |stem| busy(2 * stem + side))),
            })
        };
        layer.wires.iter().zip(arc_of).flat_map(of_wire).collect()
    }
}
