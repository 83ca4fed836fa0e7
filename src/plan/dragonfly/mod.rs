//! Dragonflies: groups of fully meshed switches, with global links between every two groups.
//!
//! Host ports and global links are both dealt round a group's switches, so the NICs of a host and
//! the parallel links of a pair of groups land on different switches.

mod global;
mod groups;

use self::global::GlobalLinks;
use self::groups::{Group, Stretch};
use super::hierarchy::{Grouping, Hierarchy};
use super::nics::HostNics;
use super::{
    Advice, ClassId, Endpoint, Fabric, Link, Load, Members, NodeId, Port, Site, Switch, Tier, tally,
};
use crate::diagnostic::{Diagnostic, Spanned, words};
use crate::model::{self, Role};
use crate::units::{Oversubscription, Rate};

const EDGE: usize = 0;
const LOCAL: usize = 1;
const GLOBAL: usize = 2;
/// A lane holds its tier above this many bits.
const LANE_BITS: u32 = 29;

pub struct Dragonfly {
    name: String,
    rules: model::Dragonfly,
    groups: Vec<Group>,
    nics: Vec<HostNics>,
    stretches: Vec<Vec<Stretch>>,
    global: GlobalLinks,
    host_speed: Spanned<Rate>,
    speed: Spanned<Rate>,
    tiers: Vec<Tier>,
    classes: [ClassId; 3],
    first_id: u32,
}

pub fn plan(rules: &model::Dragonfly, mut site: Site) -> Result<Dragonfly, Diagnostic> {
    let members = site.members;
    let nics: Vec<_> =
        members.runs.iter().map(|run| HostNics::of(run, None)).collect::<Result<_, _>>()?;
    let (groups, stretches) = groups::fill(rules, members, &nics)?;
    let listed =
        rules.groups.iter().map(|line| Some(u64::from(line.count) * u64::from(line.hosts?.value)));
    let hosts: u64 = members.runs.iter().map(|run| u64::from(run.count())).sum();
    if let Some(listed) = listed.sum::<Option<u64>>().filter(|&listed| listed > hosts) {
        let warning = Diagnostic::warning(
            "design::unfilled",
            format!("the groups list {listed} hosts, but there are {hosts}"),
        );
        site.sink.report(
            warning
                .at(site.span)
                .labels(members.size_labels())
                .help("mend a count, or keep the places with `slots`"),
        );
    }
    let global = GlobalLinks::plan(rules, &groups, &site)?;
    let host_speed = nics
        .iter()
        .map(|nics| nics.speed)
        .max_by_key(|speed| speed.value)
        .expect("a host has NICs");
    let mut dragonfly = Dragonfly {
        name: site.name.to_owned(),
        rules: rules.clone(),
        speed: rules.speed.unwrap_or(host_speed),
        tiers: ["edge", "local", "global"].map(|name| Tier::new(name, site.span)).into(),
        classes: [(EDGE, rules.quality), (LOCAL, rules.quality), (GLOBAL, rules.global_quality)]
            .map(|(tier, quality)| site.add_class(tier, quality)),
        first_id: members.first_switch(),
        groups,
        nics,
        stretches,
        global,
        host_speed,
    };
    dragonfly.describe(members);
    Ok(dragonfly)
}

impl Dragonfly {
    /// What the fullest switch of a group carries, by tier.
    fn loads(&self, group: &Group) -> [Load; 3] {
        let local = u64::from(group.switches - 1) * u64::from(self.rules.local_links);
        let global = self.global.per_group().div_ceil(group.switches).into();
        [
            Load { role: "down", links: self.rules.down.value.into(), speed: self.host_speed },
            Load { role: "local", links: local, speed: self.speed },
            Load { role: "global", links: global, speed: self.speed },
        ]
    }

