//! Workloads, and the cases that they make of simulator files. The scripts run stand-ins here.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::support::link_list::LinkList;
use crate::support::{Run, Sandbox};

const RAILS: &str = "rails 4; tier leaf down=2; tier spine count=2";
const RAIL_ONLY: &str = "rails 4; tier leaf down=4";
const ONE: &str = "--collective all-reduce --size 1MiB";

/// 16 GPUs in servers of 4.
fn servers(fabric: &str, more: &str) -> Sandbox {
    Sandbox::with(&format!(
        r#"accelerator a simai=H100
        system s {{ accelerators a count=4; scale-up switched speed="2400G" latency="25ns"; nics count=4 speed="400G"; }}
        cluster c {{ hosts s count=4; fabric f clos latency="500ns" {{ {fabric} }}; }}
        {more}"#
    ))
}

fn with_steps(steps: &str) -> Sandbox {
    servers(RAILS, &format!("workload w {{ {steps} }}"))
}

/// How SimAI ends a run in which a flow lasts from 1 ns to 3.
const FINISH: &str = "echo a b 0 0 0 1 2 0 > fct.txt; echo sim_finish on sent\n";

/// Runs a script from elsewhere, on a stand-in whose path has a space.
fn run(sandbox: &Sandbox, script: &str, stand_in: &str) -> Run {
    let simulator =
        sandbox.write("a simulator", format!("#!/bin/sh\n{stand_in}")).path("a simulator");
    std::fs::set_permissions(&simulator, PermissionsExt::from_mode(0o755)).unwrap();
    let mut command = sandbox.command(sandbox.path(script));
    Run::of(command.current_dir("/").env("STALL_SECONDS", "1").arg(simulator))
}

#[test]
fn a_bad_workload_is_refused_with_its_cause() {
    for (steps, cause) in [
        ("", "no step"),
        ("allreduce size=\"1MiB\"", "all-reduce"),
        ("all-reduce", "size"),
        ("all-reduce size=\"1MiB\" group=3", "1, 2, 4, 8, 16"),
        ("all-reduce size=\"1MiB\" group=8 stride=4", "does not divide the 16 ranks"),
        ("all-reduce size=\"1MiB\" stride=16", "alone"),
        ("all-reduce size=\"2TiB\"", "up to 1TiB"),
        ("all-reduce size=\"1MiB\" repeat=65536; all-gather size=\"1MiB\"", "65537 collectives"),
    ] {
        with_steps(steps).topoc("check").exits(1).says(cause);
    }
}

#[test]
fn flags_choose_a_workload_or_stand_for_one() {
    let two = "workload a { all-reduce size=\"1MiB\"; }; workload b { all-gather size=\"2MiB\" stride=4; }";
    let sandbox = servers(RAILS, two);
    sandbox.topoc("build --emit simai").exits(1).says("--workload");
    sandbox.topoc("build --emit simai --workload c").exits(1).says("did you mean");
    sandbox.topoc("build -o named --workload b").ok();
    sandbox.topoc("build -o flags --collective all-gather --size 2097152 --stride 4").ok();
    sandbox.shell("diff -r named flags").ok();
    sandbox.topoc("build --collective all-reduce").exits(2).says("--size");
    sandbox.topoc(&format!("build --emit cables {ONE}")).exits(2);
    servers(RAILS, "").topoc("build --emit simai --option pxn=true").exits(1).says("--collective");
}

#[test]
fn build_says_how_many_gpus_and_what_to_run() {
    let sandbox = servers(RAILS, "");
    assert!(sandbox.topoc("build --emit simai").ok().stdout.ends_with("simai: 16 GPUs\n"));
    assert_eq!(sandbox.list("build"), ["simai-rates.conf", "simai-topology.txt"]);
    sandbox
        .shell(&format!("topoc build --emit simai {ONE} -o 'my case'"))
        .ok()
        .prints("16 GPUs; run 'my case/run-simai.sh' ");
    let result = sandbox.topoc(&format!("build --emit astra-ns3 {ONE} --format json")).ok().json();
    let expected = json!([{"output": "astra-ns3", "ranks": 16, "script": "run-ns3.sh", "program": "AstraSimNetwork"}]);
    assert_eq!(result["simulations"], expected);
}

