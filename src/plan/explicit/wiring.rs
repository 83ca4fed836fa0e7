//! Expands the `link` nodes of an explicit graph.

use std::collections::HashMap;

use indexmap::{IndexMap, IndexSet};

use crate::diagnostic::{Diagnostic, Span, Spanned, words};
use crate::model::{self, Ends};
use crate::plan::{ClassId, Link, LinkClass, Members, NodeId, Site, Switch};

/// An explicit graph is held in memory.
const MOST: u64 = 1 << 20;

fn check_size(count: u64, what: &str, span: Span) -> Result<(), Diagnostic> {
    let message = format!("an explicit graph holds at most {MOST} {what}");
    let error = Diagnostic::error("limit::size", message)
        .at(span)
        .help("declare a larger fabric by its rules");
    if count > MOST { Err(error) } else { Ok(()) }
}

pub fn switches(rules: &model::Graph, site: &Site) -> Result<Vec<Switch>, Diagnostic> {
    check_size(site.members.endpoints.into(), "endpoints", site.span)?;
    let mut switches = Vec::new();
    for (tier, line) in rules.switches.iter().enumerate() {
        check_size(switches.len() as u64 + u64::from(line.names.len()), "switches", line.span)?;
        let switch = |(index, name)| Switch { name, tier, plane: 0, block: 0, index, rail: None };
        switches.extend((0..).zip(line.names.iter()).map(switch));
    }
    Ok(switches)
}

/// Every name that a `link` can use: switches, accelerators, and hosts that are one endpoint.
fn directory(
    rules: &model::Graph,
    switches: &[Switch],
    members: &Members,
) -> Result<IndexMap<String, NodeId>, Diagnostic> {
    let mut names = IndexMap::new();
    for run in members.active_runs() {
        let (per_host, accelerators) = (run.system().endpoints(), run.system().accelerator_count());
        for host in 0..run.count() {
            let (name, first) = (run.host_name(host), run.first_endpoint + host * per_host);
            names.extend(
                (0..accelerators)
                    .map(|n| (crate::plan::accelerator_name(&name, n), NodeId(first + n))),
            );
            names.extend((per_host == 1).then_some((name, NodeId(first))));
        }
    }
    for (id, switch) in (members.first_switch()..).zip(switches) {
        if names.insert(switch.name.clone(), NodeId(id)).is_some() {
            let error = Diagnostic::error(
                "name::duplicate",
                format!("the name {} is taken", words::quote(&switch.name)),
            );
            return Err(error
                .at(rules.switches[switch.tier].span)
                .help("give each switch and host its own name"));
        }
    }
    Ok(names)
}

fn resolve(
    ends: &Spanned<Ends>,
    names: &IndexMap<String, NodeId>,
    endpoints: u32,
) -> Result<Vec<NodeId>, Diagnostic> {
    let missing = |end: &str, help: String| {
        Diagnostic::error("graph::end", format!("there is no {end}")).at(ends.span).help(help)
    };
    let numbered = |digits: String| {
        let id = digits.parse().unwrap_or(u32::MAX);
        let help = || {
            format!(
                "the {} are numbered from 0; a switch goes by its name",
                words::count(endpoints, "endpoint")
            )
        };
        (id < endpoints)
            .then_some(NodeId(id))
            .ok_or_else(|| missing(&format!("endpoint {id}"), help()))
    };
    let named = |name: String| {
        let help = || words::suggest(&name, names.keys().rev().take(10_000));
        names
            .get(&name)
            .copied()
            .ok_or_else(|| missing(&format!("switch or endpoint {}", words::quote(&name)), help()))
    };
    match &ends.value {
        Ends::Numbers(ids) => ids.iter().map(numbered).collect(),
        Ends::Names(list) => list.iter().map(named).collect(),
    }
}

/// The links, each from its lower id, in the order of that id. Lanes are not yet set.
pub fn links(rules: &model::Graph, switches: &[Switch], site: &mut Site) -> Option<Vec<Link>> {
    let (members, sink) = (site.members, site.sink);
    let names = sink.accept(directory(rules, switches, members))?;
    let (mut links, mut sites, mut classes) = (Vec::new(), HashMap::new(), IndexSet::new());
    let (mut pairs, mut sound) = (0, true);
    for line in &rules.links {
        pairs += u64::from(line.from.value.list().len()) * u64::from(line.to.value.list().len());
        sink.accept(check_size(pairs, "links", line.span))?;
        let ends = [&line.from, &line.to]
            .map(|ends| sink.accept(resolve(ends, &names, members.endpoints)));
        let [Some(sources), Some(targets)] = ends else {
            sound = false;
            continue;
        };
        for (a, b) in model::pairs(&sources, &targets) {
            let switch = |id: NodeId| {
                id.0.checked_sub(members.first_switch()).map(|n| &switches[n as usize])
            };
            let earlier = sites.insert((a, b), line.span);
            if a == b || earlier.is_some() {
                let name =
                    |id: NodeId| switch(id).map_or(id.0.to_string(), |switch| switch.name.clone());
                sink.report(model::bad_pair(&name(a), &name(b), line.span, earlier));
                sound = false;
                break;
            }
            let tier = Some(switch(b).map_or(rules.switches.len(), |switch| switch.tier));
            let class = site.classes.len()
                + classes.insert_full(LinkClass { tier, quality: line.quality }).0;
            links.push(Link::new(
                (a, 0),
                (b, 0),
                line.count,
                ClassId(class as u32),
                line.speed.value,
            ));
        }
    }
    site.classes.extend(classes);
    links.sort_by_key(|link| (link.from, link.to));
    sound.then_some(links)
}
