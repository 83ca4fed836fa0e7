//! What is bought: switch models, cables and modules with their prices, and the floor.

use crate::analyze::diff::section::{Section, joined};
use crate::model::{
    CableType, Floor, Halls, Medium, Mount, Physical, Price, RackRule, RackType, SwitchModel,
    Transceiver,
};
use crate::units::{Amount, decimal};

pub fn add_price(Price { cost, power }: &Price, section: &mut Section) {
    section.add("cost", cost.map(|cost| decimal(cost, 12)));
    section.add("power, W", power.map(|power| decimal(power.0, 12)));
}

pub fn physical(physical: &Physical, all: &mut Section) {
    let Physical { cables, floor: declared_floor, is_users: _ } = physical;
    for cable in cables {
        let CableType {
            name,
            span: _,
            speed,
            medium,
            link_layer,
            reach,
            lengths,
            legs,
            links,
            modules,
            price,
            cost_per_metre,
            fabric,
            tier,
            is_preset: _,
        } = &**cable;
        let mut section = all.within(format!("cable {name}"));
        section.add("speed", Some(format!("{legs} x {links} x {speed}")));
        section.add("medium", medium.map(Medium::word));
        section.add("link layer", link_layer.map(|layer| layer.word()));
        section.stated("reach", reach);
        section.series("lengths", lengths, ",");
        section.series("modules", modules.iter().map(|module| &module.name), ",");
        section.add("cost-per-metre", cost_per_metre.map(|cost| decimal(cost, 12)));
        section.stated("fabric", fabric);
        section.stated("tier", tier);
        add_price(price, &mut section);
    }
    for module in cables.iter().flat_map(|cable| &cable.modules) {
        let Transceiver { name, ports, speed, at, price } = &**module;
        let mut section = all.within(format!("module {name}"));
        section.add("speed", Some(format!("{ports} x {speed}")));
        section.add("at", at.map(Mount::word));
        add_price(price, &mut section);
    }
    if let Some(declared) = declared_floor {
        floor(declared, &mut all.within("floor"));
    }
}

fn floor(floor: &Floor, section: &mut Section) {
    let Floor {
        span: _,
        rack,
        racks_per_row,
        rack_width,
        row_pitch,
        halls,
        slack,
        hosts,
        switches,
    } = floor;
    let add_rack = |RackType { name, units, power_limit, cost }: &RackType,
                    section: &mut Section| {
        section.add("rack", Some(name));
        section.add("rack units", Some(units.value));
        section.add("rack power-limit, W", power_limit.map(|limit| Amount::from(limit.value)));
        section.add("rack cost", cost.map(Amount::from));
    };
    add_rack(rack, section);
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
        for RackRule { subject, fabric, is_with_hosts, rack: rack_type, per_rack } in rules {
            let selectors = fabric.iter().chain(subject).map(|name| name.value.as_str());
            let mut section = section.within(joined([word].into_iter().chain(selectors), " "));
            section.add("stand", is_with_hosts.then_some("with-hosts"));
            section.stated("per-rack", per_rack);
            if let Some(rack_type) = rack_type {
                add_rack(rack_type, &mut section);
            }
        }
    }
}

pub fn switch(model: &SwitchModel, section: &mut Section) {
    let SwitchModel { name, ports, speed, breakout, link_layer, cages, units, price } = model;
    section.add("model", Some(name));
    section.add("ports", Some(ports.value));
    section.add("speed", Some(speed.value));
    section.add("breakout", Some(breakout));
    section.add("link layer", link_layer.map(|layer| layer.word()));
    section.add("cages", *cages);
    section.stated("units", units);
    add_price(price, section);
}
