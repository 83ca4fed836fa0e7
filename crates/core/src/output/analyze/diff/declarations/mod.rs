//! What a declaration says beyond its figures and cables, as named values to compare.
//!
//! The model's structs are taken apart field by field, so that a new field does not compile until
//! it is listed here, or marked with `_` as covered by the figures, the cables or the system table.

mod hosts;
mod parts;
mod workloads;

use self::hosts::{placement, system};
use self::parts::{add_price, physical, switch};
use super::section::{Section, Values, joined, names};
use crate::model::{
    AcceptOnly, Acceptance, Emit, LibraryFigures, Model, Naming, NcclFigures, NetworkKind,
    Requirement, Role,
};
use crate::plan::Plan;
use crate::topology::Topology;
use crate::units::Hostlist;

/// A system that only one side has is a row of the system table, so `other` is that side.
pub fn of(model: &Model, plan: Option<&Plan>, other: &Model) -> Values {
    let Model {
        parameters,
        bindings: _,
        systems,
        switches,
        subjects,
        placements,
        cluster: _,
        cable_prices,
        physical: physical_parts,
        requirements,
        namings,
        emits,
        acceptances,
        workloads,
        nccl,
    } = model;
    let mut values = Values::new();
    let mut all = Section::new(&mut values);
    for parameter in parameters {
        all.within("parameter").add(&parameter.name, Some(&parameter.value));
    }
    for declared in requirements {
        requirement(declared, model, &mut all.within("require"));
    }
    naming(namings, &mut all);
    emit(emits, &mut all);
    for declared in acceptances {
        acceptance(declared, &mut all);
    }
    for declared in workloads {
        workloads::add(declared, &mut all.within("workload").within(&declared.name));
    }
    let known: std::collections::HashSet<_> = other.systems.iter().map(|s| &s.name).collect();
    for declared in systems.iter().filter(|declared| known.contains(&declared.name)) {
        system(declared, &mut all.within(&declared.name));
    }
    // A cluster shows those that it uses, by tier.
    if plan.is_none() {
        for model in switches {
            switch(model, &mut all.within("switch").within(&model.name));
        }
    }
    if plan.is_none() && systems.len() == other.systems.len() {
        all.add("systems to verify", Some(joined(subjects.iter().map(|s| &s.name), ", ")));
    }
    for declared in placements {
        placement(declared, &mut all.within("placement").within(&declared.name));
    }
    for (rate, price) in cable_prices {
        add_price(price, &mut all.within("cable").within(rate));
    }
    physical(physical_parts, &mut all);
    overheads(nccl, &other.nccl, &mut all.within("nccl"));
    for fabric in model.cluster.iter().flat_map(|cluster| &cluster.fabrics) {
        all.within(&fabric.name).add("routing", fabric.routing.map(|routing| routing.value.word()));
    }
    if let Some(plan) = plan {
        cluster(plan, &mut all);
    }
    values
}

/// An accelerator that only one side has figures for shows in the times of the workloads.
fn overheads(figures: &NcclFigures, other: &NcclFigures, section: &mut Section) {
    let NcclFigures { accelerators, fabrics } = figures;
    let list = |figures: &LibraryFigures, mut section: Section| {
        let LibraryFigures { overheads, network, reduces_in_switch } = figures;
        for (overhead, &value) in overheads {
            section.add(overhead.word(), Some(overhead.spell(value)));
        }
        section.add("network", network.map(NetworkKind::word));
        section.add("in-switch-reduction", reduces_in_switch.filter(|&reduces| reduces));
    };
    for (name, figures) in accelerators {
        if other.accelerators.contains_key(name) {
            list(figures, section.within("accelerator").within(name));
        }
    }
    for (name, figures) in fabrics {
        list(figures, section.within("fabric").within(name));
    }
}

