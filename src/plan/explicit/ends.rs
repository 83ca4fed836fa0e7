//! Expands the `link` nodes of an explicit graph into links between devices.

use std::collections::HashMap;

use indexmap::{IndexMap, IndexSet};

use super::{Explicit, check_listed};
use crate::diagnostic::{Diagnostic, Sink, Spanned, words};
use crate::model::{self, Ends, Role};
use crate::plan::Site;
use crate::topology::{ClassId, DeviceId, Link, LinkClass, SiteNames, Switches, accelerator_name};

const SUGGESTION_CANDIDATES: usize = 10_000;

/// Every name that a `link` can use: switches, accelerators, and hosts that are one endpoint.
struct Directory<'a> {
    graph: &'a Explicit,
    site_names: SiteNames,
    by_default_name: IndexMap<String, DeviceId>,
    by_site_name: IndexMap<String, DeviceId>,
    endpoints: u32,
}

impl<'a> Directory<'a> {
    fn new(graph: &'a Explicit, site: &Site) -> Result<Self, Diagnostic> {
        let members = site.members;
        check_listed(members.standby_endpoints.into(), "standby endpoints", site.span)?;
        let mut names = IndexMap::new();
        for run in members.runs.iter().filter(|run| !run.is(Role::Empty)) {
            let before = if run.is(Role::Standby) { graph.first_standby() } else { DeviceId(0) };
            let per_host = run.system().endpoints();
            for host in 0..run.count() {
                let name = run.host_name(host);
                let first = before.plus(run.first_endpoint + host * per_host);
                let locals = 0..run.system().accelerator_count();
                names.extend(
                    locals.map(|local| (accelerator_name(&name, local), first.plus(local))),
                );
                names.extend((per_host == 1).then_some((name, first)));
            }
        }
        let site_names = SiteNames::new(site.name, &graph.tiers, members, site.namings);
        let mut by_site_name = IndexMap::new();
        for switch in 0..graph.switch_count() {
            let (id, place) = (graph.first_switch.plus(switch), graph.place(switch));
            let name = graph.default_name(switch);
            if names.contains_key(&name) {
                let message = format!("the name {} is taken", words::quote(&name));
                return Err(Diagnostic::error("name::duplicate", message)
                    .at(graph.tiers[place.tier].span)
                    .help("give each switch and host its own name"));
            }
            names.insert(name, id);
            by_site_name.extend(site_names.switch(switch, place).map(|name| (name, id)));
        }
        let endpoints = members.endpoints;
        Ok(Self { graph, site_names, by_default_name: names, by_site_name, endpoints })
    }

    fn resolve(&self, ends: &Spanned<Ends>, sink: &Sink) -> Result<Vec<DeviceId>, Diagnostic> {
        let missing = |end: String, help: String| {
            Diagnostic::error("graph::end", format!("there is no {end}")).at(ends.span).help(help)
        };
        let numbered = |digits: String| match digits.parse().unwrap_or(u32::MAX) {
            id if id < self.endpoints => Ok(DeviceId(id)),
            id => {
                let all = words::count(self.endpoints, "endpoint");
                let help = format!("the {all} are numbered from 0; a switch goes by its name");
                Err(missing(format!("endpoint {id}"), help))
            }
        };
        let named = |name: String| {
            let [by_default, by_site] =
                [&self.by_default_name, &self.by_site_name].map(|names| names.get(&name).copied());
            if let Some((taken, other)) = by_default.zip(by_site).filter(|(a, b)| a != b) {
                let (taken, other) = (self.site_name(taken), self.default_name(other));
                sink.report(model::ambiguous_name(&name, ends.span, &taken, &other));
            }
            by_default.or(by_site).ok_or_else(|| {
                let known = self.by_default_name.keys().chain(self.by_site_name.keys());
                let help = words::suggest(&name, known.rev().take(SUGGESTION_CANDIDATES));
                missing(format!("switch or endpoint {}", words::quote(&name)), help)
            })
        };
        match &ends.value {
            Ends::Numbers(ids) => ids.iter().map(numbered).collect(),
            Ends::Names(list) => list.iter().map(named).collect(),
        }
    }

    /// An active endpoint goes by its number.
    fn default_name(&self, id: DeviceId) -> String {
        let mut names = self.by_default_name.iter().filter(|_| id.0 >= self.endpoints);
        match self.graph.switch_number(id) {
            Some(switch) => self.graph.default_name(switch),
            None => names.find(|(_, own)| **own == id).map_or(id.0.to_string(), |(n, _)| n.clone()),
        }
    }

    fn site_name(&self, id: DeviceId) -> String {
        let named = |switch| self.site_names.switch(switch, self.graph.place(switch));
        self.graph.switch_number(id).and_then(named).unwrap_or_else(|| self.default_name(id))
    }
}

/// The links, in the order of the ids that they start at. Lanes are not yet set.
pub fn links(rules: &model::Graph, graph: &Explicit, site: &mut Site) -> Option<Vec<Link>> {
    let sink = site.sink;
    let directory = sink.accept(Directory::new(graph, site))?;
    let (mut links, mut stated_at, mut classes) = (Vec::new(), HashMap::new(), IndexSet::new());
    let (mut pairs, mut is_sound) = (0, true);
    for line in &rules.links {
        pairs += u64::from(line.from.value.list().len()) * u64::from(line.to.value.list().len());
        sink.accept(check_listed(pairs, "links", line.span))?;
        let ends = [&line.from, &line.to].map(|ends| sink.accept(directory.resolve(ends, sink)));
        let [Some(sources), Some(targets)] = ends else {
            is_sound = false;
            continue;
        };
        let mut add = |(low, high): (DeviceId, DeviceId)| {
            let earlier = stated_at.insert((low, high), line.span);
            if low == high || earlier.is_some() {
                let [low, high] = [low, high].map(|end| directory.default_name(end));
                return Err(model::bad_pair(&low, &high, line.span, earlier));
            }
            let is_standby = high >= graph.first_standby();
            let (from, to) = if is_standby { (high, low) } else { (low, high) };
            let tier = graph.switch_number(to).map(|switch| graph.place(switch).tier);
            if is_standby && tier.is_none() {
                let message = format!("{} is on standby", directory.default_name(from));
                let error = Diagnostic::error("capacity::standby", message).at(line.span);
                return Err(error.help("link a standby host only to switches"));
            }
            let tier = Some(tier.unwrap_or(rules.switches.len()));
            let nth = classes.insert_full(LinkClass { tier, quality: line.quality }).0;
            let class = ClassId((site.classes.len() + nth) as u32);
            links.push(Link::new(from.lane(0), to.lane(0), line.count, class, line.speed.value));
            Ok(())
        };
        is_sound &= sink.accept(model::pairs(&sources, &targets).try_for_each(&mut add)).is_some();
    }
    site.classes.extend(classes);
    links.sort_by_key(|link| (link.from, link.to));
    is_sound.then_some(links)
}
