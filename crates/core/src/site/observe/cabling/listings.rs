//! Which lines of the dumps count, where several speak of one port or of one pair of devices.
//!
//! Two devices may call one port by different names, so their LLDP files cannot be merged line by line.
//! If leaf1.json has two cables to leaf2, and leaf2.json has one to leaf1, only leaf1.json is heard on
//! that pair. The cable that leaf2.json lacks is *disputed*, since either file may be old.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;

use super::dump::{Dump, Link, Port, Tool};
use super::lldp::is_address;
use super::network::{HostId, SwitchId};
use super::roles::Declared;

/// What a node of a dump is in the network.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Identity<'a> {
    Switch(SwitchId),
    /// A whole host, or one of its adapters.
    Host {
        host: HostId,
        adapter: &'a str,
    },
    Unnamed {
        id: &'a str,
    },
}

/// A dump, with one link for each port.
pub struct Listing<'a> {
    pub dump: &'a Dump,
    pub links: Vec<&'a Link>,
}

/// What the LLDP files say of each pair of devices.
pub struct Reports<'a> {
    by_pair: HashMap<[Identity<'a>; 2], Vec<Report<'a>>>,
    writers: HashSet<Identity<'a>>,
}

struct Report<'a> {
    listing: usize,
    writer: Identity<'a>,
    links: Vec<&'a Link>,
}

impl<'a> Listing<'a> {
    /// A BMC, a NIC's firmware or a guest may speak LLDP on the port of the host, which has one cable.
    /// The neighbour that is declared counts, or else one with a name and a named port.
    pub fn new(dump: &'a Dump, declared: &dyn Declared) -> Self {
        if dump.tool != Tool::Lldp {
            return Self { dump, links: dump.links.iter().collect() };
        }
        let merit = |link: &Link| {
            let far = &dump.nodes[link.ends[1].node];
            let has_port_name = !link.ends[1].port.name().is_some_and(is_address);
            (declared.role_of(&far.name).is_some(), far.name != far.id, has_port_name)
        };
        let mut best = IndexMap::<&Port, &Link>::default();
        for link in &dump.links {
            let known = best.entry(&link.ends[0].port).or_insert(link);
            if !std::ptr::eq(*known, link) && merit(link) > merit(known) {
                *known = link;
            }
        }
        Self { dump, links: best.into_values().collect() }
    }
}

impl<'a> Reports<'a> {
    /// `identities` is by listing and node.
    pub fn new(listings: &[Listing<'a>], identities: &[Vec<Identity<'a>>]) -> Self {
        let mut by_pair = HashMap::<_, Vec<Report>>::default();
        let mut writers = HashSet::default();
        for (listing, Listing { dump, links }) in listings.iter().enumerate() {
            if dump.tool != Tool::Lldp {
                continue;
            }
            let writer = identities[listing][0];
            writers.insert(writer);
            for &link in links {
                let far = identities[listing][link.ends[1].node];
                let reports = by_pair.entry([writer.min(far), writer.max(far)]).or_default();
                match reports.last_mut() {
                    Some(report) if report.listing == listing => report.links.push(link),
                    _ => reports.push(Report { listing, writer, links: vec![link] }),
                }
            }
        }
        let is_by_a_switch = |report: &Report| matches!(report.writer, Identity::Switch(_));
        // The fullest is first. In a tie that is a host, which knows its interfaces' names best.
        for reports in by_pair.values_mut() {
            reports.sort_by_key(|report| (Reverse(report.links.len()), is_by_a_switch(report)));
        }
        Self { by_pair, writers }
    }

    /// `pair` is in order, and that of a link of this listing.
    pub fn is_heard(&self, listing: usize, pair: [Identity<'a>; 2]) -> bool {
        self.by_pair[&pair][0].listing == listing
    }

    /// For a link of the listing that is heard.
    pub fn is_disputed(&self, pair: [Identity<'a>; 2], link: &Link) -> bool {
        let reports = &self.by_pair[&pair];
        if pair[0] == pair[1] || !pair.iter().all(|end| self.writers.contains(end)) {
            return false;
        }
        let Some(other) = reports.get(1) else { return true };
        let has_a_port_of_it = |theirs: &&Link| {
            theirs.ends[0].port == link.ends[1].port || theirs.ends[1].port == link.ends[0].port
        };
        other.links.len() < reports[0].links.len() && !other.links.iter().any(has_a_port_of_it)
    }
}
