//! Kinds of hosts: the interfaces and the rate that they would have if nothing were broken.
//!
//! Suppose that a block has gpu[01-16] on `mlx5_[0-7]`, of which gpu07 lacks `mlx5_3`, and login1 on
//! `mlx5_0`. Hosts are first compared with those of a like name in their block, so gpu07 is of the
//! kind of the other 15, and login1 of its own. Then the kinds of all blocks are compared, so that a
//! block with a dead leaf has the kind of the whole ones.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use foldhash::HashMap;
use index_vec::IndexVec;
use indexmap::IndexMap;

use super::blocks::Forest;
use super::facts::Facts;
use super::numbering::family;
use crate::observe::cabling::{HostId, Network};
use crate::units::{Rate, index_type, natural_order, tally, usual};

/// Lesser hosts are damaged ones of another kind if they are so few, and it has so many times as many.
const FEW_HOSTS: usize = 4;
const FEW_FACTOR: usize = 20;
/// Within a block, they are a kind if they are more than so many, and more than one in so many.
const MANY_HOSTS: usize = 2;
const MANY_SHARE: usize = 4;

index_type!(KindId);

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Kind {
    pub interfaces: Vec<String>,
    pub rate: Option<Rate>,
}

pub struct Kinds {
    pub list: IndexVec<KindId, Kind>,
    /// Without those that are on no leaf.
    pub of_host: HashMap<HostId, KindId>,
}

/// The hosts that look alike, before any is taken for a damaged one of another kind.
#[derive(Default)]
struct Lookalikes {
    hosts: Vec<HostId>,
    families: BTreeSet<String>,
    /// Whether any is in a block that has all its leaves.
    is_in_whole_block: bool,
}

pub fn sort_hosts(network: &Network, facts: &Facts, forest: &Forest) -> Kinds {
    let leaf_blocks = || forest.blocks.iter().filter(|block| block.level == 0);
    let most_leaves = leaf_blocks().map(|block| block.switches.len()).max().unwrap_or(0);
    let mut lookalikes = IndexMap::<Kind, Lookalikes>::new();
    for block in leaf_blocks() {
        for (family, hosts) in by_family(network, facts, &block.hosts) {
            for (kind, hosts) in within_block(network, facts, &hosts) {
                let alike = lookalikes.entry(kind).or_default();
                alike.is_in_whole_block |= block.switches.len() == most_leaves;
                alike.hosts.extend(hosts);
                alike.families.insert(family.clone());
            }
        }
    }
    lookalikes
        .sort_by_cached_key(|kind, alike| Reverse((kind.interfaces.len(), alike.hosts.len())));
    let mut founders = IndexVec::<KindId, (&Kind, &Lookalikes)>::new();
    let mut of_host = HashMap::default();
    for candidate in &lookalikes {
        let whole = founders.position(|&founder| is_damaged(candidate, founder));
        let kind = whole.unwrap_or_else(|| founders.push(candidate));
        of_host.extend(candidate.1.hosts.iter().map(|&host| (host, kind)));
    }
    Kinds { list: founders.into_iter().map(|(kind, _)| kind.clone()).collect(), of_host }
}

/// If no two hosts of a block have a like name, their names say nothing.
fn by_family(network: &Network, facts: &Facts, hosts: &[HostId]) -> IndexMap<String, Vec<HostId>> {
    let mut families = IndexMap::<_, Vec<_>>::new();
    for &host in hosts {
        families.entry(family(&network[host].name)).or_default().push(host);
    }
    if hosts.len() > 1 && families.len() == hosts.len() || !facts.has_host_names {
        return IndexMap::from([(String::new(), hosts.to_vec())]);
    }
    families
}

fn is_damaged((kind, alike): (&Kind, &Lookalikes), (whole, theirs): (&Kind, &Lookalikes)) -> bool {
    let are_few =
        FEW_FACTOR * alike.hosts.len() <= theirs.hosts.len() && alike.hosts.len() <= FEW_HOSTS;
    let lacks_leaves = !alike.is_in_whole_block
        && 2 * kind.interfaces.len() > whole.interfaces.len()
        && kind.rate == whole.rate;
    kind.rate <= whole.rate
        && kind.interfaces.iter().all(|name| whole.interfaces.contains(name))
        && !alike.families.is_disjoint(&theirs.families)
        && (are_few || lacks_leaves)
}

/// Of like-named hosts in one block. Those that are slower or smaller than the rest are a kind of
/// their own only if there are many, and those with other interfaces always are.
fn within_block(network: &Network, facts: &Facts, hosts: &[HostId]) -> IndexMap<Kind, Vec<HostId>> {
    let mut as_seen = IndexMap::<Kind, Vec<HostId>>::new();
    for &host in hosts {
        let nics = || network[host].nics.iter().copied();
        let mut interfaces: Vec<_> = nics().map(|nic| facts.interfaces[nic].clone()).collect();
        interfaces.dedup();
        let rate = nics().filter_map(|nic| network.rate_of(nic)).max();
        as_seen.entry(Kind { interfaces, rate }).or_default().push(host);
    }
    let of_each_host = || as_seen.iter().flat_map(|(kind, hosts)| hosts.iter().map(move |_| kind));
    let interfaces = tally(of_each_host().flat_map(|kind| &kind.interfaces));
    let of_most = interfaces.into_iter().filter(|&(_, count)| 2 * count as usize >= hosts.len());
    let rate = usual(of_each_host().map(|kind| kind.rate)).flatten();
    let common = Kind { interfaces: of_most.map(|(name, _)| name.clone()).collect(), rate };

    let mut kinds = IndexMap::<Kind, Vec<HostId>>::new();
    for (kind, alike) in as_seen {
        let shared = kind.interfaces.iter().filter(|name| common.interfaces.contains(name)).count();
        let are_many = alike.len() > MANY_HOSTS && MANY_SHARE * alike.len() > hosts.len();
        let is_unlike = kind.rate != common.rate
            || 2 * shared <= common.interfaces.len()
            || shared < kind.interfaces.len();
        let stands_apart = shared == 0 || kind.rate > common.rate || are_many && is_unlike;
        let mut kind = if stands_apart { kind } else { common.clone() };
        kind.interfaces.sort_by(|a, b| natural_order(a).cmp(&natural_order(b)));
        kinds.entry(kind).or_default().extend(alike);
    }
    kinds
}
