//! What a declaration says beyond its figures and cables, as named values to compare.
//!
//! The model's structs are taken apart field by field, so that a new field does not compile until
//! it is listed here, or marked with `_` as covered by the figures, the cables or the system table.

mod hosts;
mod parts;
mod section;

use self::hosts::{placement, system};
use self::parts::{physical, price, switch};
use self::section::{Section, joined, names};
use super::Values;
use crate::model::{
    AcceptOnly, Acceptance, Emit, LibraryFigures, Model, Naming, NcclFigures, NetworkKind,
    Requirement, Role, Workload, WorkloadStep,
};
use crate::plan::Plan;
use crate::topology::Topology;
use crate::units::{Hostlist, exact_size};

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
    parameters.iter().for_each(|p| all.within("parameter").add(&p.name, Some(&p.value)));
    requirements.iter().for_each(|declared| requirement(declared, model, &mut all));
    naming(namings, &mut all);
    emit(emits, &mut all);
    acceptances.iter().for_each(|declared| acceptance(declared, &mut all));
    workloads.iter().for_each(|declared| {
        workload(declared, &mut all.within("workload").within(&declared.name))
    });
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
    placements.iter().for_each(|declared| {
        placement(declared, &mut all.within("placement").within(&declared.name))
    });
    for (rate, cable_price) in cable_prices {
        price(cable_price, &mut all.within("cable").within(rate));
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

fn workload(workload: &Workload, section: &mut Section) {
    for (number, step) in (1..).zip(&workload.steps) {
        let WorkloadStep { span: _, collective, size, group, stride, repeat } = step;
        let size = exact_size(size.0);
        let group = group.map_or(String::new(), |group| format!(" group={group}"));
        let text =
            format!("{} size={size}{group} stride={stride} repeat={repeat}", collective.word());
        section.add(format!("step {number}"), Some(text));
    }
}

fn requirement(requirement: &Requirement, model: &Model, all: &mut Section) {
    let Requirement { condition: _, text, bindings, message } = requirement;
    // Spaces mean something only between quotes.
    let parts = text.split('\'').enumerate();
    let tight =
        parts.map(
            |(nth, part)| {
                if nth % 2 == 0 { joined(part.split_whitespace(), "") } else { part.to_owned() }
            },
        );
    let text = joined(tight, "'");
    all.within("require").add(&text, Some(message.as_deref().unwrap_or("required")));
    for (name, value) in bindings {
        if !model
            .parameters
            .iter()
            .any(|parameter| parameter.name == *name && parameter.value == *value)
        {
            all.within("require").add(format!("uses {name}"), Some(value));
        }
    }
}

/// Of two nodes with equal selectors, the later wins.
fn naming(namings: &[Naming], all: &mut Section) {
    for Naming { span: _, fabric, tier, system, switches, ports, breakouts, interfaces } in namings
    {
        let selectors = [("fabric", fabric), ("tier", tier), ("system", system)];
        let selectors = selectors
            .iter()
            .filter_map(|(key, name)| Some(format!("{key}={}", name.as_ref()?.value)));
        let mut section =
            all.within(joined(["naming".to_owned()].into_iter().chain(selectors), " "));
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
    let on = on.as_ref().map_or("all".to_owned(), |on| Hostlist::compress(on.iter()));
    let on = match devices {
        Some(devices) => format!(
            "{on}, device {}",
            Vec::from_iter(devices.iter().map(ToString::to_string)).join(",")
        ),
        None => on,
    };
    let only = match only {
        Some(AcceptOnly::Unknown) => "unknown ",
        Some(AcceptOnly::Absent) => "absent ",
        Some(AcceptOnly::Extra) => "extra ",
        None => "",
    };
    let to =
        to.as_ref().map_or(String::new(), |to| format!(" to {}", Hostlist::compress(to.iter())));
    let most = cables.map_or(String::new(), |most| format!(", at most {most}"));
    let speed = speed.map_or(String::new(), |speed| format!(", down to {speed}"));
    all.within("accept")
        .add(format!("{only}{} on {on}{to}{most}{speed}", code.name()), Some(reason));
}

fn cluster(plan: &Plan, all: &mut Section) {
    let standby = plan.hosts.iter().filter(|group| group.is(Role::Standby));
    let standby: Vec<_> =
        standby.map(|group| format!("{} {}", group.count(), group.system().name)).collect();
    all.add("standby hosts in order", standby.first().map(|_| standby.join(", ")));
    let fabrics: Vec<_> = plan.fabrics().map(|topology| &topology.name).collect();
    all.add("fabrics in order", (fabrics.len() > 1).then(|| joined(fabrics, ", ")));
    plan.fabrics().for_each(|topology| fabric(topology, &mut all.within(&topology.name)));
}

fn fabric(topology: &Topology, section: &mut Section) {
    let runs = topology.members.runs.iter();
    let groups: indexmap::IndexSet<_> =
        runs.flat_map(|run| run.nics()).filter_map(|nics| nics.group.as_ref()).collect();
    section.add("nics", groups.first().map(|_| joined(&groups, ", ")));
    topology
        .pods()
        .iter()
        .for_each(|pod| fabric(&pod.topology, &mut section.within("in pod").within(&pod.pod.name)));
    for (_, tier) in
        topology.tiers().iter().enumerate().filter(|(index, _)| !topology.is_total(*index))
    {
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
