//! Whole jobs, under each launcher.

use super::{build_stub, in_cluster, run_all};
use crate::support::Sandbox;
use crate::support::hosts::{Card, Machine};

const TWO_RANKS: &str = "placement p { ranks-per-host 2; cores-per-rank 1 exclusive=#true; }";

/// A sandbox that declares this machine, as hwloc shows it.
fn this_machine(placement: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let draft = sandbox.topoc("import hwloc").ok().stdout;
    sandbox.write("cluster.kdl", draft + placement);
    sandbox
}

/// `start` begins a job of two ranks on each host, to which `to_cores` gives one core each.
fn exercise(start: &str, to_cores: &str, launcher: &str, bind_start: &str, library: Option<&str>) {
    let sandbox = this_machine(TWO_RANKS);
    sandbox.write(
        "absent.sh",
        "[ ${OMPI_COMM_WORLD_RANK:-${PMI_RANK:-$SLURM_PROCID}} = 1 ] && exec sleep $1\n\
                                exec topoc verify --timeout 5",
    );
    let [right, table, crowded, advised, silent] = run_all(
        &sandbox,
        [
            format!("{start} {to_cores} topoc verify --strict"),
            format!("{start} {to_cores} topoc observe --format json"),
            format!("{start} {to_cores} taskset -c 0 topoc verify"),
            format!("{bind_start} $(topoc bind --launcher {launcher}) topoc verify --strict"),
            format!("{start} {to_cores} bash absent.sh 9"),
        ],
    );
    assert_eq!(right.ok().stdout.lines().count(), 1, "only rank 0 prints");
    let table = table.ok().json();
    assert_eq!(table["total_mpi_ranks"], if launcher == "srun" { 4 } else { 2 });
    let version = table["mpiversion"].as_str().map(|version| &version[..5]);
    assert_eq!(version, library.map(|name| &name[..5]));
    crowded
        .exits(1)
        .prints("ranks 0 and 1")
        .prints("share core 0")
        .prints(&format!("declared: {launcher} -"));
    advised.ok();
    assert_ne!(silent.status, Some(0));
    silent.prints("rank 1 never reported");
    assert_eq!(sandbox.list("meet"), [""; 0]);
}

fn exercise_srun(mpi: &str, library: Option<&str>) {
    let srun = format!("srun -N2 --mpi={mpi}");
    let start = format!("{srun} --ntasks-per-node=2");
    exercise(&start, "--ntasks-per-core=1 --cpu-bind=cores", "srun", &srun, library);
}

#[test]
fn srun_with_pmix() {
    exercise_srun("pmix", Some("Open MPI"));
}

#[test]
fn srun_with_pmi2() {
    exercise_srun("pmi2", Some("MPICH"));
}

#[test]
fn srun_without_mpi() {
    exercise_srun("none", None);
}

#[test]
fn open_mpi_mpirun() {
    exercise(
        "mpirun.openmpi -np 2",
        "--bind-to core",
        "mpirun",
        "mpirun.openmpi",
        Some("Open MPI"),
    );
}

#[test]
fn mpich_mpiexec() {
    let start = "mpiexec.mpich -n 2";
    exercise(start, "-bind-to core", "mpiexec", start, Some("MPICH"));
}

