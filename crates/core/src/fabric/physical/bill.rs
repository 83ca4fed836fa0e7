//! The bill of materials: what is ordered, and what it costs and draws.

use indexmap::{IndexMap, IndexSet};

use super::devices::switch_part;
use crate::model::{Model, Mount, Price, Role};
use crate::plan::Plan;
use crate::topology::{CablesByRate, TierPart, Topology, View};
use crate::units::{Amount, Length, worded};

worded! {
    #[derive(PartialOrd, Ord)]
    pub enum Kind {
        Host = "host",
        Switch = "switch",
        Cable = "cable",
        Module = "module",
        Rack = "rack",
    }
}

/// So many of one thing that can be ordered.
#[derive(Clone, Debug)]
pub struct Line {
    pub kind: Kind,
    pub part: String,
    pub fabric: Option<String>,
    pub at: Option<Mount>,
    pub length: Option<Length>,
    /// 1, but for a breakout cable that is priced by the link.
    pub legs_paid_for: u32,
    pub quantity: u64,
    pub unit_cost: Option<Amount>,
    pub unit_watts: Option<Amount>,
}

/// What parts are summed by.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Measure {
    Cost,
    Power,
}

/// A sum over the parts that have a figure.
#[derive(Default)]
pub struct Total {
    /// `None` if none has.
    pub amount: Option<Amount>,
    /// The others, such as `switch qm9700`.
    pub lacking: Vec<String>,
}

#[derive(Clone, Default)]
pub struct Bill {
    /// In the order of their kinds.
    pub lines: Vec<Line>,
}

impl Line {
    pub fn new(kind: Kind, part: String, quantity: u64, price: Price) -> Self {
        Self {
            kind,
            part,
            fabric: None,
            at: None,
            length: None,
            legs_paid_for: 1,
            quantity,
            unit_cost: price.cost.map(Amount::from),
            unit_watts: price.power.map(Amount::from),
        }
    }

    /// Of them all.
    pub fn total(&self, measure: Measure) -> Option<Amount> {
        let each = if measure == Measure::Cost { self.unit_cost } else { self.unit_watts };
        Some(each?.times(self.quantity))
    }
}

impl Bill {
    /// Its hosts and switches, standby hosts included.
    pub fn of_devices(plan: &Plan) -> Self {
        let mut lines = IndexMap::<_, Line>::new();
        let mut add = |line: Line| {
            let key = (line.kind, line.part.clone(), line.fabric.clone());
            lines.entry(key).and_modify(|known| known.quantity += line.quantity).or_insert(line);
        };
        for group in plan.hosts.iter().filter(|group| !group.is(Role::Empty)) {
            let system = group.system();
            add(Line::new(Kind::Host, system.name.clone(), group.count().into(), system.price));
        }
        for topology in plan.fabrics() {
            let parts = (0..topology.tiers().len()).flat_map(|tier| topology.tier_parts(tier));
            for TierPart { tier, copies } in parts.filter(|part| part.tier.switches > 0) {
                let price = tier.model.as_ref().map(|model| model.price).unwrap_or_default();
                let quantity = tier.switches * u64::from(copies);
                let line = Line::new(Kind::Switch, switch_part(topology, tier), quantity, price);
                add(Line { fabric: Some(topology.name.clone()), ..line });
            }
        }
        Self { lines: lines.into_values().collect() }
    }

    /// With a cable for each link, at the price of its rate. This takes arithmetic alone.
    pub fn by_links(model: &Model, plan: &Plan) -> Self {
        let mut bill = Self::of_devices(plan);
        for topology in plan.fabrics() {
            for (rate, count) in links_by_rate(topology).iter() {
                let price = model.cable_prices.get(&rate).copied().unwrap_or_default();
                let line = Line::new(Kind::Cable, rate.to_string(), count, price);
                bill.lines.push(Line { fabric: Some(topology.name.clone()), ..line });
            }
        }
        bill
    }

    /// Of one fabric's switches, cables and modules, or of everything.
    pub fn total(&self, measure: Measure, fabric: Option<&str>) -> Total {
        let is_counted = |line: &&Line| {
            (fabric.is_none() || line.fabric.as_deref() == fabric)
                && (measure == Measure::Cost || line.kind != Kind::Rack)
        };
        let lines = || self.lines.iter().filter(is_counted);
        let lacking = lines().filter(|line| line.total(measure).is_none());
        let lacking: IndexSet<_> = lacking.map(|line| (line.kind, &line.part)).collect();
        let lacking = lacking.into_iter().map(|(kind, part)| format!("{} {part}", kind.word()));
        let amount = lines().filter_map(|line| line.total(measure)).reduce(|a, b| a + b);
        Total { amount, lacking: lacking.collect() }
    }
}

/// Those of standby hosts included.
fn links_by_rate(topology: &Topology) -> CablesByRate {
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
