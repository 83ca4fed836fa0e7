//! The parts list, standby hosts and their cables included.

use indexmap::IndexMap;
use serde::Serialize;

use crate::model::{Model, Price, Role};
use crate::plan::Plan;
use crate::topology::{CablesByRate, TierPart, Topology, View};
use crate::units::to_f64;

/// The hosts, switches and cables of a cluster, without scale-up switches and links.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Parts {
    /// Hosts, then switches, then cables.
    pub items: Vec<Part>,
    /// Over the items that have a cost; `None` if none has.
    pub cost: Option<f64>,
    /// Over the items that have a power; `None` if none has.
    pub power_watts: Option<f64>,
}

/// All the parts of one kind and name.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Part {
    /// `host`, `switch` or `cable`.
    pub kind: &'static str,
    /// The system, the switch model, or the cable's rate.
    pub name: String,
    /// How many there are.
    pub count: u64,
    /// Of all these switches: those of the model, or without one, those used.
    pub ports: Option<u64>,
    /// Of them all.
    pub cost: Option<f64>,
    /// Of them all.
    pub power_watts: Option<f64>,
}

struct Stock {
    count: u64,
    ports: Option<u64>,
    price: Price,
}

impl Parts {
    pub(crate) fn new(model: &Model, plan: &Plan) -> Self {
        let mut stocks = IndexMap::<(&'static str, String), Stock>::new();
        let mut add = |kind, name: String, more: Stock| {
            let stock =
                stocks.entry((kind, name)).or_insert(Stock { count: 0, ports: None, ..more });
            stock.count += more.count;
            stock.ports = more.ports.map(|ports| ports + stock.ports.unwrap_or(0));
        };
        for group in plan.hosts.iter().filter(|group| !group.is(Role::Empty)) {
            let (count, system) = (group.count().into(), group.system());
            add("host", system.name.clone(), Stock { count, ports: None, price: system.price });
        }
        for topology in plan.fabrics() {
            let parts = (0..topology.tiers().len()).flat_map(|tier| topology.tier_parts(tier));
            for TierPart { tier, copies } in parts.filter(|part| part.tier.switches > 0) {
                let model = tier.model.as_ref();
                let name =
                    model.map_or(format!("{} {}", topology.name, tier.name), |m| m.name.clone());
                let each = model.map_or(tier.ports_used(), |model| model.ports.value.into());
                let price = model.map(|model| model.price).unwrap_or_default();
                let count = tier.switches * u64::from(copies);
                add("switch", name, Stock { count, ports: Some(count * each), price });
            }
        }
        for cables in plan.fabrics().map(cables) {
            for (rate, count) in cables.iter() {
                let price = model.cable_prices.get(&rate).copied().unwrap_or_default();
                add("cable", rate.to_string(), Stock { count, ports: None, price });
            }
        }

        let part = |((kind, name), Stock { count, ports, price })| {
            let of_all = |each| to_f64(each * i128::from(count));
            let power_watts = price.power.map(|power| of_all(power.0));
            Part { kind, name, count, ports, cost: price.cost.map(of_all), power_watts }
        };
        let items: Vec<Part> = stocks.into_iter().map(part).collect();
        let total =
            |figure: fn(&Part) -> Option<f64>| items.iter().filter_map(figure).reduce(|a, b| a + b);
        Self { cost: total(|part| part.cost), power_watts: total(|part| part.power_watts), items }
    }
}

fn cables(topology: &Topology) -> CablesByRate {
    let mut cables = CablesByRate::default();
    if topology.members.standby.is_empty() {
        let of_tiers = topology.tiers().iter().flat_map(|tier| tier.cables.iter());
        of_tiers.for_each(|(rate, count)| cables.add(rate, count));
    } else {
        let mut stream = topology.stream(View::Installed).folded();
        while let Some(step) = stream.next_device() {
            for link in step.links {
                cables.add(link.rate, u64::from(link.cables) * u64::from(step.copies));
            }
        }
    }
    cables
}
