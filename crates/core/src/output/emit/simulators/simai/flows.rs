//! Which GPUs SimAI lets talk in a collective, and whether the file has a path for each such flow.

use indexmap::IndexSet;
use petgraph::unionfind::UnionFind;

use crate::emit::simulators::link_list::LinkList;
use crate::model::Groups;
use crate::topology::View;

/// How SimAI splits a group: into equal runs of members, which it takes for servers.
#[derive(Clone, Copy)]
pub struct Rings {
    pub servers: u32,
    /// The members in each, which is also the number of rings.
    pub channels: u32,
}

impl Rings {
    /// `None` if the runs are not equal, so that the rings would leave members out.
    pub fn of(groups: Groups, number: u32, server_size: u32) -> Option<Self> {
        let servers = if groups.stride == 1 {
            groups.size.div_ceil(server_size)
        } else {
            let mut servers: Vec<_> = groups.members(number).map(|id| id / server_size).collect();
            servers.dedup();
            servers.len() as u32
        };
        let channels = groups.size / servers;
        groups.size.is_multiple_of(servers).then_some(Self { servers, channels })
    }

    /// Ring j enters each server at member j, and leaves at the one before. With PXN it leaves where
    /// it entered, and so stays on one rail.
    fn hops(self, has_pxn: bool) -> impl Iterator<Item = (u32, u32)> {
        let Self { servers, channels } = self;
        let hops_of = move |member: u32| {
            let (server, seat) = (member / channels, member % channels);
            let (inside, next) = ((seat + 1) % channels, (server + 1) % servers);
            let entry = if has_pxn { seat } else { inside };
            [(member, server * channels + inside), (member, next * channels + entry)]
        };
        (0..servers * channels).flat_map(hops_of).filter(|(from, to)| from != to)
    }
}

/// GPUs never forward, so two have a path only if they touch one connected set of switches.
pub struct Paths {
    /// Each GPU's position in `touched`, by its id in the file.
    kind_of: Vec<usize>,
    touched: IndexSet<Vec<u32>, foldhash::fast::RandomState>,
}

impl Paths {
    pub fn new(list: &LinkList) -> Self {
        let endpoints = list.topology.members.endpoints;
        let (mut sets, mut attached) = (UnionFind::<u32>::new(list.nodes as usize), Vec::new());
        list.topology.stream(View::Running).for_each_sharer().for_each_link(|link| {
            match list.ids(link) {
                [gpu, switch] if gpu < endpoints => attached.push((gpu, switch)),
                [a, b] => _ = sets.union(a, b),
            }
        });
        for rank in 0..endpoints {
            for place in 1..=list.chain_length() {
                sets.union(list.in_chain(rank, 1), list.in_chain(rank, place));
                attached.push((rank, list.in_chain(rank, place)));
            }
        }
        for &[router, nvswitch] in &list.relays {
            sets.union(router, nvswitch);
        }
        let mut by_gpu = vec![Vec::new(); endpoints as usize];
        for (gpu, switch) in attached {
            by_gpu[gpu as usize].push(sets.find_mut(switch));
        }
        let mut touched = IndexSet::default();
        let kind = |mut sets: Vec<u32>| {
            sets.sort_unstable();
            sets.dedup();
            touched.insert_full(sets).0
        };
        Self { kind_of: by_gpu.into_iter().map(kind).collect(), touched }
    }

    /// In order.
    fn sets_of(&self, gpu: u32) -> &[u32] {
        &self.touched[self.kind_of[gpu as usize]]
    }

    fn joins(&self, a: u32, b: u32) -> bool {
        self.sets_of(a).iter().any(|set| self.sets_of(b).binary_search(set).is_ok())
    }

    /// Two neighbours on a group's rings that have no path.
    pub fn gap_in_rings(&self, members: &[u32], rings: Rings, has_pxn: bool) -> Option<[u32; 2]> {
        let hops = rings.hops(has_pxn);
        let mut pairs = hops.map(|(from, to)| [members[from as usize], members[to as usize]]);
        pairs.find(|&[a, b]| !self.joins(a, b))
    }

    /// Any two members of a group that have no path.
    pub fn gap_among(&self, members: &[u32]) -> Option<[u32; 2]> {
        // Members that all touch one set need not be compared.
        let is_common =
            |set| members.iter().all(|&gpu| self.sets_of(gpu).binary_search(set).is_ok());
        if self.sets_of(*members.first()?).iter().any(is_common) {
            return None;
        }
        let mut pairs = members.iter().flat_map(|&a| members.iter().map(move |&b| [a, b]));
        pairs.find(|&[a, b]| a != b && !self.joins(a, b))
    }
}
