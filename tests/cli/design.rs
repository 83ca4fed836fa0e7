//! `topoc design`.

use serde_json::{Value, json};

use crate::support::Sandbox;

const PARTS: &str = r#"
    param budget 1000000
    accelerator gpu
    system box { accelerators gpu count=2; scale-up switched speed="2Tbps"; nics count=2 speed="400G"; }
    switch cheap ports=16 speed="400G" cost=100 power="500W"
    switch frugal ports=16 speed="400G" cost=300 power="100W"
    cable speed="400G" cost=10 power="0W"
    require "net.cost <= budget"
"#;

fn design(sandbox: &Sandbox, arguments: &str) -> Value {
    sandbox.topoc(&format!("design {arguments} --format json")).ok().json()
}

/// The leaves, spines and cores of NVIDIA's reference architectures for H100 and B300.
#[test]
fn no_superpod_has_fewer_switches() {
    let h100 = [
        (31, 12),
        (63, 24),
        (64, 24),
        (95, 40),
        (127, 48),
        (128, 48),
        (256, 96),
        (512, 320),
        (1024, 640),
        (2048, 1280),
    ];
    let b300 = [(72, 12), (144, 24), (288, 50), (576, 100), (1296, 216)];
    let sandbox = Sandbox::new();
    for (parts, rows) in
        [("dgx-h100 --switch qm9700", &h100[..]), ("dgx-b300 --switch q3400", &b300)]
    {
        for &(hosts, published) in rows {
            let draft =
                sandbox.topoc(&format!("design --system {parts} --hosts {hosts} --kdl")).ok();
            assert!(draft.stdout.lines().count() <= 12 && draft.stderr.is_empty(), "{draft:?}");
            sandbox.write(
                "draft.kdl",
                draft.stdout + "require \"compute.leaf.oversubscription <= 1\"\n",
            );
            let fabric = &sandbox.topoc("show draft.kdl --format json").ok().json()["fabrics"][0];
            assert!(fabric["switches"].as_u64().unwrap() <= published, "{hosts}: {fabric}");
            assert_eq!(fabric["pieces"], 1);
        }
    }
}

#[test]
fn the_answer_is_what_a_person_would_write() {
    let draft = Sandbox::new()
        .topoc("design --system dgx-h100 --hosts 1024 --switch qm9700 --kdl")
        .ok()
        .stdout;
    // As in `std/clusters/superpod-h100`.
    let fabric = "rails 8\ntier leaf switch=qm9700 down=32\ntier spine switch=qm9700 group=4\ntier core switch=qm9700\n";
    assert!(draft.replace("    ", "").contains(fabric), "{draft}");
}

#[test]
fn it_builds_beside_its_file_with_the_settings_and_the_name_that_requirements_use() {
    let sandbox = Sandbox::new();
    sandbox.write("site/my parts.kdl", PARTS);
    let script = "topoc design 'site/my parts.kdl' --system box --hosts 16 --set budget=5000 --kdl > site/best.kdl";
    sandbox.shell(script).ok();
    assert!(sandbox.read("site/best.kdl").starts_with("use \"./my parts.kdl\" budget=5000\n"));
    // Four leaves and two spines, with 32 cables below and 32 above.
    let shown = sandbox.topoc("show site/best.kdl --format json").ok().json();
    assert_eq!(
        (&shown["fabrics"][0]["name"], &shown["parts"]["cost"]),
        (&json!("net"), &json!(6.0 * 100.0 + 64.0 * 10.0))
    );
    sandbox.topoc("build site/best.kdl").ok();
}

#[test]
fn a_power_limit_buys_dearer_switches_and_says_why() {
    let sandbox = Sandbox::with(&format!(
        "{PARTS}require \"net.power <= 2300W\" message=\"the feed is full\"\n"
    ));
    let answer = design(&sandbox, "--system box --hosts 16");
    // Of the six switches, two must be frugal: 4 x 500 + 2 x 100 watts.
    assert_eq!(answer["designs"][0]["cost"], 4.0 * 100.0 + 2.0 * 300.0 + 640.0);
    assert_eq!(
        (&answer["designs"][0]["power_watts"], &answer["proven"]),
        (&json!(2200.0), &json!(true))
    );
    assert_eq!(answer["failed"][0]["cost"], 1240.0);
    sandbox
        .topoc("design --system box --hosts 16")
        .ok()
        .prints("the feed is full (net.power is 3000W)");
}

