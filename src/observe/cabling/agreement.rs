//! Files that cannot be of one fabric at one time. Merged, they would hide faults or invent some.

use core::net::Ipv4Addr;
use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashMap;
use indexmap::IndexMap;

use super::{DeviceKind, Dump, PortId, Tool, both_ways};
use crate::diagnostic::{Diagnostic, words};
use crate::units::Rate;

pub fn require_agreement(dumps: &[&Dump]) -> Result<(), Diagnostic> {
    let of = |tool| Vec::from_iter(dumps.iter().copied().filter(|dump| dump.tool == tool));
    require_one_time(&of(Tool::Ibnetdiscover))?;
    require_true_writers(&of(Tool::Lldp))
}

/// A switch's cables: its port, and the far name, the far port and the rate.
type Listing<'a> = Vec<(&'a PortId, &'a str, &'a PortId, Option<Rate>)>;

/// Only whole dumps can contradict each other: the others are known to lack cables.
fn require_one_time(dumps: &[&Dump]) -> Result<(), Diagnostic> {
    let whole = Vec::from_iter(dumps.iter().filter(|dump| dump.one_sided + dump.warnings == 0));
    if whole.len() < 2 {
        return Ok(());
    }
    let mut first_seen = HashMap::<(&str, &str), (&str, Listing)>::default();
    for dump in whole {
        let mut listings = vec![Listing::new(); dump.devices.len()];
        for cable in &dump.cables {
            for [near, far] in both_ways(cable.ends.each_ref()) {
                let far_name = dump.devices[far.device].name.as_str();
                listings[near.device].push((&near.port, far_name, &far.port, cable.rate));
            }
        }
        for (switch, mut listing) in dump.devices.iter().zip(listings) {
            if !matches!(switch.kind, DeviceKind::Switch { .. }) {
                continue;
            }
            listing.sort_unstable();
            let (earlier, theirs) = first_seen
                .entry((&switch.id, &switch.name))
                .or_insert_with(|| (&dump.file, listing.clone()));
            if *theirs != listing {
                let [earlier, later] = [*earlier, &dump.file].map(|file| words::clip(file, 200));
                let switch = words::quote(&switch.name);
                let message = format!("{earlier} and {later} give {switch} different cables");
                return Err(Diagnostic::error("cabling::dump", message)
                    .help("give only the newer dump; `topoc diff` compares the two"));
            }
        }
    }
    Ok(())
}

/// What a neighbour's file says of a cable of some device.
struct Sighting<'a> {
    neighbour: String,
    /// The device's own, and the neighbour's.
    ports: [&'a PortId; 2],
}

/// A file is misnamed if no neighbour knows its name, and it has all the cables of a device that
/// neighbours do name and that has no file.
fn require_true_writers(dumps: &[&Dump]) -> Result<(), Diagnostic> {
    let mut sightings = IndexMap::<String, Vec<Sighting>>::new();
    for dump in dumps {
        for [near, far] in dump.cables.iter().map(|cable| &cable.ends) {
            let sighting =
                Sighting { neighbour: dump.devices[0].short_key(), ports: [&far.port, &near.port] };
            sightings.entry(dump.devices[far.device].short_key()).or_default().push(sighting);
        }
    }
    // By the ports of a cable: the unknown writers that have one, each with the neighbour there.
    let mut unknown_with = HashMap::<[&PortId; 2], BTreeMap<usize, String>>::default();
    for (nth, dump) in dumps.iter().enumerate() {
        if !sightings.contains_key(&dump.devices[0].short_key()) {
            for [near, far] in dump.cables.iter().map(|cable| &cable.ends) {
                let files = unknown_with.entry([&near.port, &far.port]).or_default();
                files.insert(nth, dump.devices[far.device].short_key());
            }
        }
    }
    dumps.iter().for_each(|dump| _ = sightings.swap_remove(&dump.devices[0].short_key()));
    sightings.sort_by_key(|_, cables| Reverse(cables.len()));
    for (name, cables) in &sightings {
        // Like hosts of other blocks have the same ports, so the names must point to it as well.
        let has_them_all = |&nth: &usize| {
            let is_hinted = hints_at(&dumps[nth].devices[0].short_key(), name);
            cables.iter().all(|Sighting { neighbour, ports }| {
                let own = unknown_with.get(ports).and_then(|files| files.get(&nth));
                own.is_some_and(|own| is_hinted || own == neighbour)
            })
        };
        let candidates = unknown_with.get(&cables[0].ports).into_iter().flat_map(BTreeMap::keys);
        if let Some(nth) = candidates.copied().find(has_them_all) {
            let (file, name) = (words::clip(&dumps[nth].file, 200), words::quote(name));
            let message = format!("{file} has the cables of {name}, but not its name");
            return Err(Diagnostic::error("cabling::names", message).help(
                "name each LLDP file as neighbours call the device that wrote it: leaf01.json",
            ));
        }
    }
    Ok(())
}

/// Whether a file's name is an address, or has words beside the device's: `leaf01_lldp`.
fn hints_at(file: &str, device: &str) -> bool {
    let stands_alone = |(at, _): (usize, &str)| {
        !file[..at].ends_with(char::is_alphanumeric)
            && !file[at + device.len()..].starts_with(char::is_alphanumeric)
    };
    file.match_indices(device).any(stands_alone) || file.parse::<Ipv4Addr>().is_ok()
}
