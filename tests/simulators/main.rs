//! Cases through the real simulators, whose paths come from the environment. No package has them, so
//! `.ci/run` only compiles this.

#[path = "../support/mod.rs"]
mod support;
mod survey;

use support::paths::shared;
use support::{Run, Sandbox};

/// The output, its script, and the variable with its simulator.
const SIMAI: [&str; 3] = ["simai", "run-simai.sh", "TOPOC_SIMAI"];
const ANALYTICAL: [&str; 3] = ["astra-analytical", "run-astra.sh", "TOPOC_ASTRA_ANALYTICAL"];
const NS3: [&str; 3] = ["astra-ns3", "run-ns3.sh", "TOPOC_ASTRA_NS3"];

const COLLECTIVES: [&str; 4] = ["all-reduce", "all-gather", "reduce-scatter", "all-to-all"];
const GIB: f64 = (1u64 << 30) as f64;
/// 400 Gb/s, in bytes per nanosecond.
const NIC: f64 = 50.0;

const DESIGNS: &str = "data/collectives/kdl";

/// A design of the shared data, with some more text.
fn design(name: &str, more: &str) -> Sandbox {
    Sandbox::with(
        &(std::fs::read_to_string(shared(&format!("{DESIGNS}/{name}.kdl"))).unwrap() + more),
    )
}

/// The simulated time in ns, or the build that was refused.
fn simulate(
    sandbox: &Sandbox,
    [output, script, variable]: [&str; 3],
    flags: &str,
) -> Result<f64, Run> {
    let simulator = std::env::var(variable)
        .unwrap_or_else(|_| panic!("set {variable} to the simulator's path"));
    let build = sandbox.shell(&format!("rm -rf build; topoc build --emit {output} {flags}"));
    if build.status != Some(0) {
        assert_eq!(sandbox.list("build"), [""; 0]);
        return Err(build.exits(1).says("help: "));
    }
    let run = Run::of(
        sandbox.command(sandbox.path(&format!("build/{script}"))).current_dir("/").arg(simulator),
    );
    assert_eq!(
        run.status,
        Some(0),
        "{output} {flags} on\n{}\n{}",
        sandbox.read("cluster.kdl"),
        run.stderr
    );
    Ok(run.stdout.lines().last().unwrap().parse().unwrap())
}

fn every_design_finishes_or_is_refused(simulator: [&str; 3]) {
    let mut files: Vec<_> =
        std::fs::read_dir(shared(DESIGNS)).unwrap().map(|entry| entry.unwrap().path()).collect();
    files.sort();
    let (mut finished, mut refused) = (0, 0);
    for name in files.iter().map(|file| file.file_stem().unwrap().to_str().unwrap()) {
        for collective in COLLECTIVES {
            let outcome = simulate(
                &design(name, ""),
                simulator,
                &format!("--collective {collective} --size 1MiB"),
            );
            *if outcome.is_ok() { &mut finished } else { &mut refused } += 1;
            let reason = |run: Run| {
                run.stderr.lines().find(|line| line.starts_with("error")).unwrap().to_owned()
            };
            println!(
                "{} {name} {collective}: {}",
                simulator[0],
                outcome.map_or_else(reason, |ns| format!("{ns} ns"))
            );
        }
    }
    println!("{}: {finished} finished, {refused} were refused", simulator[0]);
    assert!(finished > 4 * refused);
}

#[test]
fn simai_finishes() {
    every_design_finishes_or_is_refused(SIMAI);
}

#[test]
fn analytical_finishes() {
    every_design_finishes_or_is_refused(ANALYTICAL);
}

#[test]
fn ns3_finishes() {
    every_design_finishes_or_is_refused(NS3);
}

/// A ring all-reduce sends 2 (n - 1) / n of its buffer over each member's link.
fn ring_time(members: f64, bytes: f64, rate: f64) -> f64 {
    2.0 * (members - 1.0) / members * bytes / rate
}

