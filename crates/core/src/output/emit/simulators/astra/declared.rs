//! A declared workload as one trace for each endpoint. Ranks cannot share a trace once they send to
//! their own peers, or some of them idle.

use indexmap::IndexSet;

use super::trace;
use crate::diagnostic::Diagnostic;
use crate::emit::Job;
use crate::emit::simulators::case;
use crate::job::Ranks;
use crate::limits;
use crate::model::{Action, Collective, Message, Operation, PlacedStep, Traces};

/// `None` where all ranks can share a trace.
pub fn traces(job: &Job) -> Result<Option<Traces>, Diagnostic> {
    let topology = job.topology()?;
    let ranks = job.ranks(topology)?;
    let steps = job.steps(&ranks)?.unwrap_or_default();
    let is_send = |step: &PlacedStep| step.collective == Collective::Send;
    if ranks.is_all_of(topology) && !steps.iter().any(is_send) {
        return Ok(None);
    }
    let of_a_rank = |step: &PlacedStep| u64::from(step.repeat) * if is_send(step) { 2 } else { 1 };
    let operations = u64::from(ranks.count()) * steps.iter().map(of_a_rank).sum::<u64>();
    // Each has up to two dependencies.
    let most = limits::TRACE_ITEMS as u64 / 3;
    if operations > most {
        let reason = format!("its traces would have {operations} nodes, and the limit is {most}");
        return Err(case::refusal(job, None, &reason, "repeat less, and multiply the time"));
    }
    let mut writer = Writer::default();
    writer.traces.operations.resize_with(topology.members.endpoints as usize, Vec::new);
    writer.latest.resize(topology.members.endpoints as usize, Vec::new());
    for step in &steps {
        check_order(job, &ranks, step)?;
        let groups = Vec::from_iter(ranks.groups(step.groups).map(Vec::from_iter));
        for _ in 0..step.repeat {
            writer.tag += 1;
            for members in &groups {
                if is_send(step) {
                    writer.send(members, step)
                } else {
                    writer.collective(members, step)
                }
            }
        }
    }
    for endpoint in 0..topology.members.endpoints {
        if writer.traces.operations[endpoint as usize].is_empty() {
            writer.add(endpoint, "idle", &[Action::NOTHING]);
        }
    }
    Ok(Some(Traces { groups: Vec::from_iter(writer.groups), are_in_step: true, ..writer.traces }))
}

/// ASTRA-sim lays a ring in the order of the ids, and so would time another job than this one.
fn check_order(job: &Job, ranks: &Ranks, step: &PlacedStep) -> Result<(), Diagnostic> {
    if step.collective.is_of_messages() || ranks.groups(step.groups).all(Iterator::is_sorted) {
        return Ok(());
    }
    let reason =
        "its rings take the hosts in the order of the declaration, and the job has another";
    Err(case::refusal(job, Some(step), reason, "`topoc estimate` times any order"))
}

#[derive(Default)]
struct Writer {
    traces: Traces,
    groups: IndexSet<Vec<u32>>,
    /// By endpoint: the positions of the operations of its last step.
    latest: Vec<Vec<u32>>,
    /// Tells the messages of one step from those of the next.
    tag: u64,
}

impl Writer {
    fn collective(&mut self, members: &[u32], step: &PlacedStep) {
        let mut sorted = members.to_vec();
        sorted.sort_unstable();
        let group = self.groups.insert_full(sorted).0 as u32;
        let action =
            Action::Collective { collective: step.collective, bytes: trace::size(step), group };
        for &member in members {
            self.add(member, step.collective.word(), &[action]);
        }
    }

    fn send(&mut self, members: &[u32], step: &PlacedStep) {
        for (seat, &member) in members.iter().enumerate() {
            let next = members[(seat + 1) % members.len()];
            let previous = members[(seat + members.len() - 1) % members.len()];
            let message = |peer| Message { peer, bytes: step.bytes, tag: self.tag };
            let actions = [Action::Receive(message(previous)), Action::Send(message(next))];
            self.add(member, step.collective.word(), &actions);
            self.traces.pairs.insert([member.min(next), member.max(next)]);
        }
    }

    /// The actions run at once, after those that were added before.
    fn add(&mut self, endpoint: u32, name: &str, actions: &[Action]) {
        let operations = &mut self.traces.operations[endpoint as usize];
        let latest = &mut self.latest[endpoint as usize];
        let after = std::mem::take(latest);
        for &action in actions {
            latest.push(operations.len() as u32);
            let id = operations.len() as u64;
            operations.push(Operation { id, name: name.to_owned(), after: after.clone(), action });
        }
    }
}
