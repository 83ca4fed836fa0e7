//! Pods, and the fabrics that continue theirs.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use crate::support::planted::{self, findings, planned_wiring};
use crate::support::results::levels;
use crate::support::wiring::Wiring;
use crate::support::{Sandbox, compile, example};

const PARTS: &str = r#"accelerator g; switch sw ports=16 speed="400G"
    system s { accelerators g count=2; scale-up switched speed="1Tbps" latency="25ns"; nics count=2 speed="400G"; }"#;

fn cluster(body: &str) -> Sandbox {
    Sandbox::with(&format!("{PARTS}\ncluster c {{ {body} }}"))
}

/// Pods of 8 hosts, on 4 leaves and 4 spines.
fn pods(count: u32, above: &str) -> Sandbox {
    let tiers = "rails 2; tier leaf switch=sw down=4; tier spine switch=sw count=4";
    cluster(&format!(
        "pod p count={count} {{ hosts s count=8; fabric f clos latency=\"1us\" {{ {tiers}; }}; }}; {above}"
    ))
}

/// The cables of a tier between each two devices.
fn cables(sandbox: &Sandbox, tier: &str) -> BTreeMap<[String; 2], u32> {
    let (plan, mut cables) =
        (sandbox.topoc("build --emit cables -o -").ok().stdout, BTreeMap::new());
    for cells in
        plan.lines().map(|row| row.split(',').collect::<Vec<_>>()).filter(|cells| cells[1] == tier)
    {
        *cables.entry([cells[2].to_owned(), cells[5].to_owned()]).or_default() += 1;
    }
    cables
}

#[test]
fn equal_pods_are_their_plain_clos_form() {
    for (splits, spine, above) in [
        ("rails 2", "count=4", "tier core switch=sw"),
        ("planes 2 by=nic", "switch=sw", "tier core switch=sw"),
        ("rails 2", "count=4", "tier core count=8 stripes=2"),
        ("rails 2", "count=2 links=2", "tier core count=4 links=2"),
        ("rails 1", "count=4", "tier middle switch=sw group=2; tier core switch=sw"),
    ] {
        let leaf = format!("{splits}; tier leaf switch=sw down=4");
        let blocks = if splits == "rails 1" { 4 } else { 2 };
        let in_pods = cluster(&format!(
            "pod p count=6 {{ hosts s count=8; fabric f clos {{ {leaf}; tier spine {spine}; }}; }}; fabric f clos {{ {above}; }}"
        ));
        let plain = cluster(&format!(
            "hosts s count=48; fabric f clos {{ {leaf}; tier spine group={blocks} {spine}; {above}; }}"
        ));
        // Switches are matched by their tier, plane and order.
        let graph = |sandbox: &Sandbox| {
            let design = compile(&sandbox.read("cluster.kdl"));
            let topology = design.topology("f").unwrap();
            let mut devices: Vec<_> = topology.devices().collect();
            devices.sort_by_key(|&id| {
                (topology.tier(id), topology.default_name(id).contains("-p1-b"))
            });
            let number =
                |end: topoc::PortId| devices.iter().position(|&id| id == end.device).unwrap();
            let mut cables: Vec<_> =
                topology.cables().map(|cable| (cable.ends.map(number), cable.rate)).collect();
            cables.sort();
            cables
        };
        assert!(graph(&in_pods) == graph(&plain), "{splits}; {spine}; {above}");
    }
}

#[test]
fn unlike_pods_are_totalled_and_given_one_by_one() {
    let text =
        example("two-generations").replace("core switch=qm9700", "core switch=qm9700 count=41");
    let sandbox = Sandbox::with(&format!(
        "{text}require \"compute.spine.switches == 82 && hopper.compute.spine.switches == 32\"\n\
         require \"cluster.pods == 3 && blackwell.hosts == 144\""
    ));
    sandbox
        .topoc("check")
        .ok()
        .says("hopper0 has 24 links to some core switches, and 25 to others")
        .says("count=64 would");
    let summary = sandbox.summary();
    assert_eq!(
        summary["pods"][0],
        json!({"name": "hopper", "count": 2, "hosts": 128, "accelerators": 1024})
    );
    let fabric = &summary["fabrics"][0];
    assert_eq!([&fabric["tiers"][2]["links"], &fabric["tiers"][2]["ports_used"]], [82 * 32, 64]);
    assert_eq!([&fabric["pods"][1]["rails"], &fabric["pods"][1]["tiers"][0]["switches"]], [4, 32]);
    let mut loads = BTreeMap::<String, u32>::new();
    cables(&sandbox, "core")
        .into_iter()
        .for_each(|([_, core], count)| *loads.entry(core).or_default() += count);
    assert_eq!(Vec::from_iter(loads.into_values()), [64; 41]);
    let hosts = cables(&sandbox, "leaf");
    assert!(hosts.contains_key(&["h129", "compute-hopper1-leaf-p0-b0-s0-r0"].map(String::from)));
    assert!(
        hosts.contains_key(
            &["rack2-tray01", "compute-blackwell-leaf-p0-b1-s0-r3"].map(String::from)
        )
    );
}

