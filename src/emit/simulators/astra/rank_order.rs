//! Which endpoint each traced rank runs on.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use crate::model::{Action, Groups, Traces};
use crate::topology::{DeviceId, Topology};

/// The pattern of which a group is one, if there is any. Its members are in rising order.
pub fn pattern_of(members: &[u32], ranks: u32) -> Option<Groups> {
    let pattern = Groups { size: members.len() as u32, stride: members[1] - members[0] };
    let is_one = ranks.is_multiple_of(pattern.size.checked_mul(pattern.stride)?)
        && pattern.members(pattern.number_of(members[0])).eq(members.iter().copied());
    is_one.then_some(pattern)
}

/// What the members of each group put into its collectives.
pub fn bytes_by_group(traces: &Traces) -> Vec<u128> {
    let mut totals = vec![0; traces.groups.len()];
    for action in traces.actions() {
        if let Action::Collective { bytes, group, .. } = action {
            totals[group as usize] += u128::from(bytes);
        }
    }
    totals
}

/// The endpoint of each rank, such that the groups with the most bytes are neighbours. `None` unless
/// the groups are the axes of a grid of ranks, as data, tensor and pipeline parallelism make them.
pub fn by_traffic(traces: &Traces, bytes: &[u128]) -> Option<Vec<u32>> {
    let ranks = traces.operations.len() as u32;
    let patterns = traces.groups.iter().map(|members| pattern_of(members, ranks));
    let patterns: Vec<Groups> = patterns.collect::<Option<_>>()?;
    let mut edges = BTreeSet::from([1, ranks]);
    edges.extend(patterns.iter().flat_map(|pattern| [pattern.stride, pattern.span()]));
    let mut axes = Vec::new();
    for (&inner, &outer) in edges.iter().zip(edges.iter().skip(1)) {
        if !outer.is_multiple_of(inner) {
            return None;
        }
        axes.push(Groups { size: outer / inner, stride: inner });
    }
    let bytes_along = |axis: &Groups| -> u128 {
        let covers = |pattern: &Groups| (pattern.stride..pattern.span()).contains(&axis.stride);
        patterns.iter().zip(bytes).filter(|(pattern, _)| covers(pattern)).map(|(_, sum)| sum).sum()
    };
    axes.sort_by_cached_key(|axis| Reverse(bytes_along(axis)));
    let endpoint_of = |rank: u32| {
        let mut endpoint = 0;
        for axis in axes.iter().rev() {
            endpoint = endpoint * axis.size + rank / axis.stride % axis.size;
        }
        endpoint
    };
    Some((0..ranks).map(endpoint_of).collect())
}

/// Roughly the bytes that leave the scale-up domains: none of a group within one, and all of a group
/// with one member in each.
pub fn bytes_across_domains(
    topology: &Topology,
    traces: &Traces,
    bytes: &[u128],
    endpoints: &[u32],
) -> u128 {
    let domain_of = |rank: u32| {
        let endpoint = topology.members.endpoint(DeviceId(endpoints[rank as usize]));
        topology.members.runs[endpoint.run].domain_of(endpoint.host)
    };
    let mut total = 0;
    for (members, bytes) in traces.groups.iter().zip(bytes) {
        let domains = BTreeSet::from_iter(members.iter().map(|&rank| domain_of(rank)));
        total += bytes * (domains.len() - 1) as u128 / (members.len() - 1) as u128;
    }
    total
}
