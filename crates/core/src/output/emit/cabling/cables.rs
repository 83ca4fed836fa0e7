//! `cables`: a CSV file with a row for each cable.

use std::io::{self, Write};

use foldhash::HashMap;
use serde::ser::{Serialize, SerializeSeq, Serializer};

use super::names::{EndNames, Spelling};
use crate::diagnostic::Diagnostic;
use crate::emit::chunks::{Chunks, Piece};
use crate::emit::text::csv_cell;
use crate::emit::{Emitter, File, Job, Output};
use crate::physical::Installation;
use crate::plan::Plan;
use crate::topology::Topology;
use crate::units::{Length, Rate, decimal, to_f64};

pub const EMITTER: Emitter =
    Emitter { name: "cables", options: &["fabric"], files: &[FILE], prepare };

const FILE: &str = "cables.csv";
const HEADER: &str = "fabric,tier,a_device,a_port,a_leg,b_device,b_port,b_leg,speed,plane,rail";
/// Where a floor or a type of cable is declared.
const PHYSICAL_HEADER: &str = ",a_rack,a_unit,b_rack,b_unit,length_m,type";

fn prepare<'a>(job: &Job<'a>) -> Result<Output<'a>, Diagnostic> {
    let fabrics = super::fabrics(job)?;
    let mut notes = super::notes(job, &fabrics);
    let mut installation = None;
    if job.model.physical.is_declared() {
        let (declared, more) = super::installation(job)?;
        installation = Some(declared);
        notes.extend(more);
    }
    let rows = CableRows { plan: job.plan()?, fabrics, installation };
    Ok(Output::new(vec![File::new(FILE, move |out| rows.write(out))], notes))
}

/// The cable plan of some fabrics. It serializes as a list of rows.
pub struct CableRows<'a> {
    pub(crate) plan: &'a Plan,
    pub(crate) fabrics: Vec<&'a Topology>,
    pub(crate) installation: Option<&'a Installation>,
}

/// Its fields are the columns of the file, and the speed as a number.
#[derive(serde::Serialize)]
struct Row<'a> {
    fabric: &'a Piece,
    tier: &'a Piece,
    a_device: &'a Piece,
    a_port: &'a Piece,
    a_leg: Option<u32>,
    b_device: &'a Piece,
    b_port: &'a Piece,
    b_leg: Option<u32>,
    speed: &'a Piece,
    plane: Option<u32>,
    rail: Option<u32>,
    #[serde(flatten)]
    physical: Option<PhysicalCells<'a>>,
    #[serde(serialize_with = "in_gbps")]
    gbps: Rate,
}

#[derive(serde::Serialize)]
struct PhysicalCells<'a> {
    a_rack: Option<&'a Piece>,
    a_unit: Option<u32>,
    b_rack: Option<&'a Piece>,
    b_unit: Option<u32>,
    #[serde(serialize_with = "in_metres")]
    length_m: Option<Length>,
    r#type: Option<&'a Piece>,
}

fn in_gbps<S: Serializer>(rate: &Rate, out: S) -> Result<S::Ok, S::Error> {
    rate.gigabits_per_second().serialize(out)
}

fn in_metres<S: Serializer>(length: &Option<Length>, out: S) -> Result<S::Ok, S::Error> {
    length.map(|length| to_f64(length.metres())).serialize(out)
}

impl Serialize for CableRows<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let mut list = out.serialize_seq(None)?;
        self.try_for_each(str::to_owned, |row| list.serialize_element(&row))?;
        list.end()
    }
}

