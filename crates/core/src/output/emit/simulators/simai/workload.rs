//! SimAI's workload file. It knows four ways to group ranks, all fixed by two numbers in its header.

use std::collections::BTreeSet;

use crate::model::{Groups, Pipeline, PlacedStep};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum GroupKind {
    /// Not for a weight gradient.
    Tensor,
    /// Only for a weight gradient.
    Data,
    Expert,
    /// The ranks that hold the same expert.
    DataOfExperts,
}

/// The sizes of tensor-parallel and expert-parallel groups.
#[derive(Clone, Copy)]
pub struct Parallelism {
    ranks: u32,
    tensor: u32,
    expert: u32,
}

/// A line of the file.
#[derive(Default)]
pub struct Row {
    pub name: String,
    pub forward: Cell,
    pub input_gradient: Cell,
    pub weight_gradient: Cell,
    pub update_ns: u64,
}

#[derive(Clone, Copy, Default)]
pub struct Cell {
    pub compute_ns: u64,
    pub step: Option<PlacedStep>,
}

impl Parallelism {
    /// All the ranks are one data-parallel group. SimAI then has no groups of experts.
    pub fn of_data_alone(ranks: u32) -> Self {
        Self { ranks, tensor: 1, expert: 1 }
    }

    /// The one that has all these groups. There is one for any single kind of group.
    pub fn find(ranks: u32, shapes: &[Groups]) -> Option<Self> {
        let edges = shapes.iter().flat_map(|groups| [groups.stride, groups.span()]);
        let mut edges = BTreeSet::from_iter(edges.filter(|&edge| edge > 1)).into_iter();
        let tensor = edges.next()?;
        let with_experts = edges.next().filter(|&edge| edge < ranks).unwrap_or(tensor);
        let found = Self { ranks, tensor, expert: with_experts / tensor };
        let has_all = shapes.iter().all(|&groups| found.kind_of(groups).is_some());
        (with_experts.is_multiple_of(tensor) && has_all).then_some(found)
    }

    pub fn kind_of(self, groups: Groups) -> Option<GroupKind> {
        let Self { ranks, tensor, expert } = self;
        let has = |size, stride| groups == Groups { size, stride };
        if has(tensor, 1) {
            Some(GroupKind::Tensor)
        } else if has(ranks / tensor, tensor) {
            Some(GroupKind::Data)
        } else if has(expert, tensor) {
            Some(GroupKind::Expert)
        } else if has(ranks / tensor / expert, tensor * expert) {
            Some(GroupKind::DataOfExperts)
        } else {
            None
        }
    }

    /// Each collective is the forward pass of a layer, except that a data-parallel one is a weight
    /// gradient. Those run last, one at a time, from the last layer to the first.
    pub fn rows(self, steps: &[PlacedStep]) -> Vec<Row> {
        let (mut forward, mut gradients) = (Vec::new(), Vec::new());
        for step in steps {
            let is_gradient = self.kind_of(step.groups) == Some(GroupKind::Data);
            let column = if is_gradient { &mut gradients } else { &mut forward };
            column.extend(std::iter::repeat_n(*step, step.repeat as usize));
        }
        gradients.reverse();
        let cell = |step: Option<&PlacedStep>| Cell { compute_ns: 1, step: step.copied() };
        let row = |nth: usize| Row {
            name: format!("layer{nth}"),
            forward: cell(forward.get(nth)),
            input_gradient: cell(None),
            weight_gradient: cell(gradients.get(nth)),
            update_ns: 1,
        };
        (0..forward.len().max(gradients.len())).map(row).collect()
    }

    /// SimAI divides by most numbers of the header, so none may be left out.
    pub fn file(self, pipeline: Pipeline, rows: &[Row]) -> String {
        let Self { ranks, tensor, expert } = self;
        let Pipeline { stages, virtual_stages, micro_batches, message_bytes } = pipeline;
        let mut text = format!(
            "HYBRID_TRANSFORMER_FWD_IN_BCKWD model_parallel_NPU_group: {tensor} ep: {expert} \
             pp: {stages} vpp: {virtual_stages} ga: {micro_batches} all_gpus: {ranks} \
             checkpoints: 0 checkpoint_initiates: 0"
        );
        if stages > 1 {
            // It reads this as an `int`.
            text += &format!(" pp_comm: {}", message_bytes.min(i32::MAX as u64));
        }
        text += &format!("\n{}\n", rows.len());
        for Row { name, forward, input_gradient, weight_gradient, update_ns } in rows {
            let cells = [
                self.fields(forward, true),
                self.fields(input_gradient, true),
                self.fields(weight_gradient, false),
            ];
            text += &format!("{name} -1 {} {update_ns}\n", cells.join(" "));
        }
        text
    }

    /// SimAI's sizes mean what ours do.
    fn fields(self, &Cell { compute_ns, step }: &Cell, waits: bool) -> String {
        let Some(step) = step else { return format!("{compute_ns} NONE 0") };
        let suffix = match self.kind_of(step.groups) {
            Some(GroupKind::Expert) => "_EP",
            Some(GroupKind::DataOfExperts) => "_DP_EP",
            // Without experts, these are the same groups.
            Some(GroupKind::Data) if waits => "_DP_EP",
            _ => "",
        };
        format!("{compute_ns} {}{suffix} {}", step.collective.aicb_word(), step.bytes)
    }
}