#[test]
fn analytical_all_reduce_is_within_a_third_of_the_links() {
    let preset = |name: &str| Sandbox::with(&format!("use \"std/clusters/{name}"));
    let blocks = |down: u32| (design("blocks", ""), format!("--set down={down}"), 8.0, 360.0, NIC);
    // With the hosts, and the bytes per nanosecond of a GPU's NVLinks and NIC.
    let presets = [
        ("superpod-h100\" nodes=48", 48.0, 450.0, NIC),
        ("superpod-b300\" nodes=16", 16.0, 900.0, 2.0 * NIC),
        ("alibaba-hpn\" gpus=256", 32.0, 360.0, NIC),
        ("spectrum-x\" gpus=128", 16.0, 360.0, NIC),
        ("dcn-plus\" gpus=128", 16.0, 360.0, NIC),
        ("deepseek-mpft\" gpus=320", 40.0, 360.0, NIC),
    ];
    let presets =
        presets.map(|(name, hosts, nvlink, nic)| (preset(name), String::new(), hosts, nvlink, nic));
    for (sandbox, flags, hosts, nvlink, nic) in [8, 4, 2, 1].map(blocks).into_iter().chain(presets)
    {
        let across = ring_time(hosts, GIB, nic);
        for (stride, floor) in [(8, across), (1, ring_time(8.0, GIB, nvlink).max(across / 8.0))] {
            let flags = format!("{flags} --collective all-reduce --size 1GiB --stride {stride}");
            let time = simulate(&sandbox, ANALYTICAL, &flags).unwrap();
            let read = |name: &str| std::fs::read(sandbox.path(&format!("build/{name}"))).unwrap();
            let closed_form = support::analytical::least_time(read, "all-reduce", GIB);
            assert!((0.999..1.3).contains(&(time / closed_form)), "{time} and {closed_form}");
            let ratio = time / floor;
            println!("{} {flags}: {ratio:.3}", sandbox.read("cluster.kdl").lines().next().unwrap());
            assert!((1.0..1.3).contains(&ratio));
        }
    }
}

#[test]
fn steps_run_one_after_another_in_their_groups() {
    let steps = [
        "all-reduce size=\"2MiB\" group=4 repeat=2",
        "all-to-all size=\"1MiB\" group=2 stride=4",
        "all-gather size=\"2MiB\" stride=8 repeat=2",
        "reduce-scatter size=\"2MiB\" stride=4",
    ];
    for simulator in [SIMAI, ANALYTICAL, NS3] {
        let time = |steps: &[&str]| {
            let workload = format!("workload w {{\n{}\n}}", steps.join("\n"));
            simulate(&design("rail16-oneblock", &workload), simulator, "").unwrap()
        };
        let (whole, apart) = (time(&steps), steps.map(|step| time(&[step])));
        println!("{}: {whole} ns together, {apart:?} apart", simulator[0]);
        assert!((0.9..1.15).contains(&(whole / apart.iter().sum::<f64>())));
        // Each of four ranks sends three quarters of its input through its NIC.
        assert!(apart[3] >= 0.75 * f64::from(2 << 20) / NIC);
    }
}

#[test]
fn groups_that_cut_across_each_other_run_from_a_file() {
    let workload = "workload w { all-reduce size=\"1MiB\" group=3; all-to-all size=\"1MiB\" group=4; all-gather size=\"1MiB\" stride=2; }";
    let sandbox = design("odd-rates", workload);
    assert!(simulate(&sandbox, NS3, "").is_ok() && sandbox.path("build/ns3-groups.json").exists());
}

#[test]
fn the_send_latency_nvls_and_pxn_change_simais_time() {
    let all_reduce = |name, option: &str| {
        simulate(&design(name, ""), SIMAI, &format!("--collective all-reduce --size 4MiB {option}"))
            .unwrap()
    };
    // Each of the 14 steps of a ring of 8 pays the latency.
    let saved = all_reduce("star8", "") - all_reduce("star8", "--option send-latency=3us");
    assert_eq!(saved, 14.0 * 3000.0);
    assert!(all_reduce("one-host", "--option nvls=true") < all_reduce("one-host", ""));
    let name = "rail16-oneblock-over4";
    assert!(all_reduce(name, "--option pxn=true") < all_reduce(name, "--option pxn=false"));
}

#[test]
fn each_congestion_control_finishes() {
    for control in ["dcqcn", "timely", "dctcp", "none"] {
        let flags =
            format!("--collective all-reduce --size 4MiB --option congestion-control={control}");
        for simulator in [SIMAI, NS3] {
            let time = simulate(&design("flat16-over4", ""), simulator, &flags).unwrap();
            println!("{} {control}: {time} ns", simulator[0]);
        }
    }
}

#[test]
fn the_slowest_group_gives_simais_time() {
    let slow = "\nfault { degrade host3-acc3 speed=\"100Gbps\"; }";
    let time =
        simulate(&design("rail16", slow), SIMAI, "--collective all-reduce --size 4MiB --stride 4");
    assert!(time.unwrap() >= ring_time(4.0, f64::from(4 << 20), NIC / 4.0));
}

#[test]
fn a_fifth_dimension_counts() {
    let time = |last| {
        let flags = format!("--set last={last} --collective all-reduce --size 1GiB");
        simulate(&design("five-dims", ""), ANALYTICAL, &flags).unwrap()
    };
    assert!([2, 3, 8].map(time).is_sorted_by(|a, b| a < b));
}
