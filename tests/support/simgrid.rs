//! The flows of an estimate, as `simgrid.py` reads them.

use std::collections::HashMap;

use serde_json::{Value, json};
use topoc::estimate::{Flow, Hop};

pub const SCRIPT: &str = include_str!("simgrid.py");

/// SimGrid has one route between two hosts, so each port of a rank is a host there.
pub fn case<'a>(flows: impl Iterator<Item = &'a Flow>, bytes: f64) -> Value {
    let (mut numbers, mut rates) = (HashMap::new(), Vec::new());
    let mut number = |hop: &Hop| {
        *numbers.entry((hop.ends, hop.cable)).or_insert_with(|| {
            rates.push(hop.bytes_per_second);
            rates.len() - 1
        })
    };
    let flow = |flow: &Flow| {
        let cables: Vec<usize> = flow.path.iter().map(&mut number).collect();
        let ends = [format!("from{}", cables[0]), format!("to{}", flow.ends[1].index())];
        json!({"ends": ends, "bytes": (flow.share * bytes).round() as u64, "cables": cables})
    };
    let flows: Vec<Value> = flows.map(flow).collect();
    json!({"flows": flows, "rates": rates})
}
