//! Placements at build time, and the flags that realize them.

use super::{FRONTIER, hardware_of, verify_job};
use crate::support::hosts::{Card, Machine, rank, snapshot};
use crate::support::random::pick;
use crate::support::{Sandbox, example};

fn on_frontier(rules: &str) -> Sandbox {
    Sandbox::with(&format!("{FRONTIER}placement p {{ {rules} }}"))
}

#[test]
fn frontier_gets_the_maps_that_lumi_publishes() {
    on_frontier("accelerators-per-rank 1 near=l3")
        .topoc("bind --launcher srun")
        .ok()
        .prints("--cpu-bind=map_cpu:49,57,17,25,1,9,33,41 ");
    let masks = [49, 57, 17, 25, 1, 9, 33, 41].map(|first| format!("{:#x}", 0x7f_u64 << first));
    Sandbox::new().topoc("bind std/hpe").ok().prints(&format!("mask_cpu:{} ", masks.join(",")));
}

#[test]
fn each_rank_gets_its_own_environment() {
    let binding = Sandbox::with(&example("placement")).topoc("bind --format json").ok().json();
    let expected = serde_json::json!({"CUDA_VISIBLE_DEVICES": "1", "UCX_NET_DEVICES": "mlx5_1:1"});
    assert_eq!(binding["ranks"][1]["environment"], expected);
    assert_eq!(binding["environment"]["OMP_NUM_THREADS"], "2");
}

#[test]
fn cpus_have_the_kernels_numbers() {
    let declared = "system s { cpu cores=2 threads=2 os-ids=\"8-11\"; }
        placement p { ranks-per-host 2; cores-per-rank 1; threads-per-rank 2; }";
    Sandbox::with(declared)
        .topoc("bind")
        .ok()
        .prints("mask_cpu:0x300,0xc00")
        .prints("user:8+9,10+11");
}

#[test]
fn a_path_in_the_flags_stays_one_word() {
    let sandbox = Sandbox::new();
    sandbox.write("a b;$c*.kdl", example("placement"));
    for start in ["set -- $(FLAGS)", "eval \"set -- $(FLAGS)\""] {
        let start = start.replace("FLAGS", "topoc bind 'a b;$c*.kdl' --launcher torchrun");
        // The words between torchrun's own flags and `--` are a command that reads the file again.
        let script = format!("{start}; \"${{@:3:$#-3}}\"");
        sandbox.shell(&script).ok().prints("one-per-gpu on twin");
    }
}

#[test]
fn what_cannot_fit_is_refused_at_build_time() {
    for (rules, text) in [
        (
            "cores-per-rank 8; accelerators-per-rank 1 near=l3",
            "needs 8 cores next to accelerator 0, but finds 7",
        ),
        ("ranks-per-host 9; accelerators-per-rank 1", "9 ranks need 9 accelerators"),
        ("ranks-per-host 9; cores-per-rank 4 within=l3", "in one L3 region, but finds 3"),
        ("cores-per-rank 2 within=l3; accelerators-per-rank 2 near=l3", "placement::capacity"),
        ("ranks-per-host 1; cores-per-rank 7; threads-per-rank 15", "15 threads do not fit the 14"),
        ("nic near=l3", "placement::locality"),
        ("nic storage near=numa", "no such NICs"),
        ("cores-per-rank 1 within=nuam", "did you mean `numa`"),
        ("rank-per-host 8", "did you mean `ranks-per-host`"),
    ] {
        on_frontier(rules).topoc("check").exits(1).says(text);
    }
    for (body, text) in [
        ("cpu cores=4 reserved=\"4\"", "no core 4"),
        ("cpu numa=2; nics count=1 numa=\"8\"", "no NUMA domain 8"),
        ("cpu numa=2 l3=4; nics count=1 numa=\"0\" l3=\"2\"", "two NUMA domains"),
        ("nics count=2 pci=\"c1\"", "value::length"),
        ("nics count=1 pci=\"g1\"", "`pci` cannot hold `g1`"),
        ("cpu cores=2 os-ids=\"1,1\"", "holds 1 twice"),
    ] {
        Sandbox::with(&format!("system s {{ {body}; }}")).topoc("check").exits(1).says(text);
    }
}

