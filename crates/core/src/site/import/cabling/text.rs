//! The text of a draft.

use foldhash::HashMap;
use indexmap::{IndexMap, IndexSet};

use super::draft::{
    Above, Cables, Clos, Draft, Graph, Link, Listing, Model, NicSet, Seats, Shape, Tier, compile,
    tier_name,
};
use crate::Design;
use crate::diagnostic::{Diagnostic, words};
use crate::import::host::slug;
use crate::syntax::writing::{Line, comment, quoted, quoted_list};
use crate::units::{Rate, fold_names, is_plain_name, usual};

/// Keeps a list of names below the limit on a text.
const LIST_BYTES: usize = 32 << 10;
const UNKNOWN_SPEED: &str = "param speed \"100Gbps\" doc=\"assumed: the dumps do not give it\"\n";
const NO_RULE: &str = "No rule fits most of these cables, so they are listed as they are, and none \
                       can be seen to be missing or miswired today.";
const ANOTHER_FABRIC: &str =
    "Another network of the same hosts. For its rules, import its files on their own.";

/// The NICs of a kind of host.
#[derive(Clone, PartialEq, Eq, Hash)]
struct System<'a> {
    main: Option<&'a NicSet>,
    /// Each with the position of its fabric among the others.
    others: Vec<(usize, &'a NicSet)>,
    /// Whether the main fabric's rules leave it out.
    is_exception: bool,
}

/// A `hosts` or `slots` node.
#[derive(PartialEq)]
enum SeatLine<'a> {
    Hosts { system: String, names: Vec<&'a str> },
    Slots(u32),
}

/// Collects the systems and models that the cluster's text refers to.
struct Writer<'a> {
    draft: &'a Draft,
    /// By host, until its line is written.
    other_nics: HashMap<&'a str, Vec<(usize, &'a NicSet)>>,
    systems: IndexMap<System<'a>, String>,
    models: IndexMap<&'a Model, String>,
    assumes_speed: bool,
}

/// `pod_a`, `pod_b`, ... `pod_aa`. The copies of a pod are numbered, so its own name must not be.
fn pod_name(nth: usize) -> String {
    let before = if nth < 26 { "pod_".to_owned() } else { pod_name(nth / 26 - 1) };
    format!("{before}{}", char::from(b'a' + (nth % 26) as u8))
}

fn above_one(count: u32) -> Option<u32> {
    (count > 1).then_some(count)
}

fn block(head: &str, body: &str, depth: usize) -> String {
    let indent = "    ".repeat(depth);
    format!("{indent}{head} {{\n{body}{indent}}}\n")
}

/// Parts of a list, each short enough for one node.
fn short_lists<S: AsRef<str>>(names: &[S]) -> impl Iterator<Item = &[S]> {
    let nodes = quoted_list(names).len().div_ceil(LIST_BYTES);
    names.chunks(names.len().div_ceil(nodes).max(1))
}

/// A node whose last property is `names=`.
fn with_names<S: AsRef<str>>(head: &str, names: &[S], depth: usize) -> String {
    Line::new(head).with("names", Some(quoted_list(names))).indented(depth)
}

fn seats(lines: &[SeatLine], depth: usize) -> String {
    let mut text = String::new();
    for line in lines {
        match line {
            SeatLine::Slots(count) => {
                text += &Line::new(format!("slots count={count}")).indented(depth)
            }
            SeatLine::Hosts { system, names } => {
                for names in short_lists(names) {
                    text += &with_names(&format!("hosts {system}"), names, depth);
                }
            }
        }
    }
    text
}

impl Draft {
    /// Drops the switches' models if need be: slots and links may take ports that those seem to lack.
    pub fn compile(&mut self) -> Result<Design, Diagnostic> {
        compile(&self.text()).or_else(|_| {
            self.has_models = false;
            compile(&self.text())
        })
    }

