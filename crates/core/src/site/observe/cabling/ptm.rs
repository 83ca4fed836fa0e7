//! The `topology.dot` of Cumulus Linux's PTM and of NVIDIA Air: `"leaf1":"swp1" -- "gpu1":"eth1"`.

use foldhash::HashMap;
use indexmap::IndexMap;
use pest::Parser;
use pest::error::LineColLocation;
use pest::iterators::Pair;

use super::dump::{Claim, Dump, Link, LinkEnd, Malformed, Node, NodeKind, Port, Tool, last_line};
use crate::diagnostic::words;
use crate::limits::DOT_BYTES;

/// Air ties a port without a cable to one of these, or to a node whose function is `fake`.
const NO_DEVICES: [&str; 2] = ["unconnected", "outbound"];

#[derive(pest_derive::Parser)]
#[grammar = "../grammar/dot.pest"]
struct Grammar;

/// The statements of a graph.
#[derive(Default)]
struct Graph {
    /// Air's `function` attribute, by node.
    functions: IndexMap<String, String>,
    edges: Vec<Edge>,
}

struct Edge {
    /// Of its statement, in bytes.
    offset: usize,
    /// Each has a node, and should have a port.
    ends: [Vec<String>; 2],
}

pub fn starts(line: &str) -> bool {
    let word = line.split(|c: char| !c.is_ascii_alphabetic()).next().unwrap_or(line);
    ["graph", "digraph", "strict"].iter().any(|known| word.eq_ignore_ascii_case(known))
        || line.starts_with("/*")
}

pub fn parse(text: &str) -> Result<Dump, Malformed> {
    if text.len() > DOT_BYTES {
        return Malformed::at(1, format!("a DOT file has at most {} MiB", DOT_BYTES >> 20));
    }
    let statements = Grammar::parse(Rule::graph, text).or_else(|error| {
        let (LineColLocation::Pos((line, _)) | LineColLocation::Span((line, _), _)) =
            error.line_col;
        Malformed::at(line.min(last_line(text)), "this is no whole statement of a DOT graph")
    })?;
    let mut graph = Graph::default();
    let mut depth = 1;
    for statement in statements {
        match statement.as_rule() {
            Rule::EOI => {}
            _ if depth == 0 => {
                return Malformed::at(statement.line_col().0, "this follows the end of the graph");
            }
            Rule::open => depth += 1,
            Rule::close => depth -= 1,
            Rule::chain => graph.add_chain(statement),
            _ => {}
        }
    }
    if depth > 0 {
        return Malformed::at(last_line(text), "the graph is cut off");
    }
    let dump = graph.dump(|offset| text[..offset].matches('\n').count() + 1)?;
    if dump.links.is_empty() {
        return Malformed::at(last_line(text), "the graph has no edge");
    }
    Ok(dump)
}

impl Graph {
    /// A node with its attributes, or edges.
    fn add_chain(&mut self, chain: Pair<Rule>) {
        let offset = chain.as_span().start();
        let mut ends = Vec::new();
        let mut function = None;
        for part in chain.into_inner() {
            let is_end = part.as_rule() == Rule::end;
            let mut texts: Vec<String> = part.into_inner().map(text).collect();
            if is_end {
                ends.push(texts);
            } else if texts[0] == "function" {
                function = texts.pop();
            }
        }
        if let ([only], Some(function)) = (&ends[..], function)
            && only[0] != "node"
        {
            self.functions.insert(only[0].clone(), function);
        }
        for pair in ends.windows(2) {
            self.edges.push(Edge { offset, ends: [pair[0].clone(), pair[1].clone()] });
        }
    }

    fn is_device(&self, name: &str) -> bool {
        self.functions.get(name).is_none_or(|function| function != "fake")
    }

    fn dump(&self, line_at: impl Fn(usize) -> usize) -> Result<Dump, Malformed> {
        let mut nodes = IndexMap::<&str, Claim>::new();
        for (name, function) in self.functions.iter().filter(|(name, _)| self.is_device(name)) {
            nodes.insert(name, claim(function));
        }
        let mut links = Vec::new();
        let mut far_ends = HashMap::default();
        for Edge { offset, ends: [a, b] } in &self.edges {
            let is_nothing = |end: &[String]| {
                !self.is_device(&end[0]) || end.len() == 1 && NO_DEVICES.contains(&&*end[0])
            };
            if is_nothing(a) || is_nothing(b) {
                continue;
            }
            if a.len() < 2 || b.len() < 2 {
                return Malformed::at(line_at(*offset), "an end of this edge names no port");
            }
            for [near, far] in [[a, b], [b, a]] {
                if *far_ends.entry(near).or_insert(far) != far {
                    let port = words::quote(&near.join(":"));
                    return Malformed::at(line_at(*offset), format!("{port} has a cable already"));
                }
            }
            let ends = [a, b].map(|end| {
                let entry = nodes.entry(&end[0]);
                let node = entry.index();
                entry.or_insert(Claim::Nothing);
                LinkEnd { node, port: Port::Name(end[1].as_str().into()) }
            });
            links.push(Link { ends, rate: None });
        }
        let nodes =
            nodes.into_iter().map(|(name, claim)| Node::new("", name, NodeKind::Chassis(claim)));
        Ok(Dump::new(Tool::Ptm, nodes.collect(), links))
    }
}

fn claim(function: &str) -> Claim {
    match function {
        "server" | "host" | "oob-server" | "pxehost" => Claim::Host,
        "oob-switch" => Claim::ManagementSwitch,
        "leaf" | "tor" | "spine" | "superspine" | "exit" | "internet" => Claim::Switch,
        _ => Claim::Nothing,
    }
}

fn text(id: Pair<Rule>) -> String {
    match id.as_rule() {
        Rule::quoted => id.as_str()[1..id.as_str().len() - 1].replace("\\\"", "\""),
        _ => id.as_str().to_owned(),
    }
}
