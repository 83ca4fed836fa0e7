//! Collectives that run one after another.

use super::allocation::Allocation;
use super::step::{NamedStep, PlacedStep};
use super::training::Training;
use crate::diagnostic::Diagnostic;

#[derive(Clone, Debug)]
pub struct Workload {
    pub name: String,
    /// Whether the root file declares it, and not one that it imports.
    pub is_of_root: bool,
    pub allocation: Allocation,
    pub items: Vec<WorkloadItem>,
}

#[derive(Clone, Debug)]
pub enum WorkloadItem {
    Step(NamedStep),
    /// Its steps depend on the number of ranks.
    Training(Training),
}

impl Workload {
    pub fn steps(&self, ranks: u32) -> Result<Vec<NamedStep>, Diagnostic> {
        let mut steps = Vec::new();
        for item in &self.items {
            match item {
                WorkloadItem::Step(step) => steps.push(step.clone()),
                WorkloadItem::Training(training) => steps.extend(training.steps(ranks)?),
            }
        }
        Ok(steps)
    }

    pub fn place(&self, ranks: u32) -> Result<Vec<PlacedStep>, Diagnostic> {
        self.steps(ranks)?.iter().map(|named| named.step.place(ranks)).collect()
    }
}
