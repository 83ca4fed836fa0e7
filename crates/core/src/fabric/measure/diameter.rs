//! The diameter: the most links on a shortest path between two endpoints, within the fabric.
//!
//! A search from any endpoint gives a lower bound. Twice the distance from any forwarding device to
//! its farthest endpoint is an upper bound, and so is what the fabric's structure says. The two meet
//! at once on a regular fabric. Until they do, the search goes on from every endpoint, 64 at a time,
//! each source being one bit of a word.

use petgraph::graph::NodeIndex;

use super::Separated;
use crate::limits;
use crate::topology::{Graph, Scope, Topology, View};
use crate::units::Figure;

const SOURCES_AT_ONCE: usize = u64::BITS as usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoDiameter {
    /// Some pair has no path without a scale-up link.
    NoPath,
    PodsApart,
    /// The search ended before it had a bound.
    TooLarge,
}

pub fn diameter(topology: &Topology, view: View) -> Result<Figure<u32>, NoDiameter> {
    if topology.is_split() {
        return Err(NoDiameter::PodsApart);
    }
    let is_as_designed = super::is_as_designed(topology, view);
    let proven = if is_as_designed { topology.structure().diameter } else { None };
    if let Some(proven) = proven.filter(|proven| proven.is_exact) {
        return Ok(proven);
    }
    let Some(graph) = topology.graph(view, Scope::Fabric) else {
        return proven.ok_or(NoDiameter::TooLarge);
    };
    let mut search = Search { graph: &graph, steps: 0 };
    let first = graph.endpoints().next().ok_or(NoDiameter::NoPath)?;
    // Two endpoints that one vertex stands for meet at a switch.
    let has_twins = graph.endpoints().any(|at| graph.vertex(at).copies > 1);
    let from_first = search.run(&[first]).farthest(0).ok_or(NoDiameter::NoPath)?;
    let mut at_least = from_first.max(if has_twins { 2 } else { 0 });

    let mut at_most = proven.map(|proven| proven.value);
    if at_most != Some(at_least) {
        // The last switches are those of the top tier.
        let hubs: Vec<_> = graph.switches().rev().take(SOURCES_AT_ONCE).collect();
        let found = search.run(&hubs);
        let radii = (0..hubs.len()).filter_map(|hub| found.farthest(hub));
        let radii = radii.chain(graph.forwards(first).then_some(from_first));
        at_most = radii.map(|radius| 2 * radius).chain(at_most).min();
    }
    let mut sources = graph.endpoints().skip(1);
    while at_most != Some(at_least) && sources.len() > 0 {
        if search.steps > limits::SEARCH_STEPS {
            return at_most.map(Figure::at_most).ok_or(NoDiameter::TooLarge);
        }
        // A search that takes too long for one source would take up to 64 times that for all.
        let at_once = (limits::SEARCH_STEPS / graph.size()).clamp(1, SOURCES_AT_ONCE as u64);
        let batch: Vec<_> = sources.by_ref().take(at_once as usize).collect();
        let found = search.run(&batch);
        for source in 0..batch.len() {
            at_least = at_least.max(found.farthest(source).ok_or(NoDiameter::NoPath)?);
        }
    }
    Ok(Figure::exact(at_least))
}

/// One of the first 64 endpoints, and another that no path through forwarding devices joins it to.
pub fn pair_without_path(topology: &Topology) -> Option<Separated> {
    let graph = &topology.graph(View::Intact, Scope::Fabric)?;
    let sources: Vec<_> = graph.endpoints().take(SOURCES_AT_ONCE).collect();
    let found = Search { graph, steps: 0 }.run(&sources);
    let source = (0..sources.len()).find(|&source| found.farthest(source).is_none())?;
    let missed = graph.endpoints().find(|at| found.reached_by[at.index()] & 1 << source == 0)?;
    Some(Separated(graph.vertex(sources[source]).device, graph.vertex(missed).device))
}

struct Search<'a> {
    graph: &'a Graph,
    steps: u64,
}

/// Each word has a bit for each source.
struct Found {
    reached_by: Vec<u64>,
    reaching_all_endpoints: u64,
    /// For each distance, the sources that first reach some endpoint at it.
    arrivals: Vec<u64>,
}

impl Found {
    /// The distance to a source's farthest endpoint, if it reaches them all.
    fn farthest(&self, source: usize) -> Option<u32> {
        let has = |sources: &u64| sources & 1 << source != 0;
        let distance = self.arrivals.iter().rposition(has)? as u32;
        has(&self.reaching_all_endpoints).then_some(distance)
    }
}

impl Search<'_> {
    fn run(&mut self, sources: &[NodeIndex]) -> Found {
        let graph = self.graph;
        let mut reached_by = vec![0u64; graph.len()];
        let mut arriving = vec![0u64; graph.len()];
        sources.iter().enumerate().for_each(|(bit, at)| arriving[at.index()] = 1 << bit);
        let (mut frontier, mut arrivals) = (sources.to_vec(), Vec::new());
        while !frontier.is_empty() {
            let (mut at_endpoints, mut leaving) = (0, Vec::new());
            for at in frontier.drain(..) {
                let new = std::mem::take(&mut arriving[at.index()]);
                reached_by[at.index()] |= new;
                at_endpoints |= if graph.is_endpoint(at) { new } else { 0 };
                if graph.forwards(at) || arrivals.is_empty() {
                    leaving.push((at, new));
                }
            }
            arrivals.push(at_endpoints);
            for (at, sources) in leaving {
                for next in graph.neighbours(at) {
                    self.steps += 1;
                    let new = sources & !reached_by[next.index()];
                    if new != 0 && arriving[next.index()] == 0 {
                        frontier.push(next);
                    }
                    arriving[next.index()] |= new;
                }
            }
        }
        self.steps += graph.len() as u64;
        let at_each_endpoint = graph.endpoints().map(|at| reached_by[at.index()]);
        let reaching_all_endpoints = at_each_endpoint.fold(u64::MAX, |all, these| all & these);
        Found { reached_by, reaching_all_endpoints, arrivals }
    }
}
