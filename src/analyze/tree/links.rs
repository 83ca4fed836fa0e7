//! The graph that the tree keeps: links among each group's children, and each rank's neighbours.

use std::collections::BTreeMap;

use super::{Kind, Tree};
use crate::plan::{Network, NodeId, View};
use crate::units::Rate;

/// A child of a group, or with `None` the switches that belong to the group itself.
pub type End = Option<u32>;

/// For each level: the cables and total rate between two ends of a group.
pub type Edges = BTreeMap<(u32, End, End), (u64, Rate)>;

/// Sorts every link into the narrowest group that holds both its ends. The children of the last
/// level are ranks.
pub fn among_children(tree: &Tree, network: &Network) -> Vec<Edges> {
    let members = &network.members;
    let shared_level = |rank: u32| {
        let spans_hosts =
            network.run(&members.endpoint(NodeId(rank))).system().hosts_per_domain() > 1;
        tree.levels
            .iter()
            .position(|level| level.kind == if spans_hosts { Kind::Domain } else { Kind::Host })
    };
    // A scale-up switch lies in the domain or host of the first rank that it serves.
    let mut homes = vec![None; members.scale_up_switches as usize];
    let mut edges = vec![Edges::new(); tree.levels.len()];
    network.for_each_link(View::Running, |link| {
        if let Some(home) =
            link.to.0.checked_sub(members.endpoints).and_then(|n| homes.get_mut(n as usize))
        {
            home.get_or_insert_with(|| (link.from.0, shared_level(link.from.0)));
        }
        let group = |NodeId(node), depth: usize| match tree.levels.get(depth) {
            _ if depth == 0 => Some(0),
            None => Some(node).filter(|_| node < members.endpoints),
            Some(level) if node < members.endpoints => Some(level.of_rank[node as usize]),
            Some(level) if node < members.first_switch() => {
                let (rank, own) = homes[(node - members.endpoints) as usize]?;
                (depth <= own?).then(|| level.of_rank[rank as usize])
            }
            Some(level) => *level.of_switch.get((node - members.first_switch()) as usize)?,
        };
        let together = |&depth: &usize| {
            group(link.from, depth).is_some_and(|g| group(link.to, depth) == Some(g))
        };
        let depth = (1..tree.levels.len()).take_while(together).last().unwrap_or(0);
        let (a, b) = (group(link.from, depth + 1), group(link.to, depth + 1));
        if let (Some(parent), false) = (group(link.from, depth), link.repeat) {
            let (cables, rate) = edges[depth].entry((parent, a.max(b), a.min(b))).or_default();
            (*cables, *rate) =
                (*cables + u64::from(link.cables), *rate + link.rate.times(link.cables));
        }
    });
    edges
}

/// On a larger switch, everyone would be everyone's neighbour. No scale-up domain is larger.
pub const MOST_ON_A_SWITCH: usize = crate::limits::PER_HOST as usize;

/// The ranks that are a direct link or one switch away from each other.
pub struct Neighbourhood {
    /// For each node, the ranks linked to it, or for a rank all that is.
    adjacent: Vec<Vec<(u32, Rate)>>,
    ranks: u32,
}

impl Neighbourhood {
    pub fn new(network: &Network) -> Self {
        let (mut adjacent, ranks) =
            (vec![Vec::new(); network.nodes() as usize], network.members.endpoints);
        network.for_each_link(View::Running, |link| {
            if link.from.0 < ranks {
                adjacent[link.from.index()].push((link.to.0, link.own_rate()));
                adjacent[link.to.index()].push((link.from.0, link.own_rate()));
            }
        });
        for list in &mut adjacent {
            list.sort_unstable();
            list.dedup_by(|next, kept| {
                (next.0 == kept.0).then(|| kept.1 = kept.1 + next.1).is_some()
            });
        }
        Self { adjacent, ranks }
    }

    /// Each neighbour, with the summed rate of the paths to it.
    pub fn of(&self, rank: u32) -> BTreeMap<u32, Rate> {
        let mut found = BTreeMap::<u32, Rate>::new();
        for &(node, rate) in &self.adjacent[rank as usize] {
            let direct = [(node, rate)];
            let beyond =
                if node < self.ranks { &direct[..] } else { &self.adjacent[node as usize] };
            let beyond = if beyond.len() > MOST_ON_A_SWITCH { &[] } else { beyond };
            for &(peer, theirs) in beyond.iter().filter(|(peer, _)| *peer != rank) {
                let total = found.entry(peer).or_default();
                *total = *total + rate.min(theirs);
            }
        }
        found
    }
}
