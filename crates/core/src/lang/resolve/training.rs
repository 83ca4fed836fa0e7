//! `transformer` and `train`: a model, and how a job divides it.

use super::library::Library;
use super::reader::Reader;
use super::schema::{Form, NAME, Spec, count, flag, reference, word};
use crate::diagnostic::Diagnostic;
use crate::model::{BAD_SPLIT, Experts, LatentAttention, Sharding, Training, Transformer};
use crate::units::{Number, significant, to_f64};

/// How far a shape may be from its stated parameters, which are published rounded.
const PARAMETERS_WITHIN: f64 = 0.01;
const MOST_VALUE_BYTES: u32 = 8;

pub const TRANSFORMER: Spec = Spec {
    meaning: "The shape of a language model, for `train`.",
    arguments: &[NAME],
    properties: &[&[
        count("layers", "Its layers, without the embedding and the loss.").required(),
        count("hidden", "The values of a token between two layers.").required(),
        count("ffn", "The width of a layer's MLP.").required(),
        count("heads", "The heads of attention.").required(),
        count("vocabulary", "The tokens that it knows.").required(),
        count("kv-heads", "The heads of keys and values.").or("`heads`"),
        count("head-size", "The values of one head.").or("`hidden` over `heads`"),
        flag("gated", "Whether an MLP has three matrices, not two.").or("`#true`"),
        flag("tied-embeddings", "Whether the input and the output share one matrix.")
            .or("`#false`"),
        count(
            "padded-layers",
            "The places that a pipeline deals out if `layers` do not divide. The embedding and the loss take the spare ones.",
        ),
        count("parameters", "Its published size. A shape that is over 1% from it is an error."),
    ]],
    children: &[&EXPERTS, &LATENT_ATTENTION],
    repeats: true,
    ..Spec::new(
        "transformer",
        "transformer llama layers=32 hidden=4096 ffn=14336 heads=32 kv-heads=8 vocabulary=128256",
    )
};

const EXPERTS: Spec = Spec {
    meaning: "Puts a mixture of experts in the place of the MLPs.",
    properties: &[&[
        count("count", "The routed experts of a layer.").required(),
        count("top-k", "The experts that a token is sent to.").required(),
        count("ffn", "The width of an expert.").or("The transformer's `ffn`"),
        count("shared", "Further experts, which every token passes.").or("0"),
        count("dense-layers", "The first layers, which keep their MLP.").or("0"),
    ]],
    ..Spec::new("experts", "experts count=8 top-k=2")
};

const LATENT_ATTENTION: Spec = Spec {
    meaning: "Makes queries, keys and values from narrow vectors, as DeepSeek's models do.",
    properties: &[&[
        count("query-rank", "The width of the queries' vector.").required(),
        count("kv-rank", "The width of the keys' and values' vector.").required(),
        count("rope-size", "What the rotary embedding adds to a head's query and key.").required(),
    ]],
    ..Spec::new("latent-attention", "latent-attention query-rank=1536 kv-rank=512 rope-size=64")
};

pub const TRAIN: Spec = Spec {
    meaning: "The collectives of one training step. Data parallelism takes the ranks that are left.",
    arguments: &[reference("model", "transformer", "A `transformer`.").required()],
    properties: &[&[
        count("sequence", "The tokens of a sequence.").required(),
        count("batch", "The sequences of a step, over all ranks.").required(),
        count("micro-batch", "The sequences that a rank runs at once.").or("1"),
        count("tensor", "The ranks that share each matrix.").or("1"),
        count("context", "The ranks that share each sequence, and gather its keys.").or("1"),
        count("pipeline", "The stages that share the layers.").or("1"),
        count("virtual-stages", "The runs of layers on each stage.").or("1"),
        count("expert", "The ranks that share a layer's experts.").or("1"),
        count("expert-tensor", "The ranks that share each expert.").or("`tensor`"),
        flag("sequence-parallel", "Whether a tensor group also shares the sequence between layers.")
            .or("`#true`"),
        flag("recompute", "Whether the backward pass runs each whole layer forward again.")
            .or("`#false`"),
        word("sharding", Sharding::WORDS)
            .is(Form::Name, "What data parallelism shares out: the optimizer's state, nothing, or the weights too.")
            .or("`optimizer`"),
        count("replicas", "The copies of what is shared out, as in hybrid FSDP.").or("1"),
        count("value-bytes", "The bytes of an activation or a weight.").or("2"),
        count("gradient-bytes", "The bytes of a weight's gradient.").or("4"),
    ]],
    repeats: true,
    ..Spec::new("train", "train llama sequence=8192 batch=256 tensor=8 pipeline=4")
};

fn stated(reader: Reader, key: &str) -> Option<u32> {
    reader.count(key).map(|count| count.value)
}

fn refuse<T>(reader: Reader, message: String, help: &str) -> Option<T> {
    reader.fail(Diagnostic::error(BAD_SPLIT, message).at(reader.span()).help(help))
}

