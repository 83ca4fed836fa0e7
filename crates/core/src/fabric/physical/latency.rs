//! The latency of links that state none, from the length of their cables.

use super::LazyInstallation;
use crate::diagnostic::{Diagnostic, words};
use crate::model::Model;
use crate::plan::Plan;
use crate::topology::{LinkClass, Topology};
use crate::units::{Length, Time};

/// In fibre and in copper alike. Source: docs.nvidia.com/networking/display/mcp1650h0xxeyyspec
const PICOSECONDS_PER_METRE: u64 = 4500;

fn delay(length: Length) -> Time {
    Time(length.0 * PICOSECONDS_PER_METRE / Length::METRE.0)
}

/// A tier's links have one latency, so its longest cable gives it.
pub fn fill_in(lazy: &LazyInstallation, model: &Model, plan: &mut Plan) {
    let is_unstated = |class: &LinkClass| class.tier.is_some() && class.quality.latency.is_none();
    if model.physical.floor.is_none()
        || !plan.fabrics().flat_map(|topology| &topology.classes).any(is_unstated)
    {
        return;
    }
    let Ok(installation) = lazy.get(model, plan) else { return };
    for (fabric, cabling) in installation.cabling.iter().enumerate() {
        let grown = plan.at_final_size().topologies[fabric].tiers();
        let longest =
            |name: &str| cabling.longest[grown.iter().position(|tier| tier.name == name)?];
        let longest: Vec<_> =
            plan.topologies[fabric].tiers().iter().map(|tier| longest(&tier.name)).collect();
        let topology = &mut plan.topologies[fabric];
        for class in topology.classes.iter_mut().filter(|class| is_unstated(class)) {
            let Some((tier, length)) = class.tier.and_then(|tier| Some((tier, longest[tier]?)))
            else {
                continue;
            };
            class.quality.latency = Some(delay(length));
            topology.latency_from_length.insert(tier, length);
        }
    }
}

/// For whatever uses those latencies.
pub fn note(topology: &Topology, code: &'static str) -> Option<Diagnostic> {
    topology.latency_from_length.first_key_value()?;
    let tiers = topology.latency_from_length.iter();
    let tiers = tiers.map(|(&tier, &length)| {
        format!("{} {} for {length}", topology.tiers()[tier].name, delay(length))
    });
    let message = format!(
        "links without `latency=` take that of their tier's longest cable: {}",
        words::list(tiers)
    );
    Some(Diagnostic::note(code, message).help("this leaves out the delay in switches and NICs"))
}
