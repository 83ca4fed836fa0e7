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
use crate::model::{Role, ScaleUp, System};
use crate::topology::{Arrangement, Axis, LinkClass, Tier, Topology};
use crate::units::{Rate, Time};

const GRID_ORDER: &str = "ids follow the grid, first axis fastest, and not the hosts; `topoc tree --format json` maps them";

/// A class's latency, or where none is declared, the default of SimAI's generator.
pub fn latency(class: &LinkClass) -> Time {
    class.quality.latency.unwrap_or(Time(if class.tier.is_none() { 25_000 } else { 500_000 }))
}

fn systems(topology: &Topology) -> impl Iterator<Item = &System> {
    topology.members.active_runs().map(|run| run.system())
}

fn scale_ups(topology: &Topology) -> impl Iterator<Item = &ScaleUp> {
    systems(topology).filter_map(|system| system.scale_up.as_ref())
}

/// Whether no one rule gives the fabric's links.
fn is_listed(topology: &Topology) -> bool {
    matches!(topology.structure().arrangement, Arrangement::Irregular | Arrangement::Grids)
}

/// The rate between two neighbours along an axis, whose cables are those of `tier`.
fn pair_rate(topology: &Topology, axis: &Axis, tier: &Tier) -> Rate {
    Rate(tier.cables.total_rate().0 / u128::from(axis.pairs(topology.members.endpoints).max(1)))
}

/// What any simulator file of `topology` assumes or leaves out.
pub fn common_notes(job: &Job, topology: &Topology) -> Result<Vec<Diagnostic>, Diagnostic> {
    let (plan, mut notes) = (job.plan()?, Vec::new());
    for (is_scale_up, links) in [(true, "scale-up links"), (false, "links of the fabric")] {
        let is_unstated =
            |c: &&LinkClass| c.tier.is_none() == is_scale_up && c.quality.latency.is_none();
        if let Some(class) = topology.classes.iter().find(is_unstated) {
            let message = format!("some {links} have no latency, so {} is written", latency(class));
            notes.push(job.warning("emit::assumed", message).help("declare it with `latency=`"));
        }
    }
    notes.extend(crate::physical::latency::note(topology, "emit::assumed"));
    if !topology.faults.is_empty() {
        let removed = words::count(topology.faults.removed_cables, "cable");
        let message = format!("faults remove {removed} and slow {}", topology.faults.slowed_cables);
        notes.push(job.note("emit::faults", message));
    }
    if topology.is_split() {
        let message = format!("nothing in fabric `{}` joins the pods", topology.name);
        let help = "a flow from one to another has no route";
        notes.push(job.warning("emit::reader-limit", message).help(help));
    }
    let absent = plan.count_hosts(Role::Active) - topology.members.hosts;
    let hosts = words::count(absent, "host");
    let left_out = match (plan.topologies.len() > 1, absent > 0) {
        (true, true) => format!("the others, and the {hosts} not on it"),
        (true, false) => "the others".to_owned(),
        (false, true) => format!("{hosts} without accelerators"),
        (false, false) => return Ok(notes),
    };
    let message = format!("holds fabric `{}` and leaves out {left_out}", topology.name);
    notes.push(job.note("emit::dropped", message));
    Ok(notes)
}