impl CableRows<'_> {
    fn try_for_each<E>(
        &self,
        spelling: Spelling,
        mut visit: impl FnMut(Row) -> Result<(), E>,
    ) -> Result<(), E> {
        let spell = |name: &str| Piece::new(&spelling(name));
        let room = self.installation.and_then(|installation| installation.room.as_ref());
        let mut racks = Vec::new();
        if let Some(room) = room {
            racks.extend((0..room.racks.len() as u32).map(|rack| spell(&room.rack_name(rack))));
        }
        for topology in &self.fabrics {
            let position = self.plan.fabrics().position(|fabric| fabric.name == topology.name);
            let cabling = self.installation.zip(position).map(|(all, nth)| &all.cabling[nth]);
            let parts = cabling.iter().flat_map(|cabling| &cabling.parts);
            let parts: Vec<_> = parts.map(|part| spell(&part.name)).collect();
            let tiers: Vec<_> = topology.tiers().iter().map(|tier| spell(&tier.name)).collect();
            let fabric = spell(&topology.name);
            let [mut lower, mut upper] = [0, 1].map(|_| EndNames::new(topology, spelling));
            let (mut rate, mut speed) = (Rate(0), Piece::new(""));
            for (link, cable) in topology.cables().enumerate() {
                if cable.rate != rate {
                    (rate, speed) = (cable.rate, Piece::new(&cable.rate.to_string()));
                }
                let physical = cabling.map(|cabling| {
                    let laid = &cabling.links[link];
                    let [a, b] = laid.devices.map(|device| Some(room?.spots[device as usize]));
                    PhysicalCells {
                        a_rack: a.map(|spot| &racks[spot.rack as usize]),
                        a_unit: a.map(|spot| spot.unit),
                        b_rack: b.map(|spot| &racks[spot.rack as usize]),
                        b_unit: b.map(|spot| spot.unit),
                        length_m: laid.length,
                        r#type: laid.part.map(|part| &parts[part as usize]),
                    }
                });
                let (a, b) = (lower.of(cable.ends[0]), upper.of(cable.ends[1]));
                visit(Row {
                    fabric: &fabric,
                    tier: &tiers[cable.tier],
                    a_device: a.device,
                    a_port: a.port,
                    a_leg: cable.ends[0].port.leg,
                    b_device: b.device,
                    b_port: b.port,
                    b_leg: cable.ends[1].port.leg,
                    speed: &speed,
                    plane: a.place.or(b.place).map(|place| place.plane),
                    rail: [a.place, b.place].into_iter().find_map(|place| place?.rail),
                    physical,
                    gbps: rate,
                })?;
            }
        }
        Ok(())
    }

    fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut out = Chunks::new(out);
        let is_physical = self.installation.is_some() && !self.fabrics[0].name.is_empty();
        out.push_all([HEADER, if is_physical { PHYSICAL_HEADER } else { "" }, "\n"]);
        let mut lengths = HashMap::<Length, Piece>::default();
        self.try_for_each(csv_cell, |row| {
            let out = &mut out;
            out.push_piece(row.fabric);
            push_text(out, Some(row.tier));
            push_text(out, Some(row.a_device));
            push_text(out, Some(row.a_port));
            push_number(out, row.a_leg);
            push_text(out, Some(row.b_device));
            push_text(out, Some(row.b_port));
            push_number(out, row.b_leg);
            push_text(out, Some(row.speed));
            push_number(out, row.plane);
            push_number(out, row.rail);
            if let Some(cells) = row.physical {
                push_text(out, cells.a_rack);
                push_number(out, cells.a_unit);
                push_text(out, cells.b_rack);
                push_number(out, cells.b_unit);
                let spell = |length: &Length| Piece::new(&decimal(length.metres(), 6));
                let length = cells.length_m.map(|at| &*lengths.entry(at).or_insert_with_key(spell));
                push_text(out, length);
                push_text(out, cells.r#type);
            }
            out.push("\n");
            out.end_item()
        })?;
        out.finish()
    }
}

#[inline(always)]
fn push_text(out: &mut Chunks, cell: Option<&Piece>) {
    out.push(",");
    if let Some(text) = cell {
        out.push_piece(text);
    }
}

#[inline(always)]
fn push_number(out: &mut Chunks, cell: Option<u32>) {
    out.push(",");
    if let Some(number) = cell {
        out.push_number(number);
    }
}
