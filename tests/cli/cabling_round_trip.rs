//! Plan, dump, rename and shuffle, damage, import: the rules come back, and the departures are the damage.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::support::planted::{findings, planned_wiring, rules_of};
use crate::support::random::seeds;
use crate::support::wiring::{Wiring, is_nic, shuffle};
use crate::support::{Sandbox, example};

/// Each preset whose first fabric with NICs is a Clos, at a size that is quick.
const PRESETS: &[(&str, &str)] = &[
    ("alibaba-hpn", "gpus=2048"),
    ("astral", "pods=2 blocks=2"),
    ("cloudmatrix384", "supernodes=2"),
    ("dcn-plus", ""),
    ("dcn-plus", "dual_tor=#true"),
    ("deepseek-mpft", "gpus=1024"),
    ("fat-tree", "k=12"),
    ("fat-tree", "k=16 tiers=2"),
    ("gaudi3", "nodes=128"),
    ("gb200-nvl72", ""),
    ("gb200-nvl72", "racks=20"),
    ("jupiter", ""),
    ("leonardo", "cells=4"),
    ("llama3-24k", "pods=2"),
    ("rail-only", "gpus=2048 domain=16"),
    ("rail-only", "gpus=1024 domain=16 radix=16 full=#true"),
    ("spectrum-x", "gpus=1024"),
    ("superpod-b300", "nodes=144"),
    ("superpod-gb300", ""),
    ("superpod-h100", "nodes=127"),
    ("superpod-h100", "nodes=300"),
    ("tpu-multislice", ""),
    ("trn2-ultraserver", "servers=4"),
];

const OTHER_KINDS: [&str; 5] = ["aurora", "frontier", "lumi-g", "slimfly", "tpu-slice"];

/// How many cables join each two devices.
fn pairs(wiring: &Wiring) -> BTreeMap<[&str; 2], usize> {
    let mut pairs = BTreeMap::new();
    for wire in &wiring.0 {
        let [a, b] = wire.ends.each_ref().map(|end| end.0.as_str());
        *pairs.entry([a.min(b), a.max(b)]).or_default() += 1;
    }
    pairs
}

/// Take two switches with two uplinks each, and the same neighbours below. Once two of those uplinks
/// are swapped, nothing tells which switch is which. The same goes for two downlinks.
fn are_interchangeable(wiring: &Wiring, wires: [usize; 2]) -> bool {
    [0, 1].into_iter().any(|side| {
        let far_ends = |switch: &str, side: usize| -> Vec<&str> {
            let wires = wiring.0.iter().filter(|wire| wire.ends[side].0 == switch);
            wires.map(|wire| wire.ends[1 - side].0.as_str()).collect()
        };
        let [a, b] = wires.map(|nth| wiring.0[nth].ends[side].0.as_str());
        far_ends(a, side).len() == 2 && far_ends(a, 1 - side) == far_ends(b, 1 - side)
    })
}

/// Neighbouring hosts that lack the same NICs, four in all, are taken for hosts of another kind. Nothing
/// shows that they are not, so the second of two such hosts keeps its cables.
fn without_a_pattern(wiring: &Wiring, down: &[usize]) -> Vec<usize> {
    let nic = |nth: usize| wiring.0[nth].ends[0].0.split_once(' ');
    let mut hosts: Vec<&str> = (0..wiring.0.len()).filter_map(nic).map(|(host, _)| host).collect();
    hosts.dedup();
    let mut lacking = BTreeMap::<&str, BTreeSet<&str>>::new();
    for (host, name) in down.iter().filter_map(|&nth| nic(nth)) {
        lacking.entry(host).or_default().insert(name);
    }
    let are_alike = |pair: &&[&str]| {
        lacking
            .get(pair[0])
            .is_some_and(|nics| nics.len() > 1 && lacking.get(pair[1]) == Some(nics))
    };
    let spared: Vec<&str> = hosts.windows(2).filter(are_alike).map(|pair| pair[1]).collect();
    let is_spared = |nth: usize| nic(nth).is_some_and(|(host, _)| spared.contains(&host));
    down.iter().copied().filter(|&nth| !is_spared(nth)).collect()
}