#[test]
fn a_dragonfly_joins_every_two_pods_from_different_spines() {
    let sandbox = pods(
        4,
        "fabric f dragonfly global-links=4 { link f-p0-spine-p0-b0-0 f-p3-spine-p0-b0-1; }",
    );
    assert_eq!(cables(&sandbox, "extra").len(), 1);
    let global = cables(&sandbox, "global");
    let mut by_pair = BTreeMap::<_, BTreeSet<_>>::new();
    for [a, b] in global.keys() {
        by_pair.entry([&a[..4], &b[..4]]).or_default().extend([a, b]);
    }
    assert_eq!((global.len(), by_pair.len()), (6 * 4, 6));
    assert!(by_pair.values().all(|spines| spines.len() == 2 * 4));
    pods(4, "fabric f dragonfly global-links=2")
        .topoc("check")
        .ok()
        .says("design::uneven")
        .says("a multiple of 4");
}

#[test]
fn pods_without_a_common_switch_are_named() {
    let pod_body = "hosts s count=1; fabric f clos { tier leaf down=2; }";
    let sandbox = cluster(&format!(
        "pod p count=3 {{ {pod_body}; }}; fabric f clos {{ tier core count=5; }}"
    ));
    sandbox.topoc("check").exits(1).says("p0 and p1 have no core switch in common");
}

#[test]
fn a_fabric_that_nothing_continues_needs_paths_only_within_a_pod() {
    let apart = pods(3, "");
    let fabric = apart.fabric();
    assert_eq!(
        json!([fabric["pieces"], fabric["diameter"], fabric["pods"][0]["diameter"]]),
        json!([3, null, 4])
    );
    pods(3, "fault { remove f-p1-spine-p0-b0-0; }").topoc("check").ok();
    pods(3, "fault { remove f-p1-leaf-p0-b1-s0-r0; remove f-p1-leaf-p0-b1-s0-r1; }")
        .topoc("check")
        .exits(1)
        .says("host8-acc0 has no path to host12");
    let run = "build --emit simai --collective all-reduce --size 1MiB";
    apart.topoc(run).exits(1).says("spans pods");
    apart.topoc(&format!("{run} --group 16")).ok().says("joins the pods");
    let multislice = Sandbox::new().topoc("build std/clusters/tpu-multislice --emit astra-ns3");
    multislice.ok().says("holds fabric `dcn`");
}

#[test]
fn a_pod_is_a_level_of_the_tree_of_every_fabric() {
    let tree = |sandbox: &Sandbox| sandbox.topoc("tree --format json").ok().json();
    let grouped = pods(4, "fabric f clos { tier middle count=4 group=2; tier core count=4; }");
    assert_eq!(levels(&tree(&grouped)), "1 cluster, 2 middle, 4 pod, 8 leaf, 32 host");
    let joined = cluster(
        "pod p count=2 { hosts s count=4; }; fabric f clos { tier leaf down=4; tier spine count=1; }",
    );
    assert_eq!(levels(&tree(&joined)), "1 cluster, 2 pod, 4 leaf, 8 host");
    grouped
        .topoc("build --emit slurm-topology -o -")
        .ok()
        .prints("SwitchName=pod-3 Switches=leaf-[6-7]");
}

#[test]
fn site_names_and_random_faults_count_through_the_pods() {
    let removed = |fault: &str| {
        let sandbox =
            pods(2, &format!("fabric f clos {{ tier core count=4; }}; fault {{ {fault}; }}"));
        let naming = "\nnaming tier=leaf switches=\"hall{pod+1}-leaf{number}\"";
        sandbox.write("cluster.kdl", sandbox.read("cluster.kdl") + naming);
        sandbox.fabric()["cables_removed"].take()
    };
    assert_eq!(removed("remove hall2-leaf7 f-p1-spine-p0-b0-3"), 1);
    // Two of the eight spines, each with four cables down and four up.
    assert_eq!(removed("remove switches=0.25 tier=spine"), 2 * 8);
}

