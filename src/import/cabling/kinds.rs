//! Kinds of hosts: the interfaces and the rate that they would have if nothing were broken.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use indexmap::IndexMap;

use super::blocks::Forest;
use super::site::Site;
use crate::units::{Rate, natural_order, tally, usual};

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Kind {
    pub interfaces: Vec<String>,
    pub rate: Option<Rate>,
}

pub struct Kinds {
    pub list: Vec<Kind>,
    /// By host. `None` for one that is on no leaf.
    pub of_host: Vec<Option<usize>>,
}

/// The hosts that look alike, before any is taken for a damaged one of another kind.
#[derive(Default)]
struct Lot {
    hosts: Vec<usize>,
    stems: BTreeSet<String>,
    /// The hosts that are in a block with fewer leaves than others.
    short_of_leaves: usize,
}

/// The last word of a name, which tells `gpu01` from `login1`, and not `a05-c01` from `b06-c01`.
fn stem(name: &str) -> String {
    let mut words = name.rsplit(|c: char| !c.is_ascii_alphabetic());
    words.find(|word| !word.is_empty()).unwrap_or("").to_lowercase()
}

pub fn sort_hosts(site: &Site, forest: &Forest) -> Kinds {
    let leaf_blocks = || forest.blocks.iter().filter(|block| block.level == 0);
    let most_leaves = leaf_blocks().map(|block| block.switches.len()).max().unwrap_or(0);
    let mut lots = IndexMap::<Kind, Lot>::new();
    for block in leaf_blocks() {
        let mut by_stem = IndexMap::<_, Vec<usize>>::new();
        // A name that no other host of the block shares says nothing.
        let stems = tally(block.hosts.iter().map(|&host| stem(&site.hosts[host].name)));
        let are_telling = stems.iter().any(|(_, count)| *count > 1);
        block.hosts.iter().for_each(|&host| {
            by_stem
                .entry(Some(stem(&site.hosts[host].name)).filter(|_| are_telling))
                .or_default()
                .push(host)
        });
        for (stem, hosts) in by_stem {
            for (kind, hosts) in profiles(site, &hosts) {
                let lot = lots.entry(kind).or_default();
                lot.short_of_leaves +=
                    if block.switches.len() < most_leaves { hosts.len() } else { 0 };
                lot.hosts.extend(hosts);
                lot.stems.insert(stem.clone().unwrap_or_default());
            }
        }
    }
    lots.sort_by_cached_key(|kind, lot| Reverse((kind.interfaces.len(), lot.hosts.len())));
    let mut kinds = Kinds { list: Vec::new(), of_host: vec![None; site.hosts.len()] };
    let mut founders = Vec::<&Lot>::new();
    for (kind, lot) in &lots {
        let is_damaged = |&whole: &usize| {
            let (whole, theirs) = (&kinds.list[whole], founders[whole]);
            let lacks_leaves = lot.short_of_leaves == lot.hosts.len()
                && 2 * kind.interfaces.len() > whole.interfaces.len();
            kind.rate <= whole.rate
                && kind.interfaces.iter().all(|own| whole.interfaces.contains(own))
                && !lot.stems.is_disjoint(&theirs.stems)
                && (20 * lot.hosts.len() <= theirs.hosts.len() && lot.hosts.len() <= 4
                    || lacks_leaves && kind.rate == whole.rate)
        };
        let nth = (0..founders.len()).find(is_damaged).unwrap_or_else(|| {
            founders.push(lot);
            kinds.list.push(kind.clone());
            founders.len() - 1
        });
        lot.hosts.iter().for_each(|&host| kinds.of_host[host] = Some(nth));
    }
    kinds
}

/// Of like-named hosts in one block. Those that are slower or smaller than the rest are a kind of
/// their own only if there are many, and those with other interfaces always are.
fn profiles(site: &Site, hosts: &[usize]) -> Vec<(Kind, Vec<usize>)> {
    let own_kind = |host: usize| {
        let host = &site.hosts[host];
        let mut interfaces: Vec<_> = host.nics.iter().map(|nic| nic.interface.clone()).collect();
        interfaces.dedup();
        Kind { interfaces, rate: host.rate() }
    };
    let interfaces = tally(hosts.iter().flat_map(|&host| own_kind(host).interfaces));
    let mut interfaces: Vec<_> = interfaces
        .into_iter()
        .filter(|(_, count)| 2 * *count as usize >= hosts.len())
        .map(|own| own.0)
        .collect();
    interfaces.sort_by(|a, b| natural_order(a).cmp(&natural_order(b)));
    let common = Kind {
        interfaces,
        rate: usual(hosts.iter().map(|&host| site.hosts[host].rate())).flatten(),
    };

    let mut exact = IndexMap::<Kind, Vec<usize>>::new();
    hosts.iter().for_each(|&host| exact.entry(own_kind(host)).or_default().push(host));
    let mut profiles = IndexMap::<Kind, Vec<usize>>::new();
    for (kind, own) in exact {
        let shared = kind.interfaces.iter().filter(|name| common.interfaces.contains(name)).count();
        let is_many = own.len() > 2 && 4 * own.len() > hosts.len();
        let is_unlike = kind.rate != common.rate
            || 2 * shared <= common.interfaces.len()
            || shared < kind.interfaces.len();
        let stands_apart = shared == 0 || kind.rate > common.rate || is_many && is_unlike;
        profiles.entry(if stands_apart { kind } else { common.clone() }).or_default().extend(own);
    }
    Vec::from_iter(profiles)
}
