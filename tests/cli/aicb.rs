//! AICB's files, as workloads and as cases.

use crate::support::Sandbox;

const POLICY: &str = "HYBRID_TRANSFORMER_FWD_IN_BCKWD";
const LAYERS: &str = "3
embedding -1 5 BROADCAST 64 1 NONE 0 1 ALLGATHER 1 100
attention -1 700 ALLREDUCE 1048576 700 ALLREDUCE 1048576 700 NONE 0 100
mlp -1 800 ALLREDUCE 1048576 800 NONE 0 800 REDUCESCATTER 3000000 100
";

/// 16 GPUs in servers of 4.
fn with_file(text: &str) -> Sandbox {
    let sandbox = Sandbox::with(
        r#"accelerator a simai=H100
        system s { accelerators a count=4; scale-up switched speed="2400G" latency="25ns"; nics count=4 speed="400G"; }
        cluster c { hosts s count=4; fabric f clos latency="500ns" { rails 4; tier leaf down=2; tier spine count=2; }; }
        // No final line break"#,
    );
    sandbox.write("gpt.txt", text);
    sandbox
}

fn with_header(keys: &str) -> Sandbox {
    with_file(&format!("{POLICY} {keys}\n{LAYERS}"))
}

fn steps(sandbox: &Sandbox) -> Vec<String> {
    let draft = sandbox.topoc("import aicb gpt.txt").ok().stdout;
    draft.lines().filter_map(|line| line.strip_prefix("    ")).map(String::from).collect()
}

fn case(sandbox: &Sandbox) -> Vec<String> {
    sandbox.topoc("build --emit simai --workload-file gpt.txt").ok();
    sandbox.read("build/simai-workload.txt").lines().map(String::from).collect()
}

#[test]
fn like_collectives_are_folded_and_the_rest_is_named() {
    let sandbox = with_header("model_parallel_NPU_group: 4 mode: 1");
    assert_eq!(
        steps(&sandbox),
        [
            r#"all-gather size="1B" stride=4"#,
            r#"all-reduce size="1MiB" group=4 repeat=3"#,
            r#"reduce-scatter size="3MB" stride=4"#
        ]
    );
    let draft = sandbox.topoc("import aicb gpt.txt").ok();
    draft.prints("of computing").prints("BROADCAST, 1 time with 64 bytes").prints("`mode`");
    sandbox.shell("topoc import aicb gpt.txt >> cluster.kdl && topoc estimate --workload gpt").ok();
}

#[test]
fn groups_follow_the_header() {
    let layers = "1\nmoe -1 1 ALLTOALL_EP 8192 1 ALLGATHER_DP_EP 8192 1 ALLREDUCE 8192 1";
    let header = "model_parallel_NPU_group: 2 ep: 4 pp: 2 all_gpus: 48 pp_comm: 1024.0";
    assert_eq!(
        steps(&with_file(&format!("{POLICY} {header}\n{layers}"))),
        [
            r#"all-to-all size="8KiB" group=4 stride=2"#,
            r#"all-gather size="8KiB" group=3 stride=8"#,
            r#"all-reduce size="8KiB" group=12 stride=2"#
        ]
    );
}

#[test]
fn a_file_as_people_save_it_gives_the_same_steps() {
    let clean = format!("{POLICY} model_parallel_NPU_group: 4\n{LAYERS}");
    for untidy in [
        clean.replace('\n', "\r\n"),
        clean.replace('\n', " \n\n").replace(' ', " \t"),
        clean.replace(": ", ":").replace("1048576", "1048576.0"),
        format!("\u{feff}{}", clean.trim_end()),
    ] {
        assert_eq!(steps(&with_file(&untidy)), steps(&with_file(&clean)));
    }
}

