//! From the topology XML of NCCL or RCCL, be it a vendor's skeleton or a whole dump.

mod devices;
mod scale_up;

use std::cmp::Reverse;

use indexmap::{IndexMap, IndexSet};
use roxmltree::Node as Element;

use self::devices::{Device, Kind, PcieLink, named};
use super::devices::{NO_RATE, Place, Switches, common, group, nics_head, rarest_first};
use super::draft::{self, Node};
use crate::diagnostic::{Diagnostic, words};
use crate::observe::xml;
use crate::units::{PCIE_GENERATIONS, Pci, Rate, Vendor, gigabytes};

/// Vendors give invented bridges this domain.
const INVENTED: u32 = 0xffff;
/// Of a slot for a GPU.
const FEWEST_LANES: u32 = 4;
const KNOWN_TAGS: [&str; 9] =
    ["system", "cpu", "pci", "gpu", "nic", "net", "nvlink", "xgmi", "c2c"];

const UNCLASSIFIED: &str = "The file does not say what these are. Move the GPUs to `accelerators`.";
const DATA_DIRECT: &str =
    "The file has only their Data Direct functions, and so not their addresses, ids or link layer.";

/// What the nodes of the groups have in common.
struct Host<'a> {
    devices: &'a [Device<'a, 'a>],
    switches: Switches,
}

pub fn draft(text: &str) -> Result<String, Diagnostic> {
    read(text).map_err(|cause| {
        Diagnostic::error("import::nccl", format!("this is no usable NCCL topology: {cause}"))
            .help("run an NCCL program on all GPUs of a host with NCCL_TOPO_DUMP_FILE=topo.xml")
    })
}

fn read(text: &str) -> Result<String, String> {
    let document = xml::parse(text)?;
    let root = document.root_element();
    if !root.has_tag_name("system") {
        let tag = words::clip(root.tag_name().name(), 20);
        return Err(format!("it starts with <{tag}>, not <system>"));
    }
    // On multi-node NVLink, a dump has every host of the domain.
    let hashes: IndexSet<_> =
        root.children().filter_map(|top| top.attribute("host_hash")).collect();
    let is_of_the_first =
        |top: &Element| top.attribute("host_hash").is_none_or(|hash| hash == hashes[0]);
    let tops: Vec<Element> = root.children().filter(is_of_the_first).collect();
    let (devices, others) = devices::read(&tops)?;
    if devices.is_empty() {
        return Err("it lists no GPU or NIC".to_owned());
    }
    let switches =
        Switches(devices.iter().filter_map(|device| device.place.path.first().copied()).collect());
    let host = Host { devices: &devices, switches };

    let (mut gpus, nics): (Vec<_>, Vec<_>) =
        devices.iter().partition(|device| device.kind == Kind::Gpu);
    gpus.sort_by_key(|gpu| gpu.pci);
    let (mut body, mut model) = (Vec::new(), None);
    if !gpus.is_empty() {
        model = Some(self::model(&gpus));
        let mut node = host.describe("accelerators gpu".into(), &gpus);
        node.set("vendor", vendor(&gpus).map(Vendor::word));
        body.push(node);
        body.extend(scale_up::nodes(&gpus));
    }
    body.extend(host.nics(nics, &Vec::from_iter(gpus.iter().map(|gpu| gpu.place.clone()))));
    if hashes.len() > 1 {
        let hosts = hashes.len();
        body.push(Node::remark(format!("This is the first of the file's {hosts} hosts. If one NVLink domain joins them, give `scale-up` its `hosts=`.")));
    }
    body.extend(remarks(&tops, &devices, &others).into_iter().map(Node::remark));
    Ok(draft::render("an NCCL topology file", "host", model.as_ref(), &body))
}

fn model(gpus: &[&Device]) -> Node {
    let mut node = Node::new("accelerator gpu");
    node.set("kind", Some("gpu"));
    let ids: Option<IndexSet<_>> = gpus.iter().map(|gpu| gpu.product()).collect();
    if let Some(ids) = ids {
        node.set_list("pci-id", ids.iter().map(Some));
    }
    node
}

