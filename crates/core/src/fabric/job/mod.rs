//! A job is a list of ranks. This is the one place that makes it, and that fits steps to it.

mod hosts;
pub mod order;
mod ranks;

pub use hosts::Directory;
pub use ranks::Ranks;

use crate::diagnostic::{Diagnostic, words};
use crate::model::{Allocation, Order, PlacedStep, WORKLOAD_MISFIT, WorkloadStep};
use crate::plan::Plan;
use crate::topology::Topology;

pub const BAD_REQUEST: &str = "estimate::request";

/// The same ranks, as each fabric numbers them.
pub struct Job<'a> {
    plan: &'a Plan,
    /// `None` for a fabric that lacks some of them, or is not to be used.
    on_fabrics: Vec<Option<Ranks>>,
    /// The first fabric that has them.
    pub lead: usize,
    pub order: Order,
}

impl<'a> Job<'a> {
    /// On the named fabric alone, or else on all. `seed` is for shuffling.
    pub fn new(
        plan: &'a Plan,
        allocation: &Allocation,
        fabric: Option<&str>,
        seed: u32,
    ) -> Result<Self, Diagnostic> {
        let make = |topology| {
            Ranks::new(plan, topology, allocation, seed)
                .map_err(|error| error.labels(allocation.span.map(|span| (span, String::new()))))
        };
        let (lead, ranks) = first_fabric(plan, fabric, make)?;
        let mut on_fabrics = Vec::new();
        for (position, topology) in plan.topologies.iter().enumerate() {
            on_fabrics.push(if position == lead {
                Some(ranks.clone())
            } else if fabric.is_some() {
                None
            } else if allocation.is_plain() {
                make(topology).ok()
            } else {
                ranks.translated(&plan.topologies[lead], topology)
            });
        }
        Ok(Self { plan, on_fabrics, lead, order: allocation.order() })
    }

    /// Those on the lead, or on a fabric that `place` has given.
    pub fn ranks(&self, fabric: usize) -> &Ranks {
        self.on(fabric).expect("the fabric has the job's ranks")
    }

    pub fn on(&self, fabric: usize) -> Option<&Ranks> {
        self.on_fabrics[fabric].as_ref()
    }

    /// Tries the fabrics that have the ranks. Gives the first result, or else the first error.
    pub fn on_any_fabric<T>(
        &self,
        attempt: impl Fn(&Topology, &Ranks) -> Result<T, Diagnostic>,
    ) -> Result<(usize, T), Diagnostic> {
        let mut first_error = None;
        for (position, topology) in self.plan.topologies.iter().enumerate() {
            let Some(ranks) = self.on(position) else { continue };
            match attempt(topology, ranks) {
                Ok(result) => return Ok((position, result)),
                Err(error) => _ = first_error.get_or_insert(error),
            }
        }
        Err(first_error.expect("the lead has the ranks"))
    }

    /// Places a step on the first fabric that holds its groups, and gives that fabric's position.
    pub fn place(&self, step: &WorkloadStep) -> Result<(usize, PlacedStep), Diagnostic> {
        if step.stride == 0 || step.group == Some(0) {
            let error = Diagnostic::error(BAD_REQUEST, "a group or a stride is 0");
            return Err(error.help("give 1 or more"));
        }
        self.on_any_fabric(|topology, ranks| {
            let placed = step.place(ranks.count())?;
            if ranks.have_paths(topology, placed.groups) {
                return Ok(placed);
            }
            let message = format!(
                "{} spans pods, which nothing in fabric `{}` joins",
                placed.groups, topology.name
            );
            let error = Diagnostic::error(WORKLOAD_MISFIT, message)
                .labels(step.span.map(|span| (span, String::new())));
            Err(error.help("keep each group within a pod, or choose another `--fabric`"))
        })
    }
}

/// Tries the named fabric, or else each. Gives the first result, or else the first error.
pub fn first_fabric<'a, T>(
    plan: &'a Plan,
    fabric: Option<&str>,
    attempt: impl Fn(&'a Topology) -> Result<T, Diagnostic>,
) -> Result<(usize, T), Diagnostic> {
    let mut first_error = None;
    for (position, topology) in plan.topologies.iter().enumerate() {
        if fabric.is_none_or(|name| name == topology.name) {
            match attempt(topology) {
                Ok(result) => return Ok((position, result)),
                Err(error) => _ = first_error.get_or_insert(error),
            }
        }
    }
    Err(first_error.unwrap_or_else(|| {
        let name = fabric.unwrap_or_default();
        let message = format!("there is no fabric {}", words::quote(name));
        let help = words::suggest(name, plan.fabrics().map(|fabric| &fabric.name));
        Diagnostic::error(BAD_REQUEST, message).help(help)
    }))
}
