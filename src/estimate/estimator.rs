//! Schedules and routes collectives on one fabric, under one draw of faults and hashes.

use std::borrow::Cow;
use std::sync::OnceLock;

use super::curve::{Candidate, Curve, Mended};
use super::floor::Cuts;
use super::milder::{self, Spill};
use super::network::Network;
use super::request::{Algorithm, Library};
use super::results::{Flow, Hop};
use super::route::{Goal, HashedFlow, TooLarge};
use super::router::{Hint, Router, Task};
use super::schedule::{Phase, Teams, Unfit};
use super::setting::{ASSUMED, Setting};
use super::timing::FABRIC;
use super::workers::{self, Alone, Workers};
use crate::diagnostic::Diagnostic;
use crate::model::{Collective, Groups, Routing};
use crate::topology::{DeviceId, FaultMask};

pub const UNFIT: &str = "estimate::algorithm";
pub const TRY_AUTO: &str = "`--algorithm auto` takes the fastest that can";
/// No other algorithm is worth routing once one is within this factor of the floor.
const AT_THE_FLOOR: f64 = 1.005;
/// A ring whose latency is so many times the floor is unlikely to be the fastest.
const LONG_RING: f64 = 2.0;

pub struct Estimator<'a> {
    setting: &'a Setting<'a>,
    router: Router<'a>,
    seed: u64,
    milder: Vec<Milder<'a>>,
    /// By node, where ranks' cables are harmed: the rates with those mended.
    sound_rates: Vec<f64>,
    /// Where a fabric is too large to route twice without need.
    spill: Option<Spill>,
    cuts: Cuts,
}

struct Milder<'a> {
    mended: Mended,
    faults: FaultMask,
    /// Built on first use.
    router: OnceLock<Router<'a>>,
}

type Attempt = (Algorithm, Result<Candidate, Unfit>);

/// A curve, with what the user should know of it.
pub struct Routed {
    pub curve: Curve,
    pub notes: Vec<Diagnostic>,
    /// Whether it is of the algorithm that was asked for.
    pub is_as_asked: bool,
}

impl<'a> Estimator<'a> {
    pub fn new(setting: &'a Setting, faults: Cow<'a, FaultMask>, seed: u64) -> Self {
        let Setting { topology, grids, .. } = *setting;
        let mut masks = milder::masks(topology, &faults);
        let mut network = Network::new(topology, faults, grids);
        let (mut sound_rates, mut spill) = (Vec::new(), None);
        if let Some((Mended::Ranks, rest)) = masks.first() {
            sound_rates = milder::rates_at_ranks(topology, rest);
            network.count_losses(&sound_rates);
            if !milder::is_small(topology) {
                spill = Spill::new(&network.fabric, &sound_rates);
            }
        }
        // Hashes are luck in any case.
        if setting.routing == Routing::Ecmp {
            masks.clear();
        }
        let milder = masks
            .into_iter()
            .map(|(mended, faults)| Milder { mended, faults, router: OnceLock::new() })
            .collect();
        let cuts = Cuts::new(&network);
        let router = Router::new(setting, network, seed);
        Self { setting, router, seed, milder, sound_rates, spill, cuts }
    }

