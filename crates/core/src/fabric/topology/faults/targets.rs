//! Gives each declared fault to the fabrics that it means.

use super::FaultMask;
use super::locate::FaultSearch;
use crate::diagnostic::{Diagnostic, Sink, Spanned, words};
use crate::model::{Fault, Role, Target};
use crate::topology::{DeviceId, Topology};

/// A slip is usually repeated, and each suggestion is a search.
const REPORTED_MISSES: usize = 5;
const SUGGESTION_CANDIDATES: usize = 100_000;

/// Lays `faults` over the topologies. One without `fabric=` goes to each that has its names, or if
/// it is random, to the first.
pub fn apply(faults: &[Fault], topologies: &mut [Topology], sink: &Sink) {
    if faults.is_empty() {
        return;
    }
    let mut is_placed = vec![false; faults.len()];
    for (index, topology) in topologies.iter_mut().enumerate() {
        let known = topology.look_up(faults.iter().flat_map(names).map(|name| name.value.as_str()));
        let mut search = FaultSearch::new(topology);
        for (fault, is_placed) in faults.iter().zip(&mut is_placed) {
            let is_meant = match &fault.fabric {
                Some(fabric) => fabric.value == topology.name,
                None => index == 0 || !names(fault).is_empty(),
            };
            let meanings = || names(fault).iter().map(|name| (name, known[name.value.as_str()]));
            let ends: Option<Vec<DeviceId>> = meanings().map(|(_, meant)| meant.device()).collect();
            if is_meant && let Some(ends) = ends {
                *is_placed = true;
                for (name, meant) in meanings() {
                    sink.report_all(meant.ambiguity(topology, &name.value, name.span));
                }
                sink.accept(search.add(fault, &ends));
            }
        }
        topology.faults = sink.accept(search.run(FaultMask::default(), sink)).unwrap_or_default();
    }
    let unplaced = faults.iter().zip(is_placed).filter(|(_, is_placed)| !is_placed);
    sink.report_all(unplaced.take(REPORTED_MISSES).map(|(fault, _)| not_found(fault, topologies)));
}

/// The declared faults of a topology, and these random ones too.
pub fn draw(topology: &Topology, random: &[Fault]) -> Result<FaultMask, Diagnostic> {
    let mut search = FaultSearch::new(topology);
    random.iter().try_for_each(|fault| search.add(fault, &[]))?;
    // A draw that hits only what is broken already is no slip.
    search.run(topology.faults.clone(), &Sink::default())
}

fn names(fault: &Fault) -> &[Spanned<String>] {
    match &fault.target {
        Target::Node(name) => std::slice::from_ref(name),
        Target::Link(ends, _) => ends,
        Target::Random { .. } => &[],
    }
}

fn not_found(fault: &Fault, topologies: &[Topology]) -> Diagnostic {
    let missing = |what: &str, name: &Spanned<String>| {
        let message = format!("there is no {what} {}", words::quote(&name.value));
        name.span.error("fault::target", message)
    };
    let fabrics = || topologies.iter().map(|topology| &topology.name);
    if let Some(name) = &fault.fabric
        && !fabrics().any(|known| *known == name.value)
    {
        return missing("fabric", name).help(words::suggest(&name.value, fabrics()));
    }
    let is_unknown =
        |name: &&Spanned<String>| topologies.iter().all(|t| t.device_named(&name.value).is_none());
    let name = names(fault).iter().find(is_unknown).unwrap_or(&names(fault)[0]);
    if topologies.iter().any(|topology| is_on_standby(topology, &name.value)) {
        let message = format!("{} is on standby", words::quote(&name.value));
        let help = "remove this fault: a standby host is in no figure or simulator file";
        return name.span.error("fault::target", message).help(help);
    }
    // Switches come last, and are what faults usually name.
    let known = topologies.iter().flat_map(|topology| {
        let devices = (0..topology.active_devices()).rev().map(DeviceId);
        devices.flat_map(|device| [topology.device_name(device), topology.default_name(device)])
    });
    let near = words::nearest(&name.value, known.take(2 * SUGGESTION_CANDIDATES));
    let help = match near.filter(|near| *near != name.value) {
        Some(near) => format!("did you mean `{near}`?"),
        None => {
            let first = &topologies[0];
            let [switch, endpoint] =
                [first.active_devices() - 1, 0].map(|id| first.device_name(DeviceId(id)));
            format!("names look like {switch} and {endpoint}, and a link's ends are on one fabric")
        }
    };
    missing("such switch or endpoint here:", name).help(help)
}

/// Whether `name` is that of a standby host, or of one of its accelerators.
fn is_on_standby(topology: &Topology, name: &str) -> bool {
    let host = name.rsplit_once("-acc").map_or(name, |(host, _)| host);
    let mut standby = topology.members.runs.iter().filter(|run| run.is(Role::Standby));
    standby.any(|run| (0..run.count()).any(|nth| [name, host].contains(&&*run.host_name(nth))))
}
