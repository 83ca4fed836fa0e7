//! From a cluster's rules to its topologies. Each kind of fabric gives its wiring and structure.
//!
//! A plan is arithmetic: counts, ids and port use take time in proportion to the rules.

pub mod catalog;
mod clos;
mod direct;
mod dragonfly;
mod exceptions;
mod explicit;
mod growth;
mod host_links;
mod leaves;
pub mod nics;
pub mod pairing;
mod pods;
mod ports;
mod torus;
mod unwired;

pub use explicit::{ListedLink, listed};
pub use nics::too_fast;

use crate::diagnostic::{Diagnostic, Sink, Span, words};
use crate::model::{self, Cluster, HostLine, Naming, PodCopy, Role, Rules};
use crate::topology::{self, ClassId, Fabric, HostGroup, LinkClass, Members, Topology, check_size};

pub struct Plan {
    pub name: String,
    pub hosts: Vec<HostGroup>,
    /// One for each fabric that could be planned, or one with no fabric if none is declared.
    pub topologies: Vec<Topology>,
    /// False where a fabric was left out for its errors.
    pub complete: bool,
    /// The same cluster at the size that `grow-to=` gives it, without faults.
    pub grown: Option<Box<Plan>>,
}

/// One `pod` node.
#[derive(Clone, Debug, serde::Serialize)]
#[non_exhaustive]
pub struct PodSummary {
    /// As declared.
    pub name: String,
    /// Of its copies.
    pub count: u32,
    /// The active ones of one copy.
    pub hosts: u32,
    /// Those of these hosts.
    pub accelerators: u32,
}

/// What planning a fabric takes beside its rules and its hosts.
#[derive(Clone, Copy)]
struct Context<'a> {
    namings: &'a [Naming],
    /// Whether switches that only the hosts to come would need may be left out.
    may_defer: bool,
    sink: &'a Sink,
}

/// What a kind of fabric is planned from.
struct Site<'a> {
    name: &'a str,
    span: Span,
    members: &'a Members,
    namings: &'a [Naming],
    /// Whether switches that only the hosts to come would need may be left out.
    may_defer: bool,
    classes: &'a mut Vec<LinkClass>,
    sink: &'a Sink,
}

impl Site<'_> {
    fn add_class(&mut self, tier: usize, quality: model::LinkQuality) -> ClassId {
        self.classes.push(LinkClass { tier: Some(tier), quality });
        ClassId(self.classes.len() as u32 - 1)
    }
}

impl Plan {
    /// A fabric of one grid in each pod, which stands in for scale-up links among the ranks of `fabric`.
    pub fn grids_within(&self, fabric: &Topology) -> Option<&Topology> {
        if fabric.members.scale_up_links > 0 || fabric.structure().is_of_grids() {
            return None;
        }
        let hosts = |topology: &Topology| {
            let runs = topology.members.active_runs();
            Vec::from_iter(runs.map(|run| (run.line.span, run.first_endpoint)))
        };
        self.topologies.iter().find(|other| {
            other.structure().is_of_grids() && other.is_split() && hosts(other) == hosts(fabric)
        })
    }

    pub fn new(cluster: &Cluster, namings: &[Naming], sink: &Sink) -> Option<Self> {
        let mut plan = match cluster.hosts.iter().any(|line| line.grow_to.is_some()) {
            true => growth::plan(cluster, namings, sink)?,
            false => Self::of_lines(cluster, &cluster.hosts, namings, sink)?,
        };
        if plan.complete {
            topology::apply_faults(&cluster.faults, &mut plan.topologies, sink);
        }
        Some(plan)
    }