#[test]
fn simai_gets_tensor_groups_in_the_forward_pass_and_data_groups_as_a_gradient() {
    let sandbox =
        with_steps("all-gather size=\"2MiB\" group=4 repeat=2; all-reduce size=\"1MiB\" stride=4");
    sandbox.topoc("build --emit simai").ok();
    let text = sandbox.read("build/simai-workload.txt");
    let lines: Vec<_> = text.lines().collect();
    assert!(
        lines[0].contains(" model_parallel_NPU_group: 4 ep: 1 ")
            && lines[0].contains(" all_gpus: 16 ")
    );
    assert_eq!(
        lines[1..],
        [
            "2",
            "layer0 -1 1 ALLGATHER 2097152 1 NONE 0 1 ALLREDUCE 1048576 1",
            "layer1 -1 1 ALLGATHER 2097152 1 NONE 0 1 NONE 0 1"
        ]
    );
}

/// The collectives of each layer, and the sizes of the tensor and expert groups.
fn simai_layers(sandbox: &Sandbox, file: &str) -> (Vec<String>, [u32; 2]) {
    let text = sandbox.read(&format!("build/{file}"));
    let header: Vec<_> = text.lines().next().unwrap().split(' ').collect();
    let collectives = |line: &str| {
        let fields: Vec<_> = line.split(' ').collect();
        format!("{} {}", fields[3], fields[9])
    };
    (text.lines().skip(2).map(collectives).collect(), [2, 4].map(|at| header[at].parse().unwrap()))
}

#[test]
fn simai_gets_several_data_parallel_steps_in_their_order() {
    let sandbox = with_steps(
        "reduce-scatter size=\"2MiB\" stride=4; all-to-all size=\"2MiB\" group=2 stride=4
        all-gather size=\"2MiB\" stride=4; all-reduce size=\"2MiB\" group=4",
    );
    sandbox.topoc("build --emit simai").ok();
    let (layers, sizes) = simai_layers(&sandbox, "simai-workload.txt");
    assert_eq!(layers, ["ALLTOALL_EP ALLGATHER", "ALLREDUCE REDUCESCATTER"]);
    assert_eq!(sizes, [4, 2]);
}

#[test]
fn simai_steps_that_cannot_share_a_run_have_their_times_added() {
    // SimAI has no groups of experts without tensor groups, and stalls on that reduce-scatter with PXN.
    let sandbox = with_steps(
        "all-reduce size=\"1MiB\"; all-gather size=\"1MiB\" group=2; reduce-scatter size=\"1MiB\"",
    );
    sandbox.topoc("build --emit simai --option pxn=true").ok();
    let files = ["simai-workload.txt", "simai-workload-2.txt", "simai-workload-3.txt"];
    assert_eq!(files.map(|file| simai_layers(&sandbox, file).1), [[16, 1], [2, 1], [16, 1]]);
    let stand_in = "echo all passes finished at time: $((1000 * AS_PXN_ENABLE + 10))";
    let total = run(&sandbox, "build/run-simai.sh", &[FINISH, stand_in].concat()).ok().stdout;
    assert_eq!(total, "1030\n");
    assert!(sandbox.read("build/run-simai.out/part-2/log.txt").contains("time: 10\n"));
}

