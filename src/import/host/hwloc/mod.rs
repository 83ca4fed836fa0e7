//! From hwloc's view of some hosts. Each is drafted, and what the drafts share is kept.

mod accelerators;
mod cpu;
mod nics;

use std::collections::BTreeSet;

use indexmap::{IndexMap, IndexSet};

use super::devices::{Place, Switches, bridge_number};
use super::draft::{self, Node, slug};
use crate::diagnostic::{Diagnostic, words};
use crate::observe::hwloc::HostScan;
use crate::observe::{Device, Hardware};
use crate::units::Pci;

/// One host, with what its nodes need to know of each other.
struct Host<'a> {
    hardware: &'a Hardware,
    /// Of all the hosts that are like it.
    names: Vec<&'a str>,
    gpus: Vec<Place>,
    switches: Switches,
    addresses: Vec<Pci>,
}

impl<'a> Host<'a> {
    fn new((hardware, names): (&'a Hardware, Vec<&'a str>)) -> Self {
        let place = |gpu| Place { name: None, ..place(gpu, hardware) };
        let gpus: Vec<_> = hardware.accelerators.iter().map(place).collect();
        let nics = hardware.fabric_nics().filter(|nic| !nic.is_dead());
        let switches = Switches::of(&gpus, nics.map(place).collect::<Vec<_>>().iter());
        let devices = hardware.accelerators.iter().chain(&hardware.nics);
        Self {
            hardware,
            names,
            gpus,
            switches,
            addresses: devices.map(|device| device.pci).collect(),
        }
    }
}

fn place(device: &Device, hardware: &Hardware) -> Place {
    Place {
        name: device.names.first().cloned(),
        pci: Some(device.pci),
        numa: device.numa.only().filter(|_| !hardware.hidden_numa),
        path: device.path.iter().map(|bridge| bridge_number(bridge.pci)).collect(),
    }
}

