//! The presets against their published figures.

use serde_json::{Value, json};

use crate::support::Sandbox;
use crate::support::results::tiers;

fn show(preset: &str, settings: &str) -> Value {
    let settings: String =
        settings.split_whitespace().map(|setting| format!(" --set {setting}")).collect();
    let run =
        Sandbox::new().topoc(&format!("show std/clusters/{preset} --format json{settings}")).ok();
    assert_eq!(run.stderr, "", "{preset}{settings}");
    run.json()
}

fn totals(summary: &Value) -> [u64; 3] {
    let fabric = &summary["fabrics"][0];
    [&fabric["endpoints"], &fabric["switches"], &fabric["links"]].map(|n| n.as_u64().unwrap())
}

fn preset_names() -> Vec<String> {
    let listing = Sandbox::new().topoc("presets --format json").ok().json();
    let presets = listing["presets"].as_array().unwrap();
    presets.iter().map(|preset| preset["name"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn every_preset_builds_without_a_design_warning_and_starts_a_file() {
    let names = preset_names();
    assert_eq!(names.iter().filter(|name| name.starts_with("std/clusters/")).count(), 23);
    for name in names {
        let sandbox = Sandbox::new();
        sandbox.topoc(&format!("init --from {name}")).ok();
        assert_eq!(
            sandbox.read("cluster.kdl"),
            sandbox.topoc(&format!("presets {name}")).ok().stdout
        );
        assert_eq!(sandbox.topoc("check").ok().stderr, "", "{name}");
        if name.starts_with("std/clusters/") {
            assert!(
                sandbox.read("cluster.kdl").lines().count() < 40 || name.ends_with("rail-only"),
                "{name}"
            );
            let smaller = if name.ends_with("astral") { "--set blocks=2" } else { "" };
            sandbox.topoc(&format!("build {smaller}")).ok().prints("ns3-topology.txt");
            assert!(
                sandbox.read("cluster.kdl").contains("Source:")
                    && sandbox.read("cluster.kdl").contains("require")
            );
        }
    }
}

#[test]
fn all_the_libraries_can_be_used_together() {
    // The older table of xpk uses the same files as the newer, with other arguments.
    let is_library = |name: &String| !name.starts_with("std/clusters/") && name != "std/xpk-0.14";
    let uses =
        preset_names().into_iter().filter(is_library).map(|name| format!("use \"{name}\"\n"));
    Sandbox::with(&uses.collect::<String>()).topoc("systems dgx-h100").ok();
}

#[test]
fn superpod_h100_builds_at_every_size_and_no_larger() {
    let compile = |nodes: u32| {
        topoc::Compiler::new()
            .set("n", &nodes.to_string())
            .compile("x", "param n 1; use \"std/clusters/superpod-h100\" nodes=n")
    };
    for nodes in 1..=2048 {
        assert_eq!(compile(nodes).unwrap().warnings().to_string(), "", "{nodes}");
    }
    assert!(compile(3000).err().unwrap().to_string().contains("ends at 64 scalable units"));
}

#[test]
fn superpod_tables() {
    // As built, with the four cables of the fabric managers taken off.
    for (nodes, leaves, spines, cables, uplinks) in [
        (31, 8, 4, 252, 256),
        (63, 16, 8, 508, 512),
        (95, 24, 16, 764, 768),
        (127, 32, 16, 1020, 1024),
    ] {
        assert_eq!(
            tiers(&show("superpod-h100", &format!("nodes={nodes}"))),
            json!([[leaves, spines], [cables - 4, uplinks]])
        );
    }
    assert_eq!(tiers(&show("superpod-h100", "nodes=256")), json!([[64, 32], [2048, 2048]]));
    for (nodes, switches) in
        [(512, [128, 128, 64]), (1024, [256, 256, 128]), (2048, [512, 512, 256])]
    {
        assert_eq!(
            tiers(&show("superpod-h100", &format!("nodes={nodes}"))),
            json!([switches, vec![8 * nodes; 3]])
        );
    }
    for (nodes, switches) in
        [(72, [8, 4]), (144, [16, 8]), (288, [32, 18]), (576, [64, 36]), (1296, [144, 72])]
    {
        assert_eq!(
            tiers(&show("superpod-b300", &format!("nodes={nodes}"))),
            json!([switches, vec![8 * nodes; 2]])
        );
    }
}

#[test]
fn nvl72_racks() {
    let rack = &show("gb200-nvl72", "racks=1")["fabrics"][0];
    assert_eq!(
        [
            &rack["hosts"],
            &rack["scale_up_switches"],
            &rack["scale_up_links"],
            &rack["tiers"][0]["links"]
        ],
        [18, 18, 1296, 72]
    );
    assert_eq!(show("gb200-nvl72", "")["accelerators"], 576);
    assert_eq!(tiers(&show("gb200-nvl72", "racks=32"))[0], json!([128, 96, 36]));
    show("gb200-nvl72", "racks=128");
}

#[test]
fn the_hpn_pod() {
    let pod = show("alibaba-hpn", "core=true");
    assert_eq!([&pod["hosts"], &pod["standby_hosts"]], [1920, 120]);
    assert_eq!(tiers(&pod)[1], json!([30_720, 14_400, 960]));
    let [tor, agg] = [0, 1].map(|tier| &pod["fabrics"][0]["tiers"][tier]);
    assert_eq!(
        [&tor["links_per_switch"], &agg["links_per_switch"]],
        [&json!({"down": 136, "up": 60}), &json!({"down": 120, "up": 8})]
    );
    let mut parts = pod["parts"]["ordered"].as_array().unwrap().iter();
    let cables = parts.find(|part| part["kind"] == "cable").unwrap();
    assert_eq!([&cables["part"], &cables["quantity"]], [&json!("200Gbps"), &json!(30_720 + 1920)]);
    show("alibaba-hpn", "gpus=122880");
}

#[test]
fn llama_deepseek_and_fat_trees() {
    let llama = show("llama3-24k", "");
    assert_eq!(
        [&llama["accelerators"], &llama["hosts"], &tiers(&llama)[0][0]],
        [24_576, 3072, 1536]
    );
    assert_eq!(totals(&show("deepseek-mpft", "")), [16_384, 768, 2 * 16_384]);
    for (k, tiers, endpoints, switches) in [
        (40, 2, 800, 60),
        (64, 2, 2048, 96),
        (4, 3, 16, 20),
        (48, 3, 27_648, 2880),
        (64, 3, 65_536, 5120),
    ] {
        assert_eq!(
            totals(&show("fat-tree", &format!("k={k} tiers={tiers}"))),
            [endpoints, switches, tiers * endpoints]
        );
    }
}

#[test]
fn rail_only_against_a_full_clos() {
    for (radix, full, switches, transceivers) in [
        (64, true, 2560, 196_608),
        (64, false, 1536, 131_072),
        (128, true, 1280, 196_608),
        (128, false, 256, 65_536),
        (256, true, 384, 131_072),
        (256, false, 128, 65_536),
    ] {
        assert_eq!(
            totals(&show("rail-only", &format!("radix={radix} full={full}"))),
            [32_768, switches, transceivers / 2]
        );
    }
}

#[test]
fn slingshot_dragonflies_and_a_slice() {
    assert_eq!(tiers(&show("frontier", "")), json!([[74 * 32, 0, 0], [4 * 9408, 36_704, 10_804]]));
    assert_eq!(show("frontier", "nodes=9856")["fabrics"][0]["tiers"][0]["blocks"], 77);
    let tree = Sandbox::new().topoc("tree std/clusters/lumi-g --format json").ok().json();
    let groups = tree["levels"][1]["groups"].as_array().unwrap();
    let host_links = |group: &Value| {
        group["edges"].as_array().unwrap().iter().filter(|edge| edge["cables"] == 4).count()
    };
    assert_eq!(
        groups.iter().map(host_links).collect::<Vec<_>>(),
        [vec![124; 23], vec![126]].concat()
    );
    assert_eq!(totals(&show("tpu-slice", "system=v5e shape=8x16")), [128, 0, 240]);
}

#[test]
fn presets_build_away_from_their_defaults() {
    for settings in [
        "domain=8",
        "gpus=3072",
        "gpus=256 full=true",
        "gpus=2048 full=true",
        "gpus=4096 full=true",
        "domain=8 full=true",
    ] {
        show("rail-only", settings);
    }
    assert_eq!(show("tpu-slice", "system=v6e")["accelerators"], 128);
}

#[test]
fn designs_of_pods_and_new_shapes_have_their_published_counts() {
    let leonardo = show("leonardo", "");
    assert_eq!(totals(&leonardo), [19 * 180 * 4, 684, 19 * (720 + 18 * 18) + 3078]);
    assert_eq!(totals(&show("jupiter", ""))[..2], [24_000, 25 * (15 + 16)]);
    let aurora = totals(&show("aurora", "nodes=128"));
    assert_eq!(aurora, [128 * 6, 64, 128 * 8 + 2 * 496 + 2]);
    for (units, leaves, spines) in [(2, 16, 8), (4, 32, 18), (8, 64, 36), (16, 128, 72)] {
        assert_eq!(totals(&show("superpod-gb300", &format!("units={units}")))[1], leaves + spines);
    }
    assert_eq!(totals(&show("gaudi3", "")), [4096, 96 + 48, 2 * 3072]);
    let scale_up = |preset| {
        let fabric = &show(preset, "")["fabrics"][0];
        [fabric["scale_up_switches"].clone(), fabric["scale_up_links"].clone()]
    };
    assert_eq!(scale_up("cloudmatrix384"), [336 + 112, 384 * 7 + 336 * 16]);
    assert_eq!(scale_up("trn2-ultraserver"), [0, 64 * (4 + 2) / 2]);
    assert_eq!(totals(&show("slimfly", "")), [200, 50, 200 + 175]);
    assert_eq!(show("tpu-multislice", "twist=true")["fabrics"][0]["pods"][0]["diameter"], 6);
}
