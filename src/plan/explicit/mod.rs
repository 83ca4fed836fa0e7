//! Explicit graphs: any wiring of endpoints and named switches.

mod wiring;

use std::collections::VecDeque;
use std::sync::OnceLock;

use super::hierarchy::{Grouping, Hierarchy, group_by_distance};
use super::{
    Endpoint, Fabric, Link, Load, Members, NodeId, Port, Site, Switch, Tier, graph, tally, too_fast,
};
use crate::diagnostic::{Diagnostic, Span};
use crate::model;

/// The diameter takes a search from every endpoint, so it is found only up to this much work.
const DIAMETER_STEPS: usize = 200_000_000;

pub struct Explicit {
    switches: Vec<Switch>,
    links: Vec<Link>,
    tiers: Vec<Tier>,
    neighbours: Vec<Vec<u32>>,
    endpoints: u32,
    first_id: u32,
    forwards: bool,
    diameter: OnceLock<Option<u32>>,
}

pub fn plan(rules: &model::Graph, mut site: Site) -> Option<Explicit> {
    let switches = site.sink.accept(wiring::switches(rules, &site))?;
    let mut links = wiring::links(rules, &switches, &mut site)?;
    let (members, first_id) = (site.members, site.members.first_switch());
    site.sink.accept(graph::check_size(
        0,
        links.iter().map(|link| u128::from(link.cables)).sum(),
        site.span,
    ))?;

    let mut tiers: Vec<Tier> = rules
        .switches
        .iter()
        .map(|line| Tier {
            switches: line.names.len().into(),
            model: line.model.clone(),
            ..Tier::new(&line.tier, line.span)
        })
        .collect();
    let forwards = links.iter().any(|link| link.to.0 < first_id);
    tiers.extend(forwards.then(|| Tier::new("direct", site.span)));

    // Lanes count a switch's ports, or the ports of a whole host.
    let mut neighbours = vec![Vec::new(); first_id as usize + switches.len()];
    let (mut lanes, mut fastest) =
        (vec![0; neighbours.len()], vec![crate::units::Rate(1); neighbours.len()]);
    for link in &mut links {
        for (end, lane, other) in
            [(link.from, &mut link.from_lane, link.to), (link.to, &mut link.to_lane, link.from)]
        {
            let device = end.index()
                - if end.0 < first_id { members.endpoint(end).local as usize } else { 0 };
            (*lane, fastest[device]) = (lanes[device], link.rate.max(fastest[device]));
            lanes[device] += link.cables;
            neighbours[end.index()].push(other.0);
        }
        tally(
            &mut tiers[site.classes[link.class.0 as usize].tier?].cables,
            link.rate,
            link.cables.into(),
        );
    }
    let line_with =
        |rate| rules.links.iter().find(|line| line.speed.value == rate).map(|line| line.speed);
    for (id, switch) in (first_id as usize..).zip(&switches) {
        let tier = &mut tiers[switch.tier];
        let (most, speed) =
            tier.loads.first().map_or((0, None), |load| (load.links, Some(load.speed)));
        let speed =
            speed.filter(|speed| speed.value >= fastest[id]).or_else(|| line_with(fastest[id]));
        tier.loads = Vec::from_iter(speed.map(|speed| Load {
            role: "links",
            links: most.max(lanes[id].into()),
            speed,
        }));
    }
    site.sink.accept(check_nics(members, &lanes, &|node| line_with(fastest[node]), site.span))?;
    let endpoints = members.endpoints;
    Some(Explicit {
        switches,
        links,
        tiers,
        neighbours,
        endpoints,
        first_id,
        forwards,
        diameter: OnceLock::new(),
    })
}

type FastestLink<'a> = &'a dyn Fn(usize) -> Option<crate::diagnostic::Spanned<crate::units::Rate>>;

/// Where a system declares NICs, its links must fit them.
fn check_nics(
    members: &Members,
    lanes: &[u32],
    fastest: FastestLink,
    fabric: Span,
) -> Result<(), Diagnostic> {
    for (run, nics) in members.active_runs().filter_map(|run| Some((run, run.nics()?))) {
        for host in 0..run.count() {
            let first = (run.first_endpoint + host * run.system().endpoints()) as usize;
            let (needed, available) = (lanes[first], nics.count.value * nics.ports.value);
            if let Some((link, port)) =
                fastest(first).zip(nics.speed).filter(|(link, port)| link.value > port.value)
            {
                return Err(too_fast(link, port, "the NIC"));
            }
            if needed > available {
                let message = format!(
                    "{} has {needed} links, but its NICs have {available} ports",
                    run.host_name(host)
                );
                return Err(Diagnostic::error("capacity::ports", message)
                    .at(fabric)
                    .label(nics.span, format!("{} x {} ports", nics.count.value, nics.ports.value))
                    .number("needed", needed)
                    .number("available", available)
                    .help("remove links, or add NICs"));
            }
        }
    }
    Ok(())
}

