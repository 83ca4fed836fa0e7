//! A collective that is scheduled and routed, and so has a time at any size.

use indexmap::IndexMap;

use super::request::{Algorithm, Library, Routing};
use super::results::{Bottleneck, Estimate};
use super::schedule::Steps;
use super::timing::{Clock, Strain, Time};
use crate::model::{Collective, Groups, Overheads};

/// One pattern on one fabric, with each algorithm that was tried.
#[derive(Clone)]
pub struct Curve {
    pub(super) fabric: String,
    pub(super) collective: Collective,
    pub(super) groups: Groups,
    pub(super) ranks: u32,
    pub(super) cut_off: u32,
    /// The most members that any group has left.
    pub(super) members: usize,
    pub(super) library: Library,
    pub(super) routing: Routing,
    pub(super) clock: Clock,
    pub(super) has_detours: bool,
    /// Seconds for each byte.
    pub(super) floor: f64,
    /// Never empty.
    pub(super) candidates: Vec<Candidate>,
}

#[derive(Clone)]
pub struct Candidate {
    pub algorithm: Algorithm,
    pub phases: Vec<RoutedPhase>,
}

/// Each pair is for the scale-up links and then the fabric.
#[derive(Clone, Default)]
pub struct RoutedPhase {
    pub steps: Steps,
    pub strains: [Strain; 2],
    /// The least that each peak could be balanced to, where that is not settled.
    pub unproven_above: [Option<f64>; 2],
    pub bottlenecks: [Option<Bottleneck>; 2],
    /// The peak of each tier.
    pub tiers: [Vec<(String, f64)>; 2],
    pub detoured: f64,
}

impl Candidate {
    fn times(&self, clock: &Clock, bytes: u64) -> impl Iterator<Item = (&RoutedPhase, Time)> {
        self.phases.iter().map(move |own| {
            (own, clock.time(self.algorithm, &own.steps, own.strains, bytes as f64))
        })
    }

    fn seconds(&self, clock: &Clock, bytes: u64) -> f64 {
        clock.launch() + self.times(clock, bytes).map(|(_, time)| time.total()).sum::<f64>()
    }

    /// With every peak at the least that it could be, if that is clearly less.
    fn at_least(&self, clock: &Clock, bytes: u64) -> Option<f64> {
        const WORTH_SAYING: f64 = 0.97;
        let mut best = self.clone();
        for phase in &mut best.phases {
            for (strain, least) in phase.strains.iter_mut().zip(phase.unproven_above) {
                strain.peak = least.unwrap_or(strain.peak);
            }
        }
        Some(best.seconds(clock, bytes))
            .filter(|&least| least < WORTH_SAYING * self.seconds(clock, bytes))
    }
}

impl Curve {
    /// The estimate for a rank's whole buffer of so many bytes.
    pub fn at(&self, bytes: u64) -> Estimate {
        let (best, seconds) = self.fastest(&self.clock, bytes);
        let times: Vec<_> = best.times(&self.clock, bytes).collect();
        let latency_seconds =
            self.clock.launch() + times.iter().map(|own| own.1.latency).sum::<f64>();
        let longest = times.iter().max_by(|a, b| a.1.transfer().total_cmp(&b.1.transfer()));
        let at_longest = longest.and_then(|(phase, time)| {
            phase.bottlenecks[usize::from(time.transfers[1] >= time.transfers[0])].clone()
        });
        let mut bottleneck = at_longest.unwrap_or_default();
        if self.members < 2 {
            bottleneck.description = "none: no two ranks of a group have a path".to_owned();
        } else if latency_seconds > seconds / 2.0 {
            bottleneck.description = format!("latency, then {}", bottleneck.description);
        }
        let others = 1.0 - 1.0 / self.members as f64;
        let bus_bytes = bytes as f64
            * others
            * if self.collective == Collective::AllReduce { 2.0 } else { 1.0 };
        let detoured = best.phases.iter().map(|phase| phase.detoured).fold(0.0, f64::max);
        Estimate {
            fabric: self.fabric.clone(),
            collective: self.collective,
            bytes,
            ranks: self.ranks,
            group: self.groups.size,
            stride: self.groups.stride,
            repeat: 1,
            library: self.library,
            algorithm: best.algorithm,
            routing: self.routing,
            seconds,
            floor_seconds: match self.floor * bytes as f64 {
                // Loads are summed in single precision.
                floor if floor < seconds * (1.0 + ROUNDING) => floor.min(seconds),
                floor => floor,
            },
            latency_seconds,
            busbw_gbytes_per_second: if bus_bytes > 0.0 { bus_bytes / seconds / 1e9 } else { 0.0 },
            cut_off: self.cut_off,
            detoured: self.has_detours.then_some(detoured),
            at_least_seconds: best.at_least(&self.clock, bytes),
            bottleneck,
            tier_loads: tier_loads(&times),
            trials: None,
        }
    }

    /// The time under other overheads than the declared ones, for fitting them to measurements.
    pub fn seconds_with(&self, overheads: &Overheads, bytes: u64) -> f64 {
        self.fastest(&Clock::Library(*overheads), bytes).1
    }

    /// Of two that are as fast but for rounding, the first.
    fn fastest(&self, clock: &Clock, bytes: u64) -> (&Candidate, f64) {
        let timed = self.candidates.iter().map(|own| (own, own.seconds(clock, bytes)));
        let faster = |best: (_, f64), next: (_, f64)| {
            if next.1 < best.1 * (1.0 - ROUNDING) { next } else { best }
        };
        timed.reduce(faster).expect("a curve has a candidate")
    }
}

const ROUNDING: f64 = 1e-5;

fn tier_loads(times: &[(&RoutedPhase, Time)]) -> IndexMap<String, f64> {
    let transfer: f64 = times.iter().map(|(_, time)| time.transfer()).sum();
    let mut loads = IndexMap::new();
    for layer in 0..2 {
        for (phase, time) in times {
            for (name, peak) in &phase.tiers[layer] {
                let busy = if *peak > 0.0 {
                    time.transfers[layer] * peak / phase.strains[layer].peak
                } else {
                    0.0
                };
                *loads.entry(name.clone()).or_insert(0.0) += busy / transfer.max(f64::MIN_POSITIVE);
            }
        }
    }
    loads.values_mut().for_each(|load: &mut f64| *load = (*load * 1e4).round() / 1e4);
    loads
}
