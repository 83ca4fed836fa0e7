//! From hwloc's view of some hosts. Each is drafted, and what the drafts share is kept.

mod accelerators;
mod cpu;
mod nics;

use std::collections::BTreeSet;

use indexmap::{IndexMap, IndexSet};

use super::devices::{Place, Switches, bridge_number, rarest_first};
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
        let addresses = devices.map(|device| device.pci).collect();
        Self { hardware, names, gpus, switches, addresses }
    }
}

fn place(device: &Device, hardware: &Hardware) -> Place {
    Place {
        name: device.names.first().cloned(),
        pci: Some(device.pci),
        numa: if hardware.hidden_numa { None } else { device.numa.only() },
        path: device.path.iter().map(|bridge| bridge_number(bridge.pci)).collect(),
    }
}

/// The widths or the speeds on one device's way to its root port.
struct PathFigures {
    of_device: Option<u32>,
    above: Vec<Option<u32>>,
}

/// States the least of the devices' links, and of those above them where that is less. So the host
/// passes its own draft.
fn set_path(
    node: &mut Node,
    [device_key, uplink_key]: [&'static str; 2],
    paths: &[PathFigures],
    spell: impl Fn(u32) -> String,
) {
    let of_devices: BTreeSet<u32> = paths.iter().filter_map(|path| path.of_device).collect();
    let least_above = |path: &PathFigures| path.above.iter().flatten().min().copied();
    let above: BTreeSet<u32> = paths.iter().filter_map(least_above).collect();
    let is_known = |path: &PathFigures| path.of_device.is_some() && !path.above.contains(&None);
    let least = if paths.iter().all(is_known) { of_devices.first().copied() } else { None };
    let uplink = above.first().copied().filter(|&uplink| Some(uplink) < least);
    let mut tell_difference = |key: &str, values: &BTreeSet<u32>| {
        if values.len() > 1 {
            let values = words::list(values.iter().copied().map(&spell));
            node.comment(format!(
                "These differ in `{key}=`: {values}. Raise it if the least is a fault."
            ));
        }
    };
    tell_difference(device_key, &of_devices);
    if uplink.is_some() {
        tell_difference(uplink_key, &above);
    }
    node.set(device_key, least.map(&spell));
    node.set(uplink_key, uplink.map(&spell));
}

fn set_widths(node: &mut Node, devices: &[&Device]) {
    let widths = |device: &&Device| PathFigures {
        of_device: device.pcie_width,
        above: device.uplinks().iter().map(|bridge| bridge.width).collect(),
    };
    let paths = Vec::from_iter(devices.iter().map(widths));
    set_path(node, ["pcie-width", "pcie-uplink-width"], &paths, |lanes| lanes.to_string());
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
    for (name, scan) in scans {
        kinds.entry(&scan.hardware).or_default().push(name);
    }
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
    body.push(Node::remark(
        "Caches below L3, disks, and PCI devices other than accelerators and NICs are left out.",
    ));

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
    nodes.into_values().map(|node| share(node, hosts, drafts)).collect()
}

fn share(node: &Node, hosts: &[Host], drafts: &[Vec<Node>]) -> Node {
    let Some(name) = node.head.first() else { return node.clone() };
    let is_whole =
        |twin: &Node| !name.starts_with("scale-up") || twin.properties == node.properties;
    let is_alike = |twin: &Node| twin.head == node.head && twin.children == node.children;
    let (mut twins, mut odd) = (Vec::new(), Vec::<&str>::new());
    for (host, draft) in hosts.iter().zip(drafts) {
        match draft.iter().find(|twin| twin.head.first() == Some(name)) {
            Some(twin) if is_alike(twin) && is_whole(twin) => twins.push(twin),
            _ => odd.extend(&host.names),
        }
    }
    if !odd.is_empty() {
        let odd = words::list(odd);
        return Node::remark(format!("`{name}` is left out, since it differs on {odd}."));
    }
    let mut node = node.clone();
    for (host, twin) in hosts.iter().zip(&twins) {
        for comment in twin.comments.iter().filter(|text| !twins[0].comments.contains(text)) {
            node.comment(format!("On {}: {comment}", words::list(&host.names)));
        }
    }
    for key in IndexSet::<_>::from_iter(twins.iter().flat_map(|twin| twin.properties.keys())) {
        let mut by_value = IndexMap::<_, Vec<&str>>::new();
        for (host, twin) in hosts.iter().zip(&twins) {
            by_value.entry(twin.properties.get(key)).or_default().extend(&host.names);
        }
        if by_value.len() > 1 {
            node.properties.shift_remove(key);
            let spell = |value: Option<&String>| words::clip(value.map_or("none", |v| v), 40);
            node.comment(format!("`{key}=` is left out: {}.", rarest_first(by_value, spell)));
        }
    }
    if !["cores", "threads"].iter().all(|key| node.properties.contains_key(key)) {
        node.properties.shift_remove("os-ids");
    }
    node
}
