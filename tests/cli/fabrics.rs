//! Tori, dragonflies and explicit graphs, counted from their link lists.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use crate::support::link_list::LinkList;
use crate::support::results::tiers;
use crate::support::{Sandbox, example};

fn slice(system: &str, shape: &str) -> Sandbox {
    Sandbox::with(&format!("use \"std/tpu\"; cluster job {{ hosts {system} slice=\"{shape}\"; }}"))
}

#[test]
fn tpu_slices_have_their_published_hosts_and_links() {
    for (system, shape, hosts, links) in [
        ("v5p", "2x2x1", 1, 4),
        ("v5p", "2x2x2", 2, 12),
        ("v5p", "2x4x4", 8, 64),
        ("v5p", "4x4x4", 16, 3 * 64),
        ("v5p", "4x4x8", 32, 3 * 128),
        ("v5p", "4x8x8", 64, 3 * 256),
        ("v5p", "8x8x8", 128, 3 * 512),
        ("v5p", "8x8x16", 256, 3 * 1024),
        ("v5p", "8x16x16", 512, 3 * 2048),
        ("v5p", "16x16x24", 1536, 18_432),
        ("v5p", "16x20x28", 2240, 3 * 8960),
        ("v4", "16x16x16", 1024, 3 * 4096),
        ("v5e", "8x16", 32, 240),
        ("v6e", "16x16", 64, 512),
        ("v6e", "1x1", 1, 0),
    ] {
        let fabric = slice(system, shape).fabric();
        assert_eq!([&fabric["hosts"], &fabric["links"]], [hosts, links], "{system} {shape}");
    }
}

#[test]
fn a_slice_is_a_grid_in_the_simulators_order_and_every_chip_can_forward() {
    let sandbox = slice("v5p", "4x4x8");
    let list = sandbox.ns3_list();
    for chip in 0..128 {
        let (x, y, z) = (chip % 4, chip / 4 % 4, chip / 16);
        let around = [(1, 0, 0), (3, 0, 0), (0, 1, 0), (0, 3, 0), (0, 0, 1), (0, 0, 7)];
        let routers =
            around.map(|(dx, dy, dz)| 128 + (x + dx) % 4 + (y + dy) % 4 * 4 + (z + dz) % 8 * 16);
        let expected: BTreeSet<_> = routers.into_iter().chain([chip]).collect();
        assert_eq!(BTreeSet::from_iter(list.neighbours(128 + chip)), expected);
    }
    let simai = sandbox.topoc("build --emit simai -o -").ok().says("forwarding switch");
    assert!(list.is_routable() && LinkList::simai(&simai.stdout).is_routable());
    // Two cuts through 16 links of 720 Gb/s; and 2 + 2 + 4 steps to the farthest chip.
    assert_eq!(
        [&sandbox.fabric()["bisection_gbps"], &sandbox.fabric()["diameter"]],
        [2 * 16 * 720, 8]
    );
}

#[test]
fn each_axis_wraps_or_not() {
    let grid = |fabric: &str| {
        let sandbox = Sandbox::with(&format!(
            "system s; cluster c {{ hosts s count=60; fabric f {fabric} speed=\"1Gbps\"; }}"
        ));
        tiers(&sandbox.summary())[1].take()
    };
    assert_eq!(grid("mesh shape=\"3x4x5\""), json!([40, 45, 48]));
    assert_eq!(grid("torus shape=\"3x4x5\" wrap=\"x,z\""), json!([60, 45, 60]));
    assert_eq!(
        grid("torus shape=\"3x2x2x5\" wrap=\"false,true,true,true\""),
        json!([40, 30, 30, 60])
    );
    assert_eq!(grid("ring links=2"), json!([120]));
}

#[test]
fn the_dragonfly_of_the_deepseek_comparison() {
    let text = example("dragonfly").replace("groups 9", "groups 511");
    let summary = Sandbox::with(&text).summary();
    assert_eq!(tiers(&summary), json!([[16_352, 0, 0], [261_632, 253_456, 130_816]]));
    let one_for_each_pair =
        Sandbox::with(&text.replace("global-ports=16", "global-links=1")).fabric();
    assert_eq!(one_for_each_pair["links"], 261_632 + 383_761);
}

#[test]
fn random_dragonflies_join_every_two_groups_evenly_within_their_ports() {
    let mut random = oorandom::Rand32::new(7);
    for _ in 0..40 {
        let [groups, switches] = [2..8, 1..5].map(|range| random.rand_range(range) as usize);
        let ports = (groups - 1).div_ceil(switches) + random.rand_range(0..4) as usize;
        let sandbox = Sandbox::with(&format!(
            "system s {{ nics count=1 speed=\"1Gbps\"; }}
            cluster c {{ hosts s count={}; fabric f dragonfly switches={switches} down=2 global-ports={ports}; }}",
            2 * groups * switches - 1
        ));
        let list = sandbox.ns3_list();
        let (mut between, mut global, mut local) = (BTreeMap::new(), vec![0; groups * switches], 0);
        for (&(a, b), &(bits, _)) in list.links.range((list.endpoints, 0)..) {
            let (a, b, cables) =
                (a - list.endpoints, b - list.endpoints, bits as usize / 1_000_000_000);
            if a / switches == b / switches {
                local += cables;
            } else {
                *between.entry((a / switches, b / switches)).or_insert(0) += cables;
                [a, b].iter().for_each(|&switch| global[switch] += cables);
            }
        }
        assert_eq!(
            (local, between.len()),
            (groups * switches * (switches - 1) / 2, groups * (groups - 1) / 2)
        );
        assert!(between.values().max().unwrap() - between.values().min().unwrap() <= 1);
        assert!(global.iter().all(|&used| used <= ports) && list.is_routable());
        let total = between.values().sum::<usize>();
        assert_eq!(total, groups * (switches * ports - switches * ports * groups % 2) / 2);
        assert_eq!(sandbox.fabric()["tiers"][2]["links"], total);
    }
}

