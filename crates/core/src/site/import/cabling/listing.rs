//! Cables one by one, for those that follow no rule.
//!
//! Devices with the same cables share a line, so three storage hosts on one leaf are
//! `link "oss[1-3]" "leaf1" interfaces="mlx5_0"`. A cable is declared at the rate that it has, unless
//! others show that it is slow:
//!
//! - a parallel cable is faster;
//! - most hosts of a like name have that interface faster;
//! - on InfiniBand, both its switches have most cables so much faster that it must have lost lanes.

use std::collections::BTreeMap;

use foldhash::HashMap;
use index_vec::{Idx, IndexVec};
use indexmap::{IndexMap, IndexSet};

use super::draft::{Cables, Graph, Link, Listing, NicSet};
use super::facts::Facts;
use super::levels;
use super::numbering::family;
use super::parts::Part;
use crate::limits;
use crate::observe::cabling::{CableId, End, Network, NicId, SwitchId, Tool};
use crate::units::{Rate, is_plain_name, natural_order, tally, usual};

/// A link that trains at 1x has this share of its rate.
const LOST_LANES_FACTOR: u32 = 4;

/// The cables of a switch, by the level and the id of the switch at their far end.
type Bundles = BTreeMap<(usize, SwitchId), Vec<CableId>>;

pub struct Lister<'a> {
    pub network: &'a Network,
    pub facts: &'a Facts,
    /// What the draft calls each switch.
    pub names: IndexVec<SwitchId, String>,
    levels: IndexVec<SwitchId, usize>,
}

impl<'a> Lister<'a> {
    pub fn new(network: &'a Network, facts: &'a Facts) -> Self {
        let mut names = IndexVec::new();
        for (id, switch) in network.switches.iter_enumerated() {
            names.push(match facts.name_for(switch) {
                // In a graph, digits alone are the number of an endpoint.
                Some(name) if name.contains(char::is_alphabetic) => name.to_owned(),
                Some(name) => format!("switch-{name}"),
                None => format!("unnamed-switch{}", id.index()),
            });
        }
        let levels = levels::above(network, &levels::leaves(network));
        let levels =
            levels.into_iter().map(|level| level.unwrap_or(0).min(limits::TIERS - 1)).collect();
        Self { network, facts, names, levels }
    }

    pub fn graph(&self, part: &Part) -> Graph {
        let mut tiers = BTreeMap::<usize, Vec<SwitchId>>::new();
        for &switch in &part.switches {
            tiers.entry(self.levels[switch]).or_default().push(switch);
        }
        let named = |mut switches: Vec<SwitchId>| {
            switches.sort_unstable();
            switches.into_iter().map(|switch| self.names[switch].clone()).collect()
        };
        let is_infiniband =
            part.cables.iter().all(|&cable| self.network[cable].tool == Tool::Infiniband);
        let tiers = tiers.into_values().map(named).collect();
        Graph { tiers, listing: self.list(&part.cables), is_infiniband }
    }

    pub fn list(&self, cables: &[CableId]) -> Listing {
        let network = self.network;
        let mut nics_of = HashMap::<&str, Vec<NicId>>::default();
        let mut trunks = BTreeMap::<_, Bundles>::new();
        for &cable in cables {
            match network[cable].ends {
                [End::Switch(a, _), End::Switch(b, _)] => {
                    let mut ends = [a, b].map(|switch| (self.levels[switch], switch));
                    ends.sort_unstable();
                    trunks.entry(ends[0]).or_default().entry(ends[1]).or_default().push(cable);
                }
                [End::Nic(nic), End::Switch(..)] => {
                    let name =
                        network[nic].host.map_or(&network[nic].id, |host| &network[host].name);
                    if is_plain_name(name) {
                        nics_of.entry(name).or_default().push(nic);
                    }
                }
                _ => {}
            }
        }
        let mut hosts = Vec::from_iter(nics_of);
        hosts.sort_by_cached_key(|&(name, _)| natural_order(name));
        let mut listing = self.list_hosts(hosts);
        for ((_, from), bundles) in trunks {
            for link in self.links_from(from, bundles) {
                listing.links.entry(link).or_default().push(self.names[from].clone());
            }
        }
        listing
    }

