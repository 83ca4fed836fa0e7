//! SimAI's rings. Ring j enters each server at its GPU j and leaves from the one before, so
//! without PXN every hop between servers changes rail. Inside, rings go in the order of the ranks.

use super::{Phase, Scheduler, Steps, Unfit};
use crate::estimate::request::Algorithm;
use crate::model::Collective;

impl Scheduler<'_> {
    /// `Pxn` is the ring under `AS_PXN_ENABLE`, and `InSwitch` that under `AS_NVLS_ENABLE`.
    pub fn simai_phases(&mut self, algorithm: Algorithm) -> Result<Vec<Phase>, Unfit> {
        match (algorithm, self.collective) {
            (Algorithm::Direct | Algorithm::InSwitch, _)
            | (Algorithm::Pxn, Collective::AllToAll) => self.phases(algorithm),
            (_, Collective::AllToAll) => Err(Unfit::Needs("a collective other than all-to-all")),
            (Algorithm::Ring, _) => Ok(vec![self.simai_ring(false)?]),
            (Algorithm::Pxn, _) => Ok(vec![self.simai_ring(true)?]),
            _ => Err(Unfit::Needs("another `--library` than simai")),
        }
    }

    fn simai_ring(&self, keeps_rails: bool) -> Result<Phase, Unfit> {
        let (network, mut phase) = (self.network, Phase::default());
        for team in self.teams.iter(network) {
            let (hops, islands) = (self.laps() * (team.size() - 1.0), team.parties.len());
            let bytes = hops / team.size();
            for (nth, &party) in team.parties.iter().enumerate() {
                let (next, rings) = (team.parties[(nth + 1) % islands], party.len());
                let is_whole = islands == 1 || keeps_rails;
                let passed = if is_whole { bytes } else { bytes * (1.0 - 1.0 / rings as f64) };
                (0..rings)
                    .for_each(|at| phase.inside.send(party[at], party[(at + 1) % rings], passed));
                if islands == 1 {
                    continue;
                }
                if keeps_rails {
                    self.pass(&mut phase, party, next, bytes);
                    continue;
                }
                for ring in 0..rings {
                    let (from, to) = (party[(ring + rings - 1) % rings], next[ring % next.len()]);
                    let gates = [from, to].map(|rank| self.gate(rank));
                    let has_spines = network.fabric.topology.tiers().len() > 1;
                    let is_harmed = has_spines && !network.fabric.faults.is_empty()
                        || gates.iter().any(|gate| gate.lost > 0);
                    if !is_harmed && !network.meet(gates[0].pieces, gates[1].pieces) {
                        return Err(Unfit::Needs("a fabric that joins the rails"));
                    }
                    self.pass(&mut phase, &[from], &[to], bytes / rings as f64);
                }
            }
            let fabric = if islands > 1 { hops * islands as f64 / team.size() } else { 0.0 };
            let inside = hops - fabric;
            phase.steps.raise_to(Steps { inside, fabric, ..Steps::round() });
        }
        Ok(phase)
    }
}