    fn router_of<'b>(&self, milder: &'b Milder<'a>) -> &'b Router<'a> {
        milder.router.get_or_init(|| {
            let Setting { topology, grids, .. } = *self.setting;
            let mut network = Network::new(topology, Cow::Owned(milder.faults.clone()), grids);
            network.count_losses(&self.sound_rates);
            Router::new(self.setting, network, self.seed)
        })
    }

    /// An algorithm that does not fit is replaced by the fastest that does. The curve holds up to `most_bytes`.
    pub fn route(
        &self,
        collective: Collective,
        groups: Groups,
        asked: Option<Algorithm>,
        most_bytes: u64,
        workers: &dyn Workers,
    ) -> Result<Routed, Diagnostic> {
        let Setting { topology, ranks, library, routing, clock, reducers, .. } = *self.setting;
        let teams = Teams::new(&self.router.network, groups, ranks);
        let task = Task { teams: &teams, collective, most_bytes, workers };
        let what = format!("{} with {groups}", collective.word());
        let floor = self.cuts.floor(&teams, collective, reducers);
        let mut notes = Vec::new();
        let mut candidates = Vec::new();
        let hint = |algorithm| Hint::Goal(Goal::reaching(enough(&[], algorithm, floor)));
        match asked
            .map(|algorithm| (algorithm, self.router.candidate(task, algorithm, hint(algorithm))))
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
            for (algorithm, tried) in self.try_all(&self.router, task, floor, &[]) {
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
        let mut milder = Vec::new();
        let cannot_gain = |spill: Spill| {
            candidates
                .iter()
                .all(|tried| tried.is_paced_by_the_fabric(&clock) && spill.is_absorbed_by(tried))
        };
        if teams.cut_off == 0 && !self.spill.is_some_and(cannot_gain) {
            milder =
                self.route_milder(task, groups, asked.filter(|_| is_as_asked), &candidates, floor);
        }
        for phase in candidates.iter_mut().flat_map(|candidate| &mut candidate.phases) {
            notes.append(&mut phase.notes);
        }
        if self.router.has_hubs() {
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
            milder,
            harmed_switch: self.router.worst_harmed_switch(),
        };
        Ok(Routed { curve, notes, is_as_asked })
    }

    /// `candidates` and `floor` are those with all the faults.
    fn route_milder(
        &self,
        task: Task,
        groups: Groups,
        asked: Option<Algorithm>,
        candidates: &[Candidate],
        floor: f64,
    ) -> Vec<(Mended, Vec<Candidate>)> {
        let mut routed = Vec::new();
        for milder in &self.milder {
            let (mended, router) = (milder.mended, self.router_of(milder));
            let teams = &Teams::new(&router.network, groups, self.setting.ranks);
            let task = Task { teams, ..task };
            // Its true time shows what is to blame. Otherwise it only matters whether it is slower.
            let is_a_witness = mended != Mended::Some && milder::is_small(self.setting.topology);
            let (known, floor) = if is_a_witness { (&[][..], 0.0) } else { (candidates, floor) };
            let attempts = match asked {
                Some(algorithm) => {
                    let hint = Hint::Goal(Goal::reaching(enough(known, algorithm, floor)));
                    vec![(algorithm, router.candidate(task, algorithm, hint))]
                }
                None => self.try_all(router, task, floor, known),
            };
            routed.push((mended, attempts.into_iter().flat_map(|(_, attempt)| attempt).collect()));
        }
        routed
    }

    /// Those that the library chooses among. The peak of one that is `known` is low enough for its like.
    fn try_all(
        &self,
        router: &Router,
        task: Task,
        floor: f64,
        known: &[Candidate],
    ) -> Vec<Attempt> {
        use Algorithm::*;
        let Setting { library, reducers, clock, .. } = *self.setting;
        let attempt = |algorithm, rival| {
            let goal = Goal { enough: enough(known, algorithm, floor), rival };
            (algorithm, router.candidate(task, algorithm, Hint::Goal(goal)))
        };
        if task.collective == Collective::AllToAll {
            let direct = attempt(Direct, f64::INFINITY);
            let Ok(candidate) = &direct.1 else {
                return vec![direct, attempt(Pxn, f64::INFINITY)];
            };
            if !self.is_pxn_worth_routing(router, task, candidate, floor, known) {
                return vec![direct];
            }
            let strain = candidate.phases[0].links[FABRIC].strain;
            let mut pxn = attempt(Pxn, f64::INFINITY);
            // It is tried for its bandwidth. If its shorter paths counted, the fault that brings it in would gain.
            if let Ok(candidate) = &mut pxn.1 {
                let latency = &mut candidate.phases[0].links[FABRIC].strain.latency;
                *latency = latency.max(strain.latency);
            }
            return vec![direct, pxn];
        }
        let offered: &[Algorithm] = match library {
            Library::Ideal => &[Ring, Tree, Hierarchical, Pat],
            Library::Nccl => &[Ring, Tree, Pat],
            Library::Simai => {
                let ring = attempt(Ring, f64::INFINITY);
                return if ring.1.is_ok() {
                    vec![ring]
                } else {
                    vec![ring, attempt(Pxn, f64::INFINITY)]
                };
            }
        };
        let on_a_grid = (library == Library::Ideal).then(|| attempt(Dimensions, f64::INFINITY));
        let rival = match &on_a_grid {
            Some((_, Ok(candidate))) => candidate.phases[0].links[FABRIC].strain.peak,
            _ => f64::INFINITY,
        };
        // A ring through very many ranks loses by its latency alone, so it waits until that is known.
        let ring_latency = clock.least_ring_latency(task.collective, task.teams.largest());
        let is_ring_put_off = ring_latency > LONG_RING * floor * task.most_bytes as f64;
        let offered = &offered[usize::from(is_ring_put_off)..];
        let mut attempts =
            workers::map(task.workers, offered.len(), |nth| attempt(offered[nth], rival));
        attempts.push(match attempts.iter().find(|(algorithm, _)| *algorithm == Tree) {
            Some((_, Ok(tree))) if !reducers.fabric => (
                InSwitch,
                router.candidate(task, InSwitch, Hint::Routed(&tree.phases[0].links[FABRIC])),
            ),
            _ => attempt(InSwitch, rival),
        });
        attempts.extend(on_a_grid);
        let mut routed = attempts.iter().filter_map(|(_, tried)| tried.as_ref().ok());
        if is_ring_put_off
            && !routed.any(|candidate| candidate.seconds(&clock, task.most_bytes) < ring_latency)
        {
            attempts.insert(0, attempt(Ring, rival));
        }
        attempts
    }

    /// The cheapest tests come first: the last one visits every rank.
    fn is_pxn_worth_routing(
        &self,
        router: &Router,
        task: Task,
        direct: &Candidate,
        floor: f64,
        known: &[Candidate],
    ) -> bool {
        let Setting { library, clock, .. } = self.setting;
        let has_islands = router.network.islands() < router.network.fabric.ranks();
        let peak = direct.phases[0].links[FABRIC].strain.peak;
        if *library == Library::Simai || !has_islands || peak <= floor * AT_THE_FLOOR {
            return false;
        }
        // A milder network only matters if it is slower than the one with all the faults.
        let is_no_slower =
            |other: &Candidate| direct.seconds_per_byte(clock) <= other.seconds_per_byte(clock);
        if !known.is_empty() && known.iter().all(is_no_slower) {
            return false;
        }
        peak > router.least_peak_of_pxn(task) * AT_THE_FLOOR
    }

    /// The fabric's flows under `ecmp`.
    pub fn flows(
        &self,
        collective: Collective,
        groups: Groups,
        algorithm: Algorithm,
    ) -> Result<Vec<Flow>, Diagnostic> {
        let Network { fabric, island_of, .. } = &self.router.network;
        let too_large = || self.too_large(&format!("a list of the flows of {}", collective.word()));
        let teams = &Teams::new(&self.router.network, groups, self.setting.ranks);
        let phases = self
            .router
            .phases(Task { teams, collective, most_bytes: u64::MAX, workers: &Alone }, algorithm)
            .map_err(|unfit| match unfit {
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
            let hashed = self
                .router
                .ecmp()
                .flows(fabric, traffic, island_of)
                .map_err(|TooLarge| too_large())?;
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

/// A peak on the fabric that is as good as any lower one: the floor, or that of a `known` twin.
fn enough(known: &[Candidate], algorithm: Algorithm, floor: f64) -> f64 {
    let twin = known.iter().find(|candidate| candidate.algorithm == algorithm);
    let peaks =
        twin.iter().flat_map(|twin| &twin.phases).map(|phase| phase.links[FABRIC].strain.peak);
    // Its phases share the floor.
    peaks.fold(if algorithm == Algorithm::Hierarchical { 0.0 } else { floor }, f64::max)
}
