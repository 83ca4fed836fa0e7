//! `observe`, `verify`, `bind` and `import hwloc`, on made-up hosts and jobs.

mod acceptance;
mod bad_input;
mod bind;
mod drafts;
mod drift;
mod fleet;
mod hardware;
mod health;
mod nccl;
mod observe;
mod placement;
mod position;

use serde_json::Value;

use crate::support::hosts::Machine;
use crate::support::{Run, Sandbox, example};

const FRONTIER: &str = "use \"std/hpe\"\n";
const VERSION_1: &str = include_str!("../../fixtures/snapshot-v1.json");
const VERSION_2: &str = include_str!("../../fixtures/snapshot-v2.json");

/// A machine in the form that snapshots hold.
fn hardware_of(machine: &Machine) -> Value {
    let sandbox = Sandbox::with("system any { memory cpuless-numa=0; }");
    sandbox.write("host.xml", machine.xml()).topoc("verify --hwloc-xml host.xml --save saved").ok();
    sandbox.read_json("saved")["hardware"][0].take()
}

fn verify_machine(declaration: &str, machine: &Machine) -> Run {
    Sandbox::with(declaration).write("host.xml", machine.xml()).topoc("verify --hwloc-xml host.xml")
}

fn verify_job(declaration: &str, snapshot: &Value, flags: &str) -> Run {
    let command = format!("verify --snapshot job.json {flags}");
    Sandbox::with(declaration).write("job.json", snapshot.to_string()).topoc(&command)
}

/// The job of the fixture, with the values at some JSON pointers set.
fn fixture_with(changes: &[(&str, Value)]) -> Value {
    let mut snapshot: Value = serde_json::from_str(VERSION_2).unwrap();
    for (pointer, value) in changes {
        let (parent, key) = pointer.rsplit_once('/').unwrap();
        match snapshot.pointer_mut(parent).unwrap() {
            Value::Array(items) => items[key.parse::<usize>().unwrap()] = value.clone(),
            object => object[key] = value.clone(),
        }
    }
    snapshot
}

fn verify_fixture(changes: &[(&str, Value)]) -> Run {
    verify_job(&example("placement"), &fixture_with(changes), "")
}

impl Run {
    /// Asserts the checks that have findings of one status, without their `verify::`.
    #[track_caller]
    fn finds(self, status: &str, expected: &[&str]) -> Self {
        let prefix = format!("{status}[verify::");
        let codes =
            self.stdout.lines().filter_map(|line| line.strip_prefix(&prefix)?.split(']').next());
        assert_eq!(codes.collect::<Vec<_>>(), expected, "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    fn fails_only(self, expected: &[&str]) -> Self {
        self.exits(1).finds("fail", expected)
    }
}
