//! The part of a layer that is searched, and what a routing puts on it.

use super::Adjacency;

/// What is left of a demand that was taken back is rounding, below this part of it.
pub const ROUNDING: f64 = 1e-9;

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
    /// `bytes` are by place in its links.
    pub fn peak(&self, bytes: &[f64]) -> f64 {
        bytes
            .iter()
            .zip(&self.capacities)
            .map(|(bytes, capacity)| bytes / capacity)
            .fold(0.0, f64::max)
    }
}
