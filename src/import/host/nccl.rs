//! From NCCL's topology XML, be it a vendor's skeleton or a whole dump.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use roxmltree::Node as Element;

use super::devices::{NO_RATE, Place, Switches, bridge_number, common, group, nics_head};
use super::draft::{self, Node};
use super::links::{self, Bundle};
use crate::diagnostic::{Diagnostic, words};
use crate::limits::{NESTING, PER_HOST};
use crate::observe::xml;
use crate::units::{PCIE_GENERATIONS, Pci, PciId, Rate, Vendor, gigabytes};

/// Vendors give invented bridges this domain.
const INVENTED: u32 = 0xffff;
const MOST_LINKS: u32 = 64;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Kind {
    Gpu,
    Infiniband,
    Ethernet,
    Unclassified,
}

/// A `pci` element with no other inside.
struct Device<'a, 'x> {
    element: Element<'a, 'x>,
    kind: Kind,
    pci: Pci,
    bridges: Vec<Pci>,
    place: Place,
}

pub fn draft(text: &str) -> Result<String, Diagnostic> {
    read(text).map_err(|cause| {
        Diagnostic::error("import::nccl", format!("this is no usable NCCL topology: {cause}"))
            .help("run an NCCL program on all GPUs of a host with NCCL_TOPO_DUMP_FILE=topo.xml")
    })
}

fn named<'a, 'x>(top: Element<'a, 'x>, tag: &'static str) -> impl Iterator<Item = Element<'a, 'x>> {
    top.descendants().filter(move |element| element.has_tag_name(tag))
}

fn number(element: Element, attribute: &str) -> Option<u32> {
    element.attribute(attribute)?.trim().parse().ok()
}

fn address(element: Element) -> Result<Pci, String> {
    let line = || element.document().text_pos_at(element.range().start).row;
    let text = element.attribute("busid").unwrap_or_default();
    text.parse().map_err(|cause| format!("line {}: {cause}", line()))
}

fn devices<'a, 'x>(root: Element<'a, 'x>) -> Result<Vec<Device<'a, 'x>>, String> {
    let mut devices: Vec<Device> = Vec::new();
    for element in named(root, "pci").filter(|own| !own.children().any(|c| c.has_tag_name("pci"))) {
        let holds = |tag| named(element, tag).next().is_some();
        let kind = match element.attribute("class").unwrap_or_default() {
            class if class.starts_with("0x03") || class.starts_with("0x12") || holds("gpu") => {
                Kind::Gpu
            }
            class if class.starts_with("0x0207") => Kind::Infiniband,
            class if class.starts_with("0x02") || holds("nic") => Kind::Ethernet,
            "" => Kind::Unclassified,
            _ => continue,
        };
        let above = element.ancestors().skip(1).filter(|own| own.has_tag_name("pci"));
        let mut bridges: Vec<Pci> = above.map(address).collect::<Result<_, _>>()?;
        bridges.reverse();
        let pci = address(element)?;
        if devices.iter().any(|other| other.pci == pci) {
            return Err(format!("it lists {pci} twice"));
        }
        if devices.len() >= PER_HOST as usize || bridges.len() > NESTING {
            return Err(format!("it has over {PER_HOST} devices, or {NESTING} bridges above one"));
        }
        let cpu = element.ancestors().find(|own| own.has_tag_name("cpu"));
        let place = Place {
            name: named(element, "net").find_map(|net| net.attribute("name")).map(str::to_owned),
            pci: Some(pci),
            numa: cpu.and_then(|cpu| number(cpu, "numaid")).filter(|&id| id < PER_HOST),
            path: bridges.iter().copied().map(bridge_number).collect(),
        };
        devices.push(Device { element, kind, pci, bridges, place });
    }
    Ok(devices)
}

