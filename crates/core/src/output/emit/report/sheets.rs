//! `racks`: a sheet for each rack, to print and work from. It has the rack's elevation, and its
//! cables from the top of the rack down.
//!
//! A browser is slow with a long table, so a large cluster's sheets go into several volumes, and the
//! first file is their index.

use std::cmp::Reverse;
use std::io::{self, Write};
use std::rc::Rc;

use foldhash::HashSet;
use html_escape::encode_text;

use super::page::{self, tagged};
use super::racks::{floor_plan, load};
use crate::diagnostic::Diagnostic;
use crate::diagnostic::words::count;
use crate::emit::{Emitter, File, Job, Output, cabling};
use crate::physical::{Installation, Laid, Presence, Room};
use crate::plan::Plan;
use crate::topology::{PortId, Topology};
use crate::units::Rate;

pub const EMITTER: Emitter = Emitter { name: "racks", options: &[], files: &[INDEX], prepare };

const INDEX: &str = "racks.html";
const STYLE: &str = include_str!("sheets.css");
const ROWS_IN_A_VOLUME: usize = 4096;
/// A build holds all its files open at once.
const MOST_VOLUMES: usize = 200;
const HEADER: [&str; 9] =
    ["cable", "port", "to rack", "U", "device", "port", "speed", "length", "type"];

struct Sheets<'a> {
    plan: &'a Plan,
    installation: &'a Installation,
    room: &'a Room,
    fabrics: Vec<&'a Topology>,
    /// By device, in the order of its fabrics and ports.
    rows: Vec<Vec<Row>>,
    /// The numbers of their racks.
    volumes: Vec<Vec<u32>>,
}

/// One end of a link.
#[derive(Clone, Copy)]
struct Row {
    fabric: u32,
    /// Its position in the cable plan of the fabric.
    link: u32,
    near: PortId,
    far: PortId,
    far_device: u32,
    rate: Rate,
}

fn prepare<'a>(job: &Job<'a>) -> Result<Output<'a>, Diagnostic> {
    let fabrics = cabling::fabrics(job)?;
    let (installation, mut notes) = cabling::installation(job)?;
    notes.extend(cabling::notes(job, &fabrics));
    let Some(room) = &installation.room else {
        return Err(job.cannot_hold("it has no floor", "declare a `rack` and a `floor`"));
    };
    let rows = rows_by_device(&fabrics, installation);
    let volumes = volumes(room, installation, &rows);
    let sheets = Rc::new(Sheets { plan: job.plan()?, installation, room, fabrics, rows, volumes });

    let index = sheets.clone();
    let mut files = vec![File::new(INDEX, move |out| index.write_index(out))];
    if sheets.volumes.len() > 1 {
        for volume in 0..sheets.volumes.len() {
            let sheets = sheets.clone();
            let name = sheets.file_name(volume);
            files.push(File::new(&name, move |out| sheets.write_volume(volume, out)));
        }
    }
    Ok(Output::new(files, notes))
}

fn rows_by_device(fabrics: &[&Topology], installation: &Installation) -> Vec<Vec<Row>> {
    let mut rows = vec![Vec::new(); installation.devices.all.len()];
    for (fabric, (topology, cabling)) in (0..).zip(fabrics.iter().zip(&installation.cabling)) {
        for (link, (cable, laid)) in (0..).zip(topology.cables().zip(&cabling.links)) {
            // A link within a host comes with it.
            if laid.part.is_none() {
                continue;
            }
            for (here, there) in [(0, 1), (1, 0)] {
                let (near, far) = (cable.ends[here], cable.ends[there]);
                let far_device = laid.devices[there];
                let row = Row { fabric, link, near, far, far_device, rate: cable.rate };
                rows[laid.devices[here] as usize].push(row);
            }
        }
    }
    for of_device in &mut rows {
        of_device.sort_by_key(|row| (row.fabric, row.near.port.number, row.near.port.leg));
    }
    rows
}

fn volumes(room: &Room, installation: &Installation, rows: &[Vec<Row>]) -> Vec<Vec<u32>> {
    let all: usize = rows.iter().map(Vec::len).sum();
    let enough = ROWS_IN_A_VOLUME.max(all.div_ceil(MOST_VOLUMES));
    let (mut volumes, mut racks, mut length) = (Vec::new(), Vec::new(), 0);
    for (number, rack) in (0..).zip(&room.racks) {
        if !rack.is_built(&installation.devices) {
            continue;
        }
        if length >= enough {
            volumes.push(std::mem::take(&mut racks));
            length = 0;
        }
        racks.push(number);
        length += rack.devices.iter().map(|&device| rows[device as usize].len()).sum::<usize>();
    }
    volumes.push(racks);
    volumes
}

