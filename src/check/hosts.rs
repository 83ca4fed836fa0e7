//! Each host has its own name and is on some fabric, and no NIC is cabled twice or crosswise.

use crate::diagnostic::{Diagnostic, Sink, words};
use crate::model::Role;
use crate::plan::{Plan, nics};
use crate::topology::{HostGroup, Run, Topology};
use crate::units::Hostlist;

pub fn check(plan: &Plan, sink: &Sink) {
    let stranded =
        plan.hosts.iter().filter(|_| plan.complete).filter_map(|group| stranded(plan, group));
    let shared = plan
        .topologies
        .iter()
        .enumerate()
        .filter_map(|(n, later)| cabled_twice(&plan.topologies[..n], later));
    let mut systems = std::collections::HashSet::new();
    let runs = plan.topologies.iter().flat_map(|topology| &topology.members.runs);
    let crossed =
        runs.filter(|run| systems.insert(run.nics().map(|nics| (nics.span, &run.system().name))));
    let crossed = crossed.filter_map(nics::crossed_pairing);
    repeated_name(plan)
        .into_iter()
        .chain(stranded)
        .chain(shared)
        .chain(crossed)
        .for_each(|error| sink.report(error));
}

fn repeated_name(plan: &Plan) -> Option<Diagnostic> {
    plan.hosts.iter().find(|group| group.line.names.is_some())?;
    let named = plan.hosts.iter().filter_map(|group| Some((group.names.as_deref()?, &group.line)));
    let (lists, lines): (Vec<_>, Vec<_>) = named.unzip();
    let (name, first, second) = Hostlist::first_repeat(&lists)?;
    let site = |n: usize| lines[n].names.as_ref().map_or(lines[n].span, |names| names.span);
    let what = format!("the host name {}", words::quote(&name));
    Some(
        Diagnostic::repeated("name::duplicate", &what, site(first), site(second))
            .help("rename one"),
    )
}

fn stranded(plan: &Plan, group: &HostGroup) -> Option<Diagnostic> {
    let mut runs = plan.topologies.iter().flat_map(|topology| &topology.members.runs);
    if group.is(Role::Empty) || runs.any(|run| run.line.span == group.line.span) {
        return None;
    }
    Some(
        Diagnostic::error("capacity::reach", format!("{} is on no fabric", group.host_name(0)))
            .label(group.line.span, "these hosts")
            .label(group.system().span, "no fabric cables NICs of this system")
            .help("give the system a `nics` group that a fabric uses"),
    )
}

fn cabled_twice(earlier: &[Topology], later: &Topology) -> Option<Diagnostic> {
    let groups = |topology: &Topology| {
        let spans = topology.members.runs.iter().filter_map(Run::nics).map(|nics| nics.span);
        spans.collect::<std::collections::BTreeSet<_>>()
    };
    let own = groups(later);
    let (first, nics) =
        earlier.iter().find_map(|n| Some((n, *groups(n).intersection(&own).next()?)))?;
    let message = format!("fabrics `{}` and `{}` cable the same NICs", first.name, later.name);
    Some(
        Diagnostic::error("fabric::nics", message)
            .at(later.span)
            .at(first.span)
            .label(nics, "each port takes one cable")
            .help("declare a group for each fabric, such as `nics storage count=2`, and pick it with `nics=storage`"),
    )
}
