//! Schedules and routes one algorithm on one network.

use std::sync::OnceLock;

use super::bottleneck::{DamageByBundle, SCALE_UP, Suspect, suspect};
use super::curve::{Candidate, Loaded, RoutedPhase};
use super::host_loads::{HostLoads, PCIE};
use super::kinds::{ByLayer, ByLink, LayerKind};
use super::network::{Gate, Layer, Network};
use super::request::{Algorithm, Library};
use super::results::Bottleneck;
use super::route::{Adaptive, Ecmp, Goal, Loads, TooLarge};
use super::schedule::{Phase, Scheduler, Teams, Unfit};
use super::setting::Setting;
use super::timing::LinkTimes;
use super::workers::Workers;
use crate::model::{Collective, Routing};

pub struct Router<'a> {
    setting: &'a Setting<'a>,
    pub network: Network<'a>,
    seed: u64,
    /// Whether a NIC is slow, and PCIe may be slower still. Then it may be better to move nothing from it.
    may_spare_pcie: bool,
    /// Whether traffic on the fabric burdens nothing else: no rank borrows a NIC, and PCIe is no limit.
    fabric_stands_alone: bool,
    damage_by_layer: ByLayer<DamageByBundle>,
    /// What is in a `OnceLock` is built on first use.
    adaptive: ByLayer<OnceLock<Adaptive>>,
    ecmp: OnceLock<Ecmp>,
}

/// One collective on its groups.
#[derive(Clone, Copy)]
pub struct Task<'a> {
    pub teams: &'a Teams,
    pub collective: Collective,
    /// The largest buffer whose time is wanted.
    pub most_bytes: u64,
    pub workers: &'a dyn Workers,
}

/// What is known of the load on the fabric.
#[derive(Clone, Copy)]
pub enum Hint<'a> {
    Goal(Goal),
    /// Another algorithm has put the same traffic on it.
    Routed(&'a Loaded),
}

impl<'a> Router<'a> {
    pub fn new(setting: &'a Setting, network: Network<'a>, seed: u64) -> Self {
        let damage_by_layer = ByLayer {
            inside: DamageByBundle::new(&network.inside),
            fabric: DamageByBundle::new(&network.fabric),
        };
        let has_pcie =
            !network.pcie_cable_groups.is_empty() || network.pcie.iter().any(|pcie| pcie.may_limit);
        let may_spare_pcie =
            has_pcie && network.gates.iter().any(|gate| gate.rate > 0 && gate.lost > 0);
        let are_alike =
            |pair: &[Gate]| (pair[0].rate, pair[0].pieces) == (pair[1].rate, pair[1].pieces);
        let fabric_stands_alone = !has_pcie
            && network.fabric.faults.is_empty()
            && network.gates.windows(2).all(are_alike);
        Self {
            setting,
            network,
            seed,
            may_spare_pcie,
            fabric_stands_alone,
            damage_by_layer,
            adaptive: Default::default(),
            ecmp: OnceLock::new(),
        }
    }

    pub fn has_hubs(&self) -> bool {
        self.adaptive.fabric.get().is_some_and(Adaptive::has_hubs)
    }

    pub fn worst_harmed_switch(&self) -> Option<Bottleneck> {
        self.damage_by_layer.fabric.worst_at_a_switch(&self.network.fabric)
    }

    pub fn ecmp(&self) -> &Ecmp {
        self.ecmp.get_or_init(|| Ecmp::new(&self.network.fabric, self.seed))
    }

    pub fn phases(&self, task: Task, algorithm: Algorithm) -> Result<Vec<Phase>, Unfit> {
        self.schedule(self.scheduler(task), task, algorithm)
    }

    /// A peak on the fabric that `pxn` cannot get below.
    pub fn least_peak_of_pxn(&self, task: Task) -> f64 {
        if self.setting.library != Library::Nccl {
            return 0.0;
        }
        self.scheduler(task).peak_at_receivers()
    }

    fn scheduler<'b>(&'b self, task: Task<'b>) -> Scheduler<'b> {
        let Setting { reducers, library, routing, .. } = *self.setting;
        let mut scheduler =
            Scheduler::new(&self.network, task.teams, task.collective, reducers, library);
        scheduler.overlooks_slow_nics = library == Library::Simai && routing == Routing::Ecmp;
        scheduler
    }

    fn schedule(
        &self,
        mut scheduler: Scheduler,
        task: Task,
        algorithm: Algorithm,
    ) -> Result<Vec<Phase>, Unfit> {
        let mut phases = match self.setting.library {
            Library::Simai => scheduler.simai_phases(algorithm),
            _ => scheduler.phases(algorithm),
        }?;
        let may_matter = !task.collective.is_of_messages()
            && self.network.pcie.iter().any(|pcie| pcie.may_limit);
        if may_matter && task.teams.have_whole_hosts(&self.network) {
            phases.iter_mut().for_each(|phase| phase.passes_whole_hosts = true);
        }
        Ok(phases)
    }

    pub fn candidate(
        &self,
        task: Task,
        algorithm: Algorithm,
        hint: Hint,
    ) -> Result<Candidate, Unfit> {
        let mut scheduler = self.scheduler(task);
        scheduler.knows_the_trees = self.fabric_stands_alone && matches!(hint, Hint::Routed(_));
        let phases = self.schedule(scheduler, task, algorithm)?;
        task.workers.begin(&format!("routing {} by {}", task.collective.word(), algorithm.word()));
        let route_all = |phases: Vec<Phase>, hint| {
            let routed = phases.iter().map(|phase| self.route(phase, hint, task.workers));
            let phases = routed.collect::<Result<_, _>>().map_err(|TooLarge| Unfit::TooLarge)?;
            Ok(Candidate { algorithm, phases })
        };
        if !self.may_spare_pcie {
            return route_all(phases, hint);
        }
        let hint = if let Hint::Routed(_) = hint { Hint::Goal(Goal::reaching(0.0)) } else { hint };
        let moved = route_all(phases, hint)?;
        let mut scheduler = self.scheduler(task);
        scheduler.overlooks_slow_nics = true;
        let kept = route_all(self.schedule(scheduler, task, algorithm)?, hint)?;
        let clock = &self.setting.clock;
        Ok(if kept.seconds_per_byte(clock) < moved.seconds_per_byte(clock) { kept } else { moved })
    }

