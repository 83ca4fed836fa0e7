//! The named figures of a design that a reviewer compares.

use indexmap::IndexMap;
use serde_json::{Value, json};

use super::Values;
use crate::analyze::summary::Paths;
use crate::check::{CheckedPlan, Resizer};
use crate::diagnostic::words::{count, list};
use crate::measure;
use crate::model::{Edge, Fault, Model, Role, ScaleUp, ScaleUpWiring, System, Target};
use crate::physical::Measure;
use crate::plan::Plan;
use crate::topology::{Topology, View};

const BISECTION: &str = "bisection, Gb/s";
const DIAMETER: &str = "diameter";
const AFTER_FAULTS: &str = ", after faults";

#[derive(Default)]
pub struct Figures {
    pub values: Values,
    /// The names of those that are upper bounds.
    pub bounds: Vec<String>,
}

pub fn of(model: &Model, plan: &CheckedPlan) -> Figures {
    let (mut figures, mut bounds) = (Values::new(), Vec::new());
    let mut add =
        |name: String, value: Value| figures.extend((!value.is_null()).then_some((name, value)));
    add("cluster".to_owned(), json!(plan.name));
    add("hosts".to_owned(), json!(plan.count_hosts(Role::Active)));
    add("accelerators".to_owned(), json!(plan.accelerators()));
    add("standby hosts".to_owned(), json!(plan.count_hosts(Role::Standby)));
    add("empty slots".to_owned(), json!(plan.empty_slots()));
    add("hosts to come".to_owned(), json!(plan.grown.as_ref().map(|_| plan.hosts_to_come())));
    let systems: IndexMap<_, _> =
        plan.hosts.iter().map(|group| (&group.system().name, group.system())).collect();
    add("systems".to_owned(), json!(list(systems.keys())));
    let lines = plan.hosts.iter().filter(|group| group.is(Role::Active) && systems.len() > 1);
    let lines = lines.filter(|group| group.line.pod.as_ref().is_none_or(|pod| pod.copy == 0));
    let lines: Vec<_> =
        lines.map(|group| format!("{} {}", group.count(), group.system().name)).collect();
    add("hosts in order".to_owned(), json!(lines.first().map(|_| lines.join(", "))));
    for pod in plan.pods() {
        add(format!("pods {}", pod.name), json!(pod.count));
        add(format!("hosts in pod {}", pod.name), json!(pod.hosts));
    }
    add("first fabric".to_owned(), json!(plan.fabrics().next().map(|topology| &topology.name)));
    let faults: Vec<_> =
        model.cluster.iter().flat_map(|cluster| &cluster.faults).map(fault).collect();
    add("faults".to_owned(), json!(faults.first().map(|_| faults.join("; "))));
    systems.values().for_each(|system| {
        of_system(system, &mut |name, value| add(format!("{} {name}", system.name), value))
    });
    for topology in plan.fabrics() {
        let named = |name: &str| format!("{} {name}", topology.name);
        let mut paths_in = |view, suffix: &str| {
            let paths = Paths::new(topology, view);
            let is_bound = [
                (BISECTION, paths.bisection.is_some() && !paths.bisection_exact),
                (DIAMETER, paths.diameter.is_some() && !paths.diameter_exact),
            ];
            let inexact = is_bound.into_iter().filter(|(_, is_bound)| *is_bound);
            bounds.extend(inexact.map(|(name, _)| named(name) + suffix));
            paths
        };
        let paths = paths_in(View::Intact, "");
        of_fabric(model, plan, topology, paths, &mut |name, value| add(named(name), value));
        for pod in topology.pods() {
            of_wiring(&pod.topology, &mut |name, value| {
                add(format!("{} {}", pod.pod.name, named(name)), value)
            });
        }
        if !topology.faults.is_empty() {
            let paths = paths_in(View::Running, AFTER_FAULTS);
            let mut add = |name: &str, value| add(named(name) + AFTER_FAULTS, value);
            add(BISECTION, json!(paths.bisection));
            add(DIAMETER, json!(paths.diameter));
            let ratios = measure::cabled_oversubscription(topology, View::Running);
            for (tier, ratio) in topology.tiers().iter().zip(ratios) {
                let name = format!("{} oversubscription", tier.name);
                add(&name, json!(ratio.map(|ratio| ratio.to_string())));
            }
        }
    }
    let bill = plan.installation.priced(model, plan);
    for (name, measure) in [("cost", Measure::Cost), ("power, W", Measure::Power)] {
        add(name.to_owned(), json!(bill.total(measure, None).amount.map(|sum| sum.to_string())));
    }
    Figures { values: figures, bounds }
}

