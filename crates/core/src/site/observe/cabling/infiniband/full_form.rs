//! The topology file that `ibnetdiscover` prints: a record for each node, a line for each port.
//!
//! Every cable is listed at both of its ends, so a file that is cut anywhere is noticed.

use foldhash::{HashMap, HashMapExt};

use super::Line;
use crate::diagnostic::words;
use crate::observe::cabling::dump::{self, Dump, Link, LinkEnd, Malformed, Node, NodeKind, Port};
use crate::units::Rate;

/// Lines that say nothing about cables. The last three come with `--grouping`.
const IGNORED: &[&str] = &[
    "vendid=",
    "devid=",
    "sysimgguid=",
    "switchguid=",
    "caguid=",
    "rtguid=",
    "Chassis ",
    "Hostname: ",
    "Non-Chassis Nodes",
];

/// In fields this short, an array of characters is found sooner than a single one.
const QUOTE: [char; 1] = ['"'];

struct PortLine<'a> {
    line: usize,
    node: usize,
    port: u32,
    far_id: &'a str,
    far_port: u32,
    /// Such as `4xHDR`.
    speed: &'a str,
}

pub fn starts(line: &str) -> bool {
    record(line).is_some() || IGNORED.iter().any(|start| line.starts_with(start))
}

/// `lines` are those of `text` that count.
pub fn parse<'a>(lines: impl Iterator<Item = Line<'a>>, text: &str) -> Result<Dump, Malformed> {
    let (mut nodes, mut ports) = (Vec::new(), Vec::new());
    let mut node_with = HashMap::new();
    for (line, content) in lines {
        let fail = |cause: String| Err(Malformed { line, cause });
        if content.strip_prefix('[').is_some_and(|rest| !rest.starts_with(char::is_alphabetic)) {
            let Some(node) = nodes.len().checked_sub(1) else {
                let cause = "a port comes before any node: the start of the dump is missing";
                return Malformed::at(line, cause);
            };
            let Some(port) = port_line(content, line, node) else {
                return fail(format!("{} is not a whole port line", words::quote(content)));
            };
            ports.push(port);
        } else if let Some((id, node)) = record(content) {
            if node_with.insert(id, nodes.len()).is_some() {
                let id = words::quote(id);
                return fail(format!("{id} has two records: keep one dump in a file"));
            }
            nodes.push(node);
        } else if !IGNORED.iter().any(|start| content.starts_with(start)) {
            return fail(format!("{} is no line of an ibnetdiscover dump", words::quote(content)));
        }
    }
    let links = pair_ports(ports, &nodes, &node_with, text)?;
    Ok(Dump::new(dump::Tool::Infiniband, nodes, links))
}

/// A cable for each two ports that name each other.
fn pair_ports(
    mut ports: Vec<PortLine>,
    nodes: &[Node],
    node_with: &HashMap<&str, usize>,
    text: &str,
) -> Result<Vec<Link>, Malformed> {
    let last_port_line = ports.last().map(|port| port.line);
    ports.sort_by_key(|port| (port.node, port.port));
    let mut neighbours = ports.iter().zip(ports.iter().skip(1));
    if let Some((_, again)) = neighbours.find(|(a, b)| (a.node, a.port) == (b.node, b.port)) {
        return Malformed::at(again.line, format!("port {} is listed twice", again.port));
    }
    // Apart from the lines, so that a search among them stays in the cache.
    let numbers: Vec<u32> = ports.iter().map(|line| line.port).collect();
    let first_of: Vec<usize> =
        (0..=nodes.len()).map(|node| ports.partition_point(|line| line.node < node)).collect();
    let position = |node: usize, port: u32| {
        let of_node = &numbers[first_of[node]..first_of[node + 1]];
        Some(first_of[node] + of_node.binary_search(&port).ok()?)
    };
    let (mut links, mut is_paired) = (Vec::new(), vec![false; ports.len()]);
    for (nth, near) in ports.iter().enumerate() {
        if is_paired[nth] {
            continue;
        }
        let far = node_with.get(near.far_id).and_then(|&far| position(far, near.far_port));
        let Some(far_nth) = far else {
            let (port, id, line) = (near.far_port, words::quote(near.far_id), near.line);
            let cause = format!(
                "the dump is cut off: it ends without port {port} of {id}, which line {line} names"
            );
            return Malformed::at(dump::last_line(text), cause);
        };
        let far = &ports[far_nth];
        if far.far_id != nodes[near.node].id || far.far_port != near.port {
            let cause = format!("line {} gives another end for this cable", far.line);
            return Malformed::at(near.line, cause);
        }
        let (near_rate, far_rate) = (rate(near.speed), rate(far.speed));
        if Some(far.line) == last_port_line && near_rate.is_some() && far_rate.is_none() {
            return Malformed::at(far.line, "the dump is cut off in this line");
        }
        is_paired[far_nth] = true;
        if nth < far_nth {
            let end = |end: &PortLine| LinkEnd { node: end.node, port: Port::Number(end.port) };
            let rate = near_rate.into_iter().chain(far_rate).min();
            links.push(Link { ends: [end(near), end(far)], rate });
        }
    }
    Ok(links)
}

/// `Switch 8 "S-0000000000200000" # "leaf0" base port 0 lid 1 lmc 0`
fn record(line: &str) -> Option<(&str, Node)> {
    let (keyword, rest) = line.split_once(char::is_whitespace)?;
    let (ports, rest) = rest.split_once('"')?;
    let ports = ports.trim().parse().ok()?;
    let kind = match keyword {
        "Switch" => NodeKind::Switch { ports: Some(ports) },
        "Ca" | "Hca" => NodeKind::Adapter,
        "Rt" => NodeKind::Router,
        _ => return None,
    };
    let (id, comment) = rest.split_once('"')?;
    let described = comment.split_once('"').and_then(|(_, rest)| rest.rsplit_once('"'));
    Some((id, super::node(id, described.map_or("", |(description, _)| description), kind)))
}

/// `[1](100001) "S-0000000000200000"[5] # lid 2 lmc 0 "leaf0" lid 1 4xHDR`
fn port_line(text: &str, line: usize, node: usize) -> Option<PortLine<'_>> {
    let (port, rest) = bracketed(text)?;
    let (far_id, rest) = rest.split_once(QUOTE)?.1.split_once(QUOTE)?;
    let (far_port, comment) = bracketed(rest.trim_start())?;
    let after_name = comment.rsplit(QUOTE).next()?;
    let is_speed =
        |word: &&str| word.split_once(['x']).is_some_and(|(n, _)| n.parse::<u8>().is_ok());
    let speed = after_name.split_whitespace().find(is_speed).unwrap_or("");
    Some(PortLine { line, node, port, far_id, far_port, speed })
}

fn bracketed(text: &str) -> Option<(u32, &str)> {
    let (number, rest) = text.strip_prefix('[')?.split_once([']'])?;
    Some((number.parse().ok().filter(|&number| number > 0)?, rest))
}

fn rate(speed: &str) -> Option<Rate> {
    let (lanes, generation) = speed.split_once('x')?;
    super::rate(lanes, |known| known.name == generation)
}
