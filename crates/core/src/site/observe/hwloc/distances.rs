//! hwloc's distance matrices, which carry the links that its tree cannot.

use std::collections::HashMap;

use roxmltree::Node;

use super::devices::address;
use super::{is_object, kind, malformed, number, objects};
use crate::limits::HOST_DEVICES;
use crate::observe::{Device, Link, Links, Numa, Peer};

/// hwloc writes this rate for every pair in an xGMI hive, whatever joins them.
const XGMI_PLACEHOLDER: u64 = 100_000;

struct Matrix {
    indexes: Vec<u64>,
    values: Vec<u64>,
}

impl Matrix {
    fn find(root: Node, wanted: impl Fn(Node) -> bool) -> Result<Option<Self>, String> {
        let is_matrix = |node: &Node| node.tag_name().name().starts_with("distances2");
        let Some(node) = root.children().filter(is_matrix).find(|node| wanted(*node)) else {
            return Ok(None);
        };
        let numbers = |tag: &'static str| -> Option<Vec<u64>> {
            let texts = node.children().filter(|c| c.has_tag_name(tag)).filter_map(|c| c.text());
            // In a mixed matrix an index reads `OSDev:332`.
            let words = texts.flat_map(str::split_whitespace);
            words.map(|word| word.rsplit(':').next()?.parse().ok()).collect()
        };
        let matrix = numbers("indexes").zip(numbers("u64values"));
        let matrix = matrix.filter(|(i, v)| i.len() <= HOST_DEVICES && v.len() == i.len().pow(2));
        let (indexes, values) = matrix.ok_or_else(|| malformed(node, "u64values"))?;
        Ok(Some(Self { indexes, values }))
    }

    fn named(root: Node, name: &str) -> Result<Option<Self>, String> {
        Self::find(root, |node| node.attribute("name") == Some(name))
    }

    fn get(&self, row: usize, column: usize) -> u64 {
        self.values[row * self.indexes.len() + column]
    }
}

/// The latencies among `domains`, in their order.
pub fn numa(root: Node, domains: &[Numa]) -> Result<Option<Vec<Vec<u32>>>, String> {
    // Early 2.x releases gave the matrix no name.
    let is_latency = |node: Node| {
        node.attribute("type") == Some("NUMANode")
            && node.attribute("name").is_none_or(|name| name == "NUMALatency")
    };
    let matrix = Matrix::find(root, is_latency)?.or_else(|| version_1_latencies(root));
    Ok(matrix.and_then(|matrix| {
        let place = |d: &Numa| matrix.indexes.iter().position(|&i| i == u64::from(d.os_index));
        let places: Vec<usize> = domains.iter().map(place).collect::<Option<_>>()?;
        let row = |&from: &usize| places.iter().map(|&to| matrix.get(from, to) as u32).collect();
        Some(places.iter().map(row).collect())
    }))
}

/// Version 1 lists multiples of a base, over the nodes in document order.
fn version_1_latencies(root: Node) -> Option<Matrix> {
    let node = root.descendants().find(|node| node.has_tag_name("distances"))?;
    let base: f64 = number(node, "latency_base").ok()??;
    // hwloc 2 exports with a base of 1 what the kernel gives with a base of 10.
    let latencies = node.children().filter(|child| child.has_tag_name("latency"));
    let latencies: Vec<f64> = latencies.map(|l| number(l, "value").ok()?).collect::<Option<_>>()?;
    let scale = if latencies.first()? * base < 2.0 { 10.0 * base } else { base };
    let values: Vec<u64> = latencies.iter().map(|value| (value * scale).round() as u64).collect();
    let indexes = objects(root, "NUMANode").map(|node| number(node, "os_index").ok()?);
    let indexes: Vec<u64> = indexes.collect::<Option<_>>()?;
    (values.len() == indexes.len().pow(2)).then_some(Matrix { indexes, values })
}

pub fn links(root: Node, accelerators: &[Device]) -> Result<Links, String> {
    let names = ["NVLinkBandwidth", "XGMIBandwidth", "XeLinkBandwidth"];
    let find = |name| Some(Matrix::named(root, name).transpose()?.map(|matrix| (name, matrix)));
    let Some((name, matrix)) = names.into_iter().find_map(find).transpose()? else {
        return Ok(Links::default());
    };
    let hops = Matrix::named(root, "XGMIHops")?.filter(|hops| hops.indexes == matrix.indexes);

    let identified = root.descendants().filter(|node| is_object(*node));
    let by_index: HashMap<u64, Node> =
        identified.filter_map(|node| Some((number(node, "gp_index").ok()??, node))).collect();
    let peer = |index: &u64| {
        let node = *by_index.get(index)?;
        let function = node.ancestors().find(|above| kind(*above) == "PCIDev").and_then(address);
        Some(match function {
            Some(pci) if accelerators.iter().any(|gpu| gpu.pci == pci) => Peer::Accelerator(pci),
            Some(pci) => Peer::Switch(pci),
            None => Peer::Cpu,
        })
    };
    let peers: Vec<Option<Peer>> = matrix.indexes.iter().map(peer).collect();

    let mut links = Links::default();
    for (row, peer) in peers.iter().enumerate() {
        // The partitions of one GPU repeat its row and column.
        let is_first = |position: usize| !peers[..position].contains(&peers[position]);
        let Some(Peer::Accelerator(from)) = *peer else { continue };
        if !is_first(row) {
            continue;
        }
        links.surveyed.push(from);
        for (column, to) in peers.iter().enumerate().filter(|(_, to)| *to != peer) {
            let rate = matrix.get(row, column);
            let is_direct = hops.as_ref().is_none_or(|hops| hops.get(row, column) == 1);
            if let Some(to) = to.filter(|to| *to == Peer::Cpu || is_first(column))
                && rate > 0
                && is_direct
            {
                links.edges.push(Link { from, to, speed: rate.try_into().ok(), count: None });
            }
        }
    }
    let is_placeholder = |link: &Link| link.speed.map(u64::from) == Some(XGMI_PLACEHOLDER);
    if name == "XGMIBandwidth" && links.edges.iter().all(is_placeholder) {
        links.edges.iter_mut().for_each(|link| link.speed = None);
    }
    Ok(links)
}
