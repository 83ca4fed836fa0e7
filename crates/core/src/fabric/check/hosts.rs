//! Each host has its own name and is on some fabric, and no NIC is cabled twice or crosswise.

use std::collections::HashSet;

use crate::diagnostic::{Diagnostic, Sink, words};
use crate::model::Role;
use crate::plan::{Plan, pairing};
use crate::topology::{HostGroup, Run, Topology};
use crate::units::Hostlist;

pub fn check(plan: &Plan, sink: &Sink) {
    sink.report_all(repeated_name(plan));
    for group in &plan.hosts {
        if plan.complete && group.line.pod.as_ref().is_none_or(|pod| pod.copy == 0) {
            sink.report_all(stranded(plan, group));
        }
    }
    for (nth, later) in plan.topologies.iter().enumerate() {
        sink.report_all(cabled_twice(&plan.topologies[..nth], later));
    }
    sink.report_all(isolated_pod(plan));
    let mut seen = HashSet::new();
    for run in plan.topologies.iter().flat_map(|topology| &topology.members.runs) {
        for nics in run.nics().filter(|nics| seen.insert((nics.span, &run.system().name))) {
            sink.report_all(pairing::crossed(run.system(), nics));
        }
    }
}

fn repeated_name(plan: &Plan) -> Option<Diagnostic> {
    plan.hosts.iter().find(|group| group.line.names.is_some())?;
    let named = plan.hosts.iter().filter_map(|group| Some((group.names.as_deref()?, &group.line)));
    let (lists, lines): (Vec<_>, Vec<_>) = named.unzip();
    let (name, first, second) = Hostlist::first_repeat(&lists)?;
    let site = |n: usize| lines[n].names.as_ref().map_or(lines[n].span, |names| names.span);
    let what = format!("the host name {}", words::quote(&name));
    let error = Diagnostic::repeated("name::duplicate", &what, site(first), site(second));
    Some(error.help("rename one"))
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
    let message = format!("{} is on no fabric", group.host_name(0));
    let error = Diagnostic::error("capacity::reach", message)
        .label(group.line.span, "these hosts")
        .label(group.system().span, "no fabric cables NICs of this system");
    Some(error.help(help))
}

/// A warning for a pod that is joined to no other, where others are: its fabric's name may be a slip.
fn isolated_pod(plan: &Plan) -> Option<Diagnostic> {
    if !plan.complete {
        return None;
    }
    let joining =
        || plan.topologies.iter().filter(|topology| !topology.structure().pods_stand_apart);
    let runs = joining().flat_map(|topology| &topology.members.runs);
    let joined: HashSet<_> = runs.filter_map(|run| run.line.pod_number()).collect();
    let continued = joining().find(|topology| !topology.pods().is_empty())?;
    let mut pods = plan.topologies.iter().flat_map(Topology::pods);
    let alone = pods.find(|pod| !joined.contains(&pod.first_number))?;
    let message = format!("nothing joins pod `{}` to the other pods", alone.pod.name);
    let warning = Diagnostic::warning("pod::continue", message)
        .label(alone.rules.span, "no fabric of the cluster has this name");
    Some(warning.help(format!("name it `{}` to have it continued", continued.name)))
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
    let error = later.span.error("fabric::nics", message).at(first.span);
    Some(error.label(nics, "each port takes one cable").help(help))
}
