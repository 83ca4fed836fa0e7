//! The worst switch of each tier to lose. Every switch is tried.

mod forest;
mod trial;

use std::cmp::Reverse;
use std::ops::Range;

use petgraph::graph::NodeIndex;

use self::trial::Trial;
use super::pieces::Pieces;
use crate::topology::{DeviceId, Scope, Topology, View};
use crate::units::Rate;

/// The loss that cuts off the most endpoints, and among those takes the most bandwidth.
pub struct Loss {
    pub switch: DeviceId,
    pub endpoints: u32,
    pub accelerators: u32,
    /// By any switch of the tier. Hosts without accelerators can make that another one.
    pub most_accelerators: u32,
    /// Of the switch's links from below, and of all the tier's.
    pub rate: Rate,
    pub tier_rate: Rate,
    /// False where the search ran out of steps, so that another switch may be worse.
    pub is_exact: bool,
}

/// By tier, for those that have switches. `None` for a fabric too large to hold as a graph.
pub fn worst_losses(topology: &Topology, view: View) -> Option<Vec<Option<Loss>>> {
    if topology.switches() == 0 {
        return Some(topology.tiers().iter().map(|_| None).collect());
    }
    let graph = &topology.graph(view, Scope::Fabric)?;
    let rates = rates_from_below(topology, view);
    let mut trial = Trial::new(topology, graph, Pieces::new(topology, view));
    let worst = |switches: Range<u32>| {
        let rate_of = |switch: u32| rates[switch as usize];
        let (mut worst, mut most_accelerators) = (None, 0);
        for switch in switches.clone() {
            let cut_off = trial.cut_off(NodeIndex::from(switch));
            most_accelerators = most_accelerators.max(cut_off.accelerators);
            worst = worst.max(Some((cut_off, rate_of(switch), Reverse(switch))));
        }
        let (cut_off, rate, Reverse(switch)) = worst?;
        Some(Loss {
            switch: topology.switch_id(switch),
            endpoints: cut_off.endpoints,
            accelerators: cut_off.accelerators,
            most_accelerators,
            rate,
            tier_rate: switches.map(rate_of).sum(),
            is_exact: trial.is_exact(),
        })
    };
    Some(topology.switches_by_tier().map(worst).collect())
}

/// For each switch, the rate of the links that its own tier counts.
fn rates_from_below(topology: &Topology, view: View) -> Vec<Rate> {
    let mut rates = vec![Rate(0); topology.switches() as usize];
    let tiers = topology.tiers();
    let mut stream = topology.stream(view).folded();
    while let Some(step) = stream.next_device() {
        for link in step.links {
            if let Some(switch) = topology.switch_number(link.to)
                && let Some(tier) = topology.tier_of(link).map(|tier| &tiers[tier])
                && tier.switches > 0
                && (step.endpoint.is_some() || !tier.is_exception)
            {
                rates[switch as usize] += link.total_rate().times(step.copies);
            }
        }
    }
    rates
}
