//! The NICs by which one party sends to another.
//!
//! What a rank's NIC has lost, be it all or a part, spreads over the NICs that the rank can use, by
//! their rates. Say that one of the four NICs of a CPU is at half its rate, and each serves a ring of its
//! own. Then all four work 8/7 as long, and with that NIC dead the other three work 4/3 as long.

use std::collections::BTreeMap;

use super::{Phase, Scheduler};
use crate::estimate::network::Network;

/// Rates that differ by less than this part are the same.
const ROUNDING: f64 = 1e-9;

/// Of the NICs of two unlike parties. Beyond that, they are first paired in their order.
const MOST_PAIRS: usize = 1 << 13;

/// One pair of ranks whose NICs carry a share of what two parties exchange.
#[derive(Clone, Copy)]
pub struct Crossing {
    pub from: u32,
    pub to: u32,
    pub share: f64,
}

/// Into the fabric, or from it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Way {
    Out,
    In,
}

/// Bytes that a rank moves over PCIe, through the NIC of another rank of its host.
#[derive(Clone, Copy)]
pub struct Loan {
    pub borrower: u32,
    pub lender: u32,
    pub way: Way,
    pub bytes: f64,
}

/// How far from a rank a NIC may be.
#[derive(Clone, Copy)]
pub enum Circle {
    Cpu,
    Host,
    Island,
}

/// Ranks in their order, each with the bytes per second that its NICs offer.
type Outlets = Vec<(u32, f64)>;

fn total(outlets: &Outlets) -> f64 {
    outlets.iter().map(|(_, rate)| rate).sum()
}

