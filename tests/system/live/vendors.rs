//! The vendors' libraries, through stand-ins that have their C interfaces.

use serde_json::{Value, json};

use super::{build_stub, run_all};
use crate::support::Sandbox;
use crate::support::hosts::{Card, Machine};
use crate::support::paths::shared;

fn eight_nvidia_gpus() -> Sandbox {
    let sandbox = Sandbox::with(
        "accelerator a\nsystem s { accelerators a count=8; scale-up switched links=4 speed=\"25GB/s\"; }",
    );
    let cards = (0..8).map(|n| Card::nvidia(n, 0x10 + n as u8, 0));
    sandbox.write("host.xml", Machine::new(1, 2, cards.collect()).xml());
    sandbox
}

fn run(sandbox: &Sandbox, variables: &str, command: &str) -> crate::support::Run {
    sandbox.shell(&format!(
        "LD_LIBRARY_PATH=lib {variables} topoc {command} --assume-hwloc-xml host.xml"
    ))
}

fn seen(sandbox: &Sandbox, variables: &str) -> Value {
    run(sandbox, variables, "observe --format json").ok().json()["nodes"][0]["mpi"][0]["accelerators"][0].clone()
}

#[test]
fn a_visible_index_is_matched_to_its_pci_address_with_or_without_nvml() {
    let sandbox = eight_nvidia_gpus();
    let shuffled = "CUDA_VISIBLE_DEVICES=3,6,5,4,0,7,1,2";
    let pci = "[0:13],[0:16],[0:15],[0:14],[0:10],[0:17],[0:11],[0:12]";
    let mut expected =
        json!({"visible": "3,6,5,4,0,7,1,2", "pci": pci, "numa": "0", "inferred": true});
    assert_eq!(seen(&sandbox, shuffled), expected);

    build_stub(&sandbox, "cc", "nvml", "libnvidia-ml.so.1");
    expected.as_object_mut().unwrap().remove("inferred");
    assert_eq!(seen(&sandbox, shuffled), expected);
    assert_eq!(seen(&sandbox, "CUDA_VISIBLE_DEVICES=GPU-feed5")["visible"], "5");
    assert_eq!(seen(&sandbox, "CUDA_VISIBLE_DEVICES=0 STUB_ALLOWED=6")["visible"], "6");
    assert_eq!(seen(&sandbox, "CUDA_VISIBLE_DEVICES="), Value::Null);
}

#[test]
fn nvml_shows_a_link_that_is_down() {
    let sandbox = eight_nvidia_gpus();
    build_stub(&sandbox, "cc", "nvml", "libnvidia-ml.so.1");
    run(&sandbox, "", "verify --strict").ok();
    run(&sandbox, "STUB_DOWN=2", "verify")
        .exits(1)
        .prints("GPU 2")
        .prints("declared 4 links; observed 3 of 4 links");
    run(&sandbox, "STUB_ALLOWED=6", "verify").ok().prints("unknown[verify::scale-up]");
}

#[test]
fn nvml_shows_what_is_lost_or_not_started_and_its_chatter_is_dropped() {
    let sandbox = eight_nvidia_gpus();
    build_stub(&sandbox, "cc", "nvml", "libnvidia-ml.so.1");
    for (variables, finding) in [
        (
            "STUB_LOST=3",
            "[verify::accelerator-health] GPU 3 (0000:13:00.0) is on the bus, but cannot be used: the GPU has fallen",
        ),
        (
            "STUB_GPUS=0123457",
            "GPU 6 (0000:16:00.0) is on the bus, but cannot be used: the driver does not list it",
        ),
        ("STUB_HANGS=1 TOPOC_TIMEOUT=1", "[observe::probe] hwloc or a GPU library hangs"),
        ("STUB_INIT=18", "the library and the driver are of different versions"),
        (
            "STUB_WAITING=01234567",
            "[verify::fabric-state] the NVLink fabric is not ready for the GPUs",
        ),
    ] {
        let run = run(&sandbox, variables, "verify --reason").exits(1).prints(finding);
        assert_eq!((run.stdout.lines().count(), run.stderr.as_str()), (1, ""));
        assert!(!run.stdout.contains("more)"), "{}", run.stdout);
    }
}