impl Sheets<'_> {
    /// A lone volume is in the index.
    fn file_name(&self, volume: usize) -> String {
        if self.volumes.len() == 1 { String::new() } else { format!("racks-{}.html", volume + 1) }
    }

    fn write_index(&self, out: &mut dyn Write) -> io::Result<()> {
        let racks: usize = self.volumes.iter().map(Vec::len).sum();
        let title = format!("cluster {}: {}", self.plan.name, count(racks as u64, "rack"));
        write!(out, "{}{}", page::start(&title, STYLE), tagged("h1", &title))?;
        writeln!(
            out,
            "<p>Each sheet lists the ports of its rack from the top down, so a cable is listed at \
             both its ends. Rows with one cable number are the links of one twin or split cable.</p>"
        )?;
        write!(out, "{}<nav>", floor_plan(self.room, &self.installation.devices).to_svg())?;
        for (volume, racks) in self.volumes.iter().enumerate() {
            for &rack in racks {
                let (file, name) = (self.file_name(volume), self.room.rack_name(rack));
                writeln!(out, "<a href=\"{file}#{name}\">{name}</a>")?;
            }
        }
        writeln!(out, "</nav>")?;
        if let [racks] = &self.volumes[..] {
            racks.iter().try_for_each(|&rack| self.write_sheet(rack, out))?;
        }
        write!(out, "{}", page::END)
    }

    fn write_volume(&self, volume: usize, out: &mut dyn Write) -> io::Result<()> {
        let racks = &self.volumes[volume];
        let [first, last] = [0, racks.len() - 1].map(|nth| self.room.rack_name(racks[nth]));
        let title = format!("cluster {}: racks {first} to {last}", self.plan.name);
        write!(out, "{}", page::start(&title, STYLE))?;
        racks.iter().try_for_each(|&rack| self.write_sheet(rack, out))?;
        write!(out, "{}", page::END)
    }

    fn write_sheet(&self, number: u32, out: &mut dyn Write) -> io::Result<()> {
        let (rack, name) = (&self.room.racks[number as usize], self.room.rack_name(number));
        let mut devices = rack.devices.clone();
        devices.sort_by_key(|&device| Reverse(self.unit(device)));
        let rows = || devices.iter().flat_map(|&device| &self.rows[device as usize]);
        let cables: HashSet<_> = rows().map(|row| (row.fabric, self.laid(row).cable)).collect();
        let facts = [
            format!("cluster {}", self.plan.name),
            rack.kind.name.clone(),
            load(rack, &self.installation.devices),
            count(cables.len() as u64, "cable"),
        ];
        let facts = tagged("p", &facts.join("; "));
        writeln!(out, "<section id=\"{name}\"><h2>rack {name}</h2>{facts}")?;
        self.write_elevation(rack.kind.units.value, &devices, out)?;

        for &device in devices.iter().filter(|&&device| !self.rows[device as usize].is_empty()) {
            // A browser repeats the head on each page, so a loose page still tells its device.
            let heading = format!("{name} U{}: {}", self.unit(device), self.device_name(device));
            let (heading, columns) = (encode_text(&heading), HEADER.len());
            let header: String = HEADER.iter().map(|column| tagged("th", column)).collect();
            writeln!(
                out,
                "<table class=\"cables\"><thead><tr><th colspan=\"{columns}\">{heading}</th></tr>\
                 <tr>{header}</tr></thead><tbody>"
            )?;
            for row in &self.rows[device as usize] {
                let cells: String = self.cells(row).iter().map(|cell| tagged("td", cell)).collect();
                writeln!(out, "<tr>{cells}</tr>")?;
            }
            writeln!(out, "</tbody></table>")?;
        }
        writeln!(out, "</section>")
    }

    fn write_elevation(&self, height: u32, devices: &[u32], out: &mut dyn Write) -> io::Result<()> {
        write!(out, "<div class=\"elevation\">")?;
        (1..=height).rev().try_for_each(|unit| write!(out, "<i>{unit}</i>"))?;
        writeln!(out, "<div class=\"frame\" style=\"grid-row: 1 / span {height}\"></div>")?;
        let all = &self.installation.devices;
        for &device in devices {
            let kind = all.type_of(device);
            let units = kind.units.map_or(1, |units| units.value);
            let top = height + 2 - self.unit(device) - units;
            let (class, name) = match all.all[device as usize].presence {
                Presence::Built => ("", self.device_name(device)),
                Presence::ToCome => (" class=\"free\"", "keep free: to come".to_owned()),
                Presence::Slot => (" class=\"free\"", "keep free: empty slot".to_owned()),
            };
            let (name, model) = (encode_text(&name), tagged("span", &kind.name));
            writeln!(out, "<b{class} style=\"grid-row: {top} / span {units}\">{name}{model}</b>")?;
        }
        writeln!(out, "</div>")
    }

    fn cells(&self, row: &Row) -> [String; HEADER.len()] {
        let (topology, laid) = (self.fabrics[row.fabric as usize], self.laid(row));
        let parts = &self.installation.cabling[row.fabric as usize].parts;
        let far = self.room.spots[row.far_device as usize];
        [
            format!("{}-{}", topology.name, laid.cable + 1),
            topology.port_name(row.near),
            self.room.rack_name(far.rack),
            far.unit.to_string(),
            self.device_name(row.far_device),
            topology.port_name(row.far),
            row.rate.to_string(),
            laid.length.map(|length| length.to_string()).unwrap_or_default(),
            laid.part.map(|part| parts[part as usize].name.clone()).unwrap_or_default(),
        ]
    }

    fn laid(&self, row: &Row) -> &Laid {
        &self.installation.cabling[row.fabric as usize].links[row.link as usize]
    }

    fn unit(&self, device: u32) -> u32 {
        self.room.spots[device as usize].unit
    }

    fn device_name(&self, device: u32) -> String {
        self.installation.devices.name(self.plan, device).unwrap_or_default()
    }
}