/// Only RCCL writes `gcn` and `xgmi`.
fn vendor(gpus: &[&Device]) -> Option<Vendor> {
    let is_amd =
        |gpu: &Device| gpu.of_gpu("gcn").is_some() || named(gpu.element, "xgmi").count() > 0;
    let of_gpu = |gpu: &&Device| match (gpu.product(), gpu.element.attribute("class")) {
        (Some(id), _) => Vendor::from_pci_id(id.vendor),
        _ if is_amd(gpu) => Some(Vendor::Amd),
        (_, Some(class)) if class.starts_with("0x12") => None,
        _ => Some(Vendor::Nvidia),
    };
    common(gpus.iter().map(of_gpu))
}

impl Host<'_> {
    /// `pcie-switch=` says all that there is to say of an invented bridge with several devices.
    fn has_real_bridges(&self) -> bool {
        let behind = |bridge| self.devices.iter().filter(|other| other.bridges == [bridge]).count();
        let is_invented = |device: &Device| matches!(device.bridges[..], [only] if only.domain == INVENTED && behind(only) > 1);
        !self.devices.iter().all(is_invented)
    }

    fn describe(&self, head: String, devices: &[&Device]) -> Node {
        let places: Vec<_> = devices.iter().map(|device| device.place.clone()).collect();
        let mut node = group(head, &places, &self.switches, &[]);
        // The rest would be that of the DMA function, and not of the NIC.
        if devices[0].kind == Kind::DataDirect {
            node.properties.shift_remove("pci");
            node.properties.shift_remove("pcie-switch");
            return node;
        }
        node.set_list("pci", devices.iter().map(|device| Some(device.address())));
        if devices.iter().any(|device| !device.bridges.is_empty()) && self.has_real_bridges() {
            let path = |device: &&Device| {
                Vec::from_iter(device.bridges.iter().map(Pci::to_string)).join("/")
            };
            node.set_list("pcie-bridges", devices.iter().map(|device| Some(path(device))));
        }
        set_link(&mut node, devices);
        node
    }

    fn nics(&self, nics: Vec<&Device>, gpus: &[Place]) -> Vec<Node> {
        let mut groups = IndexMap::<_, Vec<&Device>>::new();
        for nic in nics {
            let is_apart = !nic.place.is_beside_any(gpus);
            groups.entry((is_apart, nic.kind, nic.product(), &nic.rates)).or_default().push(nic);
        }
        groups.sort_by_cached_key(|&(is_apart, ..), nics| (is_apart, Reverse(nics.len())));
        let mut nodes = Vec::new();
        let sorts = Vec::from_iter(groups.keys().copied());
        for ((is_apart, kind, id, rates), mut nics) in groups {
            nics.sort_by_cached_key(|nic| nic.place.order(gpus));
            let mut node = self.describe(nics_head(nodes.len()), &nics);
            node.set("ports", Some(rates.len()).filter(|ports| (2..=8).contains(ports)));
            let megabits = rates.iter().min().copied().filter(|&rate| rate > 0);
            node.set_text("speed", megabits.map(|rate| Rate(u128::from(rate) * 1_000_000)));
            if rates.iter().any(|&rate| Some(rate) > megabits) && megabits.is_some() {
                let rates = words::list(rates);
                node.comment(format!("Their ports differ, in Mb/s: {rates}. This is the least."));
            }
            let is_a_faster_twin = |&(other_is_apart, other_kind, other_id, other_rates)| {
                (other_is_apart, other_kind, other_id) == (is_apart, kind, id)
                    && other_rates > rates
            };
            if sorts.iter().any(is_a_faster_twin) {
                node.comment("NICs like these have faster ports, so this rate may be a fault.");
            }
            match kind {
                Kind::Unclassified => node.comment(UNCLASSIFIED),
                Kind::DataDirect => node.comment(DATA_DIRECT),
                Kind::Infiniband => node.set("link-layer", Some("infiniband")),
                Kind::Ethernet | Kind::Gpu => node.set("link-layer", Some("ethernet")),
            }
            node.set_text("pci-id", id);
            if nodes.is_empty() && megabits.is_none() {
                node.comment(NO_RATE);
            }
            nodes.push(node);
        }
        nodes
    }
}

