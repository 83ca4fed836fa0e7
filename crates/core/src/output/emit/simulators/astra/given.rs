//! A user's own traces, placed on the cluster and written again for ASTRA-sim.
//!
//! A group that a trace names runs there as one ring, which takes one NIC of each host, and in the
//! analytical back end never pays for the fabric. So wherever they can, groups become dimensions.

use std::collections::HashMap;
use std::io::{self, Write};
use std::sync::Arc;

use indexmap::IndexMap;
use prost::Message as _;

use super::computing;
use super::dimensions::Dimension;
use super::trace::{self, Partners};
use super::{declared, rank_order};
use crate::chakra::{self, Attribute, Node, Value};
use crate::diagnostic::Diagnostic;
use crate::emit::simulators::case;
use crate::emit::{File, Job};
use crate::model::{Action, Collective, Groups, Operation, PlacedStep, Traces};

pub struct Given {
    pub traces: Arc<Traces>,
    /// That of each rank.
    endpoints: Vec<u32>,
    /// The endpoints of each group, in rising order.
    pub groups: Vec<Vec<u32>>,
    /// The largest of each kind of collective. Or why the groups cannot be dimensions.
    pub steps: Result<Vec<PlacedStep>, &'static str>,
    /// With it, the roofline times the computing.
    pub tflops: Option<u32>,
}

/// What differs between the two back ends.
pub struct Layout {
    /// The simulator's id of each endpoint.
    pub ids: Vec<u32>,
    /// For each group.
    pub partners: Vec<Partners>,
    pub chunks: u32,
    /// A factor for the bytes of the messages between two ids, the lower first.
    pub stretches: HashMap<[u32; 2], f64>,
}

impl Given {
    /// `None` if the job has no traces, and its workload needs none.
    pub fn place(job: &Job, notes: &mut Vec<Diagnostic>) -> Result<Option<Self>, Diagnostic> {
        let all = job.topology()?.members.endpoints;
        let (traces, endpoints) = if let Some(traces) = job.traces() {
            traces.check_ranks(all)?;
            (traces.clone(), rank_order::choose(job, traces, notes)?)
        } else {
            let options = [rank_order::OPTION, computing::OPTION];
            if let Some(idle) = options.iter().find(|name| job.option(name).is_some()) {
                return Err(job.bad_option(idle, "it needs Chakra traces, in `--workload-file`"));
            }
            let Some(traces) = declared::traces(job)? else { return Ok(None) };
            (Arc::new(traces), Vec::from_iter(0..all))
        };
        let placed = |ranks: &[u32]| {
            let mut members: Vec<_> = ranks.iter().map(|&rank| endpoints[rank as usize]).collect();
            members.sort_unstable();
            members
        };
        case::check_partners(job, traces.partners().map(placed))?;
        let groups: Vec<_> = traces.groups.iter().map(|ranks| placed(ranks)).collect();
        notes.extend(traces.remarks.iter().map(|remark| job.approximation(remark)));
        let tflops = computing::tflops(job, &traces, notes)?;
        let steps = kinds_of_steps(&traces, &groups);
        Ok(Some(Self { traces, endpoints, groups, steps, tflops }))
    }

    /// The endpoints that send to each other.
    pub fn pairs(&self) -> impl Iterator<Item = [u32; 2]> {
        self.traces.pairs.iter().map(|pair| pair.map(|rank| self.endpoints[rank as usize]))
    }

    /// The whole buffer of the largest collective, and the largest message.
    pub fn largest_bytes(&self) -> Largest {
        let mut largest = Largest { collective: 0, message: 0 };
        for action in self.traces.actions() {
            match action {
                Action::Collective { collective, bytes, group } => {
                    let buffer = buffer(collective, bytes, self.groups[group as usize].len());
                    largest.collective = largest.collective.max(buffer);
                }
                Action::Send(message) => largest.message = largest.message.max(message.bytes),
                Action::Receive(_) | Action::Compute(_) => {}
            }
        }
        largest
    }

    /// For each group, on dimensions that were fitted to `steps`.
    pub fn partners_on(&self, steps: &[PlacedStep], dimensions: &[Dimension]) -> Vec<Partners> {
        let partners = |members: &Vec<u32>| {
            let pattern = rank_order::pattern_of(members, self.endpoints.len() as u32);
            let step = steps.iter().position(|step| Some(step.groups) == pattern);
            Partners::on_dimensions(dimensions, step.expect("each group has a step"))
        };
        self.groups.iter().map(partners).collect()
    }