#[test]
fn a_further_pod_moves_no_cable_and_diff_sees_inside_a_pod() {
    let above = "fabric f clos { tier core switch=sw count=4; }";
    let sandbox = pods(3, above);
    sandbox.write("old.kdl", pods(2, above).read("cluster.kdl"));
    let diff = sandbox.topoc("diff old.kdl cluster.kdl").ok().prints("pods p").stdout;
    let cables = sandbox.topoc("diff old.kdl cluster.kdl --format json").ok().json();
    for tier in [0, 1, 2].map(|nth| &cables["cables"][nth]) {
        assert_eq!([&tier["kept"], &tier["added"]], [32, 16], "{diff}");
    }
    sandbox.write("cluster.kdl", sandbox.read("old.kdl").replace("count=4;", "count=4 spare=1;"));
    sandbox.topoc("diff old.kdl cluster.kdl --exit-code").exits(1).prints("f in pod p spine");
}

#[test]
fn the_cabling_check_finds_a_swap_between_two_pods() {
    for above in ["clos { tier core count=4; }", "dragonfly global-links=4"] {
        let sandbox = pods(3, &format!("fabric f {above}"));
        let mut wiring = planned_wiring(&sandbox, "");
        let verdict = |wiring: &Wiring| {
            let mut renamed = wiring.clone();
            renamed.rename_switches(1);
            findings(&planted::verdict(&sandbox, &renamed, "", Wiring::topology_file))
        };
        assert_eq!(verdict(&wiring), [""; 0]);
        wiring.swap(("host1 mlx5_0", 1), ("host9 mlx5_0", 1));
        assert_eq!(verdict(&wiring), ["fail swapped"]);
    }
}

#[test]
fn a_further_cell_moves_no_cable_until_the_ports_run_out() {
    let cells = |count| pods(count, "fabric f dragonfly global-links=8");
    let fabric = cells(3).fabric();
    // A spine has 12 ports left, and each other pod takes 2.
    assert_eq!([&fabric["max_hosts"], &fabric["max_hosts_without_moving_a_cable"]], [7 * 8, 7 * 8]);
    cells(8).topoc("check").exits(1).says("at most 7 pods fit, or global-links=6 would");
}

#[test]
fn uplinks_that_are_kept_for_further_pods_take_ports_and_carry_nothing() {
    let sandbox = pods(2, "fabric f dragonfly global-links=8");
    let text = sandbox.read("cluster.kdl").replace("count=4;", "count=4 uplinks=8;");
    let spine = &sandbox.write("cluster.kdl", &text).fabric()["tiers"][1];
    assert_eq!(json!([spine["ports_used"], spine["oversubscription"]]), json!([4 + 8, 2.0]));
    sandbox.write("cluster.kdl", text.replace("uplinks=8", "uplinks=8 oversubscription=1"));
    sandbox.topoc("check").exits(1).says("needs 4 uplinks: raise `global-links=`");
}

#[test]
fn links_inside_and_between_pods_take_different_ports() {
    let pod_body = "hosts s count=4; fabric f clos { tier leaf switch=sw down=4; link f-leaf-p0-b0-s0-r0 f-leaf-p0-b1-s0-r0; }";
    let sandbox = cluster(&format!(
        "pod a {{ {pod_body}; }}; pod b {{ {pod_body}; }}
        fabric f clos {{ tier core count=2; link f-a-leaf-p0-b0-s0-r0 f-b-leaf-p0-b0-s0-r0 count=2; }}"
    ));
    let plan = sandbox.topoc("build --emit cables -o -").ok().stdout;
    let ports = plan
        .lines()
        .filter_map(|row| row.split_once(",f-a-leaf-p0-b0-s0-r0,")?.1.split(',').next());
    assert_eq!(BTreeSet::from_iter(ports).len(), 4 + 4 + 1 + 2);
    assert_eq!(sandbox.fabric()["tiers"][0]["ports_used"], 4 + 4 + 1 + 2);
}

#[test]
fn a_slip_in_the_name_of_a_fabric_is_noticed() {
    let other = "pod q { hosts s count=2; fabric ff clos { tier leaf down=4; }; }";
    let continued = pods(2, &format!("{other}; fabric f clos {{ tier core count=4; }}"));
    continued.topoc("check").ok().says("nothing joins pod `q`").says("name it `f`");
    pods(2, "fabric ff clos { tier core down=32; }")
        .topoc("check")
        .exits(1)
        .says("name it `f` to continue");
}
