//! The collectives of one training step, as Megatron-LM runs them. The manual has the formulas.
//!
//! Ranks count through tensor, context, data and pipeline parallelism, the first fastest. Layers with
//! experts divide the ranks of a stage again: by their own tensor parallelism, experts, and data.

use std::sync::Arc;

use super::step::{Collective, Groups, NamedStep, WorkloadStep};
use super::transformer::Transformer;
use crate::diagnostic::{Diagnostic, Span};
use crate::units::{Size, worded};

pub const BAD_SPLIT: &str = "workload::split";

#[derive(Clone, Debug)]
pub struct Training {
    pub span: Span,
    pub model: Arc<Transformer>,
    pub sequence: u32,
    /// The sequences of a step, over all ranks.
    pub batch: u32,
    pub micro_batch: u32,
    pub tensor: u32,
    pub context: u32,
    pub pipeline: u32,
    pub virtual_stages: u32,
    pub expert: u32,
    pub expert_tensor: u32,
    pub is_sequence_parallel: bool,
    /// Whether the backward pass runs each layer forward again.
    pub recomputes: bool,
    pub sharding: Sharding,
    /// The copies of the sharded state.
    pub replicas: u32,
    /// Of an activation or a weight.
    pub value_bytes: u32,
    pub gradient_bytes: u32,
}

worded! {
    /// What the data-parallel ranks share out.
    pub enum Sharding {
        Optimizer = "optimizer",
        Nothing = "none",
        Weights = "fsdp",
    }
}

/// A factor of a split, by the property that states it.
type Factor = (&'static str, u32);

impl Training {
    pub fn steps(&self, ranks: u32) -> Result<Vec<NamedStep>, Diagnostic> {
        let model_parallel =
            [("tensor", self.tensor), ("context", self.context), ("pipeline", self.pipeline)];
        let data = self.divide(ranks, "ranks", &model_parallel)?;
        let per_step = [("data", data), ("micro-batch", self.micro_batch)];
        let mut expansion = Expansion {
            training: self,
            stage_ranks: ranks / self.pipeline,
            micro_batches: self.divide(self.batch, "sequences of the batch", &per_step)?.into(),
            stage_layers: self.stage_layers()?.into(),
            steps: Vec::new(),
        };
        expansion.tensor_and_context()?;
        expansion.experts()?;
        expansion.pipeline()?;
        let dense = self.model.dense_parameters();
        expansion.gradients("data", dense, expansion.stage_layers, self.tensor)?;
        if self.model.experts.is_some() {
            let parameters = self.model.expert_parameters();
            let spread = self.expert_tensor * self.expert;
            expansion.gradients("expert-data", parameters, expansion.expert_layers(), spread)?;
        }
        if expansion.steps.is_empty() {
            let error = Diagnostic::error(BAD_SPLIT, "on one rank, training communicates nothing");
            return Err(error.at(self.span).help("give the job more ranks"));
        }
        Ok(expansion.steps)
    }

    /// Those of the fullest stage.
    fn stage_layers(&self) -> Result<u32, Diagnostic> {
        let stages = [("pipeline", self.pipeline), ("virtual-stages", self.virtual_stages)];
        let mut in_a_chunk = self.divide(self.model.layers, "layers", &stages);
        if let (Err(_), Some(padded)) = (&in_a_chunk, self.model.padded_layers) {
            let what = format!("padded layers, nor the {} layers", self.model.layers);
            in_a_chunk = self.divide(padded, &what, &stages);
        }
        Ok(in_a_chunk? * self.virtual_stages)
    }

    fn divide(&self, whole: u32, what: &str, factors: &[Factor]) -> Result<u32, Diagnostic> {
        let product: u128 = factors.iter().map(|&(_, factor)| u128::from(factor)).product();
        if u128::from(whole).is_multiple_of(product) {
            return Ok(whole / product as u32);
        }
        let stated = Vec::from_iter(factors.iter().filter(|&&(_, factor)| factor > 1));
        let terms = Vec::from_iter(stated.iter().map(|(name, factor)| format!("{name} {factor}")));
        let mut arithmetic = terms.join(" x ");
        if terms.len() > 1 {
            arithmetic += &format!(" = {product}");
        }
        let mut help = format!(
            "choose a split that divides {whole}, or make that a multiple of {product}, such as {}",
            u128::from(whole).next_multiple_of(product)
        );
        if stated.iter().any(|(name, _)| *name == "data") {
            help += "; data parallelism takes the ranks that the others leave";
        }
        let message = format!("{arithmetic} does not divide the {whole} {what}");
        Err(Diagnostic::error(BAD_SPLIT, message).at(self.span).help(help))
    }
}

struct Expansion<'a> {
    training: &'a Training,
    stage_ranks: u32,
    /// Those that each stage runs in a step.
    micro_batches: u128,
    stage_layers: u128,
    steps: Vec<NamedStep>,
}