fn set_link(node: &mut Node, devices: &[&Device]) {
    let mut by_link = IndexMap::<Option<PcieLink>, Vec<String>>::new();
    for device in devices {
        by_link.entry(PcieLink::of(device.element)).or_default().push(device.title());
    }
    if by_link.len() > 1 {
        let links = rarest_first(by_link, |link| match link {
            Some(link) => format!("x{} at {}", link.lanes, gigabytes(link.speed())),
            None => "none".to_owned(),
        });
        return node.comment(format!("Their PCIe links differ, and are left out: {links}."));
    }
    let Some(link) = PcieLink::of(devices[0].element) else { return };
    node.set("pcie-width", Some(link.lanes));
    if link.lanes < FEWEST_LANES && devices[0].kind == Kind::Gpu {
        let lanes = link.lanes;
        node.comment(format!("They have only x{lanes}. Raise `pcie-width=` if that is a fault."));
    }
    let slowest_above = |device: &&Device| {
        let above = device.element.ancestors().skip(1).filter_map(PcieLink::of);
        above.min_by_key(|uplink| uplink.speed())
    };
    let uplinks: IndexSet<PcieLink> = devices.iter().filter_map(slowest_above).collect();
    if uplinks.len() > 1 {
        let speeds = words::list(uplinks.iter().map(|uplink| gigabytes(uplink.speed())));
        node.comment(format!(
            "The links above them differ: {speeds}. Raise `pcie-uplink-speed=` if the least is a fault."
        ));
    }
    let uplink = uplinks.into_iter().min_by_key(|uplink| uplink.speed());
    let uplink = uplink.filter(|&uplink| uplink != link);
    let speed = |link: PcieLink| gigabytes(link.speed());
    let is_idle = link.lane_speed <= PCIE_GENERATIONS[1].1;
    if is_idle {
        node.comment(
            "Their PCIe links were slow, as when they are idle, so that speed is left out.",
        );
    } else {
        node.set_text("pcie-speed", Some(speed(link)));
    }
    node.set("pcie-uplink-width", uplink.map(|uplink| uplink.lanes));
    if !is_idle {
        node.set_text("pcie-uplink-speed", uplink.map(speed));
    }
}

/// On what the nodes do not state. `others` are the PCI devices that are neither GPUs nor NICs.
fn remarks(tops: &[Element], devices: &[Device], others: &[Pci]) -> Vec<String> {
    let all = || tops.iter().flat_map(Element::descendants).filter(Element::is_element);
    let is_loose = |net: &Element| {
        net.has_tag_name("net") && !net.ancestors().any(|above| above.has_tag_name("pci"))
    };
    let lacks_gpudirect = |device: &&Device| {
        device.element.descendants().any(|inner| inner.attribute("gdr") == Some("0"))
    };
    let tags = all().map(|element| element.tag_name().name());
    let unknown: IndexSet<_> = tags.filter(|tag| !KNOWN_TAGS.contains(tag)).collect();
    let loose = all().filter(is_loose).filter_map(|net| net.attribute("name"));
    let without_gpudirect = devices.iter().filter(lacks_gpudirect).map(Device::title);
    let lists = [
        ("These are no PCI devices, and are left out", words::list(loose)),
        ("These are neither GPUs nor NICs, and are left out", words::list(others)),
        ("NCCL found no GPUDirect RDMA for", words::list(without_gpudirect)),
        ("topoc does not read the elements", words::list(unknown)),
    ];
    let mut remarks = Vec::new();
    for (remark, list) in lists.into_iter().filter(|(_, list)| !list.is_empty()) {
        remarks.push(format!("{remark}: {list}."));
    }
    let domains = all().filter(|element| element.has_tag_name("cpu")).count();
    if domains > 0 {
        let domains = words::count(domains as u64, "NUMA domain");
        remarks.push(format!(
            "The file's CPUs, in {domains}, are left out. `topoc import hwloc` drafts those."
        ));
    }
    remarks
}
