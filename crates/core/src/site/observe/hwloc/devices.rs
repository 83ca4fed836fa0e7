//! The GPUs and NICs among hwloc's PCI devices.

use roxmltree::Node;

use super::{bitmap, info, kind, malformed, number, objects};
use crate::diagnostic::words;
use crate::limits::HOST_DEVICES;
use crate::model::Level;
use crate::observe::{Bridge, Device, Driver, Hardware, Port, PortState, rounded_mib};
use crate::units::{LinkLayer, Pci, PciId, Vendor};

const NIC_CLASSES: [u16; 5] = [0x0200, 0x0207, 0x0208, 0x0280, 0x0c06];
const INFINIBAND_CLASSES: [u16; 3] = [0x0207, 0x0208, 0x0c06];
/// Of 200Gbps, of 400Gbps, and a virtual function of the latter.
const SLINGSHOT: [PciId; 3] = [
    PciId { vendor: 0x17db, device: 0x0501 },
    PciId { vendor: 0x1590, device: 0x0371 },
    PciId { vendor: 0x1590, device: 0x0372 },
];
const MANAGEMENT_VIDEO: PciId = PciId { vendor: 0x1002, device: 0x515e };

/// The names that the vendors' management libraries give GPUs, whatever variables are set.
const MANAGED: [&str; 3] = ["nvml", "rsmi", "ze"];
/// Each holds a GPU's memory in KiB.
const MEMORY_SIZES: [&str; 4] =
    ["CUDAGlobalMemorySize", "RSMIVRAMSize", "OpenCLGlobalMemorySize", "LevelZeroHBMSize"];
/// Twenty bytes in hexadecimal, where Ethernet has six.
const INFINIBAND_ADDRESS_LENGTH: usize = 59;

pub fn read(machine: Node, hardware: &mut Hardware) -> Result<(), String> {
    let (mut accelerators, mut nics) = (Vec::new(), Vec::new());
    for node in objects(machine, "PCIDev") {
        hardware.sees_pci = true;
        let (class, product) = pci_type(node).ok_or_else(|| malformed(node, "pci_type"))?;
        if is_accelerator(class, product) {
            accelerators.push(accelerator(node, device(node, product, hardware)?));
        } else if NIC_CLASSES.contains(&class) {
            nics.push(nic(node, class, device(node, product, hardware)?));
        }
        if accelerators.len().max(nics.len()) > HOST_DEVICES {
            return Err(format!("it has more than {HOST_DEVICES} GPUs or NICs"));
        }
    }
    let all_numbered = accelerators.iter().all(|(number, _)| number.is_some());
    accelerators
        .sort_by_key(|(number, device)| (if all_numbered { *number } else { None }, device.pci));
    nics.sort_by_key(|nic| nic.pci);
    hardware.accelerators = accelerators.into_iter().map(|(_, device)| device).collect();
    hardware.nics = nics;
    Ok(())
}

pub fn address(node: Node) -> Option<Pci> {
    node.attribute("pci_busid")?.parse().ok()
}

/// The class, vendor and device of `0302 [10de:1db8] [10de:131d] a1`.
fn pci_type(node: Node) -> Option<(u16, PciId)> {
    let fields = node.attribute("pci_type")?.split([' ', '[', ':', ']']).filter(|f| !f.is_empty());
    let mut numbers = fields.map(|field| u16::from_str_radix(field, 16).ok());
    Some((numbers.next()??, PciId { vendor: numbers.next()??, device: numbers.next()?? }))
}

fn is_accelerator(class: u16, product: PciId) -> bool {
    match Vendor::from_pci_id(product.vendor) {
        Some(Vendor::Intel) => class == 0x0380,
        Some(_) => (class >> 8 == 0x03 || class == 0x1200) && product != MANAGEMENT_VIDEO,
        // Gaudi and other processing accelerators.
        None => class == 0x1200,
    }
}

fn device(node: Node, product: PciId, hardware: &Hardware) -> Result<Device, String> {
    let place = node.ancestors().find(|above| above.has_attribute("cpuset")).unwrap_or(node);
    let cores = hardware.cores_of(&bitmap(place, "cpuset")?);
    let mut path = Vec::new();
    for bridge in node.ancestors().filter(|above| kind(*above) == "Bridge") {
        let speed = link_speed(bridge)?;
        path.extend(address(bridge).map(|pci| Bridge { pci, speed, ..Bridge::default() }));
    }
    path.reverse();
    Ok(Device {
        pci: address(node).ok_or_else(|| malformed(node, "pci_busid"))?,
        vendor_id: product.vendor,
        device_id: product.device,
        numa: hardware.regions_of(&cores, Level::Numa),
        root_port: path.first().map(|root| root.pci),
        pcie_speed: link_speed(node)?,
        partitions: 1,
        path,
        ..Device::default()
    })
}

/// In MB/s.
fn link_speed(node: Node) -> Result<Option<u32>, String> {
    let gigabytes: Option<f64> = number(node, "pci_link_speed")?;
    Ok(gigabytes.map(|rate| (rate * 1000.0).round() as u32).filter(|&rate| rate > 0))
}

fn os_devices<'a, 'x>(node: Node<'a, 'x>) -> impl Iterator<Item = (Node<'a, 'x>, String)> {
    let children = node.children().filter(|child| kind(*child) == "OSDev").take(64);
    children.filter_map(|child| Some((child, words::clip(child.attribute("name")?, 64))))
}