    pub fn text(&self) -> String {
        let mut other_nics = HashMap::<_, Vec<_>>::default();
        for (nth, graph) in self.others.iter().enumerate() {
            for (name, nics) in &graph.listing.hosts {
                other_nics.entry(name.as_str()).or_default().push((nth, nics));
            }
        }
        let mut writer = Writer {
            draft: self,
            other_nics,
            systems: IndexMap::new(),
            models: IndexMap::new(),
            assumes_speed: false,
        };
        let cluster = block("cluster site", &writer.cluster(), 0);
        let systems = writer.system_nodes();
        let mut models = String::new();
        for (Model { ports, speed, .. }, name) in &writer.models {
            models += &format!("switch {name} ports={ports} speed=\"{speed}\"\n");
        }
        let ports =
            self.port_pattern.as_ref().map(|pattern| format!("naming ports={}\n", quoted(pattern)));
        let namings = ports.unwrap_or_default() + &self.namings + &writer.interface_namings();
        let head = format!("topoc 1\n{}", if writer.assumes_speed { UNKNOWN_SPEED } else { "" });
        let mut sections = vec![head, models, systems, cluster, namings];
        sections.retain(|section| !section.is_empty());
        sections.join("\n")
    }

    fn other_fabric(&self, nth: usize) -> String {
        format!("{}{}", if self.others[nth].is_infiniband { "ib" } else { "net" }, nth + 2)
    }
}

impl<'a> Writer<'a> {
    fn cluster(&mut self) -> String {
        let draft = self.draft;
        let mut text = String::new();
        let inferred: Vec<_> =
            draft.shape.rules().iter().flat_map(|rules| &rules.inferred).collect();
        if !inferred.is_empty() {
            let names = words::list(fold_names(&inferred));
            text +=
                &comment(&format!("Named in no dump, and implied by the numbering: {names}"), 1);
        }
        let fabric = match &draft.shape {
            Shape::Clos(rules) => {
                text += &seats(&self.seat_lines(&rules.seats), 1);
                let body = self.clos(rules, 2) + &self.exceptions();
                block(&format!("fabric {} clos", draft.fabric), &body, 1)
            }
            Shape::Pods { pods, above } => {
                text += &self.pods(pods);
                self.above(above)
            }
            Shape::Graphs(islands) => {
                text += &comment(NO_RULE, 1);
                text += &self.islands(islands);
                String::new()
            }
        };
        let mut listed = self.listed_hosts(&draft.listing, true);
        for (name, _) in draft.others.iter().flat_map(|graph| &graph.listing.hosts) {
            if self.other_nics.contains_key(name.as_str()) {
                self.add_host(&mut listed, name, None, true);
            }
        }
        if !listed.is_empty() {
            text += &comment("No rule seats these. The links below cable them.", 1);
            text += &seats(&listed, 1);
        }
        text += &fabric;
        for (nth, graph) in draft.others.iter().enumerate() {
            let name = draft.other_fabric(nth);
            text += &comment(ANOTHER_FABRIC, 1);
            text += &self.graph(graph, &name, Some(&name), 1);
        }
        text
    }

    fn speed(&mut self, rate: Option<Rate>) -> String {
        self.assumes_speed |= rate.is_none();
        rate.map_or("speed".to_owned(), |rate| format!("\"{rate}\""))
    }

    /// The groups of a system's NICs, each with the name of its fabric, unless that is the main one.
    fn groups(&self, system: &System<'a>) -> Vec<(Option<String>, &'a NicSet)> {
        let others =
            system.others.iter().map(|&(nth, nics)| (Some(self.draft.other_fabric(nth)), nics));
        system.main.map(|nics| (None, nics)).into_iter().chain(others).collect()
    }

    fn system_nodes(&mut self) -> String {
        let mut text =
            comment("Dumps show only NICs. Add the accelerators, or a preset with `extends=`.", 0);
        for (system, name) in self.systems.clone() {
            let mut body = String::new();
            for (group, NicSet { interfaces, ports, rate }) in self.groups(&system) {
                let head = group.map_or("nics".to_owned(), |group| format!("nics {group}"));
                body += &Line::new(head)
                    .with("count", Some(interfaces.len() as u32 / ports))
                    .with("ports", above_one(*ports))
                    .with("speed", Some(self.speed(*rate)))
                    .indented(1);
            }
            text += &match body.lines().count() {
                1 => format!("system {name} {{ {}; }}\n", body.trim()),
                _ => block(&format!("system {name}"), &body, 0),
            };
        }
        text
    }

