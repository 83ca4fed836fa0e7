//! The order of hosts, and the script of an acceptance plan.

use serde_json::json;

use super::run_all;
use crate::support::{Sandbox, repository};

/// The names do not follow the leaves.
const SITE: &str = r#"use "std/nvidia"
    system node { accelerators h100 count=2; scale-up switched speed="450GB/s"; nics count=2 speed="400Gbps"; }
    cluster c { hosts node names="n[3,1,4,2]"; fabric net clos { rails 2; tier leaf down=2; tier spine count=2; }; }"#;

#[test]
fn ranks_land_in_the_printed_order() {
    let sandbox = Sandbox::with(SITE);
    sandbox.write(
        "tasks.sh",
        r#"topoc order --tasks-per-host 2 > hosts
        SLURM_HOSTFILE=hosts srun --distribution=arbitrary --ntasks "$(wc -l < hosts)" \
            sh -c 'echo $SLURM_PROCID $SLURMD_NODENAME' | sort"#,
    );
    sandbox.write(
        "nodes.sh",
        r#"topoc order > hosts
        srun --ntasks-per-node 1 sh -c 'echo "$(($(grep -nxF "$SLURMD_NODENAME" hosts | cut -d: -f1) - 1))" $SLURMD_NODENAME' | sort"#,
    );
    let [tasks, nodes] = run_all(
        &sandbox,
        [
            "salloc -Q -N4 --exclusive bash tasks.sh",
            "salloc -Q -w n[1-3] -N3 --exclusive bash nodes.sh",
        ],
    );
    assert_eq!(tasks.ok().stdout, "0 n3\n1 n3\n2 n1\n3 n1\n4 n4\n5 n4\n6 n2\n7 n2\n");
    assert_eq!(nodes.ok().stdout, "0 n3\n1 n1\n2 n2\n");
}

#[test]
fn the_acceptance_script_survives_a_hang_and_resumes() {
    let sandbox = Sandbox::with(SITE);
    sandbox.topoc("build --emit acceptance").ok();
    let stub = repository("tests/system/live/stubs/nccl-tests.sh");
    let link = format!("ln -s '{}' programs/${{name}}_perf", stub.display());
    sandbox
        .shell(&format!(
            "mkdir programs; for name in all_reduce alltoall sendrecv; do {link}; done"
        ))
        .ok();
    let start = "MEETINGS=$PWD/meetings SLOW=n4-acc1 TOPOC_RUN_SECONDS=15 \
                 salloc -Q -N4 --exclusive build/run-acceptance.sh programs";
    let verify = "topoc verify --nccl-tests acceptance-logs --format json".to_owned();
    let commands = [
        format!("HANG=n1-acc0 {start}"),
        verify.clone(),
        format!("rm acceptance-logs/round-02.log; {start}"),
        verify,
        "sed s/n[1-4]/gpu9/g build/run-acceptance.sh > other.sh; salloc -Q -N1 bash other.sh programs more".to_owned(),
    ];
    let [first, with_a_hang, again, mended, misnamed] = run_all(&sandbox, commands);
    misnamed.exits(2).says("hosts such as gpu9, but the allocation is n1");
    first.ok().prints("round 7 of 7: 4 runs");
    let found = with_a_hang.exits(1).json();
    let suspect = json!({"kind": "nic", "name": "n4-acc1", "explains": 5, "or": [], "or_kinds": [], "accepted": false});
    assert_eq!(found["suspects"], json!([suspect]));
    let hung = found["runs"].as_array().unwrap().iter().filter(|run| run["status"] == "unfinished");
    assert_eq!(Vec::from_iter(hung.map(|run| &run["hosts"])), [&json!(["n1"])]);

    again.ok().prints("round 1 of 7: done before").prints("round 2 of 7: 4 runs");
    assert!(
        !mended.stdout.contains("unfinished") && mended.json()["suspects"] == found["suspects"]
    );
}
