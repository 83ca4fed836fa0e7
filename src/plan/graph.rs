//! What every kind of fabric offers: its switches, its links, and its tiers in figures.

use std::sync::Arc;

use super::hierarchy::Hierarchy;
use super::{Endpoint, Members};
use crate::diagnostic::{Diagnostic, Span, Spanned};
use crate::limits;
use crate::model::{LinkQuality, SwitchModel};
use crate::units::{Oversubscription, Rate};

/// A node of one network. Ids run: accelerators, hosts without any, scale-up switches, the
/// fabric's switches, standby endpoints.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(pub u32);

impl NodeId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// An index into a network's `classes`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ClassId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LinkClass {
    /// The tier that counts such links; `None` for scale-up links.
    pub tier: Option<usize>,
    pub quality: LinkQuality,
}

/// Parallel cables between two nodes.
#[derive(Clone, Copy, Debug)]
pub struct Link {
    pub from: NodeId,
    pub to: NodeId,
    /// The first cable's place at each end; the others follow it. At a NIC this counts the
    /// host's ports. At a switch it is a lane, which `Fabric::port` turns into a port.
    pub from_lane: u32,
    pub to_lane: u32,
    pub cables: u32,
    pub class: ClassId,
    /// Of each cable.
    pub rate: Rate,
    /// How many accelerators share the NIC. Each of them lists its cable.
    pub sharers: u32,
    /// Whether an earlier accelerator has listed this cable.
    pub repeat: bool,
}

impl Link {
    pub fn new(
        from: (NodeId, u32),
        to: (NodeId, u32),
        cables: u32,
        class: ClassId,
        rate: Rate,
    ) -> Self {
        let ((from, from_lane), (to, to_lane)) = (from, to);
        Self { from, to, from_lane, to_lane, cables, class, rate, sharers: 1, repeat: false }
    }

    /// The part of the cables' rate that belongs to the node that lists them.
    #[inline]
    pub fn own_rate(&self) -> Rate {
        let rate = if self.cables == 1 { self.rate } else { self.rate.times(self.cables) };
        if self.sharers == 1 { rate } else { Rate((rate.0 / u128::from(self.sharers)).max(1)) }
    }
}

#[derive(Clone, Copy, Debug, serde::Serialize)]
pub struct Axis {
    pub length: u32,
    pub wraps: bool,
}

impl Axis {
    /// The linked pairs along this axis, in a grid of `endpoints`.
    pub fn pairs(self, endpoints: u32) -> u32 {
        endpoints / self.length * (self.length - u32::from(!self.wraps))
    }
}

/// A switch's place in its fabric.
#[derive(Clone, Debug)]
pub struct Switch {
    pub name: String,
    pub tier: usize,
    pub plane: u32,
    pub block: u32,
    /// Within its block and plane.
    pub index: u32,
    /// On the first tier of a Clos fabric.
    pub rail: Option<u32>,
}

/// A port of a switch, counted from 0, and the leg if the port is broken out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Port {
    pub number: u32,
    pub leg: Option<u32>,
}

impl Port {
    /// The port of the `lane`-th link of `rate`, among ports that start at `first`.
    pub fn of_lane(model: Option<&SwitchModel>, rate: Rate, first: u32, lane: u32) -> Self {
        let legs = model.map_or(1, |model| model.links_per_port(rate));
        Self { number: first + lane / legs, leg: (legs > 1).then_some(lane % legs) }
    }
}

/// A layer of switches with the cables into it, or a layer of cables alone.
#[derive(Clone, Debug)]
pub struct Tier {
    pub name: String,
    pub span: Span,
    pub switches: u64,
    /// How many cables there are of each rate, standby hosts' excluded.
    pub cables: Vec<(Rate, u64)>,
    pub blocks: Option<u64>,
    pub model: Option<Arc<SwitchModel>>,
    /// What the fullest switch carries. Two loads never share a port.
    pub loads: Vec<Load>,
    pub oversubscription: Option<Oversubscription>,
    pub bound: Option<Spanned<Oversubscription>>,
}

#[derive(Clone, Debug)]
pub struct Load {
    pub role: &'static str,
    pub links: u64,
    pub speed: Spanned<Rate>,
}

impl Tier {
    /// A tier with nothing in it yet.
    pub fn new(name: &str, span: Span) -> Self {
        Self {
            name: name.to_owned(),
            span,
            switches: 0,
            cables: Vec::new(),
            blocks: None,
            model: None,
            loads: Vec::new(),
            oversubscription: None,
            bound: None,
        }
    }

    pub fn links(&self) -> u64 {
        self.cables.iter().map(|(_, count)| count).sum()
    }

