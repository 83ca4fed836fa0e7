//! What follows from the order of a graph's tiers, which run from the hosts upward.

use super::Explicit;
use crate::diagnostic::{Diagnostic, Sink};
use crate::units::{Oversubscription, Rate};

/// Gives each tier the oversubscription of its worst switch, and warns of one that is out of order.
pub fn measure(graph: &mut Explicit, sink: &Sink) {
    let mut down = vec![Rate(0); graph.switch_count() as usize];
    let mut up = down.clone();
    for link in graph.links.iter().filter(|link| link.from < graph.first_standby()) {
        let Some(upper) = graph.switch_number(link.to) else { continue };
        if let Some(lower) = graph.switch_number(link.from) {
            if graph.tier_of(lower) == graph.tier_of(upper) {
                continue;
            }
            up[lower as usize] += link.total_rate();
        }
        down[upper as usize] += link.total_rate();
    }
    for (tier, &start) in graph.tiers.iter_mut().zip(&graph.starts) {
        let switches = start as usize..start as usize + tier.switches as usize;
        let fed = switches.clone().filter(|&switch| down[switch] > Rate(0));
        let ratios = fed.clone().filter_map(|n| Oversubscription::of(down[n], up[n]));
        tier.oversubscription = ratios.max();
        let has_cables_down = fed.count() > 0 || tier.links() > 0;
        if !has_cables_down && up[switches].iter().any(|&rate| rate > Rate(0)) {
            let message = format!("tier `{}` has cables only to tiers listed after it", tier.name);
            let help = "list `switches` from the hosts upward: a cable counts for the later tier \
                        of its two ends";
            sink.report(Diagnostic::warning("graph::order", message).at(tier.span).help(help));
        }
    }
}
