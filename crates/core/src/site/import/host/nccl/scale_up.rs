//! `scale-up`, from NCCL's `nvlink` elements or RCCL's `xgmi`.

use std::collections::BTreeMap;

use indexmap::IndexSet;

use super::devices::{Device, named, number};
use crate::diagnostic::words;
use crate::import::host::draft::Node;
use crate::import::host::links::{self, Bundle};

const MOST_LINKS: u32 = 64;
const NVSWITCH_CLASS: &str = "0x068000";

/// Of one link in one direction, in MB/s. The file gives none, so it is that of the architecture.
fn link_speed(gpu: &Device) -> Option<u32> {
    if let Some(architecture) = gpu.of_gpu("gcn") {
        // Older files give 910 for gfx90a.
        return match architecture.trim_start_matches("gfx").get(..3)? {
            "906" | "908" => Some(46_000),
            "90a" | "910" => Some(50_000),
            "940" | "941" | "942" => Some(64_000),
            "950" => Some(76_800),
            _ => None,
        };
    }
    Some(match gpu.of_gpu("sm")?.parse::<u32>().ok()? {
        ..70 => 20_000,
        86 => 14_000,
        100.. => 50_000,
        _ => 25_000,
    })
}

pub fn nodes(gpus: &[&Device]) -> Vec<Node> {
    // By the GPU that lists them, and the other.
    let mut direct = BTreeMap::new();
    let mut to_switches = vec![0; gpus.len()];
    let mut with_others = IndexSet::new();
    for (from, gpu) in gpus.iter().enumerate() {
        for link in ["nvlink", "xgmi", "c2c"].iter().flat_map(|tag| named(gpu.element, tag)) {
            let count = number(link, "count").filter(|count| (1..=MOST_LINKS).contains(count));
            let target = link.attribute("target").and_then(|target| target.parse().ok());
            let is_to_switch = link.attribute("tclass") == Some(NVSWITCH_CLASS);
            match (count, gpus.iter().position(|other| Some(other.pci) == target)) {
                (Some(count), Some(to)) if to != from => {
                    *direct.entry((from, to)).or_default() += count
                }
                (Some(count), None) if is_to_switch => to_switches[from] += count,
                _ => _ = with_others.insert(from),
            }
        }
    }
    let mut nodes = vec![network(gpus, &direct, &to_switches)];
    if !with_others.is_empty() {
        let gpus = words::list(&with_others);
        nodes.push(Node::remark(format!("Left out: links that lead to no other GPU or switch, such as to a CPU, of the GPUs {gpus}.")));
    }
    nodes
}

fn network(gpus: &[&Device], direct: &BTreeMap<(usize, usize), u32>, to_switches: &[u32]) -> Node {
    let is_switched = to_switches.iter().any(|&count| count > 0);
    if direct.is_empty() && !is_switched {
        return links::none_seen(gpus.len());
    }
    let Some(speed) = gpus.iter().find_map(|gpu| link_speed(gpu)) else {
        return links::without_rates();
    };
    let bundle = |count| Bundle { count, speed };
    let mut node = if is_switched {
        let of_each = to_switches.iter().map(|&count| bundle(count.min(MOST_LINKS)));
        links::switched(&Vec::from_iter(of_each), !direct.is_empty())
    } else {
        links::direct(&direct.iter().map(|(&pair, &count)| (pair, bundle(count))).collect())
    };
    node.comment("The file has no rate for these links, so it is that of the architecture.");
    node
}
