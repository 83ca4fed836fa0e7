//! The figures of `topoc show` and of the `summary` output. JSON has the same fields, with each
//! rate as a number of Gb/s.

use indexmap::{IndexMap, IndexSet};
use serde::Serialize;

use super::parts::Parts;
use crate::check::{CheckedPlan, Resizer};
use crate::measure::{self, Loss, Reach};
use crate::model::{Model, Role};
use crate::plan::PodSummary;
use crate::topology::{Axis, PodFabric, Topology, View};
use crate::units::{Rate, to_f64};

/// A cluster in figures.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// The version of the JSON form.
    pub schema: u32,
    /// Its name.
    pub cluster: String,
    /// Active ones.
    pub hosts: u32,
    /// Those of the active hosts.
    pub accelerators: u32,
    /// Cabled, but in no total.
    pub standby_hosts: u32,
    /// Places that `slots` keeps free.
    pub empty_slots: u32,
    /// Those that `grow-to=` will add.
    pub hosts_to_come: u32,
    /// The value of each parameter of the root file.
    pub parameters: IndexMap<String, String>,
    /// Active hosts, by system.
    pub systems: IndexMap<String, u32>,
    /// In the order of declaration.
    pub pods: Vec<PodSummary>,
    /// In the order of declaration.
    pub fabrics: Vec<FabricSummary>,
    /// What it takes to build.
    pub parts: Parts,
}

/// One fabric. Its figures are as designed, except `pieces` and those about faults.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct FabricSummary {
    /// As declared.
    pub name: String,
    /// `clos`, `torus`, `mesh`, `ring`, `dragonfly`, `hyperx`, `slimfly` or `graph`.
    pub kind: &'static str,
    /// The active hosts that are on it.
    pub hosts: u32,
    /// Those of its hosts.
    pub accelerators: u32,
    /// Accelerators, and hosts without any.
    pub endpoints: u32,
    /// Without scale-up switches.
    pub switches: u32,
    /// Cables, without scale-up links.
    pub links: u64,
    /// In and between its hosts.
    pub scale_up_switches: u32,
    /// In and between its hosts.
    pub scale_up_links: u64,
    /// 1 where it has none.
    pub rails: u32,
    /// 1 where it has none.
    pub planes: u32,
    /// Those of a torus or mesh.
    pub axes: Vec<Axis>,
    /// By faults, scale-up links included.
    pub cables_removed: u64,
    /// By faults, scale-up links included.
    pub cables_slowed: u64,
    /// The parts between which no switch forwards, after faults.
    pub pieces: u32,
    /// The same before them.
    pub pieces_as_designed: u32,
    /// Its bisection and diameter.
    #[serde(flatten)]
    pub paths: Paths,
    /// The most hosts if it is sized anew. `None` where nothing that is declared bounds them.
    pub max_hosts: Option<u64>,
    /// The most with which every present cable stays on its ports; `None` likewise.
    pub max_hosts_without_moving_a_cable: Option<u64>,
    /// What `grow-to=` makes of it. The ports, links for each switch and planned oversubscription
    /// of its tiers are then those of that size. All other figures are today's.
    pub final_size: Option<FinalSize>,
    /// From the hosts upward.
    pub tiers: Vec<TierSummary>,
    /// `None` where no fault touches it.
    pub after_faults: Option<AfterFaults>,
    /// Empty unless it is made of the fabrics of pods. Its own tiers are then their totals, by name.
    pub pods: Vec<PodFabricSummary>,
}

/// A fabric once all the hosts of `grow-to=` are there.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct FinalSize {
    /// The active hosts that are on it.
    pub hosts: u32,
    /// Without scale-up switches.
    pub switches: u32,
    /// Cables, without scale-up links.
    pub links: u64,
}

/// The part of a fabric that lies in one copy of a pod, as designed.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct PodFabricSummary {
    /// The pod's.
    pub name: String,
    /// Of its copies.
    pub count: u32,
    /// The active hosts that are on it.
    pub hosts: u32,
    /// Those of its hosts.
    pub accelerators: u32,
    /// Without scale-up switches.
    pub switches: u32,
    /// Cables, without those that leave the pod.
    pub links: u64,
    /// 1 where it has none.
    pub rails: u32,
    /// Those of a torus or mesh.
    pub axes: Vec<Axis>,
    /// Within the pod.
    #[serde(flatten)]
    pub paths: Paths,
    /// From the hosts upward, without outages.
    pub tiers: Vec<TierSummary>,
}

