//! What MPI needs of each rank: colours and keys for `MPI_Comm_split`, and neighbours with weights
//! for `MPI_Dist_graph_create_adjacent`.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use petgraph::graph::NodeIndex;

use super::Tree;
use crate::limits;
use crate::topology::{Graph, Topology};
use crate::units::Rate;

/// On a larger switch, everyone would be everyone's neighbour. No scale-up domain is larger.
pub const MOST_ON_A_SWITCH: usize = limits::PER_HOST as usize;
/// Consecutive ranks share their switches, so the lists of the last few thousand are kept.
const KEPT_PEERS: usize = 1 << 18;

#[derive(Default)]
pub struct Rank {
    pub rank: u32,
    pub simulator_id: u32,
    pub name: String,
    /// One of each for each level.
    pub colours: Vec<u32>,
    pub keys: Vec<u32>,
    /// The ranks a direct link or one switch away, and the summed Gb/s of the paths to each.
    pub neighbours: Vec<u32>,
    pub weights: Vec<Weight>,
}

/// The weight of consecutive neighbours.
pub struct Weight {
    pub gbps: u64,
    pub neighbours: usize,
}

impl Rank {
    /// To those of the sorted `peers` that are other ranks.
    fn set_neighbours(&mut self, peers: &[Peer], first_rank: usize) {
        self.neighbours.clear();
        self.weights.clear();
        let rank_of = |peer: &Peer| (peer.vertex.index() - first_rank) as u32;
        let (below, rest) = peers.split_at(peers.partition_point(|peer| rank_of(peer) < self.rank));
        let is_listed = rest.first().is_some_and(|peer| rank_of(peer) == self.rank);
        for others in [below, &rest[usize::from(is_listed)..]] {
            self.neighbours.extend(others.iter().map(rank_of));
            self.weights.extend(others.chunk_by(|a, b| a.rate == b.rate).map(|alike| Weight {
                gbps: alike[0].rate.0.div_ceil(Rate::GBPS.0) as u64,
                neighbours: alike.len(),
            }));
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Peer {
    vertex: NodeIndex,
    rate: Rate,
}

/// Sorted, with the rates of parallel links summed.
fn peers_of(graph: &Graph, at: NodeIndex) -> Vec<Peer> {
    summed(graph.links(at).map(|(vertex, rate)| Peer { vertex, rate }).collect())
}

fn summed(mut peers: Vec<Peer>) -> Vec<Peer> {
    peers.sort_by_key(|peer| peer.vertex);
    peers.dedup_by(|next, kept| {
        let is_same = next.vertex == kept.vertex;
        if is_same {
            kept.rate += next.rate;
        }
        is_same
    });
    peers
}

/// Replaces `merged` with the peers of two sorted lists in order, the rates of equal ones summed.
fn merge(few: &[Peer], mut many: &[Peer], merged: &mut Vec<Peer>) {
    merged.clear();
    for &next in few {
        let (before, rest) = many.split_at(many.partition_point(|peer| peer.vertex < next.vertex));
        merged.extend_from_slice(before);
        let equal = rest.first().filter(|peer| peer.vertex == next.vertex);
        merged.push(Peer { rate: next.rate + equal.map_or(Rate(0), |peer| peer.rate), ..next });
        many = &rest[usize::from(equal.is_some())..];
    }
    merged.extend_from_slice(many);
}

/// The ranks beyond each set of links to switches that has been asked about lately.
#[derive(Default)]
struct Beyond {
    known: HashMap<Vec<Peer>, Rc<[Peer]>>,
    kept: usize,
    crowded_switches: HashSet<NodeIndex>,
}

impl Beyond {
    fn of(&mut self, graph: &Graph, links: &[Peer]) -> Rc<[Peer]> {
        if let Some(known) = self.known.get(links) {
            return known.clone();
        }
        let mut paths = Vec::new();
        for near in links {
            if self.crowded_switches.contains(&near.vertex) {
                continue;
            }
            let ranks = peers_of(graph, near.vertex);
            if ranks.len() > MOST_ON_A_SWITCH {
                self.crowded_switches.insert(near.vertex);
            } else {
                paths
                    .extend(ranks.iter().map(|far| Peer { rate: far.rate.min(near.rate), ..*far }));
            }
        }
        let ranks: Rc<[Peer]> = summed(paths).into();
        self.kept += links.len() + ranks.len();
        if self.kept > KEPT_PEERS {
            self.known.clear();
            self.kept = 0;
        }
        self.known.insert(links.to_vec(), ranks.clone());
        ranks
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
    let (mut rank, mut beyond) = (Rank::default(), Beyond::default());
    let (mut nearby, mut all) = (Vec::new(), Vec::new());
    let first_rank = graph.switches().count();
    for vertex in graph.endpoints() {
        let device = graph.vertex(vertex).device;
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

        // In the order of the vertices: scale-up switches, the fabric's switches, ranks.
        let links = peers_of(graph, vertex);
        let [to_fabric, to_ranks] = [topology.members.scale_up_switches as usize, first_rank]
            .map(|first| links.partition_point(|peer| peer.vertex.index() < first));
        merge(&links[to_ranks..], &beyond.of(graph, &links[..to_fabric]), &mut nearby);
        merge(&nearby, &beyond.of(graph, &links[to_fabric..to_ranks]), &mut all);
        rank.set_neighbours(&all, first_rank);
        visit(&rank)?;
    }
    Ok(())
}
