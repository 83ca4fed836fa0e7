//! `cables`: a CSV file with a row for each cable.

use std::io::{self, Write};

use super::names::{EndNames, Spelling};
use crate::diagnostic::Diagnostic;
use crate::emit::chunks::{Chunks, Piece};
use crate::emit::text::csv_cell;
use crate::emit::{Emitter, File, Job, Output};
use crate::physical::{Installation, Laid, Room};
use crate::topology::{Tier, Topology};
use crate::units::{Length, Rate, decimal};

pub const EMITTER: Emitter =
    Emitter { name: "cables", options: &["fabric"], files: &[FILE], by_default: false, prepare };

const FILE: &str = "cables.csv";
const HEADER: &str = "fabric,tier,a_device,a_port,a_leg,b_device,b_port,b_leg,speed,plane,rail";
/// Where a floor or a type of cable is declared.
const PHYSICAL_HEADER: &str = ",a_rack,a_unit,b_rack,b_unit,length_m,type";

fn prepare<'a>(job: &Job<'a>) -> Result<Output<'a>, Diagnostic> {
    let fabrics = super::fabrics(job)?;
    let (plan, mut notes) = (job.plan()?, super::notes(job, &fabrics));
    let mut installation = None;
    if job.model.physical.is_declared() {
        let (declared, more) = super::installation(job)?;
        installation = Some(declared);
        notes.extend(more);
    }
    let physical = move |topology: &Topology| {
        let fabric = plan.fabrics().position(|fabric| fabric.name == topology.name)?;
        Some(PhysicalCells::new(installation?, fabric))
    };
    Ok(Output::new(vec![File::new(FILE, move |out| write(&fabrics, &physical, out))], notes))
}

const SPELLING: Spelling = Spelling {
    device: |name| csv_cell(name) + ",",
    port: |name, port| match port.leg {
        Some(leg) => format!("{},{leg},", csv_cell(name)),
        None => csv_cell(name) + ",,",
    },
};

fn write<'a>(
    fabrics: &[&Topology],
    physical: &dyn Fn(&Topology) -> Option<PhysicalCells<'a>>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let mut out = Chunks::new(out);
    out.push_all([HEADER, physical(fabrics[0]).map_or("", |_| PHYSICAL_HEADER), "\n"]);
    for topology in fabrics {
        let mut physical = physical(topology);
        let fabric = csv_cell(&topology.name);
        let start = |tier: &Tier| Piece::new(&format!("{fabric},{},", csv_cell(&tier.name)));
        let starts: Vec<Piece> = topology.tiers().iter().map(start).collect();
        let mut names = EndNames::new(topology, SPELLING);
        let (mut rate, mut spelled_rate) = (Rate(0), Piece::new(""));
        for cable in topology.cables() {
            out.push_piece(&starts[cable.tier]);
            let (mut plane, mut rail) = (None, None);
            for end in cable.ends {
                let named = names.of(end);
                named.push_to(&mut out);
                plane = plane.or(named.place.map(|place| place.plane));
                rail = rail.or(named.place.and_then(|place| place.rail));
            }
            if cable.rate != rate {
                (rate, spelled_rate) = (cable.rate, Piece::new(&format!("{},", cable.rate)));
            }
            out.push_piece(&spelled_rate);
            push_optional(&mut out, plane, ",");
            push_optional(&mut out, rail, "");
            physical.iter_mut().for_each(|cells| cells.push_next(&mut out));
            out.push("\n");
            out.end_item()?;
        }
    }
    out.finish()
}

#[inline(always)]
fn push_optional(out: &mut Chunks, number: Option<u32>, end: &str) {
    number.into_iter().for_each(|number| out.push_number(number));
    out.push(end);
}

/// The last cells of each row of one fabric.
struct PhysicalCells<'a> {
    links: std::slice::Iter<'a, Laid>,
    room: Option<&'a Room>,
    racks: Vec<Piece>,
    parts: Vec<Piece>,
    lengths: foldhash::HashMap<Length, Piece>,
}

impl<'a> PhysicalCells<'a> {
    fn new(installation: &'a Installation, fabric: usize) -> Self {
        let (cabling, room) = (&installation.cabling[fabric], installation.room.as_ref());
        let racks = room
            .iter()
            .flat_map(|room| (0..room.racks.len() as u32).map(|rack| room.rack_name(rack)));
        Self {
            links: cabling.links.iter(),
            room,
            racks: racks.map(|name| Piece::new(&format!(",{name},"))).collect(),
            parts: cabling.parts.iter().map(|part| Piece::new(&csv_cell(&part.name))).collect(),
            lengths: foldhash::HashMap::default(),
        }
    }

    fn push_next(&mut self, out: &mut Chunks) {
        let link = self.links.next().expect("each row of the cable plan has been laid");
        for device in link.devices {
            let Some(spot) = self.room.map(|room| room.spots[device as usize]) else {
                out.push(",,");
                continue;
            };
            out.push_piece(&self.racks[spot.rack as usize]);
            out.push_number(spot.unit);
        }
        out.push(",");
        if let Some(length) = link.length {
            out.push_piece(
                self.lengths
                    .entry(length)
                    .or_insert_with(|| Piece::new(&decimal(length.metres(), 6))),
            );
        }
        out.push(",");
        link.part.into_iter().for_each(|part| out.push_piece(&self.parts[part as usize]));
    }
}