/// Unplugs, slows and swaps one cable in a hundred. Gives how many are then not as planned.
fn damage(wiring: &mut Wiring, seed: u64) -> usize {
    let whole = wiring.clone();
    let host = |nth: usize| whole.0[nth].ends[0].0.split_once(' ').map(|(host, _)| host);
    let hosts: Vec<_> = (0..whole.0.len()).filter_map(host).collect();
    // Nothing shows where a host with one cable belongs, or that the first or last ever was there.
    let has_one_cable = hosts[0] != hosts[1];
    let is_at_an_end = |nth: usize| {
        has_one_cable && [hosts[0], hosts[hosts.len() - 1]].map(Some).contains(&host(nth))
    };
    let mut order: Vec<usize> = (0..whole.0.len()).filter(|&nth| !is_at_an_end(nth)).collect();
    shuffle(&mut order, seed);
    // Nor that two such hosts at one end of a small leaf were.
    let mut leaves = BTreeSet::new();
    order.retain(|&nth| {
        !has_one_cable || host(nth).is_none() || leaves.insert(&whole.0[nth].ends[1].0)
    });
    let share = (whole.0.len() / 400).max(1);
    let (down, rest) = order.split_at(2 * share);
    let down = without_a_pattern(&whole, down);
    let (slow, rest) = rest.split_at(share);
    slow.iter().for_each(|&nth| wiring.0[nth].speed = "1xFDR");
    // Any two plugs of one kind and speed can change places, across tiers too.
    let kind = |nth: usize| (is_nic(&whole.0[nth].ends[0].0), whole.0[nth].speed);
    let mut movable = rest.iter().copied().filter(|&nth| !has_one_cable || host(nth).is_none());
    for _ in 0..share.div_ceil(2) {
        let Some(first) = movable.next() else { break };
        let fits =
            |&nth: &usize| kind(nth) == kind(first) && !are_interchangeable(&whole, [first, nth]);
        let Some(second) = movable.find(fits) else { break };
        (wiring.0[first].ends[1], wiring.0[second].ends[1]) =
            (whole.0[second].ends[1].clone(), whole.0[first].ends[1].clone());
    }
    let kept = std::mem::take(&mut wiring.0)
        .into_iter()
        .enumerate()
        .filter(|(nth, _)| !down.contains(nth));
    wiring.0 = kept.map(|(_, wire)| wire).collect();
    let left = pairs(wiring);
    let lost = pairs(&whole)
        .into_iter()
        .map(|(pair, count)| count.saturating_sub(left.get(&pair).copied().unwrap_or(0)));
    lost.sum::<usize>() + slow.len()
}

fn verdict(sandbox: &Sandbox, file: &str, dump: &str) -> Value {
    sandbox.topoc(&format!("verify {file} --format json --cabling {dump}")).json()
}

fn round_trip(declaration: &str, seed: u64) -> String {
    let sandbox = Sandbox::with(declaration);
    let mut wiring = planned_wiring(
        &sandbox,
        if declaration.contains("multislice") { "--option fabric=dcn" } else { "" },
    );
    let (switches, cables) = (wiring.switches().len(), wiring.0.len());
    let mut whole = wiring.clone();
    let damaged = damage(&mut wiring, seed);
    for (file, wiring) in [("whole", &mut whole), ("damaged", &mut wiring)] {
        wiring.rename_switches(seed);
        wiring.shuffle_ports(seed);
        sandbox.write(file, wiring.topology_file());
    }
    let draft = sandbox.topoc("import cabling damaged").ok().stdout;
    let rules = rules_of(&draft);
    let context = format!(
        "{declaration}, seed {seed}:\n{}",
        rules.lines().take(60).collect::<Vec<_>>().join("\n")
    );
    assert!(!rules.contains(" graph") && !rules.contains(" link "), "{context}");
    sandbox.write("draft.kdl", &draft).write("rules.kdl", rules);

    let summary = sandbox.topoc("show rules.kdl --format json").json();
    assert_eq!(summary["fabrics"][0]["switches"], switches, "{context}");
    let on_whole = verdict(&sandbox, "rules.kdl", "whole");
    assert_eq!(
        [&on_whole["cables"]["planned"], &on_whole["cables"]["right"]],
        [cables; 2],
        "{context}"
    );
    assert_eq!(findings(&on_whole), ["warning other-port"], "{context}");
    assert_eq!(verdict(&sandbox, "rules.kdl", "damaged")["cables"]["wrong"], damaged, "{context}");
    let accepted = verdict(&sandbox, "draft.kdl", "damaged");
    assert!(findings(&accepted).iter().all(|finding| finding.starts_with("accepted")), "{context}");
    rules.to_owned()
}

