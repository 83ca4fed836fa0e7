//! Files that cannot be of one fabric at one time. Merged, they would hide faults or invent some.

use core::net::Ipv4Addr;
use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashMap;
use indexmap::IndexMap;

use super::dump::{Dump, Link, LinkEnd, NodeKind, Port, Tool};
use super::names::short_key;
use crate::diagnostic::{Diagnostic, words};
use crate::units::Rate;

pub fn require_agreement(dumps: &[&Dump]) -> Result<(), Diagnostic> {
    let of = |tool| Vec::from_iter(dumps.iter().copied().filter(|dump| dump.tool == tool));
    require_one_time(&of(Tool::Infiniband))?;
    require_true_writers(&of(Tool::Lldp))
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct SwitchLink<'a> {
    port: &'a Port,
    far_name: &'a str,
    far_port: &'a Port,
    rate: Option<Rate>,
}

/// An excerpt may lack cables. So may a dump with warnings, but only one of that time can make up
/// for them, and nothing shows that it is.
fn require_one_time(dumps: &[&Dump]) -> Result<(), Diagnostic> {
    if dumps.len() < 2 {
        return Ok(());
    }
    let mut first_seen = HashMap::<(&str, &str), (&Dump, Vec<SwitchLink>)>::default();
    for &dump in dumps {
        let mut by_node = vec![Vec::new(); dump.nodes.len()];
        for link @ &Link { rate, .. } in &dump.links {
            for [LinkEnd { node, port }, far] in link.both_ways() {
                let far_name = dump.nodes[far.node].name.as_str();
                by_node[*node].push(SwitchLink { port, far_name, far_port: &far.port, rate });
            }
        }
        for (switch, mut links) in dump.nodes.iter().zip(by_node) {
            if !matches!(switch.kind, NodeKind::Switch { .. }) {
                continue;
            }
            links.sort_unstable();
            let entry = first_seen.entry((&switch.id, &switch.name));
            let (earlier, earlier_links) = entry.or_insert_with(|| (dump, links.clone()));
            let differs_on_its_port = |link: &SwitchLink| {
                let found = earlier_links.binary_search_by_key(&link.port, |known| known.port);
                found.is_ok_and(|nth| earlier_links[nth] != *link)
            };
            let are_whole = earlier.one_sided + dump.one_sided == 0;
            if are_whole && *earlier_links != links || links.iter().any(differs_on_its_port) {
                let [earlier, later] = [*earlier, dump].map(|dump| words::clip(&dump.file, 200));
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
    /// That of the device, and that of the neighbour.
    ports: [&'a Port; 2],
}

/// A file is misnamed if no neighbour knows its name, and it has all the cables of a device that
/// neighbours do name and that has no file. So it is with `other.json`, if that has `swp1 - leaf1
/// swp51`, and `leaf1.json` has `swp51 - spine1 swp1`.
fn require_true_writers(dumps: &[&Dump]) -> Result<(), Diagnostic> {
    let key = |dump: &Dump, node: usize| short_key(&dump.nodes[node].name);
    let mut sightings = IndexMap::<String, Vec<Sighting>>::new();
    for dump in dumps {
        for [near, far] in dump.links.iter().map(|link| &link.ends) {
            let sighting = Sighting { neighbour: key(dump, 0), ports: [&far.port, &near.port] };
            sightings.entry(key(dump, far.node)).or_default().push(sighting);
        }
    }
    // By the ports of a cable: the unknown writers that have one, each with the neighbour there.
    let mut unknown_with = HashMap::<[&Port; 2], BTreeMap<usize, String>>::default();
    for (nth, dump) in dumps.iter().enumerate() {
        if !sightings.contains_key(&key(dump, 0)) {
            for [near, far] in dump.links.iter().map(|link| &link.ends) {
                let files = unknown_with.entry([&near.port, &far.port]).or_default();
                files.insert(nth, key(dump, far.node));
            }
        }
    }
    for dump in dumps {
        sightings.swap_remove(&key(dump, 0));
    }
    sightings.sort_by_key(|_, cables| Reverse(cables.len()));
    for (name, cables) in &sightings {
        // Like hosts of other blocks have the same ports, so the names must point to it as well.
        let has_them_all = |&nth: &usize| {
            let is_hinted = hints_at(&key(dumps[nth], 0), name);
            cables.iter().all(|Sighting { neighbour, ports }| {
                let listed = unknown_with.get(ports).and_then(|files| files.get(&nth));
                listed.is_some_and(|listed| is_hinted || listed == neighbour)
            })
        };
        let candidates = unknown_with.get(&cables[0].ports).into_iter().flat_map(BTreeMap::keys);
        if let Some(nth) = candidates.copied().find(has_them_all) {
            let file = words::clip(&dumps[nth].file, 200);
            let name = words::quote(name);
            let message = format!("{file} has the cables of {name}, but not its name");
            let help =
                "name each LLDP file as neighbours call the device that wrote it: leaf01.json";
            return Err(Diagnostic::error("cabling::names", message).help(help));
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
