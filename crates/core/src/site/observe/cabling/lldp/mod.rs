//! One device's LLDP neighbours, as lldpd or Arista's EOS prints them.

mod arista;
mod lldpd_json;
mod lldpd_text;

use serde_json::Value;

use super::dump::{Claim, Dump, Link, LinkEnd, Malformed, Node, NodeKind, Port, Tool};
use super::names::short_key;
use crate::diagnostic::words;
use crate::limits::LLDP_BYTES;
use crate::units::Rate;

struct Neighbour<'a> {
    local_port: &'a str,
    chassis_id: &'a str,
    name: Option<&'a str>,
    port: &'a str,
    /// Those that are enabled.
    capabilities: Vec<&'a str>,
    /// Such as `100GbaseCR4 - ...`.
    medium: Option<&'a str>,
}

/// A fault in the shape of JSON. The tree keeps no positions, so a text near it places it.
struct Unreadable {
    near: String,
    cause: String,
}

impl Unreadable {
    fn foreign() -> Self {
        let cause = "this JSON is not a list of LLDP neighbours".to_owned();
        Self { near: "\"".to_owned(), cause }
    }

    fn neighbour_on(port: &str) -> Self {
        let cause = format!("the neighbour on {} lacks a chassis or a port", words::quote(port));
        Self { near: format!("\"{port}\""), cause }
    }
}

pub fn starts(line: &str) -> bool {
    line.starts_with('{') || lldpd_text::starts(line)
}

pub fn parse(writer: &str, text: &str) -> Result<Dump, Malformed> {
    if text.len() > LLDP_BYTES {
        return Malformed::at(1, format!("an LLDP file has at most {} MiB", LLDP_BYTES >> 20));
    }
    if !text.trim_start().starts_with('{') {
        return Ok(dump(writer, &lldpd_text::neighbours(text)?));
    }
    let document: Value = serde_json::from_str(text).map_err(|error| {
        let cause = match error.is_eof() {
            true => "the JSON is cut off".to_owned(),
            false => format!("this is not one JSON document: {error}"),
        };
        Malformed { line: error.line().max(1), cause }
    })?;
    let neighbours = match document.get("lldpNeighbors") {
        Some(ports) => arista::neighbours(ports),
        None => lldpd_json::neighbours(&document),
    };
    let neighbours = neighbours.map_err(|Unreadable { near, cause }| Malformed {
        line: text.lines().position(|line| line.contains(&near)).unwrap_or(0) + 1,
        cause,
    })?;
    Ok(dump(writer, &neighbours))
}

fn dump(writer: &str, neighbours: &[Neighbour]) -> Dump {
    let mut nodes = vec![Node::new("", writer, NodeKind::Chassis(Claim::Nothing))];
    let mut links = Vec::new();
    for neighbour @ Neighbour { local_port, chassis_id, name, port, medium, .. } in neighbours {
        let end = |node, port: &str| LinkEnd { node, port: Port::Name(port.into()) };
        let ends = [end(0, local_port), end(nodes.len(), port)];
        links.push(Link { ends, rate: medium.and_then(rate) });
        let kind = NodeKind::Chassis(neighbour.claim());
        nodes.push(Node::new(chassis_id, name.unwrap_or(chassis_id), kind));
    }
    let mut dump = Dump::new(Tool::Lldp, nodes, links);
    let is_echo = |neighbour: &&Neighbour| {
        neighbour.port == neighbour.local_port
            && neighbour.name.is_some_and(|name| short_key(name) == short_key(writer))
    };
    if let Some(echo) = neighbours.iter().find(is_echo) {
        dump.caveat = Some(format!(
            "has {} hear itself on {}: either that is a loopback plug, or the file is another device's",
            words::quote(writer),
            words::quote(echo.port)
        ));
    }
    dump
}

impl Neighbour<'_> {
    fn claim(&self) -> Claim {
        let has = |name: &str| self.capabilities.iter().any(|on| on.eq_ignore_ascii_case(name));
        let forwards = has("bridge") || has("router");
        if has("station") || has("stationOnly") || !forwards && is_address(self.port) {
            Claim::Station
        } else if forwards {
            Claim::Forwards
        } else {
            Claim::Nothing
        }
    }
}

/// A MAC address, in either spelling.
pub fn is_address(name: &str) -> bool {
    name.matches([':', '.']).count() >= 2
}

/// By default lldpd sends the MAC as a port's id, and the interface's name as its description.
fn port_name<'a>(id_type: &str, id: &'a str, description: Option<&'a str>) -> &'a str {
    let is_name = ["ifname", "ifalias", "interfaceName", "interfaceAlias"].contains(&id_type);
    let is_local_name = id_type.starts_with("local") && id.contains(char::is_alphabetic);
    description.filter(|text| !is_name && !is_local_name && !text.is_empty()).unwrap_or(id)
}

/// A medium's name starts with its rate, in Mb/s or with a `G`.
fn rate(medium: &str) -> Option<Rate> {
    let (number, rest) = medium.split_at(medium.find(|c: char| !c.is_ascii_digit() && c != 'p')?);
    let scale = if rest.starts_with('G') { 1e9 } else { 1e6 };
    let bits = f64::from(number.replace('p', ".").parse::<f32>().ok()?) * scale;
    (1e6..1e13).contains(&bits).then_some(Rate(bits as u128))
}
