//! Which nodes of different ranks are one collective or one message. As in NCCL, their order tells.

use std::collections::BTreeMap;

use indexmap::IndexSet;

use super::refusal::{self, MAKE_AGAIN};
use crate::diagnostic::{Diagnostic, words};
use crate::model::{Action, Collective, Message, Operation, Traces};

/// An operation of a rank.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    pub position: u32,
    pub rank: u32,
}

#[derive(Default)]
pub struct Meetings {
    /// The operation of each member.
    pub collectives: Vec<Vec<Place>>,
    /// The send and the receive.
    pub messages: Vec<[Place; 2]>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Channel {
    from: u32,
    to: u32,
    tag: u64,
}

impl Place {
    pub fn in_traces(self, traces: &Traces) -> &Operation {
        &traces.operations[self.rank as usize][self.position as usize]
    }

    fn action_mut(self, traces: &mut Traces) -> &mut Action {
        &mut traces.operations[self.rank as usize][self.position as usize].action
    }

    fn set_tag(self, traces: &mut Traces, tag: u64) -> Message {
        let (Action::Send(message) | Action::Receive(message)) = self.action_mut(traces) else {
            unreachable!("only messages have channels")
        };
        message.tag = tag;
        *message
    }

    pub fn refuse(self, prefix: &str, traces: &Traces, fault: &str) -> Diagnostic {
        let (file, operation) = (refusal::file_name(prefix, self.rank), self.in_traces(traces));
        refusal::of_node(&file, operation.id, &operation.name, fault, MAKE_AGAIN)
    }
}

/// `named` has the members of the groups that the actions name. Those with the same members become one.
pub fn find(
    prefix: &str,
    traces: &mut Traces,
    named: Vec<Vec<u32>>,
) -> Result<Meetings, Diagnostic> {
    let mut of_members = BTreeMap::<[u32; 2], Vec<Place>>::new();
    let mut of_channels = BTreeMap::<Channel, [Vec<Place>; 2]>::new();
    for (rank, operations) in (0..).zip(&traces.operations) {
        for (position, operation) in (0..).zip(operations) {
            let places = match operation.action {
                Action::Compute(_) => continue,
                Action::Collective { group, .. } => of_members.entry([group, rank]).or_default(),
                Action::Send(message) => {
                    let channel = Channel { from: rank, to: message.peer, tag: message.tag };
                    &mut of_channels.entry(channel).or_default()[0]
                }
                Action::Receive(message) => {
                    let channel = Channel { from: message.peer, to: rank, tag: message.tag };
                    &mut of_channels.entry(channel).or_default()[1]
                }
            };
            places.push(Place { position, rank });
        }
    }

    let mut meetings = Meetings::default();
    let mut groups = IndexSet::new();
    for (number, members) in (0..).zip(named) {
        let of_member = |&rank: &u32| of_members.remove(&[number, rank]).unwrap_or_default();
        let lists: Vec<_> = members.iter().map(of_member).collect();
        let count = common_length(prefix, traces, &members, &lists, "collective")?;
        let group = groups.insert_full(members).0 as u32;
        for nth in 0..count {
            let places: Vec<_> = lists.iter().map(|list| list[nth]).collect();
            agree_on_collective(prefix, traces, &places, group)?;
            meetings.collectives.push(places);
        }
    }
    traces.groups = groups.into_iter().collect();
    for (Channel { from, to, .. }, lists) in of_channels {
        common_length(prefix, traces, &[from, to], &lists, "message")?;
        let [sends, receives] = lists;
        for (send, receive) in sends.into_iter().zip(receives) {
            let places = [send, receive];
            // A tag that no other has, since ASTRA-sim's ns-3 forgets one of two like receives.
            let tag = meetings.messages.len() as u64;
            let [sent, received] = places.map(|place| place.set_tag(traces, tag));
            if sent.bytes != received.bytes {
                return Err(disagreement(prefix, traces, receive, send));
            }
            meetings.messages.push(places);
        }
        traces.pairs.insert([from.min(to), from.max(to)]);
    }
    Ok(meetings)
}

/// That of the lists, which are those of `ranks`.
fn common_length(
    prefix: &str,
    traces: &Traces,
    ranks: &[u32],
    lists: &[Vec<Place>],
    noun: &str,
) -> Result<usize, Diagnostic> {
    let shortest = (0..lists.len()).min_by_key(|&nth| lists[nth].len()).unwrap_or(0);
    let length = lists[shortest].len();
    let Some(unmatched) = lists.iter().find_map(|list| list.get(length)) else { return Ok(length) };
    let fault = format!(
        "has no partner in {}, which has only {} of that kind, and may be cut off",
        refusal::file_name(prefix, ranks[shortest]),
        words::count(length as u64, noun)
    );
    Err(unmatched.refuse(prefix, traces, &fault))
}

fn disagreement(prefix: &str, traces: &Traces, place: Place, other: Place) -> Diagnostic {
    let describe = |place: Place| match place.in_traces(traces).action {
        Action::Collective { collective, bytes, .. } => {
            format!("{} of {bytes} bytes", collective.word())
        }
        Action::Send(message) | Action::Receive(message) => format!("{} bytes", message.bytes),
        Action::Compute(_) => unreachable!("computing has no partner"),
    };
    let fault = format!(
        "has {}, where node {} of {} has {}",
        describe(place),
        other.in_traces(traces).id,
        refusal::file_name(prefix, other.rank),
        describe(other)
    );
    place.refuse(prefix, traces, &fault)
}

fn agree_on_collective(
    prefix: &str,
    traces: &mut Traces,
    places: &[Place],
    group: u32,
) -> Result<(), Diagnostic> {
    let call = |place: Place, traces: &Traces| match place.in_traces(traces).action {
        Action::Collective { collective, bytes, .. } => (collective, bytes),
        _ => unreachable!("only collectives have groups"),
    };
    let (collective, mut bytes) = call(places[0], traces);
    for &place in &places[1..] {
        let (theirs, size) = call(place, traces);
        if theirs != collective || size != bytes && collective != Collective::AllToAll {
            return Err(disagreement(prefix, traces, place, places[0]));
        }
        if size != bytes {
            traces.remarks.insert("an uneven all-to-all gets the size of its largest member");
            bytes = bytes.max(size);
        }
    }
    for place in places {
        *place.action_mut(traces) = Action::Collective { collective, bytes, group };
    }
    Ok(())
}
