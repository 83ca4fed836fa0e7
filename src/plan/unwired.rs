//! The network of a cluster that declares no fabric: scale-up links only.

use super::{Advice, Endpoint, Fabric, HostGroup, Link, Members, Network, Switch, Tier};
use crate::diagnostic::{Diagnostic, Span};

struct Unwired;

pub fn network(span: Span, hosts: &[HostGroup]) -> Result<Network, Diagnostic> {
    let mut classes = Vec::new();
    let members =
        Members::new(hosts.iter().map(|group| (group.clone(), None)).collect(), &mut classes)?;
    Ok(Network {
        name: String::new(),
        span,
        members,
        classes,
        fabric: Box::new(Unwired),
        faults: Default::default(),
    })
}

impl Fabric for Unwired {
    fn kind(&self) -> &'static str {
        "none"
    }

    fn tiers(&self) -> &[Tier] {
        &[]
    }

    fn switch(&self, _: u32) -> Switch {
        unreachable!("there is no switch to ask about")
    }

    fn endpoint_links(&self, _: &Endpoint, _: &mut Vec<Link>) {}

    fn switch_links(&self, _: u32, _: &mut Vec<Link>) {}

    fn advise_on_reach(&self, members: &Members) -> Advice {
        let help = match members.hosts {
            1 => "give the system a `scale-up` network, or add a `fabric`",
            _ => "add a `fabric` that joins the hosts",
        };
        Advice { labels: members.size_labels(), help: help.to_owned() }
    }
}
