//! `topoc estimate`, and the estimates in `require`, `diff` and the report.

use serde_json::Value;

use crate::support::{Sandbox, rows};

const CLUSTER: &str = r#"
param spines 4
accelerator gpu
system node { accelerators gpu count=1; nics count=1 speed="400G"; }
cluster c {
    hosts node count=16
    fabric net clos latency="0ns" { tier leaf down=4; tier spine count=spines links=1; }
}
"#;
const WORKLOAD: &str =
    r#"workload step { all-gather size="1GB" repeat=3; all-to-all size="1GB"; }"#;
/// 15/16 GB at 50 GB/s.
const AT_THE_NICS: f64 = 0.01875;

fn with(more: &str) -> Sandbox {
    Sandbox::with(&format!("{CLUSTER}{more}"))
}

#[track_caller]
fn assert_seconds(value: &Value, expected: f64) {
    assert!((value.as_f64().unwrap() / expected - 1.0).abs() < 1e-4, "{value} is not {expected}");
}

#[test]
fn designs_collectives_and_sizes_make_one_table_in_each_format() {
    let sandbox = with("");
    sandbox.write("=a|b.kdl", CLUSTER.replace("400G", "800G"));
    let run = |format: &str| {
        sandbox.topoc(&format!("estimate cluster.kdl =a|b.kdl --collective all-gather,all-to-all --size 1GB,2GB --format {format}")).ok()
    };
    let json = run("json").says("estimate::ideal").json();
    let rows = json["estimates"].as_array().unwrap();
    assert_eq!((rows.len(), &json["schema"]), (8, &1.into()));
    assert_eq!(
        (&rows[5]["design"], &rows[5]["bytes"]),
        (&"=a|b.kdl".into(), &2_000_000_000.into())
    );
    assert_seconds(&rows[5]["seconds"], AT_THE_NICS);
    assert_seconds(&rows[5]["busbw_gbytes_per_second"], 100.0);
    assert_eq!(rows[0]["bottleneck"]["tier"], "leaf");

    let csv = run("csv").says("Left out:").stdout;
    let rows = rows::read(csv.as_bytes());
    assert_eq!((rows.len(), &rows[5]["design"][..]), (8, "'=a|b.kdl"));
    assert_eq!(rows[5]["seconds"], json["estimates"][5]["seconds"].to_string());
    run("markdown").prints("=a\\|b.kdl").prints("Left out:");
    run("text")
        .prints("NICs of host0")
        .prints("Left out:")
        .says("cluster.kdl: accelerator `gpu` has no figures");
}

#[test]
fn a_workload_has_a_total_that_require_can_name() {
    let json = with(WORKLOAD).topoc("estimate --format json").ok().json();
    assert_seconds(&json["workloads"][0]["seconds"], 4.0 * AT_THE_NICS);
    let sandbox = with(&format!("{WORKLOAD}\nrequire \"step.time < 76ms\""));
    sandbox.topoc("check").ok();
    // The all-to-all then sends 3 GB over a leaf's one uplink.
    sandbox.topoc("check --set spines=1").exits(1).says("step.time is 116 ms");
    sandbox
        .topoc("estimate --set spines=1")
        .ok()
        .says("warning[require::failed]")
        .prints("uplinks of");
    with(&format!("{WORKLOAD}\nrequire \"stpe.time < 1s\""))
        .topoc("check")
        .exits(1)
        .says("did you mean `step.time`");
}

#[test]
fn diff_and_the_report_show_the_workload() {
    let sandbox = with(WORKLOAD);
    let json = sandbox.topoc("diff cluster.kdl --new-set spines=1 --format json").ok().json();
    assert_seconds(&json["workloads"][0]["old"]["seconds"], 4.0 * AT_THE_NICS);
    assert_seconds(&json["workloads"][0]["new"]["seconds"], 3.0 * AT_THE_NICS + 0.06);
    sandbox.topoc("diff cluster.kdl --new-set spines=1").ok().prints("+55.0%");
    sandbox.topoc("build --emit report").ok();
    let page = sandbox.read("build/report.html");
    // An all-to-all sends 12 of its 15 parts up.
    assert!(["bus bandwidth", "workload step", ">80%<"].iter().all(|part| page.contains(part)));
    sandbox.topoc("build --emit report --option estimate=false").ok();
    assert!(!sandbox.read("build/report.html").contains("bus bandwidth"));
}