/// How well a fabric joins its hosts, without scale-up links.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct Paths {
    /// The one-way capacity of a cut between two halves of the hosts. `None` without cables.
    #[serde(rename = "bisection_gbps")]
    pub bisection: Option<Rate>,
    /// Whether that cut is proved the least. If not, the bisection is at most that.
    pub bisection_exact: bool,
    /// The most links between two endpoints. `None` where some pair has no path in the fabric.
    pub diameter: Option<u32>,
    /// If not, the diameter is at most that.
    pub diameter_exact: bool,
    #[serde(skip)]
    pub(crate) why_no_diameter: Option<measure::NoDiameter>,
}

/// A layer of switches with the cables into it from below, or a layer of cables alone.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct TierSummary {
    /// As declared.
    pub name: String,
    /// In all its blocks and planes.
    pub switches: u64,
    /// Cables to the level below.
    pub links: u64,
    /// The rates of those, slowest first.
    #[serde(rename = "speeds_gbps")]
    pub speeds: Vec<Rate>,
    /// Or a dragonfly's groups.
    pub blocks: Option<u64>,
    /// The model of its switches, or those of its pods with commas between them.
    pub switch: Option<String>,
    /// Whether it has a model.
    pub ports_checked: bool,
    /// On the fullest switch, spares and reserved uplinks included.
    pub ports_used: u64,
    /// On that switch.
    pub ports_free: Option<u64>,
    /// On that switch, by their role, such as `down`.
    pub links_per_switch: IndexMap<&'static str, u64>,
    /// Down rate over up rate, on the worst switch. Places that no host has filled yet count.
    pub oversubscription: Option<f64>,
    /// The same from the cables that are there.
    pub cabled_oversubscription: Option<f64>,
    /// `None` without switches, and in a fabric that is too large to search.
    pub outage: Option<Outage>,
}

/// The worst switch of a tier to lose: the one that cuts off most endpoints, then most bandwidth.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Outage {
    /// Its default name.
    pub switch: String,
    /// The site's name for it.
    pub site_name: Option<String>,
    /// Among `endpoints_cut_off`.
    pub accelerators_cut_off: u64,
    /// Those that keep no link to the main part of the fabric. Scale-up links may still reach them.
    pub endpoints_cut_off: u64,
    /// By any switch of the tier, which hosts without accelerators can make another one.
    pub most_accelerators_cut_off: u64,
    /// The rate of the switch's links from below.
    #[serde(rename = "lost_gbps")]
    pub lost: Rate,
    /// Its share of the tier's.
    pub lost_share: f64,
    /// If not, another switch may be worse.
    pub exact: bool,
}

/// The figures that faults change.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct AfterFaults {
    /// Its bisection and diameter.
    #[serde(flatten)]
    pub paths: Paths,
    /// In the order of the fabric's.
    pub tiers: Vec<TierAfterFaults>,
}

/// What faults leave of a tier.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct TierAfterFaults {
    /// As declared.
    pub name: String,
    /// Cables to the level below that still work, slowed ones included.
    pub links: u64,
    /// On the worst switch that still has cables both ways.
    pub cabled_oversubscription: Option<f64>,
    /// Of one more switch.
    pub outage: Option<Outage>,
}

impl Summary {
    pub(crate) fn new(model: &Model, plan: &CheckedPlan) -> Self {
        let mut systems = IndexMap::new();
        for group in plan.hosts.iter().filter(|group| group.is(Role::Active)) {
            *systems.entry(group.system().name.clone()).or_default() += group.count();
        }
        let parameters = model.parameters.iter().map(|p| (p.name.clone(), p.value.to_string()));
        let fabrics = plan.fabrics().zip(&plan.reach);
        let fabrics = fabrics.map(|(topology, reach)| fabric(model, plan, topology, reach));
        Self {
            schema: 1,
            cluster: plan.name.clone(),
            hosts: plan.count_hosts(Role::Active),
            accelerators: plan.accelerators(),
            standby_hosts: plan.count_hosts(Role::Standby),
            empty_slots: plan.empty_slots(),
            hosts_to_come: plan.hosts_to_come(),
            parameters: parameters.collect(),
            systems,
            pods: plan.pods(),
            parts: Parts::new(model, plan),
            fabrics: fabrics.collect(),
        }
    }
}

impl Paths {
    pub(crate) fn new(topology: &Topology, view: View) -> Self {
        let bisection = measure::bisection(topology, view);
        let diameter = measure::diameter(topology, view);
        Self {
            bisection: bisection.map(|figure| figure.value),
            bisection_exact: bisection.is_some_and(|figure| figure.is_exact),
            diameter: diameter.ok().map(|figure| figure.value),
            diameter_exact: diameter.is_ok_and(|figure| figure.is_exact),
            why_no_diameter: diameter.err(),
        }
    }
}

