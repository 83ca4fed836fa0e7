//! Expands the `link` nodes of an explicit graph into links between devices.

use foldhash::{HashMap, HashSet};
use indexmap::{IndexMap, IndexSet};

use super::{Explicit, check_listed};
use crate::diagnostic::{Diagnostic, Sink, Span, Spanned, words};
use crate::model::{self, Ends, GraphLink, Role};
use crate::plan::host_links::HostSockets;
use crate::plan::{Site, name_taken};
use crate::topology::{
    ClassId, DeviceId, Endpoint, Link, LinkClass, Members, SiteNames, Switches, accelerator_name,
};
use crate::units::Hostlist;

const SUGGESTION_CANDIDATES: usize = 10_000;

/// Every name that a `link` can use: switches, accelerators, and hosts that are one endpoint.
struct Directory<'a> {
    graph: &'a Explicit,
    site_names: SiteNames,
    by_default_name: IndexMap<String, DeviceId>,
    by_site_name: IndexMap<String, DeviceId>,
    /// The first endpoint of every host.
    hosts: IndexMap<String, Endpoint>,
    endpoints: u32,
}

impl<'a> Directory<'a> {
    fn new(graph: &'a Explicit, site: &Site) -> Result<Self, Diagnostic> {
        let members = site.members;
        check_listed(members.standby_endpoints.into(), "standby endpoints", site.span)?;
        let mut names = IndexMap::new();
        let mut hosts = IndexMap::new();
        for (index, run) in members.runs.iter().enumerate().filter(|(_, run)| !run.is(Role::Empty))
        {
            let before = if run.is(Role::Standby) { graph.first_standby() } else { DeviceId(0) };
            let per_host = run.system().endpoints();
            for host in 0..run.count() {
                let name = run.host_name(host);
                let first = before.plus(run.first_endpoint + host * per_host);
                for local in 0..run.system().accelerator_count() {
                    names.insert(accelerator_name(&name, local), first.plus(local));
                }
                if per_host == 1 {
                    names.insert(name.clone(), first);
                }
                hosts.insert(name, Endpoint { id: first, run: index, host, local: 0 });
            }
        }
        let site_names = SiteNames::new(site.name, &graph.tiers, members, site.namings);
        let mut by_site_name = IndexMap::new();
        for switch in 0..graph.switch_count() {
            let (id, place) = (graph.first_switch.plus(switch), graph.place(switch));
            let name = graph.default_name(switch);
            if names.contains_key(&name) {
                return Err(name_taken(&name, graph.tiers[place.tier].span));
            }
            names.insert(name, id);
            by_site_name.extend(site_names.switch(switch, place).map(|name| (name, id)));
        }
        let endpoints = members.endpoints;
        Ok(Self { graph, site_names, by_default_name: names, by_site_name, hosts, endpoints })
    }

    fn resolve(&self, ends: &Spanned<Ends>, sink: &Sink) -> Result<Vec<DeviceId>, Diagnostic> {
        let missing = |end: String, help: String| {
            ends.span.error("graph::end", format!("there is no {end}")).help(help)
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
                let help = if self.hosts.contains_key(&name) {
                    format!("name an accelerator, as `{name}-acc0`, or give `interfaces=`")
                } else {
                    words::suggest(&name, known.rev().take(SUGGESTION_CANDIDATES))
                };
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
        if let Some(switch) = self.graph.switch_number(id) {
            return self.graph.default_name(switch);
        }
        if id.0 >= self.endpoints
            && let Some((name, _)) = self.by_default_name.iter().find(|(_, named)| **named == id)
        {
            return name.clone();
        }
        id.0.to_string()
    }

    fn site_name(&self, id: DeviceId) -> String {
        let named = |switch| self.site_names.switch(switch, self.graph.place(switch));
        self.graph.switch_number(id).and_then(named).unwrap_or_else(|| self.default_name(id))
    }
}

pub struct Listed {
    /// In the order of the ids that they start at. Lanes are set only at the pinned hosts.
    pub links: Vec<Link>,
    /// The first endpoint of each host whose links name its interfaces.
    pub pinned_hosts: HashSet<DeviceId>,
}

struct Lister<'a> {
    directory: &'a Directory<'a>,
    sockets: HostSockets<'a>,
    listed: Listed,
    stated_at: HashMap<(DeviceId, DeviceId), Span>,
    /// The new ones, which follow so many of the site's.
    classes: IndexSet<LinkClass>,
    first_class: usize,
}

