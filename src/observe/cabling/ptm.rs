//! The `topology.dot` of Cumulus Linux's PTM and of NVIDIA Air: `"leaf1":"swp1" -- "gpu1":"eth1"`.

use indexmap::IndexMap;
use pest::Parser;
use pest::error::LineColLocation;
use pest::iterators::Pair;

use super::lldp::is_switch_port;
use super::{Cable, Device, DeviceKind, Dump, End, Malformed, PortId, Tool, last_line};
use crate::limits::DOT_BYTES;

#[derive(pest_derive::Parser)]
#[grammar = "../grammar/dot.pest"]
struct Grammar;

#[derive(Default)]
struct Node {
    /// Air's `function` attribute says so.
    is_host: Option<bool>,
    has_switch_port: bool,
}

pub fn starts(line: &str) -> bool {
    let word = line.split(|c: char| !c.is_ascii_alphabetic()).next().unwrap_or(line);
    ["graph", "digraph", "strict"].iter().any(|known| word.eq_ignore_ascii_case(known))
        || line.starts_with("/*")
}

pub fn parse(text: &str) -> Result<Dump, Malformed> {
    let fail = |line: usize, cause: &str| Err(Malformed { line, cause: cause.to_owned() });
    if text.len() > DOT_BYTES {
        return fail(1, &format!("a DOT file has at most {} MiB", DOT_BYTES >> 20));
    }
    let statements = match Grammar::parse(Rule::graph, text) {
        Ok(statements) => statements,
        Err(error) => {
            let (LineColLocation::Pos((line, _)) | LineColLocation::Span((line, _), _)) =
                error.line_col;
            return fail(line.min(last_line(text)), "this is no whole statement of a DOT graph");
        }
    };
    let (mut nodes, mut cables, mut depth) = (IndexMap::<String, Node>::new(), Vec::new(), 1);
    for statement in statements {
        match statement.as_rule() {
            Rule::EOI => {}
            _ if depth == 0 => {
                return fail(statement.line_col().0, "this follows the end of the graph");
            }
            Rule::open => depth += 1,
            Rule::close => depth -= 1,
            Rule::chain if add_chain(&statement, &mut nodes, &mut cables).is_none() => {
                return fail(statement.line_col().0, "an end of this edge names no port");
            }
            _ => {}
        }
    }
    if depth > 0 || cables.is_empty() {
        return fail(
            last_line(text),
            if depth > 0 { "the graph is cut off" } else { "the graph has no edge" },
        );
    }
    let device = |(name, node): (&String, &Node)| {
        let seems_a_host = node.is_host.unwrap_or(!node.has_switch_port);
        Device::new("", name, DeviceKind::Chassis { seems_a_host })
    };
    Ok(Dump::new(Tool::Ptm, nodes.iter().map(device).collect(), cables))
}

/// A node with its attributes, or edges. `None` if one of those lacks a port.
fn add_chain(
    chain: &Pair<Rule>,
    nodes: &mut IndexMap<String, Node>,
    cables: &mut Vec<Cable>,
) -> Option<()> {
    let texts = |rule: Rule| {
        let parts = chain.clone().into_inner().filter(move |part| part.as_rule() == rule);
        parts.map(|part| part.into_inner().map(text).collect::<Vec<_>>())
    };
    let ends: Vec<_> = texts(Rule::end).collect();
    if let [only] = &ends[..] {
        if let Some(function) = texts(Rule::setting).find(|setting| setting[0] == "function")
            && only[0] != "node"
        {
            let is_host = ["server", "host", "oob-server"].contains(&function[1].as_str());
            nodes.entry(only[0].clone()).or_default().is_host = Some(is_host);
        }
        return Some(());
    }
    let mut end = |texts: &[String]| {
        let [name, port] = texts else { return None };
        let node = nodes.entry(name.clone());
        let device = node.index();
        node.or_default().has_switch_port |= is_switch_port(port);
        Some(End { device, port: PortId::Name(port.clone()) })
    };
    for pair in ends.windows(2) {
        cables.push(Cable { ends: [end(&pair[0])?, end(&pair[1])?], rate: None });
    }
    Some(())
}

fn text(id: Pair<Rule>) -> String {
    match id.as_rule() {
        Rule::quoted => id.as_str()[1..id.as_str().len() - 1].replace("\\\"", "\""),
        _ => id.as_str().to_owned(),
    }
}
