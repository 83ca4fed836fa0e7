//! One iteration of training, layer by layer, as an AICB file gives it.

use indexmap::IndexMap;

use super::step::{PlacedStep, WORKLOAD_MISFIT, WorkloadStep};
use crate::diagnostic::{Diagnostic, words};

#[derive(Debug)]
pub struct Iteration {
    pub pipeline: Pipeline,
    /// Where the file states them.
    pub ranks: Option<u32>,
    pub layers: Vec<Layer>,
    /// What the file holds and this does not, or holds in another way.
    pub remarks: Vec<String>,
}

/// Only the number of stages changes any traffic. SimAI reports a bubble from the rest.
#[derive(Clone, Copy, Debug)]
pub struct Pipeline {
    pub stages: u32,
    pub virtual_stages: u32,
    pub micro_batches: u32,
    pub message_bytes: u64,
}

#[derive(Clone, Debug, Default)]
pub struct Layer {
    pub name: String,
    pub forward: Pass,
    pub input_gradient: Pass,
    /// Later layers do not wait for its collective.
    pub weight_gradient: Pass,
    pub update_ns: u64,
}

/// Some computing, and then a collective.
#[derive(Clone, Copy, Debug, Default)]
pub struct Pass {
    pub compute_ns: u64,
    pub step: Option<WorkloadStep>,
}

impl Default for Pipeline {
    fn default() -> Self {
        Self { stages: 1, virtual_stages: 1, micro_batches: 1, message_bytes: 0 }
    }
}

impl Layer {
    pub fn passes(&self) -> [Pass; 3] {
        [self.forward, self.input_gradient, self.weight_gradient]
    }
}

impl Iteration {
    /// Like collectives are folded into one step, in the order of their first layers.
    pub fn steps(&self) -> Vec<WorkloadStep> {
        let mut steps = IndexMap::new();
        for step in self.layers.iter().flat_map(Layer::passes).filter_map(|pass| pass.step) {
            let key = (step.collective, step.size.0, step.group, step.stride);
            steps.entry(key).or_insert(WorkloadStep { repeat: 0, ..step }).repeat += 1;
        }
        steps.into_values().collect()
    }

    pub fn compute_seconds(&self) -> f64 {
        let mut nanoseconds = 0.0;
        for layer in &self.layers {
            let of_passes: u64 = layer.passes().iter().map(|pass| pass.compute_ns).sum();
            nanoseconds += (of_passes + layer.update_ns) as f64;
        }
        nanoseconds / 1e9
    }

    /// Without the steps that leave each rank alone, as data parallelism does in a single tensor group.
    pub fn place(&self, ranks: u32) -> Result<Vec<PlacedStep>, Diagnostic> {
        self.check_ranks(ranks)?;
        let mut steps = self.steps();
        if steps.iter().any(|step| !step.is_idle(ranks)) {
            steps.retain(|step| !step.is_idle(ranks));
        }
        steps.iter().map(|step| step.place(ranks)).collect()
    }

    /// A cluster may hold the whole job, or one stage of its pipeline.
    fn check_ranks(&self, ranks: u32) -> Result<(), Diagnostic> {
        let Some(stated) = self.ranks else { return Ok(()) };
        let of_a_stage = stated / self.pipeline.stages;
        if ranks == stated || ranks == of_a_stage {
            return Ok(());
        }
        let message = format!(
            "the workload file is for {}, and the cluster has {ranks}",
            words::count(stated, "rank")
        );
        let mut help = format!("write the file again for {ranks}, or give the cluster {stated}");
        if of_a_stage < stated {
            help += &format!(", or the {of_a_stage} of one pipeline stage");
        }
        Err(Diagnostic::error(WORKLOAD_MISFIT, message).number("ranks", ranks).help(help))
    }
}
