//! `diff` of two snapshots.

use serde_json::json;

use super::{VERSION_1, VERSION_2, fixture_with};
use crate::support::Sandbox;

#[test]
fn a_changed_fact_is_named_and_one_that_was_not_seen_is_no_change() {
    let sandbox = Sandbox::new();
    let mut later = fixture_with(&[
        ("/hardware/0/nics/1/ports/0/state", json!("down")),
        ("/hosts/0/ranks/1/cpus", json!("0")),
    ]);
    let (lost, host) = (
        later["hardware"][0]["nics"].as_array_mut().unwrap().remove(0),
        later["hosts"][0]["name"].clone(),
    );
    sandbox.write("old", VERSION_2).write("new", later.to_string());
    let drift = sandbox.topoc("diff old new --format json --exit-code").exits(1).json();
    let changes = drift["changes"].as_array().unwrap();
    assert_eq!(changes.len(), 3, "{drift:#}");
    assert!(
        changes[0]["subject"]
            .as_str()
            .unwrap()
            .ends_with(&format!("NIC {}", lost["pci"].as_str().unwrap()))
            && changes[0]["new"].is_null()
    );
    assert_eq!([&changes[1]["old"], &changes[1]["new"]], ["active", "down"]);
    assert_eq!(changes[2]["subject"], format!("{}: rank 1 CPUs", host.as_str().unwrap()));

    let blind = fixture_with(&[("/hardware/0/nics/1/ports", json!([]))]);
    sandbox
        .write("new", blind.to_string())
        .topoc("diff old new --exit-code")
        .ok()
        .prints("only one snapshot saw it: port 1");
    sandbox
        .write("first", VERSION_1)
        .topoc("diff first first --exit-code")
        .ok()
        .prints("nothing changed");
}

#[test]
fn a_gpu_that_has_fallen_ill_is_a_change() {
    let ailments = json!([{"lasting": "memory is beyond repair"}]);
    let later = fixture_with(&[("/hardware/0/accelerators/1/ailments", ailments)]);
    let sandbox = Sandbox::new();
    sandbox.write("old", VERSION_2).write("new", later.to_string());
    sandbox.topoc("diff old new --exit-code").exits(1).prints("memory is beyond repair");
}
