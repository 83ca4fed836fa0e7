//! From a cluster's rules to its graph.
//!
//! A plan is arithmetic: counts, ids and port use take time in proportion to the rules, and links
//! are generated as they are read.

mod cables;
pub mod catalog;
mod clos;
mod dragonfly;
mod explicit;
mod faults;
mod graph;
mod hierarchy;
mod members;
mod network;
mod nics;
mod torus;
mod unwired;

pub use cables::{Cable, Names, Plug};
pub use graph::{Advice, Axis, ClassId, Fabric, Link, LinkClass, Load, NodeId, Port, Switch, Tier};
pub use hierarchy::group_by_distance;
pub use members::{Endpoint, HostGroup, Members, Run};
pub use network::{Network, Node, View, accelerator_name};
pub use nics::too_fast;

use crate::diagnostic::{Diagnostic, Sink, Span};
use crate::model::{self, Cluster, Role, Rules};
use crate::units::Rate;

pub struct Plan {
    pub name: String,
    pub hosts: Vec<HostGroup>,
    /// One for each fabric that could be planned, or one with no fabric if none is declared.
    pub networks: Vec<Network>,
    /// False where a fabric was left out for its errors.
    pub complete: bool,
}

/// What a kind of fabric is planned from.
struct Site<'a> {
    name: &'a str,
    span: Span,
    members: &'a Members,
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
    pub fn new(cluster: &Cluster, sink: &Sink) -> Option<Self> {
        let hosts = sink.accept(HostGroup::number(&cluster.hosts))?;
        let mut networks: Vec<_> =
            cluster.fabrics.iter().filter_map(|f| network(f, &hosts, sink)).collect();
        let complete = cluster.complete && networks.len() == cluster.fabrics.len();
        if complete && networks.is_empty() {
            networks.push(sink.accept(unwired::network(cluster.span, &hosts))?);
        }
        if complete {
            faults::apply(&cluster.faults, &mut networks, sink);
        }
        Some(Self { name: cluster.name.clone(), hosts, networks, complete })
    }

    pub fn count_hosts(&self, role: Role) -> u32 {
        self.hosts.iter().filter(|group| group.is(role)).map(HostGroup::count).sum()
    }

    pub fn accelerators(&self) -> u32 {
        let active = self.hosts.iter().filter(|group| group.is(Role::Active));
        active.map(|group| group.count() * group.system().accelerator_count()).sum()
    }

    /// The networks that a `fabric` node declares.
    pub fn fabrics(&self) -> impl Iterator<Item = &Network> {
        self.networks.iter().filter(|network| !network.name.is_empty())
    }
}

fn network(declared: &model::Fabric, hosts: &[HostGroup], sink: &Sink) -> Option<Network> {
    let mut classes = Vec::new();
    let groups = sink.accept(nics::select(declared, hosts))?;
    let members = sink.accept(Members::new(groups, &mut classes))?;
    let (name, span) = (declared.name.as_str(), declared.span);
    let site = Site { name, span, members: &members, classes: &mut classes, sink };
    let fabric: Box<dyn Fabric> = match &declared.rules {
        Rules::Clos(rules) => Box::new(clos::plan(rules, site)?),
        Rules::Torus(rules) => Box::new(sink.accept(torus::plan(rules, site))?),
        Rules::Dragonfly(rules) => Box::new(sink.accept(dragonfly::plan(rules, site))?),
        Rules::Graph(rules) => Box::new(explicit::plan(rules, site)?),
    };
    let network = Network {
        name: name.to_owned(),
        span,
        members,
        classes,
        fabric,
        faults: faults::Overlay::default(),
    };
    let links = network.links() + network.members.scale_up_links;
    sink.accept(graph::check_size(network.switches().into(), links.into(), span))?;
    Some(network)
}

/// Adds to a list of cable counts that is sorted by rate.
pub fn tally(cables: &mut Vec<(Rate, u64)>, rate: Rate, count: u64) {
    match cables.binary_search_by_key(&rate, |known| known.0) {
        Ok(at) => cables[at].1 += count,
        Err(at) if count > 0 => cables.insert(at, (rate, count)),
        Err(_) => {}
    }
}

/// The error for a `divisor` that does not divide `total`.
fn indivisible(divisor: (Span, u64, &str), total: (Span, u64, &str)) -> Diagnostic {
    let ((divisor_span, divisor, parts), (total_span, total, things)) = (divisor, total);
    let left = total % divisor;
    let verb = if total == 1 { "does" } else { "do" };
    let message = format!(
        "{total} {things} {verb} not divide into {divisor} {parts}: {total} % {divisor} = {left}"
    );
    let fitting = crate::diagnostic::words::list(crate::units::divisors(total));
    Diagnostic::error("capacity::divisibility", message)
        .label(divisor_span, format!("{divisor} {parts}"))
        .label(total_span, format!("{total} {things}"))
        .number("total", total)
        .number("divisor", divisor)
        .help(format!("the {parts} that would fit: {fitting}"))
}
