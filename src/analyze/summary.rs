//! The figures of `topoc show` and of the `summary` output.

use indexmap::IndexMap;
use serde::Serialize;

use super::outage::{self, Outage};
use super::parts::Parts;
use crate::check::{CheckedPlan, Reach};
use crate::model::{Model, Role};
use crate::plan::{Axis, Network, Tier};
use crate::units::{Rate, to_f64};

#[derive(Serialize)]
pub struct Summary {
    pub schema: u32,
    pub cluster: String,
    pub hosts: u32,
    pub accelerators: u32,
    pub standby_hosts: u32,
    pub empty_slots: u32,
    pub parameters: IndexMap<String, String>,
    /// Active hosts, by system.
    pub systems: IndexMap<String, u32>,
    pub fabrics: Vec<FabricSummary>,
    pub parts: Parts,
}

#[derive(Serialize)]
pub struct FabricSummary {
    pub name: String,
    pub kind: &'static str,
    pub hosts: u32,
    pub accelerators: u32,
    pub endpoints: u32,
    pub switches: u32,
    pub links: u64,
    pub scale_up_switches: u32,
    pub scale_up_links: u64,
    pub rails: u32,
    pub planes: u32,
    pub axes: Vec<Axis>,
    pub cables_removed: u64,
    pub cables_slowed: u64,
    pub pieces: u32,
    pub bisection_gbps: Option<Gbps>,
    pub diameter: Option<u32>,
    /// `None` where nothing that is declared bounds the size.
    pub max_hosts: Option<u64>,
    pub tiers: Vec<TierSummary>,
}

#[derive(Serialize)]
pub struct TierSummary {
    pub name: String,
    pub switches: u64,
    /// Cables to the level below.
    pub links: u64,
    pub speeds_gbps: Vec<Gbps>,
    pub blocks: Option<u64>,
    pub switch: Option<String>,
    pub ports_checked: bool,
    /// On the fullest switch, spares and reserved uplinks included.
    pub ports_used: u64,
    pub ports_free: Option<u64>,
    pub links_per_switch: IndexMap<&'static str, u64>,
    pub oversubscription: Option<f64>,
    pub outage: Option<Outage>,
}

/// A rate that JSON gets as a number of Gb/s.
#[derive(Clone, Copy, PartialEq)]
pub struct Gbps(pub Rate);

impl Serialize for Gbps {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0.gbps() {
            whole if whole.is_integer() => serializer.serialize_u64(whole.to_integer() as u64),
            fraction => serializer.serialize_f64(to_f64(fraction)),
        }
    }
}

impl Summary {
    pub fn new(model: &Model, plan: &CheckedPlan) -> Self {
        let mut systems = IndexMap::new();
        for group in plan.hosts.iter().filter(|group| group.is(Role::Active)) {
            *systems.entry(group.system().name.clone()).or_default() += group.count();
        }
        Self {
            schema: 1,
            cluster: plan.name.clone(),
            hosts: plan.count_hosts(Role::Active),
            accelerators: plan.accelerators(),
            standby_hosts: plan.count_hosts(Role::Standby),
            empty_slots: plan.count_hosts(Role::Empty),
            parameters: model
                .parameters
                .iter()
                .map(|p| (p.name.clone(), p.value.to_string()))
                .collect(),
            systems,
            parts: Parts::new(model, plan),
            fabrics: plan
                .fabrics()
                .zip(&plan.reach)
                .map(|(network, reach)| fabric(network, reach))
                .collect(),
        }
    }
}

fn fabric(network: &Network, reach: &Reach) -> FabricSummary {
    let Network { members, fabric, .. } = network;
    let (rails, planes) = fabric.rails_and_planes();
    FabricSummary {
        name: network.name.clone(),
        kind: fabric.kind(),
        hosts: members.hosts,
        accelerators: members.accelerators,
        endpoints: members.endpoints,
        switches: network.switches(),
        links: network.links(),
        scale_up_switches: members.scale_up_switches,
        scale_up_links: members.scale_up_links,
        rails,
        planes,
        axes: fabric.axes().to_vec(),
        cables_removed: network.faults.removed_cables,
        cables_slowed: network.faults.slowed_cables,
        pieces: reach.pieces,
        bisection_gbps: fabric.bisection().map(Gbps),
        diameter: fabric.diameter(),
        max_hosts: fabric.capacity(members),
        tiers: fabric.tiers().iter().zip(outage::by_tier(network)).map(tier).collect(),
    }
}

fn tier((tier, outage): (&Tier, Option<Outage>)) -> TierSummary {
    let mut links_per_switch = IndexMap::new();
    tier.loads
        .iter()
        .for_each(|load| *links_per_switch.entry(load.role).or_default() += load.links);
    TierSummary {
        name: tier.name.clone(),
        switches: tier.switches,
        links: tier.links(),
        speeds_gbps: tier.cables.iter().map(|&(rate, _)| Gbps(rate)).collect(),
        blocks: tier.blocks,
        switch: tier.model.as_ref().map(|model| model.name.clone()),
        ports_checked: tier.model.is_some(),
        ports_used: tier.ports_used(),
        ports_free: tier
            .model
            .as_ref()
            .map(|model| u64::from(model.ports.value) - tier.ports_used()),
        links_per_switch,
        outage,
        oversubscription: tier.oversubscription.map(|ratio| to_f64(ratio.0)),
    }
}
