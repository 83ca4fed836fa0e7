//! The other kinds of fabric against Clos, in lines of a link list per second.

use crate::measure::Bench;

pub fn run(bench: &Bench) {
    crate::simai::declare(bench);
    let torus = "param shape \"16x20x28\"; param hosts 2240; accelerator t; system s { accelerators t count=4; }
        cluster c { hosts s count=hosts; fabric ici torus shape=shape speed=\"90GB/s\" latency=\"1us\"; }";
    bench.write("torus.kdl", torus);
    bench.write("dragonfly.kdl", include_str!("../../examples/dragonfly.kdl"));
    // Start-up outweighs a small fabric, so each is also set against a Clos
    // fabric of about as many lines.
    let designs = [
        ("torus.kdl", 11_264),
        ("dragonfly.kdl --set groups=511", 227_328),
        ("torus.kdl --set shape=64x80x112 --set hosts=143360", 716_800),
    ];
    println!("{:<52}    lines      ms  M lines/s  of a like Clos  of 1,048,576 GPUs", "design");
    for (design, gpus) in designs {
        let clos = |gpus: u32| format!("clos.kdl --set gpus={gpus}");
        let builds = [design.to_owned(), clos(gpus), clos(1 << 20)]
            .map(|design| format!("topoc build {design} --emit simai -o"));
        let lines = builds.each_ref().map(|build| {
            bench.save("file", &format!("{build} -"));
            bench.read("file").lines().count() - 2
        });
        let ms = bench.compare(builds.map(|build| build + " out").each_ref().map(String::as_str));
        let [ours, like, large] = [0, 1, 2].map(|n| lines[n] as f64 / ms[n] / 1000.0);
        println!(
            "{design:<52} {:>8} {:>7.1} {ours:>10.1} {:>15.2} {:>18.2}",
            lines[0],
            ms[0],
            ours / like,
            ours / large
        );
    }
}

pub fn catalog(bench: &Bench) {
    let build = |version| format!("topoc build std/xpk-{version} --emit xpk-json -o out");
    let [start, early, late] = bench.compare(["topoc --version", &build("0.14"), &build("1.16")]);
    let budget = 10.0 * start + 100.0;
    println!(
        "--version {:.1} ms; xpk-0.14 {:.1} ms; xpk-1.16 {:.1} ms, {:.2} of 10 x --version + 100 ms",
        start,
        early,
        late,
        late / budget
    );
}