/// Completes a GPU, and gives its number in the vendor's library.
fn accelerator(node: Node, mut device: Device) -> (Option<u32>, Device) {
    let about = |key: &str| os_devices(node).find_map(|(child, _)| info(child, key));
    device.names = os_devices(node).map(|(_, name)| name).collect();
    device.model = about("GPUModel").or_else(|| about("LevelZeroModel"));
    let kib = MEMORY_SIZES.iter().find_map(|key| about(key)?.trim_end_matches("KiB").parse().ok());
    device.memory_mib = kib.and_then(|kib: u64| rounded_mib(kib.checked_mul(1024)?));
    let numbers: Vec<u32> = device.names.iter().filter_map(|name| managed_number(name)).collect();
    // Level Zero's tiles are `ze0.0` and `ze0.1`, inside `ze0`.
    let tiles = os_devices(node).flat_map(|(card, _)| os_devices(card)).count();
    device.partitions = numbers.len().max(tiles).max(1) as u32;
    let computes = |name: &String| name.starts_with("cuda") || name.starts_with("opencl");
    if !numbers.is_empty() || device.names.iter().any(computes) {
        device.driver = Some(Driver::Ready);
    }
    // AMD's runtime numbers GPUs as its OpenCL does, and its management library by address.
    let in_opencl = |name: &String| name.strip_prefix("opencl")?.split_once('d')?.1.parse().ok();
    let is_amd = device.vendor() == Some(Vendor::Amd);
    let in_runtime = if is_amd { device.names.iter().filter_map(in_opencl).min() } else { None };
    (in_runtime.or(numbers.into_iter().min()), device)
}

fn managed_number(name: &str) -> Option<u32> {
    MANAGED.iter().find_map(|stem| name.strip_prefix(stem)?.parse().ok())
}

/// A GPU is lost if its vendor's library has named others, but nothing has named it.
pub fn blame_unlisted(gpus: &mut [Device]) {
    let is_managed = |gpu: &&Device| gpu.names.iter().any(|name| managed_number(name).is_some());
    let listed: Vec<PciId> = gpus.iter().filter(is_managed).map(Device::product).collect();
    for gpu in gpus.iter_mut().filter(|gpu| gpu.driver.is_none()) {
        if listed.contains(&gpu.product()) {
            gpu.driver = Some(Driver::Failed("the driver lists only the others".to_owned()));
        }
    }
}

/// A card that has no name has no driver, if another card of its model is an RDMA device.
pub fn blame_nameless(nics: &mut [Device]) {
    let named = nics.iter().filter(|nic| nic.rdma_name().is_some());
    let (models, cards): (Vec<_>, Vec<_>) =
        named.map(|nic| (nic.product(), nic.pci.card())).unzip();
    for nic in nics.iter_mut().filter(|nic| nic.names.is_empty()) {
        if models.contains(&nic.product()) && !cards.contains(&nic.pci.card()) {
            nic.driver = Some(Driver::Failed("its driver has not started it".to_owned()));
        }
    }
}

fn nic(node: Node, class: u16, mut device: Device) -> Device {
    let is_version_3 = node.document().root_element().attribute("version") >= Some("3");
    let is_rdma = |child: Node| {
        // Version 3 made the type a set of flags.
        let flags = number::<u32>(child, "osdev_type").ok().flatten().unwrap_or(0);
        if is_version_3 { flags & 0x20 != 0 } else { flags == 3 }
    };
    let (rdma, interfaces): (Vec<_>, Vec<_>) = os_devices(node).partition(|(c, _)| is_rdma(*c));
    let is_slingshot = SLINGSHOT.contains(&device.product())
        || os_devices(node).any(|(child, _)| child.attribute("subtype") == Some("Slingshot"));
    device.high_speed = is_slingshot || !rdma.is_empty() || INFINIBAND_CLASSES.contains(&class);
    let address = interfaces.iter().find_map(|(interface, _)| info(*interface, "Address"));
    let link_layer = match (class, address.map(|address| address.len())) {
        (_, Some(INFINIBAND_ADDRESS_LENGTH)) | (0x0207 | 0x0208, _) => Some(LinkLayer::Infiniband),
        (0x0200, _) | (_, Some(_)) => Some(LinkLayer::Ethernet),
        _ => None,
    };
    let state = |number| info(rdma.first()?.0, &format!("Port{number}State"));
    let states = (1..=8).map_while(state).map(|state| PortState::numbered(state.parse().ok()?));
    device.ports = states.map(|state| Port { state, rate: None, link_layer }).collect();
    if device.ports.is_empty() {
        device.ports.push(Port { link_layer, ..Port::default() });
    }
    device.names = rdma.into_iter().chain(interfaces).map(|(_, name)| name).collect();
    if is_slingshot {
        put_cxi_first(&mut device.names);
    }
    device
}

/// libfabric calls it `cxiN`, which hwloc lists from 2.14 on. It is the device of `hsnN` or `hsiN`.
fn put_cxi_first(names: &mut Vec<String>) {
    let unit = |name: &String| name.strip_prefix("hs")?.get(1..)?.parse::<u32>().ok();
    if let Some(listed) = names.iter().position(|name| name.starts_with("cxi")) {
        names[..=listed].rotate_right(1);
    } else if let Some(unit) = names.iter().find_map(unit) {
        names.insert(0, format!("cxi{unit}"));
    }
}
