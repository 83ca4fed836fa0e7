//! Automatic sizing against published clusters.

use serde_json::{Value, json};

use crate::support::results::tiers;
use crate::support::{Sandbox, example};

fn sized(ports: u32, hosts: u32, fabric: &str) -> Value {
    let sandbox = Sandbox::with(&format!(
        r#"accelerator a; switch sw ports={ports} speed="400Gbps"
        system s {{ accelerators a count=8; scale-up switched speed="1Tbps"; nics count=8 speed="400Gbps"; }}
        cluster c {{ hosts s count={hosts}; fabric f clos {{ {fabric} }}; }}"#
    ));
    let run = sandbox.topoc("show --format json").ok();
    assert_eq!(run.stderr, "");
    tiers(&run.json())
}

const TWO_TIERS: &str = "rails 8; tier leaf switch=sw; tier spine switch=sw";

#[test]
fn superpod_h100_and_b200() {
    for (nodes, leaves, spines, uplinks) in [
        (31, 8, 4, 256),
        (63, 16, 8, 512),
        (64, 16, 8, 512),
        (95, 24, 16, 768),
        (127, 32, 16, 1024),
        (128, 32, 16, 1024),
        (256, 64, 32, 2048),
    ] {
        assert_eq!(sized(64, nodes, TWO_TIERS), json!([[leaves, spines], [nodes * 8, uplinks]]));
    }
    for (nodes, switches) in
        [(512, [128, 128, 64]), (1024, [256, 256, 128]), (2048, [512, 512, 256])]
    {
        let fabric = format!("{TWO_TIERS} group=4; tier core switch=sw");
        assert_eq!(sized(64, nodes, &fabric), json!([switches, vec![nodes * 8; 3]]));
    }
}

#[test]
fn superpod_b300() {
    for (nodes, leaves, spines) in
        [(72, 8, 4), (144, 16, 8), (288, 32, 18), (576, 64, 36), (1296, 144, 72)]
    {
        assert_eq!(sized(144, nodes, TWO_TIERS), json!([[leaves, spines], [nodes * 8, nodes * 8]]));
    }
}

#[test]
fn the_fat_trees_of_the_deepseek_comparison() {
    let two = "tier leaf switch=sw; tier spine switch=sw";
    assert_eq!(sized(64, 256, two), json!([[64, 32], [2048, 2048]]));
    assert_eq!(
        sized(64, 2048, &format!("planes 8 by=nic; {two}")),
        json!([[512, 256], [16384, 16384]])
    );
    let three = format!("{two} group=32; tier core switch=sw");
    assert_eq!(sized(64, 8192, &three), json!([[2048, 2048, 1024], [65536, 65536, 65536]]));
}

#[test]
fn oversubscription_and_spares_size_the_leaf() {
    // 48 down and 16 up fill 64 ports at 3:1; 4 spares leave room for only 40, in whole hosts.
    let fabric = |leaf: &str| format!("tier leaf switch=sw {leaf}; tier spine switch=sw");
    assert_eq!(sized(64, 24, &fabric("oversubscription=3")), json!([[4, 1], [192, 64]]));
    assert_eq!(sized(64, 20, &fabric("oversubscription=3 spare=4")), json!([[4, 1], [160, 56]]));
}

#[test]
fn mixed_hosts_slots_standby_and_a_second_fabric() {
    let summary = Sandbox::with(&example("mixed")).summary();
    let totals = ["hosts", "accelerators", "standby_hosts", "empty_slots"]
        .map(|key| summary[key].as_u64().unwrap());
    assert_eq!(totals, [62 + 4, 62 * 8, 2, 2]);
    assert_eq!(tiers(&summary), json!([[16, 8], [62 * 8, 16 * 24]]));
    assert_eq!(summary["fabrics"][1]["tiers"][0]["links"], 62 * 2 + 4 * 4);
}
