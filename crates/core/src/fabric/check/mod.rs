//! Checks a plan. Only a `CheckedPlan` reaches an emitter, and only this module makes one.

mod capacity;
mod headroom;
mod hosts;
mod link_layers;
mod naming;
pub mod placement;
mod reach;
#[cfg(test)]
mod recount;
mod require;
pub mod results;

pub use headroom::Resizer;

use self::results::Source;
use crate::diagnostic::Sink;
use crate::job::{self, Job};
use crate::measure::Reach;
use crate::model::Model;
use crate::physical::{Installation, LazyInstallation};
use crate::plan::Plan;

#[derive(derive_more::Deref)]
pub struct CheckedPlan {
    #[deref]
    plan: Plan,
    /// By topology, after faults.
    pub reach: Vec<Reach>,
    pub installation: LazyInstallation,
}

impl CheckedPlan {
    pub fn source<'a>(&'a self, model: &'a Model) -> Source<'a> {
        Source { model, plan: &self.plan, installation: Some(&self.installation) }
    }

    /// Its racks and cables, where any are declared. Only a preset's can have been too many.
    pub fn declared_installation(&self, model: &Model) -> Option<&Installation> {
        model.physical.is_declared().then(|| self.installation.get(model, self).ok()).flatten()
    }
}

/// What a design is compiled for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Anything,
    /// Faults may then cut ranks off, and workloads may be slower than required: an estimate is
    /// how one finds out why.
    Estimating,
    /// A requirement may then fail, so that a search can say what the design would have cost.
    Searching,
}

/// The checks that need no racks, on as much as was planned. Gives the reach of each fabric.
pub fn wiring(model: &Model, plan: Option<&Plan>, purpose: Purpose, sink: &Sink) -> Vec<Reach> {
    placement::check_all(model, sink);
    plan.map(|plan| check_wiring(model, plan, purpose, sink)).unwrap_or_default()
}

/// What the stages before the last check have made.
pub struct Candidate {
    pub plan: Option<Plan>,
    pub reach: Vec<Reach>,
    pub installation: LazyInstallation,
    /// Whether errors have left some of the declaration out of the plan.
    pub is_partial: bool,
}

/// Checks each `require`. `None` if there is no cluster, or an error at any stage.
pub fn requirements(
    model: &Model,
    Candidate { plan, reach, installation, is_partial }: Candidate,
    purpose: Purpose,
    sink: &Sink,
) -> Option<CheckedPlan> {
    let sound = if sink.has_errors() { None } else { Some(&installation) };
    let source = plan.as_ref().map(|plan| Source { model, plan, installation: sound });
    require::check(model, source, is_partial, purpose, sink);
    if sink.has_errors() {
        return None;
    }
    Some(CheckedPlan { plan: plan?, reach, installation })
}

fn check_wiring(model: &Model, plan: &Plan, purpose: Purpose, sink: &Sink) -> Vec<Reach> {
    hosts::check(plan.at_final_size(), sink);
    // An imported workload is checked only when it is used.
    for workload in model.workloads.iter().filter(|workload| workload.is_of_root && plan.complete) {
        // An output or a request may choose any fabric.
        sink.accept(job::first_fabric(plan, None, |topology| {
            workload.place(Job::new(plan, &workload.allocation, Some(&topology.name), 0)?.count())
        }));
    }
    naming::check(&model.namings, plan.at_final_size(), sink);
    sink.report_all(plan.at_final_size().fabrics().filter_map(link_layers::check));
    // Today's switches are some of the final ones, each with the same ports set aside.
    resizers(model, plan.at_final_size()).for_each(|resizer| capacity::check(resizer, sink));
    let reach_of = |plan| -> Vec<Reach> {
        let found = resizers(model, plan).map(|resizer| reach::check(model, resizer, purpose));
        found.filter_map(|reach| sink.accept(reach)).collect()
    };
    let joins_at_last =
        plan.grown.as_deref().is_none_or(|grown| reach_of(grown).len() == grown.topologies.len());
    if joins_at_last { reach_of(plan) } else { Vec::new() }
}

fn resizers<'a>(model: &'a Model, plan: &'a Plan) -> impl Iterator<Item = Resizer<'a>> {
    plan.topologies.iter().map(|topology| Resizer::new(model, topology))
}
