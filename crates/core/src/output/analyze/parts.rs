//! The parts list, standby hosts and their cables included.

use indexmap::IndexMap;
use serde::Serialize;

use crate::check::CheckedPlan;
use crate::model::{Model, Mount, Price, Role};
use crate::physical::{Line, Measure, links_by_rate, switch_part};
use crate::topology::TierPart;
use crate::units::{Amount, to_f64};

/// The hosts, switches and cables of a cluster, without scale-up switches and links.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Parts {
    /// Hosts, then switches, then cables, with a cable for each link.
    pub items: Vec<Part>,
    /// The rows of `bom.csv`. Empty unless a floor or a type of cable is declared.
    pub ordered: Vec<OrderedPart>,
    /// Over the parts that have a cost, as they are ordered; `None` if none has.
    pub cost: Option<f64>,
    /// Over the parts that have a power; `None` if none has.
    pub power_watts: Option<f64>,
    /// What `cost` leaves out, such as `switch qm9700`.
    pub without_cost: Vec<String>,
    /// What `power_watts` leaves out.
    pub without_power: Vec<String>,
}

/// So many of one thing that can be ordered.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct OrderedPart {
    /// `host`, `switch`, `cable`, `module` or `rack`.
    pub kind: &'static str,
    /// Its declared name. A cable without one goes by its rate and tier.
    pub part: String,
    /// `None` for hosts and racks.
    pub fabric: Option<String>,
    /// `host` or `switch`, for a module.
    pub at: Option<&'static str>,
    /// That of a cable, where there is a floor.
    pub length_m: Option<f64>,
    /// How many there are.
    pub quantity: u64,
    /// Of one.
    pub unit_cost: Option<f64>,
    /// Of them all.
    pub cost: Option<f64>,
    /// Of them all.
    pub watts: Option<f64>,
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

impl Parts {
    pub(crate) fn new(model: &Model, plan: &CheckedPlan) -> Self {
        let mut items = IndexMap::<_, (Part, Price)>::new();
        let mut add = |kind, name: String, count: u64, ports: Option<u64>, price: Price| {
            let none = Part {
                kind,
                name: name.clone(),
                count: 0,
                ports: None,
                cost: None,
                power_watts: None,
            };
            let (part, price) = items.entry((kind, name)).or_insert((none, price));
            part.count += count;
            part.ports = ports.map(|ports| ports + part.ports.unwrap_or(0));
            part.cost = price.cost.map(|each| to_f64(each * i128::from(part.count)));
            part.power_watts = price.power.map(|each| to_f64(each.0 * i128::from(part.count)));
        };
        for group in plan.hosts.iter().filter(|group| !group.is(Role::Empty)) {
            let system = group.system();
            add("host", system.name.clone(), group.count().into(), None, system.price);
        }
        for topology in plan.fabrics() {
            let parts = (0..topology.tiers().len()).flat_map(|tier| topology.tier_parts(tier));
            for TierPart { tier, copies } in parts.filter(|part| part.tier.switches > 0) {
                let model = tier.model.as_ref();
                let name = switch_part(topology, tier);
                let each = model.map_or(tier.ports_used(), |model| model.ports.value.into());
                let price = model.map(|model| model.price).unwrap_or_default();
                let count = tier.switches * u64::from(copies);
                add("switch", name, count, Some(count * each), price);
            }
        }
        for cables in plan.fabrics().map(links_by_rate) {
            for (rate, count) in cables.iter() {
                let price = model.cable_prices.get(&rate).copied().unwrap_or_default();
                add("cable", rate.to_string(), count, None, price);
            }
        }

        let bill = plan.installation.priced(model, plan);
        let [cost, power] =
            [Measure::Cost, Measure::Power].map(|measure| bill.total(measure, None));
        let ordered = plan.declared_installation(model).into_iter().flat_map(|all| &all.bill.lines);
        Self {
            items: items.into_values().map(|(part, _)| part).collect(),
            ordered: ordered.map(OrderedPart::new).collect(),
            cost: cost.amount.map(Amount::to_f64),
            power_watts: power.amount.map(Amount::to_f64),
            without_cost: cost.lacking,
            without_power: power.lacking,
        }
    }
}

impl OrderedPart {
    pub(crate) fn new(line: &Line) -> Self {
        Self {
            kind: line.kind.word(),
            part: line.part.clone(),
            fabric: line.fabric.clone(),
            at: line.at.map(Mount::word),
            length_m: line.length.map(|length| to_f64(length.metres())),
            quantity: line.quantity,
            unit_cost: line.unit_cost.map(Amount::to_f64),
            cost: line.total(Measure::Cost).map(Amount::to_f64),
            watts: line.total(Measure::Power).map(Amount::to_f64),
        }
    }
}
