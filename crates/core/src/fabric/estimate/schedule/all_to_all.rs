//! All-to-all: straight from NIC to NIC, or with PXN along the rails.

use std::collections::BTreeMap;

use indexmap::IndexMap;

use super::bridge::{Loan, Way};
use super::teams::Team;
use super::{Phase, Scheduler, Steps, Unfit};
use crate::estimate::network::{Gate, Interner, Network, PieceSet};
use crate::estimate::traffic::{Set, Traffic};
use crate::limits;

/// What an exchange costs the router, against one more member of it.
const COST_OF_AN_EXCHANGE: u64 = 16;
/// Shares that differ by less are the same.
const ROUNDING: f64 = 1e-9;

/// Parties whose islands have the same NICs, and which have the same places in them.
struct Kind<'a> {
    parties: Vec<&'a [u32]>,
    /// By place in the island: the ranks there, the bytes that each sends, and those that it gets.
    sets: Vec<Option<Set>>,
    sent: Vec<f64>,
    received: Vec<f64>,
}

/// Numbers the islands so that those with the same NICs have the same number.
#[derive(Default)]
struct Layouts {
    distinct: Interner<Vec<Gate>>,
    by_island: foldhash::HashMap<u32, usize>,
}

impl Layouts {
    fn number_of(&mut self, network: &Network, rank: u32) -> usize {
        *self.by_island.entry(network.island_of[rank as usize]).or_insert_with(|| {
            let gates = network.neighbours(rank).iter().map(|&rank| network.gate(rank));
            self.distinct.insert_full(gates.collect()).0
        })
    }
}

impl Scheduler<'_> {
    /// A NIC that does not reach the main piece of the fabric counts as dead.
    pub(super) fn direct(&self) -> Result<Phase, Unfit> {
        let (network, mut phase) = (self.network, Phase::default());
        for team in self.teams.iter(network) {
            within_islands(&team, &mut phase);
            if team.parties.len() == 1 {
                continue;
            }
            let unfit = Unfit::Needs("a fabric that joins the rails");
            let piece = main_piece(network, &team).ok_or(unfit)?;
            let is_open =
                |rank: u32| network.pieces(network.gate(rank).pieces).binary_search(&piece).is_ok();
            let mut gateways = [Vec::new(), Vec::new()];
            for party in &team.parties {
                let far = 1.0 - party.len() as f64 / team.size();
                for way in [Way::Out, Way::In] {
                    let weights =
                        self.gateways(party, way, far, is_open, &mut phase).ok_or(unfit)?;
                    gateways[way as usize].extend(weights);
                }
            }
            let [senders, receivers] = gateways.map(|weights| phase.fabric.set(weights));
            phase.fabric.exchange(&senders, &receivers, 1.0 / team.size());
        }
        Ok(phase)
    }

    /// The NICs that carry the `far` bytes of each member, each with the number of members that it serves.
    fn gateways(
        &self,
        party: &[u32],
        way: Way,
        far: f64,
        is_open: impl Fn(u32) -> bool + Copy,
        phase: &mut Phase,
    ) -> Option<Vec<(u32, f64)>> {
        let mut weights = Vec::with_capacity(party.len());
        let mut lent = BTreeMap::<u32, f64>::new();
        for &rank in party {
            let Gate { rate, lost, .. } = self.gate(rank);
            let kept = if is_open(rank) { rate as f64 / (rate + lost) as f64 } else { 0.0 };
            if kept > 0.0 {
                weights.push((rank, kept));
            }
            if kept == 1.0 {
                continue;
            }
            let lenders = self.lenders(rank, if way == Way::Out { party } else { &[] }, is_open);
            lenders.first()?;
            let total: f64 = lenders.iter().map(|(_, rate)| rate).sum();
            for (lender, rate) in lenders {
                let share = (1.0 - kept) * rate / total;
                *lent.entry(lender).or_default() += share;
                self.hop(phase, party, Loan { borrower: rank, lender, way, bytes: far * share });
            }
        }
        weights.extend(lent);
        Some(weights)
    }

    /// A rank hands each message to the neighbour on the receiver's rail.
    pub(super) fn pxn(&self) -> Result<Phase, Unfit> {
        let (network, mut phase) = (self.network, Phase::default());
        let mut layouts = Layouts::default();
        let mut work = 0;
        for team in self.teams.iter(network) {
            within_islands(&team, &mut phase);
            if team.parties.len() == 1 {
                continue;
            }
            let mut kinds = sort_into_kinds(network, &team, &mut layouts);
            let places: usize = kinds.iter().map(|kind| kind.parties[0].len()).sum();
            work += (kinds.len() as u64 - 1)
                * (team.ranks.len() as u64 + COST_OF_AN_EXCHANGE * places as u64);
            if work > limits::RAIL_EXCHANGES {
                return Err(Unfit::TooLarge);
            }
            for from in 0..kinds.len() {
                for to in 0..kinds.len() {
                    self.exchange(&mut kinds, [from, to], team.size(), &mut phase.fabric);
                }
            }
            for kind in &kinds {
                for party in
                    kind.parties.iter().filter(|party| network.neighbours(party[0]).len() > 1)
                {
                    self.to_the_rails(party, &kind.sent, &mut phase);
                    self.off_the_rails(party, &kind.received, team.size(), &mut phase);
                }
            }
        }
        if phase.fabric.is_empty() {
            return Err(Unfit::Needs("groups that span several scale-up domains"));
        }
        phase.steps.inside = if phase.inside.is_empty() { 0.0 } else { 1.0 };
        Ok(phase)
    }
}

