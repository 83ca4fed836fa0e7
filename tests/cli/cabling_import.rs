//! `import cabling` on untidy fabrics.

use crate::support::Sandbox;
use crate::support::planted::{POD, SINGLE, findings, planned_wiring, rules_of};
use crate::support::random::seeds;
use crate::support::wiring::{Wire, Wiring, socket, wire};

/// 24 hosts of one NIC under three leaves and four spines.
const PLAIN: &str = r#"
    system node { nics count=1 speed="200Gbps"; }
    cluster lab { hosts node names="n[01-24]"; fabric ib clos { tier leaf down=8; tier spine count=4; }; }
    naming switches="{tier}{number+1}""#;

fn wiring_of(declaration: &str) -> Wiring {
    planned_wiring(&Sandbox::with(declaration), SINGLE)
}

/// The draft, and the findings once its `accept` nodes are deleted.
fn import(dump: &str) -> (String, Vec<String>) {
    let sandbox = Sandbox::new();
    let draft = sandbox.write("dump", dump).topoc("import cabling dump").ok().stdout;
    assert!(
        !sandbox
            .write("cluster.kdl", &draft)
            .topoc("verify --cabling dump")
            .ok()
            .stdout
            .contains("warning")
    );
    sandbox.write("cluster.kdl", rules_of(&draft));
    let mut found = findings(&sandbox.topoc("verify --format json --cabling dump").json());
    found.dedup();
    (draft, found)
}

#[track_caller]
fn check(wiring: &Wiring, lines: &[&str], expected: &[&str]) {
    let (draft, mut found) = import(&wiring.topology_file());
    found.retain(|finding| finding != "warning other-port");
    assert!(lines.iter().all(|line| draft.contains(line)), "{draft}");
    assert_eq!(found, expected, "{draft}");
}

#[test]
fn a_whole_fabric_gives_its_rules_names_and_ports_and_nothing_to_accept() {
    let naming = "\nnaming tier=leaf switches=\"su{block+1}-r{rail}\"\nnaming tier=spine switches=\"sp{number+1:02}\"";
    let (draft, found) = import(
        &wiring_of(&(POD.replace("down=16", "down=16 first-uplink=41") + naming)).topology_file(),
    );
    for line in [
        "names=\"gpu[01-32]\"",
        "rails 8",
        "down=16 first-uplink=41",
        "count=4 links=4",
        "\"su{block+1}-r{rail}\"",
        "\"sp{number+1:02}\"",
        "\"mlx5_[0-7]\"",
    ] {
        assert!(draft.contains(line), "{line}: {draft}");
    }
    assert!(found.is_empty() && !draft.contains("accept"), "{draft}");
}

#[test]
fn a_half_empty_leaf_has_slots_and_a_host_that_is_off_is_missing() {
    let mut wiring = wiring_of(PLAIN);
    ["n04", "n13", "n14", "n15", "n16"].iter().for_each(|host| wiring.unplug(host));
    check(
        &wiring,
        &["n[01-12]\"\n    slots count=4\n", "implied by the numbering: n04\n", "on=\"n04\""],
        &["fail missing"],
    );
}

#[test]
fn a_leaf_without_hosts_is_a_block_of_slots() {
    let mut wiring = wiring_of(PLAIN);
    (17..=24).for_each(|host| wiring.unplug(&format!("n{host}")));
    check(&wiring, &["slots count=8", "\"leaf{number+1}\""], &[]);
}

#[test]
fn a_dead_switch_stays_in_the_rules_under_its_name() {
    let mut wiring = wiring_of(PLAIN);
    wiring.unplug("spine3");
    check(&wiring, &["count=4", "on=\"spine3\" only=absent"], &["fail missing"]);
    let mut wiring = wiring_of(POD);
    wiring.unplug("ib-leaf-p0-b1-s0-r5");
    check(&wiring, &["rails 8", "on=\"ib-leaf-p0-b1-s0-r5\" only=absent"], &["fail missing"]);
}

#[test]
fn generations_are_kinds_and_one_slow_cable_is_not() {
    let mut wiring = wiring_of(PLAIN);
    for host in (13..=24).chain([2]) {
        wiring.at(&format!("n{host:02} mlx5_0"), 1).speed = "4xEDR";
    }
    check(
        &wiring,
        &[
            "hosts node names=\"n[01-12]\"",
            "hosts node2 names=\"n[13-24]\"",
            "node2 { nics count=1 speed=\"100Gbps\"",
        ],
        &["fail slow"],
    );
}

