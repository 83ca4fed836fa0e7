//! The catalog against xpk, and YAML against PyYAML.

use serde_json::Value;

use crate::python;
use crate::support::Sandbox;
use crate::support::paths::shared;

#[test]
fn the_presets_equal_xpks_tables_in_every_key_field_and_order() {
    for (version, keys) in [("0.14", 468), ("1.16", 2057)] {
        let theirs = std::fs::read(shared(&format!("data/xpk/xpk-{version}.0.json"))).unwrap();
        let theirs: Value = serde_json::from_slice(&theirs).unwrap();
        let ours = Sandbox::new()
            .topoc(&format!("build std/xpk-{version} --emit xpk-json -o -"))
            .ok()
            .json();
        for table in
            ["AcceleratorTypeToAcceleratorCharacteristics", "UserFacingNameToSystemCharacteristics"]
        {
            let in_order = |document: &Value| document[table].to_string();
            assert!(in_order(&ours) == in_order(&theirs), "{version} {table}");
        }
        assert_eq!(ours["UserFacingNameToSystemCharacteristics"].as_object().unwrap().len(), keys);
    }
}

#[test]
fn xpk_finds_a_new_row_after_the_overlay_and_its_own_rows_are_unchanged() {
    for version in ["0.14", "1.16"] {
        let sandbox = Sandbox::with(&format!(
            r#"use "std/xpk-{version}"
            system "my'\"\\tpu" extends=v6e {{ slices {{ shapes "4x32"; }}; }}
            emit xpk-python version={version}"#
        ));
        sandbox.topoc("build -o .").ok();
        let script = r#"
from xpk.core import system_characteristics as xpk
before = dict(xpk.UserFacingNameToSystemCharacteristics)
name = "my'\"\\tpu-128"
assert xpk.get_system_characteristics_by_device_type(name) == (None, 1)
import xpk_overlay
row, status = xpk.get_system_characteristics_by_device_type(name)
after = xpk.UserFacingNameToSystemCharacteristics
assert all(after[key] == old and after[key] is not old for key, old in before.items())
print(status, row.topology, row.vms_per_slice, row.accelerator_type == xpk.AcceleratorType["TPU"])"#;
        assert_eq!(python(&sandbox, &format!("xpk-{version}.0"), script), "0 4x32 32 True\n");
    }
}

#[test]
fn pyyaml_reads_awkward_names_back_unchanged() {
    let names = [
        "no",
        "3:1",
        "1_000",
        "1e3",
        "0x10",
        "007",
        "2026-01-02",
        "~",
        "a: b #c",
        " é\u{2028}\"'",
        "<<",
        "=",
    ];
    let systems = names.map(|name| {
        format!("system {}\n", serde_json::json!(name).to_string().replace('\u{2028}', "\\u{2028}"))
    });
    let sandbox = Sandbox::with(&(systems.concat() + &crate::support::example("starter")));
    sandbox.topoc("build -o . --emit systems-yaml,astra-analytical").ok();
    let load = |file: &str| {
        let script = format!(
            "import json, yaml; print(json.dumps(yaml.safe_load(open('{file}', encoding='utf-8'))))"
        );
        serde_json::from_str::<Value>(&python(&sandbox, "tools", &script)).unwrap()
    };
    let table = load("systems.yaml");
    assert_eq!(table, sandbox.topoc("systems --format json").ok().json());
    assert!(names.iter().zip(1..).all(|(name, row)| table["systems"][row]["name"] == *name));
    let network = load("astra-network.yml");
    assert_eq!(network["npus_count"], serde_json::json!([8, 64]));
    assert!((network["bandwidth"][1].as_f64().unwrap() - 46.566).abs() < 0.001);
}