#[test]
fn a_damaged_file_is_refused_with_its_cause() {
    let clean = format!("{POLICY} model_parallel_NPU_group: 4\n{LAYERS}");
    for (text, cause) in [
        (String::new(), "not the header"),
        (clean.replace("\n3\n", "\n4\n"), "3 of its 4 layers"),
        (clean.replace("\n3\n", "\n2\n"), "follows the last of 2 layers"),
        (clean.replace("\n3\n", "\n999999999\n"), "the limit is"),
        (clean[..clean.len() - 8].to_owned(), "this line has 11"),
        (clean.replace("ALLGATHER", "ALLGATHER_PP"), "no collective `ALLGATHER_PP`"),
        (clean.replace("3000000", "3,000,000"), "a size cannot be"),
        (clean.replace("group: 4", "group: 0"), "from 1"),
        (clean.replace("group: 4", "group: 4 all_gpus: 6"), "do not divide"),
        (clean.replace("group: 4", "group: 4 pp: 2"), "all_gpus"),
        (clean.replace("group: 4", "group: 4 checkpoints: 1 0"), "checkpoints"),
        (clean.replace(" model_parallel_NPU_group: 4", ""), "how the ranks are grouped"),
    ] {
        let sandbox = with_file(&text);
        sandbox.topoc("import aicb gpt.txt").exits(1).says(cause);
        sandbox.topoc("build --workload-file gpt.txt").exits(1).says(cause);
        assert_eq!(sandbox.list("build"), [""; 0]);
    }
}

#[test]
fn a_case_keeps_the_layers_and_completes_the_header() {
    assert_eq!(
        case(&with_header("model_parallel_NPU_group: 4")),
        [
            &format!(
                "{POLICY} model_parallel_NPU_group: 4 ep: 1 pp: 1 vpp: 1 ga: 1 all_gpus: 16 \
                 checkpoints: 0 checkpoint_initiates: 0"
            ),
            "3",
            "embedding -1 5 NONE 0 1 NONE 0 1 ALLGATHER 4096 100",
            "attention -1 700 ALLREDUCE 1048576 700 ALLREDUCE 1048576 700 NONE 0 100",
            "mlp -1 800 ALLREDUCE 1048576 800 NONE 0 800 REDUCESCATTER 3000000 100"
        ]
    );
}

/// SimAI would reduce the gradients over both stages.
#[test]
fn the_data_groups_of_a_pipeline_stay_within_a_stage() {
    let lines = case(&with_header("model_parallel_NPU_group: 4 pp: 2 all_gpus: 16"));
    assert!(lines[0].contains(" model_parallel_NPU_group: 4 ep: 2 pp: 2 "), "{lines:?}");
    assert!(lines[4].ends_with(" REDUCESCATTER_EP 3000000 100"), "{lines:?}");
}

/// SimAI would pass over the collectives of a tensor group of one.
#[test]
fn without_tensor_groups_every_collective_takes_all_the_ranks() {
    let lines = case(&with_header("model_parallel_NPU_group: 1"));
    assert!(lines[0].contains(" model_parallel_NPU_group: 16 "), "{lines:?}");
    assert_eq!(lines[5], "mlp_weights -1 0 NONE 0 0 REDUCESCATTER 3000000 0 NONE 0 0");
    let micro = case(&with_file("MICRO\n1\ntest -1 1 NONE 0 1 NONE 0 1 ALLREDUCE 8192 1"));
    assert!(micro[0].starts_with(&format!("{POLICY} model_parallel_NPU_group: 1 ")));
    assert_eq!(micro[2], "test -1 1 NONE 0 1 NONE 0 1 ALLREDUCE 8192 1");
}

#[test]
fn the_file_must_fit_the_cluster_and_is_never_replaced() {
    let build = "build --workload-file gpt.txt";
    with_header("model_parallel_NPU_group: 4 all_gpus: 32")
        .topoc(build)
        .exits(1)
        .says("for 32 ranks, and the cluster has 16");
    with_header("model_parallel_NPU_group: 3").topoc(build).exits(1).says("does not divide");
    let sandbox = with_header("model_parallel_NPU_group: 4");
    sandbox.topoc(build).ok().says("astra-ns3: the collectives run one after another");
    let before = sandbox.read("gpt.txt");
    sandbox.write("simai-workload.txt", &before);
    assert_ne!(sandbox.topoc("build --workload-file simai-workload.txt -o .").status, Some(0));
    assert_eq!(sandbox.read("simai-workload.txt"), before);
}
