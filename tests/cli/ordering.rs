//! Racks, cables that can be bought, the bill, growth and NetBox's files.

use std::collections::{BTreeMap, BTreeSet};

use crate::support::rows::{self, Row};
use crate::support::{Sandbox, example, repository};

fn example_path(name: &str) -> String {
    repository(&format!("examples/{name}.kdl")).display().to_string()
}

fn output(sandbox: &Sandbox, arguments: &str, name: &str) -> Vec<Row> {
    rows::read(
        sandbox.topoc(&format!("build {arguments} --emit {name} -o -")).ok().stdout.as_bytes(),
    )
}

fn total(bill: &[Row], column: &str, filter: &[(&str, &str)]) -> f64 {
    let lines = bill.iter().filter(|line| filter.iter().all(|(key, value)| line[*key] == *value));
    lines.map(|line| line[column].parse::<f64>().unwrap()).sum()
}

/// NVIDIA RA-11333-001 V11, tables 7 and 8.
#[test]
fn a_superpod_of_127_nodes_has_nvidias_bill() {
    let bill = output(&Sandbox::new(), "std/clusters/superpod-h100 --set nodes=127", "bom");
    let count = |filter: &[_]| total(&bill, "quantity", filter);
    assert_eq!(count(&[("kind", "switch")]), 48.0);
    assert_eq!(count(&[("kind", "cable")]), 2040.0);
    assert_eq!(count(&[("kind", "cable"), ("part", "multimode")]), 2040.0);
    assert_eq!(count(&[("kind", "module"), ("at", "switch")]), 1536.0);
    assert_eq!(count(&[("kind", "module"), ("at", "host")]), 508.0);
    assert_eq!(count(&[("kind", "rack"), ("part", "compute")]), 32.0);
    assert!(bill.iter().all(|line| line["cost"].is_empty()), "a preset has no price");
}

#[test]
fn every_size_of_superpod_has_cables_that_reach() {
    for nodes in [1, 32, 255, 256, 257, 1024, 2048] {
        let run = Sandbox::new()
            .topoc(&format!("build std/clusters/superpod-h100 --set nodes={nodes} --emit bom"))
            .ok();
        assert!(!run.stderr.contains("physical::"), "{nodes}: {}", run.stderr);
    }
}

/// Intel's reference design has 3,072 cables to 512 nodes, each of four 200G links.
#[test]
fn a_breakout_assembly_is_one_cable() {
    let bill = output(&Sandbox::new(), "std/clusters/gaudi3 --set nodes=512", "bom");
    assert_eq!(total(&bill, "quantity", &[("part", "800Gbps into leaf")]), 3072.0);

    let sandbox = Sandbox::with(
        r#"use "std/switches"
        system node { nics count=24 speed="200Gbps"; }
        cluster c {
            hosts node count=512
            fabric f clos { tier leaf switch=sn5600 down=96; tier spine switch=sn5600 speed="800Gbps" group=32; tier core switch=sn5600; }
        }"#,
    );
    let legs = output(&sandbox, "", "cables").into_iter().filter(|row| row["tier"] == "leaf");
    assert_eq!(legs.count(), 12_288);
    assert_eq!(
        total(&output(&sandbox, "", "bom"), "quantity", &[("part", "4x200Gbps into leaf")]),
        3072.0
    );
}

/// The range in the abstract of arxiv.org/abs/2307.12169.
#[test]
fn rail_only_saves_what_its_paper_says() {
    let file = example_path("rail-only-prices");
    let sweep = format!(
        "sweep {file} --vary radix=64,128 --vary full=true,false --column backend.cost --format json"
    );
    let rows = &Sandbox::new().topoc(&sweep).ok().json()["rows"];
    let cost = |row: usize| rows[row]["values"]["backend.cost"].as_f64().unwrap();
    let saved = [0, 2].map(|full| format!("{:.1}", 100.0 * (1.0 - cost(full + 1) / cost(full))));
    assert_eq!(saved, ["38.3", "76.6"]);
}

