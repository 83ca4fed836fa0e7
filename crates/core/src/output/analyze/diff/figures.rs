//! The named figures of a design that a reviewer compares.

use indexmap::IndexMap;

use super::section::{Section, Values, joined};
use crate::analyze::summary::Paths;
use crate::check::{CheckedPlan, Resizer};
use crate::diagnostic::words::{count, list};
use crate::measure;
use crate::model::{
    Accelerators, Edge, Fault, Model, Nics, Role, ScaleUp, ScaleUpWiring, System, Target,
};
use crate::physical::Measure;
use crate::topology::{Topology, View};

const AFTER_FAULTS: &str = ", after faults";

#[derive(Default)]
pub struct Figures {
    pub values: Values,
    /// The names of those that are upper bounds.
    pub bounds: Vec<String>,
}

pub fn of(model: &Model, plan: &CheckedPlan) -> Figures {
    let (mut values, mut bounds) = (Values::new(), Vec::new());
    let mut all = Section::new(&mut values);
    all.figure("cluster", &plan.name);
    all.figure("hosts", plan.count_hosts(Role::Active));
    all.figure("accelerators", plan.accelerators());
    all.figure("standby hosts", plan.count_hosts(Role::Standby));
    all.figure("empty slots", plan.empty_slots());
    all.figure("hosts to come", plan.grown.as_ref().map(|_| plan.hosts_to_come()));
    let systems: IndexMap<_, _> =
        plan.hosts.iter().map(|group| (&group.system().name, group.system())).collect();
    all.figure("systems", list(systems.keys()));
    if systems.len() > 1 {
        let lines = plan.hosts.iter().filter(|group| group.is(Role::Active));
        let lines = lines.filter(|group| group.line.pod.as_ref().is_none_or(|pod| pod.copy == 0));
        let lines = lines.map(|group| format!("{} {}", group.count(), group.system().name));
        all.series("hosts in order", lines, ", ");
    }
    for pod in plan.pods() {
        all.figure(format!("pods {}", pod.name), pod.count);
        all.figure(format!("hosts in pod {}", pod.name), pod.hosts);
    }
    all.figure("first fabric", plan.fabrics().next().map(|topology| &topology.name));
    all.series("faults", model.cluster.iter().flat_map(|cluster| &cluster.faults).map(fault), "; ");
    for (name, system) in systems {
        of_system(system, &mut all.within(name));
    }
    for topology in plan.fabrics() {
        let mut section = all.within(&topology.name);
        of_wiring(topology, &mut section);
        bounds.extend(of_paths(topology, View::Intact, "", &mut section));
        let most_hosts = Resizer::new(model, plan.grown_topology(topology)).headroom().if_resized;
        let headroom = most_hosts.map(|most| most - u64::from(topology.members.hosts));
        section.figure("headroom, hosts", headroom);
        section.figure("cables removed by faults", topology.faults.removed_cables);
        section.figure("cables slowed by faults", topology.faults.slowed_cables);
        for pod in topology.pods() {
            of_wiring(&pod.topology, &mut all.within(&pod.pod.name).within(&topology.name));
        }
        if !topology.faults.is_empty() {
            let mut section = all.within(&topology.name);
            bounds.extend(of_paths(topology, View::Running, AFTER_FAULTS, &mut section));
            let ratios = measure::cabled_oversubscription(topology, View::Running);
            for (tier, ratio) in topology.tiers().iter().zip(ratios) {
                section.add(format!("{} oversubscription{AFTER_FAULTS}", tier.name), ratio);
            }
        }
    }
    let bill = plan.installation.priced(model, plan);
    all.add("cost", bill.total(Measure::Cost, None).amount);
    all.add("power, W", bill.total(Measure::Power, None).amount);
    Figures { values, bounds }
}

