//! Schedules and routes collectives on one fabric, under one draw of faults and hashes.

use std::borrow::Cow;
use std::sync::OnceLock;

use super::bottleneck::{Harms, SCALE_UP};
use super::curve::{Candidate, Curve, RoutedPhase};
use super::floor::Cuts;
use super::network::{Layer, Network};
use super::request::{Algorithm, Library, Routing};
use super::results::{Flow, Hop};
use super::route::{Adaptive, Ecmp, HashedFlow, Loads, TooLarge};
use super::schedule::{Phase, Scheduler, Teams, Unfit};
use super::setting::{ASSUMED, Setting};
use super::timing::Strain;
use super::workers::{self, Workers};
use crate::diagnostic::Diagnostic;
use crate::model::{Collective, Groups};
use crate::topology::{DeviceId, FaultMask};

pub const UNFIT: &str = "estimate::algorithm";
pub const TRY_AUTO: &str = "`--algorithm auto` takes the fastest that can";
/// No other algorithm is worth routing once one is within this factor of the floor.
const AT_THE_FLOOR: f64 = 1.01;

pub struct Estimator<'a> {
    setting: &'a Setting<'a>,
    network: Network<'a>,
    seed: u64,
    cuts: Cuts,
    /// Each pair is for the scale-up links and then the fabric. Routers are built on first use.
    harms: [Harms; 2],
    adaptive: [OnceLock<Adaptive>; 2],
    ecmp: OnceLock<Ecmp>,
}

/// A curve, with what the user should know of it.
pub struct Routed {
    pub curve: Curve,
    pub notes: Vec<Diagnostic>,
    /// Whether it is of the algorithm that was asked for.
    pub is_as_asked: bool,
}

impl<'a> Estimator<'a> {
    pub fn new(setting: &'a Setting, faults: Cow<'a, FaultMask>, seed: u64) -> Self {
        let mut network = Network::new(setting.topology, faults, setting.grids);
        if setting.library != Library::Ideal && !network.fabric.faults.is_empty() {
            network.overlook_slow_nics();
        }
        let (cuts, harms) =
            (Cuts::new(&network), [&network.inside, &network.fabric].map(Harms::new));
        Self {
            setting,
            network,
            seed,
            cuts,
            harms,
            adaptive: Default::default(),
            ecmp: OnceLock::new(),
        }
    }

    /// An algorithm that does not fit is replaced by the fastest that does.
    pub fn route(
        &self,
        collective: Collective,
        groups: Groups,
        asked: Option<Algorithm>,
        workers: &dyn Workers,
    ) -> Result<Routed, Diagnostic> {
        let Setting { topology, ranks, library, routing, clock, reducers, .. } = *self.setting;
        let teams = Teams::new(&self.network, groups, ranks);
        let what = format!("{} with {groups}", collective.word());
        let floor = self.cuts.floor(&teams, collective, reducers);
        let mut notes = Vec::new();
        let mut candidates = Vec::new();
        match asked
            .map(|algorithm| (algorithm, self.candidate(&teams, collective, algorithm, workers)))
        {
            Some((_, Ok(candidate))) => candidates.push(candidate),
            Some((_, Err(Unfit::TooLarge))) => return Err(self.too_large(&what)),
            Some((algorithm, Err(Unfit::Needs(needed)))) => {
                let message =
                    format!("`{}` cannot run {what}: it needs {needed}", algorithm.word());
                notes.push(Diagnostic::warning(UNFIT, message).help(TRY_AUTO));
            }
            None => {}
        }
        let is_as_asked = notes.is_empty();
        if candidates.is_empty() {
            for (algorithm, tried) in self.try_all(&teams, collective, floor, workers) {
                if let Err(Unfit::TooLarge) = tried {
                    let message =
                        format!("`{}` is too large to route for {what}", algorithm.word());
                    notes.push(
                        Diagnostic::note(ASSUMED, message)
                            .help("it may be faster than the one shown"),
                    );
                }
                candidates.extend(tried);
            }
        }
        if candidates.is_empty() {
            return Err(self.too_large(&what));
        }
        if self.adaptive[1].get().is_some_and(Adaptive::has_hubs) {
            let message = "ranks with the same cables to the same switches are routed as one";
            notes.push(
                Diagnostic::note(ASSUMED, message)
                    .help("that is exact where they send alike, and else may be a little fast"),
            );
        }
        let curve = Curve {
            fabric: topology.name.clone(),
            collective,
            groups,
            ranks,
            cut_off: teams.cut_off,
            members: teams.largest(),
            library,
            routing,
            clock,
            has_detours: topology.structure().takes_detours,
            floor,
            candidates,
        };
        Ok(Routed { curve, notes, is_as_asked })
    }

    /// Those that the library chooses among.
    fn try_all(
        &self,
        teams: &Teams,
        collective: Collective,
        floor: f64,
        workers: &dyn Workers,
    ) -> Vec<(Algorithm, Result<Candidate, Unfit>)> {
        use Algorithm::*;
        let library = self.setting.library;
        let offered: &[Algorithm] = match library {
            _ if collective == Collective::AllToAll => &[Direct],
            Library::Ideal => &[Ring, Tree, Hierarchical, InSwitch, Dimensions],
            Library::Nccl => &[Ring, Tree, InSwitch],
            Library::Simai => &[Ring],
        };
        let attempt =
            |algorithm| (algorithm, self.candidate(teams, collective, algorithm, workers));
        let mut tried = workers::map(workers, offered.len(), |nth| attempt(offered[nth]));
        let has_islands = self.network.islands() < self.network.fabric.ranks();
        let may_gain_by_pxn = match &tried[0] {
            (_, Err(_)) => true,
            (Direct, Ok(direct)) if library != Library::Simai && has_islands => {
                direct.phases[0].strains[1].peak > floor * AT_THE_FLOOR
            }
            _ => false,
        };
        tried.extend(may_gain_by_pxn.then(|| attempt(Pxn)));
        tried
    }

