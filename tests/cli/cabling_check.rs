//! `verify --cabling`, on dumps that the tests write. The system suite has the real tools write them.

use serde_json::{Value, json};

use crate::support::planted::{self, findings, planned_wiring, pod};
use crate::support::wiring::{Wiring, socket};
use crate::support::{Sandbox, example};

const NONE: [&str; 0] = [];

const FAT_TREE: &str = r#"
    system server { nics count=1 speed="200Gbps"; }
    cluster tree {
        hosts server count=128
        fabric ib clos {
            tier edge down=4
            tier agg group=4 count=4
            tier core count=16 stripes=4
        }
    }"#;

fn check(sandbox: &Sandbox, wiring: &Wiring, arguments: &str) -> Value {
    planted::verdict(sandbox, wiring, arguments, Wiring::topology_file)
}

#[test]
fn each_planted_fault_is_found_and_nothing_else() {
    planted::find_each(|_, piece| piece.topology_file());
}

#[test]
fn a_swap_says_which_plug_goes_where_in_the_sites_names() {
    let (sandbox, mut wiring) = pod();
    wiring.swap(("gpu03 mlx5_1", 1), ("gpu05 mlx5_2", 1));
    let dump =
        wiring.topology_file().replace("\"ib-leaf-p0-b0-s0-r1\"", "\"MF0;rack7:MQM8700/U1\"");
    sandbox.write("dump", dump);
    (sandbox.topoc("verify --cabling dump --all").exits(1))
        .prints("gpu03 mlx5_1 is on rail 2, not rail 1")
        .prints("move the cable of gpu03 mlx5_1 from ib-leaf-p0-b0-s0-r2 port 5 to rack7 port 3")
        .prints("move the cable of gpu05 mlx5_2 from rack7 port 3 to ib-leaf-p0-b0-s0-r2 port 5")
        .prints("rack7 is ib-leaf-p0-b0-s0-r1")
        .prints("FAILED: 510 of 512 cables as planned, 2 wrong");
}

#[test]
fn a_fat_tree_is_recognized_whatever_its_names_and_ports_and_so_is_a_swap_in_it() {
    let sandbox = Sandbox::with(FAT_TREE);
    let planned = planned_wiring(&sandbox, "");
    for seed in 0..24 {
        let (mut wiring, mut random) = (planned.clone(), oorandom::Rand32::new(seed));
        // Each tier has 128 cables. Two that share no device, in different pods, are swapped.
        let first = (seed % 3 * 128 + u64::from(random.rand_range(0..64))) as usize;
        let [a, b] = [first, (first + 64) ^ 5].map(|nth| planned.0[nth].ends[0].clone());
        let expected: &[&str] = if seed < 4 { &[] } else { &["fail swapped"] };
        if !expected.is_empty() {
            wiring.swap((&a.0, a.1), (&b.0, b.1));
        }
        wiring.rename_switches(seed);
        assert_eq!(findings(&check(&sandbox, &wiring, "")), expected, "seed {seed}");
        wiring.shuffle_ports(seed);
        let expected = [expected, &["warning other-port"]].concat();
        assert_eq!(findings(&check(&sandbox, &wiring, "")), expected, "seed {seed}, other ports");
    }
}

#[test]
fn two_fabrics_with_standby_hosts_are_checked_together_or_apart() {
    let naming = r#"
        naming fabric=compute interfaces="mlx5_[0-7]"
        naming fabric=storage system=trainer interfaces="mlx5_[8-9]"
        naming fabric=storage system=fileserver interfaces="mlx5_[0-3]""#;
    let sandbox =
        Sandbox::with(&example("mixed").replace("count=4 speed=\"200", "count=4 speed=\"400"));
    let mut wiring = planned_wiring(&sandbox, "");
    assert_eq!(findings(&check(&sandbox, &wiring, "")), NONE);
    sandbox.write("cluster.kdl", sandbox.read("cluster.kdl") + naming);
    assert_eq!(findings(&check(&sandbox, &wiring, "--fabric storage")), NONE);
    wiring.unplug("storage");
    assert_eq!(findings(&check(&sandbox, &wiring, "--fabric compute --strict")), NONE);
    assert_eq!(findings(&check(&sandbox, &wiring, "")), ["fail no-dump"]);
    wiring.unplug("spare2 mlx5_4");
    assert_eq!(findings(&check(&sandbox, &wiring, "--fabric compute")), ["fail missing"]);
}