impl Scheduler<'_> {
    /// The nearest first.
    pub(super) fn circles(&self) -> &'static [Circle] {
        if self.follows_nccl {
            &[Circle::Cpu, Circle::Host, Circle::Island]
        } else {
            &[Circle::Island]
        }
    }

    pub(super) fn within(&self, circle: Circle, rank: u32) -> Vec<u32> {
        let host = self.network.host(rank);
        let pcie = self.network.pcie_of(rank);
        let is_within = |other: &u32| match circle {
            Circle::Island => true,
            Circle::Host => host.contains(other),
            Circle::Cpu => {
                host.contains(other) && pcie.share_a_cpu(rank - host.start, other - host.start)
            }
        };
        self.network.neighbours(rank).iter().copied().filter(is_within).collect()
    }

    /// The ranks that fit, among `relays` and the smallest circle round `rank` that gives any.
    fn nearest(&self, rank: u32, relays: &[u32], fits: impl Fn(u32) -> bool) -> Vec<u32> {
        for &circle in self.circles() {
            let mut ranks = self.within(circle, rank);
            ranks.extend(relays);
            ranks.retain(|&rank| fits(rank));
            if !ranks.is_empty() {
                return ranks;
            }
        }
        Vec::new()
    }

    /// The NICs that stand in for those of `rank`: the nearest that work, and those of `relays`.
    pub(super) fn lenders(
        &self,
        rank: u32,
        relays: &[u32],
        is_open: impl Fn(u32) -> bool,
    ) -> Outlets {
        let is_usable = |lender| self.gate(lender).rate > 0 && is_open(lender);
        let mut lenders = self.nearest(rank, relays, is_usable);
        lenders.sort_unstable();
        lenders.dedup();
        self.outlets_of(&lenders)
    }

    fn outlets_of(&self, ranks: &[u32]) -> Outlets {
        ranks.iter().map(|&rank| (rank, self.gate(rank).rate as f64)).collect()
    }

    /// The NICs of a party and their stand-ins, each with its part. `relays` can pass data on.
    fn outlets(&self, party: &[u32], relays: &[u32]) -> Outlets {
        // By rank: its part, as a multiple of its rate.
        let mut parts = BTreeMap::<u32, f64>::new();
        for &rank in party.iter().filter(|&&rank| self.gate(rank).lost > 0) {
            let lenders = self.lenders(rank, relays, |_| true);
            let added = self.gate(rank).lost as f64 / total(&lenders);
            for (lender, _) in lenders {
                *parts.entry(lender).or_default() += added;
            }
        }
        if parts.is_empty() {
            return self.outlets_of(party);
        }
        let busiest = 1.0 + parts.values().copied().fold(0.0, f64::max);
        for &rank in party {
            *parts.entry(rank).or_default() += 1.0;
        }
        let offer = |(rank, part): (u32, f64)| (rank, self.gate(rank).rate as f64 * part / busiest);
        parts.into_iter().map(offer).collect()
    }

    /// For a ring or a tree, which may enter and leave an island at any member.
    pub(super) fn bridge(&self, from: &[u32], to: &[u32]) -> Vec<Crossing> {
        self.cross_between(from, to, self.outlets(from, from), self.outlets(to, to))
    }

    /// For messages to each member of `to`. NCCL relays only when it sends.
    pub(super) fn bridge_to_each(&self, from: &[u32], to: &[u32]) -> Vec<Crossing> {
        if !self.follows_nccl {
            return self.bridge(from, to);
        }
        let mut ours = self.outlets(from, from);
        let theirs = self.outlets(to, &[]);
        let shortfall = total(&theirs) / total(&ours);
        if shortfall > 1.0 + ROUNDING && shortfall.is_finite() {
            ours.iter_mut().for_each(|(_, rate)| *rate *= shortfall);
        }
        self.cross_between(from, to, ours, theirs)
    }

    /// NCCL does not relay what it receives, so no all-to-all has a lower peak than the receivers' NICs give it.
    pub fn peak_at_receivers(&self) -> f64 {
        let mut peak = 0.0f64;
        for team in self.teams.iter(self.network) {
            for party in &team.parties {
                let members = party.len() as f64;
                let received = members * (1.0 - members / team.size());
                let outlets = self.outlets(party, &[]);
                let offered = total(&outlets);
                for (rank, offer) in outlets {
                    if offer > 0.0 {
                        peak = peak.max(received * offer / offered / self.gate(rank).rate as f64);
                    }
                }
            }
        }
        peak
    }

    /// What finds no path between the outlets takes the nearest NICs that have one.
    fn cross_between(
        &self,
        from: &[u32],
        to: &[u32],
        ours: Outlets,
        theirs: Outlets,
    ) -> Vec<Crossing> {
        let wanted = total(&ours).min(total(&theirs));
        let mut crossings = pair_up(self.network, ours, theirs);
        let paired: f64 = crossings.iter().map(|crossing| crossing.share).sum();
        if crossings.is_empty() || paired < wanted * (1.0 - ROUNDING) {
            let unpaired = if crossings.is_empty() { 1.0 } else { wanted - paired };
            for mut crossing in self.stand_ins(from, to) {
                crossing.share *= unpaired;
                let ends = (crossing.from, crossing.to);
                match crossings.iter_mut().find(|known| (known.from, known.to) == ends) {
                    Some(known) => known.share += crossing.share,
                    None => crossings.push(crossing),
                }
            }
        }
        normalized(crossings)
    }

    fn stand_ins(&self, from: &[u32], to: &[u32]) -> Vec<Crossing> {
        for &circle in self.circles() {
            let [ours, theirs] = [from, to].map(|party| {
                let seeds = if let Circle::Island = circle { &party[..1] } else { party };
                let mut ranks =
                    Vec::from_iter(seeds.iter().flat_map(|&rank| self.within(circle, rank)));
                ranks.sort_unstable();
                ranks.dedup();
                self.outlets_of(&ranks)
            });
            let crossings = pair_up(self.network, ours, theirs);
            if !crossings.is_empty() {
                return normalized(crossings);
            }
        }
        Vec::new()
    }

    /// Sends `bytes` over the `bridge` between two parties.
    pub(super) fn pass(&self, phase: &mut Phase, from: &[u32], to: &[u32], bytes: f64) {
        self.cross(phase, from, to, &self.bridge(from, to), bytes);
    }

    /// Sends `bytes` from one party to another, with the hops to and from NICs that are not theirs.
    pub(super) fn cross(
        &self,
        phase: &mut Phase,
        from: &[u32],
        to: &[u32],
        crossings: &[Crossing],
        bytes: f64,
    ) {
        for crossing in crossings {
            let bytes = bytes * crossing.share;
            phase.fabric.send(crossing.from, crossing.to, bytes);
            for (party, lender, way) in
                [(from, crossing.from, Way::Out), (to, crossing.to, Way::In)]
            {
                if party.binary_search(&lender).is_err() {
                    for (borrower, share) in self.borrowers(party, lender) {
                        let loan = Loan { borrower, lender, way, bytes: bytes * share };
                        self.hop(phase, party, loan);
                    }
                }
            }
        }
    }

    /// The members that use the NIC of a rank outside their party, each with its share.
    pub(super) fn borrowers(&self, party: &[u32], lender: u32) -> Vec<(u32, f64)> {
        let near = self.nearest(lender, &[], |rank| party.binary_search(&rank).is_ok());
        let lost = |rank: u32| self.gate(rank).lost as f64;
        let all_lost: f64 = near.iter().map(|&rank| lost(rank)).sum();
        let share =
            |rank| if all_lost > 0.0 { lost(rank) / all_lost } else { 1.0 / near.len() as f64 };
        near.iter().map(|&rank| (rank, share(rank))).collect()
    }

    /// Between a member of `party` and another rank's NIC: by way of that rank, or else over PCIe.
    pub(super) fn hop(&self, phase: &mut Phase, party: &[u32], loan: Loan) {
        let Loan { borrower, lender, way, bytes } = loan;
        if borrower == lender {
            return;
        }
        let may_relay =
            !self.follows_nccl || way == Way::Out && party.binary_search(&lender).is_ok();
        let is_joined_by_pcie =
            !self.network.has_scale_up(borrower) || !self.network.has_scale_up(lender);
        if (!may_relay || is_joined_by_pcie) && self.network.host(borrower).contains(&lender) {
            phase.loans.push(loan);
        } else if way == Way::Out {
            phase.inside.send(borrower, lender, bytes);
        } else {
            phase.inside.send(lender, borrower, bytes);
        }
    }
}

