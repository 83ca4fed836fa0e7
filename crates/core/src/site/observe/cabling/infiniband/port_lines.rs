//! The forms that have a line for each port, with or without a cable.

use foldhash::HashMap;
use indexmap::IndexMap;

use crate::observe::cabling::dump::{Dump, Link, LinkEnd, Malformed, NodeKind, Port, Tool};
use crate::units::Rate;

/// Each is the letter that starts a node's id in the full form.
pub const SWITCH: char = 'S';
pub const ADAPTER: char = 'H';
pub const ROUTER: char = 'R';

#[derive(Clone, Copy)]
pub struct Side<'a> {
    pub letter: char,
    /// Empty where the dump gives none. Such an adapter is known by its one cable.
    pub guid: &'a str,
    pub port: u32,
    pub description: &'a str,
}

pub struct PortLine<'a> {
    pub line: usize,
    pub near: Side<'a>,
    pub far: Option<Side<'a>>,
    pub rate: Option<Rate>,
}

/// A node and a port.
type Socket = (usize, u32);

struct Listed {
    line: usize,
    far: Option<Socket>,
    rate: Option<Rate>,
}

/// A link for each two ports of which one names the other.
pub fn pair(lines: Vec<PortLine>) -> Result<Dump, Malformed> {
    let mut nodes = Vec::new();
    let mut node_with = HashMap::default();
    let mut ports = IndexMap::<Socket, Listed, foldhash::fast::RandomState>::default();
    for PortLine { line, near, far, rate } in lines {
        let mut socket = |side: Side| {
            let Side { letter, guid, .. } = side;
            let id = if guid.is_empty() { String::new() } else { format!("{letter}-{guid}") };
            let key = (id.clone(), if id.is_empty() { line } else { 0 });
            let node = *node_with.entry(key).or_insert_with(|| {
                let kind = match letter {
                    SWITCH => NodeKind::Switch { ports: None },
                    ROUTER => NodeKind::Router,
                    _ => NodeKind::Adapter,
                };
                nodes.push(super::node(&id, side.description, kind));
                nodes.len() - 1
            });
            if let NodeKind::Switch { ports } = &mut nodes[node].kind {
                *ports = Some(side.port).max(*ports);
            }
            (node, side.port)
        };
        let near = socket(near);
        if let Some(earlier) = ports.insert(near, Listed { line, far: far.map(socket), rate }) {
            let cause =
                format!("line {} lists this port too: keep one dump in a file", earlier.line);
            return Malformed::at(line, cause);
        }
    }

    let mut links = Vec::new();
    let mut one_sided = 0;
    for (&near, listed) in &ports {
        let Some(far) = listed.far else { continue };
        let mut rate = listed.rate;
        match ports.get(&far) {
            Some(other) if other.far != Some(near) => {
                let cause = format!("line {} gives another end for this cable", other.line);
                return Malformed::at(listed.line, cause);
            }
            Some(other) if other.line <= listed.line => continue,
            Some(other) => rate = rate.into_iter().chain(other.rate).min(),
            None if nodes[far.0].id.is_empty() => {}
            None => one_sided += 1,
        }
        let ends = [near, far].map(|(node, port)| LinkEnd { node, port: Port::Number(port) });
        links.push(Link { ends, rate });
    }
    // An excerpt need not list a switch's last port.
    for node in &mut nodes {
        if one_sided > 0
            && let NodeKind::Switch { ports } = &mut node.kind
        {
            *ports = None;
        }
    }
    Ok(Dump { one_sided, ..Dump::new(Tool::Infiniband, nodes, links) })
}
