//! Groups of GPUs and NICs, whatever tool has listed them.

use std::cmp::Reverse;
use std::fmt::Display;

use indexmap::{IndexMap, IndexSet};

use super::draft::Node;
use crate::diagnostic::words;
use crate::units::{Hostlist, Pci};

/// What a source tells of where one device is.
#[derive(Clone, Default)]
pub struct Place {
    pub name: Option<String>,
    pub pci: Option<Pci>,
    pub numa: Option<u32>,
    /// The bridges above it, from the top down, by any numbers that tell them apart.
    pub path: Vec<u64>,
}

pub fn bridge_number(pci: Pci) -> u64 {
    u64::from(pci.domain) << 24
        | u64::from(u32::from_be_bytes([0, pci.bus, pci.device, pci.function]))
}

impl Place {
    fn shared_bridges(&self, other: &Self) -> usize {
        self.path.iter().zip(&other.path).take_while(|(ours, theirs)| ours == theirs).count()
    }

    pub fn is_beside_any(&self, others: &[Self]) -> bool {
        others.iter().any(|other| self.shared_bridges(other) > 0)
    }

    /// Sorts NICs as a fabric pairs them with GPUs: by their nearest GPU, then by name.
    pub fn order(&self, gpus: &[Self]) -> impl Ord + use<> {
        let nearness = |gpu: &Self| (self.shared_bridges(gpu), gpu.numa == self.numa);
        let nearest = gpus.iter().enumerate().min_by_key(|(_, gpu)| Reverse(nearness(gpu)));
        let nearest = nearest.filter(|(_, gpu)| nearness(gpu) > (0, false));
        let name = self.name.clone().unwrap_or_default();
        (nearest.map_or(usize::MAX, |(index, _)| index), name.len(), name, self.pci)
    }
}

/// Numbers the PCIe switches of the GPUs, if some GPU shares its own with a NIC or another GPU.
pub struct Switches(pub IndexSet<u64>);

impl Switches {
    pub fn of<'a>(gpus: &[Place], mut nics: impl Iterator<Item = &'a Place>) -> Self {
        let is_paired = nics.any(|nic| nic.is_beside_any(gpus))
            || (1..gpus.len()).any(|n| gpus[n].is_beside_any(&gpus[..n]));
        if !is_paired {
            return Self(IndexSet::new());
        }
        Self(gpus.iter().filter_map(|gpu| gpu.path.first().copied()).collect())
    }
}

/// The node of a group, with what is known of every one of its devices. `host` has the addresses of
/// all devices, so that each is as short as it can be.
pub fn group(head: String, places: &[Place], switches: &Switches, host: &[Pci]) -> Node {
    let mut node = Node::new(head);
    node.set("count", Some(places.len()));
    node.set_text("names", names(places));
    node.set_list("numa", places.iter().map(|place| place.numa));
    let has_domains = host.iter().any(|pci| pci.domain != 0);
    let address = |device: Pci| {
        let neighbours =
            host.iter().filter(|pci| (pci.domain, pci.bus) == (device.domain, device.bus));
        let is_alone = neighbours.count() == 1 && (device.device, device.function) == (0, 0);
        let domain = if has_domains { format!("{:04x}:", device.domain) } else { String::new() };
        let rest = format!(":{:02x}.{:x}", device.device, device.function);
        format!("{domain}{:02x}{}", device.bus, if is_alone { "" } else { &rest })
    };
    node.set_list("pci", places.iter().map(|place| place.pci.map(address)));
    let switch = |place: &Place| switches.0.get_index_of(place.path.first()?);
    node.set_list("pcie-switch", places.iter().map(switch));
    node
}

fn names(places: &[Place]) -> Option<String> {
    let is_plain =
        |name: &&String| name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c));
    let names: IndexSet<_> =
        places.iter().filter_map(|place| place.name.as_ref().filter(is_plain)).collect();
    let list = Hostlist::compress(&names);
    let reads_back =
        Hostlist::parse(&list).is_ok_and(|l| l.iter().eq(names.iter().map(|n| n.as_str())));
    (names.len() == places.len() && reads_back).then_some(list)
}

/// The first group of NICs has no name, so that a fabric takes it.
pub fn nics_head(position: usize) -> String {
    if position == 0 { "nics".to_owned() } else { format!("nics other{position}") }
}

/// The value that all have.
pub fn common<T: PartialEq>(mut values: impl Iterator<Item = Option<T>>) -> Option<T> {
    let first = values.next()??;
    values.all(|value| value.as_ref() == Some(&first)).then_some(first)
}

/// `x8 on a; x16 on b, c`, from those that have each value.
pub fn rarest_first<T>(
    mut by_value: IndexMap<T, Vec<impl Display>>,
    spell: fn(T) -> String,
) -> String {
    by_value.sort_by_key(|_, names| names.len());
    let part = |(value, names)| format!("{} on {}", spell(value), words::list(names));
    Vec::from_iter(by_value.into_iter().map(part)).join("; ")
}

pub const NO_RATE: &str = "The source has no rates. Add `speed=` to use these NICs in a fabric.";
