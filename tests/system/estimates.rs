//! Routing against SimGrid's sharing of links, and against a linear program's optimum.

use serde_json::json;
use topoc::estimate::Algorithm::{Dimensions, Direct, Pxn, Ring, Tree};
use topoc::estimate::Collective::{AllReduce, AllToAll};
use topoc::estimate::{Algorithm, Alone, Library, Pattern, Request, Routing, Work};
use topoc::{Compiler, Design, DeviceRole};

use crate::python;
use crate::support::{Run, Sandbox, simgrid};

const BYTES: u64 = 1 << 30;

/// Links have no latency, and scale-up links are too fast to matter.
const HOSTS: &str = r#"accelerator gpu
    system one { accelerators gpu count=1; nics count=1 speed="400G"; }
    system dual { accelerators gpu count=1; nics count=1 ports=2 speed="200G"; }
    system capped { accelerators gpu count=1 pcie-speed="40GB/s"; nics count=1 ports=2 speed="200G" pcie-speed="30GB/s"; }
    system four { accelerators gpu count=4; scale-up switched speed="100T"; nics count=4 speed="400G"; }"#;

/// In bytes per second: the links of the GPU and the NIC of `capped`.
const PCIE: [f64; 2] = [40e9, 30e9];

const CLOS: [&str; 7] = [
    "hosts capped count=32; fabric net clos { planes 2; tier leaf down=8; tier spine count=6 links=1; }",
    "hosts one count=32; fabric net clos { tier leaf down=4; tier spine count=4; }",
    "hosts one count=32; fabric net clos { tier leaf down=8; tier spine count=2 links=2; }",
    "hosts four count=8; fabric net clos { rails 4; tier leaf down=4; tier spine count=4 links=1 speed=\"200G\"; }",
    "hosts dual count=32; fabric net clos { planes 2; tier leaf down=8; tier spine count=4 links=1; }",
    "hosts one count=32; fabric net clos { tier leaf down=4; tier agg group=2 count=4; tier spine count=4 stripes=4; }",
    "hosts one count=48; fabric net clos { tier leaf down=4; tier agg group=4 count=3 links=1; tier spine count=3 links=1; }",
];

const OTHERS: [&str; 4] = [
    r#"hosts one count=32; fabric net torus shape="4x8" speed="400G""#,
    r#"hosts one count=24; fabric net mesh shape="4x3x2" speed="400G""#,
    r#"hosts one count=40; fabric net dragonfly groups=5 switches=4 down=2 global-links=1 speed="400G""#,
    r#"hosts one count=32; fabric net hyperx shape="4x4" down=2 speed="400G""#,
];

/// Whole, and then with dead and slow cables.
fn designs(cluster: &str) -> Vec<(String, Design)> {
    let tier = if cluster.contains("clos") { "tier=spine" } else { "" };
    let faults = |seed: u32| {
        format!(
            "fault {{ remove links=0.07 {tier} seed={seed}; degrade links=0.1 {tier} seed=1{seed} speed=\"100G\"; }}"
        )
    };
    let compile = |faults: String| {
        let name = format!("{cluster}\n{faults}");
        Compiler::new()
            .compile("case.kdl", &format!("{HOSTS}\ncluster c {{ {name}\n}}"))
            .map(|design| (name, design))
    };
    // A draw that cuts a rank off does not compile.
    let harmed = (0..300).map(faults).filter_map(|faults| compile(faults).ok()).take(2);
    let designs: Vec<_> = std::iter::once(compile(String::new()).unwrap()).chain(harmed).collect();
    assert_eq!(designs.len(), 3, "{cluster}");
    designs
}

fn work(cluster: &str) -> Vec<(Pattern, Algorithm)> {
    let strided = Pattern { collective: AllReduce, group: None, stride: 8 };
    let special = match cluster {
        _ if cluster.contains("four") => (Pattern::of_all(AllToAll), Pxn),
        _ if cluster.contains("torus") => (Pattern::of_all(AllReduce), Dimensions),
        _ => (Pattern::of_all(AllReduce), Tree),
    };
    vec![(Pattern::of_all(AllToAll), Direct), (strided, Ring), special]
}

fn request(pattern: Pattern, algorithm: Algorithm, routing: Routing) -> Request {
    let mut request = Request::new(Work::Each(vec![pattern], vec![BYTES]));
    request.options.library = Some(Library::Ideal);
    request.options.algorithm = Some(algorithm);
    request.options.routing = Some(routing);
    request
}

fn seconds(design: &Design, request: &Request) -> f64 {
    design.estimate(request, &Alone).unwrap().0.estimates[0].seconds
}

fn each_case(clusters: &[&str], mut check: impl FnMut(&str, &Design, Pattern, Algorithm)) {
    for cluster in clusters {
        for (name, design) in designs(cluster) {
            for (pattern, algorithm) in work(cluster) {
                check(&format!("{algorithm:?} on {name}"), &design, pattern, algorithm);
            }
        }
    }
}

