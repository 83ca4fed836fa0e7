//! Declarations of language version 1 keep their meaning. The figures are worked out from the
//! rules, and may never change.

use serde_json::{Value, json};

use crate::support::Sandbox;

fn links_by_tier(sandbox: &Sandbox) -> Value {
    let summary = sandbox.summary();
    let links = |fabric: &Value| {
        fabric["tiers"].as_array().unwrap().iter().map(|tier| tier["links"].clone()).collect()
    };
    summary["fabrics"].as_array().unwrap().iter().map(|fabric| -> Value { links(fabric) }).collect()
}

#[test]
fn clos_fabrics_hosts_and_faults() {
    let sandbox = Sandbox::with(include_str!("../fixtures/language-v1-clos.kdl"));
    assert_eq!(links_by_tier(&sandbox), json!([[30 * 8, 32 * 2 * 2, 8 * 4], [30 * 2]]));
    sandbox.topoc("build").ok().says("remove 16 cables and slow 8");
    // 120 GPUs in 15 domains, under 32 leaves, 8 spines and 4 cores.
    assert!(sandbox.read("build/topology.txt").starts_with("179 8 15 44 "));
    assert!(sandbox.read("build/cables.csv").contains("spare2,mlx5_3/2,,leaf24,"));
    sandbox.topoc("bind --launcher srun").ok().prints("--ntasks-per-node=4");
}

#[test]
fn other_fabrics_and_the_catalog() {
    let sandbox = Sandbox::with(include_str!("../fixtures/language-v1-graphs.kdl"));
    assert_eq!(
        links_by_tier(&sandbox),
        json!([[64, 64, 64], [32, 3 + 3 + 1, 3 * 2], [64 + 2], [2 * 56, 2 * 64]])
    );
    let row = sandbox.topoc("systems p-512 --format json").ok().json();
    assert_eq!(
        [&row["topology"], &row["hosts"], &row["parallel_containers"]],
        [&json!("4x8x8"), &json!(64), &json!(2)]
    );
}
