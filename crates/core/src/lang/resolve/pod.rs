//! `pod`, and the fabrics of the cluster that continue those of its pods.

use std::sync::Arc;

use indexmap::IndexMap;

use super::contents::{self, Contents};
use super::library::Library;
use super::reader::Reader;
use super::{Parts, clos, dragonfly, graph};
use crate::diagnostic::{Spanned, words};
use crate::limits;
use crate::model::{Fabric, HostLine, Joint, Pod, PodCopy, Pods, Routing, Rules, System};

/// The hosts of every copy of every pod, in order among the cluster's own, and one fabric for each name.
pub fn read_all(reader: Reader, systems: &Library<System>, parts: &Parts) -> Option<Contents> {
    let pods: Vec<_> = reader.all("pod").map(|child| read(child, systems, parts)).collect();
    let pods: Vec<(Arc<Pod>, Contents)> = pods.into_iter().collect::<Option<_>>()?;
    reader.all("pod").try_for_each(|child| child.sound())?;
    let of_pods = pods.iter().flat_map(|(_, contents)| &contents.fabrics);
    let names: Vec<_> = of_pods.map(|fabric| fabric.name.clone()).collect();
    let mut outside_pods = contents::read(reader, 1, &names, systems, parts)?;
    let hosts = hosts(reader, &pods, outside_pods.hosts)?;
    check_names(reader, &hosts, &pods, &outside_pods.fabrics)?;

    let of_cluster = contents::named_nics(&outside_pods.fabrics);
    let mut by_name = IndexMap::<String, Vec<_>>::new();
    for (pod, Contents { mut fabrics, .. }) in pods {
        let of_pod = contents::named_nics(&fabrics);
        for fabric in &mut outside_pods.fabrics {
            fabric.claimed.extend_from_slice(&of_pod);
        }
        contents::claim_nics(&mut fabrics, &of_cluster);
        for fabric in fabrics {
            by_name.entry(fabric.name.clone()).or_default().push((pod.clone(), Arc::new(fabric)));
        }
    }
    if by_name.len() + outside_pods.fabrics.len() > limits::FABRICS {
        let message = format!("a cluster has at most {} fabrics", limits::FABRICS);
        let help = "give like fabrics of the pods one name";
        return reader.fail(reader.span().error("limit::count", message).help(help));
    }
    let continued = by_name.into_iter().filter_map(|(name, fabrics)| {
        let above = reader.all("fabric").find(|node| node.string("name").as_ref() == Some(&name));
        let stated = fabrics.iter().filter_map(|(_, fabric)| fabric.routing);
        let routing =
            one_routing(reader, above.and_then(super::parts::routing).into_iter().chain(stated));
        let fabric = match above {
            Some(above) => continue_fabric(above, &name, fabrics, parts)?,
            None => {
                Fabric::new(&name, fabrics[0].1.span, Rules::Pods(Pods { fabrics, joint: None }))
            }
        };
        Some(Fabric { routing, ..fabric })
    });
    Some(Contents { hosts, fabrics: continued.chain(outside_pods.fabrics).collect() })
}

/// Any part of a fabric may state it, for the whole.
fn one_routing(
    cluster: Reader,
    mut stated: impl Iterator<Item = Spanned<Routing>>,
) -> Option<Spanned<Routing>> {
    let first = stated.next()?;
    if let Some(other) = stated.find(|other| other.value != first.value) {
        let message = "the parts of one fabric differ in their `routing=`";
        let help = "state it once, for the whole fabric";
        return cluster.fail(other.span.error("pod::continue", message).at(first.span).help(help));
    }
    Some(first)
}

/// `above` is the cluster's fabric of that name.
fn continue_fabric(
    above: Reader,
    name: &str,
    fabrics: Vec<(Arc<Pod>, Arc<Fabric>)>,
    parts: &Parts,
) -> Option<Fabric> {
    let exceptions = graph::exceptions(above, parts);
    let kind = kind_of_joint(above, &fabrics)?;
    let joint = if kind == "dragonfly" {
        Some(Joint::Global {
            links: above.count_or_one("global-links", limits::COUNT),
            speed: above.get("speed"),
            quality: dragonfly::global_quality(above),
        })
    } else if above.child("tier").is_some() || exceptions.is_empty() {
        Some(Joint::Tiers(clos::tiers(above, false, parts)?))
    } else {
        None
    };
    above.sound()?;
    let rules = Rules::Pods(Pods { fabrics, joint });
    Some(Fabric { exceptions, ..Fabric::new(name, above.span(), rules) })
}

