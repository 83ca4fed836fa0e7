//! Ranks against their placement.

use serde_json::{Value, json};

use super::{FRONTIER, fixture_with, hardware_of, verify_fixture, verify_job};
use crate::support::hosts::{Card, GCDS, Machine, frontier_ranks, rank, snapshot};
use crate::support::{Run, example};

fn on_frontier(declaration: &str, ranks: Vec<Value>) -> Run {
    verify_job(declaration, &snapshot(&[hardware_of(&Machine::frontier())], [(0, ranks)]), "")
}

fn with_rank(position: usize, replacement: Value) -> Vec<Value> {
    let mut ranks = frontier_ranks(7);
    ranks[position] = replacement;
    ranks
}

#[test]
fn rank_i_on_the_ith_cores_has_the_wrong_gpu_and_the_published_map_the_right_one() {
    let in_order =
        (0..).zip(GCDS).map(|(n, (bus, _))| rank(&format!("{}-{}", 8 * n + 1, 8 * n + 7), &[bus]));
    on_frontier(FRONTIER, in_order.collect())
        .fails_only(&["far-accelerator"])
        .prints("rank 0: has GPU 0, but GPU 4 is next to its cores 1-7")
        .prints("srun --ntasks-per-node=8");

    let one_core = format!(
        "{FRONTIER}placement own {{ cores-per-rank 1 exclusive=#true; accelerators-per-rank 1 near=l3; }}"
    );
    let published = ["49", "57", "17", "25", "1", "9", "33", "41"].iter().zip(GCDS);
    on_frontier(&one_core, published.map(|(cpu, (bus, _))| rank(cpu, &[bus])).collect())
        .ok()
        .prints("frontier-node, own:");
}

