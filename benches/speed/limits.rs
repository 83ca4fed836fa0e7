//! Every command on designs at the stated limits, with 2 GiB of address space. Each must finish, or
//! refuse with a diagnostic. Outputs go to `/dev/null`, and each command runs once.

use std::process::Stdio;
use std::time::Instant;

use crate::measure::{Bench, TOPOC};

const CAP_KIB: u64 = 2 << 20;

const PARTS: &str = r#"
    accelerator g simai=H100
    system gpu { accelerators g count=8; scale-up switched speed="1Tbps"; nics count=8 ports=2 speed="200G"; }
    system cpu { nics count=1 speed="200G"; }
    system quad { nics count=4 speed="200G"; }
    system tpu { accelerators g count=4; }
"#;

/// Those up to `graph` are at the limits of the language, and the others at those of what is held.
const DESIGNS: [(&str, &str); 10] = [
    (
        "gpus",
        "hosts gpu count=2097152; fabric f clos { rails 8; planes 2; tier a down=128; tier b count=64; }",
    ),
    ("switches", "hosts cpu count=16000000; fabric f clos { tier a down=1; tier b count=15; }"),
    ("torus", "hosts tpu count=4194304; fabric f torus shape=\"256x256x256\" speed=\"200G\""),
    ("dragonfly", "hosts cpu count=16777216; fabric f dragonfly switches=128 down=64"),
    (
        "graph",
        "hosts cpu count=1048574; fabric f graph speed=\"200G\" { switches s count=2; link \"0-524286\" s0; link \"524287-1048573\" s1; link s0 s1; }",
    ),
    ("tree-devices", "hosts cpu count=4000000; fabric f clos { tier a down=32; tier b count=32; }"),
    ("tree-torus", "hosts cpu count=4194304; fabric f torus shape=\"2048x2048\" speed=\"200G\""),
    ("held", "hosts quad count=980000; fabric f clos { tier a down=64; tier b count=64; }"),
    ("named-torus", "hosts cpu count=1048576; fabric f torus shape=\"1024x1024\" speed=\"200G\""),
    (
        "faults",
        "hosts gpu count=2097152; fabric f clos { rails 8; planes 2; tier a down=128; tier b count=64; }; fault { degrade links=0.04 speed=\"100G\"; }",
    ),
];

const OUTPUTS: [&str; 11] = [
    "simai",
    "astra-analytical",
    "astra-ns3",
    "infragraph",
    "report",
    "slurm-topology",
    "slurm-nodes",
    "slurm-gres",
    "kueue",
    "cables",
    "dot",
];

pub fn run(bench: &Bench) {
    bench.write("dump", include_str!("../../fuzz/seeds/ibnetdiscover.txt").replace("n1", "host1"));
    let others = [
        "check",
        "show",
        "tree",
        "tree --format json",
        "verify --cabling dump",
        "diff cluster.kdl cluster.kdl",
    ];
    let builds = OUTPUTS.map(|output| format!("build --emit {output} -o -"));
    let commands: Vec<&str> = others.into_iter().chain(builds.iter().map(String::as_str)).collect();
    let mut failures = 0;
    for (name, cluster) in DESIGNS {
        bench.write("cluster.kdl", format!("{PARTS}cluster c {{ {cluster}; }}"));
        for command in &commands {
            let script =
                format!("ulimit -v {CAP_KIB}; exec time -q -f %M -o peak {TOPOC} {command}");
            let start = Instant::now();
            let run = bench.command("sh -c").arg(script).stdout(Stdio::null()).output().unwrap();
            let seconds = start.elapsed().as_secs_f64();
            let peak = bench.read("peak");
            let mib = peak.trim().parse::<u64>().unwrap() / 1024;
            let stderr = String::from_utf8_lossy(&run.stderr);
            let refusal =
                ["limit::size", "emit::unsupported"].into_iter().find(|code| stderr.contains(code));
            let outcome = match run.status.code() {
                Some(0) => "finished",
                Some(1 | 2) => refusal.unwrap_or("finished, with findings or an error"),
                _ => "ABORTED",
            };
            failures += u32::from(outcome == "ABORTED");
            println!("{name:<13} {command:<36} {seconds:>6.1} s {mib:>5} MiB  {outcome}");
        }
    }
    assert_eq!(failures, 0);
}
