//! The topology of a cluster that declares no fabric: scale-up links only.

use crate::diagnostic::{Diagnostic, Sink, Span};
use crate::topology::{
    Advice, Arrangement, Endpoint, Fabric, Hierarchy, HostGroup, Link, Member, Members, Problem,
    Structure, Tier, Topology, Wiring,
};

struct Unwired(Structure);

pub fn topology(span: Span, hosts: &[HostGroup], sink: &Sink) -> Result<Topology, Diagnostic> {
    let mut classes = Vec::new();
    let list = hosts.iter().map(|group| Member::new(group.clone(), Vec::new()));
    let members = Members::new(list.collect(), &mut classes, sink)?;
    let fabric = Box::new(Unwired(Structure::new("none", Arrangement::Irregular)));
    Ok(Topology::new("", span, members, classes, fabric, &[]))
}

impl Wiring for Unwired {
    fn tiers(&self) -> &[Tier] {
        &[]
    }

    fn endpoint_links(&self, _: &Endpoint, _: &mut Vec<Link>) {}
}

impl Fabric for Unwired {
    fn structure(&self) -> &Structure {
        &self.0
    }

    fn hierarchy(&self) -> Option<Hierarchy<'_>> {
        Some(Hierarchy::default())
    }

    fn advise(&self, _: Problem, members: &Members) -> Advice {
        let help = match members.hosts {
            1 => "give the system a `scale-up` network, or add a `fabric`",
            _ => "add a `fabric` that joins the hosts",
        };
        Advice::new(help).labelled(members.size_labels())
    }
}