#[test]
fn partitions_that_all_ranks_crowd_onto_are_shared_and_the_rest_idle() {
    let socket = |n: usize| Card {
        names: (0..6).map(|part| format!("rsmi{}", 6 * n + part)).collect(),
        ..Card::amd(0, n as u8 + 1, n as u32)
    };
    let mi300a = hardware_of(&Machine::new(4, 24, (0..4).map(socket).collect()));
    let job = |bus: fn(u32) -> u32| {
        let device = |n| json!({"pci": format!("0000:{:02x}:00.0", bus(n)), "part": n % 6});
        let ranks = (0..24)
            .map(|n| json!({"cpus": n.to_string(), "accelerators": {"devices": [device(n)]}}));
        snapshot(std::slice::from_ref(&mi300a), [(0, ranks.collect())])
    };
    let declared = "accelerator xcd\nsystem cpx { accelerators xcd count=24; }
        placement p { ranks-per-host 24; accelerators-per-rank 1 exclusive=#true; }";
    verify_job(declared, &job(|_| 4), "")
        .fails_only(&["shared-accelerators", "idle-accelerators"])
        .prints("GPUs 18-23 are shared by 4 ranks each")
        .prints("GPUs 0-17 are idle");
    verify_job(declared, &job(|n| n / 6 + 1), "--strict").ok();
}

#[test]
fn each_fault_of_cores_is_one_finding() {
    let cases = [
        ("0-6", "reserved-cores", "rank 4: core 0"),
        ("1-6", "core-count", "rank 4: cores 1-6"),
        ("0-127", "unbound", "rank 4: free to run on cores 0-63"),
    ];
    for (cpus, code, text) in cases {
        on_frontier(FRONTIER, with_rank(4, rank(cpus, &[0xd1]))).fails_only(&[code]).prints(text);
    }
    // CPU 73 is the second thread of core 9.
    on_frontier(FRONTIER, with_rank(4, rank("2-7,73", &[0xd1])))
        .fails_only(&["shared-cores", "spanning"])
        .prints("ranks 4 and 5: share core 9");
    on_frontier(FRONTIER, with_rank(4, rank("1-7,65-71", &[0xd1]))).ok();
}

#[test]
fn sharing_follows_exclusive() {
    let verify = |rule| {
        let declared =
            format!("{FRONTIER}placement p {{ ranks-per-host 2; cores-per-rank 1 {rule}; }}");
        on_frontier(&declared, vec![rank("1", &[]), rank("1", &[])])
    };
    verify("exclusive=#true").fails_only(&["shared-cores"]).prints("ranks 0 and 1: share core 1");
    verify("").ok().finds("warning", &["shared-cores"]);
    verify("exclusive=#false").ok().finds("warning", &[]);
}

#[test]
fn a_gpu_that_is_hidden_is_not_missing_and_one_that_is_missing_hides_its_rank() {
    let mut hidden = rank("57-63", &[]);
    hidden["accelerators"]["setting"] = json!("ROCR_VISIBLE_DEVICES=1 CUDA_VISIBLE_DEVICES=1");
    on_frontier(FRONTIER, with_rank(1, hidden))
        .fails_only(&["visible-accelerators"])
        .prints("rank 1: no GPU visible")
        .prints("the second counts within what the first leaves");

    let mut broken = Machine::frontier();
    broken.cards.remove(1);
    let job = snapshot(&[hardware_of(&broken)], [(0, with_rank(1, rank("57-63", &[])))]);
    verify_job(FRONTIER, &job, "").fails_only(&["accelerators"]);
}

#[test]
fn what_was_only_inferred_or_not_told_is_unknown() {
    verify_fixture(&[("/hosts/0/ranks/1/accelerators/inferred", json!(true))])
        .ok()
        .finds("unknown", &["visible-accelerators"]);
    verify_fixture(&[("/hosts/0/ranks/1/accelerators", json!(null))])
        .ok()
        .finds("unknown", &["visible-accelerators"]);
    verify_fixture(&[("/hosts/0/ranks/1/nics", json!([]))]).ok().finds("unknown", &["far-nic"]);
    verify_fixture(&[("/hosts/0/ranks/1/threads", json!([]))]).ok().finds("unknown", &["threads"]);
    verify_fixture(&[("/hosts/0/hardware", json!(null))]).fails_only(&["unseen"]);
    verify_fixture(&[("/launcher", json!(null))]).ok().finds("unknown", &["unseen"]);
}

#[test]
fn a_far_nic_and_stray_threads_are_named() {
    verify_fixture(&[("/hosts/0/ranks/1/nics", json!(["ib0"]))])
        .fails_only(&["far-nic"])
        .prints("rank 1: uses ib0, but mlx5_1 is next to its cores 2-3");
    for (threads, text) in [
        (json!([["0", 1]]), "rank 0: 1 thread"),
        (json!([["0-1", 2]]), "not bound"),
        (json!([["0", 1], ["4", 1]]), "2 threads crowd onto core 0"),
        (json!([["0", 1], ["2", 1]]), "outside the rank, on core 2"),
    ] {
        verify_fixture(&[("/hosts/0/ranks/0/threads", threads)])
            .fails_only(&["threads"])
            .prints(text);
    }
}

#[test]
fn a_silent_rank_is_named_and_does_not_count_against_its_host() {
    let mut job =
        snapshot(&[hardware_of(&Machine::frontier())], [0, 0].map(|k| (k, frontier_ranks(7))));
    job["hosts"][1]["ranks"].as_array_mut().unwrap().remove(3);
    verify_job(FRONTIER, &job, "").fails_only(&["missing-ranks"]).prints("rank 11 never reported");
    on_frontier(FRONTIER, frontier_ranks(7)[..4].to_vec()).fails_only(&["rank-count"]);
}

#[test]
fn several_placements_need_a_choice() {
    let declared = example("placement") + "placement wide { ranks-per-host 1; }";
    let verify = |flags| verify_job(&declared, &fixture_with(&[]), flags);
    verify("").exits(2).says("--placement");
    verify("--placement wide").fails_only(&["rank-count"]);
    verify("--placement one-per-gpu --strict").ok();
    verify("--no-placement --strict").ok();
    verify_job("system s { cpu cores=4; }", &fixture_with(&[]), "").ok().prints("has no placement");
}

#[test]
fn a_rank_is_not_near_a_device_for_touching_its_region() {
    let declared = |rules: &str| format!("{FRONTIER}placement p {{ {rules} }}");
    let unbound = || GCDS.iter().map(|&(bus, _)| rank("0-127", &[bus])).collect();
    for rule in ["accelerators-per-rank 1 near=l3", "nic near=numa"] {
        on_frontier(&declared(rule), unbound()).fails_only(&["unbound"]);
    }
    // GCD 4 is beside cores 0-7.
    let straddling = vec![rank("7,9-14", &[0xd1])];
    on_frontier(&declared("cores-per-rank 7; accelerators-per-rank 1 near=l3"), straddling)
        .fails_only(&["far-accelerator"])
        .prints("rank 0: has GPU 4, far from its cores 9-14");
}

#[test]
fn a_program_that_sees_all_gpus_is_judged_by_the_one_of_its_local_rank() {
    let declared =
        format!("{FRONTIER}placement p {{ accelerators-per-rank 1 near=l3 by=local-rank; }}");
    let seeing_all = |cores: &dyn Fn(usize) -> u32| {
        (0..8).map(|n| rank(&(cores(n) + 1).to_string(), &GCDS.map(|(bus, _)| bus))).collect()
    };
    on_frontier(&declared, seeing_all(&|n| GCDS[n].1)).ok();
    on_frontier(&declared, seeing_all(&|n| 8 * n as u32))
        .fails_only(&["far-accelerator"])
        .prints("rank 0: has GPU 0, but GPU 4");
    on_frontier(&declared.replace("by=local-rank", ""), seeing_all(&|n| GCDS[n].1))
        .fails_only(&["visible-accelerators"])
        .prints("by=local-rank");
}

#[test]
fn a_nic_that_is_shared_off_the_switch_absent_or_down_is_named() {
    // Each GPU has two NICs on its switch, and `mlx5_4` is down.
    let gpu = |n: u8| Card { root_port: n, ..Card::nvidia(n.into(), 0x10 + n, 0) };
    let nic = |n: u8| Card { root_port: n / 2, ..Card::infiniband(n.into(), 0x20 + n, 0) };
    let mut cards: Vec<_> = (0..2).map(gpu).chain((0..5).map(nic)).collect();
    cards[6].facts = vec![("Port1State", "1")];
    let hardware = [hardware_of(&Machine::new(1, 4, cards))];
    let declared =
        "accelerator a\nsystem s { accelerators a count=2; nics count=4 names=\"mlx5_[0-3]\"; }
        placement p { ranks-per-host 4; accelerators-per-rank 1 exclusive=#false; nic near=numa; }";
    let verify = |nics: [u8; 4]| {
        let with_nic = |(n, nic): (u8, u8)| {
            let mut rank = rank(&n.to_string(), &[0x10 + n / 2]);
            rank["nics"] = json!([format!("mlx5_{nic}")]);
            rank
        };
        verify_job(
            declared,
            &snapshot(&hardware, [(0, (0..).zip(nics).map(with_nic).collect())]),
            "",
        )
    };
    verify([0, 1, 2, 3]).ok().finds("warning", &[]).finds("unknown", &[]);
    verify([0, 0, 2, 3])
        .finds("warning", &["shared-nics"])
        .prints("share mlx5_0, while mlx5_1 is idle");
    verify([2, 1, 0, 3]).finds("warning", &["nic-switch"]).prints("rank 0: uses mlx5_2");
    verify([0, 1, 2, 7]).fails_only(&["selected-nics"]).prints("mlx5_7 is absent");
    verify([0, 1, 2, 4]).fails_only(&["selected-nics"]).prints("mlx5_4 is down");
}

#[test]
fn ranks_that_cannot_open_each_others_gpus_are_warned() {
    verify_fixture(&[("/hosts/0/ranks/0/accelerators/confined_to", json!(["0000:10:00.0"]))])
        .ok()
        .finds("warning", &["hidden-peers"])
        .prints("--gpu-bind");
}