#[test]
fn the_diff_of_two_phases_is_the_difference_of_their_bills() {
    let (sandbox, file) = (Sandbox::new(), example_path("purchase"));
    let mut expected = BTreeMap::<_, i64>::new();
    for (nodes, sign) in [(100, 1), (40, -1)] {
        for line in output(&sandbox, &format!("{file} --set nodes={nodes}"), "bom") {
            let key =
                (line["part"].clone(), line["at"].clone(), line["length_m"].parse::<u64>().ok());
            *expected.entry(key).or_default() += sign * line["quantity"].parse::<i64>().unwrap();
        }
    }
    expected.retain(|_, more| *more != 0);
    let diff = sandbox
        .topoc(&format!("diff {file} --old-set nodes=40 --new-set nodes=100 --format json"))
        .ok()
        .json();
    let listed = diff["purchases"]["to_buy"].as_array().unwrap().iter().map(|line| {
        let text = |key: &str| line[key].as_str().unwrap_or("").to_owned();
        let length = line["length_m"].as_f64().map(|metres| metres as u64);
        ((text("part"), text("at"), length), line["quantity"].as_i64().unwrap())
    });
    assert_eq!(BTreeMap::from_iter(listed), expected);
    assert_eq!(expected[&("dgx-h100".to_owned(), String::new(), None)], 60);
}

const TWO_RACKS: &str = r#"
    switch sw ports=8 speed="400G" units=1 cost=1000
    system box units=10 { nics count=1 speed="400G"; }
    cable dac speed="400G" reach="2m" cost=100
    cable aoc speed="400G" lengths="10m,20m" cost=500
    rack frame units=42
    floor rack=frame racks-per-row=1 row-pitch="12m" slack="0m" { hosts per-rack=2; switches stand=with-hosts; }
    cluster c { hosts box count=4; fabric f clos { tier leaf switch=sw down=4; }; }
"#;

#[test]
fn a_link_takes_the_cheapest_type_that_reaches_and_its_length_gives_the_latency() {
    let sandbox = Sandbox::with(TWO_RACKS);
    let plan = output(&sandbox, "", "cables");
    // The switch is at unit 42 of the second rack: 41 and 31 units above its hosts, and 12 m from the others.
    let laid =
        Vec::from_iter(plan.iter().map(|row| format!("{} {}", row["type"], row["length_m"])));
    assert_eq!(laid, ["aoc 20", "aoc 20", "dac 2", "dac 2"]);
    sandbox.topoc("estimate --collective all-reduce --size 1MiB").ok().says("leaf 90ns for 20m");
    let stated = Sandbox::with(&TWO_RACKS.replace("f clos", "f clos latency=\"1us\""));
    assert!(
        !stated
            .topoc("estimate --collective all-reduce --size 1MiB")
            .ok()
            .stderr
            .contains("longest cable")
    );
}

#[test]
fn what_has_no_price_is_named_and_never_free() {
    let sandbox = Sandbox::with(&format!("{TWO_RACKS}require \"cluster.cost == 2200\"\n"));
    sandbox.topoc("show").ok().says("require::unpriced").prints("host box, rack frame");
    let bill = output(&sandbox, "", "bom");
    assert_eq!((bill[0]["part"].as_str(), bill[0]["cost"].as_str()), ("box", ""));
    let unknown = Sandbox::with(&format!("{TWO_RACKS}require \"f.power < 1kW\"\n"));
    unknown.topoc("check").exits(1).says("`f.power` is unknown");
}