fn requirement(requirement: &Requirement, model: &Model, section: &mut Section) {
    let Requirement { condition: _, text, bindings, message } = requirement;
    // Spaces mean something only between quotes.
    let mut parts: Vec<String> = text.split('\'').map(str::to_owned).collect();
    for unquoted in parts.iter_mut().step_by(2) {
        unquoted.retain(|c| !c.is_whitespace());
    }
    section.add(parts.join("'"), Some(message.as_deref().unwrap_or("required")));
    for (name, value) in bindings {
        if !model.parameters.iter().any(|known| known.name == *name && known.value == *value) {
            section.add(format!("uses {name}"), Some(value));
        }
    }
}

/// Of two nodes with equal selectors, the later wins.
fn naming(namings: &[Naming], all: &mut Section) {
    for Naming { span: _, fabric, tier, system, switches, ports, breakouts, interfaces } in namings
    {
        let mut title = "naming".to_owned();
        for (key, selector) in [("fabric", fabric), ("tier", tier), ("system", system)] {
            title.extend(selector.as_ref().map(|name| format!(" {key}={}", name.value)));
        }
        let mut section = all.within(title);
        section.stated("switches", switches);
        section.stated("ports", ports);
        section.stated("breakouts", breakouts);
        section.add("interfaces", interfaces.as_ref().map(|list| names(&list.value)));
    }
}

fn emit(emits: &[Emit], all: &mut Section) {
    let mut by_output = indexmap::IndexMap::<&str, Vec<String>>::new();
    for Emit { name, options, enabled: _ } in emits.iter().filter(|emit| emit.enabled) {
        let mut options: Vec<_> =
            options.iter().map(|(key, set)| format!("{key}={}", set.value)).collect();
        options.sort();
        let description = if options.is_empty() { "written".to_owned() } else { options.join(" ") };
        by_output.entry(&name.value).or_default().push(description);
    }
    for (name, nodes) in by_output {
        all.within("emit").add(name, Some(nodes.join("; ")));
    }
}

fn acceptance(acceptance: &Acceptance, all: &mut Section) {
    let Acceptance { span: _, code, on, devices, to, cables, speed, only, reason } = acceptance;
    let only = match only {
        Some(AcceptOnly::Unknown) => "unknown ",
        Some(AcceptOnly::Absent) => "absent ",
        Some(AcceptOnly::Extra) => "extra ",
        None => "",
    };
    let on = on.as_ref().map_or("all".to_owned(), |on| Hostlist::compress(on.iter()));
    let mut name = format!("{only}{} on {on}", code.name());
    name.extend(devices.as_ref().map(|all| format!(", device {}", joined(all.iter(), ","))));
    name.extend(to.as_ref().map(|to| format!(" to {}", Hostlist::compress(to.iter()))));
    name.extend(cables.map(|most| format!(", at most {most}")));
    name.extend(speed.map(|speed| format!(", down to {speed}")));
    all.within("accept").add(name, Some(reason));
}

fn cluster(plan: &Plan, all: &mut Section) {
    let standby = plan.hosts.iter().filter(|group| group.is(Role::Standby));
    let standby = standby.map(|group| format!("{} {}", group.count(), group.system().name));
    all.series("standby hosts in order", standby, ", ");
    if plan.fabrics().count() > 1 {
        all.series("fabrics in order", plan.fabrics().map(|topology| &topology.name), ", ");
    }
    for topology in plan.fabrics() {
        fabric(topology, &mut all.within(&topology.name));
    }
}

fn fabric(topology: &Topology, section: &mut Section) {
    let runs = topology.members.runs.iter();
    let groups: indexmap::IndexSet<_> =
        runs.flat_map(|run| run.nics()).filter_map(|nics| nics.group.as_ref()).collect();
    section.series("nics", groups, ", ");
    for pod in topology.pods() {
        fabric(&pod.topology, &mut section.within("in pod").within(&pod.pod.name));
    }
    for (index, tier) in topology.tiers().iter().enumerate() {
        if topology.is_total(index) {
            continue;
        }
        let mut section = section.within(&tier.name);
        section.stated("oversubscription bound", &tier.bound);
        for load in &tier.loads {
            section
                .add(format!("{} links of a switch", load.role.word()), Some(load.links.count()));
        }
        if let Some(model) = &tier.model {
            switch(model, &mut section.within("switch"));
        }
    }
}