fn within_islands(team: &Team, phase: &mut Phase) {
    for party in team.parties.iter().filter(|party| party.len() > 1) {
        let members = phase.inside.set(party.iter().map(|&rank| (rank, 1.0)));
        phase.inside.exchange(&members, &members, 1.0 / team.size());
    }
    let crosses = if team.parties.len() > 1 { 1.0 } else { 0.0 };
    phase.steps.raise_to(Steps {
        inside: 1.0 - crosses,
        fabric: crosses,
        depth: crosses,
        peers: team.size() - team.largest_party(),
        near_peers: team.largest_party() - 1.0,
        copied: 1.0 / team.size(),
        ..Steps::default()
    });
}

/// The piece that most of the members with a NIC touch, if it is more than half of them.
fn main_piece(network: &Network, team: &Team) -> Option<u32> {
    let mut sets = BTreeMap::<PieceSet, usize>::new();
    let gates = team.ranks.iter().map(|&rank| network.gate(rank)).filter(|gate| gate.rate > 0);
    gates.for_each(|gate| *sets.entry(gate.pieces).or_default() += 1);
    let mut pieces = BTreeMap::<u32, usize>::new();
    for (&set, count) in &sets {
        network.pieces(set).iter().for_each(|&piece| *pieces.entry(piece).or_default() += count);
    }
    let (piece, count) = pieces.into_iter().max_by_key(|&(_, count)| count)?;
    (2 * count > sets.values().sum()).then_some(piece)
}

fn place(network: &Network, rank: u32) -> usize {
    network.neighbours(rank).partition_point(|&other| other < rank)
}

fn sort_into_kinds<'a>(network: &Network, team: &Team<'a>, layouts: &mut Layouts) -> Vec<Kind<'a>> {
    let mut kinds = IndexMap::<_, Vec<&[u32]>, foldhash::fast::RandomState>::default();
    for &party in &team.parties {
        let places: Vec<usize> = party.iter().map(|&rank| place(network, rank)).collect();
        let layout = layouts.number_of(network, party[0]);
        kinds.entry((layout, places)).or_default().push(party);
    }
    let kind = |parties: Vec<&'a [u32]>| {
        let places = network.neighbours(parties[0][0]).len();
        Kind {
            parties,
            sets: vec![None; places],
            sent: vec![0.0; places],
            received: vec![0.0; places],
        }
    };
    kinds.into_values().map(kind).collect()
}

impl Scheduler<'_> {
    /// What every party of one kind sends to every party of another, or of the same.
    fn exchange(&self, kinds: &mut [Kind], [from, to]: [usize; 2], size: f64, out: &mut Traffic) {
        let network = self.network;
        let [ours, theirs] = [from, to].map(|kind| kinds[kind].parties[0]);
        let [senders, receivers] =
            [from, to].map(|kind| (kinds[kind].parties.len() - usize::from(from == to)) as f64);
        if senders == 0.0 {
            return;
        }
        for crossing in self.bridge_to_each(ours, theirs) {
            let bytes = crossing.share * (ours.len() * theirs.len()) as f64 / size;
            let [leaves, enters] = [crossing.from, crossing.to].map(|rank| place(network, rank));
            kinds[from].sent[leaves] += bytes * receivers;
            kinds[to].received[enters] += bytes * senders;
            let [ours, theirs] = [(from, leaves), (to, enters)].map(|(kind, place)| {
                let Kind { parties, sets, .. } = &mut kinds[kind];
                let ranks = parties.iter().map(|party| (network.neighbours(party[0])[place], 1.0));
                sets[place].get_or_insert_with(|| out.set(ranks)).clone()
            });
            out.exchange(&ours, &theirs, bytes);
        }
    }

    /// `sent` is by place in the island.
    fn to_the_rails(&self, party: &[u32], sent: &[f64], phase: &mut Phase) {
        let mut gateways = Vec::new();
        for (&lender, &bytes) in self.network.neighbours(party[0]).iter().zip(sent) {
            if bytes == 0.0 {
                continue;
            }
            if !self.follows_nccl || party.binary_search(&lender).is_ok() {
                gateways.push((lender, bytes));
                continue;
            }
            for (borrower, share) in self.borrowers(party, lender) {
                gateways.extend((share > 0.0).then_some((borrower, bytes * share)));
                self.hop(
                    phase,
                    party,
                    Loan { borrower, lender, way: Way::Out, bytes: bytes * share },
                );
            }
        }
        let members = phase.inside.set(party.iter().map(|&rank| (rank, 1.0)));
        let gateways = phase.inside.set(gateways);
        phase.inside.exchange(&members, &gateways, 1.0 / party.len() as f64);
    }

    /// Passes on what each NIC has `received` beyond its rank's own part, to the nearest that lack some.
    fn off_the_rails(&self, party: &[u32], received: &[f64], size: f64, phase: &mut Phase) {
        let island = self.network.neighbours(party[0]);
        let needed = 1.0 - party.len() as f64 / size;
        let mut surplus = received.to_vec();
        for &rank in party {
            surplus[place(self.network, rank)] -= needed;
        }
        for &circle in self.circles() {
            for borrower in 0..island.len() {
                if surplus[borrower] > -needed * ROUNDING {
                    continue;
                }
                let mut lenders = self.within(circle, island[borrower]);
                lenders.retain(|&rank| surplus[place(self.network, rank)] > needed * ROUNDING);
                let spare: f64 =
                    lenders.iter().map(|&rank| surplus[place(self.network, rank)]).sum();
                let taken = (-surplus[borrower] / spare).min(1.0);
                for lender in lenders {
                    let bytes = taken * surplus[place(self.network, lender)];
                    surplus[place(self.network, lender)] -= bytes;
                    surplus[borrower] += bytes;
                    self.hop(
                        phase,
                        party,
                        Loan { borrower: island[borrower], lender, way: Way::In, bytes },
                    );
                }
            }
        }
    }
}
