//! The switches and cables that a search may use, and the least that the rest of a fabric can take.

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};

use super::gauge::Figures;
use crate::diagnostic::{Diagnostic, words};
use crate::model::{Model, Nics, Price, SwitchModel};
use crate::physical::Measure;
use crate::physical::least::{self, End};
use crate::units::{Amount, LinkLayer, Rate, divisors};

pub const MOST_TIERS: usize = 4;
pub const TIER_NAMES: [&str; MOST_TIERS] = ["leaf", "spine", "core", "top"];

/// Switches that can share a fabric, and the links between them. Models and rates go by their
/// positions here.
pub struct PartSet {
    pub models: Vec<Arc<SwitchModel>>,
    /// The ports that each port of a NIC is run as.
    pub nic_split: u32,
    /// The first is that of those ports.
    pub rates: Vec<Rate>,
    pub switches: Vec<Figures>,
    /// By model: a link from a host, where there can be one.
    pub host_links: Vec<Option<Figures>>,
    /// By lower model, rate and upper model.
    links: Vec<Vec<Vec<Option<Figures>>>>,
    /// By the number of tiers above less one, lower model and rate.
    rests: Vec<Vec<Vec<Option<Rest>>>>,
}

/// Bounds on all that lies above a switch.
#[derive(Clone, Copy)]
pub struct Rest {
    /// For each of its uplinks, with every port above in use.
    pub least: Figures,
    /// The most blocks of such switches that can be joined.
    pub blocks: u64,
}

/// What the parts are chosen for.
pub struct Need<'a> {
    pub model: &'a Model,
    pub fabric: &'a str,
    pub nics: &'a Nics,
    pub nic_rate: Rate,
    /// How many ports each port of a NIC may be run as, from 1.
    pub nic_splits: &'a [u32],
    /// Those that are minimized or limited, so that a part without the figure would pass for free.
    pub counted: Vec<Measure>,
}

pub fn price_figures(price: Price) -> Figures {
    let cost = price.cost.map_or(0.0, |cost| Amount::from(cost).to_f64());
    Figures::of_price(cost, price.watts().to_f64())
}

pub fn measure_word(measure: Measure) -> &'static str {
    if measure == Measure::Cost { "cost" } else { "power" }
}

pub fn has_figure(price: &Price, measure: Measure) -> bool {
    if measure == Measure::Cost { price.cost.is_some() } else { price.power.is_some() }
}

fn left_out(message: String) -> Diagnostic {
    Diagnostic::note("design::left-out", message)
}

