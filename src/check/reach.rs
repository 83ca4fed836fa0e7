//! Whether every two endpoints have a path: at most one scale-up domain, then the fabric, then at
//! most one scale-up domain.
//!
//! The fabric falls into pieces. Two endpoints have a path if their domains touch a common piece,
//! so only the distinct sets of pieces are compared, of which real fabrics have a handful.

use std::collections::HashMap;

use indexmap::{IndexMap, IndexSet};
use petgraph::unionfind::UnionFind;

use crate::diagnostic::Diagnostic;
use crate::plan::{Advice, Network, NodeId, View};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reach {
    /// The pieces of the fabric without scale-up links, between which no switch forwards.
    pub pieces: u32,
    /// Whether some pair has a path only through a third accelerator, as on a rail-only network.
    pub needs_relay: bool,
}

pub fn check(network: &Network) -> Result<Reach, Diagnostic> {
    match network.fabric.proven_pieces().filter(|_| network.faults.is_empty()) {
        Some(pieces) => Ok(Reach { pieces, needs_relay: false }),
        None => survey(network, View::Running).map_err(|pair| unreachable(network, pair)),
    }
}

/// Reach from the links alone, or a pair that has no path.
pub fn survey(network: &Network, view: View) -> Result<Reach, (NodeId, NodeId)> {
    let (endpoints, forwards) = (network.members.endpoints, network.fabric.endpoints_forward());
    let mut pieces = UnionFind::<u32>::new(network.nodes() as usize);
    let mut domains = UnionFind::<u32>::new(network.members.first_switch() as usize);
    network.for_each_link(view, |link| {
        if network.is_scale_up(link) {
            domains.union(link.from.0, link.to.0);
        } else if forwards || link.from.0 >= endpoints {
            pieces.union(link.from.0, link.to.0);
        }
    });

    // Without a fabric every endpoint would be a piece, and there may be millions.
    if network.links() == 0
        && let Some(apart) = (1..endpoints).find(|&node| !domains.equiv(0, node))
    {
        return Err((NodeId(0), NodeId(apart)));
    }

    // For each endpoint: its domain, and the set of pieces that it touches.
    let mut sets = IndexSet::<Vec<u32>>::new();
    let mut touches = Vec::with_capacity(endpoints as usize);
    let (mut stream, mut set) = (network.stream(view), Vec::new());
    while let Some((node, links)) = stream.next_node().filter(|(node, _)| node.0 < endpoints) {
        let reached = links.iter().filter(|link| !network.is_scale_up(link)).map(|link| link.to);
        set.clear();
        set.extend(reached.chain(forwards.then_some(node)).map(|node| pieces.find_mut(node.0)));
        set.sort_unstable();
        set.dedup();
        let index = sets.get_index_of(&set).unwrap_or_else(|| sets.insert_full(set.clone()).0);
        touches.push((domains.find_mut(node.0), index as u32, node));
    }
    touches.sort_unstable();

    let (mut alone, mut with_domain) = (Witnesses::default(), Witnesses::default());
    for members in touches.chunk_by(|a, b| a.0 == b.0) {
        set.clear();
        for &(domain, index, node) in members {
            alone.add(&sets[index as usize], domain, node);
            set.extend(&sets[index as usize]);
        }
        set.sort_unstable();
        set.dedup();
        with_domain.add(
            &set,
            members[0].0,
            members.iter().map(|member| member.2).min().unwrap_or(members[0].2),
        );
    }
    match with_domain.pair_without_common_piece() {
        Some((a, b)) => Err((a.min(b), a.max(b))),
        None => Ok(Reach {
            pieces: sets.iter().flatten().collect::<IndexSet<_>>().len() as u32,
            needs_relay: alone.pair_without_common_piece().is_some(),
        }),
    }
}

/// For each distinct set of pieces, endpoints of up to two domains that have it.
#[derive(Default)]
struct Witnesses(IndexMap<Vec<u32>, Vec<(u32, NodeId)>>);

impl Witnesses {
    fn add(&mut self, set: &[u32], domain: u32, node: NodeId) {
        match self.0.get_mut(set) {
            Some(known) if known.len() == 1 && known[0].0 != domain => known.push((domain, node)),
            Some(_) => {}
            None => drop(self.0.insert(set.to_vec(), vec![(domain, node)])),
        }
    }

    fn pair_without_common_piece(&self) -> Option<(NodeId, NodeId)> {
        let mut popularity = HashMap::<u32, usize>::new();
        self.0.keys().flatten().for_each(|&piece| *popularity.entry(piece).or_default() += 1);
        let commonest =
            popularity.into_iter().max_by_key(|&(piece, sets)| (sets, std::cmp::Reverse(piece)));
        // Sets that hold the commonest piece meet there, so each bad pair has a set without it.
        let mut suspects =
            self.0.iter().filter(|(set, _)| commonest.is_none_or(|c| !set.contains(&c.0)));
        suspects.find_map(|(set, ours)| {
            let disjoint = self
                .0
                .iter()
                .filter(|(other, _)| other.iter().all(|p| set.binary_search(p).is_err()));
            let mut theirs = disjoint.flat_map(|(_, witnesses)| witnesses);
            theirs.find_map(|b| ours.iter().find(|a| a.0 != b.0).map(|a| (a.1, b.1)))
        })
    }
}

fn unreachable(network: &Network, (a, b): (NodeId, NodeId)) -> Diagnostic {
    let mut joined = UnionFind::<u32>::new(network.nodes() as usize);
    network.for_each_link(View::Running, |link| _ = joined.union(link.from.0, link.to.0));
    let mut roots: Vec<_> = (0..network.members.endpoints).map(|n| joined.find_mut(n)).collect();
    roots.sort_unstable();
    roots.dedup();
    let components = roots.len();
    let cause = match components {
        1 => "every route between them needs more than one accelerator to forward".to_owned(),
        n => format!("the network falls into {n} components"),
    };
    let message = format!("{} has no path to {}: {cause}", network.name_of(a), network.name_of(b));
    let advice = match survey(network, View::Intact) {
        Ok(_) => Advice {
            labels: Vec::new(),
            help: "the faults cut them off: remove less, or try another `seed=`".to_owned(),
        },
        Err(_) => network.fabric.advise_on_reach(&network.members),
    };
    Diagnostic::error("capacity::reach", message)
        .at(network.span)
        .labels(advice.labels)
        .number("components", components as u64)
        .help(advice.help)
}
