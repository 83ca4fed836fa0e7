//! The runs of SimAI that a workload needs. Its steps follow each other, so their times add up.

use indexmap::IndexSet;

use super::needs::{Needs, Settings};
use super::workload::{Cell, GroupKind, Parallelism, Row};
use crate::diagnostic::{Diagnostic, words};
use crate::emit::Job;
use crate::emit::simulators::{case, systems};
use crate::model::{Groups, Iteration, Pass, Pipeline, PlacedStep};
use crate::topology::Topology;

/// Each is a file and a process.
const MOST_PARTS: usize = 64;

pub struct Part {
    pub workload: String,
    pub settings: Settings,
}

/// Steps that can share a header and the settings.
#[derive(Clone)]
struct Sharing {
    shapes: Vec<Groups>,
    parallelism: Parallelism,
    settings: Settings,
}

impl Sharing {
    fn with(shared: Option<&Self>, ranks: u32, groups: Groups, settings: Settings) -> Option<Self> {
        let mut shapes = shared.map_or(Vec::new(), |shared| shared.shapes.clone());
        if !shapes.contains(&groups) {
            shapes.push(groups);
        }
        let settings = shared.map_or(Some(settings), |shared| shared.settings.with(settings))?;
        Some(Self { parallelism: Parallelism::find(ranks, &shapes)?, shapes, settings })
    }
}

/// SimAI lets a fast rank send the messages of its next step into the NIC of a slow one, which then
/// falls further behind. That can double the time, and NCCL would wait for the receiver.
fn has_unlike_ranks(topology: &Topology) -> bool {
    let systems: Vec<_> = systems(topology).collect();
    !topology.faults.is_empty() || systems.windows(2).any(|pair| !std::ptr::eq(pair[0], pair[1]))
}

/// Each step joins the first part that can hold it.
pub fn of_steps(job: &Job, steps: &[PlacedStep], needs: &Needs) -> Result<Vec<Part>, Diagnostic> {
    let ranks = job.topology()?.members.endpoints;
    let (mut sharings, mut members) = (Vec::<Sharing>::new(), Vec::<Vec<PlacedStep>>::new());
    let keeps_groups_apart = has_unlike_ranks(job.topology()?);
    for step in steps {
        let join = |nth: usize| {
            let sharing =
                Sharing::with(sharings.get(nth), ranks, step.groups, needs.settings(step))?;
            (!keeps_groups_apart || sharing.shapes.len() == 1).then_some((nth, sharing))
        };
        let (nth, sharing) = (0..MOST_PARTS).find_map(join).ok_or_else(|| {
            let reason = format!("its kinds of groups need over {MOST_PARTS} runs");
            case::refusal(job, Some(step), &reason, "split the workload and add the times")
        })?;
        if nth == sharings.len() {
            sharings.push(sharing);
            members.push(Vec::new());
        } else {
            sharings[nth] = sharing;
        }
        members[nth].push(*step);
    }
    let mut parts = Vec::new();
    for (Sharing { parallelism, settings, .. }, mut steps) in sharings.into_iter().zip(members) {
        // An NVLS all-reduce stalls after any other step.
        steps.sort_by_key(|step| needs.settings(step).nvls != Some(true));
        let workload = parallelism.file(Pipeline::default(), &parallelism.rows(&steps));
        parts.push(Part { workload, settings });
    }
    Ok(parts)
}

/// One run of all the layers, in their order. `steps` are those of the iteration.
pub fn of_iteration(
    job: &Job,
    iteration: &Iteration,
    steps: &[PlacedStep],
    needs: &Needs,
    notes: &mut Vec<Diagnostic>,
) -> Result<Part, Diagnostic> {
    let ranks = job.topology()?.members.endpoints;
    let parallelism = parallelism_of(job, ranks, iteration, steps)?;
    let settings = settings_of(job, steps, needs)?;
    let cell = |pass: Pass| -> Result<Cell, Diagnostic> {
        let step = pass.step.filter(|step| !step.is_idle(ranks));
        let step = step.map(|step| step.place(ranks)).transpose()?;
        let raised = step.map(|step| PlacedStep { bytes: needs.size_to_run(&step), ..step });
        Ok(Cell { compute_ns: pass.compute_ns, step: raised })
    };
    let mut rows = Vec::new();
    for layer in &iteration.layers {
        let mut weight_gradient = cell(layer.weight_gradient)?;
        let is_of_tensors =
            |step: &mut PlacedStep| parallelism.kind_of(step.groups) == Some(GroupKind::Tensor);
        // On the way back, the row above this layer's runs right after it.
        if let Some(step) = weight_gradient.step.take_if(is_of_tensors) {
            let input_gradient = Cell { compute_ns: 0, step: Some(step) };
            let name = format!("{}_weights", layer.name);
            rows.push(Row { name, input_gradient, ..Row::default() });
        }
        rows.push(Row {
            name: layer.name.clone(),
            forward: cell(layer.forward)?,
            input_gradient: cell(layer.input_gradient)?,
            weight_gradient,
            update_ns: layer.update_ns,
        });
    }
    if rows.len() > iteration.layers.len() {
        let message = "simai: it has such groups only for passes that wait, so the collectives of \
                       the weight gradients do not overlap with computing";
        notes.push(Diagnostic::warning("emit::approximated", message));
    }
    let holds_all_stages = iteration.ranks == Some(ranks);
    let stages = if holds_all_stages { iteration.pipeline.stages } else { 1 };
    let pipeline = Pipeline { stages, ..iteration.pipeline };
    Ok(Part { workload: parallelism.file(pipeline, &rows), settings })
}

/// SimAI knows no stages, so the data-parallel groups of a pipeline become groups of experts.
fn parallelism_of(
    job: &Job,
    ranks: u32,
    iteration: &Iteration,
    steps: &[PlacedStep],
) -> Result<Parallelism, Diagnostic> {
    let shapes = Vec::from_iter(IndexSet::<_>::from_iter(steps.iter().map(|step| step.groups)));
    let mut waiting =
        iteration.layers.iter().flat_map(|layer| [layer.forward, layer.input_gradient]);
    let has_only_gradients = waiting.all(|pass| pass.step.is_none());
    if has_only_gradients && shapes == [Groups { size: ranks, stride: 1 }] {
        return Ok(Parallelism::of_data_alone(ranks));
    }
    Parallelism::find(ranks, &shapes).ok_or_else(|| {
        let reason = format!(
            "it derives all groups from one tensor-parallel and one expert-parallel size, and no two \
             sizes give all of: {}",
            words::list(&shapes)
        );
        let way_out = "give the cluster the ranks of one pipeline stage, or run the collectives \
                       alone, from `topoc import aicb`";
        case::refusal(job, None, &reason, way_out)
    })
}

fn settings_of(job: &Job, steps: &[PlacedStep], needs: &Needs) -> Result<Settings, Diagnostic> {
    let uses_nvls = |step: &PlacedStep| needs.settings(step).nvls == Some(true);
    if steps.iter().any(uses_nvls) && !steps.iter().all(uses_nvls) {
        let reason = "an NVLS all-reduce stalls after any other collective";
        let way_out = "leave `nvls` off, or run the collectives alone, from `topoc import aicb`";
        return Err(case::refusal(job, None, reason, way_out));
    }
    let shared =
        steps.iter().try_fold(Settings::default(), |all, step| all.with(needs.settings(step)));
    shared.ok_or_else(|| {
        let reason = "its all-reduce has PXN, with which its reduce-scatter never finishes";
        let way_out = "leave `pxn` off, or run the collectives alone, from `topoc import aicb`";
        case::refusal(job, None, reason, way_out)
    })
}