fn fault(fault: &Fault) -> String {
    let target = match &fault.target {
        Target::Node(name) => name.value.clone(),
        Target::Link([a, b], cables) => {
            let some = cables.map_or(String::new(), |cables| format!("{} of ", cables.value));
            format!("{some}{} to {}", a.value, b.value)
        }
        Target::Random { part, share, seed, tier } => {
            let tier = tier.as_ref().map_or("all", |tier| &tier.value);
            format!("{share} of {tier} {part:?} by seed {seed}").to_lowercase()
        }
    };
    let fabric = fault.fabric.as_ref().map_or(String::new(), |name| format!(" in {}", name.value));
    fault.speed.map_or(format!("no {target}{fabric}"), |speed| {
        format!("{target}{fabric} at {}", speed.value)
    })
}

pub fn scale_up_links(scale_up: &ScaleUp) -> String {
    let edge = |e: &Edge| format!("{}-{} {}", e.from, e.to, e.speed.times(e.count));
    let mut links: Vec<String> = match &scale_up.wiring {
        ScaleUpWiring::Switched { links, .. } => links.iter().map(u32::to_string).collect(),
        ScaleUpWiring::Direct(edges) => edges.iter().map(edge).collect(),
    };
    if let Some(upper) = scale_up.upper() {
        links.push(format!("then {} x {} x {}", upper.count, upper.links, upper.speed.value));
    }
    links.join(", ")
}

fn of_system(system: &System, section: &mut Section) {
    if let Some(Accelerators { count, model, .. }) = &system.accelerators {
        section.figure("accelerators", format!("{} x {}", count.value, model.name));
        section.stated("SimAI GPU type", &model.simai);
        section.add("memory bandwidth", model.memory_bandwidth);
    }
    let nics = |nics: &Nics| format!("{} x {}", nics.count.value, count(nics.ports.value, "port"));
    section.figure("NICs", list(system.nics.iter().map(nics)));
    if let Some(scale_up) = &system.scale_up {
        let cables = scale_up.cables(system.accelerator_count());
        let cables = list(cables.iter().map(|(rate, count)| format!("{count} x {rate}")));
        let hosts = count(scale_up.hosts.value, "host");
        let switches = count(scale_up.switches(), "switch");
        section.figure("scale-up links", scale_up_links(scale_up));
        section.figure("scale-up domain", format!("{hosts}, {switches}, {cables}"));
        section.figure("scale-up latency", scale_up.quality.to_string());
    }
}

fn of_wiring(topology: &Topology, section: &mut Section) {
    let structure = topology.structure();
    section.figure("kind", structure.kind);
    if let Some(grid) = structure.grid() {
        section.figure("shape", joined(grid.axes.iter().map(|axis| axis.length), "x"));
        section.figure("twisted", grid.is_twisted().then_some("yes"));
    }
    section.figure("rails", structure.rails);
    section.figure("planes", structure.planes);
    for (index, tier) in topology.tiers().iter().enumerate() {
        let mut section = section.within(&tier.name);
        let classes = topology.classes.iter().filter(|class| class.tier == Some(index));
        section.figure("switches", tier.switches);
        section.figure("cables", tier.links());
        section.figure("speed", list(tier.cables.rates()));
        section.figure("latency", list(classes.map(|class| class.quality)));
        section.figure("model", tier.model.as_ref().map(|model| &model.name));
        section.figure("free ports", tier.ports_free());
        section.add("oversubscription", tier.oversubscription);
    }
}

/// Gives the names of those that are upper bounds.
fn of_paths(topology: &Topology, view: View, suffix: &str, section: &mut Section) -> Vec<String> {
    let (paths, mut bounds) = (Paths::new(topology, view), Vec::new());
    section.figure(format!("bisection, Gb/s{suffix}"), paths.bisection);
    section.figure(format!("diameter{suffix}"), paths.diameter);
    if paths.bisection.is_some() && !paths.bisection_exact {
        bounds.push(format!("{} bisection, Gb/s{suffix}", topology.name));
    }
    if paths.diameter.is_some() && !paths.diameter_exact {
        bounds.push(format!("{} diameter{suffix}", topology.name));
    }
    bounds
}
