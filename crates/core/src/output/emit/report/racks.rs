//! The floor plan, and an elevation of each different rack.

use indexmap::IndexMap;

use super::page::html;
use crate::diagnostic::words::{clip, count, list};
use crate::emit::document::Block;
use crate::emit::svg::{self, Drawing, INK, MUTED, Svg, WIDTH};
use crate::physical::{Devices, Installation, Presence, Rack, Room};
use crate::plan::Plan;
use crate::units::Amount;

const MOST_RACKS: usize = 4096;
const MOST_ELEVATIONS: usize = 12;
const ELEVATIONS_IN_A_ROW: usize = 6;
const UNIT_HEIGHT: f64 = 11.0;
const LEFT: f64 = 70.0;

/// A fill, an outline and a name for each kind of rack on the plan.
const PAINTS: [(&str, &str, &str); 4] = [
    ("#56b4e9", "#0072b2", "hosts"),
    ("#e69f00", "#d55e00", "switches"),
    ("#56b4e9", "#d55e00", "hosts and switches"),
    ("white", MUTED, "empty today"),
];

/// Empty without a floor.
pub fn section(installation: &Installation, plan: &Plan) -> String {
    let (Some(room), devices) = (&installation.room, &installation.devices) else {
        return String::new();
    };
    let built = room.racks.iter().filter(|rack| rack.is_built(devices)).count();
    let mut text = html(&[Block::Heading(format!("floor plan: {}", count(built as u64, "rack")))]);
    text += &floor_plan(room, devices).to_svg();
    text += &left_out(room.racks.len(), MOST_RACKS, "rack");

    // Racks are alike if the same types stand at the same heights.
    let mut alike = IndexMap::<_, Vec<u32>>::new();
    for (number, rack) in (0..).zip(&room.racks).filter(|(_, rack)| rack.is_built(devices)) {
        let seat = |&device: &u32| (devices.all[device as usize].kind, devices.is_built(device));
        let seats: Vec<_> = rack.devices.iter().map(seat).collect();
        alike.entry((&rack.kind.name, seats)).or_default().push(number);
    }
    let shown: Vec<_> = alike.values().take(MOST_ELEVATIONS).collect();
    text += &html(&[Block::Heading("rack elevations".to_owned())]);
    for row in shown.chunks(ELEVATIONS_IN_A_ROW) {
        text += &elevations(row, room, devices, plan).to_svg();
    }
    let pointer = "`--emit racks` gives each rack a sheet, with its cables.";
    text += &html(&[Block::Line(pointer.to_owned())]);
    text + &left_out(alike.len(), MOST_ELEVATIONS, "kind of rack")
}

fn left_out(all: usize, most: usize, noun: &str) -> String {
    if all <= most {
        return String::new();
    }
    let drawn = format!("Of {all}, the first {most} are drawn");
    html(&[Block::Line(format!("{drawn}; `cables.csv` and `netbox` have every {noun}."))])
}

fn paint(rack: &Rack, devices: &Devices) -> usize {
    let built = || rack.devices.iter().filter(|&&device| devices.is_built(device));
    let has = |is_host| built().any(|&device| (device < devices.hosts) == is_host);
    match (has(true), has(false)) {
        (true, false) => 0,
        (false, true) => 1,
        (true, true) => 2,
        (false, false) => 3,
    }
}

/// At the final size.
pub fn load(rack: &Rack, devices: &Devices) -> String {
    let types = || rack.devices.iter().map(|&device| devices.type_of(device));
    let units: u32 = types().filter_map(|kind| Some(kind.units?.value)).sum();
    let is_whole = rack.devices.iter().all(|&device| devices.is_built(device));
    let when = if is_whole { "" } else { " when full" };
    let limit = rack.kind.power_limit.map(|limit| Amount::from(limit.value).in_kilowatts());
    let limit = limit.map_or(String::new(), |limit| format!(" of {limit}"));
    let at_least = if types().all(|kind| kind.price.power.is_some()) { "" } else { "at least " };
    let (height, power) = (rack.kind.units.value, rack.watts.in_kilowatts());
    format!("{units} of {height} U{when}, {at_least}{power}{limit}")
}