#[test]
fn netbox_gets_each_cable_of_the_plan_and_all_that_it_refers_to() {
    let (sandbox, file) = (Sandbox::new(), example_path("purchase"));
    sandbox
        .topoc(&format!("build {file} --set nodes=5 --emit netbox,cables --option site==cmd"))
        .ok();
    let read = |name: &str| rows::read(sandbox.read(&format!("build/{name}.csv")).as_bytes());
    let set = |name: &str, columns: &[&str]| {
        BTreeSet::from_iter(
            read(name)
                .iter()
                .map(|row| Vec::from_iter(columns.iter().map(|&column| row[column].clone()))),
        )
    };
    let ends = ["side_a_device", "side_a_name", "side_b_device", "side_b_name", "length"];
    assert_eq!(
        set("netbox-cables", &ends),
        set("cables", &["a_device", "a_port", "b_device", "b_port", "length_m"])
    );
    let plugged = &set("netbox-cables", &ends[..2]) | &set("netbox-cables", &ends[2..4]);
    assert_eq!(set("netbox-interfaces", &["device", "name"]), plugged);
    assert_eq!(plugged.len(), 2 * read("cables").len());
    assert_eq!(set("netbox-devices", &["name"]), set("netbox-interfaces", &["device"]));
    assert_eq!(set("netbox-devices", &["rack"]), set("netbox-racks", &["name"]));
    assert_eq!(set("netbox-devices", &["device_type"]), set("netbox-device-types", &["model"]));
    assert_eq!(read("netbox-sites")[0]["name"], "'=cmd", "no spreadsheet takes it for a formula");
}

#[test]
fn the_report_draws_the_floor_and_the_racks() {
    let sandbox = Sandbox::with(TWO_RACKS);
    let page = sandbox.topoc("build --emit report -o -").ok().stdout;
    assert!(
        ["r01-01", "r02-01", "host3", "floor plan: 2 racks"].iter().all(|text| page.contains(text)),
        "{page}"
    );
}

#[test]
fn a_breakout_cable_is_paid_for_when_it_is_bought() {
    let sandbox = Sandbox::with(
        r#"param n 1
        switch s ports=16 speed="800G" breakout=4 cost=1000
        cable speed="200G" cost=100
        system h cost=1 { nics count=1 speed="200G"; }
        cluster c { hosts h count=n grow-to=8; fabric f clos { tier leaf switch=s down=8; }; }"#,
    );
    let cost = |n: u32| {
        sandbox.topoc(&format!("show --set n={n} --format json")).ok().json()["parts"]["cost"]
            .clone()
    };
    assert_eq!([cost(1), cost(4), cost(5)], [1401.0, 1404.0, 1805.0]);
    let diff = sandbox.topoc("diff cluster.kdl --new-set n=5 --format json").ok().json();
    assert_eq!(diff["purchases"]["cost"], 404.0);
}

#[test]
fn a_rack_takes_one_scale_up_domain_and_a_split_one_is_a_warning() {
    let site = |power: &str, rule: &str| {
        Sandbox::with(&format!(
            r#"use "std/nvidia"
            use "std/switches"
            price system gb200-nvl72 power="6.6kW"
            rack frame units=48 power-limit="{power}"
            floor rack=frame racks-per-row=8 row-pitch="2m" {{ {rule} }}
            cluster c {{ hosts gb200-nvl72 count=36; fabric f clos {{ rails 4; tier leaf switch=qm9700; tier spine switch=qm9700; }}; }}"#
        ))
    };
    let plan = output(&site("300kW", ""), "", "cables");
    let host_racks = plan.iter().filter(|row| row["tier"] == "leaf").map(|row| &row["a_rack"]);
    assert_eq!(BTreeSet::from_iter(host_racks).len(), 2);
    site("45kW", "")
        .topoc("check")
        .ok()
        .says("has 18 hosts, but a `frame` rack has the units and the power for 6");
    assert_eq!(site("45kW", "hosts per-rack=6;").topoc("check").ok().stderr, "");
    Sandbox::with(&TWO_RACKS.replace("12m", "12cm"))
        .topoc("check")
        .exits(1)
        .says("cannot stand 0.12m apart");
}

#[test]
fn the_parts_list_adds_up_what_has_a_price() {
    let priced = example("starter").replace("ports=64", "ports=64 cost=30000 power=\"1.5kW\"")
        + "cable speed=\"400Gbps\" cost=999.5";
    let parts = Sandbox::with(&priced).summary()["parts"].take();
    assert_eq!(
        [&parts["cost"], &parts["power_watts"]],
        [24.0 * 30_000.0 + 1024.0 * 999.5, 36_000.0]
    );
    let rows = parts["ordered"].as_array().unwrap();
    assert_eq!(rows[1]["quantity"], 24);
    assert_eq!(parts["cost"], rows.iter().filter_map(|row| row["cost"].as_f64()).sum::<f64>());
}

