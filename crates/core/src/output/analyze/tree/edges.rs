//! The links among each group's children. A link belongs to the narrowest group that holds both
//! its ends, and the children of the last level are ranks.

use serde::Serialize;

use super::{LevelKind, Tree};
use crate::topology::{DeviceId, Link, Topology, View};
use crate::units::Rate;

/// The cables between two ends within a group. An end is a child of the group, or with `None` the
/// switches that belong to the group itself.
#[derive(Serialize)]
pub struct Edge {
    #[serde(skip)]
    pub group: u32,
    /// The greater end.
    pub from: Option<u32>,
    pub to: Option<u32>,
    pub cables: u32,
    #[serde(rename = "gbps")]
    pub rate: Rate,
}

/// A scale-up switch lies in the domain or host of the first rank that it serves.
#[derive(Clone, Copy)]
struct Home {
    rank: u32,
    depth: u32,
}

/// Calls `visit` with the depth of each link's group, and the link as an edge.
pub fn for_each(tree: &Tree, topology: &Topology, mut visit: impl FnMut(usize, Edge)) {
    let members = &topology.members;
    let depth_of = |kind| tree.levels.iter().position(|level| level.kind == kind).unwrap_or(0);
    let (of_hosts, of_domains) = (depth_of(LevelKind::Host), depth_of(LevelKind::Domain));
    let mut homes = vec![None::<Home>; members.scale_up_switches as usize];
    topology.stream(View::Running).for_each_link(|link: &Link| {
        let scale_up_switch = |device: DeviceId| (device.0 - members.endpoints) as usize;
        if topology.is_scale_up(link)
            && !topology.is_endpoint(link.to)
            && homes[scale_up_switch(link.to)].is_none()
        {
            let system = members.run_of_scale_up_switch(link.to).system();
            let is_in_host = system.hosts_per_domain() == 1
                || system.scale_up.as_ref().is_some_and(|scale_up| scale_up.upper().is_some());
            let home = match topology.is_endpoint(link.from) {
                true if is_in_host => Some(Home { rank: link.from.0, depth: of_hosts as u32 }),
                true => Some(Home { rank: link.from.0, depth: of_domains as u32 }),
                false => homes[scale_up_switch(link.from)]
                    .map(|below: Home| Home { depth: of_domains as u32, ..below }),
            };
            homes[scale_up_switch(link.to)] = home;
        }
        let group = |device: DeviceId, depth: usize| match tree.levels.get(depth) {
            _ if depth == 0 => Some(0),
            None => topology.is_endpoint(device).then_some(device.0),
            Some(level) if topology.is_endpoint(device) => Some(level.of_rank[device.index()]),
            Some(level) => match topology.switch_number(device) {
                Some(switch) => *level.of_switch.get(switch as usize)?,
                None => {
                    let home = homes[scale_up_switch(device)]?;
                    (depth as u32 <= home.depth).then(|| level.of_rank[home.rank as usize])
                }
            },
        };
        let groups_at = |depth| [link.from, link.to].map(|end| group(end, depth));
        let (mut depth, mut shared) = (0, 0);
        let [a, b] = loop {
            match groups_at(depth + 1) {
                [Some(a), Some(b)] if a == b => (depth, shared) = (depth + 1, a),
                children => break children,
            }
        };
        let (cables, rate) = (link.cables, link.total_rate());
        visit(depth, Edge { group: shared, from: a.max(b), to: a.min(b), cables, rate });
    });
}

/// By depth, sorted by group, with one edge for two ends.
pub fn merged(tree: &Tree, topology: &Topology) -> Vec<Vec<Edge>> {
    let key = |edge: &Edge| (edge.group, edge.from, edge.to);
    let absorb = |kept: &mut Edge, next: &Edge| {
        let is_same = key(kept) == key(next);
        if is_same {
            kept.cables += next.cables;
            kept.rate += next.rate;
        }
        is_same
    };
    let mut levels: Vec<Vec<Edge>> = tree.levels.iter().map(|_| Vec::new()).collect();
    for_each(tree, topology, |depth, edge| {
        if !levels[depth].last_mut().is_some_and(|last| absorb(last, &edge)) {
            levels[depth].push(edge);
        }
    });
    for edges in &mut levels {
        edges.sort_unstable_by_key(key);
        edges.dedup_by(|next, kept| absorb(kept, next));
    }
    levels
}