    fn of_lines(
        cluster: &Cluster,
        lines: &[HostLine],
        namings: &[Naming],
        sink: &Sink,
    ) -> Option<Self> {
        let hosts = sink.accept(HostGroup::number(lines))?;
        let context = Context { namings, may_defer: false, sink };
        let planned = cluster.fabrics.iter().map(|fabric| topology(fabric, &hosts, context));
        let mut topologies: Vec<_> = planned.flatten().collect();
        let complete = cluster.complete && topologies.len() == cluster.fabrics.len();
        if complete && topologies.is_empty() {
            topologies.push(sink.accept(unwired::topology(cluster.span, &hosts, sink))?);
        }
        Some(Self { name: cluster.name.clone(), hosts, topologies, complete, grown: None })
    }

    pub fn at_final_size(&self) -> &Self {
        self.grown.as_deref().unwrap_or(self)
    }

    /// One of its topologies, at the final size.
    pub fn grown_topology<'a>(&'a self, today: &'a Topology) -> &'a Topology {
        let mut grown = self.grown.iter().flat_map(|grown| &grown.topologies);
        grown.find(|topology| topology.name == today.name).unwrap_or(today)
    }

    pub fn count_hosts(&self, role: Role) -> u32 {
        self.hosts.iter().filter(|group| group.is(role)).map(HostGroup::count).sum()
    }

    /// Those that `grow-to=` will add.
    pub fn hosts_to_come(&self) -> u32 {
        self.hosts.iter().filter(|group| group.line.is_to_come()).map(HostGroup::count).sum()
    }

    /// Those that `slots` keeps.
    pub fn empty_slots(&self) -> u32 {
        self.count_hosts(Role::Empty) - self.hosts_to_come()
    }

    pub fn accelerators(&self) -> u32 {
        let active = self.hosts.iter().filter(|group| group.is(Role::Active));
        active.map(|group| group.count() * group.system().accelerator_count()).sum()
    }

    /// In the order of declaration.
    pub fn pods(&self) -> Vec<PodSummary> {
        let mut pods = Vec::<PodSummary>::new();
        for group in &self.hosts {
            let Some(PodCopy { pod, copy, .. }) = &group.line.pod else { continue };
            if pods.last().is_none_or(|last| last.name != pod.name) {
                let count = pod.count.map_or(1, |count| count.value);
                pods.push(PodSummary { name: pod.name.clone(), count, hosts: 0, accelerators: 0 });
            }
            if let Some(last) = pods.last_mut()
                && *copy == 0
                && group.is(Role::Active)
            {
                last.hosts += group.count();
                last.accelerators += group.count() * group.system().accelerator_count();
            }
        }
        pods
    }

    /// The topologies that a `fabric` node declares.
    pub fn fabrics(&self) -> impl Iterator<Item = &Topology> + Clone {
        self.topologies.iter().filter(|topology| !topology.name.is_empty())
    }
}

/// Plans one fabric, without faults. Switches that only the hosts to come would use are left out,
/// unless a `link` names one, or the uplinks of the pods would then not meet.
fn topology(declared: &model::Fabric, hosts: &[HostGroup], context: Context) -> Option<Topology> {
    if hosts.iter().any(|group| group.line.is_to_come()) {
        let doubts = Sink::default();
        let phase = planned(declared, hosts, Context { may_defer: true, sink: &doubts, ..context });
        if phase.is_some() && !doubts.has_errors() {
            return phase;
        }
    }
    planned(declared, hosts, context)
}

fn planned(declared: &model::Fabric, hosts: &[HostGroup], context: Context) -> Option<Topology> {
    if declared.exceptions.is_empty() {
        return by_rules(declared, hosts, context);
    }
    let Context { namings, sink, .. } = context;
    let is_linked = sink.accept(exceptions::linked_groups(declared, hosts))?;
    let seated = hosts.iter().zip(&is_linked).filter(|(_, is_linked)| !**is_linked);
    let seated: Vec<_> = seated.map(|(group, _)| group.clone()).collect();
    let rules = by_rules(declared, &seated, context)?;
    sink.accept(exceptions::add(rules, declared, hosts, &is_linked, namings, sink))
}

