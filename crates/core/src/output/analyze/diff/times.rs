//! How the declared workloads' estimated times change.

use indexmap::IndexSet;
use serde::Serialize;

use crate::analyze::Subject;
use crate::diagnostic::Sink;
use crate::estimate::{Estimate, Library, Request, Session, Work, Workers};

/// A side that lacks the workload has null.
#[derive(Serialize)]
pub struct Retiming {
    pub workload: String,
    pub old: Option<Timing>,
    pub new: Option<Timing>,
}

#[derive(Serialize, PartialEq)]
#[serde(untagged)]
pub enum Timing {
    /// The library and the bottleneck are those of the step that takes longest.
    Estimated {
        seconds: f64,
        library: Library,
        bottleneck: String,
    },
    Refused {
        reason: String,
    },
}

pub fn compare(old: Subject, new: Subject, workers: &dyn Workers) -> Vec<Retiming> {
    let workloads = [new, old].into_iter().flat_map(|side| side.model.foremost_workloads());
    let mut retimings = Vec::new();
    for name in workloads.map(|workload| &workload.name).collect::<IndexSet<_>>() {
        let [old, new] = [old, new].map(|side| timing(side, name, workers));
        if old.is_some() || new.is_some() {
            retimings.push(Retiming { workload: name.clone(), old, new });
        }
    }
    retimings
}

fn timing(side: Subject, name: &str, workers: &dyn Workers) -> Option<Timing> {
    side.model.workloads.iter().find(|workload| workload.name == name)?;
    let session = Session { model: side.model, plan: side.plan?, workers };
    let request = Request::new(Work::Workload(Some(name.to_owned())));
    let result = match session.estimate(&request, &Sink::default()) {
        Ok(result) => result,
        Err(error) => return Some(Timing::Refused { reason: error.message.clone() }),
    };
    let by_time =
        |a: &Estimate, b: &Estimate| a.seconds_with_repeats().total_cmp(&b.seconds_with_repeats());
    let longest = result.estimates.into_iter().max_by(by_time)?;
    let (library, bottleneck) = (longest.library, longest.bottleneck.description);
    Some(Timing::Estimated { seconds: result.total?.seconds, library, bottleneck })
}
