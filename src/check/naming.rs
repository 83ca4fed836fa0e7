//! Each `naming` node selects something, and no two things get one name.

use std::collections::{HashMap, HashSet};

use crate::diagnostic::{Diagnostic, Sink, Span, Spanned, words};
use crate::limits;
use crate::model::Naming;
use crate::plan::{Names, Network, Plan, Port};
use crate::units::Hostlist;

pub fn check(namings: &[Naming], plan: &Plan, sink: &Sink) {
    if namings.is_empty() || !plan.complete {
        return;
    }
    namings.iter().for_each(|naming| _ = sink.accept(selectors(naming, plan)));
    let all: Vec<_> = plan.fabrics().map(|network| Names::new(network, namings)).collect();
    sink.accept(switches(&all, plan));
    for names in &all {
        (0..names.tiers.len()).for_each(|tier| _ = sink.accept(ports(names, tier)));
        (0..names.interfaces.len()).for_each(|run| _ = sink.accept(interfaces(names, run)));
    }
}

fn selectors(naming: &Naming, plan: &Plan) -> Result<(), Diagnostic> {
    let known = |selector: &Option<Spanned<String>>, what: &str, names: Vec<&String>| {
        let Some(name) = selector.as_ref().filter(|name| !names.contains(&&name.value)) else {
            return Ok(());
        };
        let message = format!("there is no {what} {} to name", words::quote(&name.value));
        let help = words::suggest(&name.value, indexmap::IndexSet::<_>::from_iter(names));
        Err(Diagnostic::error("naming::selector", message).at(name.span).help(help))
    };
    known(&naming.fabric, "fabric", plan.fabrics().map(|network| &network.name).collect())?;
    let is_selected = |n: &&Network| naming.fabric.as_ref().is_none_or(|f| f.value == n.name);
    let selected = || plan.fabrics().filter(is_selected);
    let tiers = selected().flat_map(|network| network.fabric.tiers());
    known(&naming.tier, "tier", tiers.map(|tier| &tier.name).collect())?;
    let runs = selected().flat_map(|network| &network.members.runs);
    known(&naming.system, "cabled system", runs.map(|run| &run.system().name).collect())
}

fn clash(span: Span, message: String, help: &str) -> Diagnostic {
    Diagnostic::error("naming::clash", message).at(span).help(help)
}

/// Names are compared without case, as DNS compares them.
fn switches(all: &[Names], plan: &Plan) -> Result<(), Diagnostic> {
    let help = "add placeholders that tell them apart, such as `{tier}` and `{number}`";
    let mut taken: HashMap<String, (&Names, u32)> = HashMap::new();
    let pattern_of = |names: &Names, index| {
        names.tiers[names.network.fabric.switch(index).tier].switches.map(|pattern| pattern.span)
    };
    if all.iter().flat_map(|names| &names.tiers).all(|tier| tier.switches.is_none()) {
        return Ok(());
    }
    for names in all {
        for index in 0..names.network.switches() {
            let name = names.switch(index).name;
            if let Some((other, earlier)) = taken.insert(name.to_lowercase(), (names, index)) {
                let span = pattern_of(names, index).or(pattern_of(other, earlier));
                let (first, second) =
                    (other.network.fabric.switch(earlier), names.network.fabric.switch(index));
                let (first, second, name) = (first.name, second.name, words::quote(&name));
                let message = format!("{first} and {second} would both be named {name}");
                return Err(clash(span.unwrap_or(names.network.span), message, help));
            }
        }
    }
    for host in plan.hosts.iter().flat_map(|group| &group.names).flat_map(|names| names.iter()) {
        if let Some(&(names, index)) = taken.get(&host.to_lowercase()) {
            let message =
                format!("a switch and a host would both be named {}", words::quote(&host));
            let span = pattern_of(names, index).unwrap_or(names.network.span);
            return Err(clash(span, message, "give the switches another prefix"));
        }
    }
    Ok(())
}

fn ports(names: &Names, index: usize) -> Result<(), Diagnostic> {
    let (tier, patterns) = (&names.network.fabric.tiers()[index], &names.tiers[index]);
    let count = tier.model.as_ref().map_or(tier.ports_used(), |model| model.ports.value.into());
    let legs = tier.loads.iter().filter_map(|load| {
        Some(tier.model.as_ref()?.links_per_port(load.speed.value)).filter(|&legs| legs > 1)
    });
    let legs = legs.max().unwrap_or(0).min(64);
    // A port is either whole or broken out, so it may share its name with a leg of its own.
    let mut taken = HashMap::new();
    for number in 0..count.min(limits::PER_HOST.into()) as u32 {
        for leg in (0..legs).map(Some).chain([None]) {
            let name = names.port(index, Port { number, leg });
            let earlier = taken.insert(name.clone(), number);
            let pattern = leg.and(patterns.breakouts).or(patterns.ports).or(patterns.breakouts);
            if let Some(pattern) = pattern
                && earlier.is_some_and(|earlier| earlier != number || leg.is_some())
            {
                let (tier, name) = (&tier.name, words::quote(&name));
                let message = format!("two ports of a {tier} switch would be named {name}");
                let help = "use `{port}` in the pattern, and `{leg}` in that for breakouts";
                return Err(clash(pattern.span, message, help));
            }
        }
    }
    Ok(())
}

fn interfaces(names: &Names, run: usize) -> Result<(), Diagnostic> {
    let Some(Spanned { value: list, span }) = names.interfaces[run] else { return Ok(()) };
    let (run, fabric) = (&names.network.members.runs[run], &names.network.name);
    if run.nics().is_some() && list.len() != run.nic_ports() {
        let (system, ports) =
            (words::quote(&run.system().name), words::count(run.nic_ports(), "port"));
        let given = words::count(list.len(), "name");
        let message = format!("{system} has {ports} on `{fabric}`, but the list has {given}");
        return Err(Diagnostic::error("naming::selector", message)
            .at(*span)
            .help("give one name for each port, or narrow the node with `fabric=` or `system=`"));
    }
    match repeated(list) {
        Some(name) => {
            let message = format!("two interfaces would be named {}", words::quote(&name));
            Err(clash(*span, message, "give each port a name of its own"))
        }
        None => Ok(()),
    }
}

fn repeated(list: &Hostlist) -> Option<String> {
    let mut seen = HashSet::new();
    list.iter().take(limits::PER_HOST as usize).find(|name| !seen.insert(name.clone()))
}