#[test]
fn the_uplinks_of_an_older_generation_are_a_rule_and_not_slow() {
    let mut wiring = wiring_of(PLAIN);
    let is_old = |wire: &&mut Wire| wire.ends.iter().any(|end| end.0 == "leaf3");
    wiring.0.iter_mut().filter(is_old).for_each(|wire| wire.speed = "4xEDR");
    check(&wiring, &["pod pod_a count=2", "pod pod_b"], &[]);
}

#[test]
fn storage_leaves_with_one_cable_to_each_spine_are_not_miswired() {
    let mut wiring = wiring_of(&POD.replace("gpu[01-32]", "gpu[01-16]"));
    for leaf in 0..2 {
        let name = format!("store{leaf}");
        for spine in 0..4 {
            wiring.add(
                socket(&name, 21 + spine),
                socket(&format!("ib-spine-p0-b0-{spine}"), 71 + leaf),
            );
        }
        for host in 1..=6 {
            wiring.add(socket(&format!("oss{host} mlx5_{leaf}"), 1), socket(&name, host));
        }
    }
    check(&wiring, &["names=\"oss[1-6]\""], &[]);
}

#[test]
fn a_host_that_only_other_hosts_lead_to_is_left_out_of_a_graph() {
    let mut wiring = Wiring(Vec::new());
    let wire = |nic: &str, switch: &str, port| wire((nic, 1), (switch, port), "4xHDR");
    for host in 1..=4 {
        wiring.0.push(wire(&format!("n{host} mlx5_0"), "s0", host));
    }
    for link in 0..3 {
        wiring.0.push(wire(&format!("x{link} mlx5_0"), &format!("s{link}"), 8));
        wiring.0.push(wire(&format!("x{link} mlx5_1"), &format!("s{}", link + 1), 9));
    }
    wiring.0.push(wire("y mlx5_0", "s3", 1));
    let (draft, _) = import(&wiring.topology_file());
    assert!(draft.contains("names=\"n[1-4]"), "{draft}");
}

#[test]
fn storage_and_management_hosts_do_not_bend_the_rails() {
    let mut wiring = wiring_of(POD);
    wiring.add(socket("ufm1 mlx5_0", 1), socket("ib-spine-p0-b0-1", 70));
    for spine in 0..4 {
        wiring.add(
            socket("storage-leaf", 20 + spine),
            socket(&format!("ib-spine-p0-b0-{spine}"), 71),
        );
        wiring.add(socket(&format!("oss{spine} mlx5_0"), 1), socket("storage-leaf", 1 + spine));
    }
    let lines = [
        "rails 8",
        "count=4 links=4",
        r#"link "oss[0-3]" "storage-leaf""#,
        r#"link "ufm1" "ib-spine-p0-b0-1""#,
        r#"link "storage-leaf" "ib-spine-p0-b0-[0-3]""#,
    ];
    check(&wiring, &lines, &[]);
}

#[test]
fn a_manager_on_a_core_is_no_leaf() {
    let mut wiring = wiring_of("use \"std/clusters/fat-tree\" k=8");
    wiring.add(socket("ufm1 mlx5_0", 1), socket("backend-core-p0-b0-3", 9));
    check(&wiring, &["group=4 count=4", "count=16 stripes=4", "link \"ufm1\""], &[]);
}

#[test]
fn two_port_nics_give_sides_or_planes_and_cables_within_a_tier_are_links() {
    for (settings, lines) in [
        ("--set ports=2", &["rails 8"][..]),
        ("--set ports=2 --set planes=2", &["rails 8", "planes 2 by=port"]),
    ] {
        let mut wiring = planned_wiring(&Sandbox::with(POD), settings);
        for (name, port) in wiring.0.iter_mut().map(|wire| &mut wire.ends[0]) {
            if let Some((host, nic)) = name.clone().split_once(" mlx5_") {
                let nic: u32 = nic.parse().unwrap();
                (*name, *port) = (format!("{host} mlx5_{}", nic / 2), nic % 2 + 1);
            }
        }
        wiring.add(socket("ib-spine-p0-b0-0", 79), socket("ib-spine-p0-b0-1", 79));
        check(
            &wiring,
            &[lines, &["count=8 ports=2", "link \"ib-spine-p0-b0-0\" \"ib-spine-p0-b0-1\""]]
                .concat(),
            &[],
        );
    }
}

