//! The outputs that list every cable or rank, against copying them; and what one fault costs.

use crate::measure::Bench;

pub fn run(bench: &Bench) {
    crate::simai::declare(bench);
    println!("{:<12} {:>8} {:>8} {:>8} {:>7} {:>6}", "output", "MB", "ms", "dd ms", "ratio", "MiB");
    let design = "clos.kdl --set gpus=163840";
    let build = |output| (output, format!("topoc build {design} --emit {output} -o -"));
    let tree = ("tree", format!("topoc tree {design} --format json"));
    for (name, command) in [build("cables"), build("dot"), build("infragraph"), tree] {
        bench.save("file", &command);
        let megabytes = bench.megabytes("file");
        let [ours, copy] =
            bench.compare([&format!("{command} > out/file"), "dd if=file of=out/file bs=1M"]);
        let mib = bench.peak_mib(&command, 0);
        println!(
            "{name:<12} {megabytes:>8.1} {ours:>8.1} {copy:>8.1} {:>7.2} {mib:>6.1}",
            ours / copy
        );
    }
}

pub fn one_fault(bench: &Bench) {
    crate::simai::declare(bench);
    let healthy = bench.read("clos.kdl");
    println!("{:<62} {:>8} {:>8} {:>13}", "1,048,576 GPUs", "healthy", "faulty", "added/healthy");
    for fault in [
        "remove host70000-acc3 backend-asw-p0-b546-s0-r3",
        "remove backend-asw-p0-b546-s0-r3",
        "remove backend-psw-p1-b0-7",
    ] {
        bench.write("faulty.kdl", format!("{healthy}fault {{ {fault}; }}"));
        let builds = ["clos", "faulty"]
            .map(|file| format!("topoc build {file}.kdl --set gpus=1048576 -o out"));
        let [without, with] = bench.compare(builds.each_ref().map(String::as_str));
        println!("{fault:<62} {without:>8.1} {with:>8.1} {:>13.2}", (with - without) / without);
    }
}
