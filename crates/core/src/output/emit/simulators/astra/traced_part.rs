//! A user's traces as one run of the analytical simulator.

use std::collections::{BTreeSet, HashMap};

use super::dimensions::{self, Dimension};
use super::given::{Given, Layout};
use super::part::{self, Part};
use crate::diagnostic::Diagnostic;
use crate::emit::Job;
use crate::emit::simulators::case;
use crate::model::{Action, Collective, Groups, PlacedStep};
use crate::topology::{DeviceId, Topology};
use crate::units::to_f64;

/// The stages before and after, in a pipeline.
const MOST_SENDERS: usize = 2;

pub fn new(
    job: &Job,
    digits: &[Dimension],
    given: &Given,
    notes: &mut Vec<Diagnostic>,
) -> Result<(Part, Layout), Diagnostic> {
    let topology = job.topology()?;
    let refuse = |cause: &str| {
        let reason = format!("{cause}, and a named group may never pay for the fabric");
        case::refusal(job, None, &reason, "`astra-ns3` routes any group")
    };
    let collectives = given.steps.as_ref().map_err(|cause| refuse(cause))?;
    check_receivers(job, given)?;
    let mut steps = collectives.clone();
    // The stages of a pipeline load the fabric as a ring through them does.
    let ranks = topology.members.endpoints;
    let stride =
        given.pairs().fold(ranks, |stride, [a, b]| num_integer::gcd(stride, a.abs_diff(b)));
    if stride < ranks {
        let groups = Groups { size: ranks / stride, stride };
        let collective = Collective::AllGather;
        steps.push(PlacedStep { span: None, collective, bytes: 0, groups, repeat: 1 });
        let message = "a message gets the rate that is left when all ranks send, and does not slow \
                       another at its receiver";
        notes.push(job.approximation(message).help("`astra-ns3` lets them contend"));
    }
    let misfit = format!("its groups or stages cut across {}", part::levels(topology));
    let mut part = Part::new(topology, digits, steps, 1).ok_or_else(|| refuse(&misfit))?;
    part.chunks = chunks(job, &part, collectives, notes)?;

    let partners = given.partners_on(&part.steps, &part.dimensions);
    let (ids, mut stretches) = (ids(topology), HashMap::new());
    let axes: Vec<Groups> = dimensions::groups_of(&part.dimensions).collect();
    for pair in given.pairs() {
        let [a, b] = pair.map(|endpoint| ids[endpoint as usize]);
        let differs = |&position: &usize| axes[position].seat_of(a) != axes[position].seat_of(b);
        let crossed: Vec<usize> = (0..axes.len()).filter(differs).collect();
        // A message pays only for the lowest dimension that it crosses, so it gets the bytes that take
        // as long there as its own do on the slowest.
        let rates = crossed.iter().map(|&position| to_f64(part.rates.wirings[position].rate));
        let (lowest, slowest) =
            (rates.clone().next().unwrap_or(0.0), rates.fold(f64::MAX, f64::min));
        stretches.insert([a.min(b), a.max(b)], lowest / slowest);
        part.with_messages.extend(crossed);
    }
    let layout = Layout { ids, partners, chunks: part.chunks, stretches };
    Ok((part, layout))
}

/// The simulator's id of each endpoint.
fn ids(topology: &Topology) -> Vec<u32> {
    let endpoints = 0..topology.members.endpoints;
    match topology.structure().grid() {
        Some(grid) => endpoints.map(|endpoint| grid.position(DeviceId(endpoint))).collect(),
        None => endpoints.collect(),
    }
}

fn check_receivers(job: &Job, given: &Given) -> Result<(), Diagnostic> {
    for (rank, operations) in given.traces.operations.iter().enumerate() {
        let mut senders = BTreeSet::new();
        for operation in operations {
            if let Action::Receive(message) = operation.action {
                senders.insert(message.peer);
            }
        }
        if senders.len() > MOST_SENDERS {
            let reason = format!(
                "rank {rank} receives from {} others, and would get its whole rate from each at once",
                senders.len()
            );
            return Err(case::refusal(job, None, &reason, "in `astra-ns3` they contend"));
        }
    }
    Ok(())
}

/// A run has one number of chunks: the most that any collective gains by, unless another must have one.
fn chunks(
    job: &Job,
    part: &Part,
    collectives: &[PlacedStep],
    notes: &mut Vec<Diagnostic>,
) -> Result<u32, Diagnostic> {
    let mut wanted = 1;
    for (position, step) in collectives.iter().enumerate() {
        wanted = wanted.max(part.chunks_for(job, step, position)?);
    }
    if wanted == 1 || job.option("chunks").is_some() {
        return Ok(wanted);
    }
    if (0..collectives.len()).any(|position| part.shares_links(position)) {
        let effect =
            "some groups span dimensions that share links, so no collective overlaps its phases";
        notes.push(job.approximation(effect));
        return Ok(1);
    }
    notes.push(job.approximation(format!(
        "each collective has the {wanted} chunks of the largest, and each chunk pays the latency"
    )));
    Ok(wanted)
}
