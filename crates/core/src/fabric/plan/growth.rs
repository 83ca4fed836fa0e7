//! `grow-to=`: the cluster is planned at its final size, and today's plan is a part of that one.

use super::Plan;
use crate::diagnostic::{Diagnostic, Severity, Sink};
use crate::model::{Cluster, Fabric, HostLine, Naming, Rules};

pub fn plan(cluster: &Cluster, namings: &[Naming], sink: &Sink) -> Option<Plan> {
    sink.accept(check_kinds(cluster))?;
    sink.accept(check_links(cluster))?;
    let grown = |line: &HostLine| HostLine {
        count: line.final_count(),
        grow_to: None,
        names: line.names.clone().filter(|names| names.value.len() == line.final_count().value),
        ..line.clone()
    };
    let lines: Vec<_> = cluster.hosts.iter().map(grown).collect();
    let grown = Plan::of_lines(cluster, &lines, namings, sink)?;
    if !grown.complete {
        return Some(grown);
    }
    // The final plan has given every warning that today's could.
    let todays_sink = Sink::default();
    let today = Plan::of_lines(cluster, &cluster.hosts, namings, &todays_sink);
    let (diagnostics, _) = todays_sink.finish();
    sink.report_all(diagnostics.into_iter().filter(|found| found.severity == Severity::Error));
    Some(Plan { grown: Some(Box::new(grown)), ..today? })
}

fn check_links(cluster: &Cluster) -> Result<(), Diagnostic> {
    let links = || cluster.fabrics.iter().flat_map(|fabric| &fabric.exceptions.links);
    for line in &cluster.hosts {
        let Some((end, names)) = line.grow_to.zip(line.names.as_ref()) else { continue };
        let first = names.value.get(0);
        let mut lists = links().flat_map(|link| &link.ends);
        if let Some(list) = lists.find(|list| list.value.position(&first).is_some()) {
            let message = format!("a link names the host {first}, whose `hosts` node grows");
            let error = list.span.error("graph::end", message).help("remove `grow-to=`");
            return Err(error.label(end.span, "no link cables those to come"));
        }
    }
    Ok(())
}

/// A torus or a listed graph has no rule for a host that is not there yet.
fn check_kinds(cluster: &Cluster) -> Result<(), Diagnostic> {
    for line in &cluster.hosts {
        let Some(end) = line.grow_to else { continue };
        let mut fabrics = cluster.fabrics.iter().filter_map(|fabric| match &fabric.rules {
            Rules::Pods(pods) => {
                let pod = &line.pod.as_ref()?.pod;
                let (_, of_pod) = pods.fabrics.iter().find(|(owner, _)| owner.name == pod.name)?;
                Some(&**of_pod)
            }
            _ => Some(fabric),
        });
        let is_fixed = |fabric: &&Fabric| matches!(fabric.rules, Rules::Torus(_) | Rules::Graph(_));
        if let Some(fixed) = fabrics.find(is_fixed) {
            let message = format!("fabric `{}` cannot be built in phases", fixed.name);
            return Err(Diagnostic::error("schema::misplaced", message)
                .at(end.span)
                .label(fixed.span, "needs all its hosts")
                .help("`grow-to=` is for Clos, dragonfly, HyperX and Slim Fly fabrics"));
        }
    }
    Ok(())
}
