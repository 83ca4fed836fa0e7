//! Which endpoint each traced rank runs on.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use crate::diagnostic::{Diagnostic, words};
use crate::emit::Job;
use crate::model::{Action, Groups, Traces};
use crate::topology::{DeviceId, Topology};

pub const OPTION: &str = "rank-order";

/// What the members of each group or pair put into their collectives and messages, in bytes.
type Loads = BTreeMap<Vec<u32>, u128>;

/// The pattern of which a group is one, if there is any. Its members are in rising order.
pub fn pattern_of(members: &[u32], ranks: u32) -> Option<Groups> {
    let pattern = Groups { size: members.len() as u32, stride: members[1] - members[0] };
    let is_one = ranks.is_multiple_of(pattern.size.checked_mul(pattern.stride)?)
        && pattern.members(pattern.number_of(members[0])).eq(members.iter().copied());
    is_one.then_some(pattern)
}

/// The endpoint of each rank.
pub fn choose(
    job: &Job,
    traces: &Traces,
    notes: &mut Vec<Diagnostic>,
) -> Result<Vec<u32>, Diagnostic> {
    let topology = job.topology()?;
    let traced: Vec<u32> = (0..topology.members.endpoints).collect();
    let loads = loads(traces);
    let packed = by_traffic(traces, &loads);
    if job.choice(OPTION, &[("traced", false), ("traffic", true)])? {
        let help = "the groups of these traces are not the axes of one grid of ranks";
        let packed = packed.ok_or_else(|| job.bad_option(OPTION, help))?;
        if packed != traced {
            let mut ranks = traced;
            ranks.sort_by_key(|&rank| packed[rank as usize]);
            let ranks = words::list(ranks);
            let message = format!("ranks are renumbered, so that the endpoints hold {ranks}");
            notes.push(job.note("emit::assumed", message));
        }
        return Ok(packed);
    }
    let across = |endpoints| bytes_across_domains(topology, &loads, endpoints);
    if packed.as_ref().is_some_and(|packed| across(packed) < across(&traced)) {
        let message = "the ranks are numbered so that the busiest groups are spread over more hosts than they need";
        let help =
            "STAGE numbers them so. `--option rank-order=traffic` places them as a launcher would";
        notes.push(job.warning("emit::assumed", message).help(help));
    }
    Ok(traced)
}

fn loads(traces: &Traces) -> Loads {
    let (mut loads, mut of_groups) = (Loads::new(), vec![0; traces.groups.len()]);
    for (rank, operations) in (0..).zip(&traces.operations) {
        for operation in operations {
            match operation.action {
                Action::Collective { bytes, group, .. } => {
                    of_groups[group as usize] += u128::from(bytes);
                }
                Action::Send(message) => {
                    *loads.entry(vec![rank, message.peer]).or_default() +=
                        u128::from(message.bytes);
                }
                Action::Receive(_) | Action::Compute(_) => {}
            }
        }
    }
    for (members, bytes) in traces.groups.iter().zip(of_groups) {
        *loads.entry(members.clone()).or_default() += bytes;
    }
    loads
}

/// The endpoint of each rank, such that those with the most bytes between them are neighbours. `None`
/// unless the groups are the axes of a grid of ranks, as data, tensor and pipeline parallelism make them.
fn by_traffic(traces: &Traces, loads: &Loads) -> Option<Vec<u32>> {
    let ranks = traces.operations.len() as u32;
    let mut edges = BTreeSet::from([1, ranks]);
    for members in &traces.groups {
        let pattern = pattern_of(members, ranks)?;
        edges.extend([pattern.stride, pattern.span()]);
    }
    let mut axes = Vec::new();
    for (&inner, &outer) in edges.iter().zip(edges.iter().skip(1)) {
        if !outer.is_multiple_of(inner) {
            return None;
        }
        axes.push(Groups { size: outer / inner, stride: inner });
    }
    let bytes_along = |axis: &Groups| -> u128 {
        let crosses = |members: &[u32]| {
            members.iter().any(|&rank| axis.seat_of(rank) != axis.seat_of(members[0]))
        };
        loads.iter().filter(|(members, _)| crosses(members)).map(|(_, bytes)| bytes).sum()
    };
    axes.sort_by_cached_key(|axis| Reverse(bytes_along(axis)));
    let endpoint_of = |rank: u32| {
        let mut endpoint = 0;
        for axis in axes.iter().rev() {
            endpoint = endpoint * axis.size + axis.seat_of(rank);
        }
        endpoint
    };
    Some((0..ranks).map(endpoint_of).collect())
}

/// Roughly the bytes that leave the scale-up domains: none of a group within one, and all of a group
/// with one member in each.
fn bytes_across_domains(topology: &Topology, loads: &Loads, endpoints: &[u32]) -> u128 {
    let domain_of = |rank: u32| topology.members.domain_of(DeviceId(endpoints[rank as usize]));
    let mut total = 0;
    for (members, bytes) in loads {
        let domains = BTreeSet::from_iter(members.iter().map(|&rank| domain_of(rank)));
        total += bytes * (domains.len() - 1) as u128 / (members.len() - 1) as u128;
    }
    total
}
