//! Real logs of nccl-tests.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::Sandbox;
use crate::support::paths::shared;

fn path(name: &str) -> String {
    shared(&format!("data/nccl-tests/{name}")).display().to_string()
}

fn verdict(declaration: &str, logs: &[&str]) -> Value {
    let logs = Vec::from_iter(logs.iter().map(|name| path(name))).join(" ");
    Sandbox::new().topoc(&format!("verify {declaration} --nccl-tests {logs} --format json")).json()
}

fn runs<'a>(verdict: &'a Value, key: &'a str, value: &'a str) -> impl Iterator<Item = &'a Value> {
    verdict["runs"].as_array().unwrap().iter().filter(move |run| run[key] == value)
}

#[test]
fn the_site_of_17_hosts_has_one_leaf_with_slow_uplinks() {
    let (site, both) = (path("pairs-17.kdl"), ["pairs-17", "pairs-17-one-gpu.log"]);
    let found = verdict(&site, &both);
    let leaf = "compute-leaf-p0-b0-s0-r4";
    // Eight pairs of single GPUs in two tests, and the pairs of whole hosts across the sets that finish.
    let only = json!({"kind": "uplinks", "name": leaf, "explains": 2 * 8 + 67, "or": [], "or_kinds": [], "accepted": false});
    assert_eq!(found["suspects"], json!([only]));
    let hung = runs(&found, "status", "unfinished")
        .map(|run| run["hosts"].to_string().replace("cnode2-", ""));
    let pairs = [["002", "008"], ["003", "008"], ["005", "016"], ["007", "016"], ["008", "009"]];
    assert_eq!(BTreeSet::from_iter(hung), pairs.map(|pair| json!(pair).to_string()).into());

    let half = verdict(&site, &both[..1]);
    assert!(half["findings"][0]["details"].to_string().contains("cannot tell the rail"));
    assert!(half["suspects"][0]["or"].as_array().unwrap().contains(&json!(leaf)));

    let bare = verdict("", &both);
    assert_eq!(bare["suspects"], json!([]));
    let sizes = bare["sets"].as_array().unwrap().iter().map(|set| set.as_array().unwrap().len());
    assert_eq!(Vec::from_iter(sizes), [9, 8]);
}

#[test]
fn sound_sites_raise_no_alarm() {
    let site = path("pairs-10.kdl");
    for logs in [
        &["pairs-10"][..],
        &["singles-10.log"],
        &["all-10.log"],
        &["pairs-10", "singles-10.log", "all-10.log"],
        &["snellius"],
    ] {
        for declaration in ["", &site] {
            let found = verdict(declaration, logs);
            assert!(
                found["ok"] == true && found["suspects"] == json!([]),
                "{:#}",
                found["findings"]
            );
        }
    }
}

#[test]
fn a_send_is_within_15_percent_of_every_measured_pair() {
    let site = path("pairs-10.kdl");
    let found = verdict("", &["pairs-10"]);
    let sends = Vec::from_iter(runs(&found, "collective", "send"));
    assert_eq!(sends.len(), 45);
    for run in sends {
        let hosts = [0, 1].map(|host| run["hosts"][host].as_str().unwrap()).join(",");
        let command = format!(
            "estimate {site} --hosts {hosts} --collective send --size {} --format json",
            run["bytes"]
        );
        let estimate = Sandbox::new().topoc(&command).ok().json()["estimates"][0].take();
        let [ours, theirs] =
            [&estimate, run].map(|row| row["busbw_gbytes_per_second"].as_f64().unwrap());
        assert!((ours / theirs - 1.0).abs() < 0.15, "{hosts}: {ours} for {theirs}");
    }
}

/// Each figure is that of the file's last row.
#[test]
fn every_form_is_read_or_asks_for_its_collective() {
    let sandbox = Sandbox::new();
    for (file, collective, ranks) in [
        ("forms/mpirun-tagged.log", "all-reduce", 16),
        ("forms/nvidia-build.log", "all-reduce", 8),
        ("forms/old-allgather.log", "", 8),
        ("forms/old-allreduce.log", "all-reduce", 8),
        ("forms/old-alltoall.log", "", 8),
        ("forms/old-broadcast.log", "broadcast", 8),
        ("forms/old-reduce.log", "reduce", 8),
        ("forms/old-reducescatter.log", "reduce-scatter", 8),
        ("forms/rccl.log", "all-reduce", 8),
        ("forms/shortened-by-hand.log", "all-reduce", 128),
        ("forms/unnamed-allreduce.log", "all-reduce", 4),
        ("forms/unnamed-sendrecv.log", "send", 4),
        ("snellius/all_reduce_mpi.log", "all-reduce", 8),
    ] {
        let mut command = format!("verify --format json --nccl-tests {}", path(file));
        if collective.is_empty() {
            sandbox.topoc(&command).exits(2).says("--collective");
            command += " --collective all-gather";
        }
        let found = sandbox.topoc(&command).ok().json();
        let [run] = &found["runs"].as_array().unwrap()[..] else { panic!("{file}: {found}") };
        assert!(
            run["ranks"] == ranks && (collective.is_empty() || run["collective"] == collective),
            "{run}"
        );
        let text = std::fs::read_to_string(path(file)).unwrap();
        let last = text
            .lines()
            .rfind(|line| line.contains(" float ") || line.contains(" double "))
            .unwrap();
        let fields = Vec::from_iter(last.split_whitespace());
        assert_eq!(
            run["busbw_gbytes_per_second"],
            fields[fields.len() - 6].parse::<f64>().unwrap(),
            "{file}"
        );
    }
}
