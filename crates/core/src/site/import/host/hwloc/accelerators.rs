//! `accelerator`, `accelerators` and `scale-up`.

use std::collections::{BTreeMap, BTreeSet};

use super::Host;
use crate::diagnostic::words;
use crate::import::host::devices::{common, group};
use crate::import::host::draft::{Node, slug};
use crate::import::host::links::{self, Bundle};
use crate::observe::{Device, Hardware, Link, Peer};
use crate::units::{Pci, Vendor, usual};
use crate::verify::too_few_by_rate;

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
    if gpus[0].vendor() == Some(Vendor::Nvidia) {
        node.set_text("model", model.filter(is_plain));
    }
    let ids: BTreeSet<_> = gpus.iter().map(Device::product).collect();
    node.set_list("pci-id", ids.iter().map(Some));
    let memory =
        common(gpus.iter().map(|gpu| if gpu.partitions == 1 { gpu.memory_mib } else { None }));
    let gibibytes = memory.filter(|&mib| mib >= 8192).map(|mib| mib.div_ceil(1024));
    node.set_text("memory", gibibytes.map(|size| format!("{size}GiB")));
    node.comments.extend(difference("model", gpus, |gpu| gpu.model.clone()));
    node.comments.extend(difference("memory", gpus, |gpu| Some(format!("{}MiB", gpu.memory_mib?))));
    Some(node)
}

/// A comment, if they differ in a fact that some tell.
fn difference(
    what: &str,
    gpus: &[Device],
    fact: impl Fn(&Device) -> Option<String>,
) -> Option<String> {
    let facts: Vec<_> = gpus.iter().map(fact).collect();
    let usual = usual(&facts)?;
    let odd = facts.iter().enumerate().filter(|(_, fact)| *fact != usual);
    let odd =
        odd.map(|(number, fact)| format!("{number} has {}", fact.as_deref().unwrap_or("none")));
    let odd = words::list(odd);
    (!odd.is_empty())
        .then(|| format!("The accelerators differ in their {what}, which is left out: {odd}."))
}

pub fn nodes(model: &str, host: &Host) -> Vec<Node> {
    let gpus: Vec<&Device> = host.hardware.accelerators.iter().collect();
    if gpus.is_empty() {
        return Vec::new();
    }
    let mut node =
        group(format!("accelerators {model}"), &host.gpus, &host.switches, &host.addresses);
    if let Some(vendor) = common(gpus.iter().map(|gpu| gpu.vendor())) {
        node.properties.shift_insert(1, "vendor", vendor.word().to_owned());
    }
    let parts = common(gpus.iter().map(|gpu| Some(gpu.parts())));
    node.set("partitions", parts.filter(|&parts| parts > 1));
    // No speed, because an idle GPU slows its link down.
    super::set_widths(&mut node, &gpus);
    let narrowest = gpus.iter().filter_map(|gpu| too_few_by_rate(gpu, gpus.iter().copied())).min();
    if let Some(lanes) = narrowest {
        node.set("pcie-width", Some(lanes));
        node.comment(format!(
            "One has at most x{lanes}, by its rate. Remove `pcie-width=` if that is a fault."
        ));
    }
    let parts = |gpu: &Device| Some(gpu.parts().to_string());
    node.comments.extend(difference("partitions", &host.hardware.accelerators, parts));
    let is_unwell =
        |&number: &usize| gpus[number].has_failed() || !gpus[number].ailments.is_empty();
    let unwell = words::list((0..gpus.len()).filter(is_unwell));
    if !unwell.is_empty() {
        node.comment(format!("The accelerators {unwell} are at fault, and `verify` will say how."));
    }
    let mut nodes = vec![node, scale_up(host.hardware)];
    if host.hardware.links.edges.iter().any(|link| link.to == Peer::Cpu) {
        nodes.push(Node::remark("The links from the accelerators to the CPUs are left out."));
    }
    nodes
}

fn scale_up(hardware: &Hardware) -> Node {
    let gpus = &hardware.accelerators;
    let number = |pci: Pci| gpus.iter().position(|gpu| gpu.pci == pci);
    let mut direct = BTreeMap::<_, Vec<&Link>>::new();
    let mut to_switches = vec![Vec::new(); gpus.len()];
    for link in &hardware.links.edges {
        match (number(link.from), link.to) {
            (_, Peer::Cpu) | (None, _) => {}
            _ if link.speed.is_none() => return links::without_rates(),
            (Some(from), Peer::Switch(_)) => to_switches[from].push(link),
            (Some(from), Peer::Accelerator(to)) => {
                if let Some(to) = number(to).filter(|&to| to != from) {
                    direct.entry((from, to)).or_default().push(link);
                }
            }
        }
    }
    if to_switches.iter().any(|links| !links.is_empty()) {
        let of_each = Vec::from_iter(to_switches.iter().map(|links| bundle(links)));
        return links::switched(&of_each, !direct.is_empty());
    }
    if direct.is_empty() {
        return links::none_seen(gpus.len());
    }
    links::direct(&direct.iter().map(|(&pair, links)| (pair, bundle(links))).collect())
}

fn bundle(links: &[&Link]) -> Bundle {
    let speed = links.iter().filter_map(|link| link.speed).fold(0, u32::saturating_add);
    let count = links.iter().try_fold(0u32, |sum, link| sum.checked_add(link.count?));
    let count = count.unwrap_or(1);
    Bundle { count, speed: speed / count.max(1) }
}
