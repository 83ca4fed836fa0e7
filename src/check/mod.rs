//! Checks a plan. Only a `CheckedPlan` reaches an emitter, and only this module makes one.

mod capacity;
mod headroom;
mod hosts;
mod naming;
pub mod placement;
mod reach;
#[cfg(test)]
mod recount;
mod require;

pub use headroom::Resizer;

use crate::diagnostic::Sink;
use crate::measure::Reach;
use crate::model::Model;
use crate::plan::Plan;

pub struct CheckedPlan {
    plan: Plan,
    /// By topology, after faults.
    pub reach: Vec<Reach>,
}

impl std::ops::Deref for CheckedPlan {
    type Target = Plan;

    fn deref(&self) -> &Plan {
        &self.plan
    }
}

/// What a design is compiled for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Anything,
    /// Faults may then cut ranks off, and workloads may be slower than required: an estimate is
    /// how one finds out why.
    Estimating,
}

/// Checks as much as was planned. `None` if there is no cluster, or an error at any stage.
pub fn check(
    model: &Model,
    plan: Option<Plan>,
    purpose: Purpose,
    sink: &Sink,
) -> Option<CheckedPlan> {
    require::check(model, plan.as_ref(), purpose, sink);
    placement::check_all(model, sink);
    let plan = plan?;
    hosts::check(&plan, sink);
    // An imported workload is checked only when it is used.
    for workload in model.workloads.iter().filter(|workload| workload.is_own && plan.complete) {
        let placed = plan.topologies.iter().map(|own| workload.place(own.members.endpoints));
        placed
            .reduce(|first, other| first.or_else(|error| other.or(Err(error))))
            .map(|p| sink.accept(p));
    }
    naming::check(&model.namings, &plan, sink);
    let resizers = || plan.topologies.iter().map(|topology| Resizer::new(model, topology));
    resizers().for_each(|resizer| capacity::check(resizer, sink));
    let reach = resizers()
        .filter_map(|resizer| sink.accept(reach::check(model, resizer, purpose)))
        .collect();
    (!sink.has_errors()).then_some(CheckedPlan { plan, reach })
}
