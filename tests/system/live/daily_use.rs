//! `verify` as a health check, ahead of a program, and in jobs that go wrong.

use super::{build_stub, in_cluster, run_all};
use crate::support::{Sandbox, TOPOC, repository};

/// The recipe, with its settings file in the sandbox. Only `n2` is declared otherwise than it is.
fn with_recipe() -> Sandbox {
    let sandbox = Sandbox::with(
        "system any { memory cpuless-numa=0; nics count=1 speed=\"1Gbps\"; }
         system big extends=any { cpu cores=4096; }
         accept \"verify::nics\" reason=\"this machine may have none\"
         accept \"verify::nic-ports\" reason=\"the same\"
         cluster c { hosts any names=\"n[1,3-4]\"; hosts big names=\"n2\"; fabric f clos { tier leaf down=4; }; }",
    );
    let [settings, declaration] =
        ["settings", "cluster.kdl"].map(|name| sandbox.path(name).display().to_string());
    let recipe = std::fs::read_to_string(repository("examples/health-check.sh")).unwrap();
    sandbox.write("check.sh", recipe.replace("/etc/default/topoc", &settings));
    // The cluster of the tests has its configuration in the sandbox too.
    let configuration = sandbox.path("slurm/slurm.conf");
    let lines = format!(
        "topoc={TOPOC}\ndeclaration={declaration}\nexport SLURM_CONF={}\n",
        configuration.display()
    );
    sandbox.write("settings", lines).shell("chmod +x check.sh").ok();
    sandbox
}

const WAIT_FOR_A_REASON: &str = "for _ in $(seq 200); do sinfo -hR | grep -q . && break; sleep 0.2; done; sleep 2; sinfo -hR -o '%N %E'";

#[test]
fn slurm_drains_a_node_through_the_recipe_as_a_health_check_and_as_a_prolog() {
    for (hook, trigger) in [
        ("HealthCheckInterval=1\nHealthCheckProgram", "true"),
        ("Prolog", "sbatch -N4 --no-requeue --wrap 'srun true' >/dev/null"),
    ] {
        let sandbox = with_recipe();
        let environment = format!("EXTRA_CONF='{hook}={}'", sandbox.path("check.sh").display());
        // The cluster must be seen idle once before a node is drained.
        sandbox.shell("mv cluster.kdl later.kdl").ok();
        let command = format!("mv later.kdl cluster.kdl; {trigger}; {WAIT_FOR_A_REASON}");
        let drained = in_cluster(&sandbox, &environment, &[command]).remove(0).ok().stdout;
        assert!(
            drained.starts_with("n2 topoc: [verify::cpu] the number of cores differs"),
            "{hook}: {drained}"
        );
        assert_eq!(drained.lines().count(), 1, "{drained}");
    }
}

#[test]
fn a_program_that_follows_verify_in_one_launch_can_start_mpi() {
    let sandbox = Sandbox::with("system s { memory cpuless-numa=0; }");
    let source = repository("tests/system/live/stubs/application.c");
    let build =
        format!("for mpi in mpich openmpi; do mpicc.$mpi -o $mpi '{}'; done", source.display());
    sandbox.shell(&build).ok();
    let job = |launch, mpi| format!("{launch} sh -c 'topoc verify && ./{mpi}'");
    for run in run_all(
        &sandbox,
        [
            job("srun -N2 -n2 --mpi=pmi2", "mpich"),
            job("srun -N2 -n2 --mpi=pmix", "openmpi"),
            job("mpiexec.mpich -n 2", "mpich"),
            job("mpirun.openmpi -np 2", "openmpi"),
        ],
    ) {
        let ranks = if run.command.starts_with("srun") { "2 hosts" } else { "1 host" };
        run.ok().prints(&format!("ok: {ranks}, 2 ranks")).prints("the application has 2 ranks");
    }
}

#[test]
fn a_script_still_gathers_where_no_folder_is_shared() {
    let script = "sh -c 'topoc observe --timeout 4 --gather-dir meet$PMI_RANK; exit'";
    let [run] = run_all(&Sandbox::new(), [format!("mpiexec.mpich -n 2 {script}")]);
    run.ok().prints("2 ranks").says("pass `--gather mpi`");
}

#[test]
fn an_mpi_that_aborts_gives_way_to_the_directory() {
    let sandbox = Sandbox::new();
    build_stub(&sandbox, "cc", "aborting_mpi", "libabort.so");
    let observe = "srun -N2 -n2 --mpi=pmi2 topoc observe --mpi-library lib/libabort.so";
    let [auto, forced] = run_all(&sandbox, [observe.to_owned(), format!("{observe} --gather mpi")]);
    auto.ok()
        .prints("2 ranks")
        .says("gathered through a directory: MPI aborted (*** no PMI server)");
    forced.exits(2).says("--gather directory");
}

#[test]
fn a_killed_job_leaves_no_folder() {
    let sandbox = Sandbox::new();
    let waiting =
        "srun -N3 -n3 bash -c '[ $SLURM_PROCID = 2 ] && exec sleep 60; exec topoc observe' &
        until ls meet/.topoc-gather-*/*.rank.1; do sleep 0.1; done";
    let [cancelled, killed, next] = run_all(
        &sandbox,
        [
            format!(
                "{waiting}; scancel --signal=TERM $(squeue -ho %i); wait; echo left: $(ls -A meet)."
            ),
            "PMI_RANK=0 PMI_SIZE=2 topoc observe &
             until ls -d meet/.topoc-gather-* >&2; do sleep 0.1; done; kill -KILL $!; wait
             touch -d '1 hour ago' meet/.topoc-* meet/.keep; ls -A meet"
                .to_owned(),
            "srun -N2 -n2 topoc observe".to_owned(),
        ],
    );
    cancelled.prints("left: .");
    assert!(killed.stdout.contains(".topoc-gather-"), "{killed}");
    next.ok();
    assert_eq!(sandbox.list("meet"), [".keep"]);
}

/// PALS cannot be installed, so MPICH's launcher starts the ranks with its variables in place.
#[test]
fn under_pals_the_size_of_the_job_comes_from_mpi() {
    let sandbox = Sandbox::new();
    let source = repository("tests/system/live/stubs/pals.c");
    let build = format!(
        "mkdir lib; mpicc.mpich -shared -fPIC -o lib/libmpi_cray.so.12 '{}' -Wl,--no-as-needed -lmpich",
        source.display()
    );
    sandbox.shell(&build).ok();
    let rank = "export PALS_RANKID=$PMI_RANK PALS_LOCAL_RANKID=$PMI_RANK PALS_LOCAL_SIZE=2 LD_LIBRARY_PATH=lib;
        unset PMI_RANK PMI_SIZE MPI_LOCALRANKID; exec topoc observe -v";
    let [run, lost] = run_all(
        &sandbox,
        [
            format!("mpiexec.mpich -n 2 sh -c '{rank}'"),
            "PALS_RANKID=0 topoc observe --gather directory".to_owned(),
        ],
    );
    run.ok().prints("2 ranks").prints("Launcher: pals");
    lost.exits(2).says("PMI_SIZE");
}
