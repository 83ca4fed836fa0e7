//! Rings, one for each NIC of an island, and the hierarchical algorithm that is built of them.

use super::teams::Team;
use super::{Phase, Scheduler, Steps, Unfit};
use crate::model::Collective;

/// From each party to the next. There are none for a team in one island.
pub fn ring_hops<'a>(team: &Team<'a>) -> impl Iterator<Item = [&'a [u32]; 2]> {
    let islands = team.parties.len();
    let hops = if islands > 1 { islands } else { 0 };
    (0..hops).map(move |nth| [team.parties[nth], team.parties[(nth + 1) % islands]])
}

impl Scheduler<'_> {
    /// Each ring enters an island at one member, passes all the others, and leaves on its rail.
    pub(super) fn ring(&mut self) -> Phase {
        let (mut phase, laps) = (Phase::default(), self.laps());
        for team in self.teams.iter(self.network) {
            let (size, islands) = (team.size(), team.parties.len());
            let bytes = laps * (size - 1.0) / size;
            let bridges = Vec::from_iter(ring_hops(&team).map(|[from, to]| self.bridge(from, to)));
            for (nth, &party) in team.parties.iter().enumerate() {
                let (mut entering, mut leaving) = (vec![0.0; party.len()], vec![0.0; party.len()]);
                if islands > 1 {
                    let next = team.parties[(nth + 1) % islands];
                    self.cross(&mut phase, party, next, &bridges[nth], bytes);
                    for crossing in &bridges[nth] {
                        if let Ok(at) = party.binary_search(&crossing.from) {
                            leaving[at] += crossing.share;
                        }
                    }
                    for crossing in &bridges[(nth + islands - 1) % islands] {
                        if let Ok(at) = party.binary_search(&crossing.to) {
                            entering[at] += crossing.share;
                        }
                    }
                }
                // A ring that ends at one member and starts at the next leaves out the hop between.
                // Rings that a fault moves to another NIC are not counted on to spare its hop.
                let even = 1.0 / party.len() as f64;
                let passed = |at: usize| {
                    bytes * (1.0 - leaving[at].min(entering[(at + 1) % party.len()]).min(even))
                };
                self.circuits.pass_round(self.network, party, passed, &mut phase.inside);
            }
            let crossings = islands as f64 - 1.0;
            phase.steps.raise_to(Steps {
                inside: laps * (size - 1.0 - crossings),
                fabric: laps * crossings,
                depth: crossings.min(1.0),
                copied: 1.0 / size,
                ..Steps::round()
            });
        }
        phase
    }

    /// Scatters the sums inside each island, runs a ring along each rail, and gathers inside again.
    pub(super) fn hierarchical(&mut self) -> Result<Vec<Phase>, Unfit> {
        let has_levels = |team: Team| team.parties.len() > 1 && team.largest_party() > 1.0;
        if !self.teams.iter(self.network).any(has_levels) {
            return Err(Unfit::Needs(
                "groups with several ranks in each of several scale-up domains",
            ));
        }
        let across = self.along_the_rails();
        Ok(match self.collective {
            Collective::ReduceScatter => vec![self.within_islands(), across],
            Collective::AllGather => vec![across, self.within_islands()],
            _ => vec![self.within_islands(), across, self.within_islands()],
        })
    }

    fn within_islands(&mut self) -> Phase {
        let mut phase = Phase::default();
        for team in self.teams.iter(self.network) {
            for party in &team.parties {
                let bytes = 1.0 - 1.0 / party.len() as f64;
                self.circuits.pass_round(self.network, party, |_| bytes, &mut phase.inside);
            }
            let inside = team.largest_party() - 1.0;
            phase.steps.raise_to(Steps { inside, ..Steps::round() });
        }
        phase
    }

    fn along_the_rails(&self) -> Phase {
        let mut phase = Phase::default();
        for team in self.teams.iter(self.network) {
            let islands = team.parties.len();
            for [from, to] in ring_hops(&team) {
                let bytes = match self.collective {
                    Collective::ReduceScatter => 1.0 - from.len() as f64 / team.size(),
                    Collective::AllGather => 1.0 - to.len() as f64 / team.size(),
                    _ => 2.0 - 2.0 / islands as f64,
                };
                self.pass(&mut phase, from, to, bytes);
            }
            let fabric = self.laps() * (islands as f64 - 1.0);
            let copied = 1.0 / team.size();
            phase.steps.raise_to(Steps { fabric, depth: 1.0, copied, ..Steps::round() });
        }
        phase
    }
}
