//! One run of the analytical simulator. Its files have one rate for each dimension and one number of
//! chunks, so steps share a run only where that changes the time of none.

use std::collections::BTreeSet;

use indexmap::IndexMap;

use super::cuts::Traffic;
use super::dimensions::{self, Dimension, Wires};
use super::rates::{self, Rates};
use super::trace;
use crate::diagnostic::Diagnostic;
use crate::emit::Job;
use crate::emit::simulators::case;
use crate::model::{Collective, Groups, PlacedStep};
use crate::topology::Topology;

/// Chunks let dimensions overlap, but each pays the latency again.
const LEAST_CHUNK_BYTES: u64 = 8 << 20;
const MOST_CHUNKS: u64 = 16;
/// Each takes some passes over the links.
const MOST_SHAPES: usize = 64;

pub struct Part {
    pub steps: Vec<PlacedStep>,
    pub dimensions: Vec<Dimension>,
    pub rates: Rates,
    pub chunks: u32,
    /// The positions of the dimensions that carry messages from one rank to one other.
    pub with_messages: BTreeSet<usize>,
}

impl Part {
    /// `None` where the groups of the steps cut across the digits or each other.
    pub fn new(
        topology: &Topology,
        digits: &[Dimension],
        steps: Vec<PlacedStep>,
        chunks: u32,
    ) -> Option<Self> {
        let dimensions = dimensions::fit(digits.to_vec(), &steps)?;
        let traffic: Vec<_> =
            dimensions.iter().map(|dimension| traffic(dimension, &steps)).collect();
        let rates = rates::derive(topology, &dimensions, &traffic);
        Some(Self { rates, steps, dimensions, chunks, with_messages: BTreeSet::new() })
    }

    /// The size, rate and latency of each dimension that a step runs on.
    fn seen_by(&self, step: usize) -> Vec<(u32, rates::Wiring)> {
        let all = self.dimensions.iter().zip(&self.rates.wirings);
        let involved = all.filter(|(dimension, _)| dimension.steps[step]);
        involved.map(|(dimension, wiring)| (dimension.size, *wiring)).collect()
    }

    /// Those of each dimension that the step at `position` runs on.
    fn wires(&self, position: usize) -> Vec<Wires> {
        let involved = self.dimensions.iter().filter(|dimension| dimension.steps[position]);
        involved.map(|dimension| dimension.wires).collect()
    }

    /// Whether two dimensions of that step run on the same links.
    pub fn shares_links(&self, position: usize) -> bool {
        self.wires(position).windows(2).any(|pair| self.rates.has_detours || pair[0] == pair[1])
    }

    /// The chunks for a step that has the groups of the one at the position `at`.
    pub fn chunks_for(&self, job: &Job, step: &PlacedStep, at: usize) -> Result<u32, Diagnostic> {
        let (wires, shares_links) = (self.wires(at), self.shares_links(at));
        let chunks = match job.number("chunks", 1..=1024)? {
            Some(2..) if shares_links => {
                let reason =
                    "a step spans two dimensions that share links, which chunks would count twice";
                return Err(job.bad_option("chunks", reason));
            }
            Some(stated) => stated.into(),
            // On a grid, the first axis would hide the others.
            None if shares_links || !matches!(wires[..], [Wires::ScaleUp, Wires::Fabric]) => 1,
            None => 1 << (step.bytes / LEAST_CHUNK_BYTES).clamp(1, MOST_CHUNKS).ilog2(),
        };
        Ok(trace::size(step).min(chunks) as u32)
    }
}

/// What the digits are.
pub fn levels(topology: &Topology) -> &'static str {
    let is_grid = topology.structure().grid().is_some();
    if is_grid { "the axes of the grid" } else { "the scale-up domains" }
}

fn traffic(dimension: &Dimension, steps: &[PlacedStep]) -> Traffic {
    let dimension_steps = steps.iter().zip(&dimension.steps).filter(|(_, is_on)| **is_on);
    let kinds = dimension_steps.map(|(step, _)| {
        if step.collective == Collective::AllToAll { Traffic::AllToAll } else { Traffic::Ring }
    });
    kinds.max().unwrap_or(Traffic::Unknown)
}

/// One part for the whole workload if that will do, and else one for each kind of step.
pub fn split(
    job: &Job,
    topology: &Topology,
    digits: &[Dimension],
    steps: &[PlacedStep],
) -> Result<Vec<Part>, Diagnostic> {
    let mut alone = IndexMap::new();
    let mut kinds = IndexMap::<_, Vec<usize>>::new();
    for (number, step) in steps.iter().enumerate() {
        let shape = (step.groups, step.collective == Collective::AllToAll);
        if !alone.contains_key(&shape) {
            let part = Part::new(topology, digits, vec![*step], 1).ok_or_else(|| {
                let reason = format!("{} cuts across {}", step.groups, levels(topology));
                case::refusal(job, Some(step), &reason, "`astra-ns3` takes any groups")
            })?;
            alone.insert(shape, part);
        }
        if alone.len() > MOST_SHAPES {
            let reason = format!("it has over {MOST_SHAPES} kinds of groups");
            return Err(case::refusal(job, None, &reason, "split the workload and add the times"));
        }
        kinds.entry((shape, alone[&shape].chunks_for(job, step, 0)?)).or_default().push(number);
    }
    let first_chunks = kinds.keys().next().map_or(1, |(_, chunks)| *chunks);
    let changes_none = |whole: &Part| {
        let is_kept = |((shape, chunks), numbers): (&((Groups, bool), u32), &Vec<usize>)| {
            *chunks == first_chunks && whole.seen_by(numbers[0]) == alone[shape].seen_by(0)
        };
        kinds.iter().all(is_kept)
    };
    let whole = Part::new(topology, digits, steps.to_vec(), first_chunks);
    if let Some(whole) = whole.filter(changes_none) {
        return Ok(vec![whole]);
    }
    let part = |((_, chunks), numbers): (_, Vec<usize>)| {
        Part::new(topology, digits, numbers.iter().map(|&number| steps[number]).collect(), chunks)
    };
    Ok(kinds.into_iter().filter_map(part).collect())
}
