//! A collective that is scheduled and routed, and so has a time at any size.

use indexmap::IndexMap;

use super::bottleneck::Suspect;
use super::kinds::{ByLink, LinkKind};
use super::request::{Algorithm, Library};
use super::results::{Bottleneck, Estimate};
use super::schedule::Steps;
use super::timing::{Clock, LinkTimes, Time};
use crate::diagnostic::Diagnostic;
use crate::model::{Collective, Groups, Order, Overheads, Routing};

/// One pattern on one fabric, with each algorithm that was tried.
#[derive(Clone)]
pub struct Curve {
    pub(super) fabric: String,
    pub(super) collective: Collective,
    pub(super) groups: Groups,
    pub(super) ranks: u32,
    pub(super) order: Order,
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
    /// The same with fewer faults.
    pub(super) milder: Vec<(Mended, Vec<Candidate>)>,
    pub(super) harmed_switch: Option<Bottleneck>,
}

/// Which faults a milder network lacks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mended {
    /// Every cable at a rank, be it a NIC's or a scale-up link.
    Ranks,
    /// Those and the cables between switches.
    All,
    /// Some of those at ranks.
    Some,
}

#[derive(Clone)]
pub struct Candidate {
    pub algorithm: Algorithm,
    pub phases: Vec<RoutedPhase>,
}

#[derive(Clone)]
pub struct RoutedPhase {
    pub steps: Steps,
    pub links: ByLink<Loaded>,
    pub notes: Vec<Diagnostic>,
}

/// What a phase does to one kind of link.
#[derive(Clone, Default)]
pub struct Loaded {
    pub times: LinkTimes,
    /// The least that the peak could be balanced to, where that is not settled.
    pub unproven_above: Option<f64>,
    pub bottleneck: Option<Bottleneck>,
    pub is_harmed: bool,
    /// Where the busiest links are whole: the harmed ones that may have made them so busy.
    pub suspect: Option<Suspect>,
    /// The peak of each tier.
    pub tiers: Vec<(String, f64)>,
    pub detoured: f64,
}

impl Candidate {
    fn times(&self, clock: &Clock, bytes: u64) -> impl Iterator<Item = (&RoutedPhase, Time)> {
        self.phases.iter().map(move |phase| {
            let link_times = phase.links.map(|links| links.times);
            (phase, clock.time(self.algorithm, &phase.steps, link_times, bytes as f64))
        })
    }

    /// What its first phase does to the fabric.
    pub fn first_on_fabric(&self) -> &Loaded {
        &self.phases[0].links.fabric
    }

    /// What its busiest links take.
    pub fn seconds_per_byte(&self, clock: &Clock) -> f64 {
        self.times(clock, 1).map(|(_, time)| time.transfer()).sum()
    }

    pub fn is_paced_by_the_fabric(&self, clock: &Clock) -> bool {
        self.times(clock, 1).all(|(_, time)| time.transfers.fabric >= time.transfer())
    }

    pub fn seconds(&self, clock: &Clock, bytes: u64) -> f64 {
        clock.launch() + self.times(clock, bytes).map(|(_, time)| time.total()).sum::<f64>()
    }

    /// With every peak at the least that it could be, if that is clearly less.
    fn at_least(&self, clock: &Clock, bytes: u64) -> Option<f64> {
        const WORTH_SAYING: f64 = 0.97;
        let mut best = self.clone();
        for phase in &mut best.phases {
            let ByLink { inside, fabric, host } = &mut phase.links;
            for links in [inside, fabric, host] {
                links.times.peak = links.unproven_above.unwrap_or(links.times.peak);
            }
        }
        Some(best.seconds(clock, bytes))
            .filter(|&least| least < WORTH_SAYING * self.seconds(clock, bytes))
    }
}

/// Of two that are as fast but for rounding, the first.
fn fastest<'a>(
    candidates: &'a [Candidate],
    clock: &Clock,
    bytes: u64,
) -> Option<(&'a Candidate, f64)> {
    let timed = candidates.iter().map(|candidate| (candidate, candidate.seconds(clock, bytes)));
    timed.reduce(|best, next| if next.1 < best.1 * (1.0 - ROUNDING) { next } else { best })
}

