//! Who is cut off when one switch is lost.
//!
//! The switch's piece falls into regions: the subtrees that hang on it, and the rest. Every other
//! piece is a region too. Two endpoints have a path if they touch a common region. The main region
//! is the one that most endpoints of the switch's piece touch, and an endpoint of that piece is cut
//! off if it lacks a path to one of those.
//!
//! Endpoints that touch the same regions are counted together, and real fabrics have few such
//! groups. So a switch costs a look at its own endpoints and at those of its hanging subtrees.

use std::collections::BTreeMap;

use foldhash::HashMap;
use petgraph::graph::NodeIndex;

use super::forest::Forest;
use crate::limits;
use crate::measure::pieces::{Headcount, Piece, Pieces};
use crate::topology::{Graph, Topology};

/// A device is sorted, and its links are followed twice.
const STEPS_PER_DEVICE: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Region {
    Subtree(usize),
    /// For the lost switch's own piece, what is left of it.
    Piece(Piece),
}

/// Endpoints, by the sorted regions that they touch.
type Groups = indexmap::IndexMap<Vec<Region>, Headcount, foldhash::fast::RandomState>;

pub struct Trial<'a> {
    topology: &'a Topology,
    graph: &'a Graph,
    pieces: Pieces,
    forest: Forest,
    /// Before any loss.
    groups: Groups,
    /// The positions in `groups` of those that touch a region.
    groups_of: HashMap<Region, Vec<usize>>,
    steps_left: u64,
}

impl<'a> Trial<'a> {
    pub fn new(topology: &'a Topology, graph: &'a Graph, pieces: Pieces) -> Self {
        let (groups, groups_of) = Default::default();
        let steps_left = limits::SEARCH_STEPS + limits::TIERS as u64 * graph.size();
        let forest = Forest::new(graph);
        let mut trial = Self { topology, graph, pieces, forest, groups, groups_of, steps_left };
        for endpoint in graph.endpoints() {
            let (regions, count) = (trial.regions(endpoint, None), trial.headcount(endpoint));
            *trial.groups.entry(regions).or_default() += count;
        }
        for (position, regions) in trial.groups.keys().enumerate() {
            for &region in regions {
                trial.groups_of.entry(region).or_default().push(position);
            }
        }
        trial
    }

    /// Once the steps have run out, only endpoints that lose their last link are counted.
    pub fn is_exact(&self) -> bool {
        self.steps_left > 0
    }

    pub fn cut_off(&mut self, lost: NodeIndex) -> Headcount {
        let searched = self.is_exact().then(|| {
            let groups = self.groups_without(lost);
            self.apart_from_main_region(&groups)
        });
        searched.flatten().unwrap_or_else(|| {
            let attached = self.endpoints_on([lost].into_iter()).into_iter();
            let alone = attached.filter(|&endpoint| self.anchors(endpoint).all(|at| at == lost));
            alone.map(|endpoint| self.headcount(endpoint)).sum()
        })
    }

    /// The endpoints of the switch's piece, once it is lost; or none, if nothing changes for them.
    fn groups_without(&mut self, lost: NodeIndex) -> Groups {
        let subtrees = self.forest.hanging_on(lost);
        let hanging = subtrees.iter().flat_map(|subtree| self.forest.devices_of(subtree)).copied();
        let affected = self.endpoints_on(hanging.clone().chain([lost]));
        let mut steps = STEPS_PER_DEVICE * (hanging.count() + affected.len());
        let mut groups = Groups::default();
        for endpoint in affected {
            let [before, after] = [None, Some(lost)].map(|lost| self.regions(endpoint, lost));
            if before == after {
                continue;
            }
            if groups.is_empty() {
                let positions = self.groups_of[&self.piece_of(lost)].iter();
                let in_piece = positions.filter_map(|&position| self.groups.get_index(position));
                groups.extend(in_piece.map(|(regions, count)| (regions.clone(), *count)));
                steps += groups.keys().map(Vec::len).sum::<usize>();
            }
            groups[&before] -= self.headcount(endpoint);
            *groups.entry(after).or_default() += self.headcount(endpoint);
        }
        groups.retain(|_, count| count.endpoints > 0);
        self.spend(steps);
        groups
    }

    /// `None` if the steps run out.
    fn apart_from_main_region(&mut self, groups: &Groups) -> Option<Headcount> {
        let mut sizes = BTreeMap::<Region, Headcount>::new();
        for (regions, &count) in groups {
            regions.iter().for_each(|&region| *sizes.entry(region).or_default() += count);
        }
        let main = sizes.into_iter().max_by_key(|&(_, size)| size).map(|(region, _)| region);
        let (inside, outside): (Vec<_>, Vec<_>) = groups
            .iter()
            .partition(|(regions, _)| main.is_some_and(|main| regions.contains(&main)));
        let mut cut_off = Headcount::default();
        for (regions, &count) in outside {
            let has_path =
                |other: &[Region]| regions.iter().any(|r| other.binary_search(r).is_ok());
            let first_missed = inside.iter().position(|(other, _)| !has_path(other));
            if regions.is_empty() || first_missed.is_some() {
                cut_off += count;
            }
            self.spend(first_missed.unwrap_or(inside.len()));
            if !self.is_exact() {
                return None;
            }
        }
        Some(cut_off)
    }

    fn spend(&mut self, steps: usize) {
        self.steps_left = self.steps_left.saturating_sub(steps as u64);
    }

    fn piece_of(&self, forwarder: NodeIndex) -> Region {
        Region::Piece(self.pieces.of(self.graph.vertex(forwarder).device))
    }

    fn regions(&self, endpoint: NodeIndex, lost: Option<NodeIndex>) -> Vec<Region> {
        let subtrees = lost.map_or(&[][..], |lost| self.forest.hanging_on(lost));
        let region_of =
            |at| self.forest.subtree_of(at, subtrees).map_or(self.piece_of(at), Region::Subtree);
        let anchors = self.anchors(endpoint).filter(|&at| Some(at) != lost);
        let mut regions: Vec<_> = anchors.map(region_of).collect();
        regions.sort_unstable();
        regions.dedup();
        regions
    }

    /// The forwarding devices by which an endpoint is in the fabric.
    fn anchors(&self, endpoint: NodeIndex) -> impl Iterator<Item = NodeIndex> {
        let forwards = self.graph.forwards(endpoint);
        let switches = self.graph.neighbours(endpoint).take_while(move |_| !forwards);
        switches.chain(forwards.then_some(endpoint))
    }

    /// The endpoints that some of `forwarders` are anchors of.
    fn endpoints_on(&self, forwarders: impl Iterator<Item = NodeIndex>) -> Vec<NodeIndex> {
        let graph = self.graph;
        let around = forwarders.flat_map(|at| {
            let leaves = graph.neighbours(at).filter(|&next| !graph.forwards(next));
            leaves.chain(graph.is_endpoint(at).then_some(at))
        });
        let mut endpoints: Vec<_> = around.collect();
        endpoints.sort_unstable();
        endpoints.dedup();
        endpoints
    }

    fn headcount(&self, endpoint: NodeIndex) -> Headcount {
        let vertex = self.graph.vertex(endpoint);
        Headcount::of(self.topology, vertex.device, vertex.copies)
    }
}
