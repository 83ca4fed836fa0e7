//! The vendors' libraries, through stand-ins that have their C interfaces.

use serde_json::{Value, json};

use super::build_stub;
use crate::shared;
use crate::support::Sandbox;
use crate::support::hosts::{Card, Machine};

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
    assert_eq!(seen(&sandbox, "CUDA_VISIBLE_DEVICES=0 STUB_GPUS=6")["visible"], "6");
    assert_eq!(seen(&sandbox, "CUDA_VISIBLE_DEVICES="), Value::Null);
}

#[test]
fn nvml_shows_a_link_that_is_down() {
    let sandbox = eight_nvidia_gpus();
    build_stub(&sandbox, "cc", "nvml", "libnvidia-ml.so.1");
    run(&sandbox, "", "verify --strict").ok();
    run(&sandbox, "STUB_DOWN=2", "verify")
        .exits(1)
        .says("GPU 2")
        .says("declared 100GB/s; observed 75GB/s");
    run(&sandbox, "STUB_GPUS=6", "verify").ok().says("unknown[verify::scale-up]");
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
    run(&sandbox, "", "verify std/hpe --no-placement --strict").ok();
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