#[test]
fn what_real_fabrics_add_raises_no_alarm() {
    let (sandbox, mut wiring) = pod();
    wiring.add(socket("sharp mlx5_0", 1), socket("ib-spine-p0-b0-0", 81));
    wiring.add(socket("ufm1 mlx5_0", 1), socket("ib-spine-p0-b0-1", 70));
    let mut dump =
        wiring.topology_file().replace("sharp mlx5_0", "Mellanox Technologies Aggregation Node");
    for switch in wiring.switches() {
        dump = dump.replace(&switch, "Quantum Mellanox Technologies");
    }
    // The compute NICs of a DGX H100 are not numbered in a row, and hosts may add their domain.
    for (nic, device) in [0, 3, 4, 5, 6, 9, 10, 11].iter().enumerate() {
        dump = dump.replace(&format!(" mlx5_{nic}\""), &format!(".example.org  hca_{device}\""));
    }
    sandbox
        .write("dump", format!("\u{feff}{}", dump.replace('\n', " \r\n\r\n").replace('\t', "  ")));
    sandbox
        .topoc("verify --strict --ignore ufm[1-2] --cabling dump dump")
        .ok()
        .prints("512 of 512");
    sandbox.topoc("verify --ignore gpu01 --cabling dump").exits(2).says("is in the plan");
}

#[test]
fn an_adapter_without_a_description_is_unknown_and_a_misnamed_leaf_is_one_finding() {
    let (sandbox, wiring) = pod();
    let run = |dump: String| {
        findings(&sandbox.write("dump", dump).topoc("verify --format json --cabling dump").json())
    };
    let dump = wiring.topology_file();
    assert_eq!(
        run(dump.replace("gpu09 mlx5_2", "MT4123 ConnectX6 Mellanox Technologies")),
        ["unknown unseen"]
    );
    assert_eq!(run(dump.replace("gpu09 mlx5_2", "login1 mlx5_2")), ["fail wrong-device"]);
    let exchanged =
        dump.replace("b0-s0-r1", "@").replace("b0-s0-r2", "b0-s0-r1").replace('@', "b0-s0-r2");
    assert_eq!(run(exchanged), ["fail switch-name"]);
    sandbox.write("dump", dump.replace("gpu", "node"));
    sandbox.topoc("verify --cabling dump").exits(2).says("cabling::names").says("`node01`");
}

#[test]
fn a_dump_that_is_cut_anywhere_or_foreign_is_an_error_with_its_line() {
    let (sandbox, mut wiring) = pod();
    wiring.0.truncate(2);
    wiring.0[1].ends[1] = socket(&wiring.0[0].ends[1].0, 2);
    let dump = wiring.topology_file();
    for end in (0..dump.len() - 1).rev().step_by(3) {
        let lines = dump[..end].lines().count().max(1);
        sandbox
            .write("cut", &dump[..end])
            .topoc("verify --cabling cut")
            .exits(2)
            .says(&format!("cut:{lines}: "));
    }
    for (text, error) in [
        ("# ports\n\nCA 8 1 0x07 4x SDR - SW 3 2 0x01 ( 'a' - 'b\n", "other:3: `CA 8 1"),
        ("{\n\"lldp\": {\n\"interface\": [", "other:3: the JSON is cut off"),
        ("{\n\"schema\": 1}", "other:2: this JSON is not a list of LLDP neighbours"),
        (
            "{\"lldp\": {\"interface\": {\n\"eth1\": {\"via\": \"LLDP\"}}}}",
            "other:2: the neighbour on `eth1`",
        ),
    ] {
        sandbox.write("other", text).topoc("verify --cabling other").exits(2).says(error);
    }
    sandbox.write("deep", "{\"a\":".repeat(100_000)).topoc("verify --cabling deep").exits(2);
}

/// `lldpcli -f json`, where a host sends its MAC as the port's id.
fn lldp_file(neighbours: &[[String; 3]]) -> String {
    let interface = |[local, name, port]: &[String; 3]| {
        let id = match port.starts_with("swp") {
            true => json!({"type": "ifname", "value": port}),
            false => json!({"type": "mac", "value": "02:00:00:00:00:01"}),
        };
        let chassis =
            json!({format!("{name}.example.org"): {"id": {"type": "local", "value": name}}});
        json!({local: {"via": "LLDP", "chassis": chassis, "port": {"id": id, "descr": port}}})
    };
    json!({"lldp": {"interface": neighbours.iter().map(interface).collect::<Vec<_>>()}}).to_string()
}

fn check_lldp(sandbox: &Sandbox, wiring: &Wiring, writes: impl Fn(&str) -> bool) -> Value {
    let mut command = "verify --format json --cabling".to_owned();
    for (device, mut neighbours) in wiring.neighbours().into_iter().filter(|file| writes(&file.0)) {
        neighbours.push(["eth0", "oob", "swp1"].map(str::to_owned));
        sandbox.write(&format!("{device}.json"), lldp_file(&neighbours));
        command += &format!(" {device}.json");
    }
    sandbox.topoc(&command).json()
}

