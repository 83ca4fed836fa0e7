//! The files that AICB ships.

use std::collections::BTreeMap;

use crate::support::Sandbox;
use crate::support::paths::shared;

/// Bytes, by the collective and whether its groups are tensor-parallel.
type Totals = BTreeMap<(String, bool), u64>;

fn totals_of_file(text: &str) -> Totals {
    let has_tensor_groups = text.contains("model_parallel_NPU_group: 8");
    let mut totals = Totals::new();
    for line in text.lines().skip(2) {
        let fields: Vec<_> = line.split_whitespace().collect();
        for column in [3, 6, 9].into_iter().filter(|&column| column < fields.len()) {
            let key = (fields[column].to_owned(), has_tensor_groups && column != 9);
            *totals.entry(key).or_default() += fields[column + 1].parse::<u64>().unwrap();
        }
    }
    totals.retain(|(collective, _), _| collective != "NONE");
    totals
}

#[test]
fn each_imports_with_all_its_bytes_and_gives_a_case() {
    let files = std::fs::read_dir(shared("data/aicb")).unwrap().map(|entry| entry.unwrap().path());
    let files: Vec<_> = files.filter(|file| file.extension() == Some("txt".as_ref())).collect();
    assert_eq!(files.len(), 4);
    for file in files {
        let text = std::fs::read_to_string(file).unwrap();
        let sandbox = Sandbox::with("use \"std/clusters/superpod-h100\" nodes=4");
        sandbox.write("job.txt", &text).topoc("build --emit simai --workload-file job.txt").ok();
        sandbox.shell("topoc import aicb job.txt >> cluster.kdl").ok();

        let mut expected = totals_of_file(&text);
        if let Some(bytes) = expected.remove(&("BROADCAST".to_owned(), true)) {
            assert!(sandbox.read("cluster.kdl").contains(&format!("with {bytes} bytes")));
        }
        let mut found = Totals::new();
        for step in
            sandbox.topoc("estimate --format json").ok().json()["estimates"].as_array().unwrap()
        {
            let collective = step["collective"].as_str().unwrap().replace('-', "").to_uppercase();
            let is_tensor_parallel = step["group"] == 8 && step["stride"] == 1;
            *found.entry((collective, is_tensor_parallel)).or_default() +=
                step["bytes"].as_u64().unwrap() * step["repeat"].as_u64().unwrap();
        }
        assert_eq!(found, expected);
    }
}
