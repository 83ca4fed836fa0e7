//! What a declaration says beyond its figures and cables, as named values to compare.
//!
//! The model's structs are taken apart field by field, so that a new field does not compile until
//! it is listed here, or marked with `_` as covered by the figures, the cables or the system table.

use std::fmt::Display;

use serde_json::json;

use super::Values;
use crate::diagnostic::Spanned;
use crate::model::{
    Accelerator, Accelerators, AcceptOnly, Acceptance, CableType, Cpu, Emit, FabricFigures, Floor,
    Halls, Layout, Locality, Medium, Model, Mount, Naming, NcclFigures, NicRule, Nics, Physical,
    Placement, Price, RackRule, RackType, Requirement, Role, ScaleUp, ScaleUpWiring, Share,
    StatedOverheads, SwitchModel, System, Threads, Transceiver, Workload, WorkloadStep,
};
use crate::plan::Plan;
use crate::topology::Topology;
use crate::units::{Amount, Hostlist, decimal, exact_size};

/// Collects values whose names start alike.
struct Section<'a> {
    values: &'a mut Values,
    prefix: String,
}

impl Section<'_> {
    fn within(&mut self, name: impl Display) -> Section<'_> {
        Section { prefix: format!("{}{name} ", self.prefix), values: self.values }
    }

    fn add(&mut self, name: impl Display, value: Option<impl Display>) {
        let name = || format!("{}{name}", self.prefix).trim_end().to_owned();
        self.values.extend(value.map(|value| (name(), json!(value.to_string()))));
    }

    fn stated(&mut self, name: &str, value: &Option<Spanned<impl Display>>) {
        self.add(name, value.as_ref().map(|stated| &stated.value));
    }

    fn list(&mut self, name: &str, items: &Option<Spanned<Vec<impl Display>>>) {
        self.add(name, items.as_ref().map(|items| joined(&items.value, ",")));
    }
}

