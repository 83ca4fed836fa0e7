//! Each host has its own name and is on some fabric, and no NIC is cabled twice or crosswise.

use std::collections::HashSet;

use crate::diagnostic::{Diagnostic, Sink, words};
use crate::model::Role;
use crate::plan::{Plan, pairing};
use crate::topology::{HostGroup, Run, Topology};
use crate::units::Hostlist;

pub fn check(plan: &Plan, sink: &Sink) {
    let hosts: &[_] = if plan.complete { &plan.hosts } else { &[] };
    let first_copies =
        hosts.iter().filter(|group| group.line.pod.as_ref().is_none_or(|pod| pod.copy == 0));
    let stranded = first_copies.filter_map(|group| stranded(plan, group));
    let shared = plan
        .topologies
        .iter()
        .enumerate()
        .filter_map(|(n, later)| cabled_twice(&plan.topologies[..n], later));
    let mut systems = HashSet::new();
    let runs = plan.topologies.iter().flat_map(|topology| &topology.members.runs);
    let groups = runs.flat_map(|run| run.nics().map(move |nics| (run.system(), nics)));
    let crossed = groups.filter(|(system, nics)| systems.insert((nics.span, &system.name)));
    let crossed = crossed.filter_map(|(system, nics)| pairing::crossed(system, nics));
    repeated_name(plan)
        .into_iter()
        .chain(stranded)
        .chain(shared)
        .chain(isolated_pod(plan))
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
    let is_beside_pods =
        group.line.pod.is_none() && plan.hosts.iter().any(|other| other.line.pod.is_some());
    let help = if is_beside_pods {
        "put them in a `pod` with a fabric, or give the cluster a fabric whose name no pod uses"
    } else if group.line.pod.is_some() {
        "give their pod a `fabric`, and their system a `nics` group that it uses"
    } else {
        "give the system a `nics` group that a fabric uses"
    };
    Some(
        Diagnostic::error("capacity::reach", format!("{} is on no fabric", group.host_name(0)))
            .label(group.line.span, "these hosts")
            .label(group.system().span, "no fabric cables NICs of this system")
            .help(help),
    )
}

/// A warning for a pod that is joined to no other, where others are: its fabric's name may be a slip.
fn isolated_pod(plan: &Plan) -> Option<Diagnostic> {
    if !plan.complete {
        return None;
    }
    let joining =
        || plan.topologies.iter().filter(|topology| !topology.structure().pods_stand_apart);
    let joined: HashSet<_> = joining()
        .flat_map(|topology| &topology.members.runs)
        .filter_map(|run| Some(run.line.pod.as_ref()?.number))
        .collect();
    let continued = joining().find(|topology| !topology.pods().is_empty())?;
    let alone = plan
        .topologies
        .iter()
        .flat_map(Topology::pods)
        .find(|pod| !joined.contains(&pod.first_number))?;
    let message = format!("nothing joins pod `{}` to the other pods", alone.pod.name);
    Some(
        Diagnostic::warning("pod::continue", message)
            .label(alone.rules.span, "no fabric of the cluster has this name")
            .help(format!("name it `{}` to have it continued", continued.name)),
    )
}

fn cabled_twice(earlier: &[Topology], later: &Topology) -> Option<Diagnostic> {
    let groups = |topology: &Topology| {
        let of_run = |run| Run::nics(run).map(|nics| (run.line.span, nics.span));
        topology.members.runs.iter().flat_map(of_run).collect::<std::collections::BTreeSet<_>>()
    };
    let of_later = groups(later);
    let (first, (_, nics)) =
        earlier.iter().find_map(|n| Some((n, *groups(n).intersection(&of_later).next()?)))?;
    let mut help = "declare a group for each fabric, such as `nics storage count=2`, and pick it with `nics=storage`".to_owned();
    if first.structure().pods_stand_apart && later.pods().is_empty() {
        help = format!("name it `{}` to continue the pods' fabric; or {help}", first.name);
    }
    let message = format!("fabrics `{}` and `{}` cable the same NICs", first.name, later.name);
    Some(
        Diagnostic::error("fabric::nics", message)
            .at(later.span)
            .at(first.span)
            .label(nics, "each port takes one cable")
            .help(help),
    )
}
