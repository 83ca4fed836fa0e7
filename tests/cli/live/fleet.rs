//! Many hosts at once: each counts once, none is forgotten, and the verdict goes to Prometheus.

use serde_json::json;

use super::fixture_with;
use crate::support::Sandbox;
use crate::support::hosts::Machine;

const FOUR_HOSTS: &str = "system s { cpu cores=4; nics count=2 speed=\"400Gbps\"; }
    cluster c { hosts s names=\"gpu[1-4]\"; fabric f clos { tier leaf down=8; }; }";

/// With a snapshot of each of gpu1 to gpu3 in `saved`. A port of gpu3 is down.
fn three_saved() -> Sandbox {
    let sandbox = Sandbox::with(FOUR_HOSTS);
    for (host, state) in [("gpu1", "active"), ("gpu2", "active"), ("gpu3", "down")] {
        let snapshot = fixture_with(&[
            ("/hosts/0/name", json!(host)),
            ("/hardware/0/nics/1/ports/0/state", json!(state)),
        ]);
        sandbox.write(&format!("saved/{host}.json"), snapshot.to_string());
    }
    sandbox
}

#[test]
fn snapshots_are_judged_as_one_run() {
    let sandbox = three_saved();
    sandbox
        .topoc("verify --snapshot saved")
        .fails_only(&["nic-ports"])
        .prints("] gpu3:")
        .prints("3 hosts");
    sandbox
        .topoc("verify --snapshot saved/gpu1.json --snapshot saved/gpu2.json")
        .ok()
        .prints("2 hosts");
    sandbox.write("saved/again.json", sandbox.read("saved/gpu1.json"));
    sandbox.topoc("verify --snapshot saved").exits(2).says("are both of the host `gpu1`");
    sandbox
        .write("saved/again.json", sandbox.read("saved/gpu1.json").replace("gpu1", "gpu1.example"));
    sandbox.topoc("verify --snapshot saved").exits(2).says("observe::same-host");
}

#[test]
fn each_expected_host_must_be_seen() {
    let sandbox = three_saved();
    let verify = |hosts| {
        sandbox.topoc(&format!(
            "verify --snapshot saved/gpu1.json --snapshot saved/gpu2.json --hosts {hosts}"
        ))
    };
    verify("gpu[1-2]").ok();
    verify("gpu[1-2,4]").fails_only(&["absent-hosts"]).prints("] gpu4:");
    verify("all").fails_only(&["absent-hosts"]).prints("] gpu[3-4]:");
    let two_systems = FOUR_HOSTS.replace("names=\"gpu[1-4]\"", "names=gpu1; hosts t names=store");
    sandbox.write("cluster.kdl", two_systems + "\nsystem t { nics count=2 speed=\"400Gbps\"; }");
    verify("gpu[1-2]").fails_only(&["absent-hosts"]).prints("] gpu2: expected, but not checked");
    sandbox.write("cluster.kdl", FOUR_HOSTS.replace("names=\"gpu[1-4]\"", "count=4"));
    verify("all").fails_only(&["absent-hosts"]).prints("2 hosts that the cluster has");
}

#[test]
fn copies_of_one_dump_are_not_many_hosts() {
    let dump = |name: &str, board: &str| {
        let about = format!(
            r#"<info name="HostName" value="{name}"/><info name="DMIProductUUID" value="{board}"/>"#
        );
        let package = "<object type=\"Package\"";
        Machine::new(1, 4, vec![]).xml().replace(package, &format!("{about}{package}"))
    };
    let sandbox = Sandbox::with("system s { cpu cores=4; }");
    let verify = |first: String, second: String| {
        sandbox
            .write("dumps/a.xml", first)
            .write("dumps/b.xml", second)
            .topoc("verify --hwloc-xml dumps")
    };
    verify(dump("gpu1", "1"), dump("gpu2", "2")).ok().prints("2 hosts");
    verify(dump("gpu1", "1"), dump("gpu1", "1")).exits(2).says("observe::same-host");
    verify(dump("localhost", "1"), dump("localhost", "2")).ok().prints("2 hosts");
}

#[test]
fn prometheus_gets_the_verdict_and_each_device_at_fault() {
    let sandbox = three_saved();
    sandbox
        .topoc("verify --snapshot saved --format prometheus")
        .exits(1)
        .prints("\ntopoc_verify_ok 0\n")
        .prints("\ntopoc_verify_hosts{state=\"left_out\"} 1\n")
        .prints("{status=\"fail\",code=\"verify::nic-ports\",host=\"gpu3\",device=\"mlx5_1\"} 1\n");
    sandbox
        .topoc("verify --snapshot saved/gpu1.json --format prometheus")
        .ok()
        .prints("\ntopoc_verify_ok 1\n");
}