/// The numbers are those of nvml.h.
#[test]
fn nvml_shows_each_state_that_makes_a_job_fail_or_crawl() {
    let sandbox = eight_nvidia_gpus();
    build_stub(&sandbox, "cc", "nvml", "libnvidia-ml.so.1");
    for (variables, code, cause) in [
        ("SICK_STATUS=16", "accelerator-health", "reset"),
        ("SICK_RECOVERY=1", "accelerator-health", "a reset of the GPU"),
        ("SICK_RECOVERY=2", "accelerator-health", "a reboot of the host"),
        ("SICK_RECOVERY=4", "accelerator-health", "once it is drained"),
        ("SICK_REMAP_PENDING=1", "accelerator-health", "only at the next reset"),
        ("SICK_REMAP_FAILED=1", "accelerator-health", "could not be remapped"),
        ("SICK_CLOCKS=0x48", "accelerator-health", "for heat"),
        ("SICK_CLOCKS=0x88", "accelerator-health", "power brake"),
        ("SICK_LANES=8", "pcie-link", "x8 of x16"),
        ("SICK_FABRIC=0x11a9", "fabric-state", "degraded bandwidth"),
        ("SICK_FABRIC=0x119a", "fabric-state", "an unhealthy route"),
        ("SICK_FABRIC=0x116a", "fabric-state", "an access timeout"),
        ("SICK_FABRIC=0x15aa", "fabric-state", "too few NVLinks"),
        ("SICK_FABRIC=0x21aa", "fabric-state", "no partition"),
    ] {
        let reason =
            run(&sandbox, variables, "verify --reason").exits(1).prints("GPU 1").prints(cause);
        assert!(reason.stdout.starts_with(&format!("topoc: [verify::{code}]")), "{reason}");
    }
    // A power cap, and the driver's own slowdown for heat, are part of running under load.
    for variables in ["SICK_FABRIC=0x11aa", "SICK_FABRIC=0", "SICK_CLOCKS=0x24", "SICK_STATUS=3"] {
        assert!(!run(&sandbox, variables, "verify --strict").ok().stdout.contains("warning"));
    }
    for variables in ["SICK_FABRIC=0x11a6", "SICK_RECOVERY=3", "SICK_CLOCKS=0x8"] {
        run(&sandbox, variables, "verify").ok().prints("warning[verify::accelerator-health]");
    }
}

#[test]
fn a_gpu_library_that_the_system_blocks_leaves_the_gpus_unknown() {
    let sandbox = eight_nvidia_gpus();
    let nameless = (0..8).map(|n| Card { names: vec![], ..Card::nvidia(0, 0x10 + n, 0) });
    sandbox.write("host.xml", Machine::new(1, 2, nameless.collect()).xml());
    build_stub(&sandbox, "cc", "nvml", "libnvidia-ml.so.1");
    for status in [4, 17] {
        run(&sandbox, &format!("STUB_INIT={status}"), "verify")
            .ok()
            .prints("unknown[verify::accelerator-health]");
    }
}

#[test]
fn ranks_that_each_see_one_gpu_survey_the_host_together() {
    let sandbox = Sandbox::with(
        "accelerator a\nsystem s { accelerators a count=2; scale-up switched hosts=2 links=4 speed=\"25GB/s\"; }",
    );
    let cards = (0..2).map(|n| Card { names: vec![], ..Card::nvidia(0, 0x10 + n, 0) });
    sandbox.write("host.xml", Machine::new(1, 2, cards.collect()).xml());
    build_stub(&sandbox, "cc", "nvml", "libnvidia-ml.so.1");
    let job = |hosts, fault| {
        format!(
            "srun -N{hosts} --ntasks-per-node=2 bash -c 'STUB_GPUS=01 STUB_ALLOWED=$SLURM_LOCALID {fault} \
             LD_LIBRARY_PATH=lib exec topoc verify --strict --assume-hwloc-xml host.xml'"
        )
    };
    let [sound, down, crowded] = run_all(&sandbox, [job(2, ""), job(2, "STUB_DOWN=1"), job(3, "")]);
    sound.ok();
    down.exits(1).prints("n[1-2]: scale-up links are down or slow: GPU 1");
    crowded.exits(1).prints("3 in ab000000-0000-0000-0000-000000000000.1");
}

