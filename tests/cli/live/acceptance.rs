//! `accept`, and the reason for draining a node.

use serde_json::json;

use super::{fixture_with, verify_job, verify_machine};
use crate::support::hosts::{Card, Machine};
use crate::support::{Run, Sandbox, example};

fn with_dead_port(accept: &str, flags: &str) -> Run {
    let job = fixture_with(&[("/hardware/0/nics/1/ports/0/state", json!("down"))]);
    verify_job(&(example("placement") + accept), &job, flags)
}

#[test]
fn an_accepted_finding_is_shown_and_counted_but_does_not_fail() {
    let accept =
        |more: &str| format!("accept \"verify::nic-ports\" {more} reason=\"cable ordered\"");
    with_dead_port(&accept("on=\"gpu[01-02]\""), "--strict --no-placement")
        .ok()
        .finds("accepted", &["nic-ports"])
        .prints("reason: cable ordered")
        .prints("1 accepted");
    with_dead_port(&accept("on=gpu02"), "").fails_only(&["nic-ports"]).finds("warning", &[]);
    with_dead_port(&accept("only=unknown"), "").fails_only(&["nic-ports"]);
}

#[test]
fn one_that_matches_nothing_warns_and_a_misspelt_one_is_refused() {
    with_dead_port("accept \"verify::memory\" reason=old", "").finds("warning", &["unused-accept"]);
    for (node, text) in [
        ("accept \"verify::memroy\" reason=x", "did you mean `verify::memory`"),
        ("accept \"nic-ports\" reason=x", "did you mean `verify::nic-ports`"),
        ("accept \"verify::memory\"", "reason"),
    ] {
        Sandbox::with(&format!("system s\n{node}")).topoc("check").exits(1).says(text);
    }
}

#[test]
fn the_reason_is_one_line_and_there_is_none_for_a_sound_host() {
    let reason =
        "topoc: [verify::nic-ports] a port of NIC 1 (mlx5_1, 0000:91:00.0) is down: no link\n";
    assert_eq!(with_dead_port("", "--reason --no-placement").exits(1).stdout, reason);
    assert_eq!(verify_job(&example("placement"), &fixture_with(&[]), "--reason").ok().stdout, "");
}

#[test]
fn what_an_accepted_failure_keeps_quiet_is_unknown() {
    let job = fixture_with(&[("/hardware/0/accelerators/1/driver", json!({"failed": "lost"}))]);
    let declared = example("placement") + "accept \"verify::accelerator-health\" reason=\"away\"";
    verify_job(&example("placement"), &job, "")
        .fails_only(&["accelerator-health"])
        .finds("unknown", &[]);
    verify_job(&declared, &job, "--strict")
        .exits(1)
        .finds("unknown", &["scale-up", "visible-accelerators"]);
}

#[test]
fn an_accept_covers_one_device_or_those_that_it_names() {
    let verify = |dead: &[usize], accepts: &[&str]| {
        let card = |n: usize| Card {
            facts: vec![("Port1State", if dead.contains(&n) { "1" } else { "4" })],
            ..Card::infiniband(n, 0x10 + n as u8, 0)
        };
        let node = |more| format!("accept \"verify::nic-ports\" {more} reason=known\n");
        let declared = "system s { nics count=4 names=\"mlx5_[0-3]\"; }\n".to_owned();
        let declared = declared + &String::from_iter(accepts.iter().map(node));
        verify_machine(&declared, &Machine::new(1, 2, (0..4).map(card).collect()))
    };
    verify(&[1], &[""]).ok();
    verify(&[1, 2], &[""]).fails_only(&["nic-ports"]).prints("covers one device");
    for device in ["mlx5_1", "\"1\"", "\"0000:11:00.0\"", "\"mlx5_[0-1]\"", "\"0-1\""] {
        let accept = format!("device={device}");
        verify(&[1], &[&accept]).ok();
        verify(&[2], &[&accept]).fails_only(&["nic-ports"]);
        verify(&[1, 2], &[&accept]).fails_only(&["nic-ports"]);
        verify(&[1, 2], &[&accept, ""]).ok();
        verify(&[1, 2, 3], &[&accept, ""]).fails_only(&["nic-ports"]);
    }
    verify(&[], &["device=mlx5_1"]).ok().finds("warning", &["unused-accept"]);
    Sandbox::with("system s\naccept \"verify::memory\" device=mlx5_1 reason=x")
        .topoc("check")
        .exits(1)
        .says("names no accelerator or NIC");
}

#[test]
fn a_number_means_one_group_and_a_second_dead_port_of_a_nic_counts() {
    let dead = |n: usize| Card {
        facts: vec![("Port1State", "1"), ("Port2State", "1")],
        ..Card::infiniband(n, 0x10 + n as u8, 0)
    };
    let machine = Machine::new(1, 2, vec![dead(0), dead(1)]);
    let verify = |nics: &str, device: &str| {
        let accept = format!("accept \"verify::nic-ports\" {device} reason=known");
        verify_machine(&format!("system s {{ {nics}; }}\n{accept}"), &machine)
    };
    let two_groups = "nics count=1 names=mlx5_0; nics storage count=1 names=mlx5_1";
    verify(two_groups, "device=\"0\"").fails_only(&["nic-ports"]).prints("storage NIC 0");
    verify(two_groups, "device=\"0,mlx5_1\"").ok();
    let two_ports = "nics count=1 ports=2 names=mlx5_0";
    verify(two_ports, "").fails_only(&["nic-ports"]).prints("on 2 ports");
    verify(two_ports, "device=mlx5_0").ok();
}

#[test]
fn either_end_of_a_link_may_be_the_accepted_one() {
    let job = fixture_with(&[("/hardware/0/links/edges/0/speed", json!(1000))]);
    for gpu in 0..2 {
        let accept = format!("accept \"verify::scale-up\" device=\"{gpu}\" reason=known");
        verify_job(&(example("placement") + &accept), &job, "").ok().prints("accepted");
    }
}