#[test]
fn an_nvls_all_reduce_goes_first_and_no_switch_ever_pauses() {
    let sandbox = Sandbox::with(
        "use \"std/clusters/superpod-h100\" nodes=4
        workload w { all-gather size=\"4MiB\" group=8; all-reduce size=\"4MiB\" group=8; }",
    );
    sandbox.topoc("build --emit simai --option nvls=true").ok();
    assert_eq!(
        simai_layers(&sandbox, "simai-workload.txt").0,
        ["ALLREDUCE NONE", "ALLGATHER NONE"]
    );
    assert!(sandbox.read("build/simai.conf").contains("\nBUFFER_SIZE 4095\n"));
}

#[test]
fn only_rings_need_even_groups_and_a_tiny_collective_is_raised() {
    let build = |flags: &str| {
        let sandbox = servers(RAILS, "");
        sandbox.write(
            "cluster.kdl",
            sandbox.read("cluster.kdl").replace("s count=4; f", "s count=6; f"),
        );
        sandbox.topoc(&format!("build --emit simai {flags}"))
    };
    build("--collective all-to-all --size 1MiB --stride 3").ok();
    build("--collective all-reduce --size 1MiB --stride 3").exits(1).says("unevenly");
    build("--collective all-reduce --size 4").ok().says("raised 1 collective");
}

/// In the real SimAI, two ranks finished with these sizes, and stalled with 17,896 to 18,016 bytes.
#[test]
fn no_message_ends_in_a_packet_that_simai_overlooks() {
    for (size, written) in [(17_872, 17_872), (17_896, 18_018), (18_000, 18_018), (18_024, 18_024)]
    {
        let sandbox = with_steps(&format!("all-gather size=\"{size}B\" group=2 stride=4"));
        sandbox.topoc("build --emit simai").ok();
        let layer = format!(" ALLGATHER_EP {written} ");
        assert!(sandbox.read("build/simai-workload.txt").contains(&layer), "{size}");
    }
}

#[test]
fn the_analytical_files_say_what_they_cannot_see_or_hold() {
    servers(RAILS, "")
        .topoc("build --emit astra-analytical")
        .ok()
        .says("never pays for the fabric");
    let torus = Sandbox::with(
        "accelerator a; system s { accelerators a count=1; }
        cluster c { hosts s count=54; fabric t torus shape=\"3x3x6\" speed=\"400G\"; }",
    );
    let flags = "--collective all-to-all --size 1MiB --group 6";
    torus
        .topoc(&format!("build --emit astra-analytical {flags}"))
        .exits(1)
        .says("axes of the grid");
}

#[test]
fn what_would_abort_or_stall_is_refused_before_a_byte_is_written() {
    let lossy = "tier leaf down=16 error-rate=0.001";
    for (fabric, flags, cause) in [
        (
            RAILS,
            "simai --collective all-reduce --size 1MiB --option nvls=true",
            "within one server",
        ),
        (RAILS, "astra-ns3 --collective all-reduce --size 64GiB", "overflow"),
        (lossy, "simai --collective all-reduce --size 1MiB", "lost packet"),
        (lossy, "astra-ns3 --collective all-reduce --size 1MiB", "lost packet"),
    ] {
        let sandbox = servers(fabric, "");
        sandbox
            .topoc(&format!("build --emit {flags}"))
            .exits(1)
            .says("workload::unsupported")
            .says(cause);
        assert_eq!(sandbox.list("build"), [""; 0]);
    }
    servers(lossy, "").topoc("build --emit astra-ns3").ok().says("lost packet");
}

#[test]
fn gpus_lend_their_nics_in_simai_only_where_a_flow_has_no_other_path() {
    let lenders = |fabric, more: &str, flags: &str| {
        let sandbox = servers(fabric, more);
        sandbox.topoc(&format!("build --emit simai --size 1MiB --collective {flags}")).ok();
        let list = LinkList::simai(&sandbox.read("build/simai-topology.txt"));
        assert!(list.is_routable() || list.nodes < 40);
        // The NVSwitches have the ids from 16, and the last 16 switches forward for the GPUs.
        let relays = list.links.iter().filter(|(pair, _)| (16..20).contains(&pair.0));
        let lender = |(&(_, router), &(rate, _))| {
            assert_eq!(rate, 400_000_000_000_u64);
            router + 16 - list.nodes
        };
        Vec::from_iter(relays.map(lender))
    };
    let all = Vec::from_iter(0..16);
    assert_eq!(lenders(RAIL_ONLY, "", "all-to-all"), all);
    assert_eq!(lenders(RAIL_ONLY, "", "all-reduce --option pxn=false"), all);
    assert_eq!(lenders(RAIL_ONLY, "", "all-to-all --stride 4"), [0; 0]);
    let dead_nic = "fault { remove host1-acc2 f-leaf-p0-b0-s0-r2; }";
    assert_eq!(lenders(RAILS, dead_nic, "all-gather"), [4, 5, 6, 7]);
}

#[test]
fn where_ranks_differ_in_speed_each_kind_of_group_runs_as_a_part() {
    let steps =
        r#"workload w { all-reduce size="1MiB" group=4; all-reduce size="1MiB" stride=4; }"#;
    let has_two_parts = |more: &str| {
        let sandbox = servers(RAILS, &format!("{steps}\n{more}"));
        sandbox.topoc("build --emit simai").ok();
        sandbox.path("build/simai-workload-2.txt").exists()
    };
    assert!(!has_two_parts(""));
    assert!(has_two_parts(r#"fault { degrade host1-acc2 f-leaf-p0-b0-s0-r2 speed="100G"; }"#));
}

#[test]
fn a_packet_of_ns3_takes_whole_nanoseconds_without_beating_a_link() {
    let sandbox = servers(RAILS, "");
    sandbox.topoc(&format!("build --emit astra-ns3 {ONE}")).ok();
    // NVLink moves 300 bytes in a nanosecond, and 1152 with a header of 48 are the first to need four.
    assert!(sandbox.read("build/ns3.conf").contains("PACKET_PAYLOAD_SIZE 1152\n"));
}

#[test]
fn two_generations_run_in_every_simulator() {
    let with_new = |count: u32| {
        Sandbox::with(&format!(
            r#"accelerator a simai=H100
            system old {{ accelerators a count=4; scale-up switched switches=3 speed="400G"; nics count=4 speed="200G"; }}
            system new {{ accelerators a count={count}; scale-up switched switches=2 speed="1200G"; nics count=4 speed="400G"; }}
            cluster c {{ hosts new count=2; hosts old count=2; fabric f clos {{ tier leaf down=16; }}; }}"#
        ))
    };
    let sandbox = with_new(4);
    let outputs = "--emit simai,astra-analytical,astra-ns3 --option algorithm=ring";
    sandbox.topoc(&format!("build {outputs} {ONE}")).ok().says("all run as the slowest does");
    let links = LinkList::simai(&sandbox.read("build/simai-topology.txt")).links;
    assert_eq!([links[&(7, 17)].0, links[&(8, 18)].0], [2_400_000_000_000, 1_200_000_000_000]);
    assert_eq!(
        LinkList::ns3(&sandbox.read("build/ns3-topology.txt")).links[&(8, 18)],
        links[&(8, 18)]
    );
    // 1200 and 200 Gb/s, in GiB/s.
    let network = sandbox.read("build/astra-network.yml");
    assert!(network.contains("- 139.698") && network.contains("- 23.283"), "{network}");
    with_new(8)
        .topoc(&format!("build --emit astra-analytical {ONE}"))
        .exits(1)
        .says("differ in size");
}

#[test]
fn options_reach_simai_and_pxn_is_on_only_where_it_gives_a_path() {
    let settings = |fabric, flags: &str| {
        let sandbox = servers(fabric, "");
        sandbox.topoc(&format!("build --emit simai {ONE} {flags}")).ok();
        let stand_in = "mode=$(sed -n 's/^CC_MODE //p' \"$8\")\n\
            echo \"all passes finished at time: $AS_SEND_LAT$AS_PXN_ENABLE$AS_NVLS_ENABLE$mode\"";
        run(&sandbox, "build/run-simai.sh", &[FINISH, stand_in].concat()).ok().stdout
    };
    assert_eq!(settings(RAILS, ""), "6001\n");
    assert_eq!(settings(RAIL_ONLY, ""), "6101\n");
    assert_eq!(settings(RAIL_ONLY, "--stride 4"), "6001\n");
    let tuned =
        "--group 4 --option send-latency=3us --option nvls=true --option congestion-control=timely";
    assert_eq!(settings(RAILS, tuned), "3007\n");
}

#[test]
fn a_script_gives_the_slowest_rank_or_the_reason_why_there_is_none() {
    let sandbox = servers(RAILS, "");
    sandbox.topoc(&format!("build {ONE}")).ok();
    let ranks = |count: u32| {
        format!(
            "for rank in $(seq 0 {}); do [ -s traces/workload.$rank.et ] && echo \"sys[$rank] finished, $((995 + rank)) cycles\"; done",
            count - 1
        )
    };
    for script in ["build/run-astra.sh", "build/run-ns3.sh"] {
        assert_eq!(run(&sandbox, script, &ranks(16)).ok().stdout, "1010\n");
        run(&sandbox, script, &ranks(15)).exits(1).says("15 of 16 ranks finished");
    }
    run(&sandbox, "build/run-ns3.sh", "exec sleep 60").exits(1).says("no flow finished in 1 s");
    let rank_0 = "echo all passes finished at time: 2";
    assert_eq!(run(&sandbox, "build/run-simai.sh", &[FINISH, rank_0].concat()).ok().stdout, "3\n");
    for unfinished in [FINISH, rank_0] {
        run(&sandbox, "build/run-simai.sh", unfinished).exits(1).says("without finishing");
    }
    for script in ["build/run-simai.sh", "build/run-astra.sh", "build/run-ns3.sh"] {
        run(&sandbox, script, "echo last words; exit 3")
            .exits(1)
            .says("status 3")
            .says("last words");
        sandbox.shell(script).exits(2).says("usage: ");
    }
    sandbox.topoc(&format!("build {ONE} --check")).ok();
}

#[test]
fn no_name_changes_what_a_script_runs() {
    let name = r#"-a 'b" $(touch hacked) `touch hacked`; *"#;
    let sandbox = servers(
        RAILS,
        &format!(
            "workload #\"{name}\"# {{ all-reduce size=\"1MiB\"; }}; emit simai file=#\"{name}\"#"
        ),
    );
    sandbox.topoc("build").ok();
    let stand_in = "echo \"all passes finished at time: $(wc -c < \"$6\")\"";
    let bytes = sandbox.read(&format!("build/{name}")).len();
    let script = sandbox.list("build").into_iter().find(|file| file.ends_with(".sh")).unwrap();
    assert_eq!(
        run(&sandbox, &format!("build/{script}"), &[FINISH, stand_in].concat()).ok().stdout,
        format!("{bytes}\n")
    );
    assert_eq!(sandbox.shell("find . -name hacked").ok().stdout, "");
}

#[test]
fn a_case_is_whole_wherever_it_is_moved_and_outdated_without_its_workload() {
    let sandbox = with_steps("all-reduce size=\"1MiB\"");
    sandbox.topoc("build").ok();
    for name in ["simai.conf", "ns3.conf"] {
        assert!(!sandbox.read(&format!("build/{name}")).replace("b/s", "").contains('/'));
    }
    assert_eq!(sandbox.list("build").iter().filter(|name| name.ends_with(".et")).count(), 2);
    sandbox.write("old.kdl", sandbox.read("cluster.kdl"));
    sandbox.write("cluster.kdl", servers(RAILS, "").read("cluster.kdl"));
    sandbox.topoc("build --check").exits(1).says("run-simai.sh is outdated");
    sandbox.topoc("diff old.kdl cluster.kdl --exit-code").exits(1).prints("workload w");
}

#[test]
fn analytical_steps_that_would_change_each_others_times_run_apart() {
    let files = |steps: &str, part: &str| {
        let sandbox = with_steps(steps);
        sandbox.topoc("build --emit astra-analytical").ok();
        let names =
            [format!("network{part}.yml"), format!("system{part}.json"), format!("trace{part}.et")];
        (
            names.map(|name| std::fs::read(sandbox.path(&format!("build/astra-{name}"))).unwrap()),
            sandbox,
        )
    };
    let [large, small] = ["all-reduce size=\"1GiB\"", "all-to-all size=\"4KiB\" group=2"];
    let both = format!("{large}; {small}");
    assert_eq!(files(&both, "").0, files(large, "").0);
    let (second, sandbox) = files(&both, "-2");
    assert_eq!(second, files(small, "").0);
    let stand_in = "for rank in $(seq 0 15); do echo \"sys[$rank] finished, $(wc -c < traces/workload.0.et) cycles\"; done";
    let total = files(large, "").0[2].len() + second[2].len();
    assert_eq!(run(&sandbox, "build/run-astra.sh", stand_in).ok().stdout, format!("{total}\n"));
}