    pub fn total_rate(&self) -> Rate {
        self.cables.iter().map(|&(rate, count)| rate.times(count)).sum()
    }

    /// On the fullest switch. Without a model, each link counts as a port.
    pub fn ports_used(&self) -> u64 {
        self.loads.iter().map(|load| self.ports_of(load)).sum()
    }

    pub fn ports_of(&self, load: &Load) -> u64 {
        self.model.as_ref().map_or(load.links, |m| m.ports_for(load.links, load.speed.value))
    }

    pub fn has_ports(&self) -> bool {
        self.model.as_ref().is_none_or(|model| self.ports_used() <= model.ports.value.into())
    }

    pub fn meets_bound(&self) -> bool {
        self.bound.zip(self.oversubscription).is_none_or(|(bound, ratio)| ratio <= bound.value)
    }
}

/// A fabric's own account of why a check failed.
pub struct Advice {
    pub labels: Vec<(Span, String)>,
    pub help: String,
}

/// One kind of fabric, planned. Switches are numbered from 0 here.
pub trait Fabric: Send + Sync {
    fn kind(&self) -> &'static str;

    fn tiers(&self) -> &[Tier];

    fn switch(&self, index: u32) -> Switch;

    /// Appends the links that start at `endpoint`. A link starts at its lower id.
    fn endpoint_links(&self, endpoint: &Endpoint, out: &mut Vec<Link>);

    /// Appends the links that start at a switch.
    fn switch_links(&self, index: u32, out: &mut Vec<Link>);

    /// How many hosts of a run, from that of `endpoint` on, link to the same switches.
    fn hosts_alike(&self, _endpoint: &Endpoint) -> u32 {
        1
    }

    /// The pattern that starts at `endpoint`, as `Stream::pattern` defines it.
    fn endpoints_in_step(&self, endpoint: &Endpoint, per_host: u32) -> Option<(u32, u32)> {
        (endpoint.local == 0).then(|| (per_host, self.hosts_alike(endpoint)))
    }

    /// How many switches, from this one on, link to the same switches.
    fn switches_in_step(&self, _switch: u32) -> u32 {
        1
    }

    fn port(&self, _switch: u32, lane: u32) -> Port {
        Port { number: lane, leg: None }
    }

    /// Whether endpoints are wired to each other, and so pass traffic on.
    fn endpoints_forward(&self) -> bool {
        false
    }

    /// The number of pieces, where the rules alone prove that any two endpoints share one.
    fn proven_pieces(&self) -> Option<u32> {
        None
    }

    /// Whether the switches of one tier may differ in more than how full they are.
    fn is_irregular(&self) -> bool {
        false
    }

    /// The axes of a grid, each with the tier of its index.
    fn axes(&self) -> &[Axis] {
        &[]
    }

    /// Each endpoint's place in a grid whose first axis varies fastest, where that is not its id.
    fn grid_order(&self) -> Option<Vec<u32>> {
        None
    }

    /// Groups `hosts`, which are given by their first endpoints in the order of their ids.
    fn hierarchy(&self, _hosts: &[Endpoint]) -> Hierarchy {
        Hierarchy::default()
    }

    /// Rail and plane counts.
    fn rails_and_planes(&self) -> (u32, u32) {
        (1, 1)
    }

    fn bisection(&self) -> Option<Rate> {
        None
    }

    /// The most links on a minimal route between two endpoints.
    fn diameter(&self) -> Option<u32> {
        None
    }

    /// The most hosts that the rules allow, if anything bounds them.
    fn capacity(&self, _members: &Members) -> Option<u64> {
        None
    }

    fn advise_on_ports(&self, _tier: usize, _members: &Members) -> Advice {
        Advice { labels: Vec::new(), help: "use a larger switch, or fewer links".to_owned() }
    }

    fn advise_on_reach(&self, _members: &Members) -> Advice {
        Advice { labels: Vec::new(), help: "add links that join them".to_owned() }
    }
}

/// Refuses a network with more nodes or links than topoc expands.
pub fn check_size(nodes: u128, links: u128, span: Span) -> Result<(), Diagnostic> {
    let (amount, what, limit) = match () {
        () if nodes > limits::COUNT.into() => {
            (nodes, "endpoints or switches", limits::COUNT.into())
        }
        () if links > limits::LINKS.into() => (links, "links", limits::LINKS),
        () => return Ok(()),
    };
    Err(Diagnostic::error("limit::size", format!("this would expand to {amount} {what}"))
        .at(span)
        .number("limit", limit)
        .help(format!("the limit is {limit}: lower the counts")))
}
