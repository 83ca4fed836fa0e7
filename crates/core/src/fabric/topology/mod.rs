//! The one graph of a fabric, which every later stage reads.
//!
//! A [`Topology`] holds rules, not links, and so stays small at any size. It is read in four ways:
//!
//! - its tiers give counts and ports, by arithmetic;
//! - a `Stream` generates the links, device by device;
//! - `cables` splits those into single cables between ports;
//! - a `Graph` holds the links in memory, for a search that needs neighbours.
//!
//! Faults are a mask over the links, and each reader chooses a `View` with or without it.

mod cables;
mod fabric;
mod faults;
mod graph;
mod grid;
mod hierarchy;
mod ids;
mod link;
mod members;
mod names;
mod pods;
mod scale_up;
mod seats;
mod stream;
mod tier;

pub use cables::{Cable, CableTable, Plug, ScaleUpLink, Slot, slot};
pub use fabric::{
    Advice, Arrangement, Fabric, FinalPlace, Growth, Place, Problem, Repetition, Structure,
    Switches, Wiring,
};
pub use faults::{FaultMask, apply as apply_faults, draw as draw_faults};
pub use graph::{Graph, Scope};
pub use grid::{Axis, Grid, Strides};
pub use hierarchy::{Grouping, Hierarchy};
pub use ids::{CableId, ClassId, DeviceId, Port, PortId};
pub use link::{End, Link, LinkClass};
pub use members::{Endpoint, HostGroup, Member, Members, Run};
pub use names::{SiteNames, accelerator_name};
pub use pods::{PodFabric, TierPart};
pub use stream::{Step, Stream, View};
pub use tier::{CablesByRate, LinkRole, Load, Tier};

use std::collections::BTreeMap;

use crate::diagnostic::{Diagnostic, Span};
use crate::limits;
use crate::model::{Naming, Role};
use crate::units::Length;

/// One fabric, with its hosts and their scale-up links.
pub struct Topology {
    /// Empty for a cluster that declares no fabric.
    pub(crate) name: String,
    pub(crate) span: Span,
    pub(crate) members: Members,
    pub(crate) classes: Vec<LinkClass>,
    pub(crate) fabric: Box<dyn Fabric>,
    pub(crate) site_names: SiteNames,
    pub(crate) faults: FaultMask,
    /// The tiers whose latency comes from a floor, each with its longest cable.
    pub(crate) latency_from_length: BTreeMap<usize, Length>,
    switches: u32,
}

/// What an id stands for.
pub(crate) enum Device {
    /// Active or standby.
    Endpoint(Endpoint),
    ScaleUpSwitch {
        domain: u32,
        index: u32,
    },
    /// With its number within the fabric.
    Switch(u32),
}

/// What kind of thing a device is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DeviceRole {
    /// An accelerator of an active host.
    Accelerator,
    /// An active host without accelerators.
    Host,
    /// An NVSwitch or the like.
    ScaleUpSwitch,
    /// A switch of the fabric.
    Switch,
    /// An accelerator of a standby host, or such a host without any.
    Standby,
}

impl Topology {
    /// The fabric's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Every device, in the order of the ids.
    pub fn devices(&self) -> impl ExactSizeIterator<Item = DeviceId> + use<> {
        (0..self.active_devices() + self.members.standby_endpoints).map(DeviceId)
    }

    /// What kind of thing `device` is.
    pub fn role(&self, device: DeviceId) -> DeviceRole {
        match self.device(device) {
            Device::Endpoint(_) if device.0 < self.members.accelerators => DeviceRole::Accelerator,
            Device::Endpoint(_) if self.is_endpoint(device) => DeviceRole::Host,
            Device::Endpoint(_) => DeviceRole::Standby,
            Device::ScaleUpSwitch { .. } => DeviceRole::ScaleUpSwitch,
            Device::Switch(_) => DeviceRole::Switch,
        }
    }

    /// The position of a switch's tier among those of the fabric's summary.
    pub fn tier(&self, switch: DeviceId) -> Option<usize> {
        Some(self.place(self.switch_number(switch)?).tier)
    }

