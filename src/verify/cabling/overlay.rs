//! How dumps lie over a plan, for a draft that is being fitted to them.

use super::planned::Terminal;
use super::{CablingVerdict, Case, Request, examine};
use crate::analyze::Subject;
use crate::diagnostic::Diagnostic;
use crate::observe::cabling::{Device, Dump};
use crate::topology::Place;
use crate::units::Rate;

pub struct Overlay {
    /// In the plan's order.
    pub switches: Vec<LaidSwitch>,
    pub tiers: Vec<TierFit>,
    /// Between two planned switches of one plane, where none is planned.
    pub extra_links: Vec<([usize; 2], Option<Rate>)>,
    /// Observed cables: all of them, and those that stand for no planned one.
    pub seen: u64,
    pub unexplained: u64,
}

pub struct LaidSwitch {
    pub default_name: String,
    pub place: Place,
    /// Switches with the same neighbours have the same.
    pub twins: usize,
    /// The device, and whether another has its name.
    pub seen_as: Option<(Device, bool)>,
}

/// The planned cables of a tier.
#[derive(Clone, Default)]
pub struct TierFit {
    pub name: String,
    pub planned: u64,
    pub miswired: u64,
    pub unseen: u64,
    pub slow: u64,
    pub on_other_ports: u64,
}

/// For a declaration of one fabric.
pub fn overlay(subject: Subject, dumps: &[Dump]) -> Result<Overlay, Diagnostic> {
    examine(subject, dumps, &Request::default(), |case, _: CablingVerdict| case.overlay())
}

impl Case<'_> {
    fn overlay(&self) -> Overlay {
        let (planned, differences) = (self.planned, self.differences);
        let topology = planned.fabrics[0].topology;
        let switches = planned.switches.iter().enumerate().map(|(nth, switch)| LaidSwitch {
            default_name: switch.name.clone(),
            place: switch.place,
            twins: self.identities.class_of[nth],
            seen_as: self.identities.seen_as[nth]
                .map(|seen| &self.survey.switches[seen])
                .map(|seen| (seen.device.clone(), seen.shares_name)),
        });
        let fit = |tier: &crate::topology::Tier| TierFit {
            name: tier.name.clone(),
            ..TierFit::default()
        };
        let mut tiers: Vec<_> = topology.tiers().iter().map(fit).collect();
        let tier = |cable: usize| planned.cable(cable).tier;
        planned.cables().for_each(|cable| tiers[cable.tier].planned += 1);
        differences
            .swapped
            .iter()
            .flatten()
            .chain(&differences.misplaced)
            .for_each(|wrong| tiers[tier(wrong.1)].miswired += 1);
        differences.unseen.iter().for_each(|&cable| tiers[tier(cable)].unseen += 1);
        for &(seen, cable, is_exact) in &differences.matched {
            let (rate, fit) = (self.survey.cables[seen].rate, &mut tiers[tier(cable)]);
            fit.slow += u64::from(rate.is_some_and(|rate| rate < planned.cable(cable).rate));
            fit.on_other_ports += u64::from(!is_exact);
        }
        let extra_links =
            differences.extra.iter().filter_map(|&seen| match differences.located[seen] {
                [Some((Terminal::Switch(a), _)), Some((Terminal::Switch(b), _))]
                    if a != b
                        && planned.switches[a].place.plane == planned.switches[b].place.plane =>
                {
                    Some(([a.min(b), a.max(b)], self.survey.cables[seen].rate))
                }
                _ => None,
            });
        Overlay {
            switches: switches.collect(),
            tiers,
            extra_links: extra_links.collect(),
            seen: self.survey.cables.len() as u64,
            unexplained: differences.extra.len() as u64,
        }
    }
}
