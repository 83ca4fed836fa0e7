//! The rows of `cables.csv` and `bom.csv`, as values.

use serde::Serialize;

use crate::physical::{Installation, Laid};
use crate::units::to_f64;
use crate::{Cable, Design, OrderedPart, Report, Topology};

/// Its fields are the columns of the file, and the speed as a number.
#[derive(Serialize)]
pub struct CableRow<'a> {
    fabric: &'a str,
    tier: &'a str,
    a_device: String,
    a_port: String,
    a_leg: Option<u32>,
    b_device: String,
    b_port: String,
    b_leg: Option<u32>,
    speed: String,
    plane: Option<u32>,
    rail: Option<u32>,
    #[serde(flatten)]
    physical: Option<PhysicalCells<'a>>,
    gbps: f64,
}

/// Where a floor or a type of cable is declared.
#[derive(Serialize)]
struct PhysicalCells<'a> {
    a_rack: Option<String>,
    a_unit: Option<u32>,
    b_rack: Option<String>,
    b_unit: Option<u32>,
    length_m: Option<f64>,
    r#type: Option<&'a str>,
}

/// Those of one fabric or of all, with the notes of that output.
pub fn cables<'a>(
    design: &'a Design,
    fabric: Option<&str>,
) -> Result<(Vec<CableRow<'a>>, Report), Report> {
    let options = Vec::from_iter(fabric.map(|name| ("fabric", name)));
    let notes = design.build(&["cables"], &options)?.notes;
    let plan = design.cluster()?;
    let installation = plan.declared_installation(&design.model);
    let mut rows = Vec::new();
    for (nth, topology) in plan.fabrics().enumerate() {
        if fabric.is_some_and(|name| name != topology.name) {
            continue;
        }
        for (link, cable) in topology.cables().enumerate() {
            let physical = installation.map(|installed| physical_cells(installed, nth, link));
            rows.push(cable_row(topology, &cable, physical));
        }
    }
    Ok((rows, notes))
}

fn cable_row<'a>(
    topology: &'a Topology,
    cable: &Cable,
    physical: Option<PhysicalCells<'a>>,
) -> CableRow<'a> {
    let [a, b] = cable.ends;
    let name = |device| topology.host_name(device).unwrap_or_else(|| topology.device_name(device));
    let switches = cable.ends.iter().filter_map(|end| topology.switch_number(end.device));
    let places = switches.map(|switch| topology.place(switch));
    CableRow {
        fabric: &topology.name,
        tier: &topology.tiers()[cable.tier].name,
        a_device: name(a.device),
        a_port: topology.port_name(a),
        a_leg: a.port.leg,
        b_device: name(b.device),
        b_port: topology.port_name(b),
        b_leg: b.port.leg,
        speed: cable.rate.to_string(),
        plane: places.clone().map(|place| place.plane).next(),
        rail: places.clone().find_map(|place| place.rail),
        physical,
        gbps: cable.rate.gigabits_per_second(),
    }
}

fn physical_cells(installation: &Installation, fabric: usize, link: usize) -> PhysicalCells<'_> {
    let cabling = &installation.cabling[fabric];
    let Laid { devices, length, part, .. } = cabling.links[link];
    let [(a_rack, a_unit), (b_rack, b_unit)] = devices.map(|device| {
        let Some(room) = &installation.room else { return (None, None) };
        let spot = room.spots[device as usize];
        (Some(room.rack_name(spot.rack)), Some(spot.unit))
    });
    PhysicalCells {
        a_rack,
        a_unit,
        b_rack,
        b_unit,
        length_m: length.map(|length| to_f64(length.metres())),
        r#type: part.map(|part| cabling.parts[part as usize].name.as_str()),
    }
}

/// The bill, with the notes of that output.
pub fn bill(design: &Design) -> Result<(Vec<OrderedPart>, Report), Report> {
    let notes = design.build(&["bom"], &[])?.notes;
    let plan = design.cluster()?;
    let installation = plan.installation.get(&design.model, plan);
    let lines = &installation.map_err(|error| design.report(vec![error]))?.bill.lines;
    Ok((lines.iter().map(OrderedPart::new).collect(), notes))
}
