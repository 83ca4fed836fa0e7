//! A checked build of a SimAI file, against copying that file.

use crate::measure::Bench;

/// Declares a rail-optimized, dual-plane pod with a `gpus` parameter, as `clos.kdl`.
pub fn declare(bench: &Bench) {
    bench.save("clos.kdl", "topoc simai --kdl --ro --dt --dp -npa 128 -psn 128");
}

pub fn run(bench: &Bench) {
    declare(bench);
    println!(
        "{:>10} {:>8} {:>9} {:>8} {:>7} {:>8} {:>6}",
        "GPUs", "MB", "build ms", "dd ms", "ratio", "ns/GPU", "MiB"
    );
    for gpus in [15_360, 131_072, 1_048_576, 10_485_760] {
        let build = format!("topoc build clos.kdl --set gpus={gpus} -o");
        bench.save("file", &format!("{build} -"));
        let megabytes = bench.megabytes("file");
        let [ours, copy] = bench.compare([&format!("{build} out"), "dd if=file of=out/file bs=1M"]);
        let (ratio, each) = (ours / copy, ours * 1e6 / f64::from(gpus));
        println!(
            "{gpus:>10} {megabytes:>8.1} {:>9.1} {:>8.1} {ratio:>7.2} {each:>8.0} {:>6.1}",
            ours,
            copy,
            bench.peak_mib(&format!("{build} out"), 0)
        );
    }
}

/// The complete cases of all three simulators, against the same files without a workload.
pub fn cases(bench: &Bench) {
    let cluster = r#"use "std/nvidia"
        cluster c {
            hosts simai-h100 count=2048
            fabric f clos latency="500ns" { rails 8; tier leaf down=64; tier spine count=64; }
        }
    "#;
    let workload = r#"workload step {
            all-reduce size="64MiB" group=8 repeat=160
            all-to-all size="16MiB" group=8 stride=8
            all-reduce size="2GiB" stride=64
        }"#;
    bench.write("plain.kdl", cluster);
    bench.write("case.kdl", [cluster, workload].concat());
    for outputs in ["simai", "astra-analytical", "astra-ns3", "simai,astra-analytical,astra-ns3"] {
        let build = |file| format!("topoc build {file} --emit {outputs} -o out");
        let [case, plain] = bench.compare([&build("case.kdl"), &build("plain.kdl")]);
        let ratio = case / plain;
        println!(
            "16,384 GPUs, {outputs:<33} {case:>6.1} ms, {ratio:.2} times that without a workload"
        );
    }
}

/// A million GPUs in 64 pods, against the same Clos fabric without them, and against copying its file.
pub fn pods(bench: &Bench) {
    let lower = "rails 8; tier leaf down=64; tier spine count=64";
    let in_pods = format!(
        "pod p count=64 {{ hosts simai-h100 count=2048; fabric f clos {{ {lower}; }}; }}; fabric f clos {{ tier core count=256; }}"
    );
    let plain = format!(
        "hosts simai-h100 count=131072; fabric f clos {{ {lower} group=32; tier core count=256; }}"
    );
    for (name, body) in [("pods.kdl", in_pods), ("plain.kdl", plain)] {
        bench.write(name, format!("use \"std/nvidia\"; cluster c {{ {body}; }}"));
    }
    let [pods, plain] = bench.compare(["topoc check pods.kdl", "topoc check plain.kdl"]);
    println!("check: {pods:.1} ms in pods, {plain:.1} ms without, ratio {:.2}", pods / plain);
    bench.save("file", "topoc build pods.kdl --emit simai -o -");
    let megabytes = bench.megabytes("file");
    let [build, copy] =
        bench.compare(["topoc build pods.kdl --emit simai -o out", "dd if=file of=out/file bs=1M"]);
    println!(
        "simai: {megabytes:.1} MB in {build:.1} ms, dd {copy:.1} ms, ratio {:.2}",
        build / copy
    );
}
