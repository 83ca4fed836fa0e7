//! The named figures of a design that a reviewer compares.

use indexmap::IndexMap;
use serde_json::{Value, json};

use crate::analyze::parts::Parts;
use crate::analyze::summary::Gbps;
use crate::diagnostic::words::list;
use crate::model::{LinkQuality, Model, Role, System};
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
    systems.values().for_each(|system| {
        of_system(system, &mut |name, value| add(format!("{} {name}", system.name), value))
    });
    plan.fabrics().for_each(|network| {
        of_network(network, &mut |name, value| add(format!("{} {name}", network.name), value))
    });
    let parts = Parts::new(model, plan);
    add("cost".to_owned(), json!(parts.cost));
    add("power, W".to_owned(), json!(parts.power_watts));
    figures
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
    let nics =
        system.nics.iter().map(|nics| format!("{} x {} ports", nics.count.value, nics.ports.value));
    add("NICs", json!(list(nics)));
    if let Some(scale_up) = &system.scale_up {
        let cables = list(
            scale_up
                .cables(system.accelerator_count())
                .iter()
                .map(|(rate, count)| format!("{count} x {rate}")),
        );
        let (hosts, switches) = (scale_up.hosts.value, scale_up.switches());
        add("scale-up domain", json!(format!("{hosts} hosts, {switches} switches, {cables}")));
        add("scale-up latency", json!(quality(scale_up.quality)));
    }
}

fn of_network(network: &Network, add: &mut dyn FnMut(&str, Value)) {
    let fabric = &network.fabric;
    let (rails, planes) = fabric.rails_and_planes();
    add("kind", json!(fabric.kind()));
    add(
        "shape",
        json!(fabric.axes().first().map(|_| list(fabric.axes().iter().map(|axis| axis.length)))),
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
