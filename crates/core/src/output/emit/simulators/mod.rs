//! Inputs for SimAI and ASTRA-sim.

pub mod astra;
mod batch;
mod case;
mod census;
mod hops;
mod lines;
mod link_list;
mod packet_config;
pub mod rate_maps;
pub mod simai;

pub use case::CANNOT_RUN;

use super::Job;
use crate::diagnostic::{Diagnostic, words};
use crate::model::Role;
use crate::topology::{LinkClass, Topology};
use crate::units::Time;

const GRID_ORDER: &str = "ids follow the grid, first axis fastest, and not the hosts; `topoc tree --format json` maps them";

/// A class's latency, or where none is declared, the default of SimAI's generator.
pub fn latency(class: &LinkClass) -> Time {
    class.quality.latency.unwrap_or(Time(if class.tier.is_none() { 25_000 } else { 500_000 }))
}

/// What any simulator file of `topology` assumes or leaves out.
pub fn common_notes(job: &Job, topology: &Topology) -> Result<Vec<Diagnostic>, Diagnostic> {
    let (name, plan, mut notes) = (job.name(), job.plan()?, Vec::new());
    for (is_scale_up, links) in [(true, "scale-up links"), (false, "links of the fabric")] {
        let is_unstated =
            |c: &&LinkClass| c.tier.is_none() == is_scale_up && c.quality.latency.is_none();
        if let Some(class) = topology.classes.iter().find(is_unstated) {
            let message =
                format!("{name}: some {links} have no latency, so {} is written", latency(class));
            notes.push(
                Diagnostic::warning("emit::assumed", message).help("declare it with `latency=`"),
            );
        }
    }
    notes.extend(crate::physical::latency::note(topology, "emit::assumed"));
    if !topology.faults.is_empty() {
        let (removed, slowed) =
            (words::count(topology.faults.removed_cables, "cable"), topology.faults.slowed_cables);
        notes.push(Diagnostic::note(
            "emit::faults",
            format!("{name}: faults remove {removed} and slow {slowed}"),
        ));
    }
    if topology.is_split() {
        let message = format!("{name}: nothing in fabric `{}` joins the pods", topology.name);
        notes.push(
            Diagnostic::warning("emit::reader-limit", message)
                .help("a flow from one to another has no route"),
        );
    }
    let absent = plan.count_hosts(Role::Active) - topology.members.hosts;
    let hosts = words::count(absent, "host");
    let left_out = match (plan.topologies.len() > 1, absent > 0) {
        (true, true) => format!("the others, and the {hosts} not on it"),
        (true, false) => "the others".to_owned(),
        (false, true) => format!("{hosts} without accelerators"),
        (false, false) => return Ok(notes),
    };
    let message = format!("{name}: holds fabric `{}` and leaves out {left_out}", topology.name);
    notes.push(Diagnostic::note("emit::dropped", message));
    Ok(notes)
}
