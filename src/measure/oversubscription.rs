//! Oversubscription from the cables that are there, without the places that are kept free.

use crate::topology::{Arrangement, Topology, View};
use crate::units::{Oversubscription, Rate};

/// By tier, that of the worst switch; on a dragonfly, of the worst group. A switch with no cable
/// from below or none that leads up has no ratio.
pub fn cabled_oversubscription(topology: &Topology, view: View) -> Vec<Option<Oversubscription>> {
    let tiers = topology.tiers();
    let mut worst = vec![None; tiers.len()];
    let by_group = match topology.structure().arrangement {
        Arrangement::Tiers => false,
        Arrangement::Groups => true,
        Arrangement::Grid(_) | Arrangement::Irregular => return worst,
    };
    let unit_of = |device| {
        let switch = topology.switch_number(device)?;
        Some(if by_group { topology.place(switch).block } else { switch } as usize)
    };
    let units = tiers[0].blocks.filter(|_| by_group).unwrap_or(topology.switches().into());
    let (mut down, mut up) = (vec![Rate(0); units as usize], vec![Rate(0); units as usize]);
    let mut stream = topology.stream(view).folded();
    while let Some(step) = stream.next_device() {
        let from = unit_of(step.device);
        for link in step.links {
            let rate = link.total_rate().times(step.copies);
            let Some(to) = unit_of(link.to).filter(|&to| Some(to) != from) else { continue };
            if let Some(from) = from {
                up[from] += rate;
            }
            // A link between two groups leads up from both.
            *if by_group && from.is_some() { &mut up[to] } else { &mut down[to] } += rate;
        }
    }
    for (worst, switches) in worst.iter_mut().zip(topology.switches_by_tier()) {
        let own =
            switches.take(units as usize).map(|unit| (down[unit as usize], up[unit as usize]));
        let mut last = None;
        let distinct = own.filter(|&rates| last.replace(rates) != Some(rates) && rates.0 > Rate(0));
        *worst = distinct.filter_map(|(down, up)| Oversubscription::of(down, up)).max();
    }
    worst
}