/// Starts two ranks with the environment that torchrun 2.13 gives them. `TOPOC_TORCHRUN` names the real
/// one, which is too large to install for each run.
const TORCHRUN: &str = r#"#!/bin/bash
[ -z "${TOPOC_TORCHRUN:-}" ] || exec "$TOPOC_TORCHRUN" "$@"
hosts=1 host=0
while [[ $1 = --* ]]; do
    case $1 in
        --nnodes=*) hosts=${1#*=} ;;
        --node-rank=*) host=${1#*=} ;;
        --nproc-per-node=*) each=${1#*=} ;;
    esac
    shift
done
export TORCHELASTIC_RUN_ID=none TORCHELASTIC_RESTART_COUNT=0 MASTER_ADDR=127.0.0.1 MASTER_PORT=29500
export WORLD_SIZE=$((hosts * each)) LOCAL_WORLD_SIZE=$each GROUP_RANK=$host OMP_NUM_THREADS=1
for ((local = 0; local < each; local++)); do
    LOCAL_RANK=$local RANK=$((host * each + local)) "$@" &
    ranks+=($!)
done
for rank in "${ranks[@]}"; do wait "$rank" || failed=1; done
exit "${failed:-0}"
"#;

#[test]
fn torchrun_alone_and_under_srun() {
    let sandbox = this_machine(TWO_RANKS);
    sandbox.write("torchrun", TORCHRUN).shell("chmod +x torchrun").ok();
    let start = "./torchrun --master-addr=127.0.0.1";
    let bound = "$(topoc bind --launcher torchrun) topoc verify --strict";
    let on_two_hosts = |rest: &str| {
        format!(
            "srun -N2 --ntasks-per-node=1 --cpus-per-task=2 --mpi=pmix \
             bash -c 'exec {start} --nnodes=2 --node-rank=$SLURM_NODEID {rest}'"
        )
    };
    let [advised, crowded, advised_twice, table] = run_all(
        &sandbox,
        [
            format!("{start} {bound}"),
            format!("{start} --nproc-per-node=2 --no-python taskset -c 0 topoc verify"),
            on_two_hosts(bound),
            on_two_hosts("--nproc-per-node=2 --no-python topoc observe --format json"),
        ],
    );
    advised.ok().prints("2 ranks");
    crowded.exits(1).prints("ranks 0 and 1").prints("share core 0").prints("declared: torchrun --");
    advised_twice.ok().prints("2 hosts").prints("4 ranks");
    let table = table.ok().json();
    assert_eq!([&table["nodes"][0]["name"], &table["nodes"][1]["name"]], ["n1", "n2"]);
    assert_eq!(table["nodes"][1]["mpi"][1]["rank"], 3);
    assert_eq!(sandbox.list("meet"), [""; 0]);
}

#[test]
fn alone_a_process_checks_its_host_and_is_not_taken_for_the_job() {
    let sandbox = this_machine(TWO_RANKS);
    sandbox.topoc("verify").ok().prints("no launcher started a job");
    sandbox.topoc("verify --strict").exits(1);
    sandbox.topoc("verify --strict --no-placement").ok();
    sandbox.shell("HWLOC_XMLFILE=absent topoc verify").exits(2).says("no host's hardware was read");
    sandbox.shell("HWLOC_XMLFILE=absent topoc observe").exits(2).says("install hwloc 2");

    let sandbox = this_machine("placement p { ranks-per-host 1; cores-per-rank 1; }");
    sandbox.topoc("verify").exits(1).prints("verify::unbound");
    sandbox.shell("topoc bind -- topoc verify --strict").ok();
}

#[test]
fn a_library_that_does_not_fit_the_launcher_still_gives_the_whole_job() {
    let (open_mpi, mpich) = ("--mpi-library libmpi.so.40", "--mpi-library libmpich.so.12");
    let [runs @ .., refused] = run_all(
        &Sandbox::new(),
        [
            format!("srun -N2 -n2 --mpi=pmix topoc observe {mpich}"),
            format!("srun -N2 -n2 --mpi=pmi2 topoc observe {open_mpi}"),
            format!("srun -N2 -n2 --mpi=none topoc observe {open_mpi}"),
            format!("srun -N2 -n2 --mpi=none topoc observe {mpich}"),
            format!("mpirun.openmpi -np 2 topoc observe {mpich}"),
            format!("mpiexec.mpich -n 2 topoc observe {open_mpi}"),
            "mpiexec.mpich -n 2 topoc observe --mpi-library libnothing.so".to_owned(),
            format!("mpirun.openmpi -np 2 topoc observe --gather mpi {mpich}"),
        ],
    );
    for run in runs {
        run.ok().prints(", 2 ranks").says("gathered through a directory");
    }
    refused.exits(2).says("sees 1 rank, but mpirun started 2");
}

#[test]
fn late_and_dead_ranks_end_the_wait() {
    let sandbox = Sandbox::new();
    let job = |mpi, rank, fault| {
        format!(
            "srun -N3 -n3 --mpi={mpi} bash -c '[ $SLURM_PROCID = {rank} ] && {fault}; exec topoc observe --timeout 6'"
        )
    };
    let [late, dead, headless] = run_all(
        &sandbox,
        [job("pmi2", 2, "sleep 3.5"), job("pmix", 2, "exit"), job("none", 0, "exit")],
    );
    late.ok().prints("3 ranks").prints("MPICH");
    dead.exits(1).says("rank 2 never reported");
    headless.exits(1).says("rank 0 never reported");
    assert_eq!(sandbox.list("meet"), [""; 0]);
}

#[test]
fn threads_come_from_a_real_runtime_and_the_rank_keeps_its_own_mask() {
    let sandbox = this_machine(
        "placement p { ranks-per-host 1; cores-per-rank 2; threads-per-rank 2 bound=#true; }",
    );
    let [advised, in_allocation, loose, table] = run_all(
        &sandbox,
        [
            "srun -N2 $(topoc bind --launcher srun) topoc verify --strict",
            "salloc -N2 --exclusive srun $(topoc bind --launcher srun) topoc verify --strict",
            "topoc bind -- env OMP_PROC_BIND=false topoc verify",
            "OMP_NUM_THREADS=2 OMP_PLACES={1},{0} taskset -c 0,1 topoc observe --format json",
        ],
    );
    advised.ok();
    in_allocation.ok();
    loose.exits(1).prints("threads are not bound");
    let rank = &table.ok().json()["nodes"][0]["mpi"][0];
    let masks = [rank, &rank["omp"][0], &rank["omp"][1]].map(|row| row["logical_proc"].clone());
    assert_eq!(masks, ["0-1", "1", "0"]);
}

#[test]
fn gpus_that_slurm_hands_out_are_judged_and_the_advice_mends_them() {
    let sandbox = Sandbox::with(
        "accelerator a\nsystem s { cpu numa=2 cores=2; accelerators a count=4 vendor=nvidia numa=\"1,1,0,0\"; }
         placement p { ranks-per-host 2; cores-per-rank 1; accelerators-per-rank 2 near=numa exclusive=#true; }",
    );
    let cards = (0..4).map(|n| Card::nvidia(n, 0x10 + n as u8, 1 - n as u32 / 2));
    sandbox.write("host.xml", Machine::new(2, 2, cards.collect()).xml());
    build_stub(&sandbox, "cc", "nvml", "libnvidia-ml.so.1");
    let verify =
        "env STUB_GPUS=0123 LD_LIBRARY_PATH=lib topoc verify --strict --assume-hwloc-xml host.xml";
    let [naive, by_srun, by_mpirun, by_mpiexec] = run_all(
        &sandbox,
        [
            format!(
                "srun -N2 --ntasks-per-node=2 --cpu-bind=map_cpu:0,1 --exclusive --gpus-per-task=2 {verify}"
            ),
            format!("srun -N2 $(topoc bind --launcher srun) {verify}"),
            format!("mpirun.openmpi $(topoc bind --launcher mpirun) {verify}"),
            format!("mpiexec.mpich -n 2 $(topoc bind --launcher mpiexec) {verify}"),
        ],
    );
    naive
        .exits(1)
        .prints("n[1-2]: ranks use a GPU far")
        .prints("has GPUs 0-1, but GPUs 2-3 are next to its core 0");
    for run in [by_srun, by_mpirun, by_mpiexec] {
        run.ok();
    }
}

#[test]
fn cray_mpich_tells_its_nic() {
    let sandbox = Sandbox::new();
    build_stub(&sandbox, "mpicc.mpich", "cray_mpich", "libmpi_cray.so.12");
    sandbox.write("host.xml", Machine::frontier().xml());
    let observe =
        "env PMI_CONTROL_PORT=1 LD_LIBRARY_PATH=lib topoc observe --assume-hwloc-xml host.xml";
    let [run] = run_all(&sandbox, [format!("srun -N2 -n2 --mpi=pmi2 {observe} --format json")]);
    assert!(!run.stderr.contains("selected NIC"), "{}", run.stderr);
    let nic = &run.ok().json()["nodes"][1]["mpi"][0]["network"][0];
    assert_eq!(*nic, serde_json::json!({"interface": "cxi1", "numa": "1"}));
}

#[cfg(not(feature = "mpi"))]
#[test]
fn the_binary_links_no_hwloc_mpi_or_gpu_library() {
    let linked = Sandbox::new().shell("ldd \"$(which topoc)\"").ok().prints("libc.so").stdout;
    assert!(
        ["hwloc", "mpi", "nvidia", "rocm", "omp"].iter().all(|name| !linked.contains(name)),
        "{linked}"
    );
}

/// Built with Debian's default `mpicc`, which is Open MPI's.
#[cfg(feature = "mpi")]
#[test]
fn the_linked_library_gathers_and_gives_way_where_it_cannot_start() {
    let [by_srun, by_mpirun, unfit] = run_all(
        &this_machine(TWO_RANKS),
        [
            "srun -N2 -n4 --mpi=pmix topoc observe",
            "mpirun.openmpi -np 2 --bind-to core topoc verify --strict --gather mpi",
            "srun -N2 -n4 --mpi=pmi2 topoc observe",
        ],
    );
    by_srun.ok().prints("(linked)").prints("2 nodes, 4 ranks");
    by_mpirun.ok();
    unfit.ok().prints("2 nodes, 4 ranks").says("gathered through a directory");
}

#[test]
fn the_switches_that_slurm_reports_are_compared_with_the_blocks() {
    let declared = |names: &str| {
        format!(
            "system s {{ nics count=1 speed=\"100Gbps\" names=\"mlx5_0\"; }}
             accept \"verify::nic-ports\" only=unknown reason=\"a dump has no rates\"
             cluster c {{ hosts s names=\"{names}\"; fabric net clos {{ tier leaf down=2; tier spine count=1; }}; }}"
        )
    };
    // The cluster of `slurm-up.sh` has n1 and n2 under one leaf, and n3 and n4 under the other.
    let sandbox = Sandbox::new();
    sandbox.write("right.kdl", declared("n[4,3,1,2]")).write("wrong.kdl", declared("n[1,3,2,4]"));
    sandbox.write("host.xml", Machine::new(1, 2, vec![Card::infiniband(0, 1, 0)]).xml());
    let verify =
        |file| format!("srun -N4 topoc verify {file} --strict --assume-hwloc-xml host.xml");
    let [right, wrong] = run_all(&sandbox, [verify("right.kdl"), verify("wrong.kdl")]);
    right.ok();
    wrong.exits(1).prints("fail[verify::position] n3").prints("observed under Slurm's leaf1");
}

#[test]
fn a_split_leaf_is_told_from_hosts_under_several_leaves_and_from_dotted_names() {
    let verify = |topology: &str| {
        let sandbox = Sandbox::with(
            r#"system s { nics count=1 speed="100Gbps" names="mlx5_0"; }
            cluster c { hosts s names="n[1-4]"; fabric net clos { tier leaf down=2; tier spine count=1; }; }"#,
        );
        sandbox.write("host.xml", Machine::new(1, 2, vec![Card::infiniband(0, 1, 0)]).xml());
        let switches = topology.split("; ").map(|switch| format!("SwitchName={switch}\n"));
        sandbox.write("site.conf", switches.collect::<String>());
        let command = "srun -N4 topoc verify --assume-hwloc-xml host.xml".to_owned();
        in_cluster(&sandbox, "TOPOLOGY_CONF=site.conf", &[command]).remove(0)
    };
    verify(
        "a0 Nodes=n[1-2]; a1 Nodes=n1; b Nodes=n[3-4]; io Nodes=n[2-3]; top Switches=a[0-1],b,io",
    )
    .ok();
    verify("dc.a Nodes=n[1-2]; dc.b Nodes=n[3-4]; top Switches=dc.a,dc.b").ok();
    verify("a.0 Nodes=n[1-2]; b.0 Nodes=n3; b.1 Nodes=n4; top Switches=a.0,b.[0-1]")
        .exits(1)
        .prints("fail[verify::position] n4");
}