#[test]
fn a_workloads_time_limits_the_oversubscription() {
    let workload = "workload shuffle { all-to-all size=\"1GiB\"; }\n";
    let arguments = "--system box --hosts 24 --switch cheap --oversubscription 3:1";
    let free = design(&Sandbox::with(&format!("{PARTS}{workload}")), arguments);
    let [cost, seconds] =
        ["cost", "seconds"].map(|field| free["designs"][0][field].as_f64().unwrap());
    let limit = (seconds * 0.8e6) as u64;
    let sandbox =
        Sandbox::with(&format!("{PARTS}{workload}require \"shuffle.time <= {limit}us\"\n"));
    let answer = design(&sandbox, arguments);
    assert!(answer["designs"][0]["seconds"].as_f64().unwrap() <= limit as f64 / 1e6, "{answer}");
    assert!(answer["designs"][0]["cost"].as_f64().unwrap() > cost);
    assert_eq!(
        (&answer["failed"][0]["cost"], &answer["failed"][0]["reasons"][0]["code"]),
        (&json!(cost), &json!("require::failed"))
    );
    // With few tries it still finds one, and says that it may not be the cheapest.
    sandbox.topoc(&format!("design {arguments} --tries 2 --kdl")).ok().says("design::unproven");
}

#[test]
fn a_fabric_is_in_pieces_only_where_that_is_allowed() {
    let sandbox =
        Sandbox::with(&format!("{PARTS}system dual {{ nics count=1 ports=2 speed=\"400G\"; }}"));
    let best = |arguments| {
        let best = design(&sandbox, arguments)["designs"][0].clone();
        (best["switches"].as_u64().unwrap(), best["tiers"].as_array().unwrap().len())
    };
    assert_eq!(best("--system box --hosts 16"), (6, 2));
    assert_eq!(best("--system box --hosts 16 --rail-only"), (2, 1));
    assert_eq!(best("--system dual --hosts 16"), (2, 1));
}

#[test]
fn link_layers_do_not_mix_and_no_part_is_free_for_lacking_a_price() {
    let parts = r#"
        system box { nics count=1 speed="400G"; }
        switch ib ports=8 speed="400G" cost=10 link-layer=infiniband
        switch eth ports=32 speed="400G" cost=100 link-layer=ethernet
        switch mystery ports=64 speed="400G"
    "#;
    let sandbox = Sandbox::with(parts);
    let run = sandbox
        .topoc("design --system box --hosts 64 --best 20 --format json")
        .ok()
        .says("want of a cost: mystery");
    for found in run.json()["designs"].as_array().unwrap() {
        let tiers = found["tiers"].as_array().unwrap();
        assert!(
            tiers
                .iter()
                .all(|tier| tier["switch"] == tiers[0]["switch"] && tier["switch"] != "mystery"),
            "{found}"
        );
    }
}

#[test]
fn a_budget_that_nothing_meets_fails_with_the_cheapest_design() {
    let run =
        Sandbox::with(PARTS).topoc("design --system box --hosts 16 --set budget=1239").exits(1);
    run.prints("net.cost is 1240").says("error[design::none]: every fabric fails");
    let run = Sandbox::with(PARTS)
        .topoc("design --system box --hosts 16 --set budget=1239 --kdl")
        .exits(1);
    assert_eq!(run.says("net.cost is 1240").stdout, "");
}

