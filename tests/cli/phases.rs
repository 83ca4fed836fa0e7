//! `grow-to=` on any `hosts` node, in drawn fabrics: what each phase buys.

use std::collections::{BTreeMap, BTreeSet};

use oorandom::Rand32;

use crate::support::Sandbox;
use crate::support::planted::planned_wiring;
use crate::support::random::{pick, seeds};
use crate::support::rows::{self, Row};

const LAST_PHASE: u32 = 3;

struct Site {
    text: String,
    /// Whether every leaf has a whole round of uplinks, and no `link` needs one that has no host.
    may_defer_all: bool,
}

fn draw(seed: u64) -> Site {
    let random = &mut Rand32::new(seed);
    let mut hosts = String::new();
    let growing = pick(random, &[1, 2, 3, 4, 5, 7]);
    for line in 0..3 {
        let (system, last) = (pick(random, &["box", "box", "slow"]), pick(random, &[3, 8, 13, 24]));
        hosts += &match growing >> line & 1 {
            1 => format!(
                "hosts {system} count=\"ceil({last} * phase * phase / 9)\" grow-to={last}\n"
            ),
            _ => format!("hosts {system} count={}\n", pick(random, &[1, 4, 6])),
        };
    }
    let splits = pick(random, &["", "rails 2", "planes 2 by=port", "rails 2; planes 2 by=port"]);
    let leaf = format!("{splits}\ntier leaf switch=sw down={} uplinks=4", pick(random, &[4, 6]));
    let spine = pick(random, &["", "", "stripes=1 links=2"]);
    let group = pick(random, &[2, 3]);
    let three = format!("tier spine switch=sw group={group} {spine}");
    let core = "tier core switch=sw";
    let (body, may_defer_all) = match pick(random, &[0, 1, 2, 3, 4, 5, 6]) {
        0 => (format!("{hosts} fabric f clos {{ {leaf}; tier spine switch=sw {spine}; }}"), true),
        1 => (format!("{hosts} fabric f clos {{ {leaf}; {three}; {core}; }}"), true),
        2 => {
            let extra = "switches annex switch=sw; link annex \"f-spine-p0-b0-0\" speed=\"400G\"";
            (format!("{hosts} fabric f clos {{ {leaf}; {three}; {core}; {extra}; }}"), true)
        }
        shape => {
            let (inside, above) = match shape {
                3 => ("tier spine switch=sw", "tier core switch=sw"),
                4 => ("", "tier core switch=sw count=2"),
                5 => (three.as_str(), "tier core switch=sw count=2"),
                _ => ("", "tier core switch=sw count=5"),
            };
            let pod = format!("pod p count=2 {{ {hosts} fabric f clos {{ {leaf}; {inside}\n}}; }}");
            (format!("{pod}\nfabric f clos {{ {above}; }}"), shape != 6)
        }
    };
    let naming = pick(random, &["", "naming tier=leaf switches=\"leaf{number}-{block}\""]);
    let floor = pick(random, &["", "floor rack=frame racks-per-row=4 row-pitch=\"2m\""]);
    let text = format!(
        r#"param phase 1
        switch sw ports=1024 speed="400G" breakout=2 units=1 cost=1000
        system box units=2 cost=5000 {{ nics count=2 ports=2 speed="400G"; }}
        system slow units=2 cost=700 {{ nics count=2 ports=2 speed="200G"; }}
        cable speed="400G" cost=30
        cable speed="200G" cost=11
        rack frame units=20 cost=300
        {floor}
        cluster site {{
        {body}
        }}
        {naming}"#
    );
    Site { text, may_defer_all }
}

fn output(sandbox: &Sandbox, phase: u32, name: &str) -> Vec<Row> {
    let run = sandbox.topoc(&format!("build --set phase={phase} --emit {name} -o -")).ok();
    rows::read(run.stdout.as_bytes())
}

fn is_switch(device: &str) -> bool {
    !device.starts_with("host")
}

fn ends<'a>(rows: impl Iterator<Item = &'a Row>, column: &str) -> BTreeSet<&'a str> {
    rows.map(|row| row[column].as_str()).filter(|device| is_switch(device)).collect()
}