pub fn read_transformer(name: &str, reader: Reader) -> Option<Transformer> {
    let [layers, hidden, ffn, heads, vocabulary] =
        ["layers", "hidden", "ffn", "heads", "vocabulary"].map(|key| stated(reader, key));
    let (layers, hidden, ffn, heads) = (layers?, hidden?, ffn?, heads?);
    let head_size = match stated(reader, "head-size") {
        Some(size) => size,
        None if hidden.is_multiple_of(heads) => hidden / heads,
        None => {
            let message = format!("{heads} heads do not divide `hidden={hidden}`");
            return refuse(reader, message, "state `head-size=`");
        }
    };
    let model = Transformer {
        name: name.to_owned(),
        layers,
        padded_layers: stated(reader, "padded-layers"),
        hidden,
        ffn,
        heads,
        kv_heads: stated(reader, "kv-heads").unwrap_or(heads),
        head_size,
        vocabulary: vocabulary?,
        is_gated: reader.value("gated").unwrap_or(true),
        has_tied_embeddings: reader.flag("tied-embeddings"),
        experts: reader.child("experts").and_then(|experts| read_experts(experts, layers, ffn)),
        latent_attention: reader.child("latent-attention").and_then(read_latent_attention),
    };
    let published = reader.value::<Number>("parameters").map(to_f64);
    reader.sound()?;
    if !heads.is_multiple_of(model.kv_heads) {
        let message = format!("{} KV heads do not divide the {heads} heads", model.kv_heads);
        return refuse(reader, message, "each KV head serves equally many heads");
    }
    if let Some(padded) = model.padded_layers.filter(|&padded| padded < layers) {
        let message = format!("`padded-layers={padded}` is fewer than the {layers} layers");
        return refuse(reader, message, "count the layers and the spare places together");
    }
    let counted = model.parameters() as f64;
    if let Some(published) = published
        && (counted - published).abs() > PARAMETERS_WITHIN * published
    {
        let [counted, published] = [counted, published].map(|count| significant(count / 1e9));
        let message = format!("this shape has {counted} billion parameters, not {published}");
        return refuse(reader, message, "mend the shape, or leave `parameters=` out");
    }
    Some(model)
}

fn read_experts(reader: Reader, layers: u32, ffn: u32) -> Option<Experts> {
    let [count, top_k] = ["count", "top-k"].map(|key| stated(reader, key));
    let experts = Experts {
        ffn: stated(reader, "ffn").unwrap_or(ffn),
        shared: reader.value("shared").unwrap_or(0),
        dense_layers: reader.value("dense-layers").unwrap_or(0),
        count: count?,
        top_k: top_k?,
    };
    if experts.top_k > experts.count {
        let message = format!("a token cannot go to {} of {} experts", top_k?, count?);
        return refuse(reader, message, "lower `top-k=`");
    }
    if experts.dense_layers >= layers {
        let message = format!("{} dense layers leave none of {layers}", experts.dense_layers);
        return refuse(reader, message, "lower `dense-layers=`, or leave `experts` out");
    }
    Some(experts)
}

fn read_latent_attention(reader: Reader) -> Option<LatentAttention> {
    let [query_rank, kv_rank, rope_size] =
        ["query-rank", "kv-rank", "rope-size"].map(|key| stated(reader, key));
    Some(LatentAttention { query_rank: query_rank?, kv_rank: kv_rank?, rope_size: rope_size? })
}

pub fn read(reader: Reader, transformers: &Library<Transformer>) -> Option<Training> {
    let or_one = |key| stated(reader, key).unwrap_or(1);
    let bytes = |key| reader.count_up_to(key, MOST_VALUE_BYTES).map(|bytes| bytes.value);
    let model = transformers.follow(reader, "model");
    let [sequence, batch] = ["sequence", "batch"].map(|key| stated(reader, key));
    let tensor = or_one("tensor");
    let training = Training {
        span: reader.span(),
        micro_batch: or_one("micro-batch"),
        tensor,
        context: or_one("context"),
        pipeline: or_one("pipeline"),
        virtual_stages: or_one("virtual-stages"),
        expert: or_one("expert"),
        expert_tensor: stated(reader, "expert-tensor").unwrap_or(tensor),
        is_sequence_parallel: reader.value("sequence-parallel").unwrap_or(true),
        recomputes: reader.flag("recompute"),
        sharding: reader.choice("sharding", Sharding::BY_WORD).unwrap_or(Sharding::Optimizer),
        replicas: or_one("replicas"),
        value_bytes: bytes("value-bytes").unwrap_or(2),
        gradient_bytes: bytes("gradient-bytes").unwrap_or(4),
        model: model?,
        sequence: sequence?,
        batch: batch?,
    };
    match contradiction(&training) {
        Some([message, help]) => refuse(reader, message.to_owned(), help),
        None => Some(training),
    }
}

/// A property that would have no effect, or that Megatron-LM refuses: the message and its help.
fn contradiction(training: &Training) -> Option<[&'static str; 2]> {
    let has_experts = training.model.experts.is_some();
    if !has_experts && (training.expert > 1 || training.expert_tensor != training.tensor) {
        Some(["this model has no experts", "leave out `expert=` and `expert-tensor=`"])
    } else if has_experts && training.tensor > 1 && !training.is_sequence_parallel {
        Some([
            "experts with tensor parallelism need sequence parallelism",
            "leave out `sequence-parallel=#false`",
        ])
    } else if training.virtual_stages > 1 && training.pipeline == 1 {
        Some(["virtual stages need a pipeline", "state `pipeline=`, or leave them out"])
    } else if training.replicas > 1 && training.sharding == Sharding::Nothing {
        Some(["without sharding, every data rank is a replica", "leave out `replicas=`"])
    } else {
        None
    }
}
