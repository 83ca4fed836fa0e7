//! NCCL's parallel aggregated trees, for all-gather and reduce-scatter with one rank in each island.
//!
//! Each rank's part travels down a binomial tree. The farthest peer comes first and gets one part,
//! and each that is half as far gets twice as many.

use super::{Phase, Scheduler, Steps, Unfit};
use crate::limits;
use crate::model::Collective;

impl Scheduler<'_> {
    pub(super) fn pat(&self) -> Result<Phase, Unfit> {
        let network = self.network;
        let island = |rank: u32| network.island_of[rank as usize];
        let is_apart = |ranks: &[u32]| ranks.windows(2).all(|two| island(two[0]) != island(two[1]));
        if network.fabric.ranks_forward || !self.teams.members().all(is_apart) {
            return Err(Unfit::Needs("switches, and groups with one rank in each scale-up domain"));
        }
        let rounds = |ranks: &[u32]| ranks.len().next_power_of_two().ilog2();
        let flows: u64 =
            self.teams.members().map(|ranks| ranks.len() as u64 * u64::from(rounds(ranks))).sum();
        if flows > limits::LISTED_FLOWS {
            return Err(Unfit::TooLarge);
        }
        let mut phase = Phase::default();
        for ranks in self.teams.members() {
            let size = ranks.len();
            for distance in (0..rounds(ranks)).map(|round| 1 << round) {
                // One for each rank whose distance from its root ends in this bit.
                let parts = (size - distance).div_ceil(2 * distance);
                for nth in 0..size {
                    let mut ends = [&ranks[nth..=nth], &ranks[(nth + distance) % size..][..1]];
                    if self.collective == Collective::ReduceScatter {
                        ends.reverse();
                    }
                    let [from, to] = ends;
                    self.pass(&mut phase, from, to, parts as f64 / size as f64);
                }
            }
            phase.steps.raise_to(Steps {
                fabric: rounds(ranks).into(),
                depth: 1.0,
                peers: size as f64 - 1.0,
                copied: 1.0 / size as f64,
                ..Steps::default()
            });
        }
        Ok(phase)
    }
}