    fn describe(&mut self, members: &Members) {
        let model = self.rules.switch.clone();
        let with_loads = |group| Tier {
            model: model.clone(),
            loads: self.loads(group).into(),
            ..self.tiers[EDGE].clone()
        };
        let mut host = self
            .groups
            .iter()
            .map(with_loads)
            .max_by_key(Tier::ports_used)
            .expect("there is a group");
        host.switches = self.groups.iter().map(|group| u64::from(group.switches)).sum();
        host.blocks = Some(self.groups.len() as u64);
        let widest = self.groups.iter().map(|group| group.switches).max().unwrap_or(0);
        let injection = self.host_speed.value.times(self.rules.down.value).times(widest);
        let global = self.speed.value.times(self.global.per_group());
        host.oversubscription =
            (global.0 > 0).then(|| Oversubscription(injection.number() / global.number()));
        for (run, nics) in
            members.runs.iter().zip(&self.nics).filter(|(run, _)| run.is(Role::Active))
        {
            tally(
                &mut host.cables,
                nics.speed.value,
                u64::from(run.count()) * u64::from(nics.total_ports()),
            );
        }
        let local = self
            .groups
            .iter()
            .map(|group| u64::from(group.switches) * self.loads(group)[LOCAL].links / 2)
            .sum();
        let global = u64::from(self.global.per_group()) * self.groups.len() as u64 / 2;
        self.tiers[EDGE] = host;
        tally(&mut self.tiers[LOCAL].cables, self.speed.value, local);
        tally(&mut self.tiers[GLOBAL].cables, self.speed.value, global);
    }

    fn group_of(&self, switch: u32) -> usize {
        self.groups.partition_point(|group| group.first_switch <= switch) - 1
    }

    fn stretch(&self, endpoint: &Endpoint) -> Stretch {
        let stretches = &self.stretches[endpoint.run];
        stretches[stretches.partition_point(|stretch| stretch.first_host <= endpoint.host) - 1]
    }

    /// The switch and lane of a group's `nth` link of a tier.
    fn deal(&self, group: &Group, tier: usize, nth: u32) -> (NodeId, u32) {
        (
            NodeId(self.first_id + group.first_switch + nth % group.switches),
            lane(tier, nth / group.switches),
        )
    }
}

fn lane(tier: usize, nth: u32) -> u32 {
    (tier as u32) << LANE_BITS | nth
}

