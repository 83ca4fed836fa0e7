//! Racks, the floor that they stand on, and the cables and modules that can be ordered.

use std::sync::Arc;

use super::Price;
use crate::diagnostic::{Span, Spanned};
use crate::units::{Length, LinkLayer, Number, Power, Rate, worded};

#[derive(Debug, Default)]
pub struct Physical {
    /// The user's, and then the presets', each in the order of declaration.
    pub cables: Vec<Arc<CableType>>,
    pub floor: Option<Floor>,
    /// Whether the user's own files declare a floor, a rack, a module or a named cable. What presets
    /// alone declare never refuses a design.
    pub is_users: bool,
}

impl Physical {
    pub fn is_declared(&self) -> bool {
        self.floor.is_some() || !self.cables.is_empty()
    }
}

#[derive(Debug)]
pub struct RackType {
    pub name: String,
    pub units: Spanned<u32>,
    pub power_limit: Option<Spanned<Power>>,
    pub cost: Option<Number>,
}

/// A `module`, which fills one cage.
#[derive(Debug)]
pub struct Transceiver {
    pub name: String,
    /// The fibres that it takes.
    pub ports: u32,
    /// Of each port.
    pub speed: Rate,
    /// `None` if it fits both.
    pub at: Option<Mount>,
    pub price: Price,
}

worded! {
    /// The kind of device that a cage is in.
    #[derive(PartialOrd, Ord)]
    pub enum Mount {
        Host = "host",
        Switch = "switch",
    }
}

/// A `cable` with a name.
#[derive(Debug)]
pub struct CableType {
    pub name: String,
    pub span: Span,
    /// Of each link that it carries.
    pub speed: Rate,
    pub medium: Option<Medium>,
    /// `None` if it carries both.
    pub link_layer: Option<LinkLayer>,
    /// That of its longest stock length, if it has any.
    pub reach: Option<Spanned<Length>>,
    /// Ascending. Without any, it comes in whole metres.
    pub lengths: Vec<Length>,
    /// The ends that one end fans out to.
    pub legs: u32,
    /// In each leg.
    pub links: u32,
    /// Empty where it plugs straight into the cages.
    pub modules: Vec<Arc<Transceiver>>,
    pub price: Price,
    pub cost_per_metre: Option<Number>,
    pub fabric: Option<Spanned<String>>,
    pub tier: Option<Spanned<String>>,
    pub is_preset: bool,
}

impl CableType {
    /// The shortest length on sale that covers `run`.
    pub fn stock_length(&self, run: Length) -> Option<Length> {
        let reach = self.reach.map_or(Length(u64::MAX), |reach| reach.value);
        match &self.lengths[..] {
            [] => (run <= reach).then(|| whole_metres(run).min(reach)),
            lengths => lengths.iter().copied().find(|&length| length >= run),
        }
    }

    /// Whether its `fabric=` and `tier=` allow it there.
    pub fn serves(&self, fabric: &str, tier: &str) -> bool {
        selects(&self.fabric, fabric) && selects(&self.tier, tier)
    }
}

pub fn whole_metres(run: Length) -> Length {
    Length(run.0.max(1).next_multiple_of(Length::METRE.0))
}

/// No selector selects all.
pub fn selects(selector: &Option<Spanned<String>>, name: &str) -> bool {
    selector.as_ref().is_none_or(|selector| selector.value == name)
}

worded! {
    pub enum Medium {
        Copper = "copper",
        ActiveCopper = "active-copper",
        ActiveOptical = "active-optical",
        Multimode = "multimode",
        SingleMode = "single-mode",
    }
}

impl Medium {
    /// A bare fibre has none: it needs a module at each end.
    pub fn has_plugs(self) -> bool {
        !matches!(self, Self::Multimode | Self::SingleMode)
    }
}

#[derive(Debug)]
pub struct Floor {
    pub span: Span,
    /// For what no rule gives another.
    pub rack: Arc<RackType>,
    pub racks_per_row: u32,
    pub rack_width: Length,
    /// From the middle of one row to that of the next.
    pub row_pitch: Length,
    pub halls: Option<Halls>,
    /// Added to each run.
    pub slack: Length,
    pub hosts: Vec<RackRule>,
    pub switches: Vec<RackRule>,
}

#[derive(Clone, Copy, Debug)]
pub struct Halls {
    pub rows: Option<u32>,
    pub pods: Option<u32>,
    /// From the first rack of one hall to that of the next.
    pub distance: Length,
}

/// A `hosts` or `switches` node of a floor.
#[derive(Debug)]
pub struct RackRule {
    /// The system, or the tier.
    pub subject: Option<Spanned<String>>,
    pub fabric: Option<Spanned<String>>,
    pub is_with_hosts: bool,
    pub rack: Option<Arc<RackType>>,
    pub per_rack: Option<Spanned<u32>>,
}

/// The position of the rule in force: the narrowest of those that apply, and then the last.
pub fn rule_for(rules: &[RackRule], subject: &str, fabric: &str) -> Option<usize> {
    let applies =
        |rule: &RackRule| selects(&rule.subject, subject) && selects(&rule.fabric, fabric);
    let narrowness = |&at: &usize| (rules[at].subject.is_some(), rules[at].fabric.is_some());
    (0..rules.len()).filter(|&at| applies(&rules[at])).max_by_key(narrowness)
}
