//! `train` against Megatron's arithmetic, done by hand.

use topoc::Compiler;
use topoc::estimate::Collective::{self, AllGather, AllReduce, AllToAll, ReduceScatter, Send};
use topoc::estimate::{Alone, Estimates, Request, Work};

use crate::compile;

const MIB: u64 = 1 << 20;

/// A step's name, collective, bytes, group, stride and repeats.
type Step<'a> = (&'a str, Collective, u64, u32, u32, u32);

fn declaration(hosts: u32, train: &str) -> String {
    format!(
        r#"use "std/clusters/superpod-h100" nodes={hosts}
        use "std/models"
        transformer small layers=4 hidden=1024 ffn=4096 heads=8 vocabulary=1000 gated=#false tied-embeddings=#true
        workload step {{ train {train}; }}"#
    )
}

fn estimated(hosts: u32, train: &str) -> Estimates {
    let design = compile(&declaration(hosts, train));
    design.estimate(&Request::new(Work::Workload(None)), &Alone).unwrap().0
}

#[track_caller]
fn assert_steps(found: &Estimates, expected: &[Step]) {
    let steps = found.estimates.iter().map(|row| {
        let name = row.name.as_deref().unwrap();
        (name, row.collective, row.bytes, row.group, row.stride, row.repeat)
    });
    assert_eq!(Vec::from_iter(steps), expected);
}

/// NVIDIA's benchmark of Llama 3.1 405B on 512 H100s.
#[test]
fn llama_405b_has_the_steps_of_the_worked_case() {
    let train = "llama-3.1-405b sequence=8192 batch=256 tensor=8 context=2 pipeline=8";
    let found = estimated(64, train);
    // Hugging Face counts 405,853,388,800 parameters.
    let on_a_rank = 405_853_388_800 / 64;
    assert_eq!(4 * on_a_rank / MIB, 24190);
    assert_steps(
        &found,
        &[
            ("tensor", AllGather, 128 * MIB, 8, 1, 6144),
            ("tensor", ReduceScatter, 128 * MIB, 8, 1, 4096),
            ("context", AllGather, 4 * MIB, 2, 8, 2048),
            ("context", ReduceScatter, 4 * MIB, 2, 8, 1024),
            ("pipeline", Send, 16 * MIB, 8, 64, 128),
            ("data", ReduceScatter, 4 * on_a_rank, 8, 8, 1),
            ("data", AllGather, 2 * on_a_rank, 8, 8, 1),
        ],
    );
    let total = found.total.unwrap();
    let names = Vec::from_iter(total.subtotals.iter().map(|named| named.name.as_str()));
    assert_eq!(names, ["tensor", "context", "pipeline", "data"]);
    assert_eq!(total.subtotals[0].bottleneck.tier, "scale-up");
    let sum: f64 = total.subtotals.iter().map(|named| named.seconds).sum();
    assert!((sum / total.seconds - 1.0).abs() < 1e-9);
}

/// Each of 4 layers has 4 + 8 matrices of 1024 x 1024 and two norms. The embedding and a norm follow.
const SMALL: u64 = 4 * (12 * 1024 * 1024 + 2 * 1024) + 1000 * 1024 + 1024;

#[test]
fn without_sequence_parallelism_and_with_recomputation() {
    let train = "small sequence=512 batch=16 micro-batch=2 tensor=4 pipeline=2 virtual-stages=2 \
                 sequence-parallel=#false recompute=#true sharding=none gradient-bytes=2";
    // Two data ranks leave 4 micro-batches, each of 2 x 512 x 1024 values.
    assert_steps(
        &estimated(2, train),
        &[
            ("tensor", AllReduce, 2 * MIB, 4, 1, 6 * 2 * 4),
            ("pipeline", Send, 2 * MIB, 2, 8, 2 * 4 * 2),
            ("data", AllReduce, 2 * SMALL / 8, 2, 4, 1),
        ],
    );
}

#[test]
fn hybrid_fsdp_gathers_each_layer_and_sums_over_the_replicas() {
    assert_steps(
        &estimated(2, "small sequence=512 batch=48 sharding=fsdp replicas=2"),
        &[
            ("data", AllGather, 2 * SMALL / 4, 8, 1, 2 * 4 * 3),
            ("data", ReduceScatter, 4 * SMALL / 4, 8, 1, 4 * 3),
            ("data", AllReduce, 4 * SMALL / 8, 2, 8, 1),
        ],
    );
}