#[test]
fn a_fault_that_disconnects_is_a_result() {
    let sandbox = with("fault { remove net-leaf-p0-b2-s0-r0; }");
    sandbox.topoc("check").exits(1).says("capacity::reach");
    let json =
        sandbox.topoc("estimate --collective all-gather --size 1GB --format json").ok().json();
    assert_eq!(json["estimates"][0]["cut_off"], 4);
    assert_seconds(&json["estimates"][0]["seconds"], 11.0 / 12.0 / 50.0);
    with("")
        .topoc("estimate --collective all-to-all --size 1GB --fail link-count=16,tier=leaf")
        .ok()
        .prints("up to 15, in 20 of 20")
        .says("warning[estimate::cut-off]");
}

#[test]
fn a_host_without_a_cable_that_its_domain_still_reaches_is_named() {
    let estimate = |faults: &str| {
        let racks = CLUSTER.replace(
            "accelerators gpu count=1;",
            "accelerators gpu count=2; scale-up switched hosts=4 speed=\"800G\";",
        );
        let racks = racks.replace("nics count=1", "nics count=2").replace("down=4", "down=8");
        let sandbox = Sandbox::with(&format!("{racks}fault {{ {faults}; }}"));
        sandbox.topoc("estimate --collective all-gather --size 1GB").ok().stderr
    };
    let [first, second] =
        [0, 1].map(|accelerator| format!("remove host5-acc{accelerator} net-leaf-p0-b1-s0-r0"));
    assert!(!estimate(&first).contains("without a cable"));
    let both = estimate(&format!("{first}; {second}"));
    assert!(both.contains("faults leave 1 host without a cable, such as host5"), "{both}");
}

#[test]
fn a_trial_draws_what_a_fault_with_its_seed_declares() {
    let flags = "estimate --collective all-to-all --size 1GB --format json";
    let declared = |seed| {
        let run =
            with(&format!("fault {{ remove links=0.25 tier=spine seed={seed}; }}")).topoc(flags);
        run.ok().json()["estimates"][0]["seconds"].as_f64().unwrap()
    };
    let mut times: Vec<f64> = (3..10).map(declared).collect();
    times.sort_by(f64::total_cmp);
    assert!(times[0] < times[6]);
    let json = with("")
        .topoc(&format!("{flags} --fail links=0.25,tier=spine --seed 3 --trials 7"))
        .ok()
        .json();
    assert_seconds(&json["estimates"][0]["seconds"], times[3]);
    assert_seconds(&json["estimates"][0]["trials"]["p99_seconds"], times[6]);
}

#[test]
fn slips_name_their_cause() {
    let one = "--collective all-reduce --size 1GiB";
    for (flags, status, words) in [
        ("", 1, "declare one with `workload`"),
        ("--collective all-reduce --size 1gb", 2, "64MiB"),
        (&format!("{one} --group 5"), 1, "does not divide the 16 ranks"),
        (&format!("{one} --ranks 17"), 1, "from 2 to 16"),
        (&format!("{one} --fabric ent"), 1, "did you mean `net`"),
        (&format!("{one} --algorithm dimensions"), 1, "it needs a torus"),
        (&format!("{one} --algorithm in-switch"), 1, "in-switch-reduction"),
        (&format!("{one} --fail link=0.1"), 2, "links=SHARE"),
        (&format!("{one} --fail links=10"), 2, "from 0 to below 1"),
        (&format!("{one} --fail links=0.001"), 1, "rounds to none"),
        (&format!("{one} --fail links=0.1,tier=spin"), 1, "did you mean `spine`"),
        (&format!("{one} --fail links=0.1 --trials 99999"), 1, "from 1 to 10000"),
        (&format!("{one} --trials 5"), 2, "nothing differs"),
        (&format!("{one} --send-latency 3us"), 2, "--library simai"),
    ] {
        with("").topoc(&format!("estimate {flags}")).exits(status).says(words);
    }
    for (node, words) in [
        ("nccl accelerator gup step=\"1us\"", "did you mean `gpu`"),
        ("nccl accelerator gpu efficiency=0", "cannot be 0"),
        ("nccl accelerator gpu efficiency=80", "from 0 to 1"),
        ("nccl accelerator gpu step=1", "lacks a unit"),
        ("nccl accelerator gpu like=gpu", "gives figures"),
        ("nccl fabric nett nic-step=\"1us\"", "did you mean `net`"),
        ("nccl fabric net launch=\"1us\"", "launch"),
    ] {
        with(node).topoc("check").exits(1).says(words);
    }
    with("accelerator other; nccl accelerator other").topoc("check").ok().says("estimate::unused");
    let mixed = with(WORKLOAD).topoc("estimate --algorithm ring").ok();
    mixed.says("warning[estimate::algorithm]").prints("direct");
}