fn read(text: &str) -> Result<String, String> {
    let document = xml::parse(text)?;
    let root = document.root_element();
    if !root.has_tag_name("system") {
        return Err(format!(
            "it starts with <{}>, not <system>",
            words::clip(root.tag_name().name(), 20)
        ));
    }
    let all = devices(root)?;
    if all.is_empty() {
        return Err("it lists no GPU or NIC".to_owned());
    }
    let (mut gpus, nics): (Vec<_>, Vec<_>) = all.iter().partition(|own| own.kind == Kind::Gpu);
    gpus.sort_by_key(|gpu| gpu.pci);
    let gpu_places: Vec<_> = gpus.iter().map(|gpu| gpu.place.clone()).collect();
    // `pcie-switch=` says all that there is to say of an invented bridge with several devices.
    let is_invented = |own: &Device| match own.bridges[..] {
        [only] => only.domain == INVENTED && all.iter().filter(|d| d.bridges == [only]).count() > 1,
        _ => false,
    };
    let names_bridges = !all.iter().all(is_invented);
    let switches = Switches(all.iter().filter_map(|own| own.place.path.first().copied()).collect());
    let addresses: Vec<Pci> = all.iter().map(|device| device.pci).collect();
    let describe = |head: String, devices: &[&Device]| {
        let places: Vec<_> = devices.iter().map(|device| device.place.clone()).collect();
        let mut node = group(head, &places, &switches, &addresses);
        node.set_list("pci", devices.iter().map(|device| Some(device.pci)));
        if names_bridges && devices.iter().any(|device| !device.bridges.is_empty()) {
            let path = |own: &&Device| own.bridges.iter().map(Pci::to_string).collect::<Vec<_>>();
            node.set_list("pcie-bridges", devices.iter().map(|own| Some(path(own).join("/"))));
        }
        set_link(&mut node, devices);
        node
    };

    let (mut accelerator, mut body) = (None, Vec::new());
    if !gpus.is_empty() {
        let (mut model, mut node) =
            (Node::new("accelerator gpu"), describe("accelerators gpu".into(), &gpus));
        let id = common(gpus.iter().map(|gpu| product(gpu)));
        model.set("kind", Some("gpu"));
        model.set_text("pci-id", id);
        let vendor = id.map_or(Some(Vendor::Nvidia), |id| Vendor::from_pci_id(id.vendor));
        node.set("vendor", vendor.map(Vendor::word));
        accelerator = Some(model);
        body.extend([node].into_iter().chain(scale_up(&gpus)));
    }
    let mut groups = IndexMap::<_, Vec<&Device>>::new();
    for nic in nics {
        let is_apart = !nic.place.is_beside_any(&gpu_places);
        groups.entry((is_apart, nic.kind, product(nic), rates(nic))).or_default().push(nic);
    }
    groups.sort_by_cached_key(|key, nics| (key.0, std::cmp::Reverse(nics.len())));
    for (position, ((_, kind, id, rates), mut nics)) in groups.into_iter().enumerate() {
        nics.sort_by_cached_key(|nic| nic.place.order(&gpu_places));
        let mut node = describe(nics_head(position), &nics);
        node.set("ports", Some(rates.len()).filter(|&ports| (2..=8).contains(&ports)));
        let megabits = rates.iter().min().copied().filter(|&rate| rate > 0);
        node.set_text("speed", megabits.map(|rate| Rate(u128::from(rate) * 1_000_000)));
        match kind {
            Kind::Unclassified => node.comments.push(UNCLASSIFIED.to_owned()),
            Kind::Infiniband => node.set("link-layer", Some("infiniband")),
            _ => node.set("link-layer", Some("ethernet")),
        }
        node.set_text("pci-id", id);
        node.comments.extend((position == 0 && megabits.is_none()).then(|| NO_RATE.to_owned()));
        body.push(node);
    }
    let loose =
        named(root, "net").filter(|net| !net.ancestors().any(|own| own.has_tag_name("pci")));
    let loose = words::list(loose.filter_map(|net| net.attribute("name")));
    body.extend(
        (!loose.is_empty())
            .then(|| Node::remark(format!("These are no PCI devices, and are left out: {loose}."))),
    );
    Ok(draft::render("an NCCL topology file", "host", accelerator.as_ref(), &body))
}

const UNCLASSIFIED: &str = "The file does not say what these are. Move the GPUs to `accelerators`.";

fn product(device: &Device) -> Option<PciId> {
    let id =
        |name| u16::from_str_radix(device.element.attribute(name)?.strip_prefix("0x")?, 16).ok();
    Some(PciId { vendor: id("vendor")?, device: id("device")? })
}

/// Of each port, in Mb/s.
fn rates(nic: &Device) -> Vec<u32> {
    named(nic.element, "net").map(|net| number(net, "speed").unwrap_or(0)).collect()
}

/// The MB/s of a lane, and the lanes.
fn link(element: Element) -> Option<(u32, u32)> {
    let rate: f64 = element.attribute("link_speed")?.split(' ').next()?.parse().ok()?;
    let (_, lane) = PCIE_GENERATIONS.iter().find(|(own, _)| own.parse() == Ok(rate))?;
    Some((*lane, number(element, "link_width").filter(|lanes| (1..=32).contains(lanes))?))
}

fn set_link(node: &mut Node, devices: &[&Device]) {
    let speed = |(lane, lanes): (u32, u32)| gigabytes(lane * lanes);
    // A dump may have caught a GPU idle, at the rate of the first generations.
    let own = common(devices.iter().map(|device| link(device.element)));
    let Some(own) = own.filter(|(lane, _)| *lane > PCIE_GENERATIONS[1].1) else { return };
    node.set("pcie-width", Some(own.1));
    node.set_text("pcie-speed", Some(speed(own)));
    let above =
        devices.iter().flat_map(|device| device.element.ancestors().skip(1).filter_map(link));
    let least = above.min_by_key(|(lane, lanes)| lane * lanes);
    if let Some(uplink) = least.filter(|&uplink| uplink != own) {
        node.set("pcie-uplink-width", Some(uplink.1));
        node.set_text("pcie-uplink-speed", Some(speed(uplink)));
    }
}

fn scale_up(gpus: &[&Device]) -> Option<Node> {
    // By compute capability, in MB/s.
    let speed = match named(gpus[0].element, "gpu").find_map(|gpu| number(gpu, "sm"))? {
        ..70 => 20_000,
        86 => 14_000,
        100.. => 50_000,
        _ => 25_000,
    };
    let (mut direct, mut to_switches) = (BTreeMap::new(), vec![0; gpus.len()]);
    for (from, gpu) in gpus.iter().enumerate() {
        for link in named(gpu.element, "nvlink") {
            let count = number(link, "count").filter(|count| (1..=MOST_LINKS).contains(count))?;
            let target = link.attribute("target").and_then(|target| target.parse().ok());
            match gpus.iter().position(|other| Some(other.pci) == target) {
                Some(to) if from < to => _ = direct.insert((from, to), Bundle { count, speed }),
                None if link.attribute("tclass") == Some("0x068000") => to_switches[from] += count,
                _ => {}
            }
        }
    }
    let most = to_switches.into_iter().max().filter(|count| (2..=MOST_LINKS).contains(count));
    most.map(|count| links::switched(Bundle { count, speed })).or_else(|| links::direct(&direct))
}
