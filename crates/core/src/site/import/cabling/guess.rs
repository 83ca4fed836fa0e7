//! How well some rules fit a network, as the cabling check measures it.

use index_vec::{Idx, IndexVec};

use super::draft::{Draft, Shape};
use super::fitter::Fitter;
use super::misfits::{Damage, Departure, Misfits};
use crate::observe::cabling::{CableId, Network, SwitchId};
use crate::topology::Place;
use crate::verify::cabling::{Comparison, Planned};

/// The fabric's name in a guess. With it, no default name of a switch is one that a site has.
pub const FABRIC: &str = "guess";

/// So many cables between planes are taken for faults, and more for the design.
const MOST_JOINING_PLANES: usize = 2;

pub struct Guess {
    pub shape: Shape,
    /// In the plan's order.
    pub switches: Vec<LaidSwitch>,
    pub tiers: Vec<LaidTier>,
    /// Whether the rules account for a cable, if only as a fault.
    pub is_ruled: IndexVec<CableId, bool>,
    /// The cables that must be listed, and the planned ones that are missing, slow or miswired.
    pub listed: usize,
    pub damaged: usize,
    pub has_slow_uplinks: bool,
    /// Whether the damage is little enough to be real.
    pub is_credible: bool,
    pub misfits: Misfits,
}

pub struct LaidSwitch {
    pub default_name: String,
    pub place: Place,
    /// Switches with the same neighbours have the same.
    pub twins: usize,
    pub seen_as: Option<SwitchId>,
}

pub struct LaidTier {
    pub name: String,
    /// By how many of its cables more are on their planned ports than on others.
    pub lead_of_planned_ports: i64,
}

impl Guess {
    /// The fitter has a part of `whole`. `None` if the rules do not compile.
    pub fn measure(shape: Shape, fitter: &Fitter, whole: &Network) -> Option<Self> {
        let mut draft = Draft { fabric: FABRIC.to_owned(), ..Draft::new(shape, fitter.facts) };
        let design = draft.compile().ok()?;
        let topology = design.topologies().next()?;
        let planned = &Planned::new(&[topology]);
        let comparison = Comparison::new(planned, fitter.network);

        let mut is_ruled = whole.by_cable(false);
        let mut departures = planned.by_cable(None);
        for pair in comparison.pairs() {
            is_ruled[pair.seen] = true;
            if comparison.is_slow(pair) {
                departures[pair.planned] = Some(Departure::Slow);
            } else if comparison.is_fast(pair) {
                departures[pair.planned] = Some(Departure::Fast);
            }
        }
        for pair in comparison.swapped.iter().flatten().map(|half| half.pair()) {
            departures[pair.planned] = Some(Departure::Swapped);
        }
        for pair in comparison.misplaced.iter().map(|misplaced| misplaced.pair()) {
            // A cable to a device that the rules lack is no fault of theirs.
            is_ruled[pair.seen] = comparison.terminals(pair.seen).is_some();
            departures[pair.planned] =
                Some(if is_ruled[pair.seen] { Departure::Misplaced } else { Departure::Missing });
        }
        let lacking = comparison.headcounts.iter().flat_map(|headcount| &headcount.lacking);
        for &cable in comparison.unexplained().iter().chain(lacking) {
            departures[cable] = Some(Departure::Missing);
        }
        let damage = Damage { comparison: &comparison, facts: fitter.facts, departures };
        let mut joining = comparison.unplaced();
        joining.retain(|&cable| comparison.joined_planes(cable).is_some());
        if joining.len() <= MOST_JOINING_PLANES && !fitter.facts.is_plan {
            for cable in joining {
                is_ruled[cable] = true;
            }
        }

        let mut tiers = Vec::new();
        for tier in topology.tiers() {
            tiers.push(LaidTier { name: tier.name.clone(), lead_of_planned_ports: 0 });
        }
        for &pair in &comparison.matched {
            let lead = if comparison.is_on_planned_ports(pair) { 1 } else { -1 };
            tiers[planned.installed(pair.planned).1.tier].lead_of_planned_ports += lead;
        }
        let switches = planned.switches.iter_enumerated().map(|(id, switch)| LaidSwitch {
            default_name: switch.name.clone(),
            place: switch.place,
            twins: comparison.switches.twins.class_of[id].index(),
            seen_as: comparison.switches.seen_as[id],
        });
        let has_pods = matches!(draft.shape, Shape::Pods { .. });
        Some(Self {
            switches: switches.collect(),
            tiers,
            listed: whole.cables().filter(|&(cable, _)| !is_ruled[cable]).count(),
            damaged: damage.departures.iter().flatten().count(),
            has_slow_uplinks: damage.has_slow_uplinks(),
            is_credible: damage.is_credible(has_pods),
            misfits: damage.misfits(&is_ruled),
            is_ruled,
            shape: draft.shape,
        })
    }

    pub fn cost(&self) -> usize {
        self.listed + self.damaged
    }
}