    fn phases(
        &self,
        teams: &Teams,
        collective: Collective,
        algorithm: Algorithm,
    ) -> Result<Vec<Phase>, Unfit> {
        let mut scheduler = Scheduler::new(&self.network, teams, collective, self.setting.reducers);
        match self.setting.library {
            Library::Simai => scheduler.simai_phases(algorithm),
            _ => scheduler.phases(algorithm),
        }
    }

    fn candidate(
        &self,
        teams: &Teams,
        collective: Collective,
        algorithm: Algorithm,
        workers: &dyn Workers,
    ) -> Result<Candidate, Unfit> {
        let phases = self.phases(teams, collective, algorithm)?;
        workers.begin(&format!("routing {} by {}", collective.word(), algorithm.word()));
        let phases = phases.iter().map(|phase| self.route_phase(phase, workers));
        let phases = phases.collect::<Result<_, _>>().map_err(|TooLarge| Unfit::TooLarge)?;
        Ok(Candidate { algorithm, phases })
    }

    fn route_phase(&self, phase: &Phase, workers: &dyn Workers) -> Result<RoutedPhase, TooLarge> {
        let Network { inside, fabric, island_of, .. } = &self.network;
        let mut routed = RoutedPhase { steps: phase.steps, ..RoutedPhase::default() };
        for (nth, (layer, traffic)) in
            [(inside, &phase.inside), (fabric, &phase.fabric)].into_iter().enumerate()
        {
            let loads = match (nth, self.setting.routing) {
                _ if traffic.is_empty() => Loads::default(),
                (1, Routing::Ecmp) => self.ecmp().route(layer, traffic, island_of, workers)?,
                (_, routing) => {
                    let may_detour = nth == 1
                        && routing == Routing::Adaptive
                        && layer.topology.structure().takes_detours;
                    let router =
                        self.adaptive[nth].get_or_init(|| Adaptive::new(layer, may_detour));
                    router.route(layer, traffic, (nth == 1).then_some(island_of), workers)?
                }
            };
            routed.strains[nth] = Strain {
                peak: loads.peak,
                latency: if phase.steps.goes_round {
                    loads.mean_latency
                } else {
                    loads.longest_latency
                },
                store_and_forward: loads.store_and_forward,
            };
            routed.unproven_above[nth] = loads.unproven_above;
            routed.bottlenecks[nth] = self.harms[nth].bottleneck(layer, &loads);
            routed.tiers[nth] = tier_peaks(layer, &loads);
            routed.detoured += loads.detoured;
        }
        Ok(routed)
    }

    fn ecmp(&self) -> &Ecmp {
        self.ecmp.get_or_init(|| Ecmp::new(&self.network.fabric, self.seed))
    }

    /// The fabric's flows under `ecmp`.
    pub fn flows(
        &self,
        collective: Collective,
        groups: Groups,
        algorithm: Algorithm,
    ) -> Result<Vec<Flow>, Diagnostic> {
        let Network { fabric, island_of, .. } = &self.network;
        let too_large = || self.too_large(&format!("a list of the flows of {}", collective.word()));
        let teams = Teams::new(&self.network, groups, self.setting.ranks);
        let phases = self.phases(&teams, collective, algorithm).map_err(|unfit| match unfit {
            Unfit::Needs(needed) => {
                Diagnostic::error(UNFIT, format!("`{}` needs {needed}", algorithm.word()))
            }
            Unfit::TooLarge => too_large(),
        })?;
        let hop = |(arc, cable): (u32, u32)| {
            let wire = &fabric.wires[arc as usize / 2];
            Hop {
                ends: [arc % 2, 1 - arc % 2].map(|side| DeviceId(wire.ends[side as usize])),
                cable: u64::from(arc / 2) << 32 | u64::from(cable),
                bytes_per_second: wire.rate / f64::from(wire.cables),
            }
        };
        let mut flows = Vec::new();
        for (phase, Phase { fabric: traffic, .. }) in phases.iter().enumerate() {
            let hashed =
                self.ecmp().flows(fabric, traffic, island_of).map_err(|TooLarge| too_large())?;
            flows.extend(hashed.into_iter().map(|HashedFlow { ends, bytes, path }| Flow {
                phase,
                ends: ends.map(DeviceId),
                share: bytes,
                path: path.into_iter().map(hop).collect(),
            }));
        }
        Ok(flows)
    }

    fn too_large(&self, what: &str) -> Diagnostic {
        let other =
            if self.setting.routing == Routing::Ecmp { ", or `--routing adaptive`" } else { "" };
        Diagnostic::error("limit::size", format!("{what} is too large to route on this fabric"))
            .help(format!("use smaller groups or fewer `--ranks`{other}"))
    }
}

fn tier_peaks(layer: &Layer, loads: &Loads) -> Vec<(String, f64)> {
    let tiers = layer.topology.tiers();
    let mut peaks: Vec<Option<f32>> = vec![None; tiers.len() + 1];
    for (nth, wire) in layer.wires.iter().enumerate() {
        let peak = peaks[layer.tier(wire).unwrap_or(tiers.len())].get_or_insert(0.0);
        loads.busy.iter().skip(2 * nth).take(2).for_each(|&busy| *peak = peak.max(busy));
    }
    let names = tiers.iter().map(|tier| tier.name.as_str()).chain([SCALE_UP]);
    names.zip(peaks).filter_map(|(name, peak)| Some((name.to_owned(), peak?.into()))).collect()
}