#[test]
fn a_rank_that_binds_itself_counts_gpus_as_its_library_does_and_skips_a_dead_nic() {
    let sandbox = Sandbox::with(
        "accelerator a
         system s { cpu packages=1 numa=2 cores=2; accelerators a count=4 vendor=nvidia numa=\"0,0,1,1\"
             nics count=2 numa=\"1,1\"; }
         placement p { ranks-per-host 2; accelerators-per-rank 1 near=numa; nic near=package; }",
    );
    let gpus = (0..4).map(|n| Card::nvidia(n, 0x10 + n as u8, n as u32 / 2));
    let dead = Card { facts: vec![("Port1State", "1")], ..Card::infiniband(0, 0x20, 1) };
    let cards = gpus.chain([dead, Card::infiniband(1, 0x21, 1)]).collect();
    let xml = Machine::new(2, 2, cards).xml();
    sandbox.write("host.xml", xml);
    build_stub(&sandbox, "cc", "nvml", "libnvidia-ml.so.1");
    let start = |variables: &str, flags: &str| {
        sandbox.shell(&format!(
            "LD_LIBRARY_PATH=lib STUB_GPUS=0123 {variables} topoc bind --assume-hwloc-xml host.xml {flags} -- \
             sh -c 'echo $CUDA_VISIBLE_DEVICES $UCX_NET_DEVICES $(grep Cpus_allowed_list /proc/self/status)'"
        ))
    };
    let pals = "PALS_RANKID=7 PALS_LOCAL_RANKID=0";
    start(&format!("{pals} STUB_ALLOWED=3"), "--ranks 1")
        .ok()
        .prints("0 mlx5_1:1 Cpus_allowed_list: 1");
    start("PALS_RANKID=7 PALS_LOCAL_RANKID=1", "").ok().prints("2 mlx5_1:1 Cpus_allowed_list: 1");
    start("STUB_LOST=0", "").exits(2).says("accelerator 0 cannot be used");
    start("CUDA_VISIBLE_DEVICES=2", "--ranks 1").ok().prints("2 mlx5_1:1 Cpus_allowed_list: 1");
    start("CUDA_VISIBLE_DEVICES=2", "--ranks 2").ok().prints("2 mlx5_1:1");
    start("CUDA_VISIBLE_DEVICES=", "--ranks 2").exits(1).says("the job has 0");
    start("SLURM_GPUS_ON_NODE=2", "").exits(2).says("holds only 2 GPUs");
}

#[test]
fn rocm_gives_the_double_filter_and_the_rates_of_the_preset() {
    let sandbox = Sandbox::new();
    sandbox.write("host.xml", std::fs::read(shared("data/hwloc/tioga-mi250x.xml")).unwrap());
    build_stub(&sandbox, "cc", "rocm", "librocm_smi64.so");
    let gpu_5 = json!({"visible": "5", "pci": "[0:d6]", "numa": "0"});
    assert_eq!(seen(&sandbox, "ROCR_VISIBLE_DEVICES=4,5 HIP_VISIBLE_DEVICES=1"), gpu_5);
    assert_eq!(seen(&sandbox, "ROCR_VISIBLE_DEVICES=GPU-000000000000abc5"), gpu_5);
    assert_eq!(seen(&sandbox, "ROCR_VISIBLE_DEVICES=1 CUDA_VISIBLE_DEVICES=1"), Value::Null);
    let checks =
        run(&sandbox, "", "verify std/hpe --no-placement --format json").ok().json()["checks"]
            .take();
    assert_eq!([&checks["verify::scale-up"], &checks["verify::accelerator-model"]], ["pass"; 2]);
}

#[test]
fn level_zero_names_the_tile() {
    let card = |bus| Card { pci_type: "0380 [8086:0bd5]", names: vec![], ..Card::amd(0, bus, 0) };
    let sandbox = Sandbox::new();
    sandbox.write("host.xml", Machine::new(1, 2, vec![card(0x29), card(0x3a)]).xml());
    assert_eq!(seen(&sandbox, "ZE_AFFINITY_MASK=3")["visible"], "1.1");
    build_stub(&sandbox, "cc", "level_zero", "libze_loader.so.1");
    assert_eq!(seen(&sandbox, ""), json!({"visible": "1.1", "pci": "[0:3a]", "numa": "0"}));
}
