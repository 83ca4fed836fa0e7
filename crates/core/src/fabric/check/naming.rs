//! Each `naming` node selects something, and no two things get one name.

use std::collections::{HashMap, HashSet};
use std::hash::BuildHasher;

use foldhash::quality::FixedState;

use crate::diagnostic::{Diagnostic, Sink, Span, Spanned, words};
use crate::limits;
use crate::model::{Naming, selects};
use crate::plan::Plan;
use crate::topology::{Port, Tier, Topology};

pub fn check(namings: &[Naming], plan: &Plan, sink: &Sink) {
    if namings.is_empty() || !plan.complete {
        return;
    }
    for naming in namings {
        sink.accept(selectors(naming, plan));
    }
    sink.accept(switches(plan));
    for topology in plan.fabrics() {
        for index in 0..topology.tiers().len() {
            sink.accept(listed_names(topology, index));
            let mut parts = topology.tier_parts(index);
            sink.accept(parts.try_for_each(|part| ports(topology, index, part.tier)));
        }
        let mut systems = HashSet::new();
        for (index, run) in topology.members.runs.iter().enumerate() {
            if systems.insert(&run.system().name) {
                sink.accept(interfaces(topology, index).and_then(|()| nic_order(topology, index)));
            }
        }
    }
}

fn selectors(naming: &Naming, plan: &Plan) -> Result<(), Diagnostic> {
    let known = |selector: &Option<Spanned<String>>, what: &str, names: Vec<&String>| {
        let Some(name) = selector.as_ref().filter(|name| !names.contains(&&name.value)) else {
            return Ok(());
        };
        let message = format!("there is no {what} {} to name", words::quote(&name.value));
        let help = words::suggest(&name.value, indexmap::IndexSet::<_>::from_iter(names));
        Err(name.span.error("naming::selector", message).help(help))
    };
    known(&naming.fabric, "fabric", plan.fabrics().map(|topology| &topology.name).collect())?;
    let selected = || plan.fabrics().filter(|topology| selects(&naming.fabric, &topology.name));
    let tiers = selected().flat_map(|topology| topology.tiers());
    known(&naming.tier, "tier", tiers.map(|tier| &tier.name).collect())?;
    let runs = selected().flat_map(|topology| &topology.members.runs);
    known(&naming.system, "cabled system", runs.map(|run| &run.system().name).collect())
}

fn listed_names(topology: &Topology, index: usize) -> Result<(), Diagnostic> {
    let (tier, pattern) = (&topology.tiers()[index], &topology.site_names.tiers[index].switches);
    match pattern.as_ref().and_then(|pattern| Some((pattern.span, pattern.value.listed()?.len()))) {
        Some((span, names)) if u64::from(names) != tier.switches => {
            let switches = words::count(tier.switches, "switch");
            let names = words::count(names, "name");
            let message = format!("tier `{}` has {switches}, but the list has {names}", tier.name);
            let help = "give one name for each switch, or narrow the node with `fabric=`";
            Err(span.error("naming::selector", message).help(help))
        }
        _ => Ok(()),
    }
}

fn clash(span: Span, message: String, help: &str) -> Diagnostic {
    span.error("naming::clash", message).help(help)
}

/// Names are compared without case, as DNS compares them.
fn switches(plan: &Plan) -> Result<(), Diagnostic> {
    #[derive(Clone, Copy)]
    struct Switch<'a>(&'a Topology, u32);
    if !plan.fabrics().any(|topology| topology.site_names.renames_switches()) {
        return Ok(());
    }
    let all =
        || plan.fabrics().flat_map(|t| (0..t.switches()).map(move |number| Switch(t, number)));
    let name = |Switch(topology, number)| topology.switch_name(number);
    let pattern = |Switch(topology, number)| {
        let pattern = &topology.site_names.tiers[topology.place(number).tier].switches;
        pattern.as_ref().map(|pattern| pattern.span)
    };
    let is_named = |switch, wanted: &str| name(switch).to_lowercase() == wanted.to_lowercase();
    // Hashes take a tenth of the memory that the names would, and a match is then confirmed.
    let hash = |name: &str| FixedState::default().hash_one(name.to_lowercase());
    let mut taken = foldhash::HashSet::default();
    for (nth, switch) in all().enumerate() {
        let switch_name = name(switch);
        if !taken.insert(hash(&switch_name))
            && let Some(earlier) = all().take(nth).find(|&other| is_named(other, &switch_name))
        {
            let [first, second] =
                [earlier, switch].map(|Switch(t, n)| t.default_name(t.switch_id(n)));
            let message =
                format!("{first} and {second} would both be named {}", words::quote(&switch_name));
            let span = pattern(switch).or(pattern(earlier)).unwrap_or(switch.0.span);
            let help = "add placeholders that tell them apart, such as `{tier}` and `{number}`";
            return Err(clash(span, message, help));
        }
    }
    for host in plan.hosts.iter().flat_map(|group| &group.names).flat_map(|names| names.iter()) {
        if taken.contains(&hash(&host))
            && let Some(switch) = all().find(|&switch| is_named(switch, &host))
        {
            let message =
                format!("a switch and a host would both be named {}", words::quote(&host));
            let span = pattern(switch).unwrap_or(switch.0.span);
            return Err(clash(span, message, "give the switches another prefix"));
        }
    }
    Ok(())
}

