//! Slurm's `topology.conf` and `topology.yaml`, for a tree. They give no ports, so each link counts as
//! one cable, and a host's are on `eth1`, `eth2`, ... in the order of the file.

use indexmap::IndexMap;
use serde::Deserialize;

use super::dump::{Claim, Dump, Link, LinkEnd, Malformed, Node, NodeKind, Port, Tool};
use crate::diagnostic::words;
use crate::limits;
use crate::units::Hostlist;

/// An entry of topology.yaml. Its keys for other plugins are passed over.
#[derive(Deserialize)]
struct Topology {
    topology: String,
    #[serde(default)]
    cluster_default: bool,
    tree: Option<Tree>,
}

#[derive(Deserialize)]
struct Tree {
    switches: Vec<serde_saphyr::Spanned<Statement>>,
}

/// One switch, as either file has it.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Statement {
    switch: String,
    nodes: Option<String>,
    children: Option<String>,
}

pub fn starts(line: &str) -> bool {
    let key = line.split('=').next().unwrap_or(line).trim();
    ["SwitchName", "BlockName", "BlockSizes"].iter().any(|known| key.eq_ignore_ascii_case(known))
        || starts_yaml(line)
}

fn starts_yaml(line: &str) -> bool {
    line.trim_end() == "---" || line.starts_with("- topology:")
}

pub fn parse(text: &str) -> Result<Dump, Malformed> {
    if text.lines().any(starts_yaml) { parse_yaml(text) } else { link_up(&statements(text)?) }
}

/// Reads the tree that is the cluster's default, or else the first.
fn parse_yaml(text: &str) -> Result<Dump, Malformed> {
    let mut topologies: Vec<Topology> = serde_saphyr::from_str(text).or_else(|error| {
        let line = error.location().map_or(1, |location| location.line() as usize);
        let error = words::clip(&error.without_snippet().to_string(), 200);
        Malformed::at(line, format!("this is no topology.yaml: {error}"))
    })?;
    topologies.sort_by_key(|entry| (entry.tree.is_none(), !entry.cluster_default));
    let Some(tree) = topologies.first_mut().and_then(|entry| entry.tree.take()) else {
        return Malformed::at(1, "it has no tree, and blocks say nothing about switches");
    };
    let switches = tree.switches.into_iter();
    let statements = switches.map(|switch| (switch.referenced.line() as usize, switch.value));
    let mut dump = link_up(&Vec::from_iter(statements))?;
    if topologies.len() > 1 {
        let others = words::list(topologies[1..].iter().map(|entry| words::quote(&entry.topology)));
        dump.caveat = Some(format!("has other topologies, which are left out: {others}"));
    }
    Ok(dump)
}

/// Those of a topology.conf, each with its first line.
fn statements(text: &str) -> Result<Vec<(usize, Statement)>, Malformed> {
    let mut statements = Vec::new();
    let mut joined = String::new();
    let mut start = None;
    for (line, content) in (1..).zip(text.lines().chain([""])) {
        let content = content.split('#').next().unwrap_or(content).trim();
        joined += content.trim_end_matches('\\');
        let line = *start.get_or_insert(line);
        if content.ends_with('\\') {
            continue;
        }
        start = None;
        if !joined.is_empty() {
            let statement = statement(&std::mem::take(&mut joined));
            statements.push((line, statement.map_err(|cause| Malformed { line, cause })?));
        }
    }
    Ok(statements)
}

fn statement(text: &str) -> Result<Statement, String> {
    let mut statement = Statement::default();
    let mut is_from_scontrol = false;
    // Slurm allows blanks round `=`.
    let text = Vec::from_iter(text.split('=').map(str::trim)).join("=");
    for word in text.split_whitespace() {
        let (key, value) = word.split_once('=').unwrap_or((word, ""));
        let value = value.trim_matches('"').to_owned();
        let list = if value.is_empty() || value == "(null)" { None } else { Some(value.clone()) };
        match key.to_lowercase().as_str() {
            "switchname" => statement.switch = value,
            "nodes" => statement.nodes = list,
            "switches" => statement.children = list,
            // Slurm gives it no unit.
            "linkspeed" => {}
            "level" => is_from_scontrol = true,
            "blockname" | "blocksizes" => {
                return Err("blocks say nothing about switches".to_owned());
            }
            _ => return Err(format!("{} is no setting of a topology.conf", words::quote(word))),
        }
    }
    // Above the leaves, `scontrol` lists the nodes as well.
    if is_from_scontrol && statement.children.is_some() {
        statement.nodes = None;
    }
    Ok(statement)
}

fn link_up(statements: &[(usize, Statement)]) -> Result<Dump, Malformed> {
    let mut switches = IndexMap::new();
    for (line, Statement { switch, nodes, children }) in statements {
        if switch.is_empty() {
            return Malformed::at(*line, "a line needs `SwitchName=`");
        }
        if nodes.is_some() && children.is_some() {
            return Malformed::at(*line, "a switch has nodes or switches below it, and not both");
        }
        if let Some(earlier) = switches.insert(switch, line) {
            return Malformed::at(*line, format!("line {earlier} declares this switch too"));
        }
    }
    // Each with the ports that it has so far.
    let mut hosts = IndexMap::<String, u32>::new();
    let mut links = Vec::<Link>::new();
    for (upper, &(line, ref statement)) in statements.iter().enumerate() {
        let Some(list) = statement.nodes.as_ref().or(statement.children.as_ref()) else { continue };
        let list = Hostlist::parse(list).or_else(|error| Malformed::at(line, &error.message))?;
        if links.len() + list.len() as usize > limits::LISTED as usize {
            return Malformed::at(line, format!("the tree has more than {} links", limits::LISTED));
        }
        for name in list.iter() {
            let port = Port::Label(format!("link {}", links.len() + 1).into());
            let refuse = |cause: String| Malformed::at(line, cause);
            let lower = if statement.nodes.is_some() {
                if switches.contains_key(&name) {
                    let name = words::quote(&name);
                    return refuse(format!("{name} is a node and a switch: rename one"));
                }
                let host = hosts.entry(name);
                let node = switches.len() + host.index();
                let ports = host.or_default();
                *ports += 1;
                LinkEnd { node, port: Port::Name(format!("eth{ports}").into()) }
            } else if let Some(node) = switches.get_index_of(&name) {
                LinkEnd { node, port: port.clone() }
            } else {
                return refuse(format!("no line declares the switch {}", words::quote(&name)));
            };
            links.push(Link { ends: [lower, LinkEnd { node: upper, port }], rate: None });
        }
    }
    let node = |name: &str, claim| Node::new("", name, NodeKind::Chassis(claim));
    let switches = switches.keys().map(|name| node(name, Claim::Switch));
    let hosts = hosts.keys().map(|name| node(name, Claim::Host));
    Ok(Dump::new(Tool::Slurm, switches.chain(hosts).collect(), links))
}
