//! Rings, one for each NIC of an island, and the hierarchical algorithm that is built of them.

use super::bridge::Crossing;
use super::teams::Team;
use super::{Phase, Scheduler, Steps, Unfit};
use crate::model::Collective;

impl Scheduler<'_> {
    /// Each ring enters an island at one member, passes all the others, and leaves on its rail.
    pub(super) fn ring(&mut self) -> Phase {
        let (mut phase, laps) = (Phase::default(), self.laps());
        for team in self.teams.iter(self.network) {
            let (size, islands) = (team.size(), team.parties.len());
            let bytes = laps * (size - 1.0) / size;
            let bridges = self.bridges_round(&team);
            for (nth, &party) in team.parties.iter().enumerate() {
                let (mut entering, mut leaving) = (vec![0.0; party.len()], vec![0.0; party.len()]);
                if islands > 1 {
                    self.cross(
                        &mut phase,
                        party,
                        team.parties[(nth + 1) % islands],
                        &bridges[nth],
                        bytes,
                    );
                    let add = |shares: &mut [f64], rank: u32, share: f64| {
                        party.binary_search(&rank).into_iter().for_each(|at| shares[at] += share);
                    };
                    bridges[nth]
                        .iter()
                        .for_each(|crossing| add(&mut leaving, crossing.from, crossing.share));
                    let before = &bridges[(nth + islands - 1) % islands];
                    before
                        .iter()
                        .for_each(|crossing| add(&mut entering, crossing.to, crossing.share));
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
                goes_round: true,
                ..Steps::default()
            });
        }
        phase
    }

    /// From each party to the next. Empty for a team in one island.
    pub(super) fn bridges_round(&self, team: &Team) -> Vec<Vec<Crossing>> {
        let (parties, islands) = (&team.parties, team.parties.len());
        if islands <= 1 {
            return Vec::new();
        }
        let to_next = |nth: usize| self.bridge(parties[nth], parties[(nth + 1) % islands]);
        (0..islands).map(to_next).collect()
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
            phase.steps.raise_to(Steps { inside, goes_round: true, ..Steps::default() });
        }
        phase
    }

    fn along_the_rails(&self) -> Phase {
        let mut phase = Phase::default();
        for team in self.teams.iter(self.network) {
            let (parties, islands) = (&team.parties, team.parties.len());
            for (nth, crossings) in self.bridges_round(&team).iter().enumerate() {
                let (from, to) = (parties[nth], parties[(nth + 1) % islands]);
                let bytes = match self.collective {
                    Collective::ReduceScatter => 1.0 - from.len() as f64 / team.size(),
                    Collective::AllGather => 1.0 - to.len() as f64 / team.size(),
                    _ => 2.0 - 2.0 / islands as f64,
                };
                self.cross(&mut phase, from, to, crossings, bytes);
            }
            let fabric = self.laps() * (islands as f64 - 1.0);
            let copied = 1.0 / team.size();
            phase.steps.raise_to(Steps {
                fabric,
                depth: 1.0,
                copied,
                goes_round: true,
                ..Steps::default()
            });
        }
        phase
    }
}