    fn list_hosts(&self, hosts: Vec<(&str, Vec<NicId>)>) -> Listing {
        let network = self.network;
        let mut rates_alike = HashMap::<_, Vec<Rate>>::default();
        for (name, nics) in &hosts {
            for &nic in nics {
                let kind = (family(name), &network[nic].interface);
                rates_alike.entry(kind).or_default().extend(network.rate_of(nic));
            }
        }
        let of_most = |rates: Vec<Rate>| {
            let mut counts = tally(&rates).into_iter();
            counts.find(|&(_, count)| 2 * count as usize > rates.len()).map(|(&rate, _)| rate)
        };
        let rates_alike: HashMap<_, _> =
            rates_alike.into_iter().map(|(kind, rates)| (kind, of_most(rates))).collect();

        let mut listing = Listing::default();
        for (name, mut nics) in hosts {
            nics.sort_by_cached_key(|&nic| (network[nic].interface.order(), network[nic].switch));
            let mut interfaces: Vec<_> =
                nics.iter().map(|&nic| network[nic].interface.as_declared()).collect();
            let is_writable = |name: &String| is_plain_name(name) && !name.starts_with('/');
            if !interfaces.iter().all(is_writable)
                || IndexSet::<_>::from_iter(&interfaces).len() < interfaces.len()
            {
                interfaces = (1..=nics.len()).map(|number| format!("port{number}")).collect();
            }
            let declared_rate = |nic: NicId| {
                let of_others = rates_alike[&(family(name), &network[nic].interface)];
                let rate = network.rate_of(nic);
                if network[nic].host.is_some() { rate.max(of_others) } else { rate }
            };
            let rate = nics.iter().filter_map(|&nic| declared_rate(nic)).max();
            let mut bundles = IndexMap::<_, Vec<String>>::new();
            for (&nic, interface) in nics.iter().zip(&interfaces) {
                let speed = declared_rate(nic).or(rate);
                bundles.entry((network[nic].switch, speed)).or_default().push(interface.clone());
            }
            for ((switch, speed), interfaces) in bundles {
                let to = Vec::from_iter(switch.map(|switch| self.names[switch].clone()));
                let link = Link { to, cables: Cables::At(interfaces), speed };
                listing.links.entry(link).or_default().push(name.to_owned());
            }
            listing.hosts.push((name.to_owned(), NicSet { interfaces, ports: 1, rate }));
        }
        listing
    }

    fn links_from(&self, from: SwitchId, bundles: Bundles) -> impl Iterator<Item = Link> {
        let usual_rate = |switch: SwitchId| {
            usual(self.network[switch].trunks.iter().filter_map(|trunk| trunk.rate))
        };
        let at_start = usual_rate(from);
        let mut alike = IndexMap::<_, Vec<String>>::new();
        for ((_, far), cables) in bundles {
            let mut speed = cables.iter().filter_map(|&cable| self.network[cable].rate).max();
            let has_lost_lanes = |usual: Option<Rate>| {
                speed.is_some_and(|speed| Some(speed.times(LOST_LANES_FACTOR)) <= usual)
            };
            if self.network[cables[0]].tool == Tool::Infiniband
                && has_lost_lanes(at_start)
                && has_lost_lanes(usual_rate(far))
            {
                speed = at_start.min(usual_rate(far));
            }
            let count = cables.len() as u32;
            if far == from {
                alike.entry((Cables::Loops(count), speed)).or_default();
            } else {
                let to = alike.entry((Cables::Parallel(count), speed)).or_default();
                to.push(self.names[far].clone());
            }
        }
        alike.into_iter().map(|((cables, speed), to)| Link { to, cables, speed })
    }
}
