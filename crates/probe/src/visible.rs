//! Each vendor's rules for which GPUs a process sees, and in what order.

use std::collections::BTreeMap;

use topoc_core::api::observe::{Hardware, IdSet, Unit, Vendor, Visible};
use topoc_core::api::words;

pub type Variables = BTreeMap<String, String>;

const CUDA: &str = "CUDA_VISIBLE_DEVICES";
const CUDA_ORDER: &str = "CUDA_DEVICE_ORDER";
const ROCR: &str = "ROCR_VISIBLE_DEVICES";
const HIP: &str = "HIP_VISIBLE_DEVICES";
const ZE: &str = "ZE_AFFINITY_MASK";
const ZE_HIERARCHY: &str = "ZE_FLAT_DEVICE_HIERARCHY";
pub const VARIABLES: [&str; 6] = [CUDA, CUDA_ORDER, ROCR, HIP, ZE, ZE_HIERARCHY];

/// Data Center GPU Max models with two tiles.
const TWO_TILE_DEVICES: [u16; 2] = [0x0bd5, 0x0bd6];

/// A GPU that the process could open if no variable were set.
#[derive(Clone, Debug)]
pub struct Candidate {
    pub unit: Unit,
    /// With its `GPU-` prefix.
    pub uuid: Option<String>,
    pub model: Option<String>,
    /// The UUIDs of its MIG instances.
    pub instances: Vec<String>,
}

impl Candidate {
    pub fn new(unit: Unit) -> Self {
        Self { unit, uuid: None, model: None, instances: Vec::new() }
    }
}

/// Applies the variables to what the vendor's library lists in this process. Under a device
/// cgroup that list shrinks, and indexes restart at 0 with it. `None` where the answer is open.
pub fn resolve(vendor: Vendor, listed: &[Candidate], variables: &Variables) -> Option<Visible> {
    let get = |name: &str| variables.get(name).map(|value| value.trim());
    let (devices, used) = match vendor {
        Vendor::Nvidia => {
            // By default CUDA puts the fastest first, which only equal GPUs leave in PCI order.
            let is_mixed = listed.iter().any(|gpu| gpu.model != listed[0].model);
            let by_index = get(CUDA).is_some_and(|list| list.starts_with(char::is_numeric));
            if is_mixed && by_index && get(CUDA_ORDER) != Some("PCI_BUS_ID") {
                return None;
            }
            (select(listed, get(CUDA), Repeat::LeavesNone)?, vec![CUDA])
        }
        Vendor::Amd => {
            let hip = if get(HIP).is_some() { HIP } else { CUDA };
            let survivors = select(listed, get(ROCR), Repeat::Ends)?;
            (select(&survivors, get(hip), Repeat::IsSkipped)?, vec![ROCR, hip])
        }
        Vendor::Intel => (affinity_mask(listed, get(ZE), get(ZE_HIERARCHY)), vec![ZE]),
    };
    let devices = devices.iter().map(|gpu| gpu.unit).collect();
    Some(Visible { devices, setting: setting(&used, variables), ..Visible::default() })
}

/// The answer of a library that has applied `ZE_AFFINITY_MASK` itself, with each PCI device id.
pub fn filtered_by_level_zero(seen: &[(Unit, u32)], variables: &Variables) -> Visible {
    let is_flat = variables.get(ZE_HIERARCHY).is_none_or(|hierarchy| hierarchy != "COMPOSITE");
    let entries = variables.get(ZE).into_iter().flat_map(|mask| mask.split(','));
    let mut ordinals: IdSet =
        entries.filter_map(|entry| entry.trim().parse::<u16>().ok()).map(u32::from).collect();
    // A flat tile does not tell which it is, but they come in the order of their ordinals.
    if ordinals.is_empty() {
        ordinals = (0..seen.len() as u32).collect();
    }
    let unit = |(&(unit, model), ordinal): (&(Unit, u32), u32)| {
        let is_tile = is_flat && TWO_TILE_DEVICES.iter().any(|&device| u32::from(device) == model);
        Unit { part: unit.part.or(is_tile.then_some(ordinal % 2)), ..unit }
    };
    let devices = seen.iter().zip(ordinals.iter()).map(unit).collect();
    Visible { devices, setting: setting(&[ZE], variables), ..Visible::default() }
}

