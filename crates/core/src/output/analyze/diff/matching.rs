//! Which host or switch of the new design each one of the old design is.
//!
//! Names decide. A host whose name is gone has been renamed if its place in the declaration now
//! holds a host of the same system and role under a name that is new.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;

use crate::topology::{HostGroup, Topology};

/// For each old thing, by position, the position of the new one.
pub struct Matching(Vec<Option<u32>>);

impl Matching {
    /// A name is `None` for an empty place.
    fn by_name(
        [old_count, new_count]: [u32; 2],
        old_name: impl Fn(u32) -> Option<String>,
        new_name: impl Fn(u32) -> Option<String>,
    ) -> Self {
        let in_place = |at| (at < new_count && old_name(at) == new_name(at)).then_some(at);
        let mut matches: Vec<Option<u32>> = (0..old_count).map(in_place).collect();
        if !matches.contains(&None) {
            return Self(matches);
        }
        // The rest are found by their hashes, which take a tenth of the memory that names would.
        let hash = |name: &String| FixedState::default().hash_one(name);
        let is_open = |&at: &u32| matches.get(at as usize).is_none_or(Option::is_none);
        let open = (0..new_count).filter(is_open);
        let mut hashes: Vec<_> = open.filter_map(|at| Some((hash(&new_name(at)?), at))).collect();
        hashes.sort_unstable();
        for (at, found) in (0..).zip(&mut matches).filter(|(_, found)| found.is_none()) {
            let Some(name) = old_name(at) else { continue };
            let wanted = hash(&name);
            let alike = &hashes[hashes.partition_point(|&(hash, _)| hash < wanted)..];
            let mut alike =
                alike.iter().take_while(|&&(hash, _)| hash == wanted).map(|&(_, at)| at);
            *found = alike.find(|&at| new_name(at).as_ref() == Some(&name));
        }
        Self(matches)
    }

    pub fn of_switches(old: &Topology, new: &Topology) -> Self {
        let name = |topology: &Topology, n| Some(topology.default_name(topology.switch_id(n)));
        Self::by_name([old.switches(), new.switches()], |n| name(old, n), |n| name(new, n))
    }

    pub fn get(&self, old: u32) -> Option<u32> {
        self.0[old as usize]
    }

    /// The first old position whose thing is gone or stands elsewhere.
    pub fn first_change(&self) -> Option<u32> {
        (0..).zip(&self.0).find(|&(at, found)| *found != Some(at)).map(|(at, _)| at)
    }
}

/// The places of a cluster's `hosts` and `slots` nodes, numbered in the order of declaration.
pub struct Places<'a> {
    groups: &'a [HostGroup],
    /// The first place of each group, and then the number of places.
    starts: Vec<u32>,
}

impl<'a> Places<'a> {
    pub fn new(groups: &'a [HostGroup]) -> Self {
        let ends = groups.iter().scan(0, |end, group| {
            *end += group.count();
            Some(*end)
        });
        Self { groups, starts: std::iter::once(0).chain(ends).collect() }
    }

    pub fn len(&self) -> u32 {
        self.starts[self.groups.len()]
    }

    /// The group that holds a place, and the place within it.
    pub fn locate(&self, place: u32) -> (usize, u32) {
        let group = self.starts.partition_point(|&start| start <= place) - 1;
        (group, place - self.starts[group])
    }

    /// For each run of a topology, the place of its first host.
    pub fn starts_of_runs(&self, topology: &Topology) -> Vec<u32> {
        let (mut groups, mut starts) = (self.groups.iter().zip(&self.starts), Vec::new());
        for run in &topology.members.runs {
            let line = (run.line.span, &run.line.pod);
            let found = groups.find(|(group, _)| (group.line.span, &group.line.pod) == line);
            starts.extend(found.map(|(_, start)| start));
        }
        starts
    }

    pub fn group(&self, place: u32) -> &HostGroup {
        &self.groups[self.locate(place).0]
    }

    pub fn name(&self, place: u32) -> Option<String> {
        let (group, host) = self.locate(place);
        Some(self.groups[group].names.as_ref()?.get(host))
    }
}

pub struct Hosts<'a> {
    pub old: Places<'a>,
    pub new: Places<'a>,
    pub matching: Matching,
    /// The places whose hosts have other names.
    pub renamed: Vec<u32>,
}

impl<'a> Hosts<'a> {
    pub fn new(old: &'a [HostGroup], new: &'a [HostGroup]) -> Self {
        let (old, new) = (Places::new(old), Places::new(new));
        let mut matching =
            Matching::by_name([old.len(), new.len()], |at| old.name(at), |at| new.name(at));
        let mut is_taken = vec![false; new.len() as usize];
        matching.0.iter().flatten().for_each(|&at| is_taken[at as usize] = true);
        let is_renamed = |&at: &u32| {
            let (was, is) = (old.group(at), new.group(at));
            let is_alike = was.system().name == is.system().name && was.line.role == is.line.role;
            matching.get(at).is_none() && !is_taken[at as usize] && is_alike
        };
        let renamed: Vec<u32> = (0..old.len().min(new.len())).filter(is_renamed).collect();
        renamed.iter().for_each(|&at| matching.0[at as usize] = Some(at));
        Self { old, new, matching, renamed }
    }
}
