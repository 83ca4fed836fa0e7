//! The named figures of a design that a reviewer compares.

use indexmap::IndexMap;
use serde_json::{Value, json};

use crate::analyze::parts::Parts;
use crate::analyze::summary::Gbps;
use crate::diagnostic::words::{count, list};
use crate::model::{Fault, LinkQuality, Model, Role, System, Target, Wiring};
use crate::plan::{Network, Plan};

pub type Figures = IndexMap<String, Value>;

pub fn of(model: &Model, plan: &Plan) -> Figures {
    let mut figures = Figures::new();
    let mut add =
        |name: String, value: Value| figures.extend((!value.is_null()).then_some((name, value)));
    add("cluster".to_owned(), json!(plan.name));
    add("hosts".to_owned(), json!(plan.count_hosts(Role::Active)));
    add("accelerators".to_owned(), json!(plan.accelerators()));
    add("standby hosts".to_owned(), json!(plan.count_hosts(Role::Standby)));
    add("empty slots".to_owned(), json!(plan.count_hosts(Role::Empty)));
    let systems: IndexMap<_, _> =
        plan.hosts.iter().map(|group| (&group.system().name, group.system())).collect();
    add("systems".to_owned(), json!(list(systems.keys())));
    let lines = plan.hosts.iter().filter(|group| group.is(Role::Active) && systems.len() > 1);
    let lines: Vec<_> =
        lines.map(|group| format!("{} {}", group.count(), group.system().name)).collect();
    add("hosts in order".to_owned(), json!(lines.first().map(|_| lines.join(", "))));
    add("first fabric".to_owned(), json!(plan.fabrics().next().map(|network| &network.name)));
    let faults: Vec<_> =
        model.cluster.iter().flat_map(|cluster| &cluster.faults).map(fault).collect();
    add("faults".to_owned(), json!(faults.first().map(|_| faults.join("; "))));
    systems.values().for_each(|system| {
        of_system(system, &mut |name, value| add(format!("{} {name}", system.name), value))
    });
    plan.fabrics().for_each(|network| {
        of_network(network, &mut |name, value| add(format!("{} {name}", network.name), value))
    });
    let parts = Parts::new(model, plan);
    add("cost".to_owned(), json!(parts.cost.map(|cost| cost.to_string())));
    add("power, W".to_owned(), json!(parts.power_watts.map(|watts| watts.to_string())));
    figures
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

fn quality(quality: LinkQuality) -> String {
    let latency = quality.latency.map_or("none stated".to_owned(), |latency| latency.to_string());
    if quality.error_rate.0 == 0.into() {
        latency
    } else {
        format!("{latency}, error rate {}", quality.error_rate)
    }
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
        let wiring: Vec<String> = match &scale_up.wiring {
            Wiring::Switched { links, .. } => links.iter().map(u32::to_string).collect(),
            Wiring::Direct(edges) => edges
                .iter()
                .map(|e| format!("{}-{} {}", e.from, e.to, e.speed.times(e.count)))
                .collect(),
        };
        add("scale-up links", json!(wiring.join(", ")));
        add("scale-up domain", json!(format!("{hosts}, {switches}, {cables}")));
        add("scale-up latency", json!(quality(scale_up.quality)));
    }
}

fn of_network(network: &Network, add: &mut dyn FnMut(&str, Value)) {
    let fabric = &network.fabric;
    let (rails, planes) = fabric.rails_and_planes();
    add("kind", json!(fabric.kind()));
    add(
        "shape",
        json!(fabric.axes().first().map(|_| {
            fabric.axes().iter().map(|axis| axis.length.to_string()).collect::<Vec<_>>().join("x")
        })),
    );
    add("rails", json!(rails));
    add("planes", json!(planes));
    for (index, tier) in fabric.tiers().iter().enumerate() {
        let mut add = |name: &str, value| add(&format!("{} {name}", tier.name), value);
        add("switches", json!(tier.switches));
        add("cables", json!(tier.links()));
        add("speed", json!(list(tier.cables.iter().map(|cables| cables.0))));
        let classes = network.classes.iter().filter(|class| class.tier == Some(index));
        add("latency", json!(list(classes.map(|class| quality(class.quality)))));
        add("model", json!(tier.model.as_ref().map(|model| &model.name)));
        add(
            "free ports",
            json!(
                tier.model.as_ref().map(|model| u64::from(model.ports.value) - tier.ports_used())
            ),
        );
        add("oversubscription", json!(tier.oversubscription.map(|ratio| ratio.to_string())));
    }
    add("bisection, Gb/s", json!(fabric.bisection().map(Gbps)));
    add("diameter", json!(fabric.diameter()));
    add(
        "headroom, hosts",
        json!(
            fabric
                .capacity(&network.members)
                .map(|most| most.saturating_sub(network.members.hosts.into()))
        ),
    );
    add("cables removed by faults", json!(network.faults.removed_cables));
    add("cables slowed by faults", json!(network.faults.slowed_cables));
}
