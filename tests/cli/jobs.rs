//! Jobs in the commands: their errors, `topoc order`, and who else uses them.

use crate::support::{Sandbox, example};

/// The odd hosts are on one leaf, and the even ones on another.
fn site(more: &str) -> Sandbox {
    Sandbox::with(&format!(
        r#"accelerator gpu
        system node {{ accelerators gpu count=1; nics count=1 speed="400Gbps"; }}
        cluster c {{
            hosts node names="n[1,3,5,7,2,4,6,8]"
            fabric net clos latency="1ns" {{ tier leaf down=4; tier spine count=1; }}
        }}
        {more}"#
    ))
}

const SEND: &str = "--collective send --size 1GB --library ideal";

#[test]
fn a_wrong_job_is_refused_with_its_cause() {
    let sandbox = site("");
    for (flags, cause) in [
        ("--hosts n[7-10]", "has no host `n9`, `n10`"),
        ("--hosts n[1-3],n2", "host `n2` is listed twice"),
        ("--hosts n1,n1.example", "host `n1.example` is listed twice"),
        ("--hosts n[1-3", "is not a list of names"),
        ("--hosts n[1-3] --ranks 4", "cannot run on 4 ranks of 3"),
        ("--hosts n1", "alone"),
        ("--per-domain 2", "at most 1"),
        ("--per-domain 0", "cannot take 0 ranks"),
        ("--library simai", "SimAI cannot run a send"),
    ] {
        sandbox
            .topoc(&format!("estimate --collective send --size 1GB {flags}"))
            .exits(1)
            .says(cause);
    }
    let declared = site("workload w hosts=\"n[1-9]\" { send size=\"1GB\"; }");
    declared.topoc("check").exits(1).says("has no host `n9`").says("cluster.kdl:7");
}

#[test]
fn require_and_sweep_time_the_declared_job_and_a_flag_replaces_one_property() {
    let sandbox = site(
        r#"param order listed
        workload w hosts="n[1-6]" order="${order}" { send size="1GB"; }
        require "w.time < 21ms""#,
    );
    // Three flows share one uplink of 50 GB/s, or else one has it.
    sandbox.topoc("check").exits(1).says("60");
    sandbox.topoc("check --set order=fabric").ok();
    sandbox.topoc("estimate --order fabric").ok().prints("20.0 ms");
    sandbox.topoc("estimate --ranks 4").ok().prints("40.0 ms");
    sandbox.topoc("sweep --vary order=listed,fabric").ok().prints("fabric");
}

#[test]
fn order_prints_only_hosts_and_tells_the_gain() {
    let sandbox = site("");
    let plain = sandbox.topoc("order --hosts n[1-4] --tasks-per-host 2").ok();
    assert_eq!([plain.stdout, plain.stderr], ["n1\nn1\nn3\nn3\nn2\nn2\nn4\nn4\n", ""]);
    let timed = sandbox.topoc(&format!("order --hosts n[1-4] {SEND}")).ok();
    assert_eq!(timed.stdout, "n1\nn3\nn2\nn4\n");
    timed.says("gains 50.0%: communicating takes 20.0 ms, against 40.0 ms");
    sandbox.topoc(&format!("order --hosts n[2,1,3] {SEND}")).ok().says("gains nothing");

    let in_a_job = sandbox.shell("SLURM_JOB_NODELIST='n[2-4]' topoc order").ok();
    assert_eq!(in_a_job.stdout, "n3\nn2\nn4\n");
    sandbox.shell("unset SLURM_JOB_NODELIST; topoc order").exits(2).says("`--hosts gpu[01-16]`");
    let piped = format!("topoc estimate {SEND} --hosts \"$(topoc order --hosts 'n[1-8]')\"");
    sandbox.shell(&piped).ok().prints("20.0 ms");
}