fn ports(topology: &Topology, index: usize, tier: &Tier) -> Result<(), Diagnostic> {
    let names = &topology.site_names;
    let whole = names.tiers[index].ports.as_ref();
    let breakouts = names.tiers[index].breakouts.as_ref();
    let count = tier.model.as_ref().map_or(tier.ports_used(), |model| model.ports.value.into());
    let rates = tier.loads.iter().flat_map(|load| load.links.rates());
    let legs = rates.filter_map(|rate| Some(tier.model.as_ref()?.links_per_port(rate)));
    let legs = legs.filter(|&legs| legs > 1).max().unwrap_or(0).min(64);
    // A port is either whole or broken out, so it may share its name with a leg of its own.
    let mut taken = HashMap::new();
    for number in 0..count.min(limits::PER_HOST.into()) as u32 {
        for leg in (0..legs).map(Some).chain([None]) {
            let name = names.port(index, Port { number, leg });
            let earlier = taken.insert(name.clone(), number);
            let pattern = leg.and(breakouts).or(whole).or(breakouts);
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

fn interfaces(topology: &Topology, run: usize) -> Result<(), Diagnostic> {
    let Some(Spanned { value: list, span }) = &topology.site_names.interfaces[run] else {
        return Ok(());
    };
    let (run, fabric) = (&topology.members.runs[run], &topology.name);
    if run.nic_ports() > 0 && list.len() != run.nic_ports() {
        let system = words::quote(&run.system().name);
        let ports = words::count(run.nic_ports(), "port");
        let given = words::count(list.len(), "name");
        let message = format!("{system} has {ports} on `{fabric}`, but the list has {given}");
        let help = "give one name for each port, or narrow the node with `fabric=` or `system=`";
        return Err(Diagnostic::error("naming::selector", message).at(*span).help(help));
    }
    let mut seen = HashSet::new();
    let mut names = list.iter().take(limits::PER_HOST as usize);
    let Some(name) = names.find(|name| !seen.insert(name.clone())) else { return Ok(()) };
    let message = format!("two interfaces would be named {}", words::quote(&name));
    Err(clash(*span, message, "give each port a name of its own"))
}

/// Warns if `interfaces=` gives a port the name of another NIC. The check of cables would then go by
/// one list, and the pairing with accelerators by the other.
fn nic_order(topology: &Topology, index: usize) -> Result<(), Diagnostic> {
    let Some(interfaces) = &topology.site_names.interfaces[index] else { return Ok(()) };
    let run = &topology.members.runs[index];
    for port in 0..run.nic_ports() {
        let Some(here) = run.nic_port(port) else { break };
        let interface = interfaces.value.get(port);
        let device = interface.split('/').next().unwrap_or(&interface);
        for (group, nics) in run.system().nics.iter().enumerate() {
            if let Some(names) = &nics.locality.names
                && let Some(nic) = names.value.position(device)
                && (group, nic) != (here.group, here.nic)
            {
                let message = format!(
                    "two lists put {} in different places, so its faults would count for the \
                     wrong accelerator",
                    words::quote(device)
                );
                let help = "list the NICs in the order of `interfaces=`, with their `pci`, `numa` and \
                            `pcie-switch`; those then pair each NIC with its accelerator";
                return Err(Diagnostic::warning("naming::order", message)
                    .label(interfaces.span, format!("NIC {} on the fabric", here.nic))
                    .label(names.span, format!("NIC {nic} of the system"))
                    .help(help));
            }
        }
    }
    Ok(())
}