pub fn links(rules: &model::Graph, graph: &Explicit, site: &mut Site) -> Option<Listed> {
    let sink = site.sink;
    let directory = sink.accept(Directory::new(graph, site))?;
    let mut lister = Lister {
        directory: &directory,
        sockets: HostSockets::new(site.members, &directory.site_names),
        listed: Listed { links: Vec::new(), pinned_hosts: HashSet::default() },
        stated_at: HashMap::default(),
        classes: IndexSet::new(),
        first_class: site.classes.len(),
    };
    let mut pairs = 0;
    let mut is_sound = true;
    for line in &rules.links {
        let [from, to] = [&line.from, &line.to].map(|ends| u64::from(ends.value.list().len()));
        let each = line.interfaces.as_ref().map_or(1, |names| u64::from(names.value.len()));
        pairs += if line.is_loop { from } else { (from * to).saturating_mul(each) };
        sink.accept(check_listed(pairs, "links", line.span))?;
        is_sound &= match &line.interfaces {
            Some(interfaces) => sink.accept(lister.link_hosts(line, interfaces, sink)).is_some(),
            None => lister.link_devices(line, sink).is_some(),
        };
    }
    is_sound &= sink.accept(lister.check_pinned_hosts(site.members)).is_some();
    let Lister { mut listed, classes, .. } = lister;
    site.classes.extend(classes);
    listed.links.sort_by_key(|link| (link.from, link.to));
    is_sound.then_some(listed)
}

impl Lister<'_> {
    fn link_devices(&mut self, line: &GraphLink, sink: &Sink) -> Option<()> {
        let sources = sink.accept(self.directory.resolve(&line.from, sink));
        let targets = sink.accept(self.directory.resolve(&line.to, sink));
        for (low, high) in model::pairs(&sources?, &targets?, line.is_loop) {
            sink.accept(self.link_pair(line, low, high))?;
        }
        Some(())
    }

    fn link_pair(
        &mut self,
        line: &GraphLink,
        low: DeviceId,
        high: DeviceId,
    ) -> Result<(), Diagnostic> {
        let graph = self.directory.graph;
        let earlier = self.stated_at.insert((low, high), line.span);
        let is_loop = line.is_loop && graph.switch_number(low).is_some();
        if low == high && !is_loop || earlier.is_some() {
            let [low, high] = [low, high].map(|end| self.directory.default_name(end));
            return Err(model::bad_pair(&low, &high, line.span, earlier));
        }
        let is_standby = high >= graph.first_standby();
        let (from, to) = if is_standby { (high, low) } else { (low, high) };
        if is_standby && graph.switch_number(to).is_none() {
            let message = format!("{} is on standby", self.directory.default_name(from));
            let error = line.span.error("capacity::standby", message);
            return Err(error.help("link a standby host only to switches"));
        }
        let link = self.link(line, from, to);
        self.listed.links.push(link);
        Ok(())
    }

    /// Either end may be the hosts.
    fn link_hosts(
        &mut self,
        line: &GraphLink,
        interfaces: &Spanned<Hostlist>,
        sink: &Sink,
    ) -> Result<(), Diagnostic> {
        let directory = self.directory;
        let is_reversed = directory.hosts.contains_key(&line.to.value.list().get(0));
        let (hosts, switches) =
            if is_reversed { (&line.to, &line.from) } else { (&line.from, &line.to) };
        let refuse = |message: String, span: Span| {
            let error = span.error("graph::end", message);
            Err(error.help("a link with `interfaces=` leads from hosts to a switch"))
        };
        for switch in directory.resolve(switches, sink)? {
            if directory.graph.switch_number(switch).is_none() {
                return refuse("this is no switch".to_owned(), switches.span);
            }
            for name in hosts.value.list().iter() {
                let Some(&host) = directory.hosts.get(&name) else {
                    return refuse(format!("there is no host {}", words::quote(&name)), hosts.span);
                };
                self.listed.pinned_hosts.insert(host.id);
                for socket in self.sockets.take_named(host, interfaces)? {
                    let template = self.link(line, host.id, switch);
                    self.listed.links.push(socket.link(template, line.speed)?);
                }
            }
        }
        Ok(())
    }

    fn link(&mut self, line: &GraphLink, from: DeviceId, to: DeviceId) -> Link {
        let graph = self.directory.graph;
        // Links between endpoints count for a tier that follows those of the switches.
        let tier =
            graph.switch_number(to).map_or(graph.starts.len(), |switch| graph.tier_of(switch));
        let (nth, _) =
            self.classes.insert_full(LinkClass { tier: Some(tier), quality: line.quality });
        let class = ClassId((self.first_class + nth) as u32);
        Link::new(from.lane(0), to.lane(0), line.count, class, line.speed.value)
    }

    /// Other links take a host's ports in order, and might take a named one.
    fn check_pinned_hosts(&self, members: &Members) -> Result<(), Diagnostic> {
        let mut linked_at = HashMap::default();
        for (&(low, high), &span) in &self.stated_at {
            linked_at.extend([(low, span), (high, span)]);
        }
        for (name, host) in &self.directory.hosts {
            let endpoints = 0..members.runs[host.run].system().endpoints();
            let mut spans = endpoints.filter_map(|local| linked_at.get(&host.id.plus(local)));
            if self.listed.pinned_hosts.contains(&host.id)
                && let Some(&span) = spans.next()
            {
                let message = format!("only some links of {name} name its interfaces");
                let error = span.error("graph::end", message);
                return Err(error.help("give `interfaces=` on all of a host's links, or on none"));
            }
        }
        Ok(())
    }
}
