//! The hosts and switches of the final cluster, numbered through all its fabrics.

use foldhash::HashMap;

use crate::diagnostic::{Span, Spanned};
use crate::model::{HostLine, Mount, Price, Role};
use crate::plan::Plan;
use crate::topology::{HostGroup, Topology};
use crate::units::starts;

/// A system, or the switches of one tier that have one model.
pub struct DeviceType {
    /// Switches without a model go by their fabric and tier.
    pub name: String,
    pub mount: Mount,
    pub span: Span,
    pub units: Option<Spanned<u32>>,
    pub price: Price,
    /// The fabric's position and the tier's.
    pub tier: Option<(usize, usize)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Presence {
    Built,
    /// `grow-to=` adds it.
    ToCome,
    /// `slots` keeps its place.
    Slot,
}

#[derive(Clone, Copy)]
pub struct Device {
    /// The position of its type.
    pub kind: u32,
    pub presence: Presence,
    /// Among all pods.
    pub pod: Option<u32>,
}

/// Hosts come first, in the order of declaration, and then the switches of each fabric.
#[derive(Default)]
pub struct Devices {
    pub types: Vec<DeviceType>,
    pub all: Vec<Device>,
    pub hosts: u32,
    /// By group of today's plan.
    first_of_group: Vec<u32>,
    /// By fabric.
    pub first_switch: Vec<u32>,
    /// By fabric and run of the final plan.
    pub first_of_run: Vec<Vec<u32>>,
    /// By fabric and switch of today's plan.
    built_switches: Vec<Vec<u32>>,
}

/// The name under which the switches of a tier are ordered.
pub fn switch_part(topology: &Topology, tier: &crate::topology::Tier) -> String {
    let by_tier = || format!("{} {}", topology.name, tier.name);
    tier.model.as_ref().map_or_else(by_tier, |model| model.name.clone())
}

impl Devices {
    pub fn new(plan: &Plan) -> Self {
        let mut devices = Self::default();
        devices.add_hosts(plan);
        let grown = plan.at_final_size();
        let key = |line: &HostLine| (line.span, line.pod_number());
        let keys = grown.hosts.iter().map(|group| key(&group.line));
        let firsts: HashMap<_, _> =
            keys.zip(starts(grown.hosts.iter().map(HostGroup::count))).collect();
        for (today, topology) in plan.fabrics().zip(grown.fabrics()) {
            let runs = topology.members.runs.iter().map(|run| firsts[&key(&run.line)]);
            devices.first_of_run.push(runs.collect());
            devices.add_switches(today, topology);
        }
        devices
    }

    fn add_hosts(&mut self, plan: &Plan) {
        let mut kinds = HashMap::default();
        for group in &plan.hosts {
            let system = group.system();
            let kind = *kinds.entry(&system.name).or_insert_with(|| {
                let (name, span) = (system.name.clone(), system.span);
                let (mount, units, price) = (Mount::Host, system.units, system.price);
                self.types.push(DeviceType { name, mount, span, units, price, tier: None });
                self.types.len() as u32 - 1
            });
            let presence = match group.line.role {
                _ if group.line.is_to_come() => Presence::ToCome,
                Role::Empty => Presence::Slot,
                Role::Active | Role::Standby => Presence::Built,
            };
            let pod = group.line.pod_number();
            self.first_of_group.push(self.hosts);
            self.hosts += group.count();
            self.all.resize(self.hosts as usize, Device { kind, presence, pod });
        }
    }

    fn add_switches(&mut self, today: &Topology, grown: &Topology) {
        let (fabric, first) = (self.first_switch.len(), self.all.len() as u32);
        self.first_switch.push(first);
        let mut kinds = HashMap::default();
        for place in (0..grown.switches()).map(|switch| grown.place(switch)) {
            let tier = grown.tier_at(place);
            let model = tier.model.as_ref();
            let kind =
                *kinds.entry((place.tier, model.map(|model| &model.name))).or_insert_with(|| {
                    self.types.push(DeviceType {
                        name: switch_part(grown, tier),
                        mount: Mount::Switch,
                        span: model.map_or(tier.span, |model| model.ports.span),
                        units: model.and_then(|model| model.units),
                        price: model.map(|model| model.price).unwrap_or_default(),
                        tier: Some((fabric, place.tier)),
                    });
                    self.types.len() as u32 - 1
                });
            self.all.push(Device { kind, presence: Presence::ToCome, pod: place.pod });
        }
        // Today's may lack a tier.
        let numbers = grown.tiers().iter().zip(grown.switches_by_tier());
        let starts: HashMap<_, _> =
            numbers.map(|(tier, range)| (&tier.name, range.start)).collect();
        let mut built = Vec::new();
        for switch in 0..today.switches() {
            let tier = &today.tiers()[today.place(switch).tier];
            let device = first + starts[&tier.name] + today.at_final_size(switch).nth;
            self.all[device as usize].presence = Presence::Built;
            built.push(device);
        }
        self.built_switches.push(built);
    }

    pub fn type_of(&self, device: u32) -> &DeviceType {
        &self.types[self.all[device as usize].kind as usize]
    }

    pub fn is_built(&self, device: u32) -> bool {
        self.all[device as usize].presence == Presence::Built
    }

    /// Those of `devices` that are there at the final size.
    pub fn without_slots(&self, devices: &[u32]) -> impl Iterator<Item = u32> {
        let is_no_slot = |&device: &u32| self.all[device as usize].presence != Presence::Slot;
        devices.iter().copied().filter(is_no_slot)
    }

    /// `None` unless it is built.
    pub fn name(&self, plan: &Plan, device: u32) -> Option<String> {
        self.is_built(device).then_some(())?;
        let Some((fabric, _)) = self.type_of(device).tier else {
            let group = self.first_of_group.partition_point(|&first| first <= device) - 1;
            return Some(plan.hosts[group].host_name(device - self.first_of_group[group]));
        };
        let switch = self.built_switches[fabric].binary_search(&device).ok()?;
        Some(plan.fabrics().nth(fabric)?.switch_name(switch as u32))
    }
}