fn fabric(model: &Model, plan: &CheckedPlan, topology: &Topology, reach: &Reach) -> FabricSummary {
    let (members, structure, faults) = (&topology.members, topology.structure(), &topology.faults);
    let grown = plan.grown_topology(topology);
    let final_size =
        FinalSize { hosts: grown.members.hosts, switches: grown.switches(), links: grown.links() };
    let headroom = Resizer::new(model, grown).headroom();
    let as_designed = (!faults.is_empty()).then(|| measure::reach(topology, View::Intact).ok());
    FabricSummary {
        name: topology.name.clone(),
        kind: structure.kind,
        hosts: members.hosts,
        accelerators: members.accelerators,
        endpoints: members.endpoints,
        switches: topology.switches(),
        links: topology.links(),
        scale_up_switches: members.scale_up_switches,
        scale_up_links: members.scale_up_links,
        rails: structure.rails,
        planes: structure.planes,
        axes: structure.grid().map_or(Vec::new(), |grid| grid.axes.clone()),
        cables_removed: faults.removed_cables,
        cables_slowed: faults.slowed_cables,
        pieces: reach.pieces,
        pieces_as_designed: as_designed.flatten().unwrap_or(*reach).pieces,
        paths: Paths::new(topology, View::Intact),
        max_hosts: headroom.if_resized,
        max_hosts_without_moving_a_cable: headroom.without_moving_a_cable,
        final_size: (final_size.hosts > members.hosts).then_some(final_size),
        tiers: measured_tiers(topology, View::Intact),
        after_faults: (!faults.is_empty()).then(|| after_faults(topology)),
        pods: topology.pods().iter().map(pod).collect(),
    }
}

fn pod(PodFabric { pod, copies, topology, .. }: &PodFabric) -> PodFabricSummary {
    PodFabricSummary {
        name: pod.name.clone(),
        count: *copies,
        hosts: topology.members.hosts,
        accelerators: topology.members.accelerators,
        switches: topology.switches(),
        links: topology.links(),
        rails: topology.structure().rails,
        axes: topology.structure().grid().map_or(Vec::new(), |grid| grid.axes.clone()),
        paths: Paths::new(topology, View::Intact),
        tiers: (0..topology.tiers().len()).map(|index| tier(topology, index)).collect(),
    }
}

/// With what a look at the links adds to their arithmetic.
fn measured_tiers(topology: &Topology, view: View) -> Vec<TierSummary> {
    let mut losses = measure::worst_losses(topology, view).into_iter().flatten();
    let ratios = measure::cabled_oversubscription(topology, view).into_iter().enumerate();
    let tiers = ratios.map(|(index, ratio)| TierSummary {
        cabled_oversubscription: ratio.map(|ratio| to_f64(ratio.0)),
        outage: losses.next().flatten().map(|loss| outage(topology, &loss)),
        ..tier(topology, index)
    });
    tiers.collect()
}

fn outage(topology: &Topology, loss: &Loss) -> Outage {
    Outage {
        switch: topology.default_name(loss.switch),
        site_name: topology.switch_number(loss.switch).and_then(|n| topology.site_name(n)),
        accelerators_cut_off: loss.accelerators.into(),
        endpoints_cut_off: loss.endpoints.into(),
        most_accelerators_cut_off: loss.most_accelerators.into(),
        lost: loss.rate,
        lost_share: to_f64(loss.rate.number() / loss.tier_rate.number().max(1.into())),
        exact: loss.is_exact,
    }
}

fn tier(topology: &Topology, index: usize) -> TierSummary {
    let tier = &topology.tiers()[index];
    let models = topology.tier_parts(index).map(|part| part.tier.model.as_ref());
    let ports_checked = models.clone().all(|model| model.is_some());
    let names: IndexSet<_> = models.flatten().map(|model| model.name.as_str()).collect();
    let loads = tier.loads.iter().map(|load| (load.role.word(), load.links.count()));
    TierSummary {
        name: tier.name.clone(),
        switches: tier.switches,
        links: tier.links(),
        speeds: tier.cables.rates().collect(),
        blocks: tier.blocks,
        switch: (!names.is_empty()).then(|| Vec::from_iter(names).join(", ")),
        ports_checked,
        ports_used: tier.ports_used(),
        ports_free: if ports_checked { tier.ports_free() } else { None },
        links_per_switch: loads.collect(),
        oversubscription: tier.oversubscription.map(|ratio| to_f64(ratio.0)),
        cabled_oversubscription: None,
        outage: None,
    }
}

fn after_faults(topology: &Topology) -> AfterFaults {
    let mut tiers = Vec::new();
    for tier in measured_tiers(topology, View::Running) {
        let TierSummary { name, links, cabled_oversubscription, outage, .. } = tier;
        tiers.push(TierAfterFaults { name, links, cabled_oversubscription, outage });
    }
    for (class, &removed) in &topology.faults.removed_by_class {
        if let Some(tier) = topology.class(*class).tier {
            tiers[tier].links -= removed;
        }
    }
    AfterFaults { tiers, paths: Paths::new(topology, View::Running) }
}
