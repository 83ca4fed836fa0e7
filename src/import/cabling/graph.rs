//! An explicit graph of a network that follows no rule.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use petgraph::unionfind::UnionFind;

use super::blocks::Forest;
use super::draft::{Graph, Link, Seats, Shape, System};
use super::site::Site;
use crate::units::{Rate, usual};

/// What makes switches one piece.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum JoinedBy {
    /// Hosts as well, as on rails that no spine joins.
    Hosts,
    Switches,
}

/// Of the connected piece with the most hosts, since a fabric must join all that it has.
pub fn list(site: &Site, forest: &Forest, joined_by: JoinedBy) -> Shape {
    let mut pieces = UnionFind::<usize>::new(site.switches.len());
    for (nth, switch) in site.switches.iter().enumerate() {
        switch.trunks.iter().for_each(|trunk| _ = pieces.union(nth, trunk.far));
    }
    for host in site.hosts.iter().filter(|_| joined_by == JoinedBy::Hosts) {
        host.nics.iter().for_each(|nic| _ = pieces.union(host.nics[0].switch, nic.switch));
    }
    let piece = usual(site.hosts.iter().map(|host| pieces.find(host.nics[0].switch)));
    let is_kept = |switch: usize| Some(pieces.find(switch)) == piece;

    let level = |switch: usize| forest.levels[switch].unwrap_or(0).min(crate::limits::TIERS - 1);
    let mut order: Vec<usize> =
        (0..site.switches.len()).filter(|&switch| is_kept(switch)).collect();
    order.sort_by_key(|&switch| level(switch));
    let name = |switch: usize| {
        let own = &site.switches[switch];
        site.name_for(own.device, own.shares_name)
            .map_or(format!("unnamed-switch{switch}"), str::to_owned)
    };
    let tiers = order
        .chunk_by(|&a, &b| level(a) == level(b))
        .map(|tier| tier.iter().map(|&switch| name(switch)).collect());
    let rank = |switch: usize| (level(switch), switch);

    let (mut seats, mut links) = (Vec::new(), Links::default());
    for host in site.hosts.iter().filter(|host| is_kept(host.nics[0].switch)) {
        // A graph gives a host's ports to its links in the order of the switches.
        let mut nics = Vec::from_iter(host.nics.iter().filter(|nic| is_kept(nic.switch)));
        nics.sort_by_key(|nic| rank(nic.switch));
        let system = System {
            interfaces: nics.iter().map(|nic| nic.interface.clone()).collect(),
            ports: 1,
            rate: host.rate(),
        };
        match seats.last_mut() {
            Some(Seats::Hosts(known, names)) if *known == system => names.push(host.name.clone()),
            _ => seats.push(Seats::Hosts(system, vec![host.name.clone()])),
        }
        links.add(
            &host.name,
            nics.iter().map(|nic| (rank(nic.switch), nic.rate.or(host.rate()))),
            name,
        );
    }
    for &switch in &order {
        let onward =
            site.switches[switch].trunks.iter().filter(|trunk| rank(trunk.far) > rank(switch));
        links.add(&name(switch), onward.map(|trunk| (rank(trunk.far), trunk.rate)), name);
    }
    Shape::Graph(Graph { seats, tiers: tiers.collect(), links: links.into_lines() })
}

/// Devices with the same links share a line.
#[derive(Default)]
pub struct Links(IndexMap<(Vec<String>, u32, Option<Rate>), Vec<String>>);

impl Links {
    /// `cables` has the rank and the number of the switch that each leads to. Parallel ones are
    /// declared at the fastest of their rates.
    pub fn add(
        &mut self,
        from: &str,
        cables: impl Iterator<Item = ((usize, usize), Option<Rate>)>,
        name: impl Fn(usize) -> String,
    ) {
        let mut bundles = BTreeMap::<_, (u32, Option<Rate>)>::new();
        for (far, rate) in cables {
            let bundle = bundles.entry(far).or_default();
            *bundle = (bundle.0 + 1, bundle.1.max(rate));
        }
        let mut alike = IndexMap::<_, Vec<String>>::new();
        bundles
            .into_iter()
            .for_each(|((_, far), bundle)| alike.entry(bundle).or_default().push(name(far)));
        alike.into_iter().for_each(|((count, speed), to)| {
            self.0.entry((to, count, speed)).or_default().push(from.to_owned())
        });
    }

    pub fn into_lines(self) -> Vec<Link> {
        self.0
            .into_iter()
            .map(|((to, count, speed), from)| Link { from, to, count, speed })
            .collect()
    }
}