#[test]
fn a_declared_workload_that_does_not_fit_never_costs_a_job_its_hosts() {
    let sandbox = site("workload w { send size=\"1GB\" group=8; }");
    let run = sandbox.topoc("order --hosts n[1-3]").ok().says("no workload was timed");
    assert_eq!(run.stdout, "n1\nn3\nn2\n");
    sandbox.topoc("order --hosts n[1-3] --workload w").exits(1).says("does not divide");
}

#[test]
fn a_simulator_refuses_a_job_that_it_would_time_as_another() {
    let ring = |job: &str| site(&format!("workload w {job} {{ all-gather size=\"1MB\"; }}"));
    for output in ["simai", "astra-analytical", "astra-ns3"] {
        let build = format!("build --emit {output}");
        ring("hosts=\"n[1-8]\"").topoc(&build).exits(1).says("the order of the declaration");
        ring("hosts=\"n[1-8]\" order=fabric").topoc(&build).ok();
    }
    ring("ranks=4").topoc("build --emit simai").exits(1).says("every rank");
    site("").topoc("build --emit simai --collective send --size 1MB").exits(1).says("no send");
}

#[test]
fn a_change_of_a_model_shows_in_diff() {
    let with = |layers| {
        format!(
            "transformer t layers={layers} hidden=64 ffn=256 heads=4 vocabulary=100
            workload w {{ train t sequence=16 batch=8; }}"
        )
    };
    let (old, new) = (site(&with(2)), site(&with(4)));
    old.write("new.kdl", new.read("cluster.kdl"));
    old.topoc("diff cluster.kdl new.kdl").prints("transformer layers");
}

#[test]
fn a_job_has_the_same_ranks_on_every_fabric() {
    // The first fabric has 284 ranks, and another has file servers too, for 288.
    let sandbox = Sandbox::with(&example("three-fabrics"));
    let estimate = "estimate --collective all-to-all --size 1GiB";
    sandbox.topoc(&format!("{estimate} --group 72")).exits(1).says("does not divide the 284 ranks");
    let mixed = Sandbox::with(&example("mixed"));
    mixed
        .topoc(&format!("{estimate} --hosts gpu01,nfs1,gpu99"))
        .exits(1)
        .says("has no host `gpu99`\n");
}

#[test]
fn order_never_changes_which_hosts_a_job_has() {
    let sandbox = site(r#"workload w hosts="n[1-8]" ranks=4 { send size="1GB"; }"#);
    let run = sandbox.shell("unset SLURM_JOB_NODELIST; topoc order").ok().says("gains 50.0%");
    assert_eq!(run.stdout.replace('\n', " "), "n1 n3 n2 n4 n5 n6 n7 n8 ");
}

#[test]
fn the_subtotals_hold_every_step() {
    let sandbox = site(r#"workload w { send size="1GB" name=first; send size="3GB"; }"#);
    let total = sandbox.topoc("estimate --format json").ok().json()["workloads"][0].take();
    let share =
        total["subtotals"][1]["seconds"].as_f64().unwrap() / total["seconds"].as_f64().unwrap();
    assert!((share - 0.75).abs() < 1e-6 && total["subtotals"][1]["name"] == "(other)");
}

#[test]
fn the_advice_on_straddling_works_as_it_is_given() {
    let sandbox = Sandbox::with(r#"use "std/clusters/superpod-gb300" units=1"#);
    let estimate = "estimate --collective all-to-all --size 448MiB --group 64";
    let scattered = "--hosts host[0-7,18-33,8-15]";
    for (job, advice, kept) in [
        ("--per-domain 72", "--per-domain 64", ""),
        ("--ranks 576", "--per-domain 64 --ranks 512", ""),
        (scattered, "--order fabric", scattered),
    ] {
        sandbox
            .topoc(&format!("{estimate} {job}"))
            .ok()
            .says(&format!("`{advice}`"))
            .says("772 us");
        let followed = sandbox.topoc(&format!("{estimate} {kept} {advice}")).ok().prints("772 us");
        assert_eq!(followed.stderr, "");
    }
}