/// Plans the fabric of `original` again for other hosts, without the site's names.
pub fn resized(
    original: &Topology,
    declared: &model::Fabric,
    hosts: &[HostGroup],
    sink: &Sink,
) -> Option<Topology> {
    let rules = by_rules(declared, hosts, Context { namings: &[], may_defer: false, sink })?;
    if declared.exceptions.is_empty() {
        return Some(rules);
    }
    exceptions::add_as_in(original, rules, declared)
}

fn by_rules(declared: &model::Fabric, hosts: &[HostGroup], context: Context) -> Option<Topology> {
    let Context { namings, may_defer, sink } = context;
    let list = match &declared.rules {
        Rules::Pods(rules) => pods::select(rules, hosts),
        _ => nics::select(declared, hosts),
    };
    let mut classes = Vec::new();
    let members = sink.accept(Members::new(sink.accept(list)?, &mut classes, sink))?;
    let (name, span) = (declared.name.as_str(), declared.span);
    let site =
        Site { name, span, members: &members, namings, may_defer, classes: &mut classes, sink };
    let fabric: Box<dyn Fabric> = match &declared.rules {
        Rules::Clos(rules) => Box::new(clos::plan(rules, site)?),
        Rules::Torus(rules) => Box::new(sink.accept(torus::plan(rules, site))?),
        Rules::Dragonfly(rules) => Box::new(sink.accept(dragonfly::plan(rules, site))?),
        Rules::Direct(rules) => Box::new(sink.accept(direct::plan(rules, site))?),
        Rules::Graph(rules) => Box::new(explicit::plan(rules, site)?),
        Rules::Pods(rules) => Box::new(pods::plan(rules, site)?),
    };
    let topology = Topology::new(name, span, members, classes, fabric, namings);
    let links = topology.links() + topology.members.scale_up_links;
    sink.accept(check_size(topology.switches().into(), links.into(), span))?;
    Some(topology)
}

/// A name for a tier that topoc adds, which none of the user's has.
fn unused_name<'a>(stem: &str, taken: impl Iterator<Item = &'a String> + Clone) -> String {
    let mut names = (0..).map(|more| format!("{stem}{}", "_links".repeat(more)));
    names.find(|name| taken.clone().all(|other| other != name)).unwrap_or_default()
}

fn name_taken(name: &str, tier: Span) -> Diagnostic {
    let message = format!("the name {} is taken", words::quote(name));
    tier.error("name::duplicate", message).help("give each switch and host its own name")
}

/// So many things, and where that is stated.
struct Amount {
    count: u64,
    plural: String,
    /// Such as `2 ports of a NIC`.
    text: String,
    span: Span,
}

impl Amount {
    /// `noun` is in the singular.
    fn new(count: impl Into<u64>, noun: &str, span: Span) -> Self {
        let count = count.into();
        Self { count, plural: words::plural(noun), text: words::count(count, noun), span }
    }

    fn stated(count: crate::diagnostic::Spanned<u32>, noun: &str) -> Self {
        Self::new(count.value, noun, count.span)
    }

    /// Says whose they are, as in `of a NIC`.
    fn qualified(self, phrase: &str) -> Self {
        Self { text: format!("{} {phrase}", self.text), ..self }
    }
}

/// The error for a number of `parts` that does not divide `things`.
fn indivisible(parts: Amount, things: Amount) -> Diagnostic {
    let (total, divisor) = (things.count, parts.count);
    let (parts_text, things_text) = (parts.text, things.text);
    let verb = if total == 1 { "does" } else { "do" };
    let message = format!(
        "{things_text} {verb} not divide into {parts_text}: {total} % {divisor} = {}",
        total % divisor
    );
    let fitting = words::list(crate::units::divisors(total));
    Diagnostic::error("capacity::divisibility", message)
        .label(parts.span, parts_text)
        .label(things.span, things_text)
        .number("total", total)
        .number("divisor", divisor)
        .help(format!("the {} that would fit: {fitting}", parts.plural))
}