fn fault(fault: &Fault) -> String {
    let target = match &fault.target {
        Target::Node(name) => name.value.clone(),
        Target::Link([a, b], cables) => {
            let some = cables.map_or(String::new(), |cables| format!("{} of ", cables.value));
            format!("{some}{} to {}", a.value, b.value)
        }
        Target::Random { part, share, seed, tier } => format!(
            "{share} of {} {part:?} by seed {seed}",
            tier.as_ref().map_or("all", |tier| &tier.value)
        )
        .to_lowercase(),
    };
    let fabric = fault.fabric.as_ref().map_or(String::new(), |name| format!(" in {}", name.value));
    fault.speed.map_or(format!("no {target}{fabric}"), |speed| {
        format!("{target}{fabric} at {}", speed.value)
    })
}

pub fn scale_up_links(scale_up: &ScaleUp) -> String {
    let edge = |e: &Edge| format!("{}-{} {}", e.from, e.to, e.speed.times(e.count));
    let links: Vec<String> = match &scale_up.wiring {
        ScaleUpWiring::Switched { links, .. } => links.iter().map(u32::to_string).collect(),
        ScaleUpWiring::Direct(edges) => edges.iter().map(edge).collect(),
    };
    let upper = scale_up
        .upper()
        .map(|upper| format!("then {} x {} x {}", upper.count, upper.links, upper.speed.value));
    [links, Vec::from_iter(upper)].concat().join(", ")
}

fn of_system(system: &System, add: &mut dyn FnMut(&str, Value)) {
    add(
        "accelerators",
        json!(
            system.accelerators.as_ref().map(|a| format!("{} x {}", a.count.value, a.model.name))
        ),
    );
    let nics = system
        .nics
        .iter()
        .map(|nics| format!("{} x {}", nics.count.value, count(nics.ports.value, "port")));
    let model = system.accelerators.as_ref().map(|accelerators| &accelerators.model);
    add(
        "SimAI GPU type",
        json!(model.and_then(|model| model.simai.as_ref()).map(|name| &name.value)),
    );
    add(
        "memory bandwidth",
        json!(model.and_then(|model| model.memory_bandwidth).map(|rate| rate.to_string())),
    );
    add("NICs", json!(list(nics)));
    if let Some(scale_up) = &system.scale_up {
        let cables = list(
            scale_up
                .cables(system.accelerator_count())
                .iter()
                .map(|(rate, count)| format!("{count} x {rate}")),
        );
        let (hosts, switches) =
            (count(scale_up.hosts.value, "host"), count(scale_up.switches(), "switch"));
        add("scale-up links", json!(scale_up_links(scale_up)));
        add("scale-up domain", json!(format!("{hosts}, {switches}, {cables}")));
        add("scale-up latency", json!(scale_up.quality.to_string()));
    }
}

fn of_wiring(topology: &Topology, add: &mut dyn FnMut(&str, Value)) {
    let structure = topology.structure();
    let lengths = |grid: &crate::topology::Grid| {
        grid.axes.iter().map(|axis| axis.length.to_string()).collect::<Vec<_>>().join("x")
    };
    add("kind", json!(structure.kind));
    add("shape", json!(structure.grid().map(lengths)));
    add("twisted", json!(structure.grid().is_some_and(|grid| grid.is_twisted()).then_some("yes")));
    add("rails", json!(structure.rails));
    add("planes", json!(structure.planes));
    for (index, tier) in topology.tiers().iter().enumerate() {
        let mut add = |name: &str, value| add(&format!("{} {name}", tier.name), value);
        let classes = topology.classes.iter().filter(|class| class.tier == Some(index));
        add("switches", json!(tier.switches));
        add("cables", json!(tier.links()));
        add("speed", json!(list(tier.cables.rates())));
        add("latency", json!(list(classes.map(|class| class.quality))));
        add("model", json!(tier.model.as_ref().map(|model| &model.name)));
        add("free ports", json!(tier.ports_free()));
        add("oversubscription", json!(tier.oversubscription.map(|ratio| ratio.to_string())));
    }
}

fn of_fabric(
    model: &Model,
    plan: &Plan,
    topology: &Topology,
    paths: Paths,
    add: &mut dyn FnMut(&str, Value),
) {
    of_wiring(topology, add);
    add(BISECTION, json!(paths.bisection));
    add(DIAMETER, json!(paths.diameter));
    let most_hosts = Resizer::new(model, plan.grown_topology(topology)).headroom().if_resized;
    add("headroom, hosts", json!(most_hosts.map(|most| most - u64::from(topology.members.hosts))));
    add("cables removed by faults", json!(topology.faults.removed_cables));
    add("cables slowed by faults", json!(topology.faults.slowed_cables));
}