#[test]
fn a_slip_is_named() {
    let sandbox = Sandbox::with(PARTS);
    for (arguments, status, message) in [
        ("--system bux --hosts 4", 2, "did you mean `box`"),
        ("--system box --hosts 4 --switch chaep", 2, "did you mean `cheap`"),
        ("--system box --hosts 0", 2, "--hosts"),
        ("--system box --hosts 4 --oversubscription 0", 2, "3:1"),
        ("--system box --hosts 4 --nics storage", 1, "no host has a NIC group"),
        ("--system box --hosts 4 --minimize net.cots", 2, "did you mean `net.cost`"),
        ("--system box --hosts 1000000", 1, "no fabric of up to 4 tiers"),
    ] {
        sandbox.topoc(&format!("design {arguments}")).exits(status).says(message);
    }
    Sandbox::new().topoc("design --system dgx-h10 --hosts 4").exits(2).says("dgx-h100");
    Sandbox::new().topoc("design --system gb200-nvl72 --hosts 19").exits(1).says("18");
}

#[test]
fn a_misspelled_requirement_is_refused_and_names_no_fabric() {
    let before = |name| format!("require \"{name} <= 9999\"\n{PARTS}");
    let after = |name| format!("{PARTS}require \"{name} <= 9999\"");
    for (parts, slip, help) in [
        (before("clutser.cost"), "clutser.cost", "did you mean `cluster.cost`"),
        (before("net.spien.links"), "net.spien.links", "net.leaf.switches"),
    ] {
        Sandbox::with(&parts)
            .topoc("design --system box --hosts 16")
            .exits(2)
            .says(&format!("has no result `{slip}`"))
            .says(help);
    }
    for (parts, names) in
        [(before("nett.cost"), "`nett` and `net`"), (after("nett.cost"), "`net` and `nett`")]
    {
        Sandbox::with(&parts).topoc("design --system box --hosts 16").exits(2).says(names);
    }
}

#[test]
fn a_cable_without_a_power_does_not_meet_a_power_limit() {
    let parts = r#"
        system box { nics count=1 speed="400G"; }
        switch sw ports=16 speed="400G" breakout=2 cost=100 power="100W"
        cable speed="400G" cost=10 power="10W"
        cable speed="200G" cost=9
        require "net.power <= 1200W"
    "#;
    // Six switches and 64 cables draw 1240 W. Twice as many uplinks of 200G would pass for 920 W.
    let run = Sandbox::with(parts).topoc("design --system box --hosts 32").exits(1);
    run.prints("net.power is 1240W").says("no cable joins two switches at 200Gbps");
}

#[test]
fn the_scale_of_an_objective_does_not_matter() {
    let sandbox = Sandbox::with(&format!("{PARTS}switch big ports=32 speed=\"400G\" cost=500"));
    for scaled in ["net.cost/1000000000000", "net.cost*1000000000000", "net.cost-1000000"] {
        let answer =
            design(&sandbox, &format!("--system box --hosts 16 --best 1 --minimize {scaled}"));
        // One large switch and 32 cables.
        assert_eq!(
            (&answer["designs"][0]["cost"], &answer["proven"]),
            (&json!(820.0), &json!(true))
        );
    }
}

#[test]
fn on_a_floor_it_says_what_cannot_stand_there() {
    let parts = r#"
        system box units=2 cost=1000 { nics count=1 speed="400G"; }
        switch sized ports=16 speed="400G" cost=300 units=1
        switch unsized ports=16 speed="400G" cost=100
        cable dac speed="400G" reach="5m" cost=10
        rack frame units=42 cost=0
        floor rack=frame racks-per-row=8 row-pitch="2m"
        require "cluster.cost <= 100000"
    "#;
    let sandbox = Sandbox::with(parts);
    sandbox
        .topoc("design --system box --hosts 20 --tries 10")
        .ok()
        .says("want of a height: unsized");
    // No cable reaches across so many racks, and the hosts alone are over the budget.
    sandbox
        .topoc("design --system box --hosts 1000")
        .exits(1)
        .prints("cannot hold, even")
        .says("every fabric fails");
}

const ON_A_FLOOR: &str = r#"
    use "std/nvidia"
    switch wide ports=64 speed="400G" units=1 cost=100000
    cable fibre speed="400G" cost=2000 cost-per-metre=PER_METRE
    rack standard units=48
    floor rack=standard racks-per-row=8 row-pitch="2m" { switches leaf stand=with-hosts; }
"#;

