//! The text of a draft.

use indexmap::{IndexMap, IndexSet};

use super::draft::{Above, Clos, Draft, Graph, Link, Model, Seats, Shape, System, Tier};
use crate::diagnostic::words;
use crate::import::host::slug;
use crate::syntax::writing::{Line, comment, quoted, quoted_list};
use crate::units::{Rate, fold_names, is_plain_name, usual};

/// Keeps a list of names below the limit on a text.
const LIST_BYTES: usize = 32 << 10;
const UNKNOWN_SPEED: &str = "param speed \"100Gbps\" doc=\"assumed: the dumps do not give it\"\n";

/// Collects the systems and models that the cluster's text refers to.
struct Writer<'a> {
    draft: &'a Draft,
    systems: IndexSet<&'a System>,
    models: IndexMap<&'a Model, String>,
    assumes_speed: bool,
}

fn tier_name(level: usize) -> String {
    ["leaf", "spine", "core"]
        .get(level)
        .map_or(format!("tier{}", level + 1), |name| (*name).to_owned())
}

fn system_name(nth: usize) -> String {
    if nth == 0 { "node".to_owned() } else { format!("node{}", nth + 1) }
}

/// `a`, `b`, ... `aa`. The copies of a pod are numbered, so its own name must not be.
fn letters(nth: usize) -> String {
    let before = if nth < 26 { String::new() } else { letters(nth / 26 - 1) };
    format!("{before}{}", char::from(b'a' + (nth % 26) as u8))
}

fn above_one(count: u32) -> Option<u32> {
    Some(count).filter(|&count| count > 1)
}

fn block(head: &str, body: &str, depth: usize) -> String {
    let indent = "    ".repeat(depth);
    format!("{indent}{head} {{\n{body}{indent}}}\n")
}

fn remark_on(names: &[String], remark: &str) -> String {
    if names.is_empty() {
        String::new()
    } else {
        comment(&format!("{remark}: {}", words::list(fold_names(names))), 1)
    }
}

impl Draft {
    pub fn text(&self) -> String {
        let mut writer = Writer {
            draft: self,
            systems: IndexSet::new(),
            models: IndexMap::new(),
            assumes_speed: false,
        };
        let inferred: Vec<_> =
            self.shape.rules().iter().flat_map(|rules| rules.inferred.clone()).collect();
        let remarks = remark_on(&inferred, "Named in no dump, and implied by the numbering")
            + &remark_on(&self.left_out, "Left out, since they fit no rule");
        let body = match &self.shape {
            Shape::Clos(rules) => {
                writer.seats(&rules.seats, 1) + &writer.clos(rules, &self.links, 1)
            }
            Shape::Pods { pods, above } => writer.pods(pods) + &writer.above(above),
            Shape::Graph(graph) => writer.graph(graph),
        };
        let (systems, interfaces) = writer.systems();
        let models: String = writer
            .models
            .iter()
            .map(|(model, name)| {
                format!("switch {name} ports={} speed=\"{}\"\n", model.ports, model.speed)
            })
            .collect();
        let head = format!("topoc 1\n{}", if writer.assumes_speed { UNKNOWN_SPEED } else { "" });
        let sections = [
            head,
            models,
            systems,
            block("cluster site", &(remarks + &body), 0),
            self.namings.concat() + &interfaces,
        ];
        sections.into_iter().filter(|section| !section.is_empty()).collect::<Vec<_>>().join("\n")
    }
}

impl<'a> Writer<'a> {
    fn speed(&mut self, rate: Option<Rate>) -> String {
        self.assumes_speed |= rate.is_none();
        rate.map_or("speed".to_owned(), |rate| format!("\"{rate}\""))
    }

    /// The `system` nodes, and the `naming` nodes for their interfaces.
    fn systems(&mut self) -> (String, String) {
        let mut systems =
            comment("Dumps show only NICs. Add the accelerators, or a preset with `extends=`.", 0);
        let mut namings = String::new();
        for (nth, System { interfaces, ports, rate }) in
            self.systems.clone().into_iter().enumerate()
        {
            let ports_each =
                above_one(*ports).map_or(String::new(), |ports| format!(" ports={ports}"));
            let (name, count, speed) =
                (system_name(nth), interfaces.len() as u32 / ports, self.speed(*rate));
            systems +=
                &format!("system {name} {{ nics count={count}{ports_each} speed={speed}; }}\n");
            let are_default =
                (1..).zip(interfaces).all(|(number, name)| *name == format!("eth{number}"));
            let are_distinct = IndexSet::<_>::from_iter(interfaces).len() == interfaces.len();
            if !are_default && are_distinct && interfaces.iter().all(|name| is_plain_name(name)) {
                namings += &Line::new(format!("naming system={name}"))
                    .with("interfaces", Some(quoted_list(interfaces)))
                    .indented(0);
            }
        }
        (systems, namings)
    }

    fn seats(&mut self, seats: &'a [Seats], depth: usize) -> String {
        let mut text = String::new();
        for seats in seats {
            match seats {
                Seats::Slots(count) => {
                    text += &Line::new(format!("slots count={count}")).indented(depth)
                }
                Seats::Hosts(system, names) => {
                    let in_a_line =
                        names.len().div_ceil(quoted_list(names).len().div_ceil(LIST_BYTES));
                    names
                        .chunks(in_a_line)
                        .for_each(|names| text += &self.hosts(system, None, names).indented(depth));
                }
            }
        }
        text
    }

