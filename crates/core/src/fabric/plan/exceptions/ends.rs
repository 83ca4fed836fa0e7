//! The switches and hosts that the `link` nodes of a fabric in tiers name.

use foldhash::HashMap;

use crate::diagnostic::{Diagnostic, Sink, Span, Spanned, words};
use crate::limits;
use crate::model::{self, ExtraLink, Rules};
use crate::topology::{HostGroup, Topology};
use crate::units::Hostlist;

const SUGGESTION_CANDIDATES: u32 = 10_000;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum End {
    Host { run: usize, host: u32 },
    Switch(u32),
}

/// Of one `link`.
pub struct Ends {
    pub from: Vec<End>,
    pub to: Vec<End>,
}

/// By group of `hosts`: whether links name its hosts, so that the rules leave it out.
pub fn linked_groups(
    declared: &model::Fabric,
    hosts: &[HostGroup],
) -> Result<Vec<bool>, Diagnostic> {
    let links = &declared.exceptions.links;
    check_size(links)?;
    let mut named_at = HashMap::<String, Span>::default();
    for list in links.iter().flat_map(|link| &link.ends) {
        named_at.extend(list.value.iter().map(|name| (name, list.span)));
    }
    let mut is_linked = Vec::new();
    for group in hosts {
        let named = group.names.as_deref().and_then(|names| first_named(names, &named_at));
        if let Some(name) = &named {
            check_linked(declared, group, name, &named_at)?;
        }
        is_linked.push(named.is_some());
    }
    if is_linked.iter().all(|&is_linked| is_linked) {
        let error =
            links[0].span.error("graph::end", "links name every host, so the rules have none");
        return Err(error.help("a `graph` lists all of its cables"));
    }
    Ok(is_linked)
}

fn check_size(links: &[ExtraLink]) -> Result<(), Diagnostic> {
    let mut pairs = 0;
    for link in links {
        let [from, to] = link.ends.each_ref().map(|list| u64::from(list.value.len()));
        pairs += if link.is_loop { from } else { from * to };
    }
    if pairs <= limits::EXTRA_LINKS {
        return Ok(());
    }
    let message = format!("a Clos fabric takes at most {} extra links", limits::EXTRA_LINKS);
    Err(links[0].span.error("limit::size", message).help("state them by rules, or use a `graph`"))
}

/// Goes through the shorter of the two.
fn first_named(names: &Hostlist, named_at: &HashMap<String, Span>) -> Option<String> {
    if names.len() as usize <= named_at.len() {
        return names.iter().find(|name| named_at.contains_key(name));
    }
    let first = named_at.keys().filter_map(|name| names.position(name)).min()?;
    Some(names.get(first))
}

/// `name` is a host of `group` that a link names.
fn check_linked(
    declared: &model::Fabric,
    group: &HostGroup,
    name: &str,
    named_at: &HashMap<String, Span>,
) -> Result<(), Diagnostic> {
    let refuse = |cause: String, help: String| {
        let message = format!("a link names the host {name}, {cause}");
        let error = named_at[name].error("graph::end", message).help(help);
        Err(error.label(group.line.span, "the rules leave out all of these, or none"))
    };
    let is_of_pods = declared.exceptions.is_in_pod || matches!(declared.rules, Rules::Pods(_));
    if is_of_pods && group.line.pod.is_some() {
        let help = "declare it beside the pods, and link it in the cluster's fabric of this name";
        return refuse("which is in a pod".to_owned(), help.to_owned());
    }
    let mut names = group.names.iter().flat_map(|names| names.iter());
    match names.find(|other| !named_at.contains_key(other)) {
        Some(other) => refuse(
            format!("but none names {other}"),
            format!("give {name} a `hosts` node of its own, and link each of its cables"),
        ),
        None => Ok(()),
    }
}

pub fn find(
    topology: &Topology,
    links: &[ExtraLink],
    sink: &Sink,
) -> Result<Vec<Ends>, Diagnostic> {
    let mut hosts = HashMap::default();
    for (index, run) in topology.members.runs.iter().enumerate().filter(|(_, run)| run.is_linked) {
        for host in 0..run.count() {
            hosts.insert(run.host_name(host), End::Host { run: index, host });
        }
    }
    let lists = links.iter().flat_map(|link| &link.ends);
    let names: Vec<String> = lists.flat_map(|list| list.value.iter()).collect();
    let devices = topology.look_up(names.iter().map(String::as_str));
    let resolve = |list: &Spanned<Hostlist>| -> Result<Vec<End>, Diagnostic> {
        let mut ends = Vec::new();
        for name in list.value.iter() {
            let meanings = devices[name.as_str()];
            sink.report_all(meanings.ambiguity(topology, &name, list.span));
            let switch = meanings.device().and_then(|device| topology.switch_number(device));
            let end = hosts.get(&name).copied().or(switch.map(End::Switch));
            ends.push(end.ok_or_else(|| unknown_end(topology, &name, list.span))?);
        }
        Ok(ends)
    };
    let mut found = Vec::new();
    for link in links {
        found.push(Ends { from: resolve(&link.ends[0])?, to: resolve(&link.ends[1])? });
    }
    Ok(found)
}

fn unknown_end(topology: &Topology, name: &str, span: Span) -> Diagnostic {
    let switches = 0..topology.switches().min(SUGGESTION_CANDIDATES);
    let help = match words::nearest(name, switches.map(|switch| topology.switch_name(switch))) {
        Some(near) => format!("did you mean `{near}`?"),
        None => format!(
            "name a host, or a switch such as {}; `switches` adds one that no tier has",
            topology.switch_name(0)
        ),
    };
    let message = format!("there is no switch or host {}", words::quote(name));
    span.error("graph::end", message).help(help)
}
