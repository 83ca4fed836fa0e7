//! `cables`: a CSV file with a row for each cable.

use std::io::{self, Write};

use super::names::{EndNames, Spelling};
use crate::diagnostic::Diagnostic;
use crate::emit::chunks::{Chunks, Piece};
use crate::emit::text::csv_cell;
use crate::emit::{Emitter, File, Job, Output};
use crate::topology::{Tier, Topology};
use crate::units::Rate;

pub const EMITTER: Emitter =
    Emitter { name: "cables", options: &["fabric"], files: &[FILE], by_default: false, prepare };

const FILE: &str = "cables.csv";
const HEADER: &str = "fabric,tier,a_device,a_port,a_leg,b_device,b_port,b_leg,speed,plane,rail\n";

fn prepare<'a>(job: &Job<'a>) -> Result<Output<'a>, Diagnostic> {
    let fabrics = super::fabrics(job)?;
    let notes = super::notes(job, &fabrics);
    Ok(Output::new(vec![File::new(FILE, move |out| write(&fabrics, out))], notes))
}

const SPELLING: Spelling = Spelling {
    device: |name| csv_cell(name) + ",",
    port: |name, port| match port.leg {
        Some(leg) => format!("{},{leg},", csv_cell(name)),
        None => csv_cell(name) + ",,",
    },
};

fn write(fabrics: &[&Topology], out: &mut dyn Write) -> io::Result<()> {
    let mut out = Chunks::new(out);
    out.push(HEADER);
    for topology in fabrics {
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
            push_optional(&mut out, rail, "\n");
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
