//! What is inside a host, and where its ranks belong.

use super::parts::{add_price, switch};
use crate::analyze::diff::figures::scale_up_links;
use crate::analyze::diff::section::{Section, joined, names};
use crate::model::{
    Accelerator, Accelerators, Cpu, Layout, Locality, NicRule, Nics, Placement, ScaleUp,
    ScaleUpWiring, Share, System, Threads,
};

pub fn system(system: &System, section: &mut Section) {
    let System { name: _, span: _, accelerators, scale_up, nics, layout, offering, units, price } =
        system;
    add_price(price, section);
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
        section.add("in-switch-reduction", reduces_in_switch.filter(|&reduces| reduces));
        locality(place, &mut section);
    }
    if let Some(network @ ScaleUp { span: _, hosts, speed, quality, wiring }) = scale_up {
        let mut section = section.within("scale-up");
        section.add("hosts", Some(hosts.value));
        section.add("speed", Some(speed.value));
        section.add("quality", Some(quality));
        section.add("wiring", Some(scale_up_links(network)));
        if let ScaleUpWiring::Switched { switch: Some(model), .. } = wiring {
            switch(model, &mut section.within("switch"));
        }
        if let Some(model) = network.upper().and_then(|upper| upper.switch.as_ref()) {
            switch(model, &mut section.within("upper switch"));
        }
    }
    if nics.len() > 1 {
        let groups = nics.iter().map(|nics| nics.group.as_deref().unwrap_or("(unnamed)"));
        section.series("order of nics", groups, ", ");
    }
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

fn host_layout(layout: &Layout, section: &mut Section) {
    let Layout { cpu, memory, cpuless_numa, numa_distances } = layout;
    section.add("memory, bytes", memory.map(|size| size.value.0));
    section.stated("cpuless-numa", cpuless_numa);
    if let Some(rows) = numa_distances {
        let rows = rows.value.iter().map(|row| joined(row, ","));
        section.add("numa-distances", Some(joined(rows, " ")));
    }
    let Some(Cpu { span: _, packages, numa, l3, cores, threads, reserved, os_ids, link_speed }) =
        cpu
    else {
        return;
    };
    let mut section = section.within("cpu");
    section.stated("packages", packages);
    section.stated("numa", numa);
    section.stated("l3", l3);
    section.stated("cores", cores);
    section.stated("threads", threads);
    section.list("reserved", reserved);
    section.list("os-ids", os_ids);
    section.stated("link-speed", link_speed);
}

fn locality(locality: &Locality, section: &mut Section) {
    let Locality {
        numa,
        l3,
        names: device_names,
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
    section.add("names", device_names.as_ref().map(|list| names(&list.value)));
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

pub fn placement(placement: &Placement, section: &mut Section) {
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
