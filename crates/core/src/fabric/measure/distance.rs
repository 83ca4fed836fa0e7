//! Groups things by the distance between them, joining the nearest first.

use std::collections::VecDeque;
use std::rc::Rc;

use petgraph::unionfind::UnionFind;

use crate::topology::{Grouping, Hierarchy, Scope, Topology, View};

/// A deeper tree helps no scheduler.
const MOST_LEVELS: usize = 16;

/// Two numbered things, and how far apart they are.
pub struct Pair<D> {
    pub distance: D,
    pub items: [u32; 2],
}

/// The groups within a distance.
pub struct Groups<D> {
    pub distance: D,
    /// A label for each item.
    pub of_item: Vec<u32>,
}

/// The groups at each distance at which they change, widest first and short of one group for all.
pub fn group<D: Ord + Copy>(items: usize, mut pairs: Vec<Pair<D>>) -> Vec<Groups<D>> {
    pairs.sort_unstable_by_key(|pair| (pair.distance, pair.items));
    let mut sets = UnionFind::<u32>::new(items);
    let (mut groups, mut levels) = (items, Vec::new());
    for equal in pairs.chunk_by(|a, b| a.distance == b.distance) {
        let joined = equal.iter().filter(|pair| sets.union(pair.items[0], pair.items[1])).count();
        groups -= joined;
        if joined > 0 && groups > 1 && levels.len() < MOST_LEVELS {
            let of_item = sets.clone().into_labeling();
            levels.push(Groups { distance: equal[0].distance, of_item });
        }
    }
    levels.reverse();
    levels
}

#[derive(Clone, Copy)]
struct Nearest {
    host: u32,
    links: u32,
}

/// Groups hosts by the links between them, for a fabric whose rules give no groups. One search from
/// all the hosts at once finds each device's nearest host. Two hosts are neighbours where their
/// regions meet, and that is all that the grouping needs.
pub fn by_links(topology: &Topology) -> Hierarchy<'_> {
    let members = &topology.members;
    let graph =
        topology.graph(View::Intact, Scope::Fabric).expect("a listed graph is small enough");
    let mut nearest = vec![None; graph.len()];
    for at in graph.endpoints() {
        let host = members.host_number(&members.endpoint(graph.vertex(at).device));
        nearest[at.index()] = Some(Nearest { host, links: 0 });
    }
    let mut open = VecDeque::from_iter(graph.endpoints());
    while let Some(at) = open.pop_front() {
        let further =
            nearest[at.index()].map(|reached| Nearest { links: reached.links + 1, ..reached });
        for next in graph.neighbours(at) {
            if nearest[next.index()].is_none() {
                nearest[next.index()] = further;
                open.push_back(next);
            }
        }
    }
    let pairs = graph.pairs().filter_map(|[a, b]| {
        let (a, b) = (nearest[a.index()]?, nearest[b.index()]?);
        Some(Pair { distance: a.links + 1 + b.links, items: [a.host, b.host] })
    });
    let levels = group(members.hosts as usize, pairs.collect());

    let nearest = Rc::new(nearest);
    let grouping = |Groups { distance, of_item }: Groups<u32>| {
        let (labels, nearest) = (Rc::new(of_item), nearest.clone());
        let (for_hosts, for_standby) = (labels.clone(), nearest.clone());
        let of_host = move |host: &crate::topology::Endpoint| {
            if topology.is_endpoint(host.id) {
                return for_hosts[members.host_number(host) as usize];
            }
            // A standby host goes with the host nearest to its first switch.
            let mut links = Vec::new();
            topology.installed_links(host.id, &mut links);
            let near =
                links.iter().find_map(|l| for_standby[topology.switch_number(l.to)? as usize]);
            near.map_or(host.id.0, |near| for_hosts[near.host as usize])
        };
        let of_switch = move |switch: u32| {
            let near = nearest[switch as usize].filter(|near| 2 * near.links <= distance)?;
            Some(labels[near.host as usize])
        };
        let name = format!("within-{distance}");
        Grouping { name, of_host: Box::new(of_host), of_switch: Box::new(of_switch) }
    };
    let omission = "a host joins a group if it is near any member, so others may be farther";
    Hierarchy {
        levels: levels.into_iter().map(grouping).collect(),
        omissions: vec![omission.to_owned()],
        ..Hierarchy::default()
    }
}