fn round_trips(half: usize) {
    for (nth, (preset, settings)) in (0..).zip(PRESETS).skip(half).step_by(2) {
        for seed in seeds(1) {
            round_trip(&format!("use \"std/clusters/{preset}\" {settings}"), nth + seed);
        }
    }
}

#[test]
fn the_first_half_of_the_clos_presets_come_back() {
    round_trips(0);
}

#[test]
fn the_second_half_of_the_clos_presets_come_back() {
    round_trips(1);
}

#[test]
fn no_preset_is_left_out() {
    let listed = Sandbox::with("").topoc("presets").ok().stdout;
    let clusters = listed.split_whitespace().filter_map(|word| word.strip_prefix("std/clusters/"));
    let covered = PRESETS.iter().map(|preset| preset.0).chain(OTHER_KINDS);
    assert_eq!(BTreeSet::from_iter(clusters), covered.collect());
}

#[test]
fn unlike_pods_come_back_under_their_core() {
    for seed in seeds(1) {
        let rules = round_trip(&example("two-generations"), 1 + seed);
        assert!(
            ["pod pod_a count=2", "pod pod_b {", "rails 8", "rails 4", "count=18"]
                .iter()
                .all(|rule| rules.contains(rule)),
            "{rules}"
        );
    }
}

#[test]
fn halls_come_back_with_their_global_links() {
    for seed in seeds(1) {
        assert!(round_trip(&example("two-halls"), 1 + seed).contains("dragonfly global-links=64"));
    }
}

/// With these seeds a cable is swapped between tiers, so that a core has one to a leaf.
#[test]
fn a_core_and_a_spine_are_not_taken_for_each_other() {
    for seed in [5091, 5146] {
        round_trip(&example("two-generations"), seed);
    }
}

/// With this seed a spine of four cables seems to be a core.
#[test]
fn a_miswired_spine_is_no_stripe_of_cores() {
    round_trip("use \"std/clusters/astral\" pods=2 blocks=2", 5288);
}

/// With this seed a spine has one uplink down and two slow, of six.
#[test]
fn slow_cables_and_absent_ones_do_not_add_up_to_a_design() {
    round_trip("use \"std/clusters/fat-tree\" k=12", 8220);
}

/// With this seed the first host of a leaf has two cables down, and one of the other two is swapped.
#[test]
fn a_host_with_as_many_cables_to_two_leaves_stays_with_its_neighbours() {
    round_trip("use \"std/clusters/jupiter\"", 9025);
}

#[test]
fn spines_whose_global_links_are_swapped_keep_their_names() {
    round_trip("use \"std/clusters/leonardo\" cells=4", 2118);
}

/// With this seed a host has three cables down and one slow, of eight.
#[test]
fn slow_cables_and_absent_ones_do_not_add_up_to_another_kind_of_host() {
    round_trip("use \"std/clusters/superpod-h100\" nodes=300", 10186);
}

/// With this seed one spine has no uplink left, and the next has one to the cores of each.
#[test]
fn a_swap_is_likelier_than_two_misplaced_cables() {
    round_trip("use \"std/clusters/astral\" pods=2 blocks=2", 10218);
}

/// With this seed three of the six uplinks of one leaf are down.
#[test]
fn a_full_leaf_that_misses_half_of_its_spines_is_damaged() {
    round_trip("use \"std/clusters/fat-tree\" k=12", 11008);
}

/// With this seed two spines have one uplink each, and both lead to the cores of one.
#[test]
fn the_other_half_of_a_swap_tells_two_spines_apart() {
    round_trip("use \"std/clusters/astral\" pods=2 blocks=2", 11277);
}