#[test]
fn lldp_files_cover_only_the_cables_of_their_writers() {
    let (sandbox, mut wiring) = pod();
    let is_host = |device: &str| device.starts_with("gpu");
    wiring.rename_switches(1);
    let tally = |right, unknown| json!({"planned": 512, "right": right, "wrong": 0, "unknown": unknown, "accepted": 0});
    let everything = check_lldp(&sandbox, &wiring, |_| true);
    assert_eq!(everything["cables"], tally(512, 0), "{everything:#}");
    assert_eq!(
        everything["findings"][0]["message"],
        "the speed of 512 cables is unknown: LLDP does not report it"
    );
    assert_eq!(check_lldp(&sandbox, &wiring, |device| !is_host(device))["cables"], tally(512, 0));
    assert_eq!(check_lldp(&sandbox, &wiring, is_host)["cables"], tally(256, 256));
    // Any eight switches would fit one host.
    assert_eq!(check_lldp(&sandbox, &wiring, |device| device == "gpu01")["cables"], tally(0, 512));

    wiring.swap(("gpu03 mlx5_1", 1), ("gpu03 mlx5_2", 1));
    wiring.unplug("gpu09 mlx5_0");
    let expected = ["fail swapped", "fail missing", "unknown unseen"];
    assert_eq!(findings(&check_lldp(&sandbox, &wiring, |_| true)), expected);
    assert_eq!(findings(&check_lldp(&sandbox, &wiring, is_host))[..3], expected);
}

#[test]
fn a_dragonfly_is_recognized_and_a_fabric_without_nics_is_refused() {
    let sandbox = Sandbox::with(
        r#"system node { nics count=1 speed="200Gbps"; }
        cluster fly { hosts node count=80; fabric net dragonfly groups=5 switches=4 down=4 global-links=2; }"#,
    );
    let mut wiring = planned_wiring(&sandbox, "");
    wiring.swap(("host1 mlx5_0", 1), ("host70 mlx5_0", 1));
    wiring.rename_switches(3);
    assert_eq!(findings(&check(&sandbox, &wiring, "")), ["fail swapped"]);
    sandbox.write("cluster.kdl", example("graph"));
    sandbox.topoc("verify --cabling 0.dump").exits(2).says("dumps show only NICs");
}

#[test]
fn a_swapped_cable_that_is_also_slow_is_reported_as_both_and_counted_once() {
    let (sandbox, mut wiring) = pod();
    wiring.swap(("gpu03 mlx5_1", 1), ("gpu05 mlx5_2", 1));
    wiring.at("gpu03 mlx5_1", 1).speed = "4xEDR";
    let verdict = check(&sandbox, &wiring, "");
    assert_eq!(findings(&verdict), ["fail swapped", "fail slow"]);
    assert_eq!(verdict["cables"]["wrong"], 2);
}

#[test]
fn one_plane_of_unnamed_nics_is_not_matched_by_a_guess() {
    let sandbox = Sandbox::with(
        r#"system node { nics count=8 speed="200Gbps"; }
        cluster pod { hosts node count=8; fabric ib clos { planes 8 by=nic; tier leaf down=8; }; }"#,
    );
    let mut wiring = planned_wiring(&sandbox, "");
    wiring.0.retain(|wire| wire.plane == 1);
    // The second compute NIC of a DGX H100.
    sandbox.write("dump", wiring.topology_file().replace("mlx5_1", "mlx5_3"));
    sandbox.topoc("verify --cabling dump").exits(2).says("`mlx5_3`").says("naming interfaces=");
}

#[test]
fn a_misnamed_lldp_file_is_refused_and_a_like_host_of_another_block_is_not() {
    let (sandbox, wiring) = pod();
    let is_of_either = |device: &str| device == "gpu01" || device.starts_with("ib-leaf-p0-b1");
    assert_eq!(check_lldp(&sandbox, &wiring, is_of_either)["ok"], true);

    type Rename = fn(usize, &str) -> String;
    let renames: [Rename; 3] = [
        |_, device| format!("{device}_lldp"),
        |nth, _| format!("10.0.0.{nth}"),
        |_, device| device.replace("ib-spine-p0-b0-2", "other"),
    ];
    for (folder, rename) in renames.into_iter().enumerate() {
        for (nth, (device, neighbours)) in wiring.neighbours().into_iter().enumerate() {
            sandbox
                .write(&format!("{folder}/{}.json", rename(nth, &device)), lldp_file(&neighbours));
        }
        for command in ["verify --cabling", "import cabling"] {
            sandbox.topoc(&format!("{command} {folder}")).exits(2).says("but not its name");
        }
    }
}

#[test]
fn a_host_that_no_switch_hears_is_named() {
    let (sandbox, mut wiring) = pod();
    wiring.unplug("gpu09");
    let verdict = check_lldp(&sandbox, &wiring, |_| true).to_string();
    assert!(verdict.contains("no switch hears gpu09: off"), "{verdict}");
}
