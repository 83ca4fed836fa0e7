//! Faults that a check could overlook, and advice that could do harm.

use crate::support::planted::{self, DUAL_PLANE, LEAF, POD, findings, planned_wiring, pod};
use crate::support::wiring::{Wiring, socket, wire};
use crate::support::{Run, Sandbox};

fn verify(sandbox: &Sandbox, wiring: &Wiring, flags: &str) -> Run {
    sandbox.write("dump", wiring.topology_file()).topoc(&format!("verify {flags} --cabling dump"))
}

fn append(sandbox: &Sandbox, text: &str) {
    sandbox.write("cluster.kdl", sandbox.read("cluster.kdl") + text);
}

#[test]
fn a_plane_without_a_dump_fails_unless_it_is_left_out_or_accepted() {
    let sandbox = Sandbox::with(POD);
    let mut wiring = planned_wiring(&sandbox, DUAL_PLANE);
    wiring.0.retain(|wire| wire.plane == 1);
    verify(&sandbox, &wiring, DUAL_PLANE).exits(1).prints("no dump shows plane 0");
    verify(&sandbox, &wiring, &format!("{DUAL_PLANE} --plane 1")).ok().prints("512 of 512");
    verify(&sandbox, &wiring, &format!("{DUAL_PLANE} --plane 2")).exits(2);
    append(&sandbox, "\naccept \"cabling::no-dump\" on=\"ib-p0\" reason=\"not built yet\"");
    verify(&sandbox, &wiring, DUAL_PLANE).ok().prints("512 accepted");
}

/// Four line chips with two hosts each, under four spine chips.
fn director() -> Wiring {
    let chip = |board: char, nth: u32| format!("MF0;core1:CS8500/{board}{nth:02}/U1");
    let mut wiring = Wiring(Vec::new());
    for line in 1..=4 {
        for port in 1..=2 {
            let nic = format!("n{} mlx5_0", 2 * line + port - 2);
            wiring.0.push(wire((&nic, 1), (&chip('L', line), port), "4xHDR"));
        }
        for spine in 1..=4 {
            wiring.0.push(wire((&chip('L', line), 2 + spine), (&chip('S', spine), line), "4xHDR"));
        }
    }
    wiring
}

#[test]
fn a_director_that_loses_spine_boards_fails_as_chips_or_as_one_switch_and_differs() {
    let whole = director();
    let mut broken = whole.clone();
    for board in ["S02", "S03", "S04"] {
        broken.unplug(&format!("MF0;core1:CS8500/{board}"));
    }
    let sandbox = Sandbox::new();
    let as_chips = sandbox.write("whole", whole.topology_file()).topoc("import cabling whole").ok();
    let as_one = r#"system node { nics count=1 speed="200Gbps"; }
        cluster c { hosts node names="n[1-8]"; fabric ib clos { tier leaf down=8; }; }"#;
    for declaration in [&as_chips.stdout, as_one] {
        sandbox.write("cluster.kdl", declaration);
        verify(&sandbox, &whole, "").ok();
        verify(&sandbox, &broken, "").exits(1).prints("core1");
    }
    sandbox.topoc("diff whole dump --exit-code").exits(1).prints("S03");
}

#[test]
fn a_chained_leaf_that_is_cut_off_fails_with_its_hosts() {
    let (sandbox, regular) = pod();
    let mut wiring = regular.clone();
    wiring.add(socket("annex", 9), socket(LEAF, 70));
    for host in 1..=8 {
        wiring.add(socket(&format!("old{host} mlx5_0"), 1), socket("annex", host));
    }
    let draft = sandbox.write("dump", wiring.topology_file()).topoc("import cabling dump").ok();
    sandbox.write("cluster.kdl", &draft.stdout);
    verify(&sandbox, &wiring, "").ok().prints("521 of 521");
    verify(&sandbox, &regular, "")
        .exits(1)
        .prints("annex")
        .prints("512 of 521 cables as planned, 9 wrong");
}

#[test]
fn an_accept_that_has_partly_outlived_its_fault_warns_of_that_part() {
    let (sandbox, mut wiring) = pod();
    append(
        &sandbox,
        "\naccept \"cabling::missing\" on=\"gpu[01-04]\" only=absent reason=\"drained\"",
    );
    wiring.unplug("gpu04");
    verify(&sandbox, &wiring, "")
        .ok()
        .prints("unused-accept")
        .prints("matches nothing on gpu[01-03]");
    for host in ["gpu01", "gpu02", "gpu03"] {
        wiring.unplug(host);
    }
    assert!(!verify(&sandbox, &wiring, "").ok().stdout.contains("warning"));
}

#[test]
fn the_counts_are_those_of_the_findings() {
    let (sandbox, mut wiring) = pod();
    wiring.at("gpu20 mlx5_5", 1).speed = "4xEDR";
    wiring.unplug("gpu07");
    wiring.add(socket("ufm1 mlx5_0", 1), socket(LEAF, 70));
    let verdict = planted::verdict(&sandbox, &wiring, "", Wiring::topology_file);
    assert_eq!([&verdict["cables"]["wrong"], &verdict["unplanned_at_fault"]], [1 + 8, 1]);
    verify(&sandbox, &wiring, "").prints("503 of 512 cables as planned, 9 wrong, and 1 at fault");
}

