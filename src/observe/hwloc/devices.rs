//! The GPUs and NICs among hwloc's PCI devices.

use roxmltree::Node;

use super::{bitmap, info, kind, malformed, number, objects};
use crate::diagnostic::words;
use crate::limits::HOST_DEVICES;
use crate::model::Level;
use crate::observe::hardware::{Device, Hardware};
use crate::units::{Pci, Vendor};

const NIC_CLASSES: [u16; 5] = [0x0200, 0x0207, 0x0208, 0x0280, 0x0c06];
const INFINIBAND_CLASSES: [u16; 3] = [0x0207, 0x0208, 0x0c06];
const SLINGSHOT: (u16, u16) = (0x17db, 0x0501);
const MANAGEMENT_VIDEO: (u16, u16) = (0x1002, 0x515e);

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
    accelerators.sort_by_key(|(number, device)| (number.filter(|_| all_numbered), device.pci));
    nics.sort_by_key(|nic| nic.pci);
    hardware.accelerators = accelerators.into_iter().map(|(_, device)| device).collect();
    hardware.nics = nics;
    Ok(())
}

pub fn address(node: Node) -> Option<Pci> {
    node.attribute("pci_busid")?.parse().ok()
}

/// The class, vendor and device of `0302 [10de:1db8] [10de:131d] a1`.
fn pci_type(node: Node) -> Option<(u16, (u16, u16))> {
    let fields = node.attribute("pci_type")?.split([' ', '[', ':', ']']).filter(|f| !f.is_empty());
    let mut numbers = fields.map(|field| u16::from_str_radix(field, 16).ok());
    Some((numbers.next()??, (numbers.next()??, numbers.next()??)))
}

fn is_accelerator(class: u16, product: (u16, u16)) -> bool {
    match Vendor::from_pci_id(product.0) {
        Some(Vendor::Intel) => class == 0x0380,
        Some(_) => (class >> 8 == 0x03 || class == 0x1200) && product != MANAGEMENT_VIDEO,
        // Gaudi and other processing accelerators.
        None => class == 0x1200,
    }
}

fn device(node: Node, product: (u16, u16), hardware: &Hardware) -> Result<Device, String> {
    let place = node.ancestors().find(|above| above.has_attribute("cpuset")).unwrap_or(node);
    let cores = hardware.cores_of(&bitmap(place, "cpuset")?);
    let bridges = node.ancestors().filter(|above| kind(*above) == "Bridge");
    let gigabytes: Option<f64> = number(node, "pci_link_speed")?;
    Ok(Device {
        pci: address(node).ok_or_else(|| malformed(node, "pci_busid"))?,
        vendor_id: product.0,
        device_id: product.1,
        model: None,
        names: Vec::new(),
        numa: hardware.regions_of(&cores, Level::Numa),
        root_port: bridges.filter_map(address).last(),
        pcie_speed: gigabytes.map(|rate| (rate * 1000.0).round() as u32).filter(|&rate| rate > 0),
        pcie_width: None,
        partitions: 1,
        high_speed: false,
    })
}

fn os_devices<'a, 'x>(node: Node<'a, 'x>) -> impl Iterator<Item = (Node<'a, 'x>, String)> {
    let children = node.children().filter(|child| kind(*child) == "OSDev").take(64);
    children.filter_map(|child| Some((child, words::clip(child.attribute("name")?, 64))))
}

/// Completes a GPU, and gives its number in the vendor's library.
fn accelerator(node: Node, mut device: Device) -> (Option<u32>, Device) {
    let numbered = |name: &str| {
        ["nvml", "rsmi", "ze"].iter().find_map(|stem| name.strip_prefix(stem)?.parse::<u32>().ok())
    };
    let numbers: Vec<u32> = os_devices(node).filter_map(|(_, name)| numbered(&name)).collect();
    device.names = os_devices(node).map(|(_, name)| name).collect();
    device.model = os_devices(node).find_map(|(child, _)| info(child, "GPUModel"));
    device.partitions = numbers.len().max(1) as u32;
    (numbers.into_iter().min(), device)
}

fn nic(node: Node, class: u16, mut device: Device) -> Device {
    let is_version_3 = node.document().root_element().attribute("version") >= Some("3");
    let is_rdma = |child: Node| {
        // Version 3 made the type a set of flags.
        let flags = number::<u32>(child, "osdev_type").ok().flatten().unwrap_or(0);
        if is_version_3 { flags & 0x20 != 0 } else { flags == 3 }
    };
    let (rdma, interfaces): (Vec<_>, Vec<_>) = os_devices(node).partition(|(c, _)| is_rdma(*c));
    let is_slingshot = device.product() == SLINGSHOT;
    device.high_speed = is_slingshot || !rdma.is_empty() || INFINIBAND_CLASSES.contains(&class);
    device.names = rdma.into_iter().chain(interfaces).map(|(_, name)| name).collect();
    // hwloc does not list the `cxiN` that libfabric uses. It is the device of `hsnN` or `hsiN`.
    let unit = |name: &String| name.strip_prefix("hs")?.get(1..)?.parse::<u32>().ok();
    if let Some(unit) = device.names.iter().find_map(unit).filter(|_| is_slingshot) {
        device.names.insert(0, format!("cxi{unit}"));
    }
    device
}