pub fn floor_plan(room: &Room, devices: &Devices) -> Drawing {
    let racks = &room.racks[..room.racks.len().min(MOST_RACKS)];
    let slots = racks.iter().map(|rack| rack.site.slot + 1).max().unwrap_or(1);
    let pitch = ((WIDTH - LEFT - 20.0) / f64::from(slots)).min(36.0);
    let (mut svg, mut y, mut used) = (Svg::default(), 30.0, [false; PAINTS.len()]);
    for (number, rack) in (0..).zip(racks) {
        if rack.site.slot == 0 {
            y += if rack.site.row == 0 && number > 0 { 50.0 } else { 28.0 };
            let name = room.rack_name(number);
            let row = name.rsplit_once('-').map_or("", |(row, _)| row);
            svg.text((LEFT - 8.0, y), "end", MUTED, row);
        }
        let (paint, x) = (paint(rack, devices), LEFT + pitch * (f64::from(rack.site.slot) + 0.5));
        let title =
            format!("{} ({}): {}", room.rack_name(number), rack.kind.name, load(rack, devices));
        svg.node((x, y), (pitch * 0.85, 16.0), (PAINTS[paint].0, PAINTS[paint].1), &title);
        used[paint] = true;
    }
    let paints = PAINTS.into_iter().zip(used).filter(|(_, is_used)| *is_used);
    let keys = paints.map(|((fill, outline, name), _)| ((fill, outline), name.to_owned()));
    svg.legend((LEFT, 20.0), keys);
    svg.finish(y + 24.0, "floor plan")
}

/// Of the first rack of each list.
fn elevations(kinds: &[&Vec<u32>], room: &Room, devices: &Devices, plan: &Plan) -> Drawing {
    let rack = |alike: &Vec<u32>| &room.racks[alike[0] as usize];
    let tallest = kinds.iter().map(|alike| rack(alike).kind.units.value).max().unwrap_or(0);
    let (pitch, floor) =
        (WIDTH / ELEVATIONS_IN_A_ROW as f64, 40.0 + UNIT_HEIGHT * f64::from(tallest));
    let mut svg = Svg::default();
    for (nth, alike) in kinds.iter().enumerate() {
        let (rack, x, width) = (rack(alike), pitch * (nth as f64 + 0.5), pitch - 30.0);
        let height = UNIT_HEIGHT * f64::from(rack.kind.units.value);
        svg.panel((x - width / 2.0 - 4.0, floor - height - 4.0), (width + 8.0, height + 8.0));
        let others = (alike.len() > 1).then(|| format!("{} more", alike.len() - 1));
        let title = list([room.rack_name(alike[0])].into_iter().chain(others));
        svg.text((x, floor - height - 18.0), "middle", INK, &title);
        for (line, part) in (1..).zip(load(rack, devices).split(", ")) {
            svg.text((x, floor + 2.0 + 15.0 * f64::from(line)), "middle", MUTED, part);
        }
        for &device in &rack.devices {
            let (kind, unit) = (devices.type_of(device), room.spots[device as usize].unit);
            let units = f64::from(kind.units.map_or(1, |units| units.value));
            let y = floor - UNIT_HEIGHT * (f64::from(unit - 1) + units / 2.0);
            let (name, outline) = match devices.all[device as usize].presence {
                Presence::Built => (
                    devices.name(plan, device).unwrap_or_default(),
                    svg::colour(kind.tier.map_or(0, |(_, tier)| tier as u32 + 1)),
                ),
                Presence::ToCome => ("to come".to_owned(), MUTED),
                Presence::Slot => ("empty slot".to_owned(), MUTED),
            };
            let title = format!("U{unit}: {name} ({})", kind.name);
            svg.node((x, y), (width, UNIT_HEIGHT * units - 2.0), ("white", outline), &title);
            svg.small_text((x, y), &clip(&name, 30));
        }
    }
    svg.finish(floor + 46.0, "rack elevations")
}
