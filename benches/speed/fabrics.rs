//! The other kinds of fabric against Clos, in lines of a link list per second.

use crate::measure::Bench;

pub fn run(bench: &Bench) {
    crate::simai::declare(bench);
    let torus = "param shape \"16x20x28\"; param hosts 2240; accelerator t; system s { accelerators t count=4; }
        cluster c { hosts s count=hosts; fabric ici torus shape=shape speed=\"90GB/s\" latency=\"1us\"; }";
    std::fs::write(bench.path("torus.kdl"), torus).unwrap();
    std::fs::write(bench.path("dragonfly.kdl"), include_str!("../../examples/dragonfly.kdl"))
        .unwrap();
    let designs = [
        "clos.kdl --set gpus=15360",
        "torus.kdl",
        "clos.kdl --set gpus=1048576",
        "dragonfly.kdl --set groups=511",
        "torus.kdl --set shape=64x80x112 --set hosts=143360",
    ];
    let commands = designs.map(|design| format!("topoc build {design} --emit simai -o out"));
    for (design, cost) in designs.iter().zip(bench.compare(commands.each_ref().map(String::as_str)))
    {
        bench.save("file", &format!("topoc build {design} --emit simai -o -"));
        let links = std::fs::read_to_string(bench.path("file")).unwrap().lines().count() - 2;
        println!(
            "{design:<52} {links:>8} links {:>7.1} ms {:>5.1} M links/s",
            cost.ms,
            links as f64 / cost.ms / 1000.0
        );
    }
}

pub fn catalog(bench: &Bench) {
    let build = |version| format!("topoc build std/xpk-{version} --emit xpk-json -o out");
    let [start, early, late] = bench.compare(["topoc --version", &build("0.14"), &build("1.16")]);
    let budget = 10.0 * start.ms + 100.0;
    println!(
        "--version {:.1} ms; xpk-0.14 {:.1} ms; xpk-1.16 {:.1} ms, {:.2} of 10 x --version + 100 ms",
        start.ms,
        early.ms,
        late.ms,
        late.ms / budget
    );
}
