//! SimAI's workload file. It knows four ways to group ranks, all fixed by two numbers in its header.

use crate::model::{Collective, Groups, PlacedStep};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum GroupKind {
    Tensor,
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

impl Parallelism {
    /// One that has the groups of every step. Tensor groups are preferred, since only they use NVLS.
    pub fn find(ranks: u32, steps: &[PlacedStep]) -> Option<Self> {
        let edges = steps.iter().flat_map(|step| [step.groups.stride, step.groups.span()]);
        let edges: std::collections::BTreeSet<u32> = edges.chain([1, ranks]).collect();
        // Each edge between the first and the last must be one of the two that the header gives.
        let edges = Some(edges).filter(|edges| edges.len() <= 4)?;
        let pairs =
            edges.iter().flat_map(|&tensor| edges.range(tensor..).map(move |&both| (tensor, both)));
        let candidates = pairs
            .filter(|(tensor, both)| both.is_multiple_of(*tensor))
            .map(|(tensor, both)| Self { ranks, tensor, expert: both / tensor });
        let cost = |own: &Self| {
            let kinds: Vec<_> = own.kinds(steps)?;
            let count = |wanted| kinds.iter().filter(|&&kind| kind != wanted).count();
            Some((count(GroupKind::Tensor), count(GroupKind::Data), own.expert))
        };
        candidates
            .filter_map(|own| Some((cost(&own)?, own)))
            .min_by_key(|own| own.0)
            .map(|own| own.1)
    }

    /// Only the last collective can be data-parallel, because SimAI does not wait for that kind.
    pub fn kinds(self, steps: &[PlacedStep]) -> Option<Vec<GroupKind>> {
        let Self { ranks, tensor, expert } = self;
        let ways = [
            (GroupKind::Tensor, Groups { size: tensor, stride: 1 }),
            (GroupKind::Data, Groups { size: ranks / tensor, stride: tensor }),
            (GroupKind::Expert, Groups { size: expert, stride: tensor }),
            (
                GroupKind::DataOfExperts,
                Groups { size: ranks / tensor / expert, stride: tensor * expert },
            ),
        ];
        let kind = |(index, step): (usize, &PlacedStep)| {
            let is_last = index + 1 == steps.len() && step.repeat == 1;
            let fits = |way: &&(GroupKind, Groups)| {
                way.1 == step.groups && (way.0 != GroupKind::Data || is_last)
            };
            Some(ways.iter().find(fits)?.0)
        };
        steps.iter().enumerate().map(kind).collect()
    }

    /// Each collective is the forward pass of a layer. A data-parallel one is the weight gradient
    /// of the first layer, which comes last.
    pub fn file(self, steps: &[PlacedStep], kinds: &[GroupKind]) -> String {
        const IDLE: &str = "NONE 0";
        let (mut forward, mut gradient) = (Vec::new(), IDLE.to_owned());
        for (step, kind) in steps.iter().zip(kinds) {
            let name = match step.collective {
                Collective::AllReduce => "ALLREDUCE",
                Collective::AllGather => "ALLGATHER",
                Collective::ReduceScatter => "REDUCESCATTER",
                Collective::AllToAll => "ALLTOALL",
            };
            let suffix = match kind {
                GroupKind::Tensor | GroupKind::Data => "",
                GroupKind::Expert => "_EP",
                GroupKind::DataOfExperts => "_DP_EP",
            };
            // SimAI's sizes mean what ours do.
            let fields = format!("{name}{suffix} {}", step.bytes);
            match kind {
                GroupKind::Data => gradient = fields,
                _ => forward.extend(std::iter::repeat_n(fields, step.repeat as usize)),
            }
        }
        forward.resize(forward.len().max(1), IDLE.to_owned());
        let Self { ranks, tensor, expert } = self;
        let mut text = format!(
            "HYBRID_TRANSFORMER_FWD_IN_BCKWD model_parallel_NPU_group: {tensor} ep: {expert} pp: 1 vpp: 1 \
             ga: 1 all_gpus: {ranks} checkpoints: 0 checkpoint_initiates: 0\n{}\n",
            forward.len()
        );
        for (layer, fields) in forward.iter().enumerate() {
            let gradient = if layer == 0 { &gradient } else { IDLE };
            text += &format!("layer{layer} -1 1 {fields} 1 {IDLE} 1 {gradient} 1\n");
        }
        text
    }
}
