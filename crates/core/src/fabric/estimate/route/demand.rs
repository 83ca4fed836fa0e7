//! Traffic between the nodes of a core.

use std::ops::Range;

use crate::estimate::traffic::Member;

/// What is left of a demand that was taken back is rounding, below this part of it.
const ROUNDING: f64 = 1e-9;

#[derive(Default)]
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
        Self { totals: vec![[0.0; 2]; nodes], heights: vec![0.0; nodes], ..Self::default() }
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

    /// The other nodes to which the `sends` of one source come to something, each with its bytes.
    /// `owed` is scratch space by node, and all zero before and after.
    pub fn targets(&self, sends: &[Send], owed: &mut [[f64; 2]]) -> Vec<(u32, f32)> {
        let (mut named, mut targets) = (Vec::new(), Vec::new());
        for send in sends {
            for to in self.receivers_of(send) {
                let [net, gross] = &mut owed[to.node as usize];
                if *gross == 0.0 {
                    named.push(to.node);
                }
                *net += send.bytes * to.weight;
                *gross += (send.bytes * to.weight).abs();
            }
        }
        for node in named {
            let [net, gross] = std::mem::take(&mut owed[node as usize]);
            if node != sends[0].source && net > gross * ROUNDING {
                targets.push((node, net as f32));
            }
        }
        targets
    }

    /// Whether each of so many nodes sends the same to each.
    pub fn is_uniform(&self, nodes: usize) -> bool {
        let first = &self.sends[0];
        let receivers = self.receivers_of(first);
        let is_alike = |send: &Send| send.receivers == first.receivers && send.bytes == first.bytes;
        self.sends.len() == nodes
            && receivers.len() == nodes
            && receivers.iter().all(|receiver| receiver.weight == receivers[0].weight)
            && self.sends.iter().all(is_alike)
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