/// Seats come from the declaration and the checks from the XML, so each tests the other.
#[test]
fn whatever_bind_proposes_passes_verify() {
    let mut random = oorandom::Rand32::new(11);
    let mut accepted = 0;
    for _ in 0..40 {
        let mut draw = |choices: &[u32]| pick(&mut random, choices);
        let (numa, gpus) = (draw(&[1, 2, 4]), draw(&[2, 4, 8]));
        let (l3, cores) = (numa * draw(&[1, 2]), numa * draw(&[8, 16]));
        let domains: Vec<u32> = (0..gpus).map(|gpu| numa - 1 - gpu * numa / gpus).collect();
        let listed = domains.iter().map(u32::to_string).collect::<Vec<_>>().join(",");
        let within = ["l3", "numa", "package"][draw(&[0, 1, 2]) as usize];
        let declared = format!(
            "accelerator a\nsystem s {{ cpu packages=1 numa={numa} l3={l3} cores={cores} reserved=\"0\"
             accelerators a count={gpus} numa=\"{listed}\"; }}
             placement p {{ cores-per-rank {} within={within} exclusive=#true
             accelerators-per-rank {} near=numa exclusive=#true; }}",
            draw(&[1, 2, 3]),
            draw(&[1, 2]),
        );
        let bound = Sandbox::with(&declared).topoc("bind --format json");
        if bound.status != Some(0) {
            bound.exits(1).says("placement::capacity");
            continue;
        }
        let seats = bound.json()["ranks"].as_array().unwrap().clone();
        let ranks = seats.iter().map(|seat| {
            let numbers = seat["accelerators"].as_array().unwrap().iter();
            let buses: Vec<u8> = numbers.map(|gpu| gpu.as_u64().unwrap() as u8 + 1).collect();
            rank(seat["cpus"].as_str().unwrap(), &buses)
        });
        let cards =
            domains.iter().enumerate().map(|(n, &domain)| Card::nvidia(n, n as u8 + 1, domain));
        let machine = Machine { l3, ..Machine::new(numa, cores, cards.collect()) };
        verify_job(
            &declared,
            &snapshot(&[hardware_of(&machine)], [(0, ranks.collect())]),
            "--strict",
        )
        .ok();
        accepted += 1;
    }
    assert!(accepted >= 20, "only {accepted} placements fitted");
}

#[test]
fn a_gpu_gets_its_index_in_pci_order_and_the_nic_behind_its_switch() {
    let declared = r#"accelerator a
        system s { cpu numa=1 cores=2
            accelerators a count=2 vendor=nvidia pci="90,10" pcie-switch="0,1"
            nics count=2 names="ib[0-1]" pcie-switch="1,0"; }
        placement p { accelerators-per-rank 1; nic near=numa; }"#;
    let run = Sandbox::with(declared).topoc("bind --format json").ok();
    let first = &run.json()["ranks"][0];
    assert_eq!(first["environment"]["CUDA_VISIBLE_DEVICES"], "1");
    assert_eq!(first["nic"], "ib1");
}

fn environments(declaration: &str) -> Vec<String> {
    let binding = Sandbox::with(declaration).topoc("bind --format json").ok().json();
    let text = |rank: &serde_json::Value| {
        let settings = rank["environment"].as_object().unwrap().iter();
        let settings = settings.map(|(name, value)| format!("{name}={}", value.as_str().unwrap()));
        settings.collect::<Vec<_>>().join(" ")
    };
    binding["ranks"].as_array().unwrap().iter().map(text).collect()
}

#[test]
fn no_launcher_is_asked_to_hide_gpus() {
    let run =
        Sandbox::new().topoc("bind std/hpe --launcher srun").ok().prints("--gpus-per-node=8 ");
    assert!(!run.stdout.contains("gpu-bind") && run.stdout.ends_with(" --\n"), "{}", run.stdout);
}

#[test]
fn nics_of_any_name_are_selected_and_a_gpu_gets_all_of_its_own() {
    let select = |nics: &str| {
        environments(&format!(
            "accelerator a\nsystem s {{ cpu numa=1 cores=2; accelerators a count=2 pcie-switch=\"0,1\"
             nics count=4 pcie-switch=\"1,0,1,0\" {nics}; }}
             placement p {{ accelerators-per-rank 1 by=local-rank; nic near=numa; }}"
        ))
    };
    assert_eq!(
        select("names=\"rail[1-4]\""),
        ["UCX_NET_DEVICES=rail2:1,rail4:1", "UCX_NET_DEVICES=rail1:1,rail3:1"]
    );
    assert_eq!(select("names=\"eth[0-3]\"")[0], "UCX_NET_DEVICES=eth1,eth3");
    assert_eq!(
        select("names=\"rdmap[0-3]\" pci-id=\"1d0f:efa1\"")[0],
        "FI_EFA_IFACE=rdmap1,rdmap3"
    );

    let nowhere = "system s { cpu numa=2 cores=2; nics count=2 names=\"rail[1-2]\"; }
        placement p { ranks-per-host 2; nic near=numa; }";
    Sandbox::with(nowhere)
        .topoc("bind")
        .ok()
        .says("warning[placement::bind]")
        .says("no NICs are selected");
}

#[test]
fn a_program_that_picks_by_local_rank_gets_the_cores_beside_that_gpu() {
    let declared = "accelerator a
        system s { cpu numa=2 cores=4; accelerators a count=2 vendor=nvidia pci=\"90,10\" numa=\"0,1\"; }
        placement p { accelerators-per-rank 1 near=numa by=local-rank; }";
    assert_eq!(environments(declared), ["", ""]);
    Sandbox::with(declared).topoc("bind --launcher srun").ok().prints("map_cpu:2,0 ");
}

#[test]
fn intel_indexes_come_with_the_hierarchy_that_they_count_in() {
    for (pci, hierarchy) in [("29,3a", "COMPOSITE"), ("29,29", "FLAT")] {
        let declared = format!(
            "accelerator a\nsystem s {{ cpu cores=2; accelerators a count=2 vendor=intel pci=\"{pci}\"; }}
             placement p {{ accelerators-per-rank 1; }}"
        );
        Sandbox::with(&declared)
            .topoc("bind --launcher pals")
            .ok()
            .prints("--ppn 2 --cpu-bind list:0:1 ")
            .prints(&format!("--env ZE_FLAT_DEVICE_HIERARCHY={hierarchy} "));
    }
}

#[test]
fn a_job_on_part_of_a_host_is_advised_flags_for_that_part() {
    let declared =
        format!("{FRONTIER}placement p {{ cores-per-rank 7; accelerators-per-rank 1 near=l3; }}");
    let ranks = vec![rank("1-7", &[0xd6]), rank("9-15", &[0xd1])];
    let mut job = snapshot(&[hardware_of(&Machine::frontier())], [(0, ranks)]);
    job["hosts"][0]["allowed"] = "0-15,64-79".into();
    verify_job(&declared, &job, "")
        .fails_only(&["far-accelerator"])
        .prints("srun --ntasks-per-node=2 --cpus-per-task=14 --cpu-bind=none --gpus-per-node=2 ")
        .prints("--ranks=2 -- PROGRAM");
}

#[test]
fn a_rank_gets_all_partitions_of_its_own_gpu() {
    let declared = "accelerator mi300a
        system s { cpu numa=2 cores=4; accelerators mi300a count=2 vendor=amd numa=\"0,1\" partitions=3; }
        placement p { accelerators-per-rank 1 near=numa; }";
    let binding = Sandbox::with(declared).topoc("bind --format json").ok().json();
    let visible = |rank: usize| &binding["ranks"][rank]["environment"]["ROCR_VISIBLE_DEVICES"];
    assert_eq!([visible(0), visible(1)], ["0,1,2", "3,4,5"]);
}
