//! The flows of an estimate, as `simgrid.py` reads them.

use std::collections::HashMap;

use serde_json::{Value, json};
use topoc::estimate::{Flow, Hop};

pub const SCRIPT: &str = include_str!("simgrid.py");

/// SimGrid has one route between two hosts, so each port of a rank is a host there. Each rank has
/// PCIe links of the rates `pcie`, one after another.
pub fn case<'a>(flows: impl Iterator<Item = &'a Flow>, bytes: f64, pcie: &[f64]) -> Value {
    let (mut numbers, mut rates) = (HashMap::new(), Vec::new());
    let mut number = |link: String, rate: f64| {
        *numbers.entry(link).or_insert_with(|| {
            rates.push(rate);
            rates.len() - 1
        })
    };
    let flow = |flow: &Flow| {
        let of_hop =
            |hop: &Hop| number(format!("{:?} {}", hop.ends, hop.cable), hop.bytes_per_second);
        let mut cables: Vec<usize> = flow.path.iter().map(of_hop).collect();
        for (way, rank) in flow.ends.iter().enumerate() {
            for (nth, &rate) in pcie.iter().enumerate() {
                cables.push(number(format!("PCIe {nth} of {rank:?}, way {way}"), rate));
            }
        }
        let ends = [format!("from{}", cables[0]), format!("to{}", flow.ends[1].index())];
        json!({"ends": ends, "bytes": (flow.share * bytes).round() as u64, "cables": cables})
    };
    let flows: Vec<Value> = flows.map(flow).collect();
    json!({"flows": flows, "rates": rates})
}