/// States the least of the devices' own links, and of those above them where that is less. So the
/// host passes its own draft.
fn set_path(
    node: &mut Node,
    [own_key, uplink_key]: [&'static str; 2],
    links: impl Iterator<Item = (Option<u32>, Vec<Option<u32>>)>,
    spell: impl Fn(u32) -> String,
) {
    let (own, above): (Vec<_>, Vec<_>) = links.unzip();
    let above: Vec<_> = above.into_iter().flatten().collect();
    let spread: BTreeSet<u32> = own.iter().flatten().copied().collect();
    if spread.len() > 1 {
        let values = words::list(spread.into_iter().map(&spell));
        node.comments.push(format!(
            "These differ in `{own_key}=`: {values}. Raise it if the least is a fault."
        ));
    }
    let Some(own) = own.into_iter().min().flatten().filter(|_| !above.contains(&None)) else {
        return;
    };
    node.set(own_key, Some(spell(own)));
    node.set(uplink_key, above.into_iter().flatten().min().filter(|&up| up < own).map(spell));
}

fn set_widths(node: &mut Node, devices: &[&Device]) {
    let widths =
        |own: &&Device| (own.pcie_width, own.uplinks().iter().map(|up| up.width).collect());
    set_path(node, ["pcie-width", "pcie-uplink-width"], devices.iter().map(widths), |w| {
        w.to_string()
    });
}

/// Each host comes with its name.
pub fn draft(scans: &[(String, HostScan)]) -> Result<String, Diagnostic> {
    let (first_name, first) = &scans[0];
    let gpus = |scan: &HostScan| scan.hardware.accelerators.len() as u64;
    if let Some((name, odd)) = scans.iter().find(|(_, scan)| gpus(scan) != gpus(first)) {
        let (ours, theirs) = (words::count(gpus(first), "accelerator"), gpus(odd));
        let message = format!("{first_name} has {ours}, but {name} has {theirs}");
        return Err(Diagnostic::error("observe::hwloc", message)
            .help("draft each kind of host apart, and leave out those that are broken"));
    }
    let mut kinds = IndexMap::<_, Vec<&str>>::new();
    scans.iter().for_each(|(name, scan)| kinds.entry(&scan.hardware).or_default().push(name));
    let hosts: Vec<Host> = kinds.into_iter().map(Host::new).collect();
    let of_each = |nodes: &dyn Fn(&Host) -> Vec<Node>| {
        shared(&hosts, &hosts.iter().map(nodes).collect::<Vec<_>>())
    };

    let model = accelerators::name(&hosts);
    let accelerator = of_each(&|host| Vec::from_iter(accelerators::model(&model, host)));
    let memory = cpu::least_memory(&hosts);
    let mut body = of_each(&|host| cpu::nodes(host.hardware, memory));
    body.extend(of_each(&|host| accelerators::nodes(&model, host)));
    let plan = nics::Plan::new(&hosts, scans);
    body.extend(of_each(&|host| plan.nodes(host)));
    body.extend(plan.left_out.iter().map(Node::remark));

    let about = [&first.host, &first.product, &first.hardware.cpu_model].into_iter().flatten();
    let about: String = about.map(|text| format!(", {}", words::clip(text, 60))).collect();
    let origin = match scans.len() {
        1 => format!("hwloc{about}"),
        many => format!("what {many} hwloc dumps share"),
    };
    let host = first.host.as_ref().and_then(|host| host.split('.').next());
    let name = host.and_then(|host| slug(host.trim_end_matches(char::is_numeric)));
    Ok(draft::render(&origin, name.as_deref().unwrap_or("host"), accelerator.first(), &body))
}

/// What all of the hosts' drafts have. A comment gives each difference, since it may be a fault.
fn shared(hosts: &[Host], drafts: &[Vec<Node>]) -> Vec<Node> {
    let mut nodes = IndexMap::new();
    for node in drafts.iter().flatten() {
        nodes.entry(node.head.first().or(node.comments.first())).or_insert(node);
    }
    let share = |node: &Node| {
        let Some(name) = node.head.first() else { return node.clone() };
        let twins: Vec<_> =
            drafts.iter().map(|own| own.iter().find(|n| n.head.first() == Some(name))).collect();
        let is_whole =
            |twin: &Node| !name.starts_with("scale-up") || twin.properties == node.properties;
        let is_alike = |twin: &&Node| {
            twin.head == node.head && twin.children == node.children && is_whole(twin)
        };
        let odd = hosts.iter().zip(&twins).filter(|(_, twin)| twin.filter(is_alike).is_none());
        let odd = words::list(odd.flat_map(|(host, _)| &host.names));
        if !odd.is_empty() {
            return Node::remark(format!("`{name}` is left out, since it differs on {odd}."));
        }
        let keys: IndexSet<&str> =
            twins.iter().flatten().flat_map(|own| own.properties.keys().copied()).collect();
        let mut node = node.clone();
        for key in keys {
            let mut by_value = IndexMap::<_, Vec<&str>>::new();
            for (host, twin) in hosts.iter().zip(twins.iter().flatten()) {
                by_value.entry(twin.properties.get(key)).or_default().extend(&host.names);
            }
            if by_value.len() > 1 {
                node.properties.shift_remove(key);
                node.comments.push(difference(key, by_value));
            }
        }
        if !["cores", "threads"].iter().all(|key| node.properties.contains_key(key)) {
            node.properties.shift_remove("os-ids");
        }
        node
    };
    nodes.into_values().map(share).collect()
}

/// The rarest value first.
fn difference(key: &str, mut hosts: IndexMap<Option<&String>, Vec<&str>>) -> String {
    hosts.sort_by_key(|_, names| names.len());
    let value = |(value, names): (Option<&String>, Vec<&str>)| {
        format!(
            "{} on {}",
            words::clip(value.map_or("none", String::as_str), 40),
            words::list(names)
        )
    };
    format!(
        "`{key}=` is left out: {}.",
        hosts.into_iter().map(value).collect::<Vec<_>>().join("; ")
    )
}
