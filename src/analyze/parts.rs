//! The parts list, standby hosts and their cables included.

use indexmap::IndexMap;
use serde::Serialize;

use crate::model::{Model, Price, Role};
use crate::plan::{Network, Plan, View, tally};
use crate::units::{Rate, to_f64};

#[derive(Serialize)]
pub struct Parts {
    pub items: Vec<Item>,
    /// Over the items that have a figure; `None` if none has.
    pub cost: Option<f64>,
    pub power_watts: Option<f64>,
}

#[derive(Serialize)]
pub struct Item {
    /// `host`, `switch` or `cable`.
    pub kind: &'static str,
    pub name: String,
    pub count: u64,
    /// Of all these switches: those of the model, or without one, those used.
    pub ports: Option<u64>,
    pub cost: Option<f64>,
    pub power_watts: Option<f64>,
}

impl Parts {
    pub fn new(model: &Model, plan: &Plan) -> Self {
        let mut counts = IndexMap::<(&str, String), (u64, u64, Price)>::new();
        let mut add = |kind, name: String, count: u64, ports: u64, price| {
            let entry = counts.entry((kind, name)).or_insert((0, 0, price));
            (entry.0, entry.1) = (entry.0 + count, entry.1 + count * ports);
        };
        for group in plan.hosts.iter().filter(|group| !group.is(Role::Empty)) {
            add("host", group.system().name.clone(), group.count().into(), 0, group.system().price);
        }
        for network in plan.fabrics() {
            for tier in network.fabric.tiers().iter().filter(|tier| tier.switches > 0) {
                let unnamed = (
                    format!("{} {}", network.name, tier.name),
                    tier.ports_used(),
                    Price::default(),
                );
                let (name, ports, price) = tier
                    .model
                    .as_ref()
                    .map_or(unnamed, |m| (m.name.clone(), m.ports.value.into(), m.price));
                add("switch", name, tier.switches, ports, price);
            }
        }
        for (rate, count) in plan.fabrics().flat_map(cables) {
            add(
                "cable",
                rate.to_string(),
                count,
                0,
                model.cable_prices.get(&rate).copied().unwrap_or_default(),
            );
        }

        let item =
            |((kind, name), (count, ports, price)): ((&'static str, String), (u64, u64, Price))| {
                let times = |each| to_f64(each * i128::from(count));
                let (cost, power_watts) =
                    (price.cost.map(times), price.power.map(|power| times(power.0)));
                Item {
                    kind,
                    name,
                    count,
                    ports: (kind == "switch").then_some(ports),
                    cost,
                    power_watts,
                }
            };
        let items: Vec<Item> = counts.into_iter().map(item).collect();
        let total =
            |figure: fn(&Item) -> Option<f64>| items.iter().filter_map(figure).reduce(|a, b| a + b);
        Self { cost: total(|item| item.cost), power_watts: total(|item| item.power_watts), items }
    }
}

fn cables(network: &Network) -> Vec<(Rate, u64)> {
    let mut cables = Vec::new();
    if network.members.standby.is_empty() {
        network
            .fabric
            .tiers()
            .iter()
            .flat_map(|tier| &tier.cables)
            .for_each(|&(rate, n)| tally(&mut cables, rate, n));
    } else {
        let is_cable = |link: &crate::plan::Link| !link.repeat && !network.is_scale_up(link);
        network.for_each_link(View::Installed, |link| {
            tally(&mut cables, link.rate, if is_cable(link) { link.cables.into() } else { 0 })
        });
    }
    cables
}
