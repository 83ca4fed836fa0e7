//! `topoc diff` of two declarations. That of two dumps is in `drift.rs`.

use serde_json::json;

use crate::support::{Sandbox, example};

const GROWTH: &str = "diff std/clusters/superpod-h100 --old-set nodes=63 --new-set nodes=127";

#[test]
fn doubling_a_superpod_fits_one_screen_with_its_recabling() {
    let text = Sandbox::new().topoc(GROWTH).ok().prints("Recabling").stdout;
    assert!(text.lines().count() <= 24, "{text}");
    let diff = Sandbox::new().topoc(&format!("{GROWTH} --format json")).ok().json();
    assert_eq!(diff["figures"][0], json!({"name": "hosts", "old": 63, "new": 127}));
    // Uplink u of leaf j went to port 4j + u % 4 of spine u / 4, and goes to 2j + u % 2 of u / 2.
    let uplinks = || {
        (0..16).flat_map(|j| (0..32).map(move |u| ((u / 4, 4 * j + u % 4), (u / 2, 2 * j + u % 2))))
    };
    let kept = uplinks().filter(|(old, new)| old == new).count();
    let moved_switch = uplinks().filter(|(old, new)| old.0 != new.0).count();
    let [hosts, spines] = [0, 1].map(|tier| &diff["cables"][tier]);
    assert_eq!(
        [&spines["kept"], &spines["moved_switch"], &spines["added"]],
        [kept, moved_switch, 512]
    );
    assert_eq!(spines["moves"].as_array().unwrap().len(), 512 - kept);
    assert_eq!(spines["fewest_moves"], 16 * 8 * 2, "two of every four parallel cables");
    assert_eq!([&hosts["kept"], &hosts["added"], &hosts["removed"]], [504, 512, 0]);
    Sandbox::new()
        .topoc(&format!("{GROWTH} --format markdown --exit-code"))
        .exits(1)
        .prints("| hosts | 63 | 127 |");
}

#[test]
fn adding_a_block_moves_no_cable_where_the_counts_are_stated() {
    for growth in [
        "alibaba-hpn --set core=true --old-set gpus=2048 --new-set gpus=3072",
        "gb200-nvl72 --old-set racks=2 --new-set racks=5",
    ] {
        Sandbox::new()
            .topoc(&format!("diff std/clusters/{growth}"))
            .ok()
            .prints("0 existing cables would move");
    }
}

