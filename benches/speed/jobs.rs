//! Ordering hosts, estimating a model's step, and judging the runs of an acceptance plan.

use crate::logs;
use crate::measure::Bench;

const LLAMA: &str = r#"use "std/models"
    workload step order=shuffled {
        train llama-3.1-405b sequence=8192 batch=2048 tensor=8 pipeline=16
    }"#;

pub fn order_and_train(bench: &Bench) {
    bench.write("cluster.kdl", crate::estimate::CLUSTER);
    let large = "cluster.kdl --set gpus=131072 --set half=64";
    bench.print_against_first([
        &format!("topoc check {large}"),
        &format!("topoc order {large} --hosts host[8192-16383,0-8191]"),
    ]);

    crate::simai::declare(bench);
    bench.write("llama.kdl", format!("{}\n{LLAMA}", crate::estimate::CLUSTER));
    let build = bench.cpu_ms("topoc build clos.kdl --set gpus=1048576 -o out");
    let step = bench.cpu_ms("topoc estimate llama.kdl");
    println!(
        "Llama 405B on 16,384 shuffled GPUs: {step:.0} ms of CPU, {:.1} x the SimAI file",
        step / build
    );
}

/// One NIC is slow. Ten times the runs are the same plan in ten jobs.
pub fn acceptance(bench: &Bench) {
    bench.write("cluster.kdl", crate::estimate::CLUSTER);
    bench.save("plan.csv", "topoc build --emit acceptance -o -");
    let plan = logs::plan(&bench.read("plan.csv"));
    let speed = |run: &logs::Planned| match &run.collective[..] {
        "send" if run.ranks.contains(&("host7".to_owned(), 3)) => 20.0,
        "send" => 46.0,
        _ => 330.0,
    };
    std::fs::create_dir(bench.path("ten")).unwrap();
    for job in 0..10 {
        let text = String::from_iter(plan.iter().map(|run| run.log(job, Some(speed(run)))));
        bench.write(&format!("ten/{job}.log"), text);
    }
    let commands = ["ten/0.log", "ten"].map(|logs| format!("topoc verify --nccl-tests {logs}"));
    let [one, ten] = bench.compare_exiting([(&commands[0], 1), (&commands[1], 1)]);
    let (megabytes, memory) = (bench.megabytes("ten/0.log"), bench.peak_mib(&commands[0], 1));
    println!(
        "{} runs in {} rounds, {megabytes:.0} MB: {one:.0} ms, {memory:.0} MiB",
        plan.len(),
        plan[plan.len() - 1].round
    );
    println!("ten times the runs: {ten:.0} ms, {:.1} x", ten / one);
}
