//! `ibnetdiscover -p`.
//!
//! `SW 1719 10 0x7cfe9003009ce5b0 4x EDR - CA 134 1 0x7cfe9003003b4bde ( 'leaf1' - 'n1 HCA-1' )`

use super::Line;
use super::port_lines::{self, ADAPTER, PortLine, ROUTER, SWITCH, Side};
use crate::diagnostic::words;
use crate::observe::cabling::dump::{Dump, Malformed};

fn letter(kind: &str) -> Option<char> {
    match kind {
        "SW" => Some(SWITCH),
        "CA" => Some(ADAPTER),
        "RT" => Some(ROUTER),
        _ => None,
    }
}

pub fn starts(line: &str) -> bool {
    line.split_whitespace().next().and_then(letter).is_some()
}

pub fn parse<'a>(lines: impl Iterator<Item = Line<'a>>) -> Result<Dump, Malformed> {
    let mut ports = Vec::new();
    for (line, content) in lines {
        let Some(port) = port_line(line, content) else {
            let content = words::quote(content);
            let cause = format!("{content} is not a whole line of `ibnetdiscover -p`");
            return Malformed::at(line, cause);
        };
        ports.push(port);
    }
    port_lines::pair(ports)
}

fn port_line(line: usize, text: &str) -> Option<PortLine<'_>> {
    let (fields, descriptions) = text.split_once('\'')?;
    let (descriptions, end) = descriptions.rsplit_once('\'')?;
    let fields: Vec<&str> = fields.split_whitespace().collect();
    let (near, rest) = fields.split_at_checked(4)?;
    match (rest, end.trim()) {
        ([width, generation, "-", far @ .., "("], ")") => {
            let (near_name, far_name) = descriptions.split_once("' - '")?;
            let lanes = width.strip_suffix('x');
            let rate =
                lanes.and_then(|lanes| super::rate(lanes, |known| known.name == *generation));
            let far = Some(side(far, far_name)?);
            Some(PortLine { line, near: side(near, near_name)?, far, rate })
        }
        (_, "") if !rest.contains(&"-") => {
            Some(PortLine { line, near: side(near, descriptions)?, far: None, rate: None })
        }
        _ => None,
    }
}

fn side<'a>(fields: &[&'a str], description: &'a str) -> Option<Side<'a>> {
    let [kind, _lid, port, guid] = fields else { return None };
    let port = port.parse().ok().filter(|&port| port > 0)?;
    Some(Side { letter: letter(kind)?, guid: guid.strip_prefix("0x")?, port, description })
}