#[test]
fn an_alias_that_means_another_shape_comes_first() {
    let catalog = |rest: &str| {
        format!(
            "accelerator t kind=tpu\nsystem v {{ accelerators t count=4; slices {{ {rest} }}; }}"
        )
    };
    let sandbox = Sandbox::with(&catalog(r#"shapes "2x2" "4x4""#));
    sandbox.write("new.kdl", catalog(r#"shapes "4x4" "2x8"; prefer "2x8"; sub-slicing"#));
    assert!(sandbox.topoc("diff cluster.kdl new.kdl").ok().stdout.starts_with("Take care: 1 name"));
    let diff = sandbox.topoc("diff cluster.kdl new.kdl --format json").ok().json();
    assert_eq!(diff["aliases"], json!([{"name": "v-16", "old": "v-4x4", "new": "v-2x8"}]));
    assert_eq!(
        [&diff["rows_added"], &diff["rows_removed"]],
        [&json!(["v-2x8"]), &json!(["v-2x2", "v-4"])]
    );
    assert_eq!(
        diff["rows_changed"],
        json!([{"name": "v-4x4 sub_slicing", "old": false, "new": true}])
    );
}

#[test]
fn a_change_of_spelling_is_none_and_a_change_of_latency_is_one() {
    let sandbox = Sandbox::with(&example("starter"));
    sandbox.write("new.kdl", example("starter").replace("500ns", "0.5us"));
    sandbox.topoc("diff cluster.kdl new.kdl --exit-code").ok().prints("No figure");
    sandbox.write("new.kdl", example("starter").replace("25ns", "30ns"));
    sandbox.topoc("diff cluster.kdl new.kdl").ok().prints("scale-up latency");
}

#[test]
fn changes_that_leave_every_count_alone_are_still_shown() {
    let faulty = example("mixed")
        + "fault { remove links=0.1 tier=spine seed=1; degrade compute-spine-p0-b0-0 speed=\"1Gbps\"; }";
    for (old, from, to, figure) in [
        (&faulty, "seed=1", "seed=2", "faults"),
        (&faulty, "\"1Gbps", "\"2Gbps", "faults"),
        (&faulty, "simai=H100", "simai=A100", "SimAI GPU type"),
        (&faulty, "5,4,4,5", "4,5,5,4", "scale-up links"),
        (&example("graph"), "link 3 7", "link 1 7", "scale-up links"),
    ] {
        Sandbox::with(old)
            .write("new.kdl", old.replace(from, to))
            .topoc("diff cluster.kdl new.kdl --exit-code")
            .exits(1)
            .prints(figure);
    }
}

#[test]
fn everything_that_an_output_or_a_check_reads_is_compared() {
    let clos = include_str!("../fixtures/language-v1-clos.kdl");
    let graph =
        &example("graph").replace("link spine0 spine1", "link spine0 spine1 latency=\"1us\"");
    for (old, from, to, shown) in [
        (clos, "switches == 32", "switches >= 32", "require compute.leaf.switches==32"),
        (clos, "{number+1:02}", "{number+2:02}", "{tier}{number+2:02}"),
        (clos, "emit cables", "", "emit cables"),
        (clos, "file=\"topology.txt\"", "file=\"t.txt\"", "file=t.txt"),
        (clos, "reserved=\"0,8\"", "reserved=\"1,8\"", "server cpu reserved"),
        (clos, "\"64GiB\"", "\"64.01GiB\"", "server memory"),
        (clos, "pci=\"10,20", "pci=\"11,20", "server accelerators pci"),
        (clos, "mlx5_[0-3]", "mlx5_[1-4]", "server nics compute names"),
        (clos, "bound=#true", "bound=#false", "placement per-gpu threads-per-rank bound"),
        (clos, "nic compute near=numa", "nic compute near=package", "placement per-gpu nic near"),
        (clos, "oversubscription=\"1:1\"", "oversubscription=\"2:1\"", "oversubscription bound"),
        (clos, "cost=10 power=\"5W\"", "cost=11 power=\"5W\"", "cable 200Gbps cost"),
        (clos, "\"spare[1-2]\"", "\"spare[2,1]\"", "the first that differs"),
        // The tier keeps the same two latencies.
        (
            graph,
            "\"0,4,8,12\" leaf0",
            "\"0,4,8\" leaf0; link 12 leaf0 error-rate=0.5",
            "host1-acc4 port 2",
        ),
        (
            graph,
            "\"leaf[0-1]\" \"spine[0-1]\" speed=\"200Gbps\"",
            "leaf0 \"spine[0-1]\" speed=\"200Gbps\"; link leaf1 \"spine[0-1]\" speed=\"200Gbps\" latency=\"1us\"",
            "changes on 2 cables into net spine",
        ),
        (
            graph,
            "switches spine count=2",
            "switches spine names=\"spine[1,0]\"",
            "order of switches",
        ),
    ] {
        assert!(old.contains(from), "{from}");
        let sandbox = Sandbox::with(old);
        sandbox.write("new.kdl", old.replace(from, to));
        sandbox.topoc("diff cluster.kdl new.kdl --exit-code").exits(1).prints(shown);
    }
    let sandbox = Sandbox::with(clos);
    let respelled = clos
        .replace(" == ", "==")
        .replace("\"0.5us\"", "\"500ns\"")
        .replace("mlx5_[0-3]", "mlx5_[0,1-3]");
    sandbox.write("new.kdl", respelled).topoc("diff cluster.kdl new.kdl --exit-code").ok();
}

#[test]
fn a_cable_that_goes_to_another_accelerator_of_its_host_is_a_change() {
    let old = example("graph");
    let sandbox = Sandbox::new();
    sandbox.write("new.kdl", old.replace("\"0,4,8,12\"", "\"1,4,8,12\"")).write("old.kdl", old);
    let diff = sandbox.topoc("diff old.kdl new.kdl --exit-code --format json").exits(1).json();
    let tiers = diff["cables"].as_array().unwrap();
    let total = |key| tiers.iter().map(|tier| tier[key].as_u64().unwrap()).sum::<u64>();
    assert_eq!([total("removed"), total("added")], [1, 1]);
}

#[test]
fn renamed_hosts_keep_their_cables() {
    let sandbox = Sandbox::with(&example("starter"));
    sandbox.write("new.kdl", example("starter").replace("gpu[001-", "node[001-"));
    let diff =
        sandbox.topoc("diff cluster.kdl new.kdl --new-set nodes=63 --format json").ok().json();
    assert_eq!(
        diff["hosts_renamed"],
        json!({"name": "63 hosts", "old": "gpu[001-063]", "new": "node[001-063]"})
    );
    let leaf = &diff["cables"][0];
    assert_eq!([&leaf["kept"], &leaf["removed"], &leaf["added"]], [63 * 8, 8, 0]);
    sandbox.topoc("diff cluster.kdl new.kdl --exit-code").exits(1).prints("Renamed: 64 hosts");
}

#[test]
fn the_exit_code_holds_through_a_closed_pipe_and_at_any_size() {
    let growth = "std/clusters/superpod-h100 --old-set nodes=1024 --new-set nodes=2048";
    Sandbox::new()
        .shell(&format!("topoc diff {growth} --format json --exit-code | head -1"))
        .exits(1);
    // Over four million cables, of which only those of two hosts change places.
    let huge = |names: &str| {
        format!(
            "system n {{ nics count=1 speed=\"1G\"; }}; cluster c {{ hosts n names=\"{names}\"
            fabric f clos {{ tier l down=1; tier u count=1 links=2100000; }}; }}"
        )
    };
    let sandbox = Sandbox::with(&huge("a,b"));
    let diff = sandbox
        .write("new.kdl", huge("b,a"))
        .topoc("diff cluster.kdl new.kdl --exit-code --format json")
        .exits(1)
        .json();
    assert_eq!([&diff["cables"][0]["moved_switch"], &diff["cables"][1]["kept"]], [2, 4_200_000]);
}

#[test]
fn a_note_of_both_sides_is_printed_once() {
    let sandbox = Sandbox::with(
        r#"use "std/nvidia"; use "std/switches"
        workload step { all-reduce size="1GiB"; }
        require "step.time <= 1s"
        cluster c {
            hosts dgx-h100 count=2
            fabric compute clos { tier leaf switch=qm9700; }
        }"#,
    );
    let run = sandbox.topoc("diff cluster.kdl cluster.kdl").ok();
    assert_eq!(run.stderr.matches("count as instant").count(), 1, "{}", run.stderr);
}