#[test]
fn each_phase_buys_what_its_hosts_need_and_the_purchases_add_up() {
    let mut with_a_gap = 0;
    for seed in seeds(40) {
        let Site { text, may_defer_all } = draw(seed);
        println!("seed {seed}\n{text}");
        let sandbox = Sandbox::with(&text);
        let final_plan = BTreeSet::from_iter(output(&sandbox, LAST_PHASE, "cables"));
        let mut bought = BTreeMap::<String, f64>::new();
        for phase in 1..=LAST_PHASE {
            let (plan, bill) = (output(&sandbox, phase, "cables"), output(&sandbox, phase, "bom"));
            assert_eq!(plan.iter().find(|row| !final_plan.contains(*row)), None, "phase {phase}");

            let mut billed = BTreeMap::<String, f64>::new();
            for line in &bill {
                *billed.entry(line["kind"].clone()).or_default() +=
                    line["quantity"].parse::<f64>().unwrap();
                *billed.entry("cost".into()).or_default() += line["cost"].parse::<f64>().unwrap();
            }
            let cabled = &ends(plan.iter(), "a_device") | &ends(plan.iter(), "b_device");
            assert_eq!(billed["switch"], cabled.len() as f64, "phase {phase}");
            let with_hosts = ends(plan.iter().filter(|row| row["tier"] == "leaf"), "b_device");
            let leaves = cabled.iter().filter(|switch| switch.contains("leaf"));
            assert!(!may_defer_all || leaves.eq(&with_hosts), "phase {phase}");
            let shown =
                sandbox.topoc(&format!("show --set phase={phase} --format json")).ok().json();
            assert_eq!(shown["fabrics"][0]["links"], plan.len());

            if phase == 1 {
                bought = billed;
                let has =
                    |block| with_hosts.iter().any(|leaf| leaf.contains(&format!("-b{block}-")));
                with_a_gap += u32::from((0..20).any(|block| !has(block) && has(block + 1)));
                continue;
            }
            let sides = format!("--old-set phase={} --new-set phase={phase}", phase - 1);
            let purchases = &sandbox
                .topoc(&format!("diff cluster.kdl {sides} --format json"))
                .ok()
                .json()["purchases"];
            assert_eq!(purchases["left_over"], serde_json::json!([]));
            for line in purchases["to_buy"].as_array().unwrap() {
                *bought.get_mut(line["kind"].as_str().unwrap()).unwrap() +=
                    line["quantity"].as_f64().unwrap();
            }
            *bought.get_mut("cost").unwrap() += purchases["cost"].as_f64().unwrap();
            assert_eq!(bought, billed, "phase {phase}");
        }
    }
    assert!(with_a_gap >= 3, "{with_a_gap}");
}

/// Whole blocks that are kept free change nothing but names, so every reader of the fabric must agree.
#[test]
fn a_fabric_with_a_gap_is_as_good_as_one_without() {
    let figures = |growth: &str| {
        let sandbox = Sandbox::with(&format!(
            r#"use "std/nvidia"
            cluster site {{
                hosts dgx-h100 count=8 {growth}
                hosts dgx-h100 count=12
                fabric f clos latency="1us" {{
                    rails 8; tier leaf down=4; tier spine group=2 count=4; tier core count=4
                }}
            }}"#
        ));
        let mut fabric = sandbox.fabric();
        let estimate = "estimate --collective all-to-all --size 1GiB --format json";
        let seconds = sandbox.topoc(estimate).ok().json()["estimates"][0]["seconds"].take();
        let links = sandbox.topoc("build --emit simai -o -").ok().stdout;
        sandbox.topoc("build --emit dot,report,slurm-topology").ok();
        sandbox.write("dump", planned_wiring(&sandbox, "").topology_file());
        sandbox.topoc("verify --cabling dump --strict").ok();
        (fabric["switches"].take(), fabric["bisection_gbps"].take(), seconds, links)
    };
    assert_eq!(figures("grow-to=32"), figures(""));
}

#[test]
fn a_growing_fabric_says_which_size_each_figure_is_of() {
    let sandbox = Sandbox::with(
        r#"use "std/nvidia"; use "std/switches"
        cluster c {
            hosts dgx-h100 count=64 grow-to=128
            fabric net clos { rails 8; tier leaf switch=qm9700 down=32; tier spine switch=qm9700; }
        }"#,
    );
    let run = sandbox.topoc("show").ok().prints("today: 32 switches, 1024 cables");
    run.prints("final ports used").prints("final size 128 hosts, 48 switches, 2048 cables");
}
