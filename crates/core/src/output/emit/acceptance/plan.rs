//! Rounds of runs that tell the parts of a cluster apart.
//!
//! Each host first runs alone, which crosses only its scale-up links. Then each accelerator sends to one
//! other, which no GPU relays: first on its own leaf, and then across each tier in turn. The partners are
//! drawn anew in each round. So a slow NIC is slow with every partner, and a leaf's uplinks, which carry
//! all its accelerators at once, are slow towards every other leaf.

use std::collections::BTreeMap;

use foldhash::HashSet;
use oorandom::Rand32;

use super::light::{self, MOST_ROUNDS, Round};
use crate::estimate::nesting::NestId;
use crate::estimate::survey::Survey;
use crate::model::Collective;
use crate::topology::DeviceId;

/// With two partners, a slow NIC is told from them. The third makes up for a round that it sits out.
const ROUNDS_OF_THE_LOWEST_TIER: usize = 3;
const ROUNDS_OF_A_HIGHER_TIER: usize = 2;
/// How many ranks or pairs are looked at for a partner.
const SEARCHED: usize = 256;

/// A rank, with the nest below the one that it is to cross.
#[derive(Clone, Copy)]
struct Seat {
    rank: u32,
    side: NestId,
}

pub fn rounds(survey: &Survey) -> Vec<Round> {
    let members = &survey.topology().members;
    // A declared fault may have taken an accelerator out.
    let removed = &survey.topology().faults.removed_endpoints;
    let ranks = Vec::from_iter(
        (0..members.accelerators).filter(|&rank| !removed.contains(&DeviceId(rank))),
    );
    let is_on_a_whole_host = |&rank: &u32| {
        let endpoint = members.endpoint(DeviceId(rank));
        let count = survey.topology().run(&endpoint).system().endpoints();
        (0..count).all(|local| !removed.contains(&endpoint.first_of_host().id.plus(local)))
    };
    let on_whole_hosts = Vec::from_iter(ranks.iter().copied().filter(is_on_a_whole_host));
    let together = |key: &dyn Fn(DeviceId) -> u32| {
        let runs = on_whole_hosts.chunk_by(|&a, &b| key(DeviceId(a)) == key(DeviceId(b)));
        Vec::from_iter(runs.filter(|run| run.len() > 1).map(<[u32]>::to_vec))
    };
    let hosts = together(&|rank| members.host_number(&members.endpoint(rank)));
    let domains = together(&|rank| members.domain_of(rank));
    let mut rounds = Vec::new();
    for collective in [Collective::AllReduce, Collective::AllToAll] {
        rounds.push(Round { collective, runs: hosts.clone() });
    }
    if domains != hosts {
        rounds.push(Round { collective: Collective::AllReduce, runs: domains });
    }

    let mut by_tier = BTreeMap::<usize, BTreeMap<NestId, Vec<Seat>>>::new();
    for &rank in &ranks {
        for side in survey.nesting.around(rank) {
            if let Some(nest) = survey.nesting[side].parent
                && let Some(tier) = survey.nesting[nest].tier
            {
                by_tier.entry(tier).or_default().entry(nest).or_default().push(Seat { rank, side });
            }
        }
    }
    let mut matchmaker = Matchmaker {
        survey,
        random: Rand32::new(0),
        runs_of_ranks: vec![0; members.accelerators as usize],
        met: HashSet::default(),
    };
    for nests in by_tier.values() {
        let is_lowest = matchmaker.met.is_empty();
        for _ in 0..if is_lowest { ROUNDS_OF_THE_LOWEST_TIER } else { ROUNDS_OF_A_HIGHER_TIER } {
            let mut runs = Vec::from_iter(nests.values().flat_map(|seats| matchmaker.pairs(seats)));
            runs.sort();
            rounds.push(Round { collective: Collective::Send, runs });
        }
    }
    rounds.retain(|round| !round.runs.is_empty());
    rounds.truncate(MOST_ROUNDS);
    light::add_rounds(survey, &ranks, &mut rounds);
    rounds
}

struct Matchmaker<'a, 'g> {
    survey: &'a Survey<'g>,
    random: Rand32,
    runs_of_ranks: Vec<u32>,
    /// Each pair so far, the lower rank first.
    met: HashSet<[u32; 2]>,
}

fn sorted(a: Seat, b: Seat) -> [u32; 2] {
    [a.rank.min(b.rank), a.rank.max(b.rank)]
}

impl Matchmaker<'_, '_> {
    fn pairs(&mut self, seats: &[Seat]) -> Vec<Vec<u32>> {
        let mut waiting = seats.to_vec();
        // Those with the fewest runs come last, and so choose first.
        waiting.sort_by_cached_key(|seat| {
            (std::cmp::Reverse(self.runs_of_ranks[seat.rank as usize]), self.random.rand_u32())
        });
        let (mut pairs, mut single) = (Vec::new(), None);
        while let Some(seat) = waiting.pop() {
            if let Some(position) = self.partner(seat, &waiting) {
                pairs.push([seat, waiting.remove(position)]);
            } else if let Some(other) = single.take() {
                self.split_a_pair([seat, other], &mut pairs);
            } else {
                single = Some(seat);
            }
        }
        let mut runs = Vec::new();
        for [a, b] in pairs {
            self.runs_of_ranks[a.rank as usize] += 1;
            self.runs_of_ranks[b.rank as usize] += 1;
            self.met.insert(sorted(a, b));
            runs.push(sorted(a, b).to_vec());
        }
        runs
    }

    fn may_pair(&self, a: Seat, b: Seat) -> bool {
        a.side != b.side
            && self.survey.island_of(a.rank) != self.survey.island_of(b.rank)
            && self.survey.have_a_path([a.rank, b.rank])
    }

    /// A slower NIC would hide a fault of this one, and a known partner tells nothing new.
    fn partner(&self, seat: Seat, waiting: &[Seat]) -> Option<usize> {
        let rate = |seat: Seat| self.survey.nesting[seat.rank].capacity;
        let nearest = (0..waiting.len()).rev().take(SEARCHED);
        let mut possible = nearest.filter(|&position| self.may_pair(seat, waiting[position]));
        let is_best = |&position: &usize| {
            let other = waiting[position];
            rate(other) == rate(seat) && !self.met.contains(&sorted(seat, other))
        };
        possible.clone().find(is_best).or_else(|| possible.next())
    }

    /// Two that are left over on one side can each take a half of another pair.
    fn split_a_pair(&self, [a, b]: [Seat; 2], pairs: &mut Vec<[Seat; 2]>) {
        let fits = |pair: &&mut [Seat; 2]| self.may_pair(a, pair[0]) && self.may_pair(b, pair[1]);
        if let Some(pair) = pairs.iter_mut().take(SEARCHED).find(fits) {
            let other = std::mem::replace(&mut pair[1], a);
            pairs.push([b, other]);
        }
    }
}
