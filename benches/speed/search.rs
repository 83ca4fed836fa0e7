//! `sweep`, `design` and the bill, against one `show` and the cable plan.

use crate::measure::Bench;

const POINTS: f64 = 10_000.0;

const POD: &str = r#"
use "std/nvidia"
use "std/switches"
param nodes 100
param down 32
cluster pod {
    hosts dgx-h100 count=nodes
    fabric compute clos { rails 8; tier leaf switch=tomahawk5 down=down; tier spine switch=tomahawk5; }
}
"#;

/// Made-up prices for the six preset switches, and optics for each of their rates.
const PARTS: &str = r#"
use "std/nvidia"
use "std/switches"
price switch qm9700 cost=30000
price switch qm8700 cost=12000
price switch q3400 cost=140000
price switch sn5600 cost=55000
price switch tomahawk5 cost=42000
price switch rosetta cost=15000
module m800 speed="800Gbps" cost=1100
module m400 speed="400Gbps" cost=700
module twin speed="400Gbps" ports=2 cost=1200
module m200 speed="200Gbps" cost=400
cable f800 speed="800Gbps" modules=m800 cost=60
cable f400 speed="400Gbps" modules="m400,twin" cost=60
cable f200 speed="200Gbps" modules=m200 cost=60
"#;

const ON_A_FLOOR: &str = r#"
use "std/nvidia"
use "std/switches"
use "std/ndr-optics"
use "std/ndr-copper"
rack standard units=48 power-limit="45kW"
floor rack=standard racks-per-row=128 row-pitch="2.4m" { switches leaf stand=with-hosts; }
cable long speed="400Gbps" modules=dr-twin reach="2km" power="0W"
cluster large {
    hosts dgx-h100 count=16384
    fabric compute clos {
        rails 8
        tier leaf switch=qm9700 down=32
        tier spine switch=qm9700 group=4
        tier agg switch=qm9700 group=16
        tier core switch=qm9700
    }
}
"#;

pub fn run(bench: &Bench) {
    bench.write("parts.kdl", PARTS);
    bench.write("floor.kdl", ON_A_FLOOR);
    bench.write("pod.kdl", POD);
    let [one, all, preset, refusal] = bench.compare_exiting([
        ("topoc show pod.kdl --format json", 0),
        ("topoc sweep pod.kdl --vary nodes=1..250 --vary down=25..64 --minimize compute.switches --format json", 0),
        ("topoc sweep std/clusters/superpod-h100 --vary nodes=1..2048 --format json", 0),
        ("topoc sweep pod.kdl --vary nodes=1..1000000000", 2),
    ]);
    let [by_process, swept] = [1000.0 / one, 1000.0 * POINTS / all];
    println!(
        "designs a second: {swept:.0} in a sweep, {by_process:.0} by `show`; {:.0} x",
        swept / by_process
    );
    println!("of the SuperPOD preset: {:.0}", 1000.0 * 2048.0 / preset);
    println!("an oversize sweep is refused in {refusal:.1} ms");

    bench.print_against_first([
        "topoc build floor.kdl --emit cables -o out",
        "topoc build floor.kdl --emit bom -o out",
        "topoc design parts.kdl --system dgx-h100 --hosts 16384",
        "topoc design parts.kdl --system dgx-h100 --hosts 16384 --kdl",
        "topoc design --system dgx-h100 --hosts 16384",
    ]);
}
