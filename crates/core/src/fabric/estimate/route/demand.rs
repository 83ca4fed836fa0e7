//! Traffic between the nodes of a core.

use std::ops::Range;

use crate::estimate::traffic::Member;

pub struct Demand {
    pub sends: Vec<Send>,
    receivers: Vec<Member>,
    /// By node: the bytes that leave it, and those that enter it.
    pub totals: Vec<[f64; 2]>,
    /// By node: the most seconds between it and a rank in its tree that takes part.
    pub heights: Vec<f32>,
}

pub struct Send {
    pub source: u32,
    pub receivers: Range<u32>,
    /// For each unit of a receiver's weight.
    pub bytes: f64,
}

impl Demand {
    pub fn new(nodes: usize) -> Self {
        Self {
            sends: Vec::new(),
            receivers: Vec::new(),
            totals: vec![[0.0; 2]; nodes],
            heights: vec![0.0; nodes],
        }
    }

    pub fn is_empty(&self) -> bool {
        self.sends.is_empty()
    }

    /// A lower bound on the pairs of nodes with traffic, once the sends are sorted.
    pub fn pairs(&self) -> usize {
        let widest =
            |sends: &[Send]| sends.iter().map(|send| send.receivers.len()).max().unwrap_or(0);
        self.sends.chunk_by(|a, b| a.source == b.source).map(widest).sum()
    }

    pub fn receivers_of(&self, send: &Send) -> &[Member] {
        &self.receivers[send.receivers.start as usize..send.receivers.end as usize]
    }

    /// Whether each of so many nodes sends the same to each.
    pub fn is_uniform(&self, nodes: usize) -> bool {
        let first = &self.sends[0];
        let receivers = self.receivers_of(first);
        self.sends.len() == nodes
            && receivers.len() == nodes
            && receivers.iter().all(|receiver| receiver.weight == receivers[0].weight)
            && self
                .sends
                .iter()
                .all(|send| send.receivers == first.receivers && send.bytes == first.bytes)
    }

    pub fn count(&mut self, node: u32, [leaving, entering]: [f64; 2], height: f32) {
        let node = node as usize;
        self.totals[node][0] += leaving;
        self.totals[node][1] += entering;
        self.heights[node] = self.heights[node].max(height);
    }

    pub fn add(&mut self, senders: &[Member], receivers: &[Member], bytes: f64) {
        let start = self.receivers.len() as u32;
        self.receivers.extend(receivers);
        self.sends.extend(senders.iter().map(|sender| Send {
            source: sender.node,
            receivers: start..start + receivers.len() as u32,
            bytes: bytes * sender.weight,
        }));
    }
}
