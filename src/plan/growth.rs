//! `grow-to=`: the cluster is planned at its final size, and today's plan is a part of that one.

use super::Plan;
use crate::diagnostic::{Diagnostic, Severity, Sink};
use crate::model::{Cluster, HostLine, Naming, Rules};

pub fn plan(cluster: &Cluster, namings: &[Naming], sink: &Sink) -> Option<Plan> {
    sink.accept(check_kinds(cluster))?;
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
    let own = Sink::default();
    let today = Plan::of_lines(cluster, &cluster.hosts, namings, &own);
    let errors = own.finish().0.into_iter().filter(|own| own.severity == Severity::Error);
    errors.for_each(|error| sink.report(error));
    Some(Plan { grown: Some(Box::new(grown)), ..today? })
}

/// A torus or a listed graph has no rule for a host that is not there yet.
fn check_kinds(cluster: &Cluster) -> Result<(), Diagnostic> {
    for line in &cluster.hosts {
        let Some(end) = line.grow_to else { continue };
        let fabrics = cluster.fabrics.iter().filter_map(|fabric| match &fabric.rules {
            Rules::Pods(pods) => {
                let pod = &line.pod.as_ref()?.pod;
                Some(&*pods.fabrics.iter().find(|own| own.0.name == pod.name)?.1)
            }
            _ => Some(fabric),
        });
        if let Some(fixed) =
            fabrics.into_iter().find(|own| matches!(own.rules, Rules::Torus(_) | Rules::Graph(_)))
        {
            let message = format!("fabric `{}` cannot be built in phases", fixed.name);
            return Err(Diagnostic::error("schema::misplaced", message)
                .at(end.span)
                .label(fixed.span, "needs all its hosts")
                .help("`grow-to=` is for Clos, dragonfly, HyperX and Slim Fly fabrics"));
        }
    }
    Ok(())
}
