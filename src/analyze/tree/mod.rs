//! The tree view: one hierarchy, derived from the graph, for every consumer that needs one.
//!
//! Levels run from the cluster through the fabric's groups, scale-up domains and hosts to NUMA
//! domains. Each level is cut by the one above, so they always nest.

mod inside;
pub mod links;

use std::collections::HashMap;

use indexmap::IndexSet;

use crate::model::Role;
use crate::plan::{Endpoint, Network, NodeId};

pub struct Tree {
    /// Active hosts in the order of their ids, then any standby hosts.
    pub hosts: Vec<Host>,
    /// Widest first. The first is the cluster.
    pub levels: Vec<Level>,
    /// For the cluster and each level of the fabric, the tiers on a route between two children.
    pub routes: Vec<Vec<usize>>,
    /// What the graph has and the tree does not show.
    pub omissions: Vec<String>,
}

pub struct Host {
    pub name: String,
    /// The first of its endpoints, each of which is a rank.
    pub endpoint: Endpoint,
    pub first_rank: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Cluster,
    Fabric,
    /// Scale-up domains of several hosts.
    Domain,
    Host,
    /// Within a host.
    Inner,
}

pub struct Level {
    pub name: String,
    pub kind: Kind,
    pub groups: Vec<Group>,
    pub of_rank: Vec<u32>,
    /// The group that each of the fabric's switches serves alone; may be empty.
    of_switch: Vec<Option<u32>>,
}

pub struct Group {
    pub name: String,
    /// A group of the level above.
    pub parent: u32,
}

impl Tree {
    pub fn new(network: &Network, with_standby: bool) -> Self {
        let (hosts, ranks) = hosts(network, with_standby);
        let hierarchy =
            network.fabric.hierarchy(&hosts.iter().map(|host| host.endpoint).collect::<Vec<_>>());
        let groups = vec![Group { name: "cluster".to_owned(), parent: 0 }];
        let top = Level {
            name: "cluster".to_owned(),
            kind: Kind::Cluster,
            groups,
            of_rank: vec![0; ranks],
            of_switch: Vec::new(),
        };
        let mut tree = Self {
            hosts,
            levels: vec![top],
            routes: hierarchy.routes,
            omissions: hierarchy.omissions,
        };

        for grouping in hierarchy.levels {
            let labels = tree
                .add_level(network, &grouping.name, Kind::Fabric, |host, _| grouping.of_host[host]);
            let groups: HashMap<u32, u32> = labels.into_iter().zip(0..).collect();
            let of_switch = grouping.of_switch.iter().map(|label| groups.get(&(*label)?).copied());
            tree.levels.last_mut().expect("just added").of_switch = of_switch.collect();
        }
        tree.add_domains(network);
        tree.add_level(network, "host", Kind::Host, |host, _| host as u32);
        tree.add_inner_levels(network);
        tree
    }

    fn add_domains(&mut self, network: &Network) {
        if network.members.domains == network.members.hosts {
            return;
        }
        let domain = |(index, host): (u32, &Host)| match network.run(&host.endpoint) {
            run if run.is(Role::Active) => run.domain_of(host.endpoint.host),
            _ => network.members.domains + index,
        };
        let domains: Vec<u32> = (0..).zip(&self.hosts).map(domain).collect();
        let labels = self.add_level(network, "domain", Kind::Domain, |host, _| domains[host]);
        if labels.iter().collect::<IndexSet<_>>().len() < labels.len() {
            self.omissions.push(
                "a scale-up domain that spans several groups is cut at their borders".to_owned(),
            );
        }
    }

    fn add_inner_levels(&mut self, network: &Network) {
        let of_run: Vec<_> =
            network.members.runs.iter().map(|run| inside::levels(run.system())).collect();
        let Some(deepest) = of_run.iter().max_by_key(|levels| levels.len()) else { return };
        let runs: Vec<usize> = self.hosts.iter().map(|host| host.endpoint.run).collect();
        for (depth, (name, _)) in deepest.iter().enumerate() {
            // Systems with fewer levels have their innermost ones here, and stay whole above.
            let label = |host: usize, local: usize| {
                let levels = &of_run[runs[host]];
                (depth + levels.len())
                    .checked_sub(deepest.len())
                    .map_or(0, |own| levels[own].1[local])
            };
            self.add_level(network, name, Kind::Inner, label);
        }
    }

    /// Adds a level from a label for each host and local rank. Gives each new group's label.
    fn add_level(
        &mut self,
        network: &Network,
        name: &str,
        kind: Kind,
        label: impl Fn(usize, usize) -> u32,
    ) -> Vec<u32> {
        let above = &self.levels[self.levels.len() - 1];
        let (mut keys, mut of_rank) = (IndexSet::new(), Vec::with_capacity(above.of_rank.len()));
        for (index, host) in self.hosts.iter().enumerate() {
            for local in 0..network.run(&host.endpoint).system().endpoints() as usize {
                let key = (above.of_rank[host.first_rank + local], label(index, local));
                let is_same = keys.last() == Some(&key);
                of_rank.push(if is_same { keys.len() - 1 } else { keys.insert_full(key).0 } as u32);
            }
        }
        let group = |(index, &(parent, label)): (usize, &(u32, u32))| {
            let name = match kind {
                Kind::Host => self.hosts[label as usize].name.clone(),
                Kind::Inner => format!("{}-{name}-{label}", above.groups[parent as usize].name),
                _ => format!("{name}-{index}"),
            };
            Group { name, parent }
        };
        let groups = keys.iter().enumerate().map(group).collect();
        self.levels.push(Level {
            name: name.to_owned(),
            kind,
            groups,
            of_rank,
            of_switch: Vec::new(),
        });
        keys.into_iter().map(|(_, label)| label).collect()
    }
}

/// The hosts, and how many ranks they have.
fn hosts(network: &Network, with_standby: bool) -> (Vec<Host>, usize) {
    let members = &network.members;
    let (mut hosts, mut ranks) = (Vec::new(), 0);
    for &index in members.active.iter().chain(members.standby.iter().filter(|_| with_standby)) {
        let run = &members.runs[index];
        let (first, per_host) = (network.first_endpoint(run).0, run.system().endpoints());
        for host in 0..run.count() {
            let endpoint =
                Endpoint { node: NodeId(first + host * per_host), run: index, host, local: 0 };
            hosts.push(Host { name: run.host_name(host), endpoint, first_rank: ranks });
            ranks += per_host as usize;
        }
    }
    (hosts, ranks)
}
