//! The `fault` node.

use crate::support::link_list::LinkList;
use crate::support::{Sandbox, example};

/// 64 hosts under 16 leaves and 8 spines, with four cables for each pair.
fn with(faults: &str) -> Sandbox {
    Sandbox::with(&format!("{}\nfault {{ {faults} }}", example("starter")))
}

fn gigabits(list: &LinkList) -> u64 {
    list.links.values().map(|link| link.0 / 1_000_000_000).sum()
}

#[test]
fn named_faults_change_their_links_and_keep_every_id() {
    let sandbox = with(
        r#"remove backend-spine-p0-b0-7
        remove backend-leaf-p0-b0-s0-r0 backend-spine-p0-b0-0 cables=1
        degrade backend-spine-p0-b0-0 backend-leaf-p0-b0-s0-r0 speed="100Gbps" cables=2
        degrade gpu001-acc1 backend-leaf-p0-b0-s0-r1 speed="200Gbps""#,
    );
    let (intact, list) = (with("").simai_list(), sandbox.simai_list());
    assert_eq!((list.nodes, list.neighbours(599).len()), (intact.nodes, 0));
    assert_eq!(
        [list.links[&(576, 592)].0, list.links[&(1, 577)].0],
        [600_000_000_000, 200_000_000_000]
    );
    assert_eq!(gigabits(&intact) - gigabits(&list), 64 * 400 + 400 + 2 * 300 + 200);
    let run = sandbox.topoc("build --emit astra-ns3 -o -").ok().says("remove 65 cables and slow 3");
    assert_eq!(LinkList::ns3(&run.stdout).links, list.links);
    sandbox.topoc("show").ok().prints("65 cables removed, 3 slowed");
}

#[test]
fn a_random_share_is_exact_and_follows_its_seed() {
    let lose = |seed: u32| with(&format!("remove links=0.125 tier=spine seed={seed}")).simai_list();
    assert_eq!(gigabits(&with("").simai_list()) - gigabits(&lose(1)), 64 * 400);
    assert!(lose(1).links == lose(1).links && lose(1).links != lose(2).links);
    let list = with("remove switches=0.25 tier=spine").simai_list();
    assert_eq!((592..600).filter(|&spine| list.neighbours(spine).is_empty()).count(), 2);
    // Half the spines carry half of 46.566 GiB/s.
    with("remove switches=0.5 tier=spine")
        .topoc("build --emit astra-analytical -o -")
        .ok()
        .prints("- 23.283")
        .says("a fault");
}

#[test]
fn a_fault_that_misses_or_cuts_the_network_is_refused() {
    for (fault, cause) in [
        ("remove backend-spine-p0-b0-70", "did you mean `backend-spine-p0-b0-"),
        ("remove backend-spine-p0-b0-0 backend-spine-p0-b0-1", "no cable is there"),
        ("degrade backend-spine-p0-b0-0 speed=\"400Gbps\"", "slows nothing"),
        ("remove links=0.1 tier=spin", "did you mean `spine`"),
        ("remove switches=0.01 tier=spine", "rounds to none"),
        ("remove switches=1 tier=spine", "the faults cut them off"),
        ("remove", "exactly one target"),
    ] {
        with(fault).topoc("check").exits(1).says(cause);
    }
}

#[test]
fn a_fault_that_finds_nothing_is_told_why() {
    let link = "backend-leaf-p0-b0-s0-r0 backend-spine-p0-b0-0";
    let twice = with(&format!("remove {link} cables=4; remove {link} cables=1"));
    twice.topoc("check").exits(1).says("earlier faults have taken every cable of this link");
    let design = |fault: &str| {
        Sandbox::with(&format!(
            r#"system s {{ nics count=1 speed="100G"; }}
            cluster c {{ hosts s count=8; hosts s count=1 standby=#true
                fabric f clos {{ tier leaf down=4 spare=1; tier spine count=1; }}
                fault {{ {fault}; }}; }}"#
        ))
    };
    design("remove standby0").topoc("check").exits(1).says("`standby0` is on standby");
    let run = design("remove f-spine-p0-b0-0").topoc("check").exits(1).says("remove less");
    assert!(!run.stderr.contains("seed=") && run.stderr.contains("removed"), "{}", run.stderr);
}

#[test]
fn a_diff_gives_the_figures_after_faults() {
    let sandbox = with("");
    sandbox.write("damaged.kdl", with("remove backend-spine-p0-b0-7").read("cluster.kdl"));
    let diff = sandbox.topoc("diff cluster.kdl damaged.kdl --format json").ok().json();
    let new = |name: &str| {
        let mut figures = diff["figures"].as_array().unwrap().iter();
        figures.find(|figure| figure["name"] == name).unwrap()["new"].clone()
    };
    // Eight leaves on a side, each with 28 of its 32 uplinks of 400G.
    assert_eq!(new("backend bisection, Gb/s, after faults"), 8 * 28 * 400);
    assert_eq!(new("backend leaf oversubscription, after faults"), "1.143:1");
}
