//! The NICs by which one party sends to another.

use super::Phase;
use crate::estimate::network::Network;

/// One pair of ranks whose NICs carry a share of what two parties exchange.
#[derive(Clone, Copy)]
pub struct Crossing {
    pub from: u32,
    pub to: u32,
    pub share: f64,
}

/// Pairs the parties' own NICs, and if none has a path to another, all those of their islands.
pub fn bridge(network: &Network, from: &[u32], to: &[u32]) -> Vec<Crossing> {
    let mut crossings = pair_up(network, from, to);
    if crossings.is_empty() {
        crossings = pair_up(network, network.neighbours(from[0]), network.neighbours(to[0]));
    }
    let total: f64 = crossings.iter().map(|crossing| crossing.share).sum();
    crossings.iter_mut().for_each(|crossing| crossing.share /= total);
    crossings
}

/// Fills the NICs of both sides, along the rails first. Each share is still a rate.
fn pair_up(network: &Network, from: &[u32], to: &[u32]) -> Vec<Crossing> {
    let rates = |ranks: &[u32]| Vec::from_iter(ranks.iter().map(|&rank| network.gate(rank).rate));
    let (mut free, mut crossings) = ([rates(from), rates(to)], Vec::new());
    let mut pair = |free: &mut [Vec<u64>; 2], a: usize, b: usize, keeps_rail: bool| {
        let (rate, ours, theirs) =
            (free[0][a].min(free[1][b]), network.gate(from[a]), network.gate(to[b]));
        if rate > 0
            && (!keeps_rail || ours.rail == theirs.rail)
            && network.meet(ours.pieces, theirs.pieces)
        {
            free[0][a] -= rate;
            free[1][b] -= rate;
            crossings.push(Crossing { from: from[a], to: to[b], share: rate as f64 });
        }
    };
    (0..from.len().min(to.len())).for_each(|nth| pair(&mut free, nth, nth, true));
    for keeps_rail in [true, false] {
        let [ours, theirs] =
            free.each_ref().map(|own| Vec::from_iter((0..own.len()).filter(|&n| own[n] > 0)));
        for &a in &ours {
            theirs.iter().for_each(|&b| pair(&mut free, a, b, keeps_rail));
        }
    }
    crossings
}

impl Phase {
    /// Sends `bytes` from one party to another, with the hops to and from NICs that are not theirs.
    pub(super) fn cross(&mut self, from: &[u32], to: &[u32], crossings: &[Crossing], bytes: f64) {
        for (nth, crossing) in crossings.iter().enumerate() {
            let bytes = bytes * crossing.share;
            self.fabric.send(crossing.from, crossing.to, bytes);
            if from.binary_search(&crossing.from).is_err() {
                self.inside.send(from[nth % from.len()], crossing.from, bytes);
            }
            if to.binary_search(&crossing.to).is_err() {
                self.inside.send(crossing.to, to[nth % to.len()], bytes);
            }
        }
    }
}
