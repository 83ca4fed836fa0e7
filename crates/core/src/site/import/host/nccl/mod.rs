//! From the topology XML of NCCL or RCCL, be it a vendor's skeleton or a whole dump.

mod devices;
mod scale_up;

use std::cmp::Reverse;

use indexmap::{IndexMap, IndexSet};
use roxmltree::Node as Element;

use self::devices::{Device, Kind, PcieLink, named};
use super::devices::{NO_RATE, Place, Switches, common, group, nics_head};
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
struct Host<'d, 'a, 'x> {
    devices: &'d [Device<'a, 'x>],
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
    let mut body = Vec::new();
    if !gpus.is_empty() {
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
    Ok(draft::render("an NCCL topology file", "host", model(&gpus).as_ref(), &body))
}

fn model(gpus: &[&Device]) -> Option<Node> {
    gpus.first()?;
    let mut node = Node::new("accelerator gpu");
    node.set("kind", Some("gpu"));
    let ids: Option<IndexSet<_>> = gpus.iter().map(|gpu| gpu.product()).collect();
    node.set_text(
        "pci-id",
        ids.map(|ids| Vec::from_iter(ids.iter().map(ToString::to_string)).join(",")),
    );
    Some(node)
}

/// Only RCCL writes `gcn` and `xgmi`.
fn vendor(gpus: &[&Device]) -> Option<Vendor> {
    let of_gpu = |gpu: &&Device| match gpu.product() {
        Some(id) => Vendor::from_pci_id(id.vendor),
        None if gpu.of_gpu("gcn").is_some() || named(gpu.element, "xgmi").next().is_some() => {
            Some(Vendor::Amd)
        }
        None if gpu.element.attribute("class").is_some_and(|class| class.starts_with("0x12")) => {
            None
        }
        None => Some(Vendor::Nvidia),
    };
    common(gpus.iter().map(of_gpu))
}

impl Host<'_, '_, '_> {
    /// `pcie-switch=` says all that there is to say of an invented bridge with several devices.
    fn has_real_bridges(&self) -> bool {
        let is_invented = |device: &Device| match device.bridges[..] {
            [only] => {
                only.domain == INVENTED
                    && self.devices.iter().filter(|other| other.bridges == [only]).count() > 1
            }
            _ => false,
        };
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
        node.set_list("pci", devices.iter().map(|device| device.address()));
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
                node.comments.push(format!(
                    "Their ports differ, in Mb/s: {}. This is the least.",
                    words::list(rates)
                ));
            }
            let is_a_faster_twin = |&(other_is_apart, other_kind, other_id, other_rates)| {
                (other_is_apart, other_kind, other_id) == (is_apart, kind, id)
                    && other_rates > rates
            };
            if sorts.iter().any(is_a_faster_twin) {
                node.comments.push(
                    "NICs like these have faster ports, so this rate may be a fault.".to_owned(),
                );
            }
            match kind {
                Kind::Unclassified => node.comments.push(UNCLASSIFIED.to_owned()),
                Kind::DataDirect => node.comments.push(DATA_DIRECT.to_owned()),
                Kind::Infiniband => node.set("link-layer", Some("infiniband")),
                Kind::Ethernet | Kind::Gpu => node.set("link-layer", Some("ethernet")),
            }
            node.set_text("pci-id", id);
            if nodes.is_empty() && megabits.is_none() {
                node.comments.push(NO_RATE.to_owned());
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
        by_link.sort_by_key(|_, titles| titles.len());
        let spell = |link: &Option<PcieLink>| {
            link.map_or("none".to_owned(), |link| {
                format!("x{} at {}", link.lanes, gigabytes(link.speed()))
            })
        };
        let links = by_link
            .iter()
            .map(|(link, titles)| format!("{} on {}", spell(link), words::list(titles)));
        node.comments.push(format!(
            "Their PCIe links differ, and are left out: {}.",
            Vec::from_iter(links).join("; ")
        ));
        return;
    }
    let Some(link) = PcieLink::of(devices[0].element) else { return };
    node.set("pcie-width", Some(link.lanes));
    if link.lanes < FEWEST_LANES && devices[0].kind == Kind::Gpu {
        node.comments.push(format!(
            "They have only x{}. Raise `pcie-width=` if that is a fault.",
            link.lanes
        ));
    }
    let slowest_above = |device: &&Device| {
        let above = device.element.ancestors().skip(1).filter_map(PcieLink::of);
        above.min_by_key(|uplink| uplink.speed())
    };
    let uplinks: IndexSet<PcieLink> = devices.iter().filter_map(slowest_above).collect();
    if uplinks.len() > 1 {
        let speeds = words::list(uplinks.iter().map(|uplink| gigabytes(uplink.speed())));
        node.comments.push(format!(
            "The links above them differ: {speeds}. Raise `pcie-uplink-speed=` if the least is a fault."
        ));
    }
    let uplink = uplinks.into_iter().min_by_key(|uplink| uplink.speed());
    let uplink = uplink.filter(|&uplink| uplink != link);
    let is_idle = link.lane_speed <= PCIE_GENERATIONS[1].1;
    if is_idle {
        node.comments.push(
            "Their PCIe links were slow, as when they are idle, so that speed is left out."
                .to_owned(),
        );
    } else {
        node.set_text("pcie-speed", Some(gigabytes(link.speed())));
    }
    if let Some(uplink) = uplink {
        node.set("pcie-uplink-width", Some(uplink.lanes));
        if !is_idle {
            node.set_text("pcie-uplink-speed", Some(gigabytes(uplink.speed())));
        }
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
    let unknown: IndexSet<_> = all()
        .map(|element| element.tag_name().name())
        .filter(|tag| !KNOWN_TAGS.contains(tag))
        .collect();
    let lists = [
        (
            "These are no PCI devices, and are left out",
            words::list(all().filter(is_loose).filter_map(|net| net.attribute("name"))),
        ),
        ("These are neither GPUs nor NICs, and are left out", words::list(others)),
        (
            "NCCL found no GPUDirect RDMA for",
            words::list(devices.iter().filter(lacks_gpudirect).map(Device::title)),
        ),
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
