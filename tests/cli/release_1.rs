//! What release 1 wrote for the presets and examples, which later releases must still write.
//! A result that was wrong is listed in `corrections.tsv`, and in `CHANGELOG.md`.

use std::collections::BTreeMap;
use std::fs;

use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::support::{Run, Sandbox, TOPOC, repository};

const FILES: &str = include_str!("../fixtures/release-1/files.tsv");
const RESULTS: &str = include_str!("../fixtures/release-1/results.jsonl");
const CORRECTIONS: &str = include_str!("../fixtures/release-1/corrections.tsv");

/// Release 1 lacked this host's CPU layout.
const CORRECTED_FILES: [(&str, &str); 3] =
    [(GB200, "slurm-nodes"), (GB200, "slurm-gres"), (GB200, "tree")];
/// Routed by hops, these link lists sent the traffic of a scale-up domain through its NICs.
const GIVEN_MORE_HOPS: [(&str, &str); 10] = [
    ("examples/graph.kdl", "simai-topology.txt"),
    ("examples/graph.kdl", "ns3-topology.txt"),
    ("std/clusters/dcn-plus", "ns3-topology.txt"),
    ("std/clusters/frontier", "simai-topology.txt"),
    ("std/clusters/frontier", "ns3-topology.txt"),
    (GB200, "ns3-topology.txt"),
    ("std/clusters/llama3-24k", "ns3-topology.txt"),
    ("std/clusters/lumi-g", "simai-topology.txt"),
    ("std/clusters/lumi-g", "ns3-topology.txt"),
    ("tests/fixtures/language-v1-clos.kdl", "ns3-topology.txt"),
];
/// These gave wrong times, or none, in the simulators.
const CORRECTED_EVERYWHERE: [&str; 4] =
    ["astra-network.yml", "astra-system.json", "ns3-system.json", "ns3-rates.conf"];
const CREATION_GUARD: &str = "status:\n  allocatable:\n    topoc/has-not-joined: -1\n";
const GB200: &str = "std/clusters/gb200-nvl72";

fn rows(table: &str) -> impl Iterator<Item = Vec<&str>> {
    table.lines().filter(|line| !line.starts_with('#')).map(|line| line.split('\t').collect())
}

fn in_repository(arguments: &str, more: &[&str]) -> Run {
    let mut command = Sandbox::new().command(TOPOC);
    Run::of(command.current_dir(repository("")).args(arguments.split_whitespace()).args(more))
}

fn hash(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().take(12).map(|byte| format!("{byte:02x}")).collect()
}

#[test]
fn every_file_keeps_its_bytes() {
    let mut by_design = BTreeMap::<&str, Vec<Vec<&str>>>::new();
    rows(FILES).for_each(|row| by_design.entry(row[0]).or_default().push(row));
    let mut changed = Vec::new();
    for (design, files) in by_design {
        let sandbox = Sandbox::new();
        let outputs: Vec<_> = files.iter().map(|row| row[1]).filter(|o| *o != "tree").collect();
        let build = format!("build {design} --emit {} -o", outputs.join(","));
        in_repository(&build, &[sandbox.path("").to_str().unwrap()]).ok();
        for row in files.into_iter().filter(|row| !CORRECTED_EVERYWHERE.contains(&row[2])) {
            let bytes = match row[1] {
                "tree" => {
                    in_repository(&format!("tree {design} --format json"), &[]).ok().stdout.into()
                }
                // Release 1 wrote no flags.
                "slurm-gres" => {
                    let text = sandbox.read(row[2]).replace(" Flags=nvidia_gpu_env", "");
                    text.replace(" Flags=amd_gpu_env", "").into()
                }
                // Release 1 had nothing to keep a Node from being created.
                "kueue" if row[2] == "kueue-nodes.yaml" => {
                    let text = sandbox.read(row[2]);
                    let documents = &text[text.find("---\n").unwrap()..];
                    documents.replace(CREATION_GUARD, "").into()
                }
                // A floor adds six columns.
                "cables" if design.contains("/superpod-") || design.ends_with("/spectrum-x") => {
                    let start = |line: &str| format!("{}\n", line.rsplitn(7, ',').last().unwrap());
                    sandbox.read(row[2]).lines().map(start).collect::<String>().into()
                }
                _ => fs::read(sandbox.path(row[2])).unwrap(),
            };
            let is_corrected = CORRECTED_FILES.contains(&(row[0], row[1]))
                || GIVEN_MORE_HOPS.contains(&(row[0], row[2]));
            if (hash(&bytes) != row[3]) != is_corrected {
                changed.push(row);
            }
        }
    }
    assert!(changed.is_empty(), "{changed:?}");
}

/// Lists each place at which `now` lacks or changes something of `released`. It may add fields.
fn differences(released: &Value, now: &Value, path: &str, found: &mut Vec<String>) {
    match (released, now) {
        (Value::Object(fields), Value::Object(present)) => {
            for (name, value) in fields {
                match present.get(name) {
                    Some(now) => differences(value, now, &format!("{path}/{name}"), found),
                    None => found.push(format!("{path}/{name} is gone")),
                }
            }
        }
        (Value::Array(items), Value::Array(present)) if items.len() == present.len() => {
            for (index, (item, now)) in items.iter().zip(present).enumerate() {
                differences(item, now, &format!("{path}/{index}"), found);
            }
        }
        _ if released == now => {}
        // It was unknown before presets had watts.
        (Value::Null, Value::Number(_)) if path.ends_with("/power_watts") => {}
        _ => found.push(format!("{path}\t{now}\twas {released}")),
    }
}

#[test]
fn every_json_field_keeps_its_value_unless_it_was_wrong() {
    let mut found = Vec::new();
    for line in RESULTS.lines() {
        let mut released: Value = serde_json::from_str(line).unwrap();
        let command = released["command"].as_str().unwrap().to_owned();
        for row in rows(CORRECTIONS).filter(|row| row[0] == command) {
            *released["result"].pointer_mut(row[1]).unwrap() = row[2].parse().unwrap();
        }
        let status = released["status"].as_i64().unwrap() as i32;
        let mut now = in_repository(&command, &["--format", "json"]).exits(status).json();
        // Later releases have more presets.
        if let Some(presets) = now.get_mut("presets").and_then(Value::as_array_mut) {
            let known = released["result"]["presets"].as_array().unwrap();
            presets.retain(|preset| known.iter().any(|old| old["name"] == preset["name"]));
        }
        // Presets have gained watts, which adds a figure to a diff.
        if let Some(figures) = now.get_mut("figures").and_then(Value::as_array_mut) {
            let known = released["result"]["figures"].as_array().unwrap();
            figures.retain(|own| {
                own["name"] != "power, W" || known.iter().any(|old| old["name"] == own["name"])
            });
        }
        differences(&released["result"], &now, &format!("{command}\t"), &mut found);
    }
    assert!(found.is_empty(), "{}", found.join("\n"));
}