impl Explicit {
    fn links_from(&self, node: NodeId, out: &mut Vec<Link>) {
        let rest = &self.links[self.links.partition_point(|link| link.from < node)..];
        out.extend(rest.iter().take_while(|link| link.from == node));
    }

    /// For each node, its distance from the nearest source and that source's label.
    fn search(&self, sources: impl Iterator<Item = (u32, u32)>) -> Vec<Option<(u32, u32)>> {
        let mut found = vec![None; self.neighbours.len()];
        let mut open: VecDeque<_> = sources.map(|(node, label)| (node, 0, label)).collect();
        open.iter().for_each(|&(node, _, label)| found[node as usize] = Some((0, label)));
        while let Some((node, distance, label)) = open.pop_front() {
            for &next in &self.neighbours[node as usize] {
                if found[next as usize].is_none() {
                    found[next as usize] = Some((distance + 1, label));
                    open.extend((self.forwards || next >= self.endpoints).then_some((
                        next,
                        distance + 1,
                        label,
                    )));
                }
            }
        }
        found
    }
}

impl Fabric for Explicit {
    fn kind(&self) -> &'static str {
        "graph"
    }

    fn tiers(&self) -> &[Tier] {
        &self.tiers
    }

    fn switch(&self, index: u32) -> Switch {
        self.switches[index as usize].clone()
    }

    fn endpoint_links(&self, endpoint: &Endpoint, out: &mut Vec<Link>) {
        self.links_from(endpoint.node, out);
    }

    fn switch_links(&self, index: u32, out: &mut Vec<Link>) {
        self.links_from(NodeId(self.first_id + index), out);
    }

    fn port(&self, switch: u32, lane: u32) -> Port {
        let tier = &self.tiers[self.switches[switch as usize].tier];
        Port::of_lane(tier.model.as_deref(), tier.loads[0].speed.value, 0, lane)
    }

    fn endpoints_forward(&self) -> bool {
        self.forwards
    }

    fn is_irregular(&self) -> bool {
        true
    }

    fn diameter(&self) -> Option<u32> {
        let endpoints = self.endpoints as usize;
        let farthest = |source| {
            let found = self.search(std::iter::once((source, 0)));
            found[..endpoints].iter().try_fold(0, |most, found| Some(found.as_ref()?.0.max(most)))
        };
        let is_small = endpoints * (self.neighbours.len() + 2 * self.links.len()) <= DIAMETER_STEPS;
        let diameter =
            || (0..self.endpoints).try_fold(0, |most, source| Some(farthest(source)?.max(most)));
        *self.diameter.get_or_init(|| is_small.then(diameter).flatten())
    }

    /// Groups hosts by the links between them. One search from all the hosts at once finds each
    /// host's nearest neighbours, which is all that the grouping needs.
    fn hierarchy(&self, hosts: &[Endpoint]) -> Hierarchy {
        let host_of = |node| hosts.partition_point(|host| host.node.0 <= node) as u32 - 1;
        let nearest = self.search((0..self.endpoints).map(|node| (node, host_of(node))));
        let pairs = self.links.iter().filter_map(|link| {
            let ((near, a), (far, b)) = (nearest[link.from.index()]?, nearest[link.to.index()]?);
            Some((near + 1 + far, a, b))
        });
        let level = |(links, of_host): (u32, Vec<u32>)| {
            let inside = |found: &Option<(u32, u32)>| {
                found.filter(|f| 2 * f.0 <= links).map(|f| of_host[f.1 as usize])
            };
            let of_switch = nearest[self.first_id as usize..].iter().map(inside).collect();
            Grouping { name: format!("within-{links}"), of_host, of_switch }
        };
        Hierarchy {
            levels: group_by_distance(hosts.len(), pairs.collect())
                .into_iter()
                .map(level)
                .collect(),
            routes: Vec::new(),
            omissions: vec![
                "a host joins a group if it is near any member, so others may be farther"
                    .to_owned(),
            ],
        }
    }
}