#[test]
fn experts_divide_the_ranks_again() {
    let found = estimated(4, "mixtral-8x7b sequence=4096 batch=32 tensor=2 expert=8");
    // Hugging Face counts 46,702,792,704 parameters.
    let in_experts = 32 * 8 * 3 * 4096 * 14336;
    let others = 46_702_792_704 - in_experts;
    // Each of 16 data ranks has 2 micro-batches of 32 MiB, for 32 layers. Only attention is a tensor block.
    assert_steps(
        &found,
        &[
            ("tensor", AllGather, 32 * MIB, 2, 1, 3 * 64),
            ("tensor", ReduceScatter, 32 * MIB, 2, 1, 2 * 64),
            ("expert", AllToAll, 32 * MIB, 8, 2, 4 * 64),
            ("expert-tensor", AllGather, 64 * MIB, 2, 1, 2 * 64),
            ("expert-tensor", ReduceScatter, 64 * MIB, 2, 1, 2 * 64),
            ("data", ReduceScatter, 4 * others / 2, 16, 2, 1),
            ("data", AllGather, 2 * others / 2, 16, 2, 1),
            ("expert-data", ReduceScatter, 4 * in_experts / 16, 2, 16, 1),
            ("expert-data", AllGather, 2 * in_experts / 16, 2, 16, 1),
        ],
    );
}

/// With plain data parallelism and one byte each, the gradients' buffers are the parameters.
#[test]
fn the_presets_have_their_published_sizes() {
    for (model, billions) in [
        ("llama-3.1-8b", 8.03),
        ("llama-3.1-70b", 70.6),
        ("llama-3.1-405b", 405.0),
        ("mixtral-8x7b", 46.7),
        ("mixtral-8x22b", 141.0),
        ("deepseek-v3", 671.0),
    ] {
        let found =
            estimated(1, &format!("{model} sequence=8 batch=8 sharding=none gradient-bytes=1"));
        let counted: u64 = found.estimates.iter().map(|row| row.bytes).sum();
        assert!((counted as f64 / 1e9 / billions - 1.0).abs() < 0.005, "{model}: {counted}");
    }
}

#[test]
fn a_split_that_does_not_divide_shows_the_arithmetic() {
    for (train, told) in [
        (
            "small batch=8 tensor=8 pipeline=4",
            "tensor 8 x pipeline 4 = 32 does not divide the 16 ranks",
        ),
        (
            "small batch=24 micro-batch=2",
            "data 16 x micro-batch 2 = 32 does not divide the 24 sequences",
        ),
        ("small batch=8 pipeline=8", "pipeline 8 does not divide the 4 layers"),
        ("llama-3.1-8b batch=8 tensor=16", "tensor 16 does not divide the 8 KV heads"),
        (
            "small batch=8 tensor=8 context=2",
            "context 2 x tensor 8 = 16 does not divide the 24 tokens",
        ),
        ("mixtral-8x7b batch=16 expert=16", "expert 16 does not divide the 8 experts"),
        (
            "mixtral-8x7b batch=16 tensor=4 expert=8",
            "expert-tensor 4 x expert 8 = 32 does not divide the 16 ranks",
        ),
        ("small batch=16 sharding=fsdp replicas=3", "replicas 3 does not divide the 16 data ranks"),
        ("small batch=16 expert=2", "this model has no experts"),
        ("smal batch=16", "did you mean `small`?"),
    ] {
        let text = declaration(2, &format!("{train} sequence=24"));
        let report = Compiler::new().compile("test.kdl", &text).err().expect(train);
        assert!(report.to_json().contains(told), "{report}");
    }
    let wrong = "transformer t layers=32 hidden=4096 ffn=14336 heads=32 vocabulary=128256 parameters=8_000_000_000";
    let report = Compiler::new().compile("test.kdl", wrong).err().unwrap();
    assert!(
        report.to_json().contains("this shape has 8.84 billion parameters, not 8.00"),
        "{report}"
    );
}
