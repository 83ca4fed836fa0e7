//! Ports, port speeds and oversubscription, on the fullest switch of each tier.

use crate::diagnostic::{Diagnostic, Sink, words};
use crate::model::{SwitchModel, Wiring};
use crate::plan::{Advice, Load, Network, Run, Tier, too_fast};

pub fn check(network: &Network, sink: &Sink) {
    for (index, tier) in network.fabric.tiers().iter().enumerate() {
        check_ports(tier, sink, || network.fabric.advise_on_ports(index, &network.members));
        if let Some(error) = oversubscribed(tier) {
            sink.report(error);
        }
    }
    for tier in network.members.active_runs().filter_map(scale_up_tier) {
        let help = "add switches, or use fewer `links=` or `hosts=`".to_owned();
        check_ports(&tier, sink, || Advice { labels: Vec::new(), help });
    }
}

fn scale_up_tier(run: &Run) -> Option<Tier> {
    let scale_up = run.system().scale_up.as_ref()?;
    let Wiring::Switched { links, switch } = &scale_up.wiring else { return None };
    let links = links.iter().max()? * run.system().accelerator_count() * scale_up.hosts.value;
    let loads = vec![Load { role: "down", links: links.into(), speed: scale_up.speed }];
    Some(Tier { model: switch.clone(), loads, ..Tier::new("scale-up", scale_up.span) })
}

fn check_ports(tier: &Tier, sink: &Sink, advise: impl FnOnce() -> Advice) {
    let Some(model) = &tier.model else { return };
    for load in tier.loads.iter().filter(|load| load.speed.value > model.speed.value) {
        sink.report(too_fast(load.speed, model.speed, &model.name));
    }
    if !tier.has_ports() {
        sink.report(too_few_ports(tier, model, advise()));
    }
}

fn too_few_ports(tier: &Tier, model: &SwitchModel, advice: Advice) -> Diagnostic {
    let (needed, available) = (tier.ports_used(), model.ports.value);
    let term = |load: &Load| match model.links_per_port(load.speed.value) {
        1 => format!("{} {}", load.links, load.role),
        legs => format!(
            "{} {} ({} links, {legs} to a port)",
            tier.ports_of(load),
            load.role,
            load.links
        ),
    };
    let sum = tier.loads.iter().map(term).collect::<Vec<_>>().join(" + ");
    let message = format!(
        "each {} switch needs {needed} ports, but {} has {available}",
        tier.name, model.name
    );
    Diagnostic::error("capacity::ports", message)
        .label(tier.span, format!("needs {sum}"))
        .label(model.ports.span, format!("has {}", words::count(available, "port")))
        .labels(advice.labels)
        .number("needed", needed)
        .number("available", available)
        .help(advice.help)
}

fn oversubscribed(tier: &Tier) -> Option<Diagnostic> {
    let (ratio, bound) = tier.oversubscription.zip(tier.bound).filter(|_| !tier.meets_bound())?;
    let up = tier.loads.last()?;
    let up_rate = up.speed.value.times(up.links);
    let down_rate = crate::units::Rate((up_rate.number() * ratio.0).to_integer() as u128);
    let uplinks = (down_rate.number() / (up.speed.value.number() * bound.value.0)).ceil();
    let message =
        format!("tier {} is oversubscribed {ratio}, above its bound of {}", tier.name, bound.value);
    Some(
        Diagnostic::error("capacity::oversubscription", message)
            .label(bound.span, format!("at most {}", bound.value))
            .label(tier.span, format!("{down_rate} down over {} x {} = {up_rate} up", up.links, up.speed.value))
            .number("uplinks", up.links)
            .number("uplinks_needed", uplinks.to_integer() as u64)
            .help(format!("each switch needs {uplinks} uplinks: raise `count=` or `links=` on the tier above, or `uplinks=` here")),
    )
}
