//! The part of a layer that is searched, and what a routing puts on it.

use super::Adjacency;

/// The part of a layer in which traffic has a choice.
pub struct Core {
    pub links: Adjacency,
    /// By node.
    pub forwards: Vec<bool>,
    /// By place in `links`.
    pub capacities: Vec<f64>,
    /// The same: weights that favour no path of the unfolded layer but by its rates.
    pub even_weights: Vec<f32>,
    /// The same, in seconds.
    pub latencies: Vec<f32>,
    /// Where they all have the same.
    pub common_latency: Option<f32>,
}

#[derive(Default)]
pub struct Spread {
    /// By place in the core's links.
    pub bytes: Vec<f64>,
    pub latency: Latency,
    pub steps: u64,
}

/// In seconds. Of a pair's shortest paths, the quickest counts.
#[derive(Clone, Copy, Default)]
pub struct Latency {
    /// Of any pair, with the way through the trees at its ends.
    pub longest: f64,
    /// That of each pair within the core, times its bytes.
    pub of_all_bytes: f64,
}

impl Core {
    /// The seconds that each arc works. `bytes` are by place in its links.
    pub fn busy(&self, bytes: impl IntoIterator<Item = f64>) -> impl Iterator<Item = f64> {
        bytes.into_iter().zip(&self.capacities).map(|(bytes, capacity)| bytes / capacity)
    }

    pub fn peak(&self, bytes: &[f64]) -> f64 {
        self.busy(bytes.iter().copied()).fold(0.0, f64::max)
    }

    /// That of all the arcs that leave a node.
    pub fn capacity_at(&self, node: u32) -> f64 {
        self.capacities[self.links.from(node)].iter().sum()
    }
}
