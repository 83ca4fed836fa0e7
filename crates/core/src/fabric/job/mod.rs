//! A job is a list of ranks. This is the one place that makes it, and that fits steps to it.

mod hosts;
pub mod order;
mod ranks;

pub use hosts::{Directory, require_known};
pub use ranks::Ranks;

use std::sync::OnceLock;

use crate::diagnostic::{Diagnostic, words};
use crate::model::{Allocation, Order, PlacedStep, WORKLOAD_MISFIT, WorkloadStep};
use crate::plan::Plan;
use crate::topology::Topology;

pub const BAD_REQUEST: &str = "estimate::request";

/// The ranks of the lead fabric, which other fabrics may have under other numbers.
pub struct Job<'a> {
    plan: &'a Plan,
    /// Each is found on first use. `None` for a fabric that lacks some of them, or is not to be used.
    on_fabrics: Vec<OnceLock<Option<Ranks>>>,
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
        let locate =
            |error: Diagnostic| error.labels(allocation.span.map(|span| (span, String::new())));
        if let Some(names) = &allocation.hosts {
            require_known(plan, names).map_err(locate)?;
        }
        let make = |topology| Ranks::new(plan, topology, allocation, seed);
        let (lead, ranks) = first_fabric(plan, fabric, make).map_err(locate)?;
        let unused = if fabric.is_some() { OnceLock::from(None) } else { OnceLock::new() };
        let mut on_fabrics = vec![unused; plan.topologies.len()];
        on_fabrics[lead] = OnceLock::from(Some(ranks));
        Ok(Self { plan, on_fabrics, lead, order: allocation.order() })
    }

    /// Those on the lead, or on a fabric that `place` has given.
    pub fn ranks(&self, fabric: usize) -> &Ranks {
        self.on(fabric).expect("the fabric has the job's ranks")
    }

    pub fn count(&self) -> u32 {
        self.ranks(self.lead).count()
    }

    fn on(&self, fabric: usize) -> Option<&Ranks> {
        let [from, to] = [self.lead, fabric].map(|position| &self.plan.topologies[position]);
        self.on_fabrics[fabric].get_or_init(|| self.ranks(self.lead).translated(from, to)).as_ref()
    }

    /// Places a step on the first fabric that holds its groups, and gives that fabric's position.
    pub fn place(&self, step: &WorkloadStep) -> Result<(usize, PlacedStep), Diagnostic> {
        if step.stride == 0 || step.group == Some(0) {
            let error = Diagnostic::error(BAD_REQUEST, "a group or a stride is 0");
            return Err(error.help("give 1 or more"));
        }
        let placed = step.place(self.count())?;
        for (position, topology) in self.plan.topologies.iter().enumerate() {
            if self.on(position).is_some_and(|ranks| ranks.have_paths(topology, placed.groups)) {
                return Ok((position, placed));
            }
        }
        let fabric = &self.plan.topologies[self.lead].name;
        let message =
            format!("{} spans pods, which nothing in fabric `{fabric}` joins", placed.groups);
        let error = Diagnostic::error(WORKLOAD_MISFIT, message)
            .labels(step.span.map(|span| (span, String::new())));
        Err(error.help("keep each group within a pod, or choose another `--fabric`"))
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
