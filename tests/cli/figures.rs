//! Figures of mixed, damaged and large clusters. Each expected value is worked out in a comment.
//! `tests/brute_force` checks small random ones.

use serde_json::{Value, json};

use crate::support::{Sandbox, example};

const NICS: &str = r#"
    accelerator g
    system slow { nics count=1 speed="100G"; }
    system fast { nics count=1 speed="400G"; }
    system single { accelerators g count=1; nics count=1 speed="400G"; }
    system dual { accelerators g count=1; nics count=1 ports=2 speed="400G"; }
    switch sw ports=64 speed="800G" breakout=8
"#;

fn sandbox(cluster: &str) -> Sandbox {
    Sandbox::with(&format!("{NICS}\ncluster c {{ {cluster}\n}}"))
}

fn fabric(cluster: &str) -> Value {
    sandbox(cluster).fabric()
}

fn bisection(cluster: &str) -> Value {
    let fabric = fabric(cluster);
    json!([fabric["bisection_gbps"], fabric["bisection_exact"]])
}

#[test]
fn one_fast_host_sizes_only_its_own_leaf() {
    let cluster = "hosts slow count=256; hosts fast count=1
        fabric f clos { tier leaf switch=sw down=64; tier spine switch=sw speed=\"800G\"; }";
    let tiers = fabric(cluster)["tiers"].take();
    // 64 x 100G take 8 ports of 8 legs, and 8 uplinks of 800G; five leaves need 40.
    assert_eq!([&tiers[0]["ports_used"], &tiers[1]["links"], &tiers[1]["switches"]], [16, 40, 1]);
    assert_eq!(tiers[0]["oversubscription"], 1.0);
}

#[test]
fn links_of_each_rate_share_their_own_ports() {
    let graph = |ports: u32| {
        format!(
            "switch small ports={ports} speed=\"400G\" breakout=4
            cluster c {{ hosts slow count=8; fabric f graph speed=\"100G\" {{
                switches leaf count=1 switch=small; switches top count=1
                link \"0-7\" leaf0; link leaf0 top0 speed=\"400G\"; }}; }}{NICS}"
        )
    };
    let run = Sandbox::with(&graph(3)).topoc("build --emit cables -o -").ok();
    run.prints("host7,eth1,,leaf0,swp2s3,3,100Gbps").prints("leaf0,swp3,,top0");
    let run = Sandbox::with(&graph(2)).topoc("check").exits(1);
    run.says("the fullest leaf switch needs 3 ports").says("8 of 100Gbps, 4 to a port");
}

#[test]
fn the_worst_switch_to_lose_need_not_be_the_fullest() {
    let cluster = "hosts dual count=16; hosts single count=12
        fabric f clos { tier leaf down=16; tier spine count=2; }";
    let outage = fabric(cluster)["tiers"][0]["outage"].take();
    assert_eq!(outage["accelerators_cut_off"], 12);
    assert_eq!(outage["switch"], "f-leaf-p0-b1-s0-r0");

    let ring = Sandbox::with(
        r#"system chip
        cluster c { hosts chip count=3; fabric f graph speed="1G" { switches w; link 0 1; link 1 2; link 0 2; link 2 w; }; }"#,
    );
    assert_eq!(ring.fabric()["tiers"][0]["outage"]["endpoints_cut_off"], 0);

    let mixed = "hosts slow count=4; hosts single count=3
        fabric f clos { tier leaf down=4; tier spine count=2; }";
    sandbox(mixed).topoc("show").ok().prints("4 (or 3 accelerators with another)");
}

#[test]
fn bisection_is_a_real_cut() {
    let clos = |hosts: u32, uplinks: u32| {
        format!(
            "hosts slow count={hosts}; fabric f clos {{ tier leaf down=32; tier spine count={uplinks}; }}"
        )
    };
    // Without blocking, half of the hosts' own links, the odd one's halved.
    assert_eq!(bisection(&clos(1_000_001, 32)), json!([50_000_050, true]));
    // The uplinks of half of 2,048 leaves.
    assert_eq!(bisection(&clos(65_536, 8)), json!([1024 * 8 * 100, true]));
    // One leaf's 8 uplinks, and the own links of 16 hosts of the next.
    assert_eq!(bisection(&clos(96, 8)), json!([(8 + 16) * 100, true]));
    // Two switches of each group, behind 2 x 2 local links in each: fewer than the 16 global ones.
    let fly = "hosts slow count=64; fabric f dragonfly groups=2 switches=4 down=8 global-links=16";
    assert_eq!(bisection(fly), json!([8 * 100, true]));
    // The centre of a 3x3 mesh is shared, for half of its 4 links; the ring around it is cut twice.
    assert_eq!(
        bisection("hosts slow count=9; fabric f mesh shape=\"3x3\" speed=\"1G\""),
        json!([4, true])
    );
    // A plane across the 8 would halve each host, so the cut runs between the two rows.
    let rows = Sandbox::with(
        "accelerator a; system s { accelerators a count=8; }
        cluster c { hosts s count=2; fabric f mesh shape=\"8x2\" speed=\"1G\"; }",
    );
    assert_eq!(rows.fabric()["bisection_gbps"], 8);
}

#[test]
fn a_figure_that_is_not_proved_says_so_wherever_it_is_used() {
    let frontier = |rest: &str| Sandbox::with(&format!("use \"std/clusters/frontier\"\n{rest}"));
    frontier("").topoc("show").ok().prints("bisection  at most").prints("diameter   5 links");
    let run = frontier("require \"slingshot.bisection >= 1000Tbps\"").topoc("check").ok();
    run.says("require::unproven").says("slingshot.bisection is at most");
    assert_eq!(
        frontier("require \"slingshot.bisection <= 2000Tbps\"").topoc("check").ok().stderr,
        ""
    );
    frontier("").topoc("diff std/clusters/frontier --new-set nodes=9000").ok().prints("at most");
}

#[test]
fn hosts_that_are_on_every_leaf_are_two_links_apart() {
    let sandbox = Sandbox::with("system x { nics count=4 speed=\"1G\"; }
        cluster c { hosts x count=3; fabric f clos { rails 4; tier leaf down=3; tier spine count=1; }; }");
    sandbox.topoc("show").ok().prints("diameter   2 links");
}

#[test]
fn headroom_is_given_with_and_without_moving_cables() {
    let with_spines = |spines: &str| {
        sandbox(&format!(
            "hosts fast count=100; fabric f clos {{ tier leaf switch=sw down=64; tier spine switch=sw {spines}; }}"
        ))
    };
    // A spine's 128 legs take 64 uplinks from each of two leaves. With 64 spines, 128 leaves fit.
    with_spines("")
        .topoc("show")
        .ok()
        .prints("28 more hosts without moving a cable; 8092 if resized (8192 in all)");
    // Each leaf has 4 cables to each of 16 spines, which so take 32 leaves.
    with_spines("count=16 links=4")
        .topoc("show")
        .ok()
        .prints("1948 more hosts without moving a cable; 1948 if");
    // Further hosts are dual. The 7th needs a second leaf on one side, which no spine joins to the
    // first, so it reaches the others through the one leaf of the other side. That holds six.
    let mixed = fabric(
        "hosts single count=4; hosts dual count=1; fabric f clos { tier leaf down=6; tier spine count=1 group=1; }",
    );
    assert_eq!(mixed["max_hosts"], 4 + 6);
}

#[test]
fn show_keeps_the_figures_after_faults_apart() {
    let sandbox = Sandbox::with(&format!(
        "{}\nfault {{ remove switches=0.5 tier=spine; }}",
        example("starter")
    ));
    let fabric = sandbox.fabric();
    let after = &fabric["after_faults"];
    // 512 GPUs at 400G, and then half of the uplinks.
    assert_eq!([&fabric["bisection_gbps"], &after["bisection_gbps"]], [256 * 400, 128 * 400]);
    assert_eq!(
        [&fabric["tiers"][0]["oversubscription"], &after["tiers"][0]["cabled_oversubscription"]],
        [1.0, 2.0]
    );
    assert_eq!([&after["tiers"][1]["links"], &after["diameter"]], [256, 4]);
    sandbox
        .topoc("show")
        .ok()
        .prints("(clos, 8 rails), as designed")
        .prints("backend after faults: 256 cables");
}

#[test]
fn automatic_down_keeps_scale_up_domains_whole() {
    let racks = |hosts: u32| {
        let sandbox = Sandbox::with(&format!(
            "use \"std/nvidia\"; use \"std/switches\"; cluster c {{ hosts gb200-nvl72 count={hosts}
            fabric f clos {{ rails 4; tier leaf switch=qm9700; tier spine switch=qm9700; }}; }}"
        ));
        let run = sandbox.topoc("show --format json").ok();
        assert_eq!(run.stderr, "");
        run.json()["fabrics"][0]["tiers"][0]["links_per_switch"]["down"].take()
    };
    // 32 would fit, which holds one rack of 18 and splits a second.
    assert_eq!([racks(18), racks(144)], [32, 18]);
}

#[test]
fn a_site_name_works_in_faults_and_links() {
    let starter = example("starter") + "naming switches=\"{tier}{number+1:02}\"\n";
    let list = |name: &str| {
        let sandbox = Sandbox::with(&format!("{starter}fault {{ remove {name}; }}"));
        sandbox.topoc("build --emit simai -o -")
    };
    assert_eq!(list("spine03").ok().stdout, list("backend-spine-p0-b0-2").ok().stdout);
    list("spine3").exits(1).says("did you mean `spine");
    Sandbox::with(&starter).topoc("show").ok().prints("leaf01");

    let graph = |pattern: &str, link: &str| {
        Sandbox::with(&format!(
            "system s; naming switches=\"{pattern}\"
            cluster c {{ hosts s count=2; fabric f graph speed=\"1G\" {{ switches w count=2; link \"0-1\" {link}; }}; }}"
        ))
    };
    graph("tor-{number}", "tor-1").topoc("build --emit cables -o -").ok().prints(",tor-1,swp2,");
    // `w1` is the second switch by default, and the site's name for the first.
    graph("w{number+1}", "w1")
        .topoc("build --emit cables -o -")
        .ok()
        .says("naming::ambiguous")
        .prints(",w2,swp2,");
}

#[test]
fn a_standby_host_on_an_explicit_graph_is_cabled_or_refused() {
    let with = |links: &str| {
        sandbox(&format!(
            "hosts slow count=2; hosts slow names=spare standby=#true
            fabric f graph speed=\"100G\" {{ switches w; link \"0-1\" w; {links} }}"
        ))
    };
    with("").topoc("check").exits(1).says("link spare SWITCH");
    with("link spare 0").topoc("check").exits(1).says("only to switches");
    let cabled = with("link spare w");
    cabled.topoc("build --emit cables,slurm-topology,astra-ns3").ok();
    assert!(cabled.read("build/cables.csv").contains("spare,eth1,,w,swp3"));
    assert!(cabled.read("build/topology.conf").contains("spare"));
    assert!(cabled.read("build/ns3-topology.txt").starts_with("3 1 2\n"));
}

#[test]
fn a_slice_on_a_smaller_machine_keeps_its_nics() {
    let sandbox = Sandbox::with(
        "accelerator t kind=tpu
        system v { accelerators t count=4; nics count=1 speed=\"100G\" names=ens4
            slices speed=\"1G\" { shapes \"1x1\" chips-per-host=1; }; }
        cluster c { hosts v slice=\"1x1\"; fabric dcn clos { tier tor down=4; }; }",
    );
    sandbox.topoc("build --emit cables -o -").ok().prints("dcn,tor,host0,ens4,");
}

#[test]
fn a_second_plane_saves_only_those_whom_it_joins() {
    let outages = |faults: &str| {
        let cluster = format!(
            "hosts dual count=64
            fabric f clos {{ planes 2; tier leaf down=8; tier spine count=1; }}
            fault {{ {faults}; }}"
        );
        let tiers = fabric(&cluster)["after_faults"]["tiers"].take();
        [0, 1].map(|tier| tiers[tier]["outage"]["endpoints_cut_off"].as_u64().unwrap())
    };
    // Plane 0 is eight lone leaves. Without plane 1's spine, eight hosts stay together.
    assert_eq!(outages("remove f-spine-p0-b0-0"), [8, 56]);
    // Plane 1 holds all but the last host, which alone suffers from a loss in plane 0.
    assert_eq!(outages("remove host63-acc0 f-leaf-p1-b7-s0-r0"), [1, 1]);
}

fn graph_of_tiers(tiers: &str) -> String {
    format!(
        "hosts slow count=8; fabric f graph speed=\"100G\" {{ {tiers}
            link \"0-5\" leaf0; link \"6-7\" leaf1; link leaf0 leaf1 count=4
            link \"leaf[0-1]\" core0 count=2; }}"
    )
}

#[test]
fn a_graph_has_the_oversubscription_of_its_worst_switch() {
    // leaf0 has six hosts and two uplinks. The links between the leaves lead neither way.
    let tiers =
        fabric(&graph_of_tiers("switches leaf count=2; switches core count=1"))["tiers"].take();
    assert_eq!(
        [&tiers[0]["oversubscription"], &tiers[1]["oversubscription"]],
        [&json!(3.0), &json!(null)]
    );
}

#[test]
fn tiers_that_are_listed_from_the_top_get_a_warning() {
    let upside_down = graph_of_tiers("switches core count=1; switches leaf count=2");
    let run = sandbox(&upside_down).topoc("check").ok();
    run.says("graph::order").says("tier `core`").says("from the hosts upward");
}

#[test]
fn a_missing_diameter_is_explained() {
    let run = Sandbox::with(
        r#"use "std/nvidia"
        cluster c { hosts dgx-h100 count=2; fabric f clos { rails 8; tier leaf down=2; }; }"#,
    );
    let run = run.topoc("show").ok();
    run.prints("none: some pairs need a scale-up link");
}

#[test]
fn losing_a_switch_cuts_off_only_what_has_no_other_way() {
    let outages = |arguments: &str| {
        let summary = Sandbox::with(&example("graph"))
            .topoc(&format!("show --format json {arguments}"))
            .ok()
            .json();
        let tiers = summary["fabrics"][0]["tiers"].as_array().unwrap().iter();
        json!(
            tiers
                .map(|tier| [&tier["outage"]["accelerators_cut_off"], &tier["outage"]["lost_gbps"]])
                .collect::<Vec<_>>()
        )
    };
    assert_eq!(outages("std/clusters/superpod-h100"), json!([[32, 32 * 400], [0, 64 * 400]]));
    assert_eq!(outages("std/clusters/alibaba-hpn"), json!([[0, 128 * 200], [0, 120 * 400]]));
    assert_eq!(outages(""), json!([[4, 400], [0, 500]]));
    // k=2 is a chain: without the one core, or a pod's one switch, half of it is gone.
    assert_eq!(outages("std/clusters/fat-tree --set k=2"), json!([[1, 400], [1, 400], [1, 800]]));
}
