//! Ports, port speeds and oversubscription, on the fullest switch of each tier.

use super::Resizer;
use crate::diagnostic::{Diagnostic, Sink, words};
use crate::model::{ScaleUpWiring, SwitchModel};
use crate::plan::too_fast;
use crate::topology::{Advice, Arrangement, LinkRole, Load, Problem, Run, Tier};
use crate::units::Rate;

pub fn check(resizer: Resizer, sink: &Sink) {
    let topology = resizer.topology;
    for pod in topology.pods() {
        let of_pod = format!(" of pod {}", pod.pod.name);
        check_tiers(Resizer::of_pod(pod), &of_pod, sink);
    }
    check_tiers(resizer, "", sink);
    for tier in topology.members.active_runs().flat_map(scale_up_tiers) {
        let advise = || Advice::new("add switches, or use fewer `links=` or `hosts=`");
        check_ports(&tier, &format!("each {} switch", tier.name), sink, advise);
    }
}

/// `owner` follows the words for a switch.
fn check_tiers(resizer: Resizer, owner: &str, sink: &Sink) {
    let topology = resizer.topology;
    let is_irregular = matches!(topology.structure().arrangement, Arrangement::Irregular);
    for (index, tier) in topology.tiers().iter().enumerate() {
        if topology.is_total(index) {
            continue;
        }
        let differs = |load: &Load| tier.cables.rates().any(|rate| rate != load.fastest.value);
        let is_mixed = tier.loads.first().is_some_and(differs);
        let is_dealt = !topology.pods().is_empty();
        let which = if is_irregular || is_mixed || is_dealt { "the fullest" } else { "each" };
        let which = format!("{which} {} switch{owner}", tier.name);
        check_ports(tier, &which, sink, || resizer.advise(Problem::Ports { tier: index }));
        sink.report_all(oversubscribed(tier, resizer.has_global_links(index)));
    }
}

fn scale_up_tiers(run: &Run) -> Vec<Tier> {
    let Some(scale_up) = &run.system().scale_up else { return Vec::new() };
    let ScaleUpWiring::Switched { links, switch, upper } = &scale_up.wiring else {
        return Vec::new();
    };
    let hosts = u64::from(scale_up.hosts.value);
    let of_host = u64::from(links.iter().max().unwrap_or(&0) * run.system().accelerator_count());
    let down = |links| Load::uniform(LinkRole::Down, links, scale_up.speed);
    let lower = Tier { model: switch.clone(), ..Tier::new("scale-up", scale_up.span) };
    let Some(upper) = upper else {
        return vec![Tier { loads: vec![down(of_host * hosts)], ..lower }];
    };
    let up = Load::uniform(LinkRole::Up, (upper.count * upper.links).into(), upper.speed);
    let loads = vec![Load::uniform(LinkRole::Down, hosts * u64::from(upper.links), upper.speed)];
    vec![
        Tier { loads: vec![down(of_host), up], ..lower },
        Tier { model: upper.switch.clone(), loads, ..Tier::new("upper scale-up", upper.span) },
    ]
}

/// `which` says which of the tier's switches its loads describe.
fn check_ports(tier: &Tier, which: &str, sink: &Sink, advise: impl FnOnce() -> Advice) {
    let Some(model) = &tier.model else { return };
    for load in tier.loads.iter().filter(|load| load.fastest.value > model.speed.value) {
        sink.report(too_fast(load.fastest, model.speed, &model.name));
    }
    if tier.has_ports() {
        return;
    }
    let (needed, available, advice) = (tier.ports_used(), model.ports.value, advise());
    let sum = tier.loads.iter().map(|load| ports_in_words(load, model)).collect::<Vec<_>>();
    let message = format!("{which} needs {needed} ports, but {} has {available}", model.name);
    let error = Diagnostic::error("capacity::ports", message)
        .label(tier.span, format!("needs {}", sum.join(" + ")))
        .label(model.ports.span, format!("has {}", words::count(available, "port")))
        .labels(advice.labels)
        .shortage(needed, available);
    sink.report(error.help(advice.help));
}

fn ports_in_words(load: &Load, model: &SwitchModel) -> String {
    let (ports, role) = (load.ports(Some(model)), load.role.word());
    let is_mixed = load.links.rates().count() > 1;
    let part = |(rate, links)| match model.links_per_port(rate) {
        legs if is_mixed => format!("{links} of {rate}, {legs} to a port"),
        legs => format!("{links} links, {legs} to a port"),
    };
    if ports == load.links.count() {
        return format!("{ports} {role}");
    }
    format!("{ports} {role} ({})", load.links.iter().map(part).collect::<Vec<_>>().join("; "))
}

fn oversubscribed(tier: &Tier, has_global_links: bool) -> Option<Diagnostic> {
    if tier.meets_bound() {
        return None;
    }
    let (ratio, bound) = tier.oversubscription.zip(tier.bound)?;
    let up = tier.load(LinkRole::Up)?;
    let (uplinks, speed, up_rate) = (up.links.count(), up.fastest.value, up.links.total_rate());
    let down_rate = Rate((up_rate.number() * ratio.0).to_integer() as u128);
    let needed = (down_rate.number() / (speed.number() * bound.value.0)).ceil();
    let message =
        format!("tier {} is oversubscribed {ratio}, above its bound of {}", tier.name, bound.value);
    let how = if has_global_links {
        "`global-links=`"
    } else {
        "`count=` or `links=` on the tier above, or `uplinks=` here"
    };
    let help = format!("each switch needs {needed} uplinks: raise {how}");
    let error = Diagnostic::error("capacity::oversubscription", message)
        .label(bound.span, format!("at most {}", bound.value))
        .label(tier.span, format!("{down_rate} down over {uplinks} x {speed} = {up_rate} up"))
        .number("uplinks", uplinks)
        .number("uplinks_needed", needed.to_integer() as u64);
    Some(error.help(help))
}
