//! `topoc estimate` against `topoc check` of the whole design, and against SimGrid.

use std::time::Instant;

use topoc::estimate::{Algorithm, Collective, Options, Pattern};

use crate::measure::Bench;
use crate::simgrid;

/// Three tiers of eight rails, without oversubscription.
pub const CLUSTER: &str = r#"use "std/nvidia"
    param gpus 16384; param half 32; param failed 0
    switch wide ports="2 * half" speed="400Gbps"
    cluster c {
        hosts dgx-h100 count="gpus / 8"
        fabric net clos latency="500ns" {
            rails 8
            tier leaf switch=wide down=half
            tier agg switch=wide group="half / 8" count=half
            tier core switch=wide stripes=half when="gpus > half * half"
        }
    }
    fault { remove links=failed; }"#;

pub fn run(bench: &Bench) {
    bench.write("cluster.kdl", CLUSTER);
    println!(
        "{:>8} {:<50} {:>8} {:>8} {:>8} {:>6}",
        "GPUs", "work", "ms", "check ms", "ratio", "MiB"
    );
    let all_to_all = "--collective all-to-all";
    let damaged = format!("{all_to_all} --set failed=0.01");
    for (gpus, half, work) in [
        (16_384, 32, &damaged[..]),
        (16_384, 32, "--collective all-reduce --set failed=0.01"),
        (131_072, 64, &damaged),
        (1_048_576, 128, all_to_all),
        (1_048_576, 128, "--collective all-reduce"),
    ] {
        let design = format!("--set gpus={gpus} --set half={half}");
        let estimate = format!("topoc estimate {design} {work} --size 1GiB");
        let [ours, check] = bench.compare([&estimate, &format!("topoc check {design}")]);
        let memory = bench.peak_mib(&estimate, 0);
        println!(
            "{gpus:>8} {work:<50} {ours:>8.0} {check:>8.1} {:>8.0} {memory:>6.0}",
            ours / check
        );
    }
}

/// An all-reduce and an all-to-all on each preset, in CPU time, against the SimAI file of a million GPUs.
pub fn every_shape(bench: &Bench) {
    crate::simai::declare(bench);
    let build = bench.cpu_ms("topoc build clos.kdl --set gpus=1048576 -o out");
    println!("{:<66} {build:>7.0} ms", "the SimAI file");
    let folder =
        std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/crates/core/presets/clusters"))
            .unwrap();
    let name = |file: std::fs::DirEntry| {
        format!("std/clusters/{}", file.path().file_stem().unwrap().display())
    };
    let mut designs = Vec::from_iter(folder.map(|file| name(file.unwrap())));
    designs.sort();
    designs.push("std/clusters/tpu-slice --set shape=16x16x16".to_owned());
    designs.push("std/clusters/tpu-slice --set shape=8x8x8 --fail links=0.01".to_owned());
    for design in designs {
        let ms = bench.cpu_ms(&format!(
            "topoc estimate {design} --collective all-reduce,all-to-all --size 1GiB"
        ));
        println!("{design:<66} {ms:>7.0} ms {:>5.1} x", ms / build);
    }
}

/// SimGrid takes many minutes, so it runs once and is stopped after one.
pub fn against_simgrid(bench: &Bench) {
    let text = CLUSTER.replace("16384", "256");
    bench.write("cluster.kdl", &text);
    let design = topoc::Compiler::new().compile("cluster.kdl", &text).unwrap();
    let flows = design
        .flows(Pattern::of_all(Collective::AllToAll), Algorithm::Direct, &Options::default())
        .unwrap();
    bench.write("case.json", simgrid::case(flows.iter(), (1 << 30).into(), &[]).to_string());
    bench.write("run.py", simgrid::SCRIPT);
    let start = Instant::now();
    let status =
        bench.command("timeout 60 /usr/bin/python3 run.py case.json").output().unwrap().status;
    let state = match status.code() {
        Some(0) => "finished",
        Some(124) => "stopped",
        _ => panic!("{status}"),
    };
    let theirs = start.elapsed().as_secs_f64() * 1000.0;
    let [ours] = bench.compare(["topoc estimate --collective all-to-all --size 1GiB --algorithm direct --routing ecmp --library ideal"]);
    println!(
        "{} flows: {ours:.1} ms, and SimGrid {state} after {theirs:.0} ms, {:.0} times as long",
        flows.len(),
        theirs / ours
    );
}