fn joined(items: impl IntoIterator<Item = impl Display>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

fn names(list: &Hostlist) -> String {
    Hostlist::compress(list.iter().take(crate::limits::PER_HOST as usize))
}

/// A system that only one side has is a row of the system table, so `other` is that side.
pub fn of(model: &Model, plan: Option<&Plan>, other: &Model) -> Values {
    let Model {
        parameters,
        bindings: _,
        systems,
        switches: _,
        subjects,
        placements,
        cluster: _,
        cable_prices,
        physical: own_physical,
        requirements,
        namings,
        emits,
        acceptances,
        workloads,
        nccl,
    } = model;
    let mut values = Values::new();
    let mut all = Section { values: &mut values, prefix: String::new() };
    parameters.iter().for_each(|p| all.within("parameter").add(&p.name, Some(&p.value)));
    requirements.iter().for_each(|own| requirement(own, model, &mut all));
    naming(namings, &mut all);
    emit(emits, &mut all);
    acceptances.iter().for_each(|own| acceptance(own, &mut all));
    workloads.iter().for_each(|own| workload(own, &mut all.within("workload").within(&own.name)));
    let known: std::collections::HashSet<_> = other.systems.iter().map(|s| &s.name).collect();
    for own in systems.iter().filter(|own| known.contains(&own.name)) {
        system(own, &mut all.within(&own.name));
    }
    if plan.is_none() && systems.len() == other.systems.len() {
        all.add("systems to verify", Some(joined(subjects.iter().map(|s| &s.name), ", ")));
    }
    placements
        .iter()
        .for_each(|own| placement(own, &mut all.within("placement").within(&own.name)));
    for (rate, own) in cable_prices {
        price(own, &mut all.within("cable").within(rate));
    }
    physical(own_physical, &mut all);
    overheads(nccl, &other.nccl, &mut all.within("nccl"));
    if let Some(plan) = plan {
        cluster(plan, &mut all);
    }
    values
}

/// An accelerator that only one side has figures for shows in the times of the workloads.
fn overheads(figures: &NcclFigures, other: &NcclFigures, section: &mut Section) {
    let NcclFigures { accelerators, fabrics } = figures;
    let list = |stated: &StatedOverheads, mut section: Section| {
        stated.iter().for_each(|(own, &value)| section.add(own.word(), Some(own.spell(value))));
    };
    for (name, stated) in accelerators.iter().filter(|own| other.accelerators.contains_key(own.0)) {
        list(stated, section.within("accelerator").within(name));
    }
    for (name, FabricFigures { overheads, reduces_in_switch }) in fabrics {
        let mut section = section.within("fabric");
        list(overheads, section.within(name));
        section.within(name).add("in-switch-reduction", reduces_in_switch.then_some(true));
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
        if !model.parameters.iter().any(|own| own.name == *name && own.value == *value) {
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
        let own = if options.is_empty() { "written".to_owned() } else { options.join(" ") };
        by_output.entry(&name.value).or_default().push(own);
    }
    for (name, nodes) in by_output {
        all.within("emit").add(name, Some(nodes.join("; ")));
    }
}

fn acceptance(acceptance: &Acceptance, all: &mut Section) {
    let Acceptance { span: _, code, on, to, cables, speed, only, reason } = acceptance;
    let on = on.as_ref().map_or("all".to_owned(), |on| Hostlist::compress(on.iter()));
    let only = match only {
        Some(AcceptOnly::Unknown) => "unknown ",
        Some(AcceptOnly::Absent) => "absent ",
        None => "",
    };
    let to =
        to.as_ref().map_or(String::new(), |to| format!(" to {}", Hostlist::compress(to.iter())));
    let most = cables.map_or(String::new(), |most| format!(", at most {most}"));
    let speed = speed.map_or(String::new(), |speed| format!(", down to {speed}"));
    all.within("accept")
        .add(format!("{only}{} on {on}{to}{most}{speed}", code.name()), Some(reason));
}

fn price(Price { cost, power }: &Price, section: &mut Section) {
    section.add("cost", cost.map(|cost| decimal(cost, 12)));
    section.add("power, W", power.map(|power| decimal(power.0, 12)));
}

fn physical(Physical { cables, floor: own_floor, is_own: _ }: &Physical, all: &mut Section) {
    for cable in cables {
        let CableType {
            name,
            span: _,
            speed,
            medium,
            reach,
            lengths,
            legs,
            links,
            modules,
            price: own,
            cost_per_metre,
            fabric,
            tier,
            is_preset: _,
        } = &**cable;
        let mut section = all.within("cable");
        let mut section = section.within(name);
        section.add("speed", Some(format!("{legs} x {links} x {speed}")));
        section.add("medium", medium.map(Medium::word));
        section.stated("reach", reach);
        section.add("lengths", lengths.first().map(|_| joined(lengths, ",")));
        section.add(
            "modules",
            modules.first().map(|_| joined(modules.iter().map(|own| &own.name), ",")),
        );
        section.add("cost-per-metre", cost_per_metre.map(|cost| decimal(cost, 12)));
        section.stated("fabric", fabric);
        section.stated("tier", tier);
        price(own, &mut section);
    }
    for module in cables.iter().flat_map(|cable| &cable.modules) {
        let Transceiver { name, ports, speed, at, price: own } = &**module;
        let mut section = all.within("module");
        let mut section = section.within(name);
        section.add("speed", Some(format!("{ports} x {speed}")));
        section.add("at", at.map(Mount::word));
        price(own, &mut section);
    }
    if let Some(own) = own_floor {
        floor(own, &mut all.within("floor"));
    }
}

fn floor(floor: &Floor, section: &mut Section) {
    let Floor {
        span: _,
        rack: usual,
        racks_per_row,
        rack_width,
        row_pitch,
        halls,
        slack,
        hosts,
        switches,
    } = floor;
    let rack = |RackType { name, units, power_limit, cost }: &RackType, section: &mut Section| {
        section.add("rack", Some(name));
        section.add("rack units", Some(units.value));
        section.add("rack power-limit, W", power_limit.map(|limit| Amount::from(limit.value)));
        section.add("rack cost", cost.map(Amount::from));
    };
    rack(usual, section);
    section.add("racks-per-row", Some(racks_per_row));
    section.add("rack-width", Some(rack_width));
    section.add("row-pitch", Some(row_pitch));
    section.add("slack", Some(slack));
    if let Some(Halls { rows, pods, distance }) = halls {
        section.add("rows-per-hall", *rows);
        section.add("pods-per-hall", *pods);
        section.add("hall-distance", Some(distance));
    }
    for (word, rules) in [("hosts", hosts), ("switches", switches)] {
        for RackRule { subject, fabric, is_with_hosts, rack: own, per_rack } in rules {
            let selectors = fabric.iter().chain(subject).map(|name| name.value.as_str());
            let mut section = section.within(joined([word].into_iter().chain(selectors), " "));
            section.add("stand", is_with_hosts.then_some("with-hosts"));
            section.stated("per-rack", per_rack);
            own.iter().for_each(|own| rack(own, &mut section));
        }
    }
}

fn system(system: &System, section: &mut Section) {
    let System {
        name: _,
        span: _,
        accelerators,
        scale_up,
        nics,
        layout,
        offering,
        units,
        price: own,
    } = system;
    price(own, section);
    section.stated("units", units);
    if let Some(Accelerators { model, count, partitions, locality: place }) = accelerators {
        let Accelerator {
            name: _,
            span: _,
            kind: _,
            simai,
            cores: _,
            models,
            pci_ids,
            memory: _,
            memory_bandwidth,
            reduces_in_switch,
        } = &**model;
        let mut section = section.within("accelerators");
        section.add("count", Some(count.value));
        section.stated("partitions", partitions);
        section.list("model", models);
        section.list("pci-id", pci_ids);
        section.stated("simai", simai);
        section.add("memory-bandwidth", *memory_bandwidth);
        section.add("in-switch-reduction", reduces_in_switch.then_some(true));
        locality(place, &mut section);
    }
    if let Some(own @ ScaleUp { span: _, hosts, speed, quality, wiring }) = scale_up {
        let mut section = section.within("scale-up");
        section.add("hosts", Some(hosts.value));
        section.add("speed", Some(speed.value));
        section.add("quality", Some(quality));
        section.add("wiring", Some(super::figures::scale_up_links(own)));
        if let ScaleUpWiring::Switched { switch: Some(model), .. } = wiring {
            switch(model, &mut section.within("switch"));
        }
        if let Some(model) = own.upper().and_then(|upper| upper.switch.as_ref()) {
            switch(model, &mut section.within("upper switch"));
        }
    }
    let groups = nics.iter().map(|nics| nics.group.as_deref().unwrap_or("(unnamed)"));
    section.add("order of nics", (nics.len() > 1).then(|| joined(groups, ", ")));
    for Nics {
        group,
        span: _,
        count,
        ports,
        cages,
        speed,
        link_layer,
        pci_ids,
        serves_host,
        locality: place,
    } in nics
    {
        let mut section = section.within(joined(["nics"].into_iter().chain(group.as_deref()), " "));
        section.add("count", Some(count.value));
        section.add("ports", Some(ports.value));
        section.add("cages", *cages);
        section.stated("speed", speed);
        section.add("serves", serves_host.then_some("host"));
        section.add("link-layer", link_layer.map(|layer| layer.value.word()));
        section.list("pci-id", pci_ids);
        locality(place, &mut section);
    }
    host_layout(layout, section);
    if let Some(slices) = &offering.slices {
        let mut section = section.within("slices");
        section.add("wrap", Some(format!("{:?}", slices.wrap)));
        section.add("speed", slices.speed);
        section.add("quality", Some(slices.quality));
    }
}

fn host_layout(
    Layout { cpu, memory, cpuless_numa, numa_distances }: &Layout,
    section: &mut Section,
) {
    section.add("memory, bytes", memory.map(|size| size.value.0));
    section.stated("cpuless-numa", cpuless_numa);
    let row = |row: &Vec<u32>| joined(row, ",");
    section.add(
        "numa-distances",
        numa_distances.as_ref().map(|rows| joined(rows.value.iter().map(row), " ")),
    );
    let Some(Cpu { span: _, packages, numa, l3, cores, threads, reserved, os_ids }) = cpu else {
        return;
    };
    let mut section = section.within("cpu");
    for (name, count) in
        [("packages", packages), ("numa", numa), ("l3", l3), ("cores", cores), ("threads", threads)]
    {
        section.stated(name, count);
    }
    section.list("reserved", reserved);
    section.list("os-ids", os_ids);
}

fn locality(locality: &Locality, section: &mut Section) {
    let Locality {
        numa,
        l3,
        names: own,
        pci,
        pcie_switch,
        pcie_bridges,
        pcie_width,
        pcie_speed,
        pcie_uplink_width,
        pcie_uplink_speed,
        pcie_acs,
        vendor,
    } = locality;
    section.list("numa", numa);
    section.list("l3", l3);
    section.add("names", own.as_ref().map(|list| names(&list.value)));
    section.list("pci", pci);
    section.list("pcie-switch", pcie_switch);
    section.stated("pcie-width", pcie_width);
    section.stated("pcie-speed", pcie_speed);
    section.stated("pcie-uplink-width", pcie_uplink_width);
    section.stated("pcie-uplink-speed", pcie_uplink_speed);
    section.stated("pcie-acs", pcie_acs);
    let paths = pcie_bridges.as_ref().map(|paths| paths.value.iter().map(|path| joined(path, "/")));
    section.add("pcie-bridges", paths.map(|paths| joined(paths, ",")));
    section.add("vendor", vendor.map(|vendor| format!("{:?}", vendor.value).to_lowercase()));
}

fn placement(placement: &Placement, section: &mut Section) {
    let Placement {
        name: _,
        span: _,
        origin: _,
        systems,
        ranks,
        cores,
        accelerators,
        by_local_rank,
        nic,
        threads,
    } = placement;
    section.add("system", Some(joined(systems.iter().map(|system| &system.name), ", ")));
    section.stated("ranks-per-host", ranks);
    for (name, level_key, share) in
        [("cores-per-rank", "within", cores), ("accelerators-per-rank", "near", accelerators)]
    {
        let Some(Share { span: _, count, level, exclusive }) = share else { continue };
        section.add(name, Some(count));
        section.within(name).add(level_key, level.map(|level| level.noun()));
        section.within(name).add("exclusive", *exclusive);
    }
    section.add("accelerators-per-rank by", by_local_rank.then_some("local-rank"));
    if let Some(NicRule { span: _, group, near }) = nic {
        section.stated("nic", group);
        section.add("nic near", Some(near.noun()));
    }
    if let Some(Threads { span: _, count, bound }) = threads {
        section.add("threads-per-rank", Some(count));
        section.add("threads-per-rank bound", Some(bound));
    }
}

fn switch(
    SwitchModel { name, ports, speed, breakout, link_layer, cages, units, price: own }: &SwitchModel,
    section: &mut Section,
) {
    section.add("model", Some(name));
    section.add("ports", Some(ports.value));
    section.add("speed", Some(speed.value));
    section.add("breakout", Some(breakout));
    section.add("link layer", link_layer.map(|layer| layer.word()));
    section.add("cages", *cages);
    section.stated("units", units);
    price(own, section);
}

fn cluster(plan: &Plan, all: &mut Section) {
    let standby = plan.hosts.iter().filter(|group| group.is(Role::Standby));
    let standby: Vec<_> =
        standby.map(|own| format!("{} {}", own.count(), own.system().name)).collect();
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
        .for_each(|own| fabric(&own.topology, &mut section.within("in pod").within(&own.pod.name)));
    for (_, tier) in
        topology.tiers().iter().enumerate().filter(|(index, _)| !topology.is_total(*index))
    {
        let mut section = section.within(&tier.name);
        section.stated("oversubscription bound", &tier.bound);
        for load in &tier.loads {
            section.add(format!("{} links of a switch", load.role), Some(load.links.count()));
        }
        if let Some(model) = &tier.model {
            switch(model, &mut section.within("switch"));
        }
    }
}
