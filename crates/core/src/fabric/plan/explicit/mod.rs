//! Explicit graphs: any wiring of endpoints and named switches.

mod ends;
mod lanes;
mod levels;

use std::sync::Arc;

use indexmap::IndexSet;

use super::Site;
use super::host_links::{repeat_for_sharers, starting_at};
use super::ports::{PackedPorts, plain_port};
use crate::diagnostic::{Diagnostic, Sink, Span};
use crate::limits;
use crate::model::{self, HostLine, LinkQuality, Role, System};
use crate::topology::{
    Advice, Arrangement, ClassId, DeviceId, Endpoint, Fabric, Hierarchy, HostGroup, Link,
    LinkClass, Member, Members, Place, Port, Problem, Structure, Switches, Tier, Topology, Wiring,
    check_size,
};
use crate::units::{Hostlist, Rate};

pub struct Explicit {
    /// By tier.
    names: Vec<Hostlist>,
    /// The number of each tier's first switch.
    starts: Vec<u32>,
    /// In the order of the ids that they start at.
    links: Vec<Link>,
    tiers: Vec<Tier>,
    structure: Structure,
    first_switch: DeviceId,
    /// By tier and switch; empty for a tier with the plain layout of ports.
    packed: Vec<Vec<PackedPorts>>,
}

pub fn plan(rules: &model::Graph, mut site: Site) -> Option<Explicit> {
    let sink = site.sink;
    sink.accept(check_listed(site.members.endpoints.into(), "endpoints", site.span))?;
    let mut graph = Explicit::new(site.members);
    for line in &rules.switches {
        let switches = u64::from(graph.switch_count()) + u64::from(line.names.len());
        sink.accept(check_listed(switches, "switches", line.span))?;
        let tier = Tier { model: line.model.clone(), ..Tier::new(&line.tier, line.span) };
        graph.add_tier(tier, line.names.clone());
    }
    let ends::Listed { links, pinned_hosts } = ends::links(rules, &graph, &mut site)?;
    graph.links = links;
    graph.structure.has_loops = rules.links.iter().any(|line| line.is_loop);
    let cables = graph.links.iter().map(|link| u128::from(link.cables)).sum();
    sink.accept(check_size(0, cables, site.span))?;
    graph.structure.endpoints_forward = graph.links.iter().any(|link| link.to < graph.first_switch);
    if graph.structure.endpoints_forward {
        graph.tiers.push(Tier::new("direct", site.span));
    }
    sink.accept(lanes::assign(&mut graph, rules, &pinned_hosts, &site))?;
    levels::measure(&mut graph, sink);
    repeat_for_sharers(&mut graph.links);
    Some(graph)
}

/// An explicit graph is held in memory.
fn check_listed(count: u64, what: &str, span: Span) -> Result<(), Diagnostic> {
    if count <= limits::LISTED.into() {
        return Ok(());
    }
    let message = format!("an explicit graph holds at most {} {what}", limits::LISTED);
    let help = "declare a larger fabric by its rules";
    Err(span.error("limit::size", message).help(help))
}

/// A link between two numbered devices, of which `from` is the lower.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ListedLink {
    pub from: u32,
    pub to: u32,
    pub rate: Rate,
    pub quality: LinkQuality,
}

/// The topology of another tool's list of links, sorted by their ends. Its endpoints come first,
/// each a host of its own, and never forward.
pub fn listed(span: Span, endpoints: u32, switches: u32, links: &[ListedLink]) -> Topology {
    let system = Arc::new(System::bare("endpoint", span));
    let count = span.holding(endpoints);
    let line =
        HostLine { span, system, count, grow_to: None, role: Role::Active, names: None, pod: None };
    let member = Member::new(HostGroup { line, names: None }, Vec::new());
    let members = Members::new(vec![member], &mut Vec::new(), &Sink::default())
        .expect("it has no scale-up domain");
    let mut graph = Explicit::new(&members);
    let names = Hostlist::parse(&format!("s[{endpoints}-{}]", endpoints + switches.max(1) - 1));
    graph.add_tier(Tier::new("switch", span), names.expect("the range runs forwards"));
    graph.tiers[0].switches = switches.into();
    let mut classes = IndexSet::new();
    for &ListedLink { from, to, rate, quality } in links {
        let class = ClassId(classes.insert_full(LinkClass { tier: Some(0), quality }).0 as u32);
        graph.links.push(Link::new(DeviceId(from).lane(0), DeviceId(to).lane(0), 1, class, rate));
        graph.tiers[0].cables.add(rate, 1);
    }
    Topology::new("", span, members, Vec::from_iter(classes), Box::new(graph), &[])
}

impl Explicit {
    fn new(members: &Members) -> Self {
        Self {
            names: Vec::new(),
            starts: Vec::new(),
            links: Vec::new(),
            tiers: Vec::new(),
            structure: Structure::new("graph", Arrangement::Irregular),
            first_switch: members.first_switch(),
            packed: Vec::new(),
        }
    }

    fn add_tier(&mut self, tier: Tier, names: Hostlist) {
        self.starts.push(self.switch_count());
        self.tiers.push(Tier { switches: names.len().into(), ..tier });
        self.names.push(names);
        self.packed.push(Vec::new());
    }

    fn switch_count(&self) -> u32 {
        self.starts.last().zip(self.names.last()).map_or(0, |(start, names)| start + names.len())
    }

    fn switch_number(&self, device: DeviceId) -> Option<u32> {
        device.0.checked_sub(self.first_switch.0).filter(|&number| number < self.switch_count())
    }

    fn tier_of(&self, switch: u32) -> usize {
        self.starts.partition_point(|&start| start <= switch) - 1
    }

    fn first_standby(&self) -> DeviceId {
        self.first_switch.plus(self.switch_count())
    }
}

impl Wiring for Explicit {
    fn tiers(&self) -> &[Tier] {
        &self.tiers
    }

    fn endpoint_links(&self, endpoint: &Endpoint, out: &mut Vec<Link>) {
        out.extend_from_slice(starting_at(&self.links, endpoint.id));
    }

    fn switches(&self) -> Option<&dyn Switches> {
        Some(self)
    }
}

impl Switches for Explicit {
    fn place(&self, switch: u32) -> Place {
        let tier = self.tier_of(switch);
        Place { tier, index: switch - self.starts[tier], ..Place::default() }
    }

    fn default_name(&self, switch: u32) -> String {
        let place = self.place(switch);
        self.names[place.tier].get(place.index)
    }

    fn links(&self, switch: u32, out: &mut Vec<Link>) {
        out.extend_from_slice(starting_at(&self.links, self.first_switch.plus(switch)));
    }

    fn port(&self, switch: u32, lane: u32) -> Port {
        let place = self.place(switch);
        let Tier { model, loads, .. } = &self.tiers[place.tier];
        match self.packed[place.tier].get(place.index as usize) {
            Some(packed) => packed.port(lane),
            None => plain_port(model.as_deref(), loads[0].fastest.value, 0, lane),
        }
    }
}

impl Fabric for Explicit {
    fn structure(&self) -> &Structure {
        &self.structure
    }

    fn hierarchy(&self) -> Option<Hierarchy<'_>> {
        None
    }

    fn advise(&self, problem: Problem, _: &Members) -> Advice {
        Advice::new(match problem {
            Problem::Ports { .. } => "use a larger switch, or fewer links",
            Problem::Reach => "add links that join them",
        })
    }
}
