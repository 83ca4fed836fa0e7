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
        let megabytes = bench.path("file").metadata().unwrap().len() as f64 / 1e6;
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
