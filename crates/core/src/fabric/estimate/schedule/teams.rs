//! The groups of a step, without the ranks that faults have cut off.

use std::collections::BTreeMap;

use foldhash::HashMap;

use crate::estimate::network::{Network, PieceSet};
use crate::model::Collective;

/// A team is what is left of a group, and a party its members in one island.
pub struct Teams {
    /// Team by team, and in each party by party. For a send, each team is in the order of its ranks.
    ranks: Vec<u32>,
    starts: Vec<usize>,
    pub cut_off: u32,
}

pub struct Team<'a> {
    pub ranks: &'a [u32],
    pub parties: Vec<&'a [u32]>,
}

impl Team<'_> {
    pub fn size(&self) -> f64 {
        self.ranks.len() as f64
    }

    pub fn largest_party(&self) -> f64 {
        self.parties.iter().map(|party| party.len()).max().unwrap_or(0) as f64
    }
}

impl Teams {
    /// Each group lists its endpoints in the order of its ranks.
    pub fn new(
        network: &Network,
        collective: Collective,
        groups: impl Iterator<Item = impl Iterator<Item = u32>>,
    ) -> Self {
        let mut teams = Self { ranks: Vec::new(), starts: vec![0], cut_off: 0 };
        let island = |rank: u32| network.island_of[rank as usize] as usize;
        let (mut listed, mut members) = (Vec::new(), Vec::new());
        let mut first_seats = HashMap::default();
        for group in groups {
            listed.clear();
            listed.extend(group);
            members.clone_from(&listed);
            members.sort_unstable_by_key(|&rank| (island(rank), rank));
            keep_reachable(network, &mut members);
            teams.cut_off += (listed.len() - members.len()) as u32;
            match collective {
                // Its traffic has no order, and the router needs that of the islands.
                Collective::AllToAll => {}
                Collective::Send => {
                    members.sort_unstable();
                    listed.retain(|rank| members.binary_search(rank).is_ok());
                    members.clone_from(&listed);
                }
                // A library joins the islands in the order of their first ranks.
                _ => {
                    for (seat, &rank) in listed.iter().enumerate().rev() {
                        first_seats.insert(island(rank), seat);
                    }
                    members.sort_by_cached_key(|&rank| first_seats[&island(rank)]);
                }
            }
            if members.len() > 1 {
                teams.ranks.extend(&members);
                teams.starts.push(teams.ranks.len());
            }
        }
        teams
    }

    /// Those with two members or more.
    pub fn members(&self) -> impl Iterator<Item = &[u32]> + Clone {
        self.starts.windows(2).map(|ends| &self.ranks[ends[0]..ends[1]])
    }

    pub fn iter<'a>(&'a self, network: &'a Network) -> impl Iterator<Item = Team<'a>> {
        self.members().map(|ranks| Team { ranks, parties: parties(network, ranks).collect() })
    }

    pub fn have_whole_hosts(&self, network: &Network) -> bool {
        self.members().all(|mut rest| {
            while let Some(&first) = rest.first() {
                let host = network.host(first);
                if first != host.start || rest.get(host.len() - 1) != Some(&(host.end - 1)) {
                    return false;
                }
                rest = &rest[host.len()..];
            }
            true
        })
    }

    pub fn largest(&self) -> usize {
        self.members().map(<[u32]>::len).max().unwrap_or(1)
    }
}

/// The sender and the receiver of each message of a send.
pub fn to_the_next(team: &[u32]) -> impl Iterator<Item = [u32; 2]> {
    (0..team.len()).map(|seat| [team[seat], team[(seat + 1) % team.len()]])
}

fn parties<'a>(network: &'a Network, ranks: &'a [u32]) -> impl Iterator<Item = &'a [u32]> {
    ranks.chunk_by(|&a, &b| network.island_of[a as usize] == network.island_of[b as usize])
}

/// Keeps members that all have paths to each other. Islands that touch the same pieces of the
/// fabric are taken together, the most members first.
fn keep_reachable(network: &Network, members: &mut Vec<u32>) {
    let first = network.reach(members[0]);
    if network.meet(first, first) && members.iter().all(|&rank| network.reach(rank) == first) {
        return;
    }
    let mut counts = BTreeMap::<PieceSet, usize>::new();
    members.iter().for_each(|&rank| *counts.entry(network.reach(rank)).or_default() += 1);
    let mut sets: Vec<_> = counts.into_iter().filter(|&(set, _)| network.meet(set, set)).collect();
    sets.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    let mut kept = Vec::<(PieceSet, usize)>::new();
    for (set, count) in sets {
        if kept.iter().all(|&(other, _)| network.meet(set, other)) {
            kept.push((set, count));
        }
    }
    kept.sort_unstable();
    let largest = parties(network, members).reduce(|a, b| if b.len() > a.len() { b } else { a });
    match largest.filter(|party| party.len() > kept.iter().map(|(_, count)| count).sum()) {
        Some(party) => *members = party.to_vec(),
        None => members.retain(|&rank| {
            kept.binary_search_by_key(&network.reach(rank), |&(reach, _)| reach).is_ok()
        }),
    }
}