/// Without a vendor's library, takes the host's GPUs as the list that indexes refer to.
pub fn infer(hardware: &Hardware, variables: &Variables) -> Option<Visible> {
    let Some(first) = hardware.accelerators.first() else {
        return hardware.sees_pci.then(Visible::default);
    };
    let mut listed = Vec::new();
    for gpu in hardware.accelerators.iter().filter(|gpu| gpu.vendor_id == first.vendor_id) {
        let has_tiles =
            gpu.vendor() == Some(Vendor::Intel) && TWO_TILE_DEVICES.contains(&gpu.device_id);
        let parts = if has_tiles { 2 } else { gpu.partitions };
        listed.extend((0..parts).map(|part| Candidate {
            model: Some(gpu.device_id.to_string()),
            ..Candidate::new(Unit { pci: gpu.pci, part: (parts > 1).then_some(part) })
        }));
    }
    let visible = resolve(first.vendor()?, &listed, variables)?;
    Some(Visible { inferred: true, ..visible })
}

fn setting(names: &[&str], variables: &Variables) -> String {
    let word = |name: &&str| Some(format!("{name}={}", words::clip(variables.get(*name)?, 100)));
    names.iter().filter_map(word).collect::<Vec<_>>().join(" ")
}

/// What an entry does that names a device again.
#[derive(Clone, Copy)]
enum Repeat {
    Ends,
    LeavesNone,
    IsSkipped,
}

/// An ordered list of indexes and UUIDs, which ends at the first entry that names no device.
fn select(listed: &[Candidate], list: Option<&str>, repeat: Repeat) -> Option<Vec<Candidate>> {
    let Some(list) = list else { return Some(listed.to_vec()) };
    let mut chosen: Vec<Candidate> = Vec::new();
    for entry in list.split(',').map(str::trim) {
        let found = if entry.starts_with("GPU-") || entry.starts_with("MIG-") {
            if listed.iter().any(|gpu| gpu.uuid.is_none()) {
                return None;
            }
            by_uuid(listed, entry)
        } else {
            entry.parse().ok().and_then(|index: usize| listed.get(index)).map(|gpu| gpu.unit)
        };
        let Some(unit) = found else { break };
        match (chosen.iter().any(|gpu| gpu.unit == unit), repeat) {
            (true, Repeat::Ends) => break,
            (true, Repeat::LeavesNone) => return Some(Vec::new()),
            (true, Repeat::IsSkipped) => continue,
            (false, _) => {}
        }
        let whole = listed.iter().find(|gpu| gpu.unit.overlaps(unit))?;
        chosen.push(Candidate { unit, ..whole.clone() });
    }
    Some(chosen)
}

/// A unique prefix is enough.
fn by_uuid(listed: &[Candidate], entry: &str) -> Option<Unit> {
    let part_of = |gpu: &Candidate, part| Unit { part: Some(part), ..gpu.unit };
    // The older form is `MIG-GPU-<uuid>/<GPU instance>/<compute instance>`.
    if let Some((parent, ids)) = entry.strip_prefix("MIG-").and_then(|rest| rest.split_once('/')) {
        let (instance, compute) = ids.split_once('/')?;
        let part =
            u32::from(instance.parse::<u8>().ok()?) << 8 | u32::from(compute.parse::<u8>().ok()?);
        let parent = by_uuid(listed, &format!("GPU-{}", parent.trim_start_matches("GPU-")))?;
        return Some(Unit { part: Some(part), ..parent });
    }
    let entry = entry.to_lowercase();
    let mut matches = listed.iter().flat_map(|gpu| {
        let instances = (0..).zip(&gpu.instances).map(|(part, uuid)| (uuid, part_of(gpu, part)));
        let named = gpu.uuid.iter().map(|uuid| (uuid, gpu.unit)).chain(instances);
        named.filter(|(uuid, _)| uuid.to_lowercase().starts_with(&entry)).map(|(_, unit)| unit)
    });
    let first = matches.next()?;
    matches.next().is_none().then_some(first)
}

