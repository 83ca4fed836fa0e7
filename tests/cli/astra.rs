//! ASTRA-sim's inputs.

use serde_json::{Value, json};

use crate::support::link_list::LinkList;
use crate::support::{Sandbox, example};

fn servers(hosts: u32, fabric: &str) -> Sandbox {
    Sandbox::with(&format!(
        r#"accelerator a simai=H100 memory-bandwidth="3350GB/s"
        system s {{ accelerators a count=4; scale-up switched speed="2880Gbps" latency="25ns"; nics count=4 speed="400Gbps"; }}
        cluster c {{ hosts s count={hosts}; fabric f clos latency="500ns" {{ {fabric} }}; }}"#
    ))
}

/// The items of the four lists of the network file, in order.
fn network(sandbox: &Sandbox) -> String {
    sandbox.topoc("build --emit astra-analytical,astra-ns3").ok();
    let text = sandbox.read("build/astra-network.yml");
    text.lines().filter_map(|line| line.trim().strip_prefix("- ")).collect::<Vec<_>>().join(" ")
}

fn file(sandbox: &Sandbox, name: &str) -> Value {
    sandbox.read_json(&format!("build/{name}"))
}

#[test]
fn physical_and_logical_dimensions_come_from_one_source() {
    let sandbox = servers(2, "tier leaf down=8");
    // 2880 and 400 Gb/s, over 8 bits and 2^30 bytes.
    assert_eq!(network(&sandbox), "Switch Switch 4 2 335.2761 46.56613 25.0 500.0");
    assert_eq!(file(&sandbox, "ns3-logical.json"), json!({"logical-dims": ["4", "2"]}));
    for (name, all_to_all) in [("astra-system.json", "direct1"), ("ns3-system.json", "direct")] {
        let system = file(&sandbox, name);
        assert_eq!(system["all-to-all-implementation"], json!([all_to_all, all_to_all]));
        assert_eq!([&system["local-mem-bw"], &system["preferred-dataset-splits"]], [3350, 4]);
    }
    LinkList::ns3(&sandbox.read("build/ns3-topology.txt"))
        .check_rate_maps(&sandbox.read("build/ns3-rates.conf"));
}

#[test]
fn a_spine_doubles_the_latency_and_carries_its_share_of_the_rate() {
    let fabric = "tier leaf down=8; tier spine count=4";
    let whole = servers(6, fabric);
    assert_eq!(network(&whole), "Switch Switch 4 6 335.2761 23.28306 25.0 1000.0");
    assert_eq!(file(&whole, "ns3-logical.json"), json!({"logical-dims": ["4", "2", "3"]}));
    assert_eq!(network(&servers(5, fabric)), "Switch Switch 4 5 335.2761 23.28306 25.0 1000.0");
    assert_eq!(network(&servers(1, fabric)), "Switch 4 335.2761 25.0", "no dimension of 1");
}

#[test]
fn a_torus_is_rings_and_a_missing_wrap_is_stated() {
    let sandbox = Sandbox::with("use \"std/tpu\"; cluster c { hosts v5e slice=\"8x16\"; }");
    assert_eq!(network(&sandbox), "Ring Ring 8 16 41.90952 41.90952 1000.0 1000.0");
    let notes =
        sandbox.topoc("build --emit astra-analytical").ok().says("axis x does not wrap").stderr;
    assert!(!notes.contains("axis y"));
}

#[test]
fn a_rail_only_network_is_routable_in_ns3() {
    let run = servers(2, "rails 4; tier leaf down=2").topoc("build --emit astra-ns3 -o -").ok();
    assert!(LinkList::ns3(&run.says("forwarding switch").stdout).is_routable());
}

#[test]
fn mixed_hosts_and_a_chosen_fabric() {
    let run = Sandbox::with(&example("mixed"))
        .topoc("build --emit astra-ns3 --option fabric=storage -o -")
        .ok();
    assert_eq!(LinkList::ns3(&run.stdout).endpoints, 62 * 8 + 4);
}

#[test]
fn without_scale_up_links_rails_meet_at_the_spine() {
    let sandbox = servers(2, "rails 4; tier leaf down=2; tier spine count=1 speed=\"100Gbps\"");
    sandbox.write("cluster.kdl", sandbox.read("cluster.kdl").replace("scale-up", "/-scale-up"));
    // Four uplinks of 100 Gb/s for eight GPUs.
    assert_eq!(network(&sandbox), "Switch 8 5.820766 1000.0");
}

#[test]
fn a_fault_sets_the_pace_of_its_dimension_and_names_who_is_cut_off() {
    let with_fault = |fault: &str| {
        let sandbox = servers(4, "tier leaf down=8; tier spine count=8");
        sandbox
            .write("cluster.kdl", format!("{}\nfault {{ {fault}; }}", sandbox.read("cluster.kdl")));
        sandbox
    };
    let slow = with_fault("degrade host1-acc2 f-leaf-p0-b0-s0-r0 speed=\"100Gbps\"");
    assert_eq!(network(&slow), "Switch Switch 4 4 335.2761 11.64153 25.0 1000.0");
    let dead = with_fault("remove host1-acc2 f-leaf-p0-b0-s0-r0");
    // Four GPUs share the three NICs that are left.
    assert_eq!(network(&dead), "Switch Switch 4 4 335.2761 34.9246 25.0 1000.0");
    dead.topoc("build --emit astra-analytical").ok().says("cut off host1-acc2");
}

#[test]
fn reduction_never_divides_by_zero_and_ns3_keeps_its_own_thresholds() {
    let sandbox = Sandbox::with(
        "system s { nics count=1 speed=\"200G\"; }; cluster c { hosts s count=2; fabric f clos { tier t down=2; }; }",
    );
    network(&sandbox);
    for name in ["astra-system.json", "ns3-system.json"] {
        assert!(file(&sandbox, name)["local-mem-bw"].as_u64().unwrap() >= 1_000_000);
    }
    assert_eq!(file(&sandbox, "ns3-system.json")["active-chunks-per-dimension"], 4);
    assert_eq!(
        sandbox.read("build/ns3-rates.conf"),
        "KMAX_MAP 1 200000000000 2400\nKMIN_MAP 1 200000000000 600\nPMAX_MAP 1 200000000000 0.2\n"
    );
}
