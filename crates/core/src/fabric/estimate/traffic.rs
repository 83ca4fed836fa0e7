//! Who sends how much to whom on one layer, as shares of a rank's buffer.
//!
//! An all-to-all has as many flows as ranks squared, so it is held as exchanges between sets.

use std::ops::Range;

#[derive(Clone, Copy)]
pub struct Member {
    pub node: u32,
    pub weight: f64,
}

/// Members that stand together in a [`Traffic`].
pub type Set = Range<usize>;

#[derive(Default)]
pub struct Traffic {
    flows: Vec<([u32; 2], f64)>,
    members: Vec<Member>,
    exchanges: Vec<(Set, Set, f64)>,
}

/// Each sender sends each receiver `bytes` times both their weights. On the fabric, both are in the
/// order of the islands, and the pairs within an island are left out.
#[derive(Clone, Copy)]
pub struct Exchange<'a> {
    pub senders: &'a [Member],
    pub receivers: &'a [Member],
    pub bytes: f64,
}

impl Exchange<'_> {
    /// The part of it in each island, with negative bytes, so as to take that back.
    pub fn take_back_islands(&self, island_of: &[u32], mut visit: impl FnMut(Exchange)) {
        // No schedule sends a single flow within an island.
        if self.senders.len() == 1 && self.receivers.len() == 1 {
            return;
        }
        let island = |member: &Member| island_of[member.node as usize];
        let mut theirs = self.receivers.chunk_by(|a, b| island(a) == island(b)).peekable();
        for senders in self.senders.chunk_by(|a, b| island(a) == island(b)) {
            let ours = island(&senders[0]);
            while theirs.next_if(|receivers| island(&receivers[0]) < ours).is_some() {}
            if let Some(receivers) = theirs.next_if(|receivers| island(&receivers[0]) == ours) {
                visit(Exchange { senders, receivers, bytes: -self.bytes });
            }
        }
    }
}

impl Traffic {
    pub fn send(&mut self, from: u32, to: u32, bytes: f64) {
        if from != to && bytes > 0.0 {
            self.flows.push(([from, to], bytes));
        }
    }

    pub fn set(&mut self, members: impl IntoIterator<Item = (u32, f64)>) -> Set {
        let start = self.members.len();
        self.members.extend(members.into_iter().map(|(node, weight)| Member { node, weight }));
        start..self.members.len()
    }

    pub fn exchange(&mut self, senders: &Set, receivers: &Set, bytes: f64) {
        if !senders.is_empty() && !receivers.is_empty() {
            self.exchanges.push((senders.clone(), receivers.clone(), bytes));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.flows.is_empty() && self.exchanges.is_empty()
    }

    /// What the single flows carry together.
    pub fn flow_bytes(&self) -> f64 {
        self.flows.iter().map(|(_, bytes)| bytes).sum()
    }

    /// Those of the single flows.
    pub fn flow_ends(&self) -> impl Iterator<Item = [u32; 2]> {
        self.flows.iter().map(|(ends, _)| *ends)
    }

    /// An upper bound on the flows.
    pub fn pairs(&self) -> u64 {
        let pairs = self.exchanges.iter().map(|(from, to, _)| from.len() as u64 * to.len() as u64);
        self.flows.len() as u64 + pairs.sum::<u64>()
    }

    /// A single flow comes as an exchange too.
    pub fn for_each(&self, mut visit: impl FnMut(Exchange)) {
        for &(ends, bytes) in &self.flows {
            let [from, to] = ends.map(|node| [Member { node, weight: 1.0 }]);
            visit(Exchange { senders: &from, receivers: &to, bytes });
        }
        for (from, to, bytes) in &self.exchanges {
            let [senders, receivers] = [from, to].map(|set| &self.members[set.clone()]);
            visit(Exchange { senders, receivers, bytes: *bytes });
        }
    }
}
