//! What MPI needs of each rank: colours and keys for `MPI_Comm_split`, and neighbours with weights
//! for `MPI_Dist_graph_create_adjacent`.

use std::rc::Rc;

use foldhash::HashMap;
use petgraph::graph::NodeIndex;
use serde::Serialize;

use super::Tree;
use crate::limits;
use crate::topology::{Graph, Topology};
use crate::units::Rate;

/// On a larger switch, everyone would be everyone's neighbour. No scale-up domain is larger.
pub const MOST_ON_A_SWITCH: usize = limits::PER_HOST as usize;
/// Consecutive ranks share their switches, so the lists of the last few thousand are kept.
const KEPT_PEERS: usize = 1 << 18;

#[derive(Default, Serialize)]
pub struct Rank {
    rank: u32,
    simulator_id: u32,
    name: String,
    /// One of each for each level.
    colours: Vec<u32>,
    keys: Vec<u32>,
    /// The ranks a direct link or one switch away, and the summed Gb/s of the paths to each.
    neighbours: Vec<u32>,
    weights: Vec<u64>,
}

#[derive(Clone, Copy)]
struct Peer {
    vertex: NodeIndex,
    rate: Rate,
}

/// Sorted, with the rates of parallel links summed.
fn peers_of(graph: &Graph, at: NodeIndex) -> Vec<Peer> {
    let mut peers: Vec<_> = graph.links(at).map(|(vertex, rate)| Peer { vertex, rate }).collect();
    sum_by_vertex(&mut peers);
    peers
}

fn sum_by_vertex(peers: &mut Vec<Peer>) {
    // This sort merges sorted stretches, which is all that there is.
    peers.sort_by_key(|peer| peer.vertex);
    peers.dedup_by(|next, kept| {
        (next.vertex == kept.vertex).then(|| kept.rate += next.rate).is_some()
    });
}

/// The ranks on each switch that has been asked about lately.
#[derive(Default)]
struct Switches {
    ranks_on: HashMap<NodeIndex, Rc<[Peer]>>,
    kept: usize,
}

impl Switches {
    fn ranks_on(&mut self, graph: &Graph, switch: NodeIndex) -> Rc<[Peer]> {
        if self.kept > KEPT_PEERS {
            // A switch that is too large has an empty list, which took long to find.
            self.ranks_on.retain(|_, ranks| ranks.is_empty());
            self.kept = 0;
        }
        let find = || {
            let ranks =
                Some(peers_of(graph, switch)).filter(|ranks| ranks.len() <= MOST_ON_A_SWITCH);
            ranks.inspect(|ranks| self.kept += ranks.len()).unwrap_or_default().into()
        };
        self.ranks_on.entry(switch).or_insert_with(find).clone()
    }
}

/// Calls `visit` with each rank in turn. `graph` holds the endpoints' links.
pub fn try_for_each<E>(
    tree: &Tree,
    topology: &Topology,
    graph: &Graph,
    mut visit: impl FnMut(&Rank) -> Result<(), E>,
) -> Result<(), E> {
    let grid = topology.structure().grid();
    let mut members_so_far: Vec<Vec<u32>> =
        tree.levels.iter().map(|level| vec![0; level.groups.len()]).collect();
    let (mut rank, mut switches, mut paths) = (Rank::default(), Switches::default(), Vec::new());
    let first_rank = graph.switches().count();
    let mut last_weight = (Rate(0), 0);
    for own in graph.endpoints() {
        let device = graph.vertex(own).device;
        rank.rank = device.0;
        rank.simulator_id = grid.map_or(device.0, |grid| grid.position(device));
        rank.name = topology.default_name(device);
        rank.colours.clear();
        rank.keys.clear();
        for (level, members) in tree.levels.iter().zip(&mut members_so_far) {
            let colour = level.of_rank[device.index()];
            rank.colours.push(colour);
            rank.keys.push(members[colour as usize]);
            members[colour as usize] += 1;
        }

        paths.clear();
        for near in peers_of(graph, own) {
            if graph.is_endpoint(near.vertex) {
                paths.push(near);
            } else {
                let beyond = switches.ranks_on(graph, near.vertex);
                paths.extend(
                    beyond.iter().map(|far| Peer { rate: far.rate.min(near.rate), ..*far }),
                );
            }
        }
        sum_by_vertex(&mut paths);
        rank.neighbours.clear();
        rank.weights.clear();
        for peer in paths.iter().filter(|peer| peer.vertex != own) {
            if last_weight.0 != peer.rate {
                last_weight = (peer.rate, peer.rate.0.div_ceil(Rate::GBPS.0) as u64);
            }
            rank.neighbours.push((peer.vertex.index() - first_rank) as u32);
            rank.weights.push(last_weight.1);
        }
        visit(&rank)?;
    }
    Ok(())
}
