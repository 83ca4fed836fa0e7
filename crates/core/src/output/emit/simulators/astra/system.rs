//! What both back ends share: the files of the system and of its memory.

use serde_json::{Value, json};

use crate::diagnostic::Diagnostic;
use crate::emit::Job;
use crate::emit::simulators::systems;
use crate::model::{Collective, PlacedStep};
use crate::topology::Topology;

pub const TRACES_SCRIPT: &str = include_str!("traces.sh");
pub const USUAL_CHUNKS: u32 = 4;
/// In GB/s. ASTRA-sim divides by it, so it must be there even where reducing is to take no time.
const ENDLESS_MEMORY_BANDWIDTH: i128 = 1_000_000_000;

/// How one dimension runs the collectives that have a ring algorithm, and how it runs all-to-all.
#[derive(Clone, Copy)]
pub struct Algorithms {
    pub usual: &'static str,
    pub all_to_all: &'static str,
}

/// In decimal GB/s, unlike the network file.
pub fn memory_bandwidth(topology: &Topology) -> Option<i128> {
    let rates =
        systems(topology).filter_map(|system| system.accelerators.as_ref()?.model.memory_bandwidth);
    Some((rates.min()?.gbps() / 8).ceil().to_integer())
}

/// With fewer algorithms than dimensions, ASTRA-sim skips the outer ones in silence.
pub fn system(
    topology: &Topology,
    algorithms: &[Algorithms],
    chunks: u32,
    active_chunks: u32,
    tflops: Option<u32>,
) -> Value {
    let mut system = json!({
        "scheduling-policy": "LIFO",
        "preferred-dataset-splits": chunks,
        "active-chunks-per-dimension": active_chunks,
        "collective-optimization": "localBWAware",
        "local-mem-bw": memory_bandwidth(topology).unwrap_or(ENDLESS_MEMORY_BANDWIDTH),
    });
    for &collective in Collective::SIMULATED {
        let is_all_to_all = collective == Collective::AllToAll;
        let names =
            algorithms.iter().map(|of| if is_all_to_all { of.all_to_all } else { of.usual });
        system[format!("{}-implementation", collective.word())] = names.collect();
    }
    if let Some(tflops) = tflops {
        system["roofline-enabled"] = json!(1);
        system["peak-perf"] = json!(tflops);
    }
    system
}

pub fn free_reduction(job: &Job, topology: &Topology, steps: &[PlacedStep]) -> Option<Diagnostic> {
    let reduces = |step: &PlacedStep| {
        matches!(step.collective, Collective::AllReduce | Collective::ReduceScatter)
    };
    let note = job.note("emit::assumed", "reducing takes no time");
    (steps.iter().any(reduces) && memory_bandwidth(topology).is_none())
        .then(|| note.help("give the accelerator a `memory-bandwidth=` to count it"))
}

pub fn no_remote_memory() -> Value {
    json!({"memory-type": "NO_MEMORY_EXPANSION"})
}