#[test]
fn switches_and_hosts_without_names_go_by_their_guids() {
    let wiring = wiring_of(PLAIN);
    let dump = wiring.switches().iter().fold(wiring.topology_file(), |dump, name| {
        dump.replace(name, "Quantum Mellanox Technologies")
    });
    let (draft, found) = import(&dump);
    assert!(draft.contains("tier=spine names=\"S-00") && found.is_empty(), "{draft}");
    let dump = (1..=24).fold(dump, |dump, host| {
        dump.replace(&format!("n{host:02} mlx5_0"), "MT4123 ConnectX6 Mellanox Technologies")
    });
    let (draft, found) = import(&dump);
    assert!(
        draft.contains("names=\"H-00") && draft.contains("down=8") && found.is_empty(),
        "{draft}"
    );
}

#[test]
fn a_dragonfly_is_listed_compactly() {
    let wiring = wiring_of(
        r#"system node { nics count=1 speed="200Gbps"; }
        cluster fly { hosts node count=80; fabric net dragonfly groups=5 switches=4 down=4 global-links=2; }"#,
    );
    check(&wiring, &["fabric ib graph", "No rule fits"], &[]);
    assert!(import(&wiring.topology_file()).0.matches("link ").count() <= 2 * 20);
}

#[test]
fn names_from_a_dump_stay_text() {
    let dump = wiring_of(PLAIN)
        .topology_file()
        .replace("leaf2", "a\\b{ ${x} }\u{2028}fault")
        .replace("n05 ", "n[5]; ")
        .replace("spine1", "n01");
    let (draft, found) = import(&dump);
    assert!(
        !draft.contains("${") && !draft.contains('\u{2028}') && draft.contains("down=8"),
        "{draft}"
    );
    assert!(!found.contains(&"fail missing".to_owned()), "{draft}");
}

#[test]
fn any_connected_network_gets_a_draft_that_verifies() {
    for seed in seeds(40) {
        let mut random = oorandom::Rand32::new(seed);
        let (switches, mut ports) = (random.rand_range(1..9), 0);
        let mut wiring = Wiring(Vec::new());
        let mut join = |lower: String, upper: u32, is_slow: bool| {
            ports += 1;
            let lower = socket(&lower, if lower.contains(' ') { 1 } else { ports });
            wiring.0.push(Wire {
                ends: [lower, socket(&format!("s{upper}"), ports + 100)],
                speed: if is_slow { "4xEDR" } else { "4xHDR" },
                plane: 0,
            });
        };
        for switch in (1..switches).flat_map(|switch| vec![switch; 1 + seed as usize % 3]) {
            join(format!("s{switch}"), random.rand_range(0..switch), random.rand_range(0..9) == 0);
        }
        for host in 0..random.rand_range(1..20) {
            for nic in 0..random.rand_range(1..2 + seed as u32 % 4) {
                join(
                    format!("n{host} mlx5_{nic}"),
                    random.rand_range(switches / 2..switches),
                    random.rand_range(0..9) == 0,
                );
            }
        }
        println!("seed {seed}");
        import(&wiring.topology_file());
    }
}

#[test]
fn storage_leaves_stay_in_their_planes_and_the_planes_stay_planes() {
    let two_planes =
        PLAIN.replace("count=1", "count=2").replace("clos {", "clos { planes 2 by=nic;");
    // The spines 1 to 4 are those of the first plane.
    for spines in [[&[5, 6, 7, 8][..], &[5, 6, 7, 8]], [&[1, 2], &[5, 6]]] {
        let mut wiring = wiring_of(&two_planes);
        for (nic, spines) in (0..).zip(spines) {
            let leaf = format!("store{nic}");
            for host in 1..=4 {
                wiring.add(socket(&format!("oss{host} mlx5_{nic}"), 1), socket(&leaf, host));
            }
            for spine in spines {
                wiring.add(socket(&leaf, 10 + spine), socket(&format!("spine{spine}"), 10 + nic));
            }
        }
        check(&wiring, &["planes 2 by=nic", "switches other names=\"store[0-1]\""], &[]);
    }
}
