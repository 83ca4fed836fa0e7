//! What a search has found, as `--format json` prints it.

use super::space::Candidate;
use super::stock::{PartSet, TIER_NAMES};
use super::trials::Tried;
use crate::search::column::to_json;
use crate::search::sweep::Remark;
use crate::syntax::Value;
use crate::units::Amount;
use indexmap::IndexMap;
use serde::{Serialize, Serializer};

#[derive(Serialize)]
pub struct Answer {
    pub schema: u32,
    pub system: String,
    pub hosts: u32,
    pub fabric: String,
    /// The models that were searched.
    pub switches: indexmap::IndexSet<String>,
    pub minimize: Vec<String>,
    /// What `seconds` is the time of.
    pub timed: String,
    /// The best first.
    pub designs: Vec<Found>,
    /// For each reason, the lowest design that fails for it.
    pub failed: Vec<Failed>,
    /// Where the first design is not the cheapest: the share of the cost within which they tie.
    pub tie_share: Option<f64>,
    /// The numbers of tiers, fewer than the best's, at which no fabric has the ports.
    pub too_few_tiers: Vec<usize>,
    /// The designs that were compiled.
    pub tried: usize,
    /// Whether no fabric in the search can beat the first design, but within a tie.
    pub proven: bool,
    /// Where that is not proven: by what share of its first figure another might.
    pub gap: Option<f64>,
}

#[derive(Serialize)]
pub struct Found {
    #[serde(flatten)]
    pub outline: Outline,
    pub seconds: Option<f64>,
    #[serde(serialize_with = "as_numbers")]
    pub values: IndexMap<String, Value>,
    pub declaration: String,
}

#[derive(Serialize)]
pub struct Failed {
    #[serde(flatten)]
    pub outline: Outline,
    pub reasons: Vec<Remark>,
}

/// Its cost and power are the fabric's own, for the parts that have a figure.
#[derive(Serialize)]
pub struct Outline {
    /// The ports that each port of a NIC is run as.
    pub nic_split: u32,
    pub planes: u64,
    pub rails: u64,
    pub tiers: Vec<TierOutline>,
    pub switches: u64,
    pub links: u64,
    pub cost: Option<f64>,
    pub power_watts: Option<f64>,
    pub without_cost: Vec<String>,
    pub without_power: Vec<String>,
}

#[derive(Serialize)]
pub struct TierOutline {
    pub name: &'static str,
    pub switch: String,
    pub switches: u64,
    /// Of its fullest switch.
    pub down: u64,
    pub up: u64,
    /// Of its links to the level below.
    pub gbps: f64,
}

impl Outline {
    pub(super) fn of(tried: &Tried, part_sets: &[PartSet]) -> Self {
        let candidate @ Candidate { split, tiers, .. } = &tried.candidate;
        let part_set = &part_sets[candidate.part_set];
        let outlines = TIER_NAMES.into_iter().zip(tiers).map(|(name, tier)| TierOutline {
            name,
            switch: part_set.models[tier.model].name.clone(),
            switches: candidate.switches(tier),
            down: tier.down,
            up: tier.up,
            gbps: part_set.rates[tier.rate].gigabits_per_second(),
        });
        Self {
            nic_split: part_set.nic_split,
            planes: split.planes,
            rails: split.rails,
            tiers: outlines.collect(),
            switches: tiers.iter().map(|tier| candidate.switches(tier)).sum(),
            links: candidate.links(),
            cost: tried.cost.amount.map(Amount::to_f64),
            power_watts: tried.power.amount.map(Amount::to_f64),
            without_cost: tried.cost.lacking.clone(),
            without_power: tried.power.lacking.clone(),
        }
    }
}

fn as_numbers<S: Serializer>(values: &IndexMap<String, Value>, out: S) -> Result<S::Ok, S::Error> {
    out.collect_map(values.iter().map(|(text, value)| (text, to_json(value))))
}