#[test]
fn no_remedy_names_a_port_that_holds_a_working_cable() {
    for seed in 0..8 {
        let (sandbox, mut wiring) = pod();
        wiring.shuffle_ports(seed);
        let nic = "gpu03 mlx5_0";
        wiring.at(nic, 1).ends[1] = socket("ib-leaf-p0-b0-s0-r1", 70);
        // Another cable has the port that the plan gives this one.
        let planned = socket(LEAF, 3);
        if !wiring.0.iter().any(|wire| wire.ends.contains(&planned)) {
            wiring.at("gpu04 mlx5_0", 1).ends[1] = planned;
        }
        let run = verify(&sandbox, &wiring, "--format json");
        assert_eq!(findings(&run.json())[0], "fail wrong-rail");
        assert_eq!(run.json()["findings"][0]["moves"][0]["to"], format!("a free port of {LEAF}"));
    }
}

#[test]
fn what_is_printed_can_be_appended_to_a_last_line_without_its_newline() {
    for ending in ["", " // the end"] {
        let (sandbox, mut wiring) = pod();
        wiring.unplug("gpu07");
        append(&sandbox, ending);
        append(&sandbox, &verify(&sandbox, &wiring, "--print accept").stdout);
        verify(&sandbox, &wiring, "").ok().prints("8 accepted");
    }
}

#[test]
fn the_accepts_of_two_swaps_that_share_a_pair_of_switches_cover_both() {
    let (sandbox, mut wiring) = pod();
    let [second, third] = [1, 2].map(|rail| format!("ib-leaf-p0-b0-s0-r{rail}"));
    wiring.swap((LEAF, 17), (&second, 21));
    wiring.swap((&second, 25), (&third, 17));
    append(&sandbox, &verify(&sandbox, &wiring, "--print accept").stdout);
    verify(&sandbox, &wiring, "").ok().prints("4 accepted");
}

#[test]
fn an_accepted_stray_cable_hides_no_uplink_that_is_lost_later() {
    let other_leaf = "ib-leaf-p0-b0-s0-r1";
    for (settings, far, dead) in
        [(DUAL_PLANE, "ib-spine-p1-b0-0", "none"), ("", other_leaf, "ib-spine-p0-b0-3")]
    {
        let sandbox = Sandbox::with(POD);
        let mut wiring = planned_wiring(&sandbox, settings);
        wiring.add(socket(LEAF, 70), socket(far, 70));
        wiring.unplug(dead);
        append(&sandbox, &verify(&sandbox, &wiring, &format!("{settings} --print accept")).stdout);
        verify(&sandbox, &wiring, settings).ok();
        wiring.pull(LEAF, 17);
        verify(&sandbox, &wiring, settings).exits(1).prints("ib-spine-p0-b0-0");
    }
}

#[test]
fn a_warning_in_the_newer_dump_does_not_let_the_older_hide_a_fault() {
    let (sandbox, mut wiring) = pod();
    sandbox.write("monday", wiring.topology_file());
    wiring.pull(LEAF, 20);
    sandbox.write("tuesday", format!("ibwarn: [1] recv failed\n{}", wiring.topology_file()));
    sandbox.topoc("verify --cabling monday tuesday").exits(2).says("different cables");
}

#[test]
fn a_cable_that_only_one_of_its_ends_lists_is_unknown_whichever_that_is() {
    let file = |far: &str, ports: &[u32]| {
        let neighbour = |port: &u32| {
            serde_json::json!({ format!("swp{port}"): {
                "chassis": { far: { "id": { "type": "mac", "value": far } } },
                "port": { "id": { "type": "ifname", "value": format!("swp{port}") } },
            }})
        };
        serde_json::json!({ "lldp": { "interface": Vec::from_iter(ports.iter().map(neighbour)) } })
    };
    for (of_leaf, of_spine) in [(&[2, 3][..], &[2][..]), (&[2], &[2, 3])] {
        let sandbox = Sandbox::with(
            r#"system node { nics count=1 speed="100Gbps"; }
            cluster c { hosts node names=n1; fabric f clos { tier leaf down=1; tier spine count=1 links=2; }; }
            naming switches="{tier}""#,
        );
        sandbox.write("lldp/leaf.json", file("spine", of_leaf).to_string());
        sandbox.write("lldp/spine.json", file("leaf", of_spine).to_string());
        let run =
            sandbox.topoc("verify --cabling lldp").prints("1 cable in the LLDP file of one end");
        run.prints("leaf swp3 - spine swp3").prints("1 of 3 cables as planned, 2 unknown");
    }
}

#[test]
fn an_absent_switch_that_is_declared_as_a_fault_is_not_printed_again() {
    let (sandbox, mut wiring) = pod();
    wiring.unplug("ib-spine-p0-b0-2");
    append(&sandbox, &verify(&sandbox, &wiring, "--print fault").prints("remove").stdout);
    assert_eq!(verify(&sandbox, &wiring, "--print fault").ok().stdout.trim(), "");
}
