//! Oversubscription from the cables that are there, without the places that are kept free.

use crate::topology::{Arrangement, DeviceId, Topology, View};
use crate::units::{Oversubscription, Rate};

#[derive(Clone, Copy, Default, PartialEq)]
struct Rates {
    down: Rate,
    up: Rate,
}

/// By tier, that of the worst switch; on a dragonfly, of the worst group. A switch with no cable
/// from below or none that leads up has no ratio.
pub fn cabled_oversubscription(topology: &Topology, view: View) -> Vec<Option<Oversubscription>> {
    let mut by_tier = vec![None; topology.tiers().len()];
    match topology.structure().arrangement {
        Arrangement::Grid(_) | Arrangement::Grids => {}
        Arrangement::Groups | Arrangement::Direct(_) => {
            by_tier[0] = worst(&of_groups(topology, view))
        }
        Arrangement::Tiers | Arrangement::Irregular => {
            let rates = of_switches(topology, view);
            for (ratio, switches) in by_tier.iter_mut().zip(topology.switches_by_tier()) {
                *ratio = worst(&rates[switches.start as usize..switches.end as usize]);
            }
        }
    }
    by_tier
}

fn worst(all: &[Rates]) -> Option<Oversubscription> {
    let distinct = all.chunk_by(|a, b| a == b).map(|alike| alike[0]);
    let fed = distinct.filter(|rates| rates.down > Rate(0));
    fed.filter_map(|Rates { down, up }| Oversubscription::of(down, up)).max()
}

/// A link between two pods leads up from both, and any other within a tier neither down nor up.
fn of_switches(topology: &Topology, view: View) -> Vec<Rates> {
    let mut rates = vec![Rates::default(); topology.switches() as usize];
    let tier_ends: Vec<_> = topology.switches_by_tier().map(|switches| switches.end).collect();
    let tier_of = |switch| tier_ends.partition_point(|&end| end <= switch);
    let is_listed = |switch| topology.tiers()[tier_of(switch)].is_exception;
    for_each_link(topology, view, |from, to, rate| {
        let Some(upper) = topology.switch_number(to) else { return };
        let pod_of = |switch| topology.place(switch).pod;
        match topology.switch_number(from) {
            Some(other)
                if !topology.pods().is_empty()
                    && pod_of(upper).is_some_and(|pod| Some(pod) != pod_of(other)) =>
            {
                return [other, upper].into_iter().for_each(|end| rates[end as usize].up += rate);
            }
            Some(lower) if tier_of(lower) == tier_of(upper) => return,
            Some(of_rules) if is_listed(upper) && !is_listed(of_rules) => {
                rates[upper as usize].up += rate;
                return rates[of_rules as usize].down += rate;
            }
            Some(lower) => rates[lower as usize].up += rate,
            None => {}
        }
        rates[upper as usize].down += rate;
    });
    rates
}

/// A link between two groups leads up from both.
fn of_groups(topology: &Topology, view: View) -> Vec<Rates> {
    let mut rates = vec![Rates::default(); topology.tiers()[0].blocks.unwrap_or(0) as usize];
    let group_of = |device| Some(topology.place(topology.switch_number(device)?).block as usize);
    for_each_link(topology, view, |from, to, rate| match [from, to].map(group_of) {
        [None, Some(group)] => rates[group].down += rate,
        [Some(a), Some(b)] if a != b => [a, b].iter().for_each(|&group| rates[group].up += rate),
        _ => {}
    });
    rates
}

fn for_each_link(topology: &Topology, view: View, mut visit: impl FnMut(DeviceId, DeviceId, Rate)) {
    let mut stream = topology.stream(view).folded();
    while let Some(step) = stream.next_device() {
        for link in step.links {
            visit(step.device, link.to, link.total_rate().times(step.copies));
        }
    }
}
