//! All-to-all: straight from NIC to NIC, or with PXN along the rails.

use std::collections::BTreeMap;

use indexmap::IndexMap;

use super::bridge::bridge;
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

impl Scheduler<'_> {
    /// A rank whose NIC does not reach the main piece of the fabric goes through its neighbours'.
    pub(super) fn direct(&self) -> Result<Phase, Unfit> {
        let (network, mut phase) = (self.network, Phase::default());
        for team in self.teams.iter(network) {
            within_islands(&team, &mut phase);
            if team.parties.len() == 1 {
                continue;
            }
            let unfit = Unfit::Needs("a fabric that joins the rails");
            let piece = main_piece(network, &team).ok_or(unfit)?;
            let is_open = |rank: &u32| {
                network.pieces(network.gate(*rank).pieces).binary_search(&piece).is_ok()
            };
            let mut gateways = Vec::new();
            for party in &team.parties {
                let mut open: Vec<u32> = party.iter().copied().filter(is_open).collect();
                if open.is_empty() {
                    open.extend(network.neighbours(party[0]).iter().copied().filter(is_open));
                }
                if open.is_empty() {
                    return Err(unfit);
                }
                let weight = party.len() as f64 / open.len() as f64;
                gateways.extend(open.iter().map(|&rank| (rank, weight)));
                if open != *party {
                    let far = 1.0 - party.len() as f64 / team.size();
                    let carried: Vec<_> = open.iter().map(|&rank| (rank, weight * far)).collect();
                    relay(party, far, &carried, [true, true], &mut phase.inside);
                }
            }
            let gateways = phase.fabric.set(gateways);
            phase.fabric.exchange(&gateways, &gateways, 1.0 / team.size());
        }
        Ok(phase)
    }

    /// A rank hands each message to the neighbour on the receiver's rail.
    pub(super) fn pxn(&self) -> Result<Phase, Unfit> {
        let (network, mut phase) = (self.network, Phase::default());
        let mut layouts = Interner::<Vec<Gate>>::default();
        let gates =
            |island| network.island(island).iter().map(|&rank| network.gate(rank)).collect();
        let layout_of: Vec<usize> =
            (0..network.islands()).map(|own| layouts.insert_full(gates(own)).0).collect();
        let mut work = 0;
        for team in self.teams.iter(network) {
            within_islands(&team, &mut phase);
            if team.parties.len() == 1 {
                continue;
            }
            let mut kinds = sort_into_kinds(network, &team, &layout_of);
            let places: usize = kinds.iter().map(|kind| kind.parties[0].len()).sum();
            work += (kinds.len() as u64 - 1)
                * (team.ranks.len() as u64 + COST_OF_AN_EXCHANGE * places as u64);
            if work > limits::RAIL_EXCHANGES {
                return Err(Unfit::TooLarge);
            }
            for from in 0..kinds.len() {
                (0..kinds.len()).for_each(|to| {
                    exchange(network, &mut kinds, [from, to], team.size(), &mut phase.fabric)
                });
            }
            kinds.iter().for_each(|kind| {
                to_and_from_the_rails(network, kind, team.size(), &mut phase.inside)
            });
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

/// Evens out what NICs carry beyond their own rank's `own` bytes, `[outwards, inwards]`.
fn relay(party: &[u32], own: f64, carried: &[(u32, f64)], ways: [bool; 2], inside: &mut Traffic) {
    let mut surplus: BTreeMap<u32, f64> = party.iter().map(|&rank| (rank, -own)).collect();
    carried.iter().for_each(|&(rank, bytes)| *surplus.entry(rank).or_default() += bytes);
    let with_sign = |sign: f64| {
        let signed = surplus.iter().map(move |(&rank, bytes)| (rank, sign * bytes));
        signed.filter(|(_, bytes)| *bytes > own * ROUNDING)
    };
    let scale = 1.0 / with_sign(1.0).map(|(_, bytes)| bytes).sum::<f64>();
    let (helpers, helped) = (inside.set(with_sign(1.0)), inside.set(with_sign(-1.0)));
    if ways[0] {
        inside.exchange(&helped, &helpers, scale);
    }
    if ways[1] {
        inside.exchange(&helpers, &helped, scale);
    }
}

fn place(network: &Network, rank: u32) -> usize {
    network.neighbours(rank).partition_point(|&other| other < rank)
}

fn sort_into_kinds<'a>(network: &Network, team: &Team<'a>, layout_of: &[usize]) -> Vec<Kind<'a>> {
    let mut kinds = IndexMap::<_, Vec<&[u32]>, foldhash::fast::RandomState>::default();
    for &party in &team.parties {
        let places: Vec<usize> = party.iter().map(|&rank| place(network, rank)).collect();
        let layout = layout_of[network.island_of[party[0] as usize] as usize];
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

/// What every party of one kind sends to every party of another, or of the same.
fn exchange(
    network: &Network,
    kinds: &mut [Kind],
    [from, to]: [usize; 2],
    size: f64,
    out: &mut Traffic,
) {
    let [ours, theirs] = [from, to].map(|kind| kinds[kind].parties[0]);
    let [senders, receivers] =
        [from, to].map(|kind| (kinds[kind].parties.len() - usize::from(from == to)) as f64);
    if senders == 0.0 {
        return;
    }
    for crossing in bridge(network, ours, theirs) {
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

fn to_and_from_the_rails(network: &Network, kind: &Kind, size: f64, inside: &mut Traffic) {
    for party in kind.parties.iter().filter(|party| network.neighbours(party[0]).len() > 1) {
        let carried = |bytes: &[f64]| -> Vec<(u32, f64)> {
            let ranks = network.neighbours(party[0]).iter().copied();
            ranks.zip(bytes.iter().copied()).filter(|(_, bytes)| *bytes > 0.0).collect()
        };
        let members = inside.set(party.iter().map(|&rank| (rank, 1.0)));
        let gateways = inside.set(carried(&kind.sent));
        inside.exchange(&members, &gateways, 1.0 / party.len() as f64);
        let own = 1.0 - party.len() as f64 / size;
        relay(party, own, &carried(&kind.received), [false, true], inside);
    }
}
