//! A fabric's tiers in figures, which follow from its rules without a look at any link.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use crate::diagnostic::{Span, Spanned};
use crate::model::SwitchModel;
use crate::units::{Oversubscription, Rate, worded};

/// How many cables there are of each rate.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CablesByRate(BTreeMap<Rate, u64>);

impl CablesByRate {
    pub fn add(&mut self, rate: Rate, cables: u64) {
        if cables > 0 {
            *self.0.entry(rate).or_default() += cables;
        }
    }

    /// The slowest first.
    pub fn iter(&self) -> impl Iterator<Item = (Rate, u64)> {
        self.0.iter().map(|(&rate, &cables)| (rate, cables))
    }

    pub fn rates(&self) -> impl Iterator<Item = Rate> {
        self.0.keys().copied()
    }

    pub fn count(&self) -> u64 {
        self.0.values().sum()
    }

    pub fn total_rate(&self) -> Rate {
        self.iter().map(|(rate, cables)| rate.times(cables)).sum()
    }
}

/// A layer of switches with the cables into it, or a layer of cables alone.
#[derive(Clone, Debug)]
pub struct Tier {
    pub name: String,
    pub span: Span,
    pub switches: u64,
    /// Without those of standby hosts.
    pub cables: CablesByRate,
    pub blocks: Option<u64>,
    /// Those that `grow-to=` leaves for later. They are in no other figure.
    pub deferred_blocks: u64,
    pub model: Option<Arc<SwitchModel>>,
    /// What the switch that needs the most ports carries. Two loads never share a port.
    pub loads: Vec<Load>,
    /// The ports of the uplinks. Other links take those around them.
    pub uplink_ports: Range<u32>,
    /// That of the worst switch.
    pub oversubscription: Option<Oversubscription>,
    pub bound: Option<Spanned<Oversubscription>>,
    /// Whether it stands beside a fabric's rules. Its switches then hang below those of the rules.
    pub is_exception: bool,
}

worded! {
    /// What some links of a switch are for.
    pub enum LinkRole {
        Down = "down",
        Up = "up",
        Peer = "peer",
        /// Added by an exception to the rules.
        Extra = "extra",
        /// Ports that are kept for uplinks.
        Reserved = "reserved",
        Local = "local",
        Global = "global",
        /// To the other switches of a direct network.
        Network = "network",
        /// Any link of an explicit fabric.
        Any = "links",
    }
}

/// The links of one switch that have one role, such as `down`.
#[derive(Clone, Debug)]
pub struct Load {
    pub role: LinkRole,
    /// The fastest such link on any switch of the tier.
    pub fastest: Spanned<Rate>,
    /// By the rate that each is given room for.
    pub links: CablesByRate,
}

impl Load {
    /// Links that each take the room of one at `speed`.
    pub fn uniform(role: LinkRole, count: u64, speed: Spanned<Rate>) -> Self {
        let mut links = CablesByRate::default();
        links.add(speed.value, count);
        Self { role, fastest: speed, links }
    }

    /// Links that each take a whole port.
    pub fn on_whole_ports(
        role: LinkRole,
        count: u64,
        speed: Spanned<Rate>,
        model: Option<&SwitchModel>,
    ) -> Self {
        let room = model.map_or(speed, |model| model.speed);
        Self { fastest: speed, ..Self::uniform(role, count, room) }
    }

    /// The legs of one port run at one rate. Without a model, each link counts as a port.
    pub fn ports(&self, model: Option<&SwitchModel>) -> u64 {
        let ports = |(rate, links)| model.map_or(links, |model| model.ports_for(links, rate));
        self.links.iter().map(ports).sum()
    }
}

impl Tier {
    /// A tier with nothing in it yet.
    pub fn new(name: &str, span: Span) -> Self {
        Self {
            name: name.to_owned(),
            span,
            switches: 0,
            cables: CablesByRate::default(),
            blocks: None,
            deferred_blocks: 0,
            model: None,
            loads: Vec::new(),
            uplink_ports: 0..0,
            oversubscription: None,
            bound: None,
            is_exception: false,
        }
    }

    pub fn links(&self) -> u64 {
        self.cables.count()
    }

    /// Deferred ones included.
    pub fn final_blocks(&self) -> u64 {
        self.blocks.unwrap_or(1) + self.deferred_blocks
    }

    /// Of a tier whose blocks are alike.
    pub fn final_switches(&self) -> u64 {
        self.switches + self.switches / self.blocks.unwrap_or(1) * self.deferred_blocks
    }

    /// On the fullest switch.
    pub fn ports_used(&self) -> u64 {
        self.loads.iter().map(|load| self.ports_of(load)).sum()
    }

    /// On the fullest switch, where the tier has a model and fits it.
    pub fn ports_free(&self) -> Option<u64> {
        u64::from(self.model.as_ref()?.ports.value).checked_sub(self.ports_used())
    }

    pub fn ports_of(&self, load: &Load) -> u64 {
        load.ports(self.model.as_deref())
    }

    pub fn load(&self, role: LinkRole) -> Option<&Load> {
        self.loads.iter().find(|load| load.role == role)
    }

    /// The `nth` port that is no uplink's.
    #[inline]
    pub fn other_port(&self, nth: u32) -> u32 {
        nth + if nth < self.uplink_ports.start { 0 } else { self.uplink_ports.len() as u32 }
    }

    /// The `nth` port for a link that leads neither down nor up. They count from a model's last port,
    /// clear of those that further blocks will take.
    pub fn side_port(&self, nth: u32) -> u32 {
        self.other_port(match &self.model {
            Some(model) => {
                model.ports.value.saturating_sub(self.uplink_ports.len() as u32 + 1 + nth)
            }
            None => self.uplink_ports.start.max(self.ports_of(&self.loads[0]) as u32) + nth,
        })
    }

    /// Orders tiers by how few ports they have free, and those without a model by how many they use.
    pub fn tightness(&self) -> impl Ord + use<> {
        (self.model.is_some(), std::cmp::Reverse(self.ports_free()), self.ports_used())
    }

    pub fn has_ports(&self) -> bool {
        self.model.is_none() || self.ports_free().is_some()
    }

    pub fn meets_bound(&self) -> bool {
        self.bound.zip(self.oversubscription).is_none_or(|(bound, ratio)| ratio <= bound.value)
    }
}
