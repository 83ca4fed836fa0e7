//! `accelerator`, `accelerators` and `scale-up`.

use std::collections::{BTreeMap, BTreeSet};

use super::Host;
use crate::import::host::devices::{common, group};
use crate::import::host::draft::{Node, slug};
use crate::import::host::links::{self, Bundle};
use crate::observe::{Device, Hardware, Link, Peer};
use crate::units::{Pci, Vendor};

pub fn name(hosts: &[Host]) -> String {
    let gpus = || hosts.iter().flat_map(|host| &host.hardware.accelerators);
    let by_id = |id| format!("gpu-{id}").replace(':', "-");
    let by_model = || gpus().find_map(|gpu| slug(gpu.model.as_ref()?));
    let id = common(gpus().map(|gpu| Some(gpu.product())));
    id.map_or("mixed".to_owned(), |id| by_model().unwrap_or(by_id(id)))
}

/// A system has one kind of accelerator, so on a mixed host it stands for them all.
pub fn model(name: &str, host: &Host) -> Option<Node> {
    let gpus = &host.hardware.accelerators;
    let mut node = Node::new(format!("accelerator {name}"));
    node.set("kind", Some(if gpus.first()?.vendor().is_some() { "gpu" } else { "other" }));
    // Only NVIDIA's libraries agree on a name.
    let model = common(gpus.iter().map(|gpu| gpu.model.as_ref()));
    let is_plain = |name: &&String| {
        name.starts_with(char::is_alphanumeric)
            && name.chars().all(|c| c.is_ascii_alphanumeric() || " -".contains(c))
    };
    node.set_text(
        "model",
        model.filter(is_plain).filter(|_| gpus[0].vendor() == Some(Vendor::Nvidia)),
    );
    let ids: BTreeSet<_> = gpus.iter().map(Device::product).collect();
    node.set_list("pci-id", ids.iter().map(Some));
    let memory = common(gpus.iter().map(|gpu| gpu.memory_mib.filter(|_| gpu.partitions == 1)));
    let gibibytes = memory.filter(|&mib| mib >= 8192).map(|mib| mib.div_ceil(1024));
    node.set_text("memory", gibibytes.map(|size| format!("{size}GiB")));
    Some(node)
}

pub fn nodes(model: &str, host: &Host) -> Vec<Node> {
    let gpus: Vec<&Device> = host.hardware.accelerators.iter().collect();
    if gpus.is_empty() {
        return Vec::new();
    }
    let mut node =
        group(format!("accelerators {model}"), &host.gpus, &host.switches, &host.addresses);
    let vendor = common(gpus.iter().map(|gpu| gpu.vendor()));
    if let Some(vendor) = vendor {
        node.properties.shift_insert(1, "vendor", vendor.word().to_owned());
    }
    node.set(
        "partitions",
        common(gpus.iter().map(|gpu| Some(gpu.parts()))).filter(|&parts| parts > 1),
    );
    // No speed, because an idle GPU slows its link down.
    super::set_widths(&mut node, &gpus);
    [node].into_iter().chain(scale_up(host.hardware)).collect()
}

fn scale_up(hardware: &Hardware) -> Option<Node> {
    let edges = || hardware.links.edges.iter().filter(|link| link.to != Peer::Cpu);
    if edges().any(|link| link.speed.is_none()) {
        return Some(Node::remark(
            "The accelerators are linked, but the dump has no rates. Add `scale-up`.",
        ));
    }
    let number = |pci: Pci| hardware.accelerators.iter().position(|gpu| gpu.pci == pci);
    let (mut direct, mut switched) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
    for link in edges() {
        match (number(link.from)?, link.to) {
            (from, Peer::Accelerator(to)) if from < number(to)? => {
                direct.entry((from, number(to)?)).or_default().push(link)
            }
            (from, Peer::Switch(_)) => switched.entry(from).or_default().push(link),
            _ => {}
        }
    }
    let bundle = |links: Vec<&Link>| {
        let speed = links.iter().filter_map(|link| link.speed).fold(0, u32::saturating_add);
        let count = links.iter().try_fold(0u32, |sum, link| sum.checked_add(link.count?));
        let count = count.unwrap_or(1).max(1);
        Bundle { count, speed: speed / count }
    };
    // The best, so that a GPU with a dead link does not lower the bar.
    let best = switched.into_values().map(bundle).max().map(links::switched);
    best.or_else(|| {
        links::direct(&direct.into_iter().map(|(pair, own)| (pair, bundle(own))).collect())
    })
}
