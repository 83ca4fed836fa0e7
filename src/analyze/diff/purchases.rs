//! What a change has one buy, and what it leaves over.

use indexmap::IndexMap;
use serde::Serialize;

use crate::analyze::Subject;
use crate::analyze::parts::OrderedPart;
use crate::physical::{Bill, Line, Measure};
use crate::units::Amount;

#[derive(Default, Serialize)]
pub struct Purchases {
    /// At the new side's prices.
    pub to_buy: Vec<OrderedPart>,
    pub left_over: Vec<OrderedPart>,
    /// Of the parts to buy that have one.
    pub cost: Option<f64>,
    pub power_watts: Option<f64>,
    /// Those that have none.
    pub without_cost: Vec<String>,
    pub without_power: Vec<String>,
    /// Whether only presets say anything of parts, so that one line is enough for people.
    #[serde(skip)]
    pub is_aside: bool,
}

/// `None` unless a side declares parts, prices or growth: the figures and the cables then tell all.
pub fn compare(old: Subject, new: Subject) -> Option<Purchases> {
    let is_for_ordering = |side: &Subject| {
        side.model.physical.is_own
            || side.plan.is_some_and(|plan| {
                let bill = plan.installation.priced(side.model, plan);
                plan.grown.is_some() || bill.total(Measure::Cost, None).amount.is_some()
            })
    };
    let is_aside = ![old, new].iter().any(is_for_ordering);
    (!is_aside || [old, new].iter().any(|side| side.model.physical.is_declared())).then_some(())?;
    let [old, new] = [old, new]
        .map(|side| Some(&side.plan?.installation.get(side.model, side.plan?).ok()?.bill));
    let (to_buy, left_over) = (excess(new?, old?), excess(old?, new?));
    let [cost, power] = [Measure::Cost, Measure::Power].map(|measure| to_buy.total(measure, None));
    let [to_buy, left_over] =
        [to_buy, left_over].map(|bill| Vec::from_iter(bill.lines.iter().map(OrderedPart::new)));
    to_buy.first().or(left_over.first())?;
    Some(Purchases {
        is_aside,
        to_buy,
        left_over,
        cost: cost.amount.map(Amount::to_f64),
        power_watts: power.amount.map(Amount::to_f64),
        without_cost: cost.lacking,
        without_power: power.lacking,
    })
}

/// What `bill` has more of than `other`.
fn excess(bill: &Bill, other: &Bill) -> Bill {
    let key =
        |line: &Line| (line.kind, line.part.clone(), line.fabric.clone(), line.at, line.length);
    let mut at_hand = IndexMap::<_, u64>::new();
    other.lines.iter().for_each(|line| *at_hand.entry(key(line)).or_default() += line.quantity);
    let lacking = |line: &Line| {
        let at_hand = at_hand.entry(key(line)).or_default();
        let used = line.quantity.min(*at_hand);
        *at_hand -= used;
        (used < line.quantity).then(|| Line { quantity: line.quantity - used, ..line.clone() })
    };
    Bill { lines: bill.lines.iter().filter_map(lacking).collect() }
}
