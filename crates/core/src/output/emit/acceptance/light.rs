//! Rounds with few pairs, for the NICs that oversubscribed uplinks have kept from their full rate.

use foldhash::{HashMap, HashSet};
use oorandom::Rand32;

use crate::estimate::nesting::NestId;
use crate::estimate::survey::Survey;
use crate::model::Collective;

pub const MOST_ROUNDS: usize = 16;
/// With two partners, a slow NIC is told from them.
const FULL_RUNS: usize = 2;
/// How many ranks are looked at for a partner.
const SEARCHED: usize = 256;

pub struct Round {
    pub collective: Collective,
    /// The ranks of each.
    pub runs: Vec<Vec<u32>>,
}

/// The bytes per second that pairs ask of uplinks.
struct Demand<'a, 'g> {
    survey: &'a Survey<'g>,
    by_nest: HashMap<NestId, f64>,
}

impl Demand<'_, '_> {
    fn rate(&self, rank: u32) -> f64 {
        self.survey.nesting[rank].capacity
    }

    fn uplinks(&self, [a, b]: [u32; 2]) -> Vec<NestId> {
        let [ours, theirs] =
            [a, b].map(|rank| Vec::from_iter(self.survey.nesting.around(rank).skip(1)));
        let all = ours.iter().chain(&theirs).copied();
        all.filter(|id| !(ours.contains(id) && theirs.contains(id))).collect()
    }

    fn add(&mut self, pair: [u32; 2]) {
        let rate = self.rate(pair[0]).min(self.rate(pair[1]));
        for id in self.uplinks(pair) {
            *self.by_nest.entry(id).or_default() += rate;
        }
    }

    fn has_room(&self, pair: [u32; 2], more: f64) -> bool {
        let fits = |id| {
            self.by_nest.get(&id).unwrap_or(&0.0) + more <= self.survey.nesting[id].capacity * 1.001
        };
        self.uplinks(pair).into_iter().all(fits)
    }
}

/// For each rank, the partners with which it runs at its full rate.
type Partners = HashMap<u32, HashSet<u32>>;

fn add_partners(survey: &Survey, round: &Round, partners: &mut Partners) {
    let mut demand = Demand { survey, by_nest: HashMap::default() };
    let pairs = || round.runs.iter().map(|run| [run[0], run[1]]);
    for pair in pairs() {
        demand.add(pair);
    }
    for [a, b] in pairs().filter(|&pair| demand.has_room(pair, 0.0)) {
        for [rank, partner] in [[a, b], [b, a]] {
            if demand.rate(partner) >= demand.rate(rank) {
                partners.entry(rank).or_default().insert(partner);
            }
        }
    }
}

pub fn add_rounds(survey: &Survey, ranks: &[u32], rounds: &mut Vec<Round>) {
    let (mut partners, mut random) = (Partners::default(), Rand32::new(0));
    for round in rounds.iter().filter(|round| round.collective == Collective::Send) {
        add_partners(survey, round, &mut partners);
    }
    while rounds.len() < MOST_ROUNDS {
        let lacking =
            |rank: &u32| FULL_RUNS.saturating_sub(partners.get(rank).map_or(0, HashSet::len));
        let mut waiting = ranks.to_vec();
        waiting.sort_by_cached_key(|rank| (lacking(rank), random.rand_u32()));
        let mut demand = Demand { survey, by_nest: HashMap::default() };
        let mut runs = Vec::new();
        while let Some(rank) = waiting.pop_if(|rank| lacking(rank) > 0) {
            let suits = |&other: &u32| {
                survey.island_of(other) != survey.island_of(rank)
                    && demand.rate(other) >= demand.rate(rank)
                    && !partners.get(&rank).is_some_and(|known| known.contains(&other))
                    && survey.have_a_path([rank, other])
                    && demand.has_room([rank, other], demand.rate(rank))
            };
            if let Some(back) = waiting.iter().rev().take(SEARCHED).position(suits) {
                let other = waiting.remove(waiting.len() - 1 - back);
                demand.add([rank, other]);
                runs.push(vec![rank.min(other), rank.max(other)]);
            }
        }
        if runs.is_empty() {
            return;
        }
        runs.sort();
        let round = Round { collective: Collective::Send, runs };
        add_partners(survey, &round, &mut partners);
        rounds.push(round);
    }
}