    fn route(
        &self,
        phase: &Phase,
        hint: Hint,
        workers: &dyn Workers,
    ) -> Result<RoutedPhase, TooLarge> {
        let network = &self.network;
        let fabric = match hint {
            Hint::Goal(goal) => {
                self.describe(LayerKind::Fabric, phase, &self.route_fabric(phase, goal, workers)?)
            }
            Hint::Routed(known) => known.clone(),
        };
        let mut loads = Loads::default();
        if !phase.inside.is_empty() {
            let router = self.adaptive.inside.get_or_init(|| Adaptive::new(&network.inside, false));
            loads =
                router.route(&network.inside, &phase.inside, None, Goal::reaching(0.0), workers)?;
        }
        let in_hosts = HostLoads::new(network, phase, &loads.busy);
        if network.inside.pcie_nodes > 0 {
            leave_out_pcie(&network.inside, &mut loads);
        }
        let inside = self.describe(LayerKind::Inside, phase, &loads);
        let host = Loaded {
            times: LinkTimes { peak: in_hosts.peak, ..LinkTimes::default() },
            bottleneck: in_hosts.bottleneck(network),
            suspect: in_hosts.busiest_host().and_then(|host| self.behind_pcie(phase, host)),
            tiers: Vec::from_iter((in_hosts.peak > 0.0).then(|| (PCIE.to_owned(), in_hosts.peak))),
            ..Loaded::default()
        };
        let notes = in_hosts.notes(network, inside.times.peak.max(fabric.times.peak));
        Ok(RoutedPhase { steps: phase.steps, links: ByLink { inside, fabric, host }, notes })
    }

    /// Dead scale-up links move traffic to PCIe. Whether a harmed NIC does, only a milder network shows.
    fn behind_pcie(&self, phase: &Phase, host: u32) -> Option<Suspect> {
        let found = suspect(&self.network, &self.damage_by_layer, phase, Some(host))?;
        Some(Suspect { is_near: found.is_near && found.bottleneck.tier == SCALE_UP, ..found })
    }

    fn route_fabric(
        &self,
        phase: &Phase,
        goal: Goal,
        workers: &dyn Workers,
    ) -> Result<Loads, TooLarge> {
        let Network { fabric, island_of, .. } = &self.network;
        let routing = self.setting.routing;
        if phase.fabric.is_empty() {
            return Ok(Loads::default());
        }
        if routing == Routing::Ecmp {
            return self.ecmp().route(fabric, &phase.fabric, island_of, workers);
        }
        let may_detour = routing == Routing::Adaptive && fabric.topology.structure().takes_detours;
        let router = self.adaptive.fabric.get_or_init(|| Adaptive::new(fabric, may_detour));
        router.route(fabric, &phase.fabric, Some(island_of), goal, workers)
    }

    fn describe(&self, kind: LayerKind, phase: &Phase, loads: &Loads) -> Loaded {
        let network = &self.network;
        let layer = network.layer(kind);
        let latency =
            if phase.steps.goes_round { loads.mean_latency } else { loads.longest_latency };
        let mut loaded = Loaded {
            times: LinkTimes {
                peak: loads.peak,
                latency,
                store_and_forward: loads.store_and_forward,
            },
            unproven_above: loads.unproven_above,
            tiers: tier_peaks(layer, loads),
            detoured: loads.detoured,
            ..Loaded::default()
        };
        if let Some(busiest) = self.damage_by_layer[kind].busiest(layer, loads) {
            loaded.is_harmed = busiest.is_harmed;
            if !busiest.is_harmed {
                loaded.suspect = suspect(network, &self.damage_by_layer, phase, busiest.rank);
            }
            loaded.bottleneck = Some(busiest.bottleneck);
        }
        loaded
    }
}

/// Those cable groups count among the links of their hosts.
fn leave_out_pcie(inside: &Layer, loads: &mut Loads) {
    for (cable_group, busy) in inside.cable_groups.iter().zip(loads.busy.as_chunks_mut().0) {
        if cable_group.is_pcie {
            *busy = [0.0; 2];
        }
    }
    loads.peak = loads.busy.iter().copied().fold(0.0, f32::max).into();
    loads.unproven_above = None;
}

fn tier_peaks(layer: &Layer, loads: &Loads) -> Vec<(String, f64)> {
    let tiers = layer.topology.tiers();
    let mut peaks: Vec<Option<f32>> = vec![None; tiers.len() + 1];
    // There are no loads where the layer is idle.
    let mut rest = &loads.busy[..];
    for alike in layer.cable_groups.chunk_by(|a, b| (a.class, a.is_pcie) == (b.class, b.is_pcie)) {
        let busy = rest.split_off(..2 * alike.len()).unwrap_or_default();
        if !alike[0].is_pcie {
            let peak = peaks[layer.tier(&alike[0]).unwrap_or(tiers.len())].get_or_insert(0.0);
            *peak = busy.iter().copied().fold(*peak, f32::max);
        }
    }
    let names = tiers.iter().map(|tier| tier.name.as_str()).chain([SCALE_UP]);
    names.zip(peaks).filter_map(|(name, peak)| Some((name.to_owned(), peak?.into()))).collect()
}