#[test]
fn what_is_too_large_is_refused() {
    let tree = "estimate std/clusters/fat-tree --collective all-to-all --size 1GiB";
    Sandbox::new().topoc(&format!("{tree} --set k=256")).exits(1).says("limit::size");
    Sandbox::new()
        .topoc(&format!("{tree} --set k=48 --routing ecmp"))
        .exits(1)
        .says("--routing adaptive");
}

const SPINES: &str = r#"accelerator gpu; system node { accelerators gpu count=1; nics count=1 speed="400G"; }
    workload step { all-to-all size="1GiB"; }
    cluster c { hosts node count=32; fabric net clos ROUTING { tier leaf down=4; tier spine count=4; }; }"#;

#[test]
fn a_declared_routing_reaches_require_and_diff_and_a_flag_overrides_it() {
    let sandbox = Sandbox::with(&SPINES.replace("ROUTING", "routing=ecmp"));
    sandbox.write("old.kdl", SPINES.replace("ROUTING", ""));
    let row = |arguments: &str| {
        sandbox.topoc(&format!("estimate {arguments} --format json")).ok().json()["estimates"][0]
            .clone()
    };
    assert_eq!(row("cluster.kdl")["seconds"], row("old.kdl --routing ecmp")["seconds"]);
    assert_eq!(row("cluster.kdl --routing adaptive")["seconds"], row("old.kdl")["seconds"]);
    assert_eq!(row("cluster.kdl --trials 3")["trials"]["count"], 3);
    sandbox.topoc("diff old.kdl cluster.kdl").ok().prints("routing").prints("ecmp");
    // 31/32 GiB take 20.8 ms at 400 Gb/s.
    for (file, status) in [("old.kdl", 0), ("cluster.kdl", 1)] {
        sandbox.write(file, sandbox.read(file) + "\nrequire \"step.time < 21ms\"");
        sandbox.topoc(&format!("check {file}")).exits(status);
    }
}

#[test]
fn parts_fail_by_their_count_and_a_share_of_one_is_refused() {
    let sandbox = Sandbox::with(&SPINES.replace("ROUTING", ""));
    sandbox.topoc("estimate --fail switch-count=1,tier=spine").ok().prints("1 of 4 down");
    let run = sandbox.topoc("estimate --fail link-count=3,tier=leaf --format json").ok();
    assert_eq!(run.json()["estimates"][0]["cut_off"], 3);
    sandbox.topoc("estimate --fail switch-count=5,tier=spine").exits(1).says("5 of 4 switches");
    sandbox.topoc("estimate --fail switches=1").exits(2).says("switch-count=N");
}

#[test]
fn one_host_needs_no_nic() {
    Sandbox::with(
        "accelerator gpu; system s { accelerators gpu count=4; }\ncluster c { hosts s count=1; }",
    )
    .topoc("estimate --collective all-reduce --size 1GiB")
    .ok()
    .prints("PCIe path from host0-acc0 to its CPU");
}

#[test]
fn a_gpu_that_is_removed_by_its_name_is_not_reached_over_pcie() {
    let sandbox =
        Sandbox::with("use \"std/clusters/superpod-h100\" nodes=32\nfault { remove host1-acc0; }");
    let run = sandbox.topoc("estimate --collective all-reduce --size 1GiB --format json").ok();
    assert_eq!(run.json()["estimates"][0]["cut_off"], 1);
}
