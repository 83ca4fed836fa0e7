//! The affinity table, and gathering without MPI.

use serde_json::{Value, json};

use super::{fixture_with, hardware_of};
use crate::support::hosts::{Machine, frontier_ranks, rank, snapshot};
use crate::support::{Run, Sandbox};

fn show(job: &Value, flags: &str) -> Run {
    Sandbox::new()
        .write("job", job.to_string())
        .topoc(&format!("observe --snapshot job {flags}"))
        .ok()
}

#[test]
fn the_keys_are_hpcats_and_each_thread_has_its_own_mask() {
    let found = show(&fixture_with(&[]), "--enable-omp --format json").json();
    let thread = |n, cpus, core| json!({"thread": n, "logical_proc": cpus, "physical_core": core, "numa": "0"});
    let first = json!({
        "rank": 0, "logical_proc": "0-1,4-5", "physical_core": "0-1", "numa": "0",
        "network": [{"interface": "mlx5_0", "numa": "0"}],
        "accelerators": [{"visible": "0", "pci": "[0:10]", "numa": "0"}],
        "omp": [thread(0, "0,4", "0"), thread(1, "1,5", "1")],
    });
    assert_eq!(found["nodes"][0]["mpi"][0], first);
    let totals = ["total_fabric_groups", "total_nodes", "total_mpi_ranks", "total_omp_threads"];
    assert_eq!(totals.map(|key| found[key].clone()), [1, 1, 2, 4]);

    let flags = "-y --disable-accel --disable-nic --disable-fabric --disable-omp";
    let yaml = show(&fixture_with(&[("/hosts/0/name", json!("no"))]), flags).prints("name: \"no\"");
    assert!(
        ["accelerators", "network", "fabric", "omp"].iter().all(|key| !yaml.stdout.contains(key))
    );
}

#[test]
fn hints_mark_every_rank_that_they_concern() {
    let mut far_nic = rank("17", &[0xc9]);
    far_nic["nics"] = json!(["cxi0"]);
    let mut unknown_nic = rank("49", &[0xc1]);
    unknown_nic["nics"] = json!(["ib9"]);
    let ranks =
        vec![rank("1", &[0xd1]), rank("65", &[0xd1]), rank("15-16", &[0xd6]), far_nic, unknown_nic];
    let job = snapshot(&[hardware_of(&Machine::frontier())], [(0, ranks)]);
    let table = show(&job, "--no-banner").stdout;
    let hints: Vec<_> = table.lines().skip(3).map(|row| row.split(">>> ").nth(1)).collect();
    assert_eq!(hints, [Some("a)"), Some("a)"), Some("b) c) d)"), Some("d) e)"), None], "{table}");
    assert!(!show(&job, "--disable-hints").stdout.contains(">>>"));
}

#[test]
fn the_table_fits_its_width() {
    let mut ranks = frontier_ranks(7);
    ranks[0] =
        rank("1-7,9-15,17-23,25-31,33-39,41-47,65-71", &[0xc1, 0xc6, 0xc9, 0xce, 0xd1, 0xd6]);
    let job = snapshot(&[hardware_of(&Machine::frontier())], [(0, ranks)]);
    let run = show(&job, "--width 80").prints("~cxi3").prints("[0:d6]").prints("65-71");
    assert!(run.stdout.lines().all(|line| line.len() <= 80), "{}", run.stdout);
}

/// Starts the listed ranks of a job of three, as a launcher with no MPI support would.
#[cfg(target_os = "linux")]
fn launch(sandbox: &Sandbox, ranks: &str, command: &str) -> Run {
    sandbox.write("host.xml", Machine::frontier().xml()).shell(&format!(
        "export SLURM_STEP_NUM_TASKS=3 SLURM_JOB_ID=7 SLURM_STEP_ID=0 TOPOC_GATHER_DIR=meet
         start() {{ SLURM_PROCID=$1 SLURM_LOCALID=0 SLURMD_NODENAME=n$1 {command} --assume-hwloc-xml host.xml; }}
         for rank in {ranks}; do start $rank & done
         status=0; start 0 || status=$?; wait; exit $status"
    ))
}

#[cfg(target_os = "linux")]
#[test]
fn ranks_meet_in_a_directory_and_equal_hosts_are_kept_once() {
    let sandbox = Sandbox::new();
    launch(&sandbox, "1 2", "topoc observe --save job").ok().prints("3 nodes, 3 ranks");
    let job = sandbox.read_json("job");
    assert_eq!(job["hardware"].as_array().unwrap().len(), 1);
    assert_eq!(sandbox.list("meet"), [""; 0]);
}

#[cfg(target_os = "linux")]
#[test]
fn what_a_killed_run_left_behind_does_not_stand_in_for_a_rank() {
    let sandbox = Sandbox::new();
    let until_rank_2_has_reported = r#"topoc observe "$@" &
        while kill -0 $! && ! ls meet/.topoc-gather-*/*.rank.2; do sleep 0.1; done
        kill -KILL $!; wait"#;
    launch(sandbox.write("killed.sh", until_rank_2_has_reported), "2", "bash killed.sh");
    let folder = format!("meet/{}", sandbox.list("meet")[0]);
    assert!(sandbox.list(&folder).iter().any(|name| name.ends_with(".rank.2")));
    let mode = std::os::unix::fs::MetadataExt::mode(&sandbox.path(&folder).metadata().unwrap());
    assert_eq!(mode & 0o777, 0o700);

    launch(&sandbox, "1", "topoc observe --timeout 2").exits(1).says("rank 2 never reported");
    assert_eq!(sandbox.list("meet"), [""; 0]);
}
