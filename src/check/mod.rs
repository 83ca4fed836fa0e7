//! Checks a plan. Only a `CheckedPlan` reaches an emitter, and only this module makes one.

mod capacity;
mod hosts;
mod naming;
pub mod placement;
mod reach;
#[cfg(test)]
mod recount;
mod require;

pub use reach::Reach;

use crate::diagnostic::Sink;
use crate::model::Model;
use crate::plan::Plan;

pub struct CheckedPlan {
    plan: Plan,
    /// By network.
    pub reach: Vec<Reach>,
}

impl std::ops::Deref for CheckedPlan {
    type Target = Plan;

    fn deref(&self) -> &Plan {
        &self.plan
    }
}

/// Checks as much as was planned. `None` if there is no cluster, or an error at any stage.
pub fn check(model: &Model, plan: Option<Plan>, sink: &Sink) -> Option<CheckedPlan> {
    let is_partial = sink.has_errors();
    for requirement in &model.requirements {
        require::check(requirement, plan.as_ref(), is_partial, sink);
    }
    placement::check_all(model, sink);
    let plan = plan?;
    hosts::check(&plan, sink);
    naming::check(&model.namings, &plan, sink);
    plan.networks.iter().for_each(|network| capacity::check(network, sink));
    let reach =
        plan.networks.iter().filter_map(|network| sink.accept(reach::check(network))).collect();
    (!sink.has_errors()).then_some(CheckedPlan { plan, reach })
}