impl Curve {
    /// The estimate for a rank's whole buffer of so many bytes.
    pub fn at(&self, bytes: u64) -> Estimate {
        let (best, seconds) = self.chosen(&self.clock, bytes);
        let times: Vec<_> = best.times(&self.clock, bytes).collect();
        let latency_seconds =
            self.clock.launch() + times.iter().map(|(_, time)| time.latency).sum::<f64>();
        let mut bottleneck = self.bottleneck(&times, seconds, bytes).unwrap_or_default();
        if self.members < 2 {
            bottleneck.description = "none: no two ranks of a group have a path".to_owned();
        } else if latency_seconds > seconds / 2.0 {
            bottleneck.description = format!("latency, then {}", bottleneck.description);
        }
        let bus_bytes = bytes as f64 * self.collective.bus_factor(self.members);
        let detoured =
            best.phases.iter().map(|phase| phase.links.fabric.detoured).fold(0.0, f64::max);
        Estimate {
            fabric: self.fabric.clone(),
            name: None,
            collective: self.collective,
            bytes,
            ranks: self.ranks,
            order: self.order,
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
        self.chosen(&Clock::Nccl(*overheads), bytes).1
    }

    fn chosen(&self, clock: &Clock, bytes: u64) -> (&Candidate, f64) {
        let mut chosen = fastest(&self.candidates, clock, bytes).expect("a curve has a candidate");
        for (_, candidates) in &self.milder {
            let milder = fastest(candidates, clock, bytes);
            chosen =
                milder.filter(|milder| milder.1 > chosen.1 * (1.0 + ROUNDING)).unwrap_or(chosen);
        }
        chosen
    }

    /// The busiest links, or the harmed ones that have made them so busy.
    fn bottleneck(
        &self,
        times: &[(&RoutedPhase, Time)],
        seconds: f64,
        bytes: u64,
    ) -> Option<Bottleneck> {
        let (phase, time) =
            times.iter().max_by(|(_, a), (_, b)| a.transfer().total_cmp(&b.transfer()))?;
        let is_slowest =
            |&kind: &LinkKind| time.transfers[kind] >= time.transfer() * (1.0 - ROUNDING);
        let kinds = [LinkKind::Fabric, LinkKind::Inside, LinkKind::Host];
        let links = &phase.links[kinds.into_iter().find(is_slowest)?];
        let gains_by = |mended: Mended| {
            let (_, candidates) = self.milder.iter().find(|(known, _)| *known == mended)?;
            Some(seconds > fastest(candidates, &self.clock, bytes)?.1 * NOTICEABLE)
        };
        if let Some(suspect) = &links.suspect
            && gains_by(Mended::Ranks).unwrap_or(suspect.is_near)
        {
            return Some(suspect.bottleneck.clone());
        }
        if !links.is_harmed && gains_by(Mended::All) == Some(true) {
            return self.harmed_switch.clone();
        }
        links.bottleneck.clone()
    }
}

const ROUNDING: f64 = 1e-5;
const NOTICEABLE: f64 = 1.01;

fn tier_loads(times: &[(&RoutedPhase, Time)]) -> IndexMap<String, f64> {
    let transfer: f64 = times.iter().map(|(_, time)| time.transfer()).sum();
    let mut loads = IndexMap::new();
    for kind in [LinkKind::Host, LinkKind::Inside, LinkKind::Fabric] {
        for (phase, time) in times {
            let Loaded { tiers, times: link_times, .. } = &phase.links[kind];
            for (name, peak) in tiers {
                let busy =
                    if *peak > 0.0 { time.transfers[kind] * peak / link_times.peak } else { 0.0 };
                *loads.entry(name.clone()).or_insert(0.0) += busy / transfer.max(f64::MIN_POSITIVE);
            }
        }
    }
    loads.values_mut().for_each(|load: &mut f64| *load = (*load * 1e4).round() / 1e4);
    loads
}