#[test]
fn repeating_a_pattern_gives_the_lines_that_each_node_would() {
    // A fault turns patterns off. This one slows nothing but the first link that it names.
    let grid =
        "system s; cluster c { hosts s count=42; fabric f torus shape=\"7x6\" speed=\"8Gbps\"; }";
    let dragonfly =
        example("dragonfly").replace("groups * 512", "1100").replace("groups 9", "groups 3");
    let deep =
        example("mixed").replace("count=8 links=3", "group=1 count=8 links=3; tier core count=2");
    for (text, link) in [
        (grid, "host0 host1"),
        (&dragonfly, "host0-acc0 net-g0-0"),
        (&deep, "gpu01-acc0 compute-leaf-p0-b0-s0-r0"),
    ] {
        let quick = Sandbox::with(text).ns3_list().links;
        let slow = Sandbox::with(&format!("{text}\nfault {{ degrade {link} speed=\"1Gbps\"; }}"))
            .ns3_list()
            .links;
        assert!(quick.keys().eq(slow.keys()));
        assert_eq!(quick.values().zip(slow.values()).filter(|(a, b)| a != b).count(), 1);
    }
}

#[test]
fn an_explicit_graph_keeps_an_added_link_and_is_routable() {
    let sandbox = Sandbox::with(&example("graph"));
    assert_eq!(sandbox.fabric()["links"], 8 + 4 + 1);
    let list = sandbox.ns3_list();
    assert!(list.is_routable() && list.links[&(34, 35)].0 == 100_000_000_000);
    assert_eq!(
        list.links.len(),
        2 * 32 + 4 * 16 + 13,
        "a router and an added hop for each GPU, and 16 pairs in a cube mesh"
    );
    assert!(sandbox.simai_list().is_routable());
    sandbox
        .topoc("build --emit astra-analytical")
        .exits(1)
        .says("explicit graph has no dimensions");
    sandbox.topoc("build").ok().says("skipped: astra-analytical");
}

#[test]
fn a_pair_on_both_the_scale_up_network_and_the_grid_has_the_grid_further_away() {
    let sandbox = Sandbox::with(
        r#"accelerator g; system s { accelerators g count=4; scale-up mesh speed="800Gbps"; }
        cluster c { hosts s count=2; fabric f torus shape="4x2" speed="100Gbps"; }"#,
    );
    // The routers have the ids from 8, and the added hops those from 16.
    let links = sandbox.ns3_list().links;
    assert_eq!((links[&(8, 11)].0, links[&(16, 19)].0), (800_000_000_000, 100_000_000_000));
    sandbox.topoc("build --emit infragraph").exits(1).says("one edge for a pair");
}

#[test]
fn another_fabric_leaves_a_slice_its_torus() {
    let with = |fabric: &str| {
        Sandbox::with(&format!(
            "use \"std/tpu\"; cluster c {{ hosts v5p slice=\"4x4x8\"; fabric {fabric} speed=\"1Gbps\"; }}"
        ))
    };
    with("dcn ring").topoc("show").ok().prints("fabric ici (torus)").prints("fabric dcn (ring)");
    assert_eq!(with("own torus wrap=auto").fabric()["tiers"][0]["speeds_gbps"][0], 1);
    with("ici torus shape=\"2x64\"").topoc("check").exits(1).says("the slice's shape");
}

#[test]
fn the_cpu_partition_of_lumi_and_the_cabinets_of_perlmutter() {
    let build = |hosts: &str, groups: &str| {
        Sandbox::with(&format!(
            r#"use "std/switches"
            system gpu {{ nics count=4 speed="200Gbps"; }}; system cpu {{ nics count=1 speed="200Gbps"; }}
            cluster c {{ {hosts}; fabric f dragonfly switch=rosetta switches=16 down=16 {groups}; }}"#
        )).fabric()
    };
    let lumi = build("hosts cpu count=2048", "");
    assert_eq!([&lumi["tiers"][0]["blocks"], &lumi["switches"]], [8, 8 * 16]);
    let perlmutter = build(
        "hosts gpu count=1792; hosts cpu count=3072",
        "{ group count=14 hosts=128 switches=32; group count=12 hosts=256; }",
    );
    assert_eq!(
        [&perlmutter["switches"], &perlmutter["tiers"][0]["links"]],
        [14 * 32 + 12 * 16, 4 * 1792 + 3072]
    );
}
