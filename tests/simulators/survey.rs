//! The usual workloads on presets and on random designs, each against its estimate.

use oorandom::Rand32;

use crate::support::Sandbox;
use crate::support::random::{pick, seeds};
use crate::{ANALYTICAL, NS3, SIMAI, simulate};

/// Each with its tensor-parallel group.
const PRESETS: [(&str, u32); 13] = [
    ("superpod-h100\" nodes=4", 8),
    ("superpod-b300\" nodes=2", 8),
    ("alibaba-hpn\" gpus=32", 8),
    ("spectrum-x\" gpus=32", 8),
    ("dcn-plus\" gpus=32", 8),
    ("deepseek-mpft\" gpus=32", 8),
    ("rail-only\" gpus=32 domain=8", 8),
    ("gaudi3\" nodes=2", 8),
    ("frontier\" nodes=4", 8),
    ("fat-tree\" k=4", 4),
    ("tpu-slice\" shape=\"2x2x4\"", 4),
    ("tpu-multislice\" slices=2 shape=\"2x2x2\"", 4),
    ("trn2-ultraserver\"", 16),
];

const FABRICS: [&str; 5] = [
    "tier leaf down=16",
    "tier leaf down=4; tier spine count=1",
    "tier leaf down=8; tier spine count=4",
    "rails 4; tier leaf down=2; tier spine count=2",
    "rails 4; tier leaf down=4; tier spine count=2",
];
const FAULTS: [&str; 5] = [
    "",
    "remove host0-acc0 f-leaf-p0-b0-s0-r0",
    "degrade host0-acc0 f-leaf-p0-b0-s0-r0 speed=\"100G\"",
    "degrade links=0.1 speed=\"100G\"",
    "remove links=0.05",
];

struct Design {
    name: String,
    text: String,
    tensor: u32,
}

/// 16 GPUs in servers of 4. Half of the designs have two generations, some of those in pods.
fn random_design(seed: u64) -> Design {
    let random = &mut Rand32::new(seed);
    let scale_up = pick(random, &["switched switches=2", "switched switches=3", "mesh"]);
    let fabric = pick(random, &FABRICS);
    let new_scale_up = if scale_up == "mesh" { "mesh" } else { "switched switches=2" };
    let pod = |name: &str| {
        format!(
            "pod {name}s {{ hosts {name} count=2; fabric f clos latency=\"500ns\" {{ rails 4; tier leaf down=2; tier spine count=2; }}; }}"
        )
    };
    let with_fabric = |hosts| format!("{hosts}; fabric f clos latency=\"500ns\" {{ {fabric}; }}");
    let mut fault = pick(random, &FAULTS);
    let cluster = match seed % 6 {
        0..3 => with_fabric("hosts old count=4"),
        3..5 => with_fabric("hosts new count=2; hosts old count=2"),
        _ => {
            fault = if fault.contains("links=") { fault } else { "" };
            let core = "fabric f clos latency=\"500ns\" { tier core count=4; }";
            format!("{}; {}; {core}", pod("new"), pod("old"))
        }
    };
    let text = format!(
        r#"accelerator a simai=H100
        system old {{ accelerators a count=4; scale-up {scale_up} speed="600G" latency="25ns"; nics count=4 speed="200G"; }}
        system new {{ accelerators a count=4; scale-up {new_scale_up} speed="1800G" latency="25ns"; nics count=4 speed="400G"; }}
        cluster c {{ {cluster}; }}
        fault {{ {fault} }}"#
    );
    Design { name: format!("seed {seed}"), text, tensor: 4 }
}

fn designs() -> Vec<Design> {
    let preset = |(name, tensor): (&str, u32)| Design {
        name: name.replace('"', ""),
        text: format!("use \"std/clusters/{name}"),
        tensor,
    };
    PRESETS.map(preset).into_iter().chain(seeds(30).map(random_design)).collect()
}

fn workloads(tensor: u32, size: &str) -> [(&'static str, String); 6] {
    let step = |collective: &str, groups: &str| format!("{collective} size=\"{size}\" {groups}; ");
    let (inside, across) = (format!("group={tensor}"), format!("stride={tensor}"));
    let experts = step("all-to-all", &format!("group=2 stride={tensor}"));
    [
        ("all-reduce", step("all-reduce", "")),
        ("all-to-all", step("all-to-all", "")),
        ("tensor", step("all-reduce", &inside)),
        ("data", step("all-reduce", &across)),
        ("zero", step("reduce-scatter", "") + &step("all-gather", "")),
        ("experts", step("all-reduce", &inside) + &experts + &step("all-reduce", &across)),
    ]
}

/// `library` is that of the estimates.
fn survey(simulator: [&str; 3], size: &str, library: &str) {
    let (mut finished, mut refused, mut slow) = (0, 0, 0);
    for design in designs() {
        for (workload, steps) in workloads(design.tensor, size) {
            let sandbox = Sandbox::with(&format!("{}\nworkload w {{ {steps} }}", design.text));
            let label = format!("{}, {}, {workload}", simulator[0], design.name);
            let estimate = sandbox.topoc(&format!("estimate --library {library} --format json"));
            let total = &estimate.ok().json()["workloads"][0];
            let [estimate, floor] =
                ["seconds", "floor_seconds"].map(|key| 1e9 * total[key].as_f64().unwrap());
            match simulate(&sandbox, simulator, "") {
                Ok(time) => {
                    println!("{label}: {time} ns, {:.2} of its estimate", time / estimate);
                    assert!(time >= floor, "{label} beats its floor of {floor} ns");
                    finished += 1;
                    slow += u32::from(time > 2.0 * estimate);
                    if time > 2.0 * estimate && simulator == SIMAI {
                        let time = simulate(&sandbox, SIMAI, "--option congestion-control=none");
                        let ratio = time.unwrap() / estimate;
                        println!("{label}: without congestion control, {ratio:.2} of its estimate");
                    }
                }
                Err(build) => {
                    let reason = build.stderr.lines().find(|line| line.starts_with("error"));
                    println!("{label}: {}", reason.unwrap());
                    refused += 1;
                }
            }
        }
    }
    println!(
        "{}: {finished} finished, {slow} of them in over twice the estimate, and {refused} were refused",
        simulator[0]
    );
    assert!(20 * refused <= finished + refused);
}

#[test]
fn in_simai() {
    survey(SIMAI, "8MiB", "simai");
}

#[test]
fn in_the_analytical_back_end() {
    survey(ANALYTICAL, "256MiB", "ideal");
}

#[test]
fn in_ns3() {
    survey(NS3, "1MiB", "ideal");
}
