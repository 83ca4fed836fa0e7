//! From hwloc's view of some hosts. Each is drafted, and what the drafts share is kept.

mod accelerators;
mod cpu;
mod nics;

use super::devices::{Place, Switches, bridge_number};
use super::draft::{self, Node, slug};
use crate::diagnostic::{Diagnostic, words};
use crate::observe::hwloc::HostScan;
use crate::observe::{Device, Hardware};
use crate::units::Pci;

/// One host, with what its nodes need to know of each other.
struct Host<'a> {
    hardware: &'a Hardware,
    gpus: Vec<Place>,
    switches: Switches,
    addresses: Vec<Pci>,
}

impl<'a> Host<'a> {
    fn new(hardware: &'a Hardware) -> Self {
        let place = |gpu| Place { name: None, ..place(gpu, hardware) };
        let gpus: Vec<_> = hardware.accelerators.iter().map(place).collect();
        let nics = hardware.fabric_nics().filter(|nic| !nic.is_dead());
        let switches = Switches::of(&gpus, nics.map(place).collect::<Vec<_>>().iter());
        let devices = hardware.accelerators.iter().chain(&hardware.nics);
        Self { hardware, gpus, switches, addresses: devices.map(|device| device.pci).collect() }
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
    let kinds: indexmap::IndexSet<_> = scans.iter().map(|(_, scan)| &scan.hardware).collect();
    let hosts: Vec<Host> = kinds.into_iter().map(Host::new).collect();
    let of_each = |nodes: &dyn Fn(&Host) -> Vec<Node>| shared(hosts.iter().map(nodes).collect());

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

/// The nodes of the first draft, without what another lacks.
fn shared(drafts: Vec<Vec<Node>>) -> Vec<Node> {
    let share = |node: &Node| {
        let Some(name) = node.head.first() else { return node.clone() };
        let is_twin = |other: &&Node| other.head == node.head && other.children == node.children;
        let twins: Option<Vec<&Node>> = drafts.iter().map(|own| own.iter().find(is_twin)).collect();
        let differs = |key: &&str| {
            twins.iter().flatten().any(|twin| twin.properties.get(key) != node.properties.get(key))
        };
        let mut odd: Vec<&str> = node.properties.keys().copied().filter(differs).collect();
        if twins.is_none() || name.starts_with("scale-up") && !odd.is_empty() {
            return Node::remark(format!("`{name}` differs among the hosts."));
        }
        if odd.contains(&"cores") || odd.contains(&"threads") {
            odd.extend(node.properties.get_key_value("os-ids").map(|(key, _)| *key));
        }
        let mut node = node.clone();
        odd.retain(|key| node.properties.shift_remove(key).is_some());
        let keys = odd.iter().map(|key| format!("`{key}=`")).collect::<Vec<_>>().join(", ");
        node.comments.extend((!odd.is_empty()).then(|| format!("The hosts differ in {keys}.")));
        node
    };
    drafts[0].iter().map(share).collect()
}
