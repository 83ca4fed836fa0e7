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

/// The links of all GPUs, by where they lead.
#[derive(Default)]
struct Tally {
    /// By the GPU that lists them, and the other.
    direct: BTreeMap<(usize, usize), u32>,
    to_switches: BTreeMap<usize, u32>,
    /// The GPUs with links to anything else.
    with_others: IndexSet<usize>,
}

impl Tally {
    fn of(gpus: &[&Device]) -> Self {
        let mut tally = Self::default();
        for (from, gpu) in gpus.iter().enumerate() {
            for link in
                ["nvlink", "xgmi", "c2c"].into_iter().flat_map(|tag| named(gpu.element, tag))
            {
                let count = number(link, "count").filter(|count| (1..=MOST_LINKS).contains(count));
                let target = link.attribute("target").and_then(|target| target.parse().ok());
                let to = gpus.iter().position(|other| Some(other.pci) == target);
                match (count, to) {
                    (Some(count), Some(to)) if to != from => {
                        *tally.direct.entry((from, to)).or_default() += count
                    }
                    (Some(count), None) if link.attribute("tclass") == Some(NVSWITCH_CLASS) => {
                        *tally.to_switches.entry(from).or_default() += count;
                    }
                    _ => _ = tally.with_others.insert(from),
                }
            }
        }
        tally
    }
}

pub fn nodes(gpus: &[&Device]) -> Vec<Node> {
    let tally = Tally::of(gpus);
    let mut nodes = vec![network(gpus, &tally)];
    if !tally.with_others.is_empty() {
        let gpus = words::list(&tally.with_others);
        nodes.push(Node::remark(format!("Left out: links that lead to no other GPU or switch, such as to a CPU, of the GPUs {gpus}.")));
    }
    nodes
}

fn network(gpus: &[&Device], tally: &Tally) -> Node {
    if tally.direct.is_empty() && tally.to_switches.is_empty() {
        return links::none_seen(gpus.len());
    }
    let Some(speed) = gpus.iter().find_map(|gpu| link_speed(gpu)) else {
        return links::without_rates();
    };
    let mut node = if tally.to_switches.is_empty() {
        links::direct(
            &tally.direct.iter().map(|(&pair, &count)| (pair, Bundle { count, speed })).collect(),
        )
    } else {
        let of_gpu = |gpu| Bundle {
            count: tally.to_switches.get(&gpu).map_or(0, |&count| count.min(MOST_LINKS)),
            speed,
        };
        links::switched(&Vec::from_iter((0..gpus.len()).map(of_gpu)), !tally.direct.is_empty())
    };
    node.comments.push(
        "The file has no rate for these links, so it is that of the architecture.".to_owned(),
    );
    node
}