    fn hosts(&mut self, system: &'a System, count: Option<usize>, names: &[String]) -> Line {
        let system = system_name(self.systems.insert_full(system).0);
        Line::new(format!("hosts {system}"))
            .with("count", count)
            .with("names", Some(quoted_list(names)))
    }

    fn clos(&mut self, rules: &'a Clos, links: &[Link], depth: usize) -> String {
        let by = if rules.ports > 1 { "port" } else { "nic" };
        let splits = [
            above_one(rules.planes).map(|planes| format!("planes {planes} by={by}")),
            above_one(rules.rails).map(|rails| format!("rails {rails}")),
        ];
        let mut body: String =
            splits.into_iter().flatten().map(|line| Line::new(line).indented(depth + 1)).collect();
        let nics = rules.seats.iter().filter_map(|seats| {
            if let Seats::Hosts(system, _) = seats { Some(system.rate) } else { None }
        });
        let mut below = IndexSet::<_>::from_iter(nics);
        for (level, tier) in rules.tiers.iter().enumerate() {
            let is_as_below =
                level == 0 || below.len() == 1 && (below[0] == tier.speed || tier.speed.is_none());
            body += &self.tier(level, tier, !is_as_below).indented(depth + 1);
            if !is_as_below {
                below = IndexSet::from([tier.speed]);
            }
        }
        block(
            &format!("fabric {} clos", self.draft.fabric),
            &(body + &self.links(links, None, depth + 1)),
            depth,
        )
    }

    fn tier(&mut self, level: usize, tier: &'a Tier, states_speed: bool) -> Line {
        let is_usual = |first: &u32| tier.down.is_some_and(|down| down + 1 == *first);
        Line::new(format!("tier {}", tier_name(level)))
            .with(
                "switch",
                tier.model
                    .as_ref()
                    .filter(|_| self.draft.has_models)
                    .map(|model| self.model(model)),
            )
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

    /// A speed of `usual` is left out.
    fn links(&mut self, links: &[Link], usual: Option<Rate>, depth: usize) -> String {
        let line = |link: &Link| {
            let speed = link
                .speed
                .filter(|&speed| Some(speed) != usual)
                .map(|speed| quoted(&speed.to_string()));
            Line::new("link")
                .and(quoted_list(&link.from))
                .and(quoted_list(&link.to))
                .with("count", above_one(link.count))
                .with("speed", speed)
                .indented(depth)
        };
        links.iter().map(line).collect()
    }

    /// Equal pods in a row are one node.
    fn pods(&mut self, pods: &'a [Clos]) -> String {
        let hosts = |pod: &'a Clos| {
            if let [Seats::Hosts(system, names)] = &pod.seats[..] {
                Some((system, names))
            } else {
                None
            }
        };
        let key = |pod: &'a Clos| {
            hosts(pod)
                .map(|(system, names)| (system, names.len(), pod.planes, pod.rails, &pod.tiers))
        };
        let mut text = String::new();
        let keyed: Vec<_> = pods.iter().map(|pod| (key(pod), pod)).collect();
        for (nth, copies) in keyed.chunk_by(|a, b| a.0.is_some() && a.0 == b.0).enumerate() {
            let (first, name) = (copies[0].1, format!("pod_{}", letters(nth)));
            let (head, seats) = match hosts(first).filter(|_| copies.len() > 1) {
                Some((system, own)) => {
                    let names: Vec<_> = copies
                        .iter()
                        .filter_map(|copy| hosts(copy.1))
                        .flat_map(|(_, names)| names.clone())
                        .collect();
                    (
                        format!("pod {name} count={}", copies.len()),
                        self.hosts(system, Some(own.len()), &names).indented(2),
                    )
                }
                None => (format!("pod {name}"), self.seats(&first.seats, 2)),
            };
            text += &block(&head, &(seats + &self.clos(first, &[], 2)), 1);
        }
        text
    }

    fn above(&mut self, above: &'a Above) -> String {
        let (fabric, links) = (self.draft.fabric, self.links(&self.draft.links, None, 2));
        match above {
            Above::Nothing => String::new(),
            Above::Tier(level, tier) => block(
                &format!("fabric {fabric} clos"),
                &(self.tier(*level, tier, !tier.follows_pods).indented(2) + &links),
                1,
            ),
            Above::Dragonfly { links: count, speed } => {
                let head = format!(
                    "fabric {fabric} dragonfly global-links={count} speed={}",
                    self.speed(*speed)
                );
                if links.is_empty() { Line::new(head).indented(1) } else { block(&head, &links, 1) }
            }
        }
    }

    fn graph(&mut self, graph: &'a Graph) -> String {
        let speed = usual(graph.links.iter().map(|link| link.speed)).flatten();
        let tier = |(level, names): (usize, &Vec<String>)| {
            Line::new(format!("switches {}", tier_name(level)))
                .with("names", Some(quoted_list(names)))
                .indented(2)
        };
        let body = graph.tiers.iter().enumerate().map(tier).collect::<String>()
            + &self.links(&graph.links, speed, 2);
        let head = format!("fabric {} graph speed={}", self.draft.fabric, self.speed(speed));
        self.seats(&graph.seats, 1) + &block(&head, &body, 1)
    }
}
