//! One order of the collectives and sends, which all ranks keep.
//!
//! ASTRA-sim lets a rank run one of them at a time, and starts whichever is ready. Two ranks that are
//! a little apart may so start different ones, and wait for each other for good. A real program
//! launches them in one order. This finds such an order by a rehearsal on a nominal machine.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};

use foldhash::HashMap;

use super::meetings::{Meetings, Place};
use crate::diagnostic::Diagnostic;
use crate::model::{Action, Traces};

// The nominal machine, for each nanosecond.
const OPERATIONS: u64 = 1_000_000;
const BYTES: u64 = 100;

#[derive(Default)]
struct Rank {
    /// By operation: how many others it still waits for, and which wait for it.
    unmet: Vec<u32>,
    followers: Vec<Vec<u32>>,
    /// By `Processor`.
    processors: [Queue; 3],
    network_free_at: u64,
    /// Its collectives and sends so far.
    launched: Vec<u32>,
    collectives: u32,
}

#[derive(Default)]
struct Queue {
    /// Ids and positions. ASTRA-sim takes the lowest id.
    ready: BTreeSet<(u64, u32)>,
    free_at: u64,
}

struct Rehearsal<'a> {
    traces: &'a Traces,
    meetings: &'a Meetings,
    /// The position of a collective or a send in `meetings`.
    meeting_of: HashMap<Place, usize>,
    /// For each collective, the members that are ready.
    arrived: Vec<usize>,
    ranks: Vec<Rank>,
    now: u64,
    endings: BinaryHeap<Reverse<(u64, Place)>>,
    /// What has become ready now: sends, and the first members of collectives.
    to_launch: BTreeSet<Place>,
    /// The ranks that may have computing to start now.
    woken: BTreeSet<u32>,
    are_in_step: bool,
}

/// Makes each collective and send wait for the one before it. Fails if the traces cannot finish.
pub fn fix(prefix: &str, traces: &mut Traces, meetings: &Meetings) -> Result<(), Diagnostic> {
    let mut rehearsal = Rehearsal::new(traces, meetings).run();
    if let Some(stuck) = rehearsal.first_stuck() {
        let fault = "can never start, since nodes wait for each other in a circle";
        return Err(stuck.refuse(prefix, traces, fault));
    }
    // Measured times differ between like ranks, but the order of their files is that of one program.
    if !rehearsal.are_in_step {
        let as_filed = Rehearsal::new(traces, meetings).in_file_order().run();
        if as_filed.are_in_step && as_filed.first_stuck().is_none() {
            rehearsal = as_filed;
        }
    }
    let Rehearsal { ranks, are_in_step, .. } = rehearsal;
    for (operations, state) in traces.operations.iter_mut().zip(ranks) {
        for pair in state.launched.windows(2) {
            let after = &mut operations[pair[1] as usize].after;
            if !after.contains(&pair[0]) {
                after.push(pair[0]);
            }
        }
    }
    traces.are_in_step = are_in_step;
    Ok(())
}

fn nanoseconds(action: Action) -> u64 {
    let time = match action {
        Action::Compute(work) if work.microseconds > 0 => work.microseconds * 1000,
        Action::Compute(work) => work.operations / OPERATIONS,
        Action::Collective { bytes, .. } => bytes / BYTES,
        Action::Send(message) | Action::Receive(message) => message.bytes / BYTES,
    };
    time.max(1)
}

impl<'a> Rehearsal<'a> {
    fn new(traces: &'a Traces, meetings: &'a Meetings) -> Self {
        let mut ranks = Vec::new();
        for operations in &traces.operations {
            let mut rank =
                Rank { followers: vec![Vec::new(); operations.len()], ..Rank::default() };
            for (position, operation) in (0..).zip(operations) {
                let awaits_a_send = matches!(operation.action, Action::Receive(_));
                rank.unmet.push(operation.after.len() as u32 + u32::from(awaits_a_send));
                for &earlier in &operation.after {
                    rank.followers[earlier as usize].push(position);
                }
            }
            ranks.push(rank);
        }
        let mut meeting_of = HashMap::default();
        for (number, members) in meetings.collectives.iter().enumerate() {
            meeting_of.extend(members.iter().map(|&member| (member, number)));
        }
        for (number, [send, _]) in meetings.messages.iter().enumerate() {
            meeting_of.insert(*send, number);
        }
        Self {
            traces,
            meetings,
            meeting_of,
            arrived: vec![0; meetings.collectives.len()],
            ranks,
            now: 0,
            endings: BinaryHeap::new(),
            to_launch: BTreeSet::new(),
            woken: BTreeSet::new(),
            are_in_step: true,
        }
    }