    pub(crate) fn new(
        name: &str,
        span: Span,
        members: Members,
        classes: Vec<LinkClass>,
        fabric: Box<dyn Fabric>,
        namings: &[Naming],
    ) -> Self {
        Self {
            name: name.to_owned(),
            span,
            switches: fabric.tiers().iter().map(|tier| tier.switches as u32).sum(),
            site_names: SiteNames::new(name, fabric.tiers(), &members, namings),
            faults: FaultMask::default(),
            latency_from_length: BTreeMap::new(),
            members,
            classes,
            fabric,
        }
    }

    pub(crate) fn tiers(&self) -> &[Tier] {
        self.fabric.tiers()
    }

    pub(crate) fn structure(&self) -> &Structure {
        self.fabric.structure()
    }

    /// Those of the fabric, without scale-up switches.
    pub(crate) fn switches(&self) -> u32 {
        self.switches
    }

    /// Cables of the fabric, without scale-up links or standby hosts.
    pub(crate) fn links(&self) -> u64 {
        self.tiers().iter().map(Tier::links).sum()
    }

    /// All but the standby endpoints, whose ids follow.
    pub(crate) fn active_devices(&self) -> u32 {
        self.members.first_switch().0 + self.switches
    }

    pub(crate) fn class(&self, class: ClassId) -> &LinkClass {
        &self.classes[class.index()]
    }

    /// `None` for a scale-up link.
    pub(crate) fn tier_of(&self, link: &Link) -> Option<usize> {
        self.class(link.class).tier
    }

    pub(crate) fn is_scale_up(&self, link: &Link) -> bool {
        self.tier_of(link).is_none()
    }

    /// Whether it is an active one.
    pub(crate) fn is_endpoint(&self, device: DeviceId) -> bool {
        device.0 < self.members.endpoints
    }

    pub(crate) fn switch_number(&self, device: DeviceId) -> Option<u32> {
        device.0.checked_sub(self.members.first_switch().0).filter(|&n| n < self.switches)
    }

    pub(crate) fn switch_id(&self, number: u32) -> DeviceId {
        self.members.first_switch().plus(number)
    }

    /// The numbers of each tier's switches.
    pub(crate) fn switches_by_tier(&self) -> impl Iterator<Item = std::ops::Range<u32>> {
        self.tiers().iter().scan(0, |next, tier| {
            let first = std::mem::replace(next, *next + tier.switches as u32);
            Some(first..*next)
        })
    }

    pub(crate) fn place(&self, switch: u32) -> Place {
        self.switch_wiring().place(switch)
    }

    pub(crate) fn switch_wiring(&self) -> &dyn Switches {
        self.fabric.switches().expect("a switch's number comes from a fabric that has switches")
    }

    pub(crate) fn run(&self, endpoint: &Endpoint) -> &Run {
        &self.members.runs[endpoint.run]
    }

    /// The first endpoint of the `host`-th host of a run.
    pub(crate) fn host(&self, run: usize, host: u32) -> Endpoint {
        let hosts = &self.members.runs[run];
        let before = if hosts.is(Role::Standby) { self.active_devices() } else { 0 };
        let id = DeviceId(before + hosts.first_endpoint + host * hosts.system().endpoints());
        Endpoint { id, run, host, local: 0 }
    }

    pub(crate) fn device(&self, id: DeviceId) -> Device {
        let members = &self.members;
        if self.is_endpoint(id) {
            Device::Endpoint(members.endpoint(id))
        } else if id < members.first_switch() {
            let (domain, index) = members.scale_up_switch(id);
            Device::ScaleUpSwitch { domain, index }
        } else if let Some(number) = self.switch_number(id) {
            Device::Switch(number)
        } else {
            Device::Endpoint(members.standby_endpoint(id, id.0 - self.active_devices()))
        }
    }
}

/// Refuses a topology with more devices or links than topoc expands.
pub fn check_size(devices: u128, links: u128, span: Span) -> Result<(), Diagnostic> {
    let refuse = |amount: u128, what: &str, limit: u64| {
        let message = format!("this would expand to {amount} {what}");
        let help = format!("the limit is {limit}: lower the counts");
        Err(span.error("limit::size", message).number("limit", limit).help(help))
    };
    if devices > limits::COUNT.into() {
        refuse(devices, "endpoints or switches", limits::COUNT.into())
    } else if links > limits::LINKS.into() {
        refuse(links, "links", limits::LINKS)
    } else {
        Ok(())
    }
}