/// Level Zero filters and does not reorder. An ordinal is a tile, and `CARD.TILE` means nothing,
/// unless cards are composite. Those with tiles are not by default.
fn affinity_mask(
    tiles: &[Candidate],
    mask: Option<&str>,
    hierarchy: Option<&str>,
) -> Vec<Candidate> {
    let Some(mask) = mask.filter(|mask| !mask.is_empty()) else { return tiles.to_vec() };
    let entries: Vec<&str> = mask.split(',').map(str::trim).collect();
    let by_card = hierarchy == Some("COMPOSITE");
    let mut cards: Vec<_> = tiles.iter().map(|tile| tile.unit.pci).collect();
    cards.dedup();
    let is_chosen = |(ordinal, tile): &(usize, &Candidate)| {
        let card = cards.iter().position(|&pci| pci == tile.unit.pci).unwrap_or(0);
        let names = match by_card {
            true => vec![card.to_string(), format!("{card}.{}", tile.unit.part.unwrap_or(0))],
            false => vec![ordinal.to_string()],
        };
        names.iter().any(|name| entries.contains(&name.as_str()))
    };
    tiles.iter().enumerate().filter(is_chosen).map(|(_, tile)| tile.clone()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use topoc_core::api::observe::Pci;

    /// GPU n is on bus n.
    fn gpus(count: u8) -> Vec<Candidate> {
        let gpu = |bus: u8| Candidate {
            uuid: Some(format!("GPU-a{bus}ff")),
            instances: vec![format!("MIG-{bus}0"), format!("MIG-{bus}1")],
            ..Candidate::new(Unit {
                pci: Pci { domain: 0, bus, device: 0, function: 0 },
                part: None,
            })
        };
        (0..count).map(gpu).collect()
    }

    fn seen(vendor: Vendor, listed: &[Candidate], settings: &[(&str, &str)]) -> Option<String> {
        let variables = settings.iter().map(|&(k, v)| (k.to_owned(), v.to_owned())).collect();
        let name = |unit: &Unit| match unit.part {
            Some(part) => format!("{}.{part}", unit.pci.bus),
            None => unit.pci.bus.to_string(),
        };
        let devices = resolve(vendor, listed, &variables)?.devices;
        Some(devices.iter().map(name).collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn cuda_keeps_order_and_stops_at_the_first_bad_entry() {
        for (list, expected) in [
            ("3,6,5,4,0,7,1,2", "3 6 5 4 0 7 1 2"),
            ("0,2,-1,1", "0 2"),
            ("", ""),
            ("0,1,1", ""),
            ("GPU-a5,1", "5 1"),
            ("GPU-a", ""),
            ("MIG-31", "3.1"),
            ("MIG-GPU-a2ff/0/1", "2.1"),
        ] {
            assert_eq!(
                seen(Vendor::Nvidia, &gpus(8), &[(CUDA, list)]).unwrap(),
                expected,
                "{list}"
            );
        }
    }

    #[test]
    fn indexes_count_within_what_the_cgroup_leaves() {
        assert_eq!(seen(Vendor::Nvidia, &gpus(8)[6..], &[(CUDA, "0")]).unwrap(), "6");
    }

    #[test]
    fn an_index_among_unequal_gpus_is_open_unless_pci_order_is_forced() {
        let mut listed = gpus(2);
        listed[1].model = Some("T4".to_owned());
        assert_eq!(seen(Vendor::Nvidia, &listed, &[(CUDA, "1")]), None);
        let forced = [(CUDA, "1"), (CUDA_ORDER, "PCI_BUS_ID")];
        assert_eq!(seen(Vendor::Nvidia, &listed, &forced).unwrap(), "1");
    }

    #[test]
    fn amd_filters_twice() {
        let amd = |settings| seen(Vendor::Amd, &gpus(8), settings).unwrap();
        assert_eq!(amd(&[(ROCR, "4,5"), (HIP, "1")]), "5");
        assert_eq!(amd(&[(ROCR, "1"), (CUDA, "1")]), "");
        assert_eq!(amd(&[(HIP, "2"), (CUDA, "1")]), "2");
        assert_eq!(amd(&[(HIP, ""), (CUDA, "1")]), "");
        assert_eq!(amd(&[(HIP, "1,1,2")]), "1 2");
        assert_eq!(amd(&[(ROCR, "1,1,2")]), "1");
    }

    #[test]
    fn level_zero_filters_tiles_without_reordering() {
        let tile =
            |gpu: Candidate| [0, 1].map(|t| Candidate::new(Unit { part: Some(t), ..gpu.unit }));
        let tiles: Vec<_> = gpus(2).into_iter().flat_map(tile).collect();
        let intel = |settings| seen(Vendor::Intel, &tiles, settings).unwrap();
        assert_eq!(intel(&[(ZE, "3,0")]), "0.0 1.1");
        assert_eq!(intel(&[(ZE, "0.1")]), "");
        assert_eq!(intel(&[(ZE, "0.1"), (ZE_HIERARCHY, "COMPOSITE")]), "0.1");
        assert_eq!(intel(&[(ZE, "1"), (ZE_HIERARCHY, "COMPOSITE")]), "1.0 1.1");
    }
}
