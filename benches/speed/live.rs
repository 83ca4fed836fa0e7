//! Verifying: a snapshot of Frontier's size, one rank's record, and a live job under srun.

use std::process::Stdio;
use std::time::Duration;

use serde_json::{Value, json};

use crate::hosts::{Machine, frontier_ranks, rank, snapshot};
use crate::measure::Bench;

/// What hpcat 0.9 sends for each rank.
const HPCAT_RECORD_BYTES: u64 = 1_135_304;

const BARE_MPI: &str =
    "#include <mpi.h>\nint main(void) { MPI_Init(0, 0); return MPI_Finalize(); }\n";

fn hardware(bench: &Bench, machine: &Machine) -> Value {
    bench.write("any.kdl", "system any { memory cpuless-numa=0; }");
    bench.write("host.xml", machine.xml());
    bench.save("log", "topoc verify any.kdl --hwloc-xml host.xml --save host.json");
    let text = bench.read("host.json");
    serde_json::from_str::<Value>(&text).unwrap()["hardware"][0].take()
}

/// One host has lost a GPU, one has SMT off, and one has a rank on its neighbour's cores.
fn write_job(bench: &Bench, kinds: &[Value], hosts: usize) {
    let (mut entries, mut job) = (Vec::new(), snapshot(kinds, []));
    for host in 0..hosts {
        let mut ranks = frontier_ranks(7);
        if host == hosts / 2 {
            ranks[4] = rank("9-15", &[0xd1]);
        }
        let kind = [17, hosts - 5].iter().position(|&faulty| faulty == host).map_or(0, |n| n + 1);
        let mut entry = snapshot(&[], [(kind, ranks)])["hosts"][0].take();
        entry["name"] = json!(format!("frontier{:05}", host + 1));
        for local in 0..8 {
            let process = &mut entry["ranks"][local];
            process["rank"] = json!(8 * host + local);
            process["nics"] = json!([format!("cxi{}", local / 2)]);
            process["accelerators"]["setting"] = json!(format!("ROCR_VISIBLE_DEVICES={local}"));
        }
        entries.push(entry);
    }
    (job["size"], job["hosts"]) = (json!(8 * hosts), Value::Array(entries));
    bench.write("job.json", job.to_string());
}

pub fn replay(bench: &Bench) {
    let (mut no_gpu, mut no_smt) = (Machine::frontier(), Machine::frontier());
    no_gpu.cards.remove(3);
    no_smt.threads = 1;
    let kinds = [Machine::frontier(), no_gpu, no_smt].map(|machine| hardware(bench, &machine));
    println!(" hosts   ranks     MB  verify ms  sha256sum ms  ratio  us/rank    MiB  lines");
    for hosts in [1176, 9408, 94_080] {
        write_job(bench, &kinds, hosts);
        let verify = "topoc verify std/hpe --snapshot job.json";
        let text = String::from_utf8(bench.command(verify).output().unwrap().stdout).unwrap();
        for host in [18, hosts / 2 + 1, hosts - 4] {
            assert!(text.contains(&format!("] frontier{host:05}: ")), "{text}");
        }
        let [ours, hash] = bench.compare_exiting([(verify, 1), ("sha256sum job.json", 0)]);
        let megabytes = bench.megabytes("job.json");
        let (ranks, lines) = (8 * hosts, text.lines().count());
        let (ratio, each) = (ours / hash, ours * 1000.0 / ranks as f64);
        println!(
            "{hosts:>6} {ranks:>7} {megabytes:>6.1} {:>10.0} {:>13.0} {ratio:>6.1} {each:>8.1} {:>6.1} {lines:>6}",
            ours,
            hash,
            bench.peak_mib(verify, 1)
        );
    }
    record(bench);
}

/// Rank 1's record lies in the directory while rank 0 waits for a rank 2 that never comes.
fn record(bench: &Bench) {
    bench.write("host.xml", Machine::frontier().xml());
    // Neighbours with equal masks are sent as one, so these alternate.
    let places = ["{0},{1}"; 64].join(",");
    let start = |rank| {
        let words = format!(
            "env PMI_RANK={rank} PMI_SIZE=3 OMP_NUM_THREADS=128 OMP_PLACES={places} \
             ROCR_VISIBLE_DEVICES=0,1,2,3,4,5,6,7 topoc observe --timeout 4 --gather-dir meet \
             --assume-hwloc-xml host.xml"
        );
        bench.command(&words).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
    };
    let ranks = [0, 1].map(start);
    let look = |_| {
        std::thread::sleep(Duration::from_millis(50));
        let mut files = walkdir::WalkDir::new(bench.path("meet")).into_iter().flatten();
        files.find(|file| file.file_name().to_string_lossy().ends_with(".rank.1"))
    };
    let file = (0..200).find_map(look).expect("rank 1 never reported");
    let bytes = file.metadata().unwrap().len();
    ranks.into_iter().for_each(|mut rank| drop(rank.wait()));
    let share = HPCAT_RECORD_BYTES / bytes;
    println!("a rank with 128 threads and 8 GPUs sends {bytes} bytes, 1/{share} of hpcat's record");
}

/// Starts this benchmark again beside a Slurm cluster of its own.
pub fn under_srun(bench: &Bench) {
    if std::env::var_os("TOPOC_BENCH_IN_CLUSTER").is_none() {
        let up = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/system/slurm-up.sh");
        let mut inner = std::process::Command::new(up);
        inner.arg(bench.path("slurm")).arg(std::env::current_exe().unwrap()).arg("srun");
        assert!(inner.env("TOPOC_BENCH_IN_CLUSTER", "1").status().unwrap().success());
        return;
    }
    bench.save("cluster.kdl", "topoc import hwloc");
    let placement = "placement p { ranks-per-host 2; cores-per-rank 1 exclusive=#true; }";
    let declared = bench.read("cluster.kdl") + placement;
    bench.write("cluster.kdl", declared);
    bench.write("bare.c", BARE_MPI);
    println!("2 hosts, 4 ranks  verify ms  bare MPI ms  ratio");
    for (wire, compiler) in [("pmix", "mpicc.openmpi"), ("pmi2", "mpicc.mpich")] {
        bench.save("log", &format!("{compiler} -O2 bare.c -o bare"));
        let srun = format!("srun -N2 -n4 --ntasks-per-core=1 --cpu-bind=cores --mpi={wire}");
        let verify = format!("{srun} topoc verify --strict --gather mpi");
        let [ours, bare] = bench.compare([&verify, &format!("{srun} ./bare")]);
        println!("{wire:>16} {:>10.0} {:>12.0} {:>6.2}", ours, bare, ours / bare);
    }
}
