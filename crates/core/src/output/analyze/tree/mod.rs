//! The tree view: one hierarchy, derived from the graph, for every consumer that needs one.
//!
//! Levels run from the cluster through the fabric's groups, scale-up domains and hosts to NUMA
//! domains. Each level is cut by the one above, so they always nest.

pub mod edges;
mod inside;
mod pods;
pub mod ranks;

use std::collections::HashMap;

use indexmap::IndexSet;

use crate::diagnostic::Diagnostic;
use crate::limits;
use crate::measure::distance;
use crate::model::Role;
use crate::topology::{Endpoint, Grouping, Topology};

pub struct Tree {
    /// Active hosts in the order of their ids, then any standby hosts.
    pub hosts: Vec<Host>,
    /// Widest first. The first is the cluster.
    pub levels: Vec<Level>,
    /// What the graph has and the tree does not show.
    pub omissions: Vec<String>,
}

pub struct Host {
    pub name: String,
    /// The first of its endpoints, each of which is a rank.
    pub endpoint: Endpoint,
    pub first_rank: usize,
}

/// Which hosts a tree holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Hosts {
    Active,
    WithStandby,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LevelKind {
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
    pub kind: LevelKind,
    pub groups: Vec<Group>,
    pub of_rank: Vec<u32>,
    /// The group that each of the fabric's switches serves alone; may be empty.
    of_switch: Vec<Option<u32>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Group {
    /// A group of the level above.
    pub parent: u32,
    /// Tells it from its siblings. For a host, its position among the tree's.
    label: u32,
}

impl Level {
    /// The name of a group above the hosts.
    pub fn numbered_name(&self, group: usize) -> String {
        match self.kind {
            LevelKind::Cluster => self.name.clone(),
            _ => format!("{}-{group}", self.name),
        }
    }
}

impl Tree {
    pub fn new(topology: &Topology, which: Hosts) -> Result<Self, Diagnostic> {
        let mut hierarchy =
            topology.fabric.hierarchy().unwrap_or_else(|| distance::by_links(topology));
        let inner: Vec<_> =
            topology.members.runs.iter().map(|run| inside::levels(run.system())).collect();
        // With the levels of the cluster and the hosts.
        let most_inner = inner.iter().map(Vec::len).max().unwrap_or(0);
        check_size(topology, 2 + hierarchy.levels.len() + most_inner)?;
        let hosts = hosts(topology, which);
        pods::add_level(topology, &hosts, &mut hierarchy);
        let ranks = hosts.last().map_or(0, |last| last.first_rank + ranks_of(topology, last));
        let cluster = Level {
            name: "cluster".to_owned(),
            kind: LevelKind::Cluster,
            groups: vec![Group { parent: 0, label: 0 }],
            of_rank: vec![0; ranks],
            of_switch: Vec::new(),
        };
        let mut tree = Self { hosts, levels: vec![cluster], omissions: hierarchy.omissions };
        for grouping in &hierarchy.levels {
            let level = tree.fabric_level(topology, grouping);
            if hierarchy.ends_at_hosts && level.groups.len() == tree.hosts.len() {
                break;
            }
            tree.levels.push(level);
        }
        tree.add_domains(topology);
        tree.levels.push(tree.next_level(topology, "host", LevelKind::Host, |host, _| host as u32));
        tree.add_inner_levels(topology, &inner);
        Ok(tree)
    }

    pub fn group_name(&self, depth: usize, group: usize) -> String {
        let Level { name, kind, groups, .. } = &self.levels[depth];
        let Group { parent, label } = groups[group];
        match kind {
            LevelKind::Cluster | LevelKind::Fabric | LevelKind::Domain => {
                self.levels[depth].numbered_name(group)
            }
            LevelKind::Host => self.hosts[label as usize].name.clone(),
            LevelKind::Inner => {
                format!("{}-{name}-{label}", self.group_name(depth - 1, parent as usize))
            }
        }
    }

    fn fabric_level(&self, topology: &Topology, grouping: &Grouping) -> Level {
        let labels: Vec<_> =
            self.hosts.iter().map(|host| (grouping.of_host)(&host.endpoint)).collect();
        let level =
            self.next_level(topology, &grouping.name, LevelKind::Fabric, |host, _| labels[host]);
        let with_label: HashMap<u32, u32> = level.groups.iter().map(|g| g.label).zip(0..).collect();
        let of_switch = |switch| with_label.get(&(grouping.of_switch)(switch)?).copied();
        Level { of_switch: (0..topology.switches()).map(of_switch).collect(), ..level }
    }

    fn add_domains(&mut self, topology: &Topology) {
        let members = &topology.members;
        if members.domains == members.hosts {
            return;
        }
        let domain = |host: usize, _| {
            let endpoint = &self.hosts[host].endpoint;
            match topology.run(endpoint) {
                run if run.is(Role::Active) => run.domain_of(endpoint.host),
                _ => members.domains + host as u32,
            }
        };
        let level = self.next_level(topology, "domain", LevelKind::Domain, domain);
        if level.groups.iter().map(|g| g.label).collect::<IndexSet<_>>().len() < level.groups.len()
        {
            let omission = "a scale-up domain that spans several groups is cut at their borders";
            self.omissions.push(omission.to_owned());
        }
        self.levels.push(level);
    }

    fn add_inner_levels(&mut self, topology: &Topology, of_run: &[Vec<inside::InnerLevel>]) {
        let Some(deepest) = of_run.iter().max_by_key(|levels| levels.len()) else { return };
        for (depth, level) in deepest.iter().enumerate() {
            // Systems with fewer levels have their innermost ones here, and stay whole above.
            let label = |host: usize, local: usize| {
                let levels = &of_run[self.hosts[host].endpoint.run];
                let depth_in_host = (depth + levels.len()).checked_sub(deepest.len());
                depth_in_host.map_or(0, |depth_in_host| levels[depth_in_host].of_accelerator[local])
            };
            self.levels.push(self.next_level(topology, &level.name, LevelKind::Inner, label));
        }
    }

    /// A level below the last, from a label for each host and local rank.
    fn next_level(
        &self,
        topology: &Topology,
        name: &str,
        kind: LevelKind,
        label: impl Fn(usize, usize) -> u32,
    ) -> Level {
        let above = &self.levels[self.levels.len() - 1];
        let mut groups = IndexSet::<Group, foldhash::fast::RandomState>::default();
        let mut of_rank = Vec::with_capacity(above.of_rank.len());
        for (index, host) in self.hosts.iter().enumerate() {
            for local in 0..ranks_of(topology, host) {
                let parent = above.of_rank[host.first_rank + local];
                let group = Group { parent, label: label(index, local) };
                let is_same = groups.last() == Some(&group);
                let number = if is_same { groups.len() - 1 } else { groups.insert_full(group).0 };
                of_rank.push(number as u32);
            }
        }
        let groups = Vec::from_iter(groups);
        Level { name: name.to_owned(), kind, groups, of_rank, of_switch: Vec::new() }
    }
}

fn check_size(topology: &Topology, levels: usize) -> Result<(), Diagnostic> {
    let members = &topology.members;
    let hosts = members.runs.iter().filter(|run| !run.is(Role::Empty)).map(|run| run.count());
    let devices = hosts.sum::<u32>() + topology.switches();
    let ranks = members.endpoints + members.standby_endpoints;
    let (what, limit) = if devices > limits::TREE_DEVICES {
        (format!("{devices} hosts and switches"), limits::TREE_DEVICES.into())
    } else if u64::from(ranks) * levels as u64 > limits::TREE_CELLS {
        (format!("{ranks} ranks x {levels} levels"), limits::TREE_CELLS)
    } else {
        return Ok(());
    };
    let error = Diagnostic::error("limit::size", format!("{what} are too many for the tree view"));
    Err(error.at(topology.span).help(format!("the limit is {limit}: lower the counts")))
}

fn ranks_of(topology: &Topology, host: &Host) -> usize {
    topology.run(&host.endpoint).system().endpoints() as usize
}

fn hosts(topology: &Topology, which: Hosts) -> Vec<Host> {
    let members = &topology.members;
    let standby = if which == Hosts::WithStandby { &members.standby[..] } else { &[] };
    let (mut hosts, mut first_rank) = (Vec::new(), 0);
    for &index in members.active.iter().chain(standby) {
        let run = &members.runs[index];
        for host in 0..run.count() {
            let endpoint = topology.host(index, host);
            hosts.push(Host { name: run.host_name(host), endpoint, first_rank });
            first_rank += run.system().endpoints() as usize;
        }
    }
    hosts
}
