//! The GPUs and NICs in NCCL's XML.

use indexmap::IndexMap;
use roxmltree::Node as Element;

use crate::import::host::devices::{Place, bridge_number};
use crate::limits::{NESTING, PER_HOST};
use crate::units::{PCIE_GENERATIONS, Pci, PciId};

/// With Data Direct, NCCL lists the DMA function of a ConnectX-8 in place of the NIC, and adds this to
/// its name.
const DATA_DIRECT: &str = "_dma";

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Kind {
    Gpu,
    Infiniband,
    Ethernet,
    DataDirect,
    Unclassified,
}

/// A `pci` element with no other inside, or one of the functions of a card that it stands for.
#[derive(Clone)]
pub struct Device<'a, 'x> {
    pub element: Element<'a, 'x>,
    pub kind: Kind,
    pub pci: Pci,
    /// NCCL lists all functions of a card under the address of the first.
    pub is_one_of_several: bool,
    pub bridges: Vec<Pci>,
    pub place: Place,
    /// Of each port, in Mb/s. 0 where it is not given.
    pub rates: Vec<u32>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct PcieLink {
    /// In MB/s.
    pub lane_speed: u32,
    pub lanes: u32,
}

pub fn named<'a, 'x>(top: Element<'a, 'x>, tag: &str) -> impl Iterator<Item = Element<'a, 'x>> {
    top.descendants().filter(move |element| element.has_tag_name(tag))
}

pub fn number(element: Element, attribute: &str) -> Option<u32> {
    element.attribute(attribute)?.trim().parse().ok()
}

fn address(element: Element) -> Result<Pci, String> {
    let line = || element.document().text_pos_at(element.range().start).row;
    let text = element.attribute("busid").unwrap_or_default();
    text.parse().map_err(|cause| format!("line {}: {cause}", line()))
}

/// NCCL joins NICs into one of its own, and lists that beside them as `mlx5_0+mlx5_1`.
fn is_joined(net: &Element) -> bool {
    net.attribute("name").is_some_and(|name| name.contains('+'))
}

fn kind(element: Element) -> Option<Kind> {
    let holds = |tag| named(element, tag).next().is_some();
    let is_data_direct =
        |net: Element| net.attribute("name").is_some_and(|name| name.ends_with(DATA_DIRECT));
    let class = element.attribute("class").unwrap_or_default();
    Some(match class {
        _ if class.starts_with("0x03") || class.starts_with("0x12") || holds("gpu") => Kind::Gpu,
        _ if named(element, "net").any(is_data_direct) => Kind::DataDirect,
        _ if class.starts_with("0x0207") => Kind::Infiniband,
        _ if class.starts_with("0x02") || holds("nic") => Kind::Ethernet,
        "" => Kind::Unclassified,
        _ => return None,
    })
}

/// Those under `tops`, and the addresses of the other PCI devices there.
pub fn read<'a, 'x>(tops: &[Element<'a, 'x>]) -> Result<(Vec<Device<'a, 'x>>, Vec<Pci>), String> {
    let mut devices: Vec<Device> = Vec::new();
    let mut others = Vec::new();
    let is_leaf = |element: &Element| !element.children().any(|child| child.has_tag_name("pci"));
    for element in tops.iter().flat_map(|&top| named(top, "pci")).filter(is_leaf) {
        let Some(kind) = kind(element) else {
            others.extend(address(element));
            continue;
        };
        let device = Device::new(element, kind)?;
        if devices.iter().any(|other| other.pci == device.pci) {
            return Err(format!("it lists {} twice", device.pci));
        }
        devices.extend(device.functions());
        if devices.len() > PER_HOST as usize || device.bridges.len() > NESTING {
            return Err(format!("it has over {PER_HOST} devices, or {NESTING} bridges above one"));
        }
    }
    // Where NCCL lists a NIC both ways, the plain entry tells more.
    let plain = devices.iter().filter(|nic| nic.kind != Kind::DataDirect);
    let plain = Vec::from_iter(plain.map(|nic| nic.place.name.clone()));
    devices.retain(|nic| nic.kind != Kind::DataDirect || !plain.contains(&nic.place.name));
    Ok((devices, others))
}

impl<'a, 'x> Device<'a, 'x> {
    fn new(element: Element<'a, 'x>, kind: Kind) -> Result<Self, String> {
        let above = element.ancestors().skip(1).filter(|ancestor| ancestor.has_tag_name("pci"));
        let mut bridges: Vec<Pci> = above.map(address).collect::<Result<_, _>>()?;
        bridges.reverse();
        let pci = address(element)?;
        let cpu = element.ancestors().find(|ancestor| ancestor.has_tag_name("cpu"));
        let place = Place {
            name: None,
            pci: Some(pci),
            numa: cpu.and_then(|cpu| number(cpu, "numaid")).filter(|&id| id < PER_HOST),
            path: bridges.iter().copied().map(bridge_number).collect(),
        };
        Ok(Self { element, kind, pci, is_one_of_several: false, bridges, place, rates: Vec::new() })
    }

    /// One for each name. Entries of one name are the ports of one NIC.
    fn functions(&self) -> Vec<Self> {
        let mut rates_by_name = IndexMap::<Option<&str>, Vec<u32>>::new();
        for net in named(self.element, "net").filter(|net| !is_joined(net)).take(PER_HOST as usize)
        {
            let name = net.attribute("name").map(|name| name.trim_end_matches(DATA_DIRECT));
            rates_by_name.entry(name).or_default().push(number(net, "speed").unwrap_or(0));
        }
        if rates_by_name.is_empty() {
            return vec![self.clone()];
        }
        let is_one_of_several = rates_by_name.len() > 1;
        let function = |(name, rates): (Option<&str>, Vec<u32>)| Self {
            place: Place { name: name.map(str::to_owned), ..self.place.clone() },
            is_one_of_several,
            rates,
            ..self.clone()
        };
        rates_by_name.into_iter().map(function).collect()
    }

    pub fn title(&self) -> String {
        self.place.name.clone().unwrap_or(self.pci.to_string())
    }

    /// As `pci=` takes it.
    pub fn address(&self) -> String {
        let card = format!("{:04x}:{:02x}", self.pci.domain, self.pci.bus);
        if self.is_one_of_several { card } else { self.pci.to_string() }
    }

    pub fn product(&self) -> Option<PciId> {
        if self.kind == Kind::DataDirect {
            return None;
        }
        let id =
            |name| u16::from_str_radix(self.element.attribute(name)?.strip_prefix("0x")?, 16).ok();
        Some(PciId { vendor: id("vendor")?, device: id("device")? })
    }

    /// An attribute of its `gpu` element.
    pub fn of_gpu(&self, attribute: &str) -> Option<&'a str> {
        named(self.element, "gpu").find_map(|gpu| gpu.attribute(attribute))
    }
}

impl PcieLink {
    pub fn of(element: Element) -> Option<Self> {
        let transfers: f64 = element.attribute("link_speed")?.split(' ').next()?.parse().ok()?;
        let &(_, lane_speed) =
            PCIE_GENERATIONS.iter().find(|(known, _)| known.parse() == Ok(transfers))?;
        let lanes = number(element, "link_width").filter(|lanes| (1..=32).contains(lanes))?;
        Some(Self { lane_speed, lanes })
    }

    /// In MB/s.
    pub fn speed(self) -> u32 {
        self.lane_speed * self.lanes
    }
}