/// Switches and the cables of each layer: NVIDIA's tables for B300 and GB300, and SimAI's template.
#[test]
fn the_800g_presets_give_a_whole_bill() {
    for (preset, switches, cables_in_a_layer, ports_in_a_cage) in [
        ("superpod-b300 --set nodes=72", 8 + 4, 576, 2),
        ("superpod-b300 --set nodes=288", 32 + 18, 2304, 2),
        ("superpod-b300 --set nodes=1296", 144 + 72, 10368, 2),
        ("superpod-gb300 --set units=4", 32 + 18, 2304, 2),
        ("superpod-gb300 --set units=16", 128 + 72, 9216, 2),
        ("spectrum-x", 128, 4096, 1),
    ] {
        let [bill, plan] = ["bom", "cables"]
            .map(|name| output(&Sandbox::new(), &format!("std/clusters/{preset}"), name));
        let count = |filter: &[_]| total(&bill, "quantity", filter) as usize;
        assert_eq!(count(&[("kind", "switch")]), switches, "{preset}");
        assert_eq!(count(&[("kind", "cable")]), 2 * cables_in_a_layer, "{preset}");
        let (mut of_hosts, mut of_switches) = (BTreeSet::new(), BTreeSet::new());
        for (row, end) in plan.iter().flat_map(|row| [(row, "a"), (row, "b")]) {
            let (device, port) = (&row[&format!("{end}_device")], &row[&format!("{end}_port")]);
            match port.strip_prefix("swp") {
                Some(name) => {
                    let number: u32 = name.split('s').next().unwrap().parse().unwrap();
                    of_switches.insert((device, (number - 1) / ports_in_a_cage))
                }
                None => of_hosts.insert((device, port)),
            };
        }
        assert_eq!(count(&[("at", "switch")]), of_switches.len(), "{preset}");
        assert_eq!(count(&[("at", "host")]), of_hosts.len(), "{preset}");
        for line in &bill {
            assert!(!line["part"].contains(" into ") && line["cost"].is_empty(), "{line:?}");
            assert_eq!(line["watts"].is_empty(), line["kind"] == "rack", "{line:?}");
            assert_eq!(line["length_m"].is_empty(), line["kind"] != "cable", "{line:?}");
        }
    }
}

fn with_parts(parts: &str, nics: &str, tiers: &str) -> Sandbox {
    Sandbox::with(&format!(
        r#"use "std/switches"
        {parts}
        system box units=1 {{ nics count=1 {nics}; }}
        cluster c {{ hosts box count=80; fabric f clos {{ {tiers}; }}; }}"#
    ))
}

#[test]
fn each_library_of_cables_fits_its_switch() {
    for (library, switch, rate, cables) in [
        ("hdr-optics", "qm8700", "100G", ("hdr-aoc-2x100", 40.0)),
        ("hdr-copper", "qm8700", "100G", ("hdr-dac-2x100", 40.0)),
        ("xdr-copper", "q3400", "800G", ("xdr-acc-2x800", 40.0)),
        ("800gbe-optics", "sn5600", "200G", ("multimode-splitter", 40.0)),
        ("800gbe-copper", "sn5600", "400G", ("dac-2x400", 40.0)),
    ] {
        let parts = format!("use \"std/{library}\"");
        let sandbox =
            with_parts(&parts, &format!("speed=\"{rate}\""), &format!("tier leaf switch={switch}"));
        let bill = output(&sandbox, "", "bom");
        assert_eq!(total(&bill, "quantity", &[("part", cables.0)]), cables.1, "{library}");
    }
    // The optics of 800G InfiniBand and Ethernet differ, so each fabric must get its own.
    let both = "use \"std/xdr-optics\"; use \"std/800gbe-optics\"";
    for (switch, cable) in [("q3400", "xdr-single-mode"), ("sn5600", "multimode-pair")] {
        let tiers =
            format!("tier leaf switch={switch} down=27 uplinks=27; tier spine switch={switch}");
        let plan = output(&with_parts(both, "speed=\"800G\"", &tiers), "", "cables");
        assert_eq!(plan.iter().find(|row| row["type"] != cable), None);
    }
}

