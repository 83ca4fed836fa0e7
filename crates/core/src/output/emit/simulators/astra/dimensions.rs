//! The ranks as ASTRA-sim's dimensions, innermost first: the axes of a grid, or else the scale-up
//! domain and then the whole fabric.
//!
//! A collective runs on some of the dimensions, so one is split wherever a workload's groups end.

use std::collections::BTreeSet;

use crate::emit::simulators::is_listed;
use crate::model::{Groups, PlacedStep};
use crate::topology::{Grouping, Step, Topology, View};

/// The links that a dimension runs on.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Wires {
    ScaleUp,
    Fabric,
    Axis(usize),
}

#[derive(Clone)]
pub struct Dimension {
    pub wires: Wires,
    pub size: u32,
    /// How far apart its neighbours are on those wires, in chips or in domains.
    pub distance: u32,
    /// Whether each step of the workload runs on it.
    pub steps: Vec<bool>,
}

impl Dimension {
    pub fn new(wires: Wires, size: u32, distance: u32) -> Self {
        Self { wires, size, distance, steps: Vec::new() }
    }
}

/// The digits of an endpoint's id, the lowest first, or why it has none.
pub fn digits(topology: &Topology) -> Result<Vec<Dimension>, &'static str> {
    const UNEVEN: &str = "its scale-up domains differ in size, and a dimension has one";
    let endpoints = topology.members.endpoints;
    let hosts_in_every_domain = topology.members.hosts_in_every_domain();
    let mut sizes = BTreeSet::new();
    for system in topology.members.active_runs().map(|run| run.system()) {
        let hosts = match hosts_in_every_domain {
            Some(hosts) => hosts,
            None if topology.members.short_domains.is_empty() => system.hosts_per_domain(),
            None => return Err(UNEVEN),
        };
        let Some(scale_up) = &system.scale_up else {
            sizes.insert(1);
            continue;
        };
        if scale_up.switches() == 0 && scale_up.hosts.value != hosts {
            return Err("empty seats leave holes in its scale-up graph");
        }
        sizes.insert(system.accelerator_count() * hosts);
    }
    let domain = sizes.pop_first().ok_or("it has no hosts")?;
    if !sizes.is_empty() {
        return Err(UNEVEN);
    }
    let Some(grid) = topology.structure().grid() else {
        if topology.is_split() {
            return Err("nothing joins its pods");
        }
        if domain < endpoints && is_listed(topology) {
            return Err("an explicit graph has no dimensions");
        }
        return Ok(vec![
            Dimension::new(Wires::ScaleUp, domain, 1),
            Dimension::new(Wires::Fabric, endpoints / domain, 1),
        ]);
    };
    if domain > 1 {
        return Err("its chips are on a grid and a scale-up network at once");
    }
    let axes = || grid.strides.iter().enumerate();
    let in_host =
        axes().map(|(axis, stride)| Dimension::new(Wires::Axis(axis), stride.chips_in_box, 1));
    let of_hosts = axes()
        .map(|(axis, stride)| Dimension::new(Wires::Axis(axis), stride.boxes, stride.chips_in_box));
    Ok(in_host.chain(of_hosts).collect())
}

/// Dimensions on which every step's groups lie, none of size 1. `None` if the groups of a step cut
/// across the digits, or across the groups of an earlier one.
pub fn fit(mut digits: Vec<Dimension>, steps: &[PlacedStep]) -> Option<Vec<Dimension>> {
    for step in steps {
        for edge in [step.groups.stride, step.groups.span()] {
            split_at(&mut digits, edge)?;
        }
    }
    digits.retain(|digit| digit.size > 1);
    let groups: Vec<Groups> = groups_of(&digits).collect();
    for (digit, digit_groups) in digits.iter_mut().zip(groups) {
        let covers = |step: &PlacedStep| {
            (step.groups.stride..step.groups.span()).contains(&digit_groups.stride)
        };
        digit.steps = steps.iter().map(covers).collect();
    }
    // A simulator's ids run along each axis in turn, and the topology's through each host first.
    digits.sort_by_key(|digit| (digit.wires, digit.distance));
    digits.dedup_by(|outer, inner| {
        let is_one = (outer.wires, &outer.steps) == (inner.wires, &inner.steps);
        inner.size *= if is_one { outer.size } else { 1 };
        is_one
    });
    Some(digits)
}

fn split_at(digits: &mut Vec<Dimension>, edge: u32) -> Option<()> {
    let is_around = |groups: &Groups| groups.stride < edge && edge < groups.span();
    let around = groups_of(digits).enumerate().find(|(_, groups)| is_around(groups));
    let Some((at, groups)) = around else { return Some(()) };
    if !edge.is_multiple_of(groups.stride) || !groups.span().is_multiple_of(edge) {
        return None;
    }
    let (inner, whole) = (edge / groups.stride, digits[at].clone());
    digits[at].size = inner;
    digits.insert(at + 1, Dimension::new(whole.wires, whole.size / inner, whole.distance * inner));
    Some(())
}

/// The ranks that differ only in one dimension, for each.
pub fn groups_of(dimensions: &[Dimension]) -> impl Iterator<Item = Groups> {
    dimensions.iter().scan(1, |stride, Dimension { size, .. }| {
        Some(Groups { size: *size, stride: std::mem::replace(stride, *stride * size) })
    })
}

/// Splits the fabric at each level of the tree view whose groups are all of one size.
pub fn by_level(topology: &Topology, mut dimensions: Vec<Dimension>) -> Vec<Dimension> {
    if dimensions.last().is_some_and(|last| last.wires == Wires::Fabric) {
        let levels =
            topology.fabric.hierarchy().map(|hierarchy| hierarchy.levels).unwrap_or_default();
        for size in levels.iter().rev().filter_map(|level| even_size(topology, level)) {
            if groups_of(&dimensions).last().is_some_and(|outermost| outermost.stride < size) {
                split_at(&mut dimensions, size);
            }
        }
    }
    dimensions
}

/// The endpoints of each group, if the groups are of one size and follow each other in the ids.
fn even_size(topology: &Topology, grouping: &Grouping) -> Option<u32> {
    let (mut seen, mut size) = (foldhash::HashSet::default(), None);
    let (mut current, mut members) = (None, 0);
    let mut stream = topology.stream(View::Intact).folded();
    while let Some(Step { endpoint: Some(endpoint), copies, .. }) = stream.next_device() {
        let label = (endpoint.local == 0).then(|| (grouping.of_host)(&endpoint));
        if let Some(label) = label.filter(|&label| current != Some(label)) {
            if !seen.insert(label) || current.is_some() && *size.get_or_insert(members) != members {
                return None;
            }
            (current, members) = (Some(label), 0);
        }
        members += copies;
    }
    size.is_none_or(|size| size == members).then_some(members)
}