#[test]
fn ecmp_is_within_5_percent_of_simgrid() {
    let (sandbox, mut worst) = (Sandbox::new(), 0.0f64);
    each_case(&[&CLOS[..], &OTHERS].concat(), |name, design, pattern, algorithm| {
        let request = request(pattern, algorithm, Routing::Ecmp);
        let flows = design.flows(pattern, algorithm, &request.options).unwrap();
        for flow in &flows {
            let mut stops = flow.path.iter().map(|hop| hop.ends);
            let end = stops.try_fold(flow.ends[0], |at, [from, to]| (at == from).then_some(to));
            assert_eq!(end, Some(flow.ends[1]), "{name}: {flow:?}");
        }
        let pcie = if name.contains("capped") { &PCIE[..] } else { &[] };
        sandbox.write("case.json", simgrid::case(flows.iter(), BYTES as f64, pcie).to_string());
        let run =
            Run::of(sandbox.command("/usr/bin/python3").args(["-c", simgrid::SCRIPT, "case.json"]))
                .ok();
        let error = seconds(design, &request) / run.stdout.trim().parse::<f64>().unwrap() - 1.0;
        assert!(error.abs() <= 0.05, "{name}: {error}");
        worst = worst.max(error.abs());
    });
    println!("at worst {worst}");
}

/// Our time over the optimum for all paths, and over that for the shortest.
fn over_the_optimum(
    name: &str,
    design: &Design,
    pattern: Pattern,
    algorithm: Algorithm,
) -> [f64; 2] {
    let (request, net) =
        (request(pattern, algorithm, Routing::Adaptive), design.topology("net").unwrap());
    let switches: Vec<_> =
        net.devices().filter(|&device| net.role(device) == DeviceRole::Switch).collect();
    let forward = net.devices().filter(|device| switches.is_empty() || switches.contains(device));
    let mut forward = Vec::from_iter(forward.map(|device| device.index()));
    let mut arcs = Vec::new();
    let mut link =
        |a: usize, b: usize, rate: f64| arcs.extend([json!([a, b, rate]), json!([b, a, rate])]);
    // With PCIe, a rank's cables start at its NIC. That has a node for each way, so that it joins no planes.
    let (devices, has_pcie) = (net.devices().len(), name.contains("capped"));
    let mut one_way = Vec::new();
    for cable in net.cables() {
        let [a, b] = cable.ends.map(|end| end.device.index());
        let Some(rate) = net.rate_after_faults(&cable) else { continue };
        let rate = rate.gigabits_per_second() / 400.0;
        if has_pcie && net.role(cable.ends[0].device) == DeviceRole::Accelerator {
            one_way.extend([json!([a + devices, b, rate]), json!([b, a + 2 * devices, rate])]);
        } else {
            link(a, b, rate);
        }
    }
    for rank in
        net.devices().filter(|&device| has_pcie && net.role(device) == DeviceRole::Accelerator)
    {
        let (rank, rate) = (rank.index(), PCIE[0].min(PCIE[1]) / 50e9);
        one_way
            .extend([json!([rank, rank + devices, rate]), json!([rank + 2 * devices, rank, rate])]);
        forward.extend([rank + devices, rank + 2 * devices]);
    }
    arcs.extend(one_way);
    let flows = design.flows(pattern, algorithm, &request.options).unwrap();
    let demands: Vec<_> = flows
        .iter()
        .map(|flow| json!([flow.ends[0].index(), flow.ends[1].index(), flow.share]))
        .collect();
    let sandbox = Sandbox::new();
    sandbox.write(
        "case.json",
        json!({"arcs": arcs, "demands": demands, "forward": forward}).to_string(),
    );
    let printed = python(&sandbox, "tools", include_str!("optimum.py"));
    let optima: Vec<f64> = printed.split_whitespace().map(|word| word.parse().unwrap()).collect();
    [0, 1].map(|nth| seconds(design, &request) / (optima[nth] * BYTES as f64 / 50e9))
}

#[test]
fn adaptive_routing_is_within_3_percent_of_the_optimum_on_clos_fabrics() {
    each_case(&CLOS, |name, design, pattern, algorithm| {
        let [of_all, of_shortest] = over_the_optimum(name, design, pattern, algorithm);
        println!("{of_all:.4} {of_shortest:.4} {name:?}");
        assert!(of_all > 0.9999 && (0.9999..1.03).contains(&of_shortest), "{name}");
    });
}

#[test]
fn adaptive_routing_never_beats_the_optimum_elsewhere() {
    each_case(&OTHERS, |name, design, pattern, algorithm| {
        let [of_all, of_shortest] = over_the_optimum(name, design, pattern, algorithm);
        println!("{of_all:.4} {of_shortest:.4} {name:?}");
        assert!(of_all > 0.9999 && of_shortest < 1.1, "{name}");
    });
}
