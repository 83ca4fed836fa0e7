//! The parts list, standby hosts and their cables included.

use serde::Serialize;

use crate::check::CheckedPlan;
use crate::model::{Model, Mount};
use crate::physical::{Line, Measure};
use crate::units::{Amount, to_f64};

/// The hosts, switches and cables of a cluster, without scale-up switches and links.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Parts {
    /// The rows of `bom.csv`. Without a floor or a type of cable, each link is one cable, which
    /// goes by its rate alone.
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

impl Parts {
    pub(crate) fn new(model: &Model, plan: &CheckedPlan) -> Self {
        let bill = plan.installation.priced(model, plan);
        let [cost, power] =
            [Measure::Cost, Measure::Power].map(|measure| bill.total(measure, None));
        Self {
            ordered: bill.lines.iter().map(OrderedPart::new).collect(),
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