    /// One file, so that thousands of ranks do not bury the others.
    pub fn into_archive<'a>(self, name: &str, layout: Layout) -> File<'a> {
        File::new(name, move |out| self.write_archive(out, &layout))
    }

    fn write_archive(&self, out: &mut dyn Write, layout: &Layout) -> io::Result<()> {
        let mut archive = tar::Builder::new(out);
        for (rank, operations) in (0..).zip(&self.traces.operations) {
            let mut bytes = chakra::header();
            for operation in operations {
                let node = self.node(rank, operation, layout);
                bytes.extend(node.encode_length_delimited_to_vec());
            }
            let mut header = tar::Header::new_ustar();
            header.set_size(bytes.len() as u64);
            header.set_mode(0o644);
            header.set_uid(0);
            header.set_gid(0);
            let path = format!("traces/workload.{}.et", self.id_of(rank, layout));
            archive.append_data(&mut header, path, &bytes[..])?;
        }
        archive.finish()
    }

    fn id_of(&self, rank: u32, layout: &Layout) -> u32 {
        layout.ids[self.endpoints[rank as usize] as usize]
    }

    fn node(&self, rank: u32, operation: &Operation, layout: &Layout) -> Node {
        let operations = &self.traces.operations[rank as usize];
        let after = operation.after.iter().map(|&position| operations[position as usize].id);
        let mut node = Node {
            id: operation.id,
            name: operation.name.clone(),
            data_dependencies: after.collect(),
            ..Node::default()
        };
        match operation.action {
            Action::Compute(work) => computing::describe(work, self.tflops, &mut node),
            Action::Collective { collective, bytes, group } => {
                let partners = layout.partners[group as usize].clone();
                node.kind = chakra::COLLECTIVE_NODE;
                node.attributes =
                    trace::collective_attributes(collective, bytes, layout.chunks, partners);
            }
            Action::Send(message) | Action::Receive(message) => {
                let is_send = matches!(operation.action, Action::Send(_));
                let peer = if is_send { "comm_dst" } else { "comm_src" };
                let [here, there] = [rank, message.peer].map(|rank| self.id_of(rank, layout));
                let stretch = layout.stretches.get(&[here.min(there), here.max(there)]);
                let bytes = (message.bytes as f64 * stretch.unwrap_or(&1.0)) as u64;
                node.kind = if is_send { chakra::SEND_NODE } else { chakra::RECEIVE_NODE };
                node.attributes = vec![
                    Attribute::new("is_cpu_op", Value::Flag(false)),
                    Attribute::number(peer, there.into()),
                    Attribute::number("comm_size", bytes.max(1)),
                    Attribute::number("comm_tag", message.tag),
                ];
            }
        }
        node
    }
}

/// In bytes.
pub struct Largest {
    pub collective: u64,
    pub message: u64,
}

/// A rank's whole buffer, from its input.
fn buffer(collective: Collective, input: u64, members: usize) -> u64 {
    if collective == Collective::AllGather { input.max(1) * members as u64 } else { input.max(1) }
}

/// Ranks tell the collectives on dimensions apart by counting them, and so must be in step.
fn kinds_of_steps(traces: &Traces, groups: &[Vec<u32>]) -> Result<Vec<PlacedStep>, &'static str> {
    if !traces.are_in_step {
        return Err("the members of a collective have run unequally many before it");
    }
    let ranks = traces.operations.len() as u32;
    let patterns = groups.iter().map(|members| rank_order::pattern_of(members, ranks));
    let patterns: Vec<Groups> = patterns
        .collect::<Option<_>>()
        .ok_or("its groups are not the axes of one grid of ranks")?;
    let mut kinds = IndexMap::new();
    for action in traces.actions() {
        if let Action::Collective { collective, bytes, group } = action {
            let groups = patterns[group as usize];
            let first = PlacedStep { span: None, collective, bytes: 0, groups, repeat: 1 };
            let step = kinds.entry((collective, groups)).or_insert(first);
            step.bytes = step.bytes.max(buffer(collective, bytes, groups.size as usize));
        }
    }
    Ok(kinds.into_values().collect())
}
