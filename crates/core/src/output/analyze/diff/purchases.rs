//! What a change has one buy, and what it leaves over.

use foldhash::HashMap;
use serde::Serialize;

use crate::analyze::Subject;
use crate::analyze::parts::OrderedPart;
use crate::model::Mount;
use crate::physical::{Bill, Kind, Line, Measure};
use crate::units::{Amount, Length};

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
        side.model.physical.is_users
            || side.plan.is_some_and(|plan| {
                let bill = plan.installation.priced(side.model, plan);
                plan.grown.is_some() || bill.total(Measure::Cost, None).amount.is_some()
            })
    };
    let is_aside = ![old, new].iter().any(is_for_ordering);
    if is_aside && !old.model.physical.is_declared() && !new.model.physical.is_declared() {
        return None;
    }
    let [old, new] = [old, new]
        .map(|side| Some(&side.plan?.installation.get(side.model, side.plan?).ok()?.bill));
    let (to_buy, left_over) = (excess(new?, old?), excess(old?, new?));
    if to_buy.lines.is_empty() && left_over.lines.is_empty() {
        return None;
    }
    let [cost, power] = [Measure::Cost, Measure::Power].map(|measure| to_buy.total(measure, None));
    Some(Purchases {
        is_aside,
        to_buy: to_buy.lines.iter().map(OrderedPart::new).collect(),
        left_over: left_over.lines.iter().map(OrderedPart::new).collect(),
        cost: cost.amount.map(Amount::to_f64),
        power_watts: power.amount.map(Amount::to_f64),
        without_cost: cost.lacking,
        without_power: power.lacking,
    })
}

/// What tells two rows of a bill apart. A new price alone makes no other part.
#[derive(PartialEq, Eq, Hash)]
struct Article<'a> {
    kind: Kind,
    part: &'a str,
    fabric: Option<&'a str>,
    at: Option<Mount>,
    length: Option<Length>,
    /// Two breakout cables differ in price if one has a leg to spare.
    legs_paid_for: u32,
}

impl<'a> Article<'a> {
    fn of(line: &'a Line) -> Self {
        let &Line { kind, at, length, legs_paid_for, .. } = line;
        Self { kind, part: &line.part, fabric: line.fabric.as_deref(), at, length, legs_paid_for }
    }
}

/// What `bill` has more of than `other`.
fn excess(bill: &Bill, other: &Bill) -> Bill {
    let mut at_hand = HashMap::<Article, u64>::default();
    for line in &other.lines {
        *at_hand.entry(Article::of(line)).or_default() += line.quantity;
    }
    let mut lines = Vec::new();
    for line in &bill.lines {
        let at_hand = at_hand.entry(Article::of(line)).or_default();
        let used = line.quantity.min(*at_hand);
        *at_hand -= used;
        if used < line.quantity {
            lines.push(Line { quantity: line.quantity - used, ..line.clone() });
        }
    }
    Bill { lines }
}
