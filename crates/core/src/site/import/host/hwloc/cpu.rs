//! `cpu`, `memory` and `numa-distances`.

use super::Host;
use crate::diagnostic::words;
use crate::import::host::draft::Node;
use crate::model::Level;
use crate::observe::Hardware;
use crate::units::IdSet;
use crate::verify::binding::joined;
use crate::verify::{ROUND_MEMORY, short_domains};

/// In MiB. `None` where the hosts differ by more than firmware explains.
pub fn least_memory(hosts: &[Host]) -> Option<u64> {
    let sizes = || hosts.iter().map(|host| host.hardware.memory_mib());
    let (least, most) = sizes().min().zip(sizes().max())?;
    (most - least <= least / 50).then_some(least)
}

pub fn nodes(hardware: &Hardware, memory_mib: Option<u64>) -> Vec<Node> {
    let mut nodes = vec![cpu(hardware)];
    if hardware.hidden_numa {
        return nodes;
    }
    let mut memory = Node::new("memory");
    match memory_mib {
        None => memory.comment("The hosts differ in their memory."),
        Some(0) => {}
        Some(mib @ ..8192) => memory.head.push(format!("\"{mib}MiB\"")),
        Some(mib) => {
            // `verify` would take a round figure for what is installed, and allow more to be missing.
            let is_round = (mib / 1024 * 1024).is_multiple_of(ROUND_MEMORY);
            memory.head.push(format!("\"{}GiB\"", mib / 1024 - u64::from(is_round)));
        }
    }
    let short = short_domains(hardware);
    if !short.is_empty() {
        let domains = short.named("NUMA domain");
        memory.comment(format!(
            "There is less in {domains} than in the others, which may be a dead module."
        ));
    }
    memory.set("cpuless-numa", Some(hardware.cpuless_numa).filter(|&count| count > 0));
    if memory.head.len() == 1 && memory.properties.is_empty() {
        memory.head.clear();
    }
    nodes.push(memory);
    if let Some(matrix) = hardware.numa_distances.as_ref().filter(|matrix| matrix.len() > 1) {
        let mut node = Node::new("numa-distances");
        let quoted = |row: &Vec<u32>| format!("\"{}\"", joined(row.iter().copied(), ","));
        node.head.extend(matrix.iter().map(quoted));
        nodes.push(node);
    }
    nodes
}

fn cpu(hardware: &Hardware) -> Node {
    let (cores, threads) = (hardware.cores.len() as u32, hardware.threads_per_core());
    let mut node = Node::new("cpu");
    if hardware.hidden_cpus > 0 {
        let hidden = words::count(hardware.hidden_cpus, "CPU");
        node.comment(format!("The dump leaves out {hidden}, so these counts are lower bounds, which a whole host would fail."));
    }
    for level in [Level::Package, Level::Numa, Level::L3] {
        let (count, key) = (hardware.regions(level), level.property());
        let is_uneven = count > 0 && hardware.first_core_out_of_step(level).is_some();
        // Where a cache serves two cores, the number in use depends on which cores a chip has lost.
        if level == Level::L3 && count > 1 && (is_uneven || cores <= 2 * count) {
            node.comment("The number of L3 regions may differ from chip to chip.");
        } else if is_uneven && hardware.hidden_cpus == 0 {
            let regions = words::count(count, level.noun());
            node.comment(format!(
                "The cores are spread unevenly over {regions}, so `{key}=` is left out."
            ));
        } else {
            node.set(key, Some(count).filter(|&count| count > 0));
        }
    }
    if cores == 0 {
        node.comment("The dump has no cores. Add `cores=` to place ranks.");
        return node;
    }
    node.set("cores", Some(cores));
    let ids = hardware.os_ids();
    if ids.len() as u32 != cores * threads {
        node.comment("The cores differ in their number of threads.");
        return node;
    }
    node.set("threads", Some(threads));
    let usual = (0..cores).flat_map(|core| (0..threads).map(move |thread| core + thread * cores));
    if !usual.eq(ids.iter().copied()) {
        let runs = ids.chunk_by(|a, b| a + 1 == *b);
        node.set_list("os-ids", runs.map(|run| Some(IdSet::from_iter(run.to_vec()))));
    }
    node
}
