//! `cables`: a CSV file with a row for each cable.

use std::io::{self, Write};

use crate::diagnostic::Diagnostic;
use crate::emit::{self, Emitter, File, Job, Output};
use crate::plan::{Cable, Names};

pub const EMITTER: Emitter =
    Emitter { name: "cables", options: &["fabric"], by_default: false, prepare };

const COLUMNS: [&str; 11] = [
    "fabric", "tier", "a_device", "a_port", "a_leg", "b_device", "b_port", "b_leg", "speed",
    "plane", "rail",
];

fn prepare<'a>(job: &Job<'a>) -> Result<Output<'a>, Diagnostic> {
    let fabrics = super::fabrics(job)?;
    let notes = super::notes(job, &fabrics);
    Ok(Output { files: vec![File::new("cables.csv", move |out| write(&fabrics, out))], notes })
}

fn write(fabrics: &[Names], out: &mut dyn Write) -> io::Result<()> {
    let rows = fabrics.iter().flat_map(|names| names.network.cables().map(|c| row(names, &c)));
    emit::csv(out, [COLUMNS.map(str::to_owned)].into_iter().chain(rows))
}

fn row(names: &Names, cable: &Cable) -> [String; COLUMNS.len()] {
    let cell = |number: Option<u32>| number.map_or(String::new(), |number| number.to_string());
    let [a, b] = cable.plugs.each_ref().map(|plug| names.socket(plug));
    [
        names.network.name.clone(),
        names.network.fabric.tiers()[cable.tier].name.clone(),
        a.device,
        a.port,
        cell(a.leg),
        b.device,
        b.port,
        cell(b.leg),
        cable.rate.to_string(),
        cell(a.plane.or(b.plane)),
        cell(a.rail.or(b.rail)),
    ]
}