fn read(reader: Reader, systems: &Library<System>, parts: &Parts) -> Option<(Arc<Pod>, Contents)> {
    let name = reader.identifier("name");
    let count = reader.count_up_to("count", limits::HOST_LINES as u32);
    let mut contents =
        contents::read(reader, count.map_or(1, |count| count.value), &[], systems, parts)?;
    for Fabric { exceptions, .. } in &mut contents.fabrics {
        exceptions.is_in_pod = true;
        if let Some(listed) = exceptions.switches.first() {
            let message = "a pod's Clos fabric lists no switches";
            let help = "put this and its links into the cluster's fabric of the same name";
            return reader.fail(listed.span.error("schema::misplaced", message).help(help));
        }
    }
    Some((Arc::new(Pod { name: name?.value, span: reader.span(), count }), contents))
}

fn hosts(
    reader: Reader,
    pods: &[(Arc<Pod>, Contents)],
    mut lines: Vec<HostLine>,
) -> Option<Vec<HostLine>> {
    let mut number = 0;
    for (pod, contents) in pods {
        let copies = pod.count.map_or(1, |count| count.value);
        if lines.len() + copies as usize * contents.hosts.len() > limits::HOST_LINES {
            let message = format!(
                "with the copies of its pods, a cluster has at most {} `hosts` and `slots` nodes",
                limits::HOST_LINES
            );
            return reader
                .fail(pod.span.error("limit::count", message).help("declare fewer, larger pods"));
        }
        for copy in 0..copies {
            for mut line in contents.hosts.iter().cloned() {
                if let Some(Spanned { value: names, .. }) = &mut line.names {
                    let count = names.len() / copies;
                    *names = Arc::new(names.part(copy * count, count));
                }
                line.pod = Some(PodCopy { pod: pod.clone(), copy, number });
                lines.push(line);
            }
            number += 1;
        }
    }
    lines.sort_by_key(|line| line.pod.as_ref().map_or(line.span, |copy| copy.pod.span).start);
    Some(lines)
}

/// `require` names pods and fabrics alike, and switches carry the names of the copies.
fn check_names(
    reader: Reader,
    hosts: &[HostLine],
    pods: &[(Arc<Pod>, Contents)],
    fabrics: &[Fabric],
) -> Option<()> {
    let fabrics = pods.iter().flat_map(|(_, contents)| &contents.fabrics).chain(fabrics);
    let fabrics: IndexMap<_, _> =
        fabrics.map(|fabric| (&fabric.name, fabric.span.holding(fabric.name.clone()))).collect();
    let declared = pods.iter().map(|(pod, _)| pod.span.holding(pod.name.clone()));
    reader.require_distinct("the pod or fabric", declared.chain(fabrics.into_values()));
    reader.all("pod").try_for_each(|child| child.sound())?;
    let mut copies: Vec<_> = hosts.iter().filter_map(|line| line.pod.as_ref()).collect();
    copies.dedup();
    reader
        .require_distinct("the pod", copies.iter().map(|copy| copy.pod.span.holding(copy.name())));
    reader.all("pod").try_for_each(|child| child.sound())
}

/// `clos` or `dragonfly`, if such a fabric can continue these.
fn kind_of_joint(reader: Reader, fabrics: &[(Arc<Pod>, Arc<Fabric>)]) -> Option<String> {
    let (kind, name) = (reader.string("kind")?, words::quote(&fabrics[0].1.name));
    let refuse =
        |message: String, help: &str| reader.span().error("pod::continue", message).help(help);
    if let Some((pod, fabric)) =
        fabrics.iter().find(|(_, fabric)| !matches!(fabric.rules, Rules::Clos(_)))
    {
        let message = format!("{name} of pod `{}` has no uplinks to continue", pod.name);
        let help =
            "only a `clos` fabric has them; a fabric of another name joins the hosts themselves";
        return reader.fail(refuse(message, help).label(fabric.span, "is no Clos fabric"));
    }
    let of_pods: &[&str] = match kind.as_str() {
        "clos" => &["nics", "rails", "planes"],
        "dragonfly" => &[
            "nics",
            "switch",
            "groups",
            "switches",
            "down",
            "local-links",
            "global-ports",
            "group",
        ],
        _ => {
            let help = "write `clos` or `dragonfly`, or give it another name";
            return reader
                .fail(refuse(format!("a {kind} cannot continue {name} of the pods"), help));
        }
    };
    for key in of_pods {
        let property = reader.node.entry(key).map(|entry| entry.span);
        if let Some(span) = property.or(reader.child(key).map(|child| child.span())) {
            let message =
                format!("`{key}` does not apply to a fabric that continues those of the pods");
            let help = "the pods' own fabrics decide it; a fabric of another name would join the hosts themselves";
            reader.report(span.error("schema::misplaced", message).help(help));
        }
    }
    Some(kind)
}
