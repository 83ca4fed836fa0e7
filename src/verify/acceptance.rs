//! Which `accept` node covers a finding, and which nodes have covered none.

use super::finding::{Code, Finding, Status};
use crate::model::Acceptance;

pub struct Acceptor<'a> {
    acceptances: Vec<&'a Acceptance>,
    is_used: Vec<bool>,
}

impl<'a> Acceptor<'a> {
    /// With the nodes for cables, or else those for hosts.
    pub fn new(all: &'a [Acceptance], for_cables: bool) -> Self {
        let own = all.iter().filter(|node| node.code.is_about_cables() == for_cables);
        let acceptances: Vec<_> = own.collect();
        Self { is_used: vec![false; acceptances.len()], acceptances }
    }

    /// The reason for which a finding is accepted, if it concerns one of these devices.
    pub fn reason<S: AsRef<str>>(&mut self, finding: &Finding, devices: &[S]) -> Option<&'a str> {
        let mut reason = None;
        for (node, is_used) in self.acceptances.iter().zip(&mut self.is_used) {
            if node.code == finding.code
                && (!node.only_unknown || finding.status == Status::Unknown)
                && (node.on.is_none() || devices.iter().any(|name| is_on(node, name.as_ref())))
            {
                *is_used = true;
                reason = reason.or(Some(node.reason.as_str()));
            }
        }
        reason
    }

    /// A warning for each node that `could_apply` to this run, and did not.
    pub fn unused(&self, could_apply: impl Fn(&Acceptance) -> bool) -> Vec<Finding> {
        let idle = self.acceptances.iter().zip(&self.is_used).filter(|(_, is_used)| !**is_used);
        let warning = |(node, _): (&&Acceptance, _)| {
            Finding::warning(Code::UnusedAccept, "this `accept` matches no finding")
                .declared(node.span, node.code.name())
                .help("if the fault is mended, remove it, so that it cannot hide the next one")
        };
        // What is unknown depends on the run, so a node for that is idle in most.
        idle.filter(|(node, _)| !node.only_unknown && could_apply(node)).map(warning).collect()
    }
}

/// By its name, else by its name without the domain.
pub fn is_on(node: &Acceptance, name: &str) -> bool {
    let short = name.split('.').next().unwrap_or(name);
    node.on.as_ref().is_none_or(|on| on.position(name).or_else(|| on.position(short)).is_some())
}

/// The finding as it is shown, given the reason for which it is accepted.
pub fn with_reason(finding: Finding, reason: Option<&str>) -> Finding {
    match reason {
        Some(reason) => {
            Finding { status: Status::Accepted, reason: Some(reason.into()), ..finding }
        }
        None => finding,
    }
}