    fn interface_namings(&self) -> String {
        let mut text = String::new();
        for (system, name) in &self.systems {
            for (fabric, NicSet { interfaces, .. }) in self.groups(system) {
                let are_default = fabric.is_none()
                    && (1..).zip(interfaces).all(|(number, name)| *name == format!("eth{number}"));
                let are_distinct = IndexSet::<_>::from_iter(interfaces).len() == interfaces.len();
                let are_plain = interfaces.iter().all(|name| is_plain_name(name));
                if are_default || !are_distinct || !are_plain {
                    continue;
                }
                let mut head = format!("naming system={name}");
                if !self.draft.others.is_empty() {
                    head += &format!(" fabric={}", fabric.as_ref().unwrap_or(&self.draft.fabric));
                }
                text +=
                    &Line::new(head).with("interfaces", Some(quoted_list(interfaces))).indented(0);
            }
        }
        text
    }

    fn add_host(
        &mut self,
        lines: &mut Vec<SeatLine<'a>>,
        name: &'a str,
        main: Option<&'a NicSet>,
        is_exception: bool,
    ) {
        let others = self.other_nics.remove(name).unwrap_or_default();
        let key = System { main, others, is_exception };
        if !self.systems.contains_key(&key) {
            let stem = if is_exception { "other" } else { "node" };
            let earlier = self.systems.keys().filter(|known| known.is_exception == is_exception);
            let name = match earlier.count() {
                0 => stem.to_owned(),
                earlier => format!("{stem}{}", earlier + 1),
            };
            self.systems.insert(key.clone(), name);
        }
        let system = &self.systems[&key];
        match lines.last_mut() {
            Some(SeatLine::Hosts { system: last, names }) if last == system => names.push(name),
            _ => lines.push(SeatLine::Hosts { system: system.clone(), names: vec![name] }),
        }
    }