    /// Makes each collective wait for the one before it in its file.
    fn in_file_order(mut self) -> Self {
        for (rank, operations) in self.ranks.iter_mut().zip(&self.traces.operations) {
            let mut previous = None;
            for (position, operation) in operations.iter().enumerate() {
                if matches!(operation.action, Action::Collective { .. })
                    && let Some(previous) = previous.replace(position)
                {
                    rank.unmet[position] += 1;
                    rank.followers[previous].push(position as u32);
                }
            }
        }
        self
    }

    fn first_stuck(&self) -> Option<Place> {
        (0..).zip(&self.ranks).find_map(|(rank, state)| {
            let position = state.unmet.iter().position(|&unmet| unmet > 0)?;
            Some(Place { position: position as u32, rank })
        })
    }

    fn run(mut self) -> Self {
        for rank in 0..self.ranks.len() {
            for position in 0..self.ranks[rank].unmet.len() {
                if self.ranks[rank].unmet[position] == 0 {
                    self.make_ready(Place { position: position as u32, rank: rank as u32 });
                }
            }
        }
        loop {
            // Nothing starts until all of this instant have ended, so that like ranks choose alike.
            while let Some(&Reverse((time, place))) = self.endings.peek()
                && time == self.now
            {
                self.endings.pop();
                self.end(place);
            }
            while let Some(place) = self.to_launch.pop_first() {
                self.launch(place);
            }
            while let Some(rank) = self.woken.pop_first() {
                self.compute(rank);
            }
            let Some(&Reverse((time, _))) = self.endings.peek() else { return self };
            self.now = time;
        }
    }

    fn end(&mut self, place: Place) {
        self.woken.insert(place.rank);
        let followers = &mut self.ranks[place.rank as usize].followers[place.position as usize];
        for position in std::mem::take(followers) {
            self.satisfy(Place { position, ..place });
        }
        if let Action::Send(_) = place.in_traces(self.traces).action {
            self.satisfy(self.meetings.messages[self.meeting_of[&place]][1]);
        }
    }

    fn satisfy(&mut self, place: Place) {
        let unmet = &mut self.ranks[place.rank as usize].unmet[place.position as usize];
        *unmet -= 1;
        if *unmet == 0 {
            self.make_ready(place);
        }
    }

    fn make_ready(&mut self, place: Place) {
        let operation = place.in_traces(self.traces);
        match operation.action {
            Action::Compute(work) => {
                let processors = &mut self.ranks[place.rank as usize].processors;
                processors[work.processor as usize].ready.insert((operation.id, place.position));
                self.woken.insert(place.rank);
            }
            Action::Receive(_) => self.endings.push(Reverse((self.now, place))),
            Action::Send(_) => _ = self.to_launch.insert(place),
            Action::Collective { .. } => {
                let number = self.meeting_of[&place];
                let members = &self.meetings.collectives[number];
                self.arrived[number] += 1;
                if self.arrived[number] == members.len() {
                    self.to_launch.insert(members[0]);
                }
            }
        }
    }

    fn launch(&mut self, first: Place) {
        let action = first.in_traces(self.traces).action;
        let is_collective = matches!(action, Action::Collective { .. });
        let members = if is_collective {
            &self.meetings.collectives[self.meeting_of[&first]][..]
        } else {
            &[first]
        };
        let mut start = self.now;
        for member in members {
            start = start.max(self.ranks[member.rank as usize].network_free_at);
        }
        let end = start.saturating_add(nanoseconds(action));
        let earlier_collectives = self.ranks[first.rank as usize].collectives;
        for &member in members {
            let rank = &mut self.ranks[member.rank as usize];
            self.are_in_step &= rank.collectives == earlier_collectives;
            rank.collectives += u32::from(is_collective);
            rank.network_free_at = end;
            rank.launched.push(member.position);
            self.endings.push(Reverse((end, member)));
        }
    }

    fn compute(&mut self, rank: u32) {
        for processor in &mut self.ranks[rank as usize].processors {
            if processor.free_at <= self.now
                && let Some((_, position)) = processor.ready.pop_first()
            {
                let place = Place { position, rank };
                let action = place.in_traces(self.traces).action;
                processor.free_at = self.now.saturating_add(nanoseconds(action));
                self.endings.push(Reverse((processor.free_at, place)));
            }
        }
    }
}
