//! What a workload states, with the models that it trains.

use crate::analyze::diff::section::Section;
use crate::model::{
    Allocation, Experts, LatentAttention, NamedStep, Training, Transformer, Workload, WorkloadItem,
    WorkloadStep,
};
use crate::units::{Hostlist, exact_size};

pub fn add(workload: &Workload, section: &mut Section) {
    let Allocation { span: _, hosts, per_domain, ranks, order } = &workload.allocation;
    section.add("hosts", hosts.as_ref().map(|names| Hostlist::compress(names.iter())));
    section.add("per-domain", *per_domain);
    section.add("ranks", *ranks);
    section.add("order", order.map(|order| order.word()));
    for (number, item) in (1..).zip(&workload.items) {
        let name = format!("step {number}");
        match item {
            WorkloadItem::Step(step) => section.add(name, Some(step_text(step))),
            WorkloadItem::Training(training) => add_training(training, &mut section.within(name)),
        }
    }
}

fn step_text(NamedStep { name, step }: &NamedStep) -> String {
    let WorkloadStep { span: _, collective, size, group, stride, repeat } = step;
    let size = exact_size(size.0);
    let group = group.map_or(String::new(), |group| format!(" group={group}"));
    let name = name.as_ref().map_or(String::new(), |name| format!(" name={name}"));
    format!("{} size={size}{group} stride={stride} repeat={repeat}{name}", collective.word())
}

fn add_training(training: &Training, section: &mut Section) {
    let counts = [
        ("sequence", training.sequence),
        ("batch", training.batch),
        ("micro-batch", training.micro_batch),
        ("tensor", training.tensor),
        ("context", training.context),
        ("pipeline", training.pipeline),
        ("virtual-stages", training.virtual_stages),
        ("expert", training.expert),
        ("expert-tensor", training.expert_tensor),
        ("replicas", training.replicas),
        ("value-bytes", training.value_bytes),
        ("gradient-bytes", training.gradient_bytes),
    ];
    for (name, count) in counts {
        section.add(name, Some(count));
    }
    section.add("sequence-parallel", Some(training.is_sequence_parallel));
    section.add("recompute", Some(training.recomputes));
    section.add("sharding", Some(training.sharding.word()));
    section.add("train", Some(&training.model.name));
    add_model(&training.model, &mut section.within("transformer"));
}

fn add_model(model: &Transformer, section: &mut Section) {
    let counts = [
        ("layers", model.layers),
        ("hidden", model.hidden),
        ("ffn", model.ffn),
        ("heads", model.heads),
        ("kv-heads", model.kv_heads),
        ("head-size", model.head_size),
        ("vocabulary", model.vocabulary),
    ];
    for (name, count) in counts {
        section.add(name, Some(count));
    }
    section.add("padded-layers", model.padded_layers);
    section.add("gated", Some(model.is_gated));
    section.add("tied-embeddings", Some(model.has_tied_embeddings));
    if let Some(Experts { count, top_k, ffn, shared, dense_layers }) = model.experts {
        let text = format!(
            "count={count} top-k={top_k} ffn={ffn} shared={shared} dense-layers={dense_layers}"
        );
        section.add("experts", Some(text));
    }
    if let Some(LatentAttention { query_rank, kv_rank, rope_size }) = model.latent_attention {
        let text = format!("query-rank={query_rank} kv-rank={kv_rank} rope-size={rope_size}");
        section.add("latent-attention", Some(text));
    }
}