    fn seat_lines(&mut self, seats: &'a [Seats]) -> Vec<SeatLine<'a>> {
        let mut lines = Vec::new();
        for seats in seats {
            match seats {
                Seats::Slots(count) => lines.push(SeatLine::Slots(*count)),
                Seats::Hosts(nics, names) => {
                    for name in names {
                        self.add_host(&mut lines, name, Some(nics), false);
                    }
                }
            }
        }
        lines
    }

    fn listed_hosts(&mut self, listing: &'a Listing, is_exception: bool) -> Vec<SeatLine<'a>> {
        let mut lines = Vec::new();
        for (name, nics) in &listing.hosts {
            self.add_host(&mut lines, name, Some(nics), is_exception);
        }
        lines
    }

    /// The children of the fabric's node.
    fn clos(&mut self, rules: &'a Clos, depth: usize) -> String {
        let mut text = String::new();
        if rules.planes > 1 {
            let by = if rules.ports > 1 { "port" } else { "nic" };
            text += &Line::new(format!("planes {} by={by}", rules.planes)).indented(depth);
        }
        if rules.rails > 1 {
            text += &Line::new(format!("rails {}", rules.rails)).indented(depth);
        }
        let mut rates_below: IndexSet<_> = rules.host_rates().collect();
        for (level, tier) in rules.tiers.iter().enumerate() {
            let is_as_below = level == 0
                || rates_below.len() == 1 && (rates_below[0] == tier.speed || tier.speed.is_none());
            text += &self.tier(level, tier, !is_as_below).indented(depth);
            if !is_as_below {
                rates_below = IndexSet::from([tier.speed]);
            }
        }
        text
    }

    fn tier(&mut self, level: usize, tier: &'a Tier, states_speed: bool) -> Line {
        let model = if self.draft.has_models { tier.model.as_ref() } else { None };
        let is_usual = |first: &u32| tier.down.is_some_and(|down| down + 1 == *first);
        Line::new(format!("tier {}", tier_name(level)))
            .with("switch", model.map(|model| self.model(model)))
            .with("down", tier.down)
            .with("group", tier.group)
            .with("count", tier.count)
            .with("stripes", above_one(tier.stripes))
            .with("links", above_one(tier.links))
            .with("uplinks", tier.uplinks)
            .with("first-uplink", tier.first_uplink.filter(|first| !is_usual(first)))
            .with("speed", states_speed.then(|| self.speed(tier.speed)))
    }

    fn model(&mut self, model: &'a Model) -> String {
        let name = slug(&model.name).unwrap_or(format!("switch{}", model.ports));
        let is_taken = self.models.values().any(|known| *known == name);
        let name = if is_taken { format!("{name}-{}", self.models.len() + 1) } else { name };
        self.models.entry(model).or_insert(name).clone()
    }

    /// More children of the main fabric's node.
    fn exceptions(&mut self) -> String {
        let Draft { listed_switches, listing, .. } = self.draft;
        let mut text = String::new();
        if !listed_switches.is_empty() {
            text += &with_names("switches other", listed_switches, 2);
        }
        for (link, from) in &listing.links {
            text += &links(from, link, Some(self.speed(link.speed)), 2);
        }
        text
    }

    /// Equal pods in a row are one node.
    fn pods(&mut self, pods: &'a [Clos]) -> String {
        let pods: Vec<_> =
            pods.iter().map(|pod| (self.seat_lines(&pod.seats), self.clos(pod, 3))).collect();
        let size = |lines: &[SeatLine]| match lines {
            [SeatLine::Hosts { system, names }] => Some((system.clone(), names.len())),
            _ => None,
        };
        let mut text = String::new();
        let alike = pods.chunk_by(|(a, rules), (b, theirs)| {
            size(a).is_some() && size(a) == size(b) && rules == theirs
        });
        for (nth, copies) in alike.enumerate() {
            let (lines, rules) = &copies[0];
            let mut head = format!("pod {}", pod_name(nth));
            let mut body = seats(lines, 2);
            if let Some((system, count)) = size(lines)
                && copies.len() > 1
            {
                let mut all = Vec::<&str>::new();
                for (lines, _) in copies {
                    if let [SeatLine::Hosts { names, .. }] = &lines[..] {
                        all.extend(names);
                    }
                }
                head += &format!(" count={}", copies.len());
                body = with_names(&format!("hosts {system} count={count}"), &all, 2);
            }
            body += &block(&format!("fabric {} clos", self.draft.fabric), rules, 2);
            text += &block(&head, &body, 1);
        }
        text
    }

    fn above(&mut self, above: &'a Above) -> String {
        let mut head = format!("fabric {} clos", self.draft.fabric);
        let mut body = String::new();
        match above {
            Above::Nothing => {}
            Above::Tier(level, tier) => {
                body = self.tier(*level, tier, !tier.follows_pods).indented(2)
            }
            Above::Dragonfly { links, speed } => {
                let (fabric, speed) = (&self.draft.fabric, self.speed(*speed));
                head = format!("fabric {fabric} dragonfly global-links={links} speed={speed}");
            }
        }
        body += &self.exceptions();
        match above {
            _ if !body.is_empty() => block(&head, &body, 1),
            Above::Nothing => String::new(),
            _ => Line::new(head).indented(1),
        }
    }

    /// Each is a pod, if there are several.
    fn islands(&mut self, islands: &'a [Graph]) -> String {
        let draft = self.draft;
        let group = if draft.others.is_empty() { None } else { Some("default") };
        let depth = if islands.len() > 1 { 2 } else { 1 };
        let mut text = String::new();
        for (nth, island) in islands.iter().enumerate() {
            let hosts = seats(&self.listed_hosts(&island.listing, false), depth);
            let body = hosts + &self.graph(island, &draft.fabric, group, depth);
            text += &if islands.len() > 1 {
                block(&format!("pod {}", pod_name(nth)), &body, 1)
            } else {
                body
            };
        }
        text
    }

    fn graph(&mut self, graph: &Graph, name: &str, nics: Option<&str>, depth: usize) -> String {
        let usual_speed = usual(graph.listing.links.keys().map(|link| link.speed)).flatten();
        let mut body = String::new();
        for (level, names) in graph.tiers.iter().enumerate() {
            body += &with_names(&format!("switches {}", tier_name(level)), names, depth + 1);
        }
        for (link, from) in &graph.listing.links {
            let speed = if link.speed == usual_speed { None } else { Some(self.speed(link.speed)) };
            body += &links(from, link, speed, depth + 1);
        }
        let nics = nics.map_or(String::new(), |group| format!(" nics={group}"));
        block(&format!("fabric {name} graph{nics} speed={}", self.speed(usual_speed)), &body, depth)
    }
}

fn links(from: &[String], link: &Link, speed: Option<String>, depth: usize) -> String {
    let mut text = String::new();
    for from in short_lists(from).map(quoted_list) {
        let between = || Line::new("link").and(&from).and(quoted_list(&link.to));
        let line = match &link.cables {
            Cables::Parallel(count) => between().with("count", above_one(*count)),
            Cables::At(interfaces) => between().with("interfaces", Some(quoted_list(interfaces))),
            Cables::Loops(count) => Line::new("loop").and(&from).with("count", above_one(*count)),
        };
        text += &line.with("speed", speed.as_ref()).indented(depth);
    }
    text
}
