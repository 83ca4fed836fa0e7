//! `verify --nccl-tests` and `--emit acceptance`, on logs that are written here.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::logs::{self, log};
use crate::support::{Sandbox, repository};

/// Two blocks of three hosts, each with two GPUs on two rails.
const SITE: &str = r#"use "std/nvidia"
    param speed "400Gbps"
    system node { accelerators h100 count=2; scale-up switched speed="450GB/s"; nics count=2 speed=speed; }
    cluster c { hosts node count=6; fabric net clos { rails 2; tier leaf down=3; tier spine count=3; }; }
    "#;

fn fixture(name: &str) -> String {
    std::fs::read_to_string(repository(&format!("tests/fixtures/nccl-tests/{name}"))).unwrap()
}

fn verdict(sandbox: &Sandbox, text: &str) -> Value {
    sandbox.write("runs.log", text).topoc("verify --nccl-tests runs.log --format json").json()
}

fn codes(verdict: &Value) -> Vec<&str> {
    verdict["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(|found| found["code"].as_str().unwrap())
        .collect()
}

fn whole_hosts(hosts: &[usize]) -> Vec<(String, usize)> {
    hosts.iter().flat_map(|host| [0, 1].map(|gpu| (format!("host{host}"), gpu))).collect()
}

/// An all-to-all of each two hosts. A sound one reaches 70 GB/s.
fn all_pairs(share: impl Fn(usize, usize) -> Option<f64>) -> String {
    let mut text = String::new();
    for a in 0..6 {
        for b in a + 1..6 {
            text +=
                &log("all-to-all", &whole_hosts(&[a, b]), share(a, b).map(|share| 70.0 * share));
        }
    }
    text
}

#[test]
fn a_torn_row_under_a_prefix_is_read_whole() {
    let (sandbox, torn) = (Sandbox::new(), fixture("torn.log"));
    let expected = json!({
        "file": "runs.log", "line": 1, "collective": "all-reduce", "hosts": ["host0", "host1"], "ranks": 4,
        "bytes": 2_000_000_000, "busbw_gbytes_per_second": 75.0, "expected_gbytes_per_second": null, "status": "unknown",
    });
    let tagged = torn.replace("\n0: ", "\n[1,0]<stdout>:");
    for text in [torn.clone(), tagged, format!("\u{feff}{}", torn.replace('\n', "\r\n"))] {
        assert_eq!(verdict(&sandbox, &text)["runs"], json!([expected]));
    }
    let wrong =
        torn.replace("0:     50000   40.00   60.00      0", "0:     50000   40.00   60.00      7");
    assert_eq!(verdict(&sandbox, &wrong)["runs"][0]["status"], "wrong");
    let twice = verdict(&sandbox, &torn.repeat(2));
    assert_eq!(
        [&twice["runs"][1]["line"], &twice["runs"][1]["status"]],
        [&json!(18), &json!("ok")]
    );
}

#[test]
fn a_log_that_is_cut_off_anywhere_never_passes() {
    let sandbox = Sandbox::with(SITE);
    for name in ["torn.log", "two-processes.json"] {
        let text = fixture(name);
        let end = text.find("Out of bounds").unwrap_or(text.len() - 2);
        for length in (1..end).step_by(41) {
            let run = sandbox.write("cut", &text[..length]).topoc("verify --nccl-tests cut");
            assert!(matches!(run.status, Some(1 | 2)), "{run}");
        }
    }
}

#[test]
fn json_is_read_and_its_environment_is_never_shown() {
    let (sandbox, text) = (Sandbox::with(SITE), fixture("two-processes.json"));
    let run = verdict(&sandbox, &text)["runs"][0].take();
    assert_eq!(
        [&run["collective"], &run["ranks"], &run["status"]],
        [&json!("all-to-all"), &json!(4), &json!("ok")]
    );
    let killed = &text[..text.find("\"in_place").unwrap()];
    assert_eq!(verdict(&sandbox, killed)["runs"][0]["hosts"], json!(["host0", "host1"]));
    for text in [&text[..], killed, &text.replace("\"env\"", "\"results\"")] {
        for format in ["text", "json", "prometheus"] {
            let run = sandbox
                .write("j", text)
                .topoc(&format!("verify --nccl-tests j --all --format {format}"));
            assert!(!run.to_string().contains("hunter2"), "{run}");
        }
    }
}

#[test]
fn what_a_log_cannot_tell_is_asked_for() {
    let sandbox = Sandbox::new();
    let named = log("all-to-all", &whole_hosts(&[0, 1]), Some(70.0));
    let unnamed = named.split_once('\n').unwrap().1.replace(" sum ", " none ");
    assert_eq!(verdict(&sandbox, &unnamed)["runs"][0]["collective"], "all-to-all");
    sandbox.write("old.log", unnamed.replace("      0 ", "    N/A "));
    sandbox.topoc("verify --nccl-tests old.log").exits(2).says("`--collective all-gather`");
    sandbox
        .topoc("verify --nccl-tests old.log --collective all-gather --format json")
        .ok()
        .prints("all-gather");

    let shortened: String = named
        .lines()
        .filter(|line| !line.contains("host1"))
        .map(|line| format!("{line}\n"))
        .collect();
    let found = verdict(&sandbox, &shortened);
    assert_eq!(
        [&found["runs"][0]["ranks"], &found["runs"][0]["status"]],
        [&json!(4), &json!("unknown")]
    );
    sandbox
        .topoc("verify --nccl-tests runs.log --strict")
        .exits(1)
        .prints("without a line for each rank");
    sandbox
        .write("logs/notes.txt", "hello")
        .topoc("verify --nccl-tests logs")
        .exits(2)
        .says("no run of nccl-tests");
    sandbox
        .write("logs/monday/a.log", named)
        .topoc("verify --nccl-tests logs")
        .ok()
        .prints("notes.txt");
}

#[test]
fn a_slow_host_is_named_with_or_without_a_declaration() {
    let text = all_pairs(|a, b| Some(if a == 4 || b == 4 { 0.6 } else { 1.0 }));
    let bare = verdict(&Sandbox::new(), &text)["suspects"].take();
    assert_eq!(
        bare,
        json!([{"kind": "host", "name": "host4", "explains": 5, "or": [], "or_kinds": [], "accepted": false}])
    );

    let sandbox = Sandbox::with(SITE);
    let declared = verdict(&sandbox, &text)["suspects"].take();
    assert_eq!(declared[0]["or"], json!(["host4", "host4-acc0", "host4-acc1"]));
    sandbox
        .topoc("verify --nccl-tests runs.log")
        .exits(1)
        .prints("run sendrecv_perf between host4-acc");
    let series = r#"status="unknown",code="runs::suspect",device="host4",kind="host"} 1"#;
    sandbox.topoc("verify --nccl-tests runs.log --format prometheus").exits(1).prints(series);
    sandbox.write(
        "cluster.kdl",
        format!(r#"{SITE}accept "runs::suspect" on="host4" reason="ticket 7""#),
    );
    sandbox.topoc("verify --nccl-tests runs.log").ok().prints("ticket 7");
}

#[test]
fn one_slow_or_hung_pair_makes_no_suspect() {
    for sandbox in [Sandbox::new(), Sandbox::with(SITE)] {
        for (share, code) in [(Some(0.5), "runs::slow"), (None, "runs::unfinished")] {
            let found = verdict(
                &sandbox,
                &all_pairs(|a, b| if (a, b) == (1, 4) { share } else { Some(1.0) }),
            );
            assert_eq!((&found["suspects"], codes(&found)), (&json!([]), vec![code]));
            assert_eq!(found["ok"], false);
        }
        let dead = verdict(&sandbox, &all_pairs(|a, _| (a != 0).then_some(1.0)));
        assert_eq!(dead["suspects"][0]["name"], "host0");
        assert_eq!(verdict(&sandbox, &all_pairs(|_, _| None))["suspects"], json!([]));
    }
}

#[test]
fn slow_uplinks_blame_no_host_and_one_gpu_tells_the_rail() {
    let mut text = all_pairs(|a, b| Some(if a / 3 == b / 3 { 1.0 } else { 0.3 }));
    let bare = verdict(&Sandbox::new(), &text);
    assert_eq!(bare["suspects"], json!([]));
    assert_eq!(bare["sets"], json!([["host0", "host1", "host2"], ["host3", "host4", "host5"]]));

    let sandbox = Sandbox::with(SITE);
    sandbox
        .write("runs.log", &text)
        .topoc("verify --nccl-tests runs.log")
        .exits(1)
        .prints("cannot tell the rail");
    for (ranks, busbw) in [
        ([("host0", 0), ("host3", 1)], 46.0),
        ([("host0", 1), ("host3", 1)], 14.0),
        ([("host1", 0), ("host4", 0)], 46.0),
    ] {
        text += &log("send", &ranks, Some(busbw));
    }
    let found = verdict(&sandbox, &text)["suspects"].take();
    let leaf = "net-leaf-p0-b0-s0-r1";
    assert_eq!(
        found,
        json!([{"kind": "uplinks", "name": leaf, "explains": 10, "or": [], "or_kinds": [], "accepted": false}])
    );

    sandbox.topoc("verify --nccl-tests runs.log --plot hosts.svg").exits(1);
    let picture = sandbox.read("hosts.svg");
    roxmltree::Document::parse(&picture).unwrap();
    assert_eq!(picture.matches(": under half").count(), 2 * 9);
}

#[test]
fn a_fault_that_all_runs_share_is_found_with_its_cause() {
    let sandbox = Sandbox::with(SITE);
    for (line, cause) in [
        ("NET/Socket : Using [0]eth0:192.0.2.1<0>", "TCP in place of RDMA: host0"),
        ("Channel 00/0 : 2[0] -> 0[0] [receive] via NET/IB/0", "without GPUDirect: host0"),
        (
            "NET/IB : Using [0]mlx5_0:1/IB [RO]; OOB eth0:192.0.2.1<0>",
            "finds 1 of the 2 declared NICs",
        ),
    ] {
        let debug = format!("host0:1:2 [0] NCCL INFO {line}\n#       size");
        let found =
            verdict(&sandbox, &all_pairs(|_, _| Some(0.3)).replacen("#       size", &debug, 1));
        assert_eq!(codes(&found), ["runs::below-estimate", "runs::transport"]);
        assert!(found["findings"][0]["details"][0].as_str().unwrap().contains(cause), "{found:#}");
        assert_eq!([&found["ok"], &found["runs"][3]["status"]], [&json!(false), &json!("slow")]);
        assert_eq!(found["suspects"], json!([]));
    }
}

#[test]
fn a_run_that_beats_the_floor_proves_the_declaration_wrong() {
    // Half of each buffer leaves by a NIC, so 25 GB/s allows a bus bandwidth of 37.5.
    let sandbox = Sandbox::with(SITE);
    sandbox
        .write("runs.log", all_pairs(|_, _| Some(1.0)))
        .topoc("verify --nccl-tests runs.log")
        .ok();
    let slower = sandbox.topoc("verify --set speed=200Gbps --nccl-tests runs.log").exits(1);
    slower.prints("the declaration is wrong: 15 runs beat the floor").prints("1.87 times");
}

#[test]
fn collisions_of_hashes_blame_nothing() {
    let sandbox = Sandbox::with(&SITE.replace("net clos", "net clos routing=ecmp"));
    let plan = logs::plan(&sandbox.topoc("build --emit acceptance -o -").ok().stdout);
    let speed = |run: &logs::Planned| match run.round {
        1 | 2 => 330.0,
        6 | 7 if run.ranks[0].0 == "host0" => 23.0,
        _ => 46.0,
    };
    let found =
        verdict(&sandbox, &String::from_iter(plan.iter().map(|run| run.log(1, Some(speed(run))))));
    assert_eq!((&found["ok"], codes(&found)), (&json!(true), vec!["runs::unjudged"]));
}

#[test]
fn a_plan_has_few_rounds_at_any_size_and_loads_every_leaf() {
    let sandbox = Sandbox::new();
    for preset in
        ["superpod-h100", "llama3-24k", "superpod-gb300", "rail-only", "alibaba-hpn", "leonardo"]
    {
        let build =
            sandbox.topoc(&format!("build std/clusters/{preset} --emit acceptance -o -")).ok();
        assert!(build.stdout.starts_with("round,run,collective,bytes,host,accelerator\n"));
        let plan = logs::plan(&build.stdout);
        let rounds = Vec::from_iter(plan.chunk_by(|a, b| a.round == b.round));
        assert!((3..=16).contains(&rounds.len()), "{preset}");
        let mut counts = Vec::new();
        for round in rounds {
            let ranks = Vec::from_iter(round.iter().flat_map(|run| &run.ranks));
            assert_eq!(BTreeSet::from_iter(&ranks).len(), ranks.len(), "{preset}");
            counts.push(ranks.len());
        }
        assert!(
            counts.iter().filter(|&count| count * 100 >= counts[0] * 95).count() >= 5,
            "{preset}: {counts:?}"
        );
    }
    sandbox.topoc("build std/clusters/tpu-slice --emit acceptance").exits(1).says("no NICs");
}

#[test]
fn a_plan_that_has_stopped_early_is_not_complete() {
    let sandbox = Sandbox::with(SITE);
    let plan = logs::plan(&sandbox.topoc("build --emit acceptance -o -").ok().stdout);
    let up_to = |last: usize| {
        let speed = |run: &logs::Planned| if run.collective == "send" { 46.0 } else { 330.0 };
        let runs = plan.iter().filter(|run| run.round <= last);
        sandbox.write("runs.log", String::from_iter(runs.map(|run| run.log(1, Some(speed(run))))));
        sandbox.topoc("verify --nccl-tests runs.log --strict")
    };
    up_to(2).exits(1).prints("no run crosses 12 NICs and 4 sets of uplinks");
    up_to(5).exits(1).prints("no run crosses 0 NICs and 4 sets of uplinks");
    up_to(7).ok();
}

#[test]
fn what_like_runs_cannot_show_is_told() {
    let pair = |a, b, busbw| log("all-to-all", &whole_hosts(&[a, b]), Some(busbw));
    let (bare, declared) = (Sandbox::new(), Sandbox::with(SITE));
    // Each run of host0 stops at a size of its own.
    let short = [1, 2].map(|other| {
        pair(0, other, 20.0).replace("1073741824", " 536870912").replace("67108864", "33554432")
    });
    bare.write("runs.log", short.concat() + &pair(1, 2, 70.0) + &pair(3, 4, 70.0));
    bare.topoc("verify --nccl-tests runs.log --strict")
        .exits(1)
        .prints("host0 is in each of its like runs");

    // Only two hosts are sound.
    let text = all_pairs(|a, b| Some(if (a, b) == (0, 3) { 1.0 } else { 0.6 }));
    assert_eq!(verdict(&bare, &text)["findings"][0]["status"], "warning");
    let suspects = verdict(&declared, &text)["suspects"].take();
    let names = BTreeSet::from_iter(
        suspects.as_array().unwrap().iter().map(|suspect| suspect["name"].as_str().unwrap()),
    );
    assert_eq!(names, ["host1", "host2", "host4", "host5"].into());

    // The host that all were tested against may be the sound one.
    let star = [pair(0, 1, 30.0), pair(0, 2, 30.0), pair(3, 4, 70.0), pair(4, 5, 70.0)].concat();
    assert_eq!(verdict(&bare, &star)["suspects"][0]["or"], json!(["host1", "host2"]));
    declared
        .write("cluster.kdl", format!(r#"{SITE}accept "runs::suspect" on="host0" reason="known""#));
    declared
        .write("runs.log", star)
        .topoc("verify --nccl-tests runs.log --strict")
        .exits(1)
        .prints("may hide");
}

#[test]
fn a_host_whose_runs_mostly_fail_is_named_once() {
    let alone =
        String::from_iter((0..6).map(|host| log("all-to-all", &whole_hosts(&[host]), Some(330.0))));
    let pairs = all_pairs(|a, b| (a != 0 || b == 5).then_some(1.0));
    for sandbox in [Sandbox::new(), Sandbox::with(SITE)] {
        let suspects = verdict(&sandbox, &format!("{alone}{pairs}"))["suspects"].take();
        assert_eq!(
            suspects,
            json!([{"kind": "host", "name": "host0", "explains": 4, "or": [], "or_kinds": [], "accepted": false}])
        );
    }
}

#[test]
fn a_row_survives_whatever_tears_it_or_is_said_to_be_lost() {
    let (sandbox, torn) = (Sandbox::new(), fixture("torn.log"));
    let without_ranks: String = torn
        .lines()
        .filter(|line| !line.contains("Rank"))
        .map(|line| format!("{line}\n"))
        .collect();
    for text in [
        torn.replace("-1host0", "-1[2026-01-01 10:00:00] host0"),
        torn.replace("-1host0", "-1[1,5]<stdout>:host0"),
        without_ranks,
    ] {
        let found = verdict(&sandbox, &text);
        assert!(
            found["ok"] == true && found["runs"][0]["busbw_gbytes_per_second"] == 75.0,
            "{found}"
        );
    }
    let lost = torn
        .replace("0:     40000   50.00   75.00      0", "")
        .replace("0:     50000   40.00   60.00      0", "");
    sandbox
        .write("logs/a.log", lost)
        .write("logs/b.png", [0xff])
        .write("logs/c.json", r#"{"config": 1}"#);
    sandbox
        .topoc("verify --nccl-tests logs")
        .ok()
        .prints("missing or torn")
        .prints("b.png")
        .prints("c.json");
}

#[test]
fn a_declared_slow_nic_is_expected_to_be_slow() {
    let fault = "fault { degrade host1-acc0 net-leaf-p0-b0-s0-r0 speed=\"200Gbps\"; }";
    let pair =
        |a, b, busbw| log("send", &[(format!("host{a}"), 0), (format!("host{b}"), 0)], Some(busbw));
    let text = [pair(0, 1, 23.0), pair(1, 2, 23.0), pair(0, 2, 46.0), pair(3, 4, 46.0)].concat();
    // This shows the addresses of both GPUs.
    let text = text + &log("all-to-all", &whole_hosts(&[5]), Some(330.0));
    assert_eq!(verdict(&Sandbox::with(&format!("{SITE}{fault}")), &text)["ok"], true);
    assert_eq!(verdict(&Sandbox::with(SITE), &text)["ok"], false);
}
