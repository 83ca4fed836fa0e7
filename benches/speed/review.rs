//! `show`, `diff` and `report`, against the SimAI build of the same cluster.

use crate::measure::Bench;

pub fn run(bench: &Bench) {
    crate::simai::declare(bench);
    bench.print_against_first([
        "topoc build clos.kdl --set gpus=131072 --emit simai -o out",
        "topoc show clos.kdl --set gpus=131072",
        "topoc diff clos.kdl --old-set gpus=130048 --new-set gpus=131072",
        "topoc build clos.kdl --set gpus=131072 --emit report -o out",
    ]);
    println!("report.html: {} kB", bench.path("out/report.html").metadata().unwrap().len() / 1000);
}