impl Fabric for Dragonfly {
    fn kind(&self) -> &'static str {
        "dragonfly"
    }

    fn tiers(&self) -> &[Tier] {
        &self.tiers
    }

    fn switch(&self, switch: u32) -> Switch {
        let group = self.group_of(switch);
        let index = switch - self.groups[group].first_switch;
        let name = format!("{}-g{group}-{index}", self.name);
        Switch { name, tier: EDGE, plane: 0, block: group as u32, index, rail: None }
    }

    fn endpoint_links(&self, endpoint: &Endpoint, out: &mut Vec<Link>) {
        let (nics, stretch) = (&self.nics[endpoint.run], self.stretch(endpoint));
        let first = stretch.first_port + (endpoint.host - stretch.first_host) * nics.total_ports();
        for port in nics.ports_of(endpoint.local) {
            let to = self.deal(&self.groups[stretch.group as usize], EDGE, first + port);
            let link =
                Link::new((endpoint.node, port), to, 1, self.classes[EDGE], nics.speed.value);
            out.push(nics.share(link, endpoint.local));
        }
    }

    fn endpoints_in_step(&self, endpoint: &Endpoint, per_host: u32) -> Option<(u32, u32)> {
        // One round of the deal, up to the end of the group.
        let (ports, stretch) = (self.nics[endpoint.run].total_ports(), self.stretch(endpoint));
        let (group, first) = (
            &self.groups[stretch.group as usize],
            stretch.first_port + (endpoint.host - stretch.first_host) * ports,
        );
        let left = (group.switches - first % group.switches).min(group.ports - first);
        (endpoint.local == 0).then_some((per_host, left / ports))
    }

    fn switch_links(&self, switch: u32, out: &mut Vec<Link>) {
        let (here, node) = (self.group_of(switch), NodeId(self.first_id + switch));
        let (group, cables, rate) = (&self.groups[here], self.rules.local_links, self.speed.value);
        let index = switch - group.first_switch;
        out.extend((index + 1..group.switches).map(|peer| {
            let to = (NodeId(node.0 - index + peer), lane(LOCAL, index * cables));
            Link::new(
                (node, lane(LOCAL, (peer - 1) * cables)),
                to,
                cables,
                self.classes[LOCAL],
                rate,
            )
        }));
        let (class, ahead) = (self.classes[GLOBAL], &self.groups[here..]);
        let dealt = (index..self.global.per_group()).step_by(group.switches as usize);
        // The lower group lists the link.
        let skipped = self.global.past(ahead.len() as u32);
        for (round, nth) in (0..).zip(dealt).filter(|(_, nth)| !skipped.contains(nth)) {
            let (distance, theirs) = self.global.far_end(nth);
            if let Some(peer) = ahead.get(distance as usize) {
                let (from, to) = ((node, lane(GLOBAL, round)), self.deal(peer, GLOBAL, theirs));
                out.push(Link::new(from, to, 1, class, rate));
            }
        }
    }

    fn port(&self, switch: u32, lane: u32) -> Port {
        let (loads, tier) =
            (self.loads(&self.groups[self.group_of(switch)]), (lane >> LANE_BITS) as usize);
        let first: u64 = loads[..tier].iter().map(|load| self.tiers[EDGE].ports_of(load)).sum();
        Port::of_lane(
            self.rules.switch.as_deref(),
            loads[tier].speed.value,
            first as u32,
            lane % (1 << LANE_BITS),
        )
    }

    fn proven_pieces(&self) -> Option<u32> {
        Some(1)
    }

    fn bisection(&self) -> Option<Rate> {
        let (groups, first) = (self.groups.len() as u64, u64::from(self.groups[0].switches));
        let halves = |n: u64| n / 2 * n.div_ceil(2);
        let across = match groups {
            1 => halves(first) * u64::from(self.rules.local_links),
            _ => halves(groups) * u64::from(self.global.per_pair),
        };
        let injection = Rate(self.tiers[EDGE].total_rate().0 / 2);
        Some(if across == 0 { injection } else { self.speed.value.times(across).min(injection) })
    }

    fn diameter(&self) -> Option<u32> {
        let local = u32::from(self.groups.iter().any(|group| group.switches > 1));
        // Where every switch has a link to every other group, a route needs no first local link.
        let first_local =
            u32::from(self.groups.iter().any(|group| group.switches > self.global.per_pair));
        Some(2 + local + if self.groups.len() > 1 { 1 + first_local } else { 0 })
    }

    fn capacity(&self, members: &Members) -> Option<u64> {
        self.rules.count.filter(|_| self.rules.groups.is_empty())?;
        let (each, down) =
            (u64::from(self.nics.last()?.total_ports()), u64::from(self.rules.down.value));
        let open = &self.groups[self.stretches.last()?.last()?.group as usize..];
        let free = open
            .iter()
            .map(|group| (u64::from(group.switches) * down - u64::from(group.ports)) / each);
        Some(u64::from(members.hosts) + free.sum::<u64>())
    }

    fn advise_on_ports(&self, _: usize, _: &Members) -> Advice {
        let tier = &self.tiers[EDGE];
        let ports = tier.model.as_ref().map_or(0, |model| model.ports.value.into());
        let left = u64::saturating_sub(
            ports,
            tier.ports_of(&tier.loads[EDGE]) + tier.ports_of(&tier.loads[LOCAL]),
        );
        let (peers, links) = (self.groups.len() - 1, self.global.per_pair);
        let labels = self
            .rules
            .global_links
            .map(|stated| (stated.span, format!("{links} to each of {peers} groups")));
        let help = format!(
            "host and local links leave {} for global links; lower `global-links=`, `down=` or `switches=`",
            words::count(left, "port")
        );
        Advice { labels: Vec::from_iter(labels), help }
    }

    fn hierarchy(&self, hosts: &[Endpoint]) -> Hierarchy {
        let of_switch =
            (0..self.tiers[EDGE].switches as u32).map(|switch| Some(self.group_of(switch) as u32));
        let of_host = hosts.iter().map(|host| self.stretch(host).group).collect();
        Hierarchy {
            levels: vec![Grouping {
                name: "group".to_owned(),
                of_host,
                of_switch: of_switch.collect(),
            }],
            routes: vec![vec![EDGE, LOCAL, GLOBAL, LOCAL, EDGE], vec![EDGE, LOCAL, EDGE]],
            omissions: vec![
                "a group's switches count as one, so hosts that share a switch are no nearer"
                    .to_owned(),
            ],
        }
    }
}