/// Rails take longer cables and the same switches. Under a taper, they keep more traffic below the spines.
#[test]
fn a_tie_in_cost_goes_to_the_faster_and_then_the_simpler_fabric() {
    let first = |per_metre: &str, workload: &str| {
        let sandbox = Sandbox::with(&(ON_A_FLOOR.replace("PER_METRE", per_metre) + workload));
        let arguments = "--system dgx-h100 --hosts 96 --switch wide --oversubscription 3:1";
        let answer = design(&sandbox, arguments);
        let printed = sandbox.topoc(&format!("design {arguments} --kdl")).ok();
        assert_eq!(answer["designs"][0]["declaration"], printed.stdout);
        assert_eq!(answer["tie_share"].is_number(), printed.stderr.contains("design::tie"));
        answer
    };
    let experts = "workload experts { all-to-all size=\"256MiB\" group=384; }";
    for workload in [experts, ""] {
        let tie = first("1", workload);
        let [winner, cheapest] = [0, 1].map(|nth| &tie["designs"][nth]);
        let share = winner["cost"].as_f64().unwrap() / cheapest["cost"].as_f64().unwrap() - 1.0;
        assert!(winner["rails"] == 8 && share > 0.0 && share <= 0.005, "{tie}");
        assert!(workload.is_empty() || winner["seconds"].as_f64() < cheapest["seconds"].as_f64());
    }
    let dear = first("1000", experts);
    assert!(dear["designs"][0]["rails"] != 8 && dear["tie_share"].is_null(), "{dear}");
}

#[test]
fn the_answer_says_what_the_second_would_gain() {
    // 8 hosts of two NICs fill one switch, of 100 or 300, and take 16 cables of 10.
    let run = Sandbox::with(PARTS).topoc("design --system box --hosts 8 --minimize net.power").ok();
    let second = Sandbox::with(PARTS)
        .topoc("design --system box --hosts 8 --minimize net.power --format json")
        .json();
    let [first, second] = [0, 1].map(|nth| second["designs"][nth]["power_watts"].as_f64().unwrap());
    run.prints(&format!("{:.1}% in power", 100.0 * (second / first - 1.0)))
        .prints("the second would gain");
}

/// Two tiers of 16 ports hold 128 links. Split in two, 16 ports are 32, and each plane holds 512.
#[test]
fn nics_are_split_only_when_asked() {
    let sandbox = Sandbox::with(
        r#"system box { nics fast count=1 speed="400G" link-layer=ethernet; nics bmc count=1 speed="1G"; }
        switch eth ports=16 speed="400G" breakout=4 link-layer=ethernet
        switch ib ports=512 speed="400G" link-layer=infiniband
        cable speed="400G"; cable speed="200G"
        require "compute.diameter <= 4""#,
    );
    let arguments = "design --system box --nics fast --hosts 512 --tries 20";
    sandbox.topoc(arguments).exits(1).says("since the NICs speak ethernet: ib");
    sandbox.shell(&format!("topoc {arguments} --split-nics --kdl > split.kdl")).ok();
    assert!(sandbox.read("split.kdl").contains("split-nics fast into=2"));
    let fabric = &sandbox.topoc("show split.kdl --format json").ok().json()["fabrics"][0];
    assert_eq!(
        [&fabric["planes"], &fabric["switches"], &fabric["links"]],
        [2, 2 * (32 + 16), 2048]
    );
    assert_eq!(fabric["tiers"][0]["speeds_gbps"], json!([200]));
}

#[test]
fn the_answer_can_be_redirected_into_the_usual_file() {
    let design = "topoc design --system dgx-h100 --hosts 64 --kdl";
    Sandbox::new().shell(&format!("{design} > cluster.kdl; topoc check")).ok();
    let sandbox = Sandbox::with(PARTS);
    let design = "topoc design cluster.kdl --system box --hosts 8 --kdl";
    sandbox.shell(&format!("{design} >> cluster.kdl; topoc check")).ok();
    assert_eq!(sandbox.summary()["hosts"], 8);
    sandbox.shell(&format!("{design} >> cluster.kdl")).exits(2).says("has a cluster already");
    sandbox.shell(&format!("{design} > cluster.kdl")).exits(2).says("is empty");
}
