//! Every two endpoints have a path, even after the faults.

use super::{Purpose, Resizer};
use crate::diagnostic::Diagnostic;
use crate::measure::{self, Reach, Separated};
use crate::model::{Fault, Model, Target, selects};
use crate::topology::{Advice, Problem, Topology, View};

const LABELLED_FAULTS: usize = 3;

pub fn check(model: &Model, resizer: Resizer, purpose: Purpose) -> Result<Reach, Diagnostic> {
    let topology = resizer.topology;
    // Only an estimate has PCIe, which joins the accelerators of one host.
    if purpose == Purpose::Estimating && topology.members.hosts == 1 && topology.links() == 0 {
        return Ok(Reach { pieces: topology.members.endpoints, needs_relay: true });
    }
    let view = if purpose == Purpose::Estimating { View::Intact } else { View::Running };
    measure::reach(topology, view).map_err(|Separated(a, b)| {
        let components = measure::components(topology, view).count;
        let cause = match components {
            1 => "every route between them needs more than one accelerator to forward".to_owned(),
            n => format!("the network falls into {n} components"),
        };
        let [a, b] = [a, b].map(|endpoint| topology.device_name(endpoint));
        let advice = match measure::reach(topology, View::Intact) {
            Ok(_) => blame_faults(model, topology),
            Err(_) => resizer.advise(Problem::Reach),
        };
        Diagnostic::error("capacity::reach", format!("{a} has no path to {b}: {cause}"))
            .at(topology.span)
            .labels(advice.labels)
            .number("components", components as u64)
            .help(advice.help)
    })
}

fn blame_faults(model: &Model, topology: &Topology) -> Advice {
    let removes_here =
        |fault: &&Fault| fault.speed.is_none() && selects(&fault.fabric, &topology.name);
    let faults = model.cluster.iter().flat_map(|cluster| &cluster.faults).filter(removes_here);
    let is_random = faults.clone().any(|fault| matches!(fault.target, Target::Random { .. }));
    let other_draw = if is_random { ", or try another `seed=`" } else { "" };
    let labels = faults.take(LABELLED_FAULTS).map(|fault| (fault.span, "removed".to_owned()));
    Advice::new(format!("the faults cut them off: remove less{other_draw}")).labelled(labels)
}
