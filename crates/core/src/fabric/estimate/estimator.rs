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
use super::workers::{self, Alone, Workers};
use crate::diagnostic::Diagnostic;
use crate::job::Ranks;
use crate::model::{Collective, Groups, Routing};
use crate::topology::{DeviceId, FaultMask};

pub const UNFIT: &str = "estimate::algorithm";
pub const TRY_AUTO: &str = "`--algorithm auto` takes the fastest that can";
/// No other algorithm is worth routing once one is within this factor of the floor.
const AT_THE_FLOOR: f64 = 1.005;
/// A ring whose latency is so many times the floor is unlikely to be the fastest.
const LONG_RING: f64 = 2.0;
/// The peak to beat where no other algorithm has set one.
const NO_RIVAL: f64 = f64::INFINITY;

pub struct Estimator<'a> {
    setting: &'a Setting<'a>,
    pub router: Router<'a>,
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

/// One task on one network, on which algorithms are tried.
#[derive(Clone, Copy)]
struct Contest<'a> {
    router: &'a Router<'a>,
    task: Task<'a>,
    floor: f64,
    /// The peak of each is low enough for its algorithm.
    known: &'a [Candidate],
}

impl Contest<'_> {
    fn attempt(&self, algorithm: Algorithm, rival: f64) -> Attempt {
        let goal = Goal { enough: enough(self.known, algorithm, self.floor), rival };
        (algorithm, self.router.candidate(self.task, algorithm, Hint::Goal(goal)))
    }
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
        ranks: &Ranks,
        collective: Collective,
        groups: Groups,
        asked: Option<Algorithm>,
        most_bytes: u64,
        workers: &dyn Workers,
    ) -> Result<Routed, Diagnostic> {
        let Setting { topology, order, library, routing, clock, reducers, .. } = *self.setting;
        let teams = Teams::new(&self.router.network, collective, ranks.groups(groups));
        let task = Task { teams: &teams, collective, most_bytes, workers };
        let what = format!("{} with {groups}", collective.word());
        let floor = self.cuts.floor(&teams, collective, reducers);
        let mut notes = Vec::new();

        let asked_candidate = match asked {
            Some(algorithm) => self.route_asked(task, algorithm, floor, &what, &mut notes)?,
            None => None,
        };
        let fitting_algorithm = if asked_candidate.is_some() { asked } else { None };
        let is_as_asked = fitting_algorithm == asked;
        let mut candidates = match asked_candidate {
            Some(candidate) => vec![candidate],
            None => self.route_offered(task, floor, &what, &mut notes),
        };
        if candidates.is_empty() {
            return Err(self.too_large(&what));
        }

        let milder = if teams.cut_off == 0 && self.may_gain_from_faults(&candidates) {
            self.route_milder(task, ranks, groups, fitting_algorithm, &candidates, floor)
        } else {
            Vec::new()
        };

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
            ranks: ranks.count(),
            order,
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

    /// Routes the algorithm that was asked for. If it does not fit, gives `None` and adds a warning.
    fn route_asked(
        &self,
        task: Task,
        algorithm: Algorithm,
        floor: f64,
        what: &str,
        notes: &mut Vec<Diagnostic>,
    ) -> Result<Option<Candidate>, Diagnostic> {
        let goal = Goal::reaching(enough(&[], algorithm, floor));
        match self.router.candidate(task, algorithm, Hint::Goal(goal)) {
            Ok(candidate) => Ok(Some(candidate)),
            Err(Unfit::TooLarge) => Err(self.too_large(what)),
            Err(Unfit::Needs(needed)) => {
                let message =
                    format!("`{}` cannot run {what}: it needs {needed}", algorithm.word());
                notes.push(Diagnostic::warning(UNFIT, message).help(TRY_AUTO));
                Ok(None)
            }
        }
    }

    /// Routes the library's algorithms that fit, and adds a note for each that is too large.
    fn route_offered(
        &self,
        task: Task,
        floor: f64,
        what: &str,
        notes: &mut Vec<Diagnostic>,
    ) -> Vec<Candidate> {
        let mut candidates = Vec::new();
        let contest = Contest { router: &self.router, task, floor, known: &[] };
        for (algorithm, attempt) in self.try_all(contest) {
            match attempt {
                Ok(candidate) => candidates.push(candidate),
                Err(Unfit::TooLarge) => {
                    let message =
                        format!("`{}` is too large to route for {what}", algorithm.word());
                    let help = "it may be faster than the one shown";
                    notes.push(Diagnostic::note(ASSUMED, message).help(help));
                }
                Err(Unfit::Needs(_)) => {}
            }
        }
        candidates
    }

    /// Whether a fault may have made a candidate faster, which only a milder network would show.
    fn may_gain_from_faults(&self, candidates: &[Candidate]) -> bool {
        let Some(spill) = self.spill else { return true };
        let cannot_gain = |candidate: &Candidate| {
            candidate.is_paced_by_the_fabric(&self.setting.clock) && spill.is_absorbed_by(candidate)
        };
        !candidates.iter().all(cannot_gain)
    }

    /// `candidates` and `floor` are those with all the faults.
    fn route_milder(
        &self,
        task: Task,
        ranks: &Ranks,
        groups: Groups,
        asked: Option<Algorithm>,
        candidates: &[Candidate],
        floor: f64,
    ) -> Vec<(Mended, Vec<Candidate>)> {
        let mut routed = Vec::new();
        for milder in &self.milder {
            let (mended, router) = (milder.mended, self.router_of(milder));
            let teams = &Teams::new(&router.network, task.collective, ranks.groups(groups));
            let task = Task { teams, ..task };
            // Its true time shows what is to blame. Otherwise it only matters whether it is slower.
            let is_a_witness = mended != Mended::Some && milder::is_small(self.setting.topology);
            let (known, floor) = if is_a_witness { (&[][..], 0.0) } else { (candidates, floor) };
            let contest = Contest { router, task, floor, known };
            let attempts = match asked {
                Some(algorithm) => vec![contest.attempt(algorithm, NO_RIVAL)],
                None => self.try_all(contest),
            };
            routed.push((mended, attempts.into_iter().flat_map(|(_, attempt)| attempt).collect()));
        }
        routed
    }

    /// Routes the algorithms that the library chooses among.
    fn try_all(&self, contest: Contest) -> Vec<Attempt> {
        use Algorithm::*;
        if contest.task.collective == Collective::AllToAll {
            return self.try_all_to_all(contest);
        }
        if contest.task.collective == Collective::Send {
            // NCCL relays a message wherever it can, be that faster or not.
            let offered: &[_] =
                if self.setting.library == Library::Nccl { &[Pxn] } else { &[Direct, Pxn] };
            return offered.iter().map(|&algorithm| contest.attempt(algorithm, NO_RIVAL)).collect();
        }
        match self.setting.library {
            Library::Ideal => {
                let on_a_grid = contest.attempt(Dimensions, NO_RIVAL);
                let rival = match &on_a_grid {
                    (_, Ok(candidate)) => candidate.first_on_fabric().times.peak,
                    (_, Err(_)) => NO_RIVAL,
                };
                self.try_with_ring(contest, &[Tree, Hierarchical, Pat], Some(on_a_grid), rival)
            }
            Library::Nccl => self.try_with_ring(contest, &[Tree, Pat], None, NO_RIVAL),
            Library::Simai => match contest.attempt(Ring, NO_RIVAL) {
                ring @ (_, Ok(_)) => vec![ring],
                unfit => vec![unfit, contest.attempt(Pxn, NO_RIVAL)],
            },
        }
    }

    /// `direct`, and `pxn` where `direct` does not fit or may be slower.
    fn try_all_to_all(&self, contest: Contest) -> Vec<Attempt> {
        let direct = contest.attempt(Algorithm::Direct, NO_RIVAL);
        let (_, Ok(candidate)) = &direct else {
            return vec![direct, contest.attempt(Algorithm::Pxn, NO_RIVAL)];
        };
        if !self.is_pxn_worth_routing(contest, candidate) {
            return vec![direct];
        }
        let direct_latency = candidate.first_on_fabric().times.latency;
        let mut pxn = contest.attempt(Algorithm::Pxn, NO_RIVAL);
        // It is tried for its bandwidth. If its shorter paths counted, the fault that brings it in would gain.
        if let (_, Ok(candidate)) = &mut pxn {
            let times = &mut candidate.phases[0].links.fabric.times;
            times.latency = times.latency.max(direct_latency);
        }
        vec![direct, pxn]
    }

    /// The ring, the `others`, `in-switch` and `on_a_grid`. That order settles ties.
    fn try_with_ring(
        &self,
        contest: Contest,
        others: &[Algorithm],
        on_a_grid: Option<Attempt>,
        rival: f64,
    ) -> Vec<Attempt> {
        let Contest { task, floor, .. } = contest;
        let clock = &self.setting.clock;
        // A ring through very many ranks loses by its latency alone, so it waits until that is known.
        let ring_latency = clock.least_ring_latency(task.collective, task.teams.largest());
        let is_ring_put_off = ring_latency > LONG_RING * floor * task.most_bytes as f64;
        let mut offered = others.to_vec();
        if !is_ring_put_off {
            offered.insert(0, Algorithm::Ring);
        }

        let mut attempts =
            workers::map(task.workers, offered.len(), |nth| contest.attempt(offered[nth], rival));
        attempts.push(self.try_in_switch(contest, &attempts, rival));
        attempts.extend(on_a_grid);

        let beats_ring = |(_, attempt): &Attempt| match attempt {
            Ok(candidate) => candidate.seconds(clock, task.most_bytes) < ring_latency,
            Err(_) => false,
        };
        if is_ring_put_off && !attempts.iter().any(beats_ring) {
            attempts.insert(0, contest.attempt(Algorithm::Ring, rival));
        }
        attempts
    }

    /// Unless the fabric's switches add, `in-switch` loads the fabric as the `earlier` tree does.
    fn try_in_switch(&self, contest: Contest, earlier: &[Attempt], rival: f64) -> Attempt {
        use Algorithm::{InSwitch, Tree};
        match earlier.iter().find(|(algorithm, _)| *algorithm == Tree) {
            Some((_, Ok(tree))) if !self.setting.reducers.fabric => {
                let hint = Hint::Routed(tree.first_on_fabric());
                (InSwitch, contest.router.candidate(contest.task, InSwitch, hint))
            }
            _ => contest.attempt(InSwitch, rival),
        }
    }

    /// The cheapest tests come first: the last one visits every rank.
    fn is_pxn_worth_routing(&self, contest: Contest, direct: &Candidate) -> bool {
        let Contest { router, task, floor, known } = contest;
        let Setting { library, clock, .. } = self.setting;
        let has_islands = router.network.islands() < router.network.fabric.ranks();
        let peak = direct.first_on_fabric().times.peak;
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
        ranks: &Ranks,
        collective: Collective,
        groups: Groups,
        algorithm: Algorithm,
    ) -> Result<Vec<Flow>, Diagnostic> {
        let Network { fabric, island_of, .. } = &self.router.network;
        let too_large = || self.too_large(&format!("a list of the flows of {}", collective.word()));
        let teams = &Teams::new(&self.router.network, collective, ranks.groups(groups));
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
            let cable_group = &fabric.cable_groups[arc as usize / 2];
            Hop {
                ends: [arc % 2, 1 - arc % 2].map(|side| DeviceId(cable_group.ends[side as usize])),
                cable: u64::from(arc / 2) << 32 | u64::from(cable),
                bytes_per_second: cable_group.rate / f64::from(cable_group.cables),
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
        twin.iter().flat_map(|twin| &twin.phases).map(|phase| phase.links.fabric.times.peak);
    // Its phases share the floor.
    peaks.fold(if algorithm == Algorithm::Hierarchical { 0.0 } else { floor }, f64::max)
}
