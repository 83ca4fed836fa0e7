//! `show`, `diff` and `report`, against the SimAI build of the same cluster.

use crate::measure::Bench;

pub fn run(bench: &Bench) {
    crate::simai::declare(bench);
    let commands = [
        "topoc build clos.kdl --set gpus=131072 --emit simai -o out",
        "topoc show clos.kdl --set gpus=131072",
        "topoc diff clos.kdl --old-set gpus=130048 --new-set gpus=131072",
        "topoc build clos.kdl --set gpus=131072 --emit report -o out",
    ];
    let costs = bench.compare(commands);
    for (command, cost) in commands.iter().zip(costs) {
        println!("{command:<66} {:>7.1} ms {:>5.2} x", cost, cost / costs[0]);
    }
    println!("report.html: {} kB", bench.path("out/report.html").metadata().unwrap().len() / 1000);
}
