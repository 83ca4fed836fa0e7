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

const DESIGNS: u32 = 50;

/// A library's price changes, so every design of the repository is compared in full.
pub fn against_a_revision(bench: &Bench) {
    let parts =
        |cost| format!("use \"std/nvidia\"\nswitch sw ports=128 speed=\"400G\" cost={cost}");
    bench.write("parts.kdl", parts(30_000));
    let mut summaries = String::new();
    for nth in 1..=DESIGNS {
        let fabric = "fabric net clos { rails 8; tier leaf switch=sw; tier spine switch=sw; }";
        let cluster = format!("cluster c{nth} {{ hosts dgx-h100 count={}; {fabric}; }}", 20 * nth);
        bench.write(&format!("c{nth}.kdl"), format!("use \"./parts\"\n{cluster}"));
        summaries += &format!("\"$1\" build c{nth}.kdl --emit summary -o - || exit\n").repeat(2);
    }
    bench.write("summaries.sh", summaries);
    let commit = "git -c user.name=bench -c user.email=bench@example.com commit -qm first";
    for step in ["git init -q", "git add .", commit] {
        bench.save("git.log", step);
    }
    bench.write("parts.kdl", parts(60_000));
    bench.print_against_first(["sh summaries.sh topoc", "topoc diff --base HEAD"]);
}