fn normalized(mut crossings: Vec<Crossing>) -> Vec<Crossing> {
    let total: f64 = crossings.iter().map(|crossing| crossing.share).sum();
    crossings.iter_mut().for_each(|crossing| crossing.share /= total);
    crossings
}

/// Fills the NICs of both sides, along the rails first. Each share is still a rate.
fn pair_up(network: &Network, mut ours: Outlets, mut theirs: Outlets) -> Vec<Crossing> {
    let least = ROUNDING * total(&ours);
    let mut crossings = Vec::with_capacity(ours.len());
    let may_pair = |from: u32, to: u32, keeps_rail: bool| {
        let (near, far) = (network.gate(from), network.gate(to));
        (!keeps_rail || near.rail == far.rail) && network.meet(near.pieces, far.pieces)
    };
    let goes_in_order = ours.len() == theirs.len() || ours.len() * theirs.len() > MOST_PAIRS;
    if goes_in_order {
        for ((from, free), (to, room)) in ours.iter_mut().zip(&mut theirs) {
            let share = free.min(*room);
            if share > least && may_pair(*from, *to, true) {
                *free -= share;
                *room -= share;
                crossings.push(Crossing { from: *from, to: *to, share });
            }
        }
    }
    // What is left spreads evenly, so that no NIC gets more than its neighbours.
    for keeps_rail in [true, false] {
        ours.retain(|&(_, free)| free > least);
        theirs.retain(|&(_, room)| room > least);
        if ours.is_empty() || theirs.is_empty() {
            break;
        }
        let mut pairs = Vec::new();
        let (mut room_for, mut offered_to) = (vec![0.0; ours.len()], vec![0.0; theirs.len()]);
        for (near, &(from, free)) in ours.iter().enumerate() {
            for (far, &(to, room)) in theirs.iter().enumerate() {
                if may_pair(from, to, keeps_rail) {
                    room_for[near] += room;
                    offered_to[far] += free;
                    pairs.push((near, far, free * room));
                }
            }
        }
        for (near, far, product) in pairs {
            let share = product / f64::max(room_for[near], offered_to[far]);
            ours[near].1 -= share;
            theirs[far].1 -= share;
            crossings.push(Crossing { from: ours[near].0, to: theirs[far].0, share });
        }
    }
    crossings
}