impl Need<'_> {
    /// One set for each link layer. What is left out goes to `notes`.
    pub fn part_sets(
        &self,
        mut models: Vec<Arc<SwitchModel>>,
        notes: &mut Vec<Diagnostic>,
    ) -> Vec<PartSet> {
        let mut leave_out = |lacks: &dyn Fn(&SwitchModel) -> bool, what: &str, help: &str| {
            let (lacking, others): (Vec<_>, Vec<_>) =
                models.iter().cloned().partition(|model| lacks(model));
            if !lacking.is_empty() && !others.is_empty() {
                let names = words::list(lacking.iter().map(|model| &model.name));
                notes.push(left_out(format!("left out for want of a {what}: {names}")).help(help));
                models = others;
            }
        };
        for &measure in &self.counted {
            let word = measure_word(measure);
            let help = format!("give one with `price switch NAME {word}=`");
            leave_out(&|model| !has_figure(&model.price, measure), word, &help);
        }
        if self.model.physical.floor.is_some() {
            let help = "a floor needs the `units=` of each switch";
            leave_out(&|model| model.units.is_none(), "height", help);
        }
        let mut layers =
            Vec::from_iter(models.iter().filter_map(|model| model.link_layer).map(Some));
        layers.sort_by_key(|layer| layer.map(LinkLayer::word));
        layers.dedup();
        layers.resize(layers.len().max(1), None);
        if let Some(of_nics) = self.nics.link_layer.map(|layer| layer.value) {
            layers = vec![Some(of_nics)];
            let speaks_another = |model: &mut Arc<SwitchModel>| {
                model.link_layer.is_some_and(|layer| layer != of_nics)
            };
            let names =
                words::list(models.extract_if(.., speaks_another).map(|model| model.name.clone()));
            if !names.is_empty() {
                let layer = of_nics.word();
                notes.push(left_out(format!("left out, since the NICs speak {layer}: {names}")));
            }
        }
        let mut part_sets = Vec::new();
        for &nic_split in self.nic_splits {
            for &layer in &layers {
                let mut fitting = models.clone();
                fitting.retain(|model| model.link_layer.is_none() || model.link_layer == layer);
                part_sets.push(self.part_set(fitting, nic_split));
            }
        }
        notes.extend(self.gaps(&models, &part_sets));
        part_sets
    }

    /// What the hosts or the cables rule out.
    fn gaps(&self, models: &[Arc<SwitchModel>], part_sets: &[PartSet]) -> Vec<Diagnostic> {
        let mut unfit = Vec::from_iter(models.iter().map(|model| &model.name));
        // Whether some cable joins two switches at each rate.
        let mut is_cabled = IndexMap::<Rate, bool>::new();
        for part_set in part_sets {
            for (model, link) in part_set.models.iter().zip(&part_set.host_links) {
                unfit.retain(|name| link.is_none() || **name != model.name);
            }
            for (at, &rate) in part_set.rates.iter().enumerate() {
                let mut links = part_set.links.iter().flat_map(|by_rate| &by_rate[at]);
                *is_cabled.entry(rate).or_default() |= links.any(Option::is_some);
            }
        }
        let with = |measure| format!(", with a {}", measure_word(measure));
        let figures: String = self.needed_of_cables().into_iter().map(with).collect();
        let mut notes = Vec::new();
        if !unfit.is_empty() {
            let message = format!("no leaf for NICs of {}: {}", self.nic_rate, words::list(&unfit));
            let help = "a leaf needs ports that are fast enough, and a cable that fits its cages";
            notes.push(left_out(message).help(format!("{help}{figures}")));
        }
        is_cabled.retain(|_, is_cabled| !*is_cabled);
        if !is_cabled.is_empty() {
            let message =
                format!("no cable joins two switches at {}", words::list(is_cabled.keys()));
            let help = "to have such links searched, declare one that fits their cages";
            notes.push(left_out(message).help(format!("{help}{figures}")));
        }
        notes
    }

    /// The figures that count, and that some cable has.
    pub fn needed_of_cables(&self) -> Vec<Measure> {
        let Model { cable_prices, physical, .. } = self.model;
        let prices =
            || cable_prices.values().chain(physical.cables.iter().map(|cable| &cable.price));
        let has_cost_per_metre = physical.cables.iter().any(|cable| cable.cost_per_metre.is_some());
        let is_known = |&measure: &Measure| {
            prices().any(|price| has_figure(price, measure))
                || measure == Measure::Cost && has_cost_per_metre
        };
        self.counted.iter().copied().filter(is_known).collect()
    }

    /// A file that declares no cable allows any.
    fn link(&self, ends: [End; 2], rate: Rate) -> Option<Figures> {
        let is_too_slow = |end: &End| matches!(end, End::Switch(model) if model.speed.value < rate);
        if ends.iter().any(is_too_slow) {
            return None;
        }
        if self.model.cable_prices.is_empty() && self.model.physical.cables.is_empty() {
            return Some(Figures::LINK);
        }
        let least = least::of_link(self.model, self.fabric, ends, rate)?;
        let has = |measure: &Measure| match measure {
            Measure::Cost => least.cost.is_some(),
            Measure::Power => least.has_watts,
        };
        let figures = Figures::LINK + Figures::of_price(least.cost.unwrap_or(0.0), least.watts);
        self.needed_of_cables().iter().all(has).then_some(figures)
    }

    fn part_set(&self, models: Vec<Arc<SwitchModel>>, nic_split: u32) -> PartSet {
        let nic_rate = Rate((self.nic_rate.0 / u128::from(nic_split)).max(1));
        let mut rates = IndexSet::from([nic_rate]);
        for model in &models {
            for legs in divisors(model.breakout.into()) {
                rates.insert(Rate(model.speed.value.0 / u128::from(legs)));
            }
        }
        let rates = Vec::from_iter(rates);
        let into_each = |from: End, rate: Rate| {
            Vec::from_iter(models.iter().map(|to| self.link([from, End::Switch(to)], rate)))
        };
        let from_switch = |from: &Arc<SwitchModel>| {
            rates.iter().map(|&rate| into_each(End::Switch(from), rate)).collect()
        };
        let switch = |model: &Arc<SwitchModel>| Figures::SWITCH + price_figures(model.price);
        let mut part_set = PartSet {
            switches: models.iter().map(switch).collect(),
            nic_split,
            host_links: into_each(End::Host(self.nics, nic_split), nic_rate),
            links: models.iter().map(from_switch).collect(),
            rests: Vec::new(),
            rates: rates.clone(),
            models: models.clone(),
        };
        for tiers in 1..MOST_TIERS {
            let of_model = |lower| {
                (0..rates.len()).map(|rate| part_set.find_rest(tiers, lower, rate)).collect()
            };
            let rests = (0..models.len()).map(of_model).collect();
            part_set.rests.push(rests);
        }
        part_set
    }
}

impl PartSet {
    pub fn link(&self, lower: usize, rate: usize, upper: usize) -> Option<Figures> {
        self.links[lower][rate][upper]
    }

    /// With so many tiers above a switch whose uplinks have this rate.
    pub fn rest(&self, tiers: usize, lower: usize, rate: usize) -> Option<Rest> {
        self.rests[tiers - 1][lower][rate]
    }

    /// The links of a rate that a model has room for, beside `ports` that are taken.
    pub fn room(&self, model: usize, rate: usize, ports: u64) -> u64 {
        let model = &self.models[model];
        u64::from(model.ports.value).saturating_sub(ports)
            * u64::from(model.links_per_port(self.rates[rate]))
    }

    fn find_rest(&self, tiers: usize, lower: usize, rate: usize) -> Option<Rest> {
        let mut options = Vec::new();
        for upper in 0..self.models.len() {
            let Some(link) = self.link(lower, rate, upper) else { continue };
            let room = |rate| self.room(upper, rate, 0) as f64;
            let below = link + self.switches[upper] * (1.0 / room(rate));
            if tiers == 1 {
                options.push(Rest { least: below, blocks: room(rate) as u64 });
                continue;
            }
            for up in 0..self.rates.len() {
                let Some(rest) = self.rest(tiers - 1, upper, up) else { continue };
                let uplinks = self.rates[rate].0 as f64 / self.rates[up].0 as f64;
                let above = self.switches[upper] * (1.0 / room(up)) + rest.least;
                let down = (1.0 / (1.0 / room(rate) + uplinks / room(up))).ceil() as u64;
                let blocks = down.saturating_mul(rest.blocks);
                options.push(Rest { least: below + above * uplinks, blocks });
            }
        }
        let blocks = options.iter().map(|rest| rest.blocks).max()?;
        Some(Rest { least: options.iter().map(|rest| rest.least).reduce(Figures::least)?, blocks })
    }
}