/// The groups of one kind of parallelism.
#[derive(Clone, Copy)]
struct Axis {
    name: &'static str,
    groups: Groups,
}

impl Axis {
    fn new(name: &'static str, size: u32, stride: u32) -> Self {
        Self { name, groups: Groups { size, stride } }
    }
}

impl Expansion<'_> {
    /// How often a layer runs forward.
    fn forward_passes(&self) -> u128 {
        if self.training.recomputes { 2 } else { 1 }
    }

    /// Those of the fullest stage.
    fn expert_layers(&self) -> u128 {
        self.stage_layers.min(self.training.model.expert_layers().into())
    }

    /// The bytes of a micro-batch between two layers, over a tensor group.
    fn activation_bytes(&self) -> u128 {
        let Training { value_bytes, micro_batch, sequence, context, ref model, .. } =
            *self.training;
        [value_bytes, micro_batch, sequence / context, model.hidden]
            .map(u128::from)
            .iter()
            .product()
    }

    fn tensor_and_context(&mut self) -> Result<(), Diagnostic> {
        let training = self.training;
        let Training { tensor, context, ref model, .. } = *training;
        training.divide(model.heads, "heads", &[("tensor", tensor)])?;
        training.divide(model.kv_heads, "KV heads", &[("tensor", tensor)])?;
        let along_sequence = if training.is_sequence_parallel { tensor } else { 1 };
        let slices = [("context", context), ("tensor", along_sequence)];
        training.divide(training.sequence, "tokens of a sequence", &slices)?;

        // A layer has two blocks, attention and an MLP, unless routed experts take the MLP's place.
        let mut blocks = 2 * self.stage_layers;
        if model.experts.is_some_and(|experts| experts.shared == 0) {
            blocks -= self.expert_layers();
        }
        let passes = self.micro_batches * (self.forward_passes() + 1);
        let (axis, bytes) = (Axis::new("tensor", tensor, 1), self.activation_bytes());
        if training.is_sequence_parallel {
            // The backward pass gathers a block's input once more, for the gradient of its weights.
            self.add(axis, Collective::AllGather, bytes, blocks * (passes + self.micro_batches))?;
            self.add(axis, Collective::ReduceScatter, bytes, blocks * passes)?;
        } else {
            self.add(axis, Collective::AllReduce, bytes, blocks * passes)?;
        }

        let tokens = u128::from(training.micro_batch) * u128::from(training.sequence);
        let values = tokens * model.key_value_width() / u128::from(tensor);
        let bytes = values * u128::from(training.value_bytes);
        let axis = Axis::new("context", context, tensor);
        self.add(axis, Collective::AllGather, bytes, self.stage_layers * passes)?;
        self.add(axis, Collective::ReduceScatter, bytes, self.stage_layers * self.micro_batches)
    }

    fn experts(&mut self) -> Result<(), Diagnostic> {
        let training = self.training;
        let Training { tensor, expert, expert_tensor, .. } = *training;
        let Some(experts) = training.model.experts else { return Ok(()) };
        training.divide(experts.count, "experts", &[("expert", expert)])?;
        training.divide(
            experts.ffn,
            "columns of an expert",
            &[("expert-tensor", expert_tensor)],
        )?;
        let spread = [("expert-tensor", expert_tensor), ("expert", expert)];
        training.divide(self.stage_ranks, "ranks of a stage", &spread)?;

        let bytes = self.activation_bytes() * u128::from(experts.top_k) / u128::from(tensor);
        let passes = self.expert_layers() * self.micro_batches * (self.forward_passes() + 1);
        // Each pass sends the tokens to their experts, and back.
        let axis = Axis::new("expert", expert, expert_tensor);
        self.add(axis, Collective::AllToAll, bytes, 2 * passes)?;
        let axis = Axis::new("expert-tensor", expert_tensor, 1);
        let gathered = bytes * u128::from(expert_tensor);
        self.add(axis, Collective::AllGather, gathered, passes)?;
        self.add(axis, Collective::ReduceScatter, gathered, passes)
    }

    fn pipeline(&mut self) -> Result<(), Diagnostic> {
        let Training { tensor, pipeline, virtual_stages, is_sequence_parallel, .. } =
            *self.training;
        let slices = if is_sequence_parallel { tensor } else { 1 };
        let bytes = self.activation_bytes() / u128::from(slices);
        let there_and_back = 2 * self.micro_batches * u128::from(virtual_stages);
        let axis = Axis::new("pipeline", pipeline, self.stage_ranks);
        self.add(axis, Collective::Send, bytes, there_and_back)
    }

    /// For `parameters` of the whole model. A stage has its part in `layers`, over `spread` ranks.
    fn gradients(
        &mut self,
        name: &'static str,
        parameters: u128,
        layers: u128,
        spread: u32,
    ) -> Result<(), Diagnostic> {
        let training = self.training;
        let Training { pipeline, replicas, value_bytes, gradient_bytes, .. } = *training;
        let on_a_rank = parameters.div_ceil(u128::from(spread) * u128::from(pipeline));
        let weights = on_a_rank * u128::from(value_bytes);
        let gradients = on_a_rank * u128::from(gradient_bytes);
        let copies = self.stage_ranks / spread;
        let shards = match training.sharding {
            Sharding::Nothing => 1,
            _ => training.divide(copies, &format!("{name} ranks"), &[("replicas", replicas)])?,
        };
        let axis = Axis::new(name, shards, spread);
        if training.sharding == Sharding::Weights {
            let visits = layers * self.micro_batches;
            self.add(axis, Collective::AllGather, weights.div_ceil(layers), 2 * visits)?;
            self.add(axis, Collective::ReduceScatter, gradients.div_ceil(layers), visits)?;
        } else {
            self.add(axis, Collective::ReduceScatter, gradients, 1)?;
            self.add(axis, Collective::AllGather, weights, 1)?;
        }
        let across_replicas = Axis::new(name, copies / shards, spread * shards);
        self.add(across_replicas, Collective::AllReduce, gradients.div_ceil(shards.into()), 1)
    }

    /// Adds nothing for groups of one.
    fn add(
        &mut self,
        Axis { name, groups }: Axis,
        collective: Collective,
        bytes: u128,
        repeat: u128,
    ) -> Result<(), Diagnostic> {
        if groups.size == 1 {
            return Ok(());
        }
        let span = self.training.span;
        let repeat = u32::try_from(repeat).map_err(|_| {
            let message = format!("{name} parallelism would run {repeat} collectives in a step");
            Diagnostic::error("limit::count", message).at(span).help("lower `batch=`")
        })?;
        let step = WorkloadStep {
            span: Some(span),
            collective,
            size: Size(u64::try_from(bytes).unwrap_or(u64::MAX)),
            group: Some(groups.size),
            stride: groups.stride,
            repeat,
        };
        self.steps.push(NamedStep { name: Some(name.to_owned()), step });
        Ok(())
    }
}
