//! Data that passes from member to member inside an island.
//!
//! Through switches, one ring uses every link. Where accelerators are wired to each other, a
//! library lays several rings or trees, which together reach the rate of the narrowest cut.

use foldhash::HashMap;

use crate::estimate::network::Network;
use crate::estimate::traffic::Traffic;
use crate::limits;

/// Two members by their places in the party, and the bytes per second between them.
type Pair = (usize, usize, u64);

/// Remembers the narrowest cut of each wiring, since most islands are alike.
#[derive(Default)]
pub struct Circuits(HashMap<(usize, Vec<Pair>), f64>);

impl Circuits {
    /// Each member passes `bytes(nth)` on to the next.
    pub fn pass_round(
        &mut self,
        network: &Network,
        party: &[u32],
        bytes: impl Fn(usize) -> f64,
        out: &mut Traffic,
    ) {
        if party.len() > 1 && !network.is_switched(party[0]) {
            let pairs = linked_pairs(network, party);
            let key = (party.len(), pairs.clone());
            let cut = *self.0.entry(key).or_insert_with(|| narrowest_cut(party.len(), &pairs));
            if cut > 0.0 {
                let mean = (0..party.len()).map(bytes).sum::<f64>() / party.len() as f64;
                for (a, b, rate) in pairs {
                    out.send(party[a], party[b], mean * rate as f64 / cut);
                    out.send(party[b], party[a], mean * rate as f64 / cut);
                }
                return;
            }
        }
        let mut order = Vec::from_iter(0..party.len());
        // Over PCIe, a library finds the ring that passes each switch and each CPU once.
        let of_first = network.inside.cable_groups_from(party[0]);
        if of_first.iter().any(|cable_group| cable_group.is_pcie) {
            order.sort_by_key(|&nth| {
                let rank = party[nth];
                (network.host(rank).start, network.pcie_of(rank).place(network.gate(rank).rail))
            });
        }
        for (at, &nth) in order.iter().enumerate() {
            out.send(party[nth], party[order[(at + 1) % order.len()]], bytes(nth));
        }
    }
}

fn linked_pairs(network: &Network, party: &[u32]) -> Vec<Pair> {
    let from = |(nth, &rank): (usize, &u32)| {
        let cable_groups = network.inside.cable_groups_from(rank).iter();
        cable_groups.filter_map(move |cable_group| {
            Some((nth, party.binary_search(&cable_group.ends[1]).ok()?, cable_group.rate as u64))
        })
    };
    party.iter().enumerate().flat_map(from).collect()
}

/// By Stoer and Wagner's method. An island too large for that is a grid, whose narrowest cut is
/// round one chip.
fn narrowest_cut(members: usize, pairs: &[Pair]) -> f64 {
    if members > limits::DIRECT_DOMAIN as usize {
        let mut rates = vec![0; members];
        pairs
            .iter()
            .for_each(|&(a, b, rate)| [a, b].into_iter().for_each(|end| rates[end] += rate));
        return rates.into_iter().min().unwrap_or(0) as f64;
    }
    let mut rates = vec![vec![0; members]; members];
    for &(a, b, rate) in pairs {
        rates[a][b] += rate;
        rates[b][a] += rate;
    }
    let (mut left, mut narrowest) = (Vec::from_iter(0..members), u64::MAX);
    while left.len() > 1 {
        // Orders the members so that each is the one most tightly joined to those before it.
        let mut joined = vec![0; members];
        for place in 1..left.len() {
            left[place..]
                .iter()
                .for_each(|&member| joined[member] += rates[member][left[place - 1]]);
            let next = (place..left.len()).max_by_key(|&nth| joined[left[nth]]).unwrap_or(place);
            left.swap(place, next);
        }
        let (last, before) = (left[left.len() - 1], left[left.len() - 2]);
        narrowest = narrowest.min(joined[last]);
        left.pop();
        for &other in &left {
            rates[before][other] += rates[last][other];
            rates[other][before] = rates[before][other];
        }
    }
    narrowest as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_narrowest_cut_is_the_least_of_all_cuts() {
        let mut random = oorandom::Rand32::new(1);
        for members in (2..9).cycle().take(200) {
            let all = (0..members).flat_map(|a| (a + 1..members).map(move |b| (a, b)));
            let pairs: Vec<Pair> =
                all.map(|(a, b)| (a, b, random.rand_range(0..4).into())).collect();
            let across = |side: u32| {
                let crosses = |pair: &&Pair| (side >> pair.0 ^ side >> pair.1) & 1 == 1;
                pairs.iter().filter(crosses).map(|pair| pair.2).sum::<u64>()
            };
            let least = (1..1 << (members - 1)).map(across).min().unwrap();
            assert_eq!(narrowest_cut(members, &pairs), least as f64, "{pairs:?}");
        }
    }
}
