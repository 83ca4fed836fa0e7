//! The tree view.

use serde_json::{Value, json};

use crate::support::results::levels;
use crate::support::{Sandbox, example};

fn tree(declaration: &str) -> Value {
    Sandbox::with(declaration).topoc("tree --format json").ok().json()
}

fn cables(tree: &Value) -> u64 {
    let groups = tree["levels"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|level| level["groups"].as_array().unwrap());
    groups
        .flat_map(|group| group["edges"].as_array().unwrap())
        .map(|edge| edge["cables"].as_u64().unwrap())
        .sum()
}

#[test]
fn a_clos_fabric_splits_by_block_and_host() {
    let tree = tree(&example("starter"));
    assert_eq!((&*levels(&tree), cables(&tree)), ("1 cluster, 2 leaf, 64 host", 3 * 512));
    // Rank 267 is GPU 3 of host 33. It meets 7 GPUs over NVLink, and 31 on its rail's leaf.
    let rank = &tree["ranks"][267];
    assert_eq!([&rank["colours"], &rank["keys"]], [&json!([0, 1, 33]), &json!([267, 11, 3])]);
    assert_eq!(rank["neighbours"].as_array().unwrap().len(), 7 + 31);
    assert_eq!(
        [&rank["neighbours"][0], &rank["weights"][0], &rank["weights"][1]],
        [259, 400, 3600]
    );
    Sandbox::with(&example("starter"))
        .topoc("tree")
        .ok()
        .prints("leaves out")
        .prints("the 8 rails");
}

#[test]
fn a_torus_is_halved_down_to_hosts_of_two_by_two() {
    let tree = tree("use \"std/tpu\"; cluster c { hosts v5p slice=\"4x4x4\"; }");
    assert_eq!(
        (&*levels(&tree), cables(&tree)),
        ("1 cluster, 2 box-4x4x2, 4 box-4x2x2, 8 box-2x2x2, 16 host", 192)
    );
    assert_eq!(
        tree["levels"][0]["groups"][0]["edges"],
        json!([{"from": 1, "to": 0, "cables": 32, "gbps": 32 * 720}])
    );
    assert_eq!(tree["levels"][4]["groups"][5]["edges"].as_array().unwrap().len(), 4, "a square");
    for (rank, entry) in tree["ranks"].as_array().unwrap().iter().enumerate() {
        let neighbours = entry["neighbours"].as_array().unwrap();
        let knows_us = |peer: &Value| {
            tree["ranks"][peer.as_u64().unwrap() as usize]["neighbours"]
                .as_array()
                .unwrap()
                .contains(&json!(rank))
        };
        assert!(neighbours.len() == 6 && neighbours.iter().all(knows_us));
    }
}

#[test]
fn graphs_and_numa_domains_are_grouped_by_distance() {
    assert_eq!(levels(&tree(&example("graph"))), "1 cluster, 2 within-2, 4 host");
    let host = r#"accelerator a
        system s {
            cpu numa=4 cores=8; numa-distances "10,12,32,32" "12,10,32,32" "32,32,10,12" "32,32,12,10"
            accelerators a count=8 numa="3,3,1,1,0,0,2,2"; scale-up ring speed="1Gbps"
        }
        cluster c { hosts s count=1; }"#;
    let tree = tree(host);
    assert_eq!(levels(&tree), "1 cluster, 1 host, 2 numa-within-12, 4 numa");
    assert_eq!(
        tree["ranks"][6]["colours"],
        json!([0, 0, 0, 3]),
        "NUMA 2 is beside rank 0's NUMA 3"
    );
}