#[test]
fn a_preset_never_takes_the_place_of_a_declared_cable_in_silence() {
    let (optics, leaf) = ("use \"std/800gbe-optics\"", "tier leaf switch=sn5600");
    let priced = format!("{optics}\ncable mine speed=\"400G\" cost=100");
    let bill = output(&with_parts(&priced, "speed=\"400G\"", leaf), "", "bom");
    assert_eq!(total(&bill, "quantity", &[("part", "mine")]), 80.0);

    let unfit = format!("{optics}\ncable mine speed=\"400G\" cost=100 link-layer=infiniband");
    let run = with_parts(&unfit, "speed=\"400G\"", leaf).topoc("check").ok();
    assert!(run.stderr.contains("and not `mine`") && run.stderr.contains("another link layer"));
}

#[test]
fn links_that_a_preset_has_the_rate_for_and_cannot_join_are_named() {
    let tiers = "tier leaf switch=qm8700 down=40; tier spine switch=qm8700";
    let sandbox = with_parts("use \"std/hdr-optics\"", "speed=\"100G\"", tiers);
    let run = sandbox.topoc("build --emit bom").ok();
    assert!(run.stderr.contains("warning[physical::no-cable]"));
}

#[test]
fn ends_that_cannot_link_are_an_error_in_every_command() {
    let infiniband = "speed=\"400G\" link-layer=infiniband";
    let two_tiers = "tier leaf switch=qm9700 down=16; tier spine switch=sn5600";
    let one_plug_a_link = "cable dac speed=\"400G\" medium=copper";
    let single_modules = "module m speed=\"400G\"; cable fibre speed=\"400G\" modules=m";
    let mixed =
        "tier leaf switch=qm9700 down=42 first-uplink=22; tier spine switch=qm9700 speed=\"400G\"";
    for (sandbox, code) in [
        (with_parts("", infiniband, "tier leaf switch=sn5600"), "fabric::link-layer"),
        (with_parts("", "speed=\"400G\"", two_tiers), "fabric::link-layer"),
        (
            with_parts(one_plug_a_link, "speed=\"400G\"", "tier leaf switch=sn5600"),
            "physical::no-cable",
        ),
        (
            with_parts(single_modules, "speed=\"400G\"", "tier leaf switch=sn5600"),
            "physical::no-cable",
        ),
        (with_parts(one_plug_a_link, "speed=\"200G\"", mixed), "physical::shared-cage"),
    ] {
        for command in [
            "check",
            "show",
            "build --emit cables",
            "estimate --collective all-reduce --size 1MB",
            "tree",
        ] {
            sandbox.topoc(command).exits(1).says(&format!("error[{code}]"));
        }
    }
    with_parts("cable fibre speed=\"400G\"", "speed=\"400G\"", "tier leaf switch=sn5600")
        .topoc("check")
        .ok()
        .says("warning[physical::shared-cage]");
    let unstated = "tier leaf down=16; tier spine switch=sn5600";
    with_parts("", infiniband, unstated).topoc("check").ok().says("warning[fabric::link-layer]");
}

#[test]
fn a_shared_nic_is_drawn_with_its_one_cable() {
    for (nics, lines) in [("count=1 serves=host", 2), ("count=2", 4), ("count=8", 16)] {
        let sandbox = Sandbox::with(&format!(
            r#"accelerator g
            system h {{ accelerators g count=8; nics {nics} speed="1G"; }}
            cluster c {{ hosts h count=2; fabric f clos {{ tier leaf down=48; }}; }}"#
        ));
        sandbox.topoc("build --emit report --option estimate=false").ok();
        assert_eq!(sandbox.read("build/fabric.svg").matches("<path").count(), lines, "{nics}");
    }
}
