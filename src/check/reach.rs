//! Every two endpoints have a path, even after the faults.

use super::Resizer;
use crate::diagnostic::Diagnostic;
use crate::measure::{self, Reach, Separated};
use crate::topology::{Advice, Problem, View};

pub fn check(resizer: Resizer) -> Result<Reach, Diagnostic> {
    let topology = resizer.topology;
    measure::reach(topology, View::Running).map_err(|Separated(a, b)| {
        let components = measure::components(topology, View::Running).count;
        let cause = match components {
            1 => "every route between them needs more than one accelerator to forward".to_owned(),
            n => format!("the network falls into {n} components"),
        };
        let [a, b] = [a, b].map(|endpoint| topology.device_name(endpoint));
        let advice = match measure::reach(topology, View::Intact) {
            Ok(_) => Advice::new("the faults cut them off: remove less, or try another `seed=`"),
            Err(_) => resizer.advise(Problem::Reach),
        };
        Diagnostic::error("capacity::reach", format!("{a} has no path to {b}: {cause}"))
            .at(topology.span)
            .labels(advice.labels)
            .number("components", components as u64)
            .help(advice.help)
    })
}
