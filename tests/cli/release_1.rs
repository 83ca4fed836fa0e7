//! The JSON that release 1 gave for the presets, the examples and its stored files.
//! A result that was wrong is listed in `corrections.tsv`, and in `CHANGELOG.md`.

use serde_json::Value;

use crate::support::{Run, Sandbox, TOPOC, repository};

const RESULTS: &str = include_str!("../fixtures/release-1/results.jsonl");
const CORRECTIONS: &str = include_str!("../fixtures/release-1/corrections.tsv");
/// Each has its step in `CHANGELOG.md`.
const REMOVED: [&str; 2] = ["cables_not_compared", "items"];

fn rows(table: &str) -> impl Iterator<Item = Vec<&str>> {
    table.lines().filter(|line| !line.starts_with('#')).map(|line| line.split('\t').collect())
}

fn in_repository(arguments: &str, more: &[&str]) -> Run {
    let mut command = Sandbox::new().command(TOPOC);
    Run::of(command.current_dir(repository("")).args(arguments.split_whitespace()).args(more))
}

/// Lists each place at which `now` lacks or changes something of `released`. It may add fields.
fn differences(released: &Value, now: &Value, path: &str, found: &mut Vec<String>) {
    match (released, now) {
        (Value::Object(fields), Value::Object(present)) => {
            for (name, value) in fields {
                match present.get(name) {
                    Some(now) => differences(value, now, &format!("{path}/{name}"), found),
                    None if REMOVED.contains(&name.as_str()) => {}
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
        let now = in_repository(&command, &["--format", "json"]).exits(status).json();
        differences(&released["result"], &now, &format!("{command}\t"), &mut found);
    }
    assert!(found.is_empty(), "{}", found.join("\n"));
}
