//! `verify --cabling` and `import cabling` on a dump whose switches have other names, against hashing that dump.

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/support/wiring.rs"]
mod wiring;

use self::wiring::Wiring;
use crate::measure::Bench;

/// Three tiers without oversubscription, so three cables for each GPU.
const DECLARATION: &str = r#"
    param gpus 16384
    accelerator h100
    system hgx {
        accelerators h100 count=8
        scale-up switched speed="3600Gbps"
        nics count=8 speed="400Gbps"
    }
    cluster hall {
        hosts hgx count="gpus / 8"
        fabric ib clos {
            rails 8
            tier leaf down=32
            tier spine group=4 count=32
            tier core count="gpus / 64" stripes="gpus / 2048"
        }
    }"#;

pub fn run(bench: &Bench) {
    bench.write("cluster.kdl", DECLARATION);
    println!(
        "{:>8} {:>8} {:>6} {:>8} {:>9} {:>7} {:>9} {:>6}",
        "GPUs", "cables", "MB", "command", "ms", "ratio", "ns/cable", "MiB"
    );
    for gpus in [4096, 16_384, 65_536] {
        bench.save("cables.csv", &format!("topoc build --set gpus={gpus} --emit cables -o -"));
        let mut wiring = Wiring::from_plan(&bench.read("cables.csv"));
        wiring.rename_switches(1);
        bench.write("dump", wiring.topology_file());
        let (cables, megabytes) = (wiring.0.len(), bench.megabytes("dump"));
        let check = format!("topoc verify --set gpus={gpus} --strict --cabling dump");
        // An import costs the most where there is damage to explain.
        let mut nth = 0;
        wiring.0.retain(|_| {
            nth += 1;
            nth % 101 != 0
        });
        bench.write("damaged", wiring.topology_file());
        let import = "topoc import cabling damaged";
        let [checked, imported, hash] = bench.compare([&check, import, "sha256sum dump"]);
        for (name, command, time) in
            [("check", check.as_str(), checked), ("import", import, imported)]
        {
            let (ratio, each, peak) =
                (time / hash, time * 1e6 / cables as f64, bench.peak_mib(command, 0));
            println!(
                "{gpus:>8} {cables:>8} {megabytes:>6.1} {name:>8} {time:>9.1} {ratio:>7.2} {each:>9.0} {peak:>6.1}"
            );
        }
    }
}
