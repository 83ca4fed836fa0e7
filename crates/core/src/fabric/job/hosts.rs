//! Finds the hosts that a user, a scheduler or a log names.

use foldhash::{HashMap, HashSet};

use crate::diagnostic::{Diagnostic, words};
use crate::plan::Plan;
use crate::topology::{Endpoint, Topology};
use crate::units::{Hostlist, natural_order};

pub const BAD_HOSTS: &str = "workload::hosts";

/// The first endpoint of each active or standby host of a fabric.
pub struct Directory<'a> {
    topology: &'a Topology,
    by_name: HashMap<String, Endpoint>,
}

impl<'a> Directory<'a> {
    pub fn new(topology: &'a Topology) -> Self {
        let members = &topology.members;
        let mut by_name = HashMap::default();
        for &index in members.active.iter().chain(&members.standby) {
            let run = &members.runs[index];
            for host in 0..run.count() {
                by_name.insert(run.host_name(host), topology.host(index, host));
            }
        }
        Self { topology, by_name }
    }

    /// A name may have a domain that the declaration leaves out.
    pub fn get(&self, name: &str) -> Option<Endpoint> {
        let short = || self.by_name.get(name.split_once('.')?.0);
        self.by_name.get(name).or_else(short).copied()
    }

    /// Refuses a name that is unknown or repeated.
    pub fn find_all(&self, names: &[String]) -> Result<Vec<Endpoint>, Diagnostic> {
        let unknown = Vec::from_iter(names.iter().filter(|name| self.get(name).is_none()));
        if !unknown.is_empty() {
            return Err(self.unknown(&unknown));
        }
        let hosts = Vec::from_iter(names.iter().filter_map(|name| self.get(name)));
        let mut seen = HashSet::default();
        if let Some(position) = hosts.iter().position(|host| !seen.insert(host.id)) {
            let message = format!("host {} is listed twice", words::quote(&names[position]));
            let help = "list each host once: it brings all its ranks";
            return Err(Diagnostic::error(BAD_HOSTS, message).help(help));
        }
        Ok(hosts)
    }

    fn unknown<S: AsRef<str>>(&self, names: &[S]) -> Diagnostic {
        let place = match self.topology.name.as_str() {
            "" => "the cluster".to_owned(),
            fabric => format!("fabric `{fabric}`"),
        };
        let quoted = words::list(names.iter().map(|name| words::quote(name.as_ref())));
        let mut known = Vec::from_iter(self.by_name.keys());
        known.sort_by_cached_key(|name| natural_order(name));
        let help = format!("its hosts are {}", words::clip(&Hostlist::compress(known), 100));
        Diagnostic::error(BAD_HOSTS, format!("{place} has no host {quoted}")).help(help)
    }
}

/// Refuses the names that no fabric has, so that the error of one fabric blames no host of another.
pub fn require_known(plan: &Plan, names: &[String]) -> Result<(), Diagnostic> {
    if plan.topologies.len() < 2 {
        return Ok(());
    }
    let directories = Vec::from_iter(plan.topologies.iter().map(Directory::new));
    let is_unknown =
        |name: &&String| directories.iter().all(|directory| directory.get(name).is_none());
    let unknown = Vec::from_iter(names.iter().filter(is_unknown));
    if unknown.is_empty() { Ok(()) } else { Err(directories[0].unknown(&unknown)) }
}

/// In the order of their ids.
pub fn all_active(topology: &Topology) -> Vec<Endpoint> {
    let mut hosts = Vec::new();
    for &index in &topology.members.active {
        let count = topology.members.runs[index].count();
        hosts.extend((0..count).map(|host| topology.host(index, host)));
    }
    hosts
}
